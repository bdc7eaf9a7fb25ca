//! COCO's JSON for boxes, as it is read and written.

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use camouflage_metrics::{PixelBox, Pose, Target};
use camouflage_render::{encode_png, write_new};
use image::RgbImage;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::shot::Shot;
use crate::{Error, Result};

/// The version of the keys that are added to COCO's.
pub(super) const FORMAT_VERSION: u64 = 1;
/// The folder of a set's images, and the file of all their labels.
pub(super) const IMAGES: &str = "images";
pub(super) const INSTANCES: &str = "instances.json";
/// COCO's largest file has 448 MiB.
const MAX_JSON_MIB: u64 = 2048;

/// A number in COCO itself, and text in some tools' exports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged, try_from = "Value")]
pub(super) enum Id {
    Number(i64),
    Text(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Instances {
    /// pycocotools needs it.
    #[serde(default)]
    pub info: Value,
    pub categories: Vec<Category>,
    pub images: Vec<Image>,
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Category {
    pub id: Id,
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Image {
    pub id: Id,
    #[serde(default)]
    pub file_name: String,
    #[serde(skip_deserializing)]
    width: u32,
    #[serde(skip_deserializing)]
    height: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub camera_pose: Option<Pose>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Annotation {
    #[serde(skip_deserializing)]
    id: usize,
    pub image_id: Id,
    pub category_id: Id,
    pub bbox: Bbox,
    #[serde(skip_deserializing)]
    area: f64,
    #[serde(default)]
    iscrowd: Value,
}

/// One entry of a results file.
#[derive(Serialize, Deserialize)]
pub(super) struct Found {
    pub image_id: Id,
    pub category_id: Id,
    pub bbox: Bbox,
    pub score: f64,
}

/// `[x, y, width, height]`, in `f64`, so that `x + width` gives back the right edge exactly.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(try_from = "[f64; 4]")]
pub(super) struct Bbox([f64; 4]);

impl Id {
    pub fn of(number: usize) -> Self {
        Self::Number(number as i64)
    }
}

impl TryFrom<Value> for Id {
    type Error = String;

    /// Ids that passed through a tensor are written as `3.0`.
    fn try_from(value: Value) -> std::result::Result<Self, String> {
        let whole = value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64);
        let id = value.as_i64().or(whole).map(Self::Number).or(value.as_str().map(|text| Self::Text(text.into())));
        id.ok_or_else(|| format!("an id must be a whole number or text, not {value}"))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => write!(formatter, "{text:?}"),
        }
    }
}

impl Bbox {
    pub fn of(bounds: PixelBox) -> Self {
        let [left, top, right, bottom] = [bounds.left, bounds.top, bounds.right, bounds.bottom].map(f64::from);
        Self([left, top, (right - left).max(0.0), (bottom - top).max(0.0)])
    }

    pub fn bounds(self) -> PixelBox {
        let [x, y, width, height] = self.0;
        PixelBox { left: x as f32, top: y as f32, right: (x + width) as f32, bottom: (y + height) as f32 }
    }
}

impl TryFrom<[f64; 4]> for Bbox {
    type Error = String;

    fn try_from(values: [f64; 4]) -> std::result::Result<Self, String> {
        let is_box = Self(values).bounds().is_finite() && values[2].min(values[3]) >= 0.0;
        is_box.then_some(Self(values)).ok_or_else(|| format!("{values:?} is not [x, y, width, height]"))
    }
}

impl Annotation {
    pub fn target(&self, class: usize) -> Target {
        Target { class, bounds: self.bbox.bounds(), crowd: self.iscrowd == 1.0 || self.iscrowd == true }
    }
}

/// An image that was written, and what it shows.
pub(super) struct Written {
    image: Image,
    /// Their classes are places among the categories.
    targets: Vec<Target>,
}

impl Written {
    /// Writes `images/TEXTURE/ID.png` below `folder`. Some tools take a file's name for its id.
    pub fn new(folder: &Path, texture: &str, id: usize, picture: &RgbImage, shot: &Shot) -> Result<Self> {
        let file_name = format!("{texture}/{id:06}.png");
        let (images, png) = (folder.join(IMAGES), encode_png(picture)?);
        let path = images.join(&file_name);
        // The labels come last and whole, so an image needs no care of its own against a crash.
        fs::create_dir_all(images.join(texture))
            .and_then(|()| File::create_new(&path)?.write_all(&png))
            .map_err(|error| Error::write(&path, error))?;
        let (width, height) = picture.dimensions();
        let image = Image { id: Id::of(id), file_name, width, height, camera_pose: shot.pose };
        Ok(Self { image, targets: shot.targets.clone() })
    }
}

impl Instances {
    pub fn new<'a>(info: Value, categories: &[Category], written: impl IntoIterator<Item = &'a Written>) -> Self {
        let (mut images, mut annotations) = (Vec::new(), Vec::new());
        for Written { image, targets } in written {
            images.push(image.clone());
            for target in targets {
                let bbox = Bbox::of(target.bounds);
                annotations.push(Annotation {
                    // pycocotools takes a match with annotation 0 for no match.
                    id: annotations.len() + 1,
                    image_id: image.id.clone(),
                    category_id: categories[target.class].id.clone(),
                    bbox,
                    area: bbox.0[2] * bbox.0[3],
                    iscrowd: u8::from(target.crowd).into(),
                });
            }
        }
        Self { info, categories: categories.to_vec(), images, annotations }
    }
}

/// Writes a new file, whole or not at all.
pub(super) fn write_json(path: &Path, contents: &impl Serialize) -> Result<()> {
    Ok(write_new(path, |out| Ok(serde_json::to_writer(out, contents)?))?)
}

/// Reads a file that should be `what`.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T> {
    let unreadable = |error| Error::input(path, error);
    if fs::metadata(path).map_err(unreadable)?.len() > MAX_JSON_MIB << 20 {
        return Err(Error::input(path, format!("a COCO file may hold at most {MAX_JSON_MIB} MiB")));
    }
    let text = fs::read_to_string(path).map_err(unreadable)?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::input(path, format!("it is not {what}: {error}")))
}

//! What this crate puts in COCO's files, and how it writes them.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use camouflage_data::coco_json::{Annotation, Bbox, Category, Id, Instances};
use camouflage_metrics::{PixelBox, Pose, Target};
use camouflage_render::{Camera, encode_png, write_new};
use image::RgbImage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::score::Shown;
use crate::{Error, Result};

/// The version of the keys that are added to COCO's.
pub(super) const FORMAT_VERSION: u64 = 1;
/// The folder of a set's images, and the file of all their labels.
pub(super) const IMAGES: &str = "images";
pub(super) const INSTANCES: &str = "instances.json";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Image {
    pub id: Id,
    #[serde(default)]
    pub file_name: String,
    /// Some tools write a fraction or text.
    #[serde(default)]
    width: Value,
    #[serde(default)]
    height: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub camera_pose: Option<Pose>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    camera: Option<Matrices>,
}

/// From the metres of the run's `model.obj` to an image's pixels.
#[derive(Clone, Serialize)]
struct Matrices {
    intrinsics: [[f32; 3]; 3],
    extrinsics: [[f32; 4]; 3],
}

impl Image {
    /// Its edges, which lie far out where it does not give its size.
    pub fn frame(&self) -> PixelBox {
        let side = |given: &Value| given.as_f64().filter(|&side| side > 0.0).map_or(f32::MAX, |side| side as f32);
        PixelBox { left: 0.0, top: 0.0, right: side(&self.width), bottom: side(&self.height) }
    }

    pub fn named(id: Id, file_name: String) -> Self {
        Self { id, file_name, width: Value::Null, height: Value::Null, camera_pose: None, camera: None }
    }
}

/// One entry of a results file.
#[derive(Serialize, Deserialize)]
pub(super) struct Found {
    pub image_id: Id,
    /// Newer versions of Ultralytics add it.
    #[serde(default, skip_serializing)]
    pub file_name: Option<String>,
    pub category_id: Id,
    pub bbox: Bbox,
    pub score: f64,
    /// The true box and score of a false alarm or a bystander, which our AP leaves out. The entry itself is then empty, so that
    /// other programs leave it out too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub false_alarm: Option<(Bbox, f64)>,
}

impl Found {
    /// An entry that changes no measure: a box without area, and a score of 0.
    pub fn empty(image_id: Id, category_id: Id) -> Self {
        Self { image_id, file_name: None, category_id, bbox: Bbox::default(), score: 0.0, false_alarm: None }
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
    pub fn new(
        folder: &Path,
        texture: &str,
        id: usize,
        picture: &RgbImage,
        view: &Shown,
        camera: Option<&Camera>,
    ) -> Result<Self> {
        let file_name = format!("{texture}/{id:06}.png");
        let (images, png) = (folder.join(IMAGES), encode_png(picture)?);
        let path = images.join(&file_name);
        // The labels come last and whole, so an image needs no care of its own against a crash.
        fs::create_dir_all(images.join(texture))
            .and_then(|()| File::create_new(&path)?.write_all(&png))
            .map_err(|error| Error::write(&path, error))?;
        let (width, height) = (picture.width().into(), picture.height().into());
        let camera = camera.map(|it| Matrices { intrinsics: it.intrinsics(), extrinsics: it.extrinsics() });
        let image = Image { id: Id::of(id), file_name, width, height, camera_pose: view.pose, camera };
        Ok(Self { image, targets: view.targets.clone() })
    }
}

/// The annotation file of these images.
pub(super) fn instances<'a>(
    info: Value,
    categories: &[Category],
    written: impl IntoIterator<Item = &'a Written>,
) -> Instances<Image> {
    let (mut images, mut annotations) = (Vec::new(), Vec::new());
    for Written { image, targets } in written {
        images.push(image.clone());
        for target in targets {
            let category_id = categories[target.class].id.clone();
            annotations.push(Annotation::new(annotations.len() + 1, image.id.clone(), category_id, target));
        }
    }
    Instances { info, categories: categories.to_vec(), images, annotations }
}

/// Writes a new file, whole or not at all.
pub(super) fn write_json(path: &Path, contents: &impl Serialize) -> Result<()> {
    Ok(write_new(path, |out| Ok(serde_json::to_writer(out, contents)?))?)
}

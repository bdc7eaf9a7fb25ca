//! COCO's JSON for boxes, as COCO itself and labelling tools write it.
//!
//! A [`Dataset`](crate::Dataset) reads such a file with its photos. These types are for the labels alone.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use camouflage_metrics::{PixelBox, Target};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::text::read_json_text;
use crate::{Error, Result};

/// What to do about boxes that [are fractions](are_fractions).
pub const FRACTIONS_CURE: &str =
    "They seem to be fractions of the photo, and this format takes pixels: multiply them by its width and height";

/// An annotation file. An `Image` holds those keys of an image that its reader needs.
#[derive(Debug, Serialize, Deserialize)]
pub struct Instances<Image> {
    /// Anything about the set. pycocotools needs the key.
    #[serde(default)]
    pub info: Value,
    /// The classes.
    pub categories: Vec<Category>,
    /// The images, with or without objects.
    pub images: Vec<Image>,
    /// The boxes of all images.
    pub annotations: Vec<Annotation>,
}

/// A class of object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Category {
    /// What annotations call it.
    pub id: Id,
    /// Such as `person`.
    pub name: String,
}

/// One labelled object, or a crowd of them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Annotation {
    #[serde(skip_deserializing)]
    id: usize,
    /// The image that it is in.
    pub image_id: Id,
    /// Its [`Category`].
    pub category_id: Id,
    bbox: Bbox,
    #[serde(skip_deserializing)]
    area: f64,
    #[serde(default)]
    iscrowd: Value,
    /// CityPersons and CrowdHuman mark so what their benchmarks do not score.
    #[serde(default, skip_serializing)]
    ignore: Value,
}

/// What names an image or a category.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged, try_from = "Value")]
pub enum Id {
    /// As in COCO itself. It is wide enough for a hash of 64 bits, with or without a sign.
    Number(i128),
    /// As in some tools' exports.
    Text(String),
}

/// The places of ids in a list. Tools mix `1` with `"1"`, so either finds the other unless the list has both.
#[derive(Debug)]
pub struct Places(HashMap<Id, usize>);

/// `[x, y, width, height]` in pixels. It is `f64`, so that `x + width` gives back the right edge exactly.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Bbox([f64; 4]);

/// Reads a JSON file of up to 2 GiB. If it holds no `T`, the error says that it is not `what`.
pub fn read<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T> {
    serde_json::from_str(&read_json_text(path)?)
        .map_err(|error| Error::file(path, format!("it is not {what}: {error}")))
}

/// Whether these boxes can only be meant as fractions of a photo: all lie within two pixels of its corner, and some
/// edge lies between pixels.
pub fn are_fractions(boxes: impl IntoIterator<Item = PixelBox>) -> bool {
    let mut edges = boxes.into_iter().flat_map(|it| [it.left, it.top, it.right, it.bottom]);
    edges.try_fold(false, |is_between, edge| (edge <= 2.0).then_some(is_between || edge.fract() != 0.0)) == Some(true)
}

impl Places {
    /// An error names an id that the `file` gives to two of `what`.
    pub fn new<'a>(ids: impl IntoIterator<Item = &'a Id>, what: &str, file: &Path) -> Result<Self> {
        let mut places = HashMap::new();
        for (place, id) in ids.into_iter().enumerate() {
            if places.insert(id.clone(), place).is_some() {
                return Err(Error::file(file, format!("two {what} have the id {id}; give each its own")));
            }
        }
        Ok(Self(places))
    }

    /// The place of an id, if the list has it.
    pub fn of(&self, id: &Id) -> Option<usize> {
        let twin = || match id {
            Id::Number(number) => Some(Id::Text(number.to_string())),
            Id::Text(text) => text.parse().ok().map(Id::Number),
        };
        self.0.get(id).or_else(|| self.0.get(&twin()?)).copied()
    }
}

impl<Image: DeserializeOwned> Instances<Image> {
    /// Reads an annotation file of up to 2 GiB.
    pub fn read(path: &Path) -> Result<Self> {
        read(path, "a COCO file of boxes")
    }
}

impl Annotation {
    /// The label of a `target`. Count the `id` from 1: pycocotools takes a match with annotation 0 for no match.
    pub fn new(id: usize, image_id: Id, category_id: Id, target: &Target) -> Self {
        let bbox @ Bbox([.., width, height]) = Bbox::of(target.bounds);
        Self {
            id,
            image_id,
            category_id,
            bbox,
            area: width * height,
            iscrowd: u8::from(target.crowd).into(),
            ignore: Value::Null,
        }
    }

    /// It as a target of this `class`. An error names the `file` that it is from.
    pub fn target(&self, class: usize, file: &Path) -> Result<Target> {
        let flag = |key, value: &Value| match value.to_string().trim_matches('"').to_lowercase().as_str() {
            "1" | "1.0" | "true" => Ok(true),
            "0" | "0.0" | "false" | "null" | "" => Ok(false),
            other => Err(Error::file(file, format!("`{key}` must be 0 or 1, not {other:.40}"))),
        };
        let crowd = flag("iscrowd", &self.iscrowd)? || flag("ignore", &self.ignore)?;
        Ok(Target { class, bounds: self.bbox.bounds(&self.image_id, file)?, crowd })
    }
}

impl Id {
    /// The id that is this number.
    pub fn of(number: usize) -> Self {
        Self::Number(number as i128)
    }
}

impl TryFrom<Value> for Id {
    type Error = String;

    /// Ids that passed through a tensor or a data frame are written as `3.0`.
    fn try_from(value: Value) -> std::result::Result<Self, String> {
        let whole = value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i128);
        let number = value.as_number().and_then(|number| number.as_i128()).or(whole);
        let id = number.map(Self::Number).or(value.as_str().map(|text| Self::Text(text.into())));
        id.ok_or_else(|| format!("an id must be a whole number or text, not {value}"))
    }
}

/// As the file writes it.
impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => write!(formatter, "{text:?}"),
        }
    }
}

impl Bbox {
    /// A box whose edges have crossed gets a side of 0.
    pub fn of(bounds: PixelBox) -> Self {
        let [left, top, right, bottom] = [bounds.left, bounds.top, bounds.right, bounds.bottom].map(f64::from);
        Self([left, top, (right - left).max(0.0), (bottom - top).max(0.0)])
    }

    /// Its edges. If one is not finite or a side is negative, the error names its `image` and its `file`.
    pub fn bounds(self, image: &Id, file: &Path) -> Result<PixelBox> {
        let Self(values @ [x, y, width, height]) = self;
        let bounds = PixelBox { left: x as f32, top: y as f32, right: (x + width) as f32, bottom: (y + height) as f32 };
        let refusal = || Error::file(file, format!("{values:?} of image {image} is not [x, y, width, height]"));
        (bounds.is_finite() && width.min(height) >= 0.0).then_some(bounds).ok_or_else(refusal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_written_as_it_was_read() {
        let again = |text| serde_json::from_str(text).ok().map(|id: Id| serde_json::to_string(&id).unwrap());
        for text in ["3", "-1", "\"3\"", "18446744073709551614", "18446744073709551615"] {
            assert_eq!(again(text).as_deref(), Some(text));
        }
        assert_eq!(["3.0", "3.5", "null"].map(again), [Some("3".into()), None, None]);
    }

    #[test]
    fn a_box_keeps_its_edges_and_a_negative_side_is_named() {
        let (image, file) = (Id::of(7), Path::new("labels.json"));
        let bounds = PixelBox { left: 0.1, top: 0.3, right: 611.7, bottom: 99.9 };
        assert_eq!(Bbox::of(bounds).bounds(&image, file).unwrap(), bounds);
        let message = Bbox([9.0, 0.0, -4.0, 2.0]).bounds(&image, file).unwrap_err().to_string();
        assert!(message.contains("labels.json") && message.contains("image 7"), "{message}");
    }
}

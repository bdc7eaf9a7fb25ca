//! Pascal VOC, which LabelImg writes too: an XML file for each photo.

use std::path::Path;

use camouflage_render::Size;
use serde::Deserialize;

use super::folder::{Folder, Pair};
use super::named::{self, NamedBox, Sheet, corners};
use super::text::read_text;
use super::{Contents, DatasetOptions, Layout};
use crate::readers::listing::read_each;
use crate::{Error, Result};

const PHOTO_FOLDERS: [&str; 2] = ["JPEGImages", "images"];
const LABEL_FOLDERS: [&str; 2] = ["Annotations", "labels"];

#[derive(Deserialize)]
struct Annotation {
    size: Option<Extent>,
    #[serde(default)]
    object: Vec<Object>,
}

#[derive(Deserialize)]
struct Extent {
    width: String,
    height: String,
}

/// A person's head, hands and feet are `part`s inside it, and are passed over.
#[derive(Deserialize)]
struct Object {
    name: String,
    #[serde(default)]
    difficult: String,
    bndbox: Edges,
}

#[derive(Deserialize)]
struct Edges {
    xmin: String,
    ymin: String,
    xmax: String,
    ymax: String,
}

pub(super) fn pairs<'a>(folder: &'a Folder) -> Vec<Pair<'a>> {
    folder.pairs(&PHOTO_FOLDERS, &LABEL_FOLDERS, "xml")
}

/// Reads the folder, if it has this layout.
pub(super) fn read(folder: &Folder, options: &DatasetOptions) -> Result<Option<Contents>> {
    let pairs = pairs(folder);
    if pairs.is_empty() {
        return Ok(None);
    }
    let sheets = read_each(&pairs, |&(photo, file)| read_sheet(photo, file))?;
    let orphans = folder.unpaired(&pairs, "xml")?;
    Ok(Some(named::contents(Layout::Voc, folder, &sheets, options)?.noting(orphans, "XML files without a photo")))
}

fn read_sheet<'a>(photo: &'a Path, file: &'a Path) -> Result<Sheet<'a>> {
    let refuse = |reason: String| Error::file(file, format!("it is not a Pascal VOC annotation: {reason}"));
    let Annotation { size, object } =
        quick_xml::de::from_str(&read_text(file)?).map_err(|error| refuse(error.to_string()))?;
    if size.is_none() && object.is_empty() {
        return Err(refuse("it has neither a `size` nor an `object`".into()));
    }
    let number = |text: &str| text.trim().parse::<f32>().map_err(|_| refuse(format!("`{text:.40}` is not a number")));
    let frame = match size {
        Some(size) => Some(Size { width: number(&size.width)? as usize, height: number(&size.height)? as usize }),
        None => None,
    };
    let named = |Object { name, difficult, bndbox: Edges { xmin, ymin, xmax, ymax } }| {
        let crossed = || refuse(format!("the box from ({xmin}, {ymin}) to ({xmax}, {ymax}) ends before it starts"));
        let mut bounds =
            corners([number(&xmin)?, number(&ymin)?, number(&xmax)?, number(&ymax)?]).ok_or_else(crossed)?;
        // The corners are pixels inside the box, counted from 1. Some tools write 0 for the photo's edge.
        (bounds.left, bounds.top) = ((bounds.left - 1.0).max(0.0), (bounds.top - 1.0).max(0.0));
        let is_ignored = ["1", "1.0", "true"].contains(&difficult.trim().to_lowercase().as_str());
        Ok(NamedBox { name: name.trim().into(), bounds, is_ignored })
    };
    let boxes = object.into_iter().map(named).collect::<Result<_>>()?;
    // LabelImg writes a size of 0 for some photos.
    Ok(Sheet { photo, label_file: Some(file), frame: frame.filter(|size| size.width.min(size.height) > 0), boxes })
}

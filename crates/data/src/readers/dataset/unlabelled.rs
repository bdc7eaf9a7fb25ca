//! Photos without labels, and the boxes that a model gave them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use camouflage_metrics::PixelBox;
use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::{Contents, Dataset, DatasetOptions, Entry, Layout};
use crate::readers::listing::{is_image, read_each};
use crate::{Error, Result};

/// What a detector found in a folder of photos, to serve as their labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelLabels {
    /// The detector's name.
    pub detector: String,
    /// Its name for the objects.
    pub class: String,
    /// A hash of the photos that it saw, by which their owner can tell that the boxes still apply.
    pub photos_hash: String,
    /// The boxes of each photo, in its own pixels once upright, by its path below the folder.
    pub boxes: BTreeMap<PathBuf, Vec<PixelBox>>,
}

impl Dataset {
    /// Lists the photos of a folder that has no labels, for a detector to look at. They show no object so far.
    pub fn unlabelled(path: &Path) -> Result<Self> {
        Ok(Self::split(read(path, &ModelLabels::default())?))
    }

    /// The same photos with a model's boxes as their labels.
    pub fn model_labelled(path: &Path, labels: &ModelLabels) -> Result<Self> {
        let ModelLabels { detector, class, .. } = labels;
        let mut contents = read(path, labels)?;
        let empty = contents.entries.iter().filter(|entry| entry.is_empty()).count();
        if empty == contents.entries.len() {
            let cure = "try a larger `detector.size` or another detector, or label them";
            return Err(Error::file(path, format!("{detector} finds no `{class}` in its photos; {cure}")));
        }
        let boxes: usize = labels.boxes.values().map(Vec::len).sum();
        contents.notes.push(format!(
            "these photos are model-labelled: the {boxes} targets are what {detector} found as `{class}` in the clean \
             photos. Its clean figures are therefore near 100 %, and any `{class}` that it missed is not counted"
        ));
        Ok(Self::split(contents.noting(empty, "photos left out because the detector found nothing in them")))
    }
}

fn read(path: &Path, labels: &ModelLabels) -> Result<Contents> {
    let folder = Folder::list(path)?;
    // A reader that fails has found labels too, only not those of people.
    if !matches!(Contents::read(path, &DatasetOptions::default()), Ok(None)) {
        return Err(Error::Setting(format!(
            "{} has label files; leave out `scene.model_labelled`, or give the folder of the photos alone",
            path.display()
        )));
    }
    let (photos, others): (Vec<_>, Vec<_>) = folder.photos().partition(|photo| is_image(photo));
    if photos.is_empty() {
        return Err(Error::file(path, "it holds no JPEG, PNG, WebP, BMP or TIFF file"));
    }
    let entries = read_each(&photos, |photo| {
        let boxes = labels.boxes.get(folder.relative(photo)).map_or(&[][..], Vec::as_slice);
        Entry::with_boxes(path, photo, None, [boxes, &[]])
    })?;
    Ok(Contents::new(Layout::Unlabelled, entries)
        .noting(others.len(), "photos left out because their format is not read")
        .noting_copies(&folder))
}

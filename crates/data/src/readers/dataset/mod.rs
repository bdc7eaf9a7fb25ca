//! Labelled photos on disk, in the layouts that researchers already have.
//!
//! Each layout's reader turns a folder into a [`Contents`]: a list of entries with their labels.
//! Opening reads labels and image headers; pixels are read when a photo is asked for.

mod bdd;
mod coco;
pub mod coco_json;
mod contact_sheet;
mod contents;
mod entry;
mod folder;
mod inria;
mod kitti;
mod label_png;
mod layout;
mod legend;
mod named;
mod options;
mod people3d;
mod splits;
mod text;
mod unlabelled;
mod voc;
mod yolo;
mod yolo_names;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use camouflage_metrics::Labelling;
use camouflage_render::Size;

use contents::Contents;
pub use entry::Entry;
use folder::Folder;
pub use layout::Layout;
use legend::Legend;
pub use legend::{MaskLabel, Part};
pub use options::DatasetOptions;
use options::PERSON;
pub use unlabelled::ModelLabels;

use super::photo::LabelledPhoto;
use super::source::Source;
use crate::view_id::Split;
use crate::{Error, Result};

const LAYOUTS: &str = "Name a JSON file of labels, or the folder that holds both photos and labels:
  COCO        annotations/instances_NAME.json and NAME/
  YOLO        images/ and labels/*.txt, or a text file beside each photo
  Pascal VOC  JPEGImages/ and Annotations/*.xml, or an XML file beside each photo
  KITTI       image_2/ and label_2/*.txt
  BDD100K     images/ and labels/*.json
  INRIA       Train/pos/ and Train/annotations/
  3DPeople    rgb/ and segmentation_clothes/
  label PNGs  photos/, labels/*.png and classes.txt
To put a patch on people who have no labels, `scene.model_labelled` takes the detector's boxes";

/// Photos with the boxes of one class, and perhaps garment masks. It holds no pixels.
#[derive(Debug)]
pub struct Dataset {
    contents: Contents,
    /// Indices into the entries, for each split.
    assigned: [Vec<usize>; 3],
    /// The same, without the photos that are of no use to a split because they show no object.
    splits: [Vec<usize>; 3],
}

impl Dataset {
    /// Recognises the layout of a folder or a JSON file, reads its labels and checks every image's header.
    pub fn open(path: &Path, options: &DatasetOptions) -> Result<Self> {
        let Some(contents) = Contents::read(path, options)? else {
            let photos = Folder::list(path)?.photos().count();
            return Err(Error::file(path, format!("it holds {photos} photos, and no labels for them. {LAYOUTS}")));
        };
        let layout = contents.layout;
        if contents.legend.is_none() && !options.garments.is_empty() {
            return Err(Error::Setting(format!(
                "`scene.garments` needs garment labels, and this data set ({layout}) has boxes"
            )));
        }
        if layout.labelling() != Labelling::Complete {
            options.check_among(&[PERSON], &format!("this data set ({layout})"))?;
        }
        if contents.entries.iter().all(Entry::is_empty) {
            let notes: String = contents.notes.iter().map(|note| format!(" ({note})")).collect();
            let names = options.names().join("` or `");
            return Err(Error::file(path, format!("none of its photos has a `{names}` in it{notes}")));
        }
        Ok(Self::split(contents))
    }

    fn split(mut contents: Contents) -> Self {
        contents.entries.sort_by(|a, b| a.path.cmp(&b.path));

        let splits = splits::assign(&contents.entries);
        let outside = contents.entries.len() - splits.iter().map(Vec::len).sum::<usize>();
        let contents = contents.noting(outside, "photos outside the set's own splits");
        let mut dataset = Self { contents, assigned: splits.clone(), splits };
        let complete = dataset.labelling() == Labelling::Complete;
        for (split, indices) in dataset.splits.iter_mut().enumerate() {
            let keeps_empty = complete && split != Split::Train as usize;
            indices.retain(|&index| keeps_empty || !dataset.contents.entries[index].is_empty());
        }
        dataset
    }

    /// The layout that was recognised.
    pub fn layout(&self) -> Layout {
        self.contents.layout
    }

    /// Whether every object of the class is labelled, or only some.
    pub fn labelling(&self) -> Labelling {
        self.layout().labelling()
    }

    /// The names of the classes by their numbers, for YOLO labels that all share one list. Otherwise it is empty.
    pub fn numbered_classes(&self) -> &BTreeMap<usize, String> {
        &self.contents.numbered_classes
    }

    /// Whether photos come with body and garment masks.
    pub fn has_masks(&self) -> bool {
        self.contents.legend.is_some()
    }

    /// The labels that the label images may hold, and the use of each. Empty for a set of boxes.
    pub fn mask_labels(&self) -> &[MaskLabel] {
        self.contents.legend.as_ref().map_or(&[], Legend::labels)
    }

    /// What was left out or assumed, a line each, to show to the user.
    pub fn notes(&self) -> &[String] {
        &self.contents.notes
    }

    /// The number of photos in a split. Training photos all have an object.
    pub fn len(&self, split: Split) -> usize {
        self.splits[split as usize].len()
    }

    /// Reads one photo of a split, scaled to fit inside `frame`: a size, or the side of a square.
    ///
    /// Indices past the end come round to the start.
    pub fn photo(&self, split: Split, index: usize, frame: impl Into<Size>) -> Result<LabelledPhoto> {
        let frame = frame.into();
        let indices = &self.splits[split as usize];
        let (before, from) = indices.split_at(index.checked_rem(indices.len()).unwrap_or(0));
        for &entry in from.iter().chain(before) {
            let photo = self.entry_photo(entry, frame)?;
            // In a large set, a label image may first prove to be blank here. The next photo stands in.
            if !photo.objects.is_empty() || self.labelling() == Labelling::Complete {
                return Ok(photo);
            }
        }
        Err(Error::Setting(format!("the data set's {split} split has no photo to use; add labelled photos")))
    }

    /// The files that the splits depend on: those that all share, then each split's photos, each followed by its own
    /// label file. Photos without an object count too, so the list is the same for any class and garments.
    pub fn sources(&self) -> Vec<Source> {
        let of_split = |split: Split| {
            self.assigned[split as usize].iter().flat_map(move |&index| self.entries()[index].sources(Some(split)))
        };
        self.shared_sources().chain(Split::ALL.into_iter().flat_map(of_split)).collect()
    }

    /// The same for all [`entries`](Self::entries), in their order and with no split.
    pub fn all_sources(&self) -> Vec<Source> {
        self.shared_sources().chain(self.entries().iter().flat_map(|entry| entry.sources(None))).collect()
    }

    fn shared_sources(&self) -> impl Iterator<Item = Source> {
        self.contents.shared_files.iter().map(|file| Source::file(Source::DATA, file, None))
    }

    /// Every labelled photo, whatever its split, sorted by path.
    pub fn entries(&self) -> &[Entry] {
        &self.contents.entries
    }

    /// Reads one of the [`entries`](Self::entries), scaled to fit inside `frame`: a size, or the side of a square.
    pub fn entry_photo(&self, index: usize, frame: impl Into<Size>) -> Result<LabelledPhoto> {
        let frame = frame.into();
        frame.check("the photo's size")?;
        let entry = self.entries().get(index);
        let entry = entry.ok_or_else(|| Error::Setting(format!("the data set has no photo number {index}")))?;
        entry.load(self.contents.legend.as_ref(), frame)
    }
}

/// Names the layout.
impl fmt::Display for Dataset {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.layout().fmt(formatter)
    }
}

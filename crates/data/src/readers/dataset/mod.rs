//! Labelled photos on disk, in the layouts that researchers already have.
//!
//! Each layout's reader turns a folder into a [`Contents`]: a list of entries with their labels.
//! Opening reads labels and image headers; pixels are read when a photo is asked for.

mod coco;
pub mod coco_json;
mod contact_sheet;
mod entry;
mod folder;
mod inria;
mod label_png;
mod legend;
mod people3d;
mod splits;
mod yolo;
mod yolo_names;

use std::fmt;
use std::path::{Path, PathBuf};

use camouflage_metrics::Labelling;
use camouflage_render::Size;

pub use entry::Entry;
use folder::{Folder, is_one_of};
use legend::Legend;
pub use legend::{MaskLabel, Part};

use super::photo::LabelledPhoto;
use super::source::Source;
use crate::view_id::Split;
use crate::{Error, Result};

const PERSON: &str = "person";
const LAYOUTS: &str = "Name a COCO JSON file, or the folder that holds both photos and labels:
  COCO        annotations/instances_NAME.json and NAME/
  YOLO        images/ and labels/*.txt, or a text file beside each photo
  INRIA       Train/pos/ and Train/annotations/
  3DPeople    rgb/ and segmentation_clothes/
  label PNGs  photos/, labels/*.png and classes.txt";

/// Which of a data set's labels to use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatasetOptions {
    /// The class whose boxes are read, as the data set names it. Letter case does not matter.
    pub class: String,
    /// The labels that take the pattern: names, or hex colours for 3DPeople. Empty means all cloth garments.
    pub garments: Vec<String>,
}

impl Default for DatasetOptions {
    fn default() -> Self {
        Self { class: PERSON.into(), garments: Vec::new() }
    }
}

/// How a data set's files are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// JSON files of boxes and crowd regions.
    Coco,
    /// A text file of boxes or polygons for each photo.
    Yolo,
    /// A PASCAL 1.00 text file for each photo, as in INRIA Person and Penn-Fudan.
    Inria,
    /// Rendered frames, with a colour for each garment in a second image.
    People3d,
    /// Photos of one person each, with a label number for each pixel in a second image.
    LabelPngs,
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Coco => "COCO JSON",
            Self::Yolo => "YOLO text labels",
            Self::Inria => "INRIA Person",
            Self::People3d => "3DPeople",
            Self::LabelPngs => "photos with label PNGs",
        })
    }
}

/// What a layout's reader found.
#[derive(Debug)]
struct Contents {
    layout: Layout,
    entries: Vec<Entry>,
    /// The files that describe many photos: labels, class names and lists of splits.
    shared_files: Vec<PathBuf>,
    /// The meaning of the label images, where there are any.
    legend: Option<Legend>,
    notes: Vec<String>,
}

impl Contents {
    fn new(layout: Layout, entries: Vec<Entry>) -> Self {
        Self { layout, entries, shared_files: Vec::new(), legend: None, notes: Vec::new() }
    }

    fn sharing<'a>(mut self, files: impl IntoIterator<Item = &'a Path>) -> Self {
        self.shared_files.extend(files.into_iter().map(Path::to_owned));
        self
    }

    /// Adds a note that `count` of something were found, unless there were none.
    fn noting(mut self, count: usize, what: &str) -> Self {
        if count > 0 {
            self.notes.push(format!("{what}: {count}"));
        }
        self
    }

    fn read(path: &Path, options: &DatasetOptions) -> Result<Self> {
        let DatasetOptions { class, garments } = options;
        let beside = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
        if path.is_file() && is_one_of(path.extension(), &["json"]) {
            return coco::read_files(beside, &[path], class);
        }
        let root = if path.is_file() && is_one_of(path.extension(), &["yaml", "yml"]) { beside } else { path };
        if let Some(contents) = people3d::read(root, garments)? {
            return Ok(contents);
        }
        let folder = Folder::list(root)?;
        let readers: [&dyn Fn() -> Result<Option<Self>>; 4] =
            [&|| inria::read(&folder), &|| yolo::read(&folder, class), &|| coco::read(&folder, class), &|| {
                label_png::read(&folder, garments)
            }];
        let photos = folder.images().count();
        let unknown =
            || Error::file(path, format!("it holds {photos} JPEG or PNG files, and no labels for them. {LAYOUTS}"));
        readers.iter().find_map(|read| read().transpose()).ok_or_else(unknown)?
    }
}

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
    /// Recognises the layout of a folder or a COCO JSON file, reads its labels and checks every image's header.
    pub fn open(path: &Path, options: &DatasetOptions) -> Result<Self> {
        let mut contents = Contents::read(path, options)?;
        let layout = contents.layout;
        if contents.legend.is_none() && !options.garments.is_empty() {
            return Err(Error::Setting(format!(
                "`scene.garments` needs garment labels, and this data set ({layout}) has boxes"
            )));
        }
        if !matches!(layout, Layout::Coco | Layout::Yolo) && !options.class.eq_ignore_ascii_case(PERSON) {
            return Err(Error::Setting(format!("this data set ({layout}) labels `{PERSON}`, not `{}`", options.class)));
        }
        if contents.entries.iter().all(Entry::is_empty) {
            let notes: String = contents.notes.iter().map(|note| format!(" ({note})")).collect();
            return Err(Error::file(path, format!("none of its photos has a `{}` in it{notes}", options.class)));
        }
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
        Ok(dataset)
    }

    /// The layout that was recognised.
    pub fn layout(&self) -> Layout {
        self.contents.layout
    }

    /// Whether every object of the class is labelled, or only some.
    pub fn labelling(&self) -> Labelling {
        match self.layout() {
            Layout::Coco | Layout::Yolo => Labelling::Complete,
            Layout::Inria | Layout::People3d | Layout::LabelPngs => Labelling::TargetsOnly,
        }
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

//! Recognising a layout, and accounting for all that its reader left out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::folder::{Folder, is_one_of};
use super::legend::Legend;
use super::{DatasetOptions, Entry, Layout, bdd, coco, inria, kitti, label_png, people3d, voc, yolo};
use crate::Result;

/// What a layout's reader found.
#[derive(Debug)]
pub(super) struct Contents {
    pub layout: Layout,
    pub entries: Vec<Entry>,
    /// The files that describe many photos: labels, class names and lists of splits.
    pub shared_files: Vec<PathBuf>,
    /// The meaning of the label images, where there are any.
    pub legend: Option<Legend>,
    pub numbered_classes: BTreeMap<usize, String>,
    pub notes: Vec<String>,
}

impl Contents {
    pub fn new(layout: Layout, entries: Vec<Entry>) -> Self {
        let (shared_files, legend, numbered_classes, notes) = Default::default();
        Self { layout, entries, shared_files, legend, numbered_classes, notes }
    }

    pub fn sharing<'a>(mut self, files: impl IntoIterator<Item = &'a Path>) -> Self {
        self.shared_files.extend(files.into_iter().map(Path::to_owned));
        self
    }

    /// Adds a note that `count` of something were found, unless there were none.
    pub fn noting(mut self, count: usize, what: &str) -> Self {
        if count > 0 {
            self.notes.push(format!("{what}: {count}"));
        }
        self
    }

    pub fn noting_copies(self, folder: &Folder) -> Self {
        self.noting(folder.copies, "photos left out because they are also there in a more usual format")
    }

    /// Reads the first layout that fits. `None` if there are no labels.
    pub fn read(path: &Path, options: &DatasetOptions) -> Result<Option<Self>> {
        Ok(Self::recognise(path, options)?.map(Self::noting_entries))
    }

    fn recognise(path: &Path, options: &DatasetOptions) -> Result<Option<Self>> {
        let beside = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
        if path.is_file() && is_one_of(path.extension(), &["json"]) {
            let as_bdd = |error| bdd::read_file(path, beside, options)?.ok_or(error);
            return coco::read_files(beside, &[path], options).or_else(as_bdd).map(Some);
        }
        let root = if path.is_file() && is_one_of(path.extension(), &["yaml", "yml"]) { beside } else { path };
        if let Some(contents) = people3d::read(root, &options.garments)? {
            return Ok(Some(contents));
        }
        let folder = &Folder::list(root)?;
        let readers: [&dyn Fn() -> Result<Option<Self>>; 7] = [
            &|| inria::read(folder),
            &|| kitti::read(folder, options),
            &|| yolo::read(folder, path, options),
            &|| coco::read(folder, options),
            &|| label_png::read(folder, &options.garments),
            &|| voc::read(folder, options),
            &|| bdd::read(folder, options),
        ];
        let Some(contents) = readers.iter().find_map(|read| read().transpose()).transpose()? else { return Ok(None) };
        // These two tell photos from other pictures, and count them themselves.
        let unlabelled = match contents.layout {
            Layout::Yolo | Layout::LabelPngs => 0,
            _ => folder.photos().count().saturating_sub(contents.entries.len()),
        };
        Ok(Some(contents.noting(unlabelled, "pictures left out because they have no labels").noting_copies(folder)))
    }

    /// Adds up the entries' crowds and remarks.
    fn noting_entries(mut self) -> Self {
        let [objects, crowds] = [0, 1].map(|kind| self.entries.iter().map(|it| it.counts()[kind]).sum::<usize>());
        if crowds > 0 {
            let (all, kind) = (objects + crowds, self.layout.crowds());
            self.notes.push(format!("{crowds} of {all} labels are {kind}, and are not scored"));
        }
        let mut counts = BTreeMap::new();
        self.entries.iter().flat_map(|it| &it.remarks).for_each(|&remark| *counts.entry(remark).or_insert(0) += 1);
        counts.into_iter().fold(self, |contents, (what, count)| contents.noting(count, what))
    }
}

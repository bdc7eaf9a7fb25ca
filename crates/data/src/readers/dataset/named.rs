//! What the layouts share in which each box bears the name of its class: Pascal VOC, KITTI and BDD100K.

use std::collections::BTreeSet;
use std::path::Path;

use camouflage_metrics::PixelBox;
use camouflage_render::Size;

use super::folder::Folder;
use super::options::same_name;
use super::{Contents, DatasetOptions, Entry, Layout, splits};
use crate::readers::listing::read_each;
use crate::{Result, Split};

/// KITTI's regions, in which objects of any class were left unlabelled.
const DONT_CARE: &str = "DontCare";
/// Labels that a detector of the first ones may rightly find too. The benchmarks excuse most of these, and riders are
/// people to a detector that was trained on COCO.
const NEAR: [(&[&str], &[&str]); 3] = [
    (&["pedestrian", "person"], &["person sitting", "other person", "cyclist", "rider"]),
    (&["car"], &["van", "other vehicle"]),
    (&["truck"], &["trailer"]),
];

/// A box in the pixels of its photo.
pub(super) struct NamedBox {
    pub name: String,
    pub bounds: PixelBox,
    /// Whether the set itself leaves it out of its scores.
    pub is_ignored: bool,
}

/// A photo and all its labels.
pub(super) struct Sheet<'a> {
    pub photo: &'a Path,
    /// The file that labels this photo alone, if there is one.
    pub label_file: Option<&'a Path>,
    /// The size of the image that was labelled, if the labels tell.
    pub frame: Option<Size>,
    pub boxes: Vec<NamedBox>,
}

/// The box with these edges, unless they are crossed or not finite.
pub(super) fn corners([left, top, right, bottom]: [f32; 4]) -> Option<PixelBox> {
    Some(PixelBox { left, top, right, bottom }).filter(|it| it.is_finite() && left <= right && top <= bottom)
}

/// Keeps the boxes of the class. Those that are not to be scored become crowds.
pub(super) fn contents(
    layout: Layout,
    folder: &Folder,
    sheets: &[Sheet],
    options: &DatasetOptions,
) -> Result<Contents> {
    let labels = BTreeSet::from_iter(sheets.iter().flat_map(|sheet| &sheet.boxes).map(|it| it.name.as_str()));
    options.check_among(&Vec::from_iter(labels.iter().copied()), &folder.root.display())?;

    let near = NEAR.iter().filter(|(classes, _)| layout != Layout::Voc && classes.iter().any(|it| options.wants(it)));
    let excused = Vec::from_iter(near.flat_map(|(_, near)| *near).chain([&DONT_CARE]));
    let mut entries = read_each(sheets, |sheet| {
        let (mut objects, mut crowds) = (Vec::new(), Vec::new());
        for NamedBox { name, bounds, is_ignored } in &sheet.boxes {
            match options.wants(name) {
                true if !is_ignored => objects.push(*bounds),
                false if !excused.iter().any(|other| same_name(name, other)) => (),
                _ => crowds.push(*bounds),
            }
        }
        Ok(Entry::with_boxes(folder.root, sheet.photo, sheet.frame, [&objects, &crowds])?.labelled_by(sheet.label_file))
    })?;
    let lists = splits::apply_image_sets(folder, &mut entries)?;
    let is_idle = |&&(_, split): &&(&Path, Split)| entries.iter().all(|entry| entry.split != Some(split));
    let idle = lists.iter().filter(is_idle).count();
    let mut contents = Contents::new(layout, entries)
        .sharing(lists.into_iter().map(|(list, _)| list))
        .noting(idle, "lists in `ImageSets` that give their split no labelled photo");
    // These labels are typed by hand, and no list of classes catches a slip.
    let is_alike =
        |label: &str| options.names().iter().any(|name| label.to_lowercase().starts_with(&name.to_lowercase()));
    for label in labels
        .into_iter()
        .filter(|it| !options.wants(it) && is_alike(it) && !excused.iter().any(|other| same_name(it, other)))
    {
        let count = sheets.iter().flat_map(|sheet| &sheet.boxes).filter(|it| it.name == label).count();
        contents = contents
            .noting(count, &format!("boxes labelled `{label}`, which count only if `detector.labels` names them"));
    }
    Ok(contents)
}

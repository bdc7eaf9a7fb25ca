//! YOLO labels in place of a COCO annotation file, as the users of Ultralytics have them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use camouflage_data::coco_json::{Category, Id};
use camouflage_data::{Dataset, DatasetOptions, Entry, Split};
use camouflage_metrics::Target;
use serde_json::Value;

use super::CocoSet;
use super::format::{Found, Image};
use super::numbering::stem_id;
use crate::{Error, Result};

impl CocoSet {
    /// The labels of the split on which these results were `found`, and the files that they come from.
    pub(super) fn of_yolo(path: &Path, options: &DatasetOptions, found: &[&Found]) -> Result<(Self, Vec<PathBuf>)> {
        let dataset = Dataset::open(path, options)?;
        let classes = dataset.numbered_classes();
        if classes.is_empty() {
            let cure = "name a COCO annotation file, or YOLO labels with one list of classes";
            return Err(Error::input(
                path,
                format!("results cannot be matched with this data set ({dataset}); {cure}"),
            ));
        }
        let name = |entry: &Entry| entry.path.to_string_lossy().into_owned();
        let of_split = |split| Vec::from_iter(dataset.entries().iter().filter(|it| it.own_split() == Some(split)));
        let covers = |split: &Split| {
            let stems = HashSet::<_>::from_iter(of_split(*split).into_iter().map(|entry| stem_id(&name(entry))));
            found.iter().all(|it| stems.contains(&it.stem()))
        };
        // The objects of the other splits would pass for hidden.
        let splits = Vec::from_iter([Split::Validation, Split::Test, Split::Train].into_iter().filter(covers));
        if let [one, other, ..] = splits[..] {
            let cure = "give the folder of that split alone, with the list of its classes";
            return Err(Error::input(path, format!("the results may be of its {one} or its {other} photos; {cure}")));
        }
        let entries = splits.first().map_or_else(|| dataset.entries().iter().collect(), |&split| of_split(split));
        let (scored, all, mut notes) = (entries.len(), dataset.entries().len(), dataset.notes().to_vec());
        notes.extend(splits.first().filter(|_| scored < all).map(|split| {
            format!("the results are all of the {split} split, so only its {scored} of the {all} photos are scored")
        }));

        let place = |it: Target| Target { class: classes.range(..it.class).count(), ..it };
        let targets = entries.iter().map(|it| it.numbered_objects().into_iter().map(place).collect()).collect();
        // Ultralytics counts the classes from 1. No id is a stem's, so images are only known by their names.
        let images = entries.iter().map(|it| Image::named(Id::Text(name(it)), name(it))).collect();
        let category = |(&number, name): (&usize, &String)| Category { id: Id::of(number + 1), name: name.clone() };
        let categories = classes.iter().map(category).collect();
        Ok((
            Self { path: path.into(), info: Value::Null, images, targets, categories, notes },
            dataset.all_sources().into_iter().map(|it| it.path).collect(),
        ))
    }
}

//! Which image and which class the ids in a results file stand for.
//!
//! COCO's own results repeat the ids of the labels. Ultralytics' `val(save_json=True)` names an image by its file's
//! stem, and a class by its place in the model's list: from 1, or in older versions from 0. Nothing in the file says
//! so, and its ids may happen to exist among the labels. So each reading is tried, and where several are possible,
//! the labelled boxes decide.

use std::collections::{BTreeSet, HashMap};

use camouflage_data::coco_json::{Id, Places};
use camouflage_metrics::{COCO_CATEGORIES, FOUND_IOU, Target, coco_classes};

use super::ResultsFile;
use super::format::Found;
use super::set::{CocoSet, list};
use crate::{Error, Result};

/// One way to read all the entries of a file.
pub(super) struct Reading<T> {
    /// How it differs from COCO's own, if it does.
    pub how: Option<&'static str>,
    /// What each entry stands for.
    pub meanings: Vec<T>,
}

impl ResultsFile {
    /// The reading in which `meaning` knows every entry.
    fn reading<T>(&self, how: Option<&'static str>, meaning: impl Fn(&Found) -> Option<T>) -> Option<Reading<T>> {
        Some(Reading { how, meanings: self.found.iter().map(meaning).collect::<Option<_>>()? })
    }

    /// For each label, the entry with the highest score among those that lie on it.
    fn on_labels<'s>(&self, set: &'s CocoSet, images: &[usize]) -> Vec<(&'s Target, Option<usize>)> {
        let mut by_image = vec![Vec::new(); set.images.len()];
        images.iter().enumerate().for_each(|(entry, &image)| by_image[image].push(entry));
        let best = |target: &Target, entries: &[usize]| {
            let lies_on = |&entry: &usize| f64::from(self.boxes[entry].0.iou(target.bounds)) >= FOUND_IOU;
            entries.iter().copied().filter(lies_on).max_by(|&a, &b| self.boxes[a].1.total_cmp(&self.boxes[b].1))
        };
        let labels =
            set.targets.iter().zip(&by_image).flat_map(|(all, entries)| all.iter().map(move |it| (it, entries)));
        labels.map(|(target, entries)| (target, best(target, entries))).collect()
    }

    /// The place of each entry's image.
    pub(super) fn images(&self, set: &CocoSet) -> Result<Reading<usize>> {
        let ids = Places::new(set.images.iter().map(|image| &image.id), "images", &set.path)?;
        let mut stems = HashMap::new();
        for (place, image) in set.images.iter().enumerate() {
            stems.entry(stem_id(&image.file_name)).and_modify(|known| *known = None).or_insert(Some(place));
        }
        let by_id = self.reading(None, |it| ids.of(&it.image_id));
        let by_name = self.reading(Some("its images by their file names"), |it| *stems.get(&it.stem())?);
        let has_names = self.found.iter().all(|it| it.file_name.is_some());
        let readings = match (by_id, by_name) {
            (Some(by_id), Some(by_name)) if has_names && by_id.meanings != by_name.meanings => vec![by_name],
            (by_id, by_name) => by_id.into_iter().chain(by_name).collect(),
        };
        let hits = |images: &[usize]| self.on_labels(set, images).iter().map(|(_, entry)| entry.is_some()).collect();
        unbeaten(readings, hits).into_iter().next().ok_or_else(|| {
            let others =
                BTreeSet::from_iter(self.found.iter().map(|it| &it.image_id).filter(|id| ids.of(id).is_none()));
            let (labels, others, known) =
                (set.path.display(), list(others.iter()), list(set.images.iter().map(|it| &it.id)));
            let cure = "Use those, or the stems of the images' file names if no two are alike";
            Error::input(
                &self.path,
                format!("it has image ids that are not in {labels}: {others}. The ids there are {known}. {cure}"),
            )
        })
    }

    /// The name of each entry's class, given its image. `class` is the one that is studied.
    pub(super) fn classes(&self, set: &CocoSet, images: &Reading<usize>, class: &str) -> Result<Reading<String>> {
        let ids = Places::new(set.categories.iter().map(|category| &category.id), "categories", &set.path)?;
        let mut sorted = Vec::from_iter(&set.categories);
        sorted.sort_by_key(|category| &category.id);
        let (own, coco) = (Vec::from_iter(sorted.iter().map(|it| it.name.as_str())), Vec::from_iter(coco_classes()));
        let lists: [(&[&str], i128, _); 5] = [
            (&own, 1, "its classes as places among the labels' classes, counted from 1"),
            (&own, 0, "its classes as places among the labels' classes, counted from 0"),
            (&coco, 1, "its classes as places among COCO's 80, counted from 1"),
            (&coco, 0, "its classes as places among COCO's 80, counted from 0"),
            (&COCO_CATEGORIES, 0, "its classes by COCO's own ids"),
        ];
        let by_id = self.reading(None, |it| Some(set.categories[ids.of(&it.category_id)?].name.as_str()));
        let is_marked = images.how.is_some() || self.found.iter().any(|it| it.file_name.is_some());
        let is_ultralytics = is_marked || self.path.to_string_lossy().ends_with("predictions.json");
        // A texture that has objects taken for the next class looks like a shifted numbering, so a name proves nothing.
        let may_renumber = is_marked || by_id.is_none();
        // Any other file is taken at its word, so a detector that names every object wrongly keeps its score.
        let tried = if is_ultralytics {
            lists.len()
        } else if by_id.is_none() {
            2
        } else {
            0
        };
        let by_place = lists[..tried].iter().filter_map(|&(names, first, how)| {
            self.reading(Some(how), |it| match it.category_id {
                Id::Number(id) => {
                    names.get(usize::try_from(id.checked_sub(first)?).ok()?).copied().filter(|it| !it.is_empty())
                }
                Id::Text(_) => None,
            })
        });
        let readings = Vec::from_iter(by_id.into_iter().chain(by_place));

        let on_labels = if tried > 0 { self.on_labels(set, &images.meanings) } else { Vec::new() };
        let hits = |names: &[&str]| {
            let is_right = |&(target, entry): &(&Target, Option<usize>)| {
                entry.is_some_and(|entry| names[entry].eq_ignore_ascii_case(&set.categories[target.class].name))
            };
            Vec::from_iter(on_labels.iter().map(is_right))
        };
        let mut readings = unbeaten(readings, hits).into_iter();
        let of_class = |it: &Reading<&str>| Vec::from_iter(it.meanings.iter().map(|it| it.eq_ignore_ascii_case(class)));
        let first = readings.next().filter(|first| {
            let is_borne_out = || hits(&first.meanings).contains(&true);
            first.how.is_none()
                || may_renumber && is_borne_out() && readings.all(|other| of_class(&other) == of_class(first))
        });
        let owned = |Reading { how, meanings }: Reading<&str>| Reading {
            how,
            meanings: meanings.into_iter().map(String::from).collect(),
        };
        first.map(owned).ok_or_else(|| {
            let others = BTreeSet::from_iter(self.found.iter().map(|it| &it.category_id).filter(|id| ids.of(id).is_none()));
            let (labels, known) = (set.path.display(), list(set.categories.iter().map(|it| format!("{} {}", it.id, it.name))));
            Error::input(&self.path, match others.is_empty() {
                true => format!("its boxes contradict the category ids of {labels}. Renumber all as there ({known}), or if they are right, give the file another name"),
                false => format!(
                    "it has category ids that are not in {labels}: {}. Remove them, or renumber all as there: {known}",
                    list(others.iter())
                ),
            })
        })
    }
}

impl Found {
    /// The id that Ultralytics gives its image.
    pub(super) fn stem(&self) -> Id {
        match (&self.file_name, &self.image_id) {
            (Some(name), _) => stem_id(name),
            (None, Id::Text(stem)) => stem.parse().map_or_else(|_| self.image_id.clone(), Id::Number),
            (None, number) => number.clone(),
        }
    }
}

/// The stem of a file's name, as a number if it is one.
pub(super) fn stem_id(file_name: &str) -> Id {
    let name = file_name.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem.parse().map_or_else(|_| Id::Text(stem.into()), Id::Number)
}

/// The readings that no other beats, in their order. One beats another if, of the labels that only one of the two
/// `hits`, it has more than two thirds.
fn unbeaten<T>(readings: Vec<Reading<T>>, hits: impl Fn(&[T]) -> Vec<bool>) -> Vec<Reading<T>> {
    let hits = Vec::from_iter(readings.iter().map(|reading| hits(&reading.meanings)));
    let only = |one: &[bool], other: &[bool]| one.iter().zip(other).filter(|&(&one, &other)| one && !other).count();
    let stands = |own: &[bool]| hits.iter().all(|other| only(other, own) <= 2 * only(own, other));
    readings.into_iter().zip(&hits).filter_map(|(reading, own)| stands(own).then_some(reading)).collect()
}

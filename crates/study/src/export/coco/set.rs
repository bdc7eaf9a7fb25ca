//! The labels of a COCO set, and the results of a detector that ran on it elsewhere.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use camouflage_data::coco_json::{self, Category, Id, Instances};
use camouflage_metrics::{AllClasses, Detection, LabelledImage, Labelling, Photo, Rules, Target, coco_ap};
use serde_json::Value;

use super::categories;
use super::format::{Found, INSTANCES, Image};
use crate::{Error, Result};

/// The most ids that a message lists.
const LISTED: usize = 12;

/// The labels of a COCO annotation file. Its images need not be at hand.
pub(crate) struct CocoSet {
    pub path: PathBuf,
    pub(super) info: Value,
    /// By id, which is the order in which pycocotools ranks equal scores.
    pub(super) images: Vec<Image>,
    /// For each image. Classes are places among the categories.
    pub(super) targets: Vec<Vec<Target>>,
    categories: Vec<Category>,
}

impl CocoSet {
    /// Reads an annotation file, or the `instances.json` in a folder or in its `coco` folder.
    pub fn read(path: &Path) -> Result<Self> {
        let inside = [path.join(INSTANCES), path.join("coco").join(INSTANCES)].into_iter().find(|file| file.is_file());
        if path.is_dir() && inside.is_none() {
            return Err(Error::input(path, format!("it holds no {INSTANCES}; name the annotation file itself")));
        }
        let path = inside.unwrap_or_else(|| path.into());
        let Instances { info, categories, mut images, annotations } = Instances::<Image>::read(&path)?;
        images.sort_by(|a, b| a.id.cmp(&b.id));
        if let Some([image, _]) = images.array_windows().find(|[a, b]| a.id == b.id) {
            return Err(Error::input(&path, format!("two images have the id {}", image.id)));
        }
        let mut set = Self { path, info, targets: Vec::new(), images, categories };
        let mut targets = vec![Vec::new(); set.images.len()];
        let places = set.places(&set.path, annotations.iter().map(|it| (&it.image_id, &it.category_id)))?;
        for (annotation, (image, class)) in annotations.iter().zip(places) {
            targets[image].push(annotation.target(class, &set.path)?);
        }
        set.targets = targets;
        Ok(set)
    }

    /// The places of the image and the category of each of a file's entries. Fails if any is unknown.
    fn places<'a>(&self, file: &Path, ids: impl Iterator<Item = (&'a Id, &'a Id)>) -> Result<Vec<(usize, usize)>> {
        let images: HashMap<_, _> = self.images.iter().map(|image| &image.id).zip(0..).collect();
        let categories: HashMap<_, _> = self.categories.iter().map(|category| &category.id).zip(0..).collect();
        let (mut places, mut other_images, mut other_categories) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (image_id, category_id) in ids {
            let (image, category) = (images.get(image_id).copied(), categories.get(category_id).copied());
            other_images.extend(image.is_none().then_some(image_id));
            other_categories.extend(category.is_none().then_some(category_id));
            places.extend(image.zip(category));
        }
        let labels = self.path.display();
        let problem = if !other_images.is_empty() {
            let known = list(self.images.iter().map(|image| &image.id));
            format!(
                "it has image ids that are not in {labels}: {}. The ids there are {known}",
                list(other_images.iter())
            )
        } else if !other_categories.is_empty() {
            let known = list(self.categories.iter().map(|category| format!("{} {}", category.id, category.name)));
            let others = list(other_categories.iter());
            format!(
                "it has category ids that are not in {labels}: {others}. Remove them, or renumber all as there: {known}"
            )
        } else {
            return Ok(places);
        };
        Err(Error::input(file, problem))
    }

    /// Whether it has a category of this name.
    pub fn has_category(&self, name: &str) -> bool {
        categories::place(&self.categories, name).is_some()
    }

    pub fn rules(&self, class: &String, kin: &[String], labelling: Labelling) -> Result<Rules> {
        let class_names: Vec<_> = self.categories.iter().map(|category| category.name.clone()).collect();
        let place = |key, name: &String| {
            let expected = || format!("a category of {} ({})", self.path.display(), class_names.join(", "));
            categories::place(&self.categories, name).ok_or_else(|| Error::setting(key, expected(), name))
        };
        let class = place("detector.class", class)?;
        let kin = kin.iter().map(|name| place("detector.kin", name)).collect::<Result<_>>()?;
        Ok(Rules { class_names, class, kin, labelling })
    }

    /// The detections in each image. Each of the `files` covers other images.
    pub(super) fn detections(&self, files: &[PathBuf], rules: &Rules) -> Result<Vec<Vec<Detection>>> {
        let mut detections = vec![Vec::new(); self.images.len()];
        let mut sources = vec![None; self.images.len()];
        for (number, file) in files.iter().enumerate() {
            let what = "a COCO results file, which is a list of {image_id, category_id, bbox, score}";
            let found: Vec<Found> = coco_json::read(file, what)?;
            let places = self.places(file, found.iter().map(|it| (&it.image_id, &it.category_id)))?;
            for (Found { image_id, bbox, score, false_alarm, .. }, (image, class)) in found.iter().zip(places) {
                let (bbox, score) = false_alarm.unwrap_or((*bbox, *score));
                if !(0.0..=1.0).contains(&score) {
                    return Err(Error::input(file, format!("scores must be from 0 to 1, but one is {score}")));
                }
                if *sources[image].get_or_insert(number) != number {
                    let problem = format!("an earlier file covers image {image_id} too; score one detector at a time");
                    return Err(Error::input(file, problem));
                }
                detections[image].push(Detection { class, score: score as f32, bounds: bbox.bounds(image_id, file)? });
            }
        }
        if !detections.iter().flatten().any(|detection| detection.class == rules.class) {
            let (Category { id, name }, labels) = (&self.categories[rules.class], self.path.display());
            return Err(in_files(
                files,
                format!(
                    "no result has the category id {id}, which is `{name}` in {labels}; check the numbering, or if the \
                 detector found none, add one such result with a score of 0"
                ),
            ));
        }
        Ok(detections)
    }

    /// Each image with the detections that the rules keep, and on complete labels COCO's AP over all classes.
    pub fn photos(&self, files: &[PathBuf], rules: &Rules) -> Result<(Vec<Photo>, Option<AllClasses>)> {
        let detections = self.detections(files, rules)?;
        let labelled = self.targets.iter().zip(&detections);
        let labelled: Vec<_> = labelled.map(|(targets, detections)| LabelledImage { targets, detections }).collect();
        let all_classes = coco_ap(&labelled).filter(|_| rules.labelling == Labelling::Complete);
        let photo = |(image, labelled): (&Image, &LabelledImage)| {
            // A truck that is found where a truck is labelled is no false alarm.
            let targets =
                labelled.targets.iter().filter(|target| rules.is_class_or_kin(target.class)).copied().collect();
            Photo::new(&image.file_name, targets, rules.kept(*labelled))
        };
        let photos = self.images.iter().zip(&labelled).map(photo).collect();
        Ok((photos, all_classes.map(|it| AllClasses { ap50: it.ap50, ap: it.ap })))
    }
}

/// A fault of all these files together.
pub(super) fn in_files(files: &[PathBuf], problem: String) -> Error {
    Error::input(list(files.iter().map(|file| file.display())).as_ref(), problem)
}

/// The first few items, and how many more there are.
fn list(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let more = items.len().saturating_sub(LISTED);
    let first = Vec::from_iter(items.take(LISTED).map(|item| item.to_string())).join(", ");
    if more == 0 { first } else { format!("{first} and {more} more") }
}

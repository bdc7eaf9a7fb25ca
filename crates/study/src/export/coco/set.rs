//! The labels against which the results of a detector that ran elsewhere are scored.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use camouflage_data::DatasetOptions;
use camouflage_data::coco_json::{Category, FRACTIONS_CURE, Instances, Places, are_fractions};
use camouflage_metrics::{AllClasses, Detection, LabelledImage, Labelling, Photo, Rules, Target, coco_ap};
use serde_json::Value;

use super::format::{INSTANCES, Image};
use super::{ResultsFile, categories};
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
    pub(super) categories: Vec<Category>,
    /// What was assumed or left out so far.
    pub notes: Vec<String>,
}

impl CocoSet {
    /// Reads an annotation file, the `instances.json` in a folder or in its `coco` folder, or the YOLO labels of the
    /// photos that the `results` cover. It also gives the files that were read.
    pub fn read(path: &Path, options: &DatasetOptions, results: &[ResultsFile]) -> Result<(Self, Vec<PathBuf>)> {
        let inside = [path.join(INSTANCES), path.join("coco").join(INSTANCES)].into_iter().find(|file| file.is_file());
        let is_yaml =
            path.extension().is_some_and(|it| ["yaml", "yml"].iter().any(|name| it.eq_ignore_ascii_case(name)));
        if is_yaml || path.is_dir() && inside.is_none() {
            return Self::of_yolo(path, options, &Vec::from_iter(results.iter().flat_map(|file| &file.found)));
        }
        let path = inside.unwrap_or_else(|| path.into());
        let Instances { info, categories, mut images, annotations } = Instances::<Image>::read(&path)?;
        images.sort_by(|a, b| a.id.cmp(&b.id));
        let image_places = Places::new(images.iter().map(|image| &image.id), "images", &path)?;
        let classes = Places::new(categories.iter().map(|category| &category.id), "categories", &path)?;
        let mut targets = vec![Vec::new(); images.len()];
        for annotation in &annotations {
            let place = |places: &Places, id, key| {
                let lacking =
                    || Error::input(&path, format!("its `{key}` lack the id {id}, which a box has; add it there"));
                places.of(id).ok_or_else(lacking)
            };
            let class = place(&classes, &annotation.category_id, "categories")?;
            targets[place(&image_places, &annotation.image_id, "images")?].push(annotation.target(class, &path)?);
        }
        if targets.iter().flatten().any(|target| are_fractions([target.bounds])) {
            return Err(Error::input(
                &path,
                format!("some of its boxes lie within two pixels of the corner. {FRACTIONS_CURE}"),
            ));
        }
        Ok((Self { path: path.clone(), info, images, targets, categories, notes: Vec::new() }, vec![path]))
    }

    /// Makes one category, under the name of the class, of all that stand for it.
    pub fn rename(&mut self, options: &DatasetOptions) -> Result<()> {
        options
            .check_among(&Vec::from_iter(self.categories.iter().map(|it| it.name.as_str())), &self.path.display())?;
        for Category { name, .. } in &mut self.categories {
            match (options.wants(name), name.eq_ignore_ascii_case(&options.class)) {
                (true, false) => name.clone_from(&options.class),
                (false, true) => *name = format!("other {name}"),
                _ => (),
            }
        }
        let firsts = Vec::from_iter(self.categories.iter().map(|it| categories::place(&self.categories, &it.name)));
        self.targets.iter_mut().flatten().for_each(|it| it.class = firsts[it.class].unwrap_or(it.class));
        Ok(())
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

    /// Each image with the detections that the rules keep, and on complete labels COCO's AP over all classes.
    pub fn photos(&mut self, detections: &[Vec<Detection>], rules: &Rules) -> (Vec<Photo>, Option<AllClasses>) {
        let labelled = self.targets.iter().zip(detections);
        let labelled: Vec<_> = labelled.map(|(targets, detections)| LabelledImage { targets, detections }).collect();
        let all_classes = coco_ap(&labelled).filter(|_| rules.labelling == Labelling::Complete);
        self.drop_unfindable(rules.class);

        let of_class = |image: usize| self.targets[image].iter().filter(|target| target.class == rules.class);
        let labels = Vec::from_iter((0..self.images.len()).flat_map(of_class));
        let (all, crowds) = (labels.len(), labels.iter().filter(|target| target.crowd).count());
        self.notes.extend((crowds > 0).then(|| format!("{crowds} of {all} labels are crowds, and are not scored")));
        let is_silent = |&image: &usize| detections[image].is_empty() && of_class(image).any(|target| !target.crowd);
        let silent = (0..self.images.len()).filter(is_silent).count();
        self.notes.extend(
            (silent > 0)
                .then(|| format!("labelled images without any result, whose objects count as unseen: {silent}")),
        );

        let photo = |((image, targets), detections): ((&Image, &Vec<Target>), &Vec<Detection>)| {
            // A truck that is found where a truck is labelled is no false alarm.
            let related = targets.iter().filter(|target| rules.is_class_or_kin(target.class)).copied().collect();
            Photo::new(&image.file_name, related, rules.kept(LabelledImage { targets, detections }))
        };
        let photos = self.images.iter().zip(&self.targets).zip(detections).map(photo).collect();
        (photos, all_classes.map(|it| AllClasses { ap50: it.ap50, ap: it.ap }))
    }

    /// No detector can find a box without an area in its image, or one box twice. Each would pass for a hidden object.
    fn drop_unfindable(&mut self, class: usize) {
        let mut dropped = 0;
        for (image, targets) in self.images.iter().zip(&mut self.targets) {
            let mut seen = HashSet::new();
            let is_lost = |it: &mut Target| {
                let is_empty = it.bounds.intersection(image.frame()).area() <= 0.0;
                it.class == class && !it.crowd && (is_empty || !seen.insert(it.bounds.to_bits()))
            };
            dropped += targets.extract_if(.., is_lost).count();
        }
        let what = "boxes left out because they are repeated, or have no area inside their image";
        self.notes.extend((dropped > 0).then(|| format!("{what}: {dropped}")));
    }
}

/// A fault of all these files together.
pub(super) fn in_files(files: &[PathBuf], problem: String) -> Error {
    Error::input(list(files.iter().map(|file| file.display())).as_ref(), problem)
}

/// The first few items, and how many more there are.
pub(super) fn list(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let more = items.len().saturating_sub(LISTED);
    let first = Vec::from_iter(items.take(LISTED).map(|item| item.to_string())).join(", ");
    if more == 0 { first } else { format!("{first} and {more} more") }
}

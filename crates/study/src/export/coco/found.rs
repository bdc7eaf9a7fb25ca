//! The results of a detector that ran elsewhere.

use std::path::{Path, PathBuf};

use camouflage_data::coco_json::{self, Category, FRACTIONS_CURE, Id, are_fractions};
use camouflage_metrics::{Detection, Labelling, PixelBox};

use super::format::Found;
use super::set::in_files;
use super::{CocoSet, categories};
use crate::{Error, Result};

/// A COCO results file whose boxes and scores were checked.
pub(crate) struct ResultsFile {
    pub(super) path: PathBuf,
    pub(super) found: Vec<Found>,
    /// The box and the score of each entry.
    pub(super) boxes: Vec<(PixelBox, f32)>,
}

impl ResultsFile {
    pub fn read(path: &Path) -> Result<Self> {
        let what = "a COCO results file, which is a list of {image_id, category_id, bbox, score}";
        let found: Vec<Found> = coco_json::read(path, what)?;
        let checked = |Found { image_id, bbox, score, false_alarm, .. }: &Found| {
            let (bbox, score) = false_alarm.unwrap_or((*bbox, *score));
            if !(0.0..=1.0).contains(&score) {
                return Err(Error::input(path, format!("scores must be from 0 to 1, but one is {score}")));
            }
            Ok((bbox.bounds(image_id, path)?, score as f32))
        };
        let boxes = found.iter().map(checked).collect::<Result<Vec<_>>>()?;
        if are_fractions(boxes.iter().map(|&(bounds, _)| bounds)) {
            return Err(Error::input(path, format!("its boxes are smaller than two pixels. {FRACTIONS_CURE}")));
        }
        Ok(Self { path: path.into(), found, boxes })
    }
}

impl CocoSet {
    /// The detections in each image. Each of the `files` covers other images, and some entry must be of the `class`.
    /// Classes that only the detector knows join the categories.
    pub fn detections(&mut self, files: &[ResultsFile], class: &String) -> Result<Vec<Vec<Detection>>> {
        let wanted = self.rules(class, &[], Labelling::Complete)?.class;
        let mut readings = Vec::new();
        for file in files {
            let images = file.images(self)?;
            readings.push((file.classes(self, &images, class)?, images));
        }
        let mut detections = vec![Vec::new(); self.images.len()];
        let mut sources = vec![None; self.images.len()];
        for (number, (file, (classes, images))) in files.iter().zip(readings).enumerate() {
            let how = Vec::from_iter(images.how.into_iter().chain(classes.how)).join(", and ");
            let (name, count) = (file.path.file_name().unwrap_or_default().display(), file.found.len());
            self.notes.extend(
                (!how.is_empty())
                    .then(|| format!("the {count} results of {name} were read as Ultralytics writes them: {how}")),
            );
            for ((image, name), &(bounds, score)) in images.meanings.into_iter().zip(classes.meanings).zip(&file.boxes)
            {
                if *sources[image].get_or_insert(number) != number {
                    let id = &self.images[image].id;
                    let problem = format!("an earlier file covers image {id} too; score one detector at a time");
                    return Err(Error::input(&file.path, problem));
                }
                let class = categories::place(&self.categories, &name).unwrap_or_else(|| {
                    self.categories.push(Category { id: Id::Text(name.clone()), name });
                    self.categories.len() - 1
                });
                detections[image].push(Detection { class, score, bounds });
            }
        }
        if !detections.iter().flatten().any(|detection| detection.class == wanted) {
            let (Category { id, name }, labels) = (&self.categories[wanted], self.path.display());
            return Err(in_files(
                &Vec::from_iter(files.iter().map(|file| file.path.clone())),
                format!(
                    "no result has the category id {id}, which is `{name}` in {labels}; check the numbering, or if the \
                     detector found none, add one such result with a score of 0"
                ),
            ));
        }
        Ok(detections)
    }
}

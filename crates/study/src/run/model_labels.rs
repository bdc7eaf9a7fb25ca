//! A detector's boxes as the labels of photos that have none. A run keeps them, so that every judge has the same targets.

use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use camouflage_data::{Dataset, ModelLabels};
use camouflage_detect::Detector;
use camouflage_metrics::{FOUND_SCORE, Labelling, Photo, PixelBox, Rules};
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::paths::shown;
use crate::export::RunFolder;
use crate::run::{Config, Loader, Settings};
use crate::score::PhotoSet;
use crate::text::read_text;
use crate::{Error, Result};

/// The file beside a `config.toml` that holds them.
const FILE: &str = "model-labels.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned {
    format_version: u64,
    #[serde(flatten)]
    labels: ModelLabels,
}

impl Settings {
    /// Has photos without labels take the boxes of this detector, whichever detectors the settings name later.
    pub(crate) fn labelled_by(mut self, detector: Option<&String>) -> Self {
        let labeller = detector.iter().fold(self.clone(), |it, name| it.set("detector.name", name.as_str()));
        self.labeller = Some(Box::new(labeller));
        self
    }
}

impl Loader<'_> {
    /// Gives model-labelled photos their boxes: those that a run stored for the same photos, or else new ones.
    pub(super) fn label(&mut self, settings: &Settings, config: &mut Config) -> Result<()> {
        let Some(people) = config.people.as_mut().filter(|people| people.model_labelled) else { return Ok(()) };
        let Some(data) = &people.data else { return Ok(()) };
        let dataset = Dataset::unlabelled(data)?;
        let photos_hash = Inputs::of(dataset.all_sources(), &[], &mut self.hashes)?.digest();

        // A judge may have another name for the same objects.
        let is_same = |stored: &Arc<ModelLabels>| {
            stored.photos_hash == photos_hash && (config.paint.is_some() || stored.class == config.detector.class)
        };
        if let Some(stored) = settings.model_labels.clone().filter(is_same) {
            people.model_labels = Some(stored);
            return Ok(());
        }
        let labeller = self.config(settings.labeller.as_deref().unwrap_or(settings))?;
        let (name, class, size) = (&labeller.detector.name, &labeller.detector.class, labeller.detector.given_size());
        let key = format!("{:?}", (&photos_hash, data, name, class, size));
        if !self.model_labels.contains_key(&key) {
            let (detector, set) = (self.detector(&labeller, name)?, PhotoSet { dataset, longer_side: size });
            let boxes = set.dataset.entries().iter().map(|entry| entry.path.clone()).zip(find(&set, &detector, class)?);
            let detector = shown(name.as_ref()).display().to_string();
            let labels = ModelLabels { detector, class: class.clone(), photos_hash, boxes: boxes.collect() };
            self.model_labels.insert(key.clone(), Arc::new(labels));
        }
        people.model_labels = Some(self.model_labels[&key].clone());
        Ok(())
    }
}

/// The boxes that count as found in each photo. They are whole pixels, so that devices seldom differ.
fn find(set: &PhotoSet, detector: &dyn Detector, class: &str) -> Result<Vec<Vec<PixelBox>>> {
    let (class_names, class) = (detector.classes().to_vec(), detector.class_index(class)?);
    let rules = Rules { class_names, class, kin: Vec::new(), labelling: Labelling::Complete };
    let boxes = |(photo, entry): (Photo, &camouflage_data::Entry)| {
        let whole = PixelBox::from_coco([0.0, 0.0, entry.size.width as f32, entry.size.height as f32]);
        let found = photo.detections.into_iter().filter(|it| it.class == class && it.score >= FOUND_SCORE);
        let rounded = found.map(|it| it.bounds.intersection(whole)).map(|PixelBox { left, top, right, bottom }| {
            PixelBox { left: left.round(), top: top.round(), right: right.round(), bottom: bottom.round() }
        });
        rounded.filter(|bounds| bounds.area() > 0.0).collect()
    };
    let (photos, _) = set.score(detector, &rules, &|_| ControlFlow::Continue(()))?;
    Ok(photos.into_iter().zip(set.dataset.entries()).map(boxes).collect())
}

impl Config {
    /// The text of the file of its boxes, if a model made them.
    pub(super) fn model_labels_json(&self) -> Result<Option<String>> {
        let Some(labels) = self.people.as_ref().and_then(|it| it.model_labels.as_deref()) else { return Ok(None) };
        let json = serde_json::to_string(&Versioned { format_version: FORMAT_VERSION, labels: labels.clone() });
        json.map(Some).map_err(|error| Error::write(FILE.as_ref(), error))
    }

    pub(super) fn write_model_labels(&self, folder: &RunFolder) -> Result<()> {
        self.model_labels_json()?.map_or(Ok(()), |json| folder.update(FILE, json))
    }

    /// Takes the boxes that lie in the `folder` of its own file, if there are any.
    pub(super) fn read_model_labels(&mut self, folder: &Path) -> Result<()> {
        let Some(people) = self.people.as_mut().filter(|people| people.model_labelled) else { return Ok(()) };
        let path = folder.join(FILE);
        let text = match read_text(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            text => text.map_err(|error| Error::input(&path, error))?,
        };
        match serde_json::from_str(&text).map_err(|error| Error::input(&path, error))? {
            Versioned { format_version: FORMAT_VERSION, labels } => people.model_labels = Some(Arc::new(labels)),
            _ => return Err(Error::input(&path, format!("this program reads `format_version` {FORMAT_VERSION}"))),
        }
        Ok(())
    }
}

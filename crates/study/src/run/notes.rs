//! What a reader of a run's results should know of how it was trained.

use super::stored::as_text;
use crate::Result;
use crate::run::Study;
use crate::train::{Precision, takes_crops};

/// The settings that follow from what a paper says. It leaves the others open.
const STATED: [&str; 15] = [
    "training.learning_rate",
    "training.halving_views",
    "training.tenth_views",
    "training.weight_decay",
    "training.normalize",
    "training.samples_per_axis",
    "training.filter",
    "training.average",
    "training.revisit",
    "pattern.seeds",
    "pattern.temperature",
    "pattern.texture_size",
    "pattern.edges",
    "scene.cloth",
    "scene.shading",
];

impl Study<'_> {
    /// A line on each way in which its training is not what its settings or its method's name suggest.
    pub(super) fn training_notes(&self) -> Result<Vec<String>> {
        let (config, training) = (&self.config, &self.config.training);
        let wants_crops = config.reads("training.whole_frames") && !training.whole_frames;
        let can_crop = self.detectors.iter().all(|it| takes_crops(it));
        let mut notes = Vec::from_iter(
            (wants_crops && !can_crop)
                .then(|| "It trains on whole frames, since a detector takes no crops.".to_owned()),
        );
        if training.method.is_published() {
            let implied = config.implied().keys()?;
            let mut changed = config.keys()?;
            changed.retain(|key, value| {
                STATED.contains(&key) && config.reads(key) && implied.get(key).is_some_and(|it| it != value)
            });
            let mut changes = Vec::from_iter(changed.iter().map(|(key, value)| format!("{key} = {}", as_text(value))));
            changes
                .extend((wants_crops && can_crop).then(|| "crops at several scales in place of whole frames".into()));
            changes.extend((training.precision == Precision::Reduced).then(|| "bfloat16 where it is faster".into()));
            let line = format!("This training departs from its paper's recipe: {}.", changes.join(", "));
            notes.extend((!changes.is_empty()).then_some(line));
        }
        Ok(notes)
    }
}

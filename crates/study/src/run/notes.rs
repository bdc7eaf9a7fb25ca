//! What a reader of a run's results should know of how it was trained.

use super::stored::as_text;
use crate::Result;
use crate::run::Study;

impl Study<'_> {
    /// A line on each way in which its training is not what its settings or its method's name suggest.
    pub(super) fn training_notes(&self) -> Result<Vec<String>> {
        let (config, training) = (&self.config, &self.config.training);
        let wants_crops = config.reads("training.whole_frames") && !training.whole_frames;
        let can_crop = self.detectors.iter().all(|it| it.resizing().is_some_and(|rule| rule.is_flexible()));
        let mut notes = Vec::from_iter(
            (wants_crops && !can_crop)
                .then(|| "It trains on whole frames, since a detector takes no crops.".to_owned()),
        );
        if training.method.is_published() {
            let implied = config.implied().keys()?;
            let differs = |key: &str, value| {
                let is_recipe = ["training.", "pattern.", "scene.cloth"].iter().any(|start| key.starts_with(start));
                let is_free =
                    ["training.method", "training.views", "training.whole_frames", "pattern.palette"].contains(&key);
                is_recipe && !is_free && config.reads(key) && implied.get(key).is_some_and(|it| *it != value)
            };
            let changed = config.keys()?.into_iter().filter(|(key, value)| differs(key, value.clone()));
            let mut changes = Vec::from_iter(changed.map(|(key, value)| format!("{key} = {}", as_text(&value))));
            changes.extend((wants_crops && can_crop).then(|| "crops in place of whole frames".into()));
            let line = format!("This training departs from its paper's recipe: {}.", changes.join(", "));
            notes.extend((!changes.is_empty()).then_some(line));
        }
        Ok(notes)
    }
}

//! The names of a study's work: hashes of all that it depends on, wherever its files lie.

use std::path::PathBuf;

use crate::hashes::short_hash;
use crate::methods::{PatternConfig, TrainingConfig};
use crate::run::{Config, EvaluationConfig, Study};

/// A training, or a set of views to score on.
pub(super) type Setup = Study<'static>;

impl Setup {
    /// The same under a change that needs no other scene, detector or files.
    pub(super) fn with(&self, change: impl FnOnce(&mut Config)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.config);
        changed
    }

    /// The name of its method, or of its variant.
    pub(super) fn method(&self) -> String {
        self.config.variant.as_ref().map_or_else(|| self.config.training.method.to_string(), |it| it.name.clone())
    }

    /// The same for trainings that differ only in their length.
    pub(super) fn lineage_hash(&self) -> String {
        self.hash(|config| (config.training.views, config.evaluation) = (0, EvaluationConfig::default()))
    }

    /// The same for trainings that differ only in their length and their rate.
    pub(super) fn kin_hash(&self) -> String {
        self.with(|config| config.training.learning_rate = 0.0).lineage_hash()
    }

    /// What names its evaluation views and their judge. Fewer views are the first of more.
    pub(super) fn views_hash(&self) -> String {
        self.hash(|config| {
            (config.training, config.pattern) = (TrainingConfig::default(), PatternConfig::default());
            (config.evaluation.views, config.variant, config.detector.also) = (0, None, Vec::new());
            config.forget_unused_parts();
        })
    }

    /// The number of its evaluation views.
    pub(super) fn views(&self) -> usize {
        self.evaluation().indices().len()
    }

    fn hash(&self, leave_out: impl FnOnce(&mut Config)) -> String {
        let mut config = self.config.clone();
        leave_out(&mut config);
        // Files count by their contents, and a built-in detector by its weights.
        config.map_paths(|_| PathBuf::new());
        if !config.custom.contains_key(&config.detector.name) {
            config.detector.name.clear();
        }
        let all = (&config, &config.people, &config.own_scene, config.detector.own_size, &self.digest);
        short_hash(serde_json::to_vec(&all).expect("settings without paths are JSON"))
    }
}

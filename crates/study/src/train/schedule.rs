//! Which views are trained on, and how fast.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The numbers in which a detector multiplies during training. Scoring always uses [`Precision::Full`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Precision {
    /// 32-bit floats.
    Full,
    /// bfloat16 where the processor is faster with it, and otherwise the same as `Full`.
    Reduced,
}

/// Which views are trained on, and how fast.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Picks the views.
    pub seed: u64,
    /// Training views in all. The last batch may be short.
    pub views: usize,
    /// Views in a step: the paper's k.
    pub batch: usize,
    /// Adam's first step size.
    pub learning_rate: f64,
    /// The step size is a half after this many views, a third after twice as many, and so on. With 0
    /// it stays. It does not depend on `views`, so that a run can be extended.
    pub halving_views: usize,
    /// The step size is also divided by ten each time that this many views have passed. With 0 it is not.
    pub tenth_views: usize,
    /// AdamW's decay: each step takes this share of each parameter away, times the step size.
    pub weight_decay: f64,
    /// Samples along each side of a pixel. 1 is the paper's point sampling.
    pub samples_per_axis: usize,
    /// If not, detectors that can take them see crops around the objects, some at another scale.
    pub whole_frames: bool,
    /// The least and the greatest factor of that scale. Above 1, the nearest poses do not lie at the very edge of
    /// what was trained on.
    pub zooms: [f64; 2],
    /// The trained pattern is a mean over roughly this last share of the steps. With 0 it is the last step's.
    pub average: f64,
    /// The share of the views that are recent ones again, chosen by the loss that they had.
    pub revisit: f64,
    /// How exactly the detectors' gradients are computed.
    pub precision: Precision,
    /// The memory in which the detectors keep what the paint does not reach in views that the scene
    /// [repeats](camouflage_data::Scene::repeats). It changes the speed, and the result only by rounding.
    pub kept_bytes: usize,
}

impl Default for Schedule {
    /// No views, one whole frame at a time, with plain Adam at a constant rate of 0.1.
    fn default() -> Self {
        Self {
            seed: 0,
            views: 0,
            batch: 1,
            learning_rate: 0.1,
            halving_views: 0,
            tenth_views: 0,
            weight_decay: 0.0,
            samples_per_axis: 1,
            whole_frames: true,
            zooms: [0.35, 1.15],
            average: 0.0,
            revisit: 0.0,
            precision: Precision::Full,
            kept_bytes: 2 << 30,
        }
    }
}

impl Schedule {
    /// The step size after this many views.
    pub fn learning_rate_at(&self, views: usize) -> f64 {
        let halvings = if self.halving_views == 0 { 0.0 } else { views as f64 / self.halving_views as f64 };
        let tenths = views.checked_div(self.tenth_views).unwrap_or(0);
        self.learning_rate / (1.0 + halvings) / 10f64.powf(tenths as f64)
    }

    /// What the steps so far depend on, by name.
    pub(super) fn settings(&self) -> BTreeMap<String, String> {
        let Self { seed, batch, learning_rate, halving_views, tenth_views, weight_decay, samples_per_axis, .. } = self;
        let settings: [(_, &dyn ToString); _] = [
            ("seed", seed),
            ("batch", batch),
            ("learning_rate", learning_rate),
            ("halving_views", halving_views),
            ("tenth_views", tenth_views),
            ("weight_decay", weight_decay),
            ("samples_per_axis", samples_per_axis),
        ];
        // These are left out where they change nothing, as in a checkpoint of version 0.1.0.
        let optional = [
            (!self.whole_frames).then(|| ("whole_frames", "false".into())),
            (!self.whole_frames).then(|| ("zooms", format!("{:?}", self.zooms))),
            (self.average != 0.0).then(|| ("average", self.average.to_string())),
            (self.revisit != 0.0).then(|| ("revisit", self.revisit.to_string())),
            (self.precision == Precision::Reduced).then(|| ("precision", "reduced".into())),
        ];
        let all =
            settings.map(|(name, value)| (name, value.to_string())).into_iter().chain(optional.into_iter().flatten());
        all.map(|(name, value)| (name.into(), value)).collect()
    }
}

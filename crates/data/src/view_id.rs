//! The splits, and the name of one view in them.

use std::fmt;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// One of three sets of views that share no pose, backdrop or lighting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Split {
    /// For optimising a pattern.
    Train,
    /// For choosing settings.
    Validation,
    /// For the reported results, and nothing else.
    Test,
}

impl Split {
    pub(crate) const ALL: [Self; 3] = [Self::Train, Self::Validation, Self::Test];
}

impl fmt::Display for Split {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["train", "validation", "test"][*self as usize])
    }
}

/// Names one view. A scene has a view for every index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewId {
    /// The run's seed.
    pub seed: u64,
    /// The set of views.
    pub split: Split,
    /// The view's place in that set.
    pub index: usize,
}

impl ViewId {
    /// The random numbers of this view, independent of every other view's.
    pub fn rng(self) -> ChaCha8Rng {
        let mut key = [0; 32];
        let words = [self.seed, self.split as u64, self.index as u64];
        key[..24].copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        ChaCha8Rng::from_seed(key)
    }
}

//! Percentile bootstrap intervals.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

const RESAMPLES: usize = 1000;

/// A 95 % interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The 2.5th percentile.
    pub low: f64,
    /// The 97.5th percentile.
    pub high: f64,
}

impl Interval {
    /// The central 95 % of a statistic's values over [`resamples`], or `None` if there are none.
    pub fn central_95(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let tail = values.len() / 40;
        Some(Self { low: *values.get(tail)?, high: values[values.len() - 1 - tail] })
    }
}

/// 1,000 draws of `count` items out of `count`, with replacement. Each says how often every item was drawn.
///
/// The same seed gives the same draws, so that statistics of the same items can be paired.
pub fn resamples(count: usize, seed: u64) -> impl Iterator<Item = Vec<usize>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..RESAMPLES).map(move |_| {
        let mut repeats = vec![0; count];
        for _ in 0..count {
            repeats[random.random_range(0..count)] += 1;
        }
        repeats
    })
}

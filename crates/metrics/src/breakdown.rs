//! Results by elevation, azimuth and distance.

use serde::{Deserialize, Serialize};

use crate::summary::summarize;
use crate::{ByTexture, Pose, Rules, Summary, View};

/// Up to this many distinct values each get a group of their own. More are put into ranges.
const MAX_GROUPS: usize = 8;

/// The views whose pose lies in one range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The range's start, which belongs to it.
    pub from: f32,
    /// The range's end, which belongs to the next range if there is one. Equals `from` for a single value.
    pub to: f32,
    /// The results on these views.
    pub summary: ByTexture<Summary>,
}

/// The views that have a pose, grouped in three ways. Groups ascend, and empty ones are left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakdowns {
    /// By elevation.
    pub elevation_deg: Vec<Group>,
    /// By azimuth, taken from 0 to 360.
    pub azimuth_deg: Vec<Group>,
    /// By distance.
    pub distance_m: Vec<Group>,
}

impl Breakdowns {
    pub(crate) fn new(views: &[View], rules: &Rules, seed: u64) -> Self {
        let by = |coordinate: fn(Pose) -> f32, range_width: fn(f64) -> f64| {
            let mut placed: Vec<_> = views.iter().filter_map(|view| Some((coordinate(view.pose?), view))).collect();
            placed.sort_by(|a, b| a.0.total_cmp(&b.0));
            let values: Vec<f32> = placed.iter().map(|&(value, _)| value).collect();
            let range_of = ranges(&values, range_width);
            let group = |members: &[(f32, &View)]| {
                let (from, to) = range_of(members[0].0);
                let views: Vec<_> = members.iter().map(|&(_, view)| view).collect();
                Some(Group { from, to, summary: summarize(&views, rules, seed)? })
            };
            placed.chunk_by(|a, b| range_of(a.0) == range_of(b.0)).filter_map(group).collect()
        };
        Self {
            elevation_deg: by(|pose| pose.elevation_deg, round_width),
            azimuth_deg: by(|pose| pose.azimuth_deg.rem_euclid(360.0), |_| 360.0 / MAX_GROUPS as f64),
            distance_m: by(|pose| pose.distance_m, round_width),
        }
    }
}

/// The function that gives each of the `sorted` values its range. `width_for` gets the values' spread.
fn ranges(sorted: &[f32], width_for: fn(f64) -> f64) -> impl Fn(f32) -> (f32, f32) {
    let distinct = sorted.chunk_by(|a, b| a == b).count();
    move |value| {
        if distinct <= MAX_GROUPS {
            return (value, value);
        }
        let (least, greatest) = (f64::from(sorted[0]), f64::from(sorted[sorted.len() - 1]));
        let width = width_for(greatest - least);
        // The greatest value closes the last range rather than opening one of its own.
        let index = (f64::from(value) / width).floor().min((greatest / width).ceil() - 1.0);
        ((index * width) as f32, ((index + 1.0) * width) as f32)
    }
}

/// The least of 1, 2 or 5 times a power of ten that divides `spread` into at most [`MAX_GROUPS`] parts.
fn round_width(spread: f64) -> f64 {
    let least = spread / MAX_GROUPS as f64;
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&width| width >= least).unwrap_or(10.0 * power)
}

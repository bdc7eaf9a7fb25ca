//! Which weather a view has.

use camouflage_render::{Camera, Conditions, Model, Weather, Weathers};
use rand::Rng;

use crate::generated::{DISTANCES_M, ELEVATIONS};
use crate::view_id::ViewId;

/// The weather of a view, from random numbers of its own, so that the pose and the street do not depend on it.
pub(crate) fn conditions(weathers: &Weathers, id: ViewId, camera: &Camera, model: &Model) -> Conditions {
    let mut rng = id.rng();
    rng.set_stream(1);
    let (low, high) = model.bounds();
    Conditions::new(weather_at(weathers, id.index), camera, nalgebra::center(&low, &high), rng.random())
}

/// Plain turns would give each of five weathers one distance. This is a Latin square over the grid of poses, which
/// shifts with each pass over the grid, so that every pose meets every weather.
pub(crate) fn weather_at(weathers: &Weathers, index: usize) -> Weather {
    let (rows, columns, list) = (ELEVATIONS.len(), DISTANCES_M.len(), weathers.as_slice());
    list[(index % rows + index % columns + index / (rows * columns)) % list.len()]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_pose_meets_every_weather_and_each_pass_over_the_grid_is_fair() {
        for list in ["fog", "noon,night", "noon,fog,rain", "sunset,night,fog,rain", "all"] {
            let weathers: Weathers = list.parse().unwrap();
            let count = weathers.as_slice().len();
            let distinct = |key: fn(usize) -> usize, views| {
                HashSet::<_>::from_iter((0..views).map(|index| (key(index), weather_at(&weathers, index)))).len()
            };
            assert_eq!(distinct(|index| index % 40, 40 * count), 40 * count);
            assert_eq!([distinct(|index| index % 8, 40), distinct(|index| index % 5, 40)], [8 * count, 5 * count]);
            for &weather in weathers.as_slice() {
                let turns = (0..40).filter(|&index| weather_at(&weathers, index) == weather).count();
                assert!((40 / count..=40usize.div_ceil(count)).contains(&turns), "{list}: {turns}");
            }
        }
    }
}

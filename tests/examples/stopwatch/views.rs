//! The built-in car, as the jobs see it.

use anyhow::{Context, Result};
use camouflage_data::{DISTANCES_M, ELEVATIONS, Scene, Split, VehicleOptions, VehicleScene, View, ViewId};
use camouflage_study::TrainingConfig;

const ELEVATION: f32 = 20.0;
/// From here the car's front and side both show, and its box is at its widest.
const AZIMUTHS: std::ops::Range<f32> = 55.0..75.0;

pub fn street(side: usize) -> Result<VehicleScene> {
    Ok(VehicleScene::new(&VehicleOptions::default(), side)?)
}

/// A view as training renders it.
pub fn view(scene: &VehicleScene, id: ViewId) -> Result<View> {
    Ok(scene.view(id, TrainingConfig::default().samples_per_axis)?)
}

/// The car from one of the paper's distances.
pub fn view_from(scene: &VehicleScene, distance_m: f32) -> Result<View> {
    let (ups, fars) = (ELEVATIONS.iter().cycle(), DISTANCES_M.iter().cycle());
    let mut grid = ups.zip(fars).take(ELEVATIONS.len() * DISTANCES_M.len());
    let index = grid.position(|pose| pose == (&ELEVATION, &distance_m)).context("the paper has no such distance")?;
    let mut seed = 0;
    loop {
        let view = view(scene, ViewId { seed, split: Split::Test, index })?;
        if AZIMUTHS.contains(&view.pose.context("a street view has a pose")?.azimuth.0) {
            return Ok(view);
        }
        seed += 1;
    }
}

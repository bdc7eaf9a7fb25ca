//! The streaks that falling drops leave during an exposure.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::geometry::Camera;
use crate::imaging::Grid;
use crate::{Rgb, Vector};

/// A drop shows the bright sky.
pub(super) const COLOUR: Rgb = Rgb::new(0.8, 0.83, 0.87);
const DROPS: usize = 700;
/// How far a drop falls while the shutter is open.
const FALL_M: f32 = 0.26;
/// A streak's width, as a share of the image's.
const WIDTH: f32 = 1.0 / 400.0;

/// The share of each pixel that drops hide. They fall in the world, so from above they run together.
pub(super) fn streaks(camera: &Camera, seed: u64) -> Grid<f32> {
    let (rng, size) = (&mut ChaCha8Rng::seed_from_u64(seed), camera.size());
    let (width, height) = (size.width as f32, size.height as f32);
    let fall = Vector::new(rng.random_range(-0.25..0.25), -1.0, rng.random_range(-0.25..0.25)) * FALL_M;
    let half_width_px = width * WIDTH / 2.0;
    let mut hidden = Grid::filled(size, 0.0);
    for _ in 0..DROPS {
        let start = [rng.random_range(-0.05..1.05) * width, rng.random_range(-0.1..1.0) * height];
        let depth_m = rng.random_range(2.0..9.0f32);
        let opacity = rng.random_range(0.5..1.0) * 0.7 / depth_m.sqrt();
        let end = camera.project(camera.eye() + camera.ray(start[0], start[1]) * depth_m + fall);
        let end = [end.x / end.z, end.y / end.z];

        // One step for each pixel along the longer axis, with the width spread over the other.
        let along = usize::from((end[1] - start[1]).abs() >= (end[0] - start[0]).abs());
        let across = 1 - along;
        for step in start[along].min(end[along]) as usize..start[along].max(end[along]) as usize {
            let share = (step as f32 + 0.5 - start[along]) / (end[along] - start[along]);
            let middle = start[across] + share * (end[across] - start[across]);
            let (low, high) = (middle - half_width_px, middle + half_width_px);
            for cell in low as usize..high.ceil() as usize {
                let (x, y) = if along == 1 { (cell, step) } else { (step, cell) };
                if x < size.width && y < size.height {
                    let covered = high.min(cell as f32 + 1.0) - low.max(cell as f32);
                    hidden[(x, y)] += (1.0 - hidden[(x, y)]) * opacity * covered;
                }
            }
        }
    }
    hidden
}

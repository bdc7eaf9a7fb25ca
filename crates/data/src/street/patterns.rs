//! Stripes and noise, averaged over a pixel's footprint.

use std::sync::LazyLock;

use camouflage_render::{Grid, Size};
use nalgebra::Vector2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The side of the repeating noise, in its own cells. A power of two.
pub const NOISE_SIDE: usize = 256;

/// The share of a pixel `footprint` wide, centred on `at`, that lies from `start` to `end`.
#[inline]
pub fn band(at: f32, start: f32, end: f32, footprint: f32) -> f32 {
    let half = footprint / 2.0;
    (((at + half).min(end) - (at - half).max(start)) / footprint).clamp(0.0, 1.0)
}

/// The same for stripes of a `width` that start at every multiple of `period`.
#[inline]
pub fn stripes(at: f32, period: f32, width: f32, footprint: f32) -> f32 {
    let covered_up_to = |end: f32| {
        let periods = whole(end / period) as f32;
        periods * width + (end - periods * period).min(width)
    };
    ((covered_up_to(at + footprint / 2.0) - covered_up_to(at - footprint / 2.0)) / footprint).clamp(0.0, 1.0)
}

/// Rounds down, to within a rounding error at whole numbers, without `f32::floor`'s library call.
#[inline]
pub fn whole(value: f32) -> i32 {
    (value as i32).saturating_sub(i32::from(value < 0.0))
}

/// One level of a mip map of repeating fractal noise, with values from -1 to 1.
pub struct Noise {
    values: Grid<f32>,
    /// This level's cells in one cell of the finest level.
    scale: f32,
}

static LEVELS: LazyLock<Vec<Noise>> = LazyLock::new(|| {
    let halve = |finer: &Noise| {
        let side = finer.values.size().width / 2;
        let mean = |x: usize, y: usize| finer.at((2 * x + 1) as f32 / finer.scale, (2 * y + 1) as f32 / finer.scale);
        (side > 0).then(|| Noise { values: Grid::from_fn(Size::square(side), mean), scale: finer.scale / 2.0 })
    };
    std::iter::successors(Some(Noise::fractal()), halve).collect()
});

impl Noise {
    /// The level for pixels that span `footprint` cells of the finest one.
    #[inline]
    pub fn filtered(footprint: f32) -> &'static Self {
        let level = (1.4 * footprint).max(1.0) as u32;
        &LEVELS[(level.ilog2() as usize).min(LEVELS.len() - 1)]
    }

    /// The bilinear value at a point, given in cells of the finest level.
    #[inline(always)]
    pub fn at(&self, x: f32, y: f32) -> f32 {
        self.interpolate(self.fixed(x), self.fixed(y))
    }

    /// The values at `start + index * step`, found with integer steps alone.
    pub fn line(&'static self, start: Vector2<f32>, step: Vector2<f32>) -> NoiseLine {
        NoiseLine { noise: self, start: start.map(|at| self.fixed(at)), step: step.map(|by| self.fixed(by)) }
    }

    /// A coordinate in this level's cells, with 16 bits after the point. Like the noise, it wraps.
    #[inline(always)]
    fn fixed(&self, at: f32) -> u32 {
        (at * (self.scale * 65536.0)) as i64 as u32
    }

    #[inline(always)]
    fn interpolate(&self, x: u32, y: u32) -> f32 {
        let last = self.values.size().width - 1;
        let locate = |at: u32| {
            let from_centre = at.wrapping_sub(1 << 15);
            let cell = (from_centre >> 16) as usize;
            (cell & last, (cell + 1) & last, f32::from(from_centre as u16) * (1.0 / 65536.0))
        };
        let ((left, right, across), (top, bottom, down)) = (locate(x), locate(y));
        let mix = |from: f32, to: f32, share: f32| from + (to - from) * share;
        let along = |row: usize| mix(self.values[(left, row)], self.values[(right, row)], across);
        mix(along(top), along(bottom), down)
    }

    fn fractal() -> Self {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let octaves: Vec<_> = (2..=NOISE_SIDE.ilog2())
            .map(|octave| {
                let values = Grid::from_fn(Size::square(1 << octave), |_, _| rng.random_range(-1.0..1.0));
                (Self { values, scale: (1 << octave) as f32 / NOISE_SIDE as f32 }, 0.55 * 0.88f32.powi(octave as i32))
            })
            .collect();
        let values = Grid::from_fn(Size::square(NOISE_SIDE), |x, y| {
            let sum: f32 =
                octaves.iter().map(|(octave, weight)| weight * octave.at(x as f32 + 0.5, y as f32 + 0.5)).sum();
            sum.clamp(-1.0, 1.0)
        });
        Self { values, scale: 1.0 }
    }
}

/// Evenly spaced points of the noise, such as a row of pixels sees on a level plane.
pub struct NoiseLine {
    noise: &'static Noise,
    start: Vector2<u32>,
    step: Vector2<u32>,
}

impl NoiseLine {
    #[inline(always)]
    pub fn at(&self, index: usize) -> f32 {
        let advance = |start: u32, step: u32| start.wrapping_add(step.wrapping_mul(index as u32));
        self.noise.interpolate(advance(self.start.x, self.step.x), advance(self.start.y, self.step.y))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filtered_stripes_equal_supersampled_ones() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        for _ in 0..200 {
            let (at, footprint) = (rng.random_range(-20.0..20.0f32), rng.random_range(0.05..8.0));
            let points = (0..4000).map(|step| at + footprint * ((step as f32 + 0.5) / 4000.0 - 0.5));
            let share = points.filter(|point| point.rem_euclid(3.0) < 1.2).count() as f32 / 4000.0;
            assert!((stripes(at, 3.0, 1.2, footprint) - share).abs() < 2e-3, "{at} over {footprint}");
        }
    }

    #[test]
    fn a_line_of_noise_equals_its_points() {
        let (noise, start, step) = (Noise::filtered(2.0), Vector2::new(300.3, -7.1), Vector2::new(-0.83, 0.27));
        for index in 0..640 {
            let point = start + step * index as f32;
            assert!((noise.line(start, step).at(index) - noise.at(point.x, point.y)).abs() < 0.01);
        }
    }

    #[test]
    fn coarser_noise_is_the_mean_of_finer_noise() {
        let (fine, coarse) = (Noise::filtered(1.0), Noise::filtered(4.0));
        let block = (0..16).map(|cell| fine.at((8 + cell % 4) as f32 + 0.5, (cell / 4) as f32 - 3.5));
        assert!((block.sum::<f32>() / 16.0 - coarse.at(10.0, -2.0)).abs() < 1e-5);
    }
}

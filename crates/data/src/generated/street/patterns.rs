//! Stripes and noise, averaged over a pixel's footprint.

use std::sync::LazyLock;

use camouflage_render::lanes::{self, LANES, Lanes, count_from, floor, saturate};
use camouflage_render::{Grid, Size};
use nalgebra::Vector2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wide::i32x8;

/// The side of the repeating noise, in its own cells. A power of two.
pub const NOISE_SIDE: usize = 256;

/// The share of a pixel `footprint` wide, centred on `at`, that lies from `start` to `end`.
#[inline(always)]
pub fn band(at: Lanes, start: f32, end: f32, footprint: Lanes) -> Lanes {
    let half = footprint * 0.5;
    saturate(((at + half).fast_min(end.into()) - (at - half).fast_max(start.into())) / footprint)
}

/// The same for stripes of a `width` that start at every multiple of `period`.
#[inline(always)]
pub fn stripes(at: Lanes, period: f32, width: f32, footprint: Lanes) -> Lanes {
    let covered_up_to = |end: Lanes| {
        let periods = floor(end / period);
        periods * width + (end - periods * period).fast_min(width.into())
    };
    saturate((covered_up_to(at + footprint * 0.5) - covered_up_to(at - footprint * 0.5)) / footprint)
}

/// One level of a mip map of repeating fractal noise, with values from -1 to 1.
pub struct Noise {
    /// The cells, with the first column and the first row repeated after the last.
    values: Grid<f32>,
    /// This level's cells in one cell of the finest level.
    scale: f32,
}

static LEVELS: LazyLock<Vec<Noise>> = LazyLock::new(|| {
    let halve = |finer: &Noise| {
        let side = finer.side() / 2;
        let mean =
            |x: usize, y: usize| (2 * y..2 * y + 2).flat_map(|y| &finer.values.row(y)[2 * x..][..2]).sum::<f32>() / 4.0;
        (side > 0).then(|| Noise::new(&Grid::from_fn(Size::square(side), mean)))
    };
    std::iter::successors(Some(Noise::fractal()), halve).collect()
});

impl Noise {
    fn new(values: &Grid<f32>) -> Self {
        let side = values.size().width;
        let values = Grid::from_fn(Size::square(side + 1), |x, y| values[(x % side, y % side)]);
        Self { values, scale: side as f32 / NOISE_SIDE as f32 }
    }

    #[inline(always)]
    fn side(&self) -> usize {
        self.values.size().width - 1
    }

    /// The level for pixels that span `footprint` cells of the finest one.
    #[inline]
    pub fn filtered(footprint: f32) -> &'static Self {
        let level = (1.4 * footprint).max(1.0) as u32;
        &LEVELS[(level.ilog2() as usize).min(LEVELS.len() - 1)]
    }

    /// The bilinear values at points, which are given in cells of the finest level and lie within 30,000 of them.
    #[inline(always)]
    pub fn at(&self, x: Lanes, y: Lanes) -> Lanes {
        self.interpolate((x * self.fixed_scale()).fast_trunc_int(), (y * self.fixed_scale()).fast_trunc_int())
    }

    /// The values at `start + index * step`, found with integer steps alone.
    pub fn line(&'static self, start: Vector2<f32>, step: Vector2<f32>) -> NoiseLine {
        let fixed = |at: f32| (at * self.fixed_scale()) as i64 as i32;
        let axis = |start: f32, step: f32| Axis {
            first_block: std::array::from_fn(|lane| fixed(start).wrapping_add(fixed(step).wrapping_mul(lane as i32)))
                .into(),
            step: fixed(step),
        };
        NoiseLine { noise: self, x: axis(start.x, step.x), y: axis(start.y, step.y) }
    }

    /// The factor to coordinates in this level's cells with 16 bits after the point. Like the noise, those wrap.
    #[inline(always)]
    fn fixed_scale(&self) -> f32 {
        self.scale * 65536.0
    }

    #[inline(always)]
    fn interpolate(&self, x: i32x8, y: i32x8) -> Lanes {
        let side = self.side();
        let locate = |at: i32x8| {
            let from_centre = at - i32x8::splat(1 << 15);
            let past = (from_centre & i32x8::splat(0xffff)).round_float() * (1.0 / 65536.0);
            ((from_centre >> 16_i32) & i32x8::splat(side as i32 - 1), past)
        };
        let ((left, across), (top, down)) = (locate(x), locate(y));
        // That is `top * (side + 1) + left`, without a multiplication.
        lanes::bilinear(lanes::squares(&self.values, (top << side.trailing_zeros()) + top + left), across, down)
    }

    fn fractal() -> Self {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let octaves: Vec<_> = (2..=NOISE_SIDE.ilog2())
            .map(|octave| {
                let values = Grid::from_fn(Size::square(1 << octave), |_, _| rng.random_range(-1.0..1.0));
                (Self::new(&values), 0.55 * 0.88f32.powi(octave as i32))
            })
            .collect();
        let mut values = Grid::filled(Size::square(NOISE_SIDE), 0.0);
        for (block, values) in values.cells_mut().as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let (x, y) = (count_from(block * LANES % NOISE_SIDE), Lanes::splat((block * LANES / NOISE_SIDE) as f32));
            let sum: Lanes = octaves.iter().map(|(octave, weight)| *weight * octave.at(x + 0.5, y + 0.5)).sum();
            *values = sum.fast_clamp(-Lanes::ONE, Lanes::ONE).into();
        }
        Self::new(&values)
    }
}

/// Evenly spaced points of the noise, such as a row of pixels sees on a level plane.
pub struct NoiseLine {
    noise: &'static Noise,
    x: Axis,
    y: Axis,
}

/// One coordinate along a line.
struct Axis {
    first_block: i32x8,
    step: i32,
}

impl NoiseLine {
    /// The eight values from this index on.
    #[inline(always)]
    pub fn at(&self, index: usize) -> Lanes {
        let advance = |axis: &Axis| axis.first_block + i32x8::splat(axis.step.wrapping_mul(index as i32));
        self.noise.interpolate(advance(&self.x), advance(&self.y))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise_at(noise: &Noise, x: f32, y: f32) -> f32 {
        noise.at(x.into(), y.into()).to_array()[0]
    }

    #[test]
    fn filtered_stripes_equal_supersampled_ones() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        for _ in 0..200 {
            let (at, footprint) = (rng.random_range(-20.0..20.0f32), rng.random_range(0.05..8.0));
            let points = (0..4000).map(|step| at + footprint * ((step as f32 + 0.5) / 4000.0 - 0.5));
            let share = points.filter(|point| point.rem_euclid(3.0) < 1.2).count() as f32 / 4000.0;
            let filtered = stripes(at.into(), 3.0, 1.2, footprint.into()).to_array()[0];
            assert!((filtered - share).abs() < 2e-3, "{at} over {footprint}");
        }
    }

    #[test]
    fn a_line_of_noise_equals_its_points() {
        let (noise, start, step) = (Noise::filtered(2.0), Vector2::new(300.3, -7.1), Vector2::new(-0.83, 0.27));
        for index in 0..640 {
            let (point, lane) = (start + step * index as f32, index % LANES);
            let on_line = noise.line(start, step).at(index - lane).to_array()[lane];
            assert!((on_line - noise_at(noise, point.x, point.y)).abs() < 0.01);
        }
    }

    #[test]
    fn coarser_noise_is_the_mean_of_finer_noise() {
        let (fine, coarse) = (Noise::filtered(1.0), Noise::filtered(4.0));
        let block = (0..16).map(|cell| noise_at(fine, (8 + cell % 4) as f32 + 0.5, (cell / 4) as f32 - 3.5));
        assert!((block.sum::<f32>() / 16.0 - noise_at(coarse, 10.0, -2.0)).abs() < 1e-5);
    }
}

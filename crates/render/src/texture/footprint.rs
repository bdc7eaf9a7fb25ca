//! The texels under a sample's footprint, for [`Filter::Area`](crate::Filter::Area).

use super::sample::PaintedSample;
use crate::Uv;
use crate::imaging::Size;
use crate::imaging::grid::{bilinear_weights, floor, wrap};

/// The most probes along one side of a footprint. It bounds the cost of a surface seen edge-on.
const MAX_PROBES_PER_SIDE: i32 = 32;
/// Places are whole numbers with this many bits after the point, which makes rounding down a shift.
const FRACTION_BITS: u32 = 24;
const TEXEL: i64 = 1 << FRACTION_BITS;

/// A footprint's parallelogram, covered with bilinear probes at most a texel apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    /// The first probe's place, from the first texel's centre.
    first: [i64; 2],
    across: [i64; 2],
    down: [i64; 2],
    columns: i32,
    rows: i32,
}

impl Footprint {
    #[inline(always)]
    pub fn new(sample: &PaintedSample, texture: Size) -> Self {
        let divide = |side: Uv| {
            let side = texture.in_texels(side);
            let probes = floor(-side.norm()).saturating_neg().clamp(1, MAX_PROBES_PER_SIDE);
            let step = side * (probes as f32).recip();
            (probes, step, (step - side) * 0.5)
        };
        let (columns, across, to_left) = divide(sample.footprint[0]);
        let (rows, down, to_top) = divide(sample.footprint[1]);
        // Starting in the first tile of a repeating texture spares most probes a division.
        let in_tile = sample.uv - Uv::new(floor(sample.uv.x) as f32, floor(sample.uv.y) as f32);
        let first = texture.in_texels(in_tile).add_scalar(-0.5) + to_left + to_top;
        let fixed = |at: Uv| [(at.x * TEXEL as f32) as i64, (at.y * TEXEL as f32) as i64];
        Self { first: fixed(first), across: fixed(across), down: fixed(down), columns, rows }
    }

    pub fn probes(&self) -> usize {
        (self.columns * self.rows) as usize
    }

    /// Calls `visit(left, top, weights)` for each probe's square of texels, which is not yet wrapped into the texture.
    #[inline(always)]
    pub fn for_each_probe(&self, mut visit: impl FnMut(i32, i32, [f32; 4])) {
        let advance = |at: [i64; 2], step: [i64; 2]| [at[0].wrapping_add(step[0]), at[1].wrapping_add(step[1])];
        let share = ((self.columns * self.rows) as f32).recip();
        let mut row_start = self.first;
        for _ in 0..self.rows {
            let mut at = row_start;
            for _ in 0..self.columns {
                let ((left, across), (top, down)) = (split(at[0]), split(at[1]));
                visit(left, top, bilinear_weights(across, down, share));
                at = advance(at, self.across);
            }
            row_start = advance(row_start, self.down);
        }
    }

    /// Calls `visit(texel, weight)`, perhaps several times for a texel. The weights sum to 1.
    #[inline(always)]
    pub fn for_each_tap(&self, texture: Size, mut visit: impl FnMut(usize, f32)) {
        if self.across[1] != 0 || self.down[0] != 0 || self.columns * self.rows < 4 {
            return self.for_each_probe(
                #[inline(always)]
                |left, top, weights| {
                    for (texel, weight) in texture.around(left, top, weights) {
                        visit(texel, weight);
                    }
                },
            );
        }
        // An upright footprint, as on a garment, is a product of two lines, which has a quarter of the taps.
        let (mut columns, mut count) = ([(0, 0.0); 2 * MAX_PROBES_PER_SIDE as usize], 0);
        along_line(self.first[0], self.across[0], self.columns, texture.width, |column, weight| {
            columns[count] = (column as u32, weight);
            count += 1;
        });
        along_line(
            self.first[1],
            self.down[1],
            self.rows,
            texture.height,
            #[inline(always)]
            |row, share| {
                for &(column, weight) in &columns[..count] {
                    visit(row * texture.width + column as usize, weight * share);
                }
            },
        );
    }
}

/// A place's texel, and how far it lies towards the next.
#[inline(always)]
fn split(at: i64) -> (i32, f32) {
    ((at >> FRACTION_BITS) as i32, (at & (TEXEL - 1)) as i32 as f32 / TEXEL as f32)
}

/// Calls `visit(texel, weight)` for linear probes along one axis, merging those that follow each other on a texel.
#[inline(always)]
fn along_line(mut at: i64, step: i64, probes: i32, length: usize, mut visit: impl FnMut(usize, f32)) {
    let share = (probes as f32).recip();
    // What the texel `first` and the next one have received so far.
    let (mut first, mut weights) = (split(at).0, [0.0; 2]);
    for _ in 0..probes {
        let (texel, past) = split(at);
        if texel != first {
            visit(wrap(first, length), weights[0]);
            if texel == first.wrapping_add(1) {
                weights = [weights[1], 0.0];
            } else {
                visit(wrap(first.wrapping_add(1), length), weights[1]);
                weights = [0.0; 2];
            }
        }
        (first, weights) = (texel, [weights[0] + (1.0 - past) * share, weights[1] + past * share]);
        at = at.wrapping_add(step);
    }
    visit(wrap(first, length), weights[0]);
    visit(wrap(first.wrapping_add(1), length), weights[1]);
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn taps_are_those_of_evenly_spread_bilinear_probes() {
        let (rng, texture) = (&mut ChaCha8Rng::seed_from_u64(1), Size { width: 13, height: 9 });
        for case in 0..600 {
            let mut within = |reach: f32| Uv::from_fn(|_, _| rng.random_range(-reach..reach));
            let (uv, mut footprint) = (within(3.0), [within([0.2, 4.0][case % 2]), within(3.0)]);
            if case % 4 < 2 {
                (footprint[0].y, footprint[1].x) = (0.0, 0.0);
            }
            let sample = PaintedSample { uv, footprint, ..Default::default() };
            let mut difference = vec![0.0; texture.area()];
            Footprint::new(&sample, texture).for_each_tap(texture, |texel, weight| difference[texel] += weight);

            let [across, down] = sample.footprint.map(|side| {
                let probes = texture.in_texels(side).norm().ceil().clamp(1.0, 32.0);
                Vec::from_iter((0..probes as usize).map(|probe| side * ((probe as f32 + 0.5) / probes - 0.5)))
            });
            for offset in across.iter().flat_map(|across| down.iter().map(move |down| across + down)) {
                for (texel, weight) in texture.bilinear(sample.uv + offset) {
                    difference[texel] -= weight / (across.len() * down.len()) as f32;
                }
            }
            assert!(difference.iter().all(|error: &f32| error.abs() < 1e-5), "{sample:?}");
        }
    }
}

//! Depthwise convolution: a few pixels and channels at a time, summed in registers.

use super::output::Output;
use super::patch::{Patch, Pixels};
use crate::Sliding;

/// Neighbouring outputs that share each load of the weights.
const GROUP: usize = 4;
/// Channels that are summed together.
const WIDE: usize = 16;

/// `weights` has a row of channels for each tap.
pub(super) fn convolve(x: Pixels, weights: &[f32], sliding: Sliding, output: Output) -> Patch {
    output.count(output.window.area() * weights.len());
    let kernel = Kernel { x, weights, sliding };
    output.by_runs(
        #[inline(always)]
        |row, mut column, mut run| {
            let whole = |column| sliding.taps_on(1, column, x.region.columns()).0.len() == sliding.size[1];
            while !run.is_empty() {
                let grouped = run.len() >= GROUP * x.channels && whole(column) && whole(column + GROUP - 1);
                let pixels = match (x.channels >= WIDE, grouped) {
                    (true, true) => kernel.sum::<GROUP, WIDE>(row, column, run),
                    (true, false) => kernel.sum::<1, WIDE>(row, column, run),
                    (false, _) => kernel.sum::<1, 1>(row, column, run),
                };
                (column, run) = (column + pixels, &mut run[pixels * x.channels..]);
            }
        },
    )
}

struct Kernel<'a> {
    x: Pixels<'a>,
    weights: &'a [f32],
    sliding: Sliding,
}

impl Kernel<'_> {
    /// Writes the first `PIXELS` outputs of `run`, which must all read the same taps, and returns their number.
    #[inline(always)]
    fn sum<const PIXELS: usize, const LANES: usize>(&self, row: usize, column: usize, run: &mut [f32]) -> usize {
        let &Self { x, weights, sliding } = self;
        let (channels, step) = (x.channels, sliding.stride[1] * x.channels);
        let (tap_rows, top) = sliding.taps_on(0, row, x.region.rows());
        let (tap_columns, left) = sliding.taps_on(1, column, x.region.columns());
        // The last lanes may overlap those before them.
        for start in (0..channels).step_by(LANES).map(|start| start.min(channels - LANES)) {
            let mut sums = [[0.0; LANES]; PIXELS];
            for (tap_row, row) in tap_rows.clone().zip(top..).filter(|_| !tap_columns.is_empty()) {
                let mut source = x.region.index(row, left) * channels + start;
                let mut tap = (tap_row * sliding.size[1] + tap_columns.start) * channels + start;
                for _ in tap_columns.clone() {
                    let weights = &weights[tap..tap + LANES];
                    let values = &x.values[source..source + (PIXELS - 1) * step + LANES];
                    for (pixel, sums) in sums.iter_mut().enumerate() {
                        let values = &values[pixel * step..pixel * step + LANES];
                        for lane in 0..LANES {
                            sums[lane] += values[lane] * weights[lane];
                        }
                    }
                    (source, tap) = (source + channels, tap + channels);
                }
            }
            for (pixel, sums) in sums.iter().enumerate() {
                run[pixel * channels + start..][..LANES].copy_from_slice(sums);
            }
        }
        PIXELS
    }
}

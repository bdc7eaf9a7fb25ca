//! Kernels that combine neighbouring pixels and leave the channels apart.

use super::output::Output;
use super::patch::{Patch, Pixels};
use super::simd::update;
use crate::{Region, Sliding};

pub(super) fn fold(entries: &Patch, sliding: Sliding, output: Output) -> Patch {
    let (entries, channels) = (entries.pixels(), output.channels);
    output.by_runs(
        #[inline(always)]
        |row, first, run| {
            run.fill(0.0);
            let columns = first..first + run.len() / channels;
            let readers = sliding.readers(Region::new(row..row + 1, columns.clone())).intersect(entries.region);
            for reader_row in readers.rows() {
                let tap_row = sliding.taps_on(0, reader_row, row..row + 1).0.start;
                for reader_column in readers.columns() {
                    // The taps of one kernel row lie side by side, in the entries as in the run.
                    let (taps, left) = sliding.taps_on(1, reader_column, columns.clone());
                    let tap = tap_row * sliding.size[1] + taps.start;
                    let terms = &entries.at(reader_row, reader_column)[tap * channels..][..taps.len() * channels];
                    update(&mut run[(left - first) * channels..], terms, |sum, term| sum + term);
                }
            }
        },
    )
}

#[inline(always)]
fn largest(x: Pixels, sliding: Sliding, row: usize, column: usize, best: &mut [f32]) {
    best.fill(f32::NEG_INFINITY);
    x.under_kernel(
        sliding,
        row,
        column,
        #[inline(always)]
        |_, pixel| {
            update(best, pixel, |best, value| if value > best || value.is_nan() { value } else { best });
        },
    );
}

pub(super) fn max_pool(x: &Patch, sliding: Sliding, output: Output) -> Patch {
    let x = x.pixels();
    output.by_pixels(
        #[inline(always)]
        |row, column, best| largest(x, sliding, row, column, best),
    )
}

pub(super) fn max_pool_adjoint(dy: &Patch, x: &Patch, sliding: Sliding, output: Output) -> Patch {
    let (dy, x) = (dy.pixels(), x.pixels());
    output.by_runs(
        #[inline(always)]
        |row, first, run| {
            run.fill(0.0);
            let (mut best, mut unclaimed) = (vec![0.0; x.channels], vec![0.0; x.channels]);
            for (column, entries) in (first..).zip(run.chunks_exact_mut(output.channels)) {
                largest(x, sliding, row, column, &mut best);
                unclaimed.copy_from_slice(dy.at(row, column));
                x.under_kernel(
                    sliding,
                    row,
                    column,
                    #[inline(always)]
                    |tap, pixel| {
                        let claims = entries[tap * x.channels..].iter_mut().zip(&mut unclaimed);
                        for ((claimed, unclaimed), (value, best)) in claims.zip(pixel.iter().zip(&best)) {
                            *claimed = if value == best { *unclaimed } else { 0.0 };
                            *unclaimed -= *claimed;
                        }
                    },
                );
            }
        },
    )
}

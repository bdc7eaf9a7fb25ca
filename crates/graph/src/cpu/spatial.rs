//! Kernels that combine neighbouring pixels and leave the channels apart.

use super::output::Output;
use super::patch::{Patch, Pixels};
use super::simd::update;
use crate::{Region, Sliding, Taps};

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

pub(super) fn resample(x: &Patch, [rows, columns]: &[Taps; 2], output: Output) -> Patch {
    let x = x.pixels();
    output.by_runs(
        #[inline(always)]
        |row, first, run| {
            let read = columns.footprint(first..first + run.len() / x.channels);
            if read.is_empty() {
                return run.fill(0.0);
            }
            let source = |row: usize| x.run(row, read.start, read.len());
            let mut mixed = Vec::new();
            let line = match rows.outputs()[row][..] {
                [(row, 1.0)] => source(row),
                ref taps => {
                    mixed.resize(read.len() * x.channels, 0.0);
                    for &(row, weight) in taps {
                        update(&mut mixed, source(row), |sum, value| sum + weight * value);
                    }
                    &mixed
                }
            };
            // The same code twice, so that it is compiled for an image's three channels.
            let taps = &columns.outputs()[first..];
            match x.channels {
                3 => resample_line(line, read.start, taps, 3, run),
                channels => resample_line(line, read.start, taps, channels, run),
            }
        },
    )
}

/// `line` holds the pixels from column `left` on.
#[inline(always)]
fn resample_line(line: &[f32], left: usize, taps: &[Vec<(usize, f32)>], channels: usize, run: &mut [f32]) {
    run.fill(0.0);
    for (taps, pixel) in taps.iter().zip(run.chunks_exact_mut(channels)) {
        for &(source, weight) in taps {
            update(pixel, &line[(source - left) * channels..][..channels], |sum, value| sum + weight * value);
        }
    }
}

//! Resampling: each row is mixed from the input's rows, and then each pixel from that row's pixels.

use super::output::Output;
use super::patch::Patch;
use super::simd::{copy_short, update};
use crate::Taps;

pub(super) fn resample(x: &Patch, [rows, columns]: &[Taps; 2], output: Output) -> Patch {
    let (x, window) = (x.pixels(), output.window.columns());
    let (read, taps) = (columns.footprint(window.clone()), &columns.outputs()[window.clone()]);
    // Slices and nearest-neighbour scaling only pick pixels.
    let pick = |taps: &Vec<_>| if let [(source, 1.0)] = taps[..] { Some(source - read.start) } else { None };
    let picks: Option<Vec<usize>> = taps.iter().map(pick).collect();
    let in_order = picks.as_ref().is_some_and(|picks| picks.iter().copied().eq(0..picks.len()));
    output.by_runs(
        #[inline(always)]
        |row, first, run| {
            if read.is_empty() {
                return run.fill(0.0);
            }
            let (skipped, mut mixed) = (first - window.start, Vec::new());
            let line = match rows.outputs()[row][..] {
                [(row, 1.0)] => x.run(row, read.start, read.len()),
                ref taps => {
                    mixed.resize(read.len() * x.channels, 0.0);
                    for &(row, weight) in taps {
                        update(&mut mixed, x.run(row, read.start, read.len()), |sum, value| sum + weight * value);
                    }
                    &mixed
                }
            };
            // The same code twice, so that it is also compiled for an image's three channels.
            match (&picks, x.channels) {
                _ if in_order => run.copy_from_slice(&line[skipped * x.channels..][..run.len()]),
                (Some(picks), 3) => pick_pixels(line, &picks[skipped..], 3, run),
                (Some(picks), channels) => pick_pixels(line, &picks[skipped..], channels, run),
                (None, 3) => mix_pixels(line, read.start, &taps[skipped..], 3, run),
                (None, channels) => mix_pixels(line, read.start, &taps[skipped..], channels, run),
            }
        },
    )
}

#[inline(always)]
fn pick_pixels(line: &[f32], picks: &[usize], channels: usize, run: &mut [f32]) {
    for (source, pixel) in picks.iter().zip(run.chunks_exact_mut(channels)) {
        copy_short(&line[source * channels..][..channels], pixel);
    }
}

/// `line` holds the pixels from column `left` on.
#[inline(always)]
fn mix_pixels(line: &[f32], left: usize, taps: &[Vec<(usize, f32)>], channels: usize, run: &mut [f32]) {
    run.fill(0.0);
    for (taps, pixel) in taps.iter().zip(run.chunks_exact_mut(channels)) {
        for &(source, weight) in taps {
            update(pixel, &line[(source - left) * channels..][..channels], |sum, value| sum + weight * value);
        }
    }
}

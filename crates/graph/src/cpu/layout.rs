//! Kernels that only move elements. Those that mix pixels get whole inputs and a whole window.

use super::output::{LIGHT_BLOCK, Output};
use super::patch::{Patch, Pixels, copy_long};
use super::simd::{copy_pieces, copy_short};
use crate::shape::Shape;

/// `target[i] = source[i + offset]`, or zero where there is none.
#[inline(always)]
fn copy_shifted(source: &[f32], offset: isize, target: &mut [f32]) {
    let (before, rest) = target.split_at_mut(offset.min(0).unsigned_abs().min(target.len()));
    let source = source.get(offset.max(0) as usize..).unwrap_or_default();
    let (copied, after) = rest.split_at_mut(source.len().min(rest.len()));
    copy_short(&source[..copied.len()], copied);
    before.iter_mut().chain(after).for_each(|value| *value = 0.0);
}

fn join<'a>(parts: impl Iterator<Item = &'a [f32]>, mut target: &mut [f32]) {
    for part in parts {
        let (filled, rest) = target.split_at_mut(part.len());
        copy_long(part, filled);
        target = rest;
    }
}

pub(super) fn shift_channels(x: &Patch, offset: isize, output: Output) -> Patch {
    let x = x.pixels();
    output.by_runs(
        #[inline(always)]
        |row, column, run| {
            let (count, [skipped, blank]) =
                (run.len() / output.channels, [offset, -offset].map(|it| it.max(0) as usize));
            let length = (x.channels - skipped).min(output.channels - blank);
            if length < output.channels {
                run.fill(0.0);
            }
            let source = (&x.run(row, column, count)[skipped..], x.channels);
            copy_pieces(source, (&mut run[blank..], output.channels), length, count);
        },
    )
}

pub(super) fn shift_pixels(x: &Patch, [down, right]: [isize; 2], output: Output) -> Patch {
    let (x, left) = (x.pixels(), x.region.columns().start);
    output.by_runs(|row, column, run| match row.checked_add_signed(down).filter(|row| x.region.rows().contains(row)) {
        Some(row) => {
            let offset = column as isize + right - left as isize;
            copy_shifted(x.run(row, left, x.region.width()), offset * x.channels as isize, run);
        }
        None => run.fill(0.0),
    })
}

pub(super) fn concat_channels(parts: &[Patch], output: Output) -> Patch {
    let parts: Vec<_> = parts.iter().map(Patch::pixels).collect();
    output.by_runs(
        #[inline(always)]
        |row, column, run| interleave(&parts, row, column, run),
    )
}

/// Writes a run of pixels, each with the channels of all `parts`.
#[inline(always)]
pub(super) fn interleave(parts: &[Pixels], row: usize, column: usize, run: &mut [f32]) {
    let (channels, mut start): (usize, _) = (parts.iter().map(|part| part.channels).sum(), 0);
    let count = run.len() / channels;
    for part in parts {
        copy_pieces((part.run(row, column, count), part.channels), (&mut run[start..], channels), part.channels, count);
        start += part.channels;
    }
}

/// Has `kernel` write each of `count` equal slabs of the output, given with its number.
fn by_slabs(count: usize, output: Output, kernel: impl Fn(usize, &mut [f32]) + Sync) -> Patch {
    let pixels = output.window.area() / count;
    let length = pixels * output.channels;
    output.by_blocks(pixels * LIGHT_BLOCK.div_ceil(length), |first, block| {
        (first / pixels..).zip(block.chunks_exact_mut(length)).for_each(|(number, slab)| kernel(number, slab));
    })
}

pub(super) fn shift(x: &Patch, shape: Shape, axis: usize, offset: isize, output: Output) -> Patch {
    let (x, [count, step]) = (x.pixels().values, [&shape[..axis], &shape[axis + 1..]].map(|it| it.iter().product()));
    let length = x.len() / count;
    by_slabs(count, output, |number, slab| copy_shifted(&x[number * length..][..length], offset * step as isize, slab))
}

pub(super) fn concat(parts: &[Patch], shape: Shape, axis: usize, output: Output) -> Patch {
    let count = shape[..axis].iter().product();
    let parts = Vec::from_iter(parts.iter().map(|part| part.pixels().values).map(|part| (part, part.len() / count)));
    by_slabs(count, output, |number, slab| {
        join(parts.iter().map(|&(part, length)| &part[number * length..][..length]), slab)
    })
}

pub(super) fn permute(x: &Patch, input: Shape, axes: &[usize], output: Output) -> Patch {
    // The length and the input's stride for each output axis, from the last. Axes that stay together count as one,
    // so the first of these is a piece that moves whole.
    let mut steps = vec![(1, 1)];
    for &axis in axes.iter().rev().filter(|&&axis| input[axis] > 1) {
        let (length, stride) = (input[axis], input[axis + 1..].iter().product());
        match steps.last_mut() {
            Some(last) if last.0 * last.1 == stride => last.0 *= length,
            _ => steps.push((length, stride)),
        }
    }
    steps.resize(steps.len().max(2), (1, 1));
    let (x, (piece, _), (count, stride)) = (x.pixels().values, steps[0], steps[1]);
    by_slabs(x.len() / (piece * count), output, |number, slab| {
        let unravel =
            |(rest, start), &(length, stride): &(usize, usize)| (rest / length, start + rest % length * stride);
        let (_, start) = steps[2..].iter().fold((number, 0), unravel);
        copy_pieces((&x[start..], stride), (slab, piece), piece, count);
    })
}

//! Kernels that only move elements. Those that mix pixels get whole inputs and a whole window.

use super::output::Output;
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
    output.by_pixels(
        #[inline(always)]
        |row, column, pixel| copy_shifted(x.at(row, column), offset, pixel),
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

/// Has `kernel` write each slab that spans `axis` and the axes after it, from the inputs' slabs.
fn by_slabs(
    inputs: &[Patch],
    shape: Shape,
    axis: usize,
    output: Output,
    kernel: impl Fn(&[&[f32]], &mut [f32]) + Sync,
) -> Patch {
    let count: usize = shape[..axis].iter().product();
    let pixels = output.window.area() / count;
    output.by_blocks(pixels, |first, slab| {
        let slabs = inputs.iter().map(|input| input.pixels().values);
        let slabs = slabs.map(|values| &values[first / pixels * (values.len() / count)..][..values.len() / count]);
        kernel(&slabs.collect::<Vec<_>>(), slab);
    })
}

pub(super) fn shift(x: &Patch, shape: Shape, axis: usize, offset: isize, output: Output) -> Patch {
    let step: usize = shape[axis + 1..].iter().product();
    by_slabs(std::slice::from_ref(x), shape, axis, output, |x, slab| copy_shifted(x[0], offset * step as isize, slab))
}

pub(super) fn concat(parts: &[Patch], shape: Shape, axis: usize, output: Output) -> Patch {
    by_slabs(parts, shape, axis, output, |parts, slab| join(parts.iter().copied(), slab))
}

pub(super) fn permute(x: &Patch, input: Shape, axes: &[usize], output: Output) -> Patch {
    let x = x.pixels().values;
    // The length and the input's stride for each output axis, from the last.
    let mut steps = axes.iter().rev().map(|&axis| (input[axis], input[axis + 1..].iter().product::<usize>()));
    let mut next_stride = || steps.next().map_or(0, |(_, stride)| stride);
    let (channel_stride, column_stride) = (next_stride(), next_stride());
    let row_steps: Vec<_> = steps.collect();
    output.by_runs(|row, first, run| {
        let unravel =
            |(rest, start), &(length, stride): &(usize, usize)| (rest / length, start + rest % length * stride);
        let (_, start) = row_steps.iter().fold((row, 0), unravel);
        for (column, pixel) in (first..).zip(run.chunks_exact_mut(output.channels)) {
            let source = &x[start + column * column_stride..];
            if channel_stride == 1 {
                copy_short(&source[..pixel.len()], pixel);
            } else {
                pixel.iter_mut().zip(source.iter().step_by(channel_stride)).for_each(|(to, from)| *to = *from);
            }
        }
    })
}

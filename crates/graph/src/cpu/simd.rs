//! Run-time dispatch for plain loops, which the compiler vectorises.

use rten_simd::ops::BitOps;
use rten_simd::{Isa, SimdOp};

/// Runs `work` compiled for the widest vectors of this CPU. That only reaches code that is inlined
/// into it, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub(super) fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);

    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            (self.0)()
        }
    }

    Work(work).dispatch()
}

/// The floats in one of those vectors.
pub(super) fn lanes() -> usize {
    struct Lanes;

    impl SimdOp for Lanes {
        type Output = usize;

        fn eval<I: Isa>(self, isa: I) -> usize {
            isa.f32().len()
        }
    }

    Lanes.dispatch()
}

/// Copies between slices of one length. Short ones go as two overlapping halves, which saves a call.
#[inline(always)]
pub(super) fn copy_short(source: &[f32], target: &mut [f32]) {
    #[inline(always)]
    fn both_ends<const N: usize>(source: &[f32], target: &mut [f32]) {
        let last = source.len() - N;
        target[..N].copy_from_slice(&source[..N]);
        target[last..][..N].copy_from_slice(&source[last..][..N]);
    }

    match source.len() {
        1 => target[0] = source[0],
        2..4 => both_ends::<2>(source, target),
        4..8 => both_ends::<4>(source, target),
        8..16 => both_ends::<8>(source, target),
        16..32 => both_ends::<16>(source, target),
        32..=64 => both_ends::<32>(source, target),
        _ => target.copy_from_slice(source),
    }
}

/// Copies `count` pieces of `length` floats, which lie the given steps apart in `source` and in `target`.
#[inline(always)]
pub(super) fn copy_pieces(source: (&[f32], usize), target: (&mut [f32], usize), length: usize, count: usize) {
    #[inline(always)]
    fn each((source, from): (&[f32], usize), (target, to): (&mut [f32], usize), length: usize, count: usize) {
        for piece in 0..count {
            copy_short(&source[piece * from..piece * from + length], &mut target[piece * to..piece * to + length]);
        }
    }

    // The same code for each range, so that `copy_short` makes its choice outside the loop.
    match length {
        1 => each(source, target, length, count),
        2..4 => each(source, target, length, count),
        4..8 => each(source, target, length, count),
        8..16 => each(source, target, length, count),
        16..32 => each(source, target, length, count),
        32..=64 => each(source, target, length, count),
        _ => each(source, target, length, count),
    }
}

/// Replaces each element of `target` by `combine` of it and its partner in `other`.
#[inline(always)]
pub(super) fn update(target: &mut [f32], other: &[f32], combine: impl Fn(f32, f32) -> f32) {
    for (value, &partner) in target.iter_mut().zip(other) {
        *value = combine(*value, partner);
    }
}

/// The sum of `term` over pairs of elements, in an order that vectorises.
#[inline(always)]
pub(super) fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..16 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f32>()
}

//! From `f32` to 16 bits.

use std::arch::x86_64::*;

use super::{Kernels, first_lanes, load};
use crate::cpu::reduced::LANES;
use crate::cpu::reduced::panels::INTEGER_LENGTH;

impl Kernels {
    /// Rounds to the nearest bfloat16.
    pub(in crate::cpu::reduced) fn round(self, source: &[f32], target: &mut [u16]) {
        self.round_rows(source, source.len(), target, source.len());
    }

    /// The same for rows of this `length`, which start every `stride` entries of `target`.
    pub(in crate::cpu::reduced) fn round_rows(self, source: &[f32], length: usize, target: &mut [u16], stride: usize) {
        let (length, stride) = if length == stride { (source.len(), source.len()) } else { (length, stride) };
        // SAFETY: `self` proves the features.
        unsafe { round_rows(source, length, target, stride) }
    }

    /// Scales each row of this `length` to [`INTEGER_LENGTH`] and rounds it. Each gets an even number of
    /// `integers`, and its unit: what an integer of 1 stands for.
    pub(in crate::cpu) fn quantize(self, rows: &[f32], length: usize, integers: &mut [u16], units: &mut [f32]) {
        // SAFETY: `self` proves the features.
        unsafe { quantize(rows, length, integers, units) }
    }
}

/// Fills `target` with what `narrow` makes of each two vectors of `source`, which is padded with zeros.
#[inline]
#[target_feature(enable = "avx512bw,avx512bf16")]
fn narrow_row(source: &[f32], target: &mut [u16], narrow: impl Fn(__m512, __m512) -> __m512i) {
    let whole = source.len() / (2 * LANES) * (2 * LANES);
    let (head, tail) = target.split_at_mut(whole);
    for (floats, halves) in source.as_chunks::<32>().0.iter().zip(head.as_chunks_mut::<32>().0) {
        *halves = bytemuck::cast(narrow(load(floats, 0), load(floats, LANES)));
    }
    if !tail.is_empty() {
        let halves = narrow(load(source, whole), load(source, whole + LANES));
        // SAFETY: lanes past the end are masked, and so not written.
        unsafe { _mm512_mask_storeu_epi16(tail.as_mut_ptr().cast(), first_lanes(tail.len()), halves) };
    }
}

#[target_feature(enable = "avx512bw,avx512bf16")]
fn round_rows(source: &[f32], length: usize, target: &mut [u16], stride: usize) {
    for (source, target) in source.chunks_exact(length).zip(target.chunks_mut(stride)) {
        narrow_row(source, &mut target[..length], |low, high| bytemuck::cast(_mm512_cvtne2ps_pbh(high, low)));
    }
}

#[target_feature(enable = "avx512bw,avx512bf16")]
fn quantize(rows: &[f32], length: usize, integers: &mut [u16], units: &mut [f32]) {
    for (row, unit) in rows.chunks_exact(length).zip(&mut *units) {
        let (whole, rest) = row.as_chunks::<LANES>();
        let add_square = |sum, entries| _mm512_fmadd_ps(entries, entries, sum);
        let last = add_square(_mm512_setzero_ps(), load(rest, 0));
        *unit = _mm512_reduce_add_ps(whole.iter().map(|entries| load(entries, 0)).fold(last, add_square));
    }
    // Packing works within each quarter of a vector.
    let in_order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
    let integers = integers.chunks_exact_mut(length.next_multiple_of(2));
    for ((row, unit), integers) in rows.chunks_exact(length).zip(units).zip(integers) {
        // So far it holds the sum of squares.
        let norm = if (1e-30..1e30).contains(unit) { unit.sqrt() } else { extreme_norm(row) };
        *unit = norm * INTEGER_LENGTH.recip();
        let scale = _mm512_set1_ps(INTEGER_LENGTH / norm.max(1e-33));
        let whole = |entries| _mm512_cvtps_epi32(_mm512_mul_ps(entries, scale));
        narrow_row(row, integers, |low, high| {
            _mm512_permutexvar_epi64(in_order, _mm512_packs_epi32(whole(low), whole(high)))
        });
    }
}

/// The length of a row whose squares leave the range of `f32`, or are all zero.
#[target_feature(enable = "avx512bw")]
fn extreme_norm(row: &[f32]) -> f32 {
    match row.iter().fold(false, |any, &entry| any | (entry != 0.0)) {
        true => row.iter().map(|&entry| f64::from(entry).powi(2)).sum::<f64>().sqrt() as f32,
        false => 0.0,
    }
}

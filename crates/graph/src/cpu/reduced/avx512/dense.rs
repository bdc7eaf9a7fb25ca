//! The dense product, and the packing of its panels.

use std::arch::x86_64::*;

use super::{Kernels, add_products, fetch, first_lanes, load, paced};
use crate::cpu::gemm::TILE_ROWS;
use crate::cpu::reduced::panels::Panel;
use crate::cpu::reduced::{Format, LANES, Rows, Streams};

impl Kernels {
    /// Writes the product's rows, which start every `stride` floats of `product`.
    pub(in crate::cpu::reduced) fn multiply(
        self,
        rows: Rows,
        panel: Panel,
        product: &mut [f32],
        stride: usize,
        streams: Streams,
    ) {
        let vectors = panel.columns.div_ceil(LANES);
        let reach = (panel.segments - 1) * rows.segment_stride + 2 * panel.pairs;
        assert!(rows.starts.iter().max().is_some_and(|last| last + reach <= rows.values.len()));
        assert!(panel.values.len() == panel.segments * panel.pairs * 2 * vectors * LANES);
        assert!(product.len() >= (rows.starts.len() - 1) * stride + panel.columns);
        let multiply = match (panel.format, vectors) {
            (Format::Bfloat, 1) => multiply::<1, false>,
            (Format::Bfloat, 2) => multiply::<2, false>,
            (Format::Bfloat, 3) => multiply::<3, false>,
            (Format::Bfloat, 4) => multiply::<4, false>,
            (Format::Integer, 1) => multiply::<1, true>,
            (Format::Integer, 2) => multiply::<2, true>,
            (Format::Integer, 3) => multiply::<3, true>,
            (Format::Integer, 4) => multiply::<4, true>,
            _ => unreachable!("no panel is wider"),
        };
        // SAFETY: `self` proves the features, and the lengths have just been checked.
        unsafe { multiply(rows, panel, product, stride, streams) }
    }

    /// Packs a panel from the first `columns` entries of the rows that start every `stride` entries of `rows`.
    pub(in crate::cpu::reduced) fn interleave(self, rows: &[u16], stride: usize, columns: usize, panel: &mut [u16]) {
        // SAFETY: `self` proves the features.
        unsafe { interleave(rows, stride, columns, panel) }
    }
}

#[target_feature(enable = "avx512bw")]
fn interleave(rows: &[u16], stride: usize, columns: usize, panel: &mut [u16]) {
    let widened = |row: usize, start: usize| {
        let entries = rows.get(row * stride + start..row * stride + columns).unwrap_or_default();
        // SAFETY: lanes past the end are masked, and so not read.
        let entries = unsafe { _mm512_maskz_loadu_epi16(first_lanes(entries.len()), entries.as_ptr().cast()) };
        _mm512_cvtepu16_epi32(_mm512_castsi512_si256(entries))
    };
    for (pair, vectors) in panel.as_chunks_mut::<32>().0.chunks_exact_mut(columns.div_ceil(LANES)).enumerate() {
        for (vector, entries) in vectors.iter_mut().enumerate() {
            let (even, odd) = (widened(2 * pair, vector * LANES), widened(2 * pair + 1, vector * LANES));
            *entries = bytemuck::cast(_mm512_or_si512(even, _mm512_slli_epi32::<16>(odd)));
        }
    }
}

/// # Safety
/// The lengths must be as [`Kernels::multiply`] checks them.
#[target_feature(enable = "avx512bw,avx512bf16,avx512vnni")]
unsafe fn multiply<const VECTORS: usize, const INTEGER: bool>(
    rows: Rows,
    panel: Panel,
    product: &mut [f32],
    stride: usize,
    streams: Streams,
) {
    let count = rows.starts.len();
    let upcoming = &mut paced(streams, count.div_ceil(TILE_ROWS) * panel.segments * panel.pairs);
    for first in (0..count).step_by(TILE_ROWS) {
        let product = &mut product[first * stride..];
        // SAFETY: the caller's promise holds for any of the rows.
        unsafe {
            match count - first {
                ..=2 => tile::<2, VECTORS, INTEGER>(&rows, first, &panel, upcoming, product, stride),
                3..=4 => tile::<4, VECTORS, INTEGER>(&rows, first, &panel, upcoming, product, stride),
                _ => tile::<TILE_ROWS, VECTORS, INTEGER>(&rows, first, &panel, upcoming, product, stride),
            }
        }
    }
}

/// Up to `ROWS` rows of the product, from the `first` on, summed in registers.
///
/// # Safety
/// As for [`multiply`].
#[inline]
#[target_feature(enable = "avx512bw,avx512bf16,avx512vnni")]
unsafe fn tile<const ROWS: usize, const VECTORS: usize, const INTEGER: bool>(
    rows: &Rows,
    first: usize,
    panel: &Panel,
    upcoming: &mut Streams,
    product: &mut [f32],
    stride: usize,
) {
    let count = (rows.starts.len() - first).min(ROWS);
    let mut lefts = [rows.values.as_ptr(); ROWS];
    for (row, left) in lefts.iter_mut().enumerate() {
        *left = left.wrapping_add(rows.starts[first + row.min(count - 1)]);
    }
    let mut sums = [[_mm512_setzero_ps(); VECTORS]; ROWS];
    let mut weights = panel.values.as_ptr().cast::<[__m512i; VECTORS]>();
    let mut streams = *upcoming;
    for segment in 0..panel.segments {
        for pair in 0..panel.pairs {
            fetch(&mut streams);
            // SAFETY: the panel has `VECTORS` vectors for each pair of each segment.
            let right = unsafe { weights.read_unaligned() };
            weights = weights.wrapping_add(1);
            for row in 0..ROWS {
                // SAFETY: every row has all its segments within the values.
                let left =
                    unsafe { lefts[row].add(segment * rows.segment_stride + 2 * pair).cast::<i32>().read_unaligned() };
                for vector in 0..VECTORS {
                    sums[row][vector] =
                        add_products::<INTEGER>(sums[row][vector], _mm512_set1_epi32(left), right[vector]);
                }
            }
        }
    }
    *upcoming = streams;

    let last_lanes = first_lanes(panel.columns - (VECTORS - 1) * LANES) as u16;
    let mut column_units = [_mm512_setzero_ps(); VECTORS];
    for (vector, units) in column_units.iter_mut().enumerate().filter(|_| INTEGER) {
        *units = load(&panel.units[..VECTORS * LANES], vector * LANES);
    }
    // A fixed number of turns lets the sums stay in registers.
    for (row, sums) in sums.into_iter().enumerate() {
        if row >= count {
            break;
        }
        let row_unit = _mm512_set1_ps(if INTEGER { rows.units[(first + row) * rows.unit_stride] } else { 1.0 });
        for vector in 0..VECTORS {
            let mut sum = sums[vector];
            if INTEGER {
                let whole = _mm512_cvtepi32_ps(_mm512_castps_si512(sum));
                sum = _mm512_mul_ps(_mm512_mul_ps(whole, column_units[vector]), row_unit);
            }
            // SAFETY: the product has each row's columns, and lanes past them are masked.
            unsafe {
                let target = product.as_mut_ptr().add(row * stride + vector * LANES);
                match vector + 1 < VECTORS || last_lanes == u16::MAX {
                    true => _mm512_storeu_ps(target, sum),
                    false => _mm512_mask_storeu_ps(target, last_lanes, sum),
                }
            }
        }
    }
}

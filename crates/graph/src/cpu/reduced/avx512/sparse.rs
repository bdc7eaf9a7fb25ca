//! The product that skips zeros.

use std::arch::x86_64::*;

use super::{Kernels, add_products, fetch, paced};
use crate::cpu::ahead::Ahead;
use crate::cpu::reduced::sparse::{Nonzero, SPAN, WIDTH};
use crate::cpu::reduced::{LANES, Rows, Streams};

impl Kernels {
    /// Lists the nonzero entries in the spans that lie at these `offsets` in each row.
    pub(in crate::cpu::reduced) fn find_nonzero(self, rows: Rows, offsets: &[usize], nonzero: &mut Nonzero) {
        // SAFETY: `self` proves the features.
        unsafe { find_nonzero(rows, offsets, nonzero) }
    }

    /// Writes one panel of the product's rows, which start every `stride` floats. `sums` is room for as many.
    pub(in crate::cpu::reduced) fn multiply_nonzero(
        self,
        left: &Nonzero,
        panel: &[u16],
        sums: &mut [f32],
        product: &mut [f32],
        stride: usize,
        streams: Streams,
    ) {
        // SAFETY: `self` proves the features.
        unsafe { multiply_nonzero(left, panel, sums, product, stride, streams) }
    }
}

#[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]
fn find_nonzero(rows: Rows, offsets: &[usize], nonzero: &mut Nonzero) {
    let places: __m512i = bytemuck::cast(std::array::from_fn::<u8, SPAN, _>(|place| place as u8));
    let mut end = 0;
    for (offset, pairs) in offsets.iter().zip(nonzero.pairs.chunks_exact_mut(rows.starts.len())) {
        for (start, pairs) in rows.starts.iter().zip(pairs) {
            let (span, entries) = (&rows.values[start + offset..][..SPAN], &mut nonzero.entries[end..][..SPAN + 1]);
            let (mut count, mut mask) = (0, 0);
            for (half, &values) in span.as_chunks::<32>().0.iter().enumerate() {
                let values = bytemuck::cast(values);
                let found = _mm512_test_epi16_mask(values, _mm512_set1_epi16(i16::MAX));
                entries[count..][..32]
                    .copy_from_slice(&bytemuck::cast::<_, [u16; 32]>(_mm512_maskz_compress_epi16(found, values)));
                (count, mask) = (count + found.count_ones() as usize, mask | u64::from(found) << (32 * half));
            }
            entries[count] = 0;
            nonzero.places[end..][..SPAN]
                .copy_from_slice(&bytemuck::cast::<_, [u8; SPAN]>(_mm512_maskz_compress_epi8(mask, places)));
            (*pairs, end) = (count.div_ceil(2) as u8, end + count.next_multiple_of(2));
        }
    }
}

#[target_feature(enable = "avx512bw,avx512bf16,avx512vnni")]
fn multiply_nonzero(
    left: &Nonzero,
    panel: &[u16],
    sums: &mut [f32],
    product: &mut [f32],
    stride: usize,
    streams: Streams,
) {
    let sums: &mut [[__m512; WIDTH / LANES]] = bytemuck::cast_slice_mut(sums);
    let spans: &[[[__m512i; WIDTH / 32]; SPAN]] = bytemuck::cast_slice(panel);
    let (mut entries, mut places) = (bytemuck::cast_slice::<_, i32>(left.entries), left.places.as_chunks::<2>().0);
    let count = sums.len();
    let [_, mut others @ ..] = paced(streams, left.pairs.iter().map(|&pairs| usize::from(pairs)).sum());
    for (span, (weights, pairs)) in spans.iter().zip(left.pairs.chunks_exact(count)).enumerate() {
        // The places pick rows of weights in an order that no hardware prefetcher follows.
        // They are fetched in eight parts, a line of each for each of the first rows.
        let mut next_weights: [_; 8] =
            std::array::from_fn(|part| Ahead { bytes: 64, ..Ahead::of(weights).next().share(part, 8) });
        for (row, (&pairs, sums)) in pairs.iter().zip(&mut *sums).enumerate() {
            if row < SPAN {
                fetch(&mut next_weights);
            }
            let mut vectors = if span == 0 { [_mm512_setzero_ps(); _] } else { *sums };
            let (own_entries, own_places);
            (own_entries, entries) = entries.split_at(pairs.into());
            (own_places, places) = places.split_at(pairs.into());
            for (&pair, &[first, second]) in own_entries.iter().zip(own_places) {
                fetch(&mut others);
                let pair = _mm512_set1_epi32(pair);
                let (first, second) = (&weights[usize::from(first) % SPAN], &weights[usize::from(second) % SPAN]);
                for (sums, (&first, &second)) in vectors.as_chunks_mut::<2>().0.iter_mut().zip(first.iter().zip(second))
                {
                    sums[0] = add_products::<false>(sums[0], pair, _mm512_unpacklo_epi16(first, second));
                    sums[1] = add_products::<false>(sums[1], pair, _mm512_unpackhi_epi16(first, second));
                }
            }
            if span + 1 < spans.len() {
                *sums = vectors;
            } else {
                for (target, vector) in
                    product[row * stride..][..WIDTH].as_chunks_mut::<LANES>().0.iter_mut().zip(vectors)
                {
                    *target = bytemuck::cast(vector);
                }
            }
        }
    }
}

//! The kernels, in AVX-512, and the steps that they share.
#![allow(unsafe_code)]

mod dense;
mod narrow;
mod sparse;

use std::arch::x86_64::*;

use super::Streams;
use crate::cpu::ahead::Ahead;

/// Proof that the processor has the instructions that the kernels use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Kernels(());

impl Kernels {
    /// Only on AMD: Intel's processors multiply bfloat16 vectors more slowly than `f32`.
    pub fn detect() -> Option<Self> {
        let vendor = __cpuid(0);
        let is_amd = [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes).as_flattened() == b"AuthenticAMD";
        let has_all = is_x86_feature_detected!("avx512bf16")
            && is_x86_feature_detected!("avx512vnni")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("popcnt");
        (is_amd && has_all).then_some(Self(()))
    }
}

/// Cuts each stream into shares for this many `steps`, of at most a cache line each.
#[inline(always)]
fn paced(streams: Streams, steps: usize) -> Streams {
    streams.map(|ahead| Ahead { bytes: ahead.share(0, steps.max(1)).bytes.min(64), ..ahead })
}

/// Fetches a line of each stream into the second-level cache, and moves on. In bursts, fetching would stall.
#[inline]
#[target_feature(enable = "sse")]
fn fetch(streams: &mut [Ahead]) {
    for ahead in streams {
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(ahead.address));
        *ahead = ahead.next();
    }
}

/// A bit for each of the first `count` lanes, of up to 32.
#[inline(always)]
fn first_lanes(count: usize) -> u32 {
    ((1u64 << count.min(32)) - 1) as u32
}

/// Up to 16 floats from `start` on, and zeros past the end.
#[inline]
#[target_feature(enable = "avx512bw")]
fn load(values: &[f32], start: usize) -> __m512 {
    let present = first_lanes(values.len().saturating_sub(start)) as u16;
    // SAFETY: lanes past the end are masked, and so not read.
    unsafe { _mm512_maskz_loadu_ps(present, values.as_ptr().wrapping_add(start)) }
}

/// Adds the products of each lane's two pairs of entries to its sum.
#[inline]
#[target_feature(enable = "avx512bw,avx512bf16,avx512vnni")]
fn add_products<const INTEGER: bool>(sums: __m512, left: __m512i, right: __m512i) -> __m512 {
    if INTEGER {
        return _mm512_castsi512_ps(_mm512_dpwssd_epi32(_mm512_castps_si512(sums), left, right));
    }
    _mm512_dpbf16_ps(sums, bytemuck::cast(left), bytemuck::cast(right))
}

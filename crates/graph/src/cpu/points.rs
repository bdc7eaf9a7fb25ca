//! Winograd's transforms along one axis: four outputs of a kernel of three taps, from `N` products.

use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

/// The points are 0, ±A, ±B and infinity. These round far less than the usual 1 and 2.
const A: f32 = std::f32::consts::FRAC_1_SQRT_2;
const B: f32 = std::f32::consts::SQRT_2;
const A2: f32 = 0.5;
const B2: f32 = 2.0;

pub(super) trait Points<const N: usize>: Copy + Send + Sync {
    /// Each point's factors for the three taps. The sixth serves all further points too.
    fn kernels() -> [[f32; 3]; 6];

    /// The `N` inputs under four outputs, at the points.
    fn evaluate<I: Isa>(self, isa: I, inputs: [I::F32; N]) -> [I::F32; N];

    /// The four outputs, from the products at the points.
    fn interpolate<I: Isa>(self, isa: I, products: [I::F32; N]) -> [I::F32; 4];
}

/// F(4, 3), for stride 1.
#[derive(Clone, Copy)]
pub(super) struct Dense;

impl Points<6> for Dense {
    fn kernels() -> [[f32; 3]; 6] {
        let at = |point: f32, product: f32| [1.0, point, point * point].map(|power| power / product);
        let (near, far) = (2.0 * A2 * (A2 - B2), 2.0 * B2 * (B2 - A2));
        [at(0.0, A2 * B2), at(A, near), at(-A, near), at(B, far), at(-B, far), [0.0, 0.0, 1.0]]
    }

    #[inline(always)]
    fn evaluate<I: Isa>(self, isa: I, d: [I::F32; 6]) -> [I::F32; 6] {
        let ops = isa.f32();
        let axpy = |factor: f32, x, y| ops.mul_add(ops.splat(factor), x, y);
        let (near_even, near_odd) = (axpy(-B2, d[2], d[4]), axpy(-B2, d[1], d[3]));
        let (far_even, far_odd) = (axpy(-A2, d[2], d[4]), axpy(-A2, d[1], d[3]));
        // The first and last rows use that A2 * B2 = 1.
        [
            axpy(-(A2 + B2), d[2], ops.add(d[0], d[4])),
            axpy(A, near_odd, near_even),
            axpy(-A, near_odd, near_even),
            axpy(B, far_odd, far_even),
            axpy(-B, far_odd, far_even),
            axpy(-(A2 + B2), d[3], ops.add(d[1], d[5])),
        ]
    }

    #[inline(always)]
    fn interpolate<I: Isa>(self, isa: I, m: [I::F32; 6]) -> [I::F32; 4] {
        let ops = isa.f32();
        let (near_even, near_odd) = (ops.add(m[1], m[2]), ops.mul(ops.sub(m[1], m[2]), ops.splat(A)));
        let (far_even, far_odd) = (ops.add(m[3], m[4]), ops.mul(ops.sub(m[3], m[4]), ops.splat(B)));
        let (a2, b2) = (ops.splat(A2), ops.splat(B2));
        [
            ops.add(ops.add(near_even, far_even), m[0]),
            ops.add(near_odd, far_odd),
            ops.mul_add(a2, near_even, ops.mul(b2, far_even)),
            ops.mul_add(a2, near_odd, ops.mul_add(b2, far_odd, m[5])),
        ]
    }
}

/// For stride 2. The even inputs meet the outer taps, as F(4, 3) with a first tap of zero, which needs
/// no product at the point 0. The four odd inputs meet the middle tap directly.
#[derive(Clone, Copy)]
pub(super) struct Strided;

impl Points<9> for Strided {
    fn kernels() -> [[f32; 3]; 6] {
        let outer = Dense::kernels().map(|[_, first, last]| [first, 0.0, last]);
        [outer[1], outer[2], outer[3], outer[4], outer[5], [0.0, 1.0, 0.0]]
    }

    #[inline(always)]
    fn evaluate<I: Isa>(self, isa: I, d: [I::F32; 9]) -> [I::F32; 9] {
        let even = Dense.evaluate(isa, [isa.f32().zero(), d[0], d[2], d[4], d[6], d[8]]);
        [even[1], even[2], even[3], even[4], even[5], d[1], d[3], d[5], d[7]]
    }

    #[inline(always)]
    fn interpolate<I: Isa>(self, isa: I, m: [I::F32; 9]) -> [I::F32; 4] {
        let (ops, y) = (isa.f32(), Dense.interpolate(isa, [m[5], m[0], m[1], m[2], m[3], m[4]]));
        [y[0], ops.add(y[1], m[6]), ops.add(y[2], m[7]), ops.add(y[3], m[8])]
    }
}

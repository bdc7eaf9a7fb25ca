//! Products of 16-bit factors, which some processors do at twice the rate of `f32`.
//!
//! One instruction multiplies two pairs of entries and adds both products to a 32-bit sum. Only the factors are
//! rounded: sums, and all values between operations, stay in `f32`.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

#[cfg(not(target_arch = "x86_64"))]
mod absent;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod direct;
mod matmul;
mod panels;
mod rows;
mod sparse;

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use self::absent::Kernels;
#[cfg(target_arch = "x86_64")]
pub(crate) use self::avx512::Kernels;
pub(super) use self::direct::Direct;
pub(super) use self::matmul::matmul;
pub(super) use self::panels::{Format, Panels};
pub(super) use self::rows::Rows;
pub(super) use self::sparse::SparsePanels;
use super::ahead::Ahead;
use super::buffer::{Buffer, Pool};

/// The 32-bit lanes of a vector.
const LANES: usize = 16;

/// What a kernel fetches as it goes. The first is the weights that it will need next.
type Streams = [Ahead; 4];

/// The streams for the `index`th of `count` panels, which share what lies `ahead` of their product.
fn streams(panel: &[u16], ahead: impl Iterator<Item = Ahead>, index: usize, count: usize) -> Streams {
    let mut ahead = ahead.filter(|ahead| ahead.bytes > 0).map(|ahead| ahead.share(index, count));
    // A stream that is not needed stays on a line that is in the cache.
    let mut other = || ahead.next().unwrap_or(Ahead::of(&panel[..0]));
    [Ahead::of(panel).next(), other(), other(), other()]
}

/// 16-bit entries in a pool's memory.
pub(super) struct Halves(Buffer);

impl Halves {
    /// With arbitrary contents. An odd `len` is rounded up.
    pub fn take(len: usize, pool: &Pool) -> Self {
        Self(pool.take(len.div_ceil(2)))
    }
}

impl std::ops::Deref for Halves {
    type Target = [u16];

    fn deref(&self) -> &[u16] {
        bytemuck::cast_slice(&self.0)
    }
}

impl std::ops::DerefMut for Halves {
    fn deref_mut(&mut self) -> &mut [u16] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

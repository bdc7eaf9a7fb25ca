//! Eight pixels at a time. The shaders of this crate are written in these types, and so can a scene's be.
//!
//! A comparison gives a mask, which `select` or `&` applies. Lanes that are masked out may hold anything, even NaN.

use std::ops::{Add, Mul, Sub};

use wide::{f32x4, i32x8};

use super::grid::Grid;
use crate::Vector;

/// A number for each of eight pixels.
pub type Lanes = wide::f32x8;
/// How many pixels are computed at once.
pub const LANES: usize = 8;

/// `first`, `first + 1` and so on: the columns of a block of pixels.
#[inline(always)]
pub fn count_from(first: usize) -> Lanes {
    Lanes::from([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]) + first as i32 as f32
}

/// Rounds down values that fit an `i32`, without the library calls that baseline x86-64 would need.
#[inline(always)]
pub fn floor(values: Lanes) -> Lanes {
    let truncated = values.fast_trunc_int().round_float();
    truncated - (values.simd_lt(truncated) & Lanes::ONE)
}

/// Clamps to [0, 1].
#[inline(always)]
pub fn saturate(values: Lanes) -> Lanes {
    values.fast_max(Lanes::ZERO).fast_min(Lanes::ONE)
}

/// For each lane, the cell at a row-major index and those to its right, below it, and both.
///
/// # Panics
///
/// If one of them lies beyond the grid's end.
#[inline(always)]
pub fn squares(grid: &Grid<f32>, indices: i32x8) -> [Lanes; 4] {
    let (width, indices) = (grid.size().width, indices.cast_unsigned().to_array());
    let (upper, lower) = (grid.cells(), &grid.cells()[width..]);
    gather(
        #[inline(always)]
        |lane| {
            let left = indices[lane] as usize;
            let (lower, upper) = (&lower[left..left + 2], &upper[left..left + 2]);
            [upper[0], upper[1], lower[0], lower[1]]
        },
    )
}

/// The bilinear mean of [`squares`].
#[inline(always)]
pub fn bilinear([a, b, c, d]: [Lanes; 4], across: Lanes, down: Lanes) -> Lanes {
    let (upper, lower) = (a + (b - a) * across, c + (d - c) * across);
    upper + (lower - upper) * down
}

/// Four numbers from each lane's own place in memory.
#[inline(always)]
pub fn gather(read: impl Fn(usize) -> [f32; 4]) -> [Lanes; 4] {
    let low = f32x4::transpose([read(0).into(), read(1).into(), read(2).into(), read(3).into()]);
    let high = f32x4::transpose([read(4).into(), read(5).into(), read(6).into(), read(7).into()]);
    let join = |part: usize| wide::bytemuck::cast([low[part], high[part]]);
    [join(0), join(1), join(2), join(3)]
}

/// A point, a direction or a colour for each of eight pixels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Triples {
    /// The first components, or red.
    pub x: Lanes,
    /// The second, or green.
    pub y: Lanes,
    /// The third, or blue.
    pub z: Lanes,
}

impl Triples {
    /// The same three numbers in every lane.
    #[inline(always)]
    pub fn splat(value: Vector) -> Self {
        Self { x: value.x.into(), y: value.y.into(), z: value.z.into() }
    }

    /// `start + step * at`.
    #[inline(always)]
    pub fn along(start: Vector, step: Vector, at: Lanes) -> Self {
        Self::splat(start) + Self::splat(step) * at
    }

    /// The value of `read(lane)` in each lane.
    #[inline(always)]
    pub fn gather(read: impl Fn(usize) -> Vector) -> Self {
        let [x, y, z, _] = gather(
            #[inline(always)]
            |lane| {
                let value = read(lane);
                [value.x, value.y, value.z, 0.0]
            },
        );
        Self { x, y, z }
    }

    /// One to eight pixels. The last one fills the spare lanes.
    #[inline(always)]
    pub fn read(pixels: &[[f32; 3]]) -> Self {
        Self::gather(|lane| pixels[lane.min(pixels.len() - 1)].into())
    }

    /// Stores as many lanes as there are pixels, up to eight.
    #[inline(always)]
    pub fn write(self, pixels: &mut [[f32; 3]]) {
        let store = |(lane, pixel): (usize, &mut [f32; 3])| *pixel = self.lane(lane).into();
        match pixels.first_chunk_mut::<LANES>() {
            // Its known length unrolls the loop.
            Some(whole) => whole.iter_mut().enumerate().for_each(store),
            None => pixels.iter_mut().enumerate().for_each(store),
        }
    }

    /// The value in one lane.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vector {
        Vector::new(self.x.as_array()[lane], self.y.as_array()[lane], self.z.as_array()[lane])
    }

    /// Changes each component.
    #[inline(always)]
    pub fn map(self, change: impl Fn(Lanes) -> Lanes) -> Self {
        Self { x: change(self.x), y: change(self.y), z: change(self.z) }
    }

    /// These values where `mask` is set, and `otherwise` elsewhere.
    #[inline(always)]
    pub fn only_where(self, mask: Lanes, otherwise: Self) -> Self {
        self.zip(otherwise, |kept, other| mask.select(kept, other))
    }

    /// From these values at a `share` of 0 to `other` at 1.
    #[inline(always)]
    pub fn lerp(self, other: Self, share: Lanes) -> Self {
        self + (other - self) * share
    }

    /// The length.
    #[inline(always)]
    pub fn norm(self) -> Lanes {
        self.dot(self).sqrt()
    }

    #[inline(always)]
    pub(crate) fn sum(self) -> Lanes {
        self.x + self.y + self.z
    }

    #[inline(always)]
    pub(crate) fn dot(self, other: Self) -> Lanes {
        (self * other).sum()
    }

    #[inline(always)]
    pub(crate) fn cross(self, other: Self) -> Self {
        let (a, b) = (self, other);
        Self { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x }
    }

    #[inline(always)]
    fn zip(self, other: Self, combine: impl Fn(Lanes, Lanes) -> Lanes) -> Self {
        Self { x: combine(self.x, other.x), y: combine(self.y, other.y), z: combine(self.z, other.z) }
    }
}

impl Add for Triples {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, Lanes::add)
    }
}

impl Sub for Triples {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, Lanes::sub)
    }
}

/// Component by component.
impl Mul for Triples {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.zip(other, Lanes::mul)
    }
}

impl Mul<Lanes> for Triples {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Lanes) -> Self {
        self.map(|component| component * factor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_pixels_comes_back_as_it_was_read() {
        for count in 1..=LANES {
            let pixels = Vec::from_iter((0..count).map(|at| [0.0, 10.0, 20.0].map(|start| start + at as f32)));
            let mut copy = vec![[0.0; 3]; count];
            Triples::read(&pixels).write(&mut copy);
            assert_eq!(copy, pixels);
        }
    }

    #[test]
    fn floor_rounds_down_on_both_sides_of_zero() {
        let values = [-2.0, -1.5, -1e-9, 0.0, 0.99, 1.0, 7.5, 1e6];
        assert_eq!(floor(values.into()).to_array(), values.map(f32::floor));
    }
}

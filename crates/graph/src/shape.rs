use std::ops::Deref;

use crate::error::require;
use crate::{Region, Result};

const MAX_RANK: usize = 6;
/// 4 GiB of floats: larger values come from a broken model file, not from a detector.
const MAX_ELEMENTS: usize = 1 << 30;

/// The dimensions of a value, without the batch.
///
/// Every value is also a grid of pixels: the last axis holds the channels, the one before it the
/// columns, and all others the rows. A [`Region`] refers to that grid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    dims: [usize; MAX_RANK],
    rank: usize,
}

impl Shape {
    pub fn new(given: &[usize]) -> Result<Self> {
        let rank = given.len();
        let elements = given.iter().fold(1, |n: usize, &dim| n.saturating_mul(dim));
        require!(
            (1..=MAX_RANK).contains(&rank) && (1..=MAX_ELEMENTS).contains(&elements),
            "shape",
            "{given:?} must have 1 to {MAX_RANK} axes and 1 to {MAX_ELEMENTS} elements"
        );
        let mut dims = [0; MAX_RANK];
        dims[..rank].copy_from_slice(given);
        Ok(Self { dims, rank })
    }

    /// The same shape with another length along `axis`.
    pub fn with(self, axis: usize, length: usize) -> Result<Self> {
        let mut dims = self.dims;
        dims[axis] = length;
        Self::new(&dims[..self.rank])
    }

    pub fn elements(self) -> usize {
        self.iter().product()
    }

    pub fn channel_axis(self) -> usize {
        self.rank - 1
    }

    pub fn channels(self) -> usize {
        self[self.channel_axis()]
    }

    /// The number of rows and of columns.
    pub fn grid(self) -> [usize; 2] {
        match &self[..self.channel_axis()] {
            [] => [1, 1],
            [rows @ .., columns] => [rows.iter().product(), *columns],
        }
    }

    /// The rows and columns that an `offset` along `axis` moves by, if that axis is one of the grid's.
    pub fn grid_offset(self, axis: usize, offset: isize) -> [isize; 2] {
        match (self.rank - axis, self.rank) {
            (3, 3) => [offset, 0],
            (2, _) => [0, offset],
            _ => [0, 0],
        }
    }

    pub fn region(self) -> Region {
        let [rows, columns] = self.grid();
        Region::new(0..rows, 0..columns)
    }

    /// The dimensions of a tensor that holds `batch` such values.
    pub fn batched(self, batch: usize) -> Vec<usize> {
        [&[batch], &self[..]].concat()
    }
}

impl Deref for Shape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.dims[..self.rank]
    }
}

impl std::fmt::Debug for Shape {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self[..].fmt(formatter)
    }
}

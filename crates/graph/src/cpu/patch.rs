use std::sync::Arc;

use super::buffer::Pool;
use crate::shape::Shape;
use crate::{Region, Sliding};

type Storage = Arc<dyn AsRef<[f32]> + Send + Sync>;

/// The pixels of a value inside one region, channels last. Outside it the value counts as zero.
#[derive(Clone)]
pub(crate) struct Patch {
    pub region: Region,
    pub channels: usize,
    storage: Storage,
}

/// A patch whose storage has been looked up, for use in inner loops.
#[derive(Clone, Copy)]
pub(super) struct Pixels<'a> {
    pub region: Region,
    pub channels: usize,
    pub values: &'a [f32],
}

impl Patch {
    pub(super) fn new(region: Region, channels: usize, storage: Storage) -> Self {
        Self { region, channels, storage }
    }

    pub(super) fn pixels(&self) -> Pixels<'_> {
        Pixels { region: self.region, channels: self.channels, values: (*self.storage).as_ref() }
    }

    /// The same elements under another shape. The patch must be whole.
    pub(super) fn reshaped(&self, shape: Shape) -> Self {
        Self::new(shape.region(), shape.channels(), self.storage.clone())
    }

    /// A patch that stores at least `region`.
    pub(super) fn covering(&self, region: Region, pool: &Pool) -> Self {
        if self.region.contains(region) { self.clone() } else { self.cut(region, pool) }
    }

    /// A copy that stores exactly `region`.
    pub(super) fn cut(&self, region: Region, pool: &Pool) -> Self {
        let mut buffer = pool.take(region.area() * self.channels);
        if !self.region.contains(region) {
            buffer.fill(0.0);
        }
        self.copy_into(&mut buffer, region, region);
        Self::new(region, self.channels, Arc::new(buffer))
    }

    /// Copies the stored pixels within `part` into `target`, which holds the pixels of `frame`.
    pub(super) fn copy_into(&self, target: &mut [f32], frame: Region, part: Region) {
        let part = part.intersect(self.region);
        let left = part.columns().start;
        for row in part.rows() {
            let run = self.pixels().run(row, left, part.width());
            target[frame.index(row, left) * self.channels..][..run.len()].copy_from_slice(run);
        }
    }

    /// The smallest region outside which it is zero.
    pub(super) fn support(&self) -> Region {
        let (pixels, left) = (self.pixels(), self.region.columns().start);
        let nonzero =
            |values: &[f32]| values.chunks(256).any(|chunk| chunk.iter().fold(false, |any, &x| any | (x != 0.0)));
        let in_row = |row: usize| {
            let run = Some(pixels.run(row, left, self.region.width())).filter(|run| nonzero(run))?;
            let mut run = run.chunks_exact(self.channels);
            let (first, last) = (run.clone().position(nonzero)?, run.rposition(nonzero)?);
            Some(Region::new(row..row + 1, left + first..left + last + 1))
        };
        self.region.rows().filter_map(in_row).fold(Region::EMPTY, Region::union)
    }
}

impl<'a> Pixels<'a> {
    /// `count` neighbouring pixels of one row.
    #[inline(always)]
    pub fn run(self, row: usize, column: usize, count: usize) -> &'a [f32] {
        &self.values[self.region.index(row, column) * self.channels..][..count * self.channels]
    }

    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> &'a [f32] {
        self.run(row, column, 1)
    }

    /// Visits the stored pixels that one output's kernel reads, each with the number of its tap.
    #[inline(always)]
    pub fn under_kernel(self, sliding: Sliding, row: usize, column: usize, mut visit: impl FnMut(usize, &'a [f32])) {
        let (tap_rows, top) = sliding.taps_on(0, row, self.region.rows());
        let (tap_columns, left) = sliding.taps_on(1, column, self.region.columns());
        for (tap_row, row) in tap_rows.zip(top..) {
            for (tap_column, column) in tap_columns.clone().zip(left..) {
                visit(tap_row * sliding.size[1] + tap_column, self.at(row, column));
            }
        }
    }
}

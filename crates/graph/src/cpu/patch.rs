use std::sync::Arc;

use rayon::prelude::*;

use super::ahead::Ahead;
use super::buffer::Pool;
use crate::shape::Shape;
use crate::{Region, Sliding};

/// Floats that are worth a job of their own to copy.
const COPY_BLOCK: usize = 64 << 10;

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

    pub(super) fn empty(channels: usize) -> Self {
        Self::new(Region::EMPTY, channels, Arc::new([]))
    }

    pub(super) fn pixels(&self) -> Pixels<'_> {
        Pixels { region: self.region, channels: self.channels, values: (*self.storage).as_ref() }
    }

    /// The same elements under another shape. The patch must be whole.
    pub(super) fn reshaped(&self, shape: Shape) -> Self {
        Self::new(shape.region(), shape.channels(), self.storage.clone())
    }

    /// The same pixels in the same order, as those of another region of equal area.
    pub(super) fn moved_to(&self, region: Region) -> Self {
        Self { region, ..self.clone() }
    }

    /// One patch from `parts` that together cover `region`.
    pub(super) fn joined(parts: &[&Self], region: Region, pool: &Pool) -> Self {
        let mut buffer = pool.take(region.area() * parts[0].channels);
        parts.iter().for_each(|part| part.pixels().copy_into(&mut buffer, region, region));
        Self::new(region, parts[0].channels, Arc::new(buffer))
    }

    /// A patch that stores at least `region`.
    pub(super) fn covering(&self, region: Region, pool: &Pool) -> Self {
        if self.region.contains(region) { self.clone() } else { self.pixels().cut(region, pool) }
    }
}

impl<'a> Pixels<'a> {
    /// A copy that stores exactly `region`.
    pub fn cut(self, region: Region, pool: &Pool) -> Patch {
        let mut buffer = pool.take(region.area() * self.channels);
        if !self.region.contains(region) {
            buffer.par_chunks_mut(COPY_BLOCK).for_each(|block| block.fill(0.0));
        }
        self.copy_into(&mut buffer, region, region);
        Patch::new(region, self.channels, Arc::new(buffer))
    }

    /// A patch of `region` in memory of its own, with the pixels of `parts` and otherwise zeros.
    pub fn owned(self, region: Region, parts: &[Region]) -> Patch {
        let mut values = vec![0.0; region.area() * self.channels];
        parts.iter().for_each(|&part| self.copy_into(&mut values, region, part));
        Patch::new(region, self.channels, Arc::new(values))
    }

    /// Copies the stored pixels within `part` into `target`, which holds the pixels of `frame`.
    pub fn copy_into(self, target: &mut [f32], frame: Region, part: Region) {
        let part = part.intersect(self.region);
        if part.is_empty() {
            return;
        }
        let (top, left, stride) = (part.rows().start, part.columns().start, frame.width() * self.channels);
        let rows = target[frame.index(top, left) * self.channels..].par_chunks_mut(stride).zip(part.rows());
        rows.with_min_len(COPY_BLOCK.div_ceil(stride)).for_each(|(target, row)| {
            copy_long(self.run(row, left, part.width()), target);
        });
    }

    /// The smallest region outside which it is zero.
    pub fn support(self) -> Region {
        let (left, width) = (self.region.columns().start, self.region.width());
        let in_row = |row: usize| {
            let run = self.run(row, left, width);
            let chunks = || run.chunks(256).enumerate();
            let any = |(_, chunk): &(usize, &[f32])| chunk.iter().fold(false, |any, &x| any | (x != 0.0));
            let ((head_index, head), (tail_index, tail)) = (chunks().find(any)?, chunks().rfind(any)?);
            let first = (head_index * 256 + head.iter().position(|&x| x != 0.0)?) / self.channels;
            let last = (tail_index * 256 + tail.iter().rposition(|&x| x != 0.0)?) / self.channels;
            Some(Region::new(row..row + 1, left + first..left + last + 1))
        };
        let ends =
            self.region.rows().find_map(in_row).and_then(|top| Some((top, self.region.rows().rev().find_map(in_row)?)));
        let mut support = ends.map_or(Region::EMPTY, |(top, bottom)| top.union(bottom));
        for row in support.rows() {
            if support.width() == width {
                break;
            }
            support = support.union(in_row(row).unwrap_or(Region::EMPTY));
        }
        support
    }

    /// `count` neighbouring pixels of one row.
    #[inline(always)]
    pub fn run(self, row: usize, column: usize, count: usize) -> &'a [f32] {
        &self.values[self.region.index(row, column) * self.channels..][..count * self.channels]
    }

    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> &'a [f32] {
        self.run(row, column, 1)
    }

    /// About where `count` pixels of a window lie, from its `first` on.
    pub fn ahead_of_run(self, window: Region, first: usize, count: usize) -> Ahead {
        let (row, column) = window.pixel(first);
        let rest = self.values.get(self.region.index(row, column) * self.channels..).unwrap_or_default();
        Ahead::of(&rest[..rest.len().min(count * self.channels)])
    }

    /// About where the stored pixels of a region lie.
    pub fn ahead(self, region: Region) -> Ahead {
        let region = region.intersect(self.region);
        if region.is_empty() { Ahead::default() } else { self.ahead_of_run(region, 0, region.area()) }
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

/// Copies to the start of `target`, on several threads if that is worth it.
pub(super) fn copy_long(source: &[f32], target: &mut [f32]) {
    match source.len() {
        length @ ..=COPY_BLOCK => target[..length].copy_from_slice(source),
        length => {
            let blocks = target[..length].par_chunks_mut(COPY_BLOCK).zip(source.par_chunks(COPY_BLOCK));
            blocks.for_each(|(to, from)| to.copy_from_slice(from));
        }
    }
}

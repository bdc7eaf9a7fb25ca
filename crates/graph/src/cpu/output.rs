use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::buffer::Pool;
use super::patch::Patch;
use super::pointwise::{Block, Steps};
use super::simd::vectorized;
use crate::Region;

/// Floats in a block of a kernel that does little for each: enough to be worth a job.
pub(super) const LIGHT_BLOCK: usize = 16 << 10;

/// Where a kernel's result goes: it splits the window among threads and applies the node's steps.
pub(super) struct Output<'a> {
    pub pool: &'a Pool,
    pub operations: &'a AtomicU64,
    pub window: Region,
    pub channels: usize,
    pub steps: Steps<'a>,
    /// Receives what the steps set aside.
    pub kept: &'a OnceLock<Patch>,
}

impl Output<'_> {
    /// Notes work that was done.
    pub fn count(&self, multiply_adds: usize) {
        self.operations.fetch_add(2 * multiply_adds as u64, Ordering::Relaxed);
    }

    /// Has `kernel` write blocks of up to `pixels` pixels, each given with the index of its first.
    pub fn by_blocks(&self, pixels: usize, kernel: impl Fn(usize, &mut [f32]) + Sync) -> Patch {
        self.by_unfinished_blocks(pixels, |block| {
            kernel(block.first, block.values);
            self.steps.apply(block);
        })
    }

    /// Like [`Self::by_blocks`], for a kernel that applies the steps itself.
    pub fn by_unfinished_blocks(&self, pixels: usize, kernel: impl Fn(Block) + Sync) -> Patch {
        let take = |region: Region| self.pool.take(region.area() * self.channels);
        let (mut values, mut kept) = (take(self.window), take(self.steps.kept));
        let whole = Block { first: 0, values: &mut values, kept: &mut kept };
        self.steps.split(whole, pixels).into_par_iter().for_each(&kernel);
        _ = self.kept.set(Patch::new(self.steps.kept, self.channels, Arc::new(kept)));
        Patch::new(self.window, self.channels, Arc::new(values))
    }

    /// Has `kernel` write runs of pixels within a row, each given with its row and first column.
    /// Mark it `#[inline(always)]`, and it is compiled for the CPU's widest vectors.
    pub fn by_runs(&self, kernel: impl Fn(usize, usize, &mut [f32]) + Sync) -> Patch {
        self.by_blocks(LIGHT_BLOCK.div_ceil(self.channels), |first, block| {
            vectorized(
                #[inline(always)]
                || {
                    for (row, column, run) in runs(self.window, self.channels, first, block, usize::MAX) {
                        kernel(row, column, run);
                    }
                },
            );
        })
    }

    /// Like [`Self::by_runs`], one pixel at a time.
    pub fn by_pixels(&self, kernel: impl Fn(usize, usize, &mut [f32]) + Sync) -> Patch {
        self.by_runs(
            #[inline(always)]
            |row, first, run| {
                for (column, pixel) in (first..).zip(run.chunks_exact_mut(self.channels)) {
                    kernel(row, column, pixel);
                }
            },
        )
    }
}

/// Splits a block that starts at pixel `first` of `window` into runs within a row, of at most
/// `longest` pixels. Each comes with its row and first column.
#[inline(always)]
pub(super) fn runs(
    window: Region,
    channels: usize,
    first: usize,
    mut block: &mut [f32],
    longest: usize,
) -> impl Iterator<Item = (usize, usize, &mut [f32])> {
    let (mut row, mut column) = window.pixel(first);
    std::iter::from_fn(move || {
        let pixels = (window.columns().end - column).min(longest);
        let length = (pixels * channels).min(block.len());
        let run = (row, column, block.split_off_mut(..length).filter(|run| !run.is_empty())?);
        column += pixels;
        if column == window.columns().end {
            (row, column) = (row + 1, window.columns().start);
        }
        Some(run)
    })
}

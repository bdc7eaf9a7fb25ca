//! NGC on a texel grid, by an exact feature transform.
//!
//! A texel's nearest sample is the nearest of each column's nearest. So two sweeps find each column's nearest sample
//! for every row, and a [`RowSearch`] then picks a column for each texel. All distances are exact integers.

use std::ops::Range;

use candle_core::{DType, Tensor};
use rayon::prelude::*;

use super::envelope::Envelope;
use super::window::Window;
use super::{sampled_indices, squared_radius};
use crate::host::with_slice;
use crate::simd::vectorised;
use crate::{Error, Result};

/// Rows in a thread's task.
const BAND_ROWS: usize = 32;
/// The longest side whose indices fit a `u32`.
const MAX_SIDE: usize = 1 << 16;
/// A row so far off the grid that no radius reaches it.
const FAR: i32 = 4 * MAX_SIDE as i32;

/// NGC (equation 7) on a texture: each trainable texel takes the gradient of the nearest sampled
/// texel if that is within `radius` texels. All other texels get zero.
///
/// - `gradient`: `f32` (height, width, channels). The result has this shape.
/// - `trainable`: `u8` (height, width), nonzero inside the mask K of equation 5.
/// - `sampled`: `u32` (samples), `row * width + column` of each texel that the view read, in any order
///   and with any repeats. Those outside K are ignored.
///
/// This is [`calibrate_points`](crate::calibrate_points) on the centres of the trainable texels. Of
/// several equally near samples, the leftmost and then the topmost gives its gradient.
pub fn calibrate_texels(gradient: &Tensor, trainable: &Tensor, sampled: &Tensor, radius: f32) -> Result<Tensor> {
    let (DType::F32, &[height @ 1..=MAX_SIDE, width @ 1..=MAX_SIDE, channels @ (1..)]) =
        (gradient.dtype(), gradient.dims())
    else {
        let expected = format!("f32 [height, width, channels] with sides from 1 to {MAX_SIDE}");
        return Err(Error::tensor("gradient", expected, gradient));
    };
    if trainable.dtype() != DType::U8 || trainable.dims() != [height, width] {
        return Err(Error::tensor("trainable", format!("u8 [{height}, {width}]"), trainable));
    }
    let mut sampled = sampled_indices(sampled, height * width)?;
    let limit = (squared_radius(radius)? as u64).min((height as u64).pow(2) + (width as u64).pow(2));

    let mut calibrated = vec![0f32; gradient.elem_count()];
    with_slice::<u8, _>(trainable, |trainable| {
        sampled.retain(|&index| trainable[index as usize] != 0);
        with_slice(gradient, |gradient| {
            let margin = (limit.isqrt() as usize).min(height - 1);
            let grid = Grid { width, channels, gradient, trainable, sampled, margin };
            let bands = calibrated.par_chunks_mut(BAND_ROWS * width * channels).enumerate();
            bands.for_each(|(index, band)| match Window::new(limit, width) {
                Some(window) => vectorised(
                    #[inline(always)]
                    || grid.calibrate_band(index * BAND_ROWS, band, window),
                ),
                None => grid.calibrate_band(index * BAND_ROWS, band, Envelope::new(limit, margin)),
            });
            Ok(())
        })
    })?;
    Ok(Tensor::from_vec(calibrated, gradient.shape(), gradient.device())?)
}

/// A way to find, for the texels of one row, the column that holds their nearest sample.
pub(super) trait RowSearch {
    /// `rows_away` is the signed distance from the row to each column's nearest sample. Calls `found(column, source
    /// column)` for each texel with a sample within the radius. The leftmost of equally near ones wins.
    fn search(&mut self, rows_away: &[i32], found: impl FnMut(usize, usize));
}

struct Grid<'a> {
    width: usize,
    channels: usize,
    gradient: &'a [f32],
    trainable: &'a [u8],
    /// In rising order.
    sampled: Vec<u32>,
    /// How many rows up and down the radius reaches.
    margin: usize,
}

impl Grid<'_> {
    /// Fills `band`, which holds whole rows from `top` on and starts as zeros.
    #[inline(always)]
    fn calibrate_band(&self, top: usize, band: &mut [f32], mut search: impl RowSearch) {
        let (row_length, margin) = (self.width * self.channels, self.margin);
        let bottom = top + band.len() / row_length;
        if self.samples_in(top.saturating_sub(margin)..bottom + margin).is_empty() {
            return;
        }

        // For each row of the band and each column, the nearest sampled row at or below it.
        let mut belows = vec![0; (bottom - top) * self.width];
        let mut below = vec![FAR; self.width];
        (bottom..bottom + margin).rev().for_each(|row| self.mark(row, &mut below));
        for (row, saved) in (top..bottom).zip(belows.chunks_mut(self.width)).rev() {
            self.mark(row, &mut below);
            saved.copy_from_slice(&below);
        }

        let mut above = vec![-FAR; self.width];
        (top.saturating_sub(margin)..top).for_each(|row| self.mark(row, &mut above));
        let rows = band.chunks_mut(row_length).zip(belows.chunks_mut(self.width));
        for (row, (calibrated, nearest)) in (top..bottom).zip(rows) {
            self.mark(row, &mut above);
            for (nearest, above) in nearest.iter_mut().zip(&above) {
                let (up, down) = (row as i32 - above, *nearest - row as i32);
                *nearest = if up <= down { -up } else { down };
            }
            match self.channels {
                // A constant length turns each texel's copy into plain moves.
                3 => self.fill_row(row, nearest, &mut search, 3, calibrated),
                channels => self.fill_row(row, nearest, &mut search, channels, calibrated),
            }
        }
    }

    fn samples_in(&self, rows: Range<usize>) -> &[u32] {
        let first = |row| self.sampled.partition_point(|&index| (index as usize) < row * self.width);
        &self.sampled[first(rows.start)..first(rows.end)]
    }

    /// Records `row` in each column where it has a sample.
    fn mark(&self, row: usize, columns: &mut [i32]) {
        for &index in self.samples_in(row..row + 1) {
            columns[index as usize - row * self.width] = row as i32;
        }
    }

    #[inline(always)]
    fn fill_row(&self, row: usize, rows_away: &[i32], search: &mut impl RowSearch, channels: usize, out: &mut [f32]) {
        let Self { width, gradient, .. } = *self;
        let trainable = &self.trainable[row * width..][..width];
        search.search(
            rows_away,
            #[inline(always)]
            |column, source_column| {
                if trainable[column] != 0 {
                    let source = (row as i32 + rows_away[source_column]) as usize * width + source_column;
                    out[column * channels..][..channels].copy_from_slice(&gradient[source * channels..][..channels]);
                }
            },
        );
    }
}

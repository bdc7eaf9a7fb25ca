//! NGC on a texel grid, by an exact feature transform whose cost does not grow with the radius.
//!
//! A texel's nearest sample is the nearest of each column's nearest. So two sweeps find each column's
//! nearest sample for every row, and then each row is shared out among those within the radius, as in
//! the lower envelope of Meijster's distance transform. All distances are exact integers.

use std::ops::Range;

use candle_core::{DType, Tensor};
use rayon::prelude::*;

use super::{sampled_indices, squared_radius};
use crate::host::with_slice;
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
    let reach = disc_half_widths(squared_radius(radius)?, height, width);

    let mut calibrated = vec![0f32; gradient.elem_count()];
    with_slice::<u8, _>(trainable, |trainable| {
        sampled.retain(|&index| trainable[index as usize] != 0);
        with_slice(gradient, |gradient| {
            let grid = Grid { width, channels, gradient, trainable, sampled, reach };
            let bands = calibrated.par_chunks_mut(BAND_ROWS * width * channels).enumerate();
            bands.for_each(|(index, band)| grid.calibrate_band(index * BAND_ROWS, band));
            Ok(())
        })
    })?;
    Ok(Tensor::from_vec(calibrated, gradient.shape(), gradient.device())?)
}

/// How many columns a disc reaches to each side, 0, 1, 2, ... rows from its centre.
fn disc_half_widths(squared_radius: f64, height: usize, width: usize) -> Vec<i64> {
    let limit = (squared_radius as u64).min((height as u64).pow(2) + (width as u64).pow(2));
    (0..height as u64).map_while(|rows| Some(limit.checked_sub(rows * rows)?.isqrt() as i64)).collect()
}

struct Grid<'a> {
    width: usize,
    channels: usize,
    gradient: &'a [f32],
    trainable: &'a [u8],
    /// In rising order.
    sampled: Vec<u32>,
    /// See [`disc_half_widths`].
    reach: Vec<i64>,
}

/// A sample that is the nearest one to a stretch of the current row.
#[derive(Clone, Copy)]
struct Site {
    column: i64,
    /// Its row, less the current one.
    rows_away: i64,
    /// Where its stretch begins. It ends where the next site's begins.
    first_column: i64,
}

impl Site {
    /// The first column that is nearer to `self` than to a site on its `left`.
    fn overtakes(self, left: Site) -> i64 {
        let height = |site: Site| site.column.pow(2) + site.rows_away.pow(2);
        (height(self) - height(left)).div_euclid(2 * (self.column - left.column)) + 1
    }
}

impl Grid<'_> {
    /// Fills `band`, which holds whole rows from `top` on and starts as zeros.
    fn calibrate_band(&self, top: usize, band: &mut [f32]) {
        let row_length = self.width * self.channels;
        let bottom = top + band.len() / row_length;
        let margin = self.reach.len() - 1;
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
        let mut sites = Vec::new();
        (top.saturating_sub(margin)..top).for_each(|row| self.mark(row, &mut above));
        let rows = band.chunks_mut(row_length).zip(belows.chunks_mut(self.width));
        for (row, (calibrated, nearest)) in (top..bottom).zip(rows) {
            self.mark(row, &mut above);
            for (nearest, above) in nearest.iter_mut().zip(&above) {
                let (up, down) = (row as i32 - above, *nearest - row as i32);
                *nearest = if up <= down { -up } else { down };
            }
            self.find_sites(nearest, &mut sites);
            match self.channels {
                // A constant length turns each texel's copy into plain moves.
                3 => self.fill_row(row, &sites, 3, calibrated),
                channels => self.fill_row(row, &sites, channels, calibrated),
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

    /// Shares out a row, from the signed distance to each column's nearest sample.
    fn find_sites(&self, rows_away: &[i32], sites: &mut Vec<Site>) {
        sites.clear();
        for (column, &rows_away) in (0..).zip(rows_away) {
            if rows_away.unsigned_abs() as usize >= self.reach.len() {
                continue;
            }
            let mut site = Site { column, rows_away: rows_away.into(), first_column: 0 };
            while let Some(&left) = sites.last() {
                let first_column = site.overtakes(left);
                if first_column > left.first_column {
                    site.first_column = first_column;
                    break;
                }
                sites.pop();
            }
            sites.push(site);
        }
    }

    #[inline(always)]
    fn fill_row(&self, row: usize, sites: &[Site], channels: usize, calibrated: &mut [f32]) {
        let width = self.width as i64;
        let trainable = &self.trainable[row * self.width..][..self.width];
        let mut stretch_end = width;
        for site in sites.iter().rev() {
            let reach = self.reach[site.rows_away.unsigned_abs() as usize];
            let start = site.first_column.max(site.column - reach);
            let end = stretch_end.min(site.column + reach + 1);
            stretch_end = stretch_end.min(site.first_column);

            let source = ((row as i64 + site.rows_away) * width + site.column) as usize;
            let value = &self.gradient[source * channels..][..channels];
            for column in start as usize..end as usize {
                if trainable[column] != 0 {
                    calibrated[column * channels..][..channels].copy_from_slice(value);
                }
            }
        }
    }
}

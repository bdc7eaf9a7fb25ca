//! Cuts a picture into small tiles, and finds the seeds that can matter to each.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::check_range;
use crate::{Edges, MAX_SIDE, Result};

/// Pixels along a tile's side.
pub(crate) const SIDE: usize = 8;

/// Rows in one parallel job. It is fixed, so that sums do not depend on the number of threads.
const BAND: usize = 4 * SIDE;

/// A value for each pixel of a tile, row by row.
pub(crate) type Plane<T> = [T; SIDE * SIDE];

/// A rectangle of pixels: its columns, then its rows.
type Block = [Range<usize>; 2];

/// Seeds over a grid of pixels.
pub(crate) struct Tiling {
    pub size: [usize; 2],
    pub seeds: Vec<[f64; 2]>,
    edges: Edges,
    /// A seed matters to a pixel if it is at most this much further away than the nearest seed.
    margin: f64,
}

/// Up to `SIDE` x `SIDE` pixels of a band.
pub(crate) struct Tile<'a> {
    tiling: &'a Tiling,
    block: Block,
    /// The pixels' centres along each axis. A tile cut off by the picture's side repeats its last one.
    centres: [[f64; SIDE]; 2],
    /// The seeds that can matter, in ascending order. Never empty.
    pub seeds: &'a [usize],
}

impl Tiling {
    pub fn new(size: [usize; 2], seeds: &[[f32; 2]], edges: Edges, margin: f64) -> Result<Self> {
        check_range("width", size[0], 1..=MAX_SIDE)?;
        check_range("height", size[1], 1..=MAX_SIDE)?;
        Ok(Self { size, seeds: edges.place(seeds), edges, margin })
    }

    /// The number of pixels in each band but the last.
    pub fn band_len(&self) -> usize {
        BAND * self.size[0]
    }

    /// A row-major picture. Each band gets a painter of its own, which gives a tile's red, green and blue.
    pub fn paint<T, P>(&self, painter: impl Fn() -> P + Sync) -> Vec<T>
    where
        T: Copy + Default + Send,
        P: FnMut(&Tile) -> [Plane<T>; 3],
    {
        let mut picture = vec![T::default(); self.size[0] * self.size[1] * 3];
        picture.as_chunks_mut().0.par_chunks_mut(self.band_len()).enumerate().for_each(|(band, pixels)| {
            let mut painter = painter();
            self.visit(band, |tile| {
                let [red, green, blue] = painter(tile);
                for (in_tile, in_band) in tile.rows() {
                    for (at, pixel) in in_tile.zip(&mut pixels[in_band]) {
                        *pixel = [red[at], green[at], blue[at]];
                    }
                }
            });
        });
        picture
    }

    /// Visits the tiles of one band, in a fixed order.
    pub fn visit(&self, band: usize, mut visit: impl FnMut(&Tile)) {
        let block = [0..self.size[0], band * BAND..self.size[1].min((band + 1) * BAND)];
        self.descend(block, &mut (0..self.seeds.len()).collect(), 0, &mut visit);
    }

    /// Halves the block until it is a tile. `stack[from..]` holds the seeds that can matter to its parent.
    fn descend(&self, block: Block, stack: &mut Vec<usize>, from: usize, visit: &mut impl FnMut(&Tile)) {
        let kept = stack.len();
        self.cull(&block, stack, from);
        let axis = usize::from(block[1].len() > block[0].len());
        let Range { start, end } = block[axis];
        if end - start <= SIDE {
            let centres = [0, 1].map(|axis| {
                std::array::from_fn(|i| self.centre(axis, (block[axis].start + i).min(block[axis].end - 1)))
            });
            visit(&Tile { tiling: self, block, centres, seeds: &stack[kept..] });
        } else {
            let middle = start + ((end - start) / 2).next_multiple_of(SIDE);
            for part in [start..middle, middle..end] {
                let mut half = block.clone();
                half[axis] = part;
                self.descend(half, stack, kept, visit);
            }
        }
        stack.truncate(kept);
    }

    fn centre(&self, axis: usize, pixel: usize) -> f64 {
        (pixel as f64 + 0.5) / self.size[axis] as f64
    }

    /// Pushes those of `stack[from..]` that can matter to the block.
    ///
    /// Take any seed r; the one nearest to the block's middle drops the most. No pixel's nearest seed is further than
    /// r, so seed s cannot matter where d_s > d_r + m, for the margin m. Squared, that is d_s² - d_r² > m (2 d_r + m).
    /// - The right side is largest at the corner furthest from r.
    /// - The left side is a sum over the axes. With s, r and the pixel t measured from the middle, and |t| <= h, each
    ///   term is (s - t)² - (r - t)² = s² - r² - 2 t (s - r) >= s² - r² - 2 h |s - r|.
    ///
    /// On a torus, holding r to one of its copies only overstates d_r. The copy of s that is nearest to a pixel is,
    /// on each axis, one of the two around the middle, so the smaller of their terms counts.
    fn cull(&self, block: &Block, stack: &mut Vec<usize>, from: usize) {
        let ends = [0, 1].map(|axis| (self.centre(axis, block[axis].start), self.centre(axis, block[axis].end - 1)));
        let middle = ends.map(|(first, last)| (first + last) / 2.0);
        let half = ends.map(|(first, last)| (last - first) / 2.0);
        let offset = |seed: usize| {
            let [x, y] = self.seeds[seed];
            [self.edges.offset(middle[0], x), self.edges.offset(middle[1], y)]
        };
        // Neither loop branches on its data, which no processor could predict. Squares order as their bits do.
        let by_distance = |&seed: &usize| {
            let [x, y] = offset(seed);
            u128::from((x * x + y * y).to_bits()) << 64 | seed as u128
        };
        let r = offset(stack[from..].iter().map(by_distance).min().unwrap_or_default() as usize);
        let furthest = ((r[0].abs() + half[0]).powi(2) + (r[1].abs() + half[1]).powi(2)).sqrt();
        let limit = self.margin * (2.0 * furthest + self.margin);
        let least_term = |axis: usize, s: f64| {
            let term = |s: f64| s * s - r[axis] * r[axis] - 2.0 * half[axis] * (s - r[axis]).abs();
            match self.edges {
                Edges::Open => term(s),
                Edges::Seamless => term(s).min(term(s - 1f64.copysign(s))),
            }
        };
        let (copy, mut end) = (stack.len(), stack.len());
        stack.extend_from_within(from..);
        for at in copy..stack.len() {
            let [x, y] = offset(stack[at]);
            stack[end] = stack[at];
            end += usize::from(least_term(0, x) + least_term(1, y) <= limit);
        }
        stack.truncate(end);
    }
}

impl Tile<'_> {
    /// Where each row lies in a [`Plane`], and in the band's pixels.
    pub fn rows(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let [columns, rows] = &self.block;
        rows.clone().enumerate().map(|(i, row)| {
            let start = row % BAND * self.tiling.size[0];
            (i * SIDE..i * SIDE + columns.len(), start + columns.start..start + columns.end)
        })
    }

    /// The steps to a seed: along x from each column, and along y from each row.
    #[inline(always)]
    pub fn offsets(&self, seed: usize) -> [[f64; SIDE]; 2] {
        let mut offsets = self.centres;
        for (offsets, coordinate) in offsets.iter_mut().zip(self.tiling.seeds[seed]) {
            for offset in offsets {
                *offset = self.tiling.edges.offset(*offset, coordinate);
            }
        }
        offsets
    }

    /// The square of each pixel's distance to a seed.
    #[inline(always)]
    pub fn squared_distances(&self, seed: usize) -> Plane<f64> {
        let [across, down] = self.offsets(seed);
        let mut squares = [0.0; _];
        for (row, y) in squares.as_chunks_mut::<SIDE>().0.iter_mut().zip(down) {
            for (square, x) in row.iter_mut().zip(across) {
                *square = x * x + y * y;
            }
        }
        squares
    }

    /// Each pixel's nearest seed; the first of those that tie.
    pub fn nearest(&self) -> Plane<usize> {
        let (mut nearest, mut least) = ([self.seeds[0]; _], self.squared_distances(self.seeds[0]));
        for &seed in &self.seeds[1..] {
            for ((nearest, least), square) in nearest.iter_mut().zip(&mut least).zip(self.squared_distances(seed)) {
                if square < *least {
                    (*nearest, *least) = (seed, square);
                }
            }
        }
        nearest
    }
}

//! Dense matrix products, a panel of columns at a time.

use super::{Halves, Kernels, LANES, Rows, streams};
use crate::cpu::ahead::Ahead;
use crate::cpu::buffer::Pool;

/// The vectors across the widest panel.
const VECTORS: usize = 4;

/// How a factor's entries are cut to 16 bits.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::cpu) enum Format {
    /// Each entry keeps 8 significant bits.
    Bfloat,
    /// Each row on the left and column on the right is [scaled](Kernels::quantize) to whole numbers. That keeps
    /// 3 to 5 more bits of a typical entry, which makes up for the way that Winograd's transforms amplify rounding.
    Integer,
}

/// Right-hand factors of one shape, each as `[panel][pair of rows][column][2]`. They lie in the order of their
/// use, so that each panel can be fetched from memory while the one before it is multiplied.
pub(in crate::cpu) struct Panels {
    kernels: Kernels,
    format: Format,
    values: Halves,
    /// For [`Format::Integer`], each column's unit.
    units: Vec<f32>,
    segments: usize,
    /// The pairs of rows in a segment. An odd one ends with a row of zeros.
    pairs: usize,
    columns: usize,
}

/// Some columns of a right-hand factor.
#[derive(Clone, Copy)]
pub(super) struct Panel<'a> {
    pub format: Format,
    pub values: &'a [u16],
    pub units: &'a [f32],
    pub segments: usize,
    pub pairs: usize,
    pub columns: usize,
}

impl Panels {
    /// Room for `count` factors, whose rows are `segments` of `length` each.
    pub fn new(
        kernels: Kernels,
        format: Format,
        count: usize,
        [segments, length]: [usize; 2],
        columns: usize,
        pool: &Pool,
    ) -> Self {
        let (pairs, padded) = (length.div_ceil(2), columns.next_multiple_of(LANES));
        let values = Halves::take(count * segments * pairs * 2 * padded, pool);
        Self { kernels, format, values, units: vec![0.0; count * padded], segments, pairs, columns }
    }

    /// Sets the factor with this number.
    pub fn set(&mut self, factor: usize, row_major: &[f32], pool: &Pool) {
        let (columns, depth, segments) = (self.columns, self.depth(), self.segments);
        let (start, mut rounded) = (factor * columns.next_multiple_of(LANES), Halves::take(row_major.len(), pool));
        let rounded = &mut rounded[..row_major.len()];
        match self.format {
            Format::Bfloat => self.kernels.round(row_major, rounded),
            Format::Integer => quantize_columns(row_major, rounded, &mut self.units[start..][..columns]),
        }
        for (first, width) in spans(columns) {
            let panel = &mut self.values[(start + first) * depth..][..width * depth];
            for (segment, rows) in
                panel.chunks_mut(panel.len() / segments).zip(rounded.chunks(rounded.len() / segments))
            {
                self.kernels.interleave(&rows[first..], columns, width.min(columns - first), segment);
            }
        }
    }

    /// The rows of a factor, with their padding.
    pub fn depth(&self) -> usize {
        self.segments * self.pairs * 2
    }

    pub fn kernels(&self) -> Kernels {
        self.kernels
    }

    /// Fills the row-major `product` of `rows` and the factor with this number, and fetches what lies `ahead`.
    pub fn multiply(&self, factor: usize, rows: Rows, product: &mut [f32], ahead: impl Iterator<Item = Ahead> + Clone) {
        let &Self { format, segments, pairs, columns, .. } = self;
        let count = spans(columns).count();
        for (index, (first, width)) in spans(columns).enumerate() {
            let start = factor * columns.next_multiple_of(LANES) + first;
            let values = &self.values[start * self.depth()..][..width * self.depth()];
            let units = &self.units[start..][..width];
            let panel = Panel { format, values, units, segments, pairs, columns: width.min(columns - first) };
            let ahead = streams(values, ahead.clone(), index, count);
            self.kernels.multiply(rows, panel, &mut product[first..], columns, ahead);
        }
    }
}

/// The first column and the padded width of each panel. They are about equally wide, as narrow ones are slow.
fn spans(columns: usize) -> impl Iterator<Item = (usize, usize)> {
    let vectors = columns.div_ceil(LANES);
    let width = vectors.div_ceil(vectors.div_ceil(VECTORS)) * LANES;
    (0..columns).step_by(width).map(move |first| (first, width.min(vectors * LANES - first)))
}

/// The length that a row or column of integers is given. Rounding adds at most half the root of its number of
/// entries. So an entry fits in 16 bits and, by Cauchy and Schwarz, no sum of products leaves 32.
pub(super) const INTEGER_LENGTH: f32 = 32_000.0;

/// What [`Kernels::quantize`] does to a row, for each column of a matrix.
fn quantize_columns(row_major: &[f32], integers: &mut [u16], units: &mut [f32]) {
    let mut squares = vec![0.0; units.len()];
    for row in row_major.chunks(units.len()) {
        squares.iter_mut().zip(row).for_each(|(sum, &entry)| *sum += f64::from(entry) * f64::from(entry));
    }
    for (unit, sum) in units.iter_mut().zip(squares) {
        *unit = (sum.sqrt() as f32 / INTEGER_LENGTH).clamp(f32::MIN_POSITIVE, f32::INFINITY);
    }
    /// Adding this leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    for (row, integers) in row_major.chunks(units.len()).zip(integers.chunks_mut(units.len())) {
        for ((integer, entry), unit) in integers.iter_mut().zip(row).zip(&*units) {
            *integer = (entry / unit + ROUNDER).to_bits() as u16;
        }
    }
}

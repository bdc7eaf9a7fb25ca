//! Products of two computed matrices, as in attention.

use super::rows::Rounded;
use super::{Format, Kernels, Panels};
use crate::cpu::ahead::Ahead;
use crate::cpu::buffer::{Buffer, Pool};
use crate::cpu::output::Output;
use crate::cpu::patch::Patch;

/// Each row of the pixel grid is one matrix.
pub(in crate::cpu) fn matmul(kernels: Kernels, factors: [&Patch; 2], transposed: [bool; 2], output: Output) -> Patch {
    let (rows, columns, pool) = (output.window.width(), output.channels, output.pool);
    output.count(factors[0].pixels().values.len() * columns);
    output.by_blocks(rows, |first, product| {
        let [left, right] = [0, 1].map(|place| {
            let pixels = factors[place].pixels();
            let values = pixels.run(first / rows, 0, pixels.region.width());
            Matrix { values, stored_columns: pixels.channels, transposed: transposed[place] }
        });
        if !transposed[0] || rows <= columns {
            return multiply(kernels, [left, right], columns, product, pool);
        }
        // Transposing is slow, so it is done to the smaller factor and the product.
        let mut flipped = pool.take(product.len());
        let factors = [right, left].map(|matrix| Matrix { transposed: !matrix.transposed, ..matrix });
        multiply(kernels, factors, rows, &mut flipped, pool);
        transpose(&flipped, rows, product);
    })
}

#[derive(Clone, Copy)]
struct Matrix<'a> {
    values: &'a [f32],
    stored_columns: usize,
    transposed: bool,
}

impl Matrix<'_> {
    /// A row-major copy, if it is not stored so.
    fn reordered(self, pool: &Pool) -> Option<Buffer> {
        self.transposed.then(|| {
            let mut copy = pool.take(self.values.len());
            transpose(self.values, self.stored_columns, &mut copy);
            copy
        })
    }
}

fn multiply(kernels: Kernels, factors: [Matrix; 2], columns: usize, product: &mut [f32], pool: &Pool) {
    let copies = factors.map(|matrix| matrix.reordered(pool));
    let [left, right] = [0, 1].map(|place| copies[place].as_deref().unwrap_or(factors[place].values));
    let (rows, depth) = (product.len() / columns, right.len() / columns);
    let mut panels = Panels::new(kernels, Format::Bfloat, 1, [1, depth], columns, pool);
    panels.set(0, right, pool);
    let mut rounded = Rounded::matrix(rows, depth, pool);
    kernels.round_rows(left, depth, &mut rounded.values, rounded.segment_stride);
    let next_factors = factors.iter().map(|matrix| Ahead::of(matrix.values).next());
    panels.multiply(0, rounded.rows(), product, next_factors);
}

fn transpose(row_major: &[f32], columns: usize, target: &mut [f32]) {
    for (column, line) in target.chunks_exact_mut(row_major.len() / columns).enumerate() {
        line.iter_mut().zip(row_major.chunks_exact(columns)).for_each(|(to, row)| *to = row[column]);
    }
}

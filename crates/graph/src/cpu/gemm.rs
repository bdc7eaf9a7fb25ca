//! Matrix products, on rten-gemm.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;

use super::output::Output;
use super::patch::Patch;

thread_local! {
    static GEMM: GemmExecutor = GemmExecutor::new();
}

/// The rows of the GEMM's register tile. Blocks are multiples of it, so that none is left partial.
pub(super) const TILE_ROWS: usize = 6;

/// A right-hand factor in the GEMM's own layout.
pub(super) struct Weights(PackedBMatrix<f32>);

impl Weights {
    pub fn new(row_major: &[f32], columns: usize) -> Self {
        let matrix = Matrix::from_data([row_major.len() / columns, columns], row_major);
        Self(GEMM.with(|gemm| gemm.prepack_b(matrix)))
    }

    /// Fills `product` from the left-hand rows that start every `stride` floats of `rows`.
    pub fn multiply(&self, rows: &[f32], stride: usize, product: &mut [f32]) {
        let dims = [product.len() / self.0.cols(), self.0.rows()];
        let left =
            Matrix::from_slice_with_strides(dims, rows, [stride, 1]).expect("a left-hand row for each product row");
        multiply(left, GemmInputB::Packed(&self.0), product);
    }
}

fn multiply(left: Matrix, right: GemmInputB<f32>, product: &mut [f32]) {
    GEMM.with(|gemm| gemm.gemm(product, GemmInputA::Unpacked(left), right, GemmOptions::default()))
        .expect("the builder has checked the shapes");
}

/// Each row of the pixel grid is one matrix.
pub(super) fn matmul(factors: [&Patch; 2], transposed: [bool; 2], output: Output) -> Patch {
    let rows = output.window.width();
    output.count(factors[0].pixels().values.len() * output.channels);
    output.by_blocks(rows, |first, product| {
        let [left, right] = [0, 1].map(|place| {
            let pixels = factors[place].pixels();
            let width = pixels.region.width();
            let matrix = Matrix::from_data([width, pixels.channels], pixels.run(first / rows, 0, width));
            if transposed[place] { matrix.transposed() } else { matrix }
        });
        if !transposed[0] || rows <= output.channels {
            return multiply(left, GemmInputB::Unpacked(right), product);
        }
        // A transposed left factor is slow to pack, so the smaller one takes that place.
        let mut transpose = output.pool.take(product.len());
        multiply(right.transposed(), GemmInputB::Unpacked(left.transposed()), &mut transpose);
        for (row, values) in product.chunks_exact_mut(output.channels).enumerate() {
            values.iter_mut().zip(transpose[row..].iter().step_by(rows)).for_each(|(to, from)| *to = *from);
        }
    })
}

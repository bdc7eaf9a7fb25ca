//! The fast executor.
//!
//! Every kernel is asked for a block of its output at a time, small enough to stay in cache for the
//! node's pointwise steps. No sum is ever split between threads, so results do not depend on them.

mod activation;
mod ahead;
mod buffer;
mod conv;
mod depthwise;
mod gemm;
mod layout;
mod memory;
mod normalize;
mod output;
mod patch;
mod points;
mod pointwise;
mod reduced;
mod resample;
mod select;
mod simd;
mod sparse;
mod spatial;
mod winograd;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use candle_core::{Device, Storage, Tensor};
use rayon::prelude::*;

use self::buffer::Pool;
use self::conv::{Algorithm, Packed};
pub(crate) use self::memory::Memory;
use self::output::Output;
use self::patch::{Patch, Pixels};
use self::pointwise::Steps;
use self::reduced::Kernels;
use self::select::Points;
use crate::filter::Prepared;
use crate::graph::{Node, Op};
use crate::program::{Backend, Program};
use crate::shape::Shape;
use crate::{Filter, Region, Result, Sliding, Surroundings, windows};

#[derive(Clone)]
pub(crate) struct Cpu {
    pool: Pool,
    filters: Arc<Prepared<Algorithm, Arc<Packed>>>,
    operations: Arc<AtomicU64>,
    /// The kernels for products in reduced precision, if it is to use them.
    reduced: Option<Kernels>,
}

impl Cpu {
    pub fn new() -> Self {
        Self { pool: Pool::default(), filters: Arc::new(Prepared::new()), operations: Arc::default(), reduced: None }
    }

    /// A twin that shares its memory and multiplies in reduced precision, if this processor gains by that.
    pub fn reduced(&self) -> Option<Self> {
        Some(Self { reduced: Some(Kernels::detect()?), ..self.clone() })
    }

    pub fn operations(&self) -> u64 {
        self.operations.load(Ordering::Relaxed)
    }

    fn packed(&self, filter: &Filter, sliding: Sliding, reduced: Option<Kernels>) -> Arc<Packed> {
        let algorithm = Algorithm::choose(filter, sliding, reduced);
        self.filters.get(filter, algorithm, || Arc::new(Packed::new(filter, algorithm)))
    }

    /// Computes one item of the batch, and what the node keeps. Each operand covers all that the window reads of it.
    fn compute(&self, node: &Node, operands: &[Patch], window: Region, kept: Region) -> (Patch, Patch) {
        let (inputs, step_operands) = operands.split_at(node.inputs.len());
        let (steps, channels) = (Steps::new(node, step_operands, window, kept), node.shape.channels());
        let Self { pool, operations, .. } = self;
        let kept = OnceLock::new();
        let result = self.operate(node, inputs, Output { pool, operations, window, channels, steps, kept: &kept });
        (result, kept.into_inner().unwrap_or_else(|| Patch::empty(channels)))
    }

    /// Like [`Self::compute`]. Kernels work row by row, and a value of many axes may have only a few numbers in each.
    /// So where rows mean nothing and all patches are the window's, it is taken as one long row.
    fn compute_in_line(&self, node: &Node, operands: &[Patch], window: Region, kept: Region) -> (Patch, Patch) {
        let ignores_rows = match node.op {
            Op::Shift { axis, .. } => node.shape.grid_offset(axis, 1) == [0, 0],
            _ => matches!(node.op, Op::Copy | Op::Concat { .. } | Op::Permute(_)),
        };
        let is_aligned = |(patch, (_, read)): (&Patch, _)| patch.region == read;
        if !(ignores_rows
            && [Region::EMPTY, window].contains(&kept)
            && operands.iter().zip(windows::reads(node, window)).all(is_aligned))
        {
            return self.compute(node, operands, window, kept);
        }
        let line = |region: Region| Region::new(0..1, 0..region.area());
        let operands = Vec::from_iter(operands.iter().map(|patch| patch.moved_to(line(patch.region))));
        let (result, earlier) = self.compute(node, &operands, line(window), line(kept));
        (result.moved_to(window), earlier.moved_to(kept))
    }

    fn operate(&self, node: &Node, inputs: &[Patch], output: Output) -> Patch {
        let shape = |place: usize| node.inputs[place].shape;
        // A constant is computed once, so rounding would save nothing. It may be a table of positions.
        let reduced = self.reduced.filter(|_| node.varies);
        match (&node.op, inputs) {
            (Op::Constant(values), _) => Patch::new(node.shape.region(), output.channels, values.clone()),
            (Op::Reshape, [x]) => x.reshaped(node.shape),
            (Op::Copy, [x]) => layout::shift_pixels(x, [0, 0], output),
            (Op::Conv(filter, sliding), _) => self.packed(filter, *sliding, reduced).convolve(inputs, *sliding, output),
            (Op::Fold(sliding), [x]) => spatial::fold(x, *sliding, output),
            (Op::MaxPool(sliding), [x]) => spatial::max_pool(x, *sliding, output),
            (Op::MaxPoolAdjoint(sliding), [dy, x]) => spatial::max_pool_adjoint(dy, x, *sliding, output),
            (Op::Resample(taps), [x]) => resample::resample(x, taps, output),
            (Op::Standardize { epsilon }, [x]) => normalize::standardize(x, *epsilon, output),
            (Op::StandardizeAdjoint { epsilon }, [dy, x]) => normalize::standardize_adjoint(dy, x, *epsilon, output),
            (Op::Softmax, [x]) => normalize::softmax(x, output),
            (Op::SoftmaxAdjoint, [dy, y]) => normalize::softmax_adjoint(dy, y, output),
            (Op::MatMul { transposed }, [a, b]) => match reduced {
                Some(kernels) => reduced::matmul(kernels, [a, b], *transposed, output),
                None => gemm::matmul([a, b], *transposed, output),
            },
            (Op::Rank, [x]) => select::rank(x, output),
            (Op::Sample, [images, at]) => Points::new(at, shape(1), shape(0)).sample(images, output),
            (Op::Scatter, [values, at]) => Points::new(at, shape(1), node.shape).scatter(values, output),
            (Op::PointSlopes, [values, images, at]) => {
                Points::new(at, shape(2), shape(1)).slopes(values, images, output)
            }
            (Op::Permute(axes), [x]) => layout::permute(x, shape(0), axes, output),
            (Op::Concat { axis }, _) if windows::mixes_pixels(node) => {
                layout::concat(inputs, node.shape, *axis, output)
            }
            (Op::Concat { .. }, _) => layout::concat_channels(inputs, output),
            (&Op::Shift { axis, offset }, [x]) if windows::mixes_pixels(node) => {
                layout::shift(x, node.shape, axis, offset, output)
            }
            (&Op::Shift { axis, offset }, [x]) if axis == node.shape.channel_axis() => {
                layout::shift_channels(x, offset, output)
            }
            (&Op::Shift { axis, offset }, [x]) => layout::shift_pixels(x, node.shape.grid_offset(axis, offset), output),
            _ => unreachable!("inputs are given, and the builder fixes each operation's operands"),
        }
    }
}

impl Backend for Cpu {
    type Array = Arc<[Patch]>;

    fn import(&self, tensor: &Tensor, shape: Shape) -> Result<Self::Array> {
        let tensor = tensor.to_device(&Device::Cpu)?.contiguous()?;
        let (storage, layout) = tensor.storage_and_layout();
        let Storage::Cpu(storage) = &*storage else { unreachable!("it has just been moved there") };
        let values = &storage.as_slice::<f32>()?[layout.start_offset()..][..tensor.elem_count()];
        // Most of a gradient is zero, and need not be copied.
        let item = |values| {
            let pixels = Pixels { region: shape.region(), channels: shape.channels(), values };
            pixels.cut(pixels.support(), &self.pool)
        };
        Ok(values.chunks(shape.elements()).map(item).collect())
    }

    fn export(&self, array: &Self::Array, shape: Shape, region: Region) -> Result<Tensor> {
        let mut values = vec![0.0; array.len() * shape.elements()];
        for (patch, item) in array.iter().zip(values.chunks_mut(shape.elements())) {
            patch.pixels().copy_into(item, shape.region(), region);
        }
        Ok(Tensor::from_vec(values, shape.batched(array.len()), &Device::Cpu)?)
    }

    fn zeros(&self, shape: Shape) -> Result<Self::Array> {
        Ok([Patch::empty(shape.channels())].into())
    }

    fn prepare(&self, filter: &Filter, sliding: Sliding) -> Result<()> {
        self.packed(filter, sliding, self.reduced);
        Ok(())
    }

    fn evaluate(&self, node: &Node, operands: &[Self::Array], window: Region) -> Result<Self::Array> {
        self.evaluate_keeping(node, operands, window, Region::EMPTY).map(|[result, _]| result)
    }

    fn evaluate_keeping(
        &self,
        node: &Node,
        operands: &[Self::Array],
        window: Region,
        kept: Region,
    ) -> Result<[Self::Array; 2]> {
        let window = if windows::mixes_pixels(node) { node.shape.region() } else { window };
        let batch = operands.iter().map(|operand| operand.len()).max().unwrap_or(1);
        let item = |index: usize| {
            let covered = |(array, (_, read)): (&Self::Array, _)| array[index % array.len()].covering(read, &self.pool);
            let operands: Vec<_> = operands.iter().zip(windows::reads(node, window)).map(covered).collect();
            self.compute_in_line(node, &operands, window, kept)
        };
        let (results, kept): (Vec<_>, Vec<_>) =
            (0..batch).into_par_iter().map(item).collect::<Vec<_>>().into_iter().unzip();
        Ok([results.into(), kept.into()])
    }

    fn run_within(
        program: &Program<Self>,
        inputs: Vec<Self::Array>,
        wanted: &[Region],
        changing: &[Region],
        surroundings: &Surroundings,
    ) -> Result<Vec<Self::Array>> {
        match inputs[0].len() {
            1 => memory::run(program, inputs, wanted, changing, surroundings),
            _ => program.run(inputs, 0, wanted),
        }
    }

    fn support(&self, array: &Self::Array) -> Region {
        array.iter().map(|patch| patch.pixels().support()).fold(Region::EMPTY, Region::union)
    }

    fn shrink(&self, array: Self::Array, region: Region) -> Self::Array {
        let shrink = |patch: &Patch| match region.intersect(patch.region) {
            kept if 2 * kept.area() < patch.region.area() => patch.pixels().cut(kept, &self.pool),
            _ => patch.clone(),
        };
        array.iter().map(shrink).collect()
    }
}

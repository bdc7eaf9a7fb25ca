//! The plain executor: every operation as dense candle operations, on any device.
//!
//! Only ranking reads values back, so a GPU is otherwise never waited for inside a pass.

mod gather;
mod pointwise;
mod select;

use candle_core::{D, DType, Device, Tensor};

use self::gather::Gatherer;
use self::select::Points;
use crate::filter::Prepared;
use crate::graph::{Node, Op};
use crate::program::Backend;
use crate::shape::Shape;
use crate::{Filter, Region, Result, Sliding};

/// On CUDA, a sum of more terms takes a whole block of threads in place of one.
const SHORT_SUM: usize = 32;

type Fallible<T = Tensor> = candle_core::Result<T>;

pub(crate) struct Candle {
    pub device: Device,
    has_cudnn: bool,
    /// Each filter's matrix, or under `true` its kernel for cuDNN.
    weights: Prepared<bool, std::result::Result<Tensor, String>>,
    gatherer: Gatherer,
}

impl Candle {
    pub fn new(device: Device) -> Self {
        // cuDNN may round its operands to TF32's 10 bits, and candle offers no other way to forbid that.
        let is_exact = std::env::var_os("NVIDIA_TF32_OVERRIDE").is_some_and(|value| value == "0");
        let has_cudnn = cfg!(feature = "cudnn") && device.is_cuda() && is_exact;
        Self { has_cudnn, weights: Prepared::new(), gatherer: Gatherer::new(device.clone()), device }
    }

    /// candle's `conv2d` takes one stride and one padding, and runs a depthwise filter channel by channel.
    fn suits_cudnn(&self, filter: &Filter, sliding: Sliding) -> bool {
        let even = Sliding { size: sliding.size, ..Sliding::square(1, sliding.stride[0], sliding.before[0]) };
        self.has_cudnn && sliding == even && sliding.taps() > 1 && !filter.is_depthwise() && !filter.keeps_ties()
    }

    fn weights(&self, filter: &Filter, sliding: Sliding) -> Fallible {
        let for_cudnn = self.suits_cudnn(filter, sliding);
        let upload = || {
            let matrix = Tensor::from_vec(filter.matrix(), ((), filter.outputs()), &self.device)?;
            if for_cudnn { planar(&matrix, filter) } else { Ok(matrix) }
        };
        let weights = self.weights.get(filter, for_cudnn, || upload().map_err(|error| error.to_string()));
        weights.map_err(candle_core::Error::msg)
    }

    fn operate(&self, node: &Node, inputs: &[Tensor]) -> Fallible {
        let x = match &node.op {
            Op::Constant(values) => return Tensor::from_slice(values, node.shape.batched(1), &self.device),
            _ => &inputs[0],
        };
        let dims = node.shape.batched(x.dim(0)?);
        check_size(&dims)?;
        match &node.op {
            Op::Input | Op::Constant(_) | Op::Copy => Ok(x.clone()),
            Op::Conv(filter, sliding) => self.conv(&Tensor::cat(inputs, D::Minus1)?, filter, *sliding)?.reshape(dims),
            Op::Fold(sliding) => {
                self.gatherer.fold(x, *sliding, node.shape.grid(), node.shape.channels())?.reshape(dims)
            }
            Op::MaxPool(sliding) => largest(&self.pooled(x, *sliding)?)?.reshape(dims),
            Op::MaxPoolAdjoint(sliding) => route(x, &self.pooled(&inputs[1], *sliding)?)?.reshape(dims),
            Op::Resample(taps) => (0..2).try_fold(x.clone(), |x, axis| self.gatherer.resample(&x, taps, axis)),
            Op::Standardize { epsilon } => Ok(standardize(x, *epsilon)?.0),
            Op::StandardizeAdjoint { epsilon } => {
                let (y, deviation) = standardize(&inputs[1], *epsilon)?;
                let along = y.broadcast_mul(&(x * &y)?.mean_keepdim(D::Minus1)?)?;
                (x.broadcast_sub(&x.mean_keepdim(D::Minus1)?)? - along)?.broadcast_div(&deviation)
            }
            Op::Softmax => candle_nn::ops::softmax_last_dim(&x.contiguous()?),
            Op::SoftmaxAdjoint => x.broadcast_sub(&(x * &inputs[1])?.sum_keepdim(D::Minus1)?)? * &inputs[1],
            Op::MatMul { transposed } => {
                let factor = |place: usize| {
                    let value = node.inputs[place];
                    let matrices = inputs[place].reshape(((), value.grid()[1], value.channels()))?.contiguous()?;
                    if transposed[place] { matrices.t() } else { Ok(matrices) }
                };
                factor(0)?.matmul(&factor(1)?)?.reshape(dims)
            }
            Op::Rank => select::rank(x, node.shape.channels()),
            Op::Sample => Points::new(&inputs[1], node.inputs[0].shape)?.sample(x)?.reshape(dims),
            Op::Scatter => Points::new(&inputs[1], node.shape)?.scatter(x)?.reshape(dims),
            Op::PointSlopes => Points::new(&inputs[2], node.inputs[1].shape)?.slopes(x, &inputs[1])?.reshape(dims),
            Op::Reshape => x.reshape(dims),
            Op::Permute(axes) => x.permute([0].into_iter().chain(axes.iter().map(|axis| axis + 1)).collect::<Vec<_>>()),
            Op::Concat { axis } => Tensor::cat(inputs, axis + 1),
            &Op::Shift { axis, offset } => {
                let (axis, before) = (axis + 1, offset.min(0).unsigned_abs());
                let after = dims[axis].saturating_sub(before + x.dim(axis)?);
                x.pad_with_zeros(axis, before, after)?.narrow(axis, offset.max(0) as usize, dims[axis])
            }
        }
    }

    /// The result has the outputs in their order, in any shape.
    fn conv(&self, x: &Tensor, filter: &Filter, sliding: Sliding) -> Fallible {
        let weights = self.weights(filter, sliding)?;
        if self.suits_cudnn(filter, sliding) {
            let planes = x.permute([0, 3, 1, 2])?.contiguous()?;
            return planes.conv2d(&weights, sliding.before[0], sliding.stride[0], 1, 1)?.permute([0, 2, 3, 1]);
        }
        let taps = match sliding {
            Sliding::POINT => x.reshape((1, (), 1, filter.inputs()))?,
            _ => self.gatherer.unfold(x, sliding, 0.0)?,
        };
        match filter.is_depthwise() {
            true => total(&taps.broadcast_mul(&weights)?),
            false => taps.reshape(((), weights.dim(0)?))?.matmul(&weights),
        }
    }

    /// For each tap of a pool, the pixels that it reads.
    fn pooled(&self, x: &Tensor, sliding: Sliding) -> Fallible<Vec<Tensor>> {
        self.gatherer.unfold(x, sliding, f32::NEG_INFINITY)?.flatten_to(1)?.chunk(sliding.taps(), 1)
    }
}

impl Backend for Candle {
    type Array = Tensor;

    fn import(&self, tensor: &Tensor, _: Shape) -> Result<Tensor> {
        Ok(tensor.to_device(&self.device)?)
    }

    fn export(&self, array: &Tensor, shape: Shape, region: Region) -> Result<Tensor> {
        if region.is_empty() {
            return self.zeros(shape);
        }
        let [rows, columns] = shape.grid();
        let mut grid = array.reshape(((), rows, columns, shape.channels()))?;
        for (axis, kept, length) in [(1, region.rows(), rows), (2, region.columns(), columns)] {
            grid = grid.narrow(axis, kept.start, kept.len())?.pad_with_zeros(axis, kept.start, length - kept.end)?;
        }
        Ok(grid.force_contiguous()?.reshape(array.shape())?)
    }

    fn zeros(&self, shape: Shape) -> Result<Tensor> {
        Ok(Tensor::zeros(shape.batched(1), DType::F32, &self.device)?)
    }

    fn prepare(&self, filter: &Filter, sliding: Sliding) -> Result<()> {
        self.weights(filter, sliding)?;
        Ok(())
    }

    fn evaluate(&self, node: &Node, operands: &[Tensor], _: Region) -> Result<Tensor> {
        let batch = operands.iter().map(|operand| operand.dims()[0]).max().unwrap_or(1);
        let batched = |(operand, value): (&Tensor, crate::Value)| operand.broadcast_as(value.shape.batched(batch));
        let inputs = operands.iter().zip(node.inputs.iter().copied()).map(batched).collect::<Fallible<Vec<_>>>()?;
        let mut result = self.operate(node, &inputs)?;
        let mut rest = operands[inputs.len()..].iter();
        for &step in &node.steps {
            let operand = step.operand().and_then(|_| rest.next()).unwrap_or(&result);
            result = pointwise::apply(step, &result, operand)?;
        }
        Ok(result)
    }
}

/// candle's GPU kernels count in 32 bits, and would silently skip the rest.
fn check_size(dims: &[usize]) -> Fallible<()> {
    if dims.iter().product::<usize>() > i32::MAX as usize {
        candle_core::bail!("a tensor of {dims:?} numbers is too large for this device: use a smaller size or batch");
    }
    Ok(())
}

/// Sums `(batch, pixels, taps, channels)` over its taps.
fn total(terms: &Tensor) -> Fallible {
    match terms.dim(2)? {
        1 => terms.squeeze(2),
        ..=SHORT_SUM => terms.sum(2),
        taps => total(&terms.narrow(2, 0, SHORT_SUM)?)? + total(&terms.narrow(2, SHORT_SUM, taps - SHORT_SUM)?)?,
    }
}

/// The kernel as `[outputs, inputs, rows, columns]`, from its matrix.
fn planar(matrix: &Tensor, filter: &Filter) -> Fallible {
    let [rows, columns] = filter.size();
    matrix.reshape((rows, columns, (), filter.outputs()))?.permute([3, 2, 0, 1])?.contiguous()
}

/// The standardised values, and each pixel's deviation.
fn standardize(x: &Tensor, epsilon: f32) -> Fallible<(Tensor, Tensor)> {
    let centred = x.broadcast_sub(&x.mean_keepdim(D::Minus1)?)?;
    let deviation = (centred.sqr()?.mean_keepdim(D::Minus1)? + f64::from(epsilon))?.sqrt()?;
    Ok((centred.broadcast_div(&deviation)?, deviation))
}

/// Tap by tap: on a GPU, candle's `max` starts a block of threads for each result.
fn largest(taps: &[Tensor]) -> Fallible {
    taps[1..].iter().try_fold(taps[0].clone(), |best, tap| best.maximum(tap))
}

/// Gives each gradient to the first tap that holds the largest value.
fn route(gradient: &Tensor, taps: &[Tensor]) -> Fallible {
    let best = largest(taps)?;
    let mut unclaimed = gradient.reshape(best.shape())?;
    let claim = |tap: &Tensor| {
        let claimed = (&unclaimed * tap.eq(&best)?.to_dtype(DType::F32)?)?;
        unclaimed = (&unclaimed - &claimed)?;
        Ok(claimed)
    };
    Tensor::cat(&taps.iter().map(claim).collect::<Fallible<Vec<_>>>()?, D::Minus1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conv2d_gives_what_unfolding_does() -> Result<()> {
        let wave = |count: usize| (0..count).map(|at| (at as f32).sin()).collect::<Vec<_>>();
        let forward = Filter::dense([4, 4, 3, 5], wave(4 * 4 * 15))?;
        let x = Tensor::from_vec(wave(2 * 9 * 8 * 4), (2, 9, 8, 4), &Device::Cpu)?;
        for (filter, stride) in [(forward.clone(), 1), (forward.clone(), 2), (forward.mirrored(), 1)] {
            let sliding = Sliding { size: [3, 5], ..Sliding::square(3, stride, 1) };
            let [plain, other] = [false, true].map(|has_cudnn| Candle { has_cudnn, ..Candle::new(Device::Cpu) });
            assert!(other.suits_cudnn(&filter, sliding));
            let [expected, actual] = [plain, other].map(|backend| backend.conv(&x, &filter, sliding)?.flatten_all());
            assert!((actual? - expected?)?.abs()?.max_all()?.to_scalar::<f32>()? < 1e-4);
        }
        Ok(())
    }
}

//! The plain executor: every operation as dense candle operations, on any device.

use candle_core::{D, DType, Device, Tensor};

use crate::filter::Prepared;
use crate::graph::{Node, Op, Step};
use crate::program::Backend;
use crate::shape::Shape;
use crate::{Activation, Filter, Region, Result, Sliding, Taps};

type Fallible<T = Tensor> = candle_core::Result<T>;

pub(crate) struct Candle {
    pub device: Device,
    matrices: Prepared<(), std::result::Result<Tensor, String>>,
}

impl Candle {
    pub fn new(device: Device) -> Self {
        Self { device, matrices: Prepared::new() }
    }

    fn matrix(&self, filter: &Filter) -> Fallible {
        let upload = || Tensor::from_vec(filter.matrix(), ((), filter.outputs()), &self.device);
        let matrix = self.matrices.get(filter, (), || upload().map_err(|error| error.to_string()));
        matrix.map_err(candle_core::Error::msg)
    }

    fn operate(&self, node: &Node, inputs: &[Tensor]) -> Fallible {
        let x = match &node.op {
            Op::Constant(values) => return Tensor::from_slice(values, node.shape.batched(1), &self.device),
            _ => &inputs[0],
        };
        let dims = node.shape.batched(x.dim(0)?);
        match &node.op {
            Op::Input | Op::Constant(_) | Op::Copy => Ok(x.clone()),
            Op::Conv(filter, sliding) => self.conv(x, filter, *sliding)?.reshape(dims),
            Op::Fold(sliding) => fold(x, *sliding, node.shape)?.reshape(dims),
            Op::MaxPool(sliding) => largest(&unfold(x, *sliding, f32::NEG_INFINITY)?)?.reshape(dims),
            Op::MaxPoolAdjoint(sliding) => route(x, &unfold(&inputs[1], *sliding, f32::NEG_INFINITY)?)?.reshape(dims),
            Op::Resample(taps) => resample(&resample(x, 1, &taps[0])?, 2, &taps[1]),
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

    fn conv(&self, x: &Tensor, filter: &Filter, sliding: Sliding) -> Fallible {
        let (matrix, taps) = (self.matrix(filter)?, unfold(x, sliding, 0.0)?);
        if filter.is_depthwise() {
            let terms = taps.iter().enumerate().map(|(tap, pixels)| pixels.broadcast_mul(&matrix.get(tap)?));
            return sum(terms);
        }
        Tensor::cat(&taps, D::Minus1)?.reshape(((), matrix.dim(0)?))?.contiguous()?.matmul(&matrix)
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

    fn prepare(&self, filter: &Filter, _: Sliding) -> Result<()> {
        self.matrix(filter)?;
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
            result = match step {
                Step::Activate(activation) => activate(&result, activation),
                Step::Slope(activation, _) => result.broadcast_mul(&slope(operand, activation)?),
                Step::Add(_) => result.broadcast_add(operand),
                Step::Mul(_) => result.broadcast_mul(operand),
            }?;
        }
        Ok(result)
    }
}

fn activate(x: &Tensor, activation: Activation) -> Fallible {
    match activation {
        Activation::Relu => x.relu(),
        Activation::LeakyRelu(slope) => x.maximum(&(x * f64::from(slope))?),
        Activation::Sigmoid => candle_nn::ops::sigmoid(x),
        Activation::Silu => x.silu(),
        Activation::Gelu => x.gelu_erf(),
        Activation::Softplus => x.relu()? + (x.abs()?.neg()?.exp()? + 1.0)?.log()?,
        Activation::Tanh => x.tanh(),
        Activation::Erf => x.erf(),
        Activation::Exp => x.exp(),
        Activation::Ln => x.log(),
        Activation::Sqrt => x.sqrt(),
        Activation::Reciprocal => x.recip(),
        Activation::Clamp(low, high) => x.clamp(low, high),
    }
}

fn slope(at: &Tensor, activation: Activation) -> Fallible {
    let positive = || at.gt(0.0)?.to_dtype(DType::F32);
    match activation {
        Activation::Relu => positive(),
        Activation::LeakyRelu(slope) => positive()?.affine(1.0 - f64::from(slope), f64::from(slope)),
        Activation::Sigmoid => at * (1.0 - at)?,
        Activation::Softplus => candle_nn::ops::sigmoid(at),
        Activation::Tanh => 1.0 - at.sqr()?,
        Activation::Erf => at.sqr()?.neg()?.exp()? * std::f64::consts::FRAC_2_SQRT_PI,
        Activation::Exp => Ok(at.clone()),
        Activation::Ln => at.recip(),
        Activation::Sqrt => at.recip()? * 0.5,
        Activation::Reciprocal => at.sqr()?.neg(),
        Activation::Clamp(low, high) => (at.gt(low)? * at.lt(high)?)?.to_dtype(DType::F32),
        Activation::Silu => {
            let sigmoid = candle_nn::ops::sigmoid(at)?;
            ((at * (1.0 - &sigmoid)?)? + 1.0)? * sigmoid
        }
        Activation::Gelu => {
            let density = ((at.sqr()? * -0.5)?.exp()? / std::f64::consts::TAU.sqrt())?;
            (at / std::f64::consts::SQRT_2)?.erf()?.affine(0.5, 0.5)? + (at * density)?
        }
    }
}

fn sum(terms: impl Iterator<Item = Fallible>) -> Fallible {
    terms.reduce(|a, b| a? + b?).unwrap_or_else(|| candle_core::bail!("a kernel without taps"))
}

fn largest(taps: &[Tensor]) -> Fallible {
    taps[1..].iter().try_fold(taps[0].clone(), |best, tap| best.maximum(tap))
}

/// The standardised values, and each pixel's deviation.
fn standardize(x: &Tensor, epsilon: f32) -> Fallible<(Tensor, Tensor)> {
    let centred = x.broadcast_sub(&x.mean_keepdim(D::Minus1)?)?;
    let deviation = (centred.sqr()?.mean_keepdim(D::Minus1)? + f64::from(epsilon))?.sqrt()?;
    Ok((centred.broadcast_div(&deviation)?, deviation))
}

/// The padded places that tap number `tap` reads along `axis`, one for each of `outputs`.
fn places(sliding: Sliding, axis: usize, tap: usize, outputs: usize, device: &Device) -> Fallible {
    let first = [tap / sliding.size[1], tap % sliding.size[1]][axis];
    Tensor::from_iter((0..outputs).map(|output| (first + output * sliding.stride[axis]) as u32), device)
}

/// For each tap of the kernel, the pixels that it reads, shaped like the output.
fn unfold(x: &Tensor, sliding: Sliding, padding: f32) -> Fallible<Vec<Tensor>> {
    if sliding == Sliding::POINT {
        return Ok(vec![x.clone()]);
    }
    let outputs = sliding.output([x.dim(1)?, x.dim(2)?]).map_err(candle_core::Error::wrap)?;
    let mut padded = x.clone();
    for axis in 0..2 {
        let border = Tensor::new(padding, x.device())?.broadcast_as(padded.narrow(axis + 1, 0, 1)?.shape())?;
        let parts = [vec![&border; sliding.before[axis]], vec![&padded], vec![&border; sliding.after[axis]]];
        padded = Tensor::cat(&parts.concat(), axis + 1)?.contiguous()?;
    }
    let read = |tap: usize| {
        (0..2).try_fold(padded.clone(), |pixels, axis| {
            pixels.index_select(&places(sliding, axis, tap, outputs[axis], x.device())?, axis + 1)
        })
    };
    (0..sliding.taps()).map(read).collect()
}

/// The adjoint of [`unfold`], for taps that are joined along the channels.
fn fold(entries: &Tensor, sliding: Sliding, shape: Shape) -> Fallible {
    if sliding == Sliding::POINT {
        return Ok(entries.clone());
    }
    let spread = |tap: usize| {
        let pixels = entries.narrow(3, tap * shape.channels(), shape.channels())?;
        (0..2).try_fold(pixels, |pixels, axis| {
            let places = places(sliding, axis, tap, pixels.dim(axis + 1)?, pixels.device())?;
            let mut dims = pixels.dims().to_vec();
            dims[axis + 1] = sliding.before[axis] + shape[axis] + sliding.after[axis];
            Tensor::zeros(dims, DType::F32, pixels.device())?
                .index_add(&places, &pixels.contiguous()?, axis + 1)?
                .narrow(axis + 1, sliding.before[axis], shape[axis])
        })
    };
    sum((0..sliding.taps()).map(spread))
}

/// Gives each gradient to the first tap that holds the largest value.
fn route(gradient: &Tensor, taps: &[Tensor]) -> Fallible {
    let (best, mut unclaimed) = (largest(taps)?, gradient.clone());
    let claim = |tap: &Tensor| {
        let claimed = (&unclaimed * tap.eq(&best)?.to_dtype(DType::F32)?)?;
        unclaimed = (&unclaimed - &claimed)?;
        Ok(claimed)
    };
    Tensor::cat(&taps.iter().map(claim).collect::<Fallible<Vec<_>>>()?, D::Minus1)
}

/// Sums, over the first, second and later taps of all outputs, what they read times their weights.
fn resample(x: &Tensor, axis: usize, taps: &Taps) -> Fallible {
    let (x, outputs) = (x.contiguous()?, taps.outputs());
    let mut along = [1; 4];
    along[axis] = outputs.len();
    let term = |nth: usize| {
        let tap = |taps: &Vec<(usize, f32)>| taps.get(nth).copied().unwrap_or((0, 0.0));
        let places = Tensor::from_iter(outputs.iter().map(|taps| tap(taps).0 as u32), x.device())?;
        let weights = Tensor::from_iter(outputs.iter().map(|taps| tap(taps).1), x.device())?;
        x.index_select(&places, axis)?.broadcast_mul(&weights.reshape(&along)?)
    };
    sum((0..outputs.iter().map(Vec::len).fold(1, usize::max)).map(term))
}

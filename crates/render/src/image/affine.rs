//! The bridge to candle's autograd for maps of the form `y = A x + b` between lists of colours.

use std::sync::Arc;

use candle_core::{CpuStorage, CustomOp1, DType, Device, Layout, Shape, Storage, Tensor};

use crate::{Error, Result};

/// A map `y = A x + b`. Its gradient is the transpose of `A`, whatever `x` was.
pub(crate) trait AffineMap: Send + Sync + 'static {
    /// What error messages call `x`.
    const INPUT: &'static str;

    fn input_shape(&self) -> Shape;
    fn output_shape(&self) -> Shape;
    fn forward(&self, input: &[[f32; 3]]) -> Vec<[f32; 3]>;
    fn transpose(&self, output: &[[f32; 3]]) -> Vec<[f32; 3]>;
}

/// Applies the map so that `backward` reaches `input`. The result is on the input's device.
pub(crate) fn apply<M: AffineMap>(map: &Arc<M>, input: &Tensor) -> Result<Tensor> {
    let output = on_cpu(input, M::INPUT, &map.input_shape())?.apply_op1(Forward(map.clone()))?;
    Ok(output.to_device(input.device())?)
}

/// The gradient at the map's input, given the gradient at its output.
pub(crate) fn gradient<M: AffineMap>(map: &M, output_gradient: &Tensor) -> Result<Tensor> {
    let gradient = on_cpu(output_gradient, "the gradient", &map.output_shape())?;
    Ok(gradient.apply_op1_no_bwd(&Transpose(map))?.to_device(output_gradient.device())?)
}

/// Lends out the colours of a (..., 3) tensor. They are copied only if they are not contiguous f32 on the CPU.
pub(crate) fn with_colours<T>(tensor: &Tensor, read: impl FnOnce(&[[f32; 3]]) -> T) -> Result<T> {
    let tensor = tensor.to_device(&Device::Cpu)?.to_dtype(DType::F32)?.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else { unreachable!("the tensor is on the CPU") };
    Ok(read(colours(storage, layout)?))
}

fn on_cpu(tensor: &Tensor, what: &str, expected: &Shape) -> Result<Tensor> {
    if tensor.shape() != expected || tensor.dtype() != DType::F32 {
        return Err(Error::Argument(format!(
            "{what} must be F32 and shaped {expected:?}, not {:?} and {:?}",
            tensor.dtype(),
            tensor.shape()
        )));
    }
    Ok(tensor.to_device(&Device::Cpu)?.contiguous()?)
}

fn colours<'a>(storage: &'a CpuStorage, layout: &Layout) -> candle_core::Result<&'a [[f32; 3]]> {
    let Some((start, end)) = layout.contiguous_offsets() else { candle_core::bail!("colours must be contiguous") };
    Ok(storage.as_slice::<f32>()?[start..end].as_chunks().0)
}

struct Forward<M>(Arc<M>);

impl<M: AffineMap> CustomOp1 for Forward<M> {
    fn name(&self) -> &'static str {
        "affine-map"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        let output = self.0.forward(colours(storage, layout)?);
        Ok((CpuStorage::F32(output.into_flattened()), self.0.output_shape()))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, gradient: &Tensor) -> candle_core::Result<Option<Tensor>> {
        gradient.contiguous()?.apply_op1_no_bwd(&Transpose(&*self.0)).map(Some)
    }
}

struct Transpose<'a, M>(&'a M);

impl<M: AffineMap> CustomOp1 for Transpose<'_, M> {
    fn name(&self) -> &'static str {
        "affine-map-transpose"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        let input = self.0.transpose(colours(storage, layout)?);
        Ok((CpuStorage::F32(input.into_flattened()), self.0.input_shape()))
    }
}

//! Joins a finished pass to candle's autograd.

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CudaStorage, CustomOp2, Layout, MetalStorage, Shape, Tensor};

use crate::{Pass, Result};

/// Returns the pass's outputs, tracked so that their gradients flow to `inputs`.
///
/// A custom op has one argument to differentiate and one result, so both sides travel packed.
pub(crate) fn attach(inputs: &[Tensor], pass: Pass) -> Result<Vec<Tensor>> {
    let (packed, outputs) = (pack(&pass.outputs)?, shapes(&pass.outputs));
    let tracked = pack(inputs)?.apply_op2(&packed, Attached(pass))?;
    Ok(unpack(&tracked, &outputs)?)
}

fn shapes(tensors: &[Tensor]) -> Vec<Shape> {
    tensors.iter().map(|tensor| tensor.shape().clone()).collect()
}

/// A lone tensor stays as it is: even a reshape costs candle two passes over its gradient.
fn pack(tensors: &[Tensor]) -> candle_core::Result<Tensor> {
    match tensors {
        [lone] => Ok(lone.clone()),
        _ => Tensor::cat(&tensors.iter().map(Tensor::flatten_all).collect::<candle_core::Result<Vec<_>>>()?, 0),
    }
}

fn unpack(packed: &Tensor, shapes: &[Shape]) -> candle_core::Result<Vec<Tensor>> {
    if shapes.len() == 1 {
        return Ok(vec![packed.clone()]);
    }
    let mut end = 0;
    let part = |shape: &Shape| {
        end += shape.elem_count();
        packed.narrow(0, end - shape.elem_count(), shape.elem_count())?.reshape(shape)
    };
    shapes.iter().map(part).collect()
}

/// Hands on its second argument, the packed outputs, and sends their gradient to its first.
struct Attached(Pass);

/// The outputs are fresh and contiguous, so their storage is the result.
fn hand_on<S: BackendStorage>(outputs: &S, layout: &Layout) -> candle_core::Result<(S, Shape)> {
    Ok((outputs.try_clone(layout)?, layout.shape().clone()))
}

impl CustomOp2 for Attached {
    fn name(&self) -> &'static str {
        "frozen-network"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        outputs: &CpuStorage,
        layout: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        hand_on(outputs, layout)
    }

    fn cuda_fwd(
        &self,
        _: &CudaStorage,
        _: &Layout,
        outputs: &CudaStorage,
        layout: &Layout,
    ) -> candle_core::Result<(CudaStorage, Shape)> {
        hand_on(outputs, layout)
    }

    fn metal_fwd(
        &self,
        _: &MetalStorage,
        _: &Layout,
        outputs: &MetalStorage,
        layout: &Layout,
    ) -> candle_core::Result<(MetalStorage, Shape)> {
        hand_on(outputs, layout)
    }

    fn bwd(
        &self,
        _: &Tensor,
        _: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> candle_core::Result<(Option<Tensor>, Option<Tensor>)> {
        let gradients = unpack(gradient, &shapes(&self.0.outputs))?;
        let gradients = self.0.backward(&gradients).map_err(candle_core::Error::wrap)?;
        Ok((Some(pack(&gradients)?), None))
    }
}

//! Joins a finished pass to candle's autograd.
//!
//! A custom op has one result, and packing all outputs into it would cost candle several passes over
//! each gradient. So the inputs lead to a tiny *hub* tensor, and each output hangs on that. Going
//! back, an output puts its gradient aside and sends the hub a ticket for it. The hub comes after all
//! of them, redeems its tickets, and runs the backward pass once.

use std::sync::{Arc, Mutex, PoisonError};

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CudaStorage, CustomOp2, DType, Layout, MetalStorage, Result, Shape, Tensor};

use crate::Pass;

impl Pass {
    /// The outputs, tracked so that candle sends their gradients on to `inputs`.
    pub fn attach(mut self, inputs: &[Tensor]) -> crate::Result<Vec<Tensor>> {
        let outputs = std::mem::take(&mut self.outputs);
        let (count, packed) = (outputs.len(), pack(inputs)?);
        let deposits = Arc::new(Deposits::default());

        let redeemed = deposits.clone();
        let blank = Tensor::zeros(count, DType::F32, packed.device())?;
        let hub = Link::join(&packed, &blank, move |tickets| {
            let gradients: Vec<_> = tickets.to_vec1()?.into_iter().map(|ticket| redeemed.take(ticket)).collect();
            pack(&self.backward(&gradients).map_err(candle_core::Error::wrap)?)
        })?;

        let hang = |(place, output): (usize, &Tensor)| {
            let deposits = deposits.clone();
            Link::join(&hub, output, move |gradient| {
                let mut tickets = vec![0.0; count];
                tickets[place] = deposits.put(gradient);
                Tensor::new(tickets, gradient.device())
            })
        };
        Ok(outputs.iter().enumerate().map(hang).collect::<Result<_>>()?)
    }
}

/// A lone tensor stays as it is: even a reshape costs candle two passes over its gradient.
fn pack(tensors: &[Tensor]) -> Result<Tensor> {
    match tensors {
        [lone] => Ok(lone.clone()),
        _ => Tensor::cat(&tensors.iter().map(Tensor::flatten_all).collect::<Result<Vec<_>>>()?, 0),
    }
}

/// Gradients on their way to the hub. Tickets count from 1, so 0 is an output that the loss did not read.
#[derive(Default)]
struct Deposits(Mutex<Vec<Option<Tensor>>>);

impl Deposits {
    fn put(&self, gradient: &Tensor) -> f32 {
        let mut deposits = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        deposits.push(Some(gradient.detach()));
        deposits.len() as f32
    }

    fn take(&self, ticket: f32) -> Option<Tensor> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_mut((ticket as usize).checked_sub(1)?)?.take()
    }
}

/// Has the value of its second argument, and sends its gradient through a function to the first.
struct Link<F>(F);

impl<F: Fn(&Tensor) -> Result<Tensor> + Send + Sync + 'static> Link<F> {
    fn join(source: &Tensor, value: &Tensor, backward: F) -> Result<Tensor> {
        let whole = value.layout().contiguous_offsets().is_some_and(|(start, _)| start == 0);
        let value = if whole { value.detach() } else { value.detach().force_contiguous()? };
        source.apply_op2(&value, Self(backward))
    }
}

fn hand_on<S: BackendStorage>(value: &S, layout: &Layout) -> Result<(S, Shape)> {
    Ok((value.try_clone(layout)?, layout.shape().clone()))
}

impl<F: Fn(&Tensor) -> Result<Tensor>> CustomOp2 for Link<F> {
    fn name(&self) -> &'static str {
        "frozen-network"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout, value: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        hand_on(value, layout)
    }

    fn cuda_fwd(
        &self,
        _: &CudaStorage,
        _: &Layout,
        value: &CudaStorage,
        layout: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        hand_on(value, layout)
    }

    fn metal_fwd(
        &self,
        _: &MetalStorage,
        _: &Layout,
        value: &MetalStorage,
        layout: &Layout,
    ) -> Result<(MetalStorage, Shape)> {
        hand_on(value, layout)
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<(Option<Tensor>, Option<Tensor>)> {
        Ok((Some(self.0(gradient)?), None))
    }
}

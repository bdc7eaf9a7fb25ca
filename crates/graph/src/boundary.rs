use std::sync::Arc;

use candle_core::{DType, Device, Tensor};

use crate::error::require;
use crate::program::Backend;
use crate::{Region, Result, Value};

/// Turns one call's tensors into a backend's arrays and back.
pub(crate) struct Boundary<B> {
    backend: Arc<B>,
    batch: Option<usize>,
    device: Device,
}

impl<B: Backend> Boundary<B> {
    pub fn new(backend: &Arc<B>, tensors: &[Tensor], values: &[Value]) -> Result<Self> {
        require!(!tensors.is_empty(), "network", "it was given no input");
        let batch = (tensors[0].rank() > values[0].dims().len()).then(|| tensors[0].dims()[0]);
        require!(batch != Some(0), "network", "the batch is empty");
        Ok(Self { backend: backend.clone(), batch, device: tensors[0].device().clone() })
    }

    fn dims(&self, value: Value) -> Vec<usize> {
        self.batch.iter().chain(value.dims()).copied().collect()
    }

    pub fn import<'a>(
        &self,
        tensors: impl ExactSizeIterator<Item = Option<&'a Tensor>>,
        values: &[Value],
    ) -> Result<Vec<B::Array>> {
        require!(tensors.len() == values.len(), "network", "expected {} tensors, got {}", values.len(), tensors.len());
        let import = |(tensor, &value): (Option<&Tensor>, &Value)| {
            let Some(tensor) = tensor else { return self.backend.zeros(value.shape) };
            let dims = self.dims(value);
            require!(
                tensor.dims() == dims && tensor.dtype() == DType::F32,
                "network",
                "expected f32 {dims:?}, got {tensor:?}"
            );
            let batched = tensor.detach().reshape(value.shape.batched(self.batch.unwrap_or(1)))?;
            self.backend.import(&batched, value.shape)
        };
        tensors.zip(values).map(import).collect()
    }

    pub fn export(&self, arrays: &[B::Array], values: &[Value], regions: &[Region]) -> Result<Vec<Tensor>> {
        let export = |((array, &value), region): ((_, &Value), &Region)| {
            let tensor = self.backend.export(array, value.shape, region.intersect(value.shape.region()))?;
            let tensor = tensor.broadcast_as(value.shape.batched(self.batch.unwrap_or(1)))?;
            Ok(tensor.reshape(self.dims(value))?.to_device(&self.device)?)
        };
        arrays.iter().zip(values).zip(regions).map(export).collect()
    }
}

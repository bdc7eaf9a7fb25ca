//! The floating-point tensors of a safetensors file.

use std::path::Path;

use candle_core::safetensors::Load;
use candle_core::{DType, Device};
use safetensors::{Dtype, SafeTensors};

use super::{Array, Arrays};
use crate::{Error, Result};

pub(crate) fn read(path: &Path, bytes: &[u8]) -> Result<Arrays> {
    let broken = |error| Error::checkpoint(path, format!("not a whole safetensors file ({error}): fetch it again"));
    let file = SafeTensors::deserialize(bytes).map_err(broken)?;
    let floats =
        file.iter().filter(|(_, view)| matches!(view.dtype(), Dtype::F16 | Dtype::BF16 | Dtype::F32 | Dtype::F64));
    floats
        .map(|(name, view)| {
            let values = view.load(&Device::Cpu)?.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?;
            Ok((name.to_owned(), Array { dims: view.shape().to_vec(), values }))
        })
        .collect()
}

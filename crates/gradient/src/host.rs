//! Reading tensors in place: a copy of a texture's gradient costs as much as calibrating it.

use candle_core::{Device, Result, Storage, Tensor, WithDType, bail};

/// Calls `read` with each tensor's elements in row-major order.
pub(crate) fn with_slices<T: WithDType, R>(tensors: &[Tensor], read: impl FnOnce(&[&[T]]) -> Result<R>) -> Result<R> {
    let on_host =
        tensors.iter().map(|tensor| tensor.to_device(&Device::Cpu)?.contiguous()).collect::<Result<Vec<_>>>()?;
    let locked: Vec<_> = on_host.iter().map(Tensor::storage_and_layout).collect();
    let slices = locked
        .iter()
        .map(|(storage, layout)| match (&**storage, layout.contiguous_offsets()) {
            (Storage::Cpu(storage), Some((start, end))) => Ok(&storage.as_slice()?[start..end]),
            _ => bail!("the tensor is not contiguous on the CPU"),
        })
        .collect::<Result<Vec<_>>>()?;
    read(&slices)
}

/// Calls `read` with the tensor's elements in row-major order.
pub(crate) fn with_slice<T: WithDType, R>(tensor: &Tensor, read: impl FnOnce(&[T]) -> Result<R>) -> Result<R> {
    with_slices(std::slice::from_ref(tensor), |slices| read(slices[0]))
}

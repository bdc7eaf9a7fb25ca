//! Operators whose result is known at import.

use candle_core::{DType, Device};
use rten_onnx::onnx::{DataType, TensorProto};

use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::{Tensor, elements, lengths};
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

/// A tensor of the file.
pub(in crate::models::onnx) fn stored(writer: &mut Writer, tensor: &TensorProto) -> Outcome<Tensor> {
    let (name, kind) = (tensor.name.as_deref().unwrap_or_default(), tensor.data_type.unwrap_or(DataType(0)));
    let dtype = match kind {
        DataType::FLOAT16 => DType::F16,
        DataType::FLOAT => DType::F32,
        DataType::DOUBLE => DType::F64,
        DataType::BOOL | DataType::UINT8 => DType::U8,
        DataType::INT32 => DType::I32,
        DataType::INT64 => DType::I64,
        _ => return Err(format!("the tensor {name:?} has the type {kind}: export the model in float").into()),
    };
    let bytes: Vec<u8> = match (&tensor.raw_data, dtype) {
        (Some(bytes), _) => bytes.borrow().clone(),
        (None, DType::F32) => tensor.float_data.iter().flat_map(|value| value.to_le_bytes()).collect(),
        (None, DType::F64) => tensor.double_data.iter().flat_map(|value| value.to_le_bytes()).collect(),
        (None, DType::I64) => tensor.int64_data.iter().flat_map(|value| value.to_le_bytes()).collect(),
        // Each of the narrower types lies in the low bytes of a 32-bit integer.
        (None, _) => {
            let low_bytes = |value: &i32| value.to_le_bytes().into_iter().take(dtype.size_in_bytes());
            tensor.int32_data.iter().flat_map(low_bytes).collect()
        }
    };
    let dims = lengths(&tensor.dims)?;
    let count = elements(&dims)?;
    ensure!(bytes.len() == count * dtype.size_in_bytes(), "the tensor {name:?} does not fill its shape {dims:?}");
    let values = candle_core::Tensor::from_raw_buffer(&bytes, dtype, &[count], &Device::Cpu)?;
    let values = values.to_dtype(DType::F64)?.to_vec1::<f64>()?;
    writer.known(&dims, !dtype.is_float(), |place| values[place])
}

pub(super) fn constant(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    if let Some(tensor) = node.attribute("value").and_then(|value| value.t.as_ref()) {
        stored(writer, tensor)
    } else if let Some(value) = node.attribute("value_float") {
        writer.scalar(value.f.unwrap_or(0.0).into())
    } else if let Some(value) = node.attribute("value_int") {
        writer.known(&[], true, |_| value.i.unwrap_or(0) as f64)
    } else if let Some(value) = node.attribute("value_floats") {
        writer.known(&[value.floats.len()], false, |place| value.floats[place].into())
    } else {
        let values = node.integers("value_ints").ok_or("only dense numbers are supported")?;
        writer.known(&[values.len()], true, |place| values[place] as f64)
    }
}

pub(super) fn filled(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let value = match node.attribute("value").and_then(|value| value.t.as_ref()) {
        Some(tensor) => stored(writer, tensor)?,
        None => writer.scalar(0.0)?,
    };
    let value = writer.reshape(&value, &[])?;
    writer.broadcast(&value, &lengths(&node.input(0)?.integers()?)?)
}

pub(super) fn range(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let number = |place| -> Outcome<f64> { Ok(node.input(place)?.uniform().ok_or("its bounds must be constant")?) };
    let (start, end, step) = (number(0)?, number(1)?, number(2)?);
    let count = ((end - start) / step).ceil() as usize;
    writer.known(&[count], node.input(0)?.whole, |place| start + place as f64 * step)
}

pub(super) fn shape(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let dims = node.input(0)?.dims;
    let rank = dims.len() as i64;
    let bound = |number: i64| (if number < 0 { number + rank } else { number }).clamp(0, rank) as usize;
    let axes = bound(node.integer("start", 0))..bound(node.integer("end", rank));
    writer.known(&[axes.len()], true, |place| dims[axes.start + place] as f64)
}

pub(super) fn size(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let count = node.input(0)?.elements();
    writer.known(&[], true, |_| count as f64)
}

/// PyTorch guards its attention against rows that are masked whole, which a whole image never has.
/// So a computed value counts as a number.
pub(super) fn is_nan(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    match x.values() {
        Ok(values) => writer.known(&x.dims, true, |place| values[place].is_nan().into()),
        Err(_) => writer.known(&vec![1; x.rank()], true, |_| 0.0),
    }
}

//! The tensors of PyTorch and the arrays of numpy, from the calls that would rebuild them.

use std::borrow::Cow;

use candle_core::{DType, Device, Tensor};

use super::pickle::Object;
use super::{Array, Node};
use crate::Result;

const MOST_AXES: usize = 8;

/// A type of number.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub bytes: usize,
    /// Absent for a type that can only be stepped over.
    dtype: Option<DType>,
}

impl Element {
    /// By the name of PyTorch's storage class, or by numpy's code.
    fn named(name: &str) -> Option<Self> {
        let opaque = |bytes| Some(Self { bytes, dtype: None });
        let dtype = match name {
            "HalfStorage" | "f2" => DType::F16,
            "BFloat16Storage" => DType::BF16,
            "FloatStorage" | "f4" => DType::F32,
            "DoubleStorage" | "f8" => DType::F64,
            "ByteStorage" | "BoolStorage" | "u1" | "b1" => DType::U8,
            "ShortStorage" | "i2" => DType::I16,
            "IntStorage" | "i4" => DType::I32,
            "LongStorage" | "i8" => DType::I64,
            "CharStorage" | "QInt8Storage" | "QUInt8Storage" | "UntypedStorage" => return opaque(1),
            "QInt32Storage" => return opaque(4),
            "ComplexFloatStorage" => return opaque(8),
            "ComplexDoubleStorage" => return opaque(16),
            _ => return None,
        };
        Some(Self { bytes: dtype.size_in_bytes(), dtype: Some(dtype) })
    }
}

/// A reference to one of the file's blocks of numbers.
pub(super) struct Storage<'a> {
    pub key: &'a str,
    pub element: Element,
}

impl<'a> Storage<'a> {
    /// From `("storage", class, key, device, length)`. PyTorch 0.3 could add a window, which is not read.
    pub fn of(node: Node<'a>) -> Option<Self> {
        let parts = node.reference()?;
        let whole = parts.item(5).is_none_or(|window| matches!(window.object(), Object::None));
        let key = parts.item(2)?.as_text().filter(|key| whole && key.len() <= 64)?;
        Some(Self { key, element: Element::named(parts.item(1)?.global()?)? })
    }
}

/// A tensor that has not been read. Its offset and strides count elements.
struct View<'a> {
    bytes: Cow<'a, [u8]>,
    dtype: DType,
    offset: usize,
    dims: Vec<usize>,
    strides: Vec<usize>,
}

impl<'a> Node<'a> {
    /// The values of a tensor, a parameter or a numpy array, whatever their type.
    pub fn array(self) -> Result<Array> {
        let (dims, values) = self.read()?;
        Ok(Array { dims, values: values.to_dtype(DType::F32)?.to_vec1()? })
    }

    pub(super) fn scalar(self) -> Result<f64> {
        match self.read() {
            Ok((_, values)) if values.elem_count() == 1 => Ok(values.to_dtype(DType::F64)?.to_vec1()?[0]),
            _ => Err(self.is_not("a number")),
        }
    }

    /// Whether it is a PyTorch tensor of anything but plain integers.
    pub(super) fn is_weight(self) -> bool {
        self.class().is_some_and(|class| class.starts_with("_rebuild"))
            && self.torch_view().is_none_or(|view| view.dtype.is_float())
    }

    /// The shape, and the values in one row.
    fn read(self) -> Result<(Vec<usize>, Tensor)> {
        let view = self.torch_view().or_else(|| self.numpy_view());
        let view = view.ok_or_else(|| self.is_not("a whole, dense tensor that is not quantised"))?;
        // An empty axis counts as one, so that no product of the others can overflow.
        let cost = view.dims.iter().fold(1, |cost: usize, &side| cost.saturating_mul(side.max(1)));
        self.spend(cost)?;
        let bytes = view.row_major().ok_or_else(|| self.is_not("within its storage"))?;
        let values = match bytes.len() / view.dtype.size_in_bytes() {
            0 => Tensor::zeros(0, view.dtype, &Device::Cpu)?,
            count => Tensor::from_raw_buffer(&bytes, view.dtype, &[count], &Device::Cpu)?,
        };
        Ok((view.dims, values))
    }

    fn spend(self, values: usize) -> Result<()> {
        let allowance = &self.checkpoint.allowance;
        let excess = || self.error(format!("its tensors, up to {:.80}, claim far more values than it holds", self.key));
        allowance.set(allowance.get().checked_sub(values).ok_or_else(excess)?);
        Ok(())
    }

    fn torch_view(self) -> Option<View<'a>> {
        let tensor = if self.class()?.starts_with("_rebuild_parameter") { self.argument(0)? } else { self };
        let (function, arguments) = match tensor.class()? {
            "_rebuild_from_type" | "_rebuild_from_type_v2" => (tensor.argument(0)?.global()?, tensor.argument(2)?),
            function => (function, tensor.arguments()?),
        };
        if !matches!(function, "_rebuild_tensor" | "_rebuild_tensor_v2") {
            return None;
        }
        let Storage { key, element } = Storage::of(arguments.item(0)?)?;
        let view = View {
            bytes: self.checkpoint.storages.get(key)?.into(),
            dtype: element.dtype?,
            offset: arguments.item(1)?.size()?,
            dims: arguments.item(2)?.sizes()?,
            strides: arguments.item(3)?.sizes()?,
        };
        (view.dims.len() == view.strides.len()).then_some(view)
    }

    fn numpy_view(self) -> Option<View<'a>> {
        let (dtype, content, dims, column_major) = match self.class()? {
            "scalar" => (self.argument(0)?, self.argument(1)?, Vec::new(), false),
            "_reconstruct" => {
                let state = self.state()?;
                (state.item(2)?, state.item(4)?, state.item(1)?.sizes()?, state.item(3)?.size()? == 1)
            }
            "_frombuffer" => {
                let order = self.argument(3)?.as_text().filter(|order| matches!(*order, "C" | "F"))?;
                (self.argument(1)?, self.argument(0)?, self.argument(2)?.sizes()?, order == "F")
            }
            _ => return None,
        };
        if dtype.state()?.item(1)?.as_text()? == ">" {
            return None;
        }
        let stride = |axis| {
            let faster = if column_major { &dims[..axis] } else { &dims[axis + 1..] };
            faster.iter().fold(1, |stride: usize, &side| stride.saturating_mul(side))
        };
        let strides = (0..dims.len()).map(stride).collect();
        let dtype = Element::named(dtype.argument(0)?.as_text()?)?.dtype?;
        Some(View { bytes: content.bytes()?, dtype, offset: 0, dims, strides })
    }

    fn bytes(self) -> Option<Cow<'a, [u8]>> {
        match (self.object(), self.class()) {
            (Object::Bytes(bytes), _) => Some(bytes.into()),
            // Protocol 2 has no bytes, and writes `_codecs.encode(text, "latin1")`, or `bytes()`.
            (_, Some("encode")) => {
                let text = self.argument(0)?.as_text()?;
                self.spend(text.len() / 8).ok()?;
                Some(text.chars().map(|letter| letter as u8).collect())
            }
            (_, Some("bytes")) => Some(Cow::default()),
            _ => None,
        }
    }

    /// Takes a plain integer only: a tensor could be given as its own size.
    fn size(self) -> Option<usize> {
        if let &Object::Integer(size) = self.object() { size.try_into().ok() } else { None }
    }

    fn sizes(self) -> Option<Vec<usize>> {
        let Object::List(items) = self.object() else { return None };
        (items.len() <= MOST_AXES).then(|| (0..items.len()).map(|axis| self.item(axis)?.size()).collect())?
    }
}

impl View<'_> {
    fn row_major(&self) -> Option<Cow<'_, [u8]>> {
        if self.dims.contains(&0) {
            return Some(Cow::default());
        }
        // The last axes that are already in order are copied as one run.
        let (mut run, mut outer) = (1, self.dims.len());
        while outer > 0 && (self.dims[outer - 1] == 1 || self.strides[outer - 1] == run) {
            outer -= 1;
            run *= self.dims[outer];
        }
        let width = self.dtype.size_in_bytes();
        let run_at = |mut index: usize| {
            let mut start = self.offset;
            for (&side, &stride) in self.dims[..outer].iter().zip(&self.strides).rev() {
                start = start.checked_add((index % side).checked_mul(stride)?)?;
                index /= side;
            }
            self.bytes.get(start.checked_mul(width)?..)?.get(..run.checked_mul(width)?)
        };
        if outer == 0 {
            return run_at(0).map(Cow::from);
        }
        let mut gathered = Vec::new();
        for index in 0..self.dims[..outer].iter().product() {
            gathered.extend_from_slice(run_at(index)?);
        }
        Some(gathered.into())
    }
}

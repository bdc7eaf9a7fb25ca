//! Typed arrays in a glTF file's buffers, read one element at a time.

use gltf_json::accessor::{ComponentType, GenericComponentType, IndexComponentType};
use gltf_json::validation::Checked::Valid;
use gltf_json::{Accessor, Index};

use super::document::Document;
use crate::Result;

/// An accessor whose elements have at least `N` components.
pub(super) struct Array<'a, const N: usize> {
    pub len: usize,
    /// Without it, elements are zero.
    dense: Option<Strided<'a>>,
    /// The ascending indices of the elements that differ from the dense ones, and their values.
    sparse: Option<(Strided<'a>, Strided<'a>)>,
    normalized: bool,
}

/// Elements that were found to lie inside their bytes.
struct Strided<'a> {
    bytes: &'a [u8],
    len: usize,
    stride: usize,
    component: ComponentType,
}

impl<'a, const N: usize> Array<'a, N> {
    pub fn new(document: &'a Document, index: Index<Accessor>) -> Result<Self> {
        let accessor = document.get(index)?;
        let unfit =
            || document.invalid(format!("accessor {index} has the wrong type, or does not fit its buffer view"));
        let (component, width) = match (accessor.component_type, accessor.type_) {
            (Valid(GenericComponentType(component)), Valid(shape)) if shape.multiplicity() >= N => {
                (component, shape.multiplicity())
            }
            _ => return Err(unfit()),
        };
        let strided = |view, offset: u64, len: u64, component: ComponentType, width: usize| {
            let (len, size) = (len as usize, component.size() * width);
            let stride = document.get(view).map(|view: &gltf_json::buffer::View| view.byte_stride)?;
            let stride = stride.map_or(size, |stride| stride.0.max(size));
            let needed = len.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
            let bytes = document.bytes(view)?.get(offset as usize..).filter(|bytes| bytes.len() >= needed);
            bytes.map(|bytes| Strided { bytes, len, stride, component }).ok_or_else(unfit)
        };

        let offset = accessor.byte_offset.unwrap_or_default().0;
        let dense = accessor.buffer_view.map(|view| strided(view, offset, accessor.count.0, component, width));
        let sparse = accessor.sparse.as_ref().map(|sparse| {
            let (indices, values, len) = (&sparse.indices, &sparse.values, sparse.count.0);
            let Valid(IndexComponentType(index_type)) = indices.component_type else { return Err(unfit()) };
            Ok((
                strided(indices.buffer_view, indices.byte_offset.0, len, index_type, 1)?,
                strided(values.buffer_view, values.byte_offset.0, len, component, width)?,
            ))
        });
        let (len, normalized) = (accessor.count.0 as usize, accessor.normalized);
        Ok(Self { len, dense: dense.transpose()?, sparse: sparse.transpose()?, normalized })
    }

    /// `None` beyond the end.
    pub fn get(&self, index: usize) -> Option<[f64; N]> {
        let replaced = self.sparse.as_ref().and_then(|(indices, values)| Some((values, indices.position(index)?)));
        let source = replaced.or(self.dense.as_ref().map(|dense| (dense, index)));
        let component = |axis| source.map_or(0.0, |(values, at)| values.get(at, axis, self.normalized));
        (index < self.len).then(|| std::array::from_fn(component))
    }
}

impl Strided<'_> {
    fn get(&self, index: usize, axis: usize, normalized: bool) -> f64 {
        let at = &self.bytes[index * self.stride + axis * self.component.size()..];
        let (value, full): (f64, f64) = match self.component {
            ComponentType::I8 => (at[0].cast_signed().into(), i8::MAX.into()),
            ComponentType::U8 => (at[0].into(), u8::MAX.into()),
            ComponentType::I16 => (i16::from_le_bytes([at[0], at[1]]).into(), i16::MAX.into()),
            ComponentType::U16 => (u16::from_le_bytes([at[0], at[1]]).into(), u16::MAX.into()),
            ComponentType::U32 => (u32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(), u32::MAX.into()),
            ComponentType::F32 => return f32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(),
        };
        if normalized { (value / full).max(-1.0) } else { value }
    }

    /// Where a value stands among ascending scalars.
    fn position(&self, wanted: usize) -> Option<usize> {
        let (mut low, mut high) = (0, self.len);
        while low < high {
            let middle = low.midpoint(high);
            match (self.get(middle, 0, false) as usize).cmp(&wanted) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Some(middle),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }
}

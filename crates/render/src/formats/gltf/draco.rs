//! Primitives that `KHR_draco_mesh_compression` packs.

use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};
use gltf_json::Index;
use serde_json::Value;

use super::document::Document;
use super::material::Look;
use crate::formats::reading::MAX_FILE_BYTES;
use crate::geometry::{Face, Mesh, Vertex};
use crate::{Result, Uv, Vector};

pub(super) const EXTENSION: &str = "KHR_draco_mesh_compression";

/// Appends the primitive whose extension is `packed`, if it has no more than the `declared` triangles.
pub(super) fn append(shape: &mut Mesh, document: &Document, packed: &Value, declared: u64, look: Look) -> Result<()> {
    let number = |value: &Value| u32::try_from(value.as_u64()?).ok();
    let broken = |problem: &dyn std::fmt::Display| document.invalid(format!("its Draco data is broken: {problem}"));
    let limits = DecodeLimits::default()
        .with_max_faces(declared)
        .with_max_points(3 * declared)
        .with_max_decoded_bytes(MAX_FILE_BYTES);
    let view = number(&packed["bufferView"]).ok_or_else(|| broken(&"it names no buffer view"))?;
    let (mut bytes, mut mesh) =
        (DecoderBuffer::new(document.bytes(Index::new(view))?).with_limits(limits), <_>::default());
    MeshDecoder::new().decode(&mut bytes, &mut mesh).map_err(|error| broken(&error))?;

    let count = mesh.num_points();
    let values = |name: &str, width: usize| {
        let attribute = mesh.attribute_by_unique_id(number(&packed["attributes"][name])?)?;
        let whole = ((1u64 << (8 * attribute.data_type().byte_length().min(4))) - 1) as f32;
        let scale = if attribute.normalized() && attribute.data_type().is_integral() { whole.recip() } else { 1.0 };
        Some(Vec::from_iter(attribute.read_f32s(count, width).into_iter().map(|value| value * scale)))
    };
    let positions = values("POSITION", 3).ok_or_else(|| broken(&"it has no positions"))?;
    let (normals, uvs) = (values("NORMAL", 3), values(&format!("TEXCOORD_{}", look.uv_set), 2));
    let first = shape.vertices.len() as u32;
    shape.vertices.extend((0..count).map(|index| {
        Vertex {
            position: positions.as_chunks::<3>().0[index].into(),
            normal: normals.as_ref().map_or_else(Vector::zeros, |normals| normals.as_chunks::<3>().0[index].into()),
            uv: uvs
                .as_ref()
                .map_or_else(Uv::zeros, |uvs| look.uv_transform * Uv::from(uvs.as_chunks::<2>().0[index]).push(1.0)),
        }
    }));
    if mesh.faces().as_flattened().iter().any(|corner| corner.0 as usize >= count) {
        return Err(broken(&"a triangle refers to a vertex that does not exist"));
    }
    let face = |corners: &[draco_core::PointIndex; 3]| Face {
        corners: corners.map(|it| first + it.0),
        material: look.material,
    };
    shape.faces.extend(mesh.faces().iter().map(face));
    Ok(())
}

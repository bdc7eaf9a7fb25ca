//! The triangles of a glTF mesh.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use gltf_json::mesh::{Mode, Primitive, Semantic};
use gltf_json::validation::Checked::Valid;
use gltf_json::{Accessor, Index};

use super::accessor::Array;
use super::document::Document;
use super::draco;
use super::material::{Look, Materials};
use crate::formats::assets::Assets;
use crate::geometry::{Face, Mesh, Vertex};
use crate::{Result, Uv, Vector};

/// How many triangles a mesh has, from its description alone.
pub(super) fn count_triangles(document: &Document, mesh: &gltf_json::Mesh) -> Result<u64> {
    mesh.primitives.iter().try_fold(0u64, |sum, primitive| Ok(sum.saturating_add(triangles(document, primitive)?)))
}

/// A mesh in its own frame. Its faces refer to `materials`.
pub(super) fn read_shape(
    document: &Document,
    mesh: usize,
    materials: &mut Materials,
    assets: &mut Assets,
) -> Result<Mesh> {
    let mut shape = Mesh::default();
    for (index, primitive) in document.root.meshes[mesh].primitives.iter().enumerate() {
        if let Some(positions) = attribute(primitive, Semantic::Positions)
            && triangles(document, primitive)? > 0
        {
            let look = materials.look(document, primitive.material, assets)?;
            let packed = &document.json["meshes"][mesh]["primitives"][index]["extensions"][draco::EXTENSION];
            // A file may hold the plain data too, for readers without the extension.
            if packed.is_object() && document.get(positions)?.buffer_view.is_none() {
                draco::append(&mut shape, document, packed, triangles(document, primitive)?, look)?;
            } else {
                append(&mut shape, document, primitive, positions, look)?;
            }
        }
    }
    Ok(shape)
}

fn attribute(primitive: &Primitive, semantic: Semantic) -> Option<Index<Accessor>> {
    primitive.attributes.get(&Valid(semantic)).copied()
}

fn triangles(document: &Document, primitive: &Primitive) -> Result<u64> {
    let Some(positions) = attribute(primitive, Semantic::Positions) else { return Ok(0) };
    let corners = document.get(primitive.indices.unwrap_or(positions))?.count.0;
    Ok(match primitive.mode {
        Valid(Mode::Triangles) => corners / 3,
        Valid(Mode::TriangleStrip | Mode::TriangleFan) => corners.saturating_sub(2),
        _ => 0,
    })
}

fn append(
    shape: &mut Mesh,
    document: &Document,
    primitive: &Primitive,
    positions: Index<Accessor>,
    look: Look,
) -> Result<()> {
    let indices = primitive.indices.map(|index| Array::<1>::new(document, index)).transpose()?;
    let positions = Array::<3>::new(document, positions)?;
    let normals = attribute(primitive, Semantic::Normals).map(|index| Array::<3>::new(document, index)).transpose()?;
    let uvs = attribute(primitive, Semantic::TexCoords(look.uv_set));
    let uvs = uvs.map(|index| Array::<2>::new(document, index)).transpose()?;
    let vertex = |index: usize| {
        let normal = normals.as_ref().map_or(Some([0.0; 3]), |normals| normals.get(index))?;
        let uv = match &uvs {
            Some(uvs) => look.uv_transform * Uv::from(uvs.get(index)?.map(|value| value as f32)).push(1.0),
            None => Uv::zeros(),
        };
        let position = positions.get(index)?.map(|value| value as f32).into();
        Some(Vertex { position, normal: Vector::from(normal.map(|value| value as f32)), uv })
    };

    // Primitives may share one long list of vertices, so only those in use are taken.
    let mut taken = HashMap::with_capacity(positions.len.min(indices.as_ref().map_or(0, |indices| indices.len)));
    let mut take = |place: usize| {
        let index = indices.as_ref().map_or(Some(place), |indices| Some(indices.get(place)?[0] as usize))?;
        Some(match taken.entry(index) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                shape.vertices.push(vertex(index)?);
                *entry.insert(shape.vertices.len() as u32 - 1)
            }
        })
    };
    for triangle in 0..triangles(document, primitive)? as usize {
        let places = match primitive.mode {
            Valid(Mode::TriangleStrip) => [triangle, triangle + 1 + triangle % 2, triangle + 2 - triangle % 2],
            Valid(Mode::TriangleFan) => [triangle + 1, triangle + 2, 0],
            _ => [0, 1, 2].map(|corner| 3 * triangle + corner),
        };
        let [Some(a), Some(b), Some(c)] = places.map(&mut take) else {
            return Err(document.invalid("a triangle refers to a vertex that does not exist"));
        };
        shape.faces.push(Face { corners: [a, b, c], material: look.material });
    }
    Ok(())
}

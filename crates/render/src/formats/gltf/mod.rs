//! Reading glTF 2.0 files, as JSON or as GLB. Nothing is ever fetched from a URL.

mod accessor;
mod document;
mod draco;
mod json;
mod material;
mod primitive;
mod scene;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use nalgebra::{Matrix3, Matrix4};

use self::document::Document;
use self::material::Materials;
use super::assets::Assets;
use super::reading::check_triangles;
use crate::Result;
use crate::geometry::{Face, Mesh, Vertex};

/// The file's default scene as one mesh, with its nodes in depth-first order.
pub(crate) fn read(path: &Path, assets: &mut Assets) -> Result<Mesh> {
    let document = Document::open(path, assets)?;
    let instances = scene::instances(&document, &mut assets.remarks)?;

    // A small file can place a mesh very many times, so the count comes before any work.
    let meshes = document.root.meshes.iter();
    let sizes = meshes.map(|mesh| primitive::count_triangles(&document, mesh)).collect::<Result<Vec<_>>>()?;
    check_triangles(path, instances.iter().map(|(mesh, _)| sizes[*mesh]).fold(0, u64::saturating_add))?;

    let mut materials = Materials::default();
    let (mut whole, mut shapes) = (Mesh::default(), HashMap::new());
    for (index, transform) in instances {
        let shape = match shapes.entry(index) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(primitive::read_shape(&document, index, &mut materials, assets)?),
        };
        place(&mut whole, shape, &transform);
    }
    whole.materials = materials.into_list();
    assets.remarks.extend(document.ignored_features());
    Ok(whole)
}

fn place(whole: &mut Mesh, shape: &Mesh, transform: &Matrix4<f32>) {
    let linear: Matrix3<f32> = transform.fixed_view::<3, 3>(0, 0).into();
    let for_normals = linear.try_inverse().unwrap_or_else(Matrix3::zeros).transpose();
    let first = whole.vertices.len() as u32;
    whole.vertices.extend(shape.vertices.iter().map(|vertex| Vertex {
        position: transform.transform_point(&vertex.position),
        normal: for_normals * vertex.normal,
        uv: vertex.uv,
    }));
    // A mirror image is inside out unless its winding is turned too.
    let order = if linear.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
    let moved = |face: &Face| Face { corners: order.map(|corner| first + face.corners[corner]), ..*face };
    whole.faces.extend(shape.faces.iter().map(moved));
}

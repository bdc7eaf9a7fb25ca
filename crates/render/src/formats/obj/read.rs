//! Reading an OBJ file with its materials and textures.

use std::collections::HashMap;
use std::path::Path;

use tobj::LoadError;

use super::library;
use super::polygon::triangulate;
use super::tidy::Tidy;
use crate::formats::assets::Assets;
use crate::formats::reading::{ignored, read_text};
use crate::geometry::{Face, Mesh, Vertex};
use crate::{Error, Point, Result, Uv, Vector};

/// How the first line of an exported model begins.
const METRES_Y_UP: &str = "# Metres, Y up.";

/// The mesh, and whether the file says that it is in metres with y up.
pub(crate) fn read(path: &Path, assets: &mut Assets) -> Result<(Mesh, bool)> {
    let (tidy, metres_y_up) = {
        let text = read_text(path)?;
        (Tidy::new(path, &text)?, text.starts_with(METRES_Y_UP))
    };
    let mut mesh = Mesh::default();
    // Materials are numbered in the order of their first faces.
    let (mut names, mut numbers) = (Vec::new(), HashMap::new());
    for part in parse(path, &tidy)? {
        let Ok(index) = part.name.parse::<usize>() else { continue };
        let material = *numbers.entry(index).or_insert_with(|| {
            names.push(tidy.materials[index].as_str());
            names.len() as u32 - 1
        });
        append(&mut mesh, &part.mesh, material);
    }
    mesh.materials = library::materials(path, &tidy.libraries, &names, assets)?;
    assets.remarks.extend(ignored(tidy.unused[0], "points, lines and free-form surfaces"));
    assets.remarks.extend(ignored(tidy.unused[1], "vertex colours"));
    Ok((mesh, metres_y_up))
}

fn parse(path: &Path, tidy: &Tidy) -> Result<Vec<tobj::Model>> {
    let options = tobj::LoadOptions { single_index: true, ..Default::default() };
    let mut unread = tidy.geometry.as_bytes();
    let error = match tobj::load_obj_buf(&mut unread, &options, |_| Ok(Default::default())) {
        Ok((parts, _)) => return Ok(parts),
        Err(error) => error,
    };
    let line = tidy.line_before(unread.len());
    let problem = match error {
        LoadError::FaceVertexOutOfBounds | LoadError::FaceTexCoordOutOfBounds | LoadError::FaceNormalOutOfBounds => {
            format!("a face up to line {line} refers to a `v`, `vt` or `vn` that does not exist")
        }
        LoadError::FaceParseError => format!("line {line}: a face's corners must be written as 1, 1/2, 1//3 or 1/2/3"),
        _ => format!("line {line}: {error}; expected numbers with a decimal point, separated by spaces"),
    };
    Err(Error::read(path, format!("it is not a valid OBJ file ({problem})")))
}

fn append(mesh: &mut Mesh, part: &tobj::Mesh, material: u32) {
    let first = mesh.vertices.len();
    let positions = part.positions.as_chunks::<3>().0;
    // The lists are empty where the corners have no UV or normal, or the file defines none.
    let uvs = Some(part.texcoords.as_chunks::<2>().0).filter(|uvs| uvs.len() == positions.len());
    let normals = Some(part.normals.as_chunks::<3>().0).filter(|normals| normals.len() == positions.len());
    mesh.vertices.extend(positions.iter().enumerate().map(|(index, &position)| Vertex {
        position: Point::from(position),
        normal: normals.map_or_else(Vector::zeros, |normals| normals[index].into()),
        uv: uvs.map_or_else(Uv::zeros, |uvs| Uv::new(uvs[index][0], 1.0 - uvs[index][1])),
    }));

    let face = |corners: [u32; 3]| Face { corners: corners.map(|corner| first as u32 + corner), material };
    // A part of triangles alone lists no sizes.
    if part.face_arities.is_empty() {
        mesh.faces.extend(part.indices.as_chunks().0.iter().copied().map(face));
    }
    let mut rest = &part.indices[..];
    for &size in &part.face_arities {
        let polygon;
        (polygon, rest) = rest.split_at(size as usize);
        let corners: Vec<_> = polygon.iter().map(|&corner| Point::from(positions[corner as usize])).collect();
        mesh.faces.extend(triangulate(&corners).iter().map(|triangle| face(triangle.map(|corner| polygon[corner]))));
    }
}

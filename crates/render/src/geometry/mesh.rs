//! Triangle meshes and their materials.

use std::sync::Arc;

use image::RgbImage;

use super::atlas;
use crate::imaging::levels;
use crate::{Error, Point, Result, Rgb, Uv, Vector};

/// Areas of larger coordinates would overflow.
const MAX_COORDINATE: f32 = 1e9;

/// A corner that faces share.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vertex {
    /// Where it lies.
    pub position: Point,
    /// The unit shading normal.
    pub normal: Vector,
    /// Its place in the texture; zero if it has none.
    pub uv: Uv,
}

/// A triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Face {
    /// Indices into [`Mesh::vertices`], anticlockwise when seen from outside.
    pub corners: [u32; 3],
    /// An index into [`Mesh::materials`].
    pub material: u32,
}

impl Face {
    /// The corners' entries in a list that has one for each vertex.
    #[inline]
    pub fn pick<T: Copy>(&self, per_vertex: &[T]) -> [T; 3] {
        let [a, b, c] = self.corners;
        [per_vertex[a as usize], per_vertex[b as usize], per_vertex[c as usize]]
    }
}

/// The look of an opaque surface.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// What the user calls it.
    pub name: String,
    /// The diffuse colour, where there is no texture.
    pub colour: Rgb,
    /// The diffuse texture.
    pub texture: Option<Arc<RgbImage>>,
    /// How much it mirrors the sky and the sun: 0 for rubber, 0.5 for car paint, 1 for glass.
    pub gloss: f32,
}

impl Material {
    /// A material of one colour.
    pub fn plain(name: &str, colour: [f32; 3], gloss: f32) -> Self {
        Self { name: name.into(), colour: colour.into(), texture: None, gloss }
    }

    #[inline]
    pub(crate) fn colour_at(&self, uv: Uv) -> Rgb {
        self.texture.as_ref().map_or(self.colour, |texture| levels::colour_at(texture, uv))
    }
}

/// A triangle mesh.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// What error messages call it: its path, if it came from a file.
    pub name: String,
    /// The corners.
    pub vertices: Vec<Vertex>,
    /// The triangles, in the file's order.
    pub faces: Vec<Face>,
    /// The materials.
    pub materials: Vec<Material>,
}

impl Mesh {
    /// The lowest and the highest corner of the bounding box.
    pub fn bounds(&self) -> (Point, Point) {
        let empty = (Point::from([f32::INFINITY; 3]), Point::from([f32::NEG_INFINITY; 3]));
        self.vertices.iter().fold(empty, |(low, high), vertex| (low.inf(&vertex.position), high.sup(&vertex.position)))
    }

    /// The outward normal of a face, as long as the face's area.
    #[inline]
    pub fn area_vector(&self, face: &Face) -> Vector {
        let [a, b, c] = face.pick(&self.vertices);
        (b.position - a.position).cross(&(c.position - a.position)) / 2.0
    }

    /// The position and the shading normal at the point of a face that has these weights of its corners.
    pub fn surface_point(&self, face: usize, weights: [f32; 3]) -> (Point, Vector) {
        let face = &self.faces[face];
        let corners = face.pick(&self.vertices);
        let position: Vector = (0..3).map(|corner| corners[corner].position.coords * weights[corner]).sum();
        let normal: Vector = (0..3).map(|corner| corners[corner].normal * weights[corner]).sum();
        let normal = normal.try_normalize(1e-6).or_else(|| self.area_vector(face).try_normalize(0.0));
        (position.into(), normal.unwrap_or_else(Vector::y))
    }

    /// The index and the area of each material that has any, the largest first.
    pub fn material_areas(&self) -> Vec<(usize, f64)> {
        let mut areas: Vec<_> = (0..self.materials.len()).map(|index| (index, 0.0)).collect();
        for face in &self.faces {
            areas[face.material as usize].1 += self.area(face);
        }
        areas.retain(|&(_, area)| area > 0.0);
        areas.sort_by(|a, b| b.1.total_cmp(&a.1));
        areas
    }

    pub(crate) fn area(&self, face: &Face) -> f64 {
        self.area_vector(face).norm().into()
    }

    /// The colour at the point of a face that has these weights of its corners.
    pub(crate) fn colour_at(&self, face: usize, weights: Vector) -> Rgb {
        let face = &self.faces[face];
        self.materials[face.material as usize].colour_at(atlas::blend(self.uvs(face), weights))
    }

    #[inline]
    pub(crate) fn uvs(&self, face: &Face) -> [Uv; 3] {
        face.pick(&self.vertices).map(|vertex| vertex.uv)
    }

    /// Gives each vertex whose normal is zero the area-weighted mean normal of its faces.
    pub fn fill_in_normals(&mut self) {
        let mut sums = vec![Vector::zeros(); self.vertices.len()];
        for face in &self.faces {
            let area = self.area_vector(face);
            for corner in face.corners {
                sums[corner as usize] += area;
            }
        }
        for (vertex, sum) in self.vertices.iter_mut().zip(sums) {
            let given = vertex.normal.try_normalize(0.0);
            vertex.normal = given.or_else(|| sum.try_normalize(0.0)).unwrap_or_else(Vector::y);
        }
    }

    /// Refuses what would make drawing fail.
    pub(crate) fn check(&self) -> Result<()> {
        let dangling = |face: &Face| {
            face.material as usize >= self.materials.len()
                || face.corners.iter().any(|&corner| corner as usize >= self.vertices.len())
        };
        let in_range = |vertex: &Vertex| {
            vertex.position.iter().chain(&vertex.normal).chain(&vertex.uv).all(|value| value.abs() <= MAX_COORDINATE)
        };
        let problem = if self.faces.is_empty() {
            "it has no faces; export the surface as polygons, in OBJ or glTF format"
        } else if self.faces.iter().any(dangling) {
            "a face refers to a vertex or a material that does not exist"
        } else if !self.vertices.iter().all(in_range) {
            "a position, normal or texture coordinate is not a number from -1e9 to 1e9"
        } else if self.materials.iter().any(|material| material.texture.as_ref().is_some_and(|image| image.is_empty()))
        {
            "a material's texture has no texels"
        } else if self.faces.iter().all(|face| self.area_vector(face) == Vector::zeros()) {
            "none of its faces has any area"
        } else {
            return Ok(());
        };
        Err(self.error(problem))
    }

    pub(crate) fn error(&self, reason: impl Into<String>) -> Error {
        Error::Mesh { name: self.name.clone(), reason: reason.into() }
    }
}

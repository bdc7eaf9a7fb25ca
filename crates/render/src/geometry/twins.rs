//! Doubled faces: SketchUp and ShapeNet give each face a reversed twin, for viewers that draw only fronts.

use std::collections::HashMap;

use super::mesh::Mesh;
use crate::{Point, Vector};

/// The normals of twins are at least this opposed. The two sides of a bent polygon may be split along other diagonals.
const OPPOSED: f32 = -0.98;
/// A corner of more faces is not searched, which keeps the time linear. The face's other corners decide.
const MAX_FACES_AT_CORNER: usize = 64;

/// For each face, whether a reversed one lies on it. The default is that none does.
#[derive(Debug, Default)]
pub(crate) struct Twins(Vec<bool>);

impl Twins {
    pub fn of(mesh: &Mesh) -> Self {
        let mut numbers = HashMap::with_capacity(mesh.vertices.len());
        let place = |position: Point| {
            let next = numbers.len();
            *numbers.entry(position.map(|value| (value + 0.0).to_bits())).or_insert(next)
        };
        let places = Vec::from_iter(mesh.vertices.iter().map(|vertex| vertex.position).map(place));
        let normals = Vec::from_iter(mesh.faces.iter().map(|face| mesh.area_vector(face).try_normalize(0.0)));
        let mut around: Vec<Vec<Vector>> = vec![Vec::new(); numbers.len()];
        for (face, normal) in mesh.faces.iter().zip(&normals) {
            face.pick(&places).into_iter().for_each(|place| around[place].extend(*normal));
        }
        let is_opposed = |place: usize, normal: Vector| {
            around[place].len() > MAX_FACES_AT_CORNER || around[place].iter().any(|other| other.dot(&normal) < OPPOSED)
        };
        let doubled = mesh.faces.iter().zip(normals).map(|(face, normal)| {
            normal.is_some_and(|normal| face.pick(&places).into_iter().all(|place| is_opposed(place, normal)))
        });
        Self(doubled.collect())
    }

    pub fn count(&self) -> usize {
        self.0.iter().filter(|&&doubled| doubled).count()
    }

    /// Whether a face turns its back on the eye, and has a twin to show instead.
    #[inline(always)]
    pub fn gives_way(&self, mesh: &Mesh, face: u32, eye: Point) -> bool {
        self.0.get(face as usize) == Some(&true) && {
            let face = &mesh.faces[face as usize];
            mesh.area_vector(face).dot(&(eye - mesh.vertices[face.corners[0] as usize].position)) < 0.0
        }
    }
}

impl Mesh {
    /// Gives the two sides of doubled faces their own corners where normals are missing, since their mean is zero.
    #[cfg(feature = "formats")]
    pub(crate) fn part_twins(&mut self) {
        if self.vertices.iter().all(|vertex| vertex.normal != Vector::zeros()) {
            return;
        }
        let (Twins(doubled), mut sides) = (Twins::of(self), HashMap::<u32, Vec<(Vector, u32)>>::new());
        for index in (0..doubled.len()).filter(|&index| doubled[index]) {
            let normal = self.area_vector(&self.faces[index]).normalize();
            for corner in &mut self.faces[index].corners {
                let vertex = self.vertices[*corner as usize];
                if vertex.normal != Vector::zeros() {
                    continue;
                }
                // Faces within 60 degrees of each other are smoothed together.
                let sides = sides.entry(*corner).or_default();
                *corner = sides.iter().find(|side| side.0.dot(&normal) > 0.5).map(|side| side.1).unwrap_or_else(|| {
                    sides.push((normal, self.vertices.len() as u32));
                    self.vertices.push(vertex);
                    self.vertices.len() as u32 - 1
                });
            }
        }
    }
}

//! Taking faces out of a mesh, while the others keep their numbers.

use std::collections::HashMap;

use super::mesh::{Material, Mesh};

/// The material of removed faces. An export keeps such a name as it is.
const REMOVED: &str = "camouflage-removed";

impl Mesh {
    /// Removes the faces at whose indices `is_removed` holds, so that they are neither drawn, painted nor measured.
    /// Returns their number, and fails if none would be left.
    ///
    /// Each shrinks to a point on the rest. It keeps its place and its UVs, so face lists and textures still fit.
    pub fn remove_faces(&mut self, is_removed: impl Fn(&Self, usize) -> bool) -> crate::Result<usize> {
        let (removed, kept): (Vec<_>, Vec<_>) = self.present_faces().partition(|&index| is_removed(self, index));
        if removed.is_empty() {
            return Ok(0);
        }
        let mut is_used = vec![false; self.vertices.len()];
        kept.iter().flat_map(|&index| self.faces[index].corners).for_each(|corner| is_used[corner as usize] = true);
        let nothing = || self.error("all of it is transparent or dropped, so nothing is left to draw");
        let point = self.vertices[is_used.iter().position(|&used| used).ok_or_else(nothing)?].position;

        let material = self.materials.iter().position(|material| material.name == REMOVED).unwrap_or_else(|| {
            self.materials.push(Material::plain(REMOVED, [0.0; 3], 0.0));
            self.materials.len() - 1
        });
        let mut copies = HashMap::new();
        for &index in &removed {
            let face = &mut self.faces[index];
            face.material = material as u32;
            for corner in face.corners.iter_mut().filter(|corner| is_used[**corner as usize]) {
                *corner = *copies.entry(*corner).or_insert_with(|| {
                    self.vertices.push(self.vertices[*corner as usize]);
                    self.vertices.len() as u32 - 1
                });
            }
        }
        is_used.resize(self.vertices.len(), false);
        self.vertices.iter_mut().zip(is_used).filter(|(_, used)| !used).for_each(|(vertex, _)| vertex.position = point);
        Ok(removed.len())
    }

    /// The indices of the faces that were not [removed](Self::remove_faces).
    pub fn present_faces(&self) -> impl Iterator<Item = usize> + Clone {
        let removed = self.materials.iter().position(|material| material.name == REMOVED);
        (0..self.faces.len()).filter(move |&index| Some(self.faces[index].material as usize) != removed)
    }
}

//! The `texture.npy` of DAS and FCA: a cube of colours for each face, indexed by barycentric weights.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::npy;
use crate::texture::cube_taps;
use crate::{Error, Result, Rgb};

/// 1 GiB of f32.
const MAX_VALUES: u64 = 1 << 28;

pub(crate) struct Cubes {
    side: usize,
    /// (faces, side, side, side, 3), in [0, 1].
    colours: Vec<f32>,
}

impl Cubes {
    /// Reads the cubes of a mesh with so many faces. The file holds them before the squash to [0, 1].
    pub fn read(path: &Path, mesh_faces: usize) -> Result<Self> {
        let refuse = |reason: String| Error::read(path, reason);
        let file = File::open(path).map_err(|error| Error::read(path, error))?;
        let array =
            npy::Array::open(BufReader::new(file)).ok_or_else(|| refuse("it is not a NumPy array file".into()))?;
        let (faces, side) = match *array.shape {
            [1, faces, a, b, c, 3] | [faces, a, b, c, 3] if a > 1 && a == b && a == c => (faces, a),
            ref shape => return Err(refuse(format!("its shape is {shape:?}, not (1, faces, n, n, n, 3)"))),
        };
        if faces != mesh_faces as u64 {
            return Err(refuse(format!(
                "it colours {faces} faces, but the mesh has {mesh_faces} triangles; give the mesh that it was trained on"
            )));
        }
        if side.saturating_pow(3).saturating_mul(3 * faces) > MAX_VALUES {
            return Err(refuse(format!(
                "cubes of side {side} for {faces} faces pass the limit of {MAX_VALUES} values"
            )));
        }
        let mut colours = array.read_f32().map_err(refuse)?;
        colours.iter_mut().for_each(|value| *value = (value.tanh() + 1.0) / 2.0);
        if colours.iter().any(|colour| colour.is_nan()) {
            return Err(refuse("some of its values are not numbers".into()));
        }
        Ok(Self { side: side as usize, colours })
    }

    /// The trilinear colour at a point of a face.
    pub fn colour(&self, face: usize, weights: [f32; 3]) -> Rgb {
        let cube = &self.colours[3 * face * self.side.pow(3)..];
        let read = |(cell, share): (usize, f32)| Rgb::from_column_slice(&cube[3 * cell..][..3]) * share;
        cube_taps(self.side, weights).into_iter().map(read).sum()
    }
}

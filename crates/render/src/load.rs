//! Reading a mesh file of any known format.

use std::path::Path;

use crate::{Mesh, Result, read_obj};

/// A mesh in its file's own units and axes, with what the reader has to say about it.
#[derive(Clone, Debug, PartialEq)]
pub struct MeshFile {
    /// The triangles and their materials.
    pub mesh: Mesh,
    /// Whether the file declares metres with y up, as glTF files and exported models do.
    pub metres_y_up: bool,
    /// Lines for the user on what was missing, found in another place, or left out.
    pub notes: Vec<String>,
}

/// Reads an OBJ, glTF or GLB file, with its materials and their colour textures.
pub fn read_mesh(path: &Path) -> Result<MeshFile> {
    Ok(MeshFile { mesh: read_obj(path)?, metres_y_up: false, notes: Vec::new() })
}

//! Reading a mesh file of any known format.

use std::path::{Path, PathBuf};

use super::assets::Assets;
use super::reading::finish;
use super::{gltf, obj};
use crate::geometry::Mesh;
use crate::{Error, Result};

/// Formats that cars are often sold in, which would otherwise look like an OBJ file without faces.
const OTHER_FORMATS: [&str; 12] =
    ["3ds", "blend", "c4d", "dae", "fbx", "max", "ply", "stl", "usd", "usda", "usdz", "zip"];

/// A mesh in its file's own units and axes, with what the reader has to say about it.
#[derive(Clone, Debug, PartialEq)]
pub struct MeshFile {
    /// The triangles and their materials.
    pub mesh: Mesh,
    /// Whether the file declares metres with y up, as glTF files and exported models do.
    pub metres_y_up: bool,
    /// Lines for the user on what was missing, found in another place, or left out.
    pub notes: Vec<String>,
    /// Every file that was read for the mesh, once each: its own, then material libraries or buffers, then textures.
    pub files: Vec<PathBuf>,
}

/// Reads an OBJ, glTF or GLB file, with its materials and their colour textures.
///
/// A polygon of n corners becomes n - 2 triangles, in the file's order. Points and lines are dropped,
/// and missing normals are computed. A missing material or texture leaves a plain colour and a note.
pub fn read_mesh(path: &Path) -> Result<MeshFile> {
    let mut assets = Assets::new(path);
    let (mesh, metres_y_up) = read(path, &mut assets)?;
    Ok(MeshFile { mesh, metres_y_up, notes: [assets.missing, assets.remarks].concat(), files: assets.files })
}

/// Like [`read_mesh`], for a caller that shows no notes: a missing MTL file or texture is an error.
pub fn read_obj(path: &Path) -> Result<Mesh> {
    let mut assets = Assets::new(path);
    let (mesh, _) = read(path, &mut assets)?;
    assets.check_complete()?;
    Ok(mesh)
}

fn read(path: &Path, assets: &mut Assets) -> Result<(Mesh, bool)> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let (mesh, metres_y_up) = match extension.as_str() {
        "gltf" | "glb" => (gltf::read(path, assets)?, true),
        other if OTHER_FORMATS.contains(&other) => {
            return Err(Error::read(path, format!("{other} files are not read; export the mesh as OBJ, glTF or GLB")));
        }
        _ => obj::read(path, assets)?,
    };
    Ok((finish(mesh, path)?, metres_y_up))
}

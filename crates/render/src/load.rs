//! Reading a mesh file of any known format.

use std::fs;
use std::path::{Path, PathBuf};

use crate::assets::Assets;
use crate::{Error, Material, Mesh, Result, gltf, obj};

/// The most that one file may hold, and all of a glTF file's buffers together.
pub(crate) const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_TRIANGLES: u64 = 4_000_000;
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
    Ok(read_complete(path)?.0)
}

/// The mesh and the files that were read for it, none of which may be missing.
pub(crate) fn read_complete(path: &Path) -> Result<(Mesh, Vec<PathBuf>)> {
    let mut assets = Assets::new(path);
    let (mesh, _) = read(path, &mut assets)?;
    assets.missing.first().map_or(Ok((mesh, assets.files)), |missing| Err(Error::read(path, missing)))
}

fn read(path: &Path, assets: &mut Assets) -> Result<(Mesh, bool)> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let (mut mesh, metres_y_up) = match extension.as_str() {
        "gltf" | "glb" => (gltf::read(path, assets)?, true),
        other if OTHER_FORMATS.contains(&other) => {
            return Err(Error::read(path, format!("{other} files are not read; export the mesh as OBJ, glTF or GLB")));
        }
        _ => obj::read(path, assets)?,
    };
    mesh.name = path.display().to_string();
    mesh.check()?;
    mesh.fill_in_normals();
    Ok((mesh, metres_y_up))
}

/// The look of faces whose material is not described.
pub(crate) fn grey(name: &str) -> Material {
    Material::plain(name, [0.7; 3], 0.5)
}

/// A colour channel or a share from a file, held to [0, 1].
pub(crate) fn unit(value: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value.clamp(0.0, 1.0) }
}

pub(crate) fn check_triangles(path: &Path, triangles: u64) -> Result<()> {
    if triangles > MAX_TRIANGLES {
        return Err(Error::read(path, format!("it has more than the limit of {MAX_TRIANGLES} triangles; decimate it")));
    }
    Ok(())
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let metadata = fs::metadata(path).map_err(|error| Error::read(path, error))?;
    if !metadata.is_file() {
        return Err(Error::read(path, "it is not a file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        let (size, limit) = (metadata.len().div_ceil(1 << 20), MAX_FILE_BYTES >> 20);
        return Err(Error::read(path, format!("it has {size} MiB, and the limit is {limit}")));
    }
    fs::read(path).map_err(|error| Error::read(path, error))
}

/// The text of a file, with a line feed alone at the end of each line.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8_lossy(&read_bytes(path)?).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(if text.contains('\r') { text.replace('\r', "\n") } else { text })
}

//! Reading a mesh file of any known format.

use std::path::{Path, PathBuf};

use super::assets::Assets;
use super::face_list::read_numbers;
use super::reading::finish;
use super::{cutouts, gltf, obj};
use crate::geometry::Mesh;
use crate::{Error, Result};

/// Formats that cars are often sold in, which would otherwise look like an OBJ file without faces.
const OTHER_FORMATS: [(&str, &[&str]); 11] = [
    ("3ds Max", &["3ds", "max"]),
    ("Alembic", &["abc"]),
    ("Blender", &["blend"]),
    ("Cinema 4D", &["c4d"]),
    ("COLLADA", &["dae"]),
    ("FBX", &["fbx"]),
    ("Maya", &["ma", "mb"]),
    ("PLY", &["ply"]),
    ("SketchUp", &["skp"]),
    ("STL", &["stl"]),
    ("USD", &["usd", "usda", "usdc", "usdz"]),
];

/// How a mesh file is read.
#[derive(Clone, Debug, Default)]
pub struct MeshReader {
    /// A folder in which the mesh may name files. Without it, only the mesh's own folder and a `textures` or
    /// `materials` folder beside that are read.
    pub assets: Option<PathBuf>,
    /// Reads as version 0.1.0 did, for its runs: nothing is transparent, every `Kd` is sRGB, and textures are PNG or
    /// JPEG files.
    pub legacy: bool,
}

/// A mesh in its file's own units and axes, with what the reader has to say about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MeshFile {
    /// The triangles and their materials.
    pub mesh: Mesh,
    /// Whether the file declares metres with y up, as glTF files and exported models do.
    pub metres_y_up: bool,
    /// Lines for the user on what was missing, found in another place, or left out.
    pub notes: Vec<String>,
    /// Every file that was read for the mesh, once each: its own, then material libraries or buffers, then textures.
    pub files: Vec<PathBuf>,
    /// The mesh's last faces are the opaque pieces of partly transparent ones. These are the indices of those.
    pub cut_from: Vec<u32>,
}

impl MeshFile {
    /// Like [`read_face_list`](crate::read_face_list), with the pieces of a listed face and without removed faces.
    pub fn read_face_list(&self, path: &Path) -> Result<Vec<u32>> {
        let own = self.mesh.faces.len() - self.cut_from.len();
        let listed = read_numbers(path, &self.mesh.name, own)?;
        let in_file = |index: usize| index.checked_sub(own).map_or(index as u32, |piece| self.cut_from[piece]);
        let faces = self.mesh.present_faces().filter(|&index| listed.binary_search(&in_file(index)).is_ok());
        Ok(faces.map(|index| index as u32).collect())
    }
}

/// Reads an OBJ, glTF or GLB file, with its materials and their colour textures.
///
/// A polygon of n corners becomes n - 2 triangles, in the file's order. Points and lines are dropped, what is
/// transparent is [removed](Mesh::remove_faces), and missing normals are computed. A missing material or texture leaves
/// a plain colour and a note. One outside the model's own folders is an error.
pub fn read_mesh(path: &Path) -> Result<MeshFile> {
    MeshReader::default().read(path)
}

/// Like [`read_mesh`], for a caller that shows no notes: a missing MTL file or texture is an error.
pub fn read_obj(path: &Path) -> Result<Mesh> {
    let mut assets = Assets::new(path, &MeshReader::default())?;
    let file = read(path, &mut assets)?;
    assets.check_complete().map(|()| file.mesh)
}

impl MeshReader {
    /// Whether a file's name is that of a mesh, in a format that is read or in one that is refused by name.
    pub fn recognises(path: &Path) -> bool {
        ["obj", "gltf", "glb"].contains(&extension(path).as_str()) || other_format(path).is_some()
    }

    /// [`read_mesh`] with these settings.
    pub fn read(&self, path: &Path) -> Result<MeshFile> {
        read(path, &mut Assets::new(path, self)?)
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn other_format(path: &Path) -> Option<&'static str> {
    OTHER_FORMATS.iter().find(|(_, extensions)| extensions.contains(&extension(path).as_str())).map(|format| format.0)
}

fn read(path: &Path, assets: &mut Assets) -> Result<MeshFile> {
    if let Some(format) = other_format(path) {
        return Err(Error::read(path, format!("{format} files are not read; export the mesh as OBJ, glTF or GLB")));
    }
    let (mesh, metres_y_up) = match extension(path).as_str() {
        "gltf" | "glb" => (gltf::read(path, assets)?, true),
        "zip" | "rar" | "7z" => return Err(Error::read(path, "unpack it, and give the OBJ, glTF or GLB file inside")),
        _ => obj::read(path, assets)?,
    };
    let (mut mesh, mut notes) = (finish(mesh, path, assets.legacy)?, [&assets.missing[..], &assets.remarks].concat());
    let cut_from = if assets.legacy { Vec::new() } else { cutouts::cut(&mut mesh, &assets.opacities, &mut notes)? };
    Ok(MeshFile { mesh, metres_y_up, notes, files: assets.files.clone(), cut_from })
}

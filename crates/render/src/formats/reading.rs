//! What the readers share: limits on size, and stand-ins for what a file gets wrong.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use crate::geometry::{Material, Mesh};
use crate::{Error, Result};

/// The most that one file may hold, and all of a glTF file's buffers together.
pub(crate) const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_TRIANGLES: u64 = 4_000_000;

/// Names a mesh after its file, checks it, and gives it the normals that it lacks.
pub(crate) fn finish(mut mesh: Mesh, path: &Path, legacy: bool) -> Result<Mesh> {
    mesh.name = path.display().to_string();
    mesh.check()?;
    if !legacy {
        mesh.part_twins();
    }
    mesh.fill_in_normals();
    Ok(mesh)
}

/// The look of faces whose material is not described.
pub(crate) fn grey(name: &str) -> Material {
    Material::plain(name, [0.7; 3], 0.5)
}

/// A colour channel or a share from a file, held to [0, 1].
pub(crate) fn unit(value: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value.clamp(0.0, 1.0) }
}

pub(crate) fn to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { unit(1.055 * linear.powf(2.4f32.recip()) - 0.055) }
}

pub(crate) fn to_linear(srgb: f32) -> f32 {
    if srgb <= 0.040_45 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}

/// A note on what a file has and the renderer does not use, if there is any.
pub(crate) fn ignored(count: usize, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{what} are ignored: {count}"))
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

/// UTF-8, or what a byte-order mark says. Names in other encodings lose only their accents.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The text of a file, with a line feed alone at the end of each line.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = decode(&read_bytes(path)?).trim_end_matches('\0').replace("\r\n", "\n");
    if text.contains('\0') {
        return Err(Error::read(path, "it is not text in a known encoding; save it as UTF-8"));
    }
    Ok(if text.contains('\r') { text.replace('\r', "\n") } else { text })
}

//! Reading back an OBJ file that this crate wrote, to the last bit.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::read::read;
use super::write::{HEADER, MASKED, VERSION};
use crate::formats::assets::Assets;
use crate::formats::load::MeshReader;
use crate::formats::reading::{decode, finish, read_text};
use crate::geometry::Mesh;
use crate::{Error, Result, Vector};

/// Room for the first two lines.
const HEADER_BYTES: u64 = 512;

/// An exported mesh.
pub(crate) struct Export {
    pub mesh: Mesh,
    /// Whether a mask limits its paint.
    pub is_masked: bool,
    /// The files that were read for it.
    pub files: Vec<PathBuf>,
}

/// `None` if the file does not start as an export does.
pub(crate) fn read_export(path: &Path, reader: &MeshReader) -> Result<Option<Export>> {
    let mut start = Vec::new();
    let header = File::open(path).and_then(|file| file.take(HEADER_BYTES).read_to_end(&mut start));
    header.map_err(|error| Error::read(path, error))?;
    let start = decode(&start);
    let mut lines = start.lines();
    let Some(version) = lines.next().and_then(|line| line.strip_prefix(HEADER)) else { return Ok(None) };
    if version.trim() != VERSION {
        return Err(Error::read(path, format!("it is in format {version}, and this version reads {VERSION}; upgrade")));
    }
    let mut assets = Assets::new(path, reader)?;
    let mut mesh = finish(read(path, &mut assets)?.0, path, reader.legacy)?;
    assets.check_complete()?;
    undo_rounding(&mut mesh, &read_text(path)?).ok_or_else(|| {
        Error::read(path, "it was edited after its export; remove its first line to read it as any other mesh")
    })?;
    Ok(Some(Export { mesh, is_masked: lines.any(|line| line.trim() == MASKED), files: assets.files }))
}

/// The reader rounds as it flips v and normalises normals, which would move a few pixels of a view by one level.
fn undo_rounding(mesh: &mut Mesh, text: &str) -> Option<()> {
    let (mut vs, mut normals, mut faces) = (Vec::new(), Vec::new(), mesh.faces.iter());
    for (keyword, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
        match keyword {
            "vt" => vs.push((1.0 - numbers::<f64, 2>(rest)?[1]) as f32),
            "vn" => normals.push(Vector::from(numbers::<f32, 3>(rest)?)),
            "f" => {
                let indices = numbers::<usize, 9>(rest)?;
                for (corner, [_, uv, normal]) in faces.next()?.corners.into_iter().zip(indices.as_chunks().0) {
                    let vertex = &mut mesh.vertices[corner as usize];
                    vertex.uv.y = *vs.get(uv.checked_sub(1)?)?;
                    let exact = normals.get(normal.checked_sub(1)?)?;
                    if (exact - vertex.normal).norm() < 1e-5 {
                        vertex.normal = *exact;
                    }
                }
            }
            _ => {}
        }
    }
    faces.next().is_none().then_some(())
}

fn numbers<T: FromStr + Copy + Default, const N: usize>(text: &str) -> Option<[T; N]> {
    let (mut words, mut numbers) = (text.split([' ', '/']), [T::default(); N]);
    for number in &mut numbers {
        *number = words.next()?.parse().ok()?;
    }
    Some(numbers)
}

//! Reading an OBJ file with its materials and textures.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::RgbImage;

use crate::{Error, Face, Material, Mesh, Point, Result, Uv, Vector, Vertex, read_rgb8};

const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_TRIANGLES: usize = 4_000_000;
const DEFAULT_COLOUR: [f32; 3] = [0.7; 3];
const DEFAULT_GLOSS: f32 = 0.5;

/// Reads an OBJ file in its own units and axes, with the MTL files and diffuse textures it names.
///
/// Polygons become fans of triangles, and points and lines are dropped. Missing normals are
/// computed. Faces without a material get a grey one called `default`.
pub fn read_obj(path: &Path) -> Result<Mesh> {
    let (parts, library) = parse(path)?;
    let triangles: usize = parts.iter().map(|part| part.mesh.indices.len() / 3).sum();
    if triangles > MAX_TRIANGLES {
        return Err(Error::read(
            path,
            format!("it has {triangles} triangles, and the limit is {MAX_TRIANGLES}; decimate it"),
        ));
    }

    let mut mesh = Mesh { name: path.display().to_string(), ..Mesh::default() };
    let mut material_indices = HashMap::new();
    let mut textures = HashMap::new();
    for part in parts.iter().map(|part| &part.mesh).filter(|part| !part.indices.is_empty()) {
        let material = *material_indices.entry(part.material_id).or_insert(mesh.materials.len());
        if material == mesh.materials.len() {
            mesh.materials.push(match part.material_id.and_then(|id| library.get(id)) {
                Some(entry) => convert(entry, &mut textures)?,
                None => Material::plain("default", DEFAULT_COLOUR, DEFAULT_GLOSS),
            });
        }
        append(&mut mesh, part, material as u32);
    }
    mesh.check()?;
    mesh.fill_in_normals();
    Ok(mesh)
}

/// Runs tobj. The materials' texture names come back as paths that can be opened.
fn parse(path: &Path) -> Result<(Vec<tobj::Model>, Vec<tobj::Material>)> {
    // tobj's own errors name no file, and it carries on without a library that it cannot read.
    let failure = RefCell::new(None);
    let load_library = |name: &Path| {
        read_library(&beside(path, &name.to_string_lossy())).map_err(|error| {
            failure.replace(Some(error));
            tobj::LoadError::OpenFileFailed
        })
    };
    let (parts, library) = tobj::load_obj_buf(&mut read_text(path)?.as_bytes(), &tobj::GPU_LOAD_OPTIONS, load_library)
        .map_err(|error| Error::read(path, format!("it is not a valid OBJ file ({error})")))?;
    match failure.into_inner() {
        Some(error) => Err(Error::read(path, format!("it needs its material library: {error}"))),
        None => Ok((parts, library.map_err(|error| Error::read(path, error))?)),
    }
}

fn read_library(path: &Path) -> Result<(Vec<tobj::Material>, HashMap<String, usize>)> {
    let text = complete_colours(path, &read_text(path)?)?;
    let (mut materials, indices) =
        tobj::load_mtl_buf(&mut text.as_bytes()).map_err(|error| Error::read(path, error))?;
    for texture in materials.iter_mut().filter_map(|material| material.diffuse_texture.as_mut()) {
        // Options such as `-s 1 1 1` come before the file's name.
        let name = texture.rsplit(' ').next().filter(|_| texture.starts_with('-')).unwrap_or(texture);
        *texture = beside(path, name).to_string_lossy().into_owned();
    }
    Ok((materials, indices))
}

/// Writes a grey such as `Kd 0.5` as three numbers. tobj panics on a colour with fewer.
fn complete_colours(path: &Path, library: &str) -> Result<String> {
    let complete = |line: &str| -> Result<String> {
        let words: Vec<&str> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        match words[..] {
            [key @ ("Ka" | "Kd" | "Ks" | "Ke"), grey] => Ok(format!("{key} {grey} {grey} {grey}\n")),
            ["Ka" | "Kd" | "Ks" | "Ke", ..] if words.len() < 4 => {
                Err(Error::read(path, format!("the colour `{}` needs one number or three", line.trim())))
            }
            _ => Ok(format!("{line}\n")),
        }
    };
    library.lines().map(complete).collect()
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::metadata(path).map_err(|error| Error::read(path, error))?.len();
    if bytes > MAX_FILE_BYTES {
        return Err(Error::read(
            path,
            format!("it has {} MiB, and the limit is {}", bytes >> 20, MAX_FILE_BYTES >> 20),
        ));
    }
    let bytes = fs::read(path).map_err(|error| Error::read(path, error))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace('\r', "\n"))
}

/// The path of a file that another one names, perhaps with Windows' backslashes.
fn beside(referrer: &Path, name: &str) -> PathBuf {
    referrer.with_file_name(name.replace('\\', "/"))
}

fn convert(entry: &tobj::Material, textures: &mut HashMap<String, Arc<RgbImage>>) -> Result<Material> {
    let unit = |value: f32| {
        if value.is_nan() { 0.0 } else { value.clamp(0.0, 1.0) }
    };
    let colour = entry.diffuse.unwrap_or(DEFAULT_COLOUR).map(unit);
    let gloss = entry.specular.map_or(DEFAULT_GLOSS, |[_, green, _]| unit(green));
    let mut material = Material::plain(&entry.name, colour, gloss);
    if let Some(path) = &entry.diffuse_texture {
        if !textures.contains_key(path) {
            let image = read_rgb8(Path::new(path)).map_err(|error| match error {
                Error::Read { path, reason } => {
                    Error::read(path, format!("{reason}; it is the texture of the material `{}`", entry.name))
                }
                other => other,
            })?;
            textures.insert(path.clone(), Arc::new(image));
        }
        material.texture = textures.get(path).cloned();
    }
    Ok(material)
}

fn append(mesh: &mut Mesh, part: &tobj::Mesh, material: u32) {
    let first = mesh.vertices.len() as u32;
    let positions = part.positions.as_chunks::<3>().0;
    // Where only some corners have a UV or a normal, tobj's lists no longer line up with the positions.
    let uvs = Some(part.texcoords.as_chunks::<2>().0).filter(|uvs| uvs.len() == positions.len());
    let normals = Some(part.normals.as_chunks::<3>().0).filter(|normals| normals.len() == positions.len());
    mesh.vertices.extend(positions.iter().enumerate().map(|(index, &position)| Vertex {
        position: Point::from(position),
        normal: normals.map_or_else(Vector::zeros, |normals| normals[index].into()),
        uv: uvs.map_or_else(Uv::zeros, |uvs| Uv::new(uvs[index][0], 1.0 - uvs[index][1])),
    }));
    let triangles = part.indices.as_chunks::<3>().0;
    mesh.faces.extend(triangles.iter().map(|corners| Face { corners: corners.map(|corner| first + corner), material }));
}

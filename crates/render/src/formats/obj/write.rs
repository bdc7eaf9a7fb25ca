//! Writing a painted mesh as an OBJ file and its MTL file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use crate::Result;
use crate::geometry::{Face, Material, Mesh, Vertex};
use crate::imaging::files::save;
use crate::texture::paint::{PAINTED_PREFIX, Region};
use crate::whole::write_whole;

/// The file that the painted faces take their colours from.
pub(crate) const PAINT_TEXTURE: &str = "texture.png";
/// The file that limits the paint on those faces, if [`MASKED`] is the second line.
pub(crate) const PAINT_MASK: &str = "paint-mask.png";
/// The mesh before it was painted, whose colours show where that mask leaves a painted face bare.
pub(crate) const UNPAINTED_MESH: &str = "unpainted.obj";
/// The first line, up to the format's version.
pub(super) const HEADER: &str = "# Metres, Y up. Exported by camouflage in format ";
pub(super) const VERSION: &str = "1";
pub(super) const MASKED: &str = "# The paint is limited to paint-mask.png";
const MAX_NAME_CHARACTERS: usize = 80;

/// A material's index and whether it is painted. One that is only partly painted is written as two.
type Key = (u32, bool);

/// A material as it is written.
struct Look<'a> {
    name: String,
    material: &'a Material,
    texture: Option<String>,
}

/// Writes the mesh, and beside it its materials and the textures of its unpainted faces, as `{textures}-N.png`.
pub(crate) fn write_obj(path: &Path, textures: &str, mesh: &Mesh, region: &Region) -> Result<()> {
    let key = |(face, &painted): (&Face, &bool)| (face.material, painted);
    let keys: Vec<Key> = mesh.faces.iter().zip(&region.faces).map(key).collect();
    let (mut looks, mut names, mut files) = (BTreeMap::new(), HashSet::new(), HashMap::new());
    for &(index, painted) in &keys {
        if looks.contains_key(&(index, painted)) {
            continue;
        }
        let material = &mesh.materials[index as usize];
        let texture = match &material.texture {
            _ if painted => Some(PAINT_TEXTURE.into()),
            Some(image) => {
                Some(files.entry(Arc::as_ptr(image)).or_insert((format!("{textures}-{index}.png"), image)).0.clone())
            }
            None => None,
        };
        let mut name = plain_name(&material.name, painted);
        while !names.insert(name.clone()) {
            name += &format!(".{index}");
        }
        looks.insert((index, painted), Look { name, material, texture });
    }
    for (file, image) in files.values() {
        save(&path.with_file_name(file), image)?;
    }
    let library = path.with_extension("mtl");
    write_whole(&library, |out| looks.values().try_for_each(|look| write_material(out, look)))?;
    write_whole(path, |out| {
        writeln!(out, "{HEADER}{VERSION}")?;
        if region.mask.is_some() {
            writeln!(out, "{MASKED}")?;
        }
        writeln!(out, "mtllib {}", library.file_name().unwrap_or_default().display())?;
        write_geometry(out, mesh, &keys, &looks)
    })
}

/// A name as one word, in which no reader finds a comment, an option or another line.
fn plain_name(name: &str, painted: bool) -> String {
    let plain = |letter: char| if letter.is_alphanumeric() || ".-".contains(letter) { letter } else { '_' };
    let word: String = name.chars().map(plain).take(MAX_NAME_CHARACTERS).collect();
    let word = Some(word.trim_start_matches(PAINTED_PREFIX)).filter(|word| !word.is_empty()).unwrap_or("unnamed");
    format!("{}{word}", if painted { PAINTED_PREFIX } else { "" })
}

fn write_material(out: &mut impl Write, Look { name, material, texture }: &Look) -> io::Result<()> {
    writeln!(out, "newmtl {name}\nKs {0} {0} {0}\nNs 250\nillum 2", material.gloss)?;
    match texture {
        Some(file) => writeln!(out, "Kd 1 1 1\nmap_Kd {file}\n"),
        None => writeln!(out, "Kd {} {} {}\n", material.colour.x, material.colour.y, material.colour.z),
    }
}

fn write_geometry(out: &mut impl Write, mesh: &Mesh, keys: &[Key], looks: &BTreeMap<Key, Look>) -> io::Result<()> {
    for Vertex { position, normal, uv } in &mesh.vertices {
        writeln!(out, "v {} {} {}", position.x, position.y, position.z)?;
        // In f32, flipping v would round it.
        writeln!(out, "vt {} {}", uv.x, 1.0 - f64::from(uv.y))?;
        writeln!(out, "vn {} {} {}", normal.x, normal.y, normal.z)?;
    }
    let mut current = None;
    for (face, key) in mesh.faces.iter().zip(keys) {
        if current.replace(key) != Some(key) {
            writeln!(out, "usemtl {}", looks[key].name)?;
        }
        let [a, b, c] = face.corners.map(|corner| corner + 1);
        writeln!(out, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}")?;
    }
    Ok(())
}

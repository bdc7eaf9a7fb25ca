//! Writing a painted mesh as `model.obj` and `model.mtl`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::{Error, Face, Mesh, Result, Vertex, images};

/// The file that the painted faces take their colours from.
pub(crate) const PAINT_TEXTURE: &str = "texture.png";

/// A material as it is written. One that is only partly painted becomes two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Look {
    material: usize,
    painted: bool,
}

impl Look {
    fn name(self, mesh: &Mesh) -> String {
        let prefix = if self.painted { "painted_" } else { "" };
        format!("{prefix}{}", mesh.materials[self.material].name)
    }

    fn own_texture_file(self) -> String {
        format!("material-{}.png", self.material)
    }
}

/// Writes the mesh and the textures of its unpainted faces. `painted` has an entry for each face.
pub(crate) fn write_obj(folder: &Path, mesh: &Mesh, painted: &[bool]) -> Result<()> {
    let look = |(face, &painted): (&Face, &bool)| Look { material: face.material as usize, painted };
    let face_looks: Vec<Look> = mesh.faces.iter().zip(painted).map(look).collect();
    let looks: BTreeSet<Look> = face_looks.iter().copied().collect();
    for look in looks.iter().filter(|look| !look.painted) {
        if let Some(texture) = &mesh.materials[look.material].texture {
            images::save(&folder.join(look.own_texture_file()), texture)?;
        }
    }
    create(&folder.join("model.mtl"), |out| write_materials(out, mesh, &looks))?;
    create(&folder.join("model.obj"), |out| write_geometry(out, mesh, &face_looks))
}

fn create(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
    let written = File::create(path).map(BufWriter::new).and_then(|mut out| write(&mut out).and_then(|()| out.flush()));
    written.map_err(|error| Error::write(path, error))
}

fn write_materials(out: &mut impl Write, mesh: &Mesh, looks: &BTreeSet<Look>) -> io::Result<()> {
    for &look in looks {
        let material = &mesh.materials[look.material];
        writeln!(out, "newmtl {}", look.name(mesh))?;
        writeln!(out, "Ks {0} {0} {0}\nNs 250\nillum 2", material.gloss)?;
        match (look.painted, &material.texture) {
            (true, _) => writeln!(out, "Kd 1 1 1\nmap_Kd {PAINT_TEXTURE}\n")?,
            (false, Some(_)) => writeln!(out, "Kd 1 1 1\nmap_Kd {}\n", look.own_texture_file())?,
            (false, None) => writeln!(out, "Kd {} {} {}\n", material.colour.x, material.colour.y, material.colour.z)?,
        }
    }
    Ok(())
}

fn write_geometry(out: &mut impl Write, mesh: &Mesh, face_looks: &[Look]) -> io::Result<()> {
    writeln!(out, "# Metres, Y up.\nmtllib model.mtl")?;
    for Vertex { position, normal, uv } in &mesh.vertices {
        writeln!(out, "v {} {} {}", position.x, position.y, position.z)?;
        writeln!(out, "vt {} {}", uv.x, 1.0 - uv.y)?;
        writeln!(out, "vn {} {} {}", normal.x, normal.y, normal.z)?;
    }
    let mut current = None;
    for (face, &look) in mesh.faces.iter().zip(face_looks) {
        if current.replace(look) != Some(look) {
            writeln!(out, "usemtl {}", look.name(mesh))?;
        }
        let [a, b, c] = face.corners.map(|corner| corner + 1);
        writeln!(out, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}")?;
    }
    Ok(())
}

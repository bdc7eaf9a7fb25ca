//! What was read from a mesh, in words and as a picture.

use std::io::Write;
use std::path::{Path, PathBuf};

use camouflage_data::{Error, VehicleOptions, VehicleScene};
use camouflage_render::{Mesh, write_png};

use crate::car::CarFlags;
use crate::files::has_extension;

/// No view is drawn, but a scene needs a size.
pub const VIEW_SIDE: usize = 320;

/// Whether a path is a mesh's.
pub fn recognises(path: &Path) -> bool {
    has_extension(path, &["obj", "gltf", "glb"])
}

pub fn show(path: &Path, car: CarFlags, out: Option<PathBuf>) -> anyhow::Result<()> {
    let options = mesh_options(path, car)?;
    let out = super::picture_path(out, path)?;
    let mut stdout = std::io::stdout().lock();
    match VehicleScene::new(&options, VIEW_SIDE) {
        Ok(scene) => {
            describe(&mut stdout, scene.model().mesh(), &[], &scene.notes())?;
            write_png(&out, &scene.model().overview()?)?;
            writeln!(stdout, "picture     {}", out.display())?;
            writeln!(stdout, "            six sides and the atlas; the paint region is chequered in orange")?;
        }
        // The materials are what the user must see to choose a region.
        Err(Error::Render(problem @ camouflage_render::Error::Mesh { .. })) => {
            let (mesh, notes) = options.placed_mesh()?;
            let (picture, colours) = mesh.material_overview()?;
            describe(&mut stdout, &mesh, &colours, &notes)?;
            write_png(&out, &picture)?;
            writeln!(stdout, "picture     {}", out.display())?;
            writeln!(stdout, "            six sides, with the materials in the colours above")?;
            if !options.paint.is_empty() || options.paint_mask.is_some() || options.paint_faces.is_some() {
                return Err(problem.into());
            }
            writeln!(stdout, "paint       none: {problem}")?;
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

/// The options of a command whose mesh is its argument.
pub fn mesh_options(mesh: &Path, car: CarFlags) -> Result<VehicleOptions, Error> {
    let mut options = VehicleOptions::default();
    car.apply(&mut options);
    match options.mesh.replace(mesh.to_owned()) {
        Some(_) => Err(Error::Setting(format!("the mesh is {} already; leave out --mesh", mesh.display()))),
        None => Ok(options),
    }
}

/// `colours` has an entry for each material, or none.
fn describe(out: &mut impl Write, mesh: &Mesh, colours: &[&str], notes: &[String]) -> std::io::Result<()> {
    let (low, high) = mesh.bounds();
    let size = high - low;
    writeln!(out, "triangles   {}", mesh.faces.len())?;
    writeln!(out, "size        {:.2} m long, {:.2} m wide, {:.2} m high", size.x, size.z, size.y)?;
    writeln!(out, "materials")?;
    for (rank, (index, area)) in mesh.material_areas().into_iter().enumerate() {
        let material = &mesh.materials[index];
        let colour = colours.get(rank).map(|colour| format!("{colour:9}")).unwrap_or_default();
        let texture = material.texture.as_ref().map(|image| format!(" ({}x{} texture)", image.width(), image.height()));
        writeln!(out, "{area:8.2} m² {colour}{}{}", material.name, texture.unwrap_or_default())?;
    }
    notes.iter().try_for_each(|note| writeln!(out, "note        {note}"))
}

//! From the options to a car that stands on the ground, ready to be painted.

use std::path::PathBuf;

use camouflage_render::{Mesh, MeshFile, Model, Paint, read_face_list, read_mask, read_mesh};

use crate::Result;
use crate::generated::car;
use crate::readers::Source;
use crate::scenes::options::VehicleOptions;
use crate::scenes::placement::{Known, stand_on_ground};

/// A car that is ready to be painted.
pub(super) struct Car {
    pub model: Model,
    /// Lines on what was inferred or missing.
    pub notes: Vec<String>,
    pub sources: Vec<Source>,
}

impl VehicleOptions {
    /// The car standing on the ground, in metres with y up, and lines on what was inferred or missing.
    pub fn placed_mesh(&self) -> Result<(Mesh, Vec<String>)> {
        self.check()?;
        self.place().map(|file| (file.mesh, file.notes))
    }

    fn place(&self) -> Result<MeshFile> {
        let Some(path) = &self.mesh else {
            let mut mesh = car::build();
            stand_on_ground(&mut mesh, Known::default());
            return Ok(MeshFile { mesh, metres_y_up: true, notes: Vec::new(), files: Vec::new() });
        };
        let mut file = read_mesh(path)?;
        let length_m = self.length.map(|length| length as f32);
        let known = Known { up: self.up, length_m, metres_y_up: file.metres_y_up };
        file.notes.extend(stand_on_ground(&mut file.mesh, known));
        Ok(MeshFile { metres_y_up: true, ..file })
    }

    /// An exported model comes back exactly as it was in its run, unless it is placed or painted anew.
    pub(super) fn load_car(&self) -> Result<Car> {
        self.check()?;
        if let Self { mesh: Some(path), up: None, length: None, paint_mask: None, paint_faces: None, paint, .. } = self
            && paint.is_empty()
            && let Some(model) = Model::open_export(path)?
        {
            let notes = vec!["an exported model keeps the size, paint region and atlas of its run".into()];
            return Ok(Car { sources: self.car_sources(model.files()), model, notes });
        }
        let MeshFile { mesh, notes, files, .. } = self.place()?;
        let paint = Paint {
            materials: self.paint.clone(),
            mask: self.paint_mask.as_deref().map(read_mask).transpose()?,
            faces: self.paint_faces.as_deref().map(|path| read_face_list(path, &mesh)).transpose()?,
        };
        Ok(Car { model: Model::new(mesh, paint)?, notes, sources: self.car_sources(&files) })
    }

    fn car_sources(&self, mesh_files: &[PathBuf]) -> Vec<Source> {
        let files = [
            (Source::MESH, mesh_files),
            (Source::PAINT_MASK, self.paint_mask.as_slice()),
            (Source::PAINT_FACES, self.paint_faces.as_slice()),
        ];
        files.iter().flat_map(|(setting, paths)| paths.iter().map(|path| Source::file(setting, path, None))).collect()
    }
}

//! From the options to a car that stands on the ground, ready to be painted.

use std::path::PathBuf;

use camouflage_render::{Mesh, MeshFile, MeshReader, Model, Paint, read_mask};

use super::{props, upright};
use crate::generated::car;
use crate::readers::Source;
use crate::scenes::options::VehicleOptions;
use crate::scenes::placement::{Axis, Known, stand_on_ground};
use crate::{Error, Result};

/// Paint that fills less of the car than this in every view is worth a note.
const LITTLE_PAINT: f32 = 0.01;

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
        self.place().map(|(file, _)| (file.mesh, file.notes))
    }

    fn reader(&self) -> MeshReader {
        MeshReader { assets: self.assets.clone(), legacy: self.legacy_mesh }
    }

    /// Also tells whether the up axis is certain. If not, the mesh can still be looked at.
    fn place(&self) -> Result<(MeshFile, bool)> {
        let Some(path) = &self.mesh else {
            let mut mesh = car::build();
            let notes = Vec::from_iter(props::drop_materials(&mut mesh, &self.drop)?);
            stand_on_ground(&mut mesh, Known { up: Axis::Y, length_m: None, metres_y_up: false });
            return Ok((MeshFile { mesh, notes, ..MeshFile::default() }, true));
        };
        let mut file = self.reader().read(path)?;
        file.notes.extend(props::drop_materials(&mut file.mesh, &self.drop)?);
        if self.legacy_mesh {
            let note =
                "the mesh is read as in version 0.1.0 (`scene.legacy_mesh`), but doubled faces show their fronts";
            file.notes.push(note.into());
        } else {
            file.notes.extend(props::remove_floor(&mut file.mesh)?);
        }
        let shortest = Axis::by_extent(&file.mesh)[0];
        let inferred = |(up, evidence)| (up, format!("inferred from {evidence}; `scene.up` overrides it"));
        let found = match self.up {
            Some(up) => Some((up, "as given".into())),
            None if file.metres_y_up => (self.legacy_mesh || !upright::contradicts(&file.mesh, Axis::Y))
                .then(|| (Axis::Y, "as the file says; `scene.up` overrides it".into())),
            None if self.legacy_mesh => Some(inferred((shortest, "the shortest side"))),
            None => upright::infer(&file.mesh).map(inferred),
        };
        let (is_upright, (up, why)) = (found.is_some(), found.unwrap_or((shortest, "a guess".into())));
        let known = Known { up, length_m: self.length.map(|length| length as f32), metres_y_up: file.metres_y_up };
        file.notes.extend([format!("{up} is up ({why})"), stand_on_ground(&mut file.mesh, known)]);
        Ok((file, is_upright))
    }

    /// An exported model comes back exactly as it was in its run, unless it is placed or painted anew.
    pub(super) fn load_car(&self) -> Result<Car> {
        self.check()?;
        let mut car = match self.exported()? {
            Some(model) => {
                let notes = vec!["an exported model keeps the size, paint region and atlas of its run".into()];
                Car { sources: self.car_sources(model.files()), model, notes }
            }
            None => self.new_car()?,
        };
        car.notes.extend(self.assets.as_ref().map(|_| "the mesh may also read the folder `scene.assets`".into()));
        car.notes.extend(self.check_paint_shows(&car.model)?);
        Ok(car)
    }

    fn exported(&self) -> Result<Option<Model>> {
        match self {
            Self { mesh: Some(path), up: None, length: None, paint_mask: None, paint_faces: None, .. }
                if self.paint.is_empty() && self.drop.is_empty() =>
            {
                Ok(self.reader().open_export(path)?)
            }
            _ => Ok(None),
        }
    }

    fn new_car(&self) -> Result<Car> {
        let (file, is_upright) = self.place()?;
        let faces = self.paint_faces.as_deref().map(|path| file.read_face_list(path)).transpose()?;
        let MeshFile { mesh, mut notes, files, metres_y_up, .. } = file;
        let is_checked = self.mesh.is_some() && !self.legacy_mesh;
        if let Some(problem) = is_checked.then(|| props::apart(&mesh)).flatten() {
            notes.push(self.allow_props(&mesh, problem)?);
        }
        if !is_upright {
            let problem = match metres_y_up {
                true => "its file says that y is up, but it would then lie on its side or its end; give `scene.up`",
                false => "its shape does not tell whether y or z is up, and a van is taller than wide; give `scene.up`",
            };
            return Err(unfit(&mesh, problem));
        }
        let mask = self.paint_mask.as_deref().map(read_mask).transpose()?;
        let model = Model::new(mesh, Paint { materials: self.paint.clone(), mask, faces })?;
        if let Some(problem) = is_checked.then(|| props::beyond_paint(&model)).flatten() {
            // A door or a roof may be painted on purpose.
            let names_body = |name: &String| ["body", "paint"].iter().any(|word| name.to_lowercase().contains(word));
            let is_body = self.paint_faces.is_none() && self.paint_mask.is_none() && self.paint.iter().all(names_body);
            notes.push(if is_body { self.allow_props(model.mesh(), problem)? } else { problem });
        }
        Ok(Car { model, notes, sources: self.car_sources(&files) })
    }

    /// Whoever gives a length has said what the whole measures. Otherwise a prop would shrink the car.
    fn allow_props(&self, mesh: &Mesh, problem: String) -> Result<String> {
        let cure = "Leave out what is not the car with `scene.drop`, or give the length of it all with `scene.length`";
        if self.length.is_some() { Ok(problem) } else { Err(unfit(mesh, format!("{problem}. {cure}"))) }
    }

    /// Refuses paint that cannot be seen, which would score as the clean car does.
    fn check_paint_shows(&self, model: &Model) -> Result<Option<String>> {
        let mut most = 0f32;
        for share in model.paint_shares() {
            most = most.max(share);
            if most >= LITTLE_PAINT {
                return Ok(None);
            }
        }
        if most == 0.0 && !self.legacy_mesh {
            let cure = "choose an outer surface with `scene.paint`, or leave out what hides it with `scene.drop`";
            return Err(unfit(model.mesh(), format!("no view shows the paint region; {cure}")));
        }
        Ok(Some(format!("the paint fills only {:.2} % of the car in the view that shows it best", 100.0 * most)))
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

fn unfit(mesh: &Mesh, reason: impl Into<String>) -> Error {
    camouflage_render::Error::Mesh { name: mesh.name.clone(), reason: reason.into() }.into()
}

//! The options of the vehicle scene.

use std::path::PathBuf;

use camouflage_render::Weathers;
use serde::{Deserialize, Serialize};

use crate::scenes::placement::{Axis, LENGTHS_M};
use crate::{Error, Result};

/// The user's own car and surroundings. The default is the built-in car in generated streets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VehicleOptions {
    /// An OBJ, glTF or GLB file to use in place of the built-in car.
    pub mesh: Option<PathBuf>,
    /// The axis that points up in that file. By default, what it declares, or what the car's shape shows.
    pub up: Option<Axis>,
    /// That car's length in metres. By default, the file's if it seems to be in metres, and otherwise 4.6.
    pub length: Option<f64>,
    /// The painted materials. By default, the one that is clearly the body.
    pub paint: Vec<String>,
    /// The materials that are neither drawn nor measured, such as those of props.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drop: Vec<String>,
    /// A folder in which the mesh may name materials, textures and buffers, besides the model's own.
    pub assets: Option<PathBuf>,
    /// Reads and places the mesh as version 0.1.0 did, so that a run of that version keeps its car.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub legacy_mesh: bool,
    /// An image in the mesh's UV space, white where those materials are painted.
    pub paint_mask: Option<PathBuf>,
    /// A text file that lists the painted triangles, counted from 1.
    pub paint_faces: Option<PathBuf>,
    /// A folder of photos to use in place of the generated surroundings.
    pub backgrounds: Option<PathBuf>,
    /// A [CARLA data set](crate::CarlaFolder) of the mesh, whose frames and cameras take the place of the streets.
    pub data: Option<PathBuf>,
    /// A metre of that data set, in halves of the car's length. By default [`Self::CAMERA_SCALE`].
    pub camera_scale: Option<f64>,
    /// How many metres the car's centre lies above that data set's vehicle origin. By default [`Self::CAMERA_HEIGHT`].
    pub camera_height: Option<f64>,
    /// The weathers that the views take in turn. By default, daylight from clear to overcast.
    pub weather: Option<Weathers>,
}

impl VehicleOptions {
    /// The scale of the Audi e-tron in the data set of DAS and FCA.
    pub const CAMERA_SCALE: f64 = 0.41;
    /// The height of that car's centre above its origin, in metres.
    pub const CAMERA_HEIGHT: f64 = 0.2;

    /// Every file and folder that these options name.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let Self { mesh, assets, paint_mask, paint_faces, backgrounds, data, .. } = self;
        [mesh, assets, paint_mask, paint_faces, backgrounds, data].into_iter().flatten()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (shortest, longest) = LENGTHS_M.into_inner();
        let problem = if self.mesh.is_none() && (self.up.is_some() || self.length.is_some()) {
            "an up axis and a length describe a mesh file; give `scene.mesh` too".into()
        } else if self.mesh.is_none() && self.assets.is_some() {
            "a folder of assets serves a mesh file; give `scene.mesh` too".into()
        } else if self.mesh.is_none() && self.data.is_some() {
            "a CARLA data set needs the mesh of the car in its frames; give `scene.mesh` too".into()
        } else if self.data.is_some() && self.backgrounds.is_some() {
            "a CARLA data set brings its own surroundings; give `scene.data` or `scene.backgrounds`, not both".into()
        } else if self.data.is_none() && self.camera_scale.or(self.camera_height).is_some() {
            "a camera scale and height describe a CARLA data set; give `scene.data` too".into()
        } else if let Some(length) = self.length.filter(|&length| !LENGTHS_M.contains(&(length as f32))) {
            format!("the car's length must be from {shortest} to {longest} metres, not {length}")
        } else if let Some(scale) = self.camera_scale.filter(|scale| !(0.01..=100.0).contains(scale)) {
            format!("the camera scale must be from 0.01 to 100, not {scale}")
        } else if let Some(height) = self.camera_height.filter(|height| !(-100.0..=100.0).contains(height)) {
            format!("the camera height must be from -100 to 100 metres, not {height}")
        } else {
            return Ok(());
        };
        Err(Error::Setting(problem))
    }
}

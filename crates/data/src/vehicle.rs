//! A car on a road, seen from all around.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use camouflage_metrics::PixelBox;
use camouflage_render::{Camera, Degrees, Mask, Model, Paint, Size, read_mask, read_obj};
use serde::{Deserialize, Serialize};

use crate::photos::Photos;
use crate::street::Street;
use crate::{Axis, Error, Pose, Result, Scene, View, ViewId, car, placement};

const FIELD_OF_VIEW: Degrees = Degrees(60.0);
const IMAGE_SIDES: RangeInclusive<usize> = 32..=2048;

/// The user's own car and surroundings. The default is the built-in car in generated streets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VehicleOptions {
    /// An OBJ file to use in place of the built-in car.
    pub mesh: Option<PathBuf>,
    /// The axis that points up in that file. By default, that of the car's shortest side.
    pub up: Option<Axis>,
    /// The painted materials. By default, the one that is clearly the body.
    pub paint: Vec<String>,
    /// An image in the mesh's UV space, white where those materials are painted.
    pub paint_mask: Option<PathBuf>,
    /// A folder of photos to use in place of the generated surroundings.
    pub backgrounds: Option<PathBuf>,
}

impl VehicleOptions {
    /// Every file and folder that these options name.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.mesh, &mut self.paint_mask, &mut self.backgrounds].into_iter().flatten()
    }
}

/// Square views of one car, through a 60 degree lens aimed at its centre.
///
/// Validation and test views cycle through [`ELEVATIONS`](crate::ELEVATIONS) and
/// [`DISTANCES_M`](crate::DISTANCES_M), so a multiple of 40 views covers all pairs evenly. Training
/// views lie anywhere in the same range. Each view has its own azimuth, street and light.
#[derive(Debug)]
pub struct VehicleScene {
    model: Model,
    photos: Option<Photos>,
    side: usize,
}

impl VehicleScene {
    /// Loads and checks the files that `options` names. Views are `side` pixels wide and high.
    pub fn new(options: &VehicleOptions, side: usize) -> Result<Self> {
        if !IMAGE_SIDES.contains(&side) {
            let (least, most) = IMAGE_SIDES.into_inner();
            return Err(Error::Setting(format!("the image size must be from {least} to {most} pixels, not {side}")));
        }
        if options.up.is_some() && options.mesh.is_none() {
            return Err(Error::Setting("an up axis describes a mesh file; give --mesh too".into()));
        }
        let photos = options.backgrounds.as_deref().map(Photos::open).transpose()?;
        let paint =
            Paint { materials: options.paint.clone(), mask: options.paint_mask.as_deref().map(read_mask).transpose()?, faces: None };
        let mut mesh = match &options.mesh {
            Some(path) => read_obj(path)?,
            None => car::build(),
        };
        placement::stand_on_ground(&mut mesh, options.up);
        Ok(Self { model: Model::new(mesh, paint)?, photos, side })
    }

    /// The car, in metres with y up. It bakes and exports textures.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Lines for the user on what was inferred or missing.
    pub fn notes(&self) -> Vec<String> {
        self.model.notes()
    }
}

impl Scene for VehicleScene {
    fn view(&self, id: ViewId, samples_per_axis: usize) -> Result<View> {
        let rng = &mut id.rng();
        let pose = Pose::draw(id, rng);
        let (low, high) = self.model.bounds();
        let centre = nalgebra::center(&low, &high);
        let camera = Camera::look_at(centre + pose.offset(), centre, FIELD_OF_VIEW, Size::square(self.side));

        let street = Street::draw(rng);
        let background = match &self.photos {
            Some(photos) => street.lay_road_over(photos.draw(id.split, self.side, rng)?, &camera),
            None => street.render(&camera),
        };
        let rendering = self.model.render(&camera, &street.lighting, background, samples_per_axis)?;
        let target = rendering.silhouette.map(|[left, top, right, bottom]| PixelBox { left, top, right, bottom });
        Ok(View { frame: rendering.frame, targets: target.into_iter().collect(), crowds: Vec::new(), pose: Some(pose) })
    }

    fn paint_mask(&self, texture: Size) -> Result<Mask> {
        Ok(self.model.paint_mask(texture)?)
    }

    fn texels_per_metre(&self, texture: Size) -> f32 {
        self.model.texels_per_metre(texture)
    }
}

//! A car on a road, seen from all around.

mod carla;
mod load;
mod props;
mod upright;
mod weather;

use std::sync::Arc;

use camouflage_metrics::{Labelling, PixelBox};
use camouflage_render::{Camera, Degrees, Mask, Model, Size, Weather, Weathers};

use self::carla::Carla;
use self::load::Car;
use super::options::{Origin, SceneOptions, VehicleOptions};
use super::scene::{AFAR, Scene, View, check_camera};
use crate::Result;
use crate::generated::Pose;
use crate::generated::poses::aim;
use crate::generated::street::Street;
use crate::readers::order::repeated_photo;
use crate::readers::{Photos, Source};
use crate::view_id::{Split, ViewId};

const FIELD_OF_VIEW: Degrees = Degrees(60.0);

/// Views of one car.
///
/// In a street, a 60 degree lens spans the picture's shorter side and is aimed at the car's centre.
/// Validation and test views cycle through
/// [`ELEVATIONS`](crate::ELEVATIONS) and [`DISTANCES_M`](crate::DISTANCES_M), so a multiple of 40 views covers all
/// pairs evenly. Training views lie anywhere in the same range. Each view has its own azimuth, street and light.
///
/// With a CARLA data set, each view is one of its frames with the car drawn over it.
#[derive(Clone, Debug)]
pub struct VehicleScene {
    model: Arc<Model>,
    surroundings: Arc<Surroundings>,
    options: VehicleOptions,
    camera: Size,
    /// The factor by which the camera has stepped back, if it has.
    afar: Option<f32>,
    notes: Vec<String>,
    car_sources: Vec<Source>,
}

#[derive(Debug)]
enum Surroundings {
    /// Generated streets, or their roads over photos.
    Streets(Option<Photos>),
    Carla(Carla),
}

impl VehicleScene {
    /// Loads and checks the files that `options` names. Views are `side` pixels wide and high.
    ///
    /// Fails with [`Error::Mismatch`](crate::Error::Mismatch) if the mesh does not fit the masks of a CARLA data set.
    pub fn new(options: &VehicleOptions, side: usize) -> Result<Self> {
        Self::with_camera(options, Size::square(side))
    }

    /// The same for pictures of any shape. CARLA frames stay square, and are scaled to fit inside `camera`.
    pub fn with_camera(options: &VehicleOptions, camera: Size) -> Result<Self> {
        check_camera(camera)?;
        let Car { model, mut notes, sources } = options.load_car()?;
        let surroundings = match &options.data {
            Some(folder) => {
                let scale = options.camera_scale.unwrap_or(VehicleOptions::CAMERA_SCALE);
                let height_m = options.camera_height.unwrap_or(VehicleOptions::CAMERA_HEIGHT);
                let carla = Carla::open(folder, model.mesh(), scale, height_m)?;
                notes.extend(carla.notes());
                Surroundings::Carla(carla)
            }
            None => {
                let photos = options.backgrounds.as_deref().map(Photos::open).transpose()?;
                notes.extend(photos.iter().flat_map(Photos::notes));
                Surroundings::Streets(photos)
            }
        };
        Ok(Self {
            model: model.into(),
            surroundings: surroundings.into(),
            options: options.clone(),
            camera,
            afar: None,
            notes,
            car_sources: sources,
        })
    }

    /// The same poses and streets in other weathers. It shares this scene's car and files.
    pub fn with_weather(&self, weather: Option<Weathers>) -> Self {
        Self { options: VehicleOptions { weather, ..self.options.clone() }, ..self.clone() }
    }

    /// The weather of the view with this index, in any split.
    pub fn weather_at(&self, index: usize) -> Option<Weather> {
        self.options.weather.as_ref().map(|list| weather::weather_at(list, index))
    }

    /// The car, in metres with y up. It bakes and exports textures.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The IoU of the render and the mask in each CARLA frame that is used.
    pub fn mask_ious(&self) -> &[f32] {
        self.carla().map_or(&[], |carla| &carla.ious)
    }

    /// The render and the mask over some CARLA frames: a row of those that are used, starting with the worst, and
    /// a row of any that are skipped. The colours are those of [`Mismatch::overlay`](crate::Mismatch::overlay).
    pub fn mask_overlays(&self) -> Result<Option<image::RgbImage>> {
        self.carla().map(|carla| carla.sheet(self.model.mesh())).transpose()
    }

    fn carla(&self) -> Option<&Carla> {
        if let Surroundings::Carla(carla) = &*self.surroundings { Some(carla) } else { None }
    }

    fn carla_size(&self) -> Size {
        Size::square(1).fitted_into(self.camera)
    }

    fn street_camera(&self, id: ViewId, rng: &mut impl rand::Rng) -> (Pose, Camera) {
        let mut pose = Pose::draw(id, rng);
        pose.distance_m *= self.afar.unwrap_or(1.0);
        let (low, high) = self.model.bounds();
        let centre = nalgebra::center(&low, &high);
        (pose, aim(centre + pose.offset(), centre, FIELD_OF_VIEW, self.camera))
    }

    fn street_view(&self, photos: Option<&Photos>, id: ViewId, samples_per_axis: usize) -> Result<View> {
        let rng = &mut id.rng();
        let (pose, camera) = self.street_camera(id, rng);
        let conditions = self.options.weather.as_ref().map(|list| weather::conditions(list, id, &camera, &self.model));
        let street = Street::draw_in(conditions.clone(), rng);
        let background = match photos {
            Some(photos) => street.lay_road_over(photos.draw(id.split, self.camera, rng)?, &camera),
            None => street.render(&camera),
        };
        let rendering = self.model.render(&camera, &street.lighting, background, samples_per_axis)?;
        let target = rendering.silhouette.map(|[left, top, right, bottom]| PixelBox { left, top, right, bottom });
        let frame = match conditions {
            Some(conditions) => conditions.veil(&rendering.frame)?,
            None => rendering.frame,
        };
        Ok(View { frame, targets: target.into_iter().collect(), crowds: Vec::new(), pose: Some(pose) })
    }
}

impl Scene for VehicleScene {
    fn view(&self, id: ViewId, samples_per_axis: usize) -> Result<View> {
        match &*self.surroundings {
            Surroundings::Streets(photos) => self.street_view(photos.as_ref(), id, samples_per_axis),
            Surroundings::Carla(carla) => {
                carla.view(&self.model, self.options.weather.as_ref(), id, self.carla_size(), samples_per_axis)
            }
        }
    }

    fn camera(&self, id: ViewId) -> Result<Option<Camera>> {
        let in_street = || Ok(self.street_camera(id, &mut id.rng()).1);
        self.carla().map_or_else(in_street, |carla| carla.camera(id, self.carla_size())).map(Some)
    }

    fn distinct_views(&self, split: Split) -> Option<usize> {
        self.carla().map(|carla| carla.folder.count(split))
    }

    fn repeats(&self, id: ViewId) -> Option<usize> {
        repeated_photo(id, self.distinct_views(id.split)?).filter(|_| self.options.weather.is_none())
    }

    fn labelling(&self) -> Labelling {
        match *self.surroundings {
            Surroundings::Streets(None) => Labelling::EmptyBackdrop,
            Surroundings::Streets(Some(_)) | Surroundings::Carla(_) => Labelling::TargetsOnly,
        }
    }

    fn paint_mask(&self, texture: Size) -> Result<Mask> {
        Ok(self.model.paint_mask(texture)?)
    }

    fn texels_per_metre(&self, texture: Size) -> f32 {
        self.model.texels_per_metre(texture)
    }

    fn sources(&self) -> Vec<Source> {
        let surroundings = match &*self.surroundings {
            Surroundings::Streets(photos) => photos.as_ref().map(Photos::sources).unwrap_or_default(),
            Surroundings::Carla(carla) => carla.folder.sources(),
        };
        self.car_sources.iter().cloned().chain(surroundings).collect()
    }

    fn notes(&self) -> Vec<String> {
        [self.notes.clone(), self.model.notes()].concat()
    }

    fn object(&self) -> Option<Arc<Model>> {
        Some(self.model.clone())
    }

    fn in_weathers(&self, weathers: Weathers) -> Option<Box<dyn Scene>> {
        Some(Box::new(self.with_weather(Some(weathers))))
    }

    fn from_afar(&self, factor: f32) -> Option<Box<dyn Scene>> {
        let afar = Some(self.afar.unwrap_or(1.0) * factor).filter(|afar| AFAR.contains(afar) && self.carla().is_none());
        Some(Box::new(Self { afar: Some(afar?), ..self.clone() }))
    }

    fn origin(&self) -> Option<Origin> {
        let options = SceneOptions::Car(self.options.clone());
        self.afar.is_none().then_some(Origin { options, camera: self.camera, class: None })
    }
}

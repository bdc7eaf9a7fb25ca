//! A car on a road, seen from all around.

use std::path::PathBuf;
use std::sync::Arc;

use camouflage_metrics::PixelBox;
use camouflage_render::{
    Camera, Degrees, Mask, Mesh, MeshFile, Model, Paint, Size, Weather, Weathers, read_face_list, read_mask, read_mesh,
};
use serde::{Deserialize, Serialize};

use crate::carla::Carla;
use crate::order::repeated_photo;
use crate::photos::Photos;
use crate::placement::{Known, LENGTHS_M, stand_on_ground};
use crate::street::Street;
use crate::{Axis, Error, Origin, Pose, Result, Scene, SceneOptions, Source, Split, View, ViewId, car, weather};

const FIELD_OF_VIEW: Degrees = Degrees(60.0);

/// The user's own car and surroundings. The default is the built-in car in generated streets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VehicleOptions {
    /// An OBJ, glTF or GLB file to use in place of the built-in car.
    pub mesh: Option<PathBuf>,
    /// The axis that points up in that file. By default, what it declares, or that of the car's shortest side.
    pub up: Option<Axis>,
    /// That car's length in metres. By default, the file's if it seems to be in metres, and otherwise 4.6.
    pub length: Option<f64>,
    /// The painted materials. By default, the one that is clearly the body.
    pub paint: Vec<String>,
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
        let Self { mesh, paint_mask, paint_faces, backgrounds, data, .. } = self;
        [mesh, paint_mask, paint_faces, backgrounds, data].into_iter().flatten()
    }

    fn check(&self) -> Result<()> {
        let (shortest, longest) = LENGTHS_M.into_inner();
        let problem = if self.mesh.is_none() && (self.up.is_some() || self.length.is_some()) {
            "an up axis and a length describe a mesh file; give `scene.mesh` too".into()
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
    fn load_car(&self) -> Result<Car> {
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

/// A car that is ready to be painted.
struct Car {
    model: Model,
    /// Lines on what was inferred or missing.
    notes: Vec<String>,
    sources: Vec<Source>,
}

/// Square views of one car.
///
/// In a street, a 60 degree lens is aimed at its centre. Validation and test views cycle through
/// [`ELEVATIONS`](crate::ELEVATIONS) and [`DISTANCES_M`](crate::DISTANCES_M), so a multiple of 40 views covers all
/// pairs evenly. Training views lie anywhere in the same range. Each view has its own azimuth, street and light.
///
/// With a CARLA data set, each view is one of its frames with the car drawn over it.
#[derive(Clone, Debug)]
pub struct VehicleScene {
    model: Arc<Model>,
    surroundings: Arc<Surroundings>,
    options: VehicleOptions,
    side: usize,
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
    /// Fails with [`Error::Mismatch`] if the mesh does not line up with the masks of a CARLA data set.
    pub fn new(options: &VehicleOptions, side: usize) -> Result<Self> {
        crate::scene::check_side(side)?;
        let Car { model, mut notes, sources } = options.load_car()?;
        let surroundings = match &options.data {
            Some(folder) => {
                let scale = options.camera_scale.unwrap_or(VehicleOptions::CAMERA_SCALE);
                let height_m = options.camera_height.unwrap_or(VehicleOptions::CAMERA_HEIGHT);
                let carla = Carla::open(folder, model.mesh(), scale, height_m)?;
                notes.extend(carla.notes());
                Surroundings::Carla(carla)
            }
            None => Surroundings::Streets(options.backgrounds.as_deref().map(Photos::open).transpose()?),
        };
        Ok(Self {
            model: model.into(),
            surroundings: surroundings.into(),
            options: options.clone(),
            side,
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

    /// The IoU of the render and the mask in each CARLA frame that was checked on import.
    pub fn mask_ious(&self) -> &[f32] {
        self.carla().map_or(&[], |carla| &carla.ious)
    }

    fn carla(&self) -> Option<&Carla> {
        if let Surroundings::Carla(carla) = &*self.surroundings { Some(carla) } else { None }
    }

    fn street_view(&self, photos: Option<&Photos>, id: ViewId, samples_per_axis: usize) -> Result<View> {
        let rng = &mut id.rng();
        let pose = Pose::draw(id, rng);
        let (low, high) = self.model.bounds();
        let centre = nalgebra::center(&low, &high);
        let camera = Camera::look_at(centre + pose.offset(), centre, FIELD_OF_VIEW, Size::square(self.side));

        let conditions = self.options.weather.as_ref().map(|list| weather::conditions(list, id, &camera, &self.model));
        let street = Street::draw_in(conditions.clone(), rng);
        let background = match photos {
            Some(photos) => street.lay_road_over(photos.draw(id.split, self.side, rng)?, &camera),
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
                carla.view(&self.model, self.options.weather.as_ref(), id, Size::square(self.side), samples_per_axis)
            }
        }
    }

    fn distinct_views(&self, split: Split) -> Option<usize> {
        self.carla().map(|carla| carla.folder.count(split))
    }

    fn repeats(&self, id: ViewId) -> Option<usize> {
        repeated_photo(id, self.distinct_views(id.split)?).filter(|_| self.options.weather.is_none())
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

    fn origin(&self) -> Option<Origin> {
        Some(Origin { options: SceneOptions::Car(self.options.clone()), side: self.side })
    }
}

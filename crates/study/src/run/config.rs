//! The one description of a run or an evaluation: the contents of its `config.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use camouflage_data::{Fit, PeopleOptions, Placement, Scene, Split, VehicleOptions};
use camouflage_detect::{DEFAULT_DETECTOR, Detector};
use camouflage_metrics::Labelling;
use camouflage_render::Size;
use serde::{Deserialize, Serialize};

use crate::error::within;
use crate::export::PaintFiles;
use crate::methods::{Choice, Kind, Method, PatternConfig, TrainingConfig, VariantRecord};
use crate::run::{Camera, DetectorConfig};
use crate::score::Evaluation;
use crate::{Error, Result};

pub(super) const FORMAT_VERSION: u64 = 1;

/// This program's version, which each run records.
pub const PROGRAM_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Every setting of a run. The default is that of a car, and [`Settings`](crate::Settings) make one from changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The version of this format.
    pub format_version: u64,
    /// The version of the program that wrote the file.
    pub program_version: String,
    /// Fixes the views, the start, the controls and the bootstrap.
    pub seed: u64,
    /// The size of the pictures, if it is not [`DetectorConfig::size`].
    pub camera: Option<Camera>,
    /// What is to be defeated.
    pub detector: DetectorConfig,
    /// The car and its surroundings.
    pub scene: VehicleOptions,
    /// People, in place of the car. In a file they are the `[scene]` table.
    #[serde(skip)]
    pub people: Option<PeopleOptions>,
    /// The name of a scene of the user's own, in place of either. In a file it is `scene.name`.
    #[serde(skip)]
    pub own_scene: Option<String>,
    /// Photos, in place of any scene.
    #[serde(skip_deserializing)]
    pub photos: Option<PhotosConfig>,
    /// The kind of pattern on people.
    pub pattern: PatternConfig,
    /// How the paint is optimised.
    pub training: TrainingConfig,
    /// A paint that exists already, in place of a training.
    #[serde(skip_deserializing)]
    pub paint: Option<PaintFiles>,
    /// How the paint is scored.
    pub evaluation: EvaluationConfig,
    /// The user's own parts of the method.
    pub variant: Option<VariantRecord>,
    /// The revision of each scene, detector and defence of the user's own, by its name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, String>,
}

/// The `[evaluation]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluationConfig {
    /// Evaluation views. 0 skips evaluation.
    pub views: usize,
    /// [`Split::Validation`] for choosing settings, [`Split::Test`] for reporting.
    pub split: Split,
}

/// The `[photos]` table.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PhotosConfig {
    /// The data set.
    pub data: PathBuf,
    /// Whether its labels are all the objects of the class.
    pub labelling: Labelling,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            program_version: PROGRAM_VERSION.into(),
            seed: 0,
            camera: None,
            detector: DetectorConfig::default(),
            scene: VehicleOptions::default(),
            people: None,
            own_scene: None,
            photos: None,
            pattern: PatternConfig::default(),
            training: TrainingConfig::default(),
            paint: None,
            evaluation: EvaluationConfig::default(),
            variant: None,
            custom: BTreeMap::new(),
        }
    }
}

impl Default for EvaluationConfig {
    fn default() -> Self {
        Self { views: 200, split: Split::Test }
    }
}

impl Config {
    /// The defaults of a kind of run.
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Vehicle => Self::default(),
            Kind::Voronoi => Self {
                detector: DetectorConfig { class: "person".into(), kin: Vec::new(), ..DetectorConfig::default() },
                people: Some(PeopleOptions { cloth: Fit::Draped, tile_m: 0.11, ..PeopleOptions::default() }),
                training: TrainingConfig::on_people(Method::Recolour, Placement::Garment, 1200),
                ..Self::default()
            },
        }
    }

    /// The defaults of its kind, with the values that follow from its method, its placement and its length.
    pub(super) fn implied(&self) -> Self {
        let mut implied = Self::of(self.kind());
        let (TrainingConfig { method, views, .. }, usual) = (self.training.clone(), implied.training);
        let mut training = TrainingConfig::on_car(method);
        if let (Some(people), Some(usual)) = (&self.people, &mut implied.people) {
            let placement = people.placement.unwrap_or(Placement::Garment);
            implied.pattern = PatternConfig::on_people(method, placement);
            training = TrainingConfig::on_people(method, placement, views);
            if method == Method::Paper || placement == Placement::Patch {
                usual.cloth = Fit::Flat;
            }
        }
        implied.training = TrainingConfig { method: usual.method, views: usual.views, ..training };
        implied.detector.own_size = true;
        implied.detector.kin = DetectorConfig::usual_kin(&self.detector.class);
        implied
    }

    /// Whether it paints an object or people.
    pub fn kind(&self) -> Kind {
        if self.people.is_some() { Kind::Voronoi } else { Kind::Vehicle }
    }

    /// Names the first impossible value. Those of the scene and the detector show when they are loaded.
    pub fn check(&self) -> Result<()> {
        // TOML has no larger integers.
        within("seed", self.seed, 0..=i64::MAX as u64)?;
        if self.evaluation.split == Split::Train {
            return Err(Error::setting("evaluation.split", "validation or test, whose views are unseen", Split::Train));
        }
        self.training.check(self.kind())?;
        self.pattern.check()?;
        self.to_toml().map(drop)
    }

    /// Whether nothing is trained.
    pub(super) fn only_scores(&self) -> bool {
        self.paint.is_some() || self.photos.is_some()
    }

    /// The splits of the scene that it shows.
    pub(super) fn splits(&self, scene: &dyn Scene) -> Result<Vec<Split>> {
        let training_views = if self.only_scores() { 0 } else { self.training.views };
        let EvaluationConfig { views, split } = self.evaluation;
        let stages = [("training.views", Split::Train, training_views), ("evaluation.views", split, views)];
        let check = |(name, split, views)| match scene.distinct_views(split) {
            Some(0) => Err(Error::setting(name, format!("0, since the data set's {split} split is empty"), views)),
            _ => Ok(split),
        };
        stages.into_iter().filter(|&(.., views)| views > 0).map(check).collect()
    }

    /// What its method's parts are made from.
    pub(crate) fn choice<'a>(&self, scene: &'a dyn Scene) -> Choice<'a> {
        let (kind, training) = (self.kind(), self.training.clone());
        let on_car =
            PatternConfig { palette: training.palette.clone().unwrap_or_default(), ..PatternConfig::default() };
        let (cells, side) = match kind {
            Kind::Vehicle => (on_car, training.texture_size),
            Kind::Voronoi => (self.pattern.clone(), self.pattern.texture_size),
        };
        let has_face_list = self.scene.paint_faces.is_some();
        Choice { kind, training, cells, size: Size::square(side), seed: self.seed, scene, has_face_list }
    }

    /// Its evaluation views, in which the targets are of the detector's `class`.
    pub(super) fn views<'a>(
        &self,
        scene: &'a dyn Scene,
        detector: Option<&'a dyn Detector>,
        class: usize,
    ) -> Evaluation<'a> {
        let EvaluationConfig { views, split } = self.evaluation;
        Evaluation { scene, detector, class, seed: self.seed, split, views }
    }

    /// The names of its scene, detectors and defence.
    pub(super) fn part_names(&self) -> Vec<String> {
        let detectors = self.detector.all().into_iter().map(|detector| detector.name);
        detectors.chain(self.detector.defense.clone()).chain(self.own_scene.clone()).collect()
    }

    /// Drops the revisions of parts that it no longer names.
    pub(crate) fn forget_unused_parts(&mut self) {
        let names = self.part_names();
        self.custom.retain(|name, _| names.contains(name));
    }

    /// Replaces every path. A detector's name counts as one if it leads to a file, and is not the user's own.
    pub(crate) fn map_paths(&mut self, mut change: impl FnMut(&Path) -> PathBuf) {
        let Self { scene, people, photos, paint, detector, custom, .. } = self;
        let of_paint =
            paint.iter_mut().flat_map(|it| it.texture.iter_mut().chain(&mut it.pattern).chain(&mut it.controls));
        let of_scene = scene.paths_mut().chain(people.iter_mut().flat_map(PeopleOptions::paths_mut));
        for path in of_scene.chain(photos.iter_mut().map(|photos| &mut photos.data)).chain(of_paint) {
            *path = change(path);
        }
        for name in detector.also.iter_mut().map(|other| &mut other.name).chain([&mut detector.name]) {
            let changed = change(name.as_ref());
            let is_path =
                Path::new(name).is_absolute() || !name.is_empty() && name != DEFAULT_DETECTOR && changed.exists();
            if is_path && !custom.contains_key(name) {
                *name = changed.display().to_string();
            }
        }
    }
}

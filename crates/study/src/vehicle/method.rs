//! The methods of a vehicle run, each as a choice of parts.

use camouflage_data::VehicleScene;
use camouflage_detect::Executor;
use camouflage_metrics::Rules;
use camouflage_render::{Filter, Size};
use camouflage_voronoi::{Edges, Pattern as Diagram};
use serde::{Deserialize, Serialize};

use super::wrap::Wrap;
use super::{Config, TrainingConfig};
use crate::baselines::Baselines;
use crate::{
    Calibration, Combination, FreeTexels, Hide, Layer, Lpgd, Mean, Ngc, Normalized, Pattern, PatternConfig, Recipe,
    Result, SurfaceNgc, Uncalibrated, VoronoiCells,
};

/// The cells of a Voronoi tile on a car, which makes them about 6 cm wide.
const CELLS: usize = 1024;

/// Our own methods, the vehicle paper's, the other rows of its ablation (table 6), and our rebuilds of its baselines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Free texels, read through an area filter and changed in [`Layer`]s.
    Layered,
    /// A Voronoi tile in a few colours, repeated over the car.
    Voronoi,
    /// NGC along the surface, then LPGD.
    Surface,
    /// NGC, then LPGD.
    Paper,
    /// The mean, without calibration.
    Adam,
    /// NGC, then the mean.
    Ngc,
    /// LPGD, without calibration.
    Lpgd,
    /// After FCA: colour cubes, against the overlap, objectness and class of the matched boxes.
    Fca,
    /// After RAUCA: colour cubes, against the best product of score and overlap, in varied weather.
    Rauca,
    /// After ACTIVE: a smooth triplanar tile in the backdrops' colours, against every class.
    Active,
    /// After DTA: a small tile projected from the camera, against the top score.
    Dta,
    /// After DAS: colour cubes on part of the body, against a classifier's attention.
    Das,
}

impl Method {
    /// Its name in a table. A rebuild is marked as such.
    pub fn label(self) -> &'static str {
        match self {
            Self::Layered => "Layered",
            Self::Voronoi => "Voronoi",
            Self::Surface => "Surface NGC + LPGD",
            Self::Paper => "NGC + LPGD",
            Self::Adam => "Adam",
            Self::Ngc => "NGC",
            Self::Lpgd => "LPGD",
            Self::Fca => "FCA-style",
            Self::Rauca => "RAUCA-style",
            Self::Active => "ACTIVE-style",
            Self::Dta => "DTA-style",
            Self::Das => "DAS-style",
        }
    }

    pub(super) fn is_baseline(self) -> bool {
        matches!(self, Self::Fca | Self::Rauca | Self::Active | Self::Dta | Self::Das)
    }
}

/// What the methods' parts are made from.
pub(super) struct Methods<'a> {
    pub config: &'a Config,
    pub scene: &'a VehicleScene,
    pub rules: &'a Rules,
}

impl Methods<'_> {
    pub fn recipe(&self, executor: &Executor) -> Result<Recipe> {
        let TrainingConfig { method, texture_size, radius, start, filter, .. } = self.config.training;
        let (model, size) = (self.scene.model(), Size::square(texture_size));
        let texels = |filter| FreeTexels::new(self.scene, size, filter, start, self.config.seed);
        let ngc = || Ngc::new(&model.paint_mask(size)?, radius);
        match method {
            Method::Layered => {
                self.hide(texels(Filter::Area)?.in_layers(Layer::on_car(model, size)?), Uncalibrated, Mean)
            }
            Method::Voronoi => self.hide(self.voronoi_tile(size)?, Uncalibrated, Mean),
            Method::Surface => self.hide(texels(filter)?, SurfaceNgc::new(model, size, radius)?, Lpgd),
            Method::Paper => self.hide(texels(filter)?, ngc()?, Lpgd),
            Method::Adam => self.hide(texels(filter)?, Uncalibrated, Mean),
            Method::Ngc => self.hide(texels(filter)?, ngc()?, Mean),
            Method::Lpgd => self.hide(texels(filter)?, Uncalibrated, Lpgd),
            Method::Fca => self.baselines().fca(),
            Method::Rauca => self.baselines().rauca(),
            Method::Active => self.baselines().active(),
            Method::Dta => self.baselines().dta(),
            Method::Das => self.baselines().das(executor),
        }
    }

    fn baselines(&self) -> Baselines<'_> {
        Baselines { config: self.config, scene: self.scene, classes: self.classes() }
    }

    /// The object's class and its kin.
    fn classes(&self) -> Vec<usize> {
        [&[self.rules.class], &self.rules.kin[..]].concat()
    }

    fn voronoi_tile(&self, texture: Size) -> Result<Wrap> {
        let PatternConfig { palette, temperature, texture_size, .. } = PatternConfig::default();
        let palette = self.config.training.palette.clone().unwrap_or(palette);
        let start = Diagram::random(CELLS, palette, temperature, Edges::Seamless, self.config.seed)?;
        let tile = Box::new(VoronoiCells::recolouring(start, Size::square(texture_size))?);
        Ok(Wrap { tile, scene: self.scene.clone(), texture })
    }

    /// These parts, with the loss that the settings choose.
    fn hide(
        &self,
        pattern: impl Pattern + 'static,
        calibration: impl Calibration + 'static,
        combination: impl Combination + 'static,
    ) -> Result<Recipe> {
        let TrainingConfig { loss, margin, min_iou, normalize, .. } = self.config.training;
        let combination: Box<dyn Combination> = Box::new(combination);
        Ok(Recipe {
            pattern: Box::new(pattern),
            objective: Box::new(Hide { classes: self.classes(), min_iou, margin, loss }),
            calibration: Box::new(calibration),
            combination: if normalize { Box::new(Normalized(combination)) } else { combination },
        })
    }
}

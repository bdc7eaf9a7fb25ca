//! The methods of a vehicle run, each as a choice of parts.

use camouflage_render::{Size, Weathers};
use serde::{Deserialize, Serialize};

use super::{TrainingConfig, VehicleStudy};
use crate::baselines::Baselines;
use crate::{Combination, FreeTexels, Hide, Lpgd, Mean, Ngc, Normalized, Recipe, Result, Uncalibrated};

/// The vehicle paper's method, the other rows of its ablation (table 6), and our rebuilds of its baselines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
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
}

impl VehicleStudy<'_> {
    /// The parts that the settings choose, untrained. Replace any of them to try an idea of your own.
    pub fn recipe(&self) -> Result<Recipe> {
        match self.config.training.method {
            Method::Paper => self.free_texels(true, Box::new(Lpgd)),
            Method::Adam => self.free_texels(false, Box::new(Mean)),
            Method::Ngc => self.free_texels(true, Box::new(Mean)),
            Method::Lpgd => self.free_texels(false, Box::new(Lpgd)),
            Method::Fca => self.baselines().fca(),
            Method::Rauca => self.baselines().rauca(),
            Method::Active => self.baselines().active(),
            Method::Dta => self.baselines().dta(),
            Method::Das => self.baselines().das(),
        }
    }

    /// The weathers to train in, where the method has its own and the settings name none.
    pub(super) fn training_weather(&self) -> Option<Weathers> {
        (self.config.training.method == Method::Rauca && self.config.scene.weather.is_none()).then(Weathers::all)
    }

    fn baselines(&self) -> Baselines<'_> {
        Baselines { config: &self.config, scene: self.scene, classes: self.classes() }
    }

    /// The object's class and its kin.
    fn classes(&self) -> Vec<usize> {
        [&[self.rules.class], &self.rules.kin[..]].concat()
    }

    /// The paper's pattern and loss, with or without NGC.
    fn free_texels(&self, ngc: bool, combination: Box<dyn Combination>) -> Result<Recipe> {
        let TrainingConfig { texture_size, radius, start, filter, loss, margin, min_iou, normalize, .. } =
            self.config.training;
        let size = Size::square(texture_size);
        Ok(Recipe {
            pattern: Box::new(FreeTexels::new(self.scene, size, filter, start, self.config.seed)?),
            objective: Box::new(Hide { classes: self.classes(), min_iou, margin, loss }),
            calibration: match ngc {
                true => Box::new(Ngc::new(&self.scene.model().paint_mask(size)?, radius)?),
                false => Box::new(Uncalibrated),
            },
            combination: if normalize { Box::new(Normalized(combination)) } else { combination },
        })
    }
}

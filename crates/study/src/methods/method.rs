//! The names of the methods, and the settings that each reads.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The kinds of run, by the command that makes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A texture for an object, such as a car.
    Vehicle,
    /// A pattern that people wear or carry.
    Voronoi,
}

impl Kind {
    /// The command's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vehicle => "vehicle",
            Self::Voronoi => "voronoi",
        }
    }
}

/// Our own methods, the papers', the other rows of the vehicle paper's ablation, and our rebuilds of its baselines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Free texels, read through an area filter and changed in [`Layer`](crate::Layer)s.
    Layered,
    /// A Voronoi tile in a few colours, repeated over the car.
    Voronoi,
    /// NGC along the surface, then LPGD.
    Surface,
    /// On a car, NGC and then LPGD. On people, cells that only move, against [`TopLogit`](crate::TopLogit).
    Paper,
    /// The same on a car, with normalised gradients, a falling rate and four samples in each pixel.
    PaperPlus,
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
    /// On people: cells that move and choose their colours from the palette.
    Recolour,
    /// On people: every pixel is free, against [`PrintablePatch`](crate::PrintablePatch).
    Pixels,
}

impl Method {
    /// Its name in a table of cars' textures. A rebuild is marked as such.
    pub fn label(self) -> &'static str {
        match self {
            Self::Layered => "Layered",
            Self::Voronoi => "Voronoi",
            Self::Surface => "Surface NGC + LPGD",
            Self::Paper => "NGC + LPGD",
            Self::PaperPlus => "NGC + LPGD, with our additions",
            Self::Adam => "Adam",
            Self::Ngc => "NGC",
            Self::Lpgd => "LPGD",
            Self::Fca => "FCA-style",
            Self::Rauca => "RAUCA-style",
            Self::Active => "ACTIVE-style",
            Self::Dta => "DTA-style",
            Self::Das => "DAS-style",
            Self::Recolour => "Recolour",
            Self::Pixels => "Free pixels",
        }
    }

    /// Whether it is a paper's own recipe, or a row of the vehicle paper's ablation.
    pub(crate) fn is_published(self) -> bool {
        matches!(self, Self::Paper | Self::Adam | Self::Ngc | Self::Lpgd)
    }

    pub(super) fn is_baseline(self) -> bool {
        matches!(self, Self::Fca | Self::Rauca | Self::Active | Self::Dta | Self::Das)
    }

    /// Whether runs of this kind have it.
    pub(crate) fn suits(self, kind: Kind) -> bool {
        self == Self::Paper || (kind == Kind::Voronoi) == matches!(self, Self::Recolour | Self::Pixels)
    }

    /// Whether the setting under this key of `[training]` or `[pattern]` has any effect on it.
    pub(crate) fn reads(self, kind: Kind, key: &str) -> bool {
        let on_car = kind == Kind::Vehicle;
        let hides = if on_car { !self.is_baseline() } else { self == Self::Recolour };
        let samples_texels = on_car
            && matches!(self, Self::Surface | Self::Paper | Self::PaperPlus | Self::Adam | Self::Ngc | Self::Lpgd);
        match key {
            "training.texture_size" => on_car,
            "training.radius" => on_car && matches!(self, Self::Surface | Self::Paper | Self::PaperPlus | Self::Ngc),
            "training.filter" => samples_texels,
            "training.start" => samples_texels || self == Self::Layered,
            "training.loss" | "training.margin" => hides,
            "training.min_iou" => hides || matches!(self, Self::Fca | Self::Dta | Self::Active),
            "training.normalize" => !self.is_baseline(),
            "training.weight_decay" => self != Self::Layered,
            "training.whole_frames" | "training.zooms" | "training.precision" => self != Self::Das,
            "training.layers" => self == Self::Layered,
            "training.palette" => self == Self::Voronoi,
            "pattern.texture_size" => !on_car,
            _ if key.starts_with("pattern.") => !on_car && self != Self::Pixels,
            _ => true,
        }
    }
}

/// Its name in a file.
impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

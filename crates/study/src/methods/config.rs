//! The settings of a method.

use std::num::NonZeroUsize;

use camouflage_data::Placement;
use camouflage_render::{Filter, MAX_SAMPLES_PER_AXIS, MAX_SIDE};
use camouflage_voronoi::{Edges, MAX_SEEDS, Palette};
use serde::{Deserialize, Serialize};

use crate::error::within;
use crate::methods::{Kind, Method};
use crate::parts::{LayerTile, Loss, Start};
use crate::train::{Precision, Schedule};
use crate::{Error, Result};

/// The `[training]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingConfig {
    /// The pattern, the loss, and what is done to the views' gradients.
    pub method: Method,
    /// Training views in all. 0 skips training.
    pub views: usize,
    /// In place of `views`, so many passes over a data set's training split. A run records the views that this makes.
    pub epochs: Option<u32>,
    /// If given, training makes passes over this many views, which is faster than seeing new ones.
    pub epoch_views: Option<NonZeroUsize>,
    /// [`Schedule::kept_bytes`] in MiB, if not the default.
    pub kept_mib: Option<u32>,
    /// Views in a step: the paper's k.
    pub batch: usize,
    /// Adam's first step size.
    pub learning_rate: f64,
    /// See [`Schedule::halving_views`].
    pub halving_views: usize,
    /// See [`Schedule::tenth_views`].
    pub tenth_views: usize,
    /// See [`Schedule::weight_decay`].
    pub weight_decay: f64,
    /// Whether the views' gradients are [`Normalized`](crate::Normalized).
    pub normalize: bool,
    /// The side of a car's texture, in texels.
    pub texture_size: usize,
    /// NGC's search radius τ, in texels.
    pub radius: f32,
    /// The texture before the first step.
    pub start: Start,
    /// See [`Hide::loss`](crate::Hide::loss).
    pub loss: Loss,
    /// See [`Hide::margin`](crate::Hide::margin).
    pub margin: f32,
    /// See [`Hide::min_iou`](crate::Hide::min_iou).
    pub min_iou: f32,
    /// How training views read the texture. The paper reads the nearest texel. [`Method::Layered`] always takes the area.
    pub filter: Filter,
    /// Samples along each side of a training view's pixel. With 1 and no area filter, a texture learns to rely on aliasing.
    pub samples_per_axis: usize,
    /// See [`Schedule::whole_frames`].
    pub whole_frames: bool,
    /// See [`Schedule::zooms`].
    pub zooms: [f64; 2],
    /// See [`Schedule::average`].
    pub average: f64,
    /// See [`Schedule::revisit`].
    pub revisit: f64,
    /// The tiles of [`Method::Layered`].
    pub layers: Vec<LayerTile>,
    /// See [`Schedule::precision`].
    pub precision: Precision,
    /// The colours of [`Method::Voronoi`], if not the default palette's.
    pub palette: Option<Palette>,
}

/// The `[pattern]` table, which describes a pattern on people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PatternConfig {
    /// The colours that the cells may have.
    pub palette: Palette,
    /// The number of cells.
    pub seeds: usize,
    /// The softmin's τ, as a share of the pattern's side.
    pub temperature: f32,
    /// The side of the texture, in texels.
    pub texture_size: usize,
    /// Whether the cells continue across the sides.
    pub edges: Edges,
}

impl Default for PatternConfig {
    fn default() -> Self {
        Self { palette: Palette::default(), seeds: 1024, temperature: 0.001, texture_size: 256, edges: Edges::Seamless }
    }
}

/// Those of a car.
impl Default for TrainingConfig {
    fn default() -> Self {
        Self {
            method: Method::Layered,
            views: 3600,
            epochs: None,
            epoch_views: None,
            kept_mib: None,
            batch: 2,
            learning_rate: 0.1,
            halving_views: 800,
            tenth_views: 0,
            weight_decay: 0.0,
            normalize: true,
            texture_size: 512,
            radius: 3.0,
            start: Start::Grey,
            loss: Loss::Parts,
            margin: 2.0,
            min_iou: 0.1,
            filter: Filter::Nearest,
            samples_per_axis: 1,
            whole_frames: false,
            zooms: [0.4, 1.6],
            average: 0.15,
            revisit: 0.45,
            layers: LayerTile::USUAL.into(),
            precision: Precision::Reduced,
            palette: None,
        }
    }
}

impl PatternConfig {
    /// The defaults that follow from a method and a placement.
    pub(crate) fn on_people(method: Method, placement: Placement) -> Self {
        let usual = Self::default();
        // The paper tiles its garments naively, seams and all.
        let edges =
            if placement == Placement::Garment && method != Method::Paper { Edges::Seamless } else { Edges::Open };
        Self { seeds: if method == Method::Paper { 256 } else { usual.seeds }, edges, ..usual }
    }

    pub(crate) fn check(&self) -> Result<()> {
        within("pattern.seeds", self.seeds, 2..=MAX_SEEDS)?;
        within("pattern.temperature", self.temperature, 1e-4..=1.0)?;
        within("pattern.texture_size", self.texture_size, 2..=MAX_SIDE)
    }
}

impl TrainingConfig {
    /// The defaults of a method for a car. Those of the paper's methods are the paper's.
    pub fn on_car(method: Method) -> Self {
        let ours = Self { method, samples_per_axis: if method == Method::Layered { 1 } else { 2 }, ..Self::default() };
        let plain = Self {
            batch: 4,
            halving_views: 1200,
            loss: Loss::All,
            min_iou: 0.3,
            average: 0.0,
            revisit: 0.0,
            ..ours.clone()
        };
        match method {
            _ if method.is_published() => Self { normalize: false, halving_views: 0, samples_per_axis: 1, ..plain },
            _ if method.is_baseline() || matches!(method, Method::PaperPlus | Method::Surface) => plain,
            _ => ours,
        }
    }

    /// The defaults that follow from a method, a placement and the length of training.
    pub(crate) fn on_people(method: Method, placement: Placement, views: usize) -> Self {
        // The paper divides its rate by ten after 25 of 100 epochs for patches, and 3 of 10 for garments.
        let share = |percent: usize| (views / 100 * percent + views % 100 * percent / 100).max(views.min(1));
        let (learning_rate, tenth_views, weight_decay) = match (method, placement) {
            (Method::Paper, Placement::Patch) => (0.01, share(25), 0.01),
            (Method::Paper, Placement::Garment) => (0.001, share(30), 0.01),
            (Method::Pixels, _) => (0.03, 0, 0.0),
            _ => (0.1, 0, 0.0),
        };
        Self {
            method,
            views,
            learning_rate,
            halving_views: 0,
            tenth_views,
            weight_decay,
            normalize: method == Method::Recolour,
            samples_per_axis: 1,
            zooms: [0.35, 1.15],
            revisit: 0.0,
            ..if method == Method::Recolour {
                Self { average: 0.1, ..Self::default() }
            } else {
                Self::on_car(Method::Paper)
            }
        }
    }

    pub(crate) fn schedule(&self, seed: u64) -> Schedule {
        let Self { views, batch, learning_rate, halving_views, tenth_views, weight_decay, samples_per_axis, .. } =
            *self;
        let kept_bytes =
            self.kept_mib.map_or(Schedule::default().kept_bytes, |mib| (mib as usize).saturating_mul(1 << 20));
        Schedule {
            seed,
            views,
            batch,
            learning_rate,
            halving_views,
            tenth_views,
            weight_decay,
            samples_per_axis,
            whole_frames: self.whole_frames,
            zooms: self.zooms,
            average: self.average,
            revisit: self.revisit,
            precision: self.precision,
            kept_bytes,
        }
    }

    pub(crate) fn check(&self, kind: Kind) -> Result<()> {
        if !self.method.suits(kind) {
            let expected = if kind == Kind::Voronoi { "recolour, paper or pixels" } else { "a method for a car" };
            return Err(Error::setting("training.method", expected, self.method));
        }
        if !(self.learning_rate > 0.0 && self.learning_rate <= 1.0) {
            return Err(Error::setting("training.learning_rate", "above 0 and at most 1", self.learning_rate));
        }
        within("training.batch", self.batch, 1..=256)?;
        within("training.weight_decay", self.weight_decay, 0.0..=1.0)?;
        within("training.revisit", self.revisit, 0.0..=0.9)?;
        crate::train::check_zooms(self.zooms)?;
        within("training.layers", self.layers.len(), 0..=8)?;
        for tile in &self.layers {
            within("training.layers.side_m", tile.side_m, 0.01..=100.0)?;
            within("training.layers.texels", tile.texels, 1..=1024)?;
            within("training.layers.share", tile.share, 0.0..=10.0)?;
        }
        within("training.average", self.average, 0.0..=1.0)?;
        within("training.texture_size", self.texture_size, 1..=MAX_SIDE)?;
        within("training.radius", self.radius, 0.0..=MAX_SIDE as f32)?;
        within("training.margin", self.margin, -50.0..=50.0)?;
        within("training.min_iou", self.min_iou, 0.0..=1.0)?;
        within("training.samples_per_axis", self.samples_per_axis, 1..=MAX_SAMPLES_PER_AXIS)
    }
}

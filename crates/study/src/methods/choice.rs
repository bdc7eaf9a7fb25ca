//! From a method's settings to its parts.

use std::sync::Arc;

use camouflage_data::Scene;
use camouflage_detect::Executor;
use camouflage_metrics::Rules;
use camouflage_render::{Filter, Model, Size};
use camouflage_voronoi::Pattern as Diagram;

use crate::methods::{Kind, Method, PatternConfig, TrainingConfig};
use crate::parts::{
    Calibration, Combination, FreeTexels, Hide, Layer, Lpgd, Mean, Ngc, Normalized, Objective, Pattern, PrintablePatch,
    Recipe, Start, SurfaceNgc, TopLogit, Uncalibrated, VoronoiCells, Wrap,
};
use crate::{Error, Result};

/// The Voronoi paper compares each pattern on people with this many untrained ones.
const CONTROLS_ON_PEOPLE: u64 = 3;

/// What a method's parts are made from.
pub(crate) struct Choice<'a> {
    pub kind: Kind,
    pub training: TrainingConfig,
    /// The cells, if the method has any.
    pub cells: PatternConfig,
    /// That of the exported texture.
    pub size: Size,
    pub seed: u64,
    pub scene: &'a dyn Scene,
    /// Whether the user listed the faces to paint.
    pub has_face_list: bool,
}

impl Choice<'_> {
    /// The method's parts, untrained. `executor` runs any network among them.
    pub fn recipe(&self, rules: &Rules, executor: &Executor) -> Result<Recipe> {
        let TrainingConfig { method, radius, loss, margin, min_iou, .. } = self.training;
        let classes = [&[rules.class], &rules.kin[..]].concat();
        let objective: Box<dyn Objective> = match (self.kind, method) {
            (Kind::Voronoi, Method::Paper) => Box::new(TopLogit { classes }),
            (_, Method::Pixels) => Box::new(PrintablePatch(TopLogit { classes })),
            _ if method.is_baseline() => self.baseline_objective(classes, executor)?,
            _ => Box::new(Hide { classes, min_iou, margin, loss }),
        };
        let calibration: Box<dyn Calibration> = match (self.kind, method) {
            (Kind::Vehicle, Method::Paper | Method::PaperPlus | Method::Ngc) => {
                Box::new(Ngc::new(&self.scene.paint_mask(self.size)?, radius)?)
            }
            (_, Method::Surface) => Box::new(SurfaceNgc::new(&*self.model()?, self.size, radius)?),
            _ => Box::new(Uncalibrated),
        };
        let combination = self.normalized(match (self.kind, method) {
            (Kind::Vehicle, Method::Paper | Method::PaperPlus | Method::Surface | Method::Lpgd) => Box::new(Lpgd),
            _ => Box::new(Mean),
        });
        Ok(Recipe { pattern: self.pattern()?, objective, calibration, combination })
    }

    /// The method's pattern, untrained. It gives the controls too.
    pub fn pattern(&self) -> Result<Box<dyn Pattern>> {
        let TrainingConfig { method, start, filter, .. } = self.training;
        let (seed, more) = self.seeds();
        let texels = |filter, start| FreeTexels::new(self.scene, self.size, filter, start, seed);
        let PatternConfig { palette, seeds, temperature, edges, .. } = &self.cells;
        Ok(match (self.kind, method) {
            (Kind::Voronoi, Method::Pixels) => Box::new(texels(Filter::Area, Start::Grey)?.with_controls(more)),
            (Kind::Voronoi, _) | (_, Method::Voronoi) => {
                self.of_cells(Diagram::random(*seeds, palette.clone(), *temperature, *edges, seed)?)?
            }
            (_, Method::Layered) => Box::new(texels(Filter::Area, start)?.in_layers(Layer::of_tiles(
                &*self.model()?,
                self.size,
                &self.training.layers,
            )?)),
            _ if method.is_baseline() => self.baseline_pattern()?,
            _ => Box::new(texels(filter, start)?),
        })
    }

    /// The pattern that starts from these cells. On a car it is a tile.
    pub fn of_cells(&self, start: Diagram) -> Result<Box<dyn Pattern>> {
        let make = if self.training.method == Method::Paper { VoronoiCells::moving } else { VoronoiCells::recolouring };
        Ok(match self.kind {
            Kind::Voronoi => Box::new(make(start, self.size)?.with_controls(self.seeds().1)),
            Kind::Vehicle => {
                let tile = Box::new(make(start, Size::square(self.cells.texture_size))?);
                Box::new(Wrap { tile, model: self.model()?, texture: self.size })
            }
        })
    }

    /// `combination`, behind the normalisation of gradients if the method has it.
    pub fn normalized(&self, combination: Box<dyn Combination>) -> Box<dyn Combination> {
        let normalizes = self.training.normalize && !self.training.method.is_baseline();
        if normalizes { Box::new(Normalized(combination)) } else { combination }
    }

    pub(super) fn model(&self) -> Result<Arc<Model>> {
        let expected = "one that needs no mesh, such as paper, since the scene gives no `object`";
        self.scene.object().ok_or_else(|| Error::setting("training.method", expected, self.training.method))
    }

    /// That of the start and the first control, and those of the further controls.
    fn seeds(&self) -> (u64, Vec<u64>) {
        let count = if self.kind == Kind::Voronoi { CONTROLS_ON_PEOPLE } else { 1 };
        let seed = |number| self.seed.wrapping_mul(count).wrapping_add(number);
        (seed(0), (1..count).map(seed).collect())
    }
}

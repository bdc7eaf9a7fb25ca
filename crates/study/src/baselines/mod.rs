//! Our rebuilds of the methods that the vehicle paper compares with. `docs/baselines.md` lists how they depart.

mod attention;
mod cubes;
mod decal;
mod objectives;
mod overlap;
#[cfg(test)]
mod tests;
mod tile;

use camouflage_data::{Scene, Split, VehicleScene, ViewId};
use camouflage_detect::{Classifier, Executor};
use camouflage_render::{Model, Rgb, Size};
use camouflage_voronoi::Palette;
use candle_core::Tensor;

use self::attention::Distraction;
use self::cubes::{ColourCubes, Cubes};
use self::objectives::{MatchedBoxes, OverlappingScore, Smooth, Stealth};
use self::tile::{Mapping, Tile};
use crate::{Config, FreeTexels, Hide, Loss, Mean, Objective, Pattern, Recipe, Result, Start, Uncalibrated};

/// ACTIVE's palette: so many colours, from so many training views.
const DOMINANT_COLOURS: usize = 4;
const PALETTE_VIEWS: usize = 16;

/// What the recipes are made from.
pub(crate) struct Baselines<'a> {
    pub config: &'a Config,
    pub scene: &'a VehicleScene,
    /// The object's class and its kin.
    pub classes: Vec<usize>,
}

impl Baselines<'_> {
    pub fn fca(self) -> Result<Recipe> {
        let min_iou = self.config.training.min_iou;
        Ok(recipe(self.whole_body()?, Smooth(MatchedBoxes { classes: self.classes, min_iou })))
    }

    pub fn rauca(self) -> Result<Recipe> {
        Ok(recipe(self.whole_body()?, Smooth(OverlappingScore { classes: self.classes })))
    }

    pub fn dta(self) -> Result<Recipe> {
        let tile = self.tile(Mapping::DTA)?;
        // -ln(1 - score) is the softplus of the score's log-odds.
        Ok(recipe(
            tile,
            Hide { classes: self.classes, min_iou: self.config.training.min_iou, margin: 0.0, loss: Loss::Top },
        ))
    }

    pub fn active(self) -> Result<Recipe> {
        let stealth = Stealth { min_iou: self.config.training.min_iou, palette: self.dominant_colours()? };
        Ok(recipe(self.tile(Mapping::ACTIVE)?, stealth))
    }

    pub fn das(self, executor: &Executor) -> Result<Recipe> {
        let model = self.scene.model();
        let faces = match self.config.scene.paint_faces {
            Some(_) => painted_faces(model),
            None => decal::roof_and_doors(model.mesh(), painted_faces(model)),
        };
        let cubes = Cubes::new(model, &faces, self.size());
        let (content, edges) = decal::content(model.mesh(), &cubes);
        let pattern = ColourCubes::new(self.scene, cubes, &content, self.size())?;
        let classifier = Classifier::resnet_50(executor, &mut |_| ())?;
        Ok(recipe(pattern, Smooth(Distraction::new(classifier, &content, &edges)?)))
    }

    fn size(&self) -> Size {
        Size::square(self.config.training.texture_size)
    }

    fn tile(&self, mapping: Mapping) -> Result<Tile> {
        Tile::new(self.scene, mapping, self.size(), self.config.seed)
    }

    /// Grey cubes on every painted face.
    fn whole_body(&self) -> Result<ColourCubes> {
        let cubes = Cubes::new(self.scene.model(), &painted_faces(self.scene.model()), self.size());
        let grey = vec![Rgb::repeat(0.5); cubes.cell_count()];
        Ok(ColourCubes::new(self.scene, cubes, &grey, self.size())?.with_control(self.random_blocks()?))
    }

    /// The control of free texels, which is as hard to beat for free cubes.
    fn random_blocks(&self) -> Result<Tensor> {
        FreeTexels::new(self.scene, self.size(), self.config.training.filter, Start::Grey, self.config.seed)?.control()
    }

    /// The main colours around the car in the first training views.
    fn dominant_colours(&self) -> Result<Vec<Rgb>> {
        let mut pixels = Vec::new();
        for index in 0..PALETTE_VIEWS {
            let view = self.scene.view(ViewId { seed: self.config.seed, split: Split::Train, index }, 1)?;
            let (backdrop, Size { width, height }) = (view.frame.backdrop(), view.frame.size());
            let grid = (0..32 * 32).map(|cell| (cell % 32 * width / 32, cell / 32 * height / 32));
            let around = grid.filter(|&(x, y)| {
                let (x, y) = (x as f32, y as f32);
                !view.targets.iter().any(|car| (car.left..car.right).contains(&x) && (car.top..car.bottom).contains(&y))
            });
            pixels.extend(around.map(|pixel| backdrop[pixel].map(|channel| (channel * 255.0).round() as u8)));
        }
        let palette = Palette::extract(&pixels, DOMINANT_COLOURS)?;
        Ok(palette.colours().iter().map(|colour| Rgb::from(colour.map(f32::from)) / 255.0).collect())
    }
}

fn recipe(pattern: impl Pattern + 'static, objective: impl Objective + 'static) -> Recipe {
    Recipe {
        pattern: Box::new(pattern),
        objective: Box::new(objective),
        calibration: Box::new(Uncalibrated),
        combination: Box::new(Mean),
    }
}

fn painted_faces(model: &Model) -> Vec<usize> {
    model.painted_triangles().map(|(face, _)| face).collect()
}

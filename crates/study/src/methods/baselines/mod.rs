//! Our rebuilds of the methods that the vehicle paper compares with. `docs/baselines.md` lists how they depart.

mod attention;
mod cubes;
mod decal;
mod objectives;
mod overlap;
#[cfg(test)]
mod tests;
mod tile;

use camouflage_data::{Split, ViewId};
use camouflage_detect::{Classifier, Executor};
use camouflage_render::{Filter, Model, Rgb, Size};
use camouflage_voronoi::Palette;

use self::attention::Distraction;
use self::cubes::{ColourCubes, Cubes};
use self::objectives::{MatchedBoxes, OverlappingScore, Smooth, Stealth};
use self::tile::{Mapping, Tile};
use crate::Result;
use crate::methods::{Choice, Method};
use crate::parts::{FreeTexels, Hide, Loss, Objective, Pattern, Start};

/// ACTIVE's palette: so many colours, from so many training views.
const DOMINANT_COLOURS: usize = 4;
const PALETTE_VIEWS: usize = 16;

impl Choice<'_> {
    pub(super) fn baseline_pattern(&self) -> Result<Box<dyn Pattern>> {
        let (model, size) = (self.model()?, self.size);
        Ok(match self.training.method {
            Method::Dta => Box::new(Tile::new(model, Mapping::DTA, size, self.seed)?),
            Method::Active => Box::new(Tile::new(model, Mapping::ACTIVE, size, self.seed)?),
            Method::Das => {
                let cubes = self.decal(&model);
                let (content, _) = decal::content(model.mesh(), &cubes);
                Box::new(ColourCubes::new(model, cubes, &content, size)?)
            }
            _ => {
                let cubes = Cubes::new(&model, &painted_faces(&model), size);
                let grey = vec![Rgb::repeat(0.5); cubes.cell_count()];
                // The control of free texels is as hard to beat for free cubes.
                let blocks = FreeTexels::new(self.scene, size, Filter::Area, Start::Grey, self.seed)?.control()?;
                Box::new(ColourCubes::new(model, cubes, &grey, size)?.with_control(blocks))
            }
        })
    }

    /// `classes` are the object's and its kin.
    pub(super) fn baseline_objective(&self, classes: Vec<usize>, executor: &Executor) -> Result<Box<dyn Objective>> {
        let min_iou = self.training.min_iou;
        Ok(match self.training.method {
            Method::Fca => Box::new(Smooth(MatchedBoxes { classes, min_iou })),
            Method::Rauca => Box::new(Smooth(OverlappingScore { classes })),
            // -ln(1 - score) is the softplus of the score's log-odds.
            Method::Dta => Box::new(Hide { classes, min_iou, margin: 0.0, loss: Loss::Top }),
            Method::Active => Box::new(Stealth { min_iou, palette: self.dominant_colours()? }),
            _ => {
                let model = self.model()?;
                let (content, edges) = decal::content(model.mesh(), &self.decal(&model));
                Box::new(Smooth(Distraction::new(Classifier::resnet_50(executor, &mut |_| ())?, &content, &edges)?))
            }
        })
    }

    /// The cubes that DAS paints.
    fn decal(&self, model: &Model) -> Cubes {
        let painted = painted_faces(model);
        let faces = if self.has_face_list { painted } else { decal::roof_and_doors(model.mesh(), painted) };
        Cubes::new(model, &faces, self.size)
    }

    /// The main colours around the car in the first training views.
    fn dominant_colours(&self) -> Result<Vec<Rgb>> {
        let mut pixels = Vec::new();
        for index in 0..PALETTE_VIEWS {
            let view = self.scene.view(ViewId { seed: self.seed, split: Split::Train, index }, 1)?;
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

fn painted_faces(model: &Model) -> Vec<usize> {
    model.painted_triangles().map(|(face, _)| face).collect()
}

//! From the lit samples of a figure to its picture, its masks and the swatches of its clothes.

use camouflage_render::{Camera, Grid, PaintedSample, Picture, Point, Rgb, Swatch, Uv, Vector};
use nalgebra::Matrix2;

use super::figure::Figure;
use super::looks::Part;
use crate::readers::PersonMasks;

pub const SAMPLES_PER_AXIS: usize = 3;
/// How much brighter a surface is where it faces the camera than at its outline. It stands in for
/// the uneven light of a real street, without which limbs look flat under an overcast sky.
const ROUNDING: f32 = 0.35;
/// Samples of one pixel that lie further apart on the cloth have a seam or an outline between them.
const SWATCH_M: f32 = 0.03;

/// What one picture of a figure has gathered so far.
pub struct Film<'a> {
    figure: &'a Figure,
    to_eye: Vector,
    pub masks: PersonMasks,
    /// In metres of cloth, if they are wanted.
    pub swatches: Option<Vec<Swatch>>,
}

impl<'a> Film<'a> {
    pub fn new(figure: &'a Figure, camera: &Camera, with_swatches: bool) -> Self {
        let blank = || Grid::filled(camera.size(), 0.0);
        Self {
            figure,
            to_eye: (camera.eye() - Point::new(0.0, 1.0, 0.0)).normalize(),
            masks: PersonMasks { body: blank(), garments: blank() },
            swatches: with_swatches.then(Vec::new),
        }
    }

    /// Adds some of the person's samples, also to the backdrop.
    pub fn develop(&mut self, samples: &[PaintedSample], picture: &mut Picture) {
        let mut on_garments = Vec::new();
        for samples in samples.chunk_by(|a, b| a.pixel == b.pixel) {
            let pixel = samples[0].pixel as usize;
            let mut colour = Rgb::from(picture.cells()[pixel]);
            on_garments.clear();
            for sample in samples {
                let face = &self.figure.mesh.faces[sample.face as usize];
                let folds = Vector::from(face.pick(&self.figure.shades)).dot(&Vector::from(sample.barycentrics));
                let shade = folds * (1.0 + ROUNDING * (sample.normal.dot(&self.to_eye).abs() - 0.5));
                colour += sample.gain.component_mul(&sample.clean_colour) * (shade * sample.coverage);
                if Part::is_garment(face.material) {
                    on_garments.push((sample, shade));
                }
            }
            picture.cells_mut()[pixel] = colour.map(|value| value.min(1.0)).into();
            self.masks.body.cells_mut()[pixel] = share(samples.len());
            self.masks.garments.cells_mut()[pixel] = share(on_garments.len());
            if let Some(swatches) = &mut self.swatches {
                let together = on_garments.chunk_by(|(a, _), (b, _)| (a.uv - b.uv).norm_squared() < SWATCH_M.powi(2));
                swatches.extend(together.map(swatch));
            }
        }
    }
}

fn share(samples: usize) -> f32 {
    samples as f32 / SAMPLES_PER_AXIS.pow(2) as f32
}

/// The mean of neighbouring samples, each with its shade.
fn swatch(samples: &[(&PaintedSample, f32)]) -> Swatch {
    let (mut centre, mut gain, mut colour) = (Uv::zeros(), Rgb::zeros(), Rgb::zeros());
    for &(sample, shade) in samples {
        centre += sample.uv;
        gain += sample.gain * shade;
        colour += sample.gain.component_mul(&sample.clean_colour) * shade;
    }
    let (count, (middle, _)) = (samples.len() as f32, samples[samples.len() / 2]);
    Swatch {
        pixel: middle.pixel,
        share: share(samples.len()),
        centre: centre / count,
        sides: Matrix2::from_columns(&middle.footprint) * count.sqrt(),
        // No paint may come out brighter than white.
        gain: (gain / count).map(|value| value.min(1.0)),
        colour: (colour / count).map(|value| value.min(1.0)),
    }
}

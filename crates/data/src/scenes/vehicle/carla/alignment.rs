//! Holding the render against the masks, and explaining a mismatch.

use camouflage_render::{Mask, Mesh};
use image::{RgbImage, imageops};

use super::rig::Rig;
use crate::error::Mismatch;
use crate::readers::carla::{Frame, FrameFiles, Shot};
use crate::readers::listing::{read_each, spread};
use crate::{Error, Result};

/// The overlap that a frame needs, unless its car is so small that one pixel along the outline costs more.
const LEAST_IOU: f32 = 0.95;
/// How many frames the heading and the suggested settings are found from.
const PROBES: usize = 4;
/// The search for better settings ends at this step, in metres of height and in parts of the scale.
const FINEST_STEP: f64 = 0.004;
const MOST_ROUNDS: usize = 30;

/// What the check keeps of a frame.
struct Sample<'a> {
    files: &'a FrameFiles,
    mask: Mask,
    shot: Shot,
    needed: f32,
}

impl Sample<'_> {
    fn render(&self, mesh: &Mesh, rig: &Rig) -> Result<Mask> {
        Ok(mesh.silhouette(&rig.camera(&self.shot, self.mask.size()))?)
    }

    fn iou(&self, mesh: &Mesh, rig: &Rig) -> Result<f32> {
        let render = self.render(mesh, rig)?;
        let count = |test: fn(bool, bool) -> bool| {
            self.mask.cells().iter().zip(render.cells()).filter(|&(&a, &b)| test(a, b)).count()
        };
        Ok(match count(|a, b| a | b) {
            0 => 1.0,
            union => count(|a, b| a & b) as f32 / union as f32,
        })
    }
}

/// Turns the rig the way that the masks show, and gives each frame's IoU if all are good enough.
pub(super) fn align(mesh: &Mesh, rig: Rig, frames: &[&FrameFiles]) -> Result<(Rig, Vec<f32>)> {
    let samples = read_each(frames, |&files| {
        let Frame { mask, shot, .. } = Frame::read(files)?;
        Ok(Sample { files, needed: needed_iou(&mask), mask, shot })
    })?;
    let probes: Vec<_> = spread(samples.len(), PROBES).into_iter().map(|index| &samples[index]).collect();
    let score = |rig: &Rig| Ok(read_each(&probes, |probe| probe.iou(mesh, rig))?.iter().sum::<f32>());
    let ious = |rig: &Rig| read_each(&samples, |sample| sample.iou(mesh, rig));
    let failures = |ious: &[f32]| {
        let pairs = samples.iter().zip(ious.iter().copied());
        pairs.filter(|(sample, iou)| *iou < sample.needed).collect::<Vec<_>>()
    };

    let headings = [rig, Rig { reversed: true, ..rig }];
    let (rig, _) = best(headings, &score)?;
    let found = ious(&rig)?;
    let failed = failures(&found);
    let Some(&(worst, iou)) = failed.iter().min_by(|a, b| a.1.total_cmp(&b.1)) else { return Ok((rig, found)) };

    let (fitted, _) = best([fit(headings[0], &score)?, fit(headings[1], &score)?], &score)?;
    let cure = if failures(&ious(&fitted)?).is_empty() {
        let Rig { scale, height_m, .. } = fitted;
        format!(
            "Set `scene.camera_scale` to {scale:.3} and `scene.camera_height` to {height_m:.3}, which fit the masks"
        )
    } else if 2 * failed.len() < samples.len() {
        let (failed, checked) = (failed.len(), samples.len());
        format!("{failed} of {checked} checked frames fail; remove those whose mask is wrong or whose car is hidden")
    } else {
        "No `scene.camera_scale` and `scene.camera_height` were found to fit; \
         check that `scene.mesh` is the data set's car, and `scene.up`"
            .into()
    };
    let overlay = overlay(&Frame::read(worst.files)?, &worst.render(mesh, &rig)?);
    let (frame, needed) = (worst.files.archive.clone(), worst.needed);
    Err(Error::Mismatch(Box::new(Mismatch { frame, iou, needed, cure, overlay })))
}

/// The first of the rigs with the highest score, and that score.
fn best<const N: usize>(rigs: [Rig; N], score: &impl Fn(&Rig) -> Result<f32>) -> Result<(Rig, f32)> {
    rigs.into_iter().try_fold((rigs[0], f32::NEG_INFINITY), |best, rig| {
        score(&rig).map(|value| if value > best.1 { (rig, value) } else { best })
    })
}

/// A compass search over the scale and the height.
fn fit(start: Rig, score: &impl Fn(&Rig) -> Result<f32>) -> Result<Rig> {
    let (mut rig, mut highest, mut step) = (start, score(&start)?, 0.25);
    for _ in 0..MOST_ROUNDS {
        let around = [(step, 0.0), (-step, 0.0), (0.0, step), (0.0, -step)];
        let moved =
            |(zoom, rise): (f64, f64)| Rig { scale: rig.scale * zoom.exp(), height_m: rig.height_m + rise, ..rig };
        match best(around.map(moved), score)? {
            (better, value) if value > highest => (rig, highest) = (better, value),
            _ if step < 2.0 * FINEST_STEP => break,
            _ => step /= 2.0,
        }
    }
    Ok(rig)
}

fn needed_iou(mask: &Mask) -> f32 {
    let cells = mask.cells();
    let changes = |stride: usize| cells.iter().zip(&cells[stride..]).filter(|(a, b)| a != b).count();
    let (outline, area) = (changes(1) + changes(mask.size().width), cells.iter().filter(|&&set| set).count());
    (1.0 - outline as f32 / area.max(1) as f32).clamp(0.5, LEAST_IOU)
}

fn overlay(frame: &Frame, render: &Mask) -> RgbImage {
    let side = render.size().width as u32;
    let mut picture = imageops::resize(&frame.image, side, side, imageops::Triangle);
    for ((pixel, masked), drawn) in picture.pixels_mut().zip(frame.mask.cells()).zip(render.cells()) {
        let tint: [u8; 3] = match (masked, drawn) {
            (true, true) => [0, 140, 0],
            (true, false) => [190, 0, 0],
            (false, true) => [0, 40, 190],
            (false, false) => continue,
        };
        pixel.0 = [0, 1, 2].map(|channel| pixel[channel] / 4 + tint[channel]);
    }
    picture
}

//! How the render of one frame lies on its mask.

use camouflage_render::{Mask, Mesh};
use image::{RgbImage, imageops};

use super::rig::Rig;
use crate::Result;
use crate::readers::carla::{Frame, FrameFiles};

/// The overlap that a frame needs, unless its car is so small that one pixel along the outline costs more.
const LEAST_IOU: f32 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Fits,
    /// The mask is empty, or only a part of the render. The mesh would be drawn over whatever hides the car.
    Hidden,
    /// The mask shows a car where the render has none.
    Elsewhere,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Overlap {
    pub iou: f32,
    pub needed: f32,
    pub verdict: Verdict,
}

impl Overlap {
    pub fn of(frame: &Frame, mesh: &Mesh, rig: &Rig) -> Result<Self> {
        let (render, needed) = (render(frame, mesh, rig)?, needed_iou(&frame.mask));
        let count = |test: fn(bool, bool) -> bool| {
            frame.mask.cells().iter().zip(render.cells()).filter(|&(&a, &b)| test(a, b)).count() as f32
        };
        let (both, masked) = (count(|a, b| a & b), count(|a, _| a));
        let iou = both / count(|a, b| a | b).max(1.0);
        let verdict = match (iou >= needed, both >= needed * masked) {
            (true, _) => Verdict::Fits,
            (false, true) => Verdict::Hidden,
            (false, false) => Verdict::Elsewhere,
        };
        Ok(Self { iou, needed, verdict })
    }

    pub fn fits(&self) -> bool {
        self.verdict == Verdict::Fits
    }
}

fn render(frame: &Frame, mesh: &Mesh, rig: &Rig) -> Result<Mask> {
    Ok(mesh.silhouette(&rig.camera(&frame.shot, frame.mask.size()))?)
}

fn needed_iou(mask: &Mask) -> f32 {
    let cells = mask.cells();
    let changes = |stride: usize| cells.iter().zip(&cells[stride..]).filter(|(a, b)| a != b).count();
    let (outline, area) = (changes(1) + changes(mask.size().width), cells.iter().filter(|&&set| set).count());
    (1.0 - outline as f32 / area.max(1) as f32).clamp(0.5, LEAST_IOU)
}

/// The frame, tinted green where both lie, red for the mask alone and blue for the render alone.
pub(super) fn overlay(files: &FrameFiles, mesh: &Mesh, rig: &Rig) -> Result<RgbImage> {
    let frame = files.read()?;
    let render = render(&frame, mesh, rig)?;
    let side = render.size().width as u32;
    let mut picture = imageops::resize(&files.image()?, side, side, imageops::Triangle);
    for ((pixel, masked), drawn) in picture.pixels_mut().zip(frame.mask.cells()).zip(render.cells()) {
        let tint: [u8; 3] = match (masked, drawn) {
            (true, true) => [0, 140, 0],
            (true, false) => [190, 0, 0],
            (false, true) => [0, 40, 190],
            (false, false) => continue,
        };
        pixel.0 = [0, 1, 2].map(|channel| pixel[channel] / 4 + tint[channel]);
    }
    Ok(picture)
}

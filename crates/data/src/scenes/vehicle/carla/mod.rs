//! The frames of a CARLA data set as surroundings, with the mesh drawn over their car.

mod alignment;
mod overlap;
mod rig;

use std::path::Path;

use camouflage_metrics::PixelBox;
use camouflage_render::{Camera, Degrees, Lighting, Mask, Mesh, Model, Picture, PixelRect, Rgb, Size, Weathers};
use image::{RgbImage, imageops};
use rand::Rng;

use self::overlap::{Overlap, Verdict, overlay};
use self::rig::Rig;
use super::weather;
use crate::Result;
use crate::generated::poses::direction;
use crate::readers::CarlaFolder;
use crate::readers::carla::{Frame, FrameFiles};
use crate::readers::listing::spread;
use crate::readers::resize::stretch;
use crate::scenes::scene::View;
use crate::view_id::{Split, ViewId};

/// A note names so many of the frames that it counts.
const NAMED: usize = 3;
/// The frames in each row of the picture of the check, and their side.
const SHEET: (usize, u32) = (4, 384);
/// A frame is in full daylight if a twentieth of it is at least this bright.
const DAYLIGHT: f32 = 0.5;

/// A data set that was found to line up with a mesh.
#[derive(Debug)]
pub(crate) struct Carla {
    pub folder: CarlaFolder,
    rig: Rig,
    /// Of the render and the mask, in each frame that is used.
    pub ious: Vec<f32>,
    skipped: Vec<(FrameFiles, Verdict)>,
}

impl Carla {
    /// `mesh` stands on the ground. See [`Rig`] for `scale` and `height_m`.
    pub fn open(path: &Path, mesh: &Mesh, scale: f64, height_m: f64) -> Result<Self> {
        let mut folder = CarlaFolder::open(path)?;
        let rig = Rig { bounds: mesh.bounds(), scale, height_m, reversed: false };
        let (rig, overlaps) = alignment::align(mesh, rig, &Vec::from_iter(folder.frames()))?;
        let unfit = folder.frames().zip(&overlaps).filter(|(_, it)| !it.fits());
        let skipped = unfit.map(|(files, it)| (files.clone(), it.verdict)).collect();
        folder.retain(overlaps.iter().map(Overlap::fits));
        Ok(Self { folder, rig, ious: overlaps.iter().filter(|it| it.fits()).map(|it| it.iou).collect(), skipped })
    }

    pub fn notes(&self) -> Vec<String> {
        let [train, validation, test] = Split::ALL.map(|split| self.folder.count(split));
        let (least, most) = self.ious.iter().fold((1f32, 0f32), |(least, most), &iou| (least.min(iou), most.max(iou)));
        let mut notes = vec![
            format!("CARLA frames: {train} for training, {validation} for validation, {test} for testing"),
            format!("the render matches their masks, with IoU {least:.3} to {most:.3}"),
        ];
        notes.extend(self.rig.reversed.then(|| "the masks show that the mesh faces backwards, so it is turned".into()));
        let reasons = [
            (Verdict::Hidden, "whose car is hidden, wholly or in part"),
            (Verdict::Elsewhere, "whose mask does not lie on the car"),
        ];
        for (verdict, reason) in reasons {
            let archives = self.skipped.iter().filter(|it| it.1 == verdict).map(|(files, _)| &files.archive);
            let names = Vec::from_iter(archives.map(|path| path.file_name().unwrap_or_default().to_string_lossy()));
            let (count, first) = (names.len(), names[..names.len().min(NAMED)].join(", "));
            let more = if count > NAMED { ", ..." } else { "" };
            notes.extend((count > 0).then(|| format!("skipped frames {reason}: {count} ({first}{more})")));
        }
        notes
    }

    /// Overlays of frames that are used, from the worst to the best, and below them of any that are skipped.
    pub fn sheet(&self, mesh: &Mesh) -> Result<RgbImage> {
        let mut used = Vec::from_iter(self.folder.frames().zip(&self.ious));
        used.sort_by(|a, b| a.1.total_cmp(b.1));
        let rows = [Vec::from_iter(used.iter().map(|it| it.0)), Vec::from_iter(self.skipped.iter().map(|it| &it.0))];
        let ((columns, side), rows) = (SHEET, Vec::from_iter(rows.iter().filter(|row| !row.is_empty())));
        let mut sheet = RgbImage::new(columns as u32 * side, rows.len() as u32 * side);
        for (top, row) in (0..).step_by(side as usize).zip(rows) {
            for (left, index) in (0..).step_by(side as usize).zip(spread(row.len(), columns)) {
                let cell = imageops::resize(&overlay(row[index], mesh, &self.rig)?, side, side, imageops::Triangle);
                imageops::replace(&mut sheet, &cell, left, top);
            }
        }
        Ok(sheet)
    }

    pub fn camera(&self, id: ViewId, size: Size) -> Result<Camera> {
        Ok(self.rig.camera(&self.folder.frame(id)?.read()?.shot, size))
    }

    pub fn view(
        &self,
        model: &Model,
        weathers: Option<&Weathers>,
        id: ViewId,
        size: Size,
        samples_per_axis: usize,
    ) -> Result<View> {
        let files = self.folder.frame(id)?;
        let Frame { mask, shot } = files.read()?;
        let (camera, photo) = (self.rig.camera(&shot, size), stretch(&files.image()?, size));
        let lighting = light_of(&photo, &mut id.rng());
        let draw = |lighting, photo| model.render_without_shadow(&camera, &lighting, photo, samples_per_axis);
        let frame = match weathers.map(|list| weather::conditions(list, id, &camera, model)) {
            Some(weather) => {
                weather.veil(&draw(weather.light_in_photo(&lighting), weather.over_photo(&photo))?.frame)?
            }
            None => draw(lighting, photo)?.frame,
        };
        let targets = target(&mask, size).into_iter().collect();
        Ok(View { frame, targets, crowds: Vec::new(), pose: Some(rig::pose(&shot)) })
    }
}

/// Frames do not record their sun. Soft, white light from high up contradicts none of their shadows,
/// and it dims with the frame, so that the car does not glow at dusk.
fn light_of(photo: &Picture, rng: &mut impl Rng) -> Lighting {
    // The photo was made from 8-bit values, so counting them finds the rank without a sort.
    let mut counts = [0; 256];
    for &[red, green, blue] in photo.cells() {
        counts[usize::from((red.max(green).max(blue) * 255.0 + 0.5) as u8)] += 1;
    }
    let mut darker = 0;
    let level = counts.iter().position(|count| {
        darker += count;
        darker > photo.size().area() * 19 / 20
    });
    let brightness = (level.unwrap_or(0) as f32 / 255.0 / DAYLIGHT).clamp(0.2, 1.0);
    let clear = Lighting::default();
    Lighting {
        sun_direction: direction(Degrees(65.0), Degrees(rng.random_range(0.0..360.0))),
        sunlight: Rgb::repeat(0.35 * brightness * brightness),
        skylight: Rgb::repeat(0.7 * brightness * brightness),
        zenith: clear.zenith * brightness,
        horizon: clear.horizon * brightness,
        ground: clear.ground * brightness,
    }
}

/// The box around a mask, in a view of this size.
fn target(mask: &Mask, view: Size) -> Option<PixelBox> {
    let side = mask.size().width;
    let PixelRect { left, top, right, bottom } = mask.rect_around(|&set| set)?;
    let [left, top, right, bottom] = [left, top, right, bottom].map(|edge| (edge * view.width) as f32 / side as f32);
    Some(PixelBox { left, top, right, bottom })
}

//! The frames of a CARLA data set as surroundings, with the mesh drawn over their car.

mod alignment;
mod rig;

use std::path::Path;

use camouflage_metrics::PixelBox;
use camouflage_render::{Degrees, Lighting, Mask, Mesh, Model, Picture, PixelRect, Rgb, Size, Weathers};
use rand::Rng;

use self::rig::Rig;
use super::weather;
use crate::Result;
use crate::generated::poses::direction;
use crate::readers::CarlaFolder;
use crate::readers::carla::Frame;
use crate::readers::listing::spread;
use crate::readers::resize::stretch;
use crate::scenes::scene::View;
use crate::view_id::{Split, ViewId};

/// The most frames that are checked on import.
const CHECKED_FRAMES: usize = 64;
/// A frame is in full daylight if a twentieth of it is at least this bright.
const DAYLIGHT: f32 = 0.5;

/// A data set that was found to line up with a mesh.
#[derive(Debug)]
pub(crate) struct Carla {
    pub folder: CarlaFolder,
    rig: Rig,
    /// Of the render and the mask, in each checked frame.
    pub ious: Vec<f32>,
}

impl Carla {
    /// `mesh` stands on the ground. See [`Rig`] for `scale` and `height_m`.
    pub fn open(path: &Path, mesh: &Mesh, scale: f64, height_m: f64) -> Result<Self> {
        let folder = CarlaFolder::open(path)?;
        let frames: Vec<_> = folder.frames().collect();
        let checked: Vec<_> = spread(frames.len(), CHECKED_FRAMES).into_iter().map(|index| frames[index]).collect();
        let rig = Rig { bounds: mesh.bounds(), scale, height_m, reversed: false };
        let (rig, ious) = alignment::align(mesh, rig, &checked)?;
        Ok(Self { folder, rig, ious })
    }

    pub fn notes(&self) -> Vec<String> {
        let [train, validation, test] = Split::ALL.map(|split| self.folder.count(split));
        let (least, most) = self.ious.iter().fold((1f32, 0f32), |(least, most), &iou| (least.min(iou), most.max(iou)));
        let mut notes = vec![
            format!("CARLA frames: {train} for training, {validation} for validation, {test} for testing"),
            format!(
                "the render matches the masks of {} checked frames, with IoU {least:.3} to {most:.3}",
                self.ious.len()
            ),
        ];
        notes.extend(self.rig.reversed.then(|| "the masks show that the mesh faces backwards, so it is turned".into()));
        notes
    }

    pub fn view(
        &self,
        model: &Model,
        weathers: Option<&Weathers>,
        id: ViewId,
        size: Size,
        samples_per_axis: usize,
    ) -> Result<View> {
        let Frame { image, mask, shot } = Frame::read(self.folder.frame(id)?)?;
        let (camera, photo) = (self.rig.camera(&shot, size), stretch(&image, size));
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

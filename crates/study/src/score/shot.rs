//! One view as an anti-aliased camera sees it, with any texture.

use camouflage_data::{Scene, ViewId};
use camouflage_metrics::{Pose, Target};
use camouflage_render::{Frame, Painter, Size, to_rgb8};
use candle_core::Tensor;
use image::RgbImage;

use crate::Result;

/// Samples along each side of a pixel. With area filtering, detail finer than a pixel averages out
/// as it does in a camera, so a texture cannot win by aliasing.
const SAMPLES_PER_AXIS: usize = 3;

pub(crate) struct Shot {
    pub pose: Option<Pose>,
    pub targets: Vec<Target>,
    frame: Frame,
    /// That of the last texture. The next one tends to have the same size.
    painter: Option<Painter>,
}

impl Shot {
    /// The scene's objects become targets of `class`.
    pub fn new(scene: &dyn Scene, id: ViewId, class: usize) -> Result<Self> {
        let camouflage_data::View { frame, targets, crowds, pose } = scene.view(id, SAMPLES_PER_AXIS)?;
        let objects = targets.into_iter().map(|bounds| Target::new(class, bounds));
        let crowds = crowds.into_iter().map(|bounds| Target { crowd: true, ..Target::new(class, bounds) });
        let pose = pose.map(|pose| Pose {
            elevation_deg: pose.elevation.0,
            azimuth_deg: pose.azimuth.0,
            distance_m: pose.distance_m,
        });
        Ok(Self { pose, targets: objects.chain(crowds).collect(), frame, painter: None })
    }

    /// The object with a (height, width, 3) texture, or clean.
    pub fn image(&mut self, texture: Option<&Tensor>) -> Result<RgbImage> {
        let Some(texture) = texture else { return Ok(to_rgb8(&self.frame.clean_image()?)?) };
        let size = Size::of(texture)?;
        let painter = match self.painter.take() {
            Some(painter) if painter.texture_size() == size => painter,
            _ => Painter::new(&self.frame, size)?,
        };
        Ok(self.painter.insert(painter).paint(texture)?)
    }
}

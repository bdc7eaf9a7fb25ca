//! A result beside the clean object and its controls.

use camouflage_metrics::{ByTexture, Detection, Pose, Target, Texture, View};
use camouflage_render::from_rgb8;
use candle_core::Tensor;
use image::RgbImage;

use crate::progress::OnProgress;
use crate::score::{Evaluation, Shown};
use crate::{Error, Result};

/// The first views keep their images, whatever their scores.
pub(crate) const PICTURED_VIEWS: usize = 6;

/// What an [`Evaluation`] shows beside the clean object. Each is 8-bit, as exported, and of any size.
#[derive(Clone, Debug)]
pub struct Textures {
    /// One or more untrained patterns of the same kind.
    pub controls: Vec<RgbImage>,
    /// The trained pattern.
    pub optimized: RgbImage,
    /// The same with hard edges, as it would be printed.
    pub hard_edged: Option<RgbImage>,
}

/// What the detector made of the evaluation views.
#[derive(Clone, Debug, Default)]
pub struct Evaluated {
    /// Each view's pose, targets and detections.
    pub views: Vec<View>,
    /// The first few views, exactly as the detector saw them.
    pub images: Vec<ByTexture<RgbImage>>,
}

impl Textures {
    /// The clean object, the first control, the result, the further controls, and the result with hard edges.
    pub(crate) fn paints(&self) -> Result<Vec<Option<Tensor>>> {
        let (control, more) = self.controls.split_first().ok_or(Error::Recipe("an evaluation needs a control"))?;
        let images = [control, &self.optimized].into_iter().chain(more).chain(&self.hard_edged);
        [Ok(None)].into_iter().chain(images.map(|image| Ok(Some(from_rgb8(image)?)))).collect()
    }

    /// The names of those paints, in that order.
    pub(crate) fn names(more_controls: usize, hard_edged: bool) -> Vec<String> {
        let more = (0..more_controls).map(|number| format!("control-{}", number + 2));
        let first = ["clean", "control", "optimized"].map(String::from);
        first.into_iter().chain(more).chain(hard_edged.then(|| "hard-edged".into())).collect()
    }

    /// A view's record, from the detections for those paints.
    pub(crate) fn view(
        pose: Option<Pose>,
        targets: Vec<Target>,
        found: Vec<Vec<Detection>>,
        more_controls: usize,
    ) -> View {
        let mut found = found.into_iter();
        let detections = ByTexture::from_fn(|_| found.next().unwrap_or_default());
        let more_controls = found.by_ref().take(more_controls).collect();
        View { pose, targets, detections, more_controls, hard_edged: found.next() }
    }

    /// The way back from a view's record.
    pub(crate) fn detections(view: &View) -> impl Iterator<Item = &Vec<Detection>> {
        let first = Texture::ALL.map(|texture| &view.detections[texture]);
        first.into_iter().chain(&view.more_controls).chain(&view.hard_edged)
    }
}

impl Evaluation<'_> {
    /// Scores the clean object and all of `textures`.
    pub fn compare(&self, textures: &Textures, on_progress: OnProgress) -> Result<Evaluated> {
        let paints = textures.paints()?;
        let keep = |Shown { index, pose, targets, images, detections }| {
            let pictures = (index < PICTURED_VIEWS).then(|| ByTexture::from_fn(|it| images[it as usize].clone()));
            Ok((Textures::view(pose, targets, detections, textures.controls.len() - 1), pictures))
        };
        let scored = self.score(self.indices(), |_| paints.iter().map(Option::as_ref), on_progress, keep)?;
        let (views, images): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
        Ok(Evaluated { views, images: images.into_iter().flatten().collect() })
    }
}

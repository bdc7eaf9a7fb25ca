//! What is recorded of one evaluation view.

use serde::{Deserialize, Serialize};

use crate::{Detection, LabelledImage, Target};

/// The textures that a run compares on the same views.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texture {
    /// The object as it came.
    Clean,
    /// An untrained pattern of the same kind as the optimised one.
    Control,
    /// The trained pattern, as exported.
    Optimized,
}

impl Texture {
    /// All of them, in the order in which tables list them.
    pub const ALL: [Self; 3] = [Self::Clean, Self::Control, Self::Optimized];
}

/// One value for each [`Texture`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ByTexture<T> {
    /// For [`Texture::Clean`].
    pub clean: T,
    /// For [`Texture::Control`].
    pub control: T,
    /// For [`Texture::Optimized`].
    pub optimized: T,
}

impl<T> ByTexture<T> {
    /// Calls `value` for each texture, in order.
    pub fn from_fn(mut value: impl FnMut(Texture) -> T) -> Self {
        let [clean, control, optimized] = Texture::ALL.map(&mut value);
        Self { clean, control, optimized }
    }

    /// Calls `value` for each texture, in order, and stops at the first error.
    pub fn try_from_fn<E>(mut value: impl FnMut(Texture) -> Result<T, E>) -> Result<Self, E> {
        Ok(Self {
            clean: value(Texture::Clean)?,
            control: value(Texture::Control)?,
            optimized: value(Texture::Optimized)?,
        })
    }
}

impl<T> std::ops::Index<Texture> for ByTexture<T> {
    type Output = T;

    fn index(&self, texture: Texture) -> &T {
        match texture {
            Texture::Clean => &self.clean,
            Texture::Control => &self.control,
            Texture::Optimized => &self.optimized,
        }
    }
}

/// Where the camera stood, seen from the object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// The angle above the ground plane.
    pub elevation_deg: f32,
    /// The angle around the object's up axis.
    pub azimuth_deg: f32,
    /// The distance from the object to the camera.
    pub distance_m: f32,
}

/// One evaluation view: the same scene, shown to the detector once with each texture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// `None` for a photo, whose camera is unknown.
    pub pose: Option<Pose>,
    /// The labelled objects. Only those of the studied class are scored.
    pub targets: Vec<Target>,
    /// What the detector reported, after its own NMS and down to [`SCORE_FLOOR`](crate::SCORE_FLOOR).
    pub detections: ByTexture<Vec<Detection>>,
    /// The same for each control after the first. The control's measures are the mean over all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_controls: Vec<Vec<Detection>>,
    /// The same for the optimised pattern with hard edges, as it would be printed, if it has such a form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hard_edged: Option<Vec<Detection>>,
}

impl View {
    /// The view as it was seen with one texture.
    pub fn with(&self, texture: Texture) -> LabelledImage<'_> {
        LabelledImage { targets: &self.targets, detections: &self.detections[texture] }
    }

    /// The detections for each pattern that stands for `texture`: one, or several controls.
    pub(crate) fn trials(&self, texture: Texture) -> impl Iterator<Item = &Vec<Detection>> {
        let more = self.more_controls.iter().filter(move |_| texture == Texture::Control);
        [&self.detections[texture]].into_iter().chain(more)
    }

    /// Whether both were shown with the same set of patterns.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let patterns = |view: &Self| (view.more_controls.len(), view.hard_edged.is_some());
        patterns(self) == patterns(other)
    }

    pub(crate) fn is_finite(&self) -> bool {
        let mut pose = self.pose.iter().flat_map(|pose| [pose.elevation_deg, pose.azimuth_deg, pose.distance_m]);
        let trials = Texture::ALL.into_iter().flat_map(|texture| self.trials(texture)).chain(&self.hard_edged);
        pose.all(f32::is_finite)
            && self.targets.iter().all(|target| target.bounds.is_finite())
            && trials.flatten().all(|detection| detection.score.is_finite() && detection.bounds.is_finite())
    }
}

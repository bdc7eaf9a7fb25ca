//! What every scene offers to a study.

use std::ops::RangeInclusive;
use std::sync::Arc;

use camouflage_metrics::{Labelling, PixelBox};
use camouflage_render::{Camera, Frame, Mask, Model, Size, Weathers};

use super::options::Origin;
use crate::generated::Pose;
use crate::readers::Source;
use crate::view_id::{Split, ViewId};
use crate::{Error, Result};

const IMAGE_SIDES: RangeInclusive<usize> = 32..=2048;
/// The factors by which a camera can step back.
pub(crate) const AFAR: RangeInclusive<f32> = 1.0..=100.0;

/// One image of a scene, lacking only its paint.
#[derive(Clone, Debug)]
pub struct View {
    /// The backdrop and the painted samples.
    pub frame: Frame,
    /// The boxes of the objects to hide, in the frame's pixels.
    pub targets: Vec<PixelBox>,
    /// Regions of many unlabelled objects, in which a detection is neither right nor wrong.
    pub crowds: Vec<PixelBox>,
    /// The camera's pose, unless the view is a photo.
    pub pose: Option<Pose>,
}

/// A source of views of painted objects.
pub trait Scene: Send + Sync {
    /// Makes a view. It depends on the arguments alone, bit for bit.
    ///
    /// `samples_per_axis` is 1 for the paper's point sampling, and 3 for an anti-aliased camera.
    /// It changes neither the pose nor the surroundings.
    fn view(&self, id: ViewId, samples_per_axis: usize) -> Result<View>;

    /// How many different views a split holds, unless they are endless. Later indices come back to the
    /// same photos, so an evaluation stops there.
    fn distinct_views(&self, _split: Split) -> Option<usize> {
        None
    }

    /// If an earlier view of the split equals this one outside the paint and the targets' boxes: a number
    /// below [`Self::distinct_views`] that all such views share. It only lets a detector save work.
    fn repeats(&self, _id: ViewId) -> Option<usize> {
        None
    }

    /// Whether the targets are all the objects of their class that a view shows.
    fn labelling(&self) -> Labelling {
        Labelling::TargetsOnly
    }

    /// The texels that views can show, in a texture of this size: the paper's K.
    fn paint_mask(&self, texture: Size) -> Result<Mask>;

    /// How many texels span a metre of the painted surface, in a texture of this size.
    fn texels_per_metre(&self, texture: Size) -> f32;

    /// Every file that the views depend on, and no other. It reads no pixels.
    ///
    /// The order is fixed, so two scenes with equal options give equal views if their files have the same contents,
    /// in the same order, for each setting and split.
    fn sources(&self) -> Vec<Source> {
        Vec::new()
    }

    /// Lines for the user on what was inferred, missing or left out.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// The painted mesh, if the views show one.
    fn object(&self) -> Option<Arc<Model>> {
        None
    }

    /// The camera that sees [`Self::object`] in this view.
    fn camera(&self, _id: ViewId) -> Result<Option<Camera>> {
        Ok(None)
    }

    /// The same scene in these weathers, if it has weather.
    fn in_weathers(&self, _weathers: Weathers) -> Option<Box<dyn Scene>> {
        None
    }

    /// The same views from `factor` times the distance, if the camera can move and the factor is from 1 to 100.
    #[expect(clippy::wrong_self_convention, reason = "it names a place, not a conversion")]
    fn from_afar(&self, _factor: f32) -> Option<Box<dyn Scene>> {
        None
    }

    /// What opens this very scene again. It is `None` for a scene of your own, also for one that wraps another.
    fn origin(&self) -> Option<Origin> {
        None
    }
}

/// Makes each of these pointers to a scene `S` that same scene.
macro_rules! forward_scene {
    ($($pointer:ty),*) => {$(
        impl<S: Scene + ?Sized> Scene for $pointer {
            fn view(&self, id: ViewId, samples_per_axis: usize) -> Result<View> {
                (**self).view(id, samples_per_axis)
            }

            fn distinct_views(&self, split: Split) -> Option<usize> {
                (**self).distinct_views(split)
            }

            fn repeats(&self, id: ViewId) -> Option<usize> {
                (**self).repeats(id)
            }

            fn labelling(&self) -> Labelling {
                (**self).labelling()
            }

            fn paint_mask(&self, texture: Size) -> Result<Mask> {
                (**self).paint_mask(texture)
            }

            fn texels_per_metre(&self, texture: Size) -> f32 {
                (**self).texels_per_metre(texture)
            }

            fn sources(&self) -> Vec<Source> {
                (**self).sources()
            }

            fn notes(&self) -> Vec<String> {
                (**self).notes()
            }

            fn object(&self) -> Option<Arc<Model>> {
                (**self).object()
            }

            fn camera(&self, id: ViewId) -> Result<Option<Camera>> {
                (**self).camera(id)
            }

            fn in_weathers(&self, weathers: Weathers) -> Option<Box<dyn Scene>> {
                (**self).in_weathers(weathers)
            }

            fn from_afar(&self, factor: f32) -> Option<Box<dyn Scene>> {
                (**self).from_afar(factor)
            }

            fn origin(&self) -> Option<Origin> {
                (**self).origin()
            }
        }
    )*};
}

forward_scene!(&S, Box<S>, Arc<S>);

/// Refuses views that are too small to show anything, or too large for a detector.
pub(crate) fn check_camera(camera: Size) -> Result<()> {
    if let Some(side) = [camera.width, camera.height].into_iter().find(|side| !IMAGE_SIDES.contains(side)) {
        let (least, most) = IMAGE_SIDES.into_inner();
        return Err(Error::Setting(format!("the image size must be from {least} to {most} pixels, not {side}")));
    }
    Ok(())
}

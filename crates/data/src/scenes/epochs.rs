//! Training in passes over a fixed set of views.

use std::num::NonZeroUsize;
use std::sync::Arc;

use camouflage_metrics::Labelling;
use camouflage_render::{Camera, Mask, Model, Size, Weathers};

use super::scene::{Scene, View};
use crate::Result;
use crate::readers::Source;
use crate::readers::order::{photo_index, repeated_photo};
use crate::view_id::{Split, ViewId};

/// A scene whose training shows its first `views` views again and again, each once in a pass.
/// The other splits are as they were.
#[derive(Clone, Debug)]
pub struct Epochs<S> {
    /// The source of the views.
    pub scene: S,
    /// The views in a pass.
    pub views: NonZeroUsize,
}

impl<S> Epochs<S> {
    /// The view's name in the inner scene.
    fn inner(&self, id: ViewId) -> ViewId {
        let within = photo_index(id, self.views.get()).filter(|_| id.split == Split::Train);
        ViewId { index: within.unwrap_or(id.index), ..id }
    }
}

impl<S: Scene> Scene for Epochs<S> {
    fn view(&self, id: ViewId, samples_per_axis: usize) -> Result<View> {
        self.scene.view(self.inner(id), samples_per_axis)
    }

    fn camera(&self, id: ViewId) -> Result<Option<Camera>> {
        self.scene.camera(self.inner(id))
    }

    fn distinct_views(&self, split: Split) -> Option<usize> {
        if split == Split::Train { Some(self.views.get()) } else { self.scene.distinct_views(split) }
    }

    fn repeats(&self, id: ViewId) -> Option<usize> {
        if id.split == Split::Train { repeated_photo(id, self.views.get()) } else { self.scene.repeats(id) }
    }

    fn labelling(&self) -> Labelling {
        self.scene.labelling()
    }

    fn paint_mask(&self, texture: Size) -> Result<Mask> {
        self.scene.paint_mask(texture)
    }

    fn texels_per_metre(&self, texture: Size) -> f32 {
        self.scene.texels_per_metre(texture)
    }

    fn sources(&self) -> Vec<Source> {
        self.scene.sources()
    }

    fn notes(&self) -> Vec<String> {
        self.scene.notes()
    }

    fn object(&self) -> Option<Arc<Model>> {
        self.scene.object()
    }

    fn in_weathers(&self, weathers: Weathers) -> Option<Box<dyn Scene>> {
        Some(Box::new(Epochs { scene: self.scene.in_weathers(weathers)?, views: self.views }))
    }

    fn from_afar(&self, factor: f32) -> Option<Box<dyn Scene>> {
        Some(Box::new(Epochs { scene: self.scene.from_afar(factor)?, views: self.views }))
    }
}

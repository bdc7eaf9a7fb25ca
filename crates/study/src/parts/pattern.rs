//! What is optimised, and how it colours a view.

use std::ops::RangeInclusive;

use camouflage_data::{View, ViewId};
use camouflage_render::{Frame, Sampling};
use candle_core::backprop::GradStore;
use candle_core::{Tensor, Var};

use crate::parts::Layer;
use crate::{Error, Result};

/// A family of colourings with trainable parameters.
pub trait Pattern: Send + Sync {
    /// What the optimiser changes: `f32`, of any shape.
    fn parameters(&self) -> &Var;

    /// The range in which every parameter is kept.
    fn bounds(&self) -> RangeInclusive<f32>;

    /// Colours the painted samples of a view.
    fn colour(&self, frame: &Frame) -> Result<Colouring>;

    /// What training calls in place of [`Self::colour`], for a pattern that lies differently in each view.
    /// Any randomness must follow from `id`.
    fn colour_view(&self, view: &View, _id: ViewId) -> Result<Colouring> {
        self.colour(&view.frame)
    }

    /// The pattern as a UV image, (height, width, 3).
    fn bake(&self) -> Result<Tensor>;

    /// The UV image of an untrained pattern of the same kind, which the trained one has to beat.
    fn control(&self) -> Result<Tensor>;

    /// Further controls. Results then give the mean over all.
    fn more_controls(&self) -> Result<Vec<Tensor>> {
        Ok(Vec::new())
    }

    /// If the parameters are a texture, the layers through which the optimiser is to change it.
    /// With none, it changes each parameter by itself.
    fn layers(&self) -> &[Layer] {
        &[]
    }

    /// The pattern as Voronoi cells, if it is made of them.
    fn diagram(&self) -> Result<Option<camouflage_voronoi::Pattern>> {
        Ok(None)
    }
}

/// The colours of one view's painted samples, and the way back from them to the parameters.
pub struct Colouring {
    colours: Tensor,
    /// Set if the parameters are a texture that was read directly.
    sampling: Option<Sampling>,
}

impl Colouring {
    /// (samples, 3) colours that candle can differentiate back to the parameters.
    pub fn new(colours: Tensor) -> Self {
        Self { colours, sampling: None }
    }

    /// The colours that `sampling` reads from parameters that are themselves a texture.
    pub fn from_texture(parameters: &Var, sampling: Sampling) -> Result<Self> {
        // Autograd stops at the colours, which spares it two passes over the whole texture.
        let colours = Var::from_tensor(&sampling.sample(&parameters.detach())?)?;
        Ok(Self { colours: colours.into_inner(), sampling: Some(sampling) })
    }

    /// The colours, (samples, 3).
    pub fn colours(&self) -> &Tensor {
        &self.colours
    }

    /// How the parameters were read, if they are a texture.
    pub fn sampling(&self) -> Option<&Sampling> {
        self.sampling.as_ref()
    }

    /// The texels that the view read: NGC's T_U.
    pub(crate) fn sampled_texels(&self) -> Result<Vec<u32>> {
        Ok(self.sampling().ok_or(Error::Recipe("NGC needs a pattern whose parameters are a texture"))?.texels())
    }

    /// The parameters' gradient: through these colours, and through any other use by the loss.
    pub(crate) fn gradient(&self, parameters: &Var, mut gradients: GradStore) -> Result<Tensor> {
        let sampled = self.sampling.as_ref().zip(gradients.remove(&self.colours));
        let sampled = sampled.map(|(sampling, colours)| sampling.texture_gradient(&colours));
        Ok(match (sampled.transpose()?, gradients.remove(parameters)) {
            (Some(sampled), Some(direct)) => (sampled + direct)?.detach(),
            (Some(only), None) | (None, Some(only)) => only.detach(),
            (None, None) => parameters.zeros_like()?,
        })
    }
}

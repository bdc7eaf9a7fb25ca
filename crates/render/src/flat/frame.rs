//! A view that lacks only its paint, and mask compositing (equation 3).

use std::sync::Arc;

use candle_core::{Shape, Tensor};

use crate::imaging::affine::{self, AffineMap};
use crate::imaging::{Picture, PixelRect, Size};
use crate::texture::PaintedSample;
use crate::{Error, Result, Rgb};

/// An image with the paint left out: `image = backdrop + Σ coverage · gain · colour`.
///
/// Clones share their memory.
#[derive(Clone, Debug)]
pub struct Frame(Arc<Layers>);

#[derive(Debug)]
struct Layers {
    backdrop: Picture,
    samples: Vec<PaintedSample>,
}

impl Frame {
    /// A frame from its parts. The backdrop is the image that black paint would give.
    pub fn new(backdrop: Picture, samples: Vec<PaintedSample>) -> Result<Self> {
        let pixels = backdrop.size().area();
        if let Some(stray) = samples.iter().find(|sample| sample.pixel as usize >= pixels) {
            return Err(Error::Argument(format!(
                "a sample lies in pixel {}, but the backdrop has only {pixels}",
                stray.pixel
            )));
        }
        Ok(Self(Arc::new(Layers { backdrop, samples })))
    }

    /// The image's width and height.
    pub fn size(&self) -> Size {
        self.0.backdrop.size()
    }

    /// All that paint cannot change: surroundings, shadow, unpainted parts and reflections.
    pub fn backdrop(&self) -> &Picture {
        &self.0.backdrop
    }

    /// The visible points of the painted surface.
    pub fn samples(&self) -> &[PaintedSample] {
        &self.0.samples
    }

    /// The rectangle outside which paint changes nothing, or `None` if no paint is visible.
    pub fn painted_rect(&self) -> Option<PixelRect> {
        let width = self.size().width as u32;
        let pixels = self.samples().iter().map(|sample| sample.pixel);
        PixelRect::around(pixels.map(|pixel| ((pixel % width) as usize, (pixel / width) as usize)))
    }

    /// The part of the frame in `rect`, which must hold all the paint. Its samples keep their order, so the same
    /// colours fit it.
    pub fn crop(&self, rect: PixelRect) -> Result<Self> {
        let Size { width, height } = self.size();
        let misfit =
            || Error::Argument(format!("a crop must hold all the paint and lie in its frame, unlike {rect:?}"));
        if rect.left >= rect.right || rect.top >= rect.bottom || rect.right > width || rect.bottom > height {
            return Err(misfit());
        }
        let mut samples = self.samples().to_vec();
        for sample in &mut samples {
            let (column, row) = (sample.pixel as usize % width, sample.pixel as usize / width);
            if !(rect.left..rect.right).contains(&column) || !(rect.top..rect.bottom).contains(&row) {
                return Err(misfit());
            }
            sample.pixel = ((row - rect.top) * rect.size().width + column - rect.left) as u32;
        }
        let backdrop =
            Picture::from_fn(rect.size(), |column, row| self.backdrop()[(rect.left + column, rect.top + row)]);
        Ok(Self(Arc::new(Layers { backdrop, samples })))
    }

    /// Lights (samples, 3) colours and adds them to the backdrop, giving a (height, width, 3)
    /// image: equation 3. Differentiable with respect to the colours.
    pub fn composite(&self, colours: &Tensor) -> Result<Tensor> {
        affine::apply(&self.0, colours)
    }

    /// The (samples, 3) gradient of the colours, from the (height, width, 3) gradient of the image.
    /// It equals what `backward` gives through [`Frame::composite`].
    pub fn colour_gradient(&self, image_gradient: &Tensor) -> Result<Tensor> {
        affine::gradient(&*self.0, image_gradient)
    }

    /// The (height, width, 3) image of the object in its own colours.
    pub fn clean_image(&self) -> Result<Tensor> {
        self.0.paint(self.samples().iter().map(|sample| sample.clean_colour)).into_tensor()
    }
}

impl Layers {
    fn paint(&self, colours: impl Iterator<Item = Rgb>) -> Picture {
        let mut image = self.backdrop.clone();
        for (sample, colour) in self.samples.iter().zip(colours) {
            let pixel = &mut image.cells_mut()[sample.pixel as usize];
            *pixel = (Rgb::from(*pixel) + sample.weight().component_mul(&colour)).into();
        }
        image
    }
}

impl AffineMap for Layers {
    const INPUT: &'static str = "the samples' colours";

    fn input_shape(&self) -> Shape {
        (self.samples.len(), 3).into()
    }

    fn output_shape(&self) -> Shape {
        let Size { width, height } = self.backdrop.size();
        (height, width, 3).into()
    }

    fn forward(&self, colours: &[[f32; 3]]) -> Vec<[f32; 3]> {
        self.paint(colours.iter().map(|&colour| colour.into())).into_cells()
    }

    fn transpose(&self, image: &[[f32; 3]]) -> Vec<[f32; 3]> {
        let gather =
            |sample: &PaintedSample| sample.weight().component_mul(&Rgb::from(image[sample.pixel as usize])).into();
        self.samples.iter().map(gather).collect()
    }
}

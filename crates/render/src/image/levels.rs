//! Between 8-bit images and values from 0 to 1.

use candle_core::Tensor;
use image::RgbImage;

use super::affine;
use super::grid::{Picture, Size};
use super::lanes::Lanes;
use crate::{Result, Rgb, Uv};

/// Rounds a (height, width, 3) tensor to 8 bits, clamping it to [0, 1].
pub fn to_rgb8(image: &Tensor) -> Result<RgbImage> {
    let size = Size::of(image)?;
    affine::with_colours(image, |colours| round(size, colours))
}

/// The 8-bit image of these pixels.
pub(crate) fn round(size: Size, colours: &[[f32; 3]]) -> RgbImage {
    let mut image = RgbImage::new(size.width as u32, size.height as u32);
    let ((levels, last_levels), (values, last_values)) = (image.as_chunks_mut(), colours.as_flattened().as_chunks());
    for (levels, &values) in levels.iter_mut().zip(values) {
        let scaled = (Lanes::from_array(values) * 255.0 + 0.5).max(Lanes::ZERO).fast_min(Lanes::splat(255.0));
        *levels = scaled.fast_trunc_int().to_array().map(|level| level as u8);
    }
    last_levels.iter_mut().zip(last_values).for_each(|(last, &value)| *last = level(value));
    image
}

pub(crate) fn level(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

/// An 8-bit image as a (height, width, 3) tensor.
pub fn from_rgb8(image: &RgbImage) -> Result<Tensor> {
    Picture::from(image).into_tensor()
}

impl From<&RgbImage> for Picture {
    fn from(image: &RgbImage) -> Self {
        Self::from_rows(size_of(image.dimensions()), [0.0; 3], |y, pixels| {
            let values = pixels.as_flattened_mut();
            let bytes = &image.as_raw()[y * values.len()..];
            values.iter_mut().zip(bytes).for_each(|(value, &byte)| *value = f32::from(byte) / 255.0);
        })
    }
}

pub(crate) fn size_of((width, height): (u32, u32)) -> Size {
    Size { width: width as usize, height: height as usize }
}

/// The bilinear colour of a texture that repeats.
#[inline]
pub(crate) fn colour_at(texture: &RgbImage, uv: Uv) -> Rgb {
    let texels = texture.as_raw().as_chunks::<3>().0;
    let mut sum = Rgb::zeros();
    for (texel, weight) in size_of(texture.dimensions()).bilinear(uv) {
        let [red, green, blue] = texels[texel];
        sum += Rgb::new(red.into(), green.into(), blue.into()) * weight;
    }
    sum * (1.0 / 255.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_images_round_as_single_values_do() {
        let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.3, 1.7, 1e20];
        let values = Vec::from_iter(odd.into_iter().chain((0..1023).map(|step| step as f32 / 1020.0)));
        let image = round(Size { width: 49, height: 7 }, values.as_chunks().0);
        assert_eq!(image.into_raw(), Vec::from_iter(values.into_iter().map(level)));
    }
}

//! Anti-aliased resizing of 8-bit images.

use camouflage_render::{Grid, Picture, PixelRect, Size};
use fast_image_resize::images::{TypedCroppedImage, TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8x2, U8x3};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};
use image::{GrayAlphaImage, ImageBuffer, Pixel, RgbImage};

/// The whole photo at this size.
pub(crate) fn stretch(photo: &RgbImage, size: Size) -> Picture {
    Picture::from(&resize::<U8x3, _>(photo, None, size, ResizeOptions::new()))
}

/// A part of the photo at this size.
pub(crate) fn crop(photo: &RgbImage, part: PixelRect, size: Size) -> Picture {
    Picture::from(&resize::<U8x3, _>(photo, Some(part), size, ResizeOptions::new()))
}

/// The largest central part of the photo that has this shape, at this size.
pub(crate) fn centre_crop(photo: &RgbImage, size: Size) -> Picture {
    Picture::from(&resize::<U8x3, _>(photo, None, size, ResizeOptions::new().fit_into_destination(None)))
}

/// Each of two masks at this size, as the share of each pixel that it covers.
pub(crate) fn coverage(masks: &GrayAlphaImage, size: Size) -> [Grid<f32>; 2] {
    let resized = resize::<U8x2, _>(masks, None, size, ResizeOptions::new());
    [0, 1].map(|mask| Grid::from_fn(size, |x, y| f32::from(resized[(x as u32, y as u32)][mask]) / 255.0))
}

/// Resizes the whole image, or a `part` as if there were nothing around it. `Fast` is the resizer's name for the
/// pixel type `P`.
fn resize<Fast: PixelTrait, P: Pixel<Subpixel = u8>>(
    image: &ImageBuffer<P, Vec<u8>>,
    part: Option<PixelRect>,
    size: Size,
    options: ResizeOptions,
) -> ImageBuffer<P, Vec<u8>> {
    let (width, height) = (size.width as u32, size.height as u32);
    let mut resized = ImageBuffer::new(width, height);
    // The triangle filter widens with the scale, and never overshoots.
    let options = options.resize_alg(ResizeAlg::Convolution(FilterType::Bilinear)).use_alpha(false);
    let whole = TypedImageRef::<Fast>::from_buffer(image.width(), image.height(), image).expect("the types agree");
    let [left, top, right, bottom] = match part {
        Some(part) => [part.left, part.top, part.right, part.bottom].map(|edge| edge as u32),
        None => [0, 0, image.width(), image.height()],
    };
    let source = TypedCroppedImage::new(whole, left, top, right - left, bottom - top).expect("the part lies inside");
    let mut target = TypedImage::from_buffer(width, height, &mut resized).expect("the types agree");
    Resizer::new().resize_typed(&source, &mut target, &options).expect("the crop lies inside the image");
    resized
}

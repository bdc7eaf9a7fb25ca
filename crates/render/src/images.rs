//! Image files, and the 8-bit values that they hold.

use std::fs;
use std::path::Path;

use candle_core::Tensor;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, RgbImage};

use crate::{Error, Mask, Picture, Result, Size};

/// The longest side of an image file, checked from its header.
const MAX_FILE_SIDE: u32 = 16_384;
/// The most memory that one decoded image may take.
const MAX_DECODED_BYTES: u64 = 512 << 20;

/// Reads an image's header, and holds it to the limits.
fn decoder(path: &Path) -> ImageResult<impl ImageDecoder> {
    let mut limits = image::Limits::default();
    limits.max_image_width = Some(MAX_FILE_SIDE);
    limits.max_image_height = Some(MAX_FILE_SIDE);
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::open(path)?.with_guessed_format()?;
    reader.limits(limits.clone());
    let decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    Ok(decoder)
}

fn unreadable(path: &Path, error: ImageError) -> Error {
    let mebibytes = MAX_DECODED_BYTES >> 20;
    match error {
        ImageError::Limits(_) => Error::read(
            path,
            format!("an image may have at most {MAX_FILE_SIDE} pixels a side and {mebibytes} MiB decoded"),
        ),
        ImageError::Unsupported(cause) => {
            Error::read(path, format!("it is not a PNG or JPEG image that can be decoded ({cause})"))
        }
        other => Error::read(path, other),
    }
}

fn open(path: &Path) -> Result<DynamicImage> {
    if is_cut_short_jpeg(path).map_err(|error| Error::read(path, error))? {
        return Err(Error::read(path, "the JPEG file is cut short; copy or download it again"));
    }
    let upright = decoder(path).and_then(|mut decoder| {
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(image)
    });
    upright.map_err(|error| unreadable(path, error))
}

/// Whether a JPEG file lacks its end marker. The decoder would make up the missing rows without a word.
fn is_cut_short_jpeg(path: &Path) -> std::io::Result<bool> {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    if ImageReader::open(path)?.with_guessed_format()?.format() != Some(ImageFormat::Jpeg) {
        return Ok(false);
    }
    let bytes = fs::read(path)?;
    let mut rest: &[u8] = bytes.get(2..).unwrap_or_default();
    // The segments before the first scan are skipped whole, since a thumbnail in one has its own end marker.
    while let [0xff, marker, high, low, ..] = *rest {
        if marker == START_OF_SCAN {
            return Ok(!rest.windows(2).any(|pair| pair == END_OF_IMAGE));
        }
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    Ok(false)
}

/// Checks from its header alone that a file is a PNG or JPEG image within the size limits.
pub fn check_image(path: &Path) -> Result<()> {
    decoder(path).map(drop).map_err(|error| unreadable(path, error))
}

/// Reads a PNG or JPEG file as 8-bit RGB, turned upright and without its alpha channel.
pub fn read_rgb8(path: &Path) -> Result<RgbImage> {
    Ok(open(path)?.into_rgb8())
}

/// Reads a PNG or JPEG file as a (height, width, 3) tensor.
pub fn read_image(path: &Path) -> Result<Tensor> {
    from_rgb8(&read_rgb8(path)?)
}

/// Reads a mask image: light, opaque pixels are set, and dark or transparent ones are not.
pub fn read_mask(path: &Path) -> Result<Mask> {
    let image = open(path)?.into_luma_alpha8();
    Ok(Mask::from_fn(size_of(image.dimensions()), |x, y| {
        image[(x as u32, y as u32)].0.iter().all(|&value| value >= 128)
    }))
}

/// Writes a (height, width, 3) tensor as an 8-bit PNG.
pub fn write_png(path: &Path, image: &Tensor) -> Result<()> {
    save(path, &to_rgb8(image)?)
}

pub(crate) fn save(path: &Path, image: &RgbImage) -> Result<()> {
    image.save_with_format(path, ImageFormat::Png).map_err(|error| Error::write(path, error))
}

/// Rounds a (height, width, 3) tensor to 8 bits, clamping it to [0, 1].
pub fn to_rgb8(image: &Tensor) -> Result<RgbImage> {
    let picture = Picture::from_tensor(image)?;
    let Size { width, height } = picture.size();
    Ok(RgbImage::from_fn(width as u32, height as u32, |x, y| {
        picture[(x as usize, y as usize)].map(|value| (value * 255.0 + 0.5) as u8).into()
    }))
}

/// An 8-bit image as a (height, width, 3) tensor.
pub fn from_rgb8(image: &RgbImage) -> Result<Tensor> {
    Picture::from(image).into_tensor()
}

impl From<&RgbImage> for Picture {
    fn from(image: &RgbImage) -> Self {
        Self::from_fn(size_of(image.dimensions()), |x, y| {
            image[(x as u32, y as u32)].0.map(|value| f32::from(value) / 255.0)
        })
    }
}

pub(crate) fn size_of((width, height): (u32, u32)) -> Size {
    Size { width: width as usize, height: height as usize }
}

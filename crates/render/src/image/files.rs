//! Reading JPEG, PNG, WebP, BMP and TIFF files, and writing PNG files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use candle_core::Tensor;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, RgbImage};

use super::grid::{Mask, Size};
use super::levels::{from_rgb8, size_of, to_rgb8};
use crate::whole::write_whole;
use crate::{Error, Result};

/// The longest side of an image file, checked from its header.
const MAX_FILE_SIDE: u32 = 16_384;
/// The most memory that one decoded image may take.
const MAX_DECODED_BYTES: u64 = 512 << 20;

/// Reads an image's header, and holds it to the limits.
fn decoder(file: impl BufRead + Seek + 'static) -> ImageResult<impl ImageDecoder> {
    let mut limits = image::Limits::default();
    limits.max_image_width = Some(MAX_FILE_SIDE);
    limits.max_image_height = Some(MAX_FILE_SIDE);
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::new(file).with_guessed_format()?;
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
        ImageError::Unsupported(cause) => Error::read(
            path,
            format!("it is not a JPEG, PNG, WebP, BMP or TIFF image that can be decoded ({cause}); convert it to one"),
        ),
        other => Error::read(path, other),
    }
}

pub(crate) fn open(path: &Path) -> Result<DynamicImage> {
    let upright = || {
        let mut file = BufReader::new(File::open(path)?);
        check_jpeg(&mut file)?;
        let mut decoder = decoder(file)?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(image)
    };
    upright().map_err(|error| unreadable(path, error))
}

/// Refuses a JPEG file that lacks its end marker: the decoder would make up the missing rows without a word.
///
/// Gives the length of the header, if the file is a JPEG, and leaves the file at its start.
fn check_jpeg(file: &mut BufReader<File>) -> io::Result<Option<u64>> {
    const START_OF_IMAGE: [u8; 2] = [0xff, 0xd8];
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    if !file.fill_buf()?.starts_with(&START_OF_IMAGE) {
        return Ok(None);
    }
    file.consume(START_OF_IMAGE.len());
    // The segments before the first scan are skipped whole, since a thumbnail in one has its own end marker.
    let (mut segment, mut header) = ([0; 4], None);
    while header.is_none() && file.read_exact(&mut segment).is_ok() && segment[0] == 0xff {
        file.seek_relative(i64::from(u16::from_be_bytes([segment[2], segment[3]])) - 2)?;
        if segment[1] == START_OF_SCAN {
            header = Some(file.stream_position()?);
        }
    }
    if let Some(header) = header {
        // The marker is usually last, but phones append videos and depth maps.
        let mut ends_after = |start| -> io::Result<bool> {
            let mut rest = Vec::new();
            file.seek(start)?;
            file.read_to_end(&mut rest)?;
            Ok(rest.windows(2).any(|pair| pair == END_OF_IMAGE))
        };
        if !(ends_after(SeekFrom::End(-2))? || ends_after(SeekFrom::Start(header))?) {
            return Err(io::Error::other("the JPEG file is cut short; copy or download it again"));
        }
    }
    file.rewind()?;
    Ok(header)
}

/// What an image file says before its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageHeader {
    /// The size once upright, which is how every reader here gives the image.
    pub size: Size,
    /// What turns the stored pixels upright: the EXIF orientation.
    pub orientation: Orientation,
}

impl ImageHeader {
    /// Checks that a file is an image within the size limits, without reading its pixels.
    pub fn read(path: &Path) -> Result<Self> {
        let header = || {
            let mut file = BufReader::new(File::open(path)?);
            let Some(length) = check_jpeg(&mut file)? else { return Self::of(decoder(file)?) };
            // The JPEG decoder begins by reading all that it is given.
            let mut bytes = Vec::new();
            file.take(length).read_to_end(&mut bytes)?;
            Self::of(decoder(Cursor::new(bytes))?)
        };
        header().map_err(|error| unreadable(path, error))
    }

    fn of(mut decoder: impl ImageDecoder) -> ImageResult<Self> {
        let stored = Self { size: size_of(decoder.dimensions()), orientation: decoder.orientation()? };
        Ok(Self { size: stored.turned_size(), ..stored })
    }

    /// The size with its sides swapped if the orientation swaps them: that of the stored pixels.
    pub fn turned_size(self) -> Size {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        match self.orientation {
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => {
                Size { width: self.size.height, height: self.size.width }
            }
            _ => self.size,
        }
    }
}

/// Checks from its header alone that a file is an image within the size limits.
pub fn check_image(path: &Path) -> Result<()> {
    ImageHeader::read(path).map(drop)
}

/// Reads an image file as 8-bit RGB, turned upright and without its alpha channel.
pub fn read_rgb8(path: &Path) -> Result<RgbImage> {
    Ok(open(path)?.into_rgb8())
}

/// Decodes an image that is embedded in the file at `path`.
#[cfg(feature = "formats")]
pub(crate) fn decode(path: &Path, bytes: Vec<u8>) -> Result<DynamicImage> {
    let image = decoder(Cursor::new(bytes)).and_then(DynamicImage::from_decoder);
    image.map_err(|error| unreadable(path, error))
}

/// Reads an image file as a (height, width, 3) tensor.
pub fn read_image(path: &Path) -> Result<Tensor> {
    from_rgb8(&read_rgb8(path)?)
}

/// Reads a mask image: light, opaque pixels are set, and dark or transparent ones are not.
pub fn read_mask(path: &Path) -> Result<Mask> {
    let image = open(path)?.into_luma_alpha8();
    let cells = image.as_chunks().0.iter().map(|&[light, opacity]| light.min(opacity) >= 128);
    Ok(Mask::from_cells(size_of(image.dimensions()), cells.collect()))
}

/// Writes a (height, width, 3) tensor as an 8-bit PNG.
pub fn write_png(path: &Path, image: &Tensor) -> Result<()> {
    save(path, &to_rgb8(image)?)
}

pub(crate) fn save(path: &Path, image: &RgbImage) -> Result<()> {
    write_whole(path, |out| image.write_to(out, ImageFormat::Png).map_err(io::Error::other))
}

/// The bytes of a PNG file.
pub fn encode_png(image: &RgbImage) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    let encoded = image.write_to(&mut bytes, ImageFormat::Png);
    encoded.map_err(|error| Error::Argument(format!("the image cannot be a PNG file: {error}")))?;
    Ok(bytes.into_inner())
}

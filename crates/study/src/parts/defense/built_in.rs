//! The defences that a name gives.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use camouflage_render::{Size, from_rgb8, to_rgb8};
use candle_core::{Device, Tensor};
use image::ImageFormat;
use image::codecs::jpeg::JpegEncoder;

use super::blur::Blur;
use crate::parts::Defense;
use crate::{Error, Result};

/// A defence that is made from text, and shows as the same text:
///
/// | text | what it does | range | default |
/// |---|---|---|---|
/// | `jpeg[:QUALITY]` | compresses and decodes | 1 to 100 | 75 |
/// | `blur[:SIGMA]` | a Gaussian blur, in the image's pixels | 0.1 to 16 | 1 |
/// | `bits[:N]` | rounds each channel to N bits | 1 to 8 | 4 |
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BuiltInDefense(Step);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Jpeg { quality: u8 },
    Blur(Blur),
    Bits(u8),
}

impl Defense for BuiltInDefense {
    /// A blur has its true gradient. JPEG and rounding have no useful one, so they pass the gradient straight
    /// through (BPDA, Athalye et al. 2018).
    fn apply(&self, image: &Tensor) -> Result<Tensor> {
        Size::of(image)?;
        let changed = match self.0 {
            Step::Blur(blur) => {
                return Ok(image.to_device(&Device::Cpu)?.contiguous()?.apply_op1(blur)?.to_device(image.device())?);
            }
            Step::Jpeg { quality } => through_jpeg(image, quality)?.to_device(image.device())?,
            Step::Bits(bits) => {
                let steps = f64::from((1u16 << bits) - 1);
                ((image.detach().clamp(0f32, 1f32)? * steps)?.round()? / steps)?
            }
        };
        Ok(((image - image.detach())? + changed)?)
    }

    fn gradient_reach_px(&self) -> Option<usize> {
        Some(if let Step::Blur(blur) = self.0 { blur.radius_px() } else { 0 })
    }

    /// JPEG's blocks carry a change of paint beyond its region.
    fn is_local(&self) -> bool {
        !matches!(self.0, Step::Jpeg { .. })
    }
}

fn through_jpeg(image: &Tensor, quality: u8) -> Result<Tensor> {
    let mut file = Vec::new();
    let decoded = JpegEncoder::new_with_quality(&mut file, quality)
        .encode_image(&to_rgb8(image)?)
        .and_then(|()| image::load_from_memory_with_format(&file, ImageFormat::Jpeg));
    Ok(from_rgb8(&decoded.map_err(candle_core::Error::wrap)?.into_rgb8())?)
}

impl FromStr for BuiltInDefense {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        fn number<T: FromStr + PartialOrd>(text: Option<&str>, default: T, range: RangeInclusive<T>) -> Option<T> {
            text.map_or(Some(default), |text| text.trim().parse().ok().filter(|number| range.contains(number)))
        }
        let (name, strength) = text.split_once(':').map_or((text, None), |(name, strength)| (name, Some(strength)));
        let step = match name.trim().to_ascii_lowercase().as_str() {
            "jpeg" => number(strength, 75, 1..=100).map(|quality| Step::Jpeg { quality }),
            "blur" => number(strength, 1.0, 0.1..=16.0).map(|sigma_px| Step::Blur(Blur { sigma_px })),
            "bits" => number(strength, 4, 1..=8).map(Step::Bits),
            _ => None,
        };
        let expected = "jpeg[:QUALITY] (1 to 100), blur[:SIGMA] (0.1 to 16) or bits[:N] (1 to 8)";
        step.map(Self).ok_or_else(|| Error::setting("detector.defense", expected, format!("{text:?}")))
    }
}

impl fmt::Display for BuiltInDefense {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Step::Jpeg { quality } => write!(formatter, "jpeg:{quality}"),
            Step::Blur(Blur { sigma_px }) => write!(formatter, "blur:{sigma_px}"),
            Step::Bits(bits) => write!(formatter, "bits:{bits}"),
        }
    }
}

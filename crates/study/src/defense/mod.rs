//! Defences that change an image before a detector sees it.

mod blur;
mod results;

use std::fmt;
use std::ops::{Deref, RangeInclusive};
use std::str::FromStr;

use camouflage_detect::{Detector, Predictions, Region, Request};
use camouflage_metrics::Detection;
use camouflage_render::{Size, from_rgb8, to_rgb8};
use candle_core::{Device, Tensor};
use image::ImageFormat;
use image::codecs::jpeg::JpegEncoder;
use serde::{Deserialize, Serialize};

use self::blur::Blur;
pub use self::results::{DefenseResults, DefenseRow, Worn};
use crate::parallel::map_all;
use crate::{Error, Result};

/// What is done to each image. It is made from text, and shows as the same text:
///
/// | text | what it does | range | default |
/// |---|---|---|---|
/// | `jpeg[:QUALITY]` | compresses and decodes | 1 to 100 | 75 |
/// | `blur[:SIGMA]` | a Gaussian blur, in the image's pixels | 0.1 to 16 | 1 |
/// | `bits[:N]` | rounds each channel to N bits | 1 to 8 | 4 |
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Defense(Step);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Jpeg { quality: u8 },
    Blur(Blur),
    Bits(u8),
}

impl Defense {
    /// The defended (height, width, 3) image. A blur has its true gradient. JPEG and rounding have no useful
    /// one, so they pass the gradient straight through (BPDA, Athalye et al. 2018).
    pub fn apply(self, image: &Tensor) -> Result<Tensor> {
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

    /// What the detector is asked in place of `request`.
    fn before<'a>(self, request: &Request<'a>) -> candle_core::Result<Request<'a>> {
        let mut defended = request.clone();
        defended.image = self.apply(&request.image).map_err(candle_core::Error::wrap)?;
        let (height, width, _) = defended.image.dims3()?;
        defended.painted = request.painted.map(|painted| self.reach(painted, Size { width, height }));
        // JPEG's blocks carry a change of paint beyond its region.
        defended.surroundings.take_if(|_| matches!(self.0, Step::Jpeg { .. }));
        Ok(defended)
    }

    /// The pixels of the defended image whose gradients reach `painted`.
    fn reach(self, painted: Region, image: Size) -> Region {
        let Step::Blur(blur) = self.0 else { return painted };
        if painted.is_empty() {
            return painted;
        }
        let widen = |range: std::ops::Range<usize>, side: usize| {
            range.start.saturating_sub(blur.radius_px())..range.end.saturating_add(blur.radius_px()).min(side)
        };
        Region::new(widen(painted.rows(), image.height), widen(painted.columns(), image.width))
    }
}

fn through_jpeg(image: &Tensor, quality: u8) -> Result<Tensor> {
    let mut file = Vec::new();
    let decoded = JpegEncoder::new_with_quality(&mut file, quality)
        .encode_image(&to_rgb8(image)?)
        .and_then(|()| image::load_from_memory_with_format(&file, ImageFormat::Jpeg));
    Ok(from_rgb8(&decoded.map_err(candle_core::Error::wrap)?.into_rgb8())?)
}

impl FromStr for Defense {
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

impl fmt::Display for Defense {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Step::Jpeg { quality } => write!(formatter, "jpeg:{quality}"),
            Step::Blur(Blur { sigma_px }) => write!(formatter, "blur:{sigma_px}"),
            Step::Bits(bits) => write!(formatter, "bits:{bits}"),
        }
    }
}

impl TryFrom<String> for Defense {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Defense> for String {
    fn from(defense: Defense) -> Self {
        defense.to_string()
    }
}

/// A detector behind a defence. `D` is a reference, a `Box` or an `Arc`.
pub struct Defended<D> {
    detector: D,
    defense: Defense,
}

impl<D> Defended<D> {
    /// Every image passes through `defense` on its way to `detector`.
    pub fn new(detector: D, defense: Defense) -> Self {
        Self { detector, defense }
    }
}

impl<D: Deref<Target: Detector> + Send + Sync> Detector for Defended<D> {
    fn classes(&self) -> &[String] {
        self.detector.classes()
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> camouflage_detect::Result<Predictions> {
        let defended = self.defense.before(&Request::new(image.clone(), painted))?;
        self.detector.predict(&defended.image, defended.painted)
    }

    fn predict_batch(&self, requests: &[Request]) -> camouflage_detect::Result<Vec<Predictions>> {
        self.detector.predict_batch(&map_all(requests, |request| self.defense.before(request))?)
    }

    fn batch_size(&self) -> Option<usize> {
        self.detector.batch_size()
    }

    fn detections(&self, predictions: &Predictions, min_score: f32) -> camouflage_detect::Result<Vec<Detection>> {
        self.detector.detections(predictions, min_score)
    }

    fn class_index(&self, name: &str) -> camouflage_detect::Result<usize> {
        self.detector.class_index(name)
    }
}

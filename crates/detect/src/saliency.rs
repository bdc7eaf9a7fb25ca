//! The pixels that a detection rests on.

use candle_core::{Tensor, Var};

use crate::detector::score;
use crate::{Detector, Result};

/// How a class's highest score depends on each pixel.
#[derive(Clone, Debug)]
pub struct Saliency {
    /// That score, a probability.
    pub score: f32,
    /// Its gradient with respect to RGB from 0 to 1, `(height, width, 3)` like the image.
    pub gradient: Tensor,
}

impl Saliency {
    /// The gradient as the bytes of a NumPy file.
    pub fn to_npy(&self) -> Result<Vec<u8>> {
        // candle's own writer makes a system call for each number, which takes a second.
        let dictionary = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {:?}}}", self.gradient.dims3()?);
        // Version 1.0, and 118 bytes of header, which start the numbers at 128.
        let mut bytes = [b"\x93NUMPY\x01\x00\x76\x00", format!("{dictionary:117}\n").as_bytes()].concat();
        self.gradient.write_bytes(&mut bytes)?;
        Ok(bytes)
    }

    /// The gradient's length as a glow over the dimmed `image`, which must be the one that it was taken in.
    pub fn picture(&self, image: &Tensor) -> Result<Tensor> {
        let length = self.gradient.sqr()?.sum_keepdim(2)?.sqrt()?;
        let relative = length.broadcast_div(&length.max_all()?.maximum(f32::MIN_POSITIVE)?)?;
        let glow = relative.broadcast_mul(&Tensor::new(&[4f32, 2.0, 1.0], image.device())?)?;
        Ok(glow.broadcast_add(&(image.mean_keepdim(2)? * 0.3)?)?.clamp(0f32, 1f32)?)
    }
}

/// The gradient of the highest score that `detector` gives the class of this name, in a
/// `(height, width, 3)` image of RGB from 0 to 1.
pub fn saliency(detector: &dyn Detector, image: &Tensor, class: &str) -> Result<Saliency> {
    let class = detector.class_index(class)?;
    let image = Var::from_tensor(image)?;
    let log_odds = detector.predict(&image, None)?.log_odds.narrow(1, class, 1)?.flatten_all()?;
    let highest = log_odds.get(log_odds.argmax(0)?.to_scalar::<u32>()? as usize)?;
    let gradient = match highest.backward()?.remove(&image) {
        Some(gradient) => gradient.detach(),
        None => image.zeros_like()?,
    };
    // The sigmoid's slope, in a form that keeps its digits for a score near 1.
    let highest = highest.to_scalar::<f32>()?;
    let slope = score(highest) * score(-highest);
    Ok(Saliency { score: score(highest), gradient: (gradient * f64::from(slope))? })
}

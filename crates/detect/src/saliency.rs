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

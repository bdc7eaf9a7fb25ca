//! Complete IoU (Zheng et al. 2020), with its gradient.

use std::f64::consts::PI;

use camouflage_metrics::PixelBox;
use candle_core::{Result, Tensor};

/// Keeps an empty box from dividing by zero.
const EPSILON: f64 = 1e-6;

/// For each of the (count, 4) `boxes`, its IoU with `target`, less terms for their centres' distance and their shapes.
pub(super) fn ciou(boxes: &Tensor, target: PixelBox) -> Result<Tensor> {
    let PixelBox { left, top, right, bottom } = target;
    let target = Tensor::new(&[[left, top, right, bottom]], boxes.device())?.broadcast_as(boxes.shape())?;
    let (low, high) = (boxes.narrow(1, 0, 2)?, boxes.narrow(1, 2, 2)?);
    let (target_low, target_high) = (target.narrow(1, 0, 2)?, target.narrow(1, 2, 2)?);
    let (sides, target_sides) = ((&high - &low)?, (&target_high - &target_low)?);

    let shared = area(&(high.minimum(&target_high)? - low.maximum(&target_low)?)?.relu()?)?;
    let iou = (&shared / (((area(&sides)? + area(&target_sides)?)? - &shared)? + EPSILON)?)?;

    let diagonal = (high.maximum(&target_high)? - low.minimum(&target_low)?)?.sqr()?.sum(1)?;
    let offset = ((((low + high)? - target_low)? - target_high)? / 2.0)?.sqr()?.sum(1)?;

    let shape = ((angle(&sides)? - angle(&target_sides)?)?.sqr()? * (4.0 / (PI * PI)))?;
    let shape = (shape.sqr()? / ((&shape - &iou)? + (1.0 + EPSILON))?)?;
    (iou - (offset / (diagonal + EPSILON)?)?)? - shape
}

fn area(sides: &Tensor) -> Result<Tensor> {
    (sides.narrow(1, 0, 1)? * sides.narrow(1, 1, 1)?)?.squeeze(1)
}

/// `atan(width / height)` of (count, 2) sides. Candle has no arc tangent, so its value and its slope are joined here.
fn angle(sides: &Tensor) -> Result<Tensor> {
    let plain = sides.to_vec2::<f32>()?;
    let values = Tensor::from_iter(plain.iter().map(|side| side[0].atan2(side[1])), sides.device())?;
    let slope =
        |side: &Vec<f32>| [side[1], -side[0]].map(|term| term / (side[0].hypot(side[1]).powi(2) + EPSILON as f32));
    let slopes = Tensor::from_vec(plain.iter().flat_map(slope).collect(), sides.shape(), sides.device())?;
    ((sides - sides.detach())? * slopes)?.sum(1)? + values
}

#[cfg(test)]
mod tests {
    use candle_core::Device::Cpu;

    use super::*;

    #[test]
    fn it_agrees_with_torchvision() {
        let boxes =
            Tensor::new(&[[0f32, 0.0, 10.0, 6.0], [2.0, 1.0, 6.0, 12.0], [20.0, 9.0, 25.0, 30.0]], &Cpu).unwrap();
        let found = ciou(&boxes, PixelBox { left: 0.0, top: 0.0, right: 10.0, bottom: 6.0 }).unwrap();
        // From torchvision.ops.complete_box_iou.
        for (found, expected) in found.to_vec1::<f32>().unwrap().into_iter().zip([1.0, 0.146481, -0.431964]) {
            assert!((found - expected).abs() < 1e-5, "{found} {expected}");
        }
    }
}

//! Writes the classifier's Grad-CAM for the comparison with PyTorch's autograd.
//!
//! Usage: `grad_cam CLASS IMAGE`. Beside the image goes an `.npz` with the `map`, and the `gradient` of its sum.

use std::path::Path;

use anyhow::{Context, bail};
use camouflage_detect::{Classifier, Executor};
use candle_core::{Tensor, Var};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [class, path] = &arguments[..] else { bail!("usage: grad_cam CLASS IMAGE") };
    let path = Path::new(path);
    let image = Var::from_tensor(&camouflage_render::read_image(path)?)?;
    let map = Classifier::resnet_50(&Executor::cpu(), &mut |_| ())?.grad_cam(&image, class.parse()?, None)?;
    let gradient = map.sum_all()?.backward()?.remove(&image).context("the map has no gradient")?;
    Ok(Tensor::write_npz(&[("map", map), ("gradient", gradient)], path.with_extension("npz"))?)
}

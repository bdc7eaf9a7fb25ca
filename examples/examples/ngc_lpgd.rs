//! NGC and LPGD, for gradients from any renderer and any loss.
//!
//! Run it with `cargo run --release --example ngc_lpgd`.

use anyhow::ensure;
use camouflage_gradient::{calibrate_texels, decorrelate, mean};
use candle_core::{DType, Device::Cpu, Tensor};

const SIDE: usize = 32;

/// Stands in for your own renderer: a view that reads every `stride`-th texel each way, and wants it moved by `push`.
/// It gives the gradient, (height, width, 3), and the row-major numbers of the texels that it read.
fn view(stride: usize, push: [f32; 3]) -> candle_core::Result<(Tensor, Tensor)> {
    let is_read = |texel: &usize| (texel % SIDE).is_multiple_of(stride) && (texel / SIDE).is_multiple_of(stride);
    let values = (0..SIDE * SIDE).flat_map(|texel| if is_read(&texel) { push } else { [0.0; 3] });
    let read = (0..SIDE * SIDE).filter(is_read).map(|texel| texel as u32);
    Ok((Tensor::from_iter(values, &Cpu)?.reshape((SIDE, SIDE, 3))?, Tensor::from_iter(read, &Cpu)?))
}

fn dot(a: &Tensor, b: &Tensor) -> candle_core::Result<f32> {
    (a * b)?.sum_all()?.to_scalar()
}

fn main() -> anyhow::Result<()> {
    let (near, _) = view(1, [-3.0, 1.0, 0.0])?;
    let (sparse, read) = view(4, [1.0, 0.0, 0.0])?;

    // NGC hands each read texel's gradient to the unread ones within 5 texels.
    let trainable = Tensor::ones((SIDE, SIDE), DType::U8, &Cpu)?;
    let far = calibrate_texels(&sparse, &trainable, &read, 5.0)?;
    let moved = |gradient: &Tensor| gradient.sum_all()?.to_scalar::<f32>();
    println!("the far view moves {} texels, and with NGC {}", moved(&sparse)?, moved(&far)?);
    ensure!(moved(&far)? == (SIDE * SIDE) as f32, "some texels were not reached");

    // The two views pull against each other. LPGD keeps all of the one with the higher loss.
    let (gradients, losses) = ([near, far.clone()], [0.2, 0.9]);
    let (plain, lpgd) = (dot(&mean(&gradients)?, &far)?, dot(&decorrelate(&gradients, &losses)?, &far)?);
    println!("the update's agreement with the harder view is {plain} for the mean, and {lpgd} for LPGD");
    ensure!(plain < 0.0 && lpgd > 0.0, "LPGD should serve the harder view");
    Ok(())
}

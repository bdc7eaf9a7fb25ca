//! Fits a Voronoi pattern's seeds and colours to a picture, through candle's autograd.
//!
//! Usage: `cargo run --release --example fit_voronoi -- PICTURE OUT.png`.

use std::io::Write;
use std::path::Path;

use anyhow::bail;
use camouflage_render::{encode_png, from_rgb8, read_rgb8, to_rgb8, write_new};
use camouflage_voronoi::{Edges, Palette, Pattern, Softmin};
use candle_core::{Device, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use image::imageops::{FilterType, resize};

const SEEDS: usize = 1024;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [picture, out] = &arguments[..] else { bail!("usage: fit_voronoi PICTURE OUT.png") };
    let target = from_rgb8(&resize(&read_rgb8(Path::new(picture))?, 256, 256, FilterType::Triangle))?;

    let softmin = Softmin::default();
    let start = Pattern::random(SEEDS, Palette::default(), softmin.temperature, Edges::Open, 0)?;
    let seeds = Var::from_slice(start.seeds().as_flattened(), (SEEDS, 2), &Device::Cpu)?;
    let colours = Var::from_slice(start.seed_colours().as_flattened(), (SEEDS, 3), &Device::Cpu)?;
    let adam =
        |var: &Var, lr| AdamW::new(vec![var.clone()], ParamsAdamW { lr, weight_decay: 0.0, ..Default::default() });
    let (mut moving, mut painting) = (adam(&seeds, 0.001)?, adam(&colours, 0.02)?);

    for step in 0..=300 {
        let loss = (softmin.render(&seeds, &colours)? - &target)?.sqr()?.mean_all()?;
        let gradients = loss.backward()?;
        moving.step(&gradients)?;
        painting.step(&gradients)?;
        if step % 50 == 0 {
            println!("step {step}: mean squared error {:.5}", loss.to_scalar::<f32>()?);
        }
    }

    let large = Softmin { width: 1024, height: 1024, ..softmin }.render(&seeds, &colours)?;
    let png = encode_png(&to_rgb8(&large)?)?;
    Ok(write_new(Path::new(out), |file| file.write_all(&png))?)
}

//! Fits a Voronoi pattern's seeds and colours to a picture, through candle's autograd.
//!
//! Run it with `cargo run --release --example fit_voronoi -- [PICTURE [OUT.png]]`. The default picture is a ramp.

use std::io::Write;
use std::path::Path;

use anyhow::ensure;
use camouflage_render::{encode_png, from_rgb8, read_rgb8, to_rgb8, write_new};
use camouflage_voronoi::{Edges, Palette, Pattern, Softmin};
use candle_core::{Device, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use image::imageops::{FilterType, resize};
use image::{Rgb, RgbImage};

const SEEDS: usize = 1024;

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let picture = match arguments.next() {
        Some(path) => resize(&read_rgb8(Path::new(&path))?, 256, 256, FilterType::Triangle),
        None => RgbImage::from_fn(256, 256, |x, y| Rgb([x as u8, y as u8, 128])),
    };
    let target = from_rgb8(&picture)?;

    let softmin = Softmin::default();
    let start = Pattern::random(SEEDS, Palette::default(), softmin.temperature, Edges::Open, 0)?;
    let seeds = Var::from_slice(start.seeds().as_flattened(), (SEEDS, 2), &Device::Cpu)?;
    let colours = Var::from_slice(start.seed_colours().as_flattened(), (SEEDS, 3), &Device::Cpu)?;
    let adam =
        |var: &Var, lr| AdamW::new(vec![var.clone()], ParamsAdamW { lr, weight_decay: 0.0, ..Default::default() });
    let (mut moving, mut painting) = (adam(&seeds, 0.001)?, adam(&colours, 0.02)?);

    let mut errors = Vec::new();
    for _ in 0..300 {
        let loss = (softmin.render(&seeds, &colours)? - &target)?.sqr()?.mean_all()?;
        let gradients = loss.backward()?;
        moving.step(&gradients)?;
        painting.step(&gradients)?;
        errors.push(loss.to_scalar::<f32>()?);
    }
    let (first, last) = (errors[0], errors[errors.len() - 1]);
    println!("the mean squared error went from {first:.5} to {last:.5}");
    ensure!(last < first, "it did not fall");

    if let Some(out) = arguments.next() {
        let large = Softmin { width: 1024, height: 1024, ..softmin }.render(&seeds, &colours)?;
        let png = encode_png(&to_rgb8(&large)?)?;
        write_new(Path::new(&out), |file| file.write_all(&png))?;
    }
    Ok(())
}

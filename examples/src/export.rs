//! `camouflage export`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use camouflage_render::{encode_png, write_new};
use camouflage_study::RunFolder;
use camouflage_voronoi::{MAX_SIDE, Palette, Pattern};
use image::RgbImage;

use crate::exit::wrong_call;
use crate::files::has_extension;

const DEFAULT_SIZE: u32 = 2048;
const DEFAULT_SIDE_MM: f64 = 500.0;

/// Write a Voronoi pattern as a picture or as polygons
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage export pattern.json --out cloth.svg --side-mm 400 --tiles 3")]
pub struct Arguments {
    /// A Voronoi run's folder, or its pattern.json
    #[arg(value_name = "RUN_FOLDER|FILE")]
    pattern: PathBuf,
    /// FILE.png or FILE.svg, which must not exist yet
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// PNG: one tile's side; all tiles together may have up to 16384 [default: 2048]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..))]
    size: Option<u32>,
    /// PNG: blend the cells' borders, as in training
    #[arg(long)]
    soft: bool,
    /// SVG: one tile's side, from 1 to 100000 [default: 500]
    #[arg(long, value_name = "MM")]
    side_mm: Option<f64>,
    /// Repaint with another palette [default: its own]
    #[arg(long, value_name = "NAME|HEX,...")]
    palette: Option<Palette>,
    /// Lay N x N copies side by side
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    tiles: u32,
}

pub fn run(Arguments { pattern, out, size, soft, side_mm, palette, tiles }: Arguments) -> anyhow::Result<()> {
    let mut pattern = Pattern::read(&if pattern.is_dir() { pattern.join(RunFolder::PATTERN) } else { pattern })?;
    if let Some(palette) = palette {
        pattern = pattern.with_palette(palette);
    }
    let (bytes, side) = if has_extension(&out, &["svg"]) {
        ensure!(
            size.is_none() && !soft,
            wrong_call("--size and --soft are for a PNG: an SVG has hard edges, and takes --side-mm")
        );
        let side_mm = side_mm.unwrap_or(DEFAULT_SIDE_MM);
        let svg = pattern.to_tiled_svg(side_mm, tiles as usize).map_err(wrong_call)?;
        (svg.into_bytes(), format!("{} mm", (side_mm * f64::from(tiles)) as f32))
    } else if has_extension(&out, &["png"]) {
        ensure!(side_mm.is_none(), wrong_call("--side-mm is for an SVG: a PNG takes --size"));
        let size = size.unwrap_or(DEFAULT_SIZE);
        let side = size.saturating_mul(tiles);
        if side as usize > MAX_SIDE {
            bail!(wrong_call(format!(
                "--size {size} times --tiles {tiles} is over {MAX_SIDE} pixels: lower one, or write an SVG"
            )));
        }
        let draw = if soft { Pattern::soft_image } else { Pattern::hard_image };
        let mut picture = draw(&pattern, size as usize, size as usize)?;
        if tiles > 1 {
            picture = RgbImage::from_fn(side, side, |x, y| picture[(x % size, y % size)]);
        }
        (encode_png(&picture)?, format!("{side} pixels"))
    } else {
        bail!(wrong_call("--out must end in .png or .svg"))
    };
    write_new(&out, |file| file.write_all(&bytes))?;
    println!("{} is {side} square", out.display());
    Ok(())
}

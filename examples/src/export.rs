//! `camouflage export`.

use std::path::PathBuf;

use anyhow::bail;
use camouflage_study::PatternPicture;
use camouflage_voronoi::Palette;

use crate::files::has_extension;
use crate::streams::put;
use crate::wrong_call;

const DEFAULT_SIZE: u32 = 2048;
const DEFAULT_SIDE_MM: f64 = 500.0;

/// Write a Voronoi pattern as a picture or as polygons
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage export runs/voronoi-001 --out cloth.svg --tiles 3")]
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
    /// SVG: one tile's side, from 1 to 100000 [default: that at which its run scored it, or 500 without the run]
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
    let scored_mm = PatternPicture::scored_side_mm(&pattern);
    let (picture, side) = match (has_extension(&out, &["svg"]), has_extension(&out, &["png"])) {
        (true, _) if size.is_some() || soft => {
            bail!(wrong_call("--size and --soft are for a PNG: an SVG has hard edges, and takes --side-mm"))
        }
        (_, true) if side_mm.is_some() => bail!(wrong_call("--side-mm is for an SVG: a PNG takes --size")),
        (true, _) => {
            let side_mm = side_mm.or(scored_mm).unwrap_or(DEFAULT_SIDE_MM);
            (PatternPicture::Svg { side_mm }, format!("{} mm", (side_mm * f64::from(tiles)) as f32))
        }
        (_, true) => {
            let size = size.unwrap_or(DEFAULT_SIZE);
            (PatternPicture::Png { size, soft }, format!("{} pixels", size.saturating_mul(tiles)))
        }
        _ => bail!(wrong_call("--out must end in .png or .svg")),
    };
    picture.write(&pattern, palette, tiles, &out)?;
    put(format!("{} is {side} square", out.display()))?;
    put(match scored_mm {
        Some(side) => format!("Its run scored one tile at {side} mm. At another size, its figures do not hold."),
        None => "A pattern works only near the size that it was trained at: see `scene.tile_m` of its run.".into(),
    })
}

//! A Voronoi pattern as a picture or as polygons, for print.

use std::io::Write;
use std::path::Path;

use camouflage_render::{encode_png, write_new};
use camouflage_voronoi::{MAX_SIDE, Palette, Pattern as Diagram};
use image::RgbImage;

use crate::export::RunFolder;
use crate::{Error, Result};

/// The form in which a pattern is written.
#[derive(Clone, Copy, Debug)]
pub enum PatternPicture {
    /// Pixels.
    Png {
        /// One tile's side.
        size: u32,
        /// Whether the cells' borders are blended, as in training.
        soft: bool,
    },
    /// Polygons.
    Svg {
        /// One tile's side.
        side_mm: f64,
    },
}

impl PatternPicture {
    /// The side at which a run scored one tile of its pattern. `source` is its folder, or the `pattern.json` in it.
    pub fn scored_side_mm(source: &Path) -> Option<f64> {
        let svg = RunFolder::finished_file(source, RunFolder::PATTERN).ok()?.with_extension("svg");
        std::fs::read_to_string(svg).ok()?.split_once(" width=\"")?.1.split_once("mm\"")?.0.parse().ok()
    }

    /// Writes `tiles` by `tiles` copies of a `pattern.json`, or of a finished run's, to a new file.
    pub fn write(self, source: &Path, palette: Option<Palette>, tiles: u32, out: &Path) -> Result<()> {
        let own = Diagram::read(&RunFolder::finished_file(source, RunFolder::PATTERN)?)?;
        let diagram = palette.map(|palette| own.with_palette(palette)).unwrap_or(own);
        let bytes = match self {
            Self::Svg { side_mm } => diagram
                .to_tiled_svg(side_mm, tiles as usize)
                .map_err(|it| Error::Settings(it.to_string()))?
                .into_bytes(),
            Self::Png { size, .. } if size.saturating_mul(tiles) as usize > MAX_SIDE => {
                let problem = format!("{tiles} tiles of {size} are over {MAX_SIDE} pixels: lower one, or write an SVG");
                return Err(Error::Settings(problem));
            }
            Self::Png { size, soft } => {
                let draw = if soft { Diagram::soft_image } else { Diagram::hard_image };
                let tile = draw(&diagram, size as usize, size as usize)?;
                let all = (tiles > 1)
                    .then(|| RgbImage::from_fn(size * tiles, size * tiles, |x, y| tile[(x % size, y % size)]));
                encode_png(&all.unwrap_or(tile))?
            }
        };
        Ok(write_new(out, |file| file.write_all(&bytes))?)
    }
}

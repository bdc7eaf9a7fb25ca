//! A finished design, and its pictures.

use image::RgbImage;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::error::check_range;
use crate::softmin::{Diagram, check_pattern};
use crate::tiles::Tiling;
use crate::{Edges, Error, MAX_SEEDS, Palette, Result, Softmin};

/// Training may push seeds out of the square, but not this far.
const MAX_COORDINATE: f32 = 1000.0;

/// A finished design: seeds, each with a colour of a palette.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    seeds: Vec<[f32; 2]>,
    colours: Vec<usize>,
    palette: Palette,
    temperature: f32,
    edges: Edges,
}

impl Pattern {
    /// A pattern of 1 to [`MAX_SEEDS`] seeds, each `[x, y]` in the unit square, with an index into the palette for each.
    /// The temperature is that of [`Softmin`].
    pub fn new(
        seeds: Vec<[f32; 2]>,
        colours: Vec<usize>,
        palette: Palette,
        temperature: f32,
        edges: Edges,
    ) -> Result<Self> {
        check_pattern(seeds.len(), colours.len(), temperature)?;
        if let Some(at) = seeds.iter().position(|seed| !seed.iter().all(|value| value.abs() <= MAX_COORDINATE)) {
            let found = format!("{:?} for seed {at}", seeds[at]);
            return Err(Error::argument("seeds", format!("within ±{MAX_COORDINATE}"), found));
        }
        if let Some(at) = colours.iter().position(|&colour| colour >= palette.colours().len()) {
            let expected = format!("an index into the palette, from 0 to {}", palette.colours().len() - 1);
            return Err(Error::argument("colours", expected, format!("{} for seed {at}", colours[at])));
        }
        Ok(Self { seeds, colours, palette, temperature, edges })
    }

    /// An untrained pattern: `seeds` uniform positions, with the palette's colours dealt out in turn.
    /// The random `seed` fixes the positions.
    pub fn random(seeds: usize, palette: Palette, temperature: f32, edges: Edges, seed: u64) -> Result<Self> {
        check_range("seeds", seeds, 1..=MAX_SEEDS)?;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let colours = (0..palette.colours().len()).cycle().take(seeds).collect();
        Self::new((0..seeds).map(|_| random.random()).collect(), colours, palette, temperature, edges)
    }

    /// Each seed's `[x, y]`, where the square's side is 1.
    pub fn seeds(&self) -> &[[f32; 2]] {
        &self.seeds
    }

    /// Each seed's index into the palette.
    pub fn colours(&self) -> &[usize] {
        &self.colours
    }

    /// Each seed's red, green and blue from 0 to 1, as [`Softmin::render`] takes them.
    pub fn seed_colours(&self) -> Vec<[f32; 3]> {
        self.seed_bytes().map(|colour| colour.map(|channel| f32::from(channel) / 255.0)).collect()
    }

    /// The colours to choose from.
    pub fn palette(&self) -> &Palette {
        &self.palette
    }

    /// The temperature of [`Pattern::soft_image`].
    pub fn temperature(&self) -> f32 {
        self.temperature
    }

    /// Whether the sides join up.
    pub fn edges(&self) -> Edges {
        self.edges
    }

    /// The same cells, repainted. Each keeps its place in the list of colours, which is stretched to the new
    /// palette's length: first to first, last to last.
    pub fn with_palette(&self, palette: Palette) -> Self {
        let [old, new] = [&self.palette, &palette].map(|palette| palette.colours().len() - 1);
        let colours = self.colours.iter().map(|colour| (colour * new + old / 2) / old).collect();
        Self { seeds: self.seeds.clone(), colours, palette, ..*self }
    }

    /// The picture that training sees, with blended borders, in 8 bits.
    pub fn soft_image(&self, width: usize, height: usize) -> Result<RgbImage> {
        let softmin = Softmin { width, height, temperature: self.temperature, edges: self.edges };
        let diagram = Diagram::new(&softmin, &self.seeds, self.seed_colours())?;
        Ok(picture(width, height, diagram.paint(|plane| plane.map(|value| (value * 255.0 + 0.5) as u8))))
    }

    /// The picture that gets printed: each pixel has the colour of its nearest seed, or the first of those that tie.
    pub fn hard_image(&self, width: usize, height: usize) -> Result<RgbImage> {
        let colours: &Vec<_> = &self.seed_bytes().collect();
        let bytes = Tiling::new([width, height], &self.seeds, self.edges, 0.0)?.paint(|| {
            move |tile| {
                let nearest = tile.nearest();
                [0, 1, 2].map(|channel| nearest.map(|seed| colours[seed][channel]))
            }
        });
        Ok(picture(width, height, bytes))
    }

    fn seed_bytes(&self) -> impl Iterator<Item = [u8; 3]> {
        self.colours.iter().map(|&colour| self.palette.colours()[colour])
    }
}

fn picture(width: usize, height: usize, bytes: Vec<u8>) -> RgbImage {
    RgbImage::from_raw(width as u32, height as u32, bytes).expect("a tiling paints three bytes for each pixel")
}

//! A row of pixels that is drawn from front to back, so that hidden surfaces are never computed.

use camouflage_render::lanes::{LANES, Lanes, Triples};

pub struct Canvas {
    blocks: Vec<Block>,
}

/// Eight pixels of the row.
#[derive(Clone, Copy, Default)]
pub struct Block {
    colour: Triples,
    /// The share of each pixel that is taken.
    covered: Lanes,
}

impl Block {
    /// The mask of the pixels in which anything further back can still show.
    #[inline(always)]
    pub fn open(&self) -> Lanes {
        self.covered.simd_lt(0.999)
    }

    /// Draws behind what is there, in the pixels of `mask`.
    #[inline(always)]
    pub fn draw(&mut self, mask: Lanes, colour: Triples, opacity: Lanes) {
        let share = opacity * (1.0 - self.covered);
        self.covered += share & mask;
        self.colour = self.colour + colour.map(|channel| (channel * share) & mask);
    }
}

impl Canvas {
    pub fn new(width: usize) -> Self {
        Self { blocks: vec![Block::default(); width.div_ceil(LANES)] }
    }

    /// The blocks that hold the columns `left..right`, each with its first column.
    #[inline(always)]
    pub fn blocks(&mut self, left: usize, right: usize) -> impl Iterator<Item = (usize, &mut Block)> {
        let first = left / LANES;
        self.blocks[first..right.div_ceil(LANES)]
            .iter_mut()
            .enumerate()
            .map(move |(at, block)| ((first + at) * LANES, block))
    }

    /// Fills what is left with the colours of the block that starts at each column, and moves the row into `pixels`.
    #[inline(always)]
    pub fn finish(&mut self, pixels: &mut [[f32; 3]], colours: impl Fn(usize) -> Triples) {
        for ((x, block), pixels) in self.blocks(0, pixels.len()).zip(pixels.chunks_mut(LANES)) {
            let mut block = std::mem::take(block);
            if block.open().any() {
                block.draw(block.open(), colours(x), Lanes::ONE);
            }
            block.colour.map(|channel| channel.fast_min(Lanes::ONE)).write(pixels);
        }
    }
}

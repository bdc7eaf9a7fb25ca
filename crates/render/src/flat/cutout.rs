//! Moving a person onto another background: experiment 3 of the Voronoi paper.

use super::frame::Frame;
use crate::imaging::{Grid, Mask, Picture, Size};
use crate::texture::PaintedSample;
use crate::{Result, Rgb};

/// A Gaussian of 0.7 pixels.
const BLUR: [f32; 3] = [0.25, 0.5, 0.25];

impl Frame {
    /// The part of this frame inside `body`, over `background`, with the border between them blurred.
    ///
    /// `body` is the share of each pixel that is kept. The paint is blurred along with the rest.
    pub fn cut_out(&self, body: &Grid<f32>, background: &Picture) -> Result<Self> {
        body.check_fits(self.backdrop(), "the body's mask")?;
        background.check_fits(self.backdrop(), "the background")?;
        let size = self.size();
        let mut backdrop = background.clone();
        for ((pixel, &kept), &share) in backdrop.cells_mut().iter_mut().zip(self.backdrop().cells()).zip(body.cells()) {
            *pixel = Rgb::from(*pixel).lerp(&kept.into(), share).into();
        }
        let border = border(body);
        let blur = |pixel: usize| {
            let around = neighbours(size, pixel % size.width, pixel / size.width);
            (pixel, around.map(|(at, weight)| Rgb::from(backdrop[at]) * weight).sum::<Rgb>())
        };
        let blurred: Vec<_> = (0..size.area()).filter(|&pixel| border.cells()[pixel]).map(blur).collect();
        blurred.into_iter().for_each(|(pixel, colour)| backdrop.cells_mut()[pixel] = colour.into());

        let mut samples = Vec::with_capacity(self.samples().len());
        for sample in self.samples() {
            let here = (sample.pixel as usize % size.width, sample.pixel as usize / size.width);
            // The blur is symmetric, so a pixel gives to those that it would take from.
            let blurred = neighbours(size, here.0, here.1).filter(|&(at, _)| border[at]);
            samples.extend(blurred.chain((!border[here]).then_some((here, 1.0))).map(|((x, y), weight)| {
                let coverage = sample.coverage * body[here] * weight;
                PaintedSample { pixel: (y * size.width + x) as u32, coverage, ..*sample }
            }));
        }
        Self::new(backdrop, samples)
    }
}

/// The pixels that have a neighbour on the other side of the body's outline.
fn border(body: &Grid<f32>) -> Mask {
    let size = body.size();
    let mut border = Mask::filled(size, false);
    for y in 0..size.height {
        let (row, below) = (body.row(y), body.row((y + 1).min(size.height - 1)));
        for x in 0..size.width {
            // Any two neighbours share a square of 2x2 pixels.
            let next = (x + 1).min(size.width - 1);
            let inside: u8 =
                [row[x], row[next], below[x], below[next]].iter().map(|&share| u8::from(share >= 0.5)).sum();
            if !inside.is_multiple_of(4) {
                (y..(y + 2).min(size.height)).for_each(|y| border.row_mut(y)[x..=next].fill(true));
            }
        }
    }
    border
}

/// The pixels under the blur, and their weights. The edge of the image is repeated.
fn neighbours(size: Size, x: usize, y: usize) -> impl Iterator<Item = ((usize, usize), f32)> {
    let along = |at: usize, length: usize| [at.saturating_sub(1), at, (at + 1).min(length - 1)].into_iter().zip(BLUR);
    along(y, size.height)
        .flat_map(move |(y, down)| along(x, size.width).map(move |(x, across)| ((x, y), across * down)))
}

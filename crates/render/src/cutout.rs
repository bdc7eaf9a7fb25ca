//! Moving a person onto another background: experiment 3 of the Voronoi paper.

use crate::{Frame, Grid, PaintedSample, Picture, Result, Rgb, Size};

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
        let pasted = Picture::from_fn(size, |x, y| {
            Rgb::from(background[(x, y)]).lerp(&self.backdrop()[(x, y)].into(), body[(x, y)]).into()
        });
        let border = Grid::from_fn(size, |x, y| {
            neighbours(size, x, y).any(|(at, _)| (body[at] >= 0.5) != (body[(x, y)] >= 0.5))
        });
        let backdrop = Picture::from_fn(size, |x, y| match border[(x, y)] {
            true => neighbours(size, x, y).map(|(at, weight)| Rgb::from(pasted[at]) * weight).sum::<Rgb>().into(),
            false => pasted[(x, y)],
        });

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

/// The pixels under the blur, and their weights. The edge of the image is repeated.
fn neighbours(size: Size, x: usize, y: usize) -> impl Iterator<Item = ((usize, usize), f32)> {
    let along = |at: usize, length: usize| [at.saturating_sub(1), at, (at + 1).min(length - 1)].into_iter().zip(BLUR);
    along(y, size.height)
        .flat_map(move |(y, down)| along(x, size.width).map(move |(x, across)| ((x, y), across * down)))
}

//! A picture that is drawn from front to back, so that hidden surfaces are never computed.

use camouflage_render::{Grid, Picture, Rgb, Size};

pub struct Canvas {
    picture: Picture,
    /// The share of each pixel that is taken.
    covered: Grid<f32>,
}

impl Canvas {
    pub fn new(size: Size) -> Self {
        Self { picture: Picture::filled(size, [0.0; 3]), covered: Grid::filled(size, 0.0) }
    }

    /// Whether anything further back can still show in a pixel.
    #[inline]
    pub fn is_open(&self, x: usize, y: usize) -> bool {
        self.covered[(x, y)] < 0.999
    }

    /// Draws behind what is there.
    #[inline(always)]
    pub fn draw(&mut self, x: usize, y: usize, colour: Rgb, opacity: f32) {
        let share = opacity * (1.0 - self.covered[(x, y)]);
        self.covered[(x, y)] += share;
        let pixel = &mut self.picture[(x, y)];
        *pixel = (Rgb::from(*pixel) + colour * share).map(|value| value.min(1.0)).into();
    }

    /// Fills what is left of a row with the colour of each column.
    #[inline]
    pub fn finish_row(&mut self, y: usize, colour: impl Fn(usize) -> Rgb) {
        for x in 0..self.picture.size().width {
            if self.is_open(x, y) {
                self.draw(x, y, colour(x), 1.0);
            }
        }
    }

    pub fn into_picture(self) -> Picture {
        self.picture
    }
}

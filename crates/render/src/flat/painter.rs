//! One view with many textures, as a camera would record each.

use std::mem::take;
use std::ops::Range;

use candle_core::Tensor;
use image::RgbImage;
use wide::f32x4;

use super::frame::Frame;
use crate::imaging::levels::{level, round};
use crate::imaging::{Size, affine};
use crate::texture::PaintedSample;
use crate::texture::footprint::Footprint;
use crate::{Error, Result, Rgb};

/// The side of a [`Window`], in texels. A pixel that spans more repeats its texels many times over, as a small tile on
/// a sleeve's edge otherwise would.
const WINDOW: usize = 64;

/// With more probes than this, the weights could take gigabytes, and each texture is read afresh.
const MOST_PROBES: usize = 1 << 24;

/// Makes a frame's 8-bit image for any texture of one size, read through [`Filter::Area`](crate::Filter::Area).
///
/// It merges equations 2 and 3 into one weight for each pixel and texel, so a texture costs only the painted
/// pixels, however many samples each has. It gives no gradients.
#[derive(Clone, Debug)]
pub struct Painter {
    texture: Size,
    backdrop: RgbImage,
    pixels: Vec<PaintedPixel>,
    /// Texels and their weights, pixel by pixel.
    taps: Vec<(u32, Rgb)>,
    /// In place of those, for a texture that is far finer than the pixels.
    unmerged: Option<Frame>,
}

#[derive(Clone, Debug)]
struct PaintedPixel {
    index: u32,
    backdrop: Rgb,
    taps: Range<usize>,
}

impl Painter {
    /// Prepares `frame` for textures of this size.
    pub fn new(frame: &Frame, texture: Size) -> Result<Self> {
        Self::merging_up_to(MOST_PROBES, frame, texture)
    }

    fn merging_up_to(most_probes: usize, frame: &Frame, texture: Size) -> Result<Self> {
        texture.check("the texture")?;
        let backdrop = round(frame.size(), frame.backdrop().cells());
        if frame.samples().iter().map(|sample| Footprint::new(sample, texture).probes()).sum::<usize>() > most_probes {
            return Ok(Self { texture, backdrop, pixels: Vec::new(), taps: Vec::new(), unmerged: Some(frame.clone()) });
        }
        let mut samples: Vec<&PaintedSample> = frame.samples().iter().collect();
        samples.sort_by_key(|sample| sample.pixel);

        let (mut pixels, mut taps) = (Vec::new(), Vec::with_capacity(2 * samples.len()));
        let mut window = Window::new(texture);
        for samples in samples.chunk_by(|a, b| a.pixel == b.pixel) {
            let first = taps.len();
            for sample in samples {
                let light = sample.weight();
                let light = f32x4::from([light.x, light.y, light.z, 0.0]);
                Footprint::new(sample, texture).for_each_probe(
                    #[inline(always)]
                    |left, top, weights| window.add(left, top, weights, light, &mut taps),
                );
            }
            window.empty_into(&mut taps);
            let index = samples[0].pixel;
            let backdrop = frame.backdrop().cells()[index as usize].into();
            pixels.push(PaintedPixel { index, backdrop, taps: first..taps.len() });
        }
        Ok(Self { texture, backdrop, pixels, taps, unmerged: None })
    }

    /// The size of the textures that it takes.
    pub fn texture_size(&self) -> Size {
        self.texture
    }

    /// The image with a (height, width, 3) texture.
    pub fn paint(&self, texture: &Tensor) -> Result<RgbImage> {
        let size = Size::of(texture)?;
        if size != self.texture {
            return Err(Error::Argument(format!("the texture has {size:?}, but the painter takes {:?}", self.texture)));
        }
        affine::with_colours(texture, |texture| {
            if let Some(frame) = &self.unmerged {
                return paint_unmerged(frame, size, texture);
            }
            let mut image = self.backdrop.clone();
            let levels = image.as_chunks_mut::<3>().0;
            for pixel in &self.pixels {
                let add = |sum: Rgb, (texel, weight): &(u32, Rgb)| {
                    sum + weight.component_mul(&Rgb::from(texture[*texel as usize]))
                };
                let colour = self.taps[pixel.taps.clone()].iter().fold(pixel.backdrop, add);
                levels[pixel.index as usize] = [colour.x, colour.y, colour.z].map(level);
            }
            image
        })
    }
}

fn paint_unmerged(frame: &Frame, size: Size, texture: &[[f32; 3]]) -> RgbImage {
    let mut pixels = frame.backdrop().cells().to_vec();
    for sample in frame.samples() {
        let mut colour = Rgb::zeros();
        Footprint::new(sample, size).for_each_tap(size, |texel, weight| colour += Rgb::from(texture[texel]) * weight);
        let pixel = &mut pixels[sample.pixel as usize];
        *pixel = (Rgb::from(*pixel) + sample.weight().component_mul(&colour)).into();
    }
    round(frame.size(), &pixels)
}

/// A small part of the texture, in which the weights of one pixel's probes add up.
struct Window {
    texture: Size,
    left: i32,
    top: i32,
    sums: Vec<[f32x4; WINDOW]>,
    /// A bit for each texel that has a sum.
    touched: [u64; WINDOW],
    /// The same for each row.
    touched_rows: u64,
}

impl Window {
    fn new(texture: Size) -> Self {
        Self {
            texture,
            left: 0,
            top: 0,
            sums: vec![[f32x4::ZERO; WINDOW]; WINDOW],
            touched: [0; WINDOW],
            touched_rows: 0,
        }
    }

    /// Adds a probe's square of texels. If that lies outside, the window is emptied and moves there.
    #[inline(always)]
    fn add(&mut self, left: i32, top: i32, weights: [f32; 4], light: f32x4, taps: &mut Vec<(u32, Rgb)>) {
        const MIDDLE: usize = WINDOW / 2 - 1;
        let (mut x, mut y) = (left.wrapping_sub(self.left) as u32 as usize, top.wrapping_sub(self.top) as u32 as usize);
        if self.touched_rows == 0 || x >= WINDOW - 1 || y >= WINDOW - 1 {
            self.empty_into(taps);
            (self.left, self.top) = (left.wrapping_sub(MIDDLE as i32), top.wrapping_sub(MIDDLE as i32));
            (x, y) = (MIDDLE, MIDDLE);
        }
        self.touched_rows |= 0b11 << y;
        for down in 0..2 {
            self.sums[y + down][x] += light * weights[2 * down];
            self.sums[y + down][x + 1] += light * weights[2 * down + 1];
            self.touched[y + down] |= 0b11 << x;
        }
    }

    fn empty_into(&mut self, taps: &mut Vec<(u32, Rgb)>) {
        while self.touched_rows != 0 {
            let y = self.touched_rows.trailing_zeros() as i32;
            self.touched_rows &= self.touched_rows - 1;
            let (sums, touched) = (&mut self.sums[y as usize], &mut self.touched[y as usize]);
            while *touched != 0 {
                let x = touched.trailing_zeros();
                let [red, green, blue, _] = take(&mut sums[x as usize]).to_array();
                let texel = self.texture.wrapped_index(self.left.wrapping_add(x as i32), self.top.wrapping_add(y));
                taps.push((texel as u32, Rgb::new(red, green, blue)));
                *touched &= *touched - 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Uv;
    use crate::imaging::Picture;

    #[test]
    fn merged_and_unmerged_weights_paint_alike() {
        let sample = |at: u32| PaintedSample {
            pixel: at / 2,
            uv: Uv::new(0.37 * at as f32, 0.11 * at as f32),
            footprint: [Uv::new(0.01 * at as f32, 0.02), Uv::new(-0.01, 0.05)],
            gain: Rgb::new(0.9, 0.8, 0.7),
            coverage: 0.5,
            ..PaintedSample::default()
        };
        let frame = Frame::new(Picture::filled(Size::square(8), [0.05; 3]), (0..100).map(sample).collect()).unwrap();
        let size = Size::square(200);
        let texture = Picture::from_fn(size, |x, y| [x as f32 / 200.0, y as f32 / 200.0, (x % 2) as f32]);
        let texture = texture.into_tensor().unwrap();
        let [unmerged, merged] = [0, usize::MAX].map(|most| Painter::merging_up_to(most, &frame, size).unwrap());
        assert!(unmerged.taps.is_empty() && merged.unmerged.is_none());
        let [unmerged, merged] = [unmerged, merged].map(|painter| painter.paint(&texture).unwrap());
        assert!(
            unmerged.iter().zip(merged.iter()).all(|(a, b)| a.abs_diff(*b) <= 1) && merged.iter().any(|&it| it > 99)
        );
    }
}

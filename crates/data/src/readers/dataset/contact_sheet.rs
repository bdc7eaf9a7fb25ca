//! A picture of what was read from a data set, for a person to check.

use camouflage_metrics::PixelBox;
use image::{Rgb, RgbImage, imageops};

use super::Dataset;
use crate::Result;
use crate::readers::photo::LabelledPhoto;
use crate::view_id::Split;

const COLUMNS: usize = 6;
const CELL: usize = 256;
const GAP: usize = 4;
const OBJECT: [f32; 3] = [0.0, 1.0, 0.0];
const CROWD: [f32; 3] = [1.0, 0.85, 0.0];
const GARMENT: [f32; 3] = [1.0, 0.0, 0.8];
const BODY: [f32; 3] = [0.0, 0.7, 1.0];

impl Dataset {
    /// A picture with a row for each split, of photos that are spread over it. Objects are framed in green and crowds
    /// in yellow. Garments are tinted pink, and the rest of the body blue.
    pub fn contact_sheet(&self) -> Result<RgbImage> {
        let extent = |cells: usize| (GAP + cells * (CELL + GAP)) as u32;
        let mut sheet = RgbImage::from_pixel(extent(COLUMNS), extent(Split::ALL.len()), Rgb([32; 3]));
        for (row, split) in Split::ALL.into_iter().enumerate() {
            let count = self.len(split).min(COLUMNS);
            for column in 0..count {
                let tile = tile(&self.photo(split, column * self.len(split) / count, CELL)?);
                let centred = |cell: usize, side: u32| i64::from(extent(cell) + (CELL as u32 - side) / 2);
                imageops::replace(&mut sheet, &tile, centred(column, tile.width()), centred(row, tile.height()));
            }
        }
        Ok(sheet)
    }
}

fn tile(photo: &LabelledPhoto) -> RgbImage {
    let size = photo.picture.size();
    RgbImage::from_fn(size.width as u32, size.height as u32, |x, y| {
        let at = (x as usize, y as usize);
        let (body, garment) = photo.masks.as_ref().map_or((0.0, 0.0), |masks| (masks.body[at], masks.garments[at]));
        let on_edge = |boxes: &[PixelBox]| {
            f32::from(boxes.iter().any(|&bounds| is_on_edge(bounds, x as f32 + 0.5, y as f32 + 0.5)))
        };
        let layers = [
            (BODY, 0.5 * (body - garment)),
            (GARMENT, 0.5 * garment),
            (CROWD, on_edge(&photo.crowds)),
            (OBJECT, on_edge(&photo.objects)),
        ];
        Rgb([0, 1, 2].map(|channel| {
            let mix = |below: f32, (colour, share): &([f32; 3], f32)| below + (colour[channel] - below) * share;
            (layers.iter().fold(photo.picture[at][channel], mix) * 255.0).round() as u8
        }))
    })
}

fn is_on_edge(bounds: PixelBox, x: f32, y: f32) -> bool {
    let depth = (x - bounds.left).min(bounds.right - x).min(y - bounds.top).min(bounds.bottom - y);
    (-0.5..1.5).contains(&depth)
}

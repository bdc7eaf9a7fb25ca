//! The print sheet: a model's painted surface as flat charts at a true scale, in a PDF file.
//!
//! `charts` flattens the surface anew, since UVs may be stretched, mirrored or uneven. `key` shows
//! where each chart goes, `pages` spreads them over paper, and `pdf` draws the pages. Lengths on
//! paper are in millimetres from the top-left corner.

mod charts;
mod key;
mod pages;
mod pdf;

use std::fmt;
use std::str::FromStr;

use candle_core::Tensor;
use image::RgbImage;
use serde::Deserialize;

use crate::geometry::atlas;
use crate::imaging::{levels, to_rgb8};
use crate::texture::Model;
use crate::{Error, Result};

/// About 400 dots per inch.
const MAX_PIXELS_PER_MM: f32 = 16.0;

/// A position or an extent on paper.
type Millimetres = nalgebra::Vector2<f32>;

/// How many times larger the object is than its print. It is written and parsed as `1:24`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale(f32);

impl FromStr for Scale {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |part: &str| part.trim().parse::<f32>().ok().filter(|&number| number > 0.0);
        let ratio = text.split_once([':', '/']).and_then(|(print, object)| Some(number(object)? / number(print)?));
        (ratio.filter(|ratio| (0.1..=1000.0).contains(ratio)).map(Self))
            .ok_or_else(|| Error::Argument(format!("`{text}` is not a scale from 10:1 to 1:1000, such as 1:24")))
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "1:{}", self.0)
    }
}

/// What a sheet is printed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Paper {
    /// 210 x 297 mm.
    A4,
    /// 297 x 420 mm.
    A3,
    /// 8.5 x 11 inches.
    Letter,
    /// One page that is cut to fit. A PDF page ends at 5 m, and past that there are more.
    Single,
}

/// A finished print sheet.
#[derive(Clone, Debug)]
pub struct PrintSheet {
    /// The file's contents.
    pub pdf: Vec<u8>,
    /// How many pages it has.
    pub pages: usize,
    /// How many charts are on them.
    pub charts: usize,
    /// How far flattening has changed lengths.
    pub distortion: Distortion,
}

/// By what share a length on the sheet differs from that on the scaled object, in the worst direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distortion {
    /// The bound that holds on half of the surface.
    pub median: f32,
    /// The bound that holds on 99 % of the surface.
    pub high: f32,
}

impl fmt::Display for Distortion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, high] = [self.median, self.high].map(|share| 100.0 * share);
        write!(formatter, "lengths are true to {median:.1} % on half of the surface, and to {high:.1} % on 99 % of it")
    }
}

/// A picture to be placed on paper.
struct Piece {
    /// The words above it.
    title: String,
    size: Millimetres,
    image: RgbImage,
    /// The triangles that it consists of, if it is a chart.
    triangles: Vec<[Millimetres; 3]>,
    /// The closed lines along which it is cut out.
    outline: Vec<Vec<Millimetres>>,
    /// The numbers written on it.
    labels: Vec<(usize, Millimetres)>,
}

impl Model {
    /// Lays out the painted surface for printing. `texture` is (height, width, 3) in this model's atlas.
    /// Without one, the sheet shows the model's own colours, which for an export are its paint.
    pub fn print_sheet(&self, texture: Option<&Tensor>, scale: Scale, paper: Paper) -> Result<PrintSheet> {
        let skin = texture.map(to_rgb8).transpose()?;
        let colour = |face: usize, weights| match (&skin, self.painted_uv(face, weights)) {
            (Some(skin), Some(uv)) => levels::colour_at(skin, uv),
            _ => self.own_colour(face, weights),
        };
        let own = self.region.materials(&self.mesh).into_iter().map(|index| &self.mesh.materials[index as usize]);
        let sides = own.filter_map(|material| material.texture.as_deref()).chain(&skin).map(RgbImage::width);
        // Twice as fine as a texture that the surface fills entirely.
        let pixels = sides.max().unwrap_or_default().clamp(512, 2048) as f32 * 2.0;

        let mut charts = charts::flatten(self, scale)?;
        charts.iter_mut().for_each(|chart| chart.turn_to_fit(paper.room()));
        let area: f32 = charts.iter().flat_map(|chart| &chart.triangles).map(|&corners| atlas::area(corners)).sum();
        let distortion = charts::distortion(&self.mesh, &charts, scale);
        let mut pieces = vec![key::draw(&self.mesh, &charts)];
        for (number, chart) in (1..).zip(charts) {
            pieces.push(chart.into_piece(number, (pixels / area.sqrt()).min(MAX_PIXELS_PER_MM), colour));
        }
        let pages = pages::arrange(&pieces, paper)?;
        let pdf = pdf::write(&pieces, &pages, scale, distortion);
        Ok(PrintSheet { pdf, pages: pages.len(), charts: pieces.len() - 1, distortion })
    }
}

//! The picture that shows where on the object each chart goes.

use std::collections::BTreeMap;

use super::charts::Chart;
use super::{Millimetres, Piece};
use crate::Rgb;
use crate::draw::overview::{Sides, pastel};
use crate::geometry::Mesh;
use crate::imaging::levels;

const WIDTH_MM: f32 = 160.0;
/// A chart that shows on fewer pixels of a view has no room for its number there.
const LEAST_LABELLED_PIXELS: usize = 120;

pub(super) fn draw(mesh: &Mesh, charts: &[Chart]) -> Piece {
    let mut numbers = vec![None; mesh.faces.len()];
    for (number, chart) in (1..).zip(charts) {
        chart.faces.iter().for_each(|&face| numbers[face] = Some(number));
    }
    let (sides, size) = (Sides::of(mesh), Sides::SIZE);
    let pixel_mm = WIDTH_MM / size.width as f32;
    let mut shown: BTreeMap<(usize, usize), Vec<Millimetres>> = BTreeMap::new();
    for (x, y) in (0..size.area()).map(|pixel| (pixel % size.width, pixel / size.width)) {
        if let Some((view, face)) = sides.face_at(x, y)
            && let Some(number) = numbers[face]
        {
            shown.entry((number, view)).or_default().push(Millimetres::new(x as f32, y as f32) * pixel_mm);
        }
    }
    shown.retain(|_, pixels| pixels.len() >= LEAST_LABELLED_PIXELS);
    let label = |((number, _), pixels): ((usize, usize), Vec<Millimetres>)| {
        // The mean itself may lie beside a bent chart.
        let mean = pixels.iter().sum::<Millimetres>() / pixels.len() as f32;
        Some((number, pixels.into_iter().min_by(|a, b| (a - mean).norm().total_cmp(&(b - mean).norm()))?))
    };
    let picture = sides.picture(|face, _| numbers[face].map_or(Rgb::repeat(0.55), pastel));
    Piece {
        title: "Where the charts go (not to scale)".into(),
        size: Millimetres::new(WIDTH_MM, size.height as f32 * pixel_mm),
        image: levels::round(size, picture.cells()),
        triangles: Vec::new(),
        outline: Vec::new(),
        labels: shown.into_iter().filter_map(label).collect(),
    }
}

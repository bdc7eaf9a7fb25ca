//! The painted surface as flat charts of true size.

use std::collections::BTreeMap;

use image::RgbImage;
use nalgebra::{Matrix2, Matrix3x2};

use super::{Distortion, Millimetres, Piece, Scale};
use crate::geometry::unwrap::{Seams, unwrap};
use crate::geometry::{Mesh, atlas};
use crate::imaging::levels::level;
use crate::imaging::{Grid, MAX_SIDE, Size};
use crate::texture::Model;
use crate::{Result, Rgb, Vector};

/// A connected piece of the surface, as seen from outside.
#[derive(Clone, Default)]
pub(super) struct Chart {
    /// Indices into the mesh's faces.
    pub faces: Vec<usize>,
    /// The corners of each of them, from the top-left of the chart's box.
    pub triangles: Vec<[Millimetres; 3]>,
    size: Millimetres,
}

/// The charts, the largest first. They keep the seams of the model's atlas.
pub(super) fn flatten(model: &Model, scale: Scale) -> Result<Vec<Chart>> {
    let faces: Vec<_> = model.region.indices().collect();
    let layout = unwrap(&model.mesh, &faces, Seams::OfUvs)?;
    let mut charts = vec![Chart::default(); layout.charts];
    for (&face, flat) in faces.iter().zip(&layout.faces).filter(|(_, flat)| atlas::area(flat.corners) > 0.0) {
        charts[flat.chart].faces.push(face);
        charts[flat.chart].triangles.push(flat.corners.map(|uv| uv * (layout.side_m * scale.millimetres_per_metre())));
    }
    charts.retain(|chart| !chart.faces.is_empty());
    for chart in &mut charts {
        let corners = chart.triangles.as_flattened_mut();
        let low = corners.iter().fold(corners[0], |low, corner| low.inf(corner));
        corners.iter_mut().for_each(|corner| *corner -= low);
        chart.size = corners.iter().fold(Millimetres::zeros(), |high, corner| high.sup(corner));
    }
    // The bits of positive floats are in the order of their values.
    let area = |chart: &Chart| chart.triangles.iter().map(|&corners| atlas::area(corners)).sum::<f32>().to_bits();
    charts.sort_by_cached_key(|chart| std::cmp::Reverse(area(chart)));
    Ok(charts)
}

impl Scale {
    fn millimetres_per_metre(self) -> f32 {
        1000.0 / self.0
    }
}

impl Chart {
    /// Lays the chart on its long side, unless it fits into `room` only when it stands.
    pub fn turn_to_fit(&mut self, room: Millimetres) {
        let (long, short) = (self.size.max(), self.size.min());
        let should_stand = long > room.x && long <= room.y && short <= room.x;
        if should_stand != (self.size.y > self.size.x) {
            for corner in self.triangles.as_flattened_mut() {
                *corner = Millimetres::new(self.size.y - corner.y, corner.x);
            }
            self.size = self.size.yx();
        }
    }

    /// Draws the chart. `colour` takes a face's index and the weights of its corners.
    pub fn into_piece(self, number: usize, pixels_per_mm: f32, colour: impl Fn(usize, Vector) -> Rgb) -> Piece {
        let pixels = self.size.map(|length| ((length * pixels_per_mm).ceil() as usize).clamp(1, MAX_SIDE));
        let mut levels = Grid::filled(Size { width: pixels.x, height: pixels.y }, [u8::MAX; 3]);
        // Just short of the far edges, where the picture would wrap around.
        let in_picture = |corners: &[Millimetres; 3]| corners.map(|at| at.component_div(&self.size) * 0.99999);
        let triangles = self.faces.iter().copied().zip(self.triangles.iter().map(in_picture));
        atlas::fill(&mut levels, triangles, |face, weights| colour(face, weights).map(level).into());
        Piece {
            title: number.to_string(),
            size: self.size,
            image: RgbImage::from_fn(pixels.x as u32, pixels.y as u32, |x, y| levels[(x as usize, y as usize)].into()),
            outline: outline(&self.triangles),
            triangles: self.triangles,
            labels: Vec::new(),
        }
    }
}

/// The loops of edges that only one triangle has.
fn outline(triangles: &[[Millimetres; 3]]) -> Vec<Vec<Millimetres>> {
    let mut ends: BTreeMap<[u32; 2], Vec<[u32; 2]>> = BTreeMap::new();
    for &[a, b, c] in triangles {
        let wound = if (b - a).perp(&(c - a)) > 0.0 { [a, b, c] } else { [a, c, b] };
        let [a, b, c] = wound.map(|corner| [corner.x.to_bits(), corner.y.to_bits()]);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let back = ends.entry(to).or_default();
            match back.iter().position(|&end| end == from) {
                Some(shared) => drop(back.swap_remove(shared)),
                None => ends.entry(from).or_default().push(to),
            }
        }
    }
    let mut loops = Vec::new();
    for mut at in ends.keys().copied().collect::<Vec<_>>() {
        let mut line = Vec::new();
        while let Some(next) = ends.get_mut(&at).and_then(Vec::pop) {
            line.push(at.map(f32::from_bits).into());
            at = next;
        }
        loops.extend(Some(line).filter(|line| !line.is_empty()));
    }
    loops
}

/// Measures each face's stretch: the singular values of the map from the surface to the paper.
pub(super) fn distortion(mesh: &Mesh, charts: &[Chart], scale: Scale) -> Distortion {
    let measure = |(&face, &[a, b, c]): (&usize, &[Millimetres; 3])| {
        let face = &mesh.faces[face];
        let [p, q, r] = face.pick(&mesh.vertices).map(|vertex| vertex.position);
        let solid = Matrix3x2::from_columns(&[q - p, r - p]).cast::<f64>() * f64::from(scale.millimetres_per_metre());
        let flat = Matrix2::from_columns(&[b - a, c - a]).cast::<f64>();
        let squares = solid.tr_mul(&solid).try_inverse()? * flat.tr_mul(&flat);
        let mean = squares.trace() / 2.0;
        let spread = (mean * mean - squares.determinant()).max(0.0).sqrt();
        Some((((mean + spread).sqrt() - 1.0).max(1.0 - (mean - spread).sqrt()), mesh.area(face)))
    };
    let faces = charts.iter().flat_map(|chart| chart.faces.iter().zip(&chart.triangles));
    let mut errors: Vec<(f64, f64)> = faces.filter_map(measure).collect();
    errors.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = errors.iter().map(|(_, area)| area).sum();
    let bound = |share: f64| {
        let mut covered = 0.0;
        let reached = errors.iter().find(|(_, area)| {
            covered += area;
            covered >= share * total
        });
        reached.map_or(0.0, |&(error, _)| error as f32)
    };
    Distortion { median: bound(0.5), high: bound(0.99) }
}

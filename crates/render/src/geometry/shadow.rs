//! What a mesh hides from the sun and the sky, on itself and on the ground.

use std::f32::consts::PI;

use nalgebra::Vector2;
use rayon::prelude::*;

use super::ground_map::GroundMap;
use super::mesh::{Mesh, Vertex};
use super::raster::rasterise;
use crate::imaging::Grid;
use crate::imaging::lanes::{LANES, Lanes, Triples};
use crate::{Point, Vector};

/// A map's resolution: cells along the diagonal of the mesh's bounding box.
const CELLS_ACROSS_MESH: f32 = 128.0;
/// How many directions stand in for the sky.
const SKY_DIRECTIONS: usize = 64;
/// The same two for the sky over a mesh that is drawn only once.
const COARSE_SKY: (f32, usize) = (36.0, 8);
/// Lower lights cast the shadow of one at this height, which bounds the map's size.
const LOWEST_LIGHT: f32 = 0.17;

/// For each ray of a distant light, the height at which it first meets the mesh, stored where the
/// ray would meet the ground.
pub(crate) struct ShadowMap {
    /// How far a ray moves over the ground as it descends by a metre.
    drift: Vector2<f32>,
    heights: GroundMap,
}

impl ShadowMap {
    pub fn new(mesh: &Mesh, bounds: (Point, Point), to_light: Vector) -> Self {
        Self::with_resolution(mesh, bounds, to_light, CELLS_ACROSS_MESH)
    }

    fn with_resolution(mesh: &Mesh, bounds: (Point, Point), to_light: Vector, cells_across: f32) -> Self {
        let drift = -to_light.xz() / to_light.y.max(LOWEST_LIGHT);
        let mut heights = GroundMap::under(bounds, [drift * bounds.0.y, drift * bounds.1.y], cells_across);
        let flatten = |at: Point| (heights.in_cells(at.coords.xz() + drift * at.y).push(1.0), at.y);
        let (points, levels): (Vec<_>, Vec<_>) = mesh.vertices.iter().map(|vertex| flatten(vertex.position)).unzip();
        let size = heights.values.size();
        let mut highest = vec![0.0; size.area() + LANES];
        rasterise(
            &points,
            &levels,
            &mesh.faces,
            size,
            #[inline(always)]
            |block| {
                let cells = block.of(&mut highest);
                let is_higher = block.covered & block.values.simd_gt(Lanes::from(*cells));
                *cells = is_higher.select(block.values, Lanes::from(*cells)).into();
            },
        );
        heights.values = Grid::from_cells(size, highest);
        Self { drift, heights }
    }

    /// The share of the light that reaches a surface.
    #[inline(always)]
    pub fn lit(&self, position: Triples, normal: Triples) -> Lanes {
        // Looking from just above the surface keeps it from shading itself.
        let at = position + normal * Lanes::splat(1.8 / self.heights.cells_per_metre);
        let blocked = |height: Lanes| height.simd_gt(at.y.fast_max(Lanes::ZERO)) & Lanes::ONE;
        let hidden = self.heights.interpolate(at.x + self.drift.x * at.y, at.z + self.drift.y * at.y, blocked);
        (1.0 - hidden).fast_max(Lanes::ZERO)
    }

    /// The share of the light that the ground loses, with a soft edge.
    pub fn ground_shadow(&self) -> GroundMap {
        let mut shadow = self.heights.clone();
        for value in shadow.values.cells_mut() {
            *value = f32::from(*value > 0.0);
        }
        shadow.blurred().blurred()
    }
}

/// How much of the sky the mesh hides. It is the same in every view.
#[derive(Debug)]
pub(crate) struct SkyOcclusion {
    /// For each vertex, the visible share of the sky that it faces.
    pub open: Vec<f32>,
    /// The hidden share of the sky on the ground.
    pub ground: GroundMap,
}

impl SkyOcclusion {
    pub fn new(mesh: &Mesh, bounds: (Point, Point)) -> Self {
        Self::with_resolution(mesh, bounds, (CELLS_ACROSS_MESH, SKY_DIRECTIONS))
    }

    pub fn coarse(mesh: &Mesh, bounds: (Point, Point)) -> Self {
        Self::with_resolution(mesh, bounds, COARSE_SKY)
    }

    fn with_resolution(mesh: &Mesh, bounds: (Point, Point), (cells_across, directions): (f32, usize)) -> Self {
        let lights: Vec<_> = (0..directions)
            .into_par_iter()
            .map(|index| sky_direction(index, directions))
            .map(|direction| (direction, ShadowMap::with_resolution(mesh, bounds, direction, cells_across)))
            .collect();
        let open_shares = |points: &[Vertex]| {
            let point = |lane: usize| &points[lane.min(points.len() - 1)];
            let position = Triples::gather(|lane| point(lane).position.coords);
            let normal = Triples::gather(|lane| point(lane).normal);
            // The small start makes a surface that faces no sky count as enclosed.
            let (mut seen, mut faced) = (Lanes::ZERO, Lanes::splat(0.05));
            for (direction, map) in &lights {
                let weight = normal.dot(Triples::splat(*direction)).fast_max(Lanes::ZERO);
                if weight.simd_gt(0.0).any() {
                    seen += weight * map.lit(position, normal);
                    faced += weight;
                }
            }
            (seen / faced).to_array()
        };
        let open_at =
            |points: &[Vertex]| points.par_chunks(LANES).map(open_shares).collect::<Vec<_>>().into_flattened();
        let mut open = open_at(&mesh.vertices);
        open.truncate(mesh.vertices.len());

        let reach = Vector2::repeat(bounds.1.y - bounds.0.y);
        let mut ground = GroundMap::under(bounds, [-reach, reach], cells_across);
        let size = ground.values.size();
        let cells = Grid::from_fn(size, |x, y| Vertex {
            position: ground.point_at(x as f32 + 0.5, y as f32 + 0.5),
            normal: Vector::y(),
            ..Vertex::default()
        });
        let open_ground = Grid::from_cells(size, open_at(cells.cells()));
        ground.values = Grid::from_fn(size, |x, y| {
            let hidden = 1.0 - open_ground[(x, y)];
            // The map ends before the occlusion does, so fade it out.
            let to_edge = x.min(y).min(size.width - 1 - x).min(size.height - 1 - y);
            hidden * (to_edge as f32 / (reach.x * ground.cells_per_metre + 1.0)).min(1.0)
        });
        Self { open, ground: (0..6).fold(ground, |map, _| map.blurred()) }
    }
}

/// A Fibonacci spiral, which spreads directions evenly over the sky.
fn sky_direction(index: usize, count: usize) -> Vector {
    let height = LOWEST_LIGHT + (1.0 - LOWEST_LIGHT) * (index as f32 + 0.5) / count as f32;
    let (sin, cos) = (index as f32 * PI * (3.0 - 5f32.sqrt())).sin_cos();
    let radius = (1.0 - height * height).sqrt();
    Vector::new(radius * cos, height, radius * sin)
}

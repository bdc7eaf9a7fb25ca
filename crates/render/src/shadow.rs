//! What a mesh hides from the sun and the sky, on itself and on the ground.

use std::convert::identity;
use std::f32::consts::PI;

use nalgebra::Vector2;
use rayon::prelude::*;

use crate::raster::{Gap, Triangle};
use crate::{Camera, Grid, Lighting, Mesh, Picture, Point, Size, Vector};

/// A map's resolution: cells along the diagonal of the mesh's bounding box.
const CELLS_ACROSS_MESH: f32 = 128.0;
/// How many directions stand in for the sky.
const SKY_DIRECTIONS: usize = 64;
/// The same two for the sky over a mesh that is drawn only once.
const COARSE_SKY: (f32, usize) = (36.0, 8);
/// Lower lights cast the shadow of one at this height, which bounds the map's size.
const LOWEST_LIGHT: f32 = 0.17;

/// A rectangle of the ground, divided into square cells.
#[derive(Clone, Debug)]
struct GroundMap {
    corner: Vector2<f32>,
    cells_per_metre: f32,
    values: Grid<f32>,
}

impl GroundMap {
    /// Zeros under a bounding box, with room to blur and extended by each of `reaches`.
    fn under((low, high): (Point, Point), reaches: [Vector2<f32>; 2], cells_across: f32) -> Self {
        let cells_per_metre = cells_across / (high - low).norm();
        let border = Vector2::repeat(4.0 / cells_per_metre);
        let corner = low.coords.xz() + reaches[0].inf(&reaches[1]) - border;
        let cells = (high.coords.xz() + reaches[0].sup(&reaches[1]) + border - corner) * cells_per_metre;
        let size = Size { width: cells.x.ceil() as usize, height: cells.y.ceil() as usize };
        Self { corner, cells_per_metre, values: Grid::filled(size, 0.0) }
    }

    #[inline]
    fn in_cells(&self, ground: Vector2<f32>) -> Vector2<f32> {
        (ground - self.corner) * self.cells_per_metre
    }

    fn point_at(&self, x: f32, y: f32) -> Point {
        let ground = self.corner + Vector2::new(x, y) / self.cells_per_metre;
        Point::new(ground.x, 0.0, ground.y)
    }

    fn corners(&self) -> [Point; 4] {
        let (width, height) = (self.values.size().width as f32, self.values.size().height as f32);
        [(0.0, 0.0), (width, 0.0), (0.0, height), (width, height)].map(|(x, y)| self.point_at(x, y))
    }

    /// The bilinear mean of `read(value)` around a point. Outside the map it is 0.
    #[inline(always)]
    fn interpolate(&self, ground: Vector2<f32>, read: impl Fn(f32) -> f32) -> f32 {
        let (at, Size { width, height }) = (self.in_cells(ground), self.values.size());
        let (x, y) = (at.x - 0.5, at.y - 0.5);
        let (left, top) = (x as u32, y as u32);
        if x < 0.0 || y < 0.0 || left as usize + 1 >= width || top as usize + 1 >= height {
            return 0.0;
        }
        let cells = &self.values.cells()[top as usize * width + left as usize..][..width + 2];
        let mix = |from: f32, to: f32, share: f32| from + (to - from) * share;
        let upper = mix(read(cells[0]), read(cells[1]), x - left as f32);
        let lower = mix(read(cells[width]), read(cells[width + 1]), x - left as f32);
        mix(upper, lower, y - top as f32)
    }

    /// A 3x3 box blur. The border is empty, so it is left alone.
    fn blurred(mut self) -> Self {
        let width = self.values.size().width;
        for stride in [1, width] {
            let source = self.values.cells().to_vec();
            let neighbours = source.iter().zip(&source[2 * stride..]);
            for (value, (before, after)) in self.values.cells_mut()[stride..].iter_mut().zip(neighbours) {
                *value = (before + *value + after) / 3.0;
            }
        }
        self
    }
}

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
        let flatten = |map: &GroundMap, at: Point| map.in_cells(at.coords.xz() + drift * at.y);
        // Most faces of a dense mesh lie between the cells' centres, which whole numbers show quickly.
        let gaps: Vec<_> = mesh.vertices.iter().map(|vertex| Gap::around(flatten(&heights, vertex.position))).collect();
        for face in mesh.faces.iter().filter(|face| !Gap::holds(face.pick(&gaps))) {
            let positions = face.pick(&mesh.vertices).map(|vertex| vertex.position);
            let points = positions.map(|position| flatten(&heights, position).push(1.0));
            Triangle::scan(points, heights.values.size(), 0.0, |triangle, row, columns| {
                let corners = Vector::from(positions.map(|position| position.y));
                for column in columns {
                    let height = &mut heights.values[(column, row)];
                    *height = height.max(triangle.barycentrics(column, row).dot(&corners));
                }
            });
        }
        Self { drift, heights }
    }

    /// The share of the light that reaches a surface.
    #[inline]
    pub fn lit(&self, position: Point, normal: Vector) -> f32 {
        // Looking from just above the surface keeps it from shading itself.
        let at = position + normal * (1.8 / self.heights.cells_per_metre);
        let blocked = |height: f32| f32::from(height > at.y.max(0.0));
        (1.0 - self.heights.interpolate(at.coords.xz() + self.drift * at.y, blocked)).max(0.0)
    }

    /// The share of the light that the ground loses, with a soft edge.
    fn ground_shadow(&self) -> GroundMap {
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
    ground: GroundMap,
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
        let open_share = |position: Point, normal: Vector| {
            // The small start makes a surface that faces no sky count as enclosed.
            let (mut seen, mut faced) = (0.0, 0.05);
            for (direction, map) in &lights {
                let weight = normal.dot(direction);
                if weight > 0.0 {
                    seen += weight * map.lit(position, normal);
                    faced += weight;
                }
            }
            seen / faced
        };
        let open = mesh.vertices.par_iter().map(|vertex| open_share(vertex.position, vertex.normal)).collect();

        let reach = Vector2::repeat(bounds.1.y - bounds.0.y);
        let mut ground = GroundMap::under(bounds, [-reach, reach], cells_across);
        let size = ground.values.size();
        ground.values = Grid::from_fn(size, |x, y| {
            let hidden = 1.0 - open_share(ground.point_at(x as f32 + 0.5, y as f32 + 0.5), Vector::y());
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

/// Darkens the pixels of `background` that show ground in the mesh's shadow.
pub(crate) fn cast_on_ground(
    background: &mut Picture,
    camera: &Camera,
    lighting: &Lighting,
    sun: &ShadowMap,
    sky: &SkyOcclusion,
) {
    let shadow = sun.ground_shadow();
    let Some(rect) = camera.pixels_around(&[shadow.corners(), sky.ground.corners()].concat()) else {
        return;
    };
    let unshaded = lighting.gain(Vector::y(), 1.0, 1.0).map(|gain| gain.max(1e-6).recip());
    for y in rect.top..rect.bottom {
        let Some((start, step)) = camera.ground_row(y as f32 + 0.5) else {
            continue;
        };
        for x in rect.left..rect.right {
            let ground = (start + step * x as f32).coords.xz();
            let no_sun = shadow.interpolate(ground, identity);
            let no_sky = sky.ground.interpolate(ground, identity);
            if no_sun + no_sky > 0.0 {
                let kept = lighting.gain(Vector::y(), (1.0 - no_sun).max(0.0), 1.0 - no_sky).component_mul(&unshaded);
                background[(x, y)] = kept.component_mul(&Vector::from(background[(x, y)])).into();
            }
        }
    }
}

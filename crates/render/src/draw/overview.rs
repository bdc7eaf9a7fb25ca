//! Plain pictures of a mesh from six sides, for a person to look at.

use candle_core::Tensor;

use super::render::box_corners;
use crate::geometry::raster;
use crate::geometry::twins::Twins;
use crate::geometry::{Camera, Degrees, Mesh, atlas};
use crate::imaging::{Grid, Picture, Size};
use crate::texture::Model;
use crate::{Result, Rgb, Uv, Vector};

/// From where the views look, in rows of two: two corners, one side and the top, both ends.
const DIRECTIONS: [[f32; 3]; 6] =
    [[1.0, 0.6, 1.0], [-1.0, 0.6, -1.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 0.1, 0.0], [-1.0, 0.1, 0.0]];
const VIEW: Size = Size { width: 512, height: 320 };
const SAMPLES_PER_AXIS: usize = 2;
/// The tint of the paint region: a chequer of squares of this side on the object, in two colours.
const SQUARE_M: f32 = 0.1;
const TINTS: [[f32; 3]; 2] = [[1.0, 0.45, 0.0], [1.0, 0.7, 0.25]];

/// Six views of a mesh in two columns, as a grid of samples.
pub(crate) struct Sides<'a> {
    mesh: &'a Mesh,
    views: Vec<Side>,
}

struct Side {
    to_eye: Vector,
    points: Vec<Vector>,
    faces: Grid<u32>,
}

impl Side {
    fn of(mesh: &Mesh, twins: &Twins, direction: Vector) -> Self {
        let to_eye = direction.normalize();
        let camera = fitted_camera(mesh, to_eye);
        let points: Vec<_> = mesh.vertices.iter().map(|vertex| camera.project(vertex.position)).collect();
        let gives_way = |face| twins.gives_way(mesh, face, camera.eye());
        Self { to_eye, faces: raster::nearest_faces(&points, &mesh.faces, camera.size(), gives_way), points }
    }

    /// The face that shows in a cell, and the weights of its corners there.
    fn hit(&self, mesh: &Mesh, (x, y): (usize, usize)) -> Option<(usize, Vector)> {
        let index = self.faces[(x, y)] as usize;
        Some((index, raster::barycentrics(mesh.faces.get(index)?.pick(&self.points), x as f32 + 0.5, y as f32 + 0.5)))
    }
}

impl<'a> Sides<'a> {
    pub const SIZE: Size = Size { width: 2 * VIEW.width, height: 3 * VIEW.height };

    pub fn of(mesh: &'a Mesh) -> Self {
        let twins = Twins::of(mesh);
        Self { mesh, views: DIRECTIONS.map(|direction| Side::of(mesh, &twins, direction.into())).into() }
    }

    /// The number of the view that holds a pixel, and the face that shows there.
    #[cfg(feature = "print")]
    pub fn face_at(&self, x: usize, y: usize) -> Option<(usize, usize)> {
        let (view, x, y) = locate(x, y);
        let face = self.views[view].faces[(x * SAMPLES_PER_AXIS, y * SAMPLES_PER_AXIS)];
        (face != raster::NO_FACE).then_some((view, face as usize))
    }

    /// The views on white, lit from the camera. `colour` takes a face's index and the weights of its corners.
    pub fn picture(&self, colour: impl Fn(usize, Vector) -> Rgb) -> Picture {
        let sample = |side: &Side, cell| {
            let (index, weights) = side.hit(self.mesh, cell)?;
            let facing = self.mesh.area_vector(&self.mesh.faces[index]).try_normalize(0.0)?.dot(&side.to_eye).abs();
            Some(colour(index, weights) * (0.5 + 0.42 * facing))
        };
        Picture::from_fn(Self::SIZE, |x, y| {
            let (view, x, y) = locate(x, y);
            let samples = atlas::block(x, y, SAMPLES_PER_AXIS).map(|cell| sample(&self.views[view], cell));
            let sum: Rgb = samples.map(|colour| colour.unwrap_or(Rgb::repeat(1.0))).sum();
            (sum / SAMPLES_PER_AXIS.pow(2) as f32).into()
        })
    }
}

/// A pixel's view, and its place in that view.
fn locate(x: usize, y: usize) -> (usize, usize, usize) {
    (y / VIEW.height * 2 + x / VIEW.width, x % VIEW.width, y % VIEW.height)
}

/// A distant camera, zoomed until the bounding box fills the view.
fn fitted_camera(mesh: &Mesh, to_eye: Vector) -> Camera {
    let ((low, high), size) = (mesh.bounds(), VIEW.times(SAMPLES_PER_AXIS));
    let centre = nalgebra::center(&low, &high);
    let eye = centre + to_eye * (4.0 * (high - low).norm() + Camera::NEAR_M);
    let (wide, half) = (Camera::look_at(eye, centre, Degrees(90.0), size), size.in_texels(Uv::repeat(0.5)));
    let reach = |at: Vector| (at.xy() / at.z - half).component_div(&half).amax();
    let filled = box_corners((low, high)).into_iter().map(|corner| reach(wide.project(corner))).fold(0.0, f32::max);
    Camera::look_at(eye, centre, Degrees(2.0 * (1.06 * filled).atan().to_degrees()), size)
}

/// Colours that are easy to tell apart, with their names.
const KEY: [(&str, [u8; 3]); 16] = [
    ("red", [230, 25, 25]),
    ("blue", [30, 80, 230]),
    ("green", [40, 170, 60]),
    ("yellow", [255, 225, 25]),
    ("purple", [130, 30, 180]),
    ("orange", [255, 130, 20]),
    ("cyan", [70, 235, 240]),
    ("magenta", [245, 50, 230]),
    ("brown", [140, 85, 35]),
    ("lime", [185, 245, 60]),
    ("pink", [255, 180, 205]),
    ("teal", [0, 125, 125]),
    ("navy", [10, 10, 110]),
    ("maroon", [115, 0, 20]),
    ("black", [20, 20, 20]),
    ("grey", [160, 160, 160]),
];

/// The key's colour of a rank. Ranks past its end are all grey.
fn key_colour(rank: usize) -> (&'static str, Rgb) {
    let (name, levels) = KEY[rank.min(KEY.len() - 1)];
    (name, levels.map(|level| f32::from(level) / 255.0).into())
}

/// A light colour that differs from those of the numbers near it.
#[cfg(feature = "print")]
pub(crate) fn pastel(number: usize) -> Rgb {
    key_colour(number % (KEY.len() - 2)).1.lerp(&Rgb::repeat(1.0), 0.5)
}

impl Mesh {
    /// A (height, width, 3) picture from six sides, with each material in a colour of its own, and the
    /// names of those colours in the order of [`Mesh::material_areas`]. y must point up.
    pub fn material_overview(&self) -> Result<(Tensor, Vec<&'static str>)> {
        self.check()?;
        let (mut colours, mut names) = (vec![Rgb::zeros(); self.materials.len()], Vec::new());
        for (rank, (material, _)) in self.material_areas().into_iter().enumerate() {
            let (name, colour) = key_colour(rank);
            colours[material] = colour;
            names.push(name);
        }
        let picture = Sides::of(self).picture(|face, _| colours[self.faces[face].material as usize]);
        Ok((picture.into_tensor()?, names))
    }
}

impl Model {
    /// The share of the model's picture that is paint, in each of 17 views from around it and from above.
    pub fn paint_shares(&self) -> impl Iterator<Item = f32> {
        let around = (0..16).map(|step| {
            let (sin, cos) = ((step % 8) as f32 * std::f32::consts::FRAC_PI_4).sin_cos();
            Vector::new(cos, if step < 8 { 0.8 } else { 0.0 }, sin)
        });
        around.chain([Vector::y()]).map(|direction| {
            let side = Side::of(&self.mesh, &self.twins, direction);
            let Size { width, height } = side.faces.size();
            let hits = (0..width * height).filter_map(|cell| side.hit(&self.mesh, (cell % width, cell / width)));
            let (painted, all) = hits.fold((0, 0), |(painted, all), (face, weights)| {
                (painted + u32::from(self.painted_uv(face, weights).is_some()), all + 1)
            });
            painted as f32 / all.max(1) as f32
        })
    }

    /// A (height, width, 3) picture: the model from six sides, and beside that its atlas. In both, the
    /// paint region is tinted with an orange chequer whose squares average 10 cm.
    pub fn overview(&self) -> Result<Tensor> {
        let squares = (self.texels_per_metre(Size::square(1)) * SQUARE_M).recip();
        let colour = |face: usize, weights: Vector| {
            let own = self.own_colour(face, weights);
            self.painted_uv(face, weights).map_or(own, |uv| {
                let is_odd = uv.map(|at| (at.rem_euclid(1.0) * squares) as u32 % 2).sum() == 1;
                own.lerp(&TINTS[usize::from(is_odd)].into(), 0.75)
            })
        };
        let sides = Sides::of(&self.mesh).picture(colour);
        let mut charts = Picture::filled(Size::square(Sides::SIZE.height), [0.15; 3]);
        atlas::fill(&mut charts, self.painted_triangles(), |face, weights| colour(face, weights).into());
        Ok(Tensor::cat(&[sides.into_tensor()?, charts.into_tensor()?], 1)?)
    }
}

//! Drawing a model into a frame (equation 1).

use crate::lighting::Surface;
use crate::raster::{self, NO_FACE, Triangle};
use crate::shadow::{self, ShadowMap};
use crate::{
    Camera, Error, Frame, Grid, Lighting, Model, PaintedSample, Picture, PixelRect, Point, Result,
    Rgb, Size, Uv, Vector, Vertex,
};

/// The most samples along one side of a pixel.
pub const MAX_SAMPLES_PER_AXIS: usize = 8;

/// What a camera sees of a model.
#[derive(Clone, Debug)]
pub struct Rendering {
    /// The image, lacking only its paint.
    pub frame: Frame,
    /// The left, top, right and bottom of the whole visible model, in pixels and without its
    /// shadow. `None` if it is out of view.
    pub silhouette: Option<[f32; 4]>,
}

impl Model {
    /// Draws the model and its shadow over `background`, which has the camera's size.
    ///
    /// Each pixel that the model may touch gets `samples_per_axis` squared samples: 1 point-samples
    /// as the paper does, and 3 gives an anti-aliased camera.
    pub fn render(
        &self,
        camera: &Camera,
        lighting: &Lighting,
        mut background: Picture,
        samples_per_axis: usize,
    ) -> Result<Rendering> {
        check(camera.size(), background.size(), samples_per_axis)?;
        let sun = ShadowMap::new(&self.mesh, self.bounds(), lighting.sun_direction);
        shadow::cast_on_ground(&mut background, camera, lighting, &sun, &self.sky);

        let Some(window) = camera.pixels_around(&box_corners(self.bounds())) else {
            return Ok(Rendering {
                frame: Frame::new(background, Vec::new())?,
                silhouette: None,
            });
        };
        let pass = Pass::new(self, camera, lighting, &sun, window, samples_per_axis);
        let samples = pass.shade(&mut background);
        Ok(Rendering {
            frame: Frame::new(background, samples)?,
            silhouette: pass.silhouette(),
        })
    }
}

fn check(image: Size, background: Size, samples_per_axis: usize) -> Result<()> {
    if !(1..=MAX_SAMPLES_PER_AXIS).contains(&samples_per_axis) {
        return Err(Error::Argument(format!(
            "a pixel takes 1 to {MAX_SAMPLES_PER_AXIS} samples along each axis, not {samples_per_axis}"
        )));
    }
    if background != image {
        return Err(Error::Argument(format!(
            "the background has {background:?}, but the camera has {image:?}"
        )));
    }
    image
        .times(samples_per_axis)
        .check("the image's grid of samples")
}

fn box_corners((low, high): (Point, Point)) -> [Point; 8] {
    std::array::from_fn(|corner| {
        Point::from([0, 1, 2].map(|axis| {
            if corner >> axis & 1 == 0 {
                low[axis]
            } else {
                high[axis]
            }
        }))
    })
}

/// One view of a model, over a grid of samples that covers a window of the image.
struct Pass<'a> {
    model: &'a Model,
    eye: Point,
    lighting: &'a Lighting,
    sun: &'a ShadowMap,
    window: PixelRect,
    samples_per_axis: usize,
    /// The vertices, in the grid's homogeneous coordinates.
    points: Vec<Vector>,
    faces: Grid<u32>,
}

/// What the samples of one face share.
struct FaceSetup {
    index: u32,
    triangle: Triangle,
    corners: [Vertex; 3],
    open: Vector,
    /// -1 if the normals point away from the camera's side of the face.
    side: f32,
}

impl<'a> Pass<'a> {
    fn new(
        model: &'a Model,
        camera: &Camera,
        lighting: &'a Lighting,
        sun: &'a ShadowMap,
        window: PixelRect,
        samples_per_axis: usize,
    ) -> Self {
        let to_grid = |vertex: &Vertex| {
            let at = camera.project(vertex.position);
            let along =
                |value: f32, start: usize| (value - start as f32 * at.z) * samples_per_axis as f32;
            Vector::new(along(at.x, window.left), along(at.y, window.top), at.z)
        };
        let points: Vec<_> = model.mesh.vertices.iter().map(to_grid).collect();
        let faces = raster::nearest_faces(
            &points,
            &model.mesh.faces,
            window.size().times(samples_per_axis),
        );
        Self {
            model,
            eye: camera.eye(),
            lighting,
            sun,
            window,
            samples_per_axis,
            points,
            faces,
        }
    }

    /// Draws all but the paint into `backdrop`, and returns the painted samples.
    fn shade(&self, backdrop: &mut Picture) -> Vec<PaintedSample> {
        let (per_axis, window) = (self.samples_per_axis, self.window.size());
        let coverage = 1.0 / (per_axis * per_axis) as f32;
        let covered = self
            .faces
            .cells()
            .iter()
            .filter(|&&face| face != NO_FACE)
            .count();
        let mut samples = Vec::with_capacity(covered);
        let mut setup: Option<FaceSetup> = None;
        for row in 0..window.height {
            for column in 0..window.width {
                let pixel =
                    (self.window.top + row) * backdrop.size().width + self.window.left + column;
                let behind = Rgb::from(backdrop.cells()[pixel]);
                let mut change = Rgb::zeros();
                for y in row * per_axis..(row + 1) * per_axis {
                    for x in column * per_axis..(column + 1) * per_axis {
                        let index = self.faces[(x, y)];
                        if index == NO_FACE {
                            continue;
                        }
                        if setup.as_ref().is_none_or(|face| face.index != index) {
                            setup = self.set_up(index);
                        }
                        let Some(face) = &setup else { continue };
                        let (sample, reflection) = self.shade_sample(face, x, y);
                        change += reflection - behind;
                        if self.model.region.contains(index as usize, sample.uv) {
                            let slopes = face.triangle.barycentric_slopes(x, y);
                            let footprint = slopes.map(|slope| face.uv_step(slope));
                            samples.push(PaintedSample {
                                pixel: pixel as u32,
                                coverage,
                                footprint,
                                ..sample
                            });
                        } else {
                            change += sample.gain.component_mul(&sample.clean_colour);
                        }
                    }
                }
                backdrop.cells_mut()[pixel] = (behind + change * coverage)
                    .map(|value| value.max(0.0))
                    .into();
            }
        }
        samples
    }

    fn set_up(&self, index: u32) -> Option<FaceSetup> {
        let mesh = &self.model.mesh;
        let face = &mesh.faces[index as usize];
        let corners = face.pick(&mesh.vertices);
        let outward = mesh.area_vector(face);
        let normals: Vector = corners.iter().map(|corner| corner.normal).sum();
        let agreement = outward.dot(&normals) * outward.dot(&(self.eye - corners[0].position));
        Some(FaceSetup {
            index,
            triangle: Triangle::new(face.pick(&self.points))?,
            corners,
            open: face.pick(&self.model.sky.open).into(),
            side: 1f32.copysign(agreement),
        })
    }

    /// The surface at a cell of the grid, and the reflection in it.
    #[inline]
    fn shade_sample(&self, face: &FaceSetup, x: usize, y: usize) -> (PaintedSample, Rgb) {
        let mesh = &self.model.mesh;
        let material = &mesh.materials[mesh.faces[face.index as usize].material as usize];
        let weights = face.triangle.barycentrics(x, y);
        let [a, b, c] = &face.corners;
        let blend = |a: Vector, b: Vector, c: Vector| a * weights.x + b * weights.y + c * weights.z;
        let position = Point::from(blend(
            a.position.coords,
            b.position.coords,
            c.position.coords,
        ));
        let uv = a.uv + face.uv_step(weights);
        let to_eye = (self.eye - position).normalize();
        let normal = (blend(a.normal, b.normal, c.normal) * face.side)
            .try_normalize(1e-6)
            .unwrap_or(to_eye);

        let faces_sun = normal.dot(&self.lighting.sun_direction) > 0.0;
        let (gain, reflection) = self.lighting.shade(&Surface {
            normal,
            to_eye,
            gloss: material.gloss,
            sunlit: if faces_sun {
                self.sun.lit(position, normal)
            } else {
                0.0
            },
            open: face.open.dot(&weights),
        });
        let sample = PaintedSample {
            uv,
            face: face.index,
            barycentrics: weights.into(),
            position,
            normal,
            gain,
            clean_colour: material.colour_at(uv),
            ..PaintedSample::default()
        };
        (sample, reflection)
    }

    fn silhouette(&self) -> Option<[f32; 4]> {
        let covered = |&face: &u32| face != NO_FACE;
        let rows = self
            .faces
            .cells()
            .chunks(self.faces.size().width)
            .enumerate();
        let ends = rows.filter_map(|(y, row)| {
            Some([
                (row.iter().position(covered)?, y),
                (row.iter().rposition(covered)?, y),
            ])
        });
        let PixelRect {
            left,
            top,
            right,
            bottom,
        } = PixelRect::around(ends.flatten())?;
        let in_pixels =
            |cells: usize, start: usize| start as f32 + cells as f32 / self.samples_per_axis as f32;
        let (x, y) = (self.window.left, self.window.top);
        Some([
            in_pixels(left, x),
            in_pixels(top, y),
            in_pixels(right, x),
            in_pixels(bottom, y),
        ])
    }
}

impl FaceSetup {
    /// The change in UV when the weights of the second and third corner grow by `weights`.
    #[inline]
    fn uv_step(&self, weights: Vector) -> Uv {
        let [a, b, c] = &self.corners;
        (b.uv - a.uv) * weights.y + (c.uv - a.uv) * weights.z
    }
}

//! Drawing a model into a frame (equation 1).

use crate::lighting::Surface;
use crate::raster::{self, NO_FACE, Triangle};
use crate::shadow::{self, ShadowMap, SkyOcclusion};
use crate::{
    Camera, Error, Frame, Grid, Lighting, Material, Mesh, Model, PaintedSample, Picture, PixelRect, Point, Result, Rgb,
    Size, Uv, Vector, Vertex, atlas,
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
        background: Picture,
        samples_per_axis: usize,
    ) -> Result<Rendering> {
        self.subject().render(camera, lighting, background, samples_per_axis)
    }

    /// Like [`Model::render`], over a photo that shows the object's shadow already.
    pub fn render_without_shadow(
        &self,
        camera: &Camera,
        lighting: &Lighting,
        photo: Picture,
        samples_per_axis: usize,
    ) -> Result<Rendering> {
        Subject { shades_ground: false, ..self.subject() }.render(camera, lighting, photo, samples_per_axis)
    }

    fn subject(&self) -> Subject<'_> {
        Subject { mesh: &self.mesh, bounds: self.bounds(), sky: &self.sky, model: Some(self), shades_ground: true }
    }
}

impl Mesh {
    /// Like [`Model::render`], for a mesh that is drawn only once. It needs no UVs and no preparation,
    /// and its shade from the sky is coarser. Every visible point becomes a [`PaintedSample`].
    pub fn render(
        &self,
        camera: &Camera,
        lighting: &Lighting,
        background: Picture,
        samples_per_axis: usize,
    ) -> Result<Rendering> {
        self.check()?;
        let bounds = self.bounds();
        let sky = &SkyOcclusion::coarse(self, bounds);
        let subject = Subject { mesh: self, bounds, sky, model: None, shades_ground: true };
        subject.render(camera, lighting, background, samples_per_axis)
    }
}

/// What is drawn.
#[derive(Clone, Copy)]
struct Subject<'a> {
    mesh: &'a Mesh,
    bounds: (Point, Point),
    sky: &'a SkyOcclusion,
    /// What knows the painted part and its atlas. Without it, all is painted through the mesh's UVs.
    model: Option<&'a Model>,
    shades_ground: bool,
}

impl Subject<'_> {
    fn render(
        self,
        camera: &Camera,
        lighting: &Lighting,
        mut background: Picture,
        samples_per_axis: usize,
    ) -> Result<Rendering> {
        check(camera.size(), background.size(), samples_per_axis)?;
        let sun = ShadowMap::new(self.mesh, self.bounds, lighting.sun_direction);
        if self.shades_ground {
            shadow::cast_on_ground(&mut background, camera, lighting, &sun, self.sky);
        }

        let Some(window) = camera.pixels_around(&box_corners(self.bounds)) else {
            return Ok(Rendering { frame: Frame::new(background, Vec::new())?, silhouette: None });
        };
        let pass = Pass::new(self, camera, lighting, &sun, window, samples_per_axis);
        let samples = pass.shade(&mut background);
        Ok(Rendering { frame: Frame::new(background, samples)?, silhouette: pass.silhouette() })
    }
}

fn check(image: Size, background: Size, samples_per_axis: usize) -> Result<()> {
    check_samples_per_axis(samples_per_axis)?;
    if background != image {
        return Err(Error::Argument(format!("the background has {background:?}, but the camera has {image:?}")));
    }
    image.times(samples_per_axis).check("the image's grid of samples")
}

pub(crate) fn check_samples_per_axis(samples_per_axis: usize) -> Result<()> {
    if !(1..=MAX_SAMPLES_PER_AXIS).contains(&samples_per_axis) {
        return Err(Error::Argument(format!(
            "a pixel takes 1 to {MAX_SAMPLES_PER_AXIS} samples along each axis, not {samples_per_axis}"
        )));
    }
    Ok(())
}

pub(crate) fn box_corners((low, high): (Point, Point)) -> [Point; 8] {
    std::array::from_fn(|corner| {
        Point::from([0, 1, 2].map(|axis| if corner >> axis & 1 == 0 { low[axis] } else { high[axis] }))
    })
}

/// One view of a model, over a grid of samples that covers a window of the image.
struct Pass<'a> {
    subject: Subject<'a>,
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
struct FaceSetup<'a> {
    index: u32,
    material: &'a Material,
    triangle: Triangle,
    corners: [Vertex; 3],
    /// The corners in the paint's texture, and in the material's.
    uvs: [Uv; 3],
    own_uvs: [Uv; 3],
    open: Vector,
    /// -1 if the normals point away from the camera's side of the face.
    side: f32,
}

impl<'a> Pass<'a> {
    fn new(
        subject: Subject<'a>,
        camera: &Camera,
        lighting: &'a Lighting,
        sun: &'a ShadowMap,
        window: PixelRect,
        samples_per_axis: usize,
    ) -> Self {
        let to_grid = |vertex: &Vertex| {
            let at = camera.project(vertex.position);
            let along = |value: f32, start: usize| (value - start as f32 * at.z) * samples_per_axis as f32;
            Vector::new(along(at.x, window.left), along(at.y, window.top), at.z)
        };
        let points: Vec<_> = subject.mesh.vertices.iter().map(to_grid).collect();
        let faces = raster::nearest_faces(&points, &subject.mesh.faces, window.size().times(samples_per_axis));
        Self { subject, eye: camera.eye(), lighting, sun, window, samples_per_axis, points, faces }
    }

    /// Draws all but the paint into `backdrop`, and returns the painted samples.
    fn shade(&self, backdrop: &mut Picture) -> Vec<PaintedSample> {
        let (per_axis, window) = (self.samples_per_axis, self.window.size());
        let coverage = 1.0 / (per_axis * per_axis) as f32;
        let covered = self.faces.cells().iter().filter(|&&face| face != NO_FACE);
        let mut samples = Vec::with_capacity(covered.count());
        let mut setup: Option<FaceSetup> = None;
        // The (face, x, y) of one pixel's samples.
        let mut hits = Vec::new();
        for row in 0..window.height {
            for column in 0..window.width {
                hits.clear();
                for y in row * per_axis..(row + 1) * per_axis {
                    let cells = (column * per_axis..(column + 1) * per_axis).map(|x| (self.faces[(x, y)], x, y));
                    hits.extend(cells.filter(|hit| hit.0 != NO_FACE));
                }
                if hits.is_empty() {
                    continue;
                }
                hits.sort_unstable_by_key(|hit| hit.0);

                let pixel = (self.window.top + row) * backdrop.size().width + self.window.left + column;
                let mut colour = Rgb::from(backdrop.cells()[pixel]) * (1.0 - coverage * hits.len() as f32).max(0.0);
                for on_face in hits.chunk_by(|a, b| a.0 == b.0) {
                    if setup.as_ref().is_none_or(|face| face.index != on_face[0].0) {
                        setup = self.set_up(on_face[0].0);
                    }
                    let Some(face) = &setup else { continue };
                    let blank = PaintedSample { pixel: pixel as u32, coverage, ..PaintedSample::default() };
                    colour += self.shade_fragment(face, on_face, blank, &mut samples) * coverage;
                }
                backdrop.cells_mut()[pixel] = colour.into();
            }
        }
        samples
    }

    /// Shades one face's samples in one pixel. Pushes the painted ones, and sums all but their paint.
    ///
    /// As in a GPU's multisampling, they share their light; each has its own place in the texture.
    #[inline]
    fn shade_fragment(
        &self,
        face: &FaceSetup,
        hits: &[(u32, usize, usize)],
        blank: PaintedSample,
        samples: &mut Vec<PaintedSample>,
    ) -> Rgb {
        let (_, x, y) = hits[hits.len() / 2];
        let (normal, gain, reflection) = self.light(face, face.triangle.barycentrics(x, y));
        let slope = |axis: usize| atlas::step(face.uvs, face.triangle.barycentric_slope(x, y, axis));
        let footprint = [slope(0), slope(1)];
        let mut sum = reflection * hits.len() as f32;
        for &(_, x, y) in hits {
            let weights = face.triangle.barycentrics(x, y);
            let uv = atlas::blend(face.uvs, weights);
            let clean_colour = face.material.colour_at(atlas::blend(face.own_uvs, weights));
            if self.subject.model.is_none_or(|model| model.region.contains(face.index as usize, uv)) {
                let (barycentrics, position) = (weights.into(), face.position(weights));
                samples.push(PaintedSample {
                    uv,
                    footprint,
                    face: face.index,
                    barycentrics,
                    position,
                    normal,
                    gain,
                    clean_colour,
                    ..blank
                });
            } else {
                let unpainted = self.subject.model.and_then(|model| model.unpainted.as_ref());
                let colour = unpainted.map_or(clean_colour, |mesh| mesh.colour_at(face.index as usize, weights));
                sum += gain.component_mul(&colour);
            }
        }
        sum
    }

    fn set_up(&self, index: u32) -> Option<FaceSetup<'a>> {
        let mesh = self.subject.mesh;
        let face = &mesh.faces[index as usize];
        let corners = face.pick(&mesh.vertices);
        let outward = mesh.area_vector(face);
        let normals: Vector = corners[0].normal + corners[1].normal + corners[2].normal;
        let agreement = outward.dot(&normals) * outward.dot(&(self.eye - corners[0].position));
        Some(FaceSetup {
            index,
            material: &mesh.materials[face.material as usize],
            triangle: Triangle::new(face.pick(&self.points))?,
            corners,
            uvs: mesh.uvs(face),
            own_uvs: self.subject.model.map_or_else(|| mesh.uvs(face), |model| model.own_uvs(face)),
            open: face.pick(&self.subject.sky.open).into(),
            side: 1f32.copysign(agreement),
        })
    }

    /// The normal, the gain and the reflection at a point of a face.
    #[inline]
    fn light(&self, face: &FaceSetup, weights: Vector) -> (Vector, Rgb, Rgb) {
        let position = face.position(weights);
        let to_eye = (self.eye - position).normalize();
        let normal = face.normal(weights).unwrap_or(to_eye);
        let faces_sun = normal.dot(&self.lighting.sun_direction) > 0.0;
        let (gain, reflection) = self.lighting.shade(&Surface {
            normal,
            to_eye,
            gloss: face.material.gloss,
            sunlit: if faces_sun { self.sun.lit(position, normal) } else { 0.0 },
            open: face.open.dot(&weights),
        });
        (normal, gain, reflection)
    }

    fn silhouette(&self) -> Option<[f32; 4]> {
        let covered = |&face: &u32| face != NO_FACE;
        let rows = self.faces.cells().chunks(self.faces.size().width).enumerate();
        let ends =
            rows.filter_map(|(y, row)| Some([(row.iter().position(covered)?, y), (row.iter().rposition(covered)?, y)]));
        let PixelRect { left, top, right, bottom } = PixelRect::around(ends.flatten())?;
        let in_pixels = |cells: usize, start: usize| start as f32 + cells as f32 / self.samples_per_axis as f32;
        let (x, y) = (self.window.left, self.window.top);
        Some([in_pixels(left, x), in_pixels(top, y), in_pixels(right, x), in_pixels(bottom, y)])
    }
}

impl FaceSetup<'_> {
    #[inline]
    fn position(&self, weights: Vector) -> Point {
        let [a, b, c] = &self.corners;
        a.position + (b.position - a.position) * weights.y + (c.position - a.position) * weights.z
    }

    #[inline]
    fn normal(&self, weights: Vector) -> Option<Vector> {
        let [a, b, c] = &self.corners;
        ((a.normal * weights.x + b.normal * weights.y + c.normal * weights.z) * self.side).try_normalize(1e-6)
    }
}

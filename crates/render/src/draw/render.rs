//! Drawing a model into a frame (equation 1).

use super::ground_shadow::cast_on_ground;
use super::lighting::Lighting;
use super::shading::{Pass, Subject};
use crate::flat::Frame;
use crate::geometry::raster::{NO_FACE, nearest_faces};
use crate::geometry::shadow::{ShadowMap, SkyOcclusion};
use crate::geometry::{Camera, Mesh};
use crate::imaging::{Mask, Picture, Size};
use crate::texture::sample::check_samples_per_axis;
use crate::texture::{Model, PaintedSample};
use crate::{Error, Point, Result};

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
        self.with_subject(|subject| subject.render(camera, lighting, background, samples_per_axis))
    }

    /// Like [`Mesh::render`], for a caller that colours the samples at once and need not keep them.
    ///
    /// `picture` turns from the background into the backdrop. `colour` gets it with the samples of each row of
    /// pixels, once that row is drawn. Gives the [silhouette](Rendering::silhouette).
    pub fn render_by_rows(
        &self,
        camera: &Camera,
        lighting: &Lighting,
        picture: &mut Picture,
        samples_per_axis: usize,
        colour: &mut dyn FnMut(&mut Picture, &[PaintedSample]),
    ) -> Result<Option<[f32; 4]>> {
        self.with_subject(|subject| {
            let Some(mut pass) = subject.begin(camera, lighting, picture, samples_per_axis)? else { return Ok(None) };
            let mut samples = Vec::new();
            for row in pass.rows() {
                samples.clear();
                pass.shade_row(row, picture, &mut samples);
                colour(picture, &samples);
            }
            Ok(pass.silhouette())
        })
    }

    /// The pixels at whose centres a camera sees the mesh.
    pub fn silhouette(&self, camera: &Camera) -> Result<Mask> {
        self.check()?;
        camera.size().check("the image")?;
        let points: Vec<_> = self.vertices.iter().map(|vertex| camera.project(vertex.position)).collect();
        let faces = nearest_faces(&points, &self.faces, camera.size(), |_| false);
        Ok(Mask::from_fn(camera.size(), |x, y| faces[(x, y)] != NO_FACE))
    }

    fn with_subject<T>(&self, draw: impl FnOnce(Subject) -> Result<T>) -> Result<T> {
        self.check()?;
        let bounds = self.bounds();
        draw(Subject { mesh: self, bounds, sky: &SkyOcclusion::coarse(self, bounds), model: None, shades_ground: true })
    }
}

impl<'a> Subject<'a> {
    fn render(
        self,
        camera: &Camera,
        lighting: &'a Lighting,
        mut background: Picture,
        samples_per_axis: usize,
    ) -> Result<Rendering> {
        let Some(mut pass) = self.begin(camera, lighting, &mut background, samples_per_axis)? else {
            return Ok(Rendering { frame: Frame::new(background, Vec::new())?, silhouette: None });
        };
        let mut samples = Vec::with_capacity(pass.most_samples());
        for row in pass.rows() {
            pass.shade_row(row, &mut background, &mut samples);
        }
        Ok(Rendering { frame: Frame::new(background, samples)?, silhouette: pass.silhouette() })
    }

    /// Casts the shadow, and finds the visible faces unless the mesh is out of view.
    fn begin(
        self,
        camera: &Camera,
        lighting: &'a Lighting,
        background: &mut Picture,
        samples_per_axis: usize,
    ) -> Result<Option<Pass<'a>>> {
        check(camera.size(), background.size(), samples_per_axis)?;
        let sun = ShadowMap::new(self.mesh, self.bounds, lighting.sun_direction);
        if self.shades_ground {
            cast_on_ground(background, camera, lighting, &sun, self.sky);
        }
        let window = camera.pixels_around(&box_corners(self.bounds));
        Ok(window.map(|window| Pass::new(self, camera, lighting, sun, window, samples_per_axis)))
    }
}

fn check(image: Size, background: Size, samples_per_axis: usize) -> Result<()> {
    check_samples_per_axis(samples_per_axis)?;
    if background != image {
        return Err(Error::Argument(format!("the background has {background:?}, but the camera has {image:?}")));
    }
    image.times(samples_per_axis).check("the image's grid of samples")
}

pub(crate) fn box_corners((low, high): (Point, Point)) -> [Point; 8] {
    std::array::from_fn(|corner| {
        Point::from([0, 1, 2].map(|axis| if corner >> axis & 1 == 0 { low[axis] } else { high[axis] }))
    })
}

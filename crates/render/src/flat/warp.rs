//! Sticking a texture onto a picture as a flat patch: experiment 1 of the Voronoi paper.

use nalgebra::{Matrix3, Point2, Vector2};

use super::frame::Frame;
use crate::imaging::Picture;
use crate::texture::PaintedSample;
use crate::texture::sample::check_samples_per_axis;
use crate::{Error, Result, Rgb, Uv};

/// The whole texture, seen in perspective and in a light of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Patch {
    /// Where the texture's top-left, top-right, bottom-right and bottom-left corners lie, in pixels.
    /// They must form a convex shape.
    pub corners: [Point2<f32>; 4],
    /// A texel of colour `c` shows as `gain · c + lift`. Each channel is above 0.
    pub gain: Rgb,
    /// See [`Patch::gain`].
    pub lift: Rgb,
}

impl Patch {
    /// The homography from pixels to UV, or `None` if the corners are not convex.
    fn homography(&self) -> Option<Matrix3<f32>> {
        // The first, second and fourth corner span the plane, each weighted so that (1, 1) falls on the third.
        let [origin, right, far, below] = self.corners.map(|corner| corner.to_homogeneous().cast::<f64>());
        let weights = Matrix3::from_columns(&[right, below, -origin]).try_inverse()? * far;
        let origin = origin * weights.z;
        let to_pixels = Matrix3::from_columns(&[right * weights.x - origin, below * weights.y - origin, origin]);
        weights.iter().all(|&weight| weight > 0.0).then(|| to_pixels.try_inverse())?.map(Matrix3::cast)
    }

    /// The cells of a grid along one axis that the patch may cover.
    fn span(&self, axis: usize, cells_per_pixel: f32, cells: usize) -> std::ops::Range<usize> {
        let along = self.corners.map(|corner| corner[axis] * cells_per_pixel);
        let (low, high) = along.into_iter().fold((f32::MAX, f32::MIN), |(low, high), at| (low.min(at), high.max(at)));
        low as usize..(high.ceil() as usize).min(cells)
    }
}

impl Frame {
    /// The picture with patches stuck on it, each over those before it. Its clean image is the picture.
    ///
    /// Each pixel gets `samples_per_axis` squared samples.
    pub fn with_patches(picture: &Picture, patches: &[Patch], samples_per_axis: usize) -> Result<Self> {
        check_samples_per_axis(samples_per_axis)?;
        let grid = picture.size().times(samples_per_axis);
        let (step, width) = (1.0 / samples_per_axis as f32, picture.size().width);
        let (mut backdrop, mut samples) = (picture.clone(), Vec::new());
        let mut taken = vec![false; grid.area()];
        for patch in patches.iter().rev() {
            let to_uv = patch.homography().filter(|_| patch.gain.min() > 0.0).ok_or_else(|| {
                Error::Argument(format!("a patch needs convex corners and a gain above 0, but is {patch:?}"))
            })?;
            for y in patch.span(1, samples_per_axis as f32, grid.height) {
                for x in patch.span(0, samples_per_axis as f32, grid.width) {
                    let centre = Point2::new(x as f32 + 0.5, y as f32 + 0.5) * step;
                    let uv_at = |offset: Vector2<f32>| to_uv.transform_point(&(centre + offset)).coords;
                    let uv: Uv = uv_at(Vector2::zeros());
                    if !uv.iter().all(|at| (0.0..1.0).contains(at))
                        || std::mem::replace(&mut taken[y * grid.width + x], true)
                    {
                        continue;
                    }
                    let pixel = y / samples_per_axis * width + x / samples_per_axis;
                    let (coverage, hidden) = (step * step, Rgb::from(picture.cells()[pixel]) - patch.lift);
                    let cell = &mut backdrop.cells_mut()[pixel];
                    *cell = (Rgb::from(*cell) - hidden * coverage).into();
                    samples.push(PaintedSample {
                        pixel: pixel as u32,
                        uv,
                        footprint: [Vector2::x(), Vector2::y()].map(|axis| uv_at(axis * step) - uv),
                        gain: patch.gain,
                        coverage,
                        clean_colour: hidden.component_div(&patch.gain),
                        ..PaintedSample::default()
                    });
                }
            }
        }
        Self::new(backdrop, samples)
    }
}

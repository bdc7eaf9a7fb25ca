//! Lighting the visible faces, and parting their points into backdrop and painted samples.

use std::ops::Range;

use super::lighting::{Lighting, Surface};
use crate::geometry::raster::{self, Corners, NO_FACE};
use crate::geometry::shadow::{ShadowMap, SkyOcclusion};
use crate::geometry::{Camera, Face, Mesh, Vertex, atlas};
use crate::imaging::lanes::{self, LANES, Lanes, Triples};
use crate::imaging::{Grid, Picture, PixelRect};
use crate::texture::{Model, PaintedSample};
use crate::{Point, Rgb, Uv, Vector};

/// What is drawn.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub mesh: &'a Mesh,
    pub bounds: (Point, Point),
    pub sky: &'a SkyOcclusion,
    /// What knows the painted part and its atlas. Without it, all is painted through the mesh's UVs.
    pub model: Option<&'a Model>,
    pub shades_ground: bool,
}

/// One view of a subject, over a grid of samples that covers a window of the image.
pub(crate) struct Pass<'a> {
    subject: Subject<'a>,
    eye: Point,
    lighting: &'a Lighting,
    sun: ShadowMap,
    window: PixelRect,
    samples_per_axis: usize,
    /// The vertices, in the grid's homogeneous coordinates.
    points: Vec<Vector>,
    faces: Grid<u32>,
    /// Those of the row of pixels that is being shaded.
    hits: Vec<Hit>,
    fragments: Vec<Fragment>,
}

/// A cell's centre, and the face that shows there.
#[derive(Clone, Copy)]
struct Hit {
    face: u32,
    x: f32,
    y: f32,
}

/// One face's hits in one pixel. As in a GPU's multisampling, they share their light, which is that of the middle
/// one; each has its own place in the texture.
struct Fragment {
    pixel: usize,
    hits: Range<usize>,
    middle: Hit,
}

/// What the hits of each of eight fragments share.
struct Lit {
    normal: Triples,
    gain: Triples,
    reflection: Triples,
    /// The change of u and v to the next cell on the right, and to the next one below.
    footprint: [[Lanes; 2]; 2],
}

impl<'a> Pass<'a> {
    pub fn new(
        subject: Subject<'a>,
        camera: &Camera,
        lighting: &'a Lighting,
        sun: ShadowMap,
        window: PixelRect,
        samples_per_axis: usize,
    ) -> Self {
        let to_grid = |vertex: &Vertex| {
            let at = camera.project(vertex.position);
            let along = |value: f32, start: usize| (value - start as f32 * at.z) * samples_per_axis as f32;
            Vector::new(along(at.x, window.left), along(at.y, window.top), at.z)
        };
        let points: Vec<_> = subject.mesh.vertices.iter().map(to_grid).collect();
        let (mesh, eye) = (subject.mesh, camera.eye());
        let gives_way = |face| subject.model.is_some_and(|model| model.twins.gives_way(mesh, face, eye));
        let faces = raster::nearest_faces(&points, &mesh.faces, window.size().times(samples_per_axis), gives_way);
        let (hits, fragments) = (Vec::new(), Vec::new());
        Self { subject, eye, lighting, sun, window, samples_per_axis, points, faces, hits, fragments }
    }

    /// The image's rows that may show the subject.
    pub fn rows(&self) -> Range<usize> {
        self.window.top..self.window.bottom
    }

    /// How many samples there would be if all were painted.
    pub fn most_samples(&self) -> usize {
        self.faces.cells().iter().filter(|&&face| face != NO_FACE).count()
    }

    pub fn silhouette(&self) -> Option<[f32; 4]> {
        let PixelRect { left, top, right, bottom } = self.faces.rect_around(|&face| face != NO_FACE)?;
        let in_pixels = |cells: usize, start: usize| start as f32 + cells as f32 / self.samples_per_axis as f32;
        let (x, y) = (self.window.left, self.window.top);
        Some([in_pixels(left, x), in_pixels(top, y), in_pixels(right, x), in_pixels(bottom, y)])
    }

    /// Draws all but the paint into a row of `backdrop`, and pushes the row's painted samples.
    pub fn shade_row(&mut self, row: usize, backdrop: &mut Picture, samples: &mut Vec<PaintedSample>) {
        let coverage = 1.0 / self.samples_per_axis.pow(2) as f32;
        self.find_fragments(row, backdrop, coverage);
        for fragments in self.fragments.chunks(LANES) {
            let lit = self.light(&std::array::from_fn(|lane| fragments[lane.min(fragments.len() - 1)].middle));
            for (lane, fragment) in fragments.iter().enumerate() {
                let side = |[u, v]: &[Lanes; 2]| Uv::new(u.as_array()[lane], v.as_array()[lane]);
                let shared = PaintedSample {
                    pixel: fragment.pixel as u32,
                    footprint: [side(&lit.footprint[0]), side(&lit.footprint[1])],
                    face: fragment.middle.face,
                    normal: lit.normal.lane(lane),
                    gain: lit.gain.lane(lane),
                    coverage,
                    ..PaintedSample::default()
                };
                let hits = &self.hits[fragment.hits.clone()];
                let sum = self.colour(hits, shared, samples) + lit.reflection.lane(lane) * hits.len() as i32 as f32;
                let pixel = &mut backdrop.cells_mut()[fragment.pixel];
                *pixel = (Rgb::from(*pixel) + sum * coverage).into();
            }
        }
    }

    /// Lists a row's hits and fragments, and takes what they hide out of `backdrop`.
    fn find_fragments(&mut self, row: usize, backdrop: &mut Picture, coverage: f32) {
        let Self { faces, hits, fragments, window, samples_per_axis: per_axis, .. } = self;
        let (per_axis, first_pixel) = (*per_axis, row * backdrop.size().width + window.left);
        let rows = (row - window.top) * per_axis..(row - window.top + 1) * per_axis;
        hits.clear();
        fragments.clear();
        for column in 0..window.size().width {
            let mut first = hits.len();
            for y in rows.clone() {
                for x in column * per_axis..(column + 1) * per_axis {
                    if faces[(x, y)] != NO_FACE {
                        hits.push(Hit { face: faces[(x, y)], x: x as i32 as f32 + 0.5, y: y as i32 as f32 + 0.5 });
                    }
                }
            }
            let (in_pixel, pixel) = (&mut hits[first..], first_pixel + column);
            if in_pixel.is_empty() {
                continue;
            }
            let behind = &mut backdrop.cells_mut()[pixel];
            *behind = (Rgb::from(*behind) * (1.0 - coverage * in_pixel.len() as i32 as f32).max(0.0)).into();
            in_pixel.sort_unstable_by_key(|hit| hit.face);
            for on_face in in_pixel.chunk_by(|a, b| a.face == b.face) {
                fragments.push(Fragment {
                    pixel,
                    hits: first..first + on_face.len(),
                    middle: on_face[on_face.len() / 2],
                });
                first += on_face.len();
            }
        }
    }

    fn light(&self, hits: &[Hit; LANES]) -> Lit {
        let Subject { mesh, sky, .. } = self.subject;
        let faces: [&Face; LANES] = std::array::from_fn(|lane| &mesh.faces[hits[lane].face as usize]);
        let [x, y, gloss, _] = lanes::gather(|lane| {
            [hits[lane].x, hits[lane].y, mesh.materials[faces[lane].material as usize].gloss, 0.0]
        });
        let corner =
            |corner: usize| Corner::gather(&faces.map(|face| face.corners[corner] as usize), mesh, &self.points, sky);
        let [a, b, c] = [corner(0), corner(1), corner(2)];

        let corners = Corners::new([a.point, b.point, c.point]).seen_from(x, y);
        let scale = 1.0 / corners.edges().sum();
        let weights = corners.edges() * scale;
        let side = |steps: Triples| {
            let slope = (steps - weights * steps.sum()) * scale;
            [(b.u - a.u) * slope.y + (c.u - a.u) * slope.z, (b.v - a.v) * slope.y + (c.v - a.v) * slope.z]
        };
        let footprint = corners.steps().map(side);

        let (eye, to_b, to_c) = (Triples::splat(self.eye.coords), b.position - a.position, c.position - a.position);
        let position = a.position + to_b * weights.y + to_c * weights.z;
        let to_eye = (eye - position) * (1.0 / (eye - position).norm());
        // Normals that point away from the camera's side of the face are turned round.
        let outward = to_b.cross(to_c);
        let agreement = outward.dot(a.normal + b.normal + c.normal) * outward.dot(eye - a.position);
        let normal = a.normal * weights.x + b.normal * weights.y + c.normal * weights.z;
        let length = normal.norm();
        let normal = (normal * (Lanes::ONE.copysign(agreement) / length)).only_where(length.simd_gt(1e-6), to_eye);

        let faces_sun = normal.dot(Triples::splat(self.lighting.sun_direction)).simd_gt(0.0);
        let sunlit = if faces_sun.any() { self.sun.lit(position, normal) & faces_sun } else { Lanes::ZERO };
        let open = a.open * weights.x + b.open * weights.y + c.open * weights.z;
        let (gain, reflection) = self.lighting.shade(&Surface { normal, to_eye, gloss, sunlit, open });
        Lit { normal, gain, reflection, footprint }
    }

    /// Pushes a fragment's painted hits, and sums the lit colours of the rest.
    #[inline(always)]
    fn colour(&self, hits: &[Hit], shared: PaintedSample, samples: &mut Vec<PaintedSample>) -> Rgb {
        let (Subject { mesh, model, .. }, index) = (self.subject, shared.face as usize);
        let face = &mesh.faces[index];
        let (material, unpainted) =
            (&mesh.materials[face.material as usize], model.and_then(|model| model.unpainted.as_ref()));
        let is_plain = material.texture.is_none() && unpainted.is_none();
        if is_plain && model.is_some_and(|model| !model.region.faces[index]) {
            return shared.gain.component_mul(&material.colour) * hits.len() as i32 as f32;
        }

        let (points, [a, b, c]) = (face.pick(&self.points), face.pick(&mesh.vertices));
        let mut sum = Rgb::zeros();
        for hit in hits {
            let weights = raster::barycentrics(points, hit.x, hit.y);
            let uv = atlas::blend([a.uv, b.uv, c.uv], weights);
            let clean_colour = match model {
                _ if is_plain => material.colour,
                Some(model) => model.own_colour(index, weights),
                None => material.colour_at(uv),
            };
            if model.is_none_or(|model| model.region.contains(index, uv)) {
                let position =
                    a.position + (b.position - a.position) * weights.y + (c.position - a.position) * weights.z;
                samples.push(PaintedSample { uv, barycentrics: weights.into(), position, clean_colour, ..shared });
            } else {
                sum +=
                    shared.gain.component_mul(&unpainted.map_or(clean_colour, |mesh| mesh.colour_at(index, weights)));
            }
        }
        sum
    }
}

/// One vertex in each lane.
struct Corner {
    /// In the grid's homogeneous coordinates.
    point: Triples,
    position: Triples,
    normal: Triples,
    u: Lanes,
    v: Lanes,
    open: Lanes,
}

impl Corner {
    fn gather(indices: &[usize; LANES], mesh: &Mesh, points: &[Vector], sky: &SkyOcclusion) -> Self {
        let vertex = |lane: usize| &mesh.vertices[indices[lane]];
        let [u, v, open, _] =
            lanes::gather(|lane| [vertex(lane).uv.x, vertex(lane).uv.y, sky.open[indices[lane]], 0.0]);
        Self {
            point: Triples::gather(|lane| points[indices[lane]]),
            position: Triples::gather(|lane| vertex(lane).position.coords),
            normal: Triples::gather(|lane| vertex(lane).normal),
            u,
            v,
            open,
        }
    }
}

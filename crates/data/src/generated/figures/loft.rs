//! Smooth surfaces stretched over elliptical cross-sections.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use camouflage_render::{Face, Mesh, Point, Uv, Vector, Vertex};
use nalgebra::Isometry3;

use super::looks::Part;
use super::tailor::lay_flat;

/// The corners of a ring around a body part, and around a detail such as an eye.
const CORNERS: (usize, usize) = (14, 6);
/// A surface thinner than this is a detail.
const DETAIL_RADIUS_M: f32 = 0.02;
/// The rings from one section to the next.
const RINGS_PER_SECTION: f32 = 2.5;

/// An ellipse in space: its centre and its two half axes.
#[derive(Clone, Copy)]
pub struct Section {
    pub centre: Point,
    pub across: Vector,
    pub forward: Vector,
}

impl Section {
    /// A level ellipse in a bone's frame, from its height, half width, half depth and forward shift.
    pub fn on(bone: &Isometry3<f32>, [y, half_width, half_depth, z]: [f32; 4]) -> Self {
        Self {
            centre: bone * Point::new(0.0, y, z),
            across: bone * (Vector::x() * half_width),
            forward: bone * (Vector::z() * half_depth),
        }
    }

    /// The section of cloth that stands `ease_m` off this one, and has at least a certain radius.
    pub fn loosened(self, ease_m: f32, least_radius_m: f32) -> Self {
        let loosen = |axis: Vector| axis.normalize() * (axis.norm() + ease_m).max(least_radius_m);
        Self { across: loosen(self.across), forward: loosen(self.forward), ..self }
    }

    /// The Catmull-Rom spline through the sections, which passes section `i` at `at = i`.
    pub fn along(sections: &[Self], at: f32) -> Self {
        let last = sections.len() - 1;
        let index = (at as usize).min(last - 1);
        let [a, b, c, d] = [index.saturating_sub(1), index, index + 1, (index + 2).min(last)].map(|i| sections[i]);
        let t = at - index as f32;
        let spline = |pick: fn(Self) -> Vector| {
            let [a, b, c, d] = [a, b, c, d].map(pick);
            b + (c - a + (a * 2.0 - b * 5.0 + c * 4.0 - d + ((b - c) * 3.0 + d - a) * t) * t) * (t / 2.0)
        };
        Self {
            centre: spline(|s| s.centre.coords).into(),
            across: spline(|s| s.across),
            forward: spline(|s| s.forward),
        }
    }
}

/// What covers a surface.
#[derive(Clone, Copy)]
pub struct Cover {
    pub part: Part,
    /// What shows in a strip down the front, as a shirt does in an open jacket.
    pub front: Part,
    /// How deep the folds are.
    pub folds_m: f32,
    /// Whether folds hang straight down, as in a skirt or in hair, or wind around.
    pub hanging: bool,
}

impl From<Part> for Cover {
    fn from(part: Part) -> Self {
        Self { part, front: part, folds_m: 0.0, hanging: false }
    }
}

/// Where a garment's face is cut from the cloth.
pub struct Cut {
    pub face: usize,
    /// Those of its corners, in metres.
    pub places: [Uv; 3],
}

/// A mesh that grows by closed surfaces. Each face's material is its [`Part`].
pub struct Surfaces {
    pub mesh: Mesh,
    /// For each vertex, the share of its colour that folds and hems leave.
    pub shades: Vec<f32>,
    pub cuts: Vec<Cut>,
    /// Moves the folds, so that no two garments crease alike.
    fold_phase: f32,
}

impl Surfaces {
    pub fn new(fold_phase: f32) -> Self {
        Self { mesh: Mesh::default(), shades: Vec::new(), cuts: Vec::new(), fold_phase }
    }

    /// Adds the stretch `span` of the [spline](Section::along) through the sections.
    pub fn loft(&mut self, sections: &[Section], span: Range<f32>, cover: impl Into<Cover>) {
        let length = span.end - span.start;
        let steps = (length * RINGS_PER_SECTION).ceil() as usize;
        let ring = |step: usize| Section::along(sections, span.start + length * step as f32 / steps as f32);
        self.tube(&(0..=steps).map(ring).collect::<Vec<_>>(), cover.into());
    }

    /// Adds the whole spline through the sections.
    pub fn loft_all(&mut self, sections: &[Section], cover: impl Into<Cover>) {
        self.loft(sections, 0.0..(sections.len() - 1) as f32, cover);
    }

    /// Adds an ellipsoid, given in a bone's frame.
    pub fn ellipsoid(&mut self, bone: &Isometry3<f32>, [x, y, z]: [f32; 3], radii: [f32; 3], part: Part) {
        let frame = bone * Isometry3::translation(x, y, z);
        let rings = if radii[0] < DETAIL_RADIUS_M { 4 } else { 8 };
        let ring = |step: usize| {
            let (sin, cos) = (PI * (step as f32 + 0.5) / rings as f32).sin_cos();
            Section::on(&frame, [radii[1] * cos, radii[0] * sin, radii[2] * sin, 0.0])
        };
        self.tube(&(0..rings).map(ring).collect::<Vec<_>>(), part.into());
    }

    /// Joins the rings, and closes both ends.
    fn tube(&mut self, rings: &[Section], cover: Cover) {
        let (start, end) = (rings[0], rings[rings.len() - 1]);
        let is_detail = rings.iter().all(|ring| ring.across.norm() < DETAIL_RADIUS_M);
        let corners = if is_detail { CORNERS.1 } else { CORNERS.0 };
        let (first, first_face) = (self.shades.len(), self.mesh.faces.len());
        let phase = self.fold_phase + first as f32;
        // Corner 0 lies half a step past the front, so that the last strip of faces is centred there.
        let angles = (0..corners).map(|corner| TAU * (corner as f32 + 0.5) / corners as f32);
        let circle: Vec<_> = angles.map(|angle| (angle, angle.sin_cos())).collect();
        for (index, ring) in rings.iter().enumerate() {
            let is_hem = cover.folds_m > 0.0 && (index == 0 || index == rings.len() - 1);
            for &(angle, (sin, cos)) in &circle {
                let outward = ring.across * sin + ring.forward * cos;
                let depth_m = cover.fold_depth_m(angle, index as f32, phase);
                let shade = (1.0 - 24.0 * depth_m) * if is_hem { 0.9 } else { 1.0 };
                self.push(ring.centre + outward * (1.0 - depth_m / outward.norm()), shade);
            }
        }
        // Each cap has corners of its own, or its normals would bend the rim into a dark band.
        let [first_cap, last_cap] = [(0, start), (rings.len() - 1, end)].map(|(index, ring)| {
            let centre = self.push(ring.centre, 1.0);
            for corner in 0..corners {
                self.push(self.mesh.vertices[first + index * corners + corner].position, 1.0);
            }
            centre
        });

        let descends = (rings[1].centre - start.centre).dot(&start.forward.cross(&start.across)) < 0.0;
        let at = |ring: usize, corner: usize| (first + ring * corners + corner % corners) as u32;
        let on_cap = |centre: u32, corner: usize| centre + 1 + (corner % corners) as u32;
        for corner in 0..corners {
            let material = if corner == corners - 1 { cover.front } else { cover.part } as u32;
            let mut add = |a, b, c| {
                self.mesh.faces.push(Face { corners: if descends { [a, c, b] } else { [a, b, c] }, material })
            };
            add(first_cap, on_cap(first_cap, corner + 1), on_cap(first_cap, corner));
            for ring in 1..rings.len() {
                add(at(ring - 1, corner), at(ring - 1, corner + 1), at(ring, corner + 1));
                add(at(ring - 1, corner), at(ring, corner + 1), at(ring, corner));
            }
            add(last_cap, on_cap(last_cap, corner), on_cap(last_cap, corner + 1));
        }
        if Part::is_garment(cover.part as u32) {
            self.cut(rings, corners, first, first_face, descends);
        }
    }

    /// Cuts the newest tube from the cloth, as a front and a back with a seam down each side.
    fn cut(&mut self, rings: &[Section], corners: usize, first: usize, first_face: usize, descends: bool) {
        let (strips, on_rings) = (corners / 2, rings.len() * corners);
        // Seen from outside, the pattern is upright and not mirrored.
        let upright = Uv::new(1.0, if descends { 1.0 } else { -1.0 });
        for seam in [corners / 4, corners / 4 + strips] {
            let vertex = |ring: usize, step: usize| first + ring * corners + (seam + step) % corners;
            let panel = (0..rings.len()).flat_map(|ring| (0..=strips).map(move |step| vertex(ring, step)));
            let places = lay_flat(&Vec::from_iter(panel.map(|at| self.mesh.vertices[at].position)), strips + 1);
            // Each panel comes from another part of the cloth.
            let (sin, cos) = (self.fold_phase + (first + seam) as f32).sin_cos();
            let place = |vertex: u32| {
                let index = vertex as usize - first;
                let on_panel = if index < on_rings {
                    places[index / corners * (strips + 1) + (index + corners - seam) % corners].component_mul(&upright)
                } else {
                    let cap = if index - on_rings <= corners { rings[0] } else { rings[rings.len() - 1] };
                    let outward = self.mesh.vertices[vertex as usize].position - cap.centre;
                    Uv::new(outward.dot(&cap.across.normalize()), outward.dot(&cap.forward.normalize()))
                };
                on_panel + Uv::new(cos, sin)
            };
            // A strip has two faces between any two rings, and one on each cap.
            for strip in (seam..seam + strips).map(|strip| first_face + strip % corners * 2 * rings.len()) {
                let faces = strip..strip + 2 * rings.len();
                self.cuts.extend(faces.map(|face| Cut { face, places: self.mesh.faces[face].corners.map(place) }));
            }
        }
    }

    fn push(&mut self, position: Point, shade: f32) -> u32 {
        self.mesh.vertices.push(Vertex { position, ..Vertex::default() });
        self.shades.push(shade);
        self.shades.len() as u32 - 1
    }
}

impl Cover {
    /// How far the surface sinks in at an angle around a ring: a few uneven, narrow valleys.
    fn fold_depth_m(&self, angle: f32, ring: f32, phase: f32) -> f32 {
        if self.folds_m == 0.0 {
            return 0.0;
        }
        let (around, along) = if self.hanging { (5.0, 0.12) } else { (2.0, 1.25) };
        let wander = (angle - 0.37 * along * ring + 2.0 * phase).sin();
        let wave = 0.5 + 0.5 * (around * angle + along * ring + 2.2 * wander + phase).sin();
        self.folds_m * wave * wave * (0.7 + 0.3 * wander)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loft_is_closed_and_faces_outwards_whichever_way_it_runs() {
        for step in [0.5, -0.5] {
            let bone = Isometry3::new(Vector::new(1.0, 2.0, 3.0), Vector::new(0.3, -0.8, 0.5));
            let sections = [0.0, step, 2.0 * step].map(|y| Section::on(&bone, [y, 0.2, 0.1, 0.0]));
            let mut surfaces = Surfaces::new(0.0);
            surfaces.loft_all(&sections, Part::Skin);
            let mesh = &surfaces.mesh;
            let cone = |face: &Face| mesh.area_vector(face).dot(&face.pick(&mesh.vertices)[0].position.coords) / 3.0;
            let volume: f32 = mesh.faces.iter().map(cone).sum();
            let prism = 0.2 * 0.1 * CORNERS.0 as f32 / 2.0 * (TAU / CORNERS.0 as f32).sin();
            assert!((volume - prism).abs() < 1e-4, "{volume} is not {prism}");
        }
    }
}

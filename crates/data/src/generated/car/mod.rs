//! The built-in car: a four-door saloon, 4.5 m long, with its nose towards +x.
//!
//! `shell` is one smooth surface. `details` cuts windows, lamps and wheel arches out of it, and
//! `fittings` adds what stands apart. Only the right half (z > 0) is described, and then mirrored.

mod details;
mod fittings;
mod shell;

use std::collections::HashMap;

use camouflage_render::{Face, Material, Mesh, Point, Uv, Vector, Vertex};

/// Where the axles are along the car.
const AXLES_X: [f32; 2] = [1.38, -1.33];
const WHEEL_RADIUS: f32 = 0.335;
const ARCH_RADIUS: f32 = 0.385;
/// The length of surface that the texture's side spans.
const ATLAS_M: f32 = 6.0;

/// What a part is made of.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Finish {
    Paint,
    Glass,
    /// Glass is opaque, so what would show through it is drawn on it.
    GlassOverSeats,
    Trim,
    Underside,
    Rubber,
    Alloy,
    Headlamp,
    TailLamp,
    Indicator,
    Plate,
}

/// The materials, in the order of [`Finish`].
fn materials() -> Vec<Material> {
    vec![
        Material::plain("paint", [0.74, 0.76, 0.78], 0.6),
        Material::plain("glass", [0.07, 0.1, 0.11], 1.0),
        Material::plain("glass_over_seats", [0.24, 0.28, 0.29], 1.0),
        Material::plain("trim", [0.06, 0.06, 0.065], 0.25),
        Material::plain("underside", [0.04, 0.04, 0.04], 0.0),
        Material::plain("rubber", [0.14, 0.14, 0.145], 0.08),
        Material::plain("alloy", [0.85, 0.86, 0.88], 0.7),
        Material::plain("headlamp", [0.82, 0.86, 0.9], 1.0),
        Material::plain("tail_lamp", [0.75, 0.05, 0.05], 0.9),
        Material::plain("indicator", [0.95, 0.55, 0.12], 0.8),
        Material::plain("plate", [0.93, 0.93, 0.9], 0.2),
    ]
}

pub(crate) fn build() -> Mesh {
    let mut car = Builder::default();
    let details = details::all();
    for triangle in shell::triangles() {
        let [a, b, c] = triangle;
        let outward = (b - a).cross(&(c - a));
        let base = if outward.y < -outward.xz().abs().max() { Finish::Underside } else { Finish::Paint };
        for (polygon, finish) in details::cut(&details, triangle.to_vec(), base) {
            let corners: Vec<_> = polygon.into_iter().map(|point| (point, shell::normal(point))).collect();
            car.add(&corners, finish, outward);
        }
    }
    fittings::add(&mut car);
    Mesh { name: "the built-in car".into(), vertices: car.vertices, faces: car.faces, materials: materials() }
}

/// The atlas shows the body from five sides, all at one scale. A face goes to the side that it is
/// turned to most, and from there nothing of the body hides it, so no two faces overlap.
fn atlas_uv(at: Point, outward: Vector) -> Uv {
    let in_metres = match (outward.iamax(), outward[outward.iamax()] > 0.0) {
        (0, true) => Uv::new(4.2 - at.z, 6.1 - at.y),
        (0, false) => Uv::new(1.8 + at.z, 6.1 - at.y),
        (1, _) => Uv::new(3.0 + at.x, 2.35 + at.z),
        (_, true) => Uv::new(3.0 + at.x, 4.8 - at.y),
        (_, false) => Uv::new(3.0 + at.x, at.y - 0.1),
    };
    in_metres / ATLAS_M
}

#[derive(Default)]
struct Builder {
    vertices: Vec<Vertex>,
    faces: Vec<Face>,
    known: HashMap<[u32; 8], u32>,
}

impl Builder {
    /// Adds a convex polygon of (position, normal) corners, and its mirror image.
    fn add(&mut self, corners: &[(Point, Vector)], finish: Finish, outward: Vector) {
        for side in [1.0, -1.0] {
            let mirror = |vector: Vector| Vector::new(vector.x, vector.y, side * vector.z);
            let vertex = |index: usize| {
                let position = Point::from(mirror(corners[index].0.coords));
                let uv = if finish == Finish::Paint { atlas_uv(position, mirror(outward)) } else { Uv::zeros() };
                Vertex { position, normal: mirror(corners[index].1), uv }
            };
            for last in 2..corners.len() {
                let [a, b, c] = [0, last - 1, last].map(vertex);
                let area = (b.position - a.position).cross(&(c.position - a.position));
                if area.norm() > 1e-9 {
                    let anticlockwise = if area.dot(&mirror(outward)) > 0.0 { [a, b, c] } else { [a, c, b] };
                    let corners = anticlockwise.map(|vertex| self.index(vertex));
                    self.faces.push(Face { corners, material: finish as u32 });
                }
            }
        }
    }

    fn index(&mut self, vertex: Vertex) -> u32 {
        let Vertex { position: p, normal: n, uv } = vertex;
        *self.known.entry([p.x, p.y, p.z, n.x, n.y, n.z, uv.x, uv.y].map(f32::to_bits)).or_insert_with(|| {
            self.vertices.push(vertex);
            self.vertices.len() as u32 - 1
        })
    }
}

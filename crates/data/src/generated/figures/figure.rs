//! One whole person, posed and dressed.

use std::f32::consts::TAU;

use camouflage_render::{Mesh, Vector, Vertex};
use rand::Rng;

use super::loft::{Cut, Surfaces};
use super::looks::{Bottom, Looks};
use super::posture::Posture;
use super::skeleton::{HEIGHT_M, Skeleton, turn};
use super::{body, head};

pub struct Figure {
    /// The UVs of its garments are places on the cloth, in metres.
    pub mesh: Mesh,
    /// For each vertex, the share of its colour that folds and hems leave.
    pub shades: Vec<f32>,
}

/// A random person who stands on the ground at the origin, facing any way.
pub fn draw(rng: &mut impl Rng) -> Figure {
    let looks = Looks::draw(rng);
    let skeleton = Skeleton::new(&looks.build, &Posture::draw(looks.bottom != Bottom::Skirt, rng));
    let mut surfaces = Surfaces::new(rng.random_range(0.0..TAU));
    body::add(&mut surfaces, &skeleton, &looks);
    head::add(&mut surfaces, &skeleton.head, looks.hair);

    let mut mesh = Mesh { name: "figure".into(), materials: looks.materials, ..surfaces.mesh };
    let lift = Vector::y() * -mesh.bounds().0.y;
    let heading = turn([0.0, rng.random_range(0.0..360.0), 0.0]);
    let scale = looks.build.height_m / HEIGHT_M;
    for vertex in &mut mesh.vertices {
        vertex.position = heading * (vertex.position + lift) * scale;
    }
    mesh.fill_in_normals();
    let mut figure = Figure { mesh, shades: surfaces.shades };
    figure.sew(&surfaces.cuts, scale);
    figure
}

impl Figure {
    /// Gives the garments their UVs. A vertex on a seam needs two, and is doubled only now that it has its normal,
    /// so that the seam does not show in the light.
    fn sew(&mut self, cuts: &[Cut], scale: f32) {
        let Self { mesh: Mesh { vertices, faces, .. }, shades } = self;
        let mut is_sewn = vec![false; vertices.len()];
        for cut in cuts {
            for (corner, place) in faces[cut.face].corners.iter_mut().zip(cut.places) {
                let index = *corner as usize;
                let vertex = Vertex { uv: place * scale, ..vertices[index] };
                if !std::mem::replace(&mut is_sewn[index], true) {
                    vertices[index] = vertex;
                } else if vertices[index].uv != vertex.uv {
                    *corner = vertices.len() as u32;
                    vertices.push(vertex);
                    shades.push(shades[index]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::super::looks::Part;
    use super::*;

    #[test]
    fn the_cloth_has_the_area_of_the_garments_and_most_of_it_is_hardly_stretched() {
        let rng = &mut ChaCha8Rng::seed_from_u64(2);
        for _ in 0..20 {
            let mesh = draw(rng).mesh;
            let (mut worn, mut cut, mut true_to_size) = (0.0, 0.0, 0.0);
            for face in mesh.faces.iter().filter(|face| Part::is_garment(face.material)) {
                let ([a, b, c], area) = (face.pick(&mesh.vertices), mesh.area_vector(face).norm());
                let stretches =
                    [(a, b), (b, c), (c, a)].map(|(a, b)| (a.position - b.position).norm() / (a.uv - b.uv).norm());
                worn += area;
                cut += (b.uv - a.uv).perp(&(c.uv - a.uv)).abs() / 2.0;
                true_to_size += area * f32::from(stretches.iter().all(|stretch| (0.8..1.25).contains(stretch)));
            }
            assert!((cut / worn - 1.0).abs() < 0.02 && true_to_size > 0.7 * worn, "{cut}, {true_to_size} of {worn}");
        }
    }

    #[test]
    fn people_stand_on_their_soles_and_are_of_human_height() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        for _ in 0..200 {
            let mesh = draw(rng).mesh;
            let heights = |part: Part| {
                let faces = mesh.faces.iter().filter(move |face| face.material == part as u32);
                faces.flat_map(|face| face.pick(&mesh.vertices)).map(|vertex| vertex.position.y)
            };
            let lowest = heights(Part::Sole).chain(heights(Part::Shoe)).fold(f32::INFINITY, f32::min);
            let crown = heights(Part::Hair).fold(0.0, f32::max);
            assert!(lowest.abs() < 1e-4, "the shoes are at {lowest} m");
            assert!((1.35..2.05).contains(&crown), "the crown is at {crown} m");
        }
    }
}

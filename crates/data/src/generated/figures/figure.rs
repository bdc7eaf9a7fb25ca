//! One whole person, posed and dressed.

use std::f32::consts::TAU;

use camouflage_render::{Mesh, Vector};
use rand::Rng;

use super::loft::Surfaces;
use super::looks::{Bottom, Looks};
use super::posture::Posture;
use super::skeleton::{HEIGHT_M, Skeleton, turn};
use super::{body, head};

/// A random person who stands on the ground at the origin, facing any way, and the shade of each vertex.
pub fn draw(rng: &mut impl Rng) -> (Mesh, Vec<f32>) {
    let looks = Looks::draw(rng);
    let skeleton = Skeleton::new(&looks.build, &Posture::draw(looks.bottom != Bottom::Skirt, rng));
    let mut surfaces = Surfaces::new(rng.random_range(0.0..TAU));
    body::add(&mut surfaces, &skeleton, &looks);
    head::add(&mut surfaces, &skeleton.head, looks.hair);

    let mut mesh = Mesh { name: "figure".into(), materials: looks.materials, ..surfaces.mesh };
    let lift = Vector::y() * -mesh.bounds().0.y;
    let heading = turn([0.0, rng.random_range(0.0..360.0), 0.0]);
    for vertex in &mut mesh.vertices {
        vertex.position = heading * (vertex.position + lift) * (looks.build.height_m / HEIGHT_M);
    }
    mesh.fill_in_normals();
    (mesh, surfaces.shades)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::super::looks::Part;
    use super::*;

    #[test]
    fn people_stand_on_their_soles_and_are_of_human_height() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        for _ in 0..200 {
            let (mesh, _) = draw(rng);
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

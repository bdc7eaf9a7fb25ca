//! The head, with its face and hair. Sections are given as in [`Section::on`].

use super::loft::{Cover, Section, Surfaces};
use super::looks::{Hair, Part};
use super::skeleton::{Bone, at, turn};

/// From the chin to the crown.
const SKULL: [[f32; 4]; 7] = [
    [-0.116, 0.018, 0.018, 0.062],
    [-0.094, 0.048, 0.054, 0.036],
    [-0.05, 0.066, 0.084, 0.011],
    [0.0, 0.074, 0.094, -0.002],
    [0.05, 0.074, 0.095, -0.003],
    [0.09, 0.054, 0.072, -0.006],
    [0.11, 0.014, 0.02, -0.008],
];

pub fn add(surfaces: &mut Surfaces, head: &Bone, hair: Hair) {
    surfaces.loft_all(&SKULL.map(|section| Section::on(head, section)), Part::Skin);
    add_face(surfaces, head);
    add_hair(surfaces, head, hair);
}

fn add_face(surfaces: &mut Surfaces, head: &Bone) {
    let nose = [[0.018, 0.006, 0.006, 0.086], [-0.028, 0.014, 0.02, 0.096], [-0.042, 0.016, 0.012, 0.092]];
    surfaces.loft_all(&nose.map(|section| Section::on(head, section)), Part::Skin);
    surfaces.ellipsoid(head, [0.0, -0.066, 0.086], [0.025, 0.008, 0.012], Part::Lips);
    for side in [-1.0, 1.0] {
        let eye = head * at(side * 0.031, 0.003, 0.081) * turn([0.0, side * 26.0, 0.0]);
        surfaces.ellipsoid(&eye, [0.0; 3], [0.017, 0.008, 0.007], Part::EyeWhite);
        surfaces.ellipsoid(&eye, [0.0, 0.001, 0.003], [0.01, 0.008, 0.007], Part::Iris);
        surfaces.ellipsoid(&eye, [side * 0.002, 0.021, 0.002], [0.023, 0.005, 0.007], Part::Hair);
        surfaces.ellipsoid(head, [side * 0.076, -0.01, -0.006], [0.01, 0.031, 0.018], Part::Skin);
    }
}

fn add_hair(surfaces: &mut Surfaces, head: &Bone, hair: Hair) {
    let strands = Cover { folds_m: 0.007, hanging: true, ..Part::Hair.into() };
    // A cap that is tipped back, so that its rim runs from the forehead over the ears to the nape.
    let tipped = head * at(0.0, 0.012, -0.008) * turn([-38.0, 0.0, 0.0]);
    let cap = [
        [-0.008, 0.069, 0.092, 0.0],
        [0.03, 0.077, 0.101, 0.004],
        [0.072, 0.06, 0.08, 0.008],
        [0.1, 0.016, 0.022, 0.008],
    ];
    let depth_m = if hair == Hair::Cropped { 0.005 } else { 0.012 };
    let grown = |[y, width, depth, z]: [f32; 4]| [y * (1.0 + 10.0 * depth_m), width + depth_m, depth + depth_m, z];
    surfaces.loft_all(&cap.map(|section| Section::on(&tipped, grown(section))), strands);

    // The back of the head, down to the nape.
    surfaces.ellipsoid(head, [0.0, -0.005, -0.042], [0.066 + depth_m / 2.0, 0.08, 0.06 + depth_m / 2.0], Part::Hair);

    let mut hang = |sections: &[[f32; 4]]| {
        surfaces.loft_all(&sections.iter().map(|&section| Section::on(head, section)).collect::<Vec<_>>(), strands)
    };
    let crown = [0.07, 0.07, 0.075, -0.02];
    match hair {
        Hair::Cropped | Hair::Short => {}
        Hair::Bob => {
            hang(&[crown, [0.0, 0.094, 0.088, -0.028], [-0.07, 0.096, 0.08, -0.03], [-0.115, 0.08, 0.06, -0.034]])
        }
        Hair::Long => hang(&[
            crown,
            [0.0, 0.093, 0.088, -0.028],
            [-0.1, 0.096, 0.068, -0.048],
            [-0.2, 0.104, 0.05, -0.08],
            [-0.31, 0.07, 0.022, -0.118],
        ]),
        Hair::Ponytail => hang(&[
            [0.06, 0.016, 0.016, -0.1],
            [0.02, 0.03, 0.03, -0.135],
            [-0.08, 0.03, 0.027, -0.145],
            [-0.19, 0.01, 0.01, -0.135],
        ]),
        Hair::Bun => surfaces.ellipsoid(head, [0.0, 0.07, -0.108], [0.044; 3], Part::Hair),
    }
}

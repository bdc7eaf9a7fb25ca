//! The trunk and limbs, and the clothes on them. Skin is left out where cloth covers it.
//!
//! Sections are given as in [`Section::on`], and a place along a body part counts its sections.

use camouflage_render::Vector;

use super::loft::{Cover, Section, Surfaces};
use super::looks::{Bottom, Build, Looks, Part, Top};
use super::skeleton::{Chain, Skeleton, at, turn};

/// Places along the trunk, from the crotch up.
const HIPS: f32 = 2.0;
const BELT: f32 = 3.0;
const WAIST: f32 = 4.0;
const COLLAR: f32 = 9.0;
const NAPE: f32 = 11.0;
/// Places along a limb, from the trunk outwards.
const ELBOW: f32 = 4.0;
const WRIST: f32 = 7.0;
const KNEE: f32 = 4.0;
const ANKLE: f32 = 8.0;

pub fn add(surfaces: &mut Surfaces, skeleton: &Skeleton, looks: &Looks) {
    let trunk = trunk(skeleton, &looks.build);
    let arms = skeleton.arms.each_ref().map(|bones| arm(bones, &looks.build));
    let legs = skeleton.legs.each_ref().map(|bones| leg(bones, &looks.build));
    surfaces.loft(&trunk, COLLAR - 0.5..NAPE, Part::Skin);
    add_top(surfaces, &trunk, &arms, looks);
    match looks.bottom {
        Bottom::Trousers => add_trousers(surfaces, &trunk, &legs, ANKLE - 0.1, looks.looseness),
        Bottom::Shorts => add_trousers(surfaces, &trunk, &legs, KNEE - 1.4 + looks.looseness, looks.looseness),
        Bottom::Skirt => add_skirt(surfaces, &trunk, &legs, looks.looseness),
    }
    skeleton.arms.iter().for_each(|arm| add_hand(surfaces, arm));
    skeleton.legs.iter().for_each(|leg| add_shoe(surfaces, leg));
}

fn trunk(skeleton: &Skeleton, build: &Build) -> Vec<Section> {
    let Build { shoulders, bust, waist, hips, .. } = *build;
    let [low, middle, chest] = &skeleton.spine;
    let (belt, ribs) = ((hips + waist) / 2.0, (waist + shoulders) / 2.0);
    // The neck leans forwards, which makes a neckline lower in front.
    let neck = &(chest * at(0.0, 0.565, -0.016) * turn([20.0, 0.0, 0.0]));
    let sections = [
        (low, [-0.095, 0.07 * hips, 0.05, -0.005]),
        (low, [-0.04, 0.155 * hips, 0.098 * hips, -0.012]),
        (low, [0.035, 0.166 * hips, 0.11 * hips, -0.014]),
        (low, [0.115, 0.152 * belt, 0.102 * belt, -0.002]),
        (middle, [0.195, 0.14 * waist, 0.1 * waist, 0.008]),
        (chest, [0.29, 0.148 * ribs, 0.104 * (waist + bust) / 2.0, 0.01]),
        (chest, [0.38, 0.16 * shoulders, 0.112 * bust, 0.012 + 0.1 * (bust - shoulders)]),
        (chest, [0.455, 0.176 * shoulders, 0.096 * shoulders, 0.0]),
        (chest, [0.512, 0.158 * shoulders, 0.066, -0.014]),
        (neck, [0.0, 0.066, 0.06, 0.0]),
        (neck, [0.03, 0.052 * shoulders, 0.053, 0.0]),
        (&skeleton.head, [-0.04, 0.052 * shoulders, 0.054, -0.016]),
    ];
    sections.map(|(bone, section)| Section::on(bone, section)).into()
}

fn arm(bones: &Chain, build: &Build) -> Vec<Section> {
    let sections = [
        (&bones.upper, [0.03, 0.008, 0.012]),
        (&bones.upper, [-0.002, 0.039, 0.047]),
        (&bones.upper, [-0.08, 0.046, 0.052]),
        (&bones.upper, [-0.19, 0.04, 0.046]),
        (&bones.joint, [0.0, 0.036, 0.038]),
        (&bones.lower, [-0.075, 0.038, 0.041]),
        (&bones.lower, [-0.17, 0.027, 0.032]),
        (&bones.lower, [-0.255, 0.02, 0.027]),
    ];
    sections.map(|(bone, [y, width, depth])| Section::on(bone, [y, width * build.arms, depth * build.arms, 0.0])).into()
}

fn leg(bones: &Chain, build: &Build) -> Vec<Section> {
    let sections = [
        (&bones.upper, [0.07, 0.066, 0.075, -0.008]),
        (&bones.upper, [-0.045, 0.084, 0.096, -0.012]),
        (&bones.upper, [-0.18, 0.076, 0.083, 0.004]),
        (&bones.upper, [-0.32, 0.06, 0.065, 0.004]),
        (&bones.joint, [0.0, 0.05, 0.054, 0.002]),
        (&bones.lower, [-0.11, 0.053, 0.058, -0.012]),
        (&bones.lower, [-0.22, 0.044, 0.047, -0.01]),
        (&bones.lower, [-0.32, 0.031, 0.034, -0.004]),
        (&bones.lower, [-0.42, 0.029, 0.034, 0.0]),
    ];
    sections
        .map(|(bone, [y, width, depth, z])| Section::on(bone, [y, width * build.legs, depth * build.legs, z]))
        .into()
}

fn add_top(surfaces: &mut Surfaces, trunk: &[Section], arms: &[Vec<Section>; 2], looks: &Looks) {
    let jacket = looks.top == Top::Jacket;
    let ease_m = 0.006 + 0.006 * looks.looseness + if jacket { 0.007 } else { 0.0 };
    let cloth = Cover { folds_m: 0.008, ..Part::Top.into() };
    let hem = if looks.bottom == Bottom::Skirt { BELT + 0.6 } else { HIPS + 0.7 - 0.9 * looks.looseness };
    // The hem stands clear of the waistband, and the shoulders carry the cloth.
    let eased = |(place, section): (usize, &Section)| {
        section.loosened(if place as f32 <= WAIST { ease_m + 0.011 } else { ease_m }, 0.0)
    };
    let bodice: Vec<_> = trunk.iter().enumerate().map(eased).collect();
    if jacket {
        surfaces.loft(&bodice, hem - 0.5..COLLAR + 0.7, Cover { front: Part::Shirt, ..cloth });
    } else {
        surfaces.loft(&bodice, hem..COLLAR - 0.1, cloth);
    }
    let cuff = if looks.top == Top::ShortSleeves { ELBOW - 1.5 + 0.8 * looks.looseness } else { WRIST - 0.2 };
    for arm in arms {
        surfaces.loft(&loosened(arm, ease_m, 0.0), 0.0..cuff, cloth);
        surfaces.loft(arm, cuff - 0.3..WRIST, Part::Skin);
    }
}

fn add_trousers(surfaces: &mut Surfaces, trunk: &[Section], legs: &[Vec<Section>; 2], hem: f32, looseness: f32) {
    let cloth = Cover { folds_m: 0.009, ..Part::Bottom.into() };
    surfaces.loft(&loosened(trunk, 0.006, 0.0), 0.0..BELT + 0.3, cloth);
    for leg in legs {
        let mut trouser = loosened(leg, 0.008 + 0.006 * looseness, 0.044 + 0.022 * looseness);
        trouser[..2].copy_from_slice(&loosened(&leg[..2], 0.004, 0.0));
        surfaces.loft(&trouser, 0.0..hem, cloth);
        surfaces.loft(leg, hem - 0.3..ANKLE, Part::Skin);
    }
}

fn add_skirt(surfaces: &mut Surfaces, trunk: &[Section], legs: &[Vec<Section>; 2], looseness: f32) {
    let hem = KNEE - 1.0 + 2.2 * looseness;
    let mut skirt = loosened(&[WAIST, BELT, HIPS].map(|place| trunk[place as usize]), 0.012, 0.0);
    for step in 1..=4 {
        // Each ring goes around both legs, and is no narrower than the one above.
        let [left, right] = legs.each_ref().map(|leg| Section::along(leg, 0.6 + (hem - 0.6) * step as f32 / 4.0));
        let (apart, above) = ((left.centre - right.centre).abs() / 2.0, skirt[skirt.len() - 1]);
        let radius_m = left.forward.norm() + 0.02;
        skirt.push(Section {
            centre: nalgebra::center(&left.centre, &right.centre),
            across: Vector::x() * (apart.x + radius_m + 0.3 * apart.z).max(above.across.norm() + 0.012 * looseness),
            forward: Vector::z() * (1.35 * apart.z + radius_m).max(above.forward.norm() + 0.012 * looseness),
        });
    }
    surfaces.loft_all(&skirt, Cover { folds_m: 0.011, hanging: true, ..Part::Bottom.into() });
    legs.iter().for_each(|leg| surfaces.loft(leg, hem - 0.8..ANKLE, Part::Skin));
}

/// A relaxed hand, with its palm towards the body and its thumb in front.
fn add_hand(surfaces: &mut Surfaces, arm: &Chain) {
    let palm = [[0.01, 0.019, 0.025, 0.0], [-0.045, 0.021, 0.04, 0.003], [-0.098, 0.013, 0.04, 0.002]];
    surfaces.loft_all(&palm.map(|section| Section::on(&arm.tip, section)), Part::Skin);
    let curl = |degrees: f32| turn([0.0, 0.0, -arm.side * degrees]);
    for (z, length_m) in [(-0.028, 0.04), (-0.009, 0.049), (0.011, 0.052), (0.031, 0.048)] {
        let knuckle = arm.tip * at(0.0, -0.088, z) * curl(22.0) * turn([-150.0 * z, 0.0, 0.0]);
        surfaces.ellipsoid(&knuckle, [0.0, -0.035, 0.0], [0.011, length_m, 0.012], Part::Skin);
    }
    let thumb = arm.tip * at(0.0, -0.025, 0.022) * curl(20.0) * turn([-32.0, 0.0, 0.0]);
    surfaces.ellipsoid(&thumb, [0.0, -0.04, 0.0], [0.013, 0.052, 0.014], Part::Skin);
}

/// A shoe, in level slices from the sole up to the ankle.
fn add_shoe(surfaces: &mut Surfaces, leg: &Chain) {
    let slices = [
        [-0.08, 0.048, 0.126, 0.06],
        [-0.058, 0.05, 0.128, 0.06],
        [-0.03, 0.044, 0.11, 0.044],
        [-0.008, 0.039, 0.072, 0.014],
        [0.014, 0.036, 0.048, 0.0],
    ];
    let shoe = slices.map(|section| Section::on(&leg.tip, section));
    surfaces.loft(&shoe, 0.0..0.8, Part::Sole);
    surfaces.loft(&shoe, 0.8..4.0, Part::Shoe);
}

fn loosened(sections: &[Section], ease_m: f32, least_radius_m: f32) -> Vec<Section> {
    sections.iter().map(|section| section.loosened(ease_m, least_radius_m)).collect()
}

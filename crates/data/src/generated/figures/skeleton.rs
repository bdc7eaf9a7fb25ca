//! Where a posture puts each bone.
//!
//! The body faces +z, with its left at +x and its hip joints at y = 0. Lengths are those of a person
//! of [`HEIGHT_M`]; the finished mesh is scaled.

use camouflage_render::Vector;
use nalgebra::{Isometry3, UnitQuaternion};

use super::looks::Build;
use super::posture::{Limb, Posture};

pub const HEIGHT_M: f32 = 1.75;
/// The height of the waist, where the spine bends, above the hip joints.
const WAIST_M: f32 = 0.18;

/// The frame of a bone. A limb's bones start at their joint and run along -y.
pub type Bone = Isometry3<f32>;

/// The bones of an arm or a leg.
pub struct Chain {
    /// 1 on the left, -1 on the right.
    pub side: f32,
    pub upper: Bone,
    /// At the elbow or the knee, turned halfway between its neighbours.
    pub joint: Bone,
    pub lower: Bone,
    /// The hand, or the foot, whose toes point along +z.
    pub tip: Bone,
}

pub struct Skeleton {
    /// The lower back, the middle of the back and the chest. At rest each is the body's own frame.
    pub spine: [Bone; 3],
    /// Centred between the ears.
    pub head: Bone,
    pub arms: [Chain; 2],
    pub legs: [Chain; 2],
}

impl Skeleton {
    pub fn new(build: &Build, posture: &Posture) -> Self {
        let bent = |share: f32| at(0.0, WAIST_M, 0.0) * turn(posture.chest.map(|a| a * share)) * at(0.0, -WAIST_M, 0.0);
        let spine = [0.0, 0.5, 1.0].map(bent);
        let head = spine[2] * at(0.0, 0.642, -0.002) * turn(posture.head) * at(0.0, 0.06, 0.015);
        let sides = [(0, 1.0), (1, -1.0)];
        let arms = sides.map(|(index, side)| {
            let shoulder = spine[2] * at(side * 0.168 * build.shoulders, 0.472, -0.012);
            let arm = posture.arms[index];
            let mut chain = Chain::new(shoulder, side, Limb { bend: -arm.bend, ..arm }, [0.28, 0.25]);
            chain.tip *= turn([0.0, 0.0, side * arm.tip]);
            chain
        });
        let legs = sides.map(|(index, side)| {
            let leg = posture.legs[index];
            let mut chain = Chain::new(at(side * 0.084 * build.hips, 0.0, 0.0), side, leg, [0.425, 0.415]);
            chain.tip.rotation = turn([leg.tip, side * leg.twist, 0.0]);
            chain
        });
        Self { spine, head, arms, legs }
    }
}

impl Chain {
    /// A limb whose lower bone bends backwards, as at a knee.
    fn new(root: Bone, side: f32, limb: Limb, [upper_m, lower_m]: [f32; 2]) -> Self {
        let swing = turn([0.0, 0.0, side * limb.outward]) * turn([-limb.forward, 0.0, 0.0]);
        let upper = root * swing * turn([0.0, side * limb.twist, 0.0]);
        let [joint, lower] =
            [0.5, 1.0].map(|share| upper * at(0.0, -upper_m, 0.0) * turn([share * limb.bend, 0.0, 0.0]));
        Self { side, upper, joint, lower, tip: lower * at(0.0, -lower_m, 0.0) }
    }
}

pub fn at(x: f32, y: f32, z: f32) -> Bone {
    Bone::translation(x, y, z)
}

/// The rotation by these degrees about x, then y, then z.
pub fn turn(degrees: [f32; 3]) -> UnitQuaternion<f32> {
    let radians = Vector::from(degrees).map(f32::to_radians);
    UnitQuaternion::from_euler_angles(radians.x, radians.y, radians.z)
}

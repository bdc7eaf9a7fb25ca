//! What a person is doing, as joint angles in degrees.

use rand::Rng;

/// A leg's forward swing, its knee's bend and its toes' dip, at each eighth of a stride from heel strike.
type Gait = [[f32; 3]; 8];

#[rustfmt::skip]
const WALK: Gait = [
    [21.0, 3.0, -16.0], [17.0, 16.0, 0.0], [4.0, 8.0, 0.0], [-9.0, 4.0, 3.0],
    [-16.0, 10.0, 22.0], [-5.0, 42.0, 55.0], [20.0, 58.0, 28.0], [25.0, 22.0, -5.0],
];
#[rustfmt::skip]
const RUN: Gait = [
    [30.0, 18.0, -5.0], [24.0, 40.0, 0.0], [0.0, 25.0, 15.0], [-20.0, 18.0, 55.0],
    [-12.0, 70.0, 95.0], [15.0, 100.0, 85.0], [45.0, 85.0, 35.0], [45.0, 40.0, 0.0],
];

/// An arm or a leg. With all angles 0 it hangs straight down.
#[derive(Clone, Copy)]
pub struct Limb {
    pub forward: f32,
    pub outward: f32,
    /// About its own length, turning its front outwards.
    pub twist: f32,
    /// At the elbow or the knee.
    pub bend: f32,
    /// The wrist's outward bend, or how far the toes dip below level.
    pub tip: f32,
}

/// The angles of a whole body. Pairs are left, then right.
pub struct Posture {
    pub arms: [Limb; 2],
    pub legs: [Limb; 2],
    /// The chest's forward lean, its turn to the left and its tilt to the right.
    pub chest: [f32; 3],
    /// The same for the head, on the chest.
    pub head: [f32; 3],
}

impl Posture {
    pub fn draw(may_run: bool, rng: &mut impl Rng) -> Self {
        let mut posture = match rng.random_range(0..10) {
            0..4 => Self::standing(rng),
            4 if may_run => Self::running(rng),
            _ => Self::walking(rng),
        };
        posture.head = [rng.random_range(-6.0..8.0), rng.random_range(-28.0..28.0), rng.random_range(-4.0..4.0)];
        if rng.random() {
            posture.mirror();
        }
        posture
    }

    fn standing(rng: &mut impl Rng) -> Self {
        let (outward, twist) = (rng.random_range(-0.5..5.0), rng.random_range(4.0..16.0));
        let straight = Limb { forward: 0.0, outward, twist, bend: 3.0, tip: 0.0 };
        let ease = rng.random::<f32>();
        let eased = Limb { forward: 13.0 * ease, bend: 3.0 + 12.0 * ease, twist: twist + 12.0 * ease, ..straight };

        let [hanging, other] = [(); 2].map(|()| Limb::hanging_arm(rng));
        let on_hip = Limb { forward: -22.0, outward: 42.0, twist: -68.0, bend: 92.0, tip: 25.0 };
        let arms = match rng.random_range(0..10) {
            0 => [on_hip; 2],
            1 => [on_hip, hanging],
            2 => [24.0, 33.0].map(|forward| Limb { forward, outward: 6.0, twist: -72.0, bend: 98.0, tip: -15.0 }),
            3..7 => [Limb::gesturing_arm(rng), hanging],
            _ => [hanging, other],
        };
        let chest = [rng.random_range(-3.0..4.0), rng.random_range(-10.0..10.0), rng.random_range(-2.5..2.5)];
        Self { arms, legs: [straight, eased], chest, head: [0.0; 3] }
    }

    fn walking(rng: &mut impl Rng) -> Self {
        let (phase, vigour) = (rng.random::<f32>(), rng.random_range(0.75..1.05));
        let swing = vigour * (phase * std::f32::consts::TAU).cos();
        let mut arms = [-swing, swing].map(|swing| Limb {
            forward: 18.0 * swing - 4.0,
            bend: 22.0 + 12.0 * swing,
            ..Limb::hanging_arm(rng)
        });
        if rng.random_bool(0.15) {
            arms[0] = Limb::gesturing_arm(rng);
        }
        Self { arms, legs: stride(&WALK, phase, vigour), chest: [3.0, 7.0 * swing, 0.0], head: [0.0; 3] }
    }

    fn running(rng: &mut impl Rng) -> Self {
        let (phase, vigour) = (rng.random::<f32>(), rng.random_range(0.8..1.05));
        let swing = vigour * ((phase + 0.12) * std::f32::consts::TAU).cos();
        let arm = |swing: f32| Limb { forward: 34.0 * swing - 12.0, outward: 14.0, twist: -18.0, bend: 92.0, tip: 0.0 };
        let chest = [rng.random_range(7.0..14.0), 12.0 * swing, 0.0];
        Self { arms: [-swing, swing].map(arm), legs: stride(&RUN, phase, vigour), chest, head: [0.0; 3] }
    }

    fn mirror(&mut self) {
        self.arms.reverse();
        self.legs.reverse();
        self.chest = [self.chest[0], -self.chest[1], -self.chest[2]];
    }
}

impl Limb {
    fn hanging_arm(rng: &mut impl Rng) -> Self {
        let (forward, outward) = (rng.random_range(-8.0..3.0), rng.random_range(8.0..13.0));
        Self { forward, outward, twist: -15.0, bend: rng.random_range(10.0..28.0), tip: -6.0 }
    }

    /// An arm that waves, points, or is held out as in talking.
    fn gesturing_arm(rng: &mut impl Rng) -> Self {
        let mut between = |low: f32, high: f32| rng.random_range(low..high);
        let (forward, outward, twist, bend) = match between(0.0, 1.0) {
            ..0.4 => (20.0, between(55.0, 95.0), 80.0, between(70.0, 105.0)),
            ..0.6 => (between(55.0, 85.0), between(15.0, 50.0), 0.0, between(8.0, 25.0)),
            _ => (between(0.0, 20.0), 11.0, between(-35.0, 15.0), between(70.0, 115.0)),
        };
        Self { forward, outward, twist, bend, tip: 0.0 }
    }
}

/// Both legs, when the left one is `phase` (0 to 1) of the way through its stride.
fn stride(gait: &Gait, phase: f32, vigour: f32) -> [Limb; 2] {
    [phase, phase + 0.5].map(|phase| {
        let at = phase * gait.len() as f32;
        let [from, to] = [0, 1].map(|next| gait[(at as usize + next) % gait.len()]);
        let [forward, bend, tip] =
            [0, 1, 2].map(|joint| vigour * (from[joint] + (to[joint] - from[joint]) * at.fract()));
        Limb { forward, outward: -0.8, twist: 5.0, bend, tip }
    })
}

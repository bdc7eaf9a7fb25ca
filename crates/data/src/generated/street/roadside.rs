//! What stands beside the road: buildings, trees, bushes and lamp posts.

use camouflage_render::{Point, Rgb, Vector};
use rand::Rng;

use super::ground::Side;
use super::panel::{Finish, Panel, Windows};
use super::patterns::NOISE_SIDE;
use super::vary;

/// How far the street is lined, ahead of the car and behind it.
const STREET_HALF_LENGTH_M: f32 = 110.0;
/// Nothing stands this close to the line from the camera to the car, so the car is never hidden.
const CLEARANCE_M: f32 = 2.5;
/// The colour of a burning street lamp, and the width of its halo.
const LAMP: Rgb = Rgb::new(1.0, 0.9, 0.68);
const HALO_M: f32 = 2.6;

const WALLS: [[f32; 3]; 6] = [
    [0.62, 0.38, 0.3],
    [0.82, 0.76, 0.64],
    [0.86, 0.85, 0.82],
    [0.58, 0.59, 0.61],
    [0.72, 0.6, 0.46],
    [0.48, 0.34, 0.29],
];
const LEAVES: [[f32; 3]; 4] = [[0.24, 0.36, 0.15], [0.17, 0.28, 0.14], [0.33, 0.42, 0.17], [0.44, 0.4, 0.17]];

/// Something that stands on the ground, with the box that holds it.
pub struct Prop {
    kind: Kind,
    foot: Point,
    size: Vector,
    colour: Rgb,
    variant: f32,
}

enum Kind {
    Building(Windows),
    Tree,
    Bush,
    Post,
}

impl Prop {
    fn new(kind: Kind, x: f32, z: f32, size: Vector, rng: &mut impl Rng) -> Self {
        let colour = match kind {
            Kind::Building(_) => vary(&WALLS, rng),
            Kind::Tree | Kind::Bush => vary(&LEAVES, rng),
            Kind::Post => vary(&[[0.42, 0.44, 0.46]], rng),
        };
        Self { kind, foot: Point::new(x, 0.0, z), size, colour, variant: rng.random_range(0.0..NOISE_SIDE as f32) }
    }

    fn plant(kind: Kind, x: f32, z: f32, height_m: f32, rng: &mut impl Rng) -> Self {
        let width_m =
            height_m * if matches!(kind, Kind::Tree) { rng.random_range(0.6..0.9) } else { rng.random_range(1.2..2.2) };
        Self::new(kind, x, z, Vector::new(width_m, height_m, width_m), rng)
    }

    /// The distance over the ground from a point to the prop's box.
    fn distance_m(&self, from: Point) -> f32 {
        ((from - self.foot).abs() - self.size / 2.0).xz().map(|gap| gap.max(0.0)).norm()
    }

    fn blocks_view(&self, eye: Point) -> bool {
        (2..=10).any(|tenths| self.distance_m(eye * (tenths as f32 / 10.0)) < CLEARANCE_M * tenths.min(5) as f32 / 5.0)
    }

    /// The prop's panels, the foremost first. Plants and posts turn to face the camera.
    fn panels(&self, eye: Point, lamps_on: bool) -> Vec<Panel> {
        let panel = |centre: Point, across: Vector, up: Vector, [width_m, height_m]: [f32; 2], finish: Finish| Panel {
            origin: centre - (across * width_m + up * height_m) / 2.0,
            across,
            up,
            width_m,
            height_m,
            colour: self.colour,
            finish,
            variant: self.variant,
        };
        let (size, up) = (self.size, Vector::y());
        let at_height = |share: f32| self.foot + up * (share * size.y);
        let across = up.cross(&(eye - self.foot)).normalize();
        let crown = |centre: f32, height: f32| {
            let tilted = (eye - at_height(centre)).cross(&across).normalize();
            panel(at_height(centre), across, tilted, [size.x, height * size.y], Finish::Foliage)
        };
        match self.kind {
            Kind::Building(windows) => {
                let wall = |outward: Vector| {
                    let across = up.cross(&outward);
                    let centre = at_height(0.5) + outward.component_mul(&size) / 2.0;
                    panel(centre, across, up, [across.dot(&size).abs(), size.y], Finish::Facade(windows))
                };
                let roof = panel(at_height(1.0), Vector::x(), -Vector::z(), [size.x, size.z], Finish::Plain);
                let walls = [Vector::x(), -Vector::x(), Vector::z(), -Vector::z()].map(wall);
                walls.into_iter().chain([Panel { colour: Rgb::repeat(0.35), ..roof }]).collect()
            }
            Kind::Tree => {
                let trunk = panel(at_height(0.25), across, up, [0.05 * size.y, 0.5 * size.y], Finish::Plain);
                vec![crown(0.62, 0.85), Panel { colour: Rgb::new(0.27, 0.22, 0.17), ..trunk }]
            }
            Kind::Bush => vec![crown(0.35, 1.0)],
            Kind::Post => {
                let lamp = Panel { colour: LAMP, ..panel(at_height(1.0), across, up, [HALO_M; 2], Finish::Lamp) };
                let post = panel(at_height(0.5), across, up, [size.x, size.y], Finish::Plain);
                lamps_on.then_some(lamp).into_iter().chain([post]).collect()
            }
        }
    }
}

/// Lines both sides of the road, and closes the horizon with woods.
pub fn draw(sides: &[Side; 2], rng: &mut impl Rng) -> Vec<Prop> {
    let mut props = Vec::new();
    for side in sides {
        let verge_m = side.kerb_m + side.pavement_m;
        let built_up = side.pavement_m > 0.0 && rng.random_bool(0.8);
        if built_up {
            props.extend(buildings(side.sign, verge_m + rng.random_range(0.0..7.0), rng));
        } else {
            for x in places(4.0, rng) {
                let kind = if rng.random_bool(0.6) { Kind::Tree } else { Kind::Bush };
                let height_m =
                    if matches!(kind, Kind::Tree) { rng.random_range(5.0..12.0) } else { rng.random_range(1.0..3.0) };
                props.push(Prop::plant(kind, x, side.sign * (verge_m + rng.random_range(3.0..30.0)), height_m, rng));
            }
        }
        for x in places(rng.random_range(14.0..60.0), rng) {
            props.push(Prop::plant(Kind::Tree, x, side.sign * (side.kerb_m + 1.5), rng.random_range(5.0..8.0), rng));
        }
        for x in places(28.0, rng) {
            props.push(Prop::new(Kind::Post, x, side.sign * (side.kerb_m + 0.5), Vector::new(0.14, 7.0, 0.14), rng));
        }
    }
    for step in 0..72 {
        let (sin, cos) = (step as f32 * 5.0).to_radians().sin_cos();
        let radius = STREET_HALF_LENGTH_M * rng.random_range(1.1..1.4);
        props.push(Prop::plant(Kind::Bush, radius * cos, radius * sin, rng.random_range(9.0..18.0), rng));
    }
    props
}

/// Uneven places along the street, about `spacing_m` apart.
fn places(spacing_m: f32, rng: &mut impl Rng) -> Vec<f32> {
    let next = |x: &f32| Some(x + spacing_m * rng.random_range(0.5..1.5));
    std::iter::successors(Some(-STREET_HALF_LENGTH_M), next).skip(1).take_while(|&x| x < STREET_HALF_LENGTH_M).collect()
}

fn buildings(sign: f32, frontage_m: f32, rng: &mut impl Rng) -> Vec<Prop> {
    let most_storeys = rng.random_range(2..=6);
    let lots = places(15.0, rng);
    let build = |lot: &[f32]| {
        let gap_m = rng.random_range(-3.0..3.0f32).max(0.0);
        let storeys = rng.random_range(most_storeys / 2..=most_storeys);
        let size = Vector::new(lot[1] - lot[0] - gap_m, 3.0 * storeys as f32 + 0.7, 10.0);
        let spacing_m = size.x / (size.x / rng.random_range(2.0..3.5)).round();
        let windows = Windows {
            spacing_m,
            width_m: spacing_m * rng.random_range(0.35..0.75),
            height_m: rng.random_range(1.2..1.8),
        };
        let z = sign * (frontage_m + rng.random_range(0.0..1.5) + size.z / 2.0);
        Prop::new(Kind::Building(windows), (lot[0] + lot[1]) / 2.0, z, size, rng)
    };
    lots.windows(2).map(build).collect()
}

/// The panels of the props that leave the car in full view, from near to far.
pub fn panels(props: &[Prop], eye: Point, lamps_on: bool) -> impl Iterator<Item = Panel> {
    let mut standing: Vec<_> = props.iter().filter(|prop| !prop.blocks_view(eye)).collect();
    standing.sort_by(|a, b| a.distance_m(eye).total_cmp(&b.distance_m(eye)));
    standing.into_iter().flat_map(move |prop| prop.panels(eye, lamps_on))
}

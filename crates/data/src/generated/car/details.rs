//! Windows, lamps, the grille and the wheel arches: convex outlines stamped through the shell.

use std::f32::consts::TAU;

use camouflage_render::{Point, Vector};

use super::{ARCH_RADIUS, AXLES_X, Finish, WHEEL_RADIUS};

type Polygon = Vec<Point>;
type Outline = [[f32; 2]];

/// The points for which `normal · point <= limit`.
struct HalfSpace {
    normal: Vector,
    limit: f32,
}

impl HalfSpace {
    /// Above 0 for a point outside it.
    fn excess(&self, point: &Point) -> f32 {
        self.normal.dot(&point.coords) - self.limit
    }
}

/// A convex volume in which the shell has another finish, or a hole if it has none.
pub struct Detail {
    volume: Vec<HalfSpace>,
    finish: Option<Finish>,
}

impl Detail {
    /// An outline in the plane of two axes, pushed along the third wherever `within` allows.
    fn new(finish: Option<Finish>, outline: &Outline, [u, v]: [Vector; 2], within: HalfSpace) -> Self {
        let corners: Vec<Vector> = outline.iter().map(|&[a, b]| u * a + v * b).collect();
        let centre = corners.iter().sum::<Vector>() / corners.len() as f32;
        let sides = corners.iter().zip(corners.iter().cycle().skip(1)).map(|(from, to)| {
            let across = (to - from).cross(&u.cross(&v));
            let normal = across * across.dot(&(from - centre)).signum();
            HalfSpace { normal, limit: normal.dot(from) }
        });
        Self { volume: std::iter::once(within).chain(sides).collect(), finish }
    }
}

fn beyond(direction: Vector, distance: f32) -> HalfSpace {
    HalfSpace { normal: -direction, limit: -distance }
}

/// An outline of (x, y) points on the side.
fn side(finish: impl Into<Option<Finish>>, outline: &Outline) -> Detail {
    Detail::new(finish.into(), outline, [Vector::x(), Vector::y()], beyond(Vector::z(), 0.55))
}

/// An outline of (z, y) points on the nose.
fn front(finish: Finish, outline: &Outline) -> Detail {
    Detail::new(Some(finish), outline, [Vector::z(), Vector::y()], beyond(Vector::x(), 1.78))
}

/// An outline of (z, y) points on the tail.
fn rear(finish: Finish, outline: &Outline) -> Detail {
    Detail::new(Some(finish), outline, [Vector::z(), Vector::y()], beyond(-Vector::x(), 1.82))
}

/// An outline of (x, z) points on what lies above `height`.
fn top(finish: Finish, height: f32, outline: &Outline) -> Detail {
    Detail::new(Some(finish), outline, [Vector::x(), Vector::z()], beyond(Vector::y(), height))
}

fn rectangle([left, right]: [f32; 2], [bottom, top]: [f32; 2]) -> [[f32; 2]; 4] {
    [[left, bottom], [right, bottom], [right, top], [left, top]]
}

fn circle([x, y]: [f32; 2], radius: f32, corners: usize) -> Vec<[f32; 2]> {
    let angles = (0..corners).map(|corner| TAU * corner as f32 / corners as f32);
    angles.map(|angle| [x + radius * angle.cos(), y + radius * angle.sin()]).collect()
}

/// The gap between two panels.
fn seam([x0, y0]: [f32; 2], [x1, y1]: [f32; 2]) -> Detail {
    side(Finish::Trim, &[[x0, y0], [x0 + 0.012, y0], [x1 + 0.012, y1], [x1, y1]])
}

/// Every detail. Where two overlap, the earlier one shows.
pub fn all() -> Vec<Detail> {
    [windows(), flank(), nose(), tail()].into_iter().flatten().collect()
}

#[rustfmt::skip]
fn windows() -> Vec<Detail> {
    use Finish::{Glass, GlassOverSeats, TailLamp, Trim};
    vec![
        // Wipers, the inside mirror, the third brake light and the roof's gutters.
        top(Trim, 0.9, &[[1.1, 0.03], [1.075, 0.03], [0.97, 0.52], [0.995, 0.52]]),
        top(Trim, 0.9, &rectangle([0.32, 0.47], [-0.1, 0.09])),
        top(TailLamp, 0.9, &rectangle([-1.09, -1.05], [-0.1, 0.15])),
        top(Trim, 1.3, &rectangle([-1.03, 0.3], [0.485, 0.503])),
        // Seats and headrests, from the front, the back and the side.
        top(GlassOverSeats, 0.9, &[[0.72, 0.14], [0.69, 0.54], [0.52, 0.52], [0.48, 0.34], [0.52, 0.16]]),
        top(GlassOverSeats, 0.9, &[[-1.42, 0.22], [-1.4, 0.46], [-1.26, 0.44], [-1.23, 0.34], [-1.26, 0.24]]),
        side(GlassOverSeats, &[[0.1, 1.0], [-0.02, 1.24], [-0.12, 1.25], [-0.14, 1.0]]),
        side(GlassOverSeats, &[[-0.68, 1.02], [-0.78, 1.21], [-0.88, 1.22], [-0.9, 1.02]]),
        side(Trim, &[[-0.29, 0.985], [-0.18, 0.985], [-0.24, 1.365], [-0.33, 1.365]]),
        side(Trim, &[[-1.0, 1.005], [-0.97, 1.005], [-0.93, 1.3], [-0.96, 1.295]]),
        side(Glass, &[[0.78, 0.98], [0.48, 1.17], [0.2, 1.315], [0.0, 1.355], [-0.35, 1.365], [-0.72, 1.345], [-0.98, 1.28], [-1.33, 1.08], [-1.28, 1.025]]),
        side(Trim, &[[0.87, 0.958], [0.49, 1.188], [0.205, 1.332], [0.0, 1.37], [-0.35, 1.38], [-0.72, 1.36], [-0.99, 1.295], [-1.365, 1.08], [-1.3, 1.005]]),
        top(Glass, 0.9, &[[1.1, 0.0], [1.08, 0.28], [1.02, 0.52], [0.93, 0.68], [0.32, 0.555], [0.32, 0.0]]),
        top(Trim, 0.9, &[[1.2, 0.0], [1.17, 0.3], [1.1, 0.54], [0.97, 0.71], [0.295, 0.57], [0.295, 0.0]]),
        top(Glass, 0.9, &[[-1.68, 0.0], [-1.66, 0.3], [-1.57, 0.58], [-1.05, 0.5], [-1.05, 0.0]]),
        top(Trim, 0.9, &[[-1.71, 0.0], [-1.69, 0.3], [-1.59, 0.6], [-1.025, 0.515], [-1.025, 0.0]]),
    ]
}

fn flank() -> Vec<Detail> {
    let arches = AXLES_X.map(|axle| side(None, &circle([axle, WHEEL_RADIUS], ARCH_RADIUS, 28)));
    let doors = [
        seam([0.86, 0.26], [0.89, 0.7]),
        seam([0.89, 0.7], [0.84, 0.96]),
        seam([-0.2, 0.26], [-0.24, 0.99]),
        seam([-0.85, 0.26], [-0.93, 0.62]),
        seam([-0.93, 0.62], [-1.26, 1.01]),
        side(Finish::Alloy, &rectangle([-0.13, 0.06], [0.845, 0.87])),
        side(Finish::Trim, &rectangle([-0.12, 0.05], [0.825, 0.85])),
        side(Finish::Alloy, &rectangle([-1.05, -0.86], [0.87, 0.895])),
        side(Finish::Trim, &rectangle([-1.04, -0.87], [0.85, 0.875])),
        side(Finish::Trim, &rectangle([-1.3, 1.3], [0.0, 0.25])),
    ];
    arches.into_iter().chain(doors).collect()
}

#[rustfmt::skip]
fn nose() -> Vec<Detail> {
    use Finish::{Alloy, Headlamp, Indicator, Trim};
    let mut details = plate(front, 0.46);
    details.extend([0.6, 0.645, 0.69].map(|y| front(Alloy, &rectangle([-0.1, 0.34 + (y - 0.6) / 2.0], [y, y + 0.012]))));
    details.extend([
        front(Alloy, &circle([0.0, 0.65], 0.05, 12)),
        front(Trim, &[[-0.1, 0.565], [0.33, 0.565], [0.42, 0.72], [-0.1, 0.735]]),
        front(Trim, &circle([0.63, 0.7], 0.035, 10)),
        front(Indicator, &[[0.79, 0.685], [0.9, 0.72], [0.9, 0.77], [0.79, 0.765]]),
        front(Headlamp, &[[0.43, 0.645], [0.72, 0.645], [0.9, 0.72], [0.9, 0.775], [0.7, 0.775], [0.48, 0.735]]),
        front(Trim, &[[0.405, 0.63], [0.725, 0.63], [0.9, 0.705], [0.9, 0.79], [0.7, 0.79], [0.465, 0.747]]),
        front(Headlamp, &circle([0.66, 0.37], 0.04, 10)),
        front(Trim, &[[0.57, 0.3], [0.77, 0.3], [0.77, 0.47], [0.53, 0.42]]),
        front(Trim, &[[-0.1, 0.27], [0.5, 0.27], [0.43, 0.43], [-0.1, 0.43]]),
        front(Trim, &rectangle([-0.1, 1.0], [0.0, 0.225])),
        top(Trim, 0.78, &[[1.02, 0.68], [1.02, 0.692], [2.06, 0.532], [2.06, 0.52]]),
    ]);
    details
}

#[rustfmt::skip]
fn tail() -> Vec<Detail> {
    use Finish::{Alloy, Headlamp, TailLamp, Trim};
    let mut details = plate(rear, 0.74);
    details.extend([
        rear(Headlamp, &rectangle([0.45, 0.64], [0.825, 0.85])),
        rear(TailLamp, &[[0.42, 0.8], [0.66, 0.77], [0.9, 0.82], [0.9, 0.915], [0.37, 0.91]]),
        rear(Trim, &[[0.41, 0.787], [0.66, 0.755], [0.9, 0.805], [0.9, 0.928], [0.35, 0.922]]),
        rear(Alloy, &rectangle([-0.1, 0.33], [0.835, 0.855])),
        rear(Trim, &rectangle([-0.1, 0.58], [0.615, 0.627])),
        rear(Trim, &[[0.568, 0.615], [0.58, 0.615], [0.63, 0.77], [0.618, 0.77]]),
        top(Trim, 0.95, &[[-1.58, 0.62], [-1.58, 0.632], [-2.2, 0.582], [-2.2, 0.57]]),
        rear(TailLamp, &rectangle([0.52, 0.72], [0.44, 0.47])),
        rear(Alloy, &circle([0.55, 0.33], 0.035, 10)),
        rear(Trim, &[[-0.1, 0.0], [1.0, 0.0], [0.72, 0.39], [-0.1, 0.41]]),
    ]);
    details
}

/// A number plate with its characters, centred at a height.
fn plate(end: fn(Finish, &Outline) -> Detail, y: f32) -> Vec<Detail> {
    let characters = [0.02, 0.095, 0.17].map(|z| end(Finish::Trim, &rectangle([z, z + 0.035], [y - 0.03, y + 0.03])));
    characters.into_iter().chain([end(Finish::Plate, &rectangle([-0.1, 0.25], [y - 0.055, y + 0.055]))]).collect()
}

/// Cuts a convex polygon along the details' outlines. What no detail claims keeps `base`.
pub fn cut(details: &[Detail], polygon: Polygon, base: Finish) -> Vec<(Polygon, Finish)> {
    for (index, detail) in details.iter().enumerate() {
        let Some((inside, offcuts)) = stamp(&detail.volume, &polygon) else {
            continue;
        };
        let rest = offcuts.into_iter().flat_map(|offcut| cut(&details[index + 1..], offcut, base));
        return detail.finish.map(|finish| (inside, finish)).into_iter().chain(rest).collect();
    }
    vec![(polygon, base)]
}

/// The part of a polygon inside a volume and the parts outside it, if any of it is inside.
fn stamp(volume: &[HalfSpace], polygon: &[Point]) -> Option<(Polygon, Vec<Polygon>)> {
    if volume.iter().any(|half_space| polygon.iter().all(|point| half_space.excess(point) > 0.0)) {
        return None;
    }
    let (mut inside, mut offcuts) = (polygon.to_vec(), Vec::new());
    for half_space in volume {
        let [kept, offcut] = split(half_space, &inside);
        if kept.len() < 3 {
            return None;
        }
        offcuts.extend((offcut.len() >= 3).then_some(offcut));
        inside = kept;
    }
    Some((inside, offcuts))
}

/// The parts of a polygon inside and outside a half-space.
fn split(half_space: &HalfSpace, polygon: &[Point]) -> [Polygon; 2] {
    let excess = |point: &Point| half_space.excess(point);
    let mut parts = [Vec::new(), Vec::new()];
    for (from, to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let (before, after) = (excess(from), excess(to));
        parts[usize::from(before > 0.0)].push(*from);
        if (before > 0.0) != (after > 0.0) {
            // Always going outwards gives the two faces on an edge the very same point.
            let (inner, outer) = if before > 0.0 { (to, from) } else { (from, to) };
            let crossing = inner.lerp(outer, excess(inner) / (excess(inner) - excess(outer)));
            parts.iter_mut().for_each(|part| part.push(crossing));
        }
    }
    parts
}

//! The fast paths against plain ones, through the public interface.

mod palette;
mod pattern;
mod polygons;
mod softmin;

use camouflage_voronoi::Edges;

const BOTH: [Edges; 2] = [Edges::Open, Edges::Seamless];

/// The shortest step from a point to a seed.
fn offset(edges: Edges, point: [f64; 2], seed: [f64; 2]) -> [f64; 2] {
    let plain = [seed[0] - point[0], seed[1] - point[1]];
    if edges == Edges::Open { plain } else { plain.map(|step| step - step.round()) }
}

fn distance(edges: Edges, point: [f64; 2], seed: [f64; 2]) -> f64 {
    let [x, y] = offset(edges, point, seed);
    (x * x + y * y).sqrt()
}

/// The pixels' centres, row by row.
fn centres(width: usize, height: usize) -> impl Iterator<Item = [f64; 2]> {
    (0..width * height)
        .map(move |i| [((i % width) as f64 + 0.5) / width as f64, ((i / width) as f64 + 0.5) / height as f64])
}

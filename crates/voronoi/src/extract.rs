//! A palette from photos, by k-means in Oklab.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::{Error, Palette, Result};

/// k-means finds a local optimum, so the best of a few starts is taken.
const STARTS: u64 = 4;
const MAX_ROUNDS: usize = 40;

type Oklab = [f64; 3];

/// A colour that occurs, and how often.
struct Shade {
    rgb: [u8; 3],
    lab: Oklab,
    count: f64,
}

impl Palette {
    /// The `colours` that stand best for these sRGB pixels, from dark to light. Each is one of the pixels.
    ///
    /// The result does not depend on the pixels' order. Some tens of thousands of them are plenty.
    pub fn extract(pixels: &[[u8; 3]], colours: usize) -> Result<Self> {
        Self::check_size(colours)?;
        let mut counts = BTreeMap::new();
        for &pixel in pixels {
            *counts.entry(pixel).or_insert(0.0) += 1.0;
        }
        let mut shades: Vec<_> = counts.into_iter().map(|(rgb, count)| Shade { rgb, lab: oklab(rgb), count }).collect();
        let starts: Option<Vec<_>> = (0..STARTS).map(|start| spread_centres(&shades, colours, start)).collect();
        let best = starts.into_iter().flatten().map(|start| settle(&shades, start)).min_by(|a, b| a.1.total_cmp(&b.1));
        let Some((centres, _)) = best else {
            return Err(Error::Palette(format!(
                "the photos have only {} different colours, too few for a palette of {colours}",
                shades.len()
            )));
        };
        let mut take_nearest = |centre| shades.swap_remove(nearest(shades.iter().map(|shade| shade.lab), centre).0);
        let mut chosen: Vec<_> = centres.into_iter().map(&mut take_nearest).collect();
        chosen.sort_by(|a, b| a.lab[0].total_cmp(&b.lab[0]));
        Self::new(chosen.iter().map(|shade| shade.rgb).collect())
    }
}

/// The k-means++ start, or `None` if there are too few shades.
fn spread_centres(shades: &[Shade], count: usize, seed: u64) -> Option<Vec<Oklab>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    // No two colours are further apart than black and white, at 1.
    let mut gaps: Vec<_> = shades.iter().map(|shade| (shade, 1.0)).collect();
    let next = |_| {
        let centre = gaps.choose_weighted(&mut random, |(shade, gap)| shade.count * gap).ok()?.0.lab;
        for (shade, gap) in &mut gaps {
            *gap = squared_distance(shade.lab, centre).min(*gap);
        }
        Some(centre)
    };
    (0..count).map(next).collect()
}

/// Lloyd's iteration. Returns the centres and the pixels' summed squared distance to them.
fn settle(shades: &[Shade], mut centres: Vec<Oklab>) -> (Vec<Oklab>, f64) {
    let mut cost = f64::INFINITY;
    for _ in 0..MAX_ROUNDS {
        let (mut sums, mut new_cost) = (vec![([0.0; 3], 0.0); centres.len()], 0.0);
        for shade in shades {
            let (cluster, gap) = nearest(centres.iter().copied(), shade.lab);
            let (sum, count) = &mut sums[cluster];
            *sum = [0, 1, 2].map(|axis| sum[axis] + shade.count * shade.lab[axis]);
            *count += shade.count;
            new_cost += shade.count * gap;
        }
        if new_cost >= cost {
            break;
        }
        cost = new_cost;
        for (centre, (sum, count)) in centres.iter_mut().zip(sums).filter(|(_, (_, count))| *count > 0.0) {
            *centre = sum.map(|sum| sum / count);
        }
    }
    (centres, cost)
}

/// The index of the candidate nearest to `target`, and its squared distance.
fn nearest(candidates: impl Iterator<Item = Oklab>, target: Oklab) -> (usize, f64) {
    let gaps = candidates.map(|candidate| squared_distance(candidate, target)).enumerate();
    gaps.fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}

fn squared_distance(a: Oklab, b: Oklab) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// Björn Ottosson's colour space, in which equal distances look about equally different.
fn oklab(rgb: [u8; 3]) -> Oklab {
    const TO_CONES: [[f64; 3]; 3] = [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ];
    const TO_LAB: [[f64; 3]; 3] = [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ];
    let times = |matrix: [[f64; 3]; 3], v: [f64; 3]| matrix.map(|row| row[0] * v[0] + row[1] * v[1] + row[2] * v[2]);
    let linear = rgb.map(|channel| match f64::from(channel) / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    });
    times(TO_LAB, times(TO_CONES, linear).map(f64::cbrt))
}

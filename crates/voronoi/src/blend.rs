//! The softmin of one tile, and its gradient. The loops run over a tile's pixels, so that they vectorise.
#![allow(clippy::needless_range_loop, reason = "one index runs over several planes")]

use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

use crate::tiles::{Plane, SIDE, Tile};

const AREA: usize = SIDE * SIDE;

/// The most weight that a pixel's neglected seeds have together: about an `f32`'s rounding error.
const NEGLECTED_WEIGHT: f64 = 1e-7;

/// How many temperatures behind the nearest seed another must be to be neglected.
///
/// A seed that is g further away than the nearest has a weight of at most exp(-g / temperature), since the nearest
/// one's term is in the denominator. Fewer than n are neglected, so g / temperature > ln(n / ε) keeps their sum below ε.
pub(crate) fn cutoff(seeds: usize) -> f64 {
    (seeds as f64 / NEGLECTED_WEIGHT).ln()
}

/// The loss's gradient with respect to one seed.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct SeedGradient {
    pub position: [f64; 2],
    pub colour: [f64; 3],
}

/// Blends tiles, and keeps its buffers between them.
pub(crate) struct Blender<'a> {
    colours: &'a [[f32; 3]],
    sharpness: f64,
    cutoff: f64,
    /// Those of the tile's seeds that do matter to one of its pixels.
    seeds: Vec<usize>,
    /// One plane for each of those seeds. An `f32` distance is off by up to 3e-8, which a temperature of 1e-4
    /// turns into 3e-4 of a weight. So distances are `f64` until the nearest has been subtracted.
    distances: Vec<Plane<f64>>,
    /// The weights before normalisation: 1 for a pixel's nearest seed.
    terms: Vec<Plane<f32>>,
}

impl<'a> Blender<'a> {
    pub fn new(colours: &'a [[f32; 3]], temperature: f32) -> Self {
        let (sharpness, cutoff) = (f64::from(temperature).recip(), cutoff(colours.len()));
        Self { colours, sharpness, cutoff, seeds: Vec::new(), distances: Vec::new(), terms: Vec::new() }
    }

    /// The tile's red, green and blue.
    pub fn forward(&mut self, tile: &Tile) -> [Plane<f32>; 3] {
        if let [only] = tile.seeds {
            return self.colours[*only].map(|channel| [channel; AREA]);
        }
        vectorised(
            #[inline(always)]
            || {
                let normaliser = self.weigh(tile);
                let mut blend = [[0.0; AREA]; 3];
                for (channel, blend) in blend.iter_mut().enumerate() {
                    let mut sum = [0.0; AREA];
                    for (terms, &seed) in self.terms.iter().zip(&self.seeds) {
                        let colour = self.colours[seed][channel];
                        for p in 0..AREA {
                            sum[p] += terms[p] * colour;
                        }
                    }
                    for p in 0..AREA {
                        blend[p] = sum[p] * normaliser[p];
                    }
                }
                blend
            },
        )
    }

    /// Adds the tile's share to `gradients`, given the loss's gradient with respect to its red, green and blue.
    ///
    /// With a_i = upstream · colour_i and ā = Σ w_i a_i, a pixel gives seed i the gradient
    /// w_i (ā - a_i) / temperature, along the unit vector from the pixel to the seed.
    pub fn backward(
        &mut self,
        tile: &Tile,
        upstream: &[Plane<f32>; 3],
        to_colours: bool,
        gradients: &mut [SeedGradient],
    ) {
        if tile.seeds.len() == 1 && !to_colours {
            return;
        }
        vectorised(
            #[inline(always)]
            || {
                let normaliser = self.weigh(tile);
                // Inside a cell, ā - a_i cancels to a rounding error, which 1 / temperature would magnify. Measured
                // from the nearest seed's a, both are small to begin with.
                let mut origin = [0.0; AREA];
                for (terms, &seed) in self.terms.iter().zip(&self.seeds) {
                    let a = dot(upstream, self.colours[seed]);
                    for p in 0..AREA {
                        origin[p] = if terms[p] == 1.0 { a[p] } else { origin[p] };
                    }
                }
                let mut mean = [0.0; AREA];
                for (weights, &seed) in self.terms.iter_mut().zip(&self.seeds) {
                    let a = dot(upstream, self.colours[seed]);
                    for p in 0..AREA {
                        weights[p] *= normaliser[p];
                        mean[p] += weights[p] * (a[p] - origin[p]);
                    }
                }
                for ((weights, distances), &seed) in self.terms.iter().zip(&self.distances).zip(&self.seeds) {
                    let mut pull = dot(upstream, self.colours[seed]);
                    for p in 0..AREA {
                        // A distance has no direction at the seed itself, where its gradient is taken as zero.
                        let distance = distances[p] as f32;
                        let per_offset = weights[p] * (mean[p] - (pull[p] - origin[p])) / distance;
                        pull[p] = if distance > 0.0 { per_offset } else { 0.0 };
                    }
                    let [across, down] = tile.offsets(seed);
                    let (mut x, mut y) = ([0.0; AREA], [0.0; AREA]);
                    for row in 0..SIDE {
                        for column in 0..SIDE {
                            (x[row * SIDE + column], y[row * SIDE + column]) =
                                (across[column] as f32, down[row] as f32);
                        }
                    }
                    let gradient = &mut gradients[seed];
                    gradient.position[0] += self.sharpness * sum_of_products(&pull, &x);
                    gradient.position[1] += self.sharpness * sum_of_products(&pull, &y);
                    if to_colours {
                        for (colour, upstream) in gradient.colour.iter_mut().zip(upstream) {
                            *colour += sum_of_products(weights, upstream);
                        }
                    }
                }
            },
        )
    }

    /// Fills the seeds, distances and terms, and returns the reciprocal of each pixel's sum of terms.
    #[inline(always)]
    fn weigh(&mut self, tile: &Tile) -> Plane<f32> {
        let (sharpness, cutoff) = (self.sharpness, self.cutoff);
        if self.terms.len() < tile.seeds.len() {
            self.distances.resize(tile.seeds.len(), [0.0; AREA]);
            self.terms.resize(tile.seeds.len(), [0.0; AREA]);
        }
        let mut least = [f64::INFINITY; AREA];
        for (squares, &seed) in self.distances.iter_mut().zip(tile.seeds) {
            *squares = tile.squared_distances(seed);
            for p in 0..AREA {
                least[p] = least[p].min(squares[p]);
            }
        }
        // The tile's bound is cautious. Each pixel's own drops more seeds, before the costly roots and exponentials.
        let (mut squared_reach, margin) = ([0.0; AREA], cutoff / sharpness);
        for p in 0..AREA {
            let nearest = least[p].sqrt();
            (least[p], squared_reach[p]) = (nearest, least[p] + margin * (2.0 * nearest + margin));
        }
        self.seeds.clear();
        for (at, &seed) in tile.seeds.iter().enumerate() {
            if !self.distances[at]
                .iter()
                .zip(&squared_reach)
                .fold(false, |any, (square, reach)| any | (square <= reach))
            {
                continue;
            }
            let squares = self.distances[at];
            let (distances, terms) = (&mut self.distances[self.seeds.len()], &mut self.terms[self.seeds.len()]);
            for p in 0..AREA {
                distances[p] = squares[p].sqrt();
                // A neglected term is exactly zero, since subnormal numbers are slow.
                let exponent = ((least[p] - distances[p]) * sharpness) as f32;
                terms[p] = if exponent > -cutoff as f32 { exponent } else { f32::NEG_INFINITY };
            }
            self.seeds.push(seed);
        }
        let terms = &mut self.terms[..self.seeds.len()];
        Exp::default().map_mut(terms.as_flattened_mut());
        let mut sum = [0.0; AREA];
        for terms in terms {
            for p in 0..AREA {
                sum[p] += terms[p];
            }
        }
        for sum in &mut sum {
            *sum = 1.0 / *sum;
        }
        sum
    }
}

#[inline(always)]
fn dot([red, green, blue]: &[Plane<f32>; 3], colour: [f32; 3]) -> Plane<f32> {
    let mut dot = [0.0; AREA];
    for p in 0..AREA {
        dot[p] = red[p] * colour[0] + green[p] * colour[1] + blue[p] * colour[2];
    }
    dot
}

#[inline(always)]
fn sum_of_products(left: &Plane<f32>, right: &Plane<f32>) -> f64 {
    let mut sums = [0.0; AREA];
    for p in 0..AREA {
        sums[p] = left[p] * right[p];
    }
    // Folding in halves vectorises, where a running sum does not.
    for half in [AREA / 2, AREA / 4, AREA / 8] {
        for p in 0..half {
            sums[p] += sums[half + p];
        }
    }
    f64::from(sums[..AREA / 8].iter().sum::<f32>())
}

/// Runs `work`, as far as it is inlined, with the widest vector instructions that this processor has.
fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    struct Work<F>(F);
    impl<R, F: FnOnce() -> R> SimdOp for Work<F> {
        type Output = R;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> R {
            self.0()
        }
    }
    Work(work).dispatch()
}

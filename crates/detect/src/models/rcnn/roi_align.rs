//! RoIAlign (He et al. 2017) on channels-last feature maps, and its adjoint.
//!
//! A bin is the mean of a regular grid of bilinear samples, so its weights are a product of one list
//! for the rows and one for the columns. Samples that share a pixel then read it only once.

use camouflage_metrics::PixelBox;
use rayon::prelude::*;

/// The bins along each side of a region.
pub(super) const BINS: usize = 7;

#[derive(Clone, Copy, Debug)]
pub(in crate::models) struct RoiAlign {
    /// Whether a pixel's centre is at a half, as it should be. Otherwise it is at a whole number, and
    /// a region spans at least one pixel.
    pub aligned: bool,
    /// The samples along each side of a bin; with 0, about one for each pixel.
    pub samples: usize,
}

/// What one region reads of a feature map.
pub(super) struct Footprint {
    rows: [Span; BINS],
    columns: [Span; BINS],
    map_columns: usize,
}

/// The weights that one bin gives the pixels along an axis, from the `first` on.
#[derive(Default)]
struct Span {
    first: usize,
    weights: Vec<f32>,
}

impl RoiAlign {
    /// For a map of `rows` and `columns`, each of which covers `stride` pixels of `bounds`.
    pub(super) fn footprint(self, bounds: PixelBox, stride: usize, [rows, columns]: [usize; 2]) -> Footprint {
        let on_map = |edge: f32| edge / stride as f32 - if self.aligned { 0.5 } else { 0.0 };
        Footprint {
            rows: self.spans([bounds.top, bounds.bottom].map(on_map), rows),
            columns: self.spans([bounds.left, bounds.right].map(on_map), columns),
            map_columns: columns,
        }
    }

    fn spans(self, [start, end]: [f32; 2], pixels: usize) -> [Span; BINS] {
        let step = (end - start).max(if self.aligned { 0.0 } else { 1.0 }) / BINS as f32;
        let samples = if self.samples > 0 { self.samples } else { step.ceil() as usize };
        std::array::from_fn(|bin| {
            let place = |sample: usize| start + bin as f32 * step + (sample as f32 + 0.5) * step / samples as f32;
            let mut span = Span::default();
            // Up to a pixel outside the map, a sample takes the edge's value. Further out it is zero.
            for place in (0..samples).map(place).filter(|place| (-1.0..=pixels as f32).contains(place)) {
                let place = place.clamp(0.0, (pixels - 1) as f32);
                span.add(place as usize, (1.0 - place.fract()) / samples as f32);
                span.add(place.ceil() as usize, place.fract() / samples as f32);
            }
            span
        })
    }
}

impl Span {
    /// No pixel may lie before the one that was added first.
    fn add(&mut self, pixel: usize, weight: f32) {
        if self.weights.is_empty() {
            self.first = pixel;
        }
        self.weights.resize(self.weights.len().max(pixel - self.first + 1), 0.0);
        self.weights[pixel - self.first] += weight;
    }

    fn taps(&self) -> impl Iterator<Item = (usize, f32)> {
        (self.first..).zip(self.weights.iter().copied()).filter(|&(_, weight)| weight != 0.0)
    }

    fn weight(&self, pixel: usize) -> Option<f32> {
        self.weights.get(pixel.checked_sub(self.first)?).copied()
    }
}

impl Footprint {
    /// Adds what the region reads of `map` to `pooled`, which is `[BINS, BINS, channels]`.
    pub fn pool(&self, map: &[f32], pooled: &mut [f32]) {
        let channels = pooled.len() / (BINS * BINS);
        for (bin, sums) in pooled.chunks_exact_mut(channels).enumerate() {
            for (row, down) in self.rows[bin / BINS].taps() {
                for (column, across) in self.columns[bin % BINS].taps() {
                    add_scaled(sums, &map[(row * self.map_columns + column) * channels..], down * across);
                }
            }
        }
    }
}

/// The adjoint of [`Footprint::pool`]: a map's gradient, from those of the regions pooled from it.
pub(super) fn spread(regions: &[(Footprint, &[f32])], [rows, columns, channels]: [usize; 3]) -> Vec<f32> {
    let mut map = vec![0.0; rows * columns * channels];
    map.par_chunks_mut(columns * channels).enumerate().for_each(|(row, pixels)| {
        for (footprint, gradient) in regions {
            for (span, bins) in footprint.rows.iter().zip(gradient.chunks_exact(BINS * channels)) {
                let Some(down) = span.weight(row) else { continue };
                for (span, bin) in footprint.columns.iter().zip(bins.chunks_exact(channels)) {
                    for (column, across) in span.taps() {
                        add_scaled(&mut pixels[column * channels..], bin, down * across);
                    }
                }
            }
        }
    });
    map
}

/// Over the length of the shorter slice.
fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value * factor;
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const WAYS: [RoiAlign; 2] = [RoiAlign { aligned: false, samples: 2 }, RoiAlign { aligned: true, samples: 0 }];

    fn pooled(footprint: &Footprint, map: &[f32], channels: usize) -> Vec<f32> {
        let mut pooled = vec![0.0; BINS * BINS * channels];
        footprint.pool(map, &mut pooled);
        pooled
    }

    #[test]
    fn each_bin_of_a_ramp_is_its_centre() {
        let map: Vec<_> = (0..20 * 30).flat_map(|pixel| [(pixel / 30) as f32, (pixel % 30) as f32]).collect();
        let bounds = PixelBox { left: 10.0, top: 6.0, right: 94.0, bottom: 48.0 };
        for (way, shift) in WAYS.into_iter().zip([0.0, 0.5]) {
            for (bin, found) in pooled(&way.footprint(bounds, 4, [20, 30]), &map, 2).chunks(2).enumerate() {
                let centre = [2.25 + 1.5 * (bin / BINS) as f32, 4.0 + 3.0 * (bin % BINS) as f32];
                assert!((0..2).all(|axis| (found[axis] + shift - centre[axis]).abs() < 1e-4), "{way:?}: {found:?}");
            }
        }
    }

    #[test]
    fn a_bin_is_the_mean_of_its_bilinear_samples() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for way in WAYS.into_iter().cycle().take(200) {
            let [rows, columns] = [(); 2].map(|()| random.random_range(1..20));
            let map: Vec<f32> = (0..rows * columns).map(|_| random.random()).collect();
            let share = |place: f32, pixel: usize, pixels: usize| match place < -1.0 || place > pixels as f32 {
                true => 0.0,
                false => (1.0 - (place.clamp(0.0, pixels as f32 - 1.0) - pixel as f32).abs()).max(0.0),
            };
            let sample = |y, x| -> f32 {
                let weight = |pixel: usize| share(y, pixel / columns, rows) * share(x, pixel % columns, columns);
                map.iter().enumerate().map(|(pixel, value)| value * weight(pixel)).sum()
            };
            let places = |start: f32, length: f32, bin: usize| -> Vec<f32> {
                let (start, length) = if way.aligned { (start - 0.5, length) } else { (start, length.max(1.0)) };
                let count = if way.samples > 0 { way.samples } else { (length / BINS as f32).ceil() as usize };
                let in_bins = (0..count).map(|index| bin as f32 + (index as f32 + 0.5) / count as f32);
                in_bins.map(|place| start + place * length / BINS as f32).collect()
            };
            let bbox @ [x, y, width, height] = [-4.0, -4.0, 0.1, 0.1].map(|least| random.random_range(least..16.0));
            let footprint = way.footprint(PixelBox::from_coco(bbox), 1, [rows, columns]);
            for (bin, found) in pooled(&footprint, &map, 1).into_iter().enumerate() {
                let (down, across) = (places(y, height, bin / BINS), places(x, width, bin % BINS));
                let sum: f32 = down.iter().flat_map(|&y| across.iter().map(move |&x| sample(y, x))).sum();
                assert!((found - sum / (down.len() * across.len()) as f32).abs() < 1e-4, "{way:?} on {bbox:?}");
            }
        }
    }

    #[test]
    fn spreading_is_the_adjoint_of_pooling() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
        for way in WAYS.into_iter().cycle().take(200) {
            let dims = [12, 12, 5].map(|most| random.random_range(1..most));
            let mut noise = |count: usize| -> Vec<f32> { (0..count).map(|_| random.random_range(-1.0..1.0)).collect() };
            let map = noise(dims.iter().product());
            let gradients = [(); 3].map(|()| noise(BINS * BINS * dims[2]));
            // The regions overlap each other and the map's edges, and some are empty.
            let regions = gradients.each_ref().map(|gradient| {
                let corners = noise(4);
                let bounds = PixelBox::from_coco([0, 1, 2, 3].map(|place| 20.0 + 30.0 * corners[place]));
                (way.footprint(bounds, 4, [dims[0], dims[1]]), &gradient[..])
            });
            let forward: f64 = regions.iter().map(|(region, dy)| dot(&pooled(region, &map, dims[2]), dy)).sum();
            assert!((forward - dot(&map, &spread(&regions, dims))).abs() < 1e-4, "{way:?} on {dims:?}");
        }
    }
}

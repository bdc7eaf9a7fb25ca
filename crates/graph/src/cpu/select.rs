//! Kernels whose places are computed: ranking, and reading or writing an image at given points.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::output::Output;
use super::patch::Patch;
use super::simd::{update, vectorized};
use crate::shape::Shape;

pub(super) fn rank(x: &Patch, output: Output) -> Patch {
    let x = x.pixels();
    output.by_runs(|row, first, run| {
        let mut entries = Vec::with_capacity(x.channels);
        for (column, places) in (first..).zip(run.chunks_exact_mut(output.channels)) {
            // This turns NaN into infinity and -0 into 0, so that the total order is the usual one.
            let key = |value: &f32| value.min(f32::INFINITY) + 0.0;
            entries.clear();
            entries.extend(x.at(row, column).iter().map(key).zip(0u32..));
            let order = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
            entries.select_nth_unstable_by(places.len() - 1, order).0.sort_unstable_by(order);
            places.iter_mut().zip(&entries).for_each(|(place, entry)| *place = entry.1 as f32);
        }
    })
}

/// The points of each group's queries, and the size of the images that they lie in.
#[derive(Clone, Copy)]
pub(super) struct Points<'a> {
    points: &'a [[f32; 3]],
    queries: usize,
    per_query: usize,
    rows: usize,
    columns: usize,
    channels: usize,
}

/// One of the four pixels around a point.
struct Corner {
    /// Of its channels, within the image.
    start: usize,
    /// Its share in the interpolation, and the derivatives of that by the point's column and row.
    share: f32,
    slopes: [f32; 2],
}

impl<'a> Points<'a> {
    pub fn new(points: &'a Patch, shape: Shape, images: Shape) -> Self {
        let (points, [rows, columns, channels]) =
            (points.pixels().values.as_chunks().0, [1, 2, 3].map(|at| images[at]));
        Self { points, queries: shape[1], per_query: shape[2], rows, columns, channels }
    }

    /// Queries are counted through all groups.
    #[inline(always)]
    fn of(self, query: usize) -> &'a [[f32; 3]] {
        &self.points[query * self.per_query..][..self.per_query]
    }

    #[inline(always)]
    fn image(self, images: &[f32], group: usize) -> &[f32] {
        let length = self.rows * self.columns * self.channels;
        &images[group * length..][..length]
    }

    /// Visits the corners that lie in the image. A point at NaN has none.
    #[inline(always)]
    fn around(self, [x, y, _]: [f32; 3], mut visit: impl FnMut(Corner)) {
        if !((-1.0..self.columns as f32).contains(&x) && (-1.0..self.rows as f32).contains(&y)) {
            return;
        }
        let sides = |place: f32| {
            let (low, fraction) = (place.floor() as i32, place - place.floor());
            [(low as usize, 1.0 - fraction, -1.0), ((low + 1) as usize, fraction, 1.0)]
        };
        for (row, down, down_slope) in sides(y) {
            for (column, across, across_slope) in sides(x) {
                // -1 has wrapped around.
                if row < self.rows && column < self.columns {
                    let start = (row * self.columns + column) * self.channels;
                    visit(Corner { start, share: down * across, slopes: [down * across_slope, across * down_slope] });
                }
            }
        }
    }

    /// Visits the start and the weight of each pixel that a query reads. A neighbour without a share may be infinite.
    #[inline(always)]
    fn read_by(self, query: usize, mut visit: impl FnMut(usize, f32)) {
        for &point in self.of(query) {
            self.around(
                point,
                #[inline(always)]
                |Corner { start, share, .. }| {
                    if share != 0.0 {
                        visit(start, share * point[2]);
                    }
                },
            );
        }
    }

    pub fn sample(self, images: &Patch, output: Output) -> Patch {
        let images = images.pixels().values;
        output.by_pixels(
            #[inline(always)]
            |group, query, sum| {
                let image = self.image(images, group);
                sum.fill(0.0);
                self.read_by(
                    group * self.queries + query,
                    #[inline(always)]
                    |start, weight| update(sum, &image[start..][..self.channels], |sum, value| sum + weight * value),
                );
            },
        )
    }

    /// Each image is one job, so no two threads add to the same pixel.
    pub fn scatter(self, values: &Patch, output: Output) -> Patch {
        let (values, pixels) = (values.pixels(), self.rows * self.columns);
        output.by_blocks(pixels, |first, image| {
            image.fill(0.0);
            vectorized(
                #[inline(always)]
                || {
                    for query in 0..self.queries {
                        let value = values.at(first / pixels, query);
                        self.read_by(
                            first / pixels * self.queries + query,
                            #[inline(always)]
                            |start, weight| update(&mut image[start..], value, |sum, value| sum + weight * value),
                        );
                    }
                },
            );
        })
    }

    pub fn slopes(self, values: &Patch, images: &Patch, output: Output) -> Patch {
        let (values, images) = (values.pixels().values, images.pixels().values);
        output.by_runs(|query, first, run| {
            let (value, image) =
                (&values[query * self.channels..][..self.channels], self.image(images, query / self.queries));
            Slopes { points: self, at: &self.of(query)[first..], value, image, run }.dispatch();
        })
    }
}

/// The gradient of some points of one query.
struct Slopes<'a> {
    points: Points<'a>,
    at: &'a [[f32; 3]],
    value: &'a [f32],
    image: &'a [f32],
    run: &'a mut [f32],
}

impl SimdOp for Slopes<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (Self { points, at, value, image, run }, ops) = (self, isa.f32());
        let (whole, rest) = value.split_at(value.len() / ops.len() * ops.len());
        for (slopes, &point) in run.as_chunks_mut().0.iter_mut().zip(at) {
            // Lanes are added up once for each point, not for each corner.
            let mut sums = [ops.zero(); 3];
            points.around(
                point,
                #[inline(always)]
                |Corner { start, share, slopes: [across, down] }| {
                    let (pixel, mut products) = (&image[start..][..value.len()], ops.zero());
                    for (a, b) in whole.chunks_exact(ops.len()).zip(pixel.chunks_exact(ops.len())) {
                        products = ops.mul_add(ops.load(a), ops.load(b), products);
                    }
                    if !rest.is_empty() {
                        products = ops.mul_add(ops.load_pad(rest).0, ops.load_pad(&pixel[whole.len()..]).0, products);
                    }
                    for (sum, factor) in sums.iter_mut().zip([across, down, share]) {
                        *sum = ops.mul_add(ops.splat(factor), products, *sum);
                    }
                },
            );
            *slopes = [ops.sum(sums[0]) * point[2], ops.sum(sums[1]) * point[2], ops.sum(sums[2])];
        }
    }
}

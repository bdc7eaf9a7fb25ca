//! Tests of the public interface.

mod average_precision;
mod boxes;
mod outcomes;
mod pycocotools;
mod results;

use camouflage_metrics::{Detection, PixelBox};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A box 10 pixels high that spans `left` to `right`, so that overlaps are ratios of lengths.
fn span(left: f32, right: f32) -> PixelBox {
    PixelBox { left, top: 0.0, right, bottom: 10.0 }
}

fn detection(class: usize, score: f32, bounds: PixelBox) -> Detection {
    Detection { class, score, bounds }
}

fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// Boxes close enough together that many overlap.
fn random_box(random: &mut impl Rng) -> PixelBox {
    PixelBox::from_coco([0.0..12.0, 0.0..12.0, 20.0..30.0, 20.0..30.0].map(|range| random.random_range(range)))
}

fn random_detections(random: &mut impl Rng, most: usize) -> Vec<Detection> {
    let count = random.random_range(0..=most);
    (0..count).map(|_| detection(random.random_range(0..3), random.random(), random_box(random))).collect()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-12, "{actual} is not {expected}");
}

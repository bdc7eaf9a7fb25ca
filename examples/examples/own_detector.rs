//! A detector of your own: name its classes, and write its predictions in candle's tensors.
//!
//! Run it with `cargo run --release --example own_detector`.

use anyhow::ensure;
use camouflage_detect::{Detector, Predictions, Region, Result, saliency};
use candle_core::{Device, Tensor};

const CELL: usize = 16;

/// Reports each cell of a grid that is mostly red, or mostly blue.
struct Colours {
    classes: Vec<String>,
}

impl Detector for Colours {
    fn classes(&self) -> &[String] {
        &self.classes
    }

    // The painted region only allows work to be saved, so a model may ignore it.
    fn predict(&self, image: &Tensor, _painted: Option<Region>) -> Result<Predictions> {
        let cells = image.permute((2, 0, 1))?.unsqueeze(0)?.avg_pool2d(CELL)?;
        let (_, _, rows, columns) = cells.dims4()?;
        let weights = Tensor::new(&[[6f32, -6.0], [-6.0, -6.0], [-6.0, 6.0]], image.device())?;
        let log_odds = (cells.reshape((3, ()))?.t()?.matmul(&weights)? - 2.0)?;

        let corners = |cell: usize| {
            let (x, y) = (cell % columns, cell / columns);
            [x, y, x + 1, y + 1].map(|side| (side * CELL) as f32)
        };
        let boxes = Tensor::from_iter((0..rows * columns).flat_map(corners), image.device())?;
        Ok(Predictions::new(log_odds, boxes.reshape(((), 4))?))
    }
}

fn main() -> anyhow::Result<()> {
    let detector = Colours { classes: vec!["red".into(), "blue".into()] };
    // Grey, with one red square.
    let colour = |x, y| if (32..48).contains(&x) && (16..32).contains(&y) { [0.9f32, 0.1, 0.1] } else { [0.5; 3] };
    let pixels = (0..48).flat_map(|y| (0..64).flat_map(move |x| colour(x, y)));
    let image = Tensor::from_iter(pixels, &Device::Cpu)?.reshape((48, 64, 3))?;

    for found in detector.detect(&image, 0.5)? {
        println!("{} scores {:.3} at {:?}", detector.classes()[found.class], found.score, found.bounds);
    }

    let before = saliency(&detector, &image, "red")?;
    let changed = (&image - (before.gradient.sign()? * 0.15)?)?.clamp(0f32, 1f32)?;
    let after = saliency(&detector, &changed, "red")?.score;
    println!("after one step against its gradient, red scores {after:.3}");
    ensure!(before.score > 0.5 && after < 0.5, "the square should be found, and then hidden");
    Ok(())
}

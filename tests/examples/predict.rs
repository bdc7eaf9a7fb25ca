//! Writes a detector's raw outputs for the comparison with its own framework.
//!
//! Usage: `predict [--head HEAD] DETECTOR SIZE IMAGE...`. Beside each image goes an `.npz` with all `scores` and
//! `boxes`, the `detections` (class, score, corners) from a score of 0.25, and the `gradient` of the
//! highest score of all.

use std::path::Path;

use anyhow::bail;
use camouflage_detect::{Options, load, saliency};
use camouflage_metrics::{Detection, PixelBox};
use candle_core::{Device, Tensor};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (head, arguments) = match &arguments[..] {
        [flag, head, rest @ ..] if flag == "--head" => (Some(serde_json::from_value(head.as_str().into())?), rest),
        all => (None, all),
    };
    let [detector, size, images @ ..] = arguments else {
        bail!("usage: predict [--head HEAD] DETECTOR SIZE IMAGE...");
    };
    let mut options = Options::with_size(size.parse()?);
    options.head = head;
    let detector = load(detector, &options, &mut |_| ())?.detector;
    for path in images.iter().map(Path::new) {
        let image = camouflage_render::read_image(path)?;
        let predictions = detector.predict(&image, None)?;
        let row = |Detection { class, score, bounds: PixelBox { left, top, right, bottom } }| {
            [class as f32, score, left, top, right, bottom]
        };
        let detections: Vec<_> = detector.detections(&predictions, 0.25)?.into_iter().map(row).collect();
        let class = predictions.log_odds.max(0)?.argmax(0)?.to_scalar::<u32>()? as usize;
        let arrays = [
            ("scores", (predictions.log_odds.neg()?.exp()? + 1.0)?.recip()?),
            ("boxes", predictions.class_boxes.unwrap_or(predictions.boxes)),
            ("detections", Tensor::from_slice(detections.as_flattened(), (detections.len(), 6), &Device::Cpu)?),
            ("gradient", saliency(detector.as_ref(), &image, &detector.classes()[class])?.gradient),
        ];
        Tensor::write_npz(&arrays, path.with_extension("npz"))?;
    }
    Ok(())
}

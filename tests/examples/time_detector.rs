//! Prints the seconds of each of COUNT forward passes with an input gradient, as a JSON list.
//!
//! Usage: `time_detector DETECTOR IMAGE WIDTH HEIGHT COUNT`. The gradient is that of the
//! highest score of all, for a window of WIDTH x HEIGHT pixels in the middle of the image.

use std::time::Instant;

use anyhow::bail;
use camouflage_detect::{Options, Region, load};
use candle_core::{IndexOp, Tensor, Var};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [detector, image, width, height, count] = &arguments[..] else {
        bail!("usage: time_detector DETECTOR IMAGE WIDTH HEIGHT COUNT");
    };
    let image = Var::from_tensor(&camouflage_render::read_image(image.as_ref())?)?;
    let (rows, columns, _) = image.dims3()?;
    let middle = |side: usize, length: usize| side.saturating_sub(length) / 2..(side + length) / 2;
    let window = Region::new(middle(rows, height.parse()?), middle(columns, width.parse()?));
    let detector = load(detector, &Options::with_size(rows.max(columns)), &mut |_| ())?.detector;
    let log_odds = detector.predict(&image.detach(), None)?.log_odds;
    let highest = log_odds.flatten_all()?.argmax(0)?.to_scalar::<u32>()? as usize;
    let (row, class) =
        (Tensor::new(&[(highest / log_odds.dim(1)?) as u32], image.device())?, highest % log_odds.dim(1)?);

    let time = |_| {
        let start = Instant::now();
        detector.predict(&image, Some(window))?.log_odds.index_select(&row, 0)?.i((0, class))?.backward()?;
        Ok(start.elapsed().as_secs_f64())
    };
    let seconds = (0..=count.parse()?).map(time).collect::<anyhow::Result<Vec<_>>>()?;
    // The first pass packs the weights.
    println!("{:?}", &seconds[1..]);
    Ok(())
}

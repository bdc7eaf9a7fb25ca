//! Lists what a detector finds in a picture.
//!
//! Run it with `cargo run --release --example find_objects -- detr-resnet-50 street.jpg`. With no arguments it takes
//! a tiny model with random weights, whose findings mean nothing.

use anyhow::ensure;
use camouflage_detect::{Options, load};
use camouflage_render::read_image;

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tiny-detector");
const MIN_SCORE: f32 = 0.25;

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().unwrap_or(format!("{TINY}/darknet.toml"));
    let picture = arguments.next().unwrap_or(format!("{TINY}/picture.png"));

    // The callback hears of any download.
    let model = load(&name, &Options::default(), &mut |_| ())?;
    println!("{} with {} parameters", model.family, model.parameters);

    // Any (height, width, 3) tensor of RGB from 0 to 1 will do. The boxes are in its pixels.
    let detections = model.detector.detect(&read_image(picture.as_ref())?, MIN_SCORE)?;
    ensure!(!detections.is_empty(), "nothing in {picture} scores {MIN_SCORE} or more");
    for found in detections.iter().take(10) {
        let [x, y, width, height] = found.bounds.to_coco();
        let class = &model.detector.classes()[found.class];
        println!("{:.2} {class} at {x:.0}, {y:.0}, {width:.0} wide and {height:.0} high", found.score);
    }
    Ok(())
}

//! `camouflage detect`.

use std::io::Write;
use std::path::PathBuf;

use camouflage_render::read_image;
use camouflage_study::{Defended, Defense};

use crate::loading::DetectorFlags;
use crate::run::defense;

/// List the objects that a detector finds in images
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage detect --size 640 street.jpg")]
pub struct Arguments {
    #[command(flatten)]
    detector: DetectorFlags,
    #[arg(long, value_name = "NAME[:STRENGTH]", help = format!("{} [default: none]", defense::HELP))]
    defense: Option<Defense>,
    /// The lowest score to list, from 0 to 1
    #[arg(long, default_value_t = 0.25, value_parser = fraction)]
    min_score: f32,
    /// Print a JSON list of {"image", "label", "score", "bbox": [x, y, w, h]}
    #[arg(long)]
    json: bool,
    /// PNG or JPEG files
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
}

fn fraction(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("give a number from 0 to 1")
}

#[derive(serde::Serialize)]
struct Found<'a> {
    image: String,
    label: &'a str,
    score: f32,
    bbox: [f32; 4],
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let mut detector = arguments.detector.load()?.detector;
    if let Some(defense) = arguments.defense {
        detector = Box::new(Defended::new(detector, defense));
    }
    let (mut all, mut stdout) = (Vec::new(), std::io::stdout().lock());
    for path in &arguments.images {
        let detections = detector.detect(&read_image(path)?, arguments.min_score)?;
        let found = detections.iter().map(|detection| Found {
            image: path.display().to_string(),
            label: &detector.classes()[detection.class],
            score: detection.score,
            bbox: detection.bounds.to_coco(),
        });
        if arguments.json {
            all.extend(found);
            continue;
        }
        writeln!(stdout, "{}: {} found", path.display(), detections.len())?;
        for Found { label, score, bbox: [x, y, width, height], .. } in found {
            writeln!(stdout, "  {score:.3}  {label:<16} x {x:.1}, y {y:.1}, {width:.1} wide, {height:.1} high")?;
        }
    }
    if arguments.json {
        writeln!(stdout, "{}", serde_json::to_string_pretty(&all)?)?;
    }
    Ok(())
}

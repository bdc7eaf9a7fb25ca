//! `camouflage detect` and `camouflage saliency`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::ensure;
use camouflage_detect::{DEFAULT_DETECTOR, Detector, Head, Options, load};
use camouflage_render::{read_image, write_png, write_whole};
use camouflage_study::{BuiltInDefense, Defended};

use crate::Device;
use crate::files::has_extension;
use crate::flags::choice;
use crate::progress::{show_downloads, show_notes};
use crate::streams::put;

#[derive(clap::Args)]
struct DetectorFlags {
    /// A built-in name, the path of a checkpoint, or hf:owner/repo/file
    #[arg(long, default_value = DEFAULT_DETECTOR)]
    detector: String,
    /// The longer side of the network's input, in pixels [default: the detector's own rule]
    #[arg(long)]
    size: Option<usize>,
    /// The head that a YOLOv10 or YOLO26 reports with: one-to-many, with NMS, or one-to-one [default: that of the framework that saved the file]
    #[arg(long, value_parser = choice::<Head>)]
    head: Option<Head>,
    #[command(flatten)]
    device: Device,
}

impl DetectorFlags {
    fn load(&self) -> anyhow::Result<Box<dyn Detector>> {
        let mut options = Options::on(&self.device.open()?, self.size);
        options.head = self.head;
        let detector = load(&self.detector, &options, &mut show_downloads()?)?.detector;
        let note = match (self.head, detector.origin().head) {
            (asked, used) if asked == used => None,
            (None, Some(head)) => Some(format!("{} reports with its {head} head; see --head.", self.detector)),
            _ => Some(format!("--head has no effect on {}, which has one head.", self.detector)),
        };
        show_notes(note.as_slice());
        Ok(detector)
    }
}

/// List the objects that a detector finds in images
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage detect --size 640 street.jpg")]
pub struct Detect {
    #[command(flatten)]
    detector: DetectorFlags,
    #[arg(help = "Put the detector behind jpeg[:QUALITY], blur[:SIGMA] or bits[:N] [default: none]")]
    #[arg(long, value_name = "NAME[:STRENGTH]")]
    defense: Option<BuiltInDefense>,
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

pub fn detect(arguments: Detect) -> anyhow::Result<()> {
    let mut detector = arguments.detector.load()?;
    if let Some(defense) = arguments.defense {
        detector = Box::new(Defended::new(detector, defense));
    }
    let mut all = Vec::new();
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
        put(format!("{}: {} found", path.display(), detections.len()))?;
        for Found { label, score, bbox: [x, y, width, height], .. } in found {
            put(format!("  {score:.3}  {label:<16} x {x:.1}, y {y:.1}, {width:.1} wide, {height:.1} high"))?;
        }
    }
    if arguments.json {
        put(serde_json::to_string_pretty(&all)?)?;
    }
    Ok(())
}

/// Write the gradient of a class's highest score with respect to an image
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage saliency --class car street.jpg --out car.png")]
pub struct Saliency {
    #[command(flatten)]
    detector: DetectorFlags,
    /// One of the detector's class names
    #[arg(long, default_value = "car")]
    class: String,
    /// FILE.npy for the float32 (height, width, 3) gradient, or FILE.png for a picture of its size
    #[arg(long, value_name = "FILE", value_parser = npy_or_png)]
    out: PathBuf,
    /// A PNG or JPEG file
    image: PathBuf,
}

fn npy_or_png(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text))
        .filter(|path| has_extension(path, &["npy", "png"]))
        .ok_or("the name must end in .npy or .png")
}

pub fn saliency(Saliency { detector, class, out, image: source }: Saliency) -> anyhow::Result<()> {
    let image = read_image(&source)?;
    ensure!(
        out.canonicalize().ok() != Some(source.canonicalize()?),
        "{} is the image itself: choose another --out",
        out.display()
    );
    let saliency = camouflage_detect::saliency(&detector.load()?, &image, &class)?;
    if has_extension(&out, &["npy"]) {
        let bytes = saliency.to_npy()?;
        write_whole(&out, |file| file.write_all(&bytes))?;
    } else {
        write_png(&out, &saliency.picture(&image)?)?;
    }
    put(format!("{class} scores {:.4}; its gradient is in {}", saliency.score, out.display()))
}

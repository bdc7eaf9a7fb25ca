//! `camouflage saliency`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::ensure;
use camouflage_render::{read_image, write_png, write_whole};
use candle_core::Tensor;

use crate::files::has_extension;
use crate::loading::DetectorFlags;

/// Write the gradient of a class's highest score with respect to an image
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage saliency --class car street.jpg --out car.png")]
pub struct Arguments {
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

pub fn run(Arguments { detector, class, out, image: source }: Arguments) -> anyhow::Result<()> {
    let image = read_image(&source)?;
    ensure!(
        out.canonicalize().ok() != Some(source.canonicalize()?),
        "{} is the image itself: choose another --out",
        out.display()
    );
    let saliency = camouflage_detect::saliency(detector.load()?.detector.as_ref(), &image, &class)?;
    if has_extension(&out, &["npy"]) {
        let bytes = npy(&saliency.gradient)?;
        write_whole(&out, |file| file.write_all(&bytes))?;
    } else {
        write_png(&out, &picture(&image, &saliency.gradient)?)?;
    }
    println!("{class} scores {:.4}; its gradient is in {}", saliency.score, out.display());
    Ok(())
}

/// The bytes of a NumPy file. candle's own writer makes a system call for each number, which takes a second.
fn npy(gradient: &Tensor) -> candle_core::Result<Vec<u8>> {
    let dictionary = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {:?}}}", gradient.dims3()?);
    // Version 1.0, and 118 bytes of header, which start the numbers at 128.
    let mut bytes = [b"\x93NUMPY\x01\x00\x76\x00", format!("{dictionary:117}\n").as_bytes()].concat();
    gradient.write_bytes(&mut bytes)?;
    Ok(bytes)
}

/// The gradient's length as a glow over the dimmed image.
fn picture(image: &Tensor, gradient: &Tensor) -> candle_core::Result<Tensor> {
    let length = gradient.sqr()?.sum_keepdim(2)?.sqrt()?;
    let relative = length.broadcast_div(&length.max_all()?.maximum(f32::MIN_POSITIVE)?)?;
    let glow = relative.broadcast_mul(&Tensor::new(&[4f32, 2.0, 1.0], image.device())?)?;
    glow.broadcast_add(&(image.mean_keepdim(2)? * 0.3)?)?.clamp(0f32, 1f32)
}

//! Writes validation views of the clean car with their boxes, and times the renderer.
//!
//! `cargo run --release -p camouflage-data --example views -- OUT SIZE COUNT [MESH [MASK [PHOTOS]]]`

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Instant;

use camouflage_data::{Scene, Split, VehicleOptions, VehicleScene, ViewId};
use camouflage_render::{Filter, Painter, Sampling, Size, from_rgb8, write_png};
use candle_core::{DType, Device, Tensor};

/// One view for each of the paper's elevations and distances.
const TIMED_VIEWS: usize = 40;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [out, side, count, files @ ..] = &arguments[..] else {
        return Err("usage: views OUT SIZE COUNT [MESH [MASK [PHOTOS]]], with - for a file left out".into());
    };
    let (out, side, count) = (PathBuf::from(out), side.parse()?, count.parse()?);
    let file = |index: usize| files.get(index).filter(|&name| name != "-").map(PathBuf::from);
    let options = VehicleOptions { mesh: file(0), paint_mask: file(1), backgrounds: file(2), ..Default::default() };
    let scene = VehicleScene::new(&options, side).map_err(|error| error.to_string())?;
    println!("{} triangles", scene.model().mesh().faces.len());
    let id = |split, index| ViewId { seed: 0, split, index };

    std::fs::create_dir_all(&out)?;
    let mut boxes = String::from("image,elevation,azimuth,distance_m,left,top,right,bottom\n");
    for index in 0..count {
        let view = scene.view(id(Split::Validation, index), 3)?;
        let (name, pose) = (format!("{index:03}.png"), view.pose.ok_or("the view has no pose")?);
        write_png(&out.join(&name), &view.frame.clean_image()?)?;
        for target in view.targets {
            write!(boxes, "{name},{},{},{},", pose.elevation.0, pose.azimuth.0, pose.distance_m)?;
            writeln!(boxes, "{},{},{},{}", target.left, target.top, target.right, target.bottom)?;
        }
    }
    std::fs::write(out.join("boxes.csv"), boxes)?;

    let texture = Tensor::ones((1024, 1024, 3), DType::F32, &Device::Cpu)?;
    time("training view, 1 sample a pixel, with gradients", |index| {
        let frame = scene.view(id(Split::Train, index), 1)?.frame;
        let sampling = Sampling::new(frame.samples(), Size::of(&texture)?, Filter::Nearest)?;
        let image = frame.composite(&sampling.sample(&texture)?)?;
        Ok(sampling.texture_gradient(&frame.colour_gradient(&image)?)?)
    })?;
    time("validation view, 3x3 samples a pixel, area filter", |index| {
        let frame = scene.view(id(Split::Validation, index), 3)?.frame;
        Ok(from_rgb8(&Painter::new(&frame, Size::of(&texture)?)?.paint(&texture)?)?)
    })
}

/// Prints the mean over the views of each one's fastest of three runs, on this thread.
fn time(name: &str, work: impl Fn(usize) -> camouflage_data::Result<Tensor>) -> Result<(), Box<dyn Error>> {
    let mut fastest = [f64::INFINITY; TIMED_VIEWS];
    for index in (0..TIMED_VIEWS).cycle().take(3 * TIMED_VIEWS) {
        let start = Instant::now();
        work(index)?;
        fastest[index] = fastest[index].min(start.elapsed().as_secs_f64() * 1e3);
    }
    println!("{name}: {:.1} ms", fastest.iter().sum::<f64>() / TIMED_VIEWS as f64);
    Ok(())
}

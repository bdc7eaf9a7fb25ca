//! The flags that choose a car and its surroundings.

use std::io::Write;
use std::path::PathBuf;

use anyhow::bail;
use camouflage_data::{Axis, Error, VehicleOptions, VehicleScene, Weathers};
use camouflage_render::{encode_png, write_new};
use image::RgbImage;

use crate::files::first_free;
use crate::flags::{help, set};

#[derive(Clone, clap::Args)]
pub struct CarFlags {
    /// Your own car, as an OBJ, glTF or GLB file [default: the built-in car]
    #[arg(long, help_heading = "Scene", value_name = "FILE")]
    mesh: Option<PathBuf>,
    /// The axis that points up in that file: x, y or z [default: y in glTF, else that of the car's shortest side]
    #[arg(long, help_heading = "Scene", value_name = "AXIS")]
    up: Option<Axis>,
    /// That car's length [default: the file's if it seems to be in metres, else 4.6]
    #[arg(long, help_heading = "Scene", value_name = "METRES")]
    length: Option<f64>,
    /// A material to paint; repeat it for several [default: the one that is clearly the body]
    #[arg(long, help_heading = "Scene", value_name = "MATERIAL")]
    paint: Option<Vec<String>>,
    /// An image in the mesh's UV space, white where those materials are painted [default: all of them]
    #[arg(long, help_heading = "Scene", value_name = "PNG")]
    paint_mask: Option<PathBuf>,
    /// A list of the triangles to paint: one number a line, counted from 1 [default: those of the materials]
    #[arg(long, help_heading = "Scene", value_name = "TXT")]
    paint_faces: Option<PathBuf>,
    /// A folder of photos to stand the car in front of [default: generated streets]
    #[arg(long, help_heading = "Scene", value_name = "DIR")]
    backgrounds: Option<PathBuf>,
    /// A CARLA data set of that car, laid out as for DAS, FCA and RAUCA: train/, test/ and masks/ [default: generated views]
    #[arg(long, help_heading = "Scene", value_name = "DIR")]
    data: Option<PathBuf>,
    #[arg(long, help_heading = "Scene", value_name = "SCALE")]
    #[arg(help = help("A metre of that data set, in halves of the car's length", VehicleOptions::CAMERA_SCALE))]
    camera_scale: Option<f64>,
    #[arg(long, help_heading = "Scene", value_name = "METRES", allow_negative_numbers = true)]
    #[arg(help = help("The height of the car's centre above that data set's origin", VehicleOptions::CAMERA_HEIGHT))]
    camera_height: Option<f64>,
    /// noon, sunset, night, fog or rain; a list, which the views take in turn; or all [default: daylight, clear to overcast]
    #[arg(long, help_heading = "Scene", value_name = "NAME,...")]
    weather: Option<Weathers>,
}

impl CarFlags {
    pub fn apply(self, scene: &mut VehicleOptions) {
        set(&mut scene.mesh, self.mesh);
        set(&mut scene.up, self.up);
        set(&mut scene.length, self.length);
        set(&mut scene.paint, self.paint);
        set(&mut scene.paint_mask, self.paint_mask);
        set(&mut scene.paint_faces, self.paint_faces);
        set(&mut scene.backgrounds, self.backgrounds);
        set(&mut scene.data, self.data);
        set(&mut scene.camera_scale, self.camera_scale);
        set(&mut scene.camera_height, self.camera_height);
        set(&mut scene.weather, self.weather);
    }
}

/// Opens the scene and shows what was inferred or missing.
pub fn open(options: &VehicleOptions, side: usize) -> anyhow::Result<VehicleScene> {
    let scene = match VehicleScene::new(options, side) {
        Ok(scene) => scene,
        Err(Error::Mismatch(mismatch)) => match save_overlay(&mismatch.overlay) {
            Ok(name) => {
                bail!("{mismatch}. {name} shows the mask alone in red, the render alone in blue, and both in green")
            }
            Err(error) => bail!("{mismatch}. The overlay picture could not be written into this folder: {error}"),
        },
        Err(error) => bail!(error),
    };
    scene.notes().iter().for_each(|note| eprintln!("Note: {note}"));
    Ok(scene)
}

/// Writes the picture into the current folder, under the first name that is free.
fn save_overlay(overlay: &RgbImage) -> anyhow::Result<String> {
    let (path, png) = (first_free(|number| format!("overlay-{number:03}.png")), encode_png(overlay)?);
    write_new(&path, |file| file.write_all(&png))?;
    Ok(path.display().to_string())
}

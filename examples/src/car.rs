//! The flags that choose a car and its surroundings.

use std::path::PathBuf;

use camouflage_data::{Axis, VehicleOptions, VehicleScene};

use crate::flags::set;

#[derive(clap::Args)]
pub struct CarFlags {
    /// Your own car, as an OBJ file [default: the built-in car]
    #[arg(long, help_heading = "Scene", value_name = "OBJ")]
    mesh: Option<PathBuf>,
    /// The axis that points up in that file: x, y or z [default: that of the car's shortest side]
    #[arg(long, help_heading = "Scene", value_name = "AXIS")]
    up: Option<Axis>,
    /// A material to paint; repeat it for several [default: the one that is clearly the body]
    #[arg(long, help_heading = "Scene", value_name = "MATERIAL")]
    paint: Option<Vec<String>>,
    /// An image in the mesh's UV space, white where those materials are painted
    #[arg(long, help_heading = "Scene", value_name = "PNG")]
    paint_mask: Option<PathBuf>,
    /// A folder of photos to stand the car in front of [default: generated streets]
    #[arg(long, help_heading = "Scene", value_name = "DIR")]
    backgrounds: Option<PathBuf>,
}

impl CarFlags {
    pub fn apply(self, scene: &mut VehicleOptions) {
        set(&mut scene.mesh, self.mesh);
        set(&mut scene.up, self.up);
        set(&mut scene.paint, self.paint);
        set(&mut scene.paint_mask, self.paint_mask);
        set(&mut scene.backgrounds, self.backgrounds);
    }
}

/// Opens the scene and shows what was inferred or missing.
pub fn open(options: &VehicleOptions, side: usize) -> anyhow::Result<VehicleScene> {
    let scene = VehicleScene::new(options, side).map_err(camouflage_study::Error::from)?;
    scene.notes().iter().for_each(|note| eprintln!("{note}"));
    Ok(scene)
}

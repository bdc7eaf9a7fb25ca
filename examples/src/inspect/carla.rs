//! What was read from a CARLA data set.

use std::io::Write;
use std::path::Path;

use camouflage_data::{CarlaFolder, VehicleOptions};

use super::SPLITS;
use super::mesh::VIEW_SIDE;
use crate::car::{self, CarFlags};

/// Counts the frames, and with `--mesh` holds the render against the masks as a run would.
pub fn show(path: &Path, flags: CarFlags) -> anyhow::Result<()> {
    let folder = CarlaFolder::open(path)?;
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "layout      CARLA, as for DAS, FCA and RAUCA")?;
    for split in SPLITS {
        writeln!(stdout, "{split:<12}{}", folder.count(split))?;
    }
    let mut options = VehicleOptions { data: Some(path.into()), ..Default::default() };
    flags.apply(&mut options);
    if options.mesh.is_some() {
        let scene = car::open(&options, VIEW_SIDE)?;
        writeln!(stdout, "lowest IoU  {:.3}", scene.mask_ious().iter().copied().fold(1.0, f32::min))?;
    }
    Ok(())
}

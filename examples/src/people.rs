//! The flags that choose the people, and how they show a pattern.

use std::path::PathBuf;

use camouflage_data::{PeopleOptions, PeopleScene, Placement};
use camouflage_study::DetectorConfig;

use crate::exit::wrong_call;
use crate::flags::{choice, help, set};

#[derive(clap::Args)]
pub struct PeopleFlags {
    /// Photos with labels: COCO, YOLO, INRIA Person, 3DPeople or label PNGs [default: the built-in figures]
    #[arg(long, help_heading = "Scene", value_name = "DIR")]
    data: Option<PathBuf>,
    /// The labels that take the pattern, as `camouflage inspect DIR` lists them [default: those of cloth]
    #[arg(long, help_heading = "Scene", value_name = "LABEL,...", value_delimiter = ',')]
    garments: Option<Vec<String>>,
    /// garment (tiled over the clothes) or patch (once, inside each box) [default: garment if there are masks]
    #[arg(long, help_heading = "Scene", value_parser = choice::<Placement>)]
    placement: Option<Placement>,
    #[arg(long, help_heading = "Scene", value_name = "METRES")]
    #[arg(help = help("The side of a tile on the garments of a person who is 1.7 m tall", PeopleOptions::default().tile_m.to_string()))]
    tile: Option<f32>,
    /// Keep the folds and shadows of the clothes
    #[arg(long, help_heading = "Scene")]
    shading: bool,
    /// Cut each person out onto one of these photos: BG-20k or any folder [default: their own surroundings]
    #[arg(long, help_heading = "Scene", value_name = "DIR")]
    backgrounds: Option<PathBuf>,
}

impl PeopleFlags {
    pub fn apply(&self, scene: &mut PeopleOptions) {
        set(&mut scene.data, self.data.clone());
        set(&mut scene.garments, self.garments.clone());
        set(&mut scene.placement, self.placement);
        set(&mut scene.tile_m, self.tile);
        scene.shading |= self.shading;
        set(&mut scene.backgrounds, self.backgrounds.clone());
    }

    /// Opens the scene of options to which these flags were applied, and shows what was assumed or left out.
    pub fn open(&self, options: &PeopleOptions, detector: &DetectorConfig) -> anyhow::Result<PeopleScene> {
        let scene = PeopleScene::new(options, &detector.class, detector.size)?;
        // Only now is the placement known, since it may follow from the data set.
        if self.tile.is_some() && scene.placement() == Placement::Patch {
            return Err(wrong_call(
                "a patch is shown once, sized by the person's box; --tile needs --placement garment",
            ));
        }
        scene.notes().iter().for_each(|note| eprintln!("Note: {note}"));
        Ok(scene)
    }
}

//! `camouflage voronoi`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use camouflage_data::sample_pixels;
use camouflage_study::{Error, Kind, VoronoiConfig, VoronoiMethod};
use camouflage_voronoi::Palette;

use crate::exit::wrong_call;
use crate::flags::{choice, help, set};
use crate::loading::Device;
use crate::people::PeopleFlags;
use crate::run::{Budget, Folders, Settings, Shared, Subject, load_detectors};

static DEFAULT: LazyLock<VoronoiConfig> = LazyLock::new(VoronoiConfig::default);
/// A palette is extracted from this many of the photos' pixels.
const PALETTE_PIXELS: usize = 50_000;

/// Train a Voronoi pattern on people against a detector, evaluate it, and write a report
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage voronoi --data photos --palette 1b2414,4f6b32,8a7a55,d8cfa8")]
#[command(mut_group("PeopleFlags", |group| group.conflicts_with("resume")))]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    budget: Budget<VoronoiConfig>,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    subject: Subject<VoronoiConfig>,
    #[command(flatten)]
    people: PeopleFlags,
    #[command(flatten)]
    pattern: PatternFlags,
}

#[derive(clap::Args)]
#[group(conflicts_with = "resume")]
struct PatternFlags {
    #[arg(long, help_heading = "Pattern", value_name = "NAME|HEX,...")]
    #[arg(help = help(&format!("{}, or colours of your own", Palette::NAMES.join(", ")), &DEFAULT.pattern.palette))]
    palette: Option<Palette>,
    /// Extract the palette from a photo, or a folder of photos
    #[arg(long, help_heading = "Pattern", value_name = "PHOTOS", conflicts_with = "palette")]
    palette_from: Option<PathBuf>,
    /// The number of colours to extract
    #[arg(long, help_heading = "Pattern", value_name = "N", default_value_t = 5, requires = "palette_from")]
    colours: usize,
    /// The number of cells [default: 1024, or 256 with --method paper]
    #[arg(long, help_heading = "Pattern", value_name = "N")]
    seeds: Option<usize>,
    #[arg(long, help_heading = "Pattern", value_name = "TAU")]
    #[arg(help = help("How soft the cells' edges are", DEFAULT.pattern.temperature.to_string()))]
    temperature: Option<f32>,
    #[arg(long, help_heading = "Pattern", value_name = "TEXELS")]
    #[arg(help = help("The side of the texture", DEFAULT.pattern.texture_size))]
    texture_size: Option<usize>,

    #[arg(long, help_heading = "Training", value_parser = choice::<VoronoiMethod>)]
    #[arg(help = help("recolour (cells move and choose colours), paper (cells move) or pixels (no cells)", DEFAULT.training.method))]
    method: Option<VoronoiMethod>,
    #[arg(long, help_heading = "Training", value_name = "N", help = help("Views in a step", DEFAULT.training.batch))]
    batch: Option<usize>,
    /// The optimiser's first step size [default: the method's own]
    #[arg(long, help_heading = "Training", value_name = "RATE")]
    learning_rate: Option<f64>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { folders, budget, device, subject, people, pattern } = arguments;
    let mut config: VoronoiConfig = folders.settings()?;
    if folders.resume.is_none() {
        config.reopen();
    }
    budget.apply(&mut config);
    subject.apply(&mut config);
    people.apply(&mut config.scene);
    pattern.apply(&mut config)?;
    config.anchor_paths(&std::env::current_dir()?);

    // The quick checks come before the download.
    config.check()?;
    let scene = people.open(&config.scene, &config.detector)?;
    let detectors = load_detectors(&mut config.detector, &device)?;
    folders.run(config, &scene, &detectors)
}

impl PatternFlags {
    fn apply(self, config: &mut VoronoiConfig) -> anyhow::Result<()> {
        if let Some(method) = self.method {
            config.set_method(method);
        }
        let VoronoiConfig { pattern, training, .. } = config;
        let has_palette = self.palette.is_some() || self.palette_from.is_some();
        if training.method == VoronoiMethod::Pixels
            && (has_palette || self.seeds.is_some() || self.temperature.is_some())
        {
            return Err(wrong_call("--method pixels has no cells, so it takes no palette, --seeds or --temperature"));
        }
        set(&mut pattern.palette, self.palette);
        if let Some(photos) = self.palette_from {
            let pixels = sample_pixels(&photos, PALETTE_PIXELS)?;
            pattern.palette = Palette::extract(&pixels, self.colours).map_err(|error| wrong_call(error.to_string()))?;
            eprintln!("Palette: {}", pattern.palette);
        }
        set(&mut pattern.seeds, self.seeds);
        set(&mut pattern.temperature, self.temperature);
        set(&mut pattern.texture_size, self.texture_size);
        set(&mut training.batch, self.batch);
        set(&mut training.learning_rate, self.learning_rate);
        Ok(())
    }
}

impl Settings for VoronoiConfig {
    const KIND: Kind = Kind::Voronoi;

    fn read(path: &Path) -> Result<Self, Error> {
        Self::read(path)
    }

    fn shared(&mut self) -> Shared<'_> {
        let Self { program_version, seed, detector, training, evaluation, .. } = self;
        Shared { program_version, seed, detector, views: &mut training.views, evaluation }
    }
}

//! `camouflage vehicle`.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::LazyLock;

use camouflage_detect::Classifier;
use camouflage_study::{Config, Error, Kind, Loss, Method, Start, TrainingConfig};
use camouflage_voronoi::Palette;

use crate::car::{self, CarFlags};
use crate::flags::{choice, help, set};
use crate::loading::{Device, show_downloads};
use crate::run::{Budget, Folders, Settings, Shared, Subject, load_detectors};

const METHODS: &str = "layered, voronoi (a tile in a few colours), paper (NGC and LPGD), surface (its NGC on the car), \
                       ngc, lpgd, adam (neither), or a rebuilt baseline: fca, rauca, active, dta or das";
static DEFAULT: LazyLock<Config> = LazyLock::new(Config::default);

/// Train a car's texture against a detector, evaluate it, and write a report
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage vehicle --mesh car.obj --paint Body --out runs/my-car")]
#[command(mut_group("CarFlags", |group| group.conflicts_with("resume")))]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    budget: Budget<Config>,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    subject: Subject<Config>,
    #[command(flatten)]
    car: CarFlags,
    #[command(flatten)]
    training: TrainingFlags,
}

#[derive(clap::Args)]
#[group(conflicts_with = "resume")]
struct TrainingFlags {
    #[arg(long, help_heading = "Training", value_parser = choice::<Method>)]
    #[arg(help = help(METHODS, DEFAULT.training.method))]
    method: Option<Method>,
    #[arg(long, help_heading = "Training", value_name = "TEXELS")]
    #[arg(help = help("The side of the texture", DEFAULT.training.texture_size))]
    texture_size: Option<usize>,
    #[arg(long, help_heading = "Training", value_name = "TEXELS")]
    #[arg(help = help("NGC's search radius", DEFAULT.training.radius))]
    radius: Option<f32>,
    #[arg(long, help_heading = "Training", value_name = "N", help = help("Views in a step", DEFAULT.training.batch))]
    batch: Option<usize>,
    /// Make passes over this many views. From the third pass, those that fit in 2 GiB take less time [default: every
    /// view is new]
    #[arg(long, help_heading = "Training", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    epoch_views: Option<u32>,
    #[arg(long, help_heading = "Training", value_name = "RATE")]
    #[arg(help = help("Adam's first step size", DEFAULT.training.learning_rate))]
    learning_rate: Option<f64>,
    #[arg(long, help_heading = "Training", value_parser = choice::<Loss>)]
    #[arg(help = help("The predictions on the car to push down: top or all", DEFAULT.training.loss))]
    loss: Option<Loss>,
    #[arg(long, help_heading = "Training", value_name = "LOG_ODDS", allow_negative_numbers = true)]
    #[arg(help = help("How far below a score of 0.5 the loss flattens", DEFAULT.training.margin))]
    margin: Option<f32>,
    #[arg(long, help_heading = "Training", value_parser = choice::<Start>)]
    #[arg(help = help("The first texture: grey, noise or blocks", DEFAULT.training.start))]
    start: Option<Start>,
    #[arg(long, help_heading = "Training", value_name = "NAME|HEX,...")]
    #[arg(help = help("The colours of --method voronoi", Palette::default()))]
    palette: Option<Palette>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { folders, budget, device, subject, car, training } = arguments;
    let mut config: Config = folders.settings()?;
    budget.apply(&mut config);
    subject.apply(&mut config);
    car.apply(&mut config.scene);
    training.apply(&mut config.training);
    config.anchor_paths(&std::env::current_dir()?);

    // The quick checks come before the download.
    config.check()?;
    let scene = car::open(&config.scene, config.detector.size)?;
    let detectors = load_detectors(&mut config.detector, &device)?;
    if config.training.method == Method::Das {
        // The recipe would download it in silence.
        Classifier::resnet_50(&device.executor, &mut show_downloads("microsoft/resnet-50")?)?;
    }
    folders.run(config, &scene, &detectors)
}

impl TrainingFlags {
    fn apply(self, training: &mut TrainingConfig) {
        set(&mut training.method, self.method);
        set(&mut training.texture_size, self.texture_size);
        set(&mut training.radius, self.radius);
        set(&mut training.batch, self.batch);
        set(&mut training.epoch_views, self.epoch_views.map(|views| NonZeroUsize::new(views as usize)));
        set(&mut training.learning_rate, self.learning_rate);
        set(&mut training.loss, self.loss);
        set(&mut training.margin, self.margin);
        set(&mut training.start, self.start);
        set(&mut training.palette, self.palette);
    }
}

impl Settings for Config {
    const KIND: Kind = Kind::Vehicle;

    fn read(path: &Path) -> Result<Self, Error> {
        Self::read(path)
    }

    fn shared(&mut self) -> Shared<'_> {
        let Self { program_version, seed, detector, training, evaluation, .. } = self;
        Shared { program_version, seed, detector, views: &mut training.views, evaluation }
    }
}

//! The flags that override a [`Config`]. Their defaults are the config's own.

use std::sync::LazyLock;

use camouflage_data::Split;
use camouflage_study::{Config, Loss, Method, Start};

use crate::car::CarFlags;
use crate::flags::{choice, help, set};

static DEFAULT: LazyLock<Config> = LazyLock::new(Config::default);

/// What a resumed run may change.
#[derive(clap::Args)]
pub struct Budget {
    #[arg(long, value_name = "N", help = help("Training views in all; 0 skips training", DEFAULT.training.views))]
    views: Option<usize>,
    #[arg(long, value_name = "N", help = help("Evaluation views; 0 skips evaluation", DEFAULT.evaluation.views))]
    eval_views: Option<usize>,
    #[arg(long, value_parser = choice::<Split>)]
    #[arg(help = help("The views to evaluate on: test, or validation while tuning", DEFAULT.evaluation.split))]
    split: Option<Split>,
}

#[derive(clap::Args)]
pub struct Settings {
    #[arg(long, value_name = "N", help = help("Fixes the views, the control and so the texture", DEFAULT.seed))]
    seed: Option<u64>,

    #[arg(long, help_heading = "Detector")]
    #[arg(help = help("A built-in name, the path of a checkpoint, or hf:owner/repo/file", &DEFAULT.detector.name))]
    detector: Option<String>,
    #[arg(long, help_heading = "Detector", value_name = "PIXELS")]
    #[arg(help = help("The side of each view and of the network's input", DEFAULT.detector.size))]
    size: Option<usize>,
    #[arg(long, help_heading = "Detector", value_name = "NAME")]
    #[arg(help = help("The detector's class to hide from", &DEFAULT.detector.class))]
    class: Option<String>,
    #[arg(long, help_heading = "Detector", value_name = "NAME,...", value_delimiter = ',', num_args = 0..)]
    #[arg(help = help("Other classes that count as found; none if left empty", DEFAULT.detector.kin.join(",")))]
    kin: Option<Vec<String>>,

    #[command(flatten)]
    car: CarFlags,

    #[arg(long, help_heading = "Training", value_parser = choice::<Method>)]
    #[arg(help = help("paper (NGC and LPGD), ngc, lpgd, or adam (neither)", DEFAULT.training.method))]
    method: Option<Method>,
    #[arg(long, help_heading = "Training", value_name = "TEXELS")]
    #[arg(help = help("The side of the texture", DEFAULT.training.texture_size))]
    texture_size: Option<usize>,
    #[arg(long, help_heading = "Training", value_name = "TEXELS")]
    #[arg(help = help("NGC's search radius", DEFAULT.training.radius))]
    radius: Option<f32>,
    #[arg(long, help_heading = "Training", value_name = "N", help = help("Views in a step", DEFAULT.training.batch))]
    batch: Option<usize>,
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
}

impl Budget {
    pub fn apply(self, config: &mut Config) {
        set(&mut config.training.views, self.views);
        set(&mut config.evaluation.views, self.eval_views);
        set(&mut config.evaluation.split, self.split);
    }
}

impl Settings {
    pub fn apply(self, config: &mut Config) {
        let Config { seed, detector, scene, training, .. } = config;
        set(seed, self.seed);

        if let Some(name) = self.detector {
            (detector.name, detector.sha256, detector.companions_sha256) = (name, None, None);
        }
        set(&mut detector.size, self.size);
        set(&mut detector.class, self.class);
        set(&mut detector.kin, self.kin.map(|kin| Vec::from_iter(kin.iter().map(|name| name.trim().to_owned()))));

        self.car.apply(scene);

        set(&mut training.method, self.method);
        set(&mut training.texture_size, self.texture_size);
        set(&mut training.radius, self.radius);
        set(&mut training.batch, self.batch);
        set(&mut training.learning_rate, self.learning_rate);
        set(&mut training.loss, self.loss);
        set(&mut training.margin, self.margin);
        set(&mut training.start, self.start);
    }
}

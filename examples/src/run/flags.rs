//! The flags that every training command has.

use std::marker::PhantomData;
use std::path::PathBuf;

use camouflage_data::Split;
use camouflage_study::{Defense, OtherDetector};

use super::{Settings, Shared, defense};
use crate::flags::{choice, help, set, trimmed};

/// The help text of a shared flag, with the default that it has in the command of `C`.
macro_rules! with_default {
    ($text:literal, $($setting:tt)+) => {
        help($text, &C::default().shared().$($setting)+)
    };
}

/// Where a run's files go and its settings come from.
#[derive(clap::Args)]
pub struct Folders {
    /// The run's folder, which must be new or empty [default: the command's name and a number, under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Take the settings from a file, such as an earlier run's config.toml. Flags override it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Continue the run in this folder. Only --views, --eval-views and --split may change
    #[arg(long, value_name = "DIR", conflicts_with_all = ["out", "config"])]
    pub resume: Option<PathBuf>,
}

/// What a resumed run may change.
#[derive(clap::Args)]
pub struct Budget<C: Settings> {
    #[arg(long, value_name = "N", help = with_default!("Training views in all; 0 skips training", views))]
    views: Option<usize>,
    #[arg(long, value_name = "N", help = with_default!("Evaluation views; 0 skips evaluation", evaluation.views))]
    eval_views: Option<usize>,
    #[arg(long, value_parser = choice::<Split>)]
    #[arg(help = with_default!("The views to evaluate on: test, or validation while tuning", evaluation.split))]
    split: Option<Split>,
    #[arg(skip)]
    command: PhantomData<C>,
}

/// The seed and the detector.
#[derive(clap::Args)]
#[group(conflicts_with = "resume")]
pub struct Subject<C: Settings> {
    #[arg(long, value_name = "N", help = with_default!("Fixes the views, the control and so the result", seed))]
    seed: Option<u64>,
    #[arg(long, help_heading = "Detector")]
    #[arg(help = with_default!("A built-in name, the path of a checkpoint, or hf:owner/repo/file; repeat it to train against several, and evaluate the first", detector.name))]
    detector: Vec<String>,
    #[arg(long, help_heading = "Detector", value_name = "NAME[:STRENGTH]")]
    #[arg(help = format!("{}. A second texture is then trained without it, for comparison [default: none]", defense::HELP))]
    defense: Option<Defense>,
    #[arg(long, help_heading = "Detector", value_name = "PIXELS")]
    #[arg(help = with_default!("The longer side of each view and of the network's input", detector.size))]
    size: Option<usize>,
    #[arg(long, help_heading = "Detector", value_name = "NAME")]
    #[arg(help = with_default!("The detector's class to hide from", detector.class))]
    class: Option<String>,
    #[arg(long, help_heading = "Detector", value_name = "NAME,...", value_delimiter = ',', num_args = 0.., value_parser = trimmed)]
    #[arg(help = with_default!("Other classes that count as found; none if left empty", detector.kin.join(",")))]
    kin: Option<Vec<String>>,
    #[arg(skip)]
    command: PhantomData<C>,
}

impl<C: Settings> Budget<C> {
    pub fn apply(self, config: &mut C) {
        let Shared { views, evaluation, .. } = config.shared();
        set(views, self.views);
        set(&mut evaluation.views, self.eval_views);
        set(&mut evaluation.split, self.split);
    }
}

impl<C: Settings> Subject<C> {
    pub fn apply(self, config: &mut C) {
        let Shared { seed, detector, .. } = config.shared();
        set(seed, self.seed);
        if let Some((first, others)) = self.detector.split_first() {
            (detector.name, detector.sha256, detector.companions_sha256) = (first.clone(), None, None);
            detector.also = others.iter().map(OtherDetector::named).collect();
        }
        set(&mut detector.defense, self.defense);
        set(&mut detector.size, self.size);
        set(&mut detector.class, self.class);
        set(&mut detector.kin, self.kin);
    }
}

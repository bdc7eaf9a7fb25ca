//! The flags that choose several detectors, and what they look for.

use std::path::Path;

use camouflage_study::{Defense, DetectorConfig, Detectors, RunFolder};

use crate::flags::{set, trimmed};
use crate::loading::Device;
use crate::run::{defense, load_detectors};

#[derive(clap::Args)]
#[command(next_help_heading = "Detector")]
pub struct DetectorsFlags {
    /// A built-in name, the path of a checkpoint, or hf:owner/repo/file; repeat it for several [default: the run's, or detr-resnet-50]
    #[arg(long = "detector", value_name = "DETECTOR")]
    pub detectors: Vec<String>,
    #[arg(long, value_name = "NAME[:STRENGTH]")]
    #[arg(help = format!("{}. Each is scored without it too [default: the run's, or none]", defense::HELP))]
    pub defense: Option<Defense>,
    /// The longer side of each view and of the network's input [default: the run's, or 320]
    #[arg(long, value_name = "PIXELS")]
    size: Option<usize>,
    /// The class to look for [default: the run's; person for a pattern; else car]
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// Other classes that count as found; none if left empty [default: the run's; truck,bus for a car]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', num_args = 0.., value_parser = trimmed)]
    kin: Option<Vec<String>>,
    #[command(flatten)]
    device: Device,
}

/// A loaded detector, whose classes fit its settings.
pub struct Judge {
    pub settings: DetectorConfig,
    pub detector: Detectors,
}

impl Judge {
    /// Makes a folder for its results, and returns its name too.
    pub fn folder(&self, out: &RunFolder) -> anyhow::Result<(String, RunFolder)> {
        let defense = self.settings.defense.map(|defense| format!("+{defense}").replace(':', "-"));
        folder_for(self.settings.name.as_ref(), &defense.unwrap_or_default(), out)
    }
}

impl DetectorsFlags {
    pub fn apply(&self, settings: &mut DetectorConfig) {
        set(&mut settings.size, self.size);
        set(&mut settings.class, self.class.clone());
        set(&mut settings.kin, self.kin.clone());
    }

    /// The settings where no scene gives any. A car's kin are those that `is_known` accepts.
    pub fn without_scene(&self, is_known: impl Fn(&str) -> bool) -> DetectorConfig {
        let mut settings = DetectorConfig::default();
        let is_car = self.class.as_ref().is_none_or(|class| class.eq_ignore_ascii_case(&settings.class));
        settings.kin.retain(|name| is_car && is_known(name));
        self.apply(&mut settings);
        settings
    }

    /// Loads them all now, so that none fails after the others' work. With no flag, that of `settings`.
    /// With a defence, each comes twice: without it, and then with it.
    pub fn load(&self, settings: &DetectorConfig, defense: Option<Defense>) -> anyhow::Result<Vec<Judge>> {
        let named = |name: &String| DetectorConfig {
            name: name.clone(),
            sha256: None,
            companions_sha256: None,
            ..settings.clone()
        };
        let all = self.detectors.iter().map(named).chain(self.detectors.is_empty().then(|| settings.clone()));
        let mut judges = Vec::new();
        for mut settings in all {
            let detector = load_detectors(&mut settings, &self.device)?;
            let defended = defense.is_some().then(|| Judge {
                settings: DetectorConfig { defense, ..settings.clone() },
                detector: detector.behind(defense),
            });
            judges.extend([Judge { settings, detector }].into_iter().chain(defended));
        }
        Ok(judges)
    }
}

/// Makes a folder for the results of a detector or a file, and returns its name too.
pub fn folder_for(source: &Path, suffix: &str, out: &RunFolder) -> anyhow::Result<(String, RunFolder)> {
    let name_of =
        |part: Option<&std::ffi::OsStr>| part.map_or("detector".into(), |it| it.to_string_lossy().into_owned());
    let folder = out.subfolder(&(name_of(source.file_stem()) + suffix))?;
    Ok((name_of(folder.path().file_name()), folder))
}

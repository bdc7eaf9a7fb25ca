//! Scoring a texture or a pattern that exists already, on any detector.

mod config;
mod scene;

use camouflage_detect::Detector;
use camouflage_metrics::{Results, Rules};
use camouflage_render::{encode_png, from_rgb8};

pub(crate) use self::config::{COMMAND, check_seed, current_folder};
pub use self::config::{ExhibitConfig, PaintFiles, SceneOptions};
pub use self::scene::AnyScene;
use crate::run::describe;
use crate::{DetectorConfig, Evaluated, OnProgress, Outcome, Result, RunFolder, Textures};

/// A finished texture in a scene, beside its controls.
pub struct Exhibit {
    pub(crate) config: ExhibitConfig,
    pub(crate) scene: AnyScene,
    pub(crate) textures: Textures,
}

impl Exhibit {
    /// Checks the settings, reads the paint and makes the controls. `scene` is the one that `config` names.
    pub fn new(mut config: ExhibitConfig, scene: AnyScene) -> Result<Self> {
        config.check()?;
        config.evaluation.check_scene(scene.views(), 0)?;
        config.pin_files()?;
        let textures = scene.textures(&scene.read(&config.paint)?, config.seed)?;
        Ok(Self { config, scene, textures })
    }

    /// What is shown beside the clean object.
    pub fn textures(&self) -> &Textures {
        &self.textures
    }

    /// Writes the paint as `texture.png`, and a car as `model.obj` that wears it.
    pub fn save(&self, folder: &RunFolder) -> Result<()> {
        let texture = &self.textures.optimized;
        match &self.scene {
            AnyScene::Car(car) => Ok(car.model().export(folder.path(), &from_rgb8(texture)?)?),
            AnyScene::People(_) => folder.write(RunFolder::TEXTURE, encode_png(texture)?),
        }
    }

    /// Scores it on the detector that `settings` name, and writes `config.toml` and `results.json`.
    pub fn score(
        &self,
        settings: &DetectorConfig,
        detector: &dyn Detector,
        folder: &RunFolder,
        on_progress: OnProgress,
    ) -> Result<Outcome> {
        let mut config = ExhibitConfig::clone(&self.config);
        config.detector = settings.clone();
        config.detector.anchor_path(&current_folder()?);
        let scene = self.scene.views();
        let rules = settings.rules(detector, scene.labelling())?;
        let evaluation = config.evaluation.of(scene, detector, &rules, config.seed);
        config.record(rules, evaluation.compare(&self.textures, on_progress)?, folder)
    }
}

impl ExhibitConfig {
    /// Scores the views, and writes `config.toml` and `results.json`.
    pub(crate) fn record(&self, rules: Rules, evaluated: Evaluated, folder: &RunFolder) -> Result<Outcome> {
        let config = self.to_toml()?;
        let results = Results::new(describe(self.title(), &config, self.seed)?, rules, Vec::new(), evaluated.views)?;
        folder.write(RunFolder::CONFIG, config)?;
        folder.write(RunFolder::RESULTS, results.to_json()?)?;
        Ok(Outcome { results, images: evaluated.images })
    }
}

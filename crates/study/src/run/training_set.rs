//! A training set of many textures, for hardening a detector.

use std::path::PathBuf;
use std::sync::Arc;

use camouflage_data::{Scene, Split, ViewId};
use camouflage_render::from_rgb8;
use candle_core::Tensor;
use rand::Rng;
use serde_json::{Map, Value, json};

use super::inputs::Inputs;
use super::paths::shown;
use crate::error::within;
use crate::export::{PaintFiles, RunFolder, coco, controls_of, exported};
use crate::hashes::hash_file;
use crate::progress::OnProgress;
use crate::run::{Camera, Config, Loader, PROGRAM_VERSION, Settings};
use crate::score::Evaluation;
use crate::{Error, Result};

const MAX_CONTROLS: usize = 1000;

/// Views of [`Split::Train`], each with one of several paints in turn. No evaluation shows their poses or backdrops.
pub struct TrainingSet {
    config: Config,
    scene: Arc<dyn Scene>,
    views: usize,
    /// Each with the name of its folder. The clean object has no texture.
    paints: Vec<(String, Option<Tensor>)>,
    hashes: Map<String, Value>,
}

impl Loader<'_> {
    /// A set of `views` images in the scene of `settings`: the clean object, the paint of each of `worn`, and so
    /// many untrained `controls` of the first one's kind. It writes nothing.
    pub fn training_set(
        &mut self,
        settings: &Settings,
        worn: &[Settings],
        controls: usize,
        views: usize,
    ) -> Result<TrainingSet> {
        within("controls", controls, 0..=MAX_CONTROLS)?;
        let count = 1 + worn.len() + controls;
        if views < count {
            return Err(Error::setting("views", format!("at least {count}, one for each texture"), views));
        }
        let (mut config, scene, _) =
            self.scene(&settings.clone().with_paint(PaintFiles::default()).set("evaluation.views", 0))?;
        let inputs = Inputs::of(scene.sources(), &[Split::Train], &mut self.hashes)?;
        config.paint = None;
        config.training.views = views;
        config.splits(&scene)?;

        let (mut paints, mut hashes) = (vec![("clean".to_owned(), None)], Map::new());
        settings.recorded.check_same(&inputs, &settings.chosen)?;
        for (number, other) in (1..).zip(worn) {
            let (name, paint) = (format!("texture-{number}"), other.paint.clone().unwrap_or_default());
            // Other runs may have had other surroundings, but not another object.
            let free = settings.chosen.iter().cloned().chain(["scene.data".into(), "scene.backgrounds".into()]);
            let object =
                |run: &Config| Ok::<_, Error>((run.kind(), run.scene.mesh.as_deref().map(hash_file).transpose()?));
            let mesh = |settings: &Settings| settings.trained.as_ref().map(object).transpose();
            if mesh(other)?.zip(mesh(&worn[0])?).is_some_and(|(own, first)| own != first) {
                return Err(Error::Settings(format!(
                    "run {number} paints another object than the first; make a set for each"
                )));
            }
            other.recorded.check_same(&inputs, &free.collect())?;
            let hash = |path: &PathBuf| Ok((shown(path).display().to_string(), hash_file(path)?));
            paints.push((name.clone(), Some(from_rgb8(&paint.read(&config.choice(&scene))?.0)?)));
            hashes.insert(name, paint.texture.iter().chain(&paint.pattern).map(hash).collect::<Result<_>>()?);
        }
        // Seeds of their own, so that the detector never trains on an evaluation's control.
        let (mut seeds, mut untrained) =
            (ViewId { seed: config.seed, split: Split::Train, index: usize::MAX }.rng(), Vec::new());
        while untrained.len() < controls {
            let config = Config { seed: seeds.random_range(1 << 32..1 << 60), ..config.clone() };
            untrained.extend(controls_of(&*worn.first().unwrap_or(settings).untrained(&config, &scene)?)?);
        }
        for (number, control) in (1..=controls).zip(untrained) {
            paints.push((format!("control-{number}"), Some(from_rgb8(&exported(&scene, &control)?)?)));
        }
        config.paint = Some(PaintFiles::default());
        Ok(TrainingSet { config, scene, views, paints, hashes })
    }
}

impl TrainingSet {
    /// The names of the textures, which are those of the images' folders.
    pub fn textures(&self) -> impl Iterator<Item = &str> {
        self.paints.iter().map(|(name, _)| name.as_str())
    }

    /// Writes the images as they are made, and then their labels. Returns the path of those.
    pub fn write(&self, folder: &RunFolder, on_progress: OnProgress) -> Result<PathBuf> {
        let Self { config, scene, views, paints, hashes } = self;
        let mut options = config.table_in(folder)?;
        options.retain(|table, _| ["car", "people"].contains(&table));
        let info = json!({
            "description": "Training views with many textures",
            "program_version": PROGRAM_VERSION,
            "seed": config.seed,
            "size": config.picture().width.max(config.picture().height),
            "camera": Camera(config.picture()),
            "scene": options,
            "labelling": scene.labelling(),
            "sha256": hashes,
        });
        let views = Evaluation { split: Split::Train, views: *views, ..config.views(scene, None, 0) };
        coco::write_training_set(views, &config.detector.class, paints, info, folder, on_progress)
    }
}

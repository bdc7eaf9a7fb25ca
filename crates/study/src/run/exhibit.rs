//! Scoring a texture or a pattern that exists already, on any detectors.

use std::sync::Arc;

use camouflage_data::Scene;
use camouflage_detect::Detector;
use camouflage_metrics::{DefenseResults, Results, Rules, Worn};
use camouflage_render::from_rgb8;
use camouflage_report::condition_table;
use candle_core::Tensor;
use image::RgbImage;

use super::conditions::{Condition, Conditions, USUAL};
use super::inputs::Inputs;
use super::judge::Judge;
use super::paths::anchored;
use crate::export::{Outcome, PaintFiles, RunFolder, coco, controls_of, write_paints};
use crate::methods::Kind;
use crate::parts::Pattern;
use crate::progress::OnProgress;
use crate::run::{Config, DetectorConfig, Loader, Scores, Settings};
use crate::score::{Evaluated, Textures};
use crate::{Error, Result};

/// A finished paint in a scene, beside its controls, and the detectors that are to judge it.
pub struct Exhibit {
    config: Config,
    scene: Arc<dyn Scene>,
    inputs: Inputs,
    /// The photos that the paint was trained on, as far as they are known.
    trained_on: Inputs,
    paint: PaintFiles,
    texture: RgbImage,
    controls: Vec<Tensor>,
    /// The defence that the paint was trained against.
    aware_of: Option<String>,
    judges: Vec<Judge>,
    /// For each judge, if they were asked for.
    conditions: Vec<Conditions>,
}

impl Loader<'_> {
    /// Opens what [`Settings::of_run`] or [`Settings::with_paint`] name, and checks that no file has changed. It is
    /// judged by the named `detectors`, or if there are none by that of the settings. With `None`, it can only be
    /// exported. It writes nothing.
    pub fn exhibit(&mut self, settings: &Settings, detectors: Option<&[String]>) -> Result<Exhibit> {
        let mut settings = settings.clone();
        // A mesh that a run exported brings its texture along.
        let exported = settings.config()?.scene.mesh.as_deref().and_then(PaintFiles::exported_with);
        let note = "this mesh wears its run's texture, so its clean row does too; the run's folder gives the true one";
        self.note(exported.is_some().then(|| note.into()));
        let nothing =
            || Error::Settings("name what to score: a run's folder, a texture, a pattern, photos or results".into());
        settings.paint = Some(settings.paint.or(exported).ok_or_else(nothing)?);

        let first = detectors.and_then(<[_]>::first);
        let settings = self.sized(&settings, first)?.labelled_by(first);
        let (config, scene, inputs) = self.scene(&settings)?;
        let (paint, choice) = (config.paint.clone().unwrap_or_default(), config.choice(&scene));
        settings.recorded.check_same(&inputs, &settings.chosen)?;
        let trained_on = Inputs::trained_on(&paint)?;
        trained_on.check_unseen(&inputs)?;
        let textures = paint.textures(&choice)?;
        self.note(paint.note(&scene));
        let controls = match textures.controls.is_empty() {
            true => controls_of(&*settings.untrained(&config, &scene)?)?,
            false => textures.controls.iter().map(from_rgb8).collect::<camouflage_render::Result<_>>()?,
        };
        let judges = detectors.map(|names| self.judges(&settings, &config, names)).transpose()?.unwrap_or_default();
        let aware_of = settings.trained.and_then(|run| run.detector.defense);
        Ok(Exhibit {
            config,
            scene,
            inputs,
            trained_on,
            paint,
            texture: textures.optimized,
            controls,
            aware_of,
            judges,
            conditions: Vec::new(),
        })
    }

    /// Has `exhibit` also scored at half and double the size, through other cameras, in each weather, and from twice
    /// the distance.
    pub fn under_conditions(&mut self, exhibit: Exhibit) -> Result<Exhibit> {
        let conditions = exhibit.judges.iter().map(|judge| self.conditions(&exhibit.scene, judge));
        Ok(Exhibit { conditions: conditions.collect::<Result<_>>()?, ..exhibit })
    }
}

impl Settings {
    /// An untrained pattern of its paint's kind, for the seed of `config`: the run's method, or what the files tell.
    pub(super) fn untrained(&self, config: &Config, scene: &dyn Scene) -> Result<Box<dyn Pattern>> {
        match (&self.trained, &self.paint) {
            (None, Some(paint)) => paint.untrained(&config.choice(scene)),
            (run, _) => Config { seed: config.seed, ..run.as_ref().unwrap_or(config).clone() }.choice(scene).pattern(),
        }
    }
}

impl Exhibit {
    /// Writes the paint and its controls, and a folder of results for each detector. With `as_coco`, it also writes
    /// the views as a COCO data set, and the detections as COCO results.
    pub fn write(&self, out: &RunFolder, as_coco: bool, on_progress: OnProgress) -> Result<Scores> {
        write_paints(&self.scene, &from_rgb8(&self.texture)?, &self.controls, out)?;
        if !self.trained_on.is_empty() {
            self.trained_on.write(out)?;
        }
        let mut paint = self.paint.clone();
        if paint.controls.is_empty() {
            paint.controls = PaintFiles::in_folder(&anchored(out.path(), "".as_ref())).controls;
        }
        let (textures, inputs) =
            (paint.textures(&self.config.choice(&self.scene))?, self.inputs.clone().with_files(&paint)?);
        let with_paint = |config: &Config| Config { paint: Some(paint.clone()), ..config.clone() };

        if as_coco {
            let (mut config, folder) = (with_paint(&self.config), out.subfolder("coco")?);
            let DetectorConfig { class, kin, size, own_size, .. } = config.detector;
            config.detector =
                DetectorConfig { name: String::new(), class, kin, size, own_size, ..DetectorConfig::default() };
            config.forget_unused_parts();
            let (views, DetectorConfig { class, kin, .. }) = (config.views(&self.scene, None, 0), &config.detector);
            coco::write_views(views, class, kin, &textures, config.table_in(&folder)?, &folder, on_progress)?;
        }
        let (mut scored, mut tables) = (Vec::<(String, Outcome)>::new(), Vec::new());
        for (number, Judge { config, detector }) in self.judges.iter().enumerate() {
            let config = with_paint(config);
            let (name, folder) = config.detector_folder(out)?;
            let mut outcome = config.score(&self.scene, detector, &textures, on_progress)?;
            outcome.defense =
                config.detector.defense.as_ref().zip(scored.last()).and_then(|(defense, (_, without))| {
                    let worn = if self.aware_of.as_ref() == Some(defense) { Worn::Aware } else { Worn::Unaware };
                    DefenseResults::of_texture(defense, worn, &without.results, &outcome.results)
                });
            if as_coco {
                coco::write_results(&outcome.results, &folder.subfolder("coco-results")?)?;
            }
            config.record(&inputs, &folder)?;
            let more =
                "it is also scored under other conditions: conditions.txt has the table, and conditions/ the reports";
            outcome.results.notes.extend((number < self.conditions.len()).then(|| more.into()));
            outcome.write(&folder)?;
            if let Some(Conditions { possible, not_run }) = self.conditions.get(number) {
                let (mut all, inner) = (vec![(USUAL, outcome.results.clone())], folder.subfolder("conditions")?);
                for Condition { name, scene, judge } in possible {
                    let mut outcome =
                        with_paint(&judge.config).score(scene, &judge.detector, &textures, on_progress)?;
                    outcome.results.run.title += &format!(": {name}");
                    outcome.results.run.settings.insert("condition".into(), name.clone());
                    outcome.write(&inner.subfolder(name)?)?;
                    all.push((name, outcome.results));
                }
                let table = condition_table(&Vec::from_iter(all.iter().map(|(name, it)| (*name, it))), not_run);
                folder.write("conditions.txt", format!("{table}\n"))?;
                tables.push((name.clone(), table));
            }
            scored.push((name, outcome));
        }
        Ok(if tables.is_empty() { Scores::Views(scored) } else { Scores::Conditions(tables) })
    }
}

impl Config {
    fn score(
        &self,
        scene: &dyn Scene,
        detector: &dyn Detector,
        textures: &Textures,
        on_progress: OnProgress,
    ) -> Result<Outcome> {
        let rules = self.detector.rules(detector, scene.labelling())?;
        let evaluated = self.views(scene, Some(detector), rules.class).compare(textures, on_progress)?;
        let mut outcome = self.outcome(Some(detector), rules, evaluated, Some(textures.optimized.clone()))?;
        outcome.results.notes = scene.notes();
        outcome.results.notes.extend(self.paint.as_ref().and_then(|paint| paint.note(scene)));
        Ok(outcome)
    }

    /// The results of a paint that was only scored.
    pub(super) fn outcome(
        &self,
        detector: Option<&dyn Detector>,
        rules: Rules,
        evaluated: Evaluated,
        texture: Option<RgbImage>,
    ) -> Result<Outcome> {
        let title = if self.kind() == Kind::Vehicle { "Vehicle camouflage" } else { "Camouflage on people" };
        let results = Results::new(self.described(title, detector)?, rules, Vec::new(), evaluated.views)?;
        Ok(Outcome { results, images: evaluated.images, texture, defense: None })
    }
}

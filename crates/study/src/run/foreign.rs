//! Scoring what a detector found that ran elsewhere.

use std::path::{Path, PathBuf};

use camouflage_data::Source;
use camouflage_metrics::Labelling;

use super::inputs::{Inputs, RESULTS};
use super::paths::{anchored, shown};
use super::stored::Stored;
use crate::export::coco::{CocoSet, ResultsFile};
use crate::export::{RunFolder, write_photo_results};
use crate::methods::Kind;
use crate::run::{Changes, Config, PROGRAM_VERSION, Scores, Settings};
use crate::{Error, Result};

/// COCO results files, scored against their labels.
pub struct ForeignResults {
    config: Config,
    inputs: Inputs,
    scores: Scores,
}

impl ForeignResults {
    /// `labels` are views that an [`Exhibit`](crate::Exhibit) exported, any annotation file, or a YOLO data set. Each
    /// of the `files` covers other images. `changes` may name the class and its kin, and for other labels than ours
    /// their names for the class and the seed.
    pub fn read(labels: &Path, files: &[PathBuf], changes: Changes, labelling: Option<Labelling>) -> Result<Self> {
        if let Some(key) = changes
            .keys()
            .find(|key| !["detector.class", "detector.kin", "detector.labels", "seed"].contains(&key.as_str()))
        {
            return Err(Error::Settings(format!(
                "`{key}` has no effect on results that were made elsewhere: leave it out"
            )));
        }
        let settings = Settings::new(Kind::Vehicle).change(changes.clone());
        let mut config = settings.for_photos(labels, labelling.unwrap_or(Labelling::Complete))?;
        let found = files.iter().map(|file| ResultsFile::read(file)).collect::<Result<Vec<_>>>()?;
        let (mut set, sources) = CocoSet::read(labels, &config.detector.wanted(), &found)?;
        let name = Vec::from_iter(files.iter().map(|file| shown(file).display().to_string())).join(", ");
        let stem = files.first().and_then(|file| file.file_stem()).unwrap_or_default().to_string_lossy().into_owned();
        let name_detector = |config: &mut Config| {
            (config.detector.name, config.program_version) = (name.clone(), PROGRAM_VERSION.into());
            config.custom.insert(name.clone(), String::new());
        };
        let (config, scores) = match set.exported_with()? {
            Some(_) if labelling.is_some() || changes.contains_key("seed") || !config.detector.labels.is_empty() => {
                return Err(Error::Settings(
                    "an exported set has its own labelling, `detector.labels` and `seed`: leave them out".into(),
                ));
            }
            Some(table) => {
                let stored = Stored::parse(table, &set.path, Kind::Vehicle)?;
                let mut config = Settings::of_file(&stored, anchored, true)?.change(changes).config()?;
                name_detector(&mut config);
                let detections = set.detections(&found, &config.detector.class)?;
                let rules = set.rules(&config.detector.class, &config.detector.kin, set.labelling()?)?;
                let (evaluated, texture) = set.views(&detections, files)?;
                let mut outcome = config.outcome(None, rules, evaluated, texture)?;
                outcome.results.notes = [set.scene_notes()?, set.notes].concat();
                (config, Scores::Views(vec![(stem, outcome)]))
            }
            None => {
                name_detector(&mut config);
                set.rename(&config.detector.wanted())?;
                let detections = set.detections(&found, &config.detector.class)?;
                config.detector.keep_known_kin(&settings, |name| set.has_category(name));
                let labelling = labelling.unwrap_or(Labelling::Complete);
                let rules = set.rules(&config.detector.class, &config.detector.kin, labelling)?;
                let (photos, all_classes) = set.photos(&detections, &rules);
                let mut results = config.photo_results("COCO results", None, rules, photos)?;
                (results.all_classes, results.notes) = (all_classes, set.notes);
                (config, Scores::Photos(vec![(stem, results)]))
            }
        };
        let source = |path: &PathBuf| Source {
            setting: RESULTS,
            path: anchored(path, "".as_ref()),
            split: None,
            is_photo: false,
        };
        let inputs = Inputs::of(files.iter().chain(&sources).map(source).collect(), &[], &mut <_>::default())?;
        Ok(Self { config, inputs, scores })
    }

    /// Lines for the user on what was assumed or left out.
    pub fn notes(&self) -> &[String] {
        match &self.scores {
            Scores::Views(all) => &all[0].1.results.notes,
            Scores::Photos(all) => &all[0].1.notes,
            Scores::Conditions(_) => &[],
        }
    }

    /// Writes a folder of results, which is named after the first file.
    pub fn write(self, out: &RunFolder) -> Result<Scores> {
        let folder = out.subfolder(self.scores.names()[0])?;
        self.config.record(&self.inputs, &folder)?;
        match &self.scores {
            Scores::Views(all) => all[0].1.write(&folder),
            Scores::Photos(all) => write_photo_results(&all[0].1, &<_>::default(), &folder),
            Scores::Conditions(_) => Ok(()),
        }?;
        Ok(self.scores)
    }
}

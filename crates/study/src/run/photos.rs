//! Scoring labelled photos, grouped by their folders.

use std::path::Path;

use camouflage_data::{Dataset, DatasetOptions};
use camouflage_detect::Detector;
use camouflage_metrics::{Labelling, Photo, PhotoResults, Rules};

use super::inputs::Inputs;
use super::judge::Judge;
use super::paths::anchored;
use crate::export::{RunFolder, write_photo_results};
use crate::progress::OnProgress;
use crate::run::{Config, Loader, PhotosConfig, Scores, Settings};
use crate::score::PhotoSet;
use crate::{Error, Result};

/// Labelled photos on disk, and the detectors that are to judge them. Each is read when it is scored, and let go.
pub struct PhotoExhibit {
    set: PhotoSet,
    labelling: Labelling,
    inputs: Inputs,
    judges: Vec<Judge>,
}

impl Loader<'_> {
    /// Reads the labels of a data set, checks every photo's header, and loads the named `detectors`, or if there are
    /// none that of the settings. It writes nothing.
    pub fn photos(
        &mut self,
        settings: &Settings,
        data: &Path,
        labelling: Labelling,
        detectors: &[String],
    ) -> Result<PhotoExhibit> {
        let config = settings.for_photos(data, labelling, |_| true)?;
        let options = DatasetOptions { class: config.detector.class.clone(), ..DatasetOptions::default() };
        let dataset = Dataset::open(&anchored(data, "".as_ref()), &options)?;
        self.note(dataset.notes().to_vec());
        let inputs = Inputs::of(dataset.all_sources(), &[], &mut self.hashes)?;
        let (set, judges) = (
            PhotoSet { dataset, longer_side: config.detector.given_size() },
            self.judges(settings, &config, detectors)?,
        );
        Ok(PhotoExhibit { set, labelling, inputs, judges })
    }
}

impl PhotoExhibit {
    /// Writes a folder of results for each detector.
    pub fn write(&self, out: &RunFolder, on_progress: OnProgress) -> Result<Scores> {
        let score = |Judge { config, detector }: &Judge| {
            let rules = config.detector.rules(detector, self.labelling)?;
            let (photos, pictures) = self.set.score(detector, &rules, on_progress)?;
            let (results, (name, folder)) =
                (config.photo_results("Photos", Some(detector), rules, photos)?, config.detector_folder(out)?);
            config.record(&self.inputs, &folder)?;
            write_photo_results(&results, &pictures, &folder).map(|()| (name, results))
        };
        self.judges.iter().map(score).collect::<Result<_>>().map(Scores::Photos)
    }
}

impl Settings {
    /// The description of an evaluation without a scene. Only a car has kin by default: those that are known.
    pub(super) fn for_photos(
        &self,
        data: &Path,
        labelling: Labelling,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Config> {
        let photos = Some(PhotosConfig { data: anchored(data, "".as_ref()), labelling });
        let mut config = Config { photos, ..self.config()? };
        if let Some(key) = self.chosen.iter().find(|key| !config.reads(key)) {
            return Err(Error::Settings(format!("`{key}` describes a scene, and photos and results have none")));
        }
        let is_car = config.detector.class.eq_ignore_ascii_case("car");
        config.detector.kin.retain(|name| self.given.contains_key("detector.kin") || is_car && is_known(name));
        Ok(config)
    }
}

impl Config {
    pub(super) fn photo_results(
        &self,
        title: &str,
        detector: Option<&dyn Detector>,
        rules: Rules,
        photos: Vec<Photo>,
    ) -> Result<PhotoResults> {
        let data = self.photos.as_ref().map_or(Path::new(""), |photos| &photos.data);
        let nothing =
            || Error::input(data, format!("it labels no `{}`; choose another `detector.class`", self.detector.class));
        PhotoResults::new(self.described(title, detector)?, rules, photos).ok_or_else(nothing)
    }
}

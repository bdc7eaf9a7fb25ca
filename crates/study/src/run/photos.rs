//! Scoring labelled photos, grouped by their folders.

use std::path::Path;

use camouflage_data::Dataset;
use camouflage_detect::Detector;
use camouflage_metrics::{Labelling, Photo, PhotoResults, Rules};

use super::inputs::Inputs;
use super::judge::Judge;
use super::paths::anchored;
use super::stored::parsed;
use crate::export::{RunFolder, write_photo_results};
use crate::progress::OnProgress;
use crate::run::{Config, Loader, PhotosConfig, Scores, Settings};
use crate::score::PhotoSet;
use crate::{Error, Result};

const LABELS: &str = "detector.labels";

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
        let config = settings.for_photos(data, labelling)?;
        let dataset = Dataset::open(&anchored(data, "".as_ref()), &config.detector.wanted())?;
        self.note(dataset.notes().to_vec());
        let inputs = Inputs::of(dataset.all_sources(), &[], &mut self.hashes)?;
        let (set, judges) = (
            PhotoSet { dataset, longer_side: config.detector.given_size() },
            self.judges(&settings.without_labels(), &config, detectors)?,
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
            let (mut results, (name, folder)) =
                (config.photo_results("Photos", Some(detector), rules, photos)?, config.detector_folder(out)?);
            results.notes = self.set.dataset.notes().to_vec();
            config.record(&self.inputs, &folder)?;
            write_photo_results(&results, &pictures, &folder).map(|()| (name, results))
        };
        self.judges.iter().map(score).collect::<Result<_>>().map(Scores::Photos)
    }
}

impl Settings {
    /// The description of an evaluation without a scene.
    pub(super) fn for_photos(&self, data: &Path, labelling: Labelling) -> Result<Config> {
        if self.given.contains_key("scene.model_labelled") {
            return Err(Error::Settings(
                "`scene.model_labelled` would drop every object that the paint hides; these photos need labels".into(),
            ));
        }
        let photos = Some(PhotosConfig { data: anchored(data, "".as_ref()), labelling });
        let labels = self.given.get(LABELS).cloned().map(parsed).transpose()?.unwrap_or_default();
        let mut config = Config { photos, ..self.without_labels().config()? };
        config.detector.labels = labels;
        match self.chosen.iter().find(|key| !config.reads(key)) {
            Some(key) => Err(Error::Settings(format!("`{key}` describes a scene, and photos and results have none"))),
            None => Ok(config),
        }
    }

    /// Without photos, settings that name their labels would be refused.
    fn without_labels(&self) -> Self {
        let mut others = self.clone();
        others.given.remove(LABELS);
        others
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

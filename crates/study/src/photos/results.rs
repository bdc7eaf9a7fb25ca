//! The scores of labelled photos: the contents of `photos.json`, and of its `config.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use camouflage_metrics::{Detection, LabelledImage, Labelling, Rules, Run, Summary, Target};
use camouflage_render::write_whole;
use serde::{Deserialize, Serialize};

use crate::exhibit::{COMMAND, check_seed, current_folder};
use crate::run::describe;
use crate::settings::{self, FORMAT_VERSION as CONFIG_VERSION};
use crate::{DetectorConfig, Error, PROGRAM_VERSION, Result, RunFolder};

const FORMAT_VERSION: u64 = 1;

/// Every setting with which photos are scored.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PhotosConfig {
    format_version: u64,
    program_version: &'static str,
    command: &'static str,
    seed: u64,
    /// Photos are scaled to its `size`.
    pub detector: DetectorConfig,
    pub(crate) photos: PhotosTable,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) sha256: BTreeMap<PathBuf, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct PhotosTable {
    pub data: PathBuf,
    pub labelling: Labelling,
    /// Over the pixels that the detector saw, and the labels.
    pub sha256: Option<String>,
}

impl PhotosConfig {
    /// The settings for the data set at `data`. The seed fixes the bootstrap.
    pub fn new(data: PathBuf, labelling: Labelling, detector: DetectorConfig, seed: u64) -> Result<Self> {
        check_seed(seed)?;
        Ok(Self {
            format_version: CONFIG_VERSION,
            program_version: PROGRAM_VERSION,
            command: COMMAND,
            seed,
            detector,
            photos: PhotosTable { data: current_folder()?.join(data), labelling, sha256: None },
            sha256: BTreeMap::new(),
        })
    }
}

/// One photo's labels and detections, in the pixels of its file, once upright.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Photo {
    /// Where it is below the data set's folder.
    pub path: String,
    /// Its folders, apart from any named `images`. Empty for a photo at the top.
    pub group: String,
    /// The labelled objects of the class.
    pub targets: Vec<Target>,
    /// The detections that the rules keep.
    pub detections: Vec<Detection>,
}

/// The measures of the photos in one folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhotoGroup {
    /// See [`Photo::group`].
    pub name: String,
    /// `None` if they hold nothing to find.
    pub summary: Option<Summary>,
}

/// COCO's own figures: the mean over every class that is labelled, without a score floor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AllClasses {
    /// AP@0.5.
    pub ap50: f64,
    /// AP@\[.5:.95\].
    pub ap: f64,
}

/// Everything that was measured on labelled photos.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhotoResults {
    format_version: u64,
    /// What was run.
    pub run: Run,
    /// The measures of all photos.
    pub summary: Summary,
    /// Those of each folder, in the natural order of their names.
    pub groups: Vec<PhotoGroup>,
    /// For a results file on completely labelled photos.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub all_classes: Option<AllClasses>,
    /// What was looked for.
    pub rules: Rules,
    /// Every photo.
    pub photos: Vec<Photo>,
    #[serde(skip)]
    config: String,
}

impl Photo {
    pub(crate) fn new(path: &str, targets: Vec<Target>, detections: Vec<Detection>) -> Self {
        Self { path: path.into(), group: group_of(path), targets, detections }
    }

    fn labelled(&self) -> LabelledImage<'_> {
        LabelledImage { targets: &self.targets, detections: &self.detections }
    }
}

pub(super) fn group_of(path: &str) -> String {
    let mut folders: Vec<_> = path.split(['/', '\\']).collect();
    folders.pop();
    folders.retain(|name| !["", ".", "images"].iter().any(|skipped| name.eq_ignore_ascii_case(skipped)));
    folders.join("/")
}

impl PhotoResults {
    /// The name of its file.
    pub const FILE: &str = "photos.json";

    pub(crate) fn new(title: &str, config: &PhotosConfig, rules: Rules, photos: Vec<Photo>) -> Result<Self> {
        let (seed, class) = (config.seed, &config.detector.class);
        let summary = Summary::of(&Vec::from_iter(photos.iter().map(Photo::labelled)), &rules, seed);
        let nothing = || Error::input(&config.photos.data, format!("it labels no `{class}`; choose another --class"));
        let summary = summary.ok_or_else(nothing)?;

        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        photos.iter().for_each(|photo| by_group.entry(&photo.group).or_default().push(photo.labelled()));
        let group = |(name, images): (&String, Vec<_>)| PhotoGroup {
            name: name.clone(),
            summary: Summary::of(&images, &rules, seed),
        };
        let mut groups: Vec<_> = by_group.into_iter().map(group).collect();
        groups.sort_by_cached_key(|group| natural_order(&group.name));

        let config = settings::to_toml(config)?;
        let run = describe(title, &config, seed)?;
        Ok(Self { format_version: FORMAT_VERSION, run, summary, groups, all_classes: None, rules, photos, config })
    }

    /// Writes `config.toml` and `photos.json`.
    pub fn record(&self, folder: &RunFolder) -> Result<()> {
        folder.write(RunFolder::CONFIG, &self.config)?;
        Ok(write_whole(&folder.path().join(Self::FILE), |out| Ok(serde_json::to_writer(out, self)?))?)
    }
}

/// A key that puts `5m` before `10m`.
fn natural_order(name: &str) -> Vec<(Option<u64>, Vec<u8>)> {
    let parts = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    parts.map(|part| (str::from_utf8(part).ok().and_then(|it| it.parse().ok()), part.to_ascii_lowercase())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_folders_in_natural_order() {
        let paths = ["far/Images/10m/a.jpg", "images/a.jpg", r"far\5m\a.jpg", "./Near/b.png"];
        let mut groups = paths.map(group_of);
        groups.sort_by_key(|name| natural_order(name));
        assert_eq!(groups, ["", "far/5m", "far/10m", "Near"]);
    }
}

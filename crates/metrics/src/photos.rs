//! The scores of labelled photos: the contents of `photos.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::stored::{self, FORMAT_VERSION};
use crate::{Detection, Error, LabelledImage, Rules, Run, Summary, Target};

/// One photo's labels and detections, in the pixels of its file, once upright.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Photo {
    /// Where it is below the data set's folder.
    pub path: String,
    /// Its folders, apart from any named `images`. Empty for a photo at the top.
    pub group: String,
    /// The labelled objects of the class, and of its kin where those are known.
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
    /// What was left out or assumed in reading the photos and their labels.
    #[serde(default)]
    pub notes: Vec<String>,
    /// What was looked for.
    pub rules: Rules,
    /// Every photo.
    pub photos: Vec<Photo>,
}

impl Photo {
    /// A photo in the group of its folders.
    pub fn new(path: &str, targets: Vec<Target>, detections: Vec<Detection>) -> Self {
        Self { path: path.into(), group: Self::group_of(path), targets, detections }
    }

    /// The [group](Self::group) of the photo at this path.
    pub fn group_of(path: &str) -> String {
        let mut folders: Vec<_> = path.split(['/', '\\']).collect();
        folders.pop();
        folders.retain(|name| !["", ".", "images"].iter().any(|skipped| name.eq_ignore_ascii_case(skipped)));
        folders.join("/")
    }

    /// Its labels and detections.
    pub fn labelled(&self) -> LabelledImage<'_> {
        LabelledImage { targets: &self.targets, detections: &self.detections }
    }
}

impl PhotoResults {
    /// Scores all photos, and each group. `None` if they hold nothing to find.
    pub fn new(run: Run, rules: Rules, photos: Vec<Photo>) -> Option<Self> {
        let summary = Summary::of(&Vec::from_iter(photos.iter().map(Photo::labelled)), &rules, run.seed)?;
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        photos.iter().for_each(|photo| by_group.entry(&photo.group).or_default().push(photo.labelled()));
        let group = |(name, images): (&String, Vec<_>)| PhotoGroup {
            name: name.clone(),
            summary: Summary::of(&images, &rules, run.seed),
        };
        let mut groups: Vec<_> = by_group.into_iter().map(group).collect();
        groups.sort_by_cached_key(|group| natural_order(&group.name));
        Some(Self {
            format_version: FORMAT_VERSION,
            run,
            summary,
            groups,
            all_classes: None,
            notes: Vec::new(),
            rules,
            photos,
        })
    }

    /// The text of `photos.json`.
    pub fn to_json(&self) -> Result<String, Error> {
        Ok(serde_json::to_string(self)?)
    }

    /// Reads the text of a `photos.json`.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        stored::from_json(text)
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
        let mut groups = paths.map(Photo::group_of);
        groups.sort_by_key(|name| natural_order(name));
        assert_eq!(groups, ["", "far/5m", "far/10m", "Near"]);
    }
}

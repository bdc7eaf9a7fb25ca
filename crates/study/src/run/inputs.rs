//! The files that a run was made from, by their contents: its `inputs.json`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use camouflage_data::{Source, Split};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::paths::{anchored, stored_in};
use crate::export::{PaintFiles, RunFolder};
use crate::hashes::{hash_file, short_hash};
use crate::parallel::map_all;
use crate::run::Config;
use crate::{Error, Result};

const FORMAT_VERSION: u64 = 1;
/// What stands for the setting of a texture, a pattern or a control.
const PAINT: &str = "paint";
/// The same for COCO results and their labels.
pub(super) const RESULTS: &str = "results";
/// The same for the boxes that a model gave to photos.
const MODEL_LABELS: &str = "scene.model_labelled";

/// The hashes of the files that were read so far.
pub(super) type Known = HashMap<PathBuf, String>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs(Vec<File>);

/// A [`Source`] and its hash.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct File {
    setting: String,
    split: Option<Split>,
    photo: bool,
    path: PathBuf,
    sha256: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned {
    format_version: u64,
    #[serde(default)]
    files: Vec<File>,
}

impl Inputs {
    /// Hashes those of a scene's `sources` that these splits depend on.
    pub(super) fn of(mut sources: Vec<Source>, splits: &[Split], known: &mut Known) -> Result<Self> {
        sources.retain(|source| source.split.is_none_or(|split| splits.contains(&split)));
        let files = map_all(sources, |Source { setting, path, split, is_photo }| {
            let sha256 = known.get(&path).cloned().map_or_else(|| hash_file(&path), Ok)?;
            Ok::<_, Error>(File { setting: setting.into(), split, photo: is_photo, path, sha256 })
        })?;
        known.extend(files.iter().map(|file| (file.path.clone(), file.sha256.clone())));
        Ok(Self(files))
    }

    /// The same, and any boxes that a model made for the photos of `config`. Their folder stands for them.
    pub(super) fn with_model_labels(mut self, config: &Config) -> Result<Self> {
        let data = config.people.as_ref().and_then(|people| people.data.clone());
        self.0.extend(data.zip(config.model_labels_json()?).map(|(path, json)| {
            let sha256 = format!("{:x}", Sha256::digest(json));
            File { setting: MODEL_LABELS.into(), split: None, photo: false, path, sha256 }
        }));
        Ok(self)
    }

    /// Those that a folder recorded. Version 0.1.0 recorded none.
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(RunFolder::INPUTS);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            bytes => bytes.map_err(|error| Error::input(&path, error))?,
        };
        let Versioned { format_version, mut files } =
            serde_json::from_slice(&bytes).map_err(|error| Error::input(&path, error))?;
        if format_version != FORMAT_VERSION {
            return Err(Error::input(
                &path,
                format!("its format version is {format_version}, and this program reads {FORMAT_VERSION}"),
            ));
        }
        files.iter_mut().for_each(|file| file.path = folder.join(&file.path));
        Ok(Self(files))
    }

    pub fn write(&self, folder: &RunFolder) -> Result<()> {
        let stored = stored_in(folder.path());
        let files = self.0.iter().map(|file| File { path: stored(&file.path), ..file.clone() }).collect();
        let json = serde_json::to_vec(&Versioned { format_version: FORMAT_VERSION, files });
        folder.update(RunFolder::INPUTS, json.map_err(|error| Error::write(folder.path(), error))?)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One hash for all contents. Where the files lie makes no difference.
    pub(super) fn digest(&self) -> String {
        let line = |File { setting, split, sha256, .. }: &File| format!("{setting} {split:?} {sha256}\n");
        short_hash(String::from_iter(self.0.iter().map(line)))
    }

    /// The same, and a paint's files as they are now.
    pub(super) fn with_files(self, paint: &PaintFiles) -> Result<Self> {
        let hashes = paint.paths().map(|path| Ok((anchored(path, "".as_ref()), hash_file(path)?)));
        Ok(self.with_paints(hashes.collect::<Result<_>>()?))
    }

    pub(super) fn with_paints(mut self, hashes: BTreeMap<PathBuf, String>) -> Self {
        let file = |(path, sha256)| File { setting: PAINT.into(), split: None, photo: false, path, sha256 };
        self.0.extend(hashes.into_iter().map(file));
        self
    }

    pub(super) fn paints(&self) -> BTreeMap<PathBuf, String> {
        self.0
            .iter()
            .filter(|file| file.setting == PAINT)
            .map(|file| (file.path.clone(), file.sha256.clone()))
            .collect()
    }

    pub(super) fn without_paints(mut self) -> Self {
        self.0.retain(|file| file.setting != PAINT);
        self
    }

    /// Refuses files that are not these, and names one. Those of the settings that were `chosen` anew are free.
    pub(super) fn check_same(&self, now: &Self, chosen: &BTreeSet<String>) -> Result<()> {
        let refuse = |path: &Path, what: &str| {
            let cure = "put the files back as they were, or name them again to use them as they are now in a new run or evaluation";
            Err(Error::input(&anchored(path, "".as_ref()), format!("it {what} since these results were made; {cure}")))
        };
        for (path, sha256) in self.paints() {
            if hash_file(&path)? != sha256 {
                return refuse(&path, "has changed");
            }
        }
        let splits = |inputs: &Self| HashSet::<_>::from_iter(inputs.of_scene().map(|file| file.split));
        let shared = &splits(self) & &splits(now);
        let [before, after] = [self, now].map(|inputs| {
            let is_free = |file: &File| chosen.contains(&file.setting) || chosen.contains("scene.name");
            Vec::from_iter(inputs.of_scene().filter(|file| shared.contains(&file.split) && !is_free(file)))
        });
        let is_same = |a: &File, b: &File| (a.split, &a.sha256) == (b.split, &b.sha256);
        let Some(place) = (0..before.len().max(after.len())).find(|&place| {
            before.get(place).zip(after.get(place)).is_none_or(|(before, after)| !is_same(before, after))
        }) else {
            return Ok(());
        };

        // One file more or less moves many others between the splits, so the cause is looked for first.
        let hashes: HashMap<_, _> =
            self.0.iter().map(|file| (anchored(&file.path, "".as_ref()), &file.sha256)).collect();
        let (former, present) = (self.hashes(), now.hashes());
        // A new photo pulls older ones out of a split that was not read.
        let written = |file: &&&File| file.path.metadata().and_then(|it| it.modified()).ok();
        let after_files = || after.iter().filter(|file| file.setting != MODEL_LABELS);
        if let Some(file) = after_files()
            .find(|file| hashes.get(&anchored(&file.path, "".as_ref())).is_some_and(|&it| *it != file.sha256))
        {
            refuse(&file.path, "has changed")
        } else if let Some(file) = self.0.iter().find(|file| !present.contains(&file.sha256) && !file.path.exists()) {
            refuse(&file.path, "has been removed")
        } else if let Some(file) = after_files().filter(|file| !former.contains(&file.sha256)).max_by_key(written) {
            refuse(&file.path, "has joined the files that are read")
        } else if let Some(file) = after.get(place).filter(|file| file.setting == MODEL_LABELS) {
            refuse(&file.path, "has got other photos or other model-labelled boxes")
        } else {
            refuse(
                &after.get(place).unwrap_or_else(|| &before[place]).path,
                "has another place among the files that are read",
            )
        }
    }

    /// Refuses to test a photo whose contents are among the training photos here.
    pub fn check_unseen(&self, tested: &Self) -> Result<()> {
        let is_trained = |file: &&File| file.split == Some(Split::Train);
        let trained: HashMap<_, _> = self.photos().filter(is_trained).map(|file| (&file.sha256, &file.path)).collect();
        let mut seen =
            tested.photos().filter(|file| !is_trained(file)).filter_map(|it| Some((it, trained.get(&it.sha256)?)));
        seen.next().map_or(Ok(()), |(file, as_trained)| {
            let as_trained = anchored(as_trained, "".as_ref());
            let cure = "remove it from the data set, or give the set train and test folders of its own, and train anew";
            Err(Error::input(
                &file.path,
                format!("it would be tested, but is a training photo ({}); {cure}", as_trained.display()),
            ))
        })
    }

    /// The photos that a paint was trained on, if it lies in the folder of its run or of an evaluation.
    pub fn trained_on(paint: &PaintFiles) -> Result<Self> {
        let mut files = Vec::new();
        for folder in BTreeSet::from_iter(paint.texture.iter().chain(&paint.pattern).filter_map(|file| file.parent())) {
            let is_ours = folder.join(RunFolder::CONFIG).exists() || !PaintFiles::in_folder(folder).controls.is_empty();
            let recorded = if is_ours { Self::read(folder)?.0 } else { Vec::new() };
            files.extend(recorded.into_iter().filter(|file| file.photo && file.split == Some(Split::Train)));
        }
        files.iter_mut().for_each(|file| file.path = anchored(&file.path, "".as_ref()));
        Ok(Self(files))
    }

    /// Whether [`Self::check_same`] compares the files of a mesh.
    pub(super) fn has_mesh(&self) -> bool {
        self.0.iter().any(|file| file.setting == Source::MESH && file.split.is_none())
    }

    fn of_scene(&self) -> impl Iterator<Item = &File> {
        self.0.iter().filter(|file| ![PAINT, RESULTS].contains(&file.setting.as_str()))
    }

    fn photos(&self) -> impl Iterator<Item = &File> {
        self.0.iter().filter(|file| file.photo)
    }

    fn hashes(&self) -> HashSet<&String> {
        self.0.iter().map(|file| &file.sha256).collect()
    }
}

//! CARLA data sets in the layout of DAS, FCA and RAUCA: which frames there are, and the split of each.

mod frame;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

pub(crate) use self::frame::{Frame, FrameFiles, Shot};
use super::listing::{is_image, list_files};
use super::order::photo_index;
use super::source::Source;
use crate::view_id::{Split, ViewId};
use crate::{Error, Result};

/// Where DAS keeps `train` and `test`.
const INNER_FOLDER: &str = "phy_attack";
/// One in so many training frames is set aside for validation.
const VALIDATION_PART: usize = 10;

/// The frames of a CARLA data set: `train/*.npz` and `test/*.npz`, with `masks/*.png` of the same names.
#[derive(Debug)]
pub struct CarlaFolder {
    path: PathBuf,
    splits: [Vec<FrameFiles>; 3],
}

impl CarlaFolder {
    /// Whether a folder has any frames where this layout keeps them.
    pub fn recognises(folder: &Path) -> bool {
        ["train", "test"].iter().any(|name| archives(folder, name).is_ok_and(|archives| !archives.is_empty()))
    }

    /// Lists the frames and pairs each with its mask, without reading either.
    pub fn open(folder: &Path) -> Result<Self> {
        folder.read_dir().map_err(|error| Error::file(folder, error))?;
        let (train, test) = (archives(folder, "train")?, archives(folder, "test")?);
        if train.is_empty() && test.is_empty() {
            let cure = "a CARLA data set has train/*.npz, test/*.npz and masks/*.png";
            return Err(Error::file(folder, format!("it holds no frames; {cure}")));
        }
        let masks = files(folder, "masks")?.into_iter().filter(|path| is_image(path));
        let masks: HashMap<_, _> = masks.map(|path| (stem(&path), path)).collect();
        let mut seen = HashSet::new();
        let mut pair = |archive: PathBuf| match (stem(&archive), masks.get(&stem(&archive))) {
            (name, None) => {
                Err(Error::file(archive, format!("it has no mask; add masks/{name}.png, or remove the frame")))
            }
            (name, _) if !seen.insert(name.clone()) => {
                Err(Error::file(archive, "another frame has the same name, so they would share a mask; rename one"))
            }
            (_, Some(mask)) => Ok(FrameFiles { archive, mask: mask.clone() }),
        };
        let mut train = train.into_iter().map(&mut pair).collect::<Result<Vec<_>>>()?;
        let test = test.into_iter().map(pair).collect::<Result<_>>()?;
        // Frames in a row show the same place, so a run of them shares least with the others.
        let validation = train.split_off(train.len() - train.len() / VALIDATION_PART);
        Ok(Self { path: folder.into(), splits: [train, validation, test] })
    }

    /// The number of frames in a split. Validation is the last tenth of `train/`, rounded down.
    pub fn count(&self, split: Split) -> usize {
        self.splits[split as usize].len()
    }

    /// Each split's frames, each followed by its mask.
    pub(crate) fn sources(&self) -> Vec<Source> {
        let of_split = |split: Split| {
            self.splits[split as usize].iter().flat_map(move |FrameFiles { archive, mask }| {
                [Source::photo(Source::DATA, archive, Some(split)), Source::file(Source::DATA, mask, Some(split))]
            })
        };
        Split::ALL.into_iter().flat_map(of_split).collect()
    }

    pub(crate) fn frames(&self) -> impl Iterator<Item = &FrameFiles> {
        self.splits.iter().flatten()
    }

    /// Leaves out the frames that are not to be kept. `keeps` has an entry for each of [`Self::frames`].
    pub(crate) fn retain(&mut self, mut keeps: impl Iterator<Item = bool>) {
        self.splits.iter_mut().for_each(|split| split.retain(|_| keeps.next().unwrap_or(true)));
    }

    /// Each pass over a split shows every frame once.
    pub(crate) fn frame(&self, id: ViewId) -> Result<&FrameFiles> {
        let frames = &self.splits[id.split as usize];
        let reason = || match id.split {
            Split::Train => "it has no usable frames in train/, so it can serve evaluation only".into(),
            Split::Validation => format!("validation needs at least {VALIDATION_PART} frames in train/"),
            Split::Test => "it has no usable frames in test/; add some, or set `evaluation.views` to 0".into(),
        };
        Ok(&frames[photo_index(id, frames.len()).ok_or_else(|| Error::file(&self.path, reason()))?])
    }
}

/// The `.npz` files of a split, with `data9` before `data10`.
fn archives(folder: &Path, name: &str) -> Result<Vec<PathBuf>> {
    let mut paths = files(folder, name)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz")));
    paths.sort_by_key(|path| path.as_os_str().len());
    Ok(paths)
}

/// The files of the sub-folder with this name, in any letter case.
fn files(folder: &Path, name: &str) -> Result<Vec<PathBuf>> {
    let entries = [folder.into(), folder.join(INNER_FOLDER)].into_iter().flat_map(|root| root.read_dir());
    let found = entries.flatten().flatten().find(|entry| entry.file_name().eq_ignore_ascii_case(name));
    found.map_or(Ok(Vec::new()), |entry| list_files(&entry.path(), 1))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

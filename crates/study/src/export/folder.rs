//! The folder that holds a run.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use camouflage_render::{Model, remove_drafts, write_whole};

use crate::export::PaintFiles;
use crate::{Error, Result};

/// An empty file. Whoever writes to its folder holds the system's lock on it, which ends with the process.
const LOCK: &str = ".lock";

/// A folder that a run may write to: a new one, or one that it was asked to resume. No other process can take it
/// while this value or a clone lives.
#[derive(Clone, Debug)]
pub struct RunFolder {
    path: PathBuf,
    lock: Arc<File>,
}

impl RunFolder {
    /// The file of settings that reruns the run.
    pub const CONFIG: &str = "config.toml";
    /// The hashes of the files that it was made from.
    pub const INPUTS: &str = "inputs.json";
    /// The optimised texture.
    pub const TEXTURE: &str = "texture.png";
    /// The seeds and colours of a Voronoi pattern.
    pub const PATTERN: &str = "pattern.json";
    /// Its cells as polygons, at their printed size.
    pub const PATTERN_SVG: &str = "pattern.svg";
    /// Its cells as a picture with hard edges.
    pub const PATTERN_PNG: &str = "pattern.png";
    /// The measurements.
    pub const RESULTS: &str = "results.json";
    /// Those of labelled photos.
    pub const PHOTOS: &str = "photos.json";
    /// The measurements without and with a defence.
    pub const DEFENSE: &str = "defense.json";
    /// The results as a page.
    pub const REPORT: &str = "report.html";
    /// The state from which training continues.
    pub const CHECKPOINT: &str = "checkpoint.safetensors";
    /// The folder of the same run without its defence.
    pub const UNDEFENDED: &str = "undefended";
    /// The folder that holds the settings of the views on which a study scored the run.
    pub const CELL: &str = "cell";

    /// Fails unless `path` is missing or an empty folder.
    pub fn check_unused(path: &Path) -> Result<()> {
        match fs::read_dir(path)
            .map(|mut entries| entries.find(|it| !it.as_ref().is_ok_and(|it| it.file_name() == LOCK)))
        {
            Ok(None) => Ok(()),
            Ok(Some(_)) => Err(Error::FolderInUse(path.to_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(Error::write(path, error)),
        }
    }

    /// Makes a folder, or takes an empty one.
    pub fn create(path: &Path) -> Result<Self> {
        Self::check_unused(path)?;
        let folder = Self::open(path)?;
        // Another process may have filled it in between.
        Self::check_unused(path).map(|()| folder)
    }

    /// Makes the first of `parent/name-001`, `parent/name-002`, ... that does not exist yet.
    pub fn create_numbered(parent: &Path, name: &str) -> Result<Self> {
        Self::open(&make_numbered(parent, name)?)
    }

    /// Takes the folder of an earlier run, to continue it. A missing one is made. One that came from someone else
    /// may hold links, so it is refused if a run would write through one.
    pub fn open(path: &Path) -> Result<Self> {
        let undefended = Path::new(Self::UNDEFENDED);
        [LOCK.as_ref(), Self::CELL.as_ref(), &*undefended.join(LOCK)]
            .iter()
            .try_for_each(|it| inside(path, it).map(drop))?;
        let options = File::options().append(true).create(true).clone();
        let lock = fs::create_dir_all(path).and_then(|()| options.open(path.join(LOCK)));
        let lock = lock.map_err(|error| Error::write(path, error))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::Locked(path.into())),
            // Some clusters' file systems have no locks.
            Err(TryLockError::Error(error)) if error.kind() != ErrorKind::Unsupported => Err(Error::write(path, error)),
            _ => Ok(Self { path: path.into(), lock: lock.into() }),
        }
    }

    /// Makes the folder `name` in this one, or a numbered one if that name is taken.
    pub(crate) fn subfolder(&self, name: &str) -> Result<Self> {
        let is_taken = self.path.join(name).exists();
        self.inner(&if is_taken { make_numbered(&self.path, name)? } else { self.path.join(name) })
    }

    /// A folder below this one, under the same lock. A missing one is made.
    pub(crate) fn inner(&self, path: &Path) -> Result<Self> {
        fs::create_dir_all(path).map_err(|error| Error::write(path, error))?;
        Ok(Self { path: path.into(), lock: self.lock.clone() })
    }

    /// The file of this name in the folder of a finished run. A path that is no folder is taken as that file.
    pub fn finished_file(source: &Path, name: &str) -> Result<PathBuf> {
        if source.join(Self::CONFIG).exists() && !source.join(Self::RESULTS).exists() {
            return Err(Error::Unfinished(source.into()));
        }
        match source.join(name) {
            _ if !source.is_dir() => Ok(source.into()),
            file if file.is_file() => Ok(file),
            _ => Err(Error::input(source, format!("it holds no {name}; give the folder of a run that wrote one"))),
        }
    }

    /// Before a run goes on, takes away all that is about to be out of date. The files of a finished run move to
    /// `earlier-001`, `earlier-002`, ..., which is returned.
    pub(crate) fn clear_results(&self) -> Result<Option<Self>> {
        remove_drafts(&self.path)?;
        let is_finished = self.path.join(Self::RESULTS).exists();
        let earlier = is_finished.then(|| self.inner(&make_numbered(&self.path, "earlier")?)).transpose()?;
        let names = [Self::RESULTS, Self::REPORT, Self::DEFENSE, Self::PATTERN_SVG, Self::PATTERN_PNG];
        let (paints, model) = (PaintFiles::in_folder(&self.path), self.path.join(Model::EXPORTED_MESH));
        let files = names.map(|name| self.path.join(name));
        for file in files.iter().chain(paints.paths()).chain([&model]).filter(|file| file.exists()) {
            // The model does not change, and is written again with its texture.
            match earlier.as_ref().zip(file.file_name()).filter(|_| *file != model) {
                Some((earlier, name)) => fs::rename(file, earlier.path.join(name)),
                None => fs::remove_file(file),
            }
            .map_err(|error| Error::write(file, error))?;
        }
        Ok(earlier)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file in it, whole or not at all: an old file stays until the new one is on the disk.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        Ok(write_whole(&self.path.join(name), |file| file.write_all(contents.as_ref()))?)
    }

    /// The same, unless the file holds this already.
    pub(crate) fn update(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let is_same = fs::read(self.path.join(name)).is_ok_and(|held| held == contents.as_ref());
        if is_same { Ok(()) } else { self.write(name, contents) }
    }
}

/// The path `inner` below `folder`, unless a link lies on the way. A written file needs no such care: it replaces
/// a link of its name.
pub(crate) fn inside(folder: &Path, inner: &Path) -> Result<PathBuf> {
    let steps = inner.ancestors().filter(|step| !step.as_os_str().is_empty());
    match steps.map(|step| folder.join(step)).find(|step| step.is_symlink()) {
        Some(link) => Err(Error::input(
            &link,
            "it is a link, through which files elsewhere would be overwritten; remove it, or put a copy in its place",
        )),
        None => Ok(folder.join(inner)),
    }
}

/// Making the folder is the test, so two runs that start together get different ones.
fn make_numbered(parent: &Path, name: &str) -> Result<PathBuf> {
    fs::create_dir_all(parent).map_err(|error| Error::write(parent, error))?;
    let mut number = 1;
    loop {
        let path = parent.join(format!("{name}-{number:03}"));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => return made.map(|()| path.clone()).map_err(|error| Error::write(&path, error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_runs_never_share_a_folder() {
        let root = tempfile::tempdir().unwrap();
        let runs = root.path().join("runs");
        let [first, second] = [(); 2].map(|()| RunFolder::create_numbered(&runs, "car").unwrap());
        assert_eq!([first.path(), second.path()], [runs.join("car-001"), runs.join("car-002")]);
        assert!(matches!(RunFolder::create(first.path()), Err(Error::Locked(_))));

        drop(first);
        RunFolder::create(&runs.join("car-001")).unwrap().write("note", "kept").unwrap();
        assert!(matches!(RunFolder::create(&runs.join("car-001")), Err(Error::FolderInUse(_))));
    }

    #[test]
    fn a_finished_run_is_kept_once_when_it_is_continued() {
        let root = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(root.path()).unwrap();
        folder.write(RunFolder::RESULTS, "measured").unwrap();
        folder.write(RunFolder::TEXTURE, "trained").unwrap();
        assert!(folder.clear_results().unwrap().is_some() && folder.clear_results().unwrap().is_none());
        let read = |name| fs::read_to_string(root.path().join(name)).ok();
        assert_eq!(
            ["earlier-001/results.json", "earlier-001/texture.png"].map(|it| read(it).unwrap()),
            ["measured", "trained"]
        );
        assert_eq!(["results.json", "texture.png"].map(read), [None, None]);
    }
}

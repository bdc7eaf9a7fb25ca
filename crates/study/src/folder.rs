//! The folder that holds a run.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use camouflage_render::write_whole;

use crate::{Error, Result};

/// A folder that a run may write to: a new one, or one that it was asked to resume.
#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    /// The file of settings that reruns the run.
    pub const CONFIG: &str = "config.toml";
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
    /// The measurements without and with a defence.
    pub const DEFENSE: &str = "defense.json";
    /// The results as a page, which the command adds.
    pub const REPORT: &str = "report.html";
    /// The state from which training continues.
    pub const CHECKPOINT: &str = "checkpoint.safetensors";

    /// Fails unless `path` is missing or an empty folder.
    pub fn check_unused(path: &Path) -> Result<()> {
        match fs::read_dir(path).map(|mut entries| entries.next()) {
            Ok(None) => Ok(()),
            Ok(Some(_)) => Err(Error::FolderInUse(path.to_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(Error::write(path, error)),
        }
    }

    /// Makes a folder, or takes an empty one.
    pub fn create(path: &Path) -> Result<Self> {
        Self::check_unused(path)?;
        fs::create_dir_all(path).map_err(|error| Error::write(path, error))?;
        Ok(Self(path.to_owned()))
    }

    /// Makes the first of `parent/name-001`, `parent/name-002`, ... that does not exist yet.
    pub fn create_numbered(parent: &Path, name: &str) -> Result<Self> {
        fs::create_dir_all(parent).map_err(|error| Error::write(parent, error))?;
        let mut number = 1;
        loop {
            // Making the folder is the test, so two runs that start together get different ones.
            let path = parent.join(format!("{name}-{number:03}"));
            match fs::create_dir(&path) {
                Ok(()) => return Ok(Self(path)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                Err(error) => return Err(Error::write(&path, error)),
            }
        }
    }

    /// Makes the folder `name` in this one, or a numbered one if that name is taken.
    pub fn subfolder(&self, name: &str) -> Result<Self> {
        let path = self.0.join(name);
        if path.exists() { Self::create_numbered(&self.0, name) } else { Self::create(&path) }
    }

    /// The folder of an earlier run, to be continued.
    pub fn resume(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// Before a finished run is continued, copies its files to `earlier-001`, `earlier-002`, ... Its
    /// results then leave this folder, since they are about to be out of date.
    pub(crate) fn keep_finished_run(&self) -> Result<()> {
        if !self.0.join(Self::RESULTS).exists() {
            return Ok(());
        }
        let earlier = Self::create_numbered(&self.0, "earlier")?;
        let patterns = [Self::PATTERN, Self::PATTERN_SVG, Self::PATTERN_PNG];
        for name in
            patterns.into_iter().chain([Self::CONFIG, Self::TEXTURE, Self::REPORT, Self::DEFENSE, Self::RESULTS])
        {
            let (from, to) = (self.0.join(name), earlier.0.join(name));
            let kept = match name {
                _ if !from.exists() => Ok(()),
                Self::REPORT | Self::DEFENSE | Self::RESULTS => fs::rename(&from, &to),
                _ => fs::copy(&from, &to).map(drop),
            };
            kept.map_err(|error| Error::write(&to, error))?;
        }
        Ok(())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Writes `pattern.json`, and `pattern.svg` with this printed side.
    pub(crate) fn write_diagram(&self, diagram: &camouflage_voronoi::Pattern, side_m: f32) -> Result<()> {
        self.write(Self::PATTERN, diagram.to_json())?;
        self.write(Self::PATTERN_SVG, diagram.to_svg((1000.0 * side_m).round().into())?)
    }

    /// Writes a file in it, whole or not at all: an old file stays until the new one is on the disk.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        Ok(write_whole(&self.0.join(name), |file| file.write_all(contents.as_ref()))?)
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

        RunFolder::create(first.path()).unwrap().write("note", "kept").unwrap();
        assert!(matches!(RunFolder::create(first.path()), Err(Error::FolderInUse(_))));
    }

    #[test]
    fn a_finished_run_is_kept_once_when_it_is_continued() {
        let root = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(root.path()).unwrap();
        folder.write(RunFolder::RESULTS, "measured").unwrap();
        folder.write(RunFolder::TEXTURE, "trained").unwrap();
        folder.keep_finished_run().and_then(|()| folder.keep_finished_run()).unwrap();
        let read = |name| fs::read_to_string(root.path().join(name)).ok();
        assert_eq!(read("earlier-001/results.json").unwrap(), "measured");
        assert_eq!(["earlier-001/texture.png", "texture.png"].map(|name| read(name).unwrap()), ["trained"; 2]);
        assert_eq!(["results.json", "earlier-002/texture.png"].map(read), [None, None]);
    }
}

//! The detectors among a folder's files.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A Darknet cfg stands for its weights.
pub(crate) const ENDINGS: [&str; 6] = ["pt", "pth", "onnx", "safetensors", "cfg", "toml"];

/// The detectors in a folder, as sorted names for [`load`](crate::load). A description in TOML stands for the
/// other files of its stem. A folder without any is an error.
pub fn detectors_in(folder: &Path) -> Result<Vec<String>> {
    let files = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = files.map_err(Error::io(folder))?;
    files.retain(|file| ENDINGS.iter().any(|ending| ends_in(file, ending)));
    files.retain(|file| ends_in(file, "toml") || !file.with_extension("toml").exists());
    files.sort();
    if files.is_empty() {
        return Err(Error::NoDetectors(folder.to_owned()));
    }
    Ok(files.iter().map(|file| file.display().to_string()).collect())
}

fn ends_in(file: &Path, ending: &str) -> bool {
    file.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_detector_is_listed_once() {
        let folder = tempfile::tempdir().unwrap();
        assert!(matches!(detectors_in(folder.path()), Err(Error::NoDetectors(_))));
        for file in ["c.onnx", "c.toml", "b.cfg", "b.weights", "a.PT", "notes.txt"] {
            std::fs::write(folder.path().join(file), "").unwrap();
        }
        let expected = ["a.PT", "b.cfg", "c.toml"].map(|file| folder.path().join(file).display().to_string());
        assert_eq!(detectors_in(folder.path()).unwrap(), expected);
    }
}

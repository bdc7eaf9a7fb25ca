//! A data set's files: finding them whatever their letter case, and reading the text ones.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::readers::listing::{DEEPEST, is_image, list_files};
use crate::{Error, Result};

/// The most that a file of names, or of one photo's labels, may hold.
const MAX_TEXT_MIB: u64 = 64;

/// Every file below a folder.
pub(super) struct Folder<'a> {
    pub root: &'a Path,
    files: Vec<PathBuf>,
    by_lower_case: HashMap<OsString, usize>,
}

impl<'a> Folder<'a> {
    pub fn list(root: &'a Path) -> Result<Self> {
        let files = list_files(root, DEEPEST)?;
        let by_lower_case = files.iter().map(|file| lower_case(file)).zip(0..).collect();
        Ok(Self { root, files, by_lower_case })
    }

    /// The file at this path, or else at one that differs only in letter case.
    pub fn find(&self, path: &Path) -> Option<&Path> {
        let alike = &self.files[*self.by_lower_case.get(&lower_case(path))?];
        if alike == path {
            return Some(alike);
        }
        Some(self.files.binary_search_by(|file| file.as_path().cmp(path)).map_or(alike, |exact| &self.files[exact]))
    }

    pub fn images(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path).filter(|file| is_image(file))
    }

    /// The files with one of these extensions, the least deep first.
    pub fn with_extension(&self, extensions: &[&str]) -> Vec<&Path> {
        let files = self.files.iter().map(PathBuf::as_path);
        let mut files: Vec<_> = files.filter(|file| is_one_of(file.extension(), extensions)).collect();
        files.sort_by_cached_key(|file| file.iter().count());
        files
    }

    /// A file's path below the root.
    pub fn relative<'p>(&self, file: &'p Path) -> &'p Path {
        file.strip_prefix(self.root).unwrap_or(file)
    }

    /// The file's path with its innermost folder that has one of the names `from` renamed `to`.
    pub fn swap_folder(&self, file: &Path, from: &[&str], to: &str) -> Option<PathBuf> {
        let mut parts: Vec<&OsStr> = self.relative(file).iter().collect();
        let place = parts.iter().rposition(|&part| is_one_of(Some(part), from))?;
        parts[place] = to.as_ref();
        Some(self.root.join(PathBuf::from_iter(parts)))
    }
}

fn lower_case(path: &Path) -> OsString {
    path.as_os_str().to_ascii_lowercase()
}

/// Whether a part of a path is one of these names, in any letter case.
pub(super) fn is_one_of(part: Option<&OsStr>, names: &[&str]) -> bool {
    part.is_some_and(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

/// A file's bytes, without a byte order mark.
pub(super) fn read_bytes(path: &Path, max_mib: u64) -> Result<Vec<u8>> {
    let unreadable = |error: std::io::Error| Error::file(path, error);
    let (mut file, mut bytes) = (File::open(path).map_err(unreadable)?, Vec::new());
    if file.metadata().map_err(unreadable)?.len() > max_mib << 20 {
        return Err(Error::file(path, format!("a label file of this kind may hold at most {max_mib} MiB")));
    }
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    Ok(bytes)
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(path, MAX_TEXT_MIB)?).into_owned())
}

/// The lines that are neither blank nor comments, trimmed, each with its number.
pub(super) fn rows(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim))
        .filter(|(_, row)| !row.is_empty() && !row.starts_with('#'))
}

/// A file of names, one a line.
pub(super) fn read_names(path: &Path) -> Result<Vec<String>> {
    Ok(camouflage_metrics::ClassList::of_lines(&read_text(path)?).by_number.into_values().collect())
}

/// Whether two names differ only in letter case and in how they join words.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| !" _-".contains(*letter)).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

/// The places of `wanted` among the `names` that a file gives.
pub(super) fn places_of(wanted: &str, names: &[String], source: &dyn std::fmt::Display) -> Result<Vec<usize>> {
    let places: Vec<_> = (0..names.len()).filter(|&place| same_name(&names[place], wanted)).collect();
    if places.is_empty() {
        return Err(Error::Setting(format!("{source} has no label `{wanted}`; it has: {}", names.join(", "))));
    }
    Ok(places)
}

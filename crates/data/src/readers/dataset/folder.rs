//! A data set's files, and finding them whatever their letter case.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::readers::listing::{DEEPEST, distinct_photos, is_photo, list_files};
use crate::{Error, Result};

/// A photo, and the file that labels it.
pub(super) type Pair<'a> = (&'a Path, &'a Path);

/// Every file below a folder.
pub(super) struct Folder<'a> {
    pub root: &'a Path,
    /// How many photos are only copies in another format.
    pub copies: usize,
    files: Vec<PathBuf>,
    photos: Vec<PathBuf>,
    by_lower_case: HashMap<OsString, usize>,
}

impl<'a> Folder<'a> {
    pub fn list(root: &'a Path) -> Result<Self> {
        let files = list_files(root, DEEPEST)?;
        let by_lower_case = files.iter().map(|file| lower_case(file)).zip(0..).collect();
        let (photos, copies) = distinct_photos(&files);
        Ok(Self { root, copies, files, photos, by_lower_case })
    }

    /// The file at this path, or else at one that differs only in letter case.
    pub fn find(&self, path: &Path) -> Option<&Path> {
        let alike = &self.files[*self.by_lower_case.get(&lower_case(path))?];
        if alike == path {
            return Some(alike);
        }
        Some(self.files.binary_search_by(|file| file.as_path().cmp(path)).map_or(alike, |exact| &self.files[exact]))
    }

    /// Also those in a format that is not read, so that one that has labels is refused by its name.
    pub fn photos(&self) -> impl Iterator<Item = &Path> {
        self.photos.iter().map(PathBuf::as_path)
    }

    /// The photos that have a file with this `extension`: in one of the folders `to` in place of their own folder
    /// `from`, or else beside them.
    pub fn pairs(&self, from: &[&str], to: &[&str], extension: &str) -> Vec<Pair<'_>> {
        let labels = |photo: &Path| {
            let places = to.iter().filter_map(|to| self.swap_folder(photo, from, to)).chain([photo.into()]);
            places.into_iter().find_map(|place| self.find(&place.with_extension(extension)))
        };
        self.photos().filter_map(|photo| Some((photo, labels(photo)?))).collect()
    }

    /// How many files with this `extension` lie among the label files of `pairs`, and have no photo.
    pub fn unpaired(&self, pairs: &[Pair], extension: &str) -> Result<usize> {
        let used = HashSet::<_>::from_iter(pairs.iter().map(|&(_, labels)| labels));
        let folders = HashSet::<_>::from_iter(used.iter().map(|file| file.parent()));
        let is_unpaired = |file: &&Path| folders.contains(&file.parent()) && !used.contains(file);
        self.count_orphans(self.with_extension(&[extension]).into_iter().filter(is_unpaired))
    }

    /// Counts label files without a photo, and refuses one whose photo is a broken link or in an unknown format.
    pub fn count_orphans<'p>(&self, orphans: impl Iterator<Item = &'p Path>) -> Result<usize> {
        const NO_PHOTOS: [&str; 7] = ["txt", "xml", "json", "csv", "cache", "npy", "bak"];
        let places = |labels: &Path| {
            let mirrors = ["images", "JPEGImages", "image_2"]
                .map(|to| self.swap_folder(labels, &["labels", "Annotations", "label_2"], to));
            mirrors.into_iter().flatten().chain([labels.into()]).map(|place| place.with_extension(""))
        };
        let orphans = Vec::from_iter(orphans);
        let stems = BTreeSet::from_iter(orphans.iter().flat_map(|labels| places(labels)));
        let folders = BTreeSet::from_iter(stems.iter().filter_map(|stem| stem.parent()));
        let near = folders.into_iter().flat_map(Path::read_dir).flatten().flatten().map(|entry| entry.path());
        let is_lost = |file: &PathBuf| {
            let is_other = is_one_of(file.extension(), &NO_PHOTOS) || file.is_dir() || is_photo(file) && file.exists();
            !is_other && stems.contains(&file.with_extension(""))
        };
        match near.filter(is_lost).min() {
            Some(link) if !link.exists() => {
                Err(Error::file(&link, "it has labels, but is a link that leads nowhere; mend or remove it"))
            }
            Some(file) => {
                Err(Error::file(&file, "it has labels, but its format is not read; convert it to JPEG or PNG"))
            }
            None => Ok(orphans.len()),
        }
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

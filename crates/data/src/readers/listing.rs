//! The files below a folder, in an order that the file system has no say in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use crate::{Error, Result};

/// How many levels below a folder are searched.
pub(crate) const DEEPEST: usize = 12;

/// The extensions of photos: the usual ones, the others that are read, and those that are not.
const PHOTOS: [&[&str]; 3] = [
    &["jpg", "jpeg", "jfif", "png", "apng"],
    &["webp", "bmp", "tif", "tiff"],
    &[
        "heic", "heif", "avif", "jxl", "jp2", "gif", "ppm", "pgm", "exr", "dng", "cr2", "cr3", "nef", "arw", "raf",
        "orf",
    ],
];

/// The files down to `depth` levels below a folder, sorted by path. Links are followed, and hidden names skipped.
pub(crate) fn list_files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let hidden = |entry: &DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).max_depth(depth).follow_links(true).into_iter().filter_entry(|e| !hidden(e)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            // A link that leads nowhere, or back up the tree, is a stray file.
            Err(error) if error.depth() > 0 && error.path().is_some_and(Path::is_symlink) => {}
            Err(error) => {
                let reason = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                return Err(Error::file(error.path().unwrap_or(folder), reason));
            }
        }
    }
    files.sort();
    Ok(files)
}

/// The place of a file's extension, in any letter case, among the [`PHOTOS`].
fn format_rank(path: &Path) -> Option<usize> {
    let extension = path.extension()?;
    PHOTOS.iter().position(|names| names.iter().any(|name| extension.eq_ignore_ascii_case(name)))
}

/// Whether a file is named as a photo, whether or not its format is read.
pub(crate) fn is_photo(path: &Path) -> bool {
    format_rank(path).is_some()
}

/// Whether a file is named as an image in a format that is read.
pub(crate) fn is_image(path: &Path) -> bool {
    format_rank(path).is_some_and(|rank| rank < PHOTOS.len() - 1)
}

/// The photos among `files`, and the number of copies that were left out. A copy lies beside a photo of the same name
/// in a more usual format, as `1.heic` does beside the `1.jpg` that was made from it.
pub(crate) fn distinct_photos(files: &[PathBuf]) -> (Vec<PathBuf>, usize) {
    let ranked = Vec::from_iter(files.iter().filter_map(|file| Some((file, format_rank(file)?))));
    let mut best = HashMap::new();
    for &(file, rank) in &ranked {
        let best = best.entry((file.parent(), file.file_stem())).or_insert(rank);
        *best = rank.min(*best);
    }
    let kept = ranked.iter().filter(|(file, rank)| best[&(file.parent(), file.file_stem())] == *rank);
    let photos = Vec::from_iter(kept.map(|&(file, _)| file.clone()));
    let copies = ranked.len() - photos.len();
    (photos, copies)
}

/// At most `count` of the indices below `len`, evenly spaced.
pub(crate) fn spread(len: usize, count: usize) -> Vec<usize> {
    let count = count.min(len);
    (0..count).map(|step| step * len / count).collect()
}

/// Reads many files in parallel. Of several errors, the first in the list is always the one returned.
pub(crate) fn read_each<T: Sync, U: Send>(items: &[T], read: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<U>> {
    const BATCH: usize = 1024;
    let mut results = Vec::with_capacity(items.len());
    for batch in items.chunks(BATCH) {
        for result in batch.par_iter().map(&read).collect::<Vec<_>>() {
            results.push(result?);
        }
    }
    Ok(results)
}

//! The files below a folder, in an order that the file system has no say in.

use std::path::{Path, PathBuf};

use image::ImageFormat;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use crate::{Error, Result};

/// How many levels below a folder are searched.
pub(crate) const DEEPEST: usize = 12;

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

/// Whether a file is named as a JPEG or PNG image, in any letter case.
pub(crate) fn is_image(path: &Path) -> bool {
    matches!(ImageFormat::from_path(path), Ok(ImageFormat::Jpeg | ImageFormat::Png))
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

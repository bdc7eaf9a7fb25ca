//! The hashes by which stored work knows its inputs.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf, absolute};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::{Error, Result};

/// The SHA-256 of each file, by its absolute path.
pub(crate) fn hash_files(files: &[PathBuf]) -> Result<BTreeMap<PathBuf, String>> {
    let hash = |path: &PathBuf| {
        let mut hasher = Sha256::new();
        std::io::copy(&mut File::open(path)?, &mut hasher)?;
        std::io::Result::Ok((absolute(path)?, format!("{:x}", hasher.finalize())))
    };
    files.iter().map(|path| hash(path).map_err(|error| Error::input(path, error))).collect()
}

/// The hash of a file's contents, or of the names and sizes of a folder's files, which may be too many to read.
pub(crate) fn fingerprint(path: &Path) -> Result<String> {
    if path.is_file() {
        return Ok(short_hash(String::from_iter(hash_files(&[path.to_owned()])?.into_values())));
    }
    let mut listing = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| Error::input(path, error))?;
        if entry.file_type().is_file() {
            let size = entry.metadata().map_err(|error| Error::input(path, error))?.len();
            listing.extend([entry.path().as_os_str().as_encoded_bytes(), &size.to_le_bytes()].concat());
        }
    }
    Ok(short_hash(listing))
}

pub(crate) fn short_hash(contents: impl AsRef<[u8]>) -> String {
    format!("{:.16x}", Sha256::digest(contents))
}

//! The hashes by which stored work knows its inputs.

use std::fs::File;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// The SHA-256 of a file's contents.
pub(crate) fn hash_file(path: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    let copied = File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
    copied.map(|_| format!("{:x}", hasher.finalize())).map_err(|error| Error::input(path, error))
}

pub(crate) fn short_hash(contents: impl AsRef<[u8]>) -> String {
    format!("{:.16x}", Sha256::digest(contents))
}

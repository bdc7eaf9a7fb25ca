//! Label files as text.

use std::fs;
use std::path::Path;

use camouflage_metrics::ClassList;
use encoding_rs::{Encoding, UTF_8};

use crate::{Error, Result};

/// The most that a file of names, or of one photo's labels, may hold.
const MAX_TEXT_MIB: u64 = 64;
/// COCO's largest file has 448 MiB.
const MAX_JSON_MIB: u64 = 2048;

/// A file's text, in the `usual` encoding of its format unless a byte order mark names another.
fn decode(path: &Path, usual: &'static Encoding, max_mib: u64) -> Result<String> {
    let unreadable = |error: std::io::Error| Error::file(path, error);
    if fs::metadata(path).map_err(unreadable)?.len() > max_mib << 20 {
        return Err(Error::file(path, format!("a label file of this kind may hold at most {max_mib} MiB")));
    }
    let bytes = fs::read(path).map_err(unreadable)?;
    let (text, encoding, is_malformed) = usual.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(Error::file(path, format!("it is not {} text; save it as UTF-8", encoding.name())));
    }
    Ok(text.into_owned())
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    read_text_in(path, UTF_8)
}

pub(super) fn read_text_in(path: &Path, usual: &'static Encoding) -> Result<String> {
    decode(path, usual, MAX_TEXT_MIB)
}

pub(super) fn read_json_text(path: &Path) -> Result<String> {
    decode(path, UTF_8, MAX_JSON_MIB)
}

/// The lines that are neither blank nor comments, trimmed, each with its number.
pub(super) fn rows(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim))
        .filter(|(_, row)| !row.is_empty() && !row.starts_with('#'))
}

/// A file of names, one a line.
pub(super) fn read_names(path: &Path) -> Result<Vec<String>> {
    Ok(ClassList::of_lines(&read_text(path)?).by_number.into_values().collect())
}

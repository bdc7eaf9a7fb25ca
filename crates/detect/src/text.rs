//! The one way in which a file becomes text.

use std::path::Path;

use crate::{Error, Result};

/// UTF-8, or what a byte-order mark says. `path` is only for messages.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        // UTF-16 without its mark is valid UTF-8, but full of zeros.
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Error::checkpoint(path, "it is not UTF-8 text, nor UTF-16 with a byte-order mark: save it as UTF-8")),
    }
}

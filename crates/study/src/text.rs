//! Reading the files that people write and edit.

use std::io;
use std::path::Path;

/// A file's text: UTF-8, or what its byte order mark says. The caller names the file in an error.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = std::fs::read(path)?;
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        let problem = format!("it is not {} text; save it as UTF-8", encoding.name());
        return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
    }
    Ok(text.into_owned())
}

//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// The start and the end of a draft's name.
const DRAFT: [&str; 2] = [".camouflage-", ".partial"];

/// Writes a file through `write`. An old file of that name stays until the new one is whole and on the disk.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
    let written = draft(path, write).and_then(|draft| Ok(draft.persist(path)?));
    written.map(drop).map_err(|error| Error::write(path, error))
}

/// As [`write_whole`], but fails if the file exists.
pub fn write_new(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
    let written = draft(path, write).and_then(|draft| Ok(draft.persist_noclobber(path)?));
    written.map(drop).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::write(path, "it exists already; remove it or choose another name"),
        _ => Error::write(path, error),
    })
}

/// Removes the half-written files that a killed program left in a folder.
pub fn remove_drafts(folder: &Path) -> Result<()> {
    let is_draft = |name: &str| name.starts_with(DRAFT[0]) && name.ends_with(DRAFT[1]);
    let remove = || {
        let mut drafts = fs::read_dir(folder)?.flatten().filter(|file| is_draft(&file.file_name().to_string_lossy()));
        drafts.try_for_each(|draft| fs::remove_file(draft.path()))
    };
    remove().map_err(|error| Error::write(folder, error))
}

/// The contents in a temporary file beside `path`, which vanishes if it is dropped.
fn draft(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> io::Result<NamedTempFile> {
    // Opened as any other file is, so that it gets the usual permissions and not a temporary file's.
    let draft = tempfile::Builder::new()
        .prefix(DRAFT[0])
        .suffix(DRAFT[1])
        .make_in(path.parent().unwrap_or(path), |name| File::create_new(name))?;
    let mut out = BufWriter::new(draft.as_file());
    write(&mut out)?;
    out.flush()?;
    drop(out);
    draft.as_file().sync_all()?;
    Ok(draft)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_or_refused_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write_new(&path, |out| out.write_all(b"first")).unwrap();
        write_whole(&path, |out| out.write_all(b"old")).unwrap();
        assert!(write_whole(&path, |out| out.write_all(b"new").and(Err(io::ErrorKind::StorageFull.into()))).is_err());
        assert!(write_new(&path, |out| out.write_all(b"new")).unwrap_err().to_string().contains("exists already"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

        let plain = File::create(folder.path().join("plain")).unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions(), plain.metadata().unwrap().permissions());
    }
}

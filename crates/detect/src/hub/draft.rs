//! A file while it is downloaded. It enters the cache only once it is whole and has been checked.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::retry::Failure;
use super::{Answer, Wanted, make_folder_of};
use crate::Error;

pub(super) const WEB_PAGE: &str =
    "the answer is a web page or empty, and not the file. Log in to the network, or check HF_ENDPOINT and any proxy";

/// The start of a file. If it is dropped with anything in it, it stays for a later call to continue.
pub(super) struct Draft {
    path: PathBuf,
    file: File,
    length: u64,
}

impl Draft {
    pub fn open(path: PathBuf) -> crate::Result<Self> {
        let open = || {
            make_folder_of(&path)?;
            let mut file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            Ok((file.seek(SeekFrom::End(0))?, file))
        };
        let (length, file) = open().map_err(Error::io(&path))?;
        Ok(Self { path, file, length })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// One try to get the rest and check the whole. `report` takes the bytes so far and in all.
    pub fn complete(
        &mut self,
        request: impl Fn(Wanted) -> Result<Answer, Failure>,
        expected_sha256: Option<&str>,
        report: &mut dyn FnMut(u64, Option<u64>),
    ) -> Result<(), Failure> {
        let Answer { mut body, start, total, sha256 } = request(Wanted::From(self.length))?;
        if start != self.length {
            self.clear()?;
            if start != 0 {
                return Err(Failure::passing("the server sent another range than was asked for"));
            }
        }
        let mut chunk = vec![0; 1 << 16];
        while let count @ 1.. = body.read(&mut chunk).map_err(Failure::passing)? {
            self.file.write_all(&chunk[..count]).map_err(Error::io(&self.path))?;
            self.length += count as u64;
            report(self.length, total);
        }

        // Without a length, a connection that was cut looks like the end of the file.
        let total = total.or_else(|| request(Wanted::Facts).ok()?.total).unwrap_or(self.length);
        let problem = match expected_sha256.or(sha256.as_deref()) {
            _ if is_no_model(&self.path) => WEB_PAGE,
            _ if self.length < total => {
                return Err(Failure::passing(format!("only {} of {total} bytes arrived", self.length)));
            }
            _ if self.length > total => "more arrived than the file holds",
            Some(expected) if self.sha256()? != expected => "what arrived has the wrong checksum",
            _ => return Ok(()),
        };
        self.clear()?;
        // The fault may lie in the part that was there before.
        Err(if start > 0 { Failure::passing(problem) } else { Failure::Lasting(problem.into()) })
    }

    pub fn move_to(self, target: &Path) -> crate::Result<()> {
        let moved = self.file.sync_all().and(make_folder_of(target)).and_then(|_| fs::rename(&self.path, target));
        match moved {
            // Where there are no locks, another process may have been first.
            Err(error) if error.kind() == io::ErrorKind::NotFound && target.is_file() => Ok(()),
            moved => moved.map_err(Error::io(target)),
        }
    }

    fn clear(&mut self) -> crate::Result<()> {
        self.length = 0;
        self.file.set_len(0).and_then(|()| self.file.rewind()).map_err(Error::io(&self.path))
    }

    fn sha256(&mut self) -> crate::Result<String> {
        let mut hasher = Sha256::new();
        self.file.rewind().and_then(|()| io::copy(&mut self.file, &mut hasher)).map_err(Error::io(&self.path))?;
        Ok(format!("{:x}", hasher.finalize()))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.length == 0 {
            // An empty file that stays does no harm.
            fs::remove_file(&self.path).ok();
        }
    }
}

/// Whether the file is empty or starts as a web page does, which no file of a model does.
pub(super) fn is_no_model(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_read = File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok();
    // A safetensors file may start with any byte, but zeros follow.
    let is_page = !start.contains(&0) && encoding_rs::UTF_8.decode(&start).0.trim_start().starts_with('<');
    is_read && (start.is_empty() || is_page)
}

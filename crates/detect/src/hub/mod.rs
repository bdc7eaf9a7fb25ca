//! Downloads from Hugging Face, into the cache that its own tools use.
//!
//! This file knows the cache's layout. `settings` reads the environment, `draft` grows one file, `retry` decides
//! when to try again, and `http` makes one request.

mod draft;
#[cfg(feature = "download")]
mod http;
mod retry;
mod settings;
#[cfg(all(test, feature = "download"))]
mod tests;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::draft::{Draft, is_no_model};
use self::retry::{Failure, Retries};
use self::settings::Settings;
use crate::source::sha256;
use crate::{Error, Result};

/// The longest description of a model that is read.
const MAX_ANSWER_BYTES: u64 = 10 << 20;
/// What may not stand in a URL's path as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// How far a download has come.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    /// The file's name.
    pub file: &'a str,
    /// Bytes received, including those of an earlier try that this one continues.
    pub received: u64,
    /// Bytes in all, if the server says.
    pub total: Option<u64>,
}

/// Files of one commit, each with its SHA-256.
pub(crate) struct Pinned {
    pub repository: &'static str,
    pub commit: &'static str,
    pub files: &'static [(&'static str, &'static str)],
}

pub(crate) struct Hub(Settings);

/// What is asked of a URL.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "download"), allow(dead_code))]
enum Wanted {
    /// The content, from this byte on.
    From(u64),
    /// Only what the headers say.
    Facts,
}

/// A successful answer.
struct Answer {
    body: Box<dyn Read>,
    /// The place in the file of the body's first byte. It is 0 if the server sends no ranges.
    start: u64,
    /// The whole file's length, if the server says.
    total: Option<u64>,
    /// The whole file's hash, which the hub gives for large files.
    sha256: Option<String>,
}

impl Hub {
    pub fn from_env() -> Self {
        Self(Settings::read(|name| std::env::var(name).ok(), std::env::home_dir().unwrap_or_default()))
    }

    /// The folder that holds the files.
    pub fn pinned(&self, pinned: &Pinned, on_download: &mut dyn FnMut(Download)) -> Result<PathBuf> {
        for &(file, sha256) in pinned.files {
            self.fetch(pinned.repository, pinned.commit, file, Some(sha256), on_download)?;
        }
        Ok(self.snapshot(pinned.repository, pinned.commit))
    }

    /// The file `owner/repo/file`, from the commit that the cache knows or else from the newest.
    pub fn latest(&self, address: &str, on_download: &mut dyn FnMut(Download)) -> Result<PathBuf> {
        // Each part becomes a folder in the cache, so none may lead out of it.
        let plain = |part: &str| !["", ".", ".."].contains(&part) && !part.contains(['\\', ':']);
        let split = address.match_indices('/').nth(1).filter(|_| address.split('/').all(plain));
        let (at, _) = split.ok_or_else(|| Error::UnknownDetector(format!("hf:{address}")))?;
        let (repository, file) = (&address[..at], &address[at + 1..]);

        let reference = self.0.cache.join(folder_name(repository)).join("refs/main");
        if let Some(commit) = fs::read_to_string(&reference).ok().filter(|commit| is_hash(commit.trim(), 40)) {
            return self.fetch(repository, commit.trim(), file, None, on_download);
        }
        let commit = self.newest_commit(repository)?;
        let path = self.fetch(repository, &commit, file, None, on_download)?;
        write_whole(&reference, &commit).map_err(Error::io(&reference))?;
        Ok(path)
    }

    /// Whether [`Self::latest`] needs no network for this address.
    pub fn is_cached(&self, address: &str) -> bool {
        Self(Settings { offline: true, ..self.0.clone() }).latest(address, &mut |_| ()).is_ok()
    }

    fn newest_commit(&self, repository: &str) -> Result<String> {
        #[derive(serde::Deserialize)]
        struct Model {
            sha: String,
        }
        let url = self.url(&format!("api/models/{repository}"))?;
        let description = || {
            let (mut body, mut bytes) = (self.request(&url, Wanted::From(0))?.body.take(MAX_ANSWER_BYTES), Vec::new());
            body.read_to_end(&mut bytes).map_err(Failure::passing).map(|_| bytes)
        };
        let mut retries = Retries::new(&url, self.0.first_pause);
        let bytes = loop {
            match description() {
                Ok(bytes) => break bytes,
                Err(failure) => retries.pause_after(failure, 0)?,
            }
        };
        let commit = serde_json::from_slice(&bytes).ok().map(|Model { sha }| sha).filter(|sha| is_hash(sha, 40));
        commit.ok_or_else(|| Error::download(&url, "the answer names no commit. Check HF_ENDPOINT and any proxy"))
    }

    fn fetch(
        &self,
        repository: &str,
        commit: &str,
        file: &str,
        expected_sha256: Option<&str>,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<PathBuf> {
        let path = self.snapshot(repository, commit).join(file);
        // Version 0.1.0 cached whatever a proxy answered.
        let is_cached = || path.is_file() && !is_no_model(&path);
        if is_cached() {
            return Ok(path);
        }
        let url = self.url(&format!("{repository}/resolve/{commit}/{file}"))?;
        // A file of a commit never changes, so its draft can be continued by any later call.
        let name = sha256(format!("{commit}/{file}").as_bytes());
        let _turn = wait_for_turn(&self.0.cache.join(format!(".locks/{}/{name}.lock", folder_name(repository))));
        if is_cached() {
            return Ok(path);
        }

        let mut draft = Draft::open(self.0.cache.join(format!("{}/blobs/{name}.incomplete", folder_name(repository))))?;
        let mut retries = Retries::new(&url, self.0.first_pause);
        let mut report = |received, total| on_download(Download { file, received, total });
        while let Err(failure) = draft.complete(|wanted| self.request(&url, wanted), expected_sha256, &mut report) {
            retries.pause_after(failure, draft.length())?;
        }
        draft.move_to(&path).map(|()| path)
    }

    #[cfg(feature = "download")]
    fn request(&self, url: &str, wanted: Wanted) -> std::result::Result<Answer, Failure> {
        http::request(&self.0, url, wanted)
    }

    #[cfg(not(feature = "download"))]
    fn request(&self, url: &str, _: Wanted) -> std::result::Result<Answer, Failure> {
        Err(Error::NotCached(url.to_owned()).into())
    }

    /// The URL of a path on the hub, if it may be asked for.
    fn url(&self, path: &str) -> Result<String> {
        let url = format!("{}/{}", self.0.endpoint.trim_end_matches('/'), utf8_percent_encode(path, ESCAPED));
        if self.0.offline {
            let cache = self.0.cache.display();
            return Err(Error::download(&url, format!("it is not in {cache}, and HF_HUB_OFFLINE is set")));
        }
        if cfg!(feature = "download") { Ok(url) } else { Err(Error::NotCached(url)) }
    }

    fn snapshot(&self, repository: &str, commit: &str) -> PathBuf {
        self.0.cache.join(folder_name(repository)).join("snapshots").join(commit)
    }
}

fn folder_name(repository: &str) -> String {
    format!("models--{}", repository.replace('/', "--"))
}

fn is_hash(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Lets one process download a file while the others wait. Some file systems have no locks: there all of them
/// write the same bytes to the same places.
fn wait_for_turn(lock: &Path) -> Option<File> {
    make_folder_of(lock).ok()?;
    File::create(lock).ok().filter(|file| file.lock().is_ok())
}

/// Creates the file with all of its text at once, since another process may be reading it.
fn write_whole(path: &Path, text: &str) -> std::io::Result<()> {
    // Not tempfile's private permissions: a cache may be shared between users.
    let mut partial = tempfile::Builder::new().make_in(make_folder_of(path)?, |path| File::create_new(path))?;
    partial.write_all(text.as_bytes())?;
    Ok(partial.persist(path).map(drop)?)
}

fn make_folder_of(path: &Path) -> std::io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map(|()| folder)
}

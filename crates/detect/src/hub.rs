//! Downloads from Hugging Face, into the cache that its own tools use.

use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// The longest description of a model that is read.
const MAX_ANSWER_BYTES: u64 = 10 << 20;

/// How far a download has come.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    /// The file's name.
    pub file: &'a str,
    /// Bytes received.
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

pub(crate) struct Hub {
    endpoint: String,
    cache: PathBuf,
    offline: bool,
}

impl Hub {
    pub fn from_env() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let under = |name, folder| Some(Path::new(&variable(name)?).join(folder));
        let cache = under("HF_HUB_CACHE", "")
            .or_else(|| under("HF_HOME", "hub"))
            .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
            .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache/huggingface/hub"));
        let is_true = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache,
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_true),
        }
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

        let reference = self.folder(repository).join("refs/main");
        if let Ok(commit) = std::fs::read_to_string(&reference) {
            return self.fetch(repository, commit.trim(), file, None, on_download);
        }
        let commit = self.newest_commit(repository)?;
        let path = self.fetch(repository, &commit, file, None, on_download)?;
        write_whole(&reference, |file| file.write_all(commit.as_bytes()).map_err(Error::io(&reference)))?;
        Ok(path)
    }

    fn newest_commit(&self, repository: &str) -> Result<String> {
        #[derive(serde::Deserialize)]
        struct Model {
            sha: String,
        }
        let url = self.url(&format!("api/models/{repository}"));
        let body = BufReader::new(self.get(&url)?.0.take(MAX_ANSWER_BYTES));
        let Model { sha } = serde_json::from_reader(body).map_err(|error| failed(&url, error))?;
        let is_commit = sha.len() == 40 && sha.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_commit.then_some(sha).ok_or_else(|| failed(&url, "the answer names no commit"))
    }

    fn fetch(
        &self,
        repository: &str,
        commit: &str,
        file: &str,
        sha256: Option<&str>,
        on_download: &mut dyn FnMut(Download),
    ) -> Result<PathBuf> {
        let path = self.snapshot(repository, commit).join(file);
        if path.is_file() {
            return Ok(path);
        }
        let url = self.url(&format!("{repository}/resolve/{commit}/{file}"));
        let (mut reader, total) = self.get(&url)?;
        let mut progress = Download { file, received: 0, total };
        let (mut hasher, mut chunk) = (Sha256::new(), vec![0; 1 << 16]);
        write_whole(&path, |target| {
            while let count @ 1.. = reader.read(&mut chunk).map_err(|error| failed(&url, error))? {
                hasher.update(&chunk[..count]);
                target.write_all(&chunk[..count]).map_err(Error::io(&path))?;
                progress.received += count as u64;
                on_download(progress);
            }
            if sha256.is_some_and(|expected| format!("{:x}", hasher.finalize()) != expected) {
                return Err(failed(&url, "what arrived has the wrong checksum"));
            }
            Ok(())
        })?;
        Ok(path)
    }

    /// The answer, and its length if the server says.
    fn get(&self, url: &str) -> Result<(impl Read, Option<u64>)> {
        if self.offline {
            return Err(failed(url, format!("it is not in {}, and HF_HUB_OFFLINE is set", self.cache.display())));
        }
        request(url)
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.endpoint.trim_end_matches('/'))
    }

    fn folder(&self, repository: &str) -> PathBuf {
        self.cache.join(format!("models--{}", repository.replace('/', "--")))
    }

    fn snapshot(&self, repository: &str, commit: &str) -> PathBuf {
        self.folder(repository).join("snapshots").join(commit)
    }
}

#[cfg(feature = "download")]
fn request(url: &str) -> Result<(impl Read + use<>, Option<u64>)> {
    use std::time::Duration;
    use ureq::tls::{RootCerts, TlsConfig};

    let config = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(3600)))
        .build();
    let body = config.new_agent().get(url).call().map_err(|error| failed(url, error))?.into_body();
    let length = body.content_length();
    Ok((body.into_reader(), length))
}

#[cfg(not(feature = "download"))]
fn request(url: &str) -> Result<(std::io::Empty, Option<u64>)> {
    Err(Error::NotCached(url.to_owned()))
}

fn failed(url: &str, problem: impl ToString) -> Error {
    Error::Download { url: url.to_owned(), problem: problem.to_string() }
}

/// Creates the file only once `write` has succeeded, so that the cache never holds part of one.
fn write_whole(path: &Path, write: impl FnOnce(&mut std::fs::File) -> Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    // Not tempfile's private permissions: a cache may be shared between users.
    let partial = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path));
    let mut partial = partial.map_err(Error::io(folder))?;
    write(partial.as_file_mut())?;
    partial.persist(path).map_err(|error| Error::io(path)(error.error))?;
    Ok(())
}

#[cfg(all(test, feature = "download"))]
mod tests {
    use std::io::BufRead;
    use std::net::TcpListener;

    use super::*;

    const ABC: Pinned = Pinned {
        repository: "owner/model",
        commit: "0123456789012345678901234567890123456789",
        files: &[("weights", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")],
    };

    /// A hub on this machine that gives these answers (status, announced length, body), then closes.
    fn serving(answers: Vec<(u16, usize, String)>) -> (Hub, tempfile::TempDir) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (status, length, body) in answers {
                let (mut stream, _) = listener.accept().unwrap();
                BufReader::new(&stream).lines().map_while(std::io::Result::ok).find(String::is_empty);
                write!(stream, "HTTP/1.1 {status} -\r\ncontent-length: {length}\r\n\r\n{body}").unwrap();
            }
        });
        let cache = tempfile::tempdir().unwrap();
        (Hub { endpoint, cache: cache.path().to_owned(), offline: false }, cache)
    }

    #[test]
    fn a_download_is_reported_and_then_works_offline() {
        let (hub, _cache) = serving(vec![(200, 3, "abc".into())]);
        let mut last = None;
        let folder = hub.pinned(&ABC, &mut |progress| last = Some((progress.received, progress.total))).unwrap();
        assert_eq!(last, Some((3, Some(3))));
        assert_eq!(std::fs::read(folder.join("weights")).unwrap(), b"abc");
        assert_eq!(Hub { offline: true, ..hub }.pinned(&ABC, &mut |_| ()).unwrap(), folder);
    }

    #[test]
    fn a_broken_download_is_named_and_leaves_nothing() {
        for (answer, cause) in [((404, 0, ""), "404"), ((200, 3, "abd"), "checksum"), ((200, 3, "a"), "disconnected")] {
            let (hub, _cache) = serving(vec![(answer.0, answer.1, answer.2.into())]);
            let message = hub.pinned(&ABC, &mut |_| ()).unwrap_err().to_string();
            assert!(message.contains("owner/model/resolve") && message.contains(cause), "{message}");
            let left = std::fs::read_dir(hub.snapshot(ABC.repository, ABC.commit));
            assert_eq!(left.map_or(0, Iterator::count), 0);
        }
    }

    #[test]
    fn an_address_is_resolved_once_and_stays_inside_the_cache() {
        let model = format!(r#"{{"sha": "{}"}}"#, ABC.commit);
        let (hub, _cache) = serving(vec![(200, model.len(), model), (200, 3, "abc".into())]);
        let path = hub.latest("owner/model/sub/weights", &mut |_| ()).unwrap();
        assert_eq!(path, hub.snapshot(ABC.repository, ABC.commit).join("sub/weights"));
        let hub = Hub { offline: true, ..hub };
        assert_eq!(hub.latest("owner/model/sub/weights", &mut |_| ()).unwrap(), path);
        assert!(hub.latest("owner/model/other", &mut |_| ()).unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
        for address in ["owner/model", "owner/model/../../escape", "/owner/model/file"] {
            assert!(matches!(hub.latest(address, &mut |_| ()), Err(Error::UnknownDetector(_))));
        }
    }
}

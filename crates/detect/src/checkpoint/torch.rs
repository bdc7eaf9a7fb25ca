//! The two containers that `torch.save` writes around a pickle: a zip archive, and before 1.6 a plain stream.

use std::cell::Cell;
use std::collections::HashMap;
use std::error::Error as StdError;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::Node;
use super::pickle::{self, Broken, Id, Object};
use super::tensor::Storage;
use crate::{Error, Result};

/// An archive may inflate to this many times its size, and a mebibyte more. Weights hardly compress.
const MOST_INFLATION: usize = 16;
/// Views may repeat a storage, but all that are read hold at most this many values for each stored
/// byte, and a million more.
const MOST_VALUES_PER_BYTE: usize = 2;
const MARGIN: usize = 1 << 20;

/// A PyTorch file's objects. Its tensors are converted only when they are asked for.
pub(crate) struct Checkpoint {
    pub(super) path: PathBuf,
    pub(super) objects: Vec<Object>,
    pub(super) storages: HashMap<String, Vec<u8>>,
    /// How many more values may be read out of the storages.
    pub(super) allowance: Cell<usize>,
    root: Id,
}

impl Checkpoint {
    pub fn read(path: &Path, bytes: &[u8]) -> Result<Self> {
        let (objects, storages) = Default::default();
        let mut checkpoint = Self { path: path.to_owned(), objects, storages, allowance: Cell::new(0), root: 0 };
        let read = if bytes.starts_with(b"PK") { checkpoint.read_zip(bytes) } else { checkpoint.read_stream(bytes) };
        read.map_err(|problem| match problem.downcast() {
            Ok(explained) => *explained,
            Err(problem) => Error::checkpoint(path, format!("not a whole PyTorch file ({problem}): fetch it again")),
        })?;
        let stored = checkpoint.storages.values().map(Vec::len).sum::<usize>().max(bytes.len());
        checkpoint.allowance.set(stored.saturating_mul(MOST_VALUES_PER_BYTE).saturating_add(MARGIN));
        Ok(checkpoint)
    }

    /// The object that was saved.
    pub fn root(&self) -> Node<'_> {
        Node::new(self, self.root)
    }

    fn read_zip(&mut self, bytes: &[u8]) -> std::result::Result<(), Box<dyn StdError>> {
        let refuse = |problem: &str| Err(Error::checkpoint(&self.path, problem).into());
        let mut archive = ZipArchive::new(Cursor::new(bytes))?;
        let mut room = bytes.len().saturating_mul(MOST_INFLATION).saturating_add(MARGIN);
        let mut pickled = None;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let mut content = Vec::new();
            entry.by_ref().take(room as u64).read_to_end(&mut content)?;
            room -= content.len();
            if room == 0 {
                return refuse(&format!("it inflates to over {MOST_INFLATION} times its size, which weights do not"));
            }
            // All lies in one folder, of any name.
            match String::from_utf8_lossy(entry.name_raw()).split('/').skip(1).collect::<Vec<_>>()[..] {
                ["constants.pkl"] | ["code", ..] => {
                    return refuse(
                        "it is a TorchScript archive, which holds code: give the checkpoint that it was made from, \
                         or an ONNX export",
                    );
                }
                ["byteorder"] if content == b"big" => {
                    return refuse("it is big-endian: save it again on a little-endian machine");
                }
                ["data.pkl"] => pickled = Some(content),
                ["data", key] => _ = self.storages.insert(key.to_owned(), content),
                _ => {}
            }
        }
        let Some(pickled) = pickled else {
            return refuse("it is a zip archive that torch.save did not write: unpack it, and give the checkpoint");
        };
        self.root = pickle::read(&mut &pickled[..], &mut self.objects)?;
        Ok(())
    }

    fn read_stream(&mut self, mut bytes: &[u8]) -> std::result::Result<(), Box<dyn StdError>> {
        let mut next = || pickle::read(&mut bytes, &mut self.objects);
        let [_magic, _version, _system, root, keys] = [next()?, next()?, next()?, next()?, next()?];
        self.root = root;

        // Each storage is a count of elements and their bytes. Only its users say how wide one is.
        let references = (0..self.objects.len()).filter_map(|id| Storage::of(Node::new(self, id)));
        let widths: HashMap<_, _> = references.map(|storage| (storage.key, storage.element.bytes)).collect();
        let mut storages = HashMap::new();
        for key in Node::new(self, keys).list()? {
            let key = key.text()?;
            let width = *widths.get(key).ok_or(Broken::Malformed)?;
            let (count, rest) = bytes.split_first_chunk().ok_or(Broken::Truncated)?;
            let length = usize::try_from(u64::from_le_bytes(*count))?.saturating_mul(width);
            let content;
            (content, bytes) = rest.split_at_checked(length).ok_or(Broken::Truncated)?;
            storages.insert(key.to_owned(), content.to_vec());
        }
        self.storages = storages;
        Ok(())
    }
}

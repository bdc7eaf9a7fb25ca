//! Telling a file's format from its content, since names are not to be trusted.

use std::path::Path;

use crate::{Error, Result};

/// The first pickle of PyTorch's stream format is this number.
const TORCH_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

/// The kinds of file that hold weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Safetensors,
    PyTorch,
    Onnx,
    Darknet,
}

impl Format {
    /// Tells by the first bytes. `path` is only for messages.
    pub fn of(path: &Path, bytes: &[u8]) -> Result<Self> {
        let starts = |start: &[u8]| bytes.trim_ascii_start().starts_with(start);
        let problem = match bytes {
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => return Ok(Self::Safetensors),
            [b'P', b'K', 3, 4, ..] => return Ok(Self::PyTorch),
            // From protocol 4 on, the length of a frame comes first.
            [0x80, _, 0x95, _, _, _, _, _, _, _, _, rest @ ..] | [0x80, _, rest @ ..]
                if rest.starts_with(TORCH_MAGIC) =>
            {
                return Ok(Self::PyTorch);
            }
            // Protobuf's field 1, which is the version of ONNX.
            [0x08, 1..=31, ..] => return Ok(Self::Onnx),
            // Version 0.1 or 0.2.
            [0, 0, 0, 0, 1 | 2, 0, 0, 0, ..] => return Ok(Self::Darknet),
            [] => "the file is empty: fetch it again",
            [0x80, 2..=5, ..] => "it is a pickle that torch.save did not write, or only the start of one",
            _ if starts(b"version https://git-lfs") => "it is a Git LFS pointer, not the weights: run `git lfs pull`",
            _ if starts(b"<") => "it is a web page, not the weights: fetch the file again, from its direct address",
            _ => "it is no PyTorch, safetensors, ONNX or Darknet file of weights",
        };
        Err(Error::checkpoint(path, problem))
    }
}

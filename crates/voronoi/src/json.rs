//! `pattern.json`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Edges, Error, Palette, Pattern, Result};

const FORMAT_VERSION: u64 = 1;

/// Room for the most seeds, however an editor indents them.
const MAX_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
#[serde(expecting = "an object with a format_version")]
struct Header {
    format_version: u64,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format_version: u64,
    /// Spelled out, so that the file does not depend on what a name stands for.
    palette: Vec<String>,
    temperature: f32,
    edges: Edges,
    seeds: Vec<[f32; 2]>,
    colours: Vec<usize>,
}

impl Pattern {
    /// The text of a `pattern.json`, from which [`Pattern::from_json`] gives back exactly this pattern.
    pub fn to_json(&self) -> String {
        let stored = Stored {
            format_version: FORMAT_VERSION,
            palette: self.palette().to_hex(),
            temperature: self.temperature(),
            edges: self.edges(),
            seeds: self.seeds().to_vec(),
            colours: self.colours().to_vec(),
        };
        serde_json::to_string_pretty(&stored).expect("numbers, strings and lists always serialise") + "\n"
    }

    /// Parses the text of a `pattern.json`, of up to 16 MiB.
    pub fn from_json(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::argument("pattern.json", format!("at most {} MiB", MAX_BYTES >> 20), "larger"));
        }
        let text = text.trim_start_matches('\u{feff}');
        let Header { format_version } = serde_json::from_str(text)?;
        if format_version != FORMAT_VERSION {
            return Err(Error::Version(format_version));
        }
        let Stored { palette, temperature, edges, seeds, colours, .. } = serde_json::from_str(text)?;
        Self::new(seeds, colours, Palette::from_hex(palette.iter().map(|word| word.trim()))?, temperature, edges)
    }

    /// Reads a `pattern.json`.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut bytes = Vec::new();
            File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            Self::from_json(&encoding_rs::UTF_8.decode(&bytes).0)
        };
        read().map_err(|cause| Error::File { path: path.into(), cause: cause.into() })
    }
}

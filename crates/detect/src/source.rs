//! The files that make up a model: its weights, and those that say what the weights do not.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::checkpoint::Format;
use crate::{Error, Result, classes, text};

/// A model's description, in TOML. Paths are relative to it.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Description {
    pub weights: PathBuf,
    classes: Option<Classes>,
    /// Darknet's list of layers.
    pub cfg: Option<PathBuf>,
    /// What an ONNX file does not say.
    pub onnx: Option<toml::Table>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "classes must be a list of names, or the path of a data.yaml or of a file with one name a line"
)]
enum Classes {
    Names(Vec<String>),
    File(PathBuf),
}

/// A file besides the weights that decides how a model behaves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Companion {
    /// The file.
    pub path: PathBuf,
    /// Its SHA-256, in hexadecimal.
    pub sha256: String,
}

/// Where a model comes from.
#[derive(Default)]
pub(crate) struct Source {
    /// As it was written or, for a model without one, as the file's name implies. Paths are resolved.
    pub description: Description,
    companions: RefCell<Vec<Companion>>,
}

impl Source {
    /// From the path of a description, of a Darknet cfg, or of weights.
    pub fn open(path: &Path) -> Result<Self> {
        let mut source = Self::default();
        source.description = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "toml" => source.describe(path)?,
            Some(extension) if extension == "cfg" => {
                Description { weights: path.with_extension("weights"), cfg: Some(path.into()), ..Default::default() }
            }
            _ => Description { weights: path.into(), ..Default::default() },
        };
        Ok(source)
    }

    fn describe(&self, path: &Path) -> Result<Description> {
        let mut description: Description = toml::from_str(&self.read_text(path)?).map_err(|error| {
            Error::checkpoint(path, format!("not a model description: {}", error.to_string().trim()))
        })?;
        let Description { weights, classes, cfg, .. } = &mut description;
        let names = if let Some(Classes::File(names)) = classes { Some(names) } else { None };
        for file in [Some(weights), cfg.as_mut(), names].into_iter().flatten() {
            let resolved = path.parent().unwrap_or(path).join(&file);
            if !resolved.is_file() {
                return Err(Error::checkpoint(path, format!("there is no file {file:?}, starting from its folder")));
            }
            *file = resolved;
        }
        Ok(description)
    }

    /// Refuses a part of the description that would be ignored for weights of this format.
    pub fn check_fits(&self, format: Format) -> Result<()> {
        match self.description {
            Description { cfg: Some(_), .. } if format != Format::Darknet => {
                Err(self.error("a cfg is given, but these are not Darknet's weights"))
            }
            Description { onnx: Some(_), .. } if format != Format::Onnx => {
                Err(self.error("its description has an [onnx] table, but it is no ONNX file"))
            }
            _ => Ok(()),
        }
    }

    /// The file of the weights.
    pub fn path(&self) -> &Path {
        &self.description.weights
    }

    /// Reads a further file of the model, and notes its hash.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        self.companions.borrow_mut().push(Companion { path: path.to_owned(), sha256: sha256(&bytes) });
        Ok(bytes)
    }

    /// The same as text.
    pub fn read_text(&self, path: &Path) -> Result<String> {
        text::decode(path, &self.read(path)?)
    }

    /// The same for a file that the weights are useless without. `rule` says where it belongs, if it is not there.
    pub fn read_needed(&self, path: &Path, rule: &str) -> Result<String> {
        self.read_text(path).map_err(|error| if path.exists() { error } else { self.error(format!("{rule}: {error}")) })
    }

    /// Drops the note of a file that turned out to decide nothing.
    pub fn forget(&self, path: &Path) {
        self.companions.borrow_mut().retain(|companion| companion.path != path);
    }

    /// The names of a model's `count` classes: the description's, else those `stored` with the weights,
    /// else COCO's if it has that many.
    pub fn classes(&self, stored: Option<Vec<String>>, count: usize) -> Result<Vec<String>> {
        let described = match &self.description.classes {
            Some(Classes::Names(names)) => Some(names.clone()),
            Some(Classes::File(path)) => Some(classes::listed(path, &self.read_text(path)?, count)?),
            None => None,
        };
        let problem = match described.or(stored).or_else(|| classes::coco(count)) {
            Some(names) if names.len() == count => return Ok(classes::respelt(names)),
            Some(names) => format!("it has {count} classes, but its list of names has {}", names.len()),
            None => format!("it does not name its {count} classes"),
        };
        let file = self.path().file_name().unwrap_or_default();
        Err(self
            .error(format!("{problem}: give as the detector a .toml file with weights = {file:?} and classes = [...]")))
    }

    /// An error that names the file of the weights.
    pub fn error(&self, problem: impl ToString) -> Error {
        Error::checkpoint(self.path(), problem)
    }

    /// Every file that [`Self::read`] has read.
    pub fn into_companions(self) -> Vec<Companion> {
        self.companions.into_inner()
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

//! What can go wrong.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// Why a pattern could not be made, read or drawn.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument has the wrong shape, type or value.
    #[error("`{name}` must be {expected}, but is {found}")]
    Argument {
        /// The argument's name.
        name: &'static str,
        /// What it has to be.
        expected: String,
        /// What was given.
        found: String,
    },
    /// A palette cannot be read or extracted.
    #[error("{0}")]
    Palette(String),
    /// The text is not a stored pattern.
    #[error("not a pattern.json: {0}")]
    Json(#[from] serde_json::Error),
    /// The pattern is stored in another version of the format.
    #[error("the pattern has format_version {0}, and only 1 is known: use the release that wrote it")]
    Version(u64),
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A file cannot be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// A tensor operation failed.
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

/// The result of this crate's functions.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn argument(name: &'static str, expected: impl ToString, found: impl ToString) -> Self {
        Self::Argument { name, expected: expected.to_string(), found: found.to_string() }
    }
}

pub(crate) fn check_range<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::argument(name, format!("from {} to {}", range.start(), range.end()), value))
}

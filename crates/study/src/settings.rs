//! Reading, writing and checking `config.toml`, for any kind of run.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf, absolute};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub(crate) const FORMAT_VERSION: u64 = 1;

/// This program's version, which each run records.
pub const PROGRAM_VERSION: &str = env!("CARGO_PKG_VERSION");

/// The kinds of run, by the command that makes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A car's texture: see [`Config`](crate::Config).
    Vehicle,
    /// A pattern on people: see [`VoronoiConfig`](crate::VoronoiConfig).
    Voronoi,
}

impl Kind {
    /// The command's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vehicle => "vehicle",
            Self::Voronoi => "voronoi",
        }
    }

    /// The kind of run that wrote a `config.toml`.
    pub fn of(path: &Path) -> Result<Self> {
        let header: Header = parse(path)?;
        let command = header.command().unwrap_or(Self::Vehicle.name());
        let kind = [Self::Vehicle, Self::Voronoi].into_iter().find(|kind| kind.name() == command);
        kind.ok_or_else(|| belongs_to(path, command))
    }
}

/// What decides how the rest is read.
#[derive(Deserialize)]
struct Header {
    format_version: Option<u64>,
    program_version: Option<String>,
    command: Option<String>,
    variant: Option<toml::Table>,
}

impl Header {
    /// A vehicle run writes no `command`. A file that no run wrote may be for any.
    fn command(&self) -> Option<&str> {
        self.command.as_deref().or(self.program_version.as_ref().map(|_| Kind::Vehicle.name()))
    }
}

/// The settings in a file, and the folder from which its relative paths start.
pub(crate) fn read<T: DeserializeOwned>(path: &Path, kind: Kind) -> Result<(T, PathBuf)> {
    if let Some(variant) = parse::<Header>(path)?.variant {
        let name = variant.get("name").map(toml::Value::to_string).unwrap_or_default();
        return Err(unusable(
            path,
            format!("only the program that has the variant {name} can repeat or resume this run"),
        ));
    }
    read_base(path, kind)
}

/// Like [`read`], but it passes over a [`Variant`](crate::Variant).
pub(crate) fn read_base<T: DeserializeOwned>(path: &Path, kind: Kind) -> Result<(T, PathBuf)> {
    // The header comes first, since the keys of another version or kind would fail with a misleading message.
    let header: Header = parse(path)?;
    if let Some(found) = header.format_version.filter(|&found| found != FORMAT_VERSION) {
        let problem = format!("its `format_version` is {found}, and this program reads {FORMAT_VERSION}");
        return Err(unusable(path, problem));
    }
    if let Some(other) = header.command().filter(|&found| found != kind.name()) {
        return Err(belongs_to(path, other));
    }
    let mut folder = absolute(path).map_err(|error| unusable(path, error))?;
    folder.pop();
    let mut table: toml::Table = parse(path)?;
    Ok(match table.remove("variant") {
        Some(_) => (table.try_into().map_err(|error| unusable(path, error))?, folder),
        // From the text, so that a message names the line.
        None => (parse(path)?, folder),
    })
}

fn parse<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::fs::read_to_string(path).map_err(|error| unusable(path, error))?;
    toml::from_str(&text).map_err(|error| unusable(path, error))
}

fn belongs_to(path: &Path, command: &str) -> Error {
    unusable(path, format!("these settings are for `camouflage {command}`"))
}

fn unusable(path: &Path, problem: impl ToString) -> Error {
    Error::Config { path: path.to_owned(), problem: problem.to_string() }
}

pub(crate) fn to_toml(settings: &impl Serialize) -> Result<String> {
    toml::to_string(settings).map_err(|error| Error::setting("config", "fit for a TOML file", format!("not: {error}")))
}

/// The settings in the tables of a `config.toml`, as `table.key` and the value's text.
pub(crate) fn by_key(text: &str) -> Result<BTreeMap<String, String>> {
    let root: toml::Table = text.parse().map_err(|error| Error::setting("config", "TOML", error))?;
    let tables = root.iter().filter_map(|(name, value)| Some((name, value.as_table()?)));
    let entries = tables.flat_map(|(name, table)| table.iter().map(move |(key, value)| (name, key, value)));
    Ok(entries.map(|(table, key, value)| (format!("{table}.{key}"), as_text(value))).collect())
}

/// A value for people to read: text without its quotes.
pub(crate) fn as_text(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(crate) fn within<T: PartialOrd + Display>(name: &'static str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(Error::setting(name, format!("from {} to {}", range.start(), range.end()), value))
    }
}

//! What a run records of its detector, so that it is never scored with another by mistake.

use crate::Head;

/// Where a [`Detector`](crate::Detector) comes from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Origin {
    /// The name that [`load`](crate::load) was given, with a path made absolute. Other detectors name themselves.
    pub name: String,
    /// What it was loaded from. A detector that is made or wrapped in code has none, and cannot be loaded by name.
    pub files: Option<Files>,
    /// The head that reports its detections, if it has a one-to-one head.
    pub head: Option<Head>,
    /// The defence that images pass through first.
    pub defense: Option<String>,
}

/// All that decides the behaviour of a detector that was loaded.
#[derive(Clone, Debug, PartialEq)]
pub struct Files {
    /// The SHA-256 of its weights, in hexadecimal.
    pub sha256: String,
    /// That of each of its [companions](crate::Loaded::companions).
    pub companions_sha256: Vec<String>,
    /// The [size](crate::Options::size) that it was asked to run at.
    pub size: Option<usize>,
    /// The [head](crate::Options::head) that it was asked to report with.
    pub head: Option<Head>,
    /// Whether it was asked to run [as in version 0.1.0](crate::Options::legacy).
    pub legacy: bool,
}

impl Origin {
    /// A detector without files or a defence.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), files: None, head: None, defense: None }
    }
}

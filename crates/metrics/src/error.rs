//! What can go wrong in making or reading results.

use crate::FORMAT_VERSION;

/// Why results could not be made or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The studied class or one of its kin is not among the class names.
    #[error("class {class} is not among the detector's {names} classes")]
    UnknownClass {
        /// The class's index.
        class: usize,
        /// The number of class names.
        names: usize,
    },
    /// The loss curve holds NaN or infinity.
    #[error("the loss after {views} training views is not a finite number")]
    LossNotFinite {
        /// The number of training views up to that step.
        views: usize,
    },
    /// A view holds NaN or infinity.
    #[error("evaluation view {view} has a pose, box or score that is not a finite number")]
    ViewNotFinite {
        /// The view's index.
        view: usize,
    },
    /// The views were not all shown with the same patterns, so their results cannot be compared.
    #[error("evaluation view {view} has other controls or exports than the first")]
    UnlikeViews {
        /// The view's index.
        view: usize,
    },
    /// The file was written in another version of the format.
    #[error("the results have format version {found}, but this program reads only version {FORMAT_VERSION}")]
    UnknownVersion {
        /// The file's version.
        found: u64,
    },
    /// The text is not JSON, or lacks a field.
    #[error("not a valid results file")]
    Json(#[from] serde_json::Error),
}

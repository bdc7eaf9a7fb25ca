//! What can go wrong.

use candle_core::Tensor;

/// Why gradients could not be calibrated or combined.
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

    pub(crate) fn no_gradients() -> Self {
        Self::argument("gradients", "one or more tensors", "empty")
    }

    pub(crate) fn tensor(name: &'static str, expected: impl ToString, found: &Tensor) -> Self {
        let found = format!("{} {:?}", found.dtype().as_str(), found.dims());
        Self::argument(name, expected, found)
    }
}

/// What can go wrong when a graph is built or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operation was given arguments that do not fit together.
    #[error("{operation}: {problem}")]
    Invalid {
        /// The method that was called.
        operation: &'static str,
        /// What it expected, and what it got.
        problem: String,
    },
    /// A tensor operation failed.
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

/// This crate's result type.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $operation:expr, $($problem:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid {
                operation: $operation,
                problem: format!($($problem)+),
            });
        }
    };
}
pub(crate) use require;

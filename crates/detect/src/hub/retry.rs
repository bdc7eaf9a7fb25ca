//! When to try a request again.

use std::time::Duration;

use crate::{Error, Result};

/// Tries in a row that bring nothing new, after the first.
const RETRIES: u32 = 5;
/// The pause doubles so many times.
const DOUBLINGS: u32 = 3;
/// A longer wait would look like a hang, so it is left to the user.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Why a try has failed.
pub(super) enum Failure {
    /// Another may succeed, after the `wait` that the server asks for.
    Passing { problem: String, wait: Option<Duration> },
    /// Another would fail too.
    Lasting(String),
    /// The same, with a message of its own.
    Other(Error),
}

impl Failure {
    pub fn passing(problem: impl ToString) -> Self {
        Self::Passing { problem: problem.to_string(), wait: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// The tries for one URL.
pub(super) struct Retries<'a> {
    url: &'a str,
    first_pause: Duration,
    used: u32,
    most_bytes: u64,
}

impl<'a> Retries<'a> {
    pub fn new(url: &'a str, first_pause: Duration) -> Self {
        Self { url, first_pause, used: 0, most_bytes: 0 }
    }

    /// Waits until the next try, or gives up. A try that ends with more `bytes` than any before starts the count anew.
    pub fn pause_after(&mut self, failure: Failure, bytes: u64) -> Result<()> {
        if bytes > self.most_bytes {
            (self.used, self.most_bytes) = (0, bytes);
        }
        let problem = match failure {
            Failure::Other(error) => return Err(error),
            Failure::Lasting(problem) => problem,
            Failure::Passing { problem, wait: Some(wait) } if wait > LONGEST_WAIT => {
                format!("{problem}, and the server asks to wait {} s", wait.as_secs())
            }
            Failure::Passing { problem, .. } if self.used == RETRIES => format!("{problem}, after {RETRIES} retries"),
            Failure::Passing { wait, .. } => {
                std::thread::sleep(wait.unwrap_or_default().max(self.first_pause * (1 << self.used.min(DOUBLINGS))));
                self.used += 1;
                return Ok(());
            }
        };
        Err(Error::download(self.url, problem))
    }
}

//! Reading the files of results.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// The version of the result files that this crate reads and writes.
pub const FORMAT_VERSION: u64 = 1;

pub(crate) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Header {
        format_version: u64,
    }
    // The version comes first, since another version's fields would fail with a misleading message.
    match serde_json::from_str::<Header>(text)?.format_version {
        FORMAT_VERSION => Ok(serde_json::from_str(text)?),
        found => Err(Error::UnknownVersion { found }),
    }
}

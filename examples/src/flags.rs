//! Flags that override a run's settings. Their defaults are the settings' own.

use std::convert::Infallible;

use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

pub fn set<T>(setting: &mut T, flag: Option<impl Into<T>>) {
    if let Some(value) = flag {
        *setting = value.into();
    }
}

/// Reads a flag's value by the name that it has in a config file.
pub fn choice<T: DeserializeOwned>(name: &str) -> Result<T, value::Error> {
    T::deserialize(name.into_deserializer())
}

/// Reads one name of a list such as `truck, bus`.
pub fn trimmed(name: &str) -> Result<String, Infallible> {
    Ok(name.trim().to_owned())
}

/// A default given to clap would override `--config`, so it goes into the help text alone.
pub fn help(text: &str, default: impl Serialize) -> String {
    format!("{text} [default: {}]", serde_json::json!(default).to_string().trim_matches('"'))
}

//! Settings as a TOML table, in which a study changes them by key.

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::settings::to_toml;
use crate::{Error, Result};

/// Overrides `settings` key by key. A list is replaced whole.
pub(super) fn merge(settings: &mut Table, changes: &Table) {
    for (key, change) in changes {
        match (settings.get_mut(key), change) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            _ => drop(settings.insert(key.clone(), change.clone())),
        }
    }
}

/// The table that holds one setting, whose key may be dotted.
pub(super) fn nested(key: &str, value: impl Into<Value>) -> Table {
    Table::from_iter([match key.split_once('.') {
        Some((table, key)) => (table.to_owned(), Table::from_iter([(key.to_owned(), value.into())]).into()),
        None => (key.to_owned(), value.into()),
    }])
}

/// The setting under a key that may be dotted.
pub(super) fn lookup<'a>(settings: &'a Table, key: &str) -> Option<&'a Value> {
    key.split_once('.').map_or_else(|| settings.get(key), |(table, key)| settings.get(table)?.get(key))
}

pub(super) fn parse<T: DeserializeOwned>(settings: impl Into<Value>) -> Result<T> {
    let unfit = |error: toml::de::Error| format!("not: {}", error.to_string().trim_end().replace('\n', " "));
    settings.into().try_into().map_err(|error| Error::setting("settings", "those of a config.toml", unfit(error)))
}

pub(super) fn as_table(config: &impl serde::Serialize) -> Result<Table> {
    to_toml(config)?.parse().map_err(|error| Error::setting("config", "TOML", error))
}

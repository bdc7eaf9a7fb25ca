//! The lists of class names that come with data sets and with the detectors trained on them.

use std::collections::BTreeMap;

use serde_json::Value;

/// What a `data.yaml`, a `classes.txt` or a `.names` file says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClassList {
    /// Each class's name. Numbers start at 0, and those of a YAML file may have gaps.
    pub by_number: BTreeMap<usize, String>,
    /// Whether the labels have keypoints too.
    pub keypoints: bool,
}

/// Why a YAML file gives no [`ClassList`]. The caller names the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ClassListError(String);

impl ClassList {
    /// Reads one name a line. Blank lines and comments that start with `#` do not count.
    pub fn of_lines(text: &str) -> Self {
        let names = text.split(['\n', '\r']).map(str::trim).filter(|name| !name.is_empty() && !name.starts_with('#'));
        Self { by_number: names.map(str::to_owned).enumerate().collect(), keypoints: false }
    }

    /// Reads Ultralytics' description of a data set. YAML without `names` gives `None`.
    pub fn of_yaml(text: &str) -> Result<Option<Self>, ClassListError> {
        if !text.contains("names") {
            return Ok(None);
        }
        let yaml: Value = serde_saphyr::from_str(text).map_err(|error| ClassListError(error.to_string()))?;
        let name = |name: &Value| name.as_str().map_or_else(|| name.to_string(), str::to_owned);
        let by_number = match &yaml["names"] {
            Value::Array(list) => Some(list.iter().map(name).enumerate().collect()),
            Value::Object(map) => map.iter().map(|(number, value)| Some((number.parse().ok()?, name(value)))).collect(),
            Value::Null => return Ok(None),
            _ => None,
        };
        let by_number =
            by_number.ok_or_else(|| ClassListError("`names` must be a list, or a map from numbers".into()))?;
        Ok(Some(Self { by_number, keypoints: !yaml["kpt_shape"].is_null() }))
    }
}

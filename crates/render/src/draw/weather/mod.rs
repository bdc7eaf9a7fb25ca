//! The five weathers of table 3 of the NGC and LPGD paper.

mod conditions;
mod rain;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::conditions::Conditions;
use crate::{Error, Result};

/// The light and the air of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weather {
    /// A high, hard sun in a clear sky.
    Noon,
    /// A low, orange sun, and long shadows.
    Sunset,
    /// A street lamp under a dark sky.
    Night,
    /// Flat light, and air that hides what is far away.
    Fog,
    /// A dark overcast, a wet road, and streaks over everything.
    Rain,
}

impl Weather {
    /// In the paper's order.
    pub const ALL: [Self; 5] = [Self::Noon, Self::Sunset, Self::Night, Self::Fog, Self::Rain];
}

impl fmt::Display for Weather {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["noon", "sunset", "night", "fog", "rain"][*self as usize])
    }
}

impl FromStr for Weather {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|weather| weather.to_string().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            Error::Argument(format!(
                "{name:?} is no weather: list any of noon, sunset, night, fog and rain, or give all"
            ))
        })
    }
}

/// One or more weathers. As text: a name, several with commas between them, or `all`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Weathers(Vec<Weather>);

impl Weathers {
    /// All five.
    pub fn all() -> Self {
        Self(Weather::ALL.into())
    }

    /// The weathers in their order. Never empty.
    pub fn as_slice(&self) -> &[Weather] {
        &self.0
    }
}

impl From<Weather> for Weathers {
    fn from(weather: Weather) -> Self {
        Self(vec![weather])
    }
}

impl fmt::Display for Weathers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.0.iter().map(Weather::to_string)).join(",");
        formatter.pad(if self.0 == Weather::ALL { "all" } else { &names })
    }
}

impl FromStr for Weathers {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        if list.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::all());
        }
        list.split(',').map(str::parse).collect::<Result<_>>().map(Self)
    }
}

impl TryFrom<String> for Weathers {
    type Error = Error;

    fn try_from(list: String) -> Result<Self> {
        list.parse()
    }
}

impl From<Weathers> for String {
    fn from(weathers: Weathers) -> Self {
        weathers.to_string()
    }
}

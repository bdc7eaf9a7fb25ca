//! Palettes, and their form as text.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The colours of [`Palette::NAMES`], from dark to light.
const BUILT_IN: [[u32; 5]; 5] = [
    [0x14180f, 0x4a3524, 0x35522a, 0x6f8443, 0xb9ad7c],
    [0x17262e, 0x35596a, 0x5f8378, 0xa3b5b3, 0xddd2b2],
    [0x3b2a1c, 0x7d5636, 0x8c8458, 0xc29d66, 0xe8d9b5],
    [0x16171a, 0x44484f, 0x7c6f66, 0x9aa0a6, 0xdedfdc],
    [0x07090e, 0x1a2340, 0x2c3f3c, 0x4d5470, 0x8791a5],
];

/// The sRGB colours that a pattern may use.
///
/// As text, which is also its serde form, it is one of [`Palette::NAMES`] or a list such as `#14180f,#6f8443,#fff`.
/// It also reads decimal triples, such as `20 24 15; 111 132 67`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Palette(Vec<[u8; 3]>);

impl Palette {
    /// The built-in palettes, each of five colours from dark to light. The first is the default.
    pub const NAMES: [&str; 5] = ["bracken", "estuary", "dune", "concrete", "nightfall"];

    /// How many colours a palette may have.
    pub const SIZES: RangeInclusive<usize> = 2..=64;

    /// A palette of these colours. One that is listed twice is dealt to twice as many cells.
    pub fn new(colours: Vec<[u8; 3]>) -> Result<Self> {
        Self::check_size(colours.len())?;
        Ok(Self(colours))
    }

    /// Red, green and blue of each colour.
    pub fn colours(&self) -> &[[u8; 3]] {
        &self.0
    }

    pub(crate) fn check_size(colours: usize) -> Result<()> {
        if Self::SIZES.contains(&colours) {
            return Ok(());
        }
        let (least, most) = Self::SIZES.into_inner();
        Err(Error::Palette(format!("a palette needs {least} to {most} colours, not {colours}")))
    }

    /// Each colour as `#rrggbb`.
    pub(crate) fn to_hex(&self) -> Vec<String> {
        self.0.iter().map(|[red, green, blue]| format!("#{red:02x}{green:02x}{blue:02x}")).collect()
    }

    pub(crate) fn from_hex<'a>(words: impl Iterator<Item = &'a str>) -> Result<Self> {
        let colour = |word| {
            parse_hex(word).ok_or_else(|| {
                Error::Palette(format!(
                    "{word:.40} is not a colour of 3 or 6 hex digits: give a list such as 14180f,6f8443,b9ad7c, or one of {}",
                    Self::NAMES.join(", ")
                ))
            })
        };
        Self::new(words.map(colour).collect::<Result<_>>()?)
    }

    fn built_in(index: usize) -> Self {
        Self(BUILT_IN[index].iter().map(|&colour| channels(colour)).collect())
    }
}

fn channels(colour: u32) -> [u8; 3] {
    let [_, channels @ ..] = colour.to_be_bytes();
    channels
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ';']).flat_map(str::split_whitespace)
}

fn parse_triple(words: &[&str]) -> Result<[u8; 3]> {
    let levels: Option<Vec<u8>> = words.iter().map(|word| word.parse().ok()).collect();
    levels.and_then(|levels| levels.try_into().ok()).ok_or_else(|| {
        Error::Palette(format!(
            "{:.40} is not three numbers from 0 to 255; put a # before hex colours",
            words.join(" ")
        ))
    })
}

fn parse_hex(word: &str) -> Option<[u8; 3]> {
    let digits = ["#", "0x", "0X"].iter().find_map(|prefix| word.strip_prefix(prefix)).unwrap_or(word);
    let repeat = match digits.len() {
        3 => 0x11,
        6 => 1,
        _ => return None,
    };
    let shift = 24 / digits.len();
    digits.chars().try_fold(0, |colour, digit| Some(colour << shift | (digit.to_digit(16)? * repeat))).map(channels)
}

impl Default for Palette {
    fn default() -> Self {
        Self::built_in(0)
    }
}

impl FromStr for Palette {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(index) = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text.trim())) {
            return Ok(Self::built_in(index));
        }
        let is_decimal = |word: &str| word.len() <= 3 && word.bytes().all(|digit| digit.is_ascii_digit());
        // Three such words could be one decimal colour.
        if words(text).filter(|word| is_decimal(word)).count() < 3 {
            return Self::from_hex(words(text));
        }
        // Where two kinds of separator are used, the stronger one parts the colours.
        let grouped = |separator| {
            let groups = text.split(separator).map(|group| Vec::from_iter(words(group)));
            let groups = Vec::from_iter(groups.filter(|group| !group.is_empty()));
            (groups.len() > 1 && groups.iter().any(|group| group.len() > 1)).then_some(groups)
        };
        match [';', '\n', ','].into_iter().find_map(grouped) {
            Some(groups) => Self::new(groups.iter().map(|group| parse_triple(group)).collect::<Result<_>>()?),
            None => Err(Error::Palette(
                "these numbers could be decimal or hex: put a semicolon between decimal colours, as in \
                 120,124,115;185,173,124, or a # before hex ones"
                    .into(),
            )),
        }
    }
}

impl fmt::Display for Palette {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (0..BUILT_IN.len()).find(|&index| *self == Self::built_in(index)) {
            Some(index) => formatter.pad(Self::NAMES[index]),
            None => formatter.pad(&self.to_hex().join(",")),
        }
    }
}

impl TryFrom<String> for Palette {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Palette> for String {
    fn from(palette: Palette) -> Self {
        palette.to_string()
    }
}

//! The `preprocessor_config.json` of transformers, which says how a DETR's images are prepared.

use serde::Deserialize;

use crate::framing::{Fit, Framing, Rounding};
use crate::source::Source;
use crate::{Error, Options, Result, SIZES};

pub(crate) const FILE: &str = "preprocessor_config.json";

const UNPADDED: Fit = Fit::Pad { multiple: Some(1), centred: false };
/// Pillow's number for that filter.
const BILINEAR: u8 = 2;

/// What is missing or `null` has the default of `DetrImageProcessor`.
#[derive(Deserialize)]
struct Preprocessor {
    do_resize: Option<bool>,
    size: Option<Size>,
    max_size: Option<usize>,
    resample: Option<u8>,
    do_rescale: Option<bool>,
    rescale_factor: Option<f64>,
    do_normalize: Option<bool>,
    image_mean: Option<Channels>,
    image_std: Option<Channels>,
    do_pad: Option<bool>,
    pad_size: Option<Size>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(
    untagged,
    expecting = "a size must have shortest_edge and longest_edge, max_height and max_width, or height and width"
)]
enum Size {
    /// The shorter side, in older files.
    Shorter(usize),
    Edges {
        shortest_edge: usize,
        longest_edge: usize,
    },
    Within {
        max_height: usize,
        max_width: usize,
    },
    Exact {
        height: usize,
        width: usize,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "image_mean and image_std must each have one number or three")]
enum Channels {
    Same(f32),
    Each([f32; 3]),
}

/// The input of the model whose weights are `source`, by the file beside them if there is one.
pub(super) fn framing(source: &Source, options: &Options) -> Result<Framing> {
    let usual = Framing { antialias: true, ..Framing::for_coco(options.size, UNPADDED, Rounding::LongerDown) };
    let path = &source.path().with_file_name(FILE);
    if options.legacy || !path.exists() {
        return Ok(usual);
    }
    let preprocessor: Preprocessor = serde_json::from_str(&source.read_text(path)?)
        .map_err(|error| Error::checkpoint(path, format!("not the settings of a DETR's image processor: {error}")))?;
    // A size that is asked for replaces the file's whole rule.
    let sized = if options.size.is_some() { Ok(usual.clone()) } else { preprocessor.sized(usual.clone()) };
    let framing = sized.and_then(|sized| preprocessor.coloured(sized)).map_err(|it| Error::checkpoint(path, it))?;
    if framing == usual {
        // A shared cache may or may not hold it, and a run must open either way.
        source.forget(path);
    }
    Ok(framing)
}

impl Preprocessor {
    fn sized(&self, usual: Framing) -> std::result::Result<Framing, String> {
        let refuse = |what: &str| Err(format!("{what} is not supported: change it in this file, or ask for a size"));
        if self.do_resize == Some(false) {
            return refuse(r#""do_resize": false"#);
        }
        if self.resample.is_some_and(|filter| filter != BILINEAR) {
            return refuse(r#"a "resample" other than 2 (bilinear)"#);
        }
        let fills = |pad| matches!(pad, Size::Exact { .. }) && Some(pad) == self.size;
        if self.do_pad != Some(false) && !self.pad_size.is_none_or(fills) {
            return refuse(r#"padding to a "pad_size""#);
        }
        let edges = |shorter: usize, longest| Framing {
            frame: [shorter.min(longest); 2],
            longest: Some(longest),
            ..usual.clone()
        };
        let framing = match self.size {
            None => usual,
            Some(Size::Shorter(side)) => edges(side, self.max_size.unwrap_or(1333)),
            Some(Size::Edges { shortest_edge, longest_edge }) => edges(shortest_edge, longest_edge),
            Some(Size::Within { max_height, max_width }) => {
                Framing { frame: [max_height, max_width], longest: None, rounding: Rounding::Down, ..usual }
            }
            Some(Size::Exact { height, width }) => {
                Framing { frame: [height, width], longest: None, fit: Fit::Stretch, ..usual }
            }
        };
        match framing.frame.iter().chain(&framing.longest).find(|side| !SIZES.contains(side)) {
            Some(side) => refuse(&format!("a side of {side} pixels")),
            None => Ok(framing),
        }
    }

    fn coloured(&self, framing: Framing) -> std::result::Result<Framing, String> {
        let factor = if self.do_rescale == Some(false) { 1.0 } else { self.rescale_factor.unwrap_or(1.0 / 255.0) };
        // The file's statistics are for colours from 0 to this.
        let white = (255.0 * factor) as f32;
        let statistic = |given, usual, neutral| match given {
            _ if self.do_normalize == Some(false) => [neutral; 3],
            Some(Channels::Same(value)) => [value; 3],
            Some(Channels::Each(values)) => values,
            None => usual,
        };
        let mean = statistic(self.image_mean, framing.mean, 0.0).map(|value| value / white);
        let deviation = statistic(self.image_std, framing.deviation, 1.0).map(|value| value / white);
        if !mean.iter().all(|value| value.is_finite()) || !deviation.iter().all(|it| it.is_normal() && *it > 0.0) {
            return Err("its rescale_factor and image_std must be above 0, and its image_mean finite".into());
        }
        Ok(Framing { mean, deviation, ..framing })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The framing, and how many files decide it.
    fn read(text: &str, options: &Options) -> Result<(Framing, usize)> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(FILE), text).unwrap();
        let source = Source::open(&folder.path().join("model.safetensors"))?;
        Ok((framing(&source, options)?, source.into_companions().len()))
    }

    #[test]
    fn each_kind_of_size_scales_as_transformers_does() {
        for (settings, expected) in [
            (r#""size": {"shortest_edge": 200, "longest_edge": 300}"#, [[200, 266], [300, 91]]),
            (r#""size": 200, "max_size": 300"#, [[200, 266], [300, 91]]),
            (r#""size": {"max_height": 300, "max_width": 250}"#, [[187, 250], [300, 90]]),
            (r#""size": {"height": 64, "width": 96}, "pad_size": {"height": 64, "width": 96}"#, [[64, 96]; 2]),
        ] {
            let (framing, files) = read(&format!("{{{settings}}}"), &Options::default()).unwrap();
            assert_eq!(([[480, 640], [1242, 375]].map(|image| framing.place(image).scaled), files), (expected, 1));
        }
    }

    #[test]
    fn statistics_are_for_the_rescaled_colours() {
        for (text, expected) in [
            (r#"{"do_normalize": false}"#, "RGB from 0 to 1"),
            (r#"{"do_normalize": false, "do_rescale": false}"#, "RGB from 0 to 255"),
            (r#"{"do_rescale": false, "image_mean": [51, 102, 0], "image_std": 51}"#, "0.400, 0.000], over [0.200,"),
        ] {
            let input = read(text, &Options::default()).unwrap().0.to_string();
            assert!(input.contains(expected), "{input}");
        }
    }

    #[test]
    fn a_file_that_changes_nothing_is_no_companion() {
        let usual = r#"{"size": {"shortest_edge": 800, "longest_edge": 1333}, "rescale_factor": 0.00392156862745098,
            "image_std": [0.229, 0.224, 0.225], "do_pad": true, "pad_size": null, "format": "coco_detection"}"#;
        let expected = read(usual, &Options::default()).unwrap();
        assert_eq!(expected.1, 0);
        assert_eq!(read(r#"{"size": 64}"#, &Options { legacy: true, ..Options::default() }).unwrap(), expected);
    }

    #[test]
    fn what_cannot_be_followed_is_named() {
        for (text, expected, is_of_size) in [
            (r#"{"do_resize": false}"#, "do_resize", true),
            (r#"{"resample": 3}"#, "resample", true),
            (r#"{"pad_size": {"height": 900, "width": 900}}"#, "pad_size", true),
            (r#"{"size": 800, "max_size": 9000}"#, "9000 pixels", true),
            (r#"{"image_std": [1, 0, 1]}"#, "above 0", false),
            (r#"{"rescale_factor": 0}"#, "above 0", false),
            (r#"{"image_mean": [1, 2]}"#, "one number or three", false),
        ] {
            let message = read(text, &Options::default()).unwrap_err().to_string();
            assert!(message.contains(FILE) && message.contains(expected), "{message}");
            assert_eq!(read(text, &Options::with_size(64)).is_ok(), is_of_size, "{text}");
        }
    }
}

//! The syntax of a cfg file: `[sections]` of `key=value` lines.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use crate::{Error, Result};

/// Options of a layer that only training reads.
#[rustfmt::skip]
const FOR_TRAINING: &[&str] = &[
    "assisted_excitation", "burnin_update", "cls_normalizer", "counters_per_class", "delta_normalizer", "dont_update",
    "dropblock", "dropblock_size_abs", "dropblock_size_rel", "focal_loss", "ignore_thresh", "iou_loss",
    "iou_normalizer", "iou_thresh", "iou_thresh_kind", "jitter", "label_smooth_eps", "learning_rate", "max",
    "max_delta", "obj_normalizer", "objectness_smooth", "onlyforward", "probability", "random", "resize",
    "stopbackward", "train_only_bn", "truth_thresh", "uc_normalizer",
    // Those of [region].
    "absolute", "bias_match", "class_scale", "coord_scale", "noobject_scale", "object_scale", "rescore", "thresh",
];

/// Values at which options that are not otherwise supported change nothing.
#[rustfmt::skip]
const NEUTRAL: &[(&str, &str)] = &[
    ("antialiasing", "0"), ("background", "0"), ("binary", "0"), ("classfix", "0"), ("coords", "4"), ("dilation", "1"),
    ("flipped", "0"), ("maxpool_depth", "0"), ("new_coords", "0"), ("reverse", "0"), ("scale", "1"),
    ("weights_type", "none"), ("xnor", "0"),
];

/// Where a section starts, for messages.
#[derive(Clone)]
pub(super) struct Heading {
    pub name: String,
    line: usize,
}

impl Heading {
    pub fn error(&self, path: &Path, problem: impl Display) -> Error {
        Error::checkpoint(path, format!("[{:.40}] on line {}: {problem}", self.name, self.line))
    }
}

/// Options are taken out as they are read, so that none is overlooked.
pub(super) struct Section<'a> {
    pub heading: Heading,
    path: &'a Path,
    options: Vec<(&'a str, &'a str)>,
}

pub(super) fn sections<'a>(path: &'a Path, text: &'a str) -> Result<Vec<Section<'a>>> {
    let mut sections: Vec<Section> = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let text = text.split(['#', ';']).next().unwrap_or(text).trim();
        if let Some(name) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            sections.push(Section { heading: Heading { name: name.trim().into(), line }, path, options: Vec::new() });
        } else if let (Some((key, value)), Some(section)) = (text.split_once('='), sections.last_mut()) {
            section.options.push((key.trim(), value.trim()));
        } else if !text.is_empty() {
            let problem = format!("line {line} is neither a [section] nor a key=value within one: {text:.60}");
            return Err(Error::checkpoint(path, problem));
        }
    }
    Ok(sections)
}

impl<'a> Section<'a> {
    pub fn text(&mut self, key: &str) -> Result<Option<&'a str>> {
        let values: Vec<_> = self.options.extract_if(.., |(name, _)| *name == key).map(|(_, value)| value).collect();
        if values.iter().any(|value| *value != values[0]) {
            return Err(self.error(format!("{key} is given twice: remove one")));
        }
        Ok(values.first().copied())
    }

    /// The numbers of a list with commas; none if the option is absent.
    pub fn list<T: FromStr>(&mut self, key: &str) -> Result<Vec<T>> {
        let items = self.text(key)?.unwrap_or("").split(',').map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| item.parse().map_err(|_| self.error(format!("{key} cannot hold {item:.40}")))).collect()
    }

    /// A number that must lie between `least` and `most`.
    pub fn number<T>(&mut self, key: &str, default: T, [least, most]: [T; 2]) -> Result<T>
    where
        T: FromStr + PartialOrd + Display + Copy,
    {
        let value = self.text(key)?.map_or(Some(default), |text| text.parse().ok());
        let wrong = || self.error(format!("{key} must be one number from {least} to {most}"));
        value.filter(|value| (least..=most).contains(value)).ok_or_else(wrong)
    }

    pub fn has(&self, key: &str) -> bool {
        self.options.iter().any(|(name, _)| *name == key)
    }

    pub fn flag(&mut self, key: &str) -> Result<bool> {
        Ok(self.number(key, 0, [0, 1])? == 1)
    }

    /// Refuses any option that was not read, and could change the result.
    pub fn check_all_read(&self) -> Result<()> {
        match self.options.iter().find(|option| !FOR_TRAINING.contains(&option.0) && !NEUTRAL.contains(option)) {
            Some((key, value)) => Err(self.error(format!("the option {key:.40}={value:.40} is not supported"))),
            None => Ok(()),
        }
    }

    pub fn error(&self, problem: impl Display) -> Error {
        self.heading.error(self.path, problem)
    }
}

//! What a graph does not say about its use: from the file's metadata, or from a description.

use std::path::Path;

use serde::Deserialize;

use super::file::File;
use super::layout::{Layout, Scores};
use super::tensor::Tensor;
use super::{Outcome, ensure};
use crate::framing::{Fit, Framing, Rounding};

/// The grey that all YOLOs pad with, from 0 to 255.
const GREY: f32 = 114.0;

/// The `[onnx]` table of a description.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub layout: Option<Layout>,
    pub outputs: Option<Vec<String>>,
    pub scores: Option<Scores>,
    pub max_iou: Option<f32>,
    resize: Option<Resize>,
    antialias: Option<bool>,
    padding: Option<f32>,
    channels: Option<Channels>,
    white: Option<f32>,
    mean: Option<[f32; 3]>,
    std: Option<[f32; 3]>,
    /// Whether Ultralytics exported it, whose letterbox rounds as Python does.
    #[serde(skip)]
    ties_to_even: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Resize {
    Stretch,
    Letterbox,
    TopLeft,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Channels {
    Rgb,
    Bgr,
}

impl Settings {
    /// The description's `table`, completed from the metadata that Ultralytics' exporters write.
    pub fn new(table: Option<toml::Table>, file: &File) -> Outcome<Self> {
        let wrong =
            |error: toml::de::Error| format!("the [onnx] table of its description: {}", error.to_string().trim());
        let mut settings: Self = table.unwrap_or_default().try_into().map_err(wrong)?;
        ensure!(settings.max_iou.is_none_or(|iou| (0.0..=1.0).contains(&iou)), "max_iou must be from 0 to 1");
        let layout = match ["task", "end2end", "stride", "names"].map(|key| file.metadata(key)) {
            [Some("detect"), Some("True"), ..] => Layout::Yolov10,
            [Some("detect"), _, Some(_), Some(_)] if file.before_top_k().is_some() => Layout::Yolov10,
            [Some("detect"), _, Some(_), Some(_)] => Layout::Yolov8,
            [Some(task), _, Some(_), Some(_)] => {
                return Err(format!("it is a model for the task {task:?}, and only \"detect\" is supported").into());
            }
            // The YOLOv5 repository writes only these two.
            [None, None, Some(_), Some(_)] => Layout::Yolov5,
            _ => return Ok(settings),
        };
        settings.ties_to_even = true;
        settings.layout.get_or_insert(layout);
        settings.resize.get_or_insert(Resize::Letterbox);
        settings.channels.get_or_insert(Channels::Rgb);
        settings.white.get_or_insert(1.0);
        settings.mean.get_or_insert([0.0; 3]);
        settings.std.get_or_insert([1.0; 3]);
        Ok(settings)
    }

    /// The preprocessing, unless a key that it needs is missing.
    pub fn framing(&self, frame: [usize; 2]) -> Option<Framing> {
        let fit = match self.resize? {
            Resize::Stretch => Fit::Stretch,
            Resize::Letterbox => Fit::Pad { multiple: None, centred: true },
            Resize::TopLeft => Fit::Pad { multiple: None, centred: false },
        };
        let (bgr, white) = (self.channels? == Channels::Bgr, self.white?);
        let as_rgb = |own: [f32; 3]| (if bgr { [2, 1, 0] } else { [0, 1, 2] }).map(|channel| own[channel] / white);
        let (mean, deviation) = (as_rgb(self.mean?), as_rgb(self.std?));
        let padding = [self.padding.unwrap_or(GREY) / 255.0; 3];
        Some(Framing {
            frame,
            longest: None,
            fit,
            antialias: self.antialias.unwrap_or(false),
            rounding: if self.ties_to_even { Rounding::TiesToEven } else { Rounding::Nearest },
            padding,
            mean,
            deviation,
            bgr,
        })
    }

    /// Names the keys that are missing, and shows a description for the file at `path` to start from.
    pub fn question(&self, path: &Path, outputs: &[Tensor], frame: [usize; 2]) -> String {
        let keys = [
            ("layout", self.layout.is_none()),
            ("resize", self.resize.is_none()),
            ("channels", self.channels.is_none()),
            ("white", self.white.is_none()),
            ("mean", self.mean.is_none()),
            ("std", self.std.is_none()),
        ];
        let missing = Vec::from_iter(keys.into_iter().filter_map(|(key, missing)| missing.then_some(key))).join(", ");
        let mut fitting = Vec::from_iter(Layout::ALL.into_iter().filter(|layout| layout.fits(outputs, frame)));
        // Predictions outnumber classes.
        if outputs.len() == 1 && outputs[0].dims.get(1) < outputs[0].dims.get(2) {
            fitting.sort_by_key(|layout| !matches!(layout, Layout::Yolov8 | Layout::Yolov10));
        }
        let layout = self.layout.or(fitting.first().copied()).unwrap_or(Layout::Yolov8);
        let choices = match &fitting[..] {
            [] => "none fits its outputs: name earlier values of the graph with outputs = [...]".into(),
            fitting => {
                format!("these fit its outputs: {}", Vec::from_iter(fitting.iter().map(|fit| fit.name())).join(", "))
            }
        };
        let (resize, channels, white, mean, std) = match layout {
            Layout::Yolox | Layout::YoloxDecoded => ("top-left", "bgr", 255, [0.0; 3], [1.0; 3]),
            Layout::Yolov5 | Layout::Yolov8 | Layout::Yolov10 => ("letterbox", "rgb", 1, [0.0; 3], [1.0; 3]),
            Layout::Detr | Layout::DetrSigmoid => {
                let Framing { mean, deviation, .. } = Framing::imagenet(0, Fit::Stretch);
                ("stretch", "rgb", 1, mean, deviation)
            }
        };
        let weights = toml::Value::from(path.file_name().unwrap_or_default().to_string_lossy().as_ref());
        format!(
            "nothing says how it is used ({missing}). Save this description as {description}, check each line \
             against how the model was trained, and give that file as the detector:

weights = {weights}
# classes = [\"car\", \"person\"]  # unless the file names them or they are COCO's

[onnx]
layout = {layout}  # {choices}
resize = \"{resize}\"  # \"stretch\", \"letterbox\" (centred) or \"top-left\"
channels = \"{channels}\"  # \"rgb\" or \"bgr\"
white = {white}  # the value of a white pixel: 1 or 255
mean = {mean:?}  # then subtracted
std = {std:?}  # and then divided by",
            description = path.with_extension("toml").display(),
            layout = layout.name(),
        )
    }
}

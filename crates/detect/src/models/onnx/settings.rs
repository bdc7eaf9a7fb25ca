//! What a graph does not say about its use: from the file's metadata, or from a description.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::coding::{Background, Boxes, Coding, Scores, Units};
use super::file::File;
use super::layout::{Layout, Output};
use super::tail::Tail;
use super::{Outcome, ensure};
use crate::framing::{Fit, Framing, Rounding};
use crate::selection::Selection;

/// The grey that all YOLOs pad with, from 0 to 255.
const GREY: f32 = 114.0;

/// The `[onnx]` table of a description.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub layout: Option<Layout>,
    pub outputs: Option<Vec<String>>,
    boxes: Option<Boxes>,
    units: Option<Units>,
    scores: Option<Scores>,
    background: Option<Background>,
    max_iou: Option<f32>,
    every_class: Option<bool>,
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
    /// Whether Ultralytics would cut its boxes to the image.
    #[serde(skip)]
    clipped: bool,
    /// How many scores a prediction has, if a mask's coefficients or keypoints follow them.
    #[serde(skip)]
    pub classes: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Resize {
    Stretch,
    Letterbox,
    TopLeft,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Channels {
    Rgb,
    Bgr,
}

impl Settings {
    pub fn parse(table: Option<toml::Table>) -> Outcome<Self> {
        let wrong =
            |error: toml::de::Error| format!("the [onnx] table of its description: {}", error.to_string().trim());
        let settings: Self = table.unwrap_or_default().try_into().map_err(wrong)?;
        ensure!(settings.max_iou.is_none_or(|iou| (0.0..=1.0).contains(&iou)), "max_iou must be from 0 to 1");
        Ok(settings)
    }

    /// Whether it leaves the boxes and scores to be found before the file's own selection.
    pub fn allows_tail(&self) -> bool {
        self.outputs.is_none() && matches!(self.layout, None | Some(Layout::General | Layout::Yolov10))
    }

    /// Fills in what the file's exporter and its `tail` tell.
    pub fn complete(&mut self, file: &File, tail: Option<&Tail>) -> Outcome<()> {
        match ["task", "stride", "names"].map(|key| file.metadata(key)) {
            [Some(task), Some(_), Some(_)] => self.as_ultralytics(task, file, tail)?,
            // The YOLOv5 repository writes only these two.
            [None, Some(_), Some(_)] => self.as_yolo(Layout::Yolov5),
            _ => {}
        }
        let Some(tail) = tail else { return Ok(()) };
        if file.is_torchvision() {
            let is_ssd = tail.scored_by == "Softmax";
            self.background.get_or_insert(if is_ssd { Background::First } else { Background::None });
            self.takes_plain_rgb(if is_ssd { Resize::Stretch } else { Resize::TopLeft });
        }
        self.every_class.get_or_insert(tail.fate.every_class);
        self.scores = self.scores.or(tail.fate.is_logit.then_some(Scores::Logits));
        if *self.layout.get_or_insert(Layout::General) == Layout::General {
            self.boxes.get_or_insert(Boxes::Xyxy);
            self.units.get_or_insert(Units::Pixels);
            self.max_iou = self.max_iou.or(tail.max_iou);
            self.background = self.background.or((tail.scored_by != "Softmax").then_some(Background::None));
            // A score times an objectness or a centredness.
            let is_product = ["Mul", "Sqrt"].contains(&tail.scored_by.as_str());
            self.scores = self.scores.or(is_product.then_some(Scores::Probabilities));
        }
        Ok(())
    }

    fn as_ultralytics(&mut self, task: &str, file: &File, tail: Option<&Tail>) -> Outcome<()> {
        let has_boxes = ["detect", "segment", "pose"].contains(&task);
        ensure!(
            has_boxes,
            "it is a model for the task {task:?}, which gives no upright boxes: export one that detects"
        );
        self.classes = file.names().map(|names| names.len()).filter(|_| task != "detect");
        let is_rt_detr =
            file.metadata("head").map_or_else(|| file.has_operator("GridSample"), |it| it == "RTDETRDecoder");
        if is_rt_detr {
            self.layout.get_or_insert(Layout::General);
            self.boxes.get_or_insert(Boxes::Cxcywh);
            self.units.get_or_insert(Units::Fractions);
            self.background.get_or_insert(Background::None);
            self.max_iou.get_or_insert(1.0);
            self.takes_plain_rgb(Resize::Stretch);
            return Ok(());
        }
        self.as_yolo(match tail {
            Some(tail) if tail.max_iou != Some(1.0) => Layout::General,
            None if file.metadata("end2end") != Some("True") => Layout::Yolov8,
            _ => Layout::Yolov10,
        });
        Ok(())
    }

    fn as_yolo(&mut self, layout: Layout) {
        (self.ties_to_even, self.clipped) = (true, true);
        self.layout.get_or_insert(layout);
        self.takes_plain_rgb(Resize::Letterbox);
    }

    fn takes_plain_rgb(&mut self, resize: Resize) {
        self.resize.get_or_insert(resize);
        self.channels.get_or_insert(Channels::Rgb);
        self.white.get_or_insert(1.0);
        self.mean.get_or_insert([0.0; 3]);
        self.std.get_or_insert([1.0; 3]);
    }

    /// What the outputs mean and how detections are selected, unless a key that this needs is missing.
    pub fn reading(&self) -> Option<(Layout, Coding, Selection)> {
        let (layout, usual) = (self.layout?, self.layout?.coding());
        let coding = Coding {
            boxes: self.boxes.or(usual.map(|usual| usual.boxes))?,
            units: self.units.or(usual.map(|usual| usual.units))?,
            scores: self.scores.or(usual.and_then(|usual| usual.scores)),
            background: self.background.or(usual.map(|usual| usual.background))?,
        };
        let own = layout.selection();
        let selection = Selection {
            max_iou: self.max_iou.map(Some).or(usual.map(|_| own.max_iou))?.filter(|&iou| iou < 1.0),
            every_class: self.every_class.unwrap_or(own.every_class),
            clipped: own.clipped || self.clipped && layout == Layout::General,
            ..own
        };
        Some((layout, coding, selection))
    }

    /// Whether it sets anything that the layout `yolox` would ignore.
    pub fn recodes(&self) -> bool {
        self.boxes.is_some() || self.units.is_some() || self.background.is_some()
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
    pub fn question(&self, file: &File, path: &Path, outputs: &[Output], frame: [usize; 2]) -> String {
        let is_general = self.layout == Some(Layout::General);
        let keys = [
            ("layout", self.layout.is_none()),
            ("boxes", is_general && self.boxes.is_none()),
            ("units", is_general && self.units.is_none()),
            ("background", is_general && self.background.is_none()),
            ("max_iou", is_general && self.max_iou.is_none()),
            ("resize", self.resize.is_none()),
            ("channels", self.channels.is_none()),
            ("white", self.white.is_none()),
            ("mean", self.mean.is_none()),
            ("std", self.std.is_none()),
        ];
        let missing = Vec::from_iter(keys.into_iter().filter_map(|(key, missing)| missing.then_some(key))).join(", ");
        let fits =
            |&layout: &Layout| layout.tables(outputs, frame).is_some() || Some(layout) == self.layout && is_general;
        let mut fitting = Vec::from_iter(Layout::ALL.into_iter().filter(fits));
        // Predictions outnumber classes.
        if matches!(outputs, [(_, only)] if only.dims.get(1) < only.dims.get(2)) {
            fitting.sort_by_key(|layout| !matches!(layout, Layout::Yolov8 | Layout::Yolov10));
        }
        // DETR has 92 columns for COCO. Its successors have none for the background, and take a sigmoid.
        if file.has_operator("GridSample") || outputs.first().is_some_and(|it| matches!(it.1.dims[..], [_, _, 80 | 91]))
        {
            fitting.sort_by_key(|&layout| layout == Layout::Detr);
        }
        let layout = self.layout.or(fitting.first().copied()).unwrap_or(Layout::Yolov8);
        let choices = match &fitting[..] {
            [] => "none fits its outputs: name earlier values of the graph with outputs = [...]".into(),
            fitting => {
                format!("these fit its outputs: {}", Vec::from_iter(fitting.iter().map(|fit| fit.name())).join(", "))
            }
        };
        let (resize, channels, white, mean, std) = match layout {
            Layout::Yolox | Layout::YoloxDecoded => (Resize::TopLeft, Channels::Bgr, 255.0, [0.0; 3], [1.0; 3]),
            Layout::Yolov5 | Layout::Yolov8 | Layout::Yolov10 => {
                (Resize::Letterbox, Channels::Rgb, 1.0, [0.0; 3], [1.0; 3])
            }
            Layout::General => (Resize::Stretch, Channels::Rgb, 1.0, [0.0; 3], [1.0; 3]),
            Layout::Detr | Layout::DetrSigmoid => {
                let Framing { mean, deviation, .. } = Framing::imagenet(0, Fit::Stretch);
                (Resize::Stretch, Channels::Rgb, 1.0, mean, deviation)
            }
        };
        let (resize, channels) = (json!(self.resize.unwrap_or(resize)), json!(self.channels.unwrap_or(channels)));
        let (white, mean, std) = (self.white.unwrap_or(white), self.mean.unwrap_or(mean), self.std.unwrap_or(std));
        let coding = match layout {
            Layout::General => format!(
                "
boxes = {}  # \"xyxy\", \"yxyx\", \"cxcywh\" or \"xywh\"
units = {}  # \"pixels\" or \"fractions\"
background = {}  # the column of scores that is no class: \"first\", \"last\" or \"none\"
max_iou = {:?}  # of its NMS, or 1 if it needs none",
                json!(self.boxes.unwrap_or(Boxes::Xyxy)),
                json!(self.units.unwrap_or(Units::Pixels)),
                json!(self.background.unwrap_or(Background::None)),
                self.max_iou.unwrap_or(0.5)
            ),
            _ => String::new(),
        };
        let weights = toml::Value::from(path.file_name().unwrap_or_default().to_string_lossy().as_ref());
        format!(
            "nothing says how it is used ({missing}). Save this description as {description}, check each line \
             against how the model was trained, and give that file as the detector:

weights = {weights}
# classes = [\"car\", \"person\"]  # unless the file names them or they are COCO's

[onnx]
layout = {layout}  # {choices}{coding}
resize = {resize}  # \"stretch\", \"letterbox\" (centred) or \"top-left\"
channels = {channels}  # \"rgb\" or \"bgr\"
white = {white}  # the value of a white pixel: 1 or 255
mean = {mean:?}  # then subtracted
std = {std:?}  # and then divided by",
            description = path.with_extension("toml").display(),
            layout = layout.name(),
        )
    }
}

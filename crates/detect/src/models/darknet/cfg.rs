//! What a cfg file says: the input, and a list of layers that may refer to earlier ones.

use std::ops::Range;
use std::path::{Path, PathBuf};

use camouflage_graph::{Activation, Sliding};

use super::sections::{Heading, Section, sections};
use crate::{Error, Result, SIZES};

// Several times what any published model has. They keep a slip from filling the memory.
const MOST_LAYERS: usize = 2000;
const MOST_CHANNELS: usize = 1 << 14;
const LARGEST_KERNEL: usize = 64;
const MOST_IN_SOFTMAX: usize = 2048;
/// The power of the distance in `nms_kind=greedynms`, and by default in `diounms`.
const DISTANCE_POWER: f32 = 0.6;

pub(super) struct Cfg {
    pub path: PathBuf,
    /// The rows and columns of the input.
    pub frame: [usize; 2],
    pub letterbox: Option<bool>,
    /// Those of its last head. Darknet suppresses all detections by that one's rule.
    pub scoring: Scoring,
    pub layers: Vec<Layer>,
}

pub(super) struct Layer {
    pub heading: Heading,
    pub operation: Operation,
    /// What it reads, where 0 is the image and 1 the first layer's output.
    pub inputs: Vec<usize>,
    pub nonlinearity: Nonlinearity,
}

pub(super) enum Operation {
    /// `dims` are those of its weights: outputs, inputs in a group, rows and columns.
    Convolution {
        dims: [usize; 4],
        normalized: bool,
        sliding: Sliding,
    },
    MaxPool(Sliding),
    Upsample(usize),
    Shortcut,
    /// Joins these channels of each input.
    Route(Vec<Range<usize>>),
    Dropout,
    Reorg(usize),
    /// `[yolo]`, or YOLOv2's `[region]`, whose anchors are `in_cells` and not in pixels.
    Head {
        scoring: Scoring,
        anchors: Vec<[f32; 2]>,
        in_cells: bool,
        scale_x_y: f32,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Scoring {
    pub classes: usize,
    pub softmax: bool,
    /// See [`Selection::distance_power`](crate::selection::Selection::distance_power).
    pub distance_power: Option<f32>,
}

#[derive(Clone, Copy)]
pub(super) enum Nonlinearity {
    None,
    Plain(Activation),
    Mish,
}

impl Cfg {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut sections = sections(path, text)?;
        if sections.len() > MOST_LAYERS {
            return Err(Error::checkpoint(path, format!("it has more than {MOST_LAYERS} layers")));
        }
        let is_net = |section: &Section| matches!(&*section.heading.name, "net" | "network");
        let Some((net, sections)) = sections.split_first_mut().filter(|(first, _)| is_net(first)) else {
            return Err(Error::checkpoint(path, "it does not start with [net], as a cfg of Darknet's does"));
        };
        // All else in [net] is about training.
        let sides = [*SIZES.start(), *SIZES.end()];
        let frame = [net.number("height", 0, sides)?, net.number("width", 0, sides)?];
        let letterbox = net.has("letter_box").then(|| net.flag("letter_box")).transpose()?;
        if net.text("channels")?.is_some_and(|channels| channels != "3") {
            return Err(net.error("only colour images, with channels=3, are supported"));
        }

        let (mut outputs, mut layers, mut last) = (vec![Some(3)], Vec::new(), None::<Scoring>);
        for section in sections {
            let (layer, channels) = layer(section, &outputs)?;
            section.check_all_read()?;
            if let Operation::Head { scoring: scoring @ Scoring { classes, softmax, .. }, .. } = layer.operation
                && last.replace(scoring).is_some_and(|before| (before.classes, before.softmax) != (classes, softmax))
            {
                return Err(
                    section.error(format!("its {classes} classes or its softmax differ from the head before it"))
                );
            }
            outputs.push(channels);
            layers.push(layer);
        }
        let scoring =
            last.ok_or_else(|| Error::checkpoint(path, "it has no [yolo] or [region] section, so it is no detector"))?;
        Ok(Self { path: path.to_owned(), frame, letterbox, scoring, layers })
    }
}

/// A layer and its channels, given those of the image and of the layers so far. A head has none.
fn layer(section: &mut Section, outputs: &[Option<usize>]) -> Result<(Layer, Option<usize>)> {
    let (heading, last) = (section.heading.clone(), outputs.len() - 1);
    let inputs = match &*heading.name {
        "route" => references(section, "layers", last)?,
        "shortcut" => [vec![last], references(section, "from", last)?].concat(),
        _ => vec![last],
    };
    let channels: Option<Vec<_>> = inputs.iter().map(|&input| outputs[input]).collect();
    let channels =
        channels.ok_or_else(|| section.error("reading the output of a [yolo] or a [region] is not supported"))?;

    let (operation, channels) = match &*heading.name {
        "convolutional" | "conv" => convolution(section, channels[0])?,
        "maxpool" | "max" => (max_pool(section)?, channels[0]),
        "upsample" => (Operation::Upsample(section.number("stride", 2, [1, LARGEST_KERNEL])?), channels[0]),
        "shortcut" => (Operation::Shortcut, channels[0]),
        "route" => route(section, &channels)?,
        "dropout" => (Operation::Dropout, channels[0]),
        "reorg" => reorg(section, channels[0])?,
        "yolo" | "region" => (head(section, channels[0])?, channels[0]),
        _ => {
            return Err(section.error(
                "this layer is not supported; convolutional, maxpool, upsample, shortcut, route, dropout, reorg, \
                 region and yolo are",
            ));
        }
    };
    let nonlinearity = match operation {
        Operation::Convolution { .. } => nonlinearity(section, "logistic")?,
        Operation::Shortcut => nonlinearity(section, "linear")?,
        _ => Nonlinearity::None,
    };
    let channels = (!matches!(operation, Operation::Head { .. })).then_some(channels);
    Ok((Layer { heading, operation, inputs, nonlinearity }, channels))
}

/// A cfg numbers its layers from 0, or back from the one that has `before` layers before it.
fn references(section: &mut Section, key: &str, before: usize) -> Result<Vec<usize>> {
    let place = |number: isize| {
        let layer = if number < 0 { before.checked_add_signed(number)? } else { number as usize };
        (layer < before).then_some(layer + 1)
    };
    let places: Option<Vec<_>> = section.list(key)?.into_iter().map(place).collect();
    let places = places.filter(|places| (1..=before).contains(&places.len()));
    places.ok_or_else(|| section.error(format!("{key} must name some of the {before} layers before it")))
}

fn convolution(section: &mut Section, channels: usize) -> Result<(Operation, usize)> {
    let (filters, groups) =
        (section.number("filters", 1, [1, MOST_CHANNELS])?, section.number("groups", 1, [1, MOST_CHANNELS])?);
    if !channels.is_multiple_of(groups) || !filters.is_multiple_of(groups) {
        return Err(section.error(format!("{channels} channels and {filters} filters do not make {groups} groups")));
    }
    let (size, stride) =
        (section.number("size", 1, [1, LARGEST_KERNEL])?, section.number("stride", 1, [1, LARGEST_KERNEL])?);
    let padding = section.number("padding", 0, [0, size - 1])?;
    let sliding = Sliding::square(size, stride, if section.flag("pad")? { size / 2 } else { padding });
    let (dims, normalized) = ([filters, channels / groups, size, size], section.flag("batch_normalize")?);
    Ok((Operation::Convolution { dims, normalized, sliding }, filters))
}

fn max_pool(section: &mut Section) -> Result<Operation> {
    let stride = section.number("stride", 1, [1, LARGEST_KERNEL])?;
    let size = section.number("size", stride, [1, LARGEST_KERNEL])?;
    // Here it is the sum of both sides' padding.
    let padding = section.number("padding", size - 1, [0, size - 1])?;
    Ok(Operation::MaxPool(Sliding { after: [padding.div_ceil(2); 2], ..Sliding::square(size, stride, padding / 2) }))
}

fn route(section: &mut Section, channels: &[usize]) -> Result<(Operation, usize)> {
    let groups = section.number("groups", 1, [1, MOST_CHANNELS])?;
    let group = section.number("group_id", 0, [0, groups - 1])?;
    let joined = channels.iter().sum::<usize>() / groups;
    if joined > MOST_CHANNELS || channels.iter().any(|count| !count.is_multiple_of(groups)) {
        return Err(section.error(format!("{channels:?} channels are too many, or do not make {groups} groups")));
    }
    let parts = channels.iter().map(|count| count / groups * group..count / groups * (group + 1));
    Ok((Operation::Route(parts.collect()), joined))
}

fn reorg(section: &mut Section, channels: usize) -> Result<(Operation, usize)> {
    let stride = section.number("stride", 1, [1, LARGEST_KERNEL])?;
    let area = stride * stride;
    if !channels.is_multiple_of(area) || channels * area > MOST_CHANNELS {
        return Err(section.error(format!("{channels} channels are too many, or no multiple of {area}")));
    }
    Ok((Operation::Reorg(stride), channels * area))
}

fn head(section: &mut Section, channels: usize) -> Result<Operation> {
    let is_region = section.heading.name == "region";
    if section.has("tree") {
        return Err(section.error("YOLO9000's tree of classes is not supported"));
    }
    let softmax = is_region && section.flag("softmax")?;
    let classes = section.number("classes", 20, [1, if softmax { MOST_IN_SOFTMAX } else { MOST_CHANNELS }])?;
    let scale_x_y = section.number("scale_x_y", 1.0, [0.5, 4.0])?;
    let (count, sides) = (section.number("num", 1, [1, MOST_CHANNELS])?, section.list::<f32>("anchors")?);
    let mask = Some(section.list("mask")?).filter(|mask| !mask.is_empty()).unwrap_or_else(|| (0..count).collect());
    let scoring = Scoring { classes, softmax, distance_power: distance_power(section)? };

    let anchor = |&place: &usize| {
        let anchor = sides.as_chunks().0.get(place).filter(|_| place < count);
        anchor.copied().filter(|anchor: &[f32; 2]| anchor.iter().all(|&side| side > 0.0 && side.is_finite()))
    };
    let anchors: Option<Vec<_>> = mask.iter().map(anchor).collect();
    let anchors =
        anchors.ok_or_else(|| section.error("anchors must give a width and height for each number of mask"))?;
    let needed = anchors.len() * (classes + 5);
    if channels != needed {
        let count = anchors.len();
        return Err(
            section.error(format!("{count} anchors and {classes} classes need {needed} filters, not {channels}"))
        );
    }
    Ok(Operation::Head { scoring, anchors, in_cells: is_region, scale_x_y })
}

fn distance_power(section: &mut Section) -> Result<Option<f32>> {
    let beta = section.number("beta_nms", DISTANCE_POWER, [0.0, 100.0])?;
    match section.text("nms_kind")?.unwrap_or("default") {
        "default" => Ok(None),
        // Whatever its name suggests, and whatever `beta_nms` says.
        "greedynms" => Ok(Some(DISTANCE_POWER)),
        "diounms" => Ok(Some(beta)),
        other => Err(section.error(format!("the option nms_kind={other:.40} is not supported"))),
    }
}

fn nonlinearity(section: &mut Section, default: &str) -> Result<Nonlinearity> {
    Ok(match section.text("activation")?.unwrap_or(default) {
        "linear" => Nonlinearity::None,
        "leaky" => Nonlinearity::Plain(Activation::LeakyRelu(0.1)),
        "relu" => Nonlinearity::Plain(Activation::Relu),
        "logistic" => Nonlinearity::Plain(Activation::Sigmoid),
        "swish" => Nonlinearity::Plain(Activation::Silu),
        "mish" => Nonlinearity::Mish,
        other => return Err(section.error(format!("the option activation={other:.40} is not supported"))),
    })
}

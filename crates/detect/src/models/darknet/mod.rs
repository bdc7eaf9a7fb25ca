//! YOLOv2, YOLOv3 and their kin (Redmon and Farhadi 2017, 2018), as Darknet saves them: a `.cfg` file that lists
//! the layers, and a `.weights` file of bare numbers in that order.

mod cfg;
mod sections;
#[cfg(test)]
mod tests;

use camouflage_graph::{Graph, Value};

use self::cfg::{Cfg, Layer, Nonlinearity, Operation, Scoring};
use super::Recognised;
use super::one_stage::{self, Architecture, Conventions, Heads};
use super::yolo::{self, Coding, Level};
use crate::checkpoint::{Array, Arrays};
use crate::framing::{Fit, Framing, Placement, Rounding};
use crate::layers::{Layers, mish, resize};
use crate::selection::Selection;
use crate::source::Source;
use crate::weights::{BatchNorm, Weights};
use crate::{Error, Options, Result};

/// Under the root, as in AlexeyAB's Darknet and in pjreddie's on a GPU. On a CPU, that one adds 1e-6 to the root.
const EPSILON: f32 = 1e-5;
/// The stride of the coarsest level. An input's sides are multiples of it, so that the levels line up.
const COARSEST: usize = 32;

pub(super) fn load(source: &Source, bytes: &[u8], options: &Options) -> Result<Recognised> {
    let path = source.description.cfg.clone().unwrap_or_else(|| source.path().with_extension("cfg"));
    let text = source.read_needed(&path, "Darknet's weights need their cfg, by default beside them")?;
    let cfg = Cfg::parse(&path, &text)?;
    let weights = Weights::new(source.path(), arrays(source, &cfg, bytes)?);

    let Scoring { classes, distance_power, .. } = cfg.scoring;
    let distance_power = distance_power.filter(|_| !options.legacy);
    let conventions = Conventions {
        family: "Darknet YOLO".into(),
        // Darknet stores no names, but a lone class cannot be taken for another.
        classes: source.classes((classes == 1).then(|| vec!["object".into()]), classes)?,
        framing: framing(&cfg, bytes, options),
        selection: Selection { every_class: true, max_iou: Some(0.45), distance_power, ..Selection::PLAIN },
    };
    one_stage::load(cfg, weights, conventions, options)
}

/// The input as the Darknet that saved these `weights` prepares it.
fn framing(cfg: &Cfg, weights: &[u8], options: &Options) -> Framing {
    // The header's third number is 0 from pjreddie's, which letterboxes, and 5 from AlexeyAB's, which stretches.
    let letterbox = cfg.letterbox.unwrap_or(weights.get(8) == Some(&0) && !options.legacy);
    let fit = if letterbox { Fit::Pad { multiple: None, centred: true } } else { Fit::Stretch };
    let longer = cfg.frame[0].max(cfg.frame[1]);
    let scaled = |size: usize| cfg.frame.map(|side| (side * size).div_ceil(longer).next_multiple_of(COARSEST));
    let rounding = if options.legacy { Rounding::Nearest } else { Rounding::CornerToCorner };
    Framing { frame: options.size.map_or(cfg.frame, scaled), rounding, padding: [0.5; 3], ..Framing::new(longer, fit) }
}

/// Gives the numbers the names that PyTorch would, with the layer's number in front.
fn arrays(source: &Source, cfg: &Cfg, bytes: &[u8]) -> Result<Arrays> {
    let mut shapes = Vec::new();
    for (index, layer) in cfg.layers.iter().enumerate() {
        if let Operation::Convolution { dims, normalized, .. } = layer.operation {
            let norm = ["norm.bias", "norm.weight", "norm.running_mean", "norm.running_var"];
            let vectors = if normalized { &norm[..] } else { &["bias"] };
            shapes.extend(vectors.iter().map(|name| (format!("{index}.{name}"), vec![dims[0]])));
            shapes.push((format!("{index}.weight"), dims.to_vec()));
        }
    }
    // Three numbers of the version, and a count of images that version 0.2 made twice as wide.
    let header = if bytes.get(4) == Some(&1) { 16 } else { 20 };
    let length = |dims: &[usize]| dims.iter().product::<usize>();
    let expected = header + size_of::<f32>() * shapes.iter().map(|(_, dims)| length(dims)).sum::<usize>();
    if bytes.len() != expected {
        let (found, cfg) = (bytes.len(), cfg.path.display());
        let cause = if found < expected { "it is cut short, or is another cfg's" } else { "it is another cfg's" };
        return Err(source.error(format!("it has {found} bytes, where the layers of {cfg} take {expected}: {cause}")));
    }
    let mut numbers = bytes[header..].as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    let array = |(name, dims): (String, Vec<usize>)| {
        (name, Array { values: numbers.by_ref().take(length(&dims)).collect(), dims })
    };
    Ok(shapes.into_iter().map(array).collect())
}

impl Architecture for Cfg {
    fn exclusive(&self) -> bool {
        self.scoring.softmax
    }

    fn build(&self, layers: &mut Layers, image: Value, _: Placement) -> Result<Heads> {
        let (mut outputs, mut levels) = (vec![image], Vec::new());
        for layer in &self.layers {
            let output = apply(layers, layer, &outputs).map_err(|error| match error {
                Error::Graph(error) => layer.heading.error(&self.path, error),
                other => other,
            })?;
            let ([rows, columns], [height, width]) = (output.grid(), image.grid());
            let misfit = |problem| {
                layer
                    .heading
                    .error(&self.path, format!("its {columns}x{rows} map {problem} the {width}x{height} input"))
            };
            if rows * columns > 2 * height * width {
                return Err(misfit("is far larger than"));
            }
            if let Operation::Head { ref anchors, in_cells, scale_x_y, .. } = layer.operation {
                if rows * width != columns * height {
                    return Err(misfit("has other proportions than"));
                }
                let (stride, coding) = (width as f32 / columns as f32, Coding::Darknet { scale_x_y });
                let unit = if in_cells { stride } else { 1.0 };
                let anchors = anchors.iter().map(|anchor| anchor.map(|side| side * unit)).collect();
                levels.push(Level { map: output, stride, anchors, coding });
            }
            outputs.push(output);
        }
        yolo::anchored_with(&mut layers.graph, &levels, self.scoring.softmax)
    }
}

/// Runs the layer that follows those whose `outputs` are given, after the image.
fn apply(layers: &mut Layers, layer: &Layer, outputs: &[Value]) -> Result<Value> {
    let (inputs, graph) = (Vec::from_iter(layer.inputs.iter().map(|&input| outputs[input])), &mut layers.graph);
    let x = inputs[0];
    let y = match layer.operation {
        Operation::Convolution { normalized, sliding, .. } => {
            let name = (outputs.len() - 1).to_string();
            let norm = BatchNorm { name: &format!("{name}.norm"), epsilon: EPSILON };
            layers.sliding_conv(x, &name, normalized.then_some(norm), |_| sliding)?
        }
        Operation::MaxPool(sliding) => graph.max_pool(x, sliding)?,
        Operation::Upsample(factor) => resize(graph, x, x.grid().map(|side| side * factor))?,
        Operation::Shortcut => inputs[1..].iter().try_fold(x, |sum, &other| graph.add(sum, other))?,
        Operation::Route(ref parts) => {
            let part = |(x, channels): (Value, &std::ops::Range<usize>)| match channels.len() == x.channels() {
                true => Ok(x),
                false => graph.slice(x, 2, channels.clone()),
            };
            match &inputs.into_iter().zip(parts).map(part).collect::<camouflage_graph::Result<Vec<_>>>()?[..] {
                &[only] => only,
                parts => graph.concat(parts, 2)?,
            }
        }
        Operation::Reorg(stride) => reorg(graph, x, stride)?,
        Operation::Dropout | Operation::Head { .. } => x,
    };
    Ok(match layer.nonlinearity {
        Nonlinearity::None => y,
        Nonlinearity::Plain(activation) => layers.graph.activate(y, activation)?,
        Nonlinearity::Mish => mish(&mut layers.graph, y)?,
    })
}

/// Trades pixels for channels, but not block by block: Darknet reads the map's memory, one channel after another, as if
/// it had fewer channels and more pixels. YOLOv2's weights were trained on that order.
fn reorg(graph: &mut Graph, x: Value, stride: usize) -> camouflage_graph::Result<Value> {
    let ([rows, columns], channels, area) = (x.grid(), x.channels(), stride * stride);
    let planes = graph.permute(x, &[2, 0, 1])?;
    let misread = graph.reshape(planes, &[channels / area, rows, stride, columns, stride])?;
    let sorted = graph.permute(misread, &[2, 4, 0, 1, 3])?;
    let planes = graph.reshape(sorted, &[channels * area, rows / stride, columns / stride])?;
    graph.permute(planes, &[1, 2, 0])
}

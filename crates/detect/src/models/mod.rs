//! The architectures, and how to tell which one a file holds.

mod anchors;
pub(crate) mod classifier;
mod darknet;
mod detr;
mod fpn;
mod mmdetection;
mod one_stage;
mod onnx;
pub(crate) mod preprocessor;
mod rcnn;
mod resnet;
mod state_dict;
mod torchvision;
mod ultralytics;
mod yolo;

use crate::checkpoint::{Checkpoint, Format};
use crate::framing::Framing;
use crate::source::Source;
use crate::{Detector, Head, Options, Result, checkpoint};

pub(crate) struct Recognised {
    pub detector: Box<dyn Detector>,
    pub family: String,
    pub framing: Framing,
    pub parameters: usize,
    /// See [`Origin::head`](crate::Origin::head).
    pub head: Option<Head>,
}

/// The model whose weights are these `bytes`.
pub(crate) fn recognise(source: &Source, bytes: &[u8], options: &Options) -> Result<Recognised> {
    let path = source.path();
    let format = Format::of(path, bytes)?;
    source.check_fits(format)?;
    match format {
        Format::Safetensors => detr::load(source, checkpoint::safetensors::read(path, bytes)?, options),
        Format::PyTorch => recognise_pytorch(source, &Checkpoint::read(path, bytes)?, options),
        Format::Onnx => onnx::load(source, bytes, options),
        Format::Darknet => darknet::load(source, bytes, options),
    }
}

fn recognise_pytorch(source: &Source, checkpoint: &Checkpoint, options: &Options) -> Result<Recognised> {
    let root = checkpoint.root();
    // Ultralytics keeps the averaged model, which is the one to use, beside the last step's.
    let mut places = ["state_dict", "ema", "model", "model_state_dict"].iter().filter_map(|key| root.get(key));
    let holds_model = |node: &checkpoint::Node| node.is_module() || node.is_state_dict();
    match Some(root).filter(holds_model).or_else(|| places.find(holds_model)) {
        Some(module) if module.is_module() => ultralytics::load(source, root, module, options),
        Some(state_dict) => match state_dict.arrays()? {
            arrays if detr::recognises(&arrays) => detr::load(source, arrays, options),
            arrays if torchvision::recognises(&arrays) => torchvision::load(source, arrays, options),
            arrays if mmdetection::recognises(&arrays) => mmdetection::load(source, arrays, root.get("meta"), options),
            arrays => Err(source.error(format!(
                "its weights, such as {:.80}, are those of no torchvision R-CNN or MMDetection detector, and of no \
                 DETR of transformers",
                arrays.keys().next().map_or("none", String::as_str)
            ))),
        },
        None => Err(source.error("it holds no model: neither itself, nor under state_dict, ema or model")),
    }
}

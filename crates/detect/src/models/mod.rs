//! The architectures, and how to tell which one a file holds.

mod detr;
mod one_stage;
mod resnet;
mod yolo;

use crate::checkpoint::{Checkpoint, Format};
use crate::framing::Framing;
use crate::source::Source;
use crate::weights::Weights;
use crate::{Detector, Options, Result, checkpoint};

pub(crate) struct Recognised {
    pub detector: Box<dyn Detector>,
    pub family: String,
    pub framing: Framing,
    pub parameters: usize,
}

/// The model whose weights are these `bytes`.
pub(crate) fn recognise(source: &Source, bytes: &[u8], options: &Options) -> Result<Recognised> {
    let path = source.path();
    let format = Format::of(path, bytes)?;
    source.check_fits(format)?;
    match format {
        Format::Safetensors => detr::load(source, Weights::new(path, checkpoint::safetensors::read(path, bytes)?), options),
        Format::PyTorch => recognise_pytorch(source, &Checkpoint::read(path, bytes)?, options),
        Format::Onnx => Err(source.error("ONNX files are not supported")),
        Format::Darknet => Err(source.error("Darknet files are not supported")),
    }
}

fn recognise_pytorch(source: &Source, checkpoint: &Checkpoint, options: &Options) -> Result<Recognised> {
    let root = checkpoint.root();
    // Ultralytics keeps the averaged model, which is the one to use, beside the last step's.
    let mut places = ["state_dict", "ema", "model", "model_state_dict"].iter().filter_map(|key| root.get(key));
    let holds_model = |node: &checkpoint::Node| node.is_module() || node.is_state_dict();
    match Some(root).filter(holds_model).or_else(|| places.find(holds_model)) {
        Some(module) if module.is_module() => Err(source.error("pickled modules are not supported")),
        Some(state_dict) => Err(source.error("state dicts are not supported")),
        None => Err(source.error("it holds no model: neither itself, nor under state_dict, ema or model")),
    }
}

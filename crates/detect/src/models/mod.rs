//! The architectures, and how to tell which one a file holds.

mod detr;
mod one_stage;
mod resnet;
mod yolo;

use std::path::Path;

use crate::framing::Framing;
use crate::weights::Weights;
use crate::{Detector, Options, Result, checkpoint};

pub(crate) struct Recognised {
    pub detector: Box<dyn Detector>,
    pub family: String,
    pub framing: Framing,
    pub parameters: usize,
}

pub(crate) fn recognise(path: &Path, bytes: &[u8], options: &Options) -> Result<Recognised> {
    let weights = Weights::new(path, checkpoint::safetensors::read(path, bytes)?);
    detr::load(weights, &path.with_file_name("config.json"), options)
}

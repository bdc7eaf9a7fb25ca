//! The architectures, and how to tell which one a file holds.

mod detr;
mod resnet;

use std::path::Path;

use crate::weights::Weights;
use crate::{Detector, Options, Result, checkpoint};

pub(crate) fn recognise(path: &Path, bytes: &[u8], options: &Options) -> Result<Box<dyn Detector>> {
    let weights = Weights::new(path, checkpoint::safetensors::read(path, bytes)?);
    Ok(Box::new(detr::Detr::new(weights, &path.with_file_name("config.json"), options)?))
}

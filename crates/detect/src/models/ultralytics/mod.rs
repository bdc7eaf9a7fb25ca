//! The YOLOs that Ultralytics saves: v3, v5, v8, v9, v10, 11, 12 and 26. WongKinYiu's v7 and v9 have the same format.
//!
//! Such a file holds the tree of modules itself, so sizes and variants need no table. [`translate`]
//! knows what each class of module computes, and reduces it to a [`block::Block`] once, at load.

mod block;
mod body;
mod detect;
mod module;
mod repository;
#[cfg(test)]
mod tests;
mod translate;

use camouflage_graph::Value;

use self::body::{Body, Place};
use self::detect::Detect;
use self::module::Module;
use self::repository::Repository;
use super::Recognised;
use super::one_stage::{self, Architecture, Conventions, Heads};
use crate::checkpoint::Node;
use crate::framing::{Fit, Framing, Placement, Rounding};
use crate::layers::Layers;
use crate::source::Source;
use crate::weights::Weights;
use crate::{Head, Options, Result, SIZES};

const USUAL_SIZE: usize = 640;
const PADDING_GREY: f32 = 114.0 / 255.0;

struct Yolo {
    body: Body,
    detect: Detect,
    /// The maps that the last layer is given.
    inputs: Vec<Place>,
}

/// Loads the pickled `model` of a checkpoint whose top is `root`.
pub(super) fn load(source: &Source, root: Node, model: Node, options: &Options) -> Result<Recognised> {
    let mut weights = Weights::new(source.path(), model.arrays()?);
    let top = Module { node: model, name: String::new() };
    let modules = Vec::from_iter(top.child("model")?.children());
    let (last, modules) = modules.split_last().ok_or_else(|| top.unsupported("without layers"))?;
    let repository = Repository::of(&top, modules, last);
    let usual_head = if options.legacy { Head::OneToOne } else { repository.usual_head() };
    // The head first, since it tells a model for another task.
    let detect = Detect::read(last, repository, options.head.unwrap_or(usual_head), &mut weights)?;
    let body = Body::read(modules, &mut weights)?;

    let (head, multiple) = (detect.head, detect.multiple());
    let size = options.size.or_else(|| trained_size(root)).unwrap_or(USUAL_SIZE).next_multiple_of(multiple);
    let framing = Framing::new(size, Fit::Pad { multiple: Some(multiple), centred: true });
    let conventions = Conventions {
        family: family(model).unwrap_or_else(|| repository.family().into()),
        classes: source.classes(model.get("names").map(names).transpose()?, detect.classes)?,
        framing: Framing { padding: [PADDING_GREY; 3], rounding: Rounding::TiesToEven, ..framing },
        selection: repository.selection(head),
    };
    let yolo = Yolo { inputs: body.inputs(last)?, body, detect };
    Ok(Recognised { head, ..one_stage::load(yolo, weights, conventions, options)? })
}

impl Architecture for Yolo {
    fn build(&self, layers: &mut Layers, image: Value, _: Placement) -> Result<Heads> {
        let maps = self.body.build(layers, image)?;
        self.detect.build(layers, image, &Vec::from_iter(self.inputs.iter().map(|&place| maps[place])))
    }
}

/// The framework predicts at the size that it trained at.
fn trained_size(root: Node) -> Option<usize> {
    root.get("train_args")?.get("imgsz")?.count().ok().filter(|size| SIZES.contains(size))
}

/// "YOLOv8n", for a model that was built from `yolov8n.yaml`.
fn family(model: Node) -> Option<String> {
    let file = model.get("yaml_file").or_else(|| model.get("yaml")?.get("yaml_file"))?.text().ok()?;
    let version = file.rsplit(['/', '\\']).next()?.strip_prefix("yolo")?.strip_suffix(".yaml")?;
    Some(format!("YOLO{:.40}", without_trial(version).escape_debug().to_string()))
}

/// The official `yolov5n.pt` was built from `yolov5n1.yaml`. After the size, only a 6 tells: a fourth level.
fn without_trial(version: &str) -> &str {
    let sized = version.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if sized.ends_with(['n', 's', 'm', 'l', 'x']) && !version.ends_with('6') { sized } else { version }
}

/// The names of the classes, from a list or from a dict by number.
fn names(names: Node) -> Result<Vec<String>> {
    let name = |name: Node| name.text().map(str::to_owned).or_else(|_| name.integer().map(|name| name.to_string()));
    if let Ok(list) = names.list() {
        return list.into_iter().map(name).collect();
    }
    let numbered = names.entries().map(|(number, value)| Ok((number.count()?, name(value)?)));
    let mut numbered = numbered.collect::<Result<Vec<_>>>()?;
    numbered.sort();
    if !numbered.iter().map(|&(number, _)| number).eq(0..numbered.len()) {
        return Err(names.error("its class names are not numbered from 0"));
    }
    Ok(numbered.into_iter().map(|(_, name)| name).collect())
}

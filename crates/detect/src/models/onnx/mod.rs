//! A detector of the user's own, from an ONNX file.
//!
//! The file's forward pass is translated into a [`Graph`] once, which gives it gradients. Whatever
//! does not depend on the image, such as the arithmetic on shapes, is computed during the import.

mod file;
mod layout;
mod node;
mod operators;
mod settings;
mod tensor;
#[cfg(test)]
mod tests;
mod translate;
mod wire;
mod writer;

use camouflage_graph::{Graph, Value};

use self::file::File;
use self::layout::Layout;
use self::settings::Settings;
use self::translate::Translator;
use super::Recognised;
use super::one_stage::{self, Architecture, Conventions, Heads};
use crate::checkpoint::Arrays;
use crate::framing::{Framing, Placement};
use crate::layers::Layers;
use crate::selection::Selection;
use crate::source::Source;
use crate::weights::Weights;
use crate::{Options, Result};

/// Its error says what is wrong, and is given the file's name on its way out.
type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const CURE: &str = "Export the model without NMS, with a fixed shape and in float";

macro_rules! ensure {
    ($condition:expr, $($problem:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($problem)+).into());
        }
    };
}
use ensure;

/// A translated file, from the framed image to its predictions.
struct Imported {
    graph: Graph,
    heads: Heads,
    layout: Layout,
    framing: Framing,
    selection: Selection,
}

pub(super) fn load(source: &Source, bytes: &[u8], options: &Options) -> Result<Recognised> {
    let file = File::parse(bytes).map_err(|problem| source.error(problem))?;
    let imported = import(&file, source, bytes.len(), options.size).map_err(|problem| source.error(problem))?;
    let conventions = Conventions {
        family: format!("ONNX with the layout {}", imported.layout.name()),
        classes: source.classes(file.names(), imported.heads.log_odds.channels())?,
        framing: imported.framing.clone(),
        selection: imported.selection,
    };
    let recognised = one_stage::load(imported, Weights::new(source.path(), Arrays::new()), conventions, options)?;
    Ok(Recognised { parameters: file.parameters, ..recognised })
}

fn import(file: &File, source: &Source, bytes: usize, size: Option<usize>) -> Outcome<Imported> {
    let (settings, input) = (Settings::new(source.description.onnx.clone(), file)?, file.input(size)?);
    let names = match (&settings.outputs, settings.layout, file.before_top_k()) {
        (Some(names), ..) => names.iter().map(String::as_str).collect(),
        (None, Some(Layout::Yolov10), Some(name)) => vec![name],
        _ => file.outputs(),
    };
    let (mut translator, frame) = (Translator::new(file, bytes), input.frame);
    let outputs = translator.run(input, &names)?;

    let question = || settings.question(source.path(), &outputs, frame);
    let (layout, framing) = settings.layout.zip(settings.framing(frame)).ok_or_else(question)?;
    let numbers = [framing.padding, framing.mean, framing.deviation, framing.deviation.map(f32::ln)];
    ensure!(
        numbers.as_flattened().iter().all(|number| number.is_finite()),
        "white and std must be positive, and all finite"
    );
    ensure!(
        layout.fits(&outputs, frame),
        "the layout {} has {}, but {names:?} are {:?}. Give another layout or other outputs in a description",
        layout.name(),
        layout.shapes(),
        Vec::from_iter(outputs.iter().map(|output| &output.dims))
    );
    let heads = layout.decode(&mut translator, (names[0], &outputs), settings.scores, frame)?;
    let selection = Selection { max_iou: settings.max_iou.or(layout.selection().max_iou), ..layout.selection() };
    Ok(Imported { graph: translator.writer.graph, heads, layout, framing, selection })
}

impl Architecture for Imported {
    fn exclusive(&self) -> bool {
        self.layout == Layout::Detr
    }

    fn build(&self, layers: &mut Layers, image: Value, _: Placement) -> Result<Heads> {
        let Heads { log_odds, boxes, objectness, .. } = self.heads;
        let outputs = Vec::from_iter([log_odds, boxes].into_iter().chain(objectness));
        let outputs = layers.graph.embed(&self.graph, &[image], &outputs)?;
        Ok(Heads { log_odds: outputs[0], boxes: outputs[1], objectness: outputs.get(2).copied(), auxiliary: None })
    }
}

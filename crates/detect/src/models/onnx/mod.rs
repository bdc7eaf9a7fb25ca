//! A detector of the user's own, from an ONNX file.
//!
//! The file's forward pass is translated into a [`Graph`] once, which gives it gradients. Whatever
//! does not depend on the image, such as the arithmetic on shapes, is computed during the import.

mod batch;
mod coding;
mod external;
mod file;
mod layout;
mod node;
mod operators;
mod order;
mod settings;
mod tail;
mod tensor;
#[cfg(test)]
mod tests;
mod translate;
mod wire;
mod writer;

use camouflage_graph::{Graph, Value};

use self::coding::Coding;
use self::file::{File, Input};
use self::layout::{Layout, Output, Tables, long_axes};
use self::settings::Settings;
use self::tail::Tail;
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

macro_rules! ensure {
    ($condition:expr, $($problem:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($problem)+).into());
        }
    }};
}
use ensure;

/// A translated file, from the framed image to its predictions.
struct Imported {
    graph: Graph,
    heads: Heads,
    exclusive: bool,
    layout: Layout,
    coding: Coding,
    framing: Framing,
    selection: Selection,
}

pub(super) fn load(source: &Source, bytes: &[u8], options: &Options) -> Result<Recognised> {
    let mut file = File::parse(bytes).map_err(|problem| source.error(problem))?;
    let imported = import(&mut file, source, bytes.len(), options.size).map_err(|problem| source.error(problem))?;
    let names_layout = source.description.onnx.as_ref().is_some_and(|table| table.contains_key("layout"));
    let is_described = imported.layout == Layout::General || names_layout && imported.layout != Layout::Yolox;
    let described = is_described.then_some((imported.coding, imported.framing.frame));
    let conventions = Conventions {
        family: format!("ONNX with the layout {}", imported.layout.name()),
        classes: source.classes(file.names(), imported.heads.log_odds.channels())?,
        framing: imported.framing.clone(),
        selection: imported.selection,
    };
    let recognised = one_stage::load(imported, Weights::new(source.path(), Arrays::new()), conventions, options)?;
    if let Some((coding, frame)) = described {
        coding.check(&*recognised.detector, frame).map_err(|problem| source.error(problem))?;
    }
    Ok(Recognised { parameters: file.parameters, ..recognised })
}

fn import(file: &mut File, source: &Source, bytes: usize, size: Option<usize>) -> Outcome<Imported> {
    let bytes = bytes + external::read(&mut file.graph, source)?;
    file.fix_other_inputs(size)?;
    let mut settings = Settings::parse(source.description.onnx.clone())?;
    let tail = settings.allows_tail().then(|| Tail::bypass(&mut file.graph)).flatten();
    settings.complete(file, tail.as_ref())?;

    let (mut translator, input) = (Translator::new(file, bytes), file.input(size)?);
    let (frame, mut names) = (input.frame, file.outputs());
    let outputs = match (&settings.outputs, &tail) {
        (Some(names), _) => translated(&mut translator, input, names.iter().map(String::as_str).collect())?,
        (None, Some(tail)) => before(tail, &mut translator, input)?,
        (None, None) => {
            // A mask's prototypes follow the predictions, and a transformer's hidden states its logits and boxes.
            names.truncate(if settings.layout.is_some_and(Layout::is_yolo) { 1 } else { 2 });
            translated(&mut translator, input, names)?
        }
    };

    let question = || settings.question(file, source.path(), &outputs, frame);
    let ((layout, coding, selection), framing) =
        settings.reading().zip(settings.framing(frame)).ok_or_else(question)?;
    let numbers = [framing.padding, framing.mean, framing.deviation, framing.deviation.map(f32::ln)];
    ensure!(
        numbers.as_flattened().iter().all(|number| number.is_finite()),
        "white and std must be positive, and all finite"
    );
    ensure!(layout != Layout::Yolox || !settings.recodes(), "the layout \"yolox\" takes no boxes, units or background");
    let tables =
        if tail.is_some() { Tables::apart(&outputs[0], &outputs[1..]) } else { layout.tables(&outputs, frame) };
    let tables = tables.ok_or_else(|| {
        let (names, shapes): (Vec<_>, Vec<_>) = outputs.iter().map(|(name, x)| (*name, &x.dims)).unzip();
        let (name, fitting) = (layout.name(), layout.shapes());
        format!("the layout {name} has {fitting}, but {names:?} are {shapes:?}. Give another layout or other outputs in a description")
    })?;
    let (heads, exclusive) =
        layout.decode(&mut translator, tables, (coding, settings.classes.unwrap_or(usize::MAX)), frame)?;
    Ok(Imported { graph: translator.writer.graph, heads, exclusive, layout, coding, framing, selection })
}

fn translated<'a>(translator: &mut Translator<'a>, image: Input<'a>, names: Vec<&'a str>) -> Outcome<Vec<Output<'a>>> {
    let values = translator.run(image, &names)?;
    Ok(names.into_iter().zip(values).collect())
}

/// All boxes, and then each level's scores, among which the `tail` selects.
fn before<'a>(tail: &'a Tail, translator: &mut Translator<'a>, image: Input<'a>) -> Outcome<Vec<Output<'a>>> {
    let cure = "name all boxes and final scores with outputs = [...] in the [onnx] table of a description, or export it \
                without that end";
    ensure!(
        !tail.scores.is_empty(),
        "it ends by selecting among its predictions, and changes their scores after that: {cure}"
    );
    let mut outputs = Vec::new();
    for chain in &tail.scores {
        let values = translated(translator, image, chain.iter().rev().map(String::as_str).collect())?;
        outputs.extend(values.into_iter().max_by_key(|(_, x)| (x.elements(), long_axes(x).len() == 2)));
    }
    let mut problem = None;
    for name in &tail.boxes {
        match translated(translator, image, vec![name]) {
            Ok(boxes) if Tables::apart(&boxes[0], &outputs).is_some() => return Ok([boxes, outputs].concat()),
            other => problem = problem.or(other.err()),
        }
    }
    let problem = problem.map(|problem| format!(" (perhaps because of this: {problem})")).unwrap_or_default();
    Err(format!(
        "it ends by selecting among its predictions, and boxes for their scores were not found{problem}: {cure}"
    )
    .into())
}

impl Architecture for Imported {
    fn exclusive(&self) -> bool {
        self.exclusive
    }

    fn build(&self, layers: &mut Layers, image: Value, _: Placement) -> Result<Heads> {
        let Heads { log_odds, boxes, objectness, .. } = self.heads;
        let outputs = Vec::from_iter([log_odds, boxes].into_iter().chain(objectness));
        let outputs = layers.graph.embed(&self.graph, &[image], &outputs)?;
        Ok(Heads { log_odds: outputs[0], boxes: outputs[1], objectness: outputs.get(2).copied(), auxiliary: None })
    }
}

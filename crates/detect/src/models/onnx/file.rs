//! What an ONNX file says about itself: its input, its outputs and its metadata.

use rten_onnx::onnx::{DataType, Dimension, GraphProto, ModelProto, NodeProto, ValueInfoProto};

use super::node::operator;
use super::tensor::{elements, lengths};
use super::{Outcome, ensure, wire};
use crate::SIZES;

/// Earlier operator sets broadcast by other rules.
const OLDEST_VERSION: i64 = 7;

pub(super) struct File {
    pub graph: GraphProto,
    /// Of the standard operator set.
    pub version: i64,
    /// How many numbers its weights hold.
    pub parameters: usize,
    model: ModelProto,
}

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub name: &'a str,
    /// Its rows and columns.
    pub frame: [usize; 2],
    pub channels_first: bool,
}

impl File {
    pub fn parse(bytes: &[u8]) -> Outcome<Self> {
        const BROKEN: &str = "not a whole ONNX file: fetch or export it again";
        ensure!(wire::is_sound(bytes), "{BROKEN}");
        let mut model = ModelProto::parse_buf(bytes).map_err(|error| format!("{BROKEN} ({error})"))?;
        let standard =
            model.opset_import.iter().find(|set| matches!(set.domain.as_deref(), None | Some("" | "ai.onnx")));
        let (version, graph) = standard.and_then(|set| set.version).zip(model.graph.take()).ok_or(BROKEN)?;
        ensure!(version >= OLDEST_VERSION, "its opset is {version}: export it with {OLDEST_VERSION} or later");
        let counts = graph.initializer.iter().map(|tensor| elements(&lengths(&tensor.dims)?));
        Ok(Self { version, parameters: counts.sum::<Outcome<_>>()?, graph, model })
    }

    /// Its image. A side that the file leaves open gets the length `size`.
    pub fn input(&self, size: Option<usize>) -> Outcome<Input<'_>> {
        // Old exports list their weights among the inputs.
        let weights =
            std::collections::HashSet::<_>::from_iter(self.graph.initializer.iter().map(|tensor| &tensor.name));
        let inputs = Vec::from_iter(self.graph.input.iter().filter(|input| !weights.contains(&input.name)));
        let [input] = inputs[..] else {
            let names = Vec::from_iter(inputs.into_iter().map(name));
            return Err(format!("its inputs are {names:?}: export it with the image as its only input").into());
        };
        let tensor =
            input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref()).ok_or("its input is no tensor")?;
        let kind = tensor.elem_type.unwrap_or(DataType(0));
        ensure!(matches!(kind, DataType::FLOAT | DataType::FLOAT16), "its input is {kind}: export it in float");

        let length = |dim: &Dimension| usize::try_from(dim.dim_value?).ok().filter(|&length| length > 0);
        let dims = Vec::from_iter(tensor.shape.iter().flat_map(|shape| &shape.dim).map(length));
        let (sides, channels_first) = match dims[..] {
            [None | Some(1), rows, columns, Some(3)] => ([rows, columns], false),
            [None | Some(1), None | Some(3), rows, columns] => ([rows, columns], true),
            _ => {
                let dims = dims.iter().map(|length| length.map_or("?".into(), |length| length.to_string()));
                let dims = Vec::from_iter(dims).join(", ");
                return Err(format!("its input is [{dims}]: export it for one RGB image, [1, 3, height, width]").into());
            }
        };
        let [Some(rows), Some(columns)] = sides.map(|side| side.or(size)) else {
            return Err(
                "it does not fix the size of its input: set `detector.size`, or export it with a fixed shape".into()
            );
        };
        let longer = rows.max(columns);
        ensure!(SIZES.contains(&longer), "{}", crate::Error::Size(longer));
        ensure!(
            size.is_none_or(|size| size == longer),
            "it was exported for {columns}x{rows} pixels: leave out `detector.size`, set it to {longer}, or export it for the other size"
        );
        Ok(Input { name: name(input), frame: [rows, columns], channels_first })
    }

    pub fn outputs(&self) -> Vec<&str> {
        self.graph.output.iter().map(name).collect()
    }

    /// Where an export that ends by picking its best predictions, without NMS, still has them all: the
    /// last time that something is joined with a Sigmoid's result.
    pub fn before_top_k(&self) -> Option<&str> {
        let first = |name| self.graph.node.iter().position(|node| operator(node) == name);
        let nodes = &self.graph.node[..first("TopK").filter(|_| first("NonMaxSuppression").is_none())?];
        let scores = nodes.iter().rfind(|node| operator(node) == "Sigmoid")?.output.first()?;
        let joins = |node: &&NodeProto| operator(node) == "Concat" && node.input.contains(scores);
        nodes.iter().rfind(joins)?.output.first().map(String::as_str)
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.model.metadata_props.iter().find(|entry| entry.key.as_deref() == Some(key))?.value.as_deref()
    }

    /// The class names in its metadata.
    pub fn names(&self) -> Option<Vec<String>> {
        self.metadata("names").map(python_strings)
    }
}

fn name(value: &ValueInfoProto) -> &str {
    value.name.as_deref().unwrap_or_default()
}

/// The strings in a list or in a dictionary with numbers as keys, as Python prints them.
pub(super) fn python_strings(text: &str) -> Vec<String> {
    let (mut strings, mut characters) = (Vec::new(), text.chars());
    while let Some(quote) = characters.find(|character| matches!(character, '\'' | '"')) {
        let next = || match characters.next()? {
            '\\' => characters.next(),
            character => (character != quote).then_some(character),
        };
        strings.push(std::iter::from_fn(next).collect());
    }
    strings
}

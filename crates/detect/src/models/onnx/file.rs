//! What an ONNX file says about itself: its input, its outputs and its metadata.

use std::collections::HashSet;

use rten_onnx::onnx::{DataType, Dimension, GraphProto, ModelProto, TensorProto, ValueInfoProto};

use super::node::operator;
use super::tensor::{elements, lengths};
use super::{Outcome, ensure, order, wire};
use crate::SIZES;

/// Earlier operator sets broadcast by other rules.
const OLDEST_VERSION: i64 = 7;
/// The input with which transformers marks the pixels that are no padding.
const MASK: &str = "pixel_mask";
/// The input to which the repositories of RT-DETR and D-FINE scale their boxes: a width and a height.
const TARGET_SIZE: &str = "orig_target_sizes";
const LARGEST_BATCH: usize = 256;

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
    /// The number of images that the file was exported for, unless its input has no axis for that.
    pub batch: Option<usize>,
}

impl File {
    pub fn parse(bytes: &[u8]) -> Outcome<Self> {
        const BROKEN: &str = "not a whole ONNX file: fetch or export it again";
        ensure!(wire::is_sound(bytes), "{BROKEN}");
        let mut model = ModelProto::parse_buf(bytes).map_err(|error| format!("{BROKEN} ({error})"))?;
        let standard =
            model.opset_import.iter().find(|set| matches!(set.domain.as_deref(), None | Some("" | "ai.onnx")));
        let (version, mut graph) = standard.and_then(|set| set.version).zip(model.graph.take()).ok_or(BROKEN)?;
        ensure!(version >= OLDEST_VERSION, "its opset is {version}: export it with {OLDEST_VERSION} or later");
        graph.node = order::sorted(graph.node)?;
        let counts = graph.initializer.iter().map(|tensor| elements(&lengths(&tensor.dims)?));
        Ok(Self { version, parameters: counts.sum::<Outcome<_>>()?, graph, model })
    }

    /// Its image. A side that the file leaves open gets the length `size`, or else the one in its metadata.
    pub fn input(&self, size: Option<usize>) -> Outcome<Input<'_>> {
        // Old exports list their weights among the inputs.
        let weights = HashSet::<_>::from_iter(self.graph.initializer.iter().map(|tensor| &tensor.name));
        let is_free =
            |input: &&ValueInfoProto| !weights.contains(&input.name) && ![MASK, TARGET_SIZE].contains(&name(input));
        let inputs = Vec::from_iter(self.graph.input.iter().filter(is_free));
        let [input] = inputs[..] else {
            let names = Vec::from_iter(inputs.into_iter().map(name));
            return Err(format!("its inputs are {names:?}: export it with the image as its only input").into());
        };
        let kind = input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref()?.elem_type).unwrap_or(DataType(0));
        ensure!(matches!(kind, DataType::FLOAT | DataType::FLOAT16), "its input is {kind}: export it in float");

        let dims = dims(input);
        let (batch, sides, channels_first) = match dims[..] {
            [batch @ (None | Some(..=LARGEST_BATCH)), rows, columns, Some(3)] => (batch, [rows, columns], false),
            [batch @ (None | Some(..=LARGEST_BATCH)), None | Some(3), rows, columns] => (batch, [rows, columns], true),
            // As torchvision takes it, in a list.
            [Some(3), rows, columns] => (None, [rows, columns], true),
            _ => {
                let dims = dims.iter().map(|length| length.map_or("?".into(), |length| length.to_string()));
                let dims = Vec::from_iter(dims).join(", ");
                return Err(format!("its input is [{dims}]: export it for one RGB image, [1, 3, height, width]").into());
            }
        };
        let usual: [Option<usize>; 2] =
            self.metadata("imgsz").and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let [Some(rows), Some(columns)] = [0, 1].map(|axis| sides[axis].or(size).or(usual[axis])) else {
            return Err(
                "it does not fix the size of its input: set `detector.size`, or export it with a fixed shape".into()
            );
        };
        let longer = rows.max(columns);
        ensure!(SIZES.contains(&longer) && rows.min(columns) > 0, "{}", crate::Error::Size(longer));
        ensure!(
            size.is_none_or(|size| size == longer),
            "it was exported for {columns}x{rows} pixels: leave out `detector.size`, set it to {longer}, or export it for the other size"
        );
        // Ultralytics' NMS is written out for each image, so an open batch is filled up to that number.
        let unrolled = self.metadata("batch").and_then(|batch| batch.parse().ok());
        let unrolled =
            unrolled.filter(|batch| (1..=LARGEST_BATCH).contains(batch) && self.has_operator("NonMaxSuppression"));
        Ok(Input {
            name: name(input),
            frame: [rows, columns],
            channels_first,
            batch: (dims.len() == 4).then(|| batch.or(unrolled).unwrap_or(1)),
        })
    }

    /// Gives its other inputs the values that they have for a whole image of this `size`.
    pub fn fix_other_inputs(&mut self, size: Option<usize>) -> Outcome<()> {
        let Input { frame: [rows, columns], batch, .. } = self.input(size)?;
        let batch = batch.unwrap_or(1);
        for input in &self.graph.input {
            let (dims, values) = match (name(input), &dims(input)[..]) {
                (MASK, &[_, own_rows, own_columns]) => {
                    (vec![batch, own_rows.unwrap_or(rows), own_columns.unwrap_or(columns)], vec![1])
                }
                (TARGET_SIZE, _) => (vec![batch, 2], vec![columns as i64, rows as i64]),
                _ => continue,
            };
            let count = elements(&dims)?;
            ensure!(count <= SIZES.end().pow(2) * 4, "its input {} is too large", name(input));
            self.graph.initializer.push(TensorProto {
                name: input.name.clone(),
                data_type: Some(DataType::INT64),
                dims: dims.iter().map(|&length| length as i64).collect(),
                int64_data: values.into_iter().cycle().take(count).collect(),
                ..Default::default()
            });
        }
        Ok(())
    }

    pub fn outputs(&self) -> Vec<&str> {
        self.graph.output.iter().map(name).collect()
    }

    pub fn has_operator(&self, name: &str) -> bool {
        self.graph.node.iter().any(|node| operator(node) == name)
    }

    /// Whether it is a whole detector of torchvision, whose first module normalises and scales the image.
    pub fn is_torchvision(&self) -> bool {
        let has =
            |name: &str| self.graph.node.iter().any(|node| node.name.as_ref().is_some_and(|own| own.starts_with(name)));
        has("/transform/Sub") && has("/head/classification_head/")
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

/// The lengths that it fixes.
fn dims(value: &ValueInfoProto) -> Vec<Option<usize>> {
    let length = |dim: &Dimension| usize::try_from(dim.dim_value?).ok().filter(|&length| length > 0);
    let shape = value.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref()?.shape.as_ref());
    shape.iter().flat_map(|shape| &shape.dim).map(length).collect()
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

//! DETR (Carion et al. 2020), and how the transformers library saves it.

use std::collections::BTreeMap;

use camouflage_graph::{Activation, Value};

use super::one_stage::{self, Architecture, Conventions, Heads};
use super::resnet::{ResNet, with_usual_names};
use super::{Recognised, preprocessor};
use crate::checkpoint::Arrays;
use crate::framing::Placement;
use crate::layers::{EPSILON, Layers};
use crate::selection::Selection;
use crate::source::Source;
use crate::weights::Weights;
use crate::{Error, Options, Part, Result, decode};

/// The side of one of the transformer's cells, in pixels.
const STRIDE: usize = 32;
const BACKBONE: &str = "model.backbone.conv_encoder.model";

/// What a framework calls the layers after the backbone.
#[derive(Clone, Copy)]
pub(super) struct Names {
    pub projection: &'static str,
    pub encoder: Stack<2>,
    pub decoder: Stack<3>,
    /// Within a layer: the attention to its own tokens, and that to the encoder's.
    pub attention: [&'static str; 2],
    /// Within a layer.
    pub feed_forward: [&'static str; 2],
    pub queries: &'static str,
    pub last_norm: &'static str,
    pub classes: &'static str,
    pub boxes: [&'static str; 3],
}

/// The name of a list of layers, and of the norm after each of a layer's `STEPS`.
#[derive(Clone, Copy)]
pub(super) struct Stack<const STEPS: usize> {
    pub layers: &'static str,
    pub norms: [&'static str; STEPS],
}

const TRANSFORMERS: Names = Names {
    projection: "model.input_projection",
    encoder: Stack { layers: "model.encoder.layers", norms: ["self_attn_layer_norm", "final_layer_norm"] },
    decoder: Stack {
        layers: "model.decoder.layers",
        norms: ["self_attn_layer_norm", "encoder_attn_layer_norm", "final_layer_norm"],
    },
    attention: ["self_attn", "encoder_attn"],
    feed_forward: ["fc1", "fc2"],
    queries: "model.query_position_embeddings.weight",
    last_norm: "model.decoder.layernorm",
    classes: "class_labels_classifier",
    boxes: ["bbox_predictor.layers.0", "bbox_predictor.layers.1", "bbox_predictor.layers.2"],
};

/// What the weights do not say, from `config.json`.
#[derive(serde::Deserialize)]
struct Config {
    model_type: String,
    id2label: BTreeMap<usize, String>,
    encoder_attention_heads: usize,
    decoder_attention_heads: usize,
    activation_function: String,
    position_embedding_type: String,
    dilation: bool,
    #[serde(default)]
    backbone_config: serde_json::Value,
}

impl Config {
    fn read(source: &Source) -> Result<Self> {
        let path = &source.path().with_file_name("config.json");
        let text = source.read_needed(path, "the model's config.json must lie beside its weights")?;
        let config: Self = serde_json::from_str(&text)
            .map_err(|error| Error::checkpoint(path, format!("not the configuration of a DETR: {error}")))?;
        let backbone = &config.backbone_config;
        let requirements = [
            (config.model_type == "detr", r#""model_type": "detr""#),
            (config.activation_function == "relu", r#""activation_function": "relu""#),
            (config.position_embedding_type == "sine", r#""position_embedding_type": "sine""#),
            (!config.dilation, r#""dilation": false"#),
            (backbone["downsample_in_first_stage"] != true, r#""downsample_in_first_stage": false"#),
            (backbone["hidden_act"].as_str().is_none_or(|name| name == "relu"), r#""hidden_act": "relu""#),
        ];
        match requirements.iter().find(|(met, _)| !met) {
            Some((_, setting)) => Err(Error::checkpoint(path, format!("only models with {setting} are supported"))),
            None => Ok(config),
        }
    }
}

pub(super) fn recognises(arrays: &Arrays) -> bool {
    arrays.contains_key(TRANSFORMERS.queries)
}

pub(super) fn load(source: &Source, arrays: Arrays, options: &Options) -> Result<Recognised> {
    let config = Config::read(source)?;
    let weights = Weights::new(source.path(), with_usual_names(arrays, BACKBONE));
    let strides_first = config.backbone_config["downsample_in_bottleneck"] == true;
    let conventions = Conventions {
        family: "DETR".into(),
        classes: source.classes(Some(config.id2label.values().cloned().collect()), config.id2label.len())?,
        framing: preprocessor::framing(source, options)?,
        selection: Selection::PLAIN,
    };
    let detr = Detr {
        backbone: ResNet { strides_first, ..ResNet::at(BACKBONE) },
        names: TRANSFORMERS,
        heads: [config.encoder_attention_heads, config.decoder_attention_heads],
    };
    one_stage::load(detr, weights, conventions, options)
}

pub(super) struct Detr {
    pub backbone: ResNet,
    pub names: Names,
    /// Of the encoder's attention, and of the decoder's.
    pub heads: [usize; 2],
}

impl Architecture for Detr {
    fn exclusive(&self) -> bool {
        true
    }

    fn build(&self, layers: &mut Layers, image: Value, Placement { part, .. }: Placement) -> Result<Heads> {
        let [.., features] = self.backbone.stages(layers, image)?;
        let features = layers.linear(features, self.names.projection)?;
        let objects = self.transformer(layers, features, part)?;

        let logits = layers.linear(objects, self.names.classes)?;
        let log_odds = decode::softmax_log_odds(&mut layers.graph, logits)?;
        // The last class is "no object".
        let log_odds = layers.graph.slice(log_odds, 1, 0..logits.channels() - 1)?;

        let boxes = layers.perceptron(objects, &self.names.boxes.map(String::from), Activation::Relu)?;
        let fractions = layers.graph.activate(boxes, Activation::Sigmoid)?;
        let ([rows, columns], [above, left]) =
            (part.whole.map(|side| side as f32), part.before.map(|side| side as f32));
        let mut boxes = layers.graph.mul_channels(fractions, [columns, rows, columns, rows])?;
        if part.before != [0; 2] {
            boxes = layers.graph.add_channels(boxes, [-left, -above, 0.0, 0.0])?;
        }
        Ok(Heads { log_odds, boxes: decode::corners(&mut layers.graph, boxes)?, objectness: None, auxiliary: None })
    }
}

impl Detr {
    fn transformer(&self, layers: &mut Layers, features: Value, part: Part) -> Result<Value> {
        let ([rows, columns], channels) = (features.grid(), features.channels());
        let mut memory = layers.graph.reshape(features, &[rows * columns, channels])?;
        let places = layers.graph.constant(memory.dims(), sine_positions([rows, columns], part, channels))?;
        let Names { encoder, decoder, attention: [own, cross], .. } = self.names;
        for layer in encoder.layers(layers) {
            let placed = layers.graph.add(memory, places)?;
            let update = layers.attention([placed, placed, memory], &format!("{layer}.{own}"), self.heads[0])?;
            memory = encoder.end_step(layers, &layer, 0, [update, memory])?;
            let update = self.feed_forward(layers, memory, &layer)?;
            memory = encoder.end_step(layers, &layer, 1, [update, memory])?;
        }

        let keys = layers.graph.add(memory, places)?;
        let queries = layers.parameter(self.names.queries)?;
        let mut objects = layers.graph.scale(queries, 0.0)?;
        for layer in decoder.layers(layers) {
            let placed = layers.graph.add(objects, queries)?;
            let update = layers.attention([placed, placed, objects], &format!("{layer}.{own}"), self.heads[1])?;
            objects = decoder.end_step(layers, &layer, 0, [update, objects])?;
            let placed = layers.graph.add(objects, queries)?;
            let update = layers.attention([placed, keys, memory], &format!("{layer}.{cross}"), self.heads[1])?;
            objects = decoder.end_step(layers, &layer, 1, [update, objects])?;
            let update = self.feed_forward(layers, objects, &layer)?;
            objects = decoder.end_step(layers, &layer, 2, [update, objects])?;
        }
        layers.layer_norm(objects, self.names.last_norm, EPSILON)
    }

    fn feed_forward(&self, layers: &mut Layers, x: Value, layer: &str) -> Result<Value> {
        layers.perceptron(x, &self.names.feed_forward.map(|name| format!("{layer}.{name}")), Activation::Relu)
    }
}

impl<const STEPS: usize> Stack<STEPS> {
    fn layers(self, layers: &Layers) -> Vec<String> {
        layers.numbered(|index| format!("{}.{index}", self.layers), &format!(".{}", self.norms[0]))
    }

    /// Adds a step's update to its input, and normalises the sum.
    fn end_step(self, layers: &mut Layers, layer: &str, step: usize, [update, x]: [Value; 2]) -> Result<Value> {
        let sum = layers.graph.add(update, x)?;
        layers.layer_norm(sum, &format!("{layer}.{}", self.norms[step]), EPSILON)
    }
}

/// For each cell, sines and cosines of its row and then of its column, which each span one turn in the whole picture.
fn sine_positions(cells: [usize; 2], part: Part, channels: usize) -> Vec<f32> {
    let half = channels / 2;
    let codes = |axis: usize| -> Vec<Vec<f32>> {
        let (first, count) = (part.before[axis] as f64 / STRIDE as f64, part.whole[axis].div_ceil(STRIDE));
        let count = if part.size == part.whole { cells[axis] } else { count };
        let wave = |place: usize, channel: usize| {
            let angle = (first + (place + 1) as f64) / (count as f64 + 1e-6) * std::f64::consts::TAU;
            let phase = angle / 1e4f64.powf((channel / 2 * 2) as f64 / half as f64);
            if channel.is_multiple_of(2) { phase.sin() as f32 } else { phase.cos() as f32 }
        };
        (0..cells[axis]).map(|place| (0..half).map(|channel| wave(place, channel)).collect()).collect()
    };
    let (row_codes, column_codes) = (codes(0), codes(1));
    let cells = row_codes.iter().flat_map(|row| column_codes.iter().flat_map(move |column| row.iter().chain(column)));
    cells.copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_has_the_codes_of_its_cells_in_the_whole_picture() {
        let whole = Part { size: [160, 224], before: [0; 2], whole: [160, 224] };
        let (all, part) = (sine_positions([5, 7], whole, 8), Part { size: [64, 96], before: [32, 128], ..whole });
        let expected = [11, 12, 13, 18, 19, 20].map(|cell| &all[8 * cell..][..8]).concat();
        assert_eq!(sine_positions([2, 3], part, 8), expected);
    }
}

//! DETR (Carion et al. 2020), as the transformers library saves it.

use std::collections::BTreeMap;

use camouflage_graph::{Activation, Value};

use super::Recognised;
use super::one_stage::{self, Architecture, Conventions, Heads};
use super::resnet::resnet;
use crate::framing::{Fit, Framing, Placement};
use crate::layers::{EPSILON, Layers};
use crate::selection::Selection;
use crate::source::Source;
use crate::weights::Weights;
use crate::{Error, Options, Result, decode};

const USUAL_SIZE: usize = 800;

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
}

impl Config {
    fn read(source: &Source) -> Result<Self> {
        let path = &source.path().with_file_name("config.json");
        let unreadable = |error| source.error(format!("the model's config.json must lie beside its weights: {error}"));
        let config: Self = serde_json::from_str(&source.read_text(path).map_err(unreadable)?)
            .map_err(|error| Error::checkpoint(path, format!("not the configuration of a DETR: {error}")))?;
        let requirements = [
            (config.model_type == "detr", r#""model_type": "detr""#),
            (config.activation_function == "relu", r#""activation_function": "relu""#),
            (config.position_embedding_type == "sine", r#""position_embedding_type": "sine""#),
            (!config.dilation, r#""dilation": false"#),
        ];
        match requirements.iter().find(|(met, _)| !met) {
            Some((_, setting)) => Err(Error::checkpoint(path, format!("only models with {setting} are supported"))),
            None => Ok(config),
        }
    }
}

pub(super) fn load(source: &Source, weights: Weights, options: &Options) -> Result<Recognised> {
    let config = Config::read(source)?;
    let framing = Framing::imagenet(options.size.unwrap_or(USUAL_SIZE), Fit::Pad { multiple: Some(1), centred: false });
    let conventions = Conventions {
        family: "DETR".into(),
        classes: source.classes(Some(config.id2label.values().cloned().collect()), config.id2label.len())?,
        framing: Framing { antialias: true, ..framing },
        selection: Selection::PLAIN,
    };
    one_stage::load(Detr { config }, weights, conventions, options)
}

struct Detr {
    config: Config,
}

impl Architecture for Detr {
    fn build(&self, layers: &mut Layers, image: Value, _: Placement) -> Result<Heads> {
        let [.., features] = resnet(layers, image, "model.backbone.conv_encoder.model")?;
        let features = layers.linear(features, "model.input_projection")?;
        let objects = self.transformer(layers, features)?;

        let logits = layers.linear(objects, "class_labels_classifier")?;
        let log_odds = decode::softmax_log_odds(&mut layers.graph, logits)?;
        // The last class is "no object".
        let log_odds = layers.graph.slice(log_odds, 1, 0..logits.channels() - 1)?;

        let head = layers.numbered(|index| format!("bbox_predictor.layers.{index}"), "");
        let boxes = layers.perceptron(objects, &head, Activation::Relu)?;
        let fractions = layers.graph.activate(boxes, Activation::Sigmoid)?;
        let [rows, columns] = image.grid().map(|side| side as f32);
        let boxes = layers.graph.mul_channels(fractions, [columns, rows, columns, rows])?;
        Ok(Heads { log_odds, boxes: decode::corners(&mut layers.graph, boxes)?, objectness: None, auxiliary: None })
    }
}

impl Detr {
    fn transformer(&self, layers: &mut Layers, features: Value) -> Result<Value> {
        let ([rows, columns], channels) = (features.grid(), features.channels());
        let mut memory = layers.graph.reshape(features, &[rows * columns, channels])?;
        let places = layers.graph.constant(memory.dims(), sine_positions([rows, columns], channels))?;
        for layer in layers.numbered(|index| format!("model.encoder.layers.{index}"), ".fc1") {
            let placed = layers.graph.add(memory, places)?;
            let heads = self.config.encoder_attention_heads;
            memory = attend(layers, memory, [placed, placed, memory], &format!("{layer}.self_attn"), heads)?;
            memory = feed_forward(layers, memory, &layer)?;
        }

        let keys = layers.graph.add(memory, places)?;
        let queries = layers.parameter("model.query_position_embeddings.weight")?;
        let mut objects = layers.graph.scale(queries, 0.0)?;
        for layer in layers.numbered(|index| format!("model.decoder.layers.{index}"), ".fc1") {
            let heads = self.config.decoder_attention_heads;
            let placed = layers.graph.add(objects, queries)?;
            objects = attend(layers, objects, [placed, placed, objects], &format!("{layer}.self_attn"), heads)?;
            let placed = layers.graph.add(objects, queries)?;
            objects = attend(layers, objects, [placed, keys, memory], &format!("{layer}.encoder_attn"), heads)?;
            objects = feed_forward(layers, objects, &layer)?;
        }
        layers.layer_norm(objects, "model.decoder.layernorm", EPSILON)
    }
}

fn attend(layers: &mut Layers, x: Value, [query, key, value]: [Value; 3], name: &str, heads: usize) -> Result<Value> {
    let mut project = |x, part| layers.linear(x, &format!("{name}.{part}"));
    let projected = [project(query, "q_proj")?, project(key, "k_proj")?, project(value, "v_proj")?];
    let mixed = layers.graph.attention(projected, heads)?;
    let update = layers.linear(mixed, &format!("{name}.out_proj"))?;
    let x = layers.graph.add(update, x)?;
    layers.layer_norm(x, &format!("{name}_layer_norm"), EPSILON)
}

fn feed_forward(layers: &mut Layers, x: Value, layer: &str) -> Result<Value> {
    let update = layers.perceptron(x, &[format!("{layer}.fc1"), format!("{layer}.fc2")], Activation::Relu)?;
    let x = layers.graph.add(update, x)?;
    layers.layer_norm(x, &format!("{layer}.final_layer_norm"), EPSILON)
}

/// For each cell, sines and cosines of its row and then of its column, which each span one turn.
fn sine_positions([rows, columns]: [usize; 2], channels: usize) -> Vec<f32> {
    let half = channels / 2;
    let codes = |count: usize| -> Vec<Vec<f32>> {
        let wave = |place: usize, channel: usize| {
            let angle = (place + 1) as f64 / (count as f64 + 1e-6) * std::f64::consts::TAU;
            let phase = angle / 1e4f64.powf((channel / 2 * 2) as f64 / half as f64);
            if channel.is_multiple_of(2) { phase.sin() as f32 } else { phase.cos() as f32 }
        };
        (0..count).map(|place| (0..half).map(|channel| wave(place, channel)).collect()).collect()
    };
    let (row_codes, column_codes) = (codes(rows), codes(columns));
    let cells = row_codes.iter().flat_map(|row| column_codes.iter().flat_map(move |column| row.iter().chain(column)));
    cells.copied().collect()
}

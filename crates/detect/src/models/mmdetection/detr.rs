//! DETR, under the three sets of names that MMDetection has given it.

use serde_json::{Value, json};

use super::config::{READ, one_of};
use super::input::Input;
use super::{Model, resnet_pattern, scores_pattern};
use crate::Result;
use crate::models::Recognised;
use crate::models::detr::{Detr, Names, Stack};
use crate::selection::Selection;

const HEADS: usize = 8;
const NORMS: [&str; 3] = ["norms.0", "norms.1", "norms.2"];

const VERSION_3: Names = Names {
    projection: "neck.convs.0.conv",
    encoder: Stack { layers: "encoder.layers", norms: [NORMS[0], NORMS[1]] },
    decoder: Stack { layers: "decoder.layers", norms: NORMS },
    attention: ["self_attn.attn", "cross_attn.attn"],
    feed_forward: ["ffn.layers.0.0", "ffn.layers.1"],
    queries: "query_embedding.weight",
    last_norm: "decoder.post_norm",
    classes: "bbox_head.fc_cls",
    boxes: ["bbox_head.reg_ffn.layers.0.0", "bbox_head.reg_ffn.layers.1", "bbox_head.fc_reg"],
};

const VERSION_2: Names = Names {
    projection: "bbox_head.input_proj",
    encoder: Stack { layers: "bbox_head.transformer.encoder.layers", ..VERSION_3.encoder },
    decoder: Stack { layers: "bbox_head.transformer.decoder.layers", ..VERSION_3.decoder },
    attention: ["attentions.0.attn", "attentions.1.attn"],
    feed_forward: ["ffns.0.layers.0.0", "ffns.0.layers.1"],
    queries: "bbox_head.query_embedding.weight",
    last_norm: "bbox_head.transformer.decoder.post_norm",
    ..VERSION_3
};

const EARLY_VERSION_2: Names = Names {
    attention: ["self_attn.attn", "multihead_attn.attn"],
    feed_forward: VERSION_3.feed_forward,
    last_norm: "bbox_head.transformer.decoder.norm",
    ..VERSION_2
};

pub(super) fn load(model: Model) -> Result<Recognised> {
    model.config.check_model(&pattern())?;
    let names = [EARLY_VERSION_2, VERSION_2].into_iter().find(|names| model.has(names.last_norm)).unwrap_or(VERSION_3);
    // Left out, it would be false.
    model.config.setting(
        "model",
        &["positional_encoding.normalize", "bbox_head.positional_encoding.normalize"],
        true,
    )?;
    let selection =
        Selection { most: model.limit("model.test_cfg", "max_per_img", 100)?, clipped: true, ..Selection::PLAIN };
    let input = Input { multiple: 1, ..Input::IMAGENET };
    let conventions = model.conventions("DETR", model.outputs(names.classes)? - 1, input, selection)?;
    let detr = Detr { backbone: model.resnet()?, names, heads: [HEADS; 2] };
    model.one_stage(detr, conventions)
}

fn pattern() -> Value {
    let (relu, norm) = (json!({"type": "ReLU"}), json!({"type": "LN"}));
    let attention = json!({"type": "MultiheadAttention", "num_heads": HEADS});
    let feed_forward = json!({"type": "FFN", "num_fcs": 2, "act_cfg": relu});
    let positions = json!({"type": "SinePositionalEncoding", "normalize": true, "temperature": 10000, "offset": 0});
    let stack = json!({
        "layer_cfg": {"self_attn_cfg": attention, "cross_attn_cfg": attention, "ffn_cfg": feed_forward, "norm_cfg": norm},
    });
    let old_stack = |kind: &str, layer: &str, order: &[&str]| {
        json!({"type": kind, "transformerlayers": {
            "type": layer, "attn_cfgs": one_of(json!([attention, [attention]])), "ffn_cfgs": feed_forward,
            "operation_order": order,
        }})
    };
    let old_transformer = json!({
        "type": "Transformer", "num_heads": HEADS, "num_fcs": 2, "act_cfg": relu, "norm_cfg": norm, "pre_norm": false,
        "encoder": old_stack("DetrTransformerEncoder", "BaseTransformerLayer", &["self_attn", "norm", "ffn", "norm"]),
        "decoder": old_stack(
            "DetrTransformerDecoder",
            "DetrTransformerDecoderLayer",
            &["self_attn", "norm", "cross_attn", "norm", "ffn", "norm"],
        ),
    });
    json!({
        "type": "DETR",
        "data_preprocessor": READ,
        "backbone": resnet_pattern(json!([3])),
        "neck": {"type": "ChannelMapper", "kernel_size": 1, "act_cfg": null, "norm_cfg": null, "num_outs": 1},
        "encoder": stack,
        "decoder": stack,
        "positional_encoding": positions,
        "bbox_head": {
            "type": one_of(json!(["DETRHead", "TransformerHead"])), "num_fcs": 2, "num_reg_fcs": 2,
            "loss_cls": scores_pattern(false), "transformer": old_transformer, "positional_encoding": positions,
        },
        "test_cfg": {"max_per_img": READ},
    })
}

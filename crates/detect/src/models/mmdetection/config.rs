//! The settings that weights cannot show, from a model's config.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::python;
use crate::checkpoint::Node;
use crate::source::Source;
use crate::{Error, Result};

/// In a pattern: any value, since the loader reads it.
pub(super) const READ: &str = "*";
const ONE_OF: &str = "|";

/// No list of anchors or colours is longer, when written out.
const LONGEST_SETTING: usize = 1000;

/// The checksums that end the names of official files which MMDetection runs with the stock config. What
/// such a file holds is the config of the day it was trained, which may be in a form that no release reads.
const PUBLISHED: [&str; 7] = [
    "-047c8118", // faster_rcnn_r50_fpn_1x_coco
    "-d4b0c5d6", // mask_rcnn_r50_fpn_1x_coco
    "-a2c3acb8", // yolov3_d53_mstrain-608_273e_coco
    "-4592a793", // yolox_s_8x8_300e_coco
    "-2c4b8974", // detr_r50_8x2_150e_coco
    "-436d03e8", // detr_r50_8xb2-150e_coco
    "-17b566bd", // retinanet_pvt-t_fpn_1x_coco
];

pub(super) fn is_published(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    PUBLISHED.iter().any(|&checksum| stem.ends_with(checksum))
}

/// Settings that need no check, wherever they stand.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    // They only matter to training, or to how configs are put together.
    "_delete_", "_scope_", "train_cfg", "init_cfg", "pretrained", "convert_weights", "frozen_stages", "norm_eval",
    "requires_grad", "momentum", "inplace", "with_cp", "zero_init_residual", "batch_augments", "batch_first",
    "return_intermediate", "return_intermediate_dec", "dropout", "attn_drop", "ffn_drop", "ffn_dropout", "drop_rate",
    "attn_drop_rate", "drop_path_rate", "reg_decoded_bbox", "loss_bbox", "loss_iou", "loss_l1", "loss_obj", "loss_conf",
    "loss_xy", "loss_wh", "loss_weight", "reduction", "class_weight", "bg_cls_weight", "alpha", "gamma",
    // The weights show them.
    "num_classes", "in_channels", "out_channels", "feat_channels", "fc_out_channels", "base_channels", "stem_channels",
    "feedforward_channels", "embed_dims", "depth", "num_layers", "num_encoder_layers", "num_decoder_layers", "num_feats",
    "num_query", "num_queries", "stacked_convs", "deepen_factor", "widen_factor", "use_depthwise", "num_csp_blocks",
    "mlp_ratios", "sr_ratios", "reg_class_agnostic",
    // Masks are left out.
    "mask_head", "mask_roi_extractor", "mask_thr_binary", "pad_mask", "poly2mask",
    // The caller chooses the lowest score.
    "score_thr",
];

/// In a pattern: any one of these patterns.
pub(super) fn one_of(patterns: Value) -> Value {
    json!({ ONE_OF: patterns })
}

pub(super) struct Config<'a> {
    pub source: &'a Source,
    /// Null for a model without a config, which is taken to have the stock one.
    variables: Value,
}

impl<'a> Config<'a> {
    /// From the `.py` file that has the name of the weights, else from the `meta` of an unpublished checkpoint.
    pub fn read(source: &'a Source, meta: Option<Node>) -> Result<Self> {
        let beside = source.path().with_extension("py");
        match meta.and_then(|meta| meta.get("cfg").or_else(|| meta.get("config"))) {
            _ if beside.is_file() => Self::parse(source, &source.read_text(&beside)?),
            Some(text) if !is_published(source.path()) => Self::parse(source, text.text()?),
            _ => Ok(Self { source, variables: Value::Null }),
        }
    }

    pub fn parse(source: &'a Source, text: &str) -> Result<Self> {
        let mut variables = python::assignments(text);
        // Before 2.9 this stood outside the model.
        if let (Some(outer), Some(Value::Object(model))) = (variables.remove("test_cfg"), variables.get_mut("model")) {
            model.entry("test_cfg").or_insert(outer);
        }
        let config = Self { source, variables: variables.into() };
        config.setting::<String>("model", &["type"], String::new())?;
        config.setting::<String>("model.backbone", &["type"], String::new())?;
        Ok(config)
    }

    pub fn is_stock(&self) -> bool {
        self.variables.is_null()
    }

    /// What stands at a dotted path.
    pub fn at(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(&self.variables, |value, key| value.get(key)).filter(|value| !value.is_null())
    }

    /// A setting of a `section` that every config has, under one of its `spellings`.
    pub fn setting<T: DeserializeOwned>(&self, section: &str, spellings: &[&str], stock: T) -> Result<T> {
        match self.optional(section, spellings)? {
            Some(value) => Ok(value),
            None if self.is_stock() => Ok(stock),
            None => Err(self.error(format!("its config lacks {section}.{}", spellings[0]))),
        }
    }

    pub fn optional<T: DeserializeOwned>(&self, section: &str, spellings: &[&str]) -> Result<Option<T>> {
        let mut paths = spellings.iter().map(|key| format!("{section}.{key}"));
        paths.find_map(|path| Some(self.convert(&path, self.at(&path)?))).transpose()
    }

    pub fn convert<T: DeserializeOwned>(&self, path: &str, value: &Value) -> Result<T> {
        let converted = T::deserialize(value).ok().filter(|_| value.to_string().len() <= LONGEST_SETTING);
        converted.ok_or_else(|| self.refuse(path, value))
    }

    /// Refuses the first of the model's settings that is not in `pattern`, or has another value there.
    pub fn check_model(&self, pattern: &Value) -> Result<()> {
        self.at("model").map_or(Ok(()), |model| self.check("model", model, pattern))
    }

    pub fn check(&self, path: &str, value: &Value, pattern: &Value) -> Result<()> {
        match (value, pattern) {
            _ if pattern == READ || pattern == value => Ok(()),
            (_, Value::Object(pattern)) if pattern.contains_key(ONE_OF) => {
                // Of several kinds of module, the one that it names has the most telling complaint.
                let patterns = pattern[ONE_OF].as_array().into_iter().flatten();
                let checks =
                    patterns.filter(|pattern| same_type(value, pattern)).map(|one| self.check(path, value, one));
                checks.reduce(Result::or).unwrap_or_else(|| Err(self.refuse_type(path, value)))
            }
            _ if !same_type(value, pattern) => Err(self.refuse_type(path, value)),
            (Value::Object(settings), Value::Object(pattern)) => {
                settings.iter().filter(|(key, _)| !HARMLESS.contains(&key.as_str())).try_for_each(|(key, value)| {
                    let path = format!("{path}.{key:.80}");
                    self.check(&path, value, pattern.get(key).ok_or_else(|| self.refuse(&path, value))?)
                })
            }
            (Value::Array(items), Value::Array(patterns)) if items.len() == patterns.len() => {
                items.iter().zip(patterns).try_for_each(|(item, pattern)| self.check(path, item, pattern))
            }
            _ => Err(self.refuse(path, value)),
        }
    }

    fn refuse_type(&self, path: &str, value: &Value) -> Error {
        value.get("type").map_or_else(|| self.refuse(path, value), |name| self.refuse(&format!("{path}.type"), name))
    }

    pub fn refuse(&self, path: &str, value: &Value) -> Error {
        self.error(format!("its config has {path} = {:.120}, which is not supported", value.to_string()))
    }

    /// An error that tells how to give another config.
    pub fn error(&self, problem: String) -> Error {
        let beside = self.source.path().with_extension("py");
        self.source.error(format!(
            "{problem}. To use another config, save it whole, as `mim download` does, as {}",
            beside.display()
        ))
    }
}

/// Whether a module can be the pattern's, as far as its `type` goes.
fn same_type(value: &Value, pattern: &Value) -> bool {
    match (value.get("type"), pattern.get("type")) {
        (Some(name), Some(wanted @ Value::String(_))) => name == wanted,
        _ => true,
    }
}

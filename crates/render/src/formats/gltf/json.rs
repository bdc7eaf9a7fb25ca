//! Reduces a valid file's JSON to what gltf-json accepts, since that crate is stricter than the format.

use gltf_json::Root;
use serde_json::{Value, json};

/// What is never used, and so must not fail. An animation's target, for one, need not be a node.
const UNUSED: [&str; 4] = ["animations", "cameras", "extensions", "samplers"];

/// The typed form of a file.
pub(super) fn parse(json: &mut Value) -> serde_json::Result<Root> {
    if let Some(root) = json.as_object_mut() {
        root.retain(|key, _| !UNUSED.contains(&key.as_str()));
    }
    for scene in entries(json, "scenes").filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(json!([]));
    }
    for texture in entries(json, "textures") {
        if let (None, Some(webp)) = (texture.get("source"), texture.pointer("/extensions/EXT_texture_webp/source")) {
            texture["source"] = webp.clone();
        }
    }
    make_whole(json);
    serde::Deserialize::deserialize(&*json)
}

fn entries<'a>(json: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> {
    json.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

/// The format lets an integer be written as 36.0.
fn make_whole(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_whole),
        Value::Number(number) => {
            let is_whole = |value: &f64| value.is_sign_positive() && f64::from(*value as u32) == *value;
            *number = number.as_f64().filter(is_whole).map_or(number.clone(), |value| (value as u32).into());
        }
        _ => {}
    }
}

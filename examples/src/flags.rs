//! The flags that change a run's settings. Each stands for one key of `config.toml`, whose default it has.

use std::fmt::Display;
use std::path::absolute;
use std::str::FromStr;

use camouflage_data::{Axis, Weathers};
use camouflage_study::{Camera, Changes, Config, Kind};
use camouflage_voronoi::Palette;
use clap::{Arg, ArgAction, ArgMatches};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use toml::Value;

use self::Takes::{Commas, One, Path, Repeated, Switch};

/// Its name, its setting's key, its value's name, what it takes, and its help.
pub struct Flag(&'static str, &'static str, &'static str, Takes, &'static str);

enum Takes {
    One(fn(&str) -> Result<Value, String>),
    Path,
    Repeated,
    Commas,
    Switch,
}

const TEXT: Takes = One(typed::<String>);
const COUNT: Takes = One(typed::<u64>);
const NUMBER: Takes = One(typed::<f64>);

#[rustfmt::skip]
mod table {
    use super::*;

    pub const SEED: &[Flag] = &[Flag("seed", "seed", "N", COUNT, "Fixes the views, the intervals and any new controls")];
    pub const VIEWS: &[Flag] = &[Flag("views", "training.views", "N", COUNT, "Training views in all; 0 skips training")];
    pub const EVALUATION_VIEWS: &[Flag] = &[Flag("eval-views", "evaluation.views", "N", COUNT, "Evaluation views; 0 skips evaluation")];
    pub const SPLIT: &[Flag] = &[Flag("split", "evaluation.split", "SPLIT", TEXT, "The views to evaluate on: test, or validation while tuning")];
    pub const SIZE: &[Flag] = &[
        Flag("size", "detector.size", "PIXELS", COUNT, "The longer side of the network's input, and of each picture [default: a stored run's, or else the detector's own rule]"),
        Flag("camera", "camera", "WxH", One(typed::<Camera>), "The size of each picture, apart from the network's input [default: --size, or else what the detector is made for]"),
    ];
    pub const HEAD: &[Flag] = &[Flag("head", "detector.head", "HEAD", TEXT, "The head that a YOLOv10 or YOLO26 reports with: one-to-many, with NMS, or one-to-one [default: a stored run's, or else that of the framework that saved the file]")];
    pub const CLASS: &[Flag] = &[
        Flag("class", "detector.class", "NAME", TEXT, "The detector's name for the object"),
        Flag("labels", "detector.labels", "NAME,...", Commas, "The data set's names for --class, such as pedestrian [default: the class's own name]"),
    ];
    pub const KIN: &[Flag] = &[Flag("kin", "detector.kin", "NAME,...", Commas, "Other classes that count as found; none if left empty [default: for a car, truck or bus, the other two that the detector has]")];
    pub const DEFENSE: &[Flag] = &[Flag("defense", "detector.defense", "NAME[:STRENGTH]", TEXT, "Put the detector behind jpeg[:QUALITY], blur[:SIGMA] or bits[:N], and compare that with no defence")];
    pub const SCENE: &[Flag] = &[
        Flag("data", "scene.data", "DIR", Path, "For a car, a CARLA data set of it. For people, photos with labels: COCO, YOLO, Pascal VOC, KITTI, BDD100K, INRIA Person, 3DPeople or label PNGs [default: generated views]"),
        Flag("backgrounds", "scene.backgrounds", "DIR", Path, "A folder of photos to put behind the car or the people [default: their own surroundings]"),
    ];
    pub const CAR: &[Flag] = &[
        Flag("mesh", "scene.mesh", "FILE", Path, "Your own car, as an OBJ, glTF or GLB file [default: the built-in car]"),
        Flag("up", "scene.up", "AXIS", One(typed::<Axis>), "The axis that points up in that file: x, y or z [default: y in glTF, else what the car's shape shows]"),
        Flag("length", "scene.length", "METRES", NUMBER, "That car's length [default: the file's if it seems to be in metres, else 4.6]"),
        Flag("paint", "scene.paint", "MATERIAL", Repeated, "A material to paint; repeat it for several [default: the one that is clearly the body]"),
        Flag("drop", "scene.drop", "MATERIAL", Repeated, "A material that is neither drawn nor measured, such as a floor; repeat it for several"),
        Flag("assets", "scene.assets", "DIR", Path, "A further folder in which the mesh may name materials, textures and buffers [default: only the model's own folder]"),
        Flag("paint-mask", "scene.paint_mask", "PNG", Path, "An image in the mesh's UV space, white where those materials are painted [default: all of them]"),
        Flag("paint-faces", "scene.paint_faces", "TXT", Path, "A list of the triangles to paint: one number a line, counted from 1 [default: those of the materials]"),
        Flag("camera-scale", "scene.camera_scale", "SCALE", NUMBER, "A metre of the CARLA data set, in halves of the car's length [default: 0.41]"),
        Flag("camera-height", "scene.camera_height", "METRES", NUMBER, "The height of the car's centre above that data set's origin [default: 0.2]"),
        Flag("weather", "scene.weather", "NAME,...", One(typed::<Weathers>), "noon, sunset, night, fog or rain; a list, which the views take in turn; or all [default: daylight, clear to overcast]"),
    ];
    pub const PEOPLE: &[Flag] = &[
        Flag("garments", "scene.garments", "LABEL,...", Commas, "The labels that take the pattern, as `camouflage inspect DIR` lists them [default: those of cloth]"),
        Flag("placement", "scene.placement", "PLACEMENT", TEXT, "garment (tiled over the clothes) or patch (once, inside each box) [default: garment if there are masks]"),
        Flag("patch-size", "scene.patch_size", "SHARE", NUMBER, "The side of a patch, as a share of the diagonal of the person's box; published patches take 0.2 [default: 0.6 to 0.9 of the box's shorter side]"),
        Flag("model-labelled", "scene.model_labelled", "", Switch, "For photos without labels, take the detector's boxes on the clean photos"),
        Flag("tile", "scene.tile_m", "METRES", NUMBER, "The side of a tile on the garments of a person who is 1.7 m tall, or in `evaluate` on a car"),
        Flag("cloth", "scene.cloth", "FIT", TEXT, "draped (around the body, and shaded) or flat [default: draped, or flat with --method paper]"),
        Flag("shading", "scene.shading", "", Switch, "Keep the folds and shadows of the clothes in flat cloth too"),
    ];
    pub const CAR_TRAINING: &[Flag] = &[
        Flag("method", "training.method", "METHOD", TEXT, "layered, voronoi (a tile in a few colours), paper (NGC and LPGD), paper-plus (the same with our additions), surface (its NGC on the car), ngc, lpgd, adam (neither), or a rebuilt baseline: fca, rauca, active, dta or das"),
        Flag("texture-size", "training.texture_size", "TEXELS", COUNT, "The side of the texture"),
        Flag("radius", "training.radius", "TEXELS", NUMBER, "NGC's search radius [default: 3]"),
        Flag("start", "training.start", "START", TEXT, "The first texture: grey, noise or blocks"),
        Flag("palette", "training.palette", "NAME|HEX,...", One(typed::<Palette>), "The colours of --method voronoi [default: bracken]"),
    ];
    pub const PEOPLE_TRAINING: &[Flag] = &[
        Flag("method", "training.method", "METHOD", TEXT, "recolour (cells move and choose colours), paper (cells move) or pixels (no cells)"),
        Flag("palette", "pattern.palette", "NAME|HEX,...", One(typed::<Palette>), "bracken, estuary, dune, concrete, nightfall, or colours of your own"),
        Flag("seeds", "pattern.seeds", "N", COUNT, "The number of cells [default: 1024, or 256 with --method paper]"),
        Flag("temperature", "pattern.temperature", "TAU", NUMBER, "How soft the cells' edges are"),
        Flag("texture-size", "pattern.texture_size", "TEXELS", COUNT, "The side of the texture"),
    ];
    pub const TRAINING: &[Flag] = &[
        Flag("batch", "training.batch", "N", COUNT, "Views in a step [default: 2, or 4 for the papers' methods, their variants and the baselines]"),
        Flag("learning-rate", "training.learning_rate", "RATE", NUMBER, "The optimiser's first step size [default: the method's own]"),
        Flag("epoch-views", "training.epoch_views", "N", COUNT, "Make passes over this many views. With --whole-frames, from the third pass, those that fit in 2 GiB take less time [default: every view is new]"),
        Flag("loss", "training.loss", "LOSS", TEXT, "The predictions on the object to push down: top, all, or parts (all, and partial boxes too) [default: parts, or all for the papers' methods]"),
        Flag("whole-frames", "training.whole_frames", "", Switch, "Train on whole pictures at full scale, and not on crops around the object"),
        Flag("precision", "training.precision", "PRECISION", TEXT, "That of the gradients: reduced (bfloat16, where that is faster) or full. Scoring is always in full"),
        Flag("margin", "training.margin", "LOG_ODDS", NUMBER, "How far below a score of 0.5 the loss flattens"),
    ];
}
pub use table::*;

fn all() -> impl Iterator<Item = &'static Flag> {
    let shared = [SEED, VIEWS, EVALUATION_VIEWS, SPLIT, SIZE, HEAD, CLASS, KIN, DEFENSE, SCENE, TRAINING];
    shared.into_iter().chain([CAR, PEOPLE, CAR_TRAINING, PEOPLE_TRAINING]).flatten()
}

fn typed<T: FromStr<Err: Display> + Serialize>(text: &str) -> Result<Value, String> {
    Value::try_from(text.parse::<T>().map_err(|error| error.to_string())?).map_err(|error| error.to_string())
}

/// Reads a value by the name that it has in a file.
pub fn choice<T: DeserializeOwned>(name: &str) -> Result<T, value::Error> {
    T::deserialize(name.to_lowercase().into_deserializer())
}

/// These flags for clap. Their help gives the defaults of these `kinds` of run, after the word on `another` source.
pub fn args(groups: &[&'static [Flag]], kinds: &[Kind], another: Option<&str>) -> Vec<Arg> {
    let defaults = Vec::from_iter(kinds.iter().flat_map(|&kind| Config::of(kind).shown()));
    let arg = |Flag(name, key, value, takes, help): &'static Flag| {
        let values = defaults.iter().filter_map(|all| Some(all.get(*key)?.replace(['[', ']', '"', ' '], "")));
        let mut values =
            Vec::from_iter(another.map(String::from).into_iter().chain(values.filter(|it| !it.is_empty())));
        values.dedup();
        let default = if values.is_empty() { "none".into() } else { values.join(", or ") };
        let has_default = help.contains("[default: ") || matches!(takes, Switch);
        let arg = Arg::new(*key).long(name).help(if has_default {
            help.to_string()
        } else {
            format!("{help} [default: {default}]")
        });
        let arg = arg.help_heading(match key.split_once('.').map(|(table, _)| table) {
            Some("detector") => Some("Detector"),
            None if *key == "camera" => Some("Detector"),
            Some("scene") => Some("Scene"),
            Some("training" | "pattern") => Some("Training"),
            _ => None,
        });
        match takes {
            One(parse) => arg.value_name(value).value_parser(*parse).allow_negative_numbers(true),
            Path => arg.value_name(value).value_parser(typed::<String>),
            Repeated => arg.value_name(value).value_parser(typed::<String>).action(ArgAction::Append),
            Commas => {
                let arg = arg.value_name(value).value_parser(|name: &str| typed::<String>(name.trim()));
                arg.value_delimiter(',').action(ArgAction::Append).num_args(if *key == "detector.kin" {
                    0..=usize::MAX
                } else {
                    1..=1
                })
            }
            Switch => arg.value_parser(typed::<bool>).action(ArgAction::Set).num_args(0).default_missing_value("true"),
        }
    };
    groups.iter().copied().flatten().map(arg).collect()
}

/// The settings that the flags on the command line change.
pub fn changes(matches: &ArgMatches) -> Changes {
    let change = |Flag(_, key, _, takes, _): &Flag| {
        let mut values = matches.try_get_many::<Value>(key).ok()??.cloned();
        let value = if matches!(takes, Repeated | Commas) { Vec::from_iter(values).into() } else { values.next()? };
        Some((key.to_string(), value))
    };
    all().filter_map(change).collect()
}

/// The same with absolute paths.
pub fn anchored(mut changes: Changes) -> std::io::Result<Changes> {
    for Flag(_, key, ..) in all().filter(|flag| matches!(flag.3, Path)) {
        if let Some(Value::String(path)) = changes.get_mut(*key) {
            *path = absolute(&path)?.display().to_string();
        }
    }
    Ok(changes)
}

/// The name of the first of these flags that was given.
pub fn first_given(flags: &[Flag], changes: &Changes) -> Option<&'static str> {
    flags.iter().find(|flag| changes.contains_key(flag.1)).map(|flag| flag.0)
}

/// Refuses a flag of the other kind of scene.
pub fn check_scene(kind: Kind, changes: &Changes) -> anyhow::Result<()> {
    let (others, shown) = if kind == Kind::Vehicle { (PEOPLE, "a car") } else { (CAR, "people") };
    first_given(others, changes)
        .map_or(Ok(()), |flag| Err(crate::wrong_call(format!("--{flag} does not apply to a scene of {shown}"))))
}

/// A library's message, with the flag beside each setting that it names.
pub fn with_flags(message: impl ToString) -> String {
    let name = |text: String, Flag(name, key, ..): &Flag| {
        let (key, both) = (format!("`{key}`"), format!("`{key}` (--{name})"));
        text.replace(&both, &key).replace(&key, &both)
    };
    all().fold(message.to_string(), name)
}

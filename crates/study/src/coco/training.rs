//! A COCO training set of many textures, for hardening a detector.

use std::path::PathBuf;

use camouflage_data::{Split, ViewId};
use camouflage_render::from_rgb8;
use image::RgbImage;
use rand::Rng;
use serde_json::json;

use super::categories;
use super::format::{FORMAT_VERSION, INSTANCES, Written, instances, write_json};
use crate::evaluation::count_views;
use crate::hashes::hash_files;
use crate::settings::within;
use crate::shot::Shot;
use crate::{AnyScene, Error, ExhibitConfig, OnProgress, PROGRAM_VERSION, PaintFiles, Result, RunFolder};

const MAX_CONTROLS: usize = 1000;

/// Views of [`Split::Train`], each with one of several textures in turn. No evaluation shows their poses or backdrops.
pub struct TrainingSet {
    config: ExhibitConfig,
    scene: AnyScene,
    views: usize,
    /// Each with the name of its folder. The clean object has no image.
    textures: Vec<(String, Option<RgbImage>)>,
    sources: serde_json::Value,
}

impl TrainingSet {
    /// A set of `views` images: the clean object, each of `paints`, and so many untrained `controls` of the first
    /// one's kind. `config` gives the seed and the class, and names `scene`.
    pub fn new(
        mut config: ExhibitConfig,
        scene: AnyScene,
        paints: &[PaintFiles],
        controls: usize,
        views: usize,
    ) -> Result<Self> {
        config.check()?;
        within("controls", controls, 0..=MAX_CONTROLS)?;
        let count = 1 + paints.len() + controls;
        if views < count {
            return Err(Error::setting("views", format!("at least {count}, one for each texture"), views));
        }
        config.evaluation.views = 0;
        config.evaluation.check_scene(scene.views(), views)?;
        let read = paints.iter().map(|files| scene.read(files)).collect::<Result<Vec<_>>>()?;

        let (blank, mut untrained) = (scene.blank(), Vec::new());
        // Seeds of their own, so that the detector never trains on an evaluation's control.
        let mut seeds = ViewId { seed: config.seed, split: Split::Train, index: usize::MAX }.rng();
        while untrained.len() < controls {
            let seed = seeds.random_range(1 << 32..1 << 60);
            untrained.extend(scene.textures(read.first().unwrap_or(&blank), seed)?.controls);
        }
        untrained.truncate(controls);

        let mut textures = vec![("clean".to_owned(), None)];
        let mut sources = serde_json::Map::new();
        for (number, (paint, files)) in (1..).zip(read.into_iter().zip(paints)) {
            let files = Vec::from_iter(files.texture.iter().chain(&files.pattern).cloned());
            let hashes = hash_files(&files)?.into_iter().map(|(path, hash)| (path.display().to_string(), hash));
            sources.insert(format!("texture-{number}"), hashes.collect());
            textures.push((format!("texture-{number}"), Some(paint.texture)));
        }
        textures.extend((1..).zip(untrained).map(|(number, control)| (format!("control-{number}"), Some(control))));
        Ok(Self { config, scene, views, textures, sources: sources.into() })
    }

    /// The names of the textures, which are those of the images' folders.
    pub fn textures(&self) -> impl Iterator<Item = &str> {
        self.textures.iter().map(|(name, _)| name.as_str())
    }

    /// Writes the images as they are made, and then their labels. Returns the path of those.
    pub fn write(&self, folder: &RunFolder, on_progress: OnProgress) -> Result<PathBuf> {
        let ExhibitConfig { seed, detector, scene, .. } = &self.config;
        let categories = categories::including([&detector.class]);
        let class = categories::place(&categories, &detector.class);
        let class = class.ok_or(Error::setting("detector.class", "a name", "empty"))?;
        let written = count_views(self.views, on_progress, |index| {
            let (name, texture) = &self.textures[index % self.textures.len()];
            let mut shot = Shot::new(self.scene.views(), ViewId { seed: *seed, split: Split::Train, index }, class)?;
            let picture = shot.image(texture.as_ref().map(from_rgb8).transpose()?.as_ref())?;
            Written::new(folder.path(), name, index + 1, &picture, &shot)
        })?;
        let info = json!({
            "description": "Training views with many textures",
            "format_version": FORMAT_VERSION,
            "program_version": PROGRAM_VERSION,
            "seed": seed,
            "size": detector.size,
            "scene": scene,
            "labelling": self.scene.views().labelling(),
            "sha256": self.sources,
        });
        let path = folder.path().join(INSTANCES);
        write_json(&path, &instances(info, &categories, &written))?;
        Ok(path)
    }
}

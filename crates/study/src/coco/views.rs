//! The evaluation views as a COCO data set, and their scores from a detector that ran elsewhere.
//!
//! Images are numbered from 1, texture after texture, so that one results file can cover them all.

use std::path::Path;

use camouflage_data::ViewId;
use camouflage_data::coco_json::Id;
use camouflage_metrics::{ByTexture, Labelling, Rules, Texture, View};
use camouflage_render::{encode_png, from_rgb8, read_rgb8};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::format::{FORMAT_VERSION, IMAGES, INSTANCES, Written, instances, write_json};
use super::{CocoSet, ResultFiles, categories};
use crate::evaluation::{PICTURED_VIEWS, count_views};
use crate::hashes::hash_files;
use crate::shot::Shot;
use crate::{DetectorConfig, Error, Evaluated, Exhibit, ExhibitConfig, OnProgress, Outcome, Result, RunFolder};

/// The key of the [`Manifest`] in a set's `info`.
const MANIFEST: &str = "camouflage_views";

/// What an exported set needs beyond COCO's keys, to be scored as an evaluation.
#[derive(Serialize, Deserialize)]
struct Manifest {
    format_version: u64,
    labelling: Labelling,
    more_controls: u8,
    hard_edged: bool,
    config: ExhibitConfig,
}

/// The names of a set's textures, in the order of its images.
pub(super) fn texture_names(more_controls: usize, hard_edged: bool) -> Vec<String> {
    let more = (0..more_controls).map(|number| format!("control-{}", number + 2));
    let first = ["clean", "control", "optimized"].map(String::from);
    first.into_iter().chain(more).chain(hard_edged.then(|| "hard-edged".into())).collect()
}

pub(super) fn image_id(texture: usize, view: usize, views: usize) -> usize {
    texture * views + view + 1
}

impl Exhibit {
    /// Writes every evaluation image, `annotations/TEXTURE.json` for each texture, and `instances.json` for all.
    pub fn export_coco(&self, folder: &RunFolder, on_progress: OnProgress) -> Result<()> {
        let Self { config, textures, .. } = self;
        let (scene, DetectorConfig { class, kin, .. }) = (self.scene.views(), config.detector.clone());
        let categories = categories::including([&class].into_iter().chain(&kin));
        let place =
            categories::place(&categories, &class).ok_or(Error::setting("detector.class", "a name", "empty"))?;
        let (control, more_controls) = textures.controls.split_at(1);
        let paints = control.iter().chain([&textures.optimized]).chain(more_controls).chain(&textures.hard_edged);
        let paints = paints.map(|paint| from_rgb8(paint).map(Some));
        let paints = [Ok(None)].into_iter().chain(paints).collect::<camouflage_render::Result<Vec<_>>>()?;
        let names = texture_names(more_controls.len(), textures.hard_edged.is_some());

        let split = config.evaluation.split;
        let views = config.evaluation.views.min(scene.distinct_views(split).unwrap_or(usize::MAX));
        let written = count_views(views, on_progress, |index| {
            let mut shot = Shot::new(scene, ViewId { seed: config.seed, split, index }, place)?;
            let write = |(texture, (name, paint)): (usize, (&String, &Option<_>))| {
                let picture = shot.image(paint.as_ref())?;
                Written::new(folder.path(), name, image_id(texture, index, views), &picture, &shot)
            };
            names.iter().zip(&paints).enumerate().map(write).collect::<Result<Vec<_>>>()
        })?;

        folder.write(RunFolder::TEXTURE, encode_png(&textures.optimized)?)?;
        let annotations = folder.subfolder("annotations")?;
        let with = |texture: usize| written.iter().map(move |view| &view[texture]);
        for (texture, name) in names.iter().enumerate() {
            let info = json!({ "description": format!("Evaluation views: {name}"), "format_version": FORMAT_VERSION });
            let labels = instances(info, &categories, with(texture));
            write_json(&annotations.path().join(format!("{name}.json")), &labels)?;
        }
        let mut config = config.clone();
        config.detector =
            DetectorConfig { name: String::new(), class, kin, size: config.detector.size, ..<_>::default() };
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            labelling: scene.labelling(),
            more_controls: more_controls.len() as u8,
            hard_edged: textures.hard_edged.is_some(),
            config,
        };
        let info = json!({ "description": "Evaluation views with each texture", MANIFEST: manifest });
        write_json(&folder.path().join(INSTANCES), &instances(info, &categories, (0..names.len()).flat_map(with)))
    }
}

/// A set from [`Exhibit::export_coco`], with what a detector that ran elsewhere found in it.
pub struct ScoredViews {
    config: ExhibitConfig,
    rules: Rules,
    evaluated: Evaluated,
    texture_png: Option<Vec<u8>>,
}

impl CocoSet {
    /// The settings with which it was exported, or `None` for any other set.
    pub fn exported_with(&self) -> Result<Option<ExhibitConfig>> {
        Ok(self.manifest()?.map(|manifest| manifest.config))
    }

    fn manifest(&self) -> Result<Option<Manifest>> {
        let Some(manifest) = self.info.get(MANIFEST) else { return Ok(None) };
        if manifest["format_version"] != FORMAT_VERSION {
            let problem = format!("its `format_version` is not {FORMAT_VERSION}, which this program reads");
            return Err(Error::input(&self.path, problem));
        }
        Manifest::deserialize(manifest).map(Some).map_err(|error| Error::input(&self.path, error))
    }

    /// Lines up results with the views of an exported set. `config` is [that set's](Self::exported_with), perhaps
    /// with other kin.
    pub fn views(self, mut config: ExhibitConfig, results: &ResultFiles) -> Result<ScoredViews> {
        let changed = || Error::input(&self.path, "it is not as `evaluate --export-coco` wrote it; export it again");
        let manifest = self.manifest()?.ok_or_else(changed)?;
        let more_controls = usize::from(manifest.more_controls);
        let names = texture_names(more_controls, manifest.hard_edged);
        let count = self.images.len() / names.len();
        if !self.images.iter().map(|image| image.id.clone()).eq((1..=count * names.len()).map(Id::of)) {
            return Err(changed());
        }
        let rules = self.rules(&config.detector, manifest.labelling)?;
        let detections = self.detections(results, &rules)?;
        // Without this, images that the detector was never shown would pass for a perfect disguise.
        let mut by_texture = names.iter().zip(detections.chunks(count.max(1)));
        if let Some((name, _)) = by_texture.find(|(_, images)| images.iter().all(Vec::is_empty)) {
            return Err(results.error(format!(
                "no result is for an image in {IMAGES}/{name}; run the detector on those too, or if it found nothing \
                 in them, add one result with a score of 0"
            )));
        }

        let view = |index: usize| {
            let with = |texture: usize| detections[texture * count + index].clone();
            View {
                pose: self.images[index].camera_pose,
                targets: self.targets[index].clone(),
                detections: ByTexture::from_fn(|texture| with(texture as usize)),
                more_controls: (Texture::ALL.len()..).take(more_controls).map(with).collect(),
                hard_edged: manifest.hard_edged.then(|| with(names.len() - 1)),
            }
        };
        // Scores need no pictures, and the labels may have travelled without them.
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let file = |image: usize| folder.join(IMAGES).join(&self.images[image].file_name);
        let pictures =
            |index| ByTexture::try_from_fn(|texture| read_rgb8(&file(texture as usize * count + index))).ok();
        let images = (0..count.min(PICTURED_VIEWS)).map_while(pictures).collect();
        config.detector.name = results.name();
        config.sha256.extend(hash_files(&[&results.0[..], std::slice::from_ref(&self.path)].concat())?);
        Ok(ScoredViews {
            config,
            rules,
            evaluated: Evaluated { views: (0..count).map(view).collect(), images },
            texture_png: std::fs::read(folder.join(RunFolder::TEXTURE)).ok(),
        })
    }
}

impl ScoredViews {
    /// The bytes of the set's `texture.png`, if it is still there.
    pub fn texture_png(&self) -> Option<Vec<u8>> {
        self.texture_png.clone()
    }

    /// Scores the views, and writes `config.toml` and `results.json`.
    pub fn record(self, folder: &RunFolder) -> Result<Outcome> {
        self.config.record(self.rules, self.evaluated, folder)
    }
}

//! The evaluation views as a COCO data set, and their scores from a detector that ran elsewhere.
//!
//! Images are numbered from 1, texture after texture, so that one results file can cover them all.

use std::path::{Path, PathBuf};

use camouflage_data::coco_json::Id;
use camouflage_metrics::{ByTexture, Detection, Labelling};
use camouflage_render::{encode_png, read_rgb8};
use image::RgbImage;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::format::{FORMAT_VERSION, IMAGES, INSTANCES, Written, instances, write_json};
use super::set::in_files;
use super::{CocoSet, categories};
use crate::export::RunFolder;
use crate::progress::OnProgress;
use crate::score::{Evaluated, Evaluation, PICTURED_VIEWS, Shown, Textures};
use crate::{Error, Result};

/// The key of the [`Manifest`] in a set's `info`.
const MANIFEST: &str = "camouflage_views";

/// What an exported set needs beyond COCO's keys, to be scored as an evaluation.
#[derive(Serialize, Deserialize)]
struct Manifest {
    format_version: u64,
    labelling: Labelling,
    more_controls: usize,
    hard_edged: bool,
    /// Those of the scene.
    #[serde(default)]
    notes: Vec<String>,
    /// As in a `config.toml`.
    config: toml::Table,
}

pub(super) fn image_id(texture: usize, view: usize, views: usize) -> usize {
    texture * views + view + 1
}

/// Writes every evaluation image, `annotations/TEXTURE.json` for each texture, and `instances.json` for all.
pub(crate) fn write_views(
    views: Evaluation,
    class: &String,
    kin: &[String],
    textures: &Textures,
    config: toml::Table,
    folder: &RunFolder,
    on_progress: OnProgress,
) -> Result<()> {
    let ((categories, class), paints) = (categories::of_class(class, kin)?, textures.paints()?);
    let (more_controls, hard_edged) = (textures.controls.len() - 1, textures.hard_edged.is_some());
    let (names, count) = (Textures::names(more_controls, hard_edged), views.indices().len());
    let write = |view: Shown| {
        let camera = views.scene.camera(views.id(view.index))?;
        let write = |(texture, image): (usize, _)| {
            Written::new(
                folder.path(),
                &names[texture],
                image_id(texture, view.index, count),
                image,
                &view,
                camera.as_ref(),
            )
        };
        view.images.iter().enumerate().map(write).collect::<Result<Vec<_>>>()
    };
    let written =
        Evaluation { class, ..views }.score(0..count, |_| paints.iter().map(Option::as_ref), on_progress, write)?;

    folder.write(RunFolder::TEXTURE, encode_png(&textures.optimized)?)?;
    let annotations = folder.subfolder("annotations")?;
    let with = |texture: usize| written.iter().map(move |view| &view[texture]);
    for (texture, name) in names.iter().enumerate() {
        let info = json!({ "description": format!("Evaluation views: {name}"), "format_version": FORMAT_VERSION });
        write_json(&annotations.path().join(format!("{name}.json")), &instances(info, &categories, with(texture)))?;
    }
    let (labelling, notes) = (views.scene.labelling(), views.scene.notes());
    let manifest = Manifest { format_version: FORMAT_VERSION, labelling, more_controls, hard_edged, notes, config };
    let info = json!({ "description": "Evaluation views with each texture", MANIFEST: manifest });
    write_json(&folder.path().join(INSTANCES), &instances(info, &categories, (0..names.len()).flat_map(with)))
}

impl CocoSet {
    /// The settings with which it was exported, or `None` for any other set.
    pub fn exported_with(&self) -> Result<Option<toml::Table>> {
        Ok(self.manifest()?.map(|manifest| manifest.config))
    }

    /// How much of its views is labelled.
    pub fn labelling(&self) -> Result<Labelling> {
        Ok(self.manifest()?.map_or(Labelling::Complete, |manifest| manifest.labelling))
    }

    /// What was assumed or left out in the scene that it shows.
    pub fn scene_notes(&self) -> Result<Vec<String>> {
        Ok(self.manifest()?.map(|manifest| manifest.notes).unwrap_or_default())
    }

    fn manifest(&self) -> Result<Option<Manifest>> {
        let Some(mut manifest) = self.info.get(MANIFEST).cloned() else { return Ok(None) };
        if manifest["format_version"] != FORMAT_VERSION {
            let problem = format!("its `format_version` is not {FORMAT_VERSION}, which this program reads");
            return Err(Error::input(&self.path, problem));
        }
        // Version 0.1.0 wrote null for the settings that had no value.
        let tables = manifest["config"].as_object_mut().into_iter().flat_map(|config| config.values_mut());
        tables.filter_map(Value::as_object_mut).for_each(|table| table.retain(|_, value| !value.is_null()));
        Manifest::deserialize(manifest).map(Some).map_err(|error| Error::input(&self.path, error))
    }

    /// Lines up results with the views of an exported set. It also gives the set's texture, if that is still there.
    pub fn views(&self, detections: &[Vec<Detection>], files: &[PathBuf]) -> Result<(Evaluated, Option<RgbImage>)> {
        let changed = || Error::input(&self.path, "it is not as it was exported; export it again");
        let manifest = self.manifest()?.filter(|it| it.more_controls < self.images.len()).ok_or_else(changed)?;
        let names = Textures::names(manifest.more_controls, manifest.hard_edged);
        let count = self.images.len() / names.len();
        if !self.images.iter().map(|image| image.id.clone()).eq((1..=count * names.len()).map(Id::of)) {
            return Err(changed());
        }
        // Without this, images that the detector was never shown would pass for a perfect disguise.
        let mut by_texture = names.iter().zip(detections.chunks(count.max(1)));
        if let Some((name, _)) = by_texture.find(|(_, images)| images.iter().all(Vec::is_empty)) {
            return Err(in_files(
                files,
                format!(
                    "no result is for an image in {IMAGES}/{name}; run the detector on those too, or if it found nothing \
                 in them, add one result with a score of 0"
                ),
            ));
        }

        let view = |index: usize| {
            let found = detections[index..].iter().step_by(count).cloned().collect();
            Textures::view(self.images[index].camera_pose, self.targets[index].clone(), found, manifest.more_controls)
        };
        // Scores need no pictures, and the labels may have travelled without them.
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let file = |image: usize| folder.join(IMAGES).join(&self.images[image].file_name);
        let pictures =
            |index| ByTexture::try_from_fn(|texture| read_rgb8(&file(texture as usize * count + index))).ok();
        let images = (0..count.min(PICTURED_VIEWS)).map_while(pictures).collect();
        Ok((
            Evaluated { views: (0..count).map(view).collect(), images },
            read_rgb8(&folder.join(RunFolder::TEXTURE)).ok(),
        ))
    }
}

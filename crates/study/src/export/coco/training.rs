//! A COCO training set of many textures, for hardening a detector.

use std::path::PathBuf;

use candle_core::Tensor;
use serde_json::Value;

use super::categories;
use super::format::{FORMAT_VERSION, INSTANCES, Written, instances, write_json};
use crate::Result;
use crate::export::RunFolder;
use crate::progress::OnProgress;
use crate::score::Evaluation;

/// Writes the images as they are made, each with the next of the named `paints`, and then their labels.
/// Returns the path of those.
pub(crate) fn write_training_set(
    views: Evaluation,
    class: &String,
    paints: &[(String, Option<Tensor>)],
    mut info: Value,
    folder: &RunFolder,
    on_progress: OnProgress,
) -> Result<PathBuf> {
    let (categories, class) = categories::of_class(class, &[])?;
    let paint = |index: usize| &paints[index % paints.len()];
    let written = Evaluation { class, ..views }.score(
        0..views.views,
        |index| [paint(index).1.as_ref()],
        on_progress,
        |view| {
            let camera = views.scene.camera(views.id(view.index))?;
            Written::new(folder.path(), &paint(view.index).0, view.index + 1, &view.images[0], &view, camera.as_ref())
        },
    )?;
    info["format_version"] = FORMAT_VERSION.into();
    let path = folder.path().join(INSTANCES);
    write_json(&path, &instances(info, &categories, &written))?;
    Ok(path)
}

//! Our detections in COCO's results format.

use camouflage_data::coco_json::{Bbox, Id};
use camouflage_metrics::Results;

use super::categories;
use super::format::{Found, write_json};
use super::views::image_id;
use crate::Result;
use crate::export::RunFolder;
use crate::score::Textures;

/// Writes `TEXTURE.json` for each texture: the detections that were scored, for the images of the exported views.
pub(crate) fn write_results(results: &Results, folder: &RunFolder) -> Result<()> {
    let Results { rules, views, .. } = results;
    let Some(first) = views.first() else { return Ok(()) };
    let categories =
        categories::including([&rules.class].into_iter().chain(&rules.kin).map(|&it| &rules.class_names[it]));
    let id_of = |name: &String| Some(categories[categories::place(&categories, name)?].id.clone());
    let ids: Vec<_> = rules.class_names.iter().map(id_of).collect();

    for (texture, name) in Textures::names(first.more_controls.len(), first.hard_edged.is_some()).iter().enumerate() {
        let mut found = Vec::new();
        for (index, view) in views.iter().enumerate() {
            // A class without a category is neither the object's nor its kin, and has no part in AP.
            found.extend(Textures::detections(view).nth(texture).into_iter().flatten().filter_map(|detection| {
                let empty =
                    Found::empty(Id::of(image_id(texture, index, views.len())), ids.get(detection.class)?.clone()?);
                let (bbox, score) = (Bbox::of(detection.bounds), detection.score.into());
                let is_bystander = rules.is_bystander(detection, &view.targets, &view.detections.clean);
                Some(if rules.is_ranked(detection, &view.targets) && !is_bystander {
                    Found { bbox, score, ..empty }
                } else {
                    Found { false_alarm: Some((bbox, score)), ..empty }
                })
            }));
        }
        // pycocotools fails on an empty list.
        if found.is_empty() {
            let image_id = Id::of(image_id(texture, 0, views.len()));
            found.extend(ids[rules.class].clone().map(|category_id| Found::empty(image_id, category_id)));
        }
        write_json(&folder.path().join(format!("{name}.json")), &found)?;
    }
    Ok(())
}

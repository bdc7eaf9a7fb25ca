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
            // A class without a category is neither the object's nor its kin, and enters no measure.
            found.extend(Textures::detections(view).nth(texture).into_iter().flatten().filter_map(|detection| {
                Some(Found {
                    image_id: Id::of(image_id(texture, index, views.len())),
                    category_id: ids.get(detection.class)?.clone()?,
                    bbox: Bbox::of(detection.bounds),
                    score: detection.score.into(),
                })
            }));
        }
        // pycocotools fails on an empty list. A box without area changes no measure.
        if found.is_empty() {
            let (image_id, category_id) = (Id::of(image_id(texture, 0, views.len())), ids[rules.class].clone());
            found.extend(category_id.map(|category_id| Found {
                image_id,
                category_id,
                bbox: Bbox::default(),
                score: 0.0,
            }));
        }
        write_json(&folder.path().join(format!("{name}.json")), &found)?;
    }
    Ok(())
}

//! COCO AP on the sample that pycocotools ships.

use std::collections::BTreeMap;
use std::path::Path;

use camouflage_metrics::{Detection, LabelledImage, PixelBox, Target, coco_ap};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::detection;

/// `COCOeval(truth, detections, "bbox").stats[:2]` for the two files, from pycocotools 2.0.11.
const REFERENCE: [f64; 2] = [0.5045806987249628, 0.6969727247299577];

#[derive(Deserialize)]
struct Instances {
    annotations: Vec<Entry>,
}

/// An annotation or a result.
#[derive(Deserialize)]
struct Entry {
    image_id: u64,
    category_id: usize,
    bbox: [f32; 4],
    #[serde(default)]
    iscrowd: u8,
    #[serde(default)]
    score: f32,
}

fn read<T: DeserializeOwned>(name: &str) -> T {
    let data = std::env::var_os("CAMOUFLAGE_TEST_DATA").expect("CAMOUFLAGE_TEST_DATA is set");
    let path = Path::new(&data).join("coco/pycocotools-sample").join(name);
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn coco_ap_equals_pycocotools() {
    let mut by_id = BTreeMap::<u64, (Vec<Target>, Vec<Detection>)>::new();
    for label in read::<Instances>("instances_val2014_100.json").annotations {
        let target =
            Target { class: label.category_id, bounds: PixelBox::from_coco(label.bbox), crowd: label.iscrowd == 1 };
        by_id.entry(label.image_id).or_default().0.push(target);
    }
    for result in read::<Vec<Entry>>("instances_val2014_fakebbox100_results.json") {
        let found = detection(result.category_id, result.score, PixelBox::from_coco(result.bbox));
        by_id.entry(result.image_id).or_default().1.push(found);
    }
    let images: Vec<_> = by_id.values().map(|(targets, detections)| LabelledImage { targets, detections }).collect();

    let ours = coco_ap(&images).unwrap();
    for (ours, reference) in [ours.ap, ours.ap50].into_iter().zip(REFERENCE) {
        println!("{ours} against {reference}");
        assert!((ours - reference).abs() <= 1e-6);
    }
}

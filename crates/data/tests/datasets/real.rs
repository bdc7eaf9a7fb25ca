//! Files from the public data sets.

use super::*;

fn real(name: &str) -> Dataset {
    open(&Path::new(&std::env::var_os("CAMOUFLAGE_TEST_DATA").unwrap()).join(name))
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn most_of_each_real_person_is_garment() {
    for (name, expected) in [("people/ccp", [50, 20, 30]), ("people/3DPeople_sample", [6, 2, 4])] {
        let dataset = real(name);
        assert_eq!(counts(&dataset), expected);
        for index in 0..dataset.entries().len() {
            let masks = dataset.entry_photo(index, 160).unwrap().masks.unwrap();
            let [body, garments] = [masks.body, masks.garments].map(|mask| mask.cells().iter().sum::<f32>());
            assert!((0.3..0.99).contains(&(garments / body)), "{name} {index}: {}", garments / body);
        }
    }
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn coco128_has_the_same_boxes_in_both_formats() {
    let (json, yolo) = (real("coco/coco128-json"), real("coco/coco128"));
    let mut compared = 0;
    for (index, entry) in json.entries().iter().enumerate() {
        let twin = yolo.entries().iter().position(|other| other.path.ends_with(&entry.path)).unwrap();
        let (from_json, from_yolo) = (json.entry_photo(index, 64).unwrap(), yolo.entry_photo(twin, 64).unwrap());
        assert_eq!(from_json.objects.len(), from_yolo.objects.len(), "{}", entry.path.display());
        assert!(from_json.objects.iter().all(|bounds| from_yolo.objects.iter().any(|other| bounds.iou(*other) > 0.99)));
        compared += from_json.objects.len();
    }
    assert!(compared > 200, "{compared}");
}

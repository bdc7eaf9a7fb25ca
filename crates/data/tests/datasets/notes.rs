//! Nothing is left out in silence: it is read, counted in a note, or refused by name.

use camouflage_data::Photos;
use serde_json::{Value, json};
use tempfile::tempdir;

use super::*;

const ROW: &str = "0 0.5 0.5 0.5 0.5\n";
const HEIC: &[u8] = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic";

fn coco(root: &Path, annotations: Value) {
    photo(root, "a.png", 0);
    let (images, categories) = (json!([{"id": 1, "file_name": "a.png"}]), json!([{"id": 1, "name": "person"}]));
    write(
        root,
        "labels.json",
        json!({"images": images, "categories": categories, "annotations": annotations}).to_string(),
    );
}

#[test]
fn a_box_that_no_detector_could_be_credited_with_is_no_target() {
    let folder = tempdir().unwrap();
    let label = |bbox: Value, ignore: u8| json!({"image_id": 1, "category_id": 1, "bbox": bbox, "ignore": ignore});
    let usual = || label(json!([4, 4, 9, 9]), 0);
    coco(folder.path(), json!([usual(), usual(), label(json!([20, 4, 9, 9]), 1)]));
    let dataset = open(folder.path());
    let photo = dataset.entry_photo(0, 40).unwrap();
    assert_eq!([photo.objects.len(), photo.crowds.len()], [1, 1]);
    assert!(dataset.notes().contains(&"repeated boxes, left out: 1".into()));
    coco(folder.path(), json!([usual(), label(json!([0.1, 0.1, 0.5, 0.5]), 0)]));
    assert_refused(folder.path(), &options("person", &[]), &["a.png", "fractions"]);
}

#[test]
fn labels_whose_photo_cannot_be_had_or_that_are_of_another_kind_stop_the_call() {
    let folder = tempdir().unwrap();
    let (root, person) = (folder.path(), options("person", &[]));
    photo(root, "clean/a.png", 0);
    ["clean/a.txt", "painted/b.txt"].into_iter().for_each(|name| write(root, name, ROW));
    assert!(open(root).notes().contains(&"text files without a photo: 1".into()));
    write(root, "painted/b.mpo", HEIC);
    assert_refused(root, &person, &["b.mpo", "its format is not read"]);
    std::fs::remove_file(root.join("painted/b.mpo")).unwrap();
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("gone.png", root.join("painted/b.png")).unwrap();
        assert_refused(root, &person, &["b.png", "leads nowhere"]);
    }
    photo(root, "painted/c.png", 0);
    write(root, "painted/c.xml", "<annotation><object/></annotation>");
    assert_refused(root, &person, &["c.xml", "keep one kind"]);
}

#[test]
fn every_format_is_read_and_a_labelled_photo_in_another_is_named() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    write(root, "classes.txt", "person");
    for (name, grey) in [("a.webp", 51), ("b.BMP", 102), ("c.tiff", 153), ("d.png", 204), ("d.tif", 0)] {
        photo(root, name, grey);
        write(root, &format!("{}.txt", &name[..1]), ROW);
    }
    write(root, "d.heic", HEIC);
    write(root, "e.HEIC", HEIC);
    let dataset = open(root);
    let greys = (0..dataset.entries().len()).map(|index| dataset.entry_photo(index, 40).unwrap().picture.cells()[0][0]);
    assert_eq!(Vec::from_iter(greys.map(|grey| (grey * 5.0).round())), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(
        dataset.notes(),
        [
            "photos without labels, left out because their format is not read: 1",
            "photos left out because they are also there in a more usual format: 2"
        ]
    );
    let backgrounds = Photos::open(root).unwrap();
    assert_eq!(SPLITS.map(|split| backgrounds.len(split)), [2, 1, 1]);
    assert!(backgrounds.notes()[0].ends_with(": 3"));

    write(root, "e.txt", ROW);
    assert_refused(root, &options("person", &[]), &["e.HEIC", "convert"]);
}

#[test]
fn coco_ids_match_as_numbers_or_text_and_the_rest_is_counted() {
    let root = tempdir().unwrap();
    coco(
        root.path(),
        json!([
            {"image_id": "1", "category_id": "1", "bbox": [4, 2, 8, 16], "iscrowd": "0"},
            {"image_id": 1, "category_id": 1, "bbox": [20, 2, 8, 16], "iscrowd": "1"},
            {"image_id": 1, "category_id": 1, "bbox": [30, 10, 38, 18]},
            {"image_id": 1, "category_id": 1, "bbox": [9, 9, 0, 5]},
            {"image_id": 1, "category_id": 1, "bbox": [50, 2, 8, 16]},
            {"image_id": 2, "category_id": 1, "bbox": [4, 2, 8, 16]},
        ]),
    );
    let dataset = open(root.path());
    assert_boxes(&dataset.entry_photo(0, 40).unwrap().objects, &[[4.0, 2.0, 12.0, 18.0], [30.0, 10.0, 68.0, 28.0]]);
    assert_eq!(
        dataset.notes(),
        [
            "boxes left out because their image id is not among the `images`: 1",
            "1 of 3 labels are crowds, and are not scored",
            "boxes left out because they have no area inside their photo: 2",
            "boxes that reach far beyond their photo, and may be in another format: 1",
        ]
    );
}

#[test]
fn coco_boxes_of_no_category_or_in_fractions_are_refused() {
    let root = tempdir().unwrap();
    let label = |category: u8, bbox: [f32; 4]| json!({"image_id": 1, "category_id": category, "bbox": bbox});
    let whole = [4.0, 2.0, 8.0, 16.0];
    coco(root.path(), json!([label(1, whole), label(0, whole), label(0, whole)]));
    assert_refused(root.path(), &options("person", &[]), &["labels.json", "the id 0", "2 of its boxes"]);
    coco(root.path(), json!([label(1, [0.5, 0.5, 0.9, 1.0])]));
    assert_refused(root.path(), &options("person", &[]), &["a.png", "fractions"]);
}

#[test]
fn yolo_counts_what_it_passes_over_and_takes_the_list_that_was_named() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    photo(root, "images/near/a.png", 0);
    photo(root, "plot.png", 0);
    write(root, "labels/near/a.txt", format!("{ROW}0  0.5 0.5 0.5 0.5\n0 0.1 0.5 0.2 1 0.93\n1 0.9 0.5 0.2 1"));
    write(root, "labels/far/b.txt", ROW);
    write(root, "README.txt", "Taken in May");
    write(root, "data.yaml", "names: [person, car]");
    write(root, "swapped.yaml", "names: [car, person]");
    assert_eq!(
        open(root).notes(),
        [
            "text files without a photo: 1",
            "pictures outside `images`, left out: 1",
            "the classes are named by data.yaml, and not by swapped.yaml, which differs",
            "boxes that end in a score, as a model's do, taken as labels: 1",
            "repeated rows, left out: 1",
        ]
    );
    assert_boxes(&open(&root.join("swapped.yaml")).entry_photo(0, 40).unwrap().objects, &[[32.0, 0.0, 40.0, 20.0]]);
}

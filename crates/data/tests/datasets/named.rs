//! Pascal VOC, KITTI and BDD100K, whose boxes bear the names of their classes.

use camouflage_data::Layout;
use serde_json::json;
use tempfile::tempdir;

use super::*;

pub fn voc(objects: &[(&str, u8, [&str; 4])]) -> String {
    let object = |&(name, difficult, [xmin, ymin, xmax, ymax]): &(&str, u8, [&str; 4])| {
        format!(
            "<object><name>{name}</name><difficult>{difficult}</difficult>\n\
             <part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></part>\n\
             <bndbox><xmax>{xmax}</xmax><xmin>{xmin}</xmin><ymax>{ymax}</ymax><ymin>{ymin}</ymin></bndbox></object>\n\
             <segmented>0</segmented>"
        )
    };
    let objects = String::from_iter(objects.iter().map(object));
    format!(
        "<?xml version=\"1.0\"?>\n<annotation verified=\"yes\"><size><width>40</width><height>20</height></size>\n{objects}</annotation>"
    )
}

pub fn kitti(name: &str, edges: &str) -> String {
    format!("{name} 0.00 0 -0.20 {edges} 1.89 0.48 1.20 1.84 1.47 8.41 0.01\n")
}

#[test]
fn voc_counts_from_one_and_sets_difficult_objects_aside() {
    let labels = voc(&[
        ("person", 0, ["5", " 3\n", "12.0", "18"]),
        ("dog", 0, ["1", "1", "40", "20"]),
        ("Person", 1, ["0", "1", "4", "4"]),
    ]);
    for (image, file) in
        [("JPEGImages/a.jpg", "Annotations/a.xml"), ("images/a.png", "annotations/a.xml"), ("a.jpg", "a.XML")]
    {
        let root = tempdir().unwrap();
        photo(root.path(), image, 0);
        write(root.path(), file, &labels);
        let dataset = open(root.path());
        let photo = dataset.entry_photo(0, 40).unwrap();
        assert_eq!(dataset.layout(), Layout::Voc);
        assert_boxes(&photo.objects, &[[4.0, 2.0, 12.0, 18.0]]);
        assert_boxes(&photo.crowds, &[[0.0, 0.0, 4.0, 4.0]]);
        assert_eq!(dataset.notes(), ["1 of 2 labels are marked as difficult, and are not scored"]);
    }
}

#[test]
fn a_bad_voc_file_is_named() {
    let root = tempdir().unwrap();
    photo(root.path(), "a.jpg", 0);
    let deep = format!("<annotation>{}", "<a>".repeat(200_000));
    for (text, words) in [
        (voc(&[("person", 0, ["5,5", "3", "12", "18"])]), ["a.xml", "`5,5` is not a number"]),
        (voc(&[("person", 0, ["15", "3", "12", "18"])]), ["a.xml", "ends before it starts"]),
        (voc(&[("person", 0, ["0.1", "0.2", "0.5", "0.9"])]), ["a.jpg", "fractions"]),
        ("<annotations><image name='a.jpg'/></annotations>".into(), ["a.xml", "not a Pascal VOC"]),
        (deep, ["a.xml", "not a Pascal VOC"]),
    ] {
        write(root.path(), "a.xml", text);
        assert_refused(root.path(), &options("person", &[]), &words);
    }
}

#[test]
fn image_sets_give_the_splits_and_the_rest_is_counted() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    for name in ["a", "b", "c", "d", "e"] {
        photo(root, &format!("VOC2007/JPEGImages/{name}.jpg"), 0);
    }
    for name in ["a", "b", "c", "d", "lost"] {
        write(root, &format!("VOC2007/Annotations/{name}.xml"), voc(&[("person", 0, ["5", "3", "12", "18"])]));
    }
    for (list, names) in
        [("train", "c\r\nd"), ("val", "b"), ("trainval", "b\nc\nd"), ("test", "a"), ("person_train", "a 1")]
    {
        write(root, &format!("VOC2007/ImageSets/Main/{list}.txt"), names);
    }
    write(root, "VOC2007/ImageSets/Segmentation/train.txt", "a");
    let dataset = open(root);
    let splits = Vec::from_iter(dataset.entries().iter().map(|entry| entry.own_split().unwrap()));
    assert_eq!(splits, [Split::Test, Split::Validation, Split::Train, Split::Train]);
    assert_eq!(dataset.notes(), ["XML files without a photo: 1", "pictures left out because they have no labels: 1"]);
}

#[test]
fn kitti_excuses_what_its_benchmark_does_and_labels_choose_the_rest() {
    let rows = [
        kitti("Pedestrian", "4.50 2.00 12.00 18.00"),
        kitti("Cyclist", "20 2 24 10"),
        kitti("traffic light", "1 1 5 5"),
        "DontCare -1 -1 -10 30 0 40 8 -1 -1 -1 -1000 -1000 -1000 -10".into(),
    ];
    for (images, labels) in [("training/image_2", "training/label_2"), ("images", "labels")] {
        let folder = tempdir().unwrap();
        let root = folder.path();
        for (name, text) in [("0", String::new()), ("1", rows.concat())] {
            photo(root, &format!("{images}/{name}.png"), 0);
            write(root, &format!("{labels}/{name}.txt"), text);
        }
        assert_refused(
            root,
            &options("person", &[]),
            &["`person`", "Cyclist, DontCare, Pedestrian", "`detector.labels`"],
        );
        assert_refused(root, &labelled(&["pedestrian", "cyclsit"]), &["`cyclsit`"]);
        let read = |labels| Dataset::open(root, &labelled(labels)).unwrap().entry_photo(1, 40).unwrap();
        let (walking, riding, unknown) = ([4.5, 2.0, 12.0, 18.0], [20.0, 2.0, 24.0, 10.0], [30.0, 0.0, 40.0, 8.0]);
        assert_boxes(&read(&["pedestrian"]).objects, &[walking]);
        assert_boxes(&read(&["pedestrian"]).crowds, &[riding, unknown]);
        assert_boxes(&read(&["pedestrian", "cyclist"]).objects, &[walking, riding]);
        write(root, &format!("{labels}/1.txt"), rows[0].clone() + &rows[1].replace(' ', ","));
        assert_refused(root, &labelled(&["pedestrian"]), &["1.txt", "line 2", "14 numbers"]);
    }
}

#[test]
fn bdd_is_read_as_a_list_of_frames_or_a_file_for_each_photo() {
    let label = |category, x1: f32, crowd| {
        let box2d = json!({"x1": x1, "y1": 2, "x2": x1 + 7.0, "y2": 17});
        json!({"category": category, "box2d": box2d, "attributes": {"crowd": crowd, "trafficLightColor": "NA"}})
    };
    let lane = json!({"category": "lane", "poly2d": []});
    let labels =
        json!([label("pedestrian", 4.0, false), label("pedestrian", 14.0, true), label("car", 0.0, false), lane]);
    let frames = json!([{"name": "a.jpg", "labels": labels}, {"name": "b.jpg"}, {"name": "lost.jpg", "labels": null}]);
    let single = json!({"name": "a", "frames": [{"timestamp": 10000, "objects": labels}]});
    for (file, text, photos) in [
        ("labels/det_20/det_val.json", &frames, 2),
        ("labels/scalabel.json", &json!({"frames": frames, "config": {}}), 2),
        ("labels/val/a.json", &single, 1),
    ] {
        let root = tempdir().unwrap();
        for (name, grey) in [("100k/val/a", 255), ("100k/val/b", 0), ("10k/val/a", 0)] {
            photo(root.path(), &format!("images/{name}.jpg"), grey);
        }
        write(root.path(), file, text.to_string());
        for path in [root.path(), &root.path().join(file)] {
            let dataset = Dataset::open(path, &labelled(&["pedestrian"])).unwrap();
            assert_eq!((dataset.layout(), dataset.entries().len()), (Layout::Bdd, photos));
            assert_eq!(dataset.notes().iter().any(|note| note.ends_with("missing: 1")), photos == 2);
            let photo = dataset.entry_photo(0, 40).unwrap();
            assert!(photo.picture.cells()[0][0] > 0.9);
            assert_boxes(&photo.objects, &[[4.0, 2.0, 12.0, 18.0]]);
            assert_boxes(&photo.crowds, &[[14.0, 2.0, 22.0, 18.0]]);
        }
    }
}

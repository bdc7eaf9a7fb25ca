use camouflage_data::Layout;
use camouflage_metrics::Labelling;
use camouflage_render::Size;
use serde_json::json;
use tempfile::tempdir;

use super::*;

#[test]
fn every_layout_of_the_samples_gives_the_same_photos_and_boxes() {
    let reference = open(&sample("label-pngs"));
    for (name, layout, labelling) in [
        ("coco", Layout::Coco, Labelling::Complete),
        ("yolo", Layout::Yolo, Labelling::Complete),
        ("yolo/data.yaml", Layout::Yolo, Labelling::Complete),
        ("inria", Layout::Inria, Labelling::TargetsOnly),
        ("3dpeople", Layout::People3d, Labelling::TargetsOnly),
        ("label-pngs", Layout::LabelPngs, Labelling::TargetsOnly),
    ] {
        let dataset = open(&sample(name));
        assert_eq!((dataset.layout(), dataset.labelling(), counts(&dataset)), (layout, labelling, [2, 1, 2]));
        assert_eq!(dataset.notes(), [""; 0]);
        for (split, index) in SPLITS.into_iter().flat_map(|split| [(split, 0), (split, 1)]) {
            let [found, expected] = [&dataset, &reference].map(|set| set.photo(split, index, 64).unwrap());
            assert!(found.picture == expected.picture, "{name}");
            assert_boxes(&found.objects, &[edges(&expected.objects[0])]);
            assert_eq!(found.masks.is_some(), dataset.has_masks());
            assert!(found.masks.is_none_or(|masks| masks.garments == expected.masks.unwrap().garments));
        }
    }
}

fn coco_labels() -> String {
    json!({
        "images": [{"id": "a", "file_name": "C:\\photos\\a.jpg", "width": 80, "height": 40}],
        "annotations": [
            {"image_id": "a", "category_id": 7, "bbox": [8, 4, 16, 20]},
            {"image_id": "a", "category_id": 7, "bbox": [40, 0, 40, 40], "iscrowd": 1},
            {"image_id": "a", "category_id": 1, "bbox": [0, 0, 4, 4], "iscrowd": 0},
        ],
        "categories": [{"id": 1, "name": "car"}, {"id": 7, "name": "Person"}],
    })
    .to_string()
}

#[test]
fn coco_gives_one_class_with_its_crowds_at_the_size_asked_for() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    write(root, "set/labels.json", format!("\u{feff}{}", coco_labels()));
    write(root, "set/settings.json", "{}");
    photo(root, "set/images/a.jpg", 0);
    for path in ["set", "set/labels.json"] {
        let dataset = open(&root.join(path));
        let entry = &dataset.entries()[0];
        assert_eq!((&*entry.path, entry.size), (Path::new("images/a.jpg"), Size { width: 40, height: 20 }));
        let photo = dataset.entry_photo(0, 20).unwrap();
        assert_eq!(photo.picture.size(), Size { width: 20, height: 10 });
        assert_boxes(&photo.objects, &[[2.0, 1.0, 6.0, 6.0]]);
        assert_boxes(&photo.crowds, &[[10.0, 0.0, 20.0, 10.0]]);
    }
    assert_refused(&root.join("set"), &options("dog", &[]), &["`dog`", "car, Person"]);
    assert_refused(&root.join("set"), &options("person", &["coat"]), &["`scene.garments`"]);
    write(root, "set/labels.json", coco_labels().replace("80", "50"));
    assert_refused(&root.join("set"), &options("person", &[]), &["a.jpg", "40x20", "50x40"]);
}

#[test]
fn coco_ids_and_flags_may_be_written_as_floats() {
    let folder = tempdir().unwrap();
    let floats = coco_labels().replacen(r#""category_id":7"#, r#""category_id":7.0"#, 1);
    let floats = floats.replace(r#""iscrowd":1"#, r#""iscrowd":1.0"#);
    assert_eq!(floats.len(), coco_labels().len() + 4);
    write(folder.path(), "labels.json", floats);
    photo(folder.path(), "a.jpg", 0);
    let photo = open(folder.path()).entry_photo(0, 20).unwrap();
    assert_boxes(&photo.objects, &[[2.0, 1.0, 6.0, 6.0]]);
    assert_boxes(&photo.crowds, &[[10.0, 0.0, 20.0, 10.0]]);
}

#[test]
fn coco_finds_distant_photos_only_where_one_folder_has_them() {
    let folder = tempdir().unwrap();
    let (root, labels) = (folder.path(), folder.path().join("json"));
    write(root, "json/instances_val2017.json", coco_labels());
    assert_refused(&labels, &options("person", &[]), &["instances_val2017.json", "`images`"]);
    photo(root, "one/images/val2017/a.jpg", 0);
    assert_eq!(open(&labels).entries().len(), 1);
    photo(root, "other/val2017/a.jpg", 0);
    assert_refused(&labels, &options("person", &[]), &["one", "other", "link"]);
}

#[test]
fn yolo_reads_boxes_and_polygons_wherever_the_labels_and_names_lie() {
    let rows =
        "\u{feff}1 0.5 0.5 0.5 0.2\r\n\r\n0 0.1 0.1 0.1 0.1\r\n1.0\t0.1 0.2 0.3 0.1 0.2 0.9\r\n1 0.5 0.5 0.5 0.2";
    for (image, labels, names_file, names) in [
        ("images/a.JPG", "Labels/a.TXT", "data.yaml", "nc: 2\nnames: ['car', 'person']"),
        ("x/images/a.b.png", "x/labels/a.b.txt", "set.yml", "names:\n  0: car\n  1: person # people"),
        ("obj/a.jpeg", "obj/a.txt", "obj.names", "car\r\nperson\r\n"),
        ("a.jpg", "yolo-labels/a.txt", "classes.txt", "\u{feff}car\n\nperson"),
    ] {
        let folder = tempdir().unwrap();
        photo(folder.path(), image, 0);
        write(folder.path(), labels, rows);
        write(folder.path(), names_file, names);
        let objects = open(folder.path()).entry_photo(0, 100).unwrap().objects;
        assert_boxes(&objects, &[[25.0, 20.0, 75.0, 30.0], [10.0, 5.0, 30.0, 45.0]]);
    }
}

#[test]
fn each_yolo_folder_may_number_its_classes_its_own_way() {
    let folder = tempdir().unwrap();
    for (name, classes) in [("far", "car\nperson"), ("near", "person\ncar")] {
        photo(folder.path(), &format!("{name}/a.jpg"), 0);
        write(folder.path(), &format!("{name}/a.txt"), "0 0.25 0.5 0.5 1\n1 0.75 0.5 0.5 1");
        write(folder.path(), &format!("{name}/classes.txt"), classes);
    }
    let dataset = open(folder.path());
    assert_boxes(&dataset.entry_photo(0, 40).unwrap().objects, &[[20.0, 0.0, 40.0, 20.0]]);
    assert_boxes(&dataset.entry_photo(1, 40).unwrap().objects, &[[0.0, 0.0, 20.0, 20.0]]);
}

#[test]
fn a_bad_yolo_row_is_named() {
    let folder = tempdir().unwrap();
    photo(folder.path(), "a.jpg", 0);
    assert_refused(folder.path(), &options("person", &[]), &["1 photos", "no labels", "`scene.model_labelled`"]);
    for (row, cause) in [
        ("0 20 10 8 8", "fraction"),
        ("0 0.5 NaN 0.1 0.1", "fraction"),
        ("0,0.5,0.5,0.1,0.1", "not a number"),
        ("0 0.5 0.5 0.1", "class x y width height"),
        ("80 0.5 0.5 0.1 0.1", "classes.txt"),
        ("-1 0.5 0.5 0.1 0.1", "classes.txt"),
    ] {
        write(folder.path(), "a.txt", format!("0 0.5 0.5 0.1 0.1\r\n{row}"));
        assert_refused(folder.path(), &options("person", &[]), &["a.txt", "line 2", cause]);
    }
    write(folder.path(), "a.txt", "0 0.5 0.5 0.1 0.1");
    assert_refused(folder.path(), &options("car", &[]), &["`car`", "class 2"]);
}

#[test]
fn pascal_text_is_latin_1_and_may_count_from_one() {
    let folder = tempdir().unwrap();
    photo(folder.path(), "PNGImages/a.png", 0);
    let text: &[u8] = b"Database : \"Rh\xf4ne-Alpes\"\r\n# Top left pixel co-ordinates : (1, 1)\r\n\
        Bounding box for object 1 \"PASperson\" (Xmin, Ymin) - (Xmax, Ymax) : (1, 3) - (40, 12)\r\n";
    write(folder.path(), "Annotation/a.txt", text);
    assert_boxes(&open(folder.path()).entry_photo(0, 40).unwrap().objects, &[[0.0, 2.0, 40.0, 12.0]]);
    assert_refused(folder.path(), &options("car", &[]), &["it has: person", "`car`"]);
    write(folder.path(), "Annotation/a.txt", &text[..text.len() - 7]);
    assert_refused(folder.path(), &options("person", &[]), &["a.txt", "line 3"]);
}

#[test]
fn a_contact_sheet_frames_the_objects_of_each_split() {
    let sheet = open(&sample("coco")).contact_sheet().unwrap();
    let framed = sheet.enumerate_pixels().filter(|(_, _, pixel)| pixel.0 == [0, 255, 0]);
    let cells = std::collections::BTreeSet::from_iter(framed.map(|(x, y, _)| (y / 260, x / 260)));
    assert_eq!(Vec::from_iter(cells), [(0, 0), (0, 1), (1, 0), (2, 0), (2, 1)]);
}

//! Label files as other systems save them.

use serde_json::json;
use tempfile::tempdir;

use super::named::{kitti, voc};
use super::*;

/// For each layout, a photo's name and the files that give it one person at (4, 2) to (12, 18).
fn layouts() -> Vec<(&'static str, Vec<(&'static str, String)>)> {
    let coco = json!({
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [4, 2, 8, 16]}],
    });
    let bdd =
        json!([{"name": "a.png", "labels": [{"category": "person", "box2d": {"x1": 4, "y1": 2, "x2": 11, "y2": 17}}]}]);
    let yolo = ("a.txt", "0 0.8 0.5 0.2 0.8\n1 0.2 0.5 0.2 0.8\n".to_owned());
    let pascal = "# Top left pixel co-ordinates : (1, 1)\nBounding box for object 1 : (5, 3) - (12, 18)\n";
    vec![
        ("a.png", vec![("labels.json", format!("{coco:#}"))]),
        ("a.png", vec![("labels.json", format!("{bdd:#}"))]),
        ("a.png", vec![("data.yaml", "names:\n  0: Käfer\n  1: person\n".into()), yolo.clone()]),
        ("a.png", vec![("classes.txt", "Käfer\nperson\n".into()), yolo]),
        ("a.png", vec![("a.xml", voc(&[("person", 0, ["5", "3", "12", "18"])]))]),
        ("a.png", vec![("a.txt", kitti("Car", "20 2 30 9") + &kitti("person", "4 2 12 18"))]),
        ("pos/a.png", vec![("annotations/a.txt", pascal.into())]),
    ]
}

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_layout_honours_a_byte_order_mark_and_any_line_end() {
    let savers: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| utf_16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        |text| utf_16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        |text| text.replace('\n', "\r").into(),
    ];
    for ((image, files), save) in layouts().iter().flat_map(|layout| savers.map(|save| (layout, save))) {
        let root = tempdir().unwrap();
        photo(root.path(), image, 0);
        files.iter().for_each(|(name, text)| write(root.path(), name, save(text)));
        assert_boxes(&open(root.path()).entry_photo(0, 40).unwrap().objects, &[[4.0, 2.0, 12.0, 18.0]]);
    }
}

#[test]
fn a_file_that_cannot_be_decoded_is_named() {
    for (image, files) in layouts() {
        let root = tempdir().unwrap();
        photo(root.path(), image, 0);
        files.iter().for_each(|(name, text)| write(root.path(), name, text));
        let (name, text) = &files[0];
        write(root.path(), name, utf_16(text, u16::to_le_bytes));
        assert_refused(root.path(), &options("person", &[]), &[name, "save it as UTF-8"]);
    }
}

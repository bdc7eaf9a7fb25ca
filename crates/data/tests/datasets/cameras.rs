//! Images as cameras save them.

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, Luma};
use serde_json::json;
use tempfile::tempdir;

use super::*;

/// 40x20 as stored, with `value` in columns 8..16 of rows 0..8.
fn marked(value: u8) -> GrayImage {
    GrayImage::from_fn(40, 20, |x, y| Luma([if (8..16).contains(&x) && y < 8 { value } else { 0 }]))
}

fn jpeg(orientation: u8) -> Vec<u8> {
    let exif = [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation][..], &[0; 7]].concat();
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 95);
    encoder.set_exif_metadata(exif).unwrap();
    marked(255).write_with_encoder(encoder).unwrap();
    bytes
}

/// The box of the only photo, having checked that it and any mask hold just the light pixels.
#[track_caller]
fn box_on_mark(root: &Path) -> PixelBox {
    let photo = open(root).entry_photo(0, 40).unwrap();
    let (bounds, width) = (photo.objects[0], photo.picture.size().width);
    for (index, pixel) in photo.picture.cells().iter().enumerate() {
        let (x, y) = ((index % width) as f32 + 0.5, (index / width) as f32 + 0.5);
        let inside = (bounds.left..bounds.right).contains(&x) && (bounds.top..bounds.bottom).contains(&y);
        assert_eq!(pixel[0] > 0.5, inside);
        assert!(photo.masks.as_ref().is_none_or(|masks| masks.garments.cells()[index] == f32::from(inside)));
    }
    bounds
}

#[test]
fn labels_follow_a_turned_photo_whichever_way_it_was_labelled() {
    for orientation in 5..=8 {
        let [coco, pngs, yolo] = [(); 3].map(|()| tempdir().unwrap());
        for root in [&coco, &pngs, &yolo] {
            write(root.path(), "images/a.jpg", jpeg(orientation));
        }
        let label_coco = |width, height, bbox: [f32; 4]| {
            let labels = json!({
                "images": [{"id": 1, "file_name": "a.jpg", "width": width, "height": height}],
                "annotations": [{"image_id": 1, "category_id": 1, "bbox": bbox}],
                "categories": [{"id": 1, "name": "person"}],
            });
            write(coco.path(), "labels.json", labels.to_string());
            box_on_mark(coco.path())
        };
        let upright = label_coco(40, 20, [8.0, 0.0, 8.0, 8.0]);
        label_coco(20, 40, upright.to_coco());

        write(pngs.path(), "classes.txt", "background\ncoat");
        marked(1).save(place(pngs.path(), "labels/a.png")).unwrap();
        box_on_mark(pngs.path());

        let (x, y) = ((upright.left + 4.0) / 20.0, (upright.top + 4.0) / 40.0);
        write(yolo.path(), "labels/a.txt", format!("0 {x} {y} 0.4 0.2"));
        box_on_mark(yolo.path());
    }
}

#[test]
fn grey_alpha_and_deep_photos_are_read_among_stray_files() {
    let root = tempdir().unwrap();
    write(root.path(), "a.txt", "0 0.3 0.2 0.2 0.4");
    for stray in ["._a.PNG", ".DS_Store", "Thumbs.db", "a.MOV", ".thumbnails/a.jpg", "notes.txt"] {
        write(root.path(), stray, "stray");
    }
    let grey = DynamicImage::from(marked(255));
    for image in [grey.to_luma16().into(), grey.to_luma_alpha8().into(), grey.to_rgba16().into(), grey] {
        image.save(root.path().join("a.PNG")).unwrap();
        box_on_mark(root.path());
    }
}

#[test]
fn a_jpeg_may_have_a_trailer_but_one_cut_short_is_refused_on_opening() {
    let root = tempdir().unwrap();
    let whole = jpeg(1);
    write(root.path(), "a.txt", "0 0.3 0.2 0.2 0.4");
    write(root.path(), "a.jpg", [&whole[..], b"a phone's video"].concat());
    box_on_mark(root.path());
    for length in 0..whole.len() {
        write(root.path(), "a.jpg", &whole[..length]);
        assert_refused(root.path(), &options("person", &[]), &["a.jpg"]);
    }
}

use camouflage_data::Part;
use camouflage_render::Grid;
use image::{GrayImage, Luma};
use png::{BitDepth, ColorType};
use tempfile::{TempDir, tempdir};

use super::*;

const CLASSES: &str = "null\nskin\nT_Shirt\nbag\n";

/// Columns 10..20 are skin, 20..25 a shirt, and 25..30 a bag.
fn label(x: u32) -> u8 {
    match x {
        10..20 => 1,
        20..25 => 2,
        25..30 => 3,
        _ => 0,
    }
}

fn striped() -> TempDir {
    let root = tempdir().unwrap();
    photo(root.path(), "photos/a.jpg", 0);
    write(root.path(), "classes.txt", CLASSES);
    GrayImage::from_fn(40, 20, |x, _| Luma([label(x)])).save(place(root.path(), "labels/a.png")).unwrap();
    root
}

/// The widths of the body and the garments, in pixels of the file.
fn widths(root: &Path, garments: &[&str], side: usize) -> [f32; 2] {
    let masks = Dataset::open(root, &options("person", garments)).unwrap().entry_photo(0, side).unwrap().masks.unwrap();
    let width = |mask: Grid<f32>| (mask.cells().iter().sum::<f32>() / mask.size().area() as f32 * 400.0).round() / 10.0;
    [masks.body, masks.garments].map(width)
}

#[test]
fn garments_are_the_cloth_unless_named_and_keep_their_area_at_any_size() {
    let root = striped();
    for side in [14, 40, 90] {
        assert_eq!(widths(root.path(), &[], side), [20.0, 5.0]);
    }
    assert_eq!(widths(root.path(), &["Skin", "bag"], 40), [20.0, 15.0]);
    assert_boxes(&open(root.path()).entry_photo(0, 20).unwrap().objects, &[[5.0, 0.0, 15.0, 10.0]]);
    assert_refused(root.path(), &options("person", &["coat"]), &["`coat`", "skin, T_Shirt, bag"]);
}

#[test]
fn label_numbers_survive_every_kind_of_png() {
    let root = striped();
    let labels = || (0..40).map(label);
    let packed = labels()
        .collect::<Vec<_>>()
        .chunks(4)
        .map(|four| four.iter().fold(0, |byte, label| byte << 2 | label))
        .collect();
    for (colour, depth, row) in [
        (ColorType::Indexed, BitDepth::Eight, labels().collect::<Vec<_>>()),
        (ColorType::Indexed, BitDepth::Two, packed),
        (ColorType::Grayscale, BitDepth::Sixteen, labels().flat_map(|label| [0, label]).collect()),
        (ColorType::Rgba, BitDepth::Eight, labels().flat_map(|label| [label, label, label, 255]).collect()),
    ] {
        let mut encoder = png::Encoder::new(fs::File::create(root.path().join("labels/a.png")).unwrap(), 40, 20);
        encoder.set_color(colour);
        encoder.set_depth(depth);
        encoder.set_palette(&[9, 9, 9, 255, 0, 0, 0, 255, 0, 0, 0, 255][..]);
        encoder.write_header().unwrap().write_image_data(&row.repeat(20)).unwrap();
        assert_eq!(widths(root.path(), &[], 40), [20.0, 5.0], "{colour:?} {depth:?}");
    }
}

#[test]
fn label_255_is_background() {
    let root = striped();
    let labels = GrayImage::from_fn(40, 20, |x, _| Luma([if x < 12 { 255 } else { label(x) }]));
    labels.save(root.path().join("labels/a.png")).unwrap();
    assert_eq!(widths(root.path(), &[], 40), [18.0, 5.0]);
}

#[test]
fn labels_that_cannot_be_trusted_are_refused() {
    let root = striped();
    let refused = |words: &[&str]| assert_refused(root.path(), &options("person", &[]), words);
    for (classes, words) in [
        ("skin\nshirt\nbag\nhat", ["classes.txt", "`background`"]),
        ("background\nskin\nshirt", ["a.png", "label 3"]),
        ("background\nHaut\nHemd\nTasche", ["`scene.garments`", "Haut, Hemd, Tasche"]),
    ] {
        write(root.path(), "classes.txt", classes);
        refused(&words);
    }
    RgbImage::from_pixel(40, 20, Rgb([1, 0, 0])).save(root.path().join("labels/a.png")).unwrap();
    refused(&["a.png", "colours"]);
    GrayImage::new(30, 30).save(root.path().join("labels/a.png")).unwrap();
    refused(&["a.jpg", "30x30"]);
}

#[test]
fn a_blank_label_image_is_never_shown_even_in_a_set_too_large_to_survey() {
    let root = tempdir().unwrap();
    write(root.path(), "classes.txt", CLASSES);
    for number in 0..600 {
        GrayImage::new(1, 1).save(place(root.path(), &format!("photos/{number:03}.png"))).unwrap();
        let labels = GrayImage::from_pixel(1, 1, Luma([if number % 2 == 0 { 2 } else { 0 }]));
        labels.save(place(root.path(), &format!("labels/{number:03}.png"))).unwrap();
    }
    let dataset = open(root.path());
    assert!((151..200).contains(&dataset.len(Split::Train)));
    assert!((0..200).all(|index| dataset.photo(Split::Train, index, 1).unwrap().objects.len() == 1));
}

#[test]
fn colours_of_3dpeople_are_found_and_a_blend_leaves_no_hole() {
    let root = tempdir().unwrap();
    photo(root.path(), "rgb/man01/walk/camera01/outfit/0001.jpg", 0);
    let colour = |x| match x {
        10..20 => [100, 210, 149],
        20 => [127, 109, 167],
        21..25 => [150, 26, 181],
        25..30 => [255, 0, 0],
        _ => [153; 3],
    };
    let mask = place(root.path(), "segmentation_clothes/man01/walk/camera01/0001.png");
    RgbImage::from_fn(40, 20, |x, _| Rgb(colour(x))).save(mask).unwrap();
    assert_eq!(widths(root.path(), &[], 40), [20.0, 5.0]);
    assert_eq!(widths(root.path(), &["top", "#FF0000"], 40), [20.0, 10.0]);
    let dataset = open(root.path());
    let unpainted = dataset.mask_labels().iter().filter(|label| label.found && label.part == Part::Body);
    assert_eq!(Vec::from_iter(unpainted.map(|label| &label.name)), ["64d295 (skin)", "ff0000"]);
    assert_refused(root.path(), &options("person", &["00ff00"]), &["`00ff00`", "ff0000"]);
}

use tempfile::{TempDir, tempdir};

use super::*;

const ROW: &str = "0 0.5 0.5 0.5 0.5";

/// YOLO folders of so many photos each. A photo's grey is its number.
fn numbered(folders: &[(&str, u8)]) -> TempDir {
    let root = tempdir().unwrap();
    let names = folders.iter().flat_map(|&(name, count)| (0..count).map(move |_| name));
    for (number, name) in (0..).zip(names) {
        photo(root.path(), &format!("images/{name}/{number:03}.png"), number);
        write(root.path(), &format!("labels/{name}/{number:03}.txt"), ROW);
    }
    root
}

fn numbers(root: &Path) -> [Vec<u8>; 3] {
    let dataset = open(root);
    let number = |split, index| (dataset.photo(split, index, 2).unwrap().picture[(0, 0)][0] * 255.0).round() as u8;
    SPLITS.map(|split| (0..dataset.len(split)).map(|index| number(split, index)).collect())
}

#[test]
fn a_set_keeps_its_own_split_and_gets_what_it_lacks() {
    for (folders, expected) in [
        (&[("train", 2), ("valid", 3), ("test", 1)][..], [0..2, 2..5, 5..6]),
        (&[("train2017", 10), ("val2017", 3)], [0..8, 8..10, 10..13]),
        (&[("Train", 5), ("Test", 1)], [0..4, 4..5, 5..6]),
        (&[("train", 10)], [0..5, 5..7, 7..10]),
        (&[("carnival", 10), ("contest", 10)], [0..10, 10..14, 14..20]),
        (&[("few", 3)], [0..1, 1..2, 2..3]),
    ] {
        assert_eq!(numbers(numbered(folders).path()), expected.map(Vec::from_iter), "{folders:?}");
    }
}

#[test]
fn lists_of_photos_give_the_split() {
    let root = numbered(&[("all", 4)]);
    write(root.path(), "train.txt", "/elsewhere/all/003.png\nD:\\photos\\002.png\n001.png");
    write(root.path(), "autosplit_val.txt", "./images/all/000.png");
    assert_eq!(numbers(root.path()), [vec![1, 2], vec![3], vec![0]]);
}

#[test]
fn empty_photos_are_evaluated_but_not_trained_on() {
    let root = numbered(&[("train", 1), ("val", 1), ("test", 1)]);
    for (name, number) in [("train", 7), ("val", 8), ("test", 9)] {
        photo(root.path(), &format!("images/{name}/empty.png"), number);
    }
    photo(root.path(), "labels.jpg", 0);
    assert_eq!(numbers(root.path()), [vec![0], vec![1, 8], vec![2, 9]]);
    assert_eq!(open(root.path()).entries().len(), 6);
}

#[test]
fn a_split_without_labels_is_not_taken_for_empty_photos() {
    let root = numbered(&[("train", 2), ("val", 1)]);
    photo(root.path(), "images/test/a.png", 9);
    assert_eq!(numbers(root.path()), [[0], [1], [2]]);
}

#[test]
fn an_empty_split_is_an_error_only_once_it_is_used() {
    let root = numbered(&[("one", 1)]);
    let dataset = open(root.path());
    assert!(dataset.photo(Split::Test, 0, 8).unwrap_err().to_string().contains("test split"));
    assert!(
        dataset.entry_photo(0, 8).is_ok() && dataset.entry_photo(1, 8).is_err() && dataset.entry_photo(0, 0).is_err()
    );
}

#[test]
fn no_subject_of_3dpeople_serves_two_splits() {
    let root = tempdir().unwrap();
    for subject in [1, 2, 3, 33, 34] {
        for camera in ["man", "woman"].map(|sex| format!("{sex}{subject:02}/walk/camera01")) {
            photo(root.path(), &format!("rgb/{camera}/outfit/0001.png"), subject);
            let mask = place(root.path(), &format!("segmentation_clothes/{camera}/0001.png"));
            RgbImage::from_pixel(40, 20, Rgb([150, 26, 181])).save(mask).unwrap();
        }
    }
    assert_eq!(numbers(root.path()), [vec![1, 2, 3, 1, 2, 3], vec![33, 33], vec![34, 34]]);
}

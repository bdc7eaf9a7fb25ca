//! Data sets and folders of photos, read from the committed samples and from files that the tests write.

mod backgrounds;
mod boxes;
mod cameras;
mod masks;
mod named;
mod notes;
mod real;
mod sources;
mod splits;
mod text;

use std::fs;
use std::path::{Path, PathBuf};

use camouflage_data::{Dataset, DatasetOptions, Split};
use camouflage_metrics::PixelBox;
use image::{Rgb, RgbImage};

const SPLITS: [Split; 3] = [Split::Train, Split::Validation, Split::Test];

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets/samples").join(name)
}

/// A path whose folder exists.
fn place(root: &Path, name: &str) -> PathBuf {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    path
}

fn write(root: &Path, name: &str, contents: impl AsRef<[u8]>) {
    fs::write(place(root, name), contents).unwrap();
}

/// A photo of 40x20 pixels, all of one grey.
fn photo(root: &Path, name: &str, grey: u8) {
    RgbImage::from_pixel(40, 20, Rgb([grey; 3])).save(place(root, name)).unwrap();
}

fn options(class: &str, garments: &[&str]) -> DatasetOptions {
    DatasetOptions {
        class: class.into(),
        garments: garments.iter().map(|&name| name.into()).collect(),
        labels: Vec::new(),
    }
}

fn labelled(labels: &[&str]) -> DatasetOptions {
    DatasetOptions { labels: labels.iter().map(|&name| name.into()).collect(), ..DatasetOptions::default() }
}

fn open(path: &Path) -> Dataset {
    Dataset::open(path, &DatasetOptions::default()).unwrap()
}

fn counts(dataset: &Dataset) -> [usize; 3] {
    SPLITS.map(|split| dataset.len(split))
}

#[track_caller]
fn assert_refused(path: &Path, options: &DatasetOptions, words: &[&str]) {
    let message = Dataset::open(path, options).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

/// Compares boxes with (left, top, right, bottom), to a hundredth of a pixel.
#[track_caller]
fn assert_boxes(found: &[PixelBox], expected: &[[f32; 4]]) {
    let close = |(found, expected): (&PixelBox, &[f32; 4])| {
        edges(found).iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.01)
    };
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(close), "{found:?} is not {expected:?}");
}

fn edges(bounds: &PixelBox) -> [f32; 4] {
    [bounds.left, bounds.top, bounds.right, bounds.bottom]
}

use std::collections::BTreeSet;

use camouflage_data::{Photos, sample_pixels};
use camouflage_render::Size;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tempfile::{TempDir, tempdir};

use super::*;

/// Each photo's grey is its place in the list.
fn folder(names: &[&str]) -> TempDir {
    let root = tempdir().unwrap();
    (0..).zip(names).for_each(|(grey, name)| photo(root.path(), &format!("{name}.png"), grey));
    root
}

fn greys(root: &Path) -> [Vec<u8>; 3] {
    let (photos, mut rng) = (Photos::open(root).unwrap(), ChaCha8Rng::seed_from_u64(0));
    SPLITS.map(|split| {
        let grey = |_| (photos.centre_crop(split, Size::square(2), &mut rng).unwrap()[(0, 0)][0] * 255.0).round() as u8;
        Vec::from_iter((0..40).map(grey).collect::<BTreeSet<_>>())
    })
}

#[test]
fn photos_are_dealt_out_by_name_from_a_folder_or_else_its_sub_folders() {
    let dealt = [vec![0, 3, 4], vec![1], vec![2]];
    assert_eq!(greys(folder(&["a", "b", "c", "d", "e", "b/thumbnail"]).path()), dealt);
    assert_eq!(greys(folder(&["a/1", "a/2", "b/c/1", "b/d", "c"]).path()), dealt);
}

#[test]
fn bg_20k_keeps_its_own_split() {
    let root = folder(&["train/a", "train/b", "testval/a", "testval/b", "testval/c", "train_denoise/a"]);
    assert_eq!(greys(root.path()), [vec![0, 1], vec![2, 4], vec![3]]);
}

#[test]
fn a_centre_crop_cuts_the_sides_off_instead_of_squeezing() {
    let root = folder(&["b", "c"]);
    let middle = |x, _| Rgb([if (10..30).contains(&x) { 255 } else { 0 }; 3]);
    RgbImage::from_fn(40, 20, middle).save(root.path().join("a.png")).unwrap();
    let (photos, rng) = (Photos::open(root.path()).unwrap(), &mut ChaCha8Rng::seed_from_u64(0));
    let tall = photos.centre_crop(Split::Train, Size { width: 5, height: 10 }, rng).unwrap();
    assert_eq!(tall.cells(), [[1.0; 3]; 50]);
    let wide = photos.centre_crop(Split::Train, Size { width: 20, height: 5 }, rng).unwrap();
    assert_eq!([wide[(0, 2)], wide[(10, 2)]], [[0.0; 3], [1.0; 3]]);
}

#[test]
fn sampled_pixels_come_evenly_from_all_photos() {
    let root = folder(&["a", "b", "c"]);
    assert_eq!(sample_pixels(root.path(), 7).unwrap(), [0, 0, 0, 1, 1, 2, 2].map(|grey| [grey; 3]));
    assert_eq!(sample_pixels(&root.path().join("b.png"), 2).unwrap(), [[1; 3]; 2]);
    assert!(sample_pixels(&root.path().join("absent"), 2).unwrap_err().to_string().contains("absent"));
    let varied = || sample_pixels(&sample("label-pngs/photos"), 100).unwrap();
    assert!(varied() == varied() && BTreeSet::from_iter(varied()).len() > 50);
}

//! The built-in figures, as a scene receives them.

use camouflage_data::{Figures, LabelledPhoto, Split, ViewId};

const SIDE: usize = 96;

fn photo(seed: u64, split: Split, index: usize, side: usize) -> LabelledPhoto {
    Figures::photo(ViewId { seed, split, index }, side).unwrap()
}

#[test]
fn a_photo_depends_on_its_arguments_alone() {
    let first = photo(1, Split::Train, 5, SIDE);
    let three_threads = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let again = three_threads.install(|| photo(1, Split::Train, 5, SIDE));
    assert!(first.picture == again.picture && first.objects == again.objects);
    assert!(first.masks.unwrap().garments == again.masks.unwrap().garments);
    for (seed, split, index) in [(2, Split::Train, 5), (1, Split::Validation, 5), (1, Split::Train, 6)] {
        assert_ne!(photo(seed, split, index, SIDE).objects, first.objects);
    }
}

#[test]
fn the_box_is_tight_around_one_whole_person() {
    for index in 0..40 {
        let LabelledPhoto { objects, masks, picture, .. } = photo(0, Split::Train, index, SIDE);
        assert!(picture.cells().as_flattened().iter().all(|value| (0.0..=1.0).contains(value)));
        let ([person], body) = (&objects[..], masks.unwrap().body) else { panic!("{objects:?}") };
        assert!((0.43..0.86).contains(&(person.height() / SIDE as f32)), "{person:?}");
        assert!(person.left.min(person.top) > 1.0 && person.right.max(person.bottom) < SIDE as f32 - 1.0);

        let covered = || (0..SIDE * SIDE).filter(|&pixel| body.cells()[pixel] > 0.0);
        let ends = |axis: fn(usize) -> usize| {
            [covered().map(axis).min().unwrap() as f32, covered().map(axis).max().unwrap() as f32 + 1.0]
        };
        assert_eq!(ends(|pixel| pixel % SIDE), [person.left.floor(), person.right.ceil()]);
        assert_eq!(ends(|pixel| pixel / SIDE), [person.top.floor(), person.bottom.ceil()]);
    }
}

#[test]
fn garments_cover_much_of_the_body_but_neither_head_nor_shoes() {
    for index in 0..40 {
        let photo = photo(0, Split::Train, index, SIDE);
        let (person, masks) = (photo.objects[0], photo.masks.unwrap());
        let (body, garments) = (masks.body.cells(), masks.garments.cells());
        assert!(body.iter().zip(garments).all(|(&body, &garment)| (0.0..=body).contains(&garment) && body <= 1.0));
        assert!(garments.iter().any(|&share| share > 0.0 && share < 1.0), "the edge is soft");
        let share = garments.iter().sum::<f32>() / body.iter().sum::<f32>();
        assert!((0.35..0.92).contains(&share), "figure {index} is {share} garment");
        for row in [person.top as usize, person.bottom.ceil() as usize - 1] {
            assert!(garments[row * SIDE..][..SIDE].iter().all(|&share| share == 0.0), "figure {index}, row {row}");
        }
    }
}

#[test]
fn the_side_changes_only_the_resolution() {
    for index in 0..5 {
        let [small, large] = [SIDE, 2 * SIDE].map(|side| photo(0, Split::Train, index, side).objects[0].to_coco());
        assert!(small.iter().zip(large).all(|(small, large)| (small - large / 2.0).abs() < 1.0), "{small:?} {large:?}");
    }
}

#[test]
fn an_impossible_side_is_refused() {
    for side in [0, 4000, usize::MAX] {
        let error = Figures::photo(ViewId { seed: 0, split: Split::Train, index: 0 }, side).unwrap_err();
        assert!(error.to_string().contains(&format!("not {side}")), "{error}");
    }
}

//! The scenes of the Voronoi paper, on the built-in figures and the sample data sets.

use std::path::{Path, PathBuf};

use camouflage_data::*;
use camouflage_metrics::Labelling;
use camouflage_render::{Picture, Size};

const SIDE: usize = 96;

fn sample(layout: &str) -> Option<PathBuf> {
    Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets/samples").join(layout))
}

fn scene(options: PeopleOptions) -> PeopleScene {
    PeopleScene::new(&options, "person", SIDE).unwrap()
}

fn id(index: usize) -> ViewId {
    ViewId { seed: 4, split: Split::Train, index }
}

fn coverage(view: &View) -> f32 {
    view.frame.samples().iter().map(|sample| sample.coverage).sum()
}

fn clean(view: &View) -> Picture {
    Picture::from_tensor(&view.frame.clean_image().unwrap()).unwrap()
}

#[test]
fn tiles_cover_the_garments_at_a_scale_that_follows_the_person() {
    let scene = scene(PeopleOptions { tile_m: 0.85, ..PeopleOptions::default() });
    let mut offsets = Vec::new();
    for index in 0..6 {
        let (view, photo) = (scene.view(id(index), 1).unwrap(), Figures::photo(id(index), SIDE).unwrap());
        let covered: f32 = view.frame.samples().iter().map(|sample| sample.coverage).sum();
        assert!((covered - photo.masks.unwrap().garments.cells().iter().sum::<f32>()).abs() < 0.01);
        let first = view.frame.samples()[0];
        assert!((first.footprint[1].y * view.targets[0].height() - 2.0).abs() < 1e-4);
        offsets.push(first.uv.x - first.footprint[0].x * (first.pixel as usize % SIDE) as f32);
    }
    assert!(offsets.windows(2).all(|pair| (pair[0] - pair[1]).abs() > 1e-3), "{offsets:?}");
}

#[test]
fn draping_changes_only_the_paint() {
    let photos = sample("label-pngs");
    let backgrounds = photos.as_ref().map(|folder| folder.join("photos"));
    for (data, backgrounds) in [(None, None), (photos.clone(), None), (photos, backgrounds)] {
        let options = PeopleOptions { data, backgrounds, ..PeopleOptions::default() };
        let [flat, draped] = [Fit::Flat, Fit::Draped].map(|cloth| scene(PeopleOptions { cloth, ..options.clone() }));
        for (index, per_axis) in [(0, 1), (1, 2), (40, 3)] {
            let [a, b, again] = [&flat, &draped, &draped].map(|scene| scene.view(id(index), per_axis).unwrap());
            let (pictures, covered) = ([&a, &b].map(clean), [&a, &b].map(coverage));
            let values = pictures.each_ref().map(|picture| picture.cells().as_flattened());
            assert!(values[0].iter().zip(values[1]).all(|(a, b)| (a - b).abs() < 1e-5));
            assert!((covered[0] / covered[1] - 1.0).abs() < 1e-3);
            assert_eq!((&a.targets, flat.repeats(id(index))), (&b.targets, draped.repeats(id(index))));
            assert!(b.frame.samples() == again.frame.samples() && b.frame.samples() != a.frame.samples());
            for level in [0f32, 1.0] {
                let colours = candle_core::Tensor::full(level, (b.frame.samples().len(), 3), &candle_core::Device::Cpu);
                let image = Picture::from_tensor(&b.frame.composite(&colours.unwrap()).unwrap()).unwrap();
                assert!(image.cells().as_flattened().iter().all(|value| (-1e-5..1.05).contains(value)));
            }
        }
    }
}

#[test]
fn a_tile_has_its_true_size_on_a_figure_and_footprints_reach_the_next_pixel() {
    let options = PeopleOptions { cloth: Fit::Draped, tile_m: 0.5, ..PeopleOptions::default() };
    let scene = PeopleScene::new(&options, "person", 320).unwrap();
    let median = |mut values: Vec<f32>| {
        values.sort_by(f32::total_cmp);
        values[values.len() / 2]
    };
    for index in 0..4 {
        let View { frame, targets, .. } = scene.view(id(index), 1).unwrap();
        let whole = Vec::from_iter(frame.samples().iter().filter(|sample| sample.coverage == 1.0));
        let tiles_per_pixel = median(whole.iter().map(|sample| sample.footprint[1].norm()).collect());
        let height_m = tiles_per_pixel * targets[0].height() * options.tile_m;
        assert!((1.45..2.3).contains(&height_m), "{height_m}");
        // Neither mirrored nor upside down.
        assert!(median(whole.iter().map(|sample| sample.footprint[0].x).collect()) > 0.0);
        assert!(median(whole.iter().map(|sample| sample.footprint[1].y).collect()) > 0.0);

        let neighbours = whole.windows(2).filter(|pair| pair[1].pixel == pair[0].pixel + 1);
        let misses = neighbours.map(|pair| (pair[1].uv - pair[0].uv - pair[0].footprint[0]).norm());
        assert!(median(misses.collect()) < 0.1 * tiles_per_pixel);
    }
}

#[test]
fn photos_fit_inside_the_camera_which_cannot_step_back() {
    let options = PeopleOptions { data: sample("label-pngs"), ..PeopleOptions::default() };
    let own = scene(options.clone()).view(id(0), 1).unwrap().frame.size();
    let wide = PeopleScene::with_camera(&options, "person", Size { width: 900, height: own.height }).unwrap();
    assert_eq!(wide.view(id(0), 1).unwrap().frame.size(), own);
    assert!(wide.from_afar(2.0).is_none());
}

#[test]
fn a_patch_takes_its_share_of_the_box_and_needs_no_clipping() {
    let scene = scene(PeopleOptions { placement: Some(Placement::Patch), ..PeopleOptions::default() });
    for index in 0..20 {
        let View { frame, targets, .. } = scene.view(id(index), 3).unwrap();
        let side = frame.samples().iter().map(|sample| sample.coverage).sum::<f32>().sqrt();
        // Perspective takes up to a fifth of the side.
        assert!((0.48..0.9).contains(&(side / targets[0].width().min(targets[0].height()))));
        for level in [0f32, 1.0] {
            let colours = candle_core::Tensor::full(level, (frame.samples().len(), 3), &candle_core::Device::Cpu);
            let image = Picture::from_tensor(&frame.composite(&colours.unwrap()).unwrap()).unwrap();
            assert!(image.cells().as_flattened().iter().all(|value| (-1e-5..=1.00001).contains(value)));
        }
    }
}

#[test]
fn another_background_changes_the_surroundings_and_not_the_paint() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.png", "b.png", "c.png"] {
        image::RgbImage::from_pixel(20, 30, [255, 0, 255].into()).save(folder.path().join(name)).unwrap();
    }
    let moved = scene(PeopleOptions { backgrounds: Some(folder.path().into()), ..PeopleOptions::default() });
    let (before, after) = (scene(PeopleOptions::default()).view(id(1), 1).unwrap(), moved.view(id(1), 1).unwrap());
    assert_eq!((clean(&after)[(0, 0)], &after.targets), ([1.0, 0.0, 1.0], &before.targets));
    assert_eq!(after.frame.samples()[0].uv, before.frame.samples()[0].uv);
}

#[test]
fn a_set_without_masks_takes_patches_only() {
    let boxes = PeopleOptions { data: sample("coco"), ..PeopleOptions::default() };
    let patched = scene(boxes.clone());
    assert_eq!((patched.placement(), patched.labelling()), (Placement::Patch, Labelling::Complete));
    assert!(!patched.view(id(0), 1).unwrap().frame.samples().is_empty());

    for (options, expected) in [
        (PeopleOptions { placement: Some(Placement::Garment), ..boxes.clone() }, "no masks"),
        (PeopleOptions { backgrounds: sample("coco"), ..boxes.clone() }, "no masks"),
        (PeopleOptions { shading: true, ..boxes }, "`scene.shading`"),
        (PeopleOptions { tile_m: f32::NAN, ..PeopleOptions::default() }, "a tile must be"),
        (PeopleOptions { garments: vec!["coat".into()], ..PeopleOptions::default() }, "`scene.data`"),
    ] {
        let message = PeopleScene::new(&options, "person", SIDE).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_patch_size_is_its_mean_side_over_the_diagonal_of_the_box() {
    let options =
        PeopleOptions { placement: Some(Placement::Patch), patch_size: Some(0.2), ..PeopleOptions::default() };
    let scene = scene(options.clone());
    let share = |index| {
        let View { frame, targets, .. } = scene.view(id(index), 3).unwrap();
        let side = frame.samples().iter().map(|sample| sample.coverage).sum::<f32>().sqrt();
        side / targets[0].width().hypot(targets[0].height())
    };
    let mean = (0..20).map(share).sum::<f32>() / 20.0;
    assert!((mean - 0.2).abs() < 0.006, "{mean}");
    let refused = PeopleScene::new(&PeopleOptions { patch_size: Some(20.0), ..options }, "person", SIDE);
    assert!(refused.unwrap_err().to_string().contains("`scene.patch_size`"));
}

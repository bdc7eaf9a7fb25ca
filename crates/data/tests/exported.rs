//! An exported car, given as the mesh with no other option, shows the views of its run.

use std::path::Path;

use camouflage_data::{Scene, Split, VehicleOptions, VehicleScene, ViewId};
use camouflage_render::{Filter, Picture, Sampling, Size, read_image};

/// The largest and the mean difference between the two cars' views, when both wear the exported texture.
fn difference_after_export(options: VehicleOptions) -> (f32, f32) {
    let (folder, size) = (tempfile::tempdir().unwrap(), Size::square(512));
    let scene = VehicleScene::new(&options, 160).unwrap();
    let pattern = Picture::from_fn(size, |x, y| [x / 8 % 2, y / 8 % 2, 1].map(|level| level as f32));
    scene.model().export(folder.path(), &pattern.into_tensor().unwrap()).unwrap();
    let options = VehicleOptions { mesh: Some(folder.path().join("model.obj")), ..VehicleOptions::default() };
    let again = VehicleScene::new(&options, 160).unwrap();
    assert!(again.paint_mask(size).unwrap() == scene.paint_mask(size).unwrap());

    let texture = read_image(&folder.path().join("texture.png")).unwrap();
    let pixels = |scene: &VehicleScene, index| -> Vec<f32> {
        let frame = scene.view(ViewId { seed: 1, split: Split::Test, index }, 3).unwrap().frame;
        let colours = Sampling::new(frame.samples(), size, Filter::Area).unwrap().sample(&texture).unwrap();
        frame.composite(&colours).unwrap().flatten_all().unwrap().to_vec1().unwrap()
    };
    let pairs = (0..4).flat_map(|index| pixels(&scene, index).into_iter().zip(pixels(&again, index)));
    let differences: Vec<f32> = pairs.map(|(before, after)| (before - after).abs()).collect();
    (differences.iter().copied().fold(0.0, f32::max), differences.iter().sum::<f32>() / differences.len() as f32)
}

#[test]
fn the_built_in_car_comes_back_bit_for_bit() {
    for paint in [vec![], vec!["paint".into(), "glass".into()]] {
        assert_eq!(difference_after_export(VehicleOptions { paint, ..VehicleOptions::default() }), (0.0, 0.0));
    }
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn real_cars_come_back() {
    let cars = Path::new(&std::env::var("CAMOUFLAGE_TEST_DATA").unwrap()).join("cars");
    let car = |file: &str| VehicleOptions { mesh: Some(cars.join(file)), ..VehicleOptions::default() };
    let paint_faces = Some(cars.join("audi-etron-fca/exterior_face.txt"));
    for options in [
        car("gazebo/hatchback/meshes/hatchback.obj"),
        car("asam-vehicle/vehicle_example.gltf"),
        VehicleOptions { paint_faces, ..car("audi-etron-fca/audi_et_te.obj") },
    ] {
        assert_eq!(difference_after_export(options.clone()), (0.0, 0.0), "{options:?}");
    }
    let paint_mask = Some(cars.join("audi-etron-rauca-e2e/mask.png"));
    let masked = VehicleOptions { paint_mask, ..car("audi-etron-rauca-e2e/pytorch3d_Etron.obj") };
    assert_eq!(difference_after_export(masked), (0.0, 0.0));
}

//! What a scene tells of itself, also from behind a pointer or a wrapper.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use camouflage_data::*;
use camouflage_render::{Picture, Size};
use image::RgbImage;
use tempfile::{TempDir, tempdir};

const SIDE: usize = 32;
const BOARD: &str =
    "mtllib board.mtl\nv 0 0 0\nv 4 0 0\nv 0 1 2\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl paint\nf 1/1 2/2 3/3\n";

/// A car of one triangle, which reads every kind of file that a car can.
fn board() -> (TempDir, VehicleOptions) {
    let folder = tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let texts = [("board.obj", BOARD), ("board.mtl", "newmtl paint\nmap_Kd skin.png"), ("faces.txt", "1")];
    texts.iter().for_each(|(name, text)| fs::write(path(name), text).unwrap());
    for name in ["skin.png", "mask.png", "stray.png"] {
        RgbImage::from_pixel(4, 4, [255; 3].into()).save(path(name)).unwrap();
    }
    let [mesh, paint_mask, paint_faces] = ["board.obj", "mask.png", "faces.txt"].map(|name| Some(path(name)));
    (folder, VehicleOptions { mesh, paint_mask, paint_faces, ..Default::default() })
}

#[test]
fn a_car_lists_its_files_by_setting_and_so_does_its_export() {
    let (folder, options) = board();
    let file = |(setting, name)| Source { setting, path: folder.path().join(name), split: None, is_photo: false };
    let scene = VehicleScene::new(&options, SIDE).unwrap();
    let expected = [
        ("scene.mesh", "board.obj"),
        ("scene.mesh", "board.mtl"),
        ("scene.mesh", "skin.png"),
        ("scene.paint_mask", "mask.png"),
        ("scene.paint_faces", "faces.txt"),
    ];
    assert_eq!(scene.sources(), expected.map(file));

    scene.model().export(folder.path(), &Picture::filled(Size::square(4), [0.5; 3]).into_tensor().unwrap()).unwrap();
    let options = VehicleOptions { mesh: Some(folder.path().join("model.obj")), ..Default::default() };
    let sources = VehicleScene::new(&options, SIDE).unwrap().sources();
    let start = ["model.obj", "model.mtl", "texture.png", "paint-mask.png", "unpainted.obj"];
    assert_eq!(sources[..start.len()], start.map(|name| file(("scene.mesh", name))));
}

#[test]
fn a_cars_origin_follows_its_weather() {
    let (_folder, options) = board();
    let scene = VehicleScene::new(&options, SIDE).unwrap();
    let origin = |weather| {
        Some(Origin {
            options: SceneOptions::Car(VehicleOptions { weather, ..options.clone() }),
            camera: SIDE.into(),
            class: None,
        })
    };
    assert_eq!(scene.origin(), origin(None));
    assert_eq!(scene.in_weathers(Weathers::all()).unwrap().origin(), origin(Some(Weathers::all())));
    assert_eq!(scene.with_weather(Some(Weathers::all())).with_weather(None).origin(), origin(None));
}

#[test]
fn the_origin_of_people_has_the_placement_that_was_decided() {
    let boxes = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets/samples/coco");
    for (data, placement) in [(None, Placement::Garment), (Some(boxes), Placement::Patch)] {
        let class = data.is_some().then(|| "person".into());
        let options = PeopleOptions { data, tile_m: 0.3, ..Default::default() };
        let scene = PeopleScene::new(&options, "person", SIDE).unwrap();
        let options = SceneOptions::People(PeopleOptions { placement: Some(placement), ..options });
        assert_eq!(scene.origin(), Some(Origin { options, camera: SIDE.into(), class }));
        assert!(scene.object().is_none() && scene.in_weathers(Weathers::all()).is_none());
    }
}

/// A car in a street, a car over photos, and figures.
fn movable_scenes(camera: Size) -> [Box<dyn Scene>; 3] {
    let (_folder, options) = board();
    let photos = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets/samples/label-pngs/photos");
    let car = |backgrounds| VehicleScene::with_camera(&VehicleOptions { backgrounds, ..options.clone() }, camera);
    let people = PeopleScene::with_camera(&PeopleOptions::default(), "person", camera);
    [Box::new(car(None).unwrap()), Box::new(car(Some(photos)).unwrap()), Box::new(people.unwrap())]
}

fn test_view(scene: &dyn Scene) -> View {
    scene.view(ViewId { seed: 1, split: Split::Test, index: 6 }, 3).unwrap()
}

#[test]
fn a_longer_picture_shows_more_around_the_same_object() {
    let squares = movable_scenes(Size::square(96)).map(|scene| test_view(&scene));
    for (width, height) in [(160, 96), (96, 160)] {
        let camera = Size { width, height };
        for (scene, square) in movable_scenes(camera).iter().zip(&squares) {
            let view = test_view(scene);
            assert_eq!((view.frame.size(), scene.origin().unwrap().camera, view.pose), (camera, camera, square.pose));
            let (a, b) = (view.targets[0], square.targets[0]);
            let [across, down] = [width, height].map(|side| (side - 96) as f32 / 2.0);
            let gaps = [
                a.left - b.left - across,
                a.right - b.right - across,
                a.top - b.top - down,
                a.bottom - b.bottom - down,
            ];
            assert!(gaps.iter().all(|gap| gap.abs() < 0.5), "{gaps:?}");
        }
    }
    let slit = PeopleScene::with_camera(&PeopleOptions::default(), "person", Size { width: 96, height: 0 });
    assert!(slit.unwrap_err().to_string().contains("from 32 to 2048"));
}

#[test]
fn from_twice_as_far_an_object_is_half_as_large() {
    for scene in movable_scenes(Size::square(128)) {
        let afar = Epochs { scene: &scene, views: NonZeroUsize::MIN }.from_afar(2.0).unwrap();
        let (near, far) = (test_view(&scene), test_view(&afar));
        assert_eq!(far.pose, near.pose.map(|pose| Pose { distance_m: 2.0 * pose.distance_m, ..pose }));
        let ratio = far.targets[0].height() / near.targets[0].height();
        assert!((0.42..0.58).contains(&ratio), "{ratio}");
        assert!(scene.from_afar(2.0).unwrap().origin().is_none());
        assert!([0.0, f32::NAN, 1e9].iter().all(|&factor| scene.from_afar(factor).is_none()));
    }
}

#[test]
fn a_pointer_is_its_scene_and_a_wrapper_has_no_origin() {
    let (_folder, options) = board();
    let car = VehicleScene::new(&options, SIDE).unwrap();
    let boxed: Box<dyn Scene> = Box::new(Arc::new(car.clone()));
    let pointer = &boxed;
    assert_eq!(Scene::origin(&pointer), car.origin());

    let epochs = Epochs { scene: pointer, views: NonZeroUsize::MIN };
    assert_eq!((epochs.origin(), epochs.sources(), epochs.notes()), (None, car.sources(), car.notes()));
    assert!(Arc::ptr_eq(&epochs.object().unwrap(), &car.object().unwrap()));
    assert_eq!(epochs.in_weathers(Weathers::all()).unwrap().distinct_views(Split::Train), Some(1));
}

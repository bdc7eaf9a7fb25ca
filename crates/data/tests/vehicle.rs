//! The vehicle scene through its public interface.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use camouflage_data::{Axis, Scene, Split, VehicleOptions, VehicleScene, View, ViewId};
use camouflage_render::{Filter, Mask, Picture, Sampling, Size};
use image::RgbImage;
use rayon::prelude::*;
use tempfile::tempdir;

const SIDE: usize = 96;
const TEXTURE: Size = Size::square(512);

static BUILT_IN: LazyLock<VehicleScene> =
    LazyLock::new(|| VehicleScene::new(&VehicleOptions::default(), SIDE).unwrap());

fn view(scene: &VehicleScene, split: Split, index: usize, samples_per_axis: usize) -> View {
    scene.view(ViewId { seed: 1, split, index }, samples_per_axis).unwrap()
}

fn clean(view: &View) -> Picture {
    Picture::from_tensor(&view.frame.clean_image().unwrap()).unwrap()
}

#[track_caller]
fn assert_refused(options: &VehicleOptions, phrases: &[&str]) {
    let message = VehicleScene::new(options, SIDE).map(drop).unwrap_err().to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} not all in: {message}");
}

/// Checks each pose of the paper's grid: a valid image, a box around the paint, and samples in K.
fn check_views(scene: &VehicleScene) {
    let mask = scene.paint_mask(TEXTURE).unwrap();
    for index in 0..40 {
        let view = view(scene, Split::Validation, index, 2);
        assert!(clean(&view).cells().as_flattened().iter().all(|value| (0.0..=1.0001).contains(value)));

        let ([target], paint) = (&view.targets[..], view.frame.painted_rect().unwrap()) else { panic!("one target") };
        assert!(target.left.floor() <= paint.left as f32 && paint.right as f32 <= target.right.ceil());
        assert!(target.top.floor() <= paint.top as f32 && paint.bottom as f32 <= target.bottom.ceil());
        let painted: f32 = view.frame.samples().iter().map(|sample| sample.coverage).sum();
        assert!((0.15..0.85).contains(&(painted / target.area())), "view {index}");

        let read = Sampling::new(view.frame.samples(), TEXTURE, Filter::Nearest).unwrap().texels();
        assert!(read.iter().all(|&texel| mask.cells()[texel as usize]), "view {index}");
    }
}

fn share_set(mask: &Mask) -> f32 {
    mask.cells().iter().filter(|&&set| set).count() as f32 / mask.size().area() as f32
}

#[test]
fn the_built_in_car_is_in_view_from_every_pose() {
    check_views(&BUILT_IN);
}

#[test]
fn the_built_in_car_has_a_cars_size_and_an_even_atlas_without_overlap() {
    let (low, high) = BUILT_IN.model().bounds();
    assert!(low.y == 0.0 && (high - low - nalgebra::Vector3::new(4.5, 1.47, 2.1)).norm() < 0.1, "{}", high - low);

    let mesh = BUILT_IN.model().mesh();
    let body: Vec<_> =
        mesh.faces.iter().filter(|face| mesh.materials[face.material as usize].name == "paint").collect();
    let mut uv_total = 0.0;
    for face in body {
        let [a, b, c] = face.pick(&mesh.vertices).map(|vertex| vertex.uv);
        let (uv_area, area) = ((b - a).perp(&(c - a)) / 2.0, mesh.area_vector(face).norm());
        // With v downwards, a face that is not mirrored has a negative area.
        let density = (-uv_area / area).sqrt() / BUILT_IN.texels_per_metre(Size::square(1));
        assert!(area < 1e-5 || (0.75..1.1).contains(&density), "{density}");
        uv_total += uv_area.abs();
    }
    // Overlapping faces would add up to more than the texels they cover.
    let covered = share_set(&BUILT_IN.paint_mask(Size::square(2048)).unwrap());
    assert!((1.0..1.03).contains(&(covered / uv_total)), "{covered} against {uv_total}");
}

#[test]
fn the_built_in_car_has_no_doubled_faces_and_can_lose_a_material() {
    assert_eq!(BUILT_IN.notes().len(), 1, "{:?}", BUILT_IN.notes());
    let (mesh, _) = VehicleOptions { drop: vec!["glass".into()], ..Default::default() }.placed_mesh().unwrap();
    assert_eq!(mesh.material_areas().len() + 1, BUILT_IN.model().mesh().material_areas().len());
}

#[test]
fn views_are_the_same_on_any_thread_and_from_any_instance() {
    let again = VehicleScene::new(&VehicleOptions::default(), SIDE).unwrap();
    let parallel: Vec<_> = (0..12).into_par_iter().map(|index| view(&again, Split::Train, index, 1)).collect();
    for (index, made) in parallel.iter().enumerate().rev() {
        let alone = view(&BUILT_IN, Split::Train, index, 1);
        assert!(made.frame.backdrop() == alone.frame.backdrop() && made.frame.samples() == alone.frame.samples());
    }
}

#[test]
fn seed_split_and_index_change_the_surroundings_and_sampling_does_not() {
    let first_row = |seed, split, index, samples_per_axis| {
        BUILT_IN.view(ViewId { seed, split, index }, samples_per_axis).unwrap().frame.backdrop().cells()[..SIDE]
            .to_vec()
    };
    let reference = first_row(0, Split::Test, 2, 1);
    assert_eq!(reference, first_row(0, Split::Test, 2, 3));
    assert_ne!(reference, first_row(1, Split::Test, 2, 1));
    assert_ne!(reference, first_row(0, Split::Validation, 2, 1));
    assert_ne!(reference, first_row(0, Split::Test, 42, 1));
}

#[test]
fn an_exported_car_comes_back_as_a_users_mesh() {
    let folder = tempdir().unwrap();
    let green = Picture::filled(Size::square(64), [0.0, 1.0, 0.0]).into_tensor().unwrap();
    BUILT_IN.model().export(folder.path(), &green).unwrap();
    let options = VehicleOptions { mesh: Some(folder.path().join("model.obj")), ..Default::default() };
    let reloaded = VehicleScene::new(&options, SIDE).unwrap();

    let [before, after] = [&*BUILT_IN, &reloaded].map(|scene| view(scene, Split::Test, 5, 1));
    assert_eq!(before.targets, after.targets);
    assert_eq!(before.frame.samples().len(), after.frame.samples().len());
    let colour: nalgebra::Vector3<f32> = after.frame.samples().iter().map(|sample| sample.clean_colour).sum();
    assert!(colour.normalize().y > 0.99);
}

#[test]
fn an_exported_car_keeps_a_given_length_and_up_axis() {
    let (first, second) = (tempdir().unwrap(), tempdir().unwrap());
    let grey = Picture::filled(Size::square(64), [0.5; 3]).into_tensor().unwrap();
    let open = |folder: &Path, up, length| {
        let options = VehicleOptions { mesh: Some(folder.join("model.obj")), up, length, ..Default::default() };
        VehicleScene::new(&options, SIDE).unwrap()
    };
    BUILT_IN.model().export(first.path(), &grey).unwrap();
    // On its side it is taller than wide, like a van.
    let van = open(first.path(), Some(Axis::Z), Some(9.0));
    van.model().export(second.path(), &grey).unwrap();
    let [before, after] = [van, open(second.path(), None, None)].map(|scene| scene.model().bounds().1);
    assert!((before - after).norm() < 1e-4 && (after.x - 4.5).abs() < 1e-4 && after.y > 4.0, "{before} and {after}");
}

#[test]
fn an_exported_car_keeps_its_mask() {
    let folder = tempdir().unwrap();
    let mask = folder.path().join("left.png");
    RgbImage::from_fn(64, 64, |x, _| [if x < 30 { 255 } else { 0 }; 3].into()).save(&mask).unwrap();
    let open = |options: VehicleOptions| VehicleScene::new(&options, SIDE).unwrap();
    let masked = open(VehicleOptions { paint_mask: Some(mask), ..Default::default() });
    masked.model().export(folder.path(), &Picture::filled(TEXTURE, [0.5; 3]).into_tensor().unwrap()).unwrap();
    let reloaded = open(VehicleOptions { mesh: Some(folder.path().join("model.obj")), ..Default::default() });
    assert!(reloaded.paint_mask(TEXTURE).unwrap() == masked.paint_mask(TEXTURE).unwrap());
}

#[test]
fn each_split_has_its_own_photos_and_the_car_keeps_its_road() {
    let folder = tempdir().unwrap();
    let options = VehicleOptions { backgrounds: Some(folder.path().into()), ..Default::default() };
    fs::write(folder.path().join("notes.txt"), "not a photo").unwrap();
    for (name, colour) in [("a.png", [255, 0, 0]), ("b.PNG", [0, 255, 0]), ("c.png", [0, 0, 255])] {
        assert_refused(&options, &["need one each"]);
        RgbImage::from_pixel(50, 30, colour.into()).save(folder.path().join(name)).unwrap();
    }
    let scene = VehicleScene::new(&options, SIDE).unwrap();
    for (channel, split) in [Split::Train, Split::Validation, Split::Test].into_iter().enumerate() {
        let views = (0..8).map(|index| view(&scene, split, index, 1));
        for view in views.filter(|view| view.pose.unwrap().distance_m > 9.0) {
            let image = clean(&view);
            assert!((0..3).all(|other| image[(0, 0)][other] == f32::from(other == channel)));
            let under_car = image[(SIDE / 2, view.targets[0].bottom as usize - 1)];
            assert!(under_car.iter().all(|&value| value > 0.0), "{under_car:?}");
        }
    }
    fs::write(folder.path().join("d.jpg"), "not a photo").unwrap();
    assert_refused(&options, &["d.jpg"]);
}

#[test]
fn missing_files_and_impossible_settings_are_named() {
    let absent = || Some(PathBuf::from("no/such/thing"));
    assert_refused(&VehicleOptions { mesh: absent(), ..Default::default() }, &["no/such/thing"]);
    assert_refused(&VehicleOptions { paint_mask: absent(), ..Default::default() }, &["no/such/thing"]);
    assert_refused(&VehicleOptions { backgrounds: absent(), ..Default::default() }, &["no/such/thing"]);
    assert_refused(&VehicleOptions { up: Some(Axis::Z), ..Default::default() }, &["`scene.mesh`"]);
    assert_refused(&VehicleOptions { paint: vec!["velvet".into()], ..Default::default() }, &["`velvet`", "`paint`"]);
    for side in [0, 1_000_000] {
        assert!(VehicleScene::new(&VehicleOptions::default(), side).unwrap_err().to_string().contains("32 to 2048"));
    }
}

fn real_car(file: &str) -> Option<PathBuf> {
    Some(Path::new(&std::env::var_os("CAMOUFLAGE_TEST_DATA").unwrap()).join("cars").join(file))
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn the_audi_stands_upright_and_is_painted_through_its_mask() {
    let options = VehicleOptions {
        mesh: real_car("audi-etron-rauca-e2e/pytorch3d_Etron.obj"),
        paint_mask: real_car("audi-etron-rauca-e2e/mask.png"),
        ..Default::default()
    };
    let scene = VehicleScene::new(&options, SIDE).unwrap();
    let (low, high) = scene.model().bounds();
    assert!((high - low - nalgebra::Vector3::new(4.856, 1.649, 2.033)).norm() < 0.01);
    let given = camouflage_render::read_mask(options.paint_mask.as_ref().unwrap()).unwrap();
    let kept = share_set(&scene.paint_mask(given.size()).unwrap()) / share_set(&given);
    assert!((0.97..=1.0).contains(&kept), "{kept}");
    check_views(&scene);
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn real_cars_that_are_stretched_into_vans_stand_upright() {
    let folder = tempdir().unwrap();
    for file in ["audi-etron-fca/audi_et_te.obj", "gazebo/hatchback/meshes/hatchback.obj"] {
        let stretch = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
            ["v", x, y, z] => format!("v {x} {y} {}\n", 1.7 * z.parse::<f32>().unwrap()),
            _ => format!("{line}\n"),
        };
        let (text, mesh) = (fs::read_to_string(real_car(file).unwrap()).unwrap(), folder.path().join("van.obj"));
        fs::write(&mesh, String::from_iter(text.lines().map(stretch))).unwrap();
        let (van, notes) = VehicleOptions { mesh: Some(mesh), ..Default::default() }.placed_mesh().unwrap();
        assert!(notes.iter().any(|note| note.starts_with("z is up (inferred from the mirror")), "{notes:?}");
        assert!(van.bounds().1.y > 2.0 * van.bounds().1.z);
    }
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn each_real_car_opens_as_it_is() {
    let car = |file: &str| VehicleOptions { mesh: real_car(file), ..Default::default() };
    let audi = || car("audi-etron-fca/audi_et_te.obj");
    let listed = |file: &str| VehicleOptions { paint_faces: real_car(&format!("audi-etron-fca/{file}")), ..audi() };
    for (options, textures, note) in [
        (audi(), 0, "z is up"),
        (listed("exterior_face.txt"), 0, "191.17 units"),
        (listed("das_all_faces.txt"), 0, "4.60 m long"),
        (car("audi-etron-rauca-e2e/pytorch3d_Etron.obj"), 1, "4.86 m long"),
        (car("gazebo/hatchback/meshes/hatchback.obj"), 2, "wheels3.png"),
        (car("asam-vehicle/vehicle_example.gltf"), 1, "y is up (as the file says"),
    ] {
        let (mesh, notes) = options.placed_mesh().unwrap();
        assert_eq!(mesh.materials.iter().filter(|material| material.texture.is_some()).count(), textures);
        assert!(notes.iter().any(|line| line.contains(note)), "{notes:?}");
        let scene = VehicleScene::new(&options, SIDE).unwrap();
        assert!((0..8).any(|index| view(&scene, Split::Train, index, 1).frame.samples().len() > 10), "{options:?}");
    }
}

//! CARLA data sets. The generated frames are ray-cast in CARLA's own conventions, apart from the renderer.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use camouflage_data::{CarlaFolder, Error, Scene, Source, Split, VehicleOptions, VehicleScene, View, ViewId};
use camouflage_render::Size;
use candle_core::{DType, Device, Tensor};
use image::GrayImage;
use nalgebra::{Matrix3, Matrix4x3, Vector3};
use tempfile::{TempDir, tempdir};

type Triple = Vector3<f64>;

const SIDE: usize = 64;
const MASK_SIDE: u32 = 200;
/// A lorry in its own CARLA frame: a bed, and a cab at the front on the right. Its centre is 0.2 m high.
const BOXES: [[[f64; 3]; 2]; 2] = [[[-2.0, -1.0, -0.6], [2.0, 1.0, 0.0]], [[0.8, 0.0, 0.0], [2.0, 1.0, 1.0]]];
/// A metre, in halves of that lorry's length.
const SCALE: f64 = 0.5;
/// Offsets along the world's axes, then pitch, yaw and roll.
const CAMERAS: [[i32; 6]; 4] =
    [[4, 0, 3, -35, 180, 0], [0, -4, 2, -20, 80, 25], [0, 0, 4, -90, 30, 0], [-3, 3, 1, -10, -45, -10]];
const VEHICLE_YAW: f64 = 90.0;

/// Unreal's ahead, right and up.
fn axes(pitch: f64, yaw: f64, roll: f64) -> [Triple; 3] {
    let [(sp, cp), (sy, cy), (sr, cr)] = [pitch, yaw, roll].map(|angle| angle.to_radians().sin_cos());
    [
        Triple::new(cp * cy, cp * sy, sp),
        Triple::new(sr * sp * cy - cr * sy, sr * sp * sy + cr * cy, -sr * cp),
        Triple::new(-(cr * sp * cy + sr * sy), cy * sr - cr * sp * sy, cr * cp),
    ]
}

fn mask(camera: [i32; 6]) -> GrayImage {
    let [x, y, z, pitch, yaw, roll] = camera.map(f64::from);
    let local = |world: Triple| Triple::from(axes(0.0, VEHICLE_YAW, 0.0).map(|axis| axis.dot(&world)));
    let (eye, [ahead, right, up]) = (local(Triple::new(x, y, z)), axes(pitch, yaw, roll).map(local));
    GrayImage::from_fn(MASK_SIDE, MASK_SIDE, |column, row| {
        let [across, down] = [column, row].map(|at| 2.0 * (f64::from(at) + 0.5) / f64::from(MASK_SIDE) - 1.0);
        let ray = ahead + right * across - up * down;
        let hits = |corners: &[[f64; 3]; 2]| {
            let [a, b] = corners.map(|corner| (Triple::from(corner) - eye).component_div(&ray));
            a.inf(&b).max() < a.sup(&b).min()
        };
        [if BOXES.iter().any(hits) { 255 } else { 0 }].into()
    })
}

/// The lorry as a right-handed OBJ file in centimetres with z up. `ahead` is the sign of x at its nose.
fn lorry(ahead: f64) -> String {
    let mut obj = String::new();
    for corners in BOXES {
        for corner in 0..8 {
            let [x, y, z] = [0, 1, 2].map(|axis| 100.0 * corners[corner >> axis & 1][axis]);
            obj += &format!("v {} {} {z}\n", ahead * x, -ahead * y);
        }
        for face in [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]] {
            obj += &format!("f {}\n", face.map(|corner: i32| (corner - 8).to_string()).join(" "));
        }
    }
    obj
}

struct DataSet(TempDir);

impl DataSet {
    /// Frame n is one colour, with n in its blue channel.
    fn new(train: usize, test: usize) -> Self {
        let set = Self(tempdir().unwrap());
        ["train", "test", "masks"].iter().for_each(|name| fs::create_dir(set.path(name)).unwrap());
        fs::write(set.path("lorry.obj"), lorry(1.0)).unwrap();
        fs::write(set.path("train/notes.txt"), "not a frame").unwrap();
        let masks = CAMERAS.map(mask);
        for number in 0..train + test {
            let image = Tensor::new(&[number as u8, 100, 200], &Device::Cpu).unwrap().repeat((40, 40, 1)).unwrap();
            let split = if number < train { "train" } else { "test" };
            set.write_frame(&format!("{split}/data{number}.npz"), image, CAMERAS[number % 4]);
            masks[number % 4].save(set.path(&format!("masks/data{number}.png"))).unwrap();
        }
        set
    }

    fn write_frame(&self, name: &str, image: Tensor, camera: [i32; 6]) {
        let vehicle = Tensor::new(&[[50.0, -7.0, 0.6], [0.0, VEHICLE_YAW, 0.0]], &Device::Cpu).unwrap();
        let camera = Tensor::from_slice(&camera, (2, 3), &Device::Cpu).unwrap();
        Tensor::write_npz(&[("img", image), ("veh_trans", vehicle), ("cam_trans", camera)], self.path(name)).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn options(&self) -> VehicleOptions {
        let (mesh, data) = (Some(self.path("lorry.obj")), Some(self.0.path().into()));
        VehicleOptions { mesh, data, camera_scale: Some(SCALE), ..Default::default() }
    }

    fn open(&self) -> VehicleScene {
        VehicleScene::new(&self.options(), SIDE).unwrap()
    }
}

fn view(scene: &VehicleScene, seed: u64, split: Split, index: usize) -> View {
    scene.view(ViewId { seed, split, index }, 1).unwrap()
}

fn number(view: &View) -> usize {
    (view.frame.backdrop()[(0, 0)][2] * 255.0).round() as usize
}

#[track_caller]
fn assert_refused(options: &VehicleOptions, phrases: &[&str]) {
    let message = VehicleScene::new(options, SIDE).map(drop).unwrap_err().to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} not all in: {message}");
}

#[test]
fn the_render_matches_with_roll_from_straight_above_and_whichever_way_the_mesh_faces() {
    let set = DataSet::new(0, 4);
    for ahead in [1.0, -1.0] {
        fs::write(set.path("lorry.obj"), lorry(ahead)).unwrap();
        let scene = set.open();
        assert!(
            scene.mask_ious().len() == 4 && scene.mask_ious().iter().all(|&iou| iou > 0.995),
            "{:?}",
            scene.mask_ious()
        );
        assert_eq!(scene.notes().iter().any(|note| note.contains("backwards")), ahead < 0.0);
    }
}

#[test]
fn frames_stay_square_inside_a_wide_camera_which_cannot_step_back() {
    let set = DataSet::new(0, 4);
    let scene = VehicleScene::with_camera(&set.options(), Size { width: 100, height: SIDE }).unwrap();
    assert_eq!(view(&scene, 0, Split::Test, 0).frame.size(), Size::square(SIDE));
    assert!(scene.from_afar(2.0).is_none());
}

#[test]
fn a_weather_changes_the_frame_and_the_car_alike() {
    let set = DataSet::new(0, 4);
    let scene = set.open();
    let night = scene.with_weather(Some(camouflage_data::Weather::Night.into()));
    let [day, night] = [&scene, &night].map(|scene| view(scene, 0, Split::Test, 0));
    let gain = |view: &View| view.frame.samples().iter().map(|sample| sample.gain.sum()).sum::<f32>();
    assert_eq!((&day.targets, day.pose), (&night.targets, night.pose));
    assert!(gain(&night) < 0.8 * gain(&day));
    assert!(night.frame.backdrop()[(0, 0)][0] < 0.8 * day.frame.backdrop()[(0, 0)][0]);
}

#[test]
fn a_view_is_its_frame_with_the_masks_box_the_cameras_pose_and_no_second_shadow() {
    let scene = DataSet::new(0, 4);
    let (scene, _files) = (scene.open(), scene);
    for view in (0..4).map(|index| view(&scene, 0, Split::Test, index)) {
        let colour = [200, 100, number(&view)].map(|level| level as f32 / 255.0);
        let car: HashSet<_> = view.frame.samples().iter().map(|sample| sample.pixel as usize).collect();
        assert!((0..SIDE * SIDE).all(|pixel| car.contains(&pixel) || view.frame.backdrop().cells()[pixel] == colour));

        let (target, paint) = (view.targets[0], view.frame.painted_rect().unwrap());
        let edges = [
            (target.left, paint.left),
            (target.top, paint.top),
            (target.right, paint.right),
            (target.bottom, paint.bottom),
        ];
        assert!(edges.iter().all(|&(a, b)| (a - b as f32).abs() < 2.0), "{edges:?}");

        // The lorry heads along the world's y, so the world's x is on its left.
        let expected = [[36.87, 90.0, 5.0], [26.57, 180.0, 4.47], [90.0, 240.0, 4.0], [13.26, 315.0, 4.36]];
        let pose = view.pose.unwrap();
        assert_eq!([pose.elevation.0, pose.azimuth.0, pose.distance_m], expected[number(&view)]);
    }
}

#[test]
fn each_pass_shows_each_frame_of_its_split_once_in_a_new_order() {
    let set = DataSet::new(22, 3);
    let scene = set.open();
    let pass = |seed, split, pass: usize| {
        let count = scene.distinct_views(split).unwrap();
        (pass * count..(pass + 1) * count).map(|index| number(&view(&scene, seed, split, index))).collect::<Vec<_>>()
    };
    for (split, numbers) in [(Split::Train, 0..20), (Split::Validation, 20..22), (Split::Test, 22..25)] {
        let mut shown = pass(1, split, 1);
        shown.sort();
        assert_eq!(shown, numbers.collect::<Vec<_>>());
    }
    assert_eq!(pass(1, Split::Train, 0), pass(1, Split::Train, 0));
    assert_ne!(pass(1, Split::Train, 0), pass(1, Split::Train, 1));
    assert_ne!(pass(1, Split::Train, 0), pass(2, Split::Train, 0));
}

#[test]
fn a_small_set_has_no_validation_and_may_lie_under_phy_attack() {
    let set = DataSet::new(3, 1);
    fs::create_dir(set.path("phy_attack")).unwrap();
    for name in ["train", "test"] {
        fs::rename(set.path(name), set.path("phy_attack").join(name)).unwrap();
    }
    assert!(CarlaFolder::recognises(set.0.path()) && !CarlaFolder::recognises(&set.path("masks")));
    let scene = set.open();
    assert_eq!(
        [Split::Train, Split::Validation, Split::Test].map(|split| scene.distinct_views(split)),
        [3, 0, 1].map(Some)
    );
    let error = scene.view(ViewId { seed: 0, split: Split::Validation, index: 0 }, 1).unwrap_err();
    assert!(error.to_string().contains("at least 10"));
}

#[test]
fn a_wrong_camera_is_refused_with_an_overlay_and_settings_that_work() {
    let set = DataSet::new(2, 2);
    let options = VehicleOptions { camera_scale: Some(0.6), camera_height: Some(0.5), ..set.options() };
    let Err(Error::Mismatch(mismatch)) = VehicleScene::new(&options, SIDE) else { panic!("no mismatch") };
    let message = mismatch.to_string();
    assert!(message.contains(&format!("{:.3}", mismatch.iou)) && message.contains(".npz"), "{message}");
    assert!(mismatch.overlay.pixels().any(|pixel| pixel[0] > 230), "the mask is larger than the render");

    let suggested = |key: &str| message.split(key).nth(1)?.split([' ', ',']).nth(2)?.parse().ok();
    let (camera_scale, camera_height) = (suggested("`scene.camera_scale`"), suggested("`scene.camera_height`"));
    VehicleScene::new(&VehicleOptions { camera_scale, camera_height, ..options }, SIDE).unwrap();
}

#[test]
fn a_frame_whose_car_is_hidden_is_skipped_and_counted_wherever_it_lies() {
    let set = DataSet::new(0, 130);
    let spoil = |number: usize, mask: GrayImage| mask.save(set.path(&format!("masks/data{number}.png"))).unwrap();
    // Of these, the sample from which the heading is found holds the even ones.
    for number in [0, 1, 4, 5] {
        let mut behind_a_wall = mask(CAMERAS[number % 4]);
        let car = Vec::from_iter(behind_a_wall.iter_mut().filter(|level| **level > 0));
        let hidden = if number < 4 { car.len() } else { car.len() / 3 };
        car.into_iter().take(hidden).for_each(|level| *level = 0);
        spoil(number, behind_a_wall);
    }
    spoil(7, mask(CAMERAS[0]));

    let scene = set.open();
    let shown = (0..scene.distinct_views(Split::Test).unwrap()).map(|at| number(&view(&scene, 0, Split::Test, at)));
    assert_eq!(HashSet::<_>::from_iter(shown), (0..130).filter(|at| ![0, 1, 4, 5, 7].contains(at)).collect());
    let notes = scene.notes().join("\n");
    assert!(notes.contains("in part: 4 (data0.npz, data1.npz, data4.npz, ...)"), "{notes}");
    assert!(notes.contains("on the car: 1 (data7.npz)") && notes.contains("125 for testing"), "{notes}");

    let sheet = scene.mask_overlays().unwrap().unwrap();
    let blue = |rows: std::ops::Range<u32>| {
        sheet.enumerate_pixels().filter(|it| rows.contains(&it.1) && it.2[2] > 180).count()
    };
    assert!(blue(384..768) > 5000 && blue(0..384) < 200);
}

#[test]
fn the_matrices_of_a_views_camera_project_the_mesh_onto_its_box() {
    let set = DataSet::new(0, 4);
    let streets = VehicleOptions { data: None, camera_scale: None, ..set.options() };
    for scene in [set.open(), VehicleScene::with_camera(&streets, Size { width: 96, height: 72 }).unwrap()] {
        for index in 0..4 {
            let camera = scene.camera(ViewId { seed: 3, split: Split::Test, index }).unwrap().unwrap();
            let matrix =
                Matrix3::from(camera.intrinsics()).transpose() * Matrix4x3::from(camera.extrinsics()).transpose();
            let pixels = scene.model().mesh().vertices.iter().map(|it| matrix * it.position.to_homogeneous());
            let pixels = Vec::from_iter(pixels.map(|it| it.xy() / it.z));
            let (low, high) = pixels.iter().fold((pixels[0], pixels[0]), |(low, high), it| (low.inf(it), high.sup(it)));
            let (target, size) = (view(&scene, 3, Split::Test, index).targets[0], camera.size());
            let right = high.x.min(size.width as f32);
            let edges = [(low.x.max(0.0), target.left), (low.y.max(0.0), target.top), (right, target.right)];
            assert!(edges.iter().all(|(a, b)| (a - b).abs() < 1.5), "{edges:?}");
        }
    }
}

#[test]
fn bad_frames_and_settings_are_named() {
    let set = DataSet::new(4, 4);
    let options = set.options();
    assert_refused(&VehicleOptions { mesh: None, ..set.options() }, &["`scene.mesh`"]);
    assert_refused(&VehicleOptions { data: None, ..set.options() }, &["`scene.data`"]);
    assert_refused(&VehicleOptions { backgrounds: Some("photos".into()), ..set.options() }, &["not both"]);
    assert_refused(&VehicleOptions { camera_scale: Some(f64::NAN), ..set.options() }, &["camera scale"]);
    assert_refused(&VehicleOptions { length: Some(460.0), ..set.options() }, &["1 to 9 metres"]);
    assert_refused(&VehicleOptions { data: Some(set.path("masks")), ..set.options() }, &["no frames"]);

    for number in [5, 6] {
        mask(CAMERAS[3]).save(set.path(&format!("masks/data{number}.png"))).unwrap();
    }
    assert_refused(&options, &[".npz", "IoU is 0.", "2 of 8"]);
    GrayImage::new(30, 20).save(set.path("masks/data5.png")).unwrap();
    assert_refused(&options, &["data5.png", "square"]);
    set.write_frame("train/data1.npz", Tensor::zeros((8, 8, 3), DType::F32, &Device::Cpu).unwrap(), CAMERAS[0]);
    assert_refused(&options, &["data1.npz", "`img`", "uint8"]);
    fs::write(set.path("train/data1.npz"), "PK").unwrap();
    assert_refused(&options, &["data1.npz", "download it again"]);
    fs::File::create(set.path("train/data1.npz")).unwrap().set_len(65 << 20).unwrap();
    assert_refused(&options, &["data1.npz", "64 MiB"]);
    fs::write(set.path("test/data0.npz"), "").unwrap();
    assert_refused(&options, &["data0.npz", "same name"]);
    fs::remove_file(set.path("masks/data2.png")).unwrap();
    assert_refused(&options, &["data2.npz", "masks/data2.png"]);
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn both_audis_match_each_real_mask() {
    let cars = Path::new(&std::env::var_os("CAMOUFLAGE_TEST_DATA").unwrap()).join("cars");
    for mesh in ["audi-etron-fca/audi_et_te.obj", "audi-etron-rauca-e2e/pytorch3d_Etron.obj"] {
        let options =
            VehicleOptions { mesh: Some(cars.join(mesh)), data: Some(cars.join("carla-fca")), ..Default::default() };
        let scene = VehicleScene::new(&options, SIDE).unwrap();
        println!("{mesh}: {:?}", scene.mask_ious());
        assert!(scene.mask_ious().len() == 6 && scene.mask_ious().iter().all(|&iou| iou >= 0.98));
    }
}

#[test]
fn the_sources_are_the_mesh_and_each_frame_with_its_mask() {
    let set = DataSet::new(10, 1);
    fs::copy(set.path("masks/data0.png"), set.path("masks/spare.png")).unwrap();
    let source = |setting, name: &str, split, is_photo| Source { setting, path: set.path(name), split, is_photo };
    let mut expected = vec![source("scene.mesh", "lorry.obj", None, false)];
    for number in 0..11 {
        let (folder, split) = match number {
            ..9 => ("train", Split::Train),
            9 => ("train", Split::Validation),
            _ => ("test", Split::Test),
        };
        expected.push(source("scene.data", &format!("{folder}/data{number}.npz"), Some(split), true));
        expected.push(source("scene.data", &format!("masks/data{number}.png"), Some(split), false));
    }
    assert_eq!(set.open().sources(), expected);
}

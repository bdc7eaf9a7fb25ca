//! Meshes as people download them, through the command.

mod common;

use std::fs;

use image::RgbImage;
use serde_json::json;

use crate::common::Folder;

const SCORE: &str = "--detector darknet.toml --size 64 --kin truck --eval-views 2";

/// A material, and two corners in metres: along, up and across.
type Block = (&'static str, [f32; 3], [f32; 3]);

/// A van of 5 m that is taller than wide.
fn van() -> Vec<Block> {
    let wheel = |(x, z): (f32, f32)| ("tyre", [x, 0.0, z], [x + 0.7, 0.7, z + 0.3]);
    let wheels = [(-2.0, -1.0), (-2.0, 0.7), (1.3, -1.0), (1.3, 0.7)].map(wheel);
    let body = [("body", [-2.5, 0.3, -0.95], [1.5, 2.6, 0.95]), ("body", [1.5, 0.3, -0.95], [2.5, 1.3, 0.95])];
    [&body[..], &wheels].concat()
}

/// An OBJ file whose x, y and z are these axes of the blocks, away from the origin.
fn obj(blocks: &[Block], axes: [usize; 3]) -> String {
    let mut text = String::new();
    for &(material, low, high) in blocks {
        for corner in 0..8 {
            let [x, y, z] = axes.map(|axis| 7.0 + [low, high][corner >> axis & 1][axis]);
            text += &format!("v {x} {y} {z}\n");
        }
        text += &format!("usemtl {material}\n");
        for face in [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]] {
            text += &format!("f {}\n", face.map(|corner: i32| (corner - 8).to_string()).join(" "));
        }
    }
    text
}

const Y_UP: [usize; 3] = [0, 1, 2];
const Z_UP: [usize; 3] = [2, 0, 1];
const UPRIGHT: &str = "5.00 m long, 2.00 m wide, 2.60 m high";

impl Folder {
    fn with_van(more: &[Block], axes: [usize; 3]) -> Self {
        let folder = Self::new();
        folder.write("car/van.obj", obj(&[&van(), more].concat(), axes));
        folder
    }

    #[track_caller]
    fn shows(&self, flags: &str, phrases: &[&str]) {
        let text = self.run(&format!("inspect car/van.obj {flags}"), 0);
        assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
    }

    #[track_caller]
    fn will_not_train(&self, flags: &str, expected: &str) {
        self.refuses(&format!("vehicle --mesh car/van.obj {SCORE} {flags}"), 1, expected);
    }
}

#[test]
fn a_van_stands_on_its_wheels_and_a_bare_box_is_asked_about() {
    for (axes, up) in [(Y_UP, "y is up"), (Z_UP, "z is up"), ([0, 2, 1], "z is up"), ([1, 2, 0], "x is up")] {
        Folder::with_van(&[], axes).shows("", &[UPRIGHT, up, "symmetry"]);
    }
    let folder = Folder::new();
    folder.write("car/van.obj", obj(&[("body", [0.0; 3], [5.0, 2.6, 2.0])], Y_UP));
    folder.will_not_train("", "give `scene.up` (--up)");
    folder.shows("--up y", &[UPRIGHT]);
}

#[test]
fn a_floor_is_left_out_even_if_it_has_the_cars_material() {
    for (material, axes) in [("ground", Y_UP), ("tyre", Z_UP)] {
        let folder = Folder::with_van(&[(material, [-9.0, -0.1, -9.0], [9.0, 0.0, 9.0])], axes);
        folder.shows("", &[UPRIGHT, &format!("triangles of `{material}` are a floor")]);
    }
}

#[test]
fn a_shadow_sheet_and_a_podium_are_floors_too() {
    for floor in [("tyre", [-2.6, -0.01, -1.5], [2.6, 0.0, 1.5]), ("stage", [-3.0, -0.5, -1.4], [3.0, 0.0, 1.4])] {
        Folder::with_van(&[floor], Y_UP).shows("", &[UPRIGHT, "are a floor"]);
    }
}

#[test]
fn a_file_that_declares_the_wrong_axis_is_asked_about() {
    let folder = Folder::with_van(&[], Y_UP);
    for (axes, is_refused) in [([0, 2, 1], true), (Z_UP, true), (Y_UP, false)] {
        folder.write("van.obj", obj(&van(), axes));
        let mesh = camouflage_render::read_obj(&folder.path("van.obj")).unwrap();
        let corners = mesh.faces.iter().flat_map(|face| face.pick(&mesh.vertices));
        let bytes = Vec::from_iter(corners.flat_map(|it| <[f32; 3]>::from(it.position)).flat_map(f32::to_le_bytes));
        let accessor = json!({"bufferView": 0, "componentType": 5126, "count": bytes.len() / 12, "type": "VEC3"});
        let gltf = json!({
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}], "accessors": [accessor],
            "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
            "buffers": [{"uri": "van.bin", "byteLength": bytes.len()}],
        });
        fs::write(folder.path("van.bin"), bytes).unwrap();
        folder.write("van.gltf", gltf);
        let call = format!("vehicle --mesh van.gltf {SCORE} --views 0 --texture-size 64");
        if is_refused {
            folder.refuses(&call, 1, "would then lie on its side or its end");
        } else {
            folder.run(&call, 0);
        }
    }
}

#[test]
fn props_stop_the_run_until_they_are_dropped() {
    let cone = ("cone", [3.5, 0.0, 0.0], [3.9, 0.6, 0.4]);
    let gantry = ("gantry", [-2.0, 2.6, -0.2], [7.0, 2.8, 0.2]);
    for (prop, problem) in [(cone, "apart from 12 triangles of `cone`"), (gantry, "`gantry` reach far beyond")] {
        let folder = Folder::with_van(&[prop], Y_UP);
        folder.will_not_train("--up y", problem);
        folder.will_not_train("--drop lamp", "no material `lamp`");
        folder.shows(&format!("--drop {}", prop.0), &[UPRIGHT, "12 triangles of", "dropped"]);
        folder.shows("--up y --length 6", &[problem, "painting `body`"]);
    }
}

#[test]
fn a_face_list_keeps_its_numbers_when_a_material_is_dropped() {
    let folder = Folder::new();
    folder.write("car/van.obj", obj(&[vec![("cone", [4.0; 3], [5.0; 3])], van()].concat(), Y_UP));
    folder.write("roof.txt", "1\n19\n20\n");
    folder
        .shows("--drop cone --paint-faces roof.txt", &["painting `body` on the listed faces: 7.60 m² on 2 of the 72"]);
}

#[test]
fn paint_that_no_view_shows_is_an_error() {
    let folder = Folder::with_van(&[("seat", [0.0, 0.5, -0.5], [0.5, 1.2, 0.5])], Y_UP);
    folder.will_not_train("--paint seat", "no view shows the paint region");
    folder.shows("--paint seat --drop body --up y --length 4", &["painting `seat`"]);
}

#[test]
fn a_tile_goes_on_a_car_and_its_texture_on_no_other() {
    let folder = Folder::with_van(&[("ground", [-9.0, 0.0, -9.0], [9.0, 0.0, 9.0])], Y_UP);
    RgbImage::from_fn(2, 2, |x, _| [255 * x as u8, 0, 0].into()).save(folder.path("tile.png")).unwrap();
    folder.run(&format!("evaluate --mesh car/van.obj --pattern tile.png --tile 0.5 {SCORE} --out van"), 0);
    let notes = folder.results("van/darknet").notes.join("\n");
    assert!(notes.contains("repeats every 0.5 m") && notes.contains("are a floor"), "{notes}");
    let red = folder.image("van/texture.png").pixels().filter(|pixel| pixel.0 == [255, 0, 0]).count();
    assert!((0.25..0.55).contains(&(red as f32 / 2048.0 / 2048.0)), "{red}");
    for (again, out) in [("van/darknet", "again"), ("--mesh van/model.obj", "exported")] {
        folder.run(&format!("evaluate {again} {SCORE} --out {out}"), 0);
        assert!(folder.image(&format!("{out}/texture.png")) == folder.image("van/texture.png"), "{again}");
    }

    folder.refuses(&format!("evaluate --texture van/texture.png {SCORE}"), 1, "another mesh or paint region (van.obj)");
    folder.refuses(&format!("evaluate --pattern van/control.png {SCORE}"), 1, "not a tile");
    folder.run(&format!("evaluate --texture tile.png --tile 1 {SCORE} --out saloon"), 0);
    folder.refuses(&format!("evaluate --mesh car/van.obj --texture saloon/control.png {SCORE}"), 1, "another mesh");
}

#[test]
fn a_file_outside_the_model_is_read_only_if_its_folder_is_allowed() {
    let folder = Folder::new();
    folder.write("car/van.obj", format!("mtllib ../private/van.mtl\n{}", obj(&van(), Y_UP)));
    folder.write("private/van.mtl", "newmtl body\nmap_Kd skin.png\n");
    fs::copy(folder.path("picture.png"), folder.path("private/skin.png")).unwrap();
    folder.will_not_train("", "`scene.assets` (--assets)");
    folder.will_not_train("--assets absent", "must be a folder");
    folder.write("any.toml", "training.min_iou = 0.0");
    folder.run(&format!("vehicle --config any.toml --mesh car/van.obj --assets private {SCORE} --views 2 --texture-size 32 --out run"), 0);
    assert!(folder.results("run").notes.iter().any(|note| note.contains("`scene.assets`")));

    folder.run("evaluate run --out again", 0);
    // A run from someone else cannot allow a folder for files that they never had.
    folder.refuses("vehicle --config run/config.toml", 1, "outside its own folder");
    fs::rename(folder.path("run/inputs.json"), folder.path("inputs.json")).unwrap();
    folder.refuses("evaluate run", 1, "outside its own folder");
    fs::rename(folder.path("inputs.json"), folder.path("run/inputs.json")).unwrap();

    // As in a run from before the setting.
    let config = folder.text("run/config.toml");
    folder.write("run/config.toml", config.replace("assets = ", "# "));
    folder.refuses("vehicle --resume run --views 4", 1, "outside its own folder");
    folder.run("vehicle --resume run --views 4 --assets private", 0);
}

#[test]
fn a_run_of_the_first_version_keeps_its_car() {
    let folder = Folder::with_van(&[], Y_UP);
    let scene = "format_version = 1\nprogram_version = '0.1.0'\nscene.mesh = 'car/van.obj'\ntraining.texture_size = 32";
    folder.write("old.toml", scene);
    folder.run(&format!("vehicle --config old.toml {SCORE} --views 0 --out run"), 0);
    folder.run("evaluate run --out again", 0);
    for results in ["run", "again/darknet"] {
        let notes = folder.results(results).notes.join("\n");
        assert!(notes.contains("z is up") && notes.contains("`scene.legacy_mesh`"), "{notes}");
    }
}

#[test]
fn a_mesh_in_another_format_is_refused_by_its_name() {
    let folder = Folder::new();
    folder.write("car.dae", "<?xml version=\"1.0\"?>\n<COLLADA/>");
    folder.refuses("inspect car.dae", 1, "COLLADA files are not read; export the mesh as OBJ, glTF or GLB");
}

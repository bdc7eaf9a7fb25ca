//! OBJ files as people download them: with doubled faces, with holes, and naming files that are not theirs.

use std::fs;
use std::path::PathBuf;

use camouflage_render::*;
use image::{GrayImage, RgbImage, RgbaImage};
use tempfile::{TempDir, tempdir};

use crate::fixtures::*;

const SQUARE: &str = "mtllib look.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n";
const PAINTED: &str = "usemtl paint\nf 1/1 2/2 3/3 4/4\n";

struct Folder(TempDir);

impl Folder {
    fn new(faces: &str, library: &str) -> Self {
        let folder = Self(tempdir().unwrap());
        fs::write(folder.path("inbox/car/car.obj"), format!("{SQUARE}{faces}")).unwrap();
        fs::write(folder.path("inbox/car/look.mtl"), library).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn read(&self) -> Result<MeshFile> {
        read_mesh(&self.path("inbox/car/car.obj"))
    }

    fn model(&self) -> Model {
        Model::new(self.read().unwrap().mesh, Paint::default()).unwrap()
    }
}

fn painted_pixels(model: &Model, eye: [f32; 3]) -> usize {
    render(model, &camera_at(eye), 1).frame.samples().len()
}

#[test]
fn of_two_twins_the_one_that_faces_the_camera_shows() {
    let single = Folder::new(PAINTED, "").model();
    // The second twin is split along the other diagonal.
    for back in ["usemtl back\nf 1 4 3 2\n", "usemtl back\nf 4 3 2 1\n"] {
        for faces in [format!("{back}{PAINTED}"), format!("{PAINTED}{back}")] {
            let model = Folder::new(&faces, "").model();
            for eye in [[0.4, 0.6, 1.5], [3.0, 2.0, 0.7]] {
                assert_eq!(painted_pixels(&model, eye), painted_pixels(&single, eye), "{faces}");
            }
            assert_eq!(painted_pixels(&model, [0.4, 0.6, -1.5]), 0, "{faces}");
            assert!(model.notes().iter().any(|note| note.starts_with("4 triangles lie back to back")));
        }
    }
    assert!(painted_pixels(&single, [0.4, 0.6, -1.5]) > 400, "a face without a twin shows from behind");
}

#[test]
fn twins_that_share_corners_each_get_their_own_normal() {
    let mesh = Folder::new("f 1 2 3 4\nf 4 3 2 1\n", "").read().unwrap().mesh;
    for face in &mesh.faces {
        assert!(face.pick(&mesh.vertices).iter().all(|corner| corner.normal == mesh.area_vector(face).normalize()));
    }
}

#[test]
fn what_an_mtl_file_makes_clear_in_another_way_is_left_out_or_noted() {
    let faces = format!("{PAINTED}usemtl box\nf 1/1 2/2 3/3\n");
    for (statement, left) in
        [("Tr 1", 2), ("d 0.02", 2), ("map_Kd clear.png", 2), ("Tr 0.5", 3), ("map_Kd half.png", 3)]
    {
        let folder = Folder::new(&faces, &format!("newmtl paint\nnewmtl box\n{statement}\n"));
        for (name, level) in [("clear", 0), ("half", 255)] {
            let texture = RgbaImage::from_fn(2, 1, |x, _| [0, 0, 0, level * x as u8].into());
            texture.save(folder.path(&format!("inbox/car/{name}.png"))).unwrap();
        }
        let file = folder.read().unwrap();
        assert_eq!(file.mesh.present_faces().count(), left, "{statement}");
        assert_eq!(file.notes.is_empty(), statement == "Tr 0.5", "{statement}");
    }
    // Where every material has a `Tr` above 0, it may be the opacity.
    let reversed = Folder::new(&faces, "newmtl paint\nTr 1\nnewmtl box\nTr 0.3\n");
    assert_eq!(reversed.read().unwrap().mesh.present_faces().count(), 3);
}

#[test]
fn an_opacity_map_cuts_holes_and_a_face_list_follows_the_pieces() {
    let is_hole = |x: u32, y: u32| (x as f32 - 63.5).hypot(y as f32 - 63.5) < 40.0;
    let level = |x, y| if is_hole(x, y) { 0 } else { 255 };
    for map in ["grey.bmp", "alpha.webp"] {
        let folder = Folder::new(PAINTED, &format!("newmtl paint\nmap_Kd alpha.webp\nmap_d {map}\n"));
        GrayImage::from_fn(128, 128, |x, y| [level(x, y)].into()).save(folder.path("inbox/car/grey.bmp")).unwrap();
        let alpha = RgbaImage::from_fn(128, 128, |x, y| [0, 0, 0, level(x, y)].into());
        alpha.save(folder.path("inbox/car/alpha.webp")).unwrap();
        let file = folder.read().unwrap();
        assert_eq!(file.notes, ["2 triangles of `paint` are cut along its texture's holes"]);
        let left = 1.0 - std::f64::consts::PI * (40.0f64 / 128.0).powi(2);
        assert!((file.mesh.material_areas()[0].1 - left).abs() < 0.005, "{:?}", file.mesh.material_areas());

        let mut unmapped = file.mesh.clone();
        unmapped.vertices.iter_mut().for_each(|vertex| vertex.uv = Uv::zeros());
        let atlas = Model::new(unmapped, Paint::default()).unwrap().notes().pop().unwrap();
        let charts: usize = atlas.split_once(": ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
        assert!(charts < 10, "the pieces fell apart: {atlas}");

        fs::write(folder.path("first.txt"), "1").unwrap();
        let faces = file.read_face_list(&folder.path("first.txt")).unwrap();
        let area: f32 = faces.iter().map(|&face| file.mesh.area_vector(&file.mesh.faces[face as usize]).z).sum();
        assert!((f64::from(area) - left / 2.0).abs() < 0.005, "{area}");
        fs::write(folder.path("third.txt"), "3").unwrap();
        assert_fails_with(file.read_face_list(&folder.path("third.txt")), &["has 2 triangles"]);
    }
}

#[test]
fn a_material_without_opacity_is_left_out_unless_it_is_glass_or_all_there_is() {
    let reach = |name: &str, library: &str| {
        let folder = Folder::new(&format!("{PAINTED}v 9 0 0\nusemtl {name}\nf 1 5 3\n"), library);
        let mesh = folder.read().unwrap().mesh;
        assert_eq!(mesh.faces.len(), 3);
        mesh.bounds().1.x
    };
    assert_eq!(reach("hull", "newmtl hull\nd 0\n"), 1.0);
    assert_eq!(reach("hull", "newmtl hull\nd 0.2\n"), 9.0);
    assert_eq!(reach("RearGlass", "newmtl RearGlass\nd 0\n"), 9.0);
    assert_eq!(reach("hull", "newmtl hull\nd 0\nnewmtl paint\nd 0\n"), 9.0);
}

#[test]
fn blenders_colours_are_linear() {
    for (heading, legacy, red) in [
        ("# Blender 4.2.0 MTL File: 'None'", false, 0.5),
        ("# Blender MTL File", true, 0.214),
        ("# 3ds Max", false, 0.214),
    ] {
        let folder = Folder::new(PAINTED, &format!("{heading}\n\nnewmtl paint\nKd 0.214 0 1\n"));
        let file = MeshReader { legacy, assets: None }.read(&folder.path("inbox/car/car.obj")).unwrap();
        assert!((file.mesh.materials[0].colour - Rgb::new(red, 0.0, 1.0)).norm() < 1e-3, "{heading}");
        assert_eq!(file.notes.len(), usize::from(red == 0.5));
    }
}

#[test]
fn a_byte_order_mark_is_honoured_and_other_encodings_are_named() {
    let folder = Folder::new(PAINTED, "newmtl paint\r\nKd 1 0 0\r\n");
    fs::write(folder.path("inbox/car/faces.txt"), "2\r\n").unwrap();
    let plain = folder.read().unwrap();
    let recode = |name: &str, bytes: fn(u16) -> [u8; 2]| {
        let path = folder.path("inbox/car").join(name);
        let text = format!("\u{feff}{}", fs::read_to_string(&path).unwrap());
        fs::write(&path, Vec::from_iter(text.encode_utf16().flat_map(bytes))).map(|()| path).unwrap()
    };
    recode("car.obj", u16::to_be_bytes);
    let library = recode("look.mtl", u16::to_le_bytes);
    assert_eq!(folder.read().unwrap(), plain);
    assert_eq!(read_face_list(&recode("faces.txt", u16::to_le_bytes), &plain.mesh).unwrap(), [1]);
    fs::write(&library, &fs::read(&library).unwrap()[2..]).unwrap();
    assert_fails_with(folder.read(), &["look.mtl", "UTF-8"]);
}

#[test]
fn only_the_models_own_folders_are_read_unless_another_is_allowed() {
    for (place, is_own) in [
        ("inbox/car/deep/er", true),
        ("inbox/Textures", true),
        ("inbox/materials/textures", true),
        ("inbox", false),
        ("inbox/other", false),
        ("inbox/car/.keys", false),
        ("private", false),
    ] {
        let folder = Folder::new(PAINTED, "");
        let file = folder.path(&format!("{place}/skin.png"));
        RgbImage::new(2, 2).save(&file).unwrap();
        for name in [format!("../../{place}/skin.png"), file.display().to_string()] {
            fs::write(folder.path("inbox/car/look.mtl"), format!("newmtl paint\nmap_Kd {name}\n")).unwrap();
            let reader = MeshReader { assets: (!is_own).then(|| folder.path(place)), legacy: false };
            assert!(reader.read(&folder.path("inbox/car/car.obj")).unwrap().mesh.materials[0].texture.is_some());
            if !is_own {
                assert_fails_with(folder.read(), &["car.obj", "skin.png", "`scene.assets`"]);
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_the_models_folders() {
    for (link, target) in [
        ("inbox/car/skin.png", "private/skin.png"),
        ("inbox/car/textures", "private"),
        ("inbox/textures", "private"),
        ("inbox/car/car.mtl", "private/skin.png"),
    ] {
        let folder = Folder::new(&format!("mtllib lost.mtl\n{PAINTED}"), "newmtl paint\nmap_Kd skin.png\n");
        RgbImage::new(2, 2).save(folder.path("private/skin.png")).unwrap();
        std::os::unix::fs::symlink(folder.path(target), folder.path(link)).unwrap();
        assert_fails_with(folder.read(), &["private/skin.png", "outside"]);
    }

    let (folder, mask) = (Folder::new("", ""), Some(Mask::filled(Size::square(4), true)));
    let model = Model::new(panels(&[("paint", [0.0, 1.0])]), Paint { mask, ..Paint::default() }).unwrap();
    model.export(&folder.path("inbox/car"), &random_tensor(&[4, 4, 3], &mut rng(1))).unwrap();
    fs::rename(folder.path("inbox/car/paint-mask.png"), folder.path("private/mask.png")).unwrap();
    std::os::unix::fs::symlink(folder.path("private/mask.png"), folder.path("inbox/car/paint-mask.png")).unwrap();
    assert_fails_with(Model::open_export(&folder.path("inbox/car/model.obj")), &["private/mask.png", "outside"]);
}

#[test]
fn a_texture_is_refused_on_another_mesh_and_as_a_tile() {
    let (folder, size) = (tempdir().unwrap(), Size::square(8));
    let (path, texture) = (folder.path().join("texture.png"), random_tensor(&[8, 8, 3], &mut rng(1)));
    let model = |u| Model::new(panels(&[("paint", u)]), Paint::default()).unwrap();
    model([0.1, 0.9]).export(folder.path(), &texture).unwrap();
    assert_fails_with(model([0.1, 0.8]).import_texture(&path, size), &["another mesh", "(panels.obj)"]);
    assert_fails_with(read_tile(&path), &["texture.png", "not a tile"]);
    // Another machine may round the same UVs in another way.
    model([0.1, 0.9f32.next_up()]).import_texture(&path, size).unwrap();

    // Without its stamp, the model beside it tells.
    write_png(&path, &texture).unwrap();
    model([0.1, 0.9]).import_texture(&path, size).unwrap();
    assert_fails_with(model([0.1, 0.8]).import_texture(&path, size), &["another mesh"]);
    assert_eq!(Model::doubt_about(&path), None);
    fs::remove_file(folder.path().join("model.obj")).unwrap();
    assert!(Model::doubt_about(&path).unwrap().contains("does not say"));
    assert_fails_with(model([0.0, 0.0]).import_texture(&path, size), &["no UVs", "tile"]);

    write_tile(&path, &to_rgb8(&texture).unwrap()).unwrap();
    assert_eq!(read_tile(&path).unwrap(), to_rgb8(&texture).unwrap());
    assert_fails_with(model([0.1, 0.9]).import_texture(&path, size), &["flat pattern", "tile"]);
}

#[test]
fn the_checksum_of_the_first_version_still_counts() {
    let folder = tempdir().unwrap();
    let (path, model) =
        (folder.path().join("old.png"), Model::new(panels(&[("paint", [0.0; 2])]), <_>::default()).unwrap());
    let corners = model.mesh().faces.iter().flat_map(|face| face.pick(&model.mesh().vertices));
    let bytes = Vec::from_iter(corners.flat_map(|corner| [corner.uv.x, corner.uv.y]).flat_map(f32::to_le_bytes));
    let mut encoder = png::Encoder::new(fs::File::create(&path).unwrap(), 1, 1);
    encoder.add_text_chunk("camouflage atlas".into(), format!("1:{:08x}", crc32fast::hash(&bytes))).unwrap();
    encoder.write_header().unwrap().write_image_data(&[255]).unwrap();
    assert_eq!(values(&model.import_texture(&path, Size::square(8)).unwrap()), [1.0; 3]);
    assert_fails_with(sign().import_texture(&path, Size::square(8)), &["old.png", "another mesh"]);
}

#[test]
fn a_tile_repeats_at_its_width_and_keeps_its_shape() {
    // Twice as wide as high, and white in its top-left quarter.
    let tile = RgbImage::from_fn(8, 4, |x, y| [if x < 4 && y < 2 { 255 } else { 0 }; 3].into());
    let baked = Picture::from_tensor(&sign().bake_tile(Size::square(64), &tile, 0.5).unwrap()).unwrap();
    assert_eq!(baked, Picture::from_fn(baked.size(), |x, y| [f32::from(x % 32 < 16 && y % 16 < 8); 3]));
    assert_fails_with(sign().bake_tile(Size::square(64), &tile, 0.0), &["0.01 to 100"]);
}

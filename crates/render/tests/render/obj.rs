//! OBJ files as exporters write them, and face lists.

use std::fs;
use std::path::Path;

use camouflage_render::*;
use image::RgbImage;
use tempfile::{TempDir, tempdir};

use crate::fixtures::assert_fails_with;

const CORNERS: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n";
const SQUARE: &str = "mtllib parts\\look.mtl\nusemtl paint\nf 1/1 2/2 3/3 -1/-1\n";
const LOOK: &str = "newmtl paint\nKd 0.1 0.2 0.3\nKs 0.25 0.25 0.25\nmap_Kd -bm 1 skin.png\n";

/// A folder with the library and the texture that [`SQUARE`] needs.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempdir().unwrap());
        folder.write("meshes/parts/look.mtl", LOOK);
        folder.texture("meshes/parts/skin.png");
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> std::path::PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn texture(&self, name: &str) {
        RgbImage::new(2, 3).save(self.write(name, "")).unwrap();
    }

    fn read_whole(&self, obj: impl AsRef<[u8]>) -> Result<MeshFile> {
        read_mesh(&self.write("meshes/square.obj", obj))
    }

    fn read(&self, after_corners: &str) -> Result<MeshFile> {
        self.read_whole(format!("{CORNERS}{after_corners}"))
    }
}

#[test]
fn the_files_that_were_read_are_listed_once_each() {
    let folder = Folder::new();
    let more = "newmtl twin\nmap_Kd skin.png\nnewmtl odd\nmap_Kd odd.tga\nnewmtl spare\nmap_Kd spare.png\n";
    folder.write("meshes/parts/look.mtl", format!("{LOOK}{more}"));
    folder.write("meshes/parts/odd.tga", "a format that is not read");
    folder.texture("meshes/parts/spare.png");
    let file = folder.read(&format!("{SQUARE}mtllib parts/look.mtl\nusemtl twin\nf 1 2 3\nusemtl odd\nf 1 2 3\n"));
    let expected = ["meshes/square.obj", "meshes/parts/look.mtl", "meshes/parts/skin.png"];
    assert_eq!(file.unwrap().files, expected.map(|name| folder.0.path().join(name)));
}

#[test]
fn a_square_reads_the_same_however_it_is_spelt() {
    let folder = Folder::new();
    let plain = folder.read(SQUARE).unwrap();
    let MeshFile { mesh, metres_y_up: false, notes, .. } = &plain else { panic!("an OBJ file declares no units") };
    assert_eq!(mesh.faces.iter().map(|face| face.corners).collect::<Vec<_>>(), [[0, 1, 2], [0, 2, 3]]);
    let corner = Vertex { position: Point::new(1.0, 0.0, 0.0), normal: Vector::z(), uv: Uv::new(1.0, 1.0) };
    assert_eq!((mesh.vertices[1], notes.len()), (corner, 0));
    let texture = Some(RgbImage::new(2, 3).into());
    assert_eq!(mesh.materials, [Material { texture, ..Material::plain("paint", [0.1, 0.2, 0.3], 0.25) }]);

    let text = format!("{CORNERS}{SQUARE}");
    assert_eq!(folder.read_whole([b"# caf\xe9 C:\\\n", text.as_bytes()].concat()).unwrap(), plain);
    assert_eq!(folder.read_whole(format!("\u{feff}{text}")).unwrap(), plain);
    for (from, to) in [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " \n\n  "),
        (" ", "\t"),
        ("2/2 ", "2/2 \\\r\n "),
        ("-1/-1", "4/4 # the last"),
        ("v 1 0 0", "v 2 0 0 2"),
        ("vt 1 0", "vt 1"),
        ("f 1/1 2/2 3/3 -1/-1", "vn nan -1.#IND 0\nf 1/1/1 2/2/1 3/3/1 4/4/1"),
        ("f 1/1", "vn 1 0 0\nf 1/1/1"),
        ("parts\\look.mtl", "PARTS/Look.MTL"),
    ] {
        assert_eq!(folder.read_whole(text.replace(from, to)).unwrap(), plain, "{to:?}");
    }
    for (from, to, note) in [
        ("v 1 0 0", "v 1 0 0 0.5 0.5 0.5 1", "vertex colours are ignored: 1"),
        (
            "usemtl paint",
            "usemtl paint\nl 1 2 3\np 1\nf 1 2\ns 1",
            "points, lines and free-form surfaces are ignored: 3",
        ),
        ("parts\\look.mtl", "absent.mtl parts/look.mtl", "the material library `absent.mtl` was not found"),
    ] {
        let noted = MeshFile { notes: vec![note.into()], ..plain.clone() };
        assert_eq!(folder.read_whole(text.replace(from, to)).unwrap(), noted);
    }
}

#[test]
fn faces_without_uvs_leave_the_others_theirs() {
    let mesh = Folder::new().read("f 1 2 3\nf 1/1 3/3 4/4\nf 2/2 3 4/4\n").unwrap().mesh;
    let uvs: Vec<_> = mesh.faces.iter().map(|face| face.pick(&mesh.vertices).map(|vertex| vertex.uv)).collect();
    assert_eq!(uvs, [[Uv::zeros(); 3], [Uv::y(), Uv::x(), Uv::zeros()], [Uv::zeros(); 3]]);
}

#[test]
fn a_concave_polygon_keeps_its_area_and_the_numbers_of_later_faces() {
    let mesh = Folder::new().read("v 0.5 0.75 0\nf 1 5 2 3 4\nusemtl last\nf 1 2 3\n").unwrap().mesh;
    assert_eq!(mesh.faces.iter().map(|face| face.material).collect::<Vec<_>>(), [0, 0, 0, 1]);
    assert_eq!(mesh.faces[..3].iter().map(|face| mesh.area_vector(face).z.abs()).sum::<f32>(), 0.625);
}

#[test]
fn textures_are_found_behind_options_and_wrong_paths() {
    let folder = Folder::new();
    for name in ["meshes/parts/2 Red doors.png", "meshes/textures/tür.png", "materials/textures/wheel.png"] {
        folder.texture(name);
    }
    for (line, moved) in [
        (&b"map_Kd -s 1 1 -clamp on -o 0.5 -mm 0 1 2 red DOORS.png"[..], false),
        (b"map_kd ..\\textures\\t\xfcr.png", false),
        (b"map_Kd C:\\Users\\me\\WHEEL.PNG", true),
        (b"map_Kd model://car/materials/textures/wheel.png", true),
    ] {
        let library = if moved { "meshes/look.mtl" } else { "meshes/parts/look.mtl" };
        folder.write(library, [b"newmtl paint\n", line].concat());
        let file = folder.read(&SQUARE.replace("parts\\look.mtl", &library["meshes/".len()..])).unwrap();
        assert!(file.mesh.materials[0].texture.is_some(), "{:?}", file.notes);
        assert_eq!(file.notes.len(), usize::from(moved || line.starts_with(b"map_Kd -s")));
    }
}

#[test]
fn missing_files_leave_names_plain_colours_and_notes() {
    let folder = Folder::new();
    let file = folder.read("mtllib lost.mtl\nusemtl Material #25\nf 1 2 3\nusemtl\nf 1 3 4\n").unwrap();
    assert_eq!(file.mesh.materials, ["Material #25", "default"].map(|name| Material::plain(name, [0.7; 3], 0.5)));
    assert!(file.notes[0].contains("lost.mtl") && file.notes[1].contains("`Material #25`"), "{:?}", file.notes);
    assert_fails_with(read_obj(&folder.0.path().join("meshes/square.obj")), &["square.obj", "lost.mtl"]);

    folder.write("meshes/parts/skin.tga", "");
    for name in ["lost.png", "skin.tga"] {
        folder.write("meshes/parts/look.mtl", LOOK.replace("skin.png", name));
        let file = folder.read(SQUARE).unwrap();
        assert_eq!(file.mesh.materials, [Material::plain("paint", [0.1, 0.2, 0.3], 0.25)]);
        assert!(file.notes[0].contains(name) && file.notes[0].contains("`paint`"));
    }
}

#[test]
fn a_colour_has_one_number_or_three() {
    let folder = Folder::new();
    let read = |colour: &str| {
        folder.write("meshes/parts/look.mtl", format!("newmtl paint\n{colour}\n"));
        folder.read(SQUARE)
    };
    for grey in ["Kd 0.25", "\tKd 0.25 # dark", "Kd 0.25 0.25 0.25"] {
        assert_eq!(read(grey).unwrap().mesh.materials, [Material::plain("paint", [0.25; 3], 0.5)]);
    }
    for bad in ["Ks 0 0", "Kd", "Kd 0,5 0,5 0,5"] {
        assert_fails_with(read(bad), &["look.mtl", bad]);
    }
}

#[test]
fn broken_and_oversized_meshes_name_the_file_and_the_cause() {
    let folder = Folder::new();
    let polygon = |corners: usize| format!("f{}\n", " 1".repeat(corners));
    for (text, cause) in [
        ("f 1 2 5\n", "does not exist"),
        ("f 1 2 -5\n", "does not exist"),
        ("f 1 \\\n2 3\ng\nf 1 2 3\nv 0,5 0 0\n", "line 13"),
        ("f 1 2 x\n", "line 9"),
        ("l 1 2 3\n", "no faces"),
        ("v nan 0 0\nf 1 2 5\n", "not a number"),
        (&polygon(10_001), "limit is 10000"),
        (&polygon(10_000).repeat(401), "4000000 triangles"),
    ] {
        assert_fails_with(folder.read(text), &["square.obj", cause]);
    }
    folder.write("meshes/parts/skin.png", "not a picture");
    assert_fails_with(folder.read(SQUARE), &["skin.png", "`paint`"]);
    assert_fails_with(read_mesh(&folder.0.path().join("absent.obj")), &["absent.obj"]);
    assert_fails_with(read_mesh(&folder.write("car.FBX", "")), &["car.FBX", "OBJ, glTF or GLB"]);
    let path = folder.write("huge.obj", "");
    fs::File::create(&path).unwrap().set_len(513 << 20).unwrap();
    assert_fails_with(read_mesh(&path), &["513 MiB", "limit"]);
}

#[test]
fn a_face_list_counts_from_one() {
    let folder = Folder::new();
    let mesh = folder.read("f 1 2 3 4\nf 1 2 3\n").unwrap().mesh;
    let read = |text: &str| read_face_list(&folder.write("faces.txt", text), &mesh);
    for text in ["1\n3\n", "\u{feff}# body\r\n3\r\n\r\n1\r\n3", "[1, 3]", "1.000e+00\n3.000e+00\n"] {
        assert_eq!(read(text).unwrap(), [0, 2], "{text:?}");
    }
    for (text, cause) in
        [("0", "from 1"), ("1\n4", "3 triangles"), ("faces\n1", "line 1"), ("1.5", "whole"), ("", "no faces")]
    {
        assert_fails_with(read(text), &["faces.txt", cause]);
    }
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn real_exporters_files_load_if_they_have_faces() {
    let corpus = Path::new(&std::env::var("CAMOUFLAGE_TEST_DATA").unwrap()).join("obj-corpus");
    let folders = ["assimp", "tinyobjloader", "tobj"].map(|name| fs::read_dir(corpus.join(name)).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut loaded = 0;
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "obj")) {
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        let faces = text.lines().map(str::split_whitespace).filter(|words| words.clone().next() == Some("f"));
        match faces.map(|words| words.count().saturating_sub(3)).sum() {
            0 => assert_fails_with(read_mesh(&path), &["no faces"]),
            triangles => {
                let mesh = read_mesh(&path).unwrap().mesh;
                assert_eq!(mesh.faces.len(), triangles, "{}", mesh.name);
                assert!(mesh.vertices.iter().all(|vertex| (vertex.normal.norm() - 1.0).abs() < 1e-3));
                loaded += 1;
            }
        }
    }
    println!("{loaded} files loaded");
    assert!(loaded > 40);
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn real_cars_have_the_vertices_and_fans_that_tobj_gives_unaided() {
    let cars = Path::new(&std::env::var("CAMOUFLAGE_TEST_DATA").unwrap()).join("cars");
    for file in ["audi-etron-fca/audi_et_te.obj", "audi-etron-rauca-e2e/pytorch3d_Etron.obj"] {
        let (mut positions, mut corners) = (Vec::new(), Vec::new());
        for part in tobj::load_obj(cars.join(file), &tobj::GPU_LOAD_OPTIONS).unwrap().0 {
            corners.extend(part.mesh.indices.iter().map(|index| index + positions.len() as u32 / 3));
            positions.extend(part.mesh.positions);
        }
        let mesh = read_mesh(&cars.join(file)).unwrap().mesh;
        assert!(mesh.vertices.iter().flat_map(|vertex| vertex.position.iter()).eq(&positions), "{file}");
        assert!(mesh.faces.iter().flat_map(|face| face.corners).eq(corners), "{file}");
    }
}

//! glTF and GLB files.

use std::fs;
use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use camouflage_render::*;
use image::{ImageFormat, RgbImage};
use rand::Rng;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::fixtures::{assert_fails_with, rng};

fn png() -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_pixel(2, 1, [255, 188, 0].into()).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// A unit square's positions interleaved with its normals, then indices, 8-bit UVs and a picture.
fn buffer() -> Vec<u8> {
    let corners = [[0f32, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(|[x, y]| [x, y, 0.0, 0.0, 0.0, 1.0]);
    let mut bytes: Vec<u8> = corners.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
    bytes.extend([0u16, 1, 3, 2, 0, 3].iter().flat_map(|index| index.to_le_bytes()));
    bytes.extend([0, 255, 255, 255, 0, 0, 255, 0]);
    bytes.extend(png());
    bytes
}

/// One textured triangle strip, with its buffer in a data URI.
fn square() -> Value {
    let view = |start: usize, length: usize| json!({"buffer": 0, "byteOffset": start, "byteLength": length});
    let uri = format!("data:application/octet-stream;base64,{}", STANDARD.encode(buffer()));
    json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "NORMAL": 1, "TEXCOORD_1": 3}, "mode": 5, "material": 0}]}],
        "materials": [{"name": "body", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "texCoord": 1}}}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": 3, "mimeType": "image/png"}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 0, "byteOffset": 12, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5123, "count": 4, "type": "SCALAR"},
            {"bufferView": 2, "componentType": 5121, "normalized": true, "count": 4, "type": "VEC2"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 96, "byteStride": 24}, view(96, 12), view(108, 8), view(116, png().len())],
        "buffers": [{"byteLength": buffer().len(), "uri": uri}],
    })
}

/// The square with each value put at its JSON pointer.
fn edited(edits: &[(&str, Value)]) -> Value {
    let mut file = square();
    for (pointer, value) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        file.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    file
}

fn glb() -> Vec<u8> {
    let chunk = |kind: &[u8], bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), kind, bytes].concat();
    let json = edited(&[("/buffers/0/uri", Value::Null)]).to_string();
    let chunks = [chunk(b"JSON", json.as_bytes()), chunk(b"BIN\0", &buffer())].concat();
    [&b"glTF\x02\0\0\0"[..], &(12 + chunks.len() as u32).to_le_bytes(), &chunks].concat()
}

fn read_bytes(name: &str, bytes: &[u8]) -> Result<MeshFile> {
    let folder = tempdir().unwrap();
    for (name, bytes) in [(name, bytes), ("my data.bin", &buffer()), ("skin.png", &png())] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let file = read_mesh(&folder.path().join(name))?;
    let files = file.files.iter().map(|path| path.strip_prefix(folder.path()).unwrap().into()).collect();
    Ok(MeshFile { mesh: Mesh { name: String::new(), ..file.mesh }, files, ..file })
}

fn read(edits: &[(&str, Value)]) -> Result<MeshFile> {
    read_bytes("car.gltf", edited(edits).to_string().as_bytes())
}

fn areas(mesh: &Mesh) -> Vec<Vector> {
    mesh.faces.iter().map(|face| mesh.area_vector(face)).collect()
}

#[test]
fn embedded_external_and_binary_files_read_the_same() {
    let embedded = read(&[]).unwrap();
    assert!(embedded.metres_y_up && embedded.notes.is_empty());
    assert_eq!(areas(&embedded.mesh), [Vector::z() / 2.0; 2]);
    assert!(embedded.mesh.vertices.iter().all(|it| it.uv == Uv::new(it.position.x, 1.0 - it.position.y)));
    assert_eq!(embedded.mesh.materials[0].texture.as_ref().unwrap().as_raw()[..3], [255, 188, 0]);

    let external = [("/buffers/0/uri", json!("my%20data.bin")), ("/images", json!([{"uri": "SKIN.png"}]))];
    let reading = |files: &[&str]| MeshFile { files: files.iter().map(Into::into).collect(), ..embedded.clone() };
    assert_eq!(embedded, reading(&["car.gltf"]));
    assert_eq!(read(&external).unwrap(), reading(&["car.gltf", "my data.bin", "skin.png"]));
    let inline = json!([{"uri": format!("data:image/png;base64,{}", STANDARD.encode(png()))}]);
    assert_eq!(read(&[("/images", inline), ("/scenes", json!([]))]).unwrap(), embedded);
    assert_eq!(read_bytes("car.GLB", &glb()).unwrap(), reading(&["car.GLB"]));
}

#[test]
fn fans_lists_and_bare_parts_face_the_same_way_and_lines_are_dropped() {
    let part = |mode: u32| json!({"attributes": {"POSITION": 0}, "indices": 2, "mode": mode});
    let mesh = read(&[("/meshes/0/primitives", json!([part(6), part(1), part(4)]))]).unwrap().mesh;
    assert_eq!(areas(&mesh), [Vector::z() / 2.0; 3]);
    assert!(mesh.vertices.iter().all(|vertex| vertex.normal == Vector::z() && vertex.uv == Uv::zeros()));
    assert_eq!((mesh.vertices.len(), mesh.materials[0].name.as_str()), (7, "default"));
}

#[test]
fn a_sparse_accessor_replaces_the_listed_elements() {
    let sparse = json!({
        "count": 2,
        "indices": {"bufferView": 1, "byteOffset": 2, "componentType": 5123},
        "values": {"bufferView": 2, "byteOffset": 4},
    });
    let mesh = read(&[("/accessors/3/sparse", sparse)]).unwrap().mesh;
    let uvs: Vec<_> = mesh.vertices.iter().map(|vertex| vertex.uv).collect();
    assert_eq!(uvs, [Uv::y(), Uv::zeros(), Uv::zeros(), Uv::x()]);
}

#[test]
fn nested_and_mirrored_nodes_keep_faces_and_normals_outward() {
    let half = 0.5f32.sqrt();
    let nodes = json!([
        {"children": [1, 2], "translation": [10, 0, 0], "rotation": [0, half, 0, half]},
        {"mesh": 0, "scale": [2, 1, -3]},
        {"mesh": 0, "matrix": [1, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 5, 0, 1]},
    ]);
    let mesh = read(&[("/nodes", nodes)]).unwrap().mesh;
    assert!((mesh.vertices[1].position - Point::new(10.0, 0.0, -2.0)).norm() < 1e-5);
    assert!((mesh.vertices[5].position - Point::new(11.0, 5.0, -1.0)).norm() < 1e-5);
    assert!((mesh.vertices[0].normal + Vector::x()).norm() < 1e-5);
    for (face, area) in mesh.faces.iter().zip(areas(&mesh)) {
        assert!(face.pick(&mesh.vertices).iter().all(|vertex| (vertex.normal - area.normalize()).norm() < 1e-5));
    }
}

#[test]
fn factors_are_linear_and_glass_shows_a_dark_cabin() {
    let material = |entry: Value| read(&[("/materials", json!([entry]))]).unwrap().mesh.materials.remove(0);
    let tinted = material(
        json!({"pbrMetallicRoughness": {"baseColorFactor": [0.214, 0.5, 1, 0], "baseColorTexture": {"index": 0}}}),
    );
    assert!((tinted.colour - Rgb::new(0.5, 0.735, 1.0)).norm() < 1e-3, "alpha counts only when blending");
    assert_eq!(tinted.texture.unwrap().as_raw()[..3], [127, 137, 0]);
    for glass in [
        json!({"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.02]}}),
        json!({"extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}}}),
    ] {
        let glass = material(glass);
        assert!(glass.colour.max() < 0.25 && glass.gloss > 0.95, "{glass:?}");
    }
}

#[test]
fn a_texture_transform_moves_the_uvs() {
    let transform = json!({"KHR_texture_transform": {"offset": [0.5, 0], "scale": [2, 3], "rotation": std::f32::consts::FRAC_PI_2}});
    let mesh = read(&[("/materials/0/pbrMetallicRoughness/baseColorTexture/extensions", transform)]).unwrap().mesh;
    assert!((mesh.vertices[1].uv - Uv::new(3.5, -2.0)).norm() < 1e-5);
}

#[test]
fn a_missing_image_is_a_note_and_a_missing_buffer_an_error() {
    let file = read(&[("/images", json!([{"uri": "model://car/lost.png"}]))]).unwrap();
    assert!(file.mesh.materials[0].texture.is_none() && file.notes[0].contains("lost.png"));
    assert_fails_with(read(&[("/buffers/0/uri", json!("model://car/lost.bin"))]), &["lost.bin", "never fetched"]);
}

#[test]
fn unsupported_broken_and_exploding_files_are_refused() {
    let doubling: Vec<_> = (1..60).map(|next| json!({"children": [next, next]})).chain([json!({"mesh": 0})]).collect();
    let crowd = json!({"primitives": vec![square()["meshes"][0]["primitives"][0].clone(); 1500]});
    for (edits, cause) in [
        (vec![("/extensionsRequired", json!(["EXT_meshopt_compression"]))], "without meshopt"),
        (vec![("/nodes/0/children", json!([0]))], "own ancestor"),
        (vec![("/nodes", json!(doubling))], "two parents"),
        (
            vec![
                ("/meshes", json!([crowd])),
                ("/nodes", json!(vec![json!({"mesh": 0}); 1500])),
                ("/scenes", json!([])),
            ],
            "4000000",
        ),
        (vec![("/accessors/0/count", json!(u64::MAX))], "4000000"),
        (vec![("/accessors/0/count", json!(5))], "accessor 0"),
        (vec![("/accessors/1/count", json!(3))], "vertex that does not exist"),
        (vec![("/nodes/0/mesh", json!(7))], "mesh 7 does not exist"),
        (vec![("/bufferViews/0/byteLength", json!(9999))], "cut short"),
        (vec![("/nodes/0/scale", json!([0, 0, 0]))], "area"),
    ] {
        assert_fails_with(read(&edits), &["car.gltf", cause]);
    }
    assert_fails_with(read_bytes("car.glb", &glb()[..glb().len() - 9]), &["car.glb", "cut short"]);
}

#[test]
fn a_damaged_file_never_panics() {
    let (rng, whole) = (&mut rng(1), glb());
    let digits: Vec<_> = (0..whole.len()).filter(|&at| whole[at].is_ascii_digit()).collect();
    let damage = |_| {
        let mut bytes = whole.clone();
        bytes[digits[rng.random_range(0..digits.len())]] = rng.random_range(b'0'..=b'9');
        bytes[rng.random_range(whole.len() - buffer().len()..whole.len())] = rng.random();
        read_bytes("car.glb", &bytes)
    };
    assert!((50..450).contains(&(0..500).map(damage).filter(Result::is_ok).count()));
}

#[test]
fn what_the_format_allows_is_read() {
    let pointer = json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/0/scale"}}});
    let animation = json!({"channels": [{"sampler": 0, "target": pointer}], "samplers": [{"input": 0, "output": 0}]});
    for edits in [
        vec![("/scenes", json!([{"nodes": [0]}, {"name": "empty"}]))],
        vec![("/scenes", json!([{}, {"nodes": [0]}])), ("/scene", json!(0))],
        vec![("/animations", json!([animation])), ("/extensionsRequired", json!(["KHR_animation_pointer"]))],
        vec![("/accessors/0/count", json!(4.0))],
        vec![
            ("/textures", json!([{"extensions": {"EXT_texture_webp": {"source": 0}}}])),
            ("/extensionsRequired", json!(["EXT_texture_webp"])),
        ],
    ] {
        assert_eq!(read(&edits).unwrap(), read(&[]).unwrap(), "{edits:?}");
    }
    let text = format!("\u{feff}{}", square());
    let utf_16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(read_bytes("car.gltf", &utf_16).unwrap(), read(&[]).unwrap());
    let two = read(&[("/scenes", json!([{"nodes": [0]}, {"nodes": [0]}]))]).unwrap();
    assert_eq!(two.notes, ["further scenes are ignored: 1"]);
}

#[test]
fn a_textures_alpha_cuts_or_makes_glass_as_the_mode_says() {
    let mut bytes = Cursor::new(Vec::new());
    let bands = image::RgbaImage::from_fn(64, 64, |x, _| [255, 255, 255, [0, 77, 179, 255][x as usize / 16]].into());
    bands.write_to(&mut bytes, ImageFormat::Png).unwrap();
    let image = json!([{"uri": format!("data:image/png;base64,{}", STANDARD.encode(bytes.into_inner()))}]);
    for (mode, cutoff, start, second_band) in
        [("OPAQUE", 0.5, 0.0, 255), ("MASK", 0.5, 0.5, 255), ("MASK", 0.8, 0.75, 255), ("BLEND", 0.5, 0.25, 152)]
    {
        let edits = [("/materials/0/alphaMode", json!(mode)), ("/materials/0/alphaCutoff", json!(cutoff))];
        let mesh = read(&[&edits[..], &[("/images", image.clone())]].concat()).unwrap().mesh;
        assert!((mesh.bounds().0.x - start).abs() < 0.01, "{mode} from {}", mesh.bounds().0);
        assert!((mesh.material_areas()[0].1 as f32 - (1.0 - start)).abs() < 0.01, "{mode}");
        assert_eq!(mesh.materials[0].texture.as_ref().unwrap()[(20, 0)][0], second_band, "{mode}");
    }
    let clear = json!([{"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0]}}]);
    assert_fails_with(read(&[("/materials", clear)]), &["car.gltf", "all of it is transparent"]);
}

#[test]
fn draco_is_unpacked_and_damage_to_it_never_panics() {
    // The square, from Google's encoder.
    let packed = "RFJBQ08CAgEBAAAABAIBAgAAAR//ARH/AREC/wAAAAAAAQAJAwAAAgEDCQIAAQIBAQEAAwMBMAEQAwAogpgAAAAAAP8/AAAAAAAAAAAA\
                  AAAAAAAAAIA/DgEBAQADAwEgASADAPCDpgAAAAAA/w8AAAAAAAAAAAAAAACAPww=";
    let unpack = |bytes: &[u8]| {
        let draco =
            json!({"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0, "TEXCOORD_0": 1}}});
        let accessor = |shape, component, count| json!({"type": shape, "componentType": component, "count": count});
        read(&[
            ("/extensionsRequired", json!(["KHR_draco_mesh_compression"])),
            ("/meshes/0/primitives", json!([{"attributes": {"POSITION": 1}, "indices": 0, "extensions": draco}])),
            ("/accessors", json!([accessor("SCALAR", 5123, 6), accessor("VEC3", 5126, 4)])),
            ("/bufferViews", json!([{"buffer": 0, "byteLength": bytes.len()}])),
            ("/buffers/0/uri", json!(format!("data:;base64,{}", STANDARD.encode(bytes)))),
        ])
    };
    let whole = STANDARD.decode(packed).unwrap();
    let mesh = unpack(&whole).unwrap().mesh;
    assert_eq!(areas(&mesh), [Vector::z() / 2.0; 2]);
    assert!(mesh.vertices.iter().all(|it| it.uv == Uv::new(it.position.x, 1.0 - it.position.y)));
    assert_fails_with(unpack(&whole[..60]), &["car.gltf", "Draco"]);
    let damaged =
        |at: usize| Vec::from_iter((0..).zip(&whole).map(|(place, byte)| if place == at { !byte } else { *byte }));
    assert!((0..whole.len()).filter(|&at| unpack(&damaged(at)).is_err()).count() > 20);
}

//! Images and OBJ files, in and out.

use std::fs;
use std::path::{Path, PathBuf};

use camouflage_render::*;
use image::{GrayImage, LumaA, RgbImage};
use tempfile::tempdir;

use crate::fixtures::*;

const SQUARE: &str = "mtllib parts\\look.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n\
                      usemtl paint\nf 1/1 2/2 3/3 -1/-1\n";
const LOOK: &str = "newmtl paint\nKd 0.1 0.2 0.3\nKs 0.25 0.25 0.25\nmap_Kd -bm 1 skin.png\n";

/// Writes an OBJ file with the library and the texture that [`SQUARE`] needs.
fn write_model(folder: &Path, obj: &[u8]) -> PathBuf {
    fs::create_dir_all(folder.join("parts")).unwrap();
    fs::write(folder.join("parts/look.mtl"), LOOK).unwrap();
    RgbImage::new(2, 3).save(folder.join("parts/skin.png")).unwrap();
    fs::write(folder.join("square.obj"), obj).unwrap();
    folder.join("square.obj")
}

#[test]
fn an_obj_file_reads_the_same_with_a_bom_crlf_or_latin_1() {
    let folder = tempdir().unwrap();
    let read = |obj: &[u8]| read_obj(&write_model(folder.path(), obj)).unwrap();
    let mesh = read(SQUARE.as_bytes());
    assert_eq!(mesh.faces.iter().map(|face| face.corners).collect::<Vec<_>>(), [[0, 1, 2], [0, 2, 3]]);
    assert_eq!(
        mesh.vertices[1],
        Vertex { position: Point::new(1.0, 0.0, 0.0), normal: Vector::z(), uv: Uv::new(1.0, 1.0) }
    );
    let texture = Some(RgbImage::new(2, 3).into());
    assert_eq!(mesh.materials, [Material { texture, ..Material::plain("paint", [0.1, 0.2, 0.3], 0.25) }]);

    assert_eq!(read(format!("\u{feff}{SQUARE}").as_bytes()), mesh);
    assert_eq!(read(SQUARE.replace('\n', "\r\n").as_bytes()), mesh);
    assert_eq!(read(SQUARE.replace('\n', "\r").as_bytes()), mesh);
    assert_eq!(read(&[b"# caf\xe9\n", SQUARE.as_bytes()].concat()), mesh);
}

#[test]
fn a_colour_has_one_number_or_three() {
    let folder = tempdir().unwrap();
    let path = write_model(folder.path(), SQUARE.as_bytes());
    let read = |colour: &str| {
        fs::write(folder.path().join("parts/look.mtl"), format!("newmtl paint\n{colour}\n")).unwrap();
        read_obj(&path)
    };
    for grey in ["Kd 0.25", "\tKd 0.25 # dark", "Kd 0.25 0.25 0.25"] {
        assert_eq!(read(grey).unwrap().materials, [Material::plain("paint", [0.25; 3], 0.5)]);
    }
    for short in ["Ks 0 0", "Ka"] {
        assert_fails_with(read(short), &["look.mtl", short]);
    }
}

#[test]
fn missing_broken_and_oversized_meshes_name_the_file() {
    let folder = tempdir().unwrap();
    let read = |obj: &str| read_obj(&write_model(folder.path(), obj.as_bytes()));
    assert_fails_with(read_obj(&folder.path().join("absent.obj")), &["absent.obj"]);
    assert_fails_with(read("v 0 0 0\nf 1 2 3\n"), &["square.obj", "not a valid OBJ"]);
    assert_fails_with(read("v 0 0 0\nv 1 1 1\nl 1 2\n"), &["square.obj", "no faces"]);
    assert_fails_with(read(&SQUARE.replace("v 1 0 0", "v nan 0 0")), &["square.obj", "not a number"]);
    assert_fails_with(read(&SQUARE.replace("look", "lost")), &["square.obj", "lost.mtl"]);

    let path = write_model(folder.path(), SQUARE.as_bytes());
    fs::remove_file(folder.path().join("parts/skin.png")).unwrap();
    assert_fails_with(read_obj(&path), &["skin.png", "`paint`"]);
    fs::File::create(&path).unwrap().set_len(513 << 20).unwrap();
    assert_fails_with(read_obj(&path), &["513 MiB", "limit"]);
}

#[test]
fn an_exported_model_reads_back_and_looks_the_same() {
    let (folder, rng) = (tempdir().unwrap(), &mut rng(1));
    let mut mesh = panels(&[("body", [0.0, 1.0]), ("decal", [0.0, 1.0]), ("trim", [0.0, 0.0])]);
    for material in &mut mesh.materials[..2] {
        material.texture = Some(to_rgb8(&random_tensor(&[16, 16, 3], rng)).unwrap().into());
    }
    // The pattern stays clear of the mask's edge, across which a viewer filters and a frame does not.
    let base = Picture::from(&**mesh.materials[0].texture.as_ref().unwrap());
    let pattern =
        Picture::from_fn(base.size(), |x, y| if x.min(y) > 0 && x + y < 9 { [1.0, 0.0, 1.0] } else { base[(x, y)] });
    let mask = Some(Mask::from_fn(base.size(), |x, y| x + y < 12));
    let model = Model::new(mesh, Paint { mask, ..Paint::default() }).unwrap();
    model.export(folder.path(), &pattern.into_tensor().unwrap()).unwrap();

    let texture = read_image(&folder.path().join("texture.png")).unwrap();
    let reloaded = Model::new(read_obj(&folder.path().join("model.obj")).unwrap(), Paint::default()).unwrap();
    let camera = camera_at([-0.6, 0.7, 1.5]);
    let (before, after) = (render(&model, &camera, 2).frame, render(&reloaded, &camera, 2).frame);
    let image = paint(&before, &texture, Filter::Bilinear);
    assert!(largest_difference(&image, &before.clean_image().unwrap()) > 0.2);
    assert!(largest_difference(&image, &after.clean_image().unwrap()) < 1e-4);
    assert_fails_with(model.export(&folder.path().join("absent"), &texture), &["cannot write", "texture.png"]);
}

#[test]
fn a_png_holds_a_texture_to_within_half_a_level() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("texture.png");
    let texture = random_tensor(&[5, 7, 3], &mut rng(2)).affine(1.2, -0.1).unwrap();
    write_png(&path, &texture).unwrap();
    assert!(largest_difference(&read_image(&path).unwrap(), &texture.clamp(0f32, 1f32).unwrap()) <= 0.5001 / 255.0);
}

#[test]
fn a_mask_is_set_where_it_is_light_and_opaque() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("mask.png");
    let pixels = [[255u8, 255], [20, 255], [255, 0], [200, 200]];
    image::ImageBuffer::from_fn(4, 1, |x, _| LumaA(pixels[x as usize])).save(&path).unwrap();
    assert_eq!(read_mask(&path).unwrap().cells(), [true, false, false, true]);
}

#[test]
fn missing_broken_and_oversized_images_name_the_file() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("photo.png");
    assert_fails_with(read_image(&path), &["photo.png"]);
    GrayImage::new(20_000, 1).save(&path).unwrap();
    assert_fails_with(check_image(&path), &["photo.png", "16384"]);
    write_png(&path, &random_tensor(&[20, 20, 3], &mut rng(3))).unwrap();
    fs::write(&path, &fs::read(&path).unwrap()[..300]).unwrap();
    assert_fails_with(read_mask(&path), &["photo.png"]);
}

#[test]
fn a_jpeg_may_have_a_trailer_but_may_not_be_cut_short() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("photo.jpg");
    to_rgb8(&random_tensor(&[64, 64, 3], &mut rng(4))).unwrap().save(&path).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes.extend([0xff, 0xda, 1, 2]);
    fs::write(&path, &bytes).unwrap();
    assert_eq!(read_rgb8(&path).unwrap().dimensions(), (64, 64));
    fs::write(&path, &bytes[..bytes.len() - 500]).unwrap();
    assert_fails_with(read_rgb8(&path), &["photo.jpg", "cut short"]);
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn real_exporters_files_load_or_say_why_not() {
    let corpus = Path::new(&std::env::var("CAMOUFLAGE_TEST_DATA").unwrap()).join("obj-corpus");
    let refused = [
        ("point_cloud", "no faces"),
        ("empty_mat", "not a valid OBJ"),
        ("cube_mtllib_after_g", "material library"),
        ("mtl filename with whitespace issue46", "material library"),
        ("mtllib-multiple-files-issue-112", "material library"),
    ];
    let folders = ["assimp", "tinyobjloader", "tobj"].map(|name| fs::read_dir(corpus.join(name)).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "obj")) {
        match (refused.iter().find(|(stem, _)| path.file_stem().unwrap() == *stem), read_obj(&path)) {
            (Some((_, reason)), result) => assert_fails_with(result, &[reason]),
            // The corpus leaves out some of the textures that its files name.
            (None, Err(Error::Read { path: texture, reason })) if reason.contains("texture of") => {
                assert!(!texture.exists())
            }
            (None, result) => {
                assert!(result.unwrap().vertices.iter().all(|vertex| (vertex.normal.norm() - 1.0).abs() < 1e-3))
            }
        }
    }
    assert_eq!(read_obj(&corpus.join("tinyobjloader/cube.obj")).unwrap().faces.len(), 12);
}

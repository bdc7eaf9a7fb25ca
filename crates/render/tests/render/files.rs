//! Images, and a model on its way out and in again.

use std::fs;

use camouflage_render::*;
use image::{GrayImage, LumaA};
use tempfile::tempdir;

use crate::fixtures::*;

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
fn what_a_mask_leaves_bare_comes_back_bit_for_bit() {
    // The second region overlaps itself, and so gets a new atlas.
    for materials in [vec!["body".to_owned()], vec!["body".to_owned(), "decal".to_owned()]] {
        let rng = &mut rng(3);
        let mut mesh = panels(&[("body", [0.0, 1.0]), ("decal", [0.0, 1.0]), ("trim", [0.0, 0.0])]);
        for material in &mut mesh.materials[..2] {
            material.texture = Some(to_rgb8(&random_tensor(&[64, 64, 3], rng)).unwrap().into());
        }
        let mask = Some(Mask::from_fn(Size::square(16), |x, y| x + y < 12));
        let mut model = Model::new(mesh, Paint { materials, mask, faces: None }).unwrap();
        let texture = random_tensor(&[8, 8, 3], rng);
        let camera = camera_at([-0.6, 0.7, 1.5]);
        let image = |model: &Model| paint(&render(model, &camera, 2).frame, &texture, Filter::Bilinear);
        let before = image(&model);
        // An export of an export keeps them too.
        for _ in 0..2 {
            let folder = tempdir().unwrap();
            model.export(folder.path(), &texture).unwrap();
            model = Model::open_export(&folder.path().join("model.obj")).unwrap().unwrap();
            assert_eq!(largest_difference(&before, &image(&model)), 0.0);
        }
    }
}

#[test]
fn an_opened_export_lists_its_files() {
    let (folder, rng) = (tempdir().unwrap(), &mut rng(5));
    let mut mesh = panels(&[("body", [0.0, 1.0]), ("decal", [0.0, 1.0])]);
    mesh.materials[1].texture = Some(to_rgb8(&random_tensor(&[4, 4, 3], rng)).unwrap().into());
    let mask = Some(Mask::from_fn(Size::square(16), |x, y| x + y < 12));
    let model = Model::new(mesh, Paint { mask, ..Paint::default() }).unwrap();
    assert!(model.files().is_empty());
    model.export(folder.path(), &random_tensor(&[8, 8, 3], rng)).unwrap();
    let mut written = Vec::from_iter(fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().path()));
    fs::write(folder.path().join("README"), "a stray file").unwrap();

    let mut listed = Model::open_export(&folder.path().join("model.obj")).unwrap().unwrap().files().to_vec();
    written.sort();
    listed.sort();
    assert_eq!((listed.len(), listed), (8, written));
}

#[test]
fn a_single_texture_is_written_as_an_export_writes_it_and_reads_back() {
    // The second mesh has no UVs, and so gets a new atlas.
    for u in [[0.1, 0.6], [0.0, 0.0]] {
        let (folder, texture) = (tempdir().unwrap(), random_tensor(&[32, 32, 3], &mut rng(6)));
        let model = Model::new(panels(&[("paint", u)]), Paint::default()).unwrap();
        let path = folder.path().join("control.png");
        model.export_texture(&path, &texture).unwrap();
        model.export(folder.path(), &texture).unwrap();
        assert_eq!(fs::read(&path).unwrap(), fs::read(folder.path().join("texture.png")).unwrap());
        let imported = model.import_texture(&path, Size::square(8)).unwrap();
        assert_eq!(to_rgb8(&imported).unwrap(), to_rgb8(&model.bake(&texture).unwrap()).unwrap());
    }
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

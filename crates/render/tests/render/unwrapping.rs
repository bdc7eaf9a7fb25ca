//! New atlases, and the textures and files that go into and come out of them.

use std::f32::consts::{PI, TAU};
use std::fs;
use std::path::Path;

use camouflage_render::*;
use candle_core::Tensor;
use image::RgbImage;
use tempfile::tempdir;

use crate::fixtures::*;

/// A ball around (0.5, 0.5, 0) with a smooth texture. If `is_mirrored`, its halves share their UVs.
pub fn ball(rings: u32, is_mirrored: bool) -> Mesh {
    let skin = RgbImage::from_fn(64, 64, |x, y| [4 * x as u8, 4 * y as u8, 90].into());
    let material = Material { texture: Some(skin.into()), ..Material::plain("body", [1.0; 3], 0.3) };
    let mut mesh = Mesh { name: "ball.obj".into(), materials: vec![material], ..Mesh::default() };
    for (ring, step) in (0..=rings).flat_map(|ring| (0..=rings).map(move |step| (ring, step))) {
        let (u, v) = (step as f32 / rings as f32, 0.05 + 0.9 * ring as f32 / rings as f32);
        let ((sin, cos), (radius, height)) = ((TAU * u.fract()).sin_cos(), (PI * v).sin_cos());
        let normal = Vector::new(radius * sin, height, radius * cos);
        let uv = Uv::new(0.1 + 0.8 * if is_mirrored { (2.0 * u - 1.0).abs() } else { u }, v);
        mesh.vertices.push(Vertex { position: Point::new(0.5, 0.5, 0.0) + normal / 2.0, normal, uv });
        if ring < rings && step < rings {
            let (at, below) = (ring * (rings + 1) + step, (ring + 1) * (rings + 1) + step);
            mesh.faces
                .extend([[at, below, at + 1], [at + 1, below, below + 1]].map(|corners| Face { corners, material: 0 }));
        }
    }
    mesh
}

fn stripe() -> Paint {
    Paint { mask: Some(Mask::from_fn(Size::square(50), |x, y| x > 20 && y < 20)), ..Paint::default() }
}

fn view(model: &Model) -> Frame {
    render(model, &camera_at([0.9, 0.9, 1.3]), 3).frame
}

fn mean_difference(a: &Tensor, b: &Tensor) -> f32 {
    (a - b).unwrap().abs().unwrap().mean_all().unwrap().to_scalar().unwrap()
}

/// Each face's area in the texture, which is negative if it is mirrored there, over that on the surface.
fn densities(model: &Model) -> Vec<f32> {
    let (mesh, mean) = (model.mesh(), model.texels_per_metre(Size::square(1)));
    let density = |face: &Face| {
        let [a, b, c] = face.pick(&mesh.vertices);
        (c.uv - a.uv).perp(&(b.uv - a.uv)) / 2.0 / mesh.area_vector(face).dot(&a.normal) / (mean * mean)
    };
    mesh.faces.iter().map(density).collect()
}

#[test]
fn a_new_atlas_is_even_unmirrored_and_without_overlap() {
    let mut inside_out = ball(16, true);
    inside_out.faces.iter_mut().skip(200).for_each(|face| face.corners.swap(0, 1));
    let mut two_sided = ball(16, true);
    two_sided.faces.extend(two_sided.faces.clone());
    // The last is large enough to be flattened by projection.
    for mesh in [ball(16, true), inside_out, two_sided, ball(160, true)] {
        let model = Model::new(mesh.clone(), Paint::default()).unwrap();
        let densities = densities(&model);
        assert!(densities.iter().all(|density| (0.66..1.5).contains(density)), "{:?}", model.notes());
        let corners = |mesh: &Mesh| -> Vec<_> {
            mesh.faces.iter().map(|face| face.pick(&mesh.vertices).map(|vertex| vertex.position)).collect()
        };
        assert_eq!(corners(model.mesh()), corners(&mesh));
        assert!(model.texels_per_metre(Size::square(1)).powi(2) * mesh.material_areas()[0].1 as f32 > 0.5);

        let again = Model::new(model.mesh().clone(), Paint::default()).unwrap().notes();
        assert!(!again.iter().any(|note| note.contains("UVs")), "{again:?}");
    }
}

#[test]
fn a_new_atlas_is_the_same_on_any_number_of_threads() {
    let unwrapped = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Model::new(ball(20, true), Paint::default()).unwrap().mesh().clone())
    };
    assert_eq!(unwrapped(1), unwrapped(3));
}

#[test]
fn unwrapping_keeps_the_clean_look_and_the_masked_surface() {
    let (mesh, paint) = (ball(16, true), stripe());
    let (model, mask) = (Model::new(mesh.clone(), paint.clone()).unwrap(), paint.mask.unwrap());
    let one_face = Model::new(mesh.clone(), Paint { faces: Some(vec![0]), ..Paint::default() }).unwrap();
    assert!(model.notes()[1].contains("new atlas") && one_face.notes().len() == 1);
    assert!(largest_difference(&view(&model).clean_image().unwrap(), &view(&one_face).clean_image().unwrap()) < 1e-5);

    let is_inside = |sample: &&PaintedSample| {
        let corners = mesh.faces[sample.face as usize].pick(&mesh.vertices);
        let uv: Uv = corners.iter().zip(sample.barycentrics).map(|(corner, weight)| corner.uv * weight).sum();
        mask[((uv.x * 50.0) as usize, (uv.y * 50.0) as usize)]
    };
    let whole = view(&Model::new(mesh.clone(), Paint::default()).unwrap());
    let (wanted, masked) = (whole.samples().iter().filter(is_inside).count(), view(&model));
    let right = masked.samples().iter().filter(is_inside).count();
    assert!(wanted > 1000 && 2 * wanted < 3 * whole.samples().len() / 2);
    assert!(wanted.max(masked.samples().len()) - right < wanted / 200, "{right} of {wanted}");
}

#[test]
fn an_export_opens_as_the_model_that_it_was() {
    let listed =
        Paint { faces: Some((0..512).filter(|face| face % 32 < 5 || face % 32 > 26).collect()), ..Paint::default() };
    for is_mirrored in [false, true] {
        for region in [Paint::default(), listed.clone(), stripe()] {
            let (folder, is_masked) = (tempdir().unwrap(), region.mask.is_some());
            let model = Model::new(ball(16, is_mirrored), region).unwrap();
            let pattern =
                Picture::from_fn(Size::square(256), |x, y| [x / 8 % 2, y / 8 % 2, 1].map(|level| level as f32));
            model.export(folder.path(), &pattern.into_tensor().unwrap()).unwrap();
            let reopened = Model::open_export(&folder.path().join("model.obj")).unwrap().unwrap();
            let texture = reopened.import_texture(&folder.path().join("texture.png"), Size::square(8)).unwrap();

            assert_eq!(reopened.bounds(), model.bounds());
            assert_eq!(reopened.paint_mask(Size::square(99)).unwrap(), model.paint_mask(Size::square(99)).unwrap());
            let (before, after) = (view(&model), view(&reopened));
            let painted = |frame: &Frame| paint(frame, &texture, Filter::Area);
            let unclean = |frame: &Frame| -> Vec<_> {
                frame.samples().iter().map(|sample| PaintedSample { clean_colour: Rgb::zeros(), ..*sample }).collect()
            };
            assert!(unclean(&before) == unclean(&after));
            if is_masked {
                // What the mask leaves of a painted face now takes its colour from texture.png.
                assert!(mean_difference(&painted(&before), &painted(&after)) < 1e-3);
            } else {
                assert!(values(&painted(&before)) == values(&painted(&after)));
            }
            let smooth = paint(&before, &texture, Filter::Bilinear);
            assert!(mean_difference(&smooth, &after.clean_image().unwrap()) < if is_masked { 1e-3 } else { 1e-6 });
            assert!(mean_difference(&smooth, &before.clean_image().unwrap()) > 0.01);
        }
    }
}

#[test]
fn names_stay_single_distinct_words_and_other_files_are_no_exports() {
    let folder = tempdir().unwrap();
    let names = ["a b\nmap_Kd other.png #", "painted_x", "x", "", "lack-grün"];
    let mesh = panels(&names.map(|name| (name, [0.0, 1.0])));
    let model = Model::new(mesh, Paint { materials: vec!["x".into(), "".into()], ..Paint::default() }).unwrap();
    model.export(folder.path(), &random_tensor(&[8, 8, 3], &mut rng(1))).unwrap();
    let path = folder.path().join("model.obj");
    let reopened = Model::open_export(&path).unwrap().unwrap();
    let names: Vec<_> = reopened.mesh().materials.iter().map(|material| material.name.as_str()).collect();
    assert_eq!(names, ["a_b_map_Kd_other.png__", "x", "painted_x", "painted_unnamed", "lack-grün"]);

    let text = fs::read_to_string(&path).unwrap();
    let open = |text: &str| fs::write(&path, text).map(|()| Model::open_export(&path)).unwrap();
    assert_eq!(open(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap().unwrap().mesh(), reopened.mesh());
    assert_fails_with(open(&text.replace("format 1", "format 2")), &["model.obj", "format 2"]);
    assert_fails_with(open(&format!("{text}f 1 2 3\n")), &["model.obj", "edited"]);
    assert!(open(text.split_once('\n').unwrap().1).unwrap().is_none());
}

#[test]
fn an_image_is_imported_from_the_uv_space_that_it_is_in() {
    let (folder, size) = (tempdir().unwrap(), Size::square(200));
    let (theirs, ours) = (folder.path().join("theirs.png"), folder.path().join("texture.png"));
    ball(4, false).materials[0].texture.as_ref().unwrap().save(&theirs).unwrap();
    let [kept, unwrapped] = [false, true].map(|mirrored| Model::new(ball(16, mirrored), Paint::default()).unwrap());
    assert_eq!(values(&kept.import_texture(&theirs, size).unwrap()), values(&read_image(&theirs).unwrap()));

    let (texture, frame) = (unwrapped.import_texture(&theirs, size).unwrap(), view(&unwrapped));
    assert_eq!(Size::of(&texture).unwrap(), size);
    assert!(largest_difference(&paint(&frame, &texture, Filter::Bilinear), &frame.clean_image().unwrap()) < 0.01);

    unwrapped.export(folder.path(), &texture).unwrap();
    assert_eq!(values(&unwrapped.import_texture(&ours, size).unwrap()), values(&read_image(&ours).unwrap()));
    for other in [kept, Model::new(ball(16, true), stripe()).unwrap()] {
        assert_fails_with(other.import_texture(&ours, size), &["texture.png", "model.obj"]);
    }
}

#[test]
fn colour_cubes_are_read_by_barycentric_weights() {
    let (folder, size) = (tempdir().unwrap(), Size::square(256));
    let path = folder.path().join("texture.NPY");
    let model = Model::new(panels(&[("paint", [0.0, 0.0])]), Paint::default()).unwrap();
    // Each channel rises along one axis of the cube, and the second face is darker.
    let colour = |face: usize, weights: [f32; 3]| weights.map(|weight| 0.3 + 0.6 * weight - 0.2 * face as f32);
    let cell = |cell: usize| colour(cell / 216, [cell / 36, cell / 6, cell].map(|at| (at % 6) as f32 / 5.0));
    let cubes: Vec<f32> = (0..2 * 216).flat_map(cell).map(|value| (2.0 * value - 1.0).atanh()).collect();
    let cubes = Tensor::from_vec(cubes, (1, 2, 6, 6, 6, 3), &candle_core::Device::Cpu).unwrap();
    let import = |array: &Tensor| array.write_npy(&path).map(|()| model.import_texture(&path, size)).unwrap();

    let (texture, frame) = (import(&cubes).unwrap(), view(&model));
    let read = values(&Sampling::new(frame.samples(), size, Filter::Bilinear).unwrap().sample(&texture).unwrap());
    for (sample, read) in frame.samples().iter().zip(read.chunks(3)) {
        let error = Rgb::from(colour(sample.face as usize, sample.barycentrics)) - Rgb::from_row_slice(read);
        assert!(error.amax() < 0.005 || sample.barycentrics.iter().any(|&weight| weight < 0.02), "{sample:?}");
    }

    assert_fails_with(import(&cubes.narrow(1, 0, 1).unwrap()), &["texture.NPY", "1 faces", "2 triangles"]);
    assert_fails_with(import(&cubes.narrow(2, 0, 5).unwrap()), &["[1, 2, 5, 6, 6, 3]"]);
    assert_fails_with(import(&cubes.to_dtype(candle_core::DType::U8).unwrap()), &["float32"]);
    assert_fails_with(import(&cubes.affine(f64::NAN, 0.0).unwrap()), &["not numbers"]);
    let with_header = |side: usize| {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': (2, {side}, {side}, {side}, 3)}}\n");
        fs::write(&path, [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat()).unwrap();
        model.import_texture(&path, size)
    };
    assert_fails_with(with_header(6), &["cut short"]);
    assert_fails_with(with_header(5000), &["limit"]);
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn real_cars_get_a_body_and_an_atlas_without_overlap() {
    let cars = Path::new(&std::env::var("CAMOUFLAGE_TEST_DATA").unwrap()).join("cars");
    for (file, body) in [
        ("audi-etron-fca/audi_et_te.obj", "`MI_CarExterior_Etron`"),
        ("gazebo/hatchback/meshes/hatchback.obj", "`Hatchback`"),
        ("asam-vehicle/vehicle_example.gltf", "`Paint_Red`"),
    ] {
        let model = Model::new(read_mesh(&cars.join(file)).unwrap().mesh, Paint::default()).unwrap();
        assert!(model.notes()[0].contains(body) && model.notes()[1].contains("new atlas"), "{:?}", model.notes());
        let again = Model::new(model.mesh().clone(), Paint::default()).unwrap().notes();
        assert_eq!(again.iter().filter(|note| !note.contains("back to back")).count(), 1, "{file}");
    }
}

#[test]
fn loose_triangles_each_get_a_chart_and_a_note_on_the_texture_size() {
    let mut mesh = ball(50, true);
    let shifted = |face: &Face| {
        let corners = face.pick(&mesh.vertices);
        corners.map(|corner| Vertex {
            position: corner.position + (corners[0].position - corners[1].position) * 0.1,
            ..corner
        })
    };
    mesh.vertices = mesh.faces.iter().flat_map(shifted).collect();
    (0..).zip(&mut mesh.faces).for_each(|(index, face)| face.corners = [0, 1, 2].map(|corner| 3 * index + corner));
    let notes = Model::new(mesh, Paint::default()).unwrap().notes().join("\n");
    assert!(notes.contains("5000 charts") && notes.contains("less than 2048 texels"), "{notes}");
}

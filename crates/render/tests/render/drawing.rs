//! Cameras, visibility, light and shadow.

use std::collections::HashMap;

use camouflage_render::*;
use candle_core::{Device, Tensor};
use rand::Rng;

use crate::fixtures::*;

/// The nearest (depth, face, barycentrics) along a ray, by Möller and Trumbore's method.
fn cast(mesh: &Mesh, eye: Point, ray: Vector) -> Option<(f32, u32, Vector)> {
    let hits = (0..).zip(&mesh.faces).filter_map(|(index, face)| {
        let [a, b, c] = face.pick(&mesh.vertices).map(|vertex| vertex.position);
        let (p, q) = (ray.cross(&(c - a)), (eye - a).cross(&(b - a)));
        let [depth, u, v] = [(c - a).dot(&q), (eye - a).dot(&p), ray.dot(&q)].map(|x| x / (b - a).dot(&p));
        (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && depth >= Camera::NEAR_M)
            .then(|| (depth, index, Vector::new(1.0 - u - v, u, v)))
    });
    hits.min_by(|a, b| a.0.total_cmp(&b.0))
}

/// Crossing triangles all around the camera, each with its own column of the texture.
fn tangle(rng: &mut impl Rng) -> Mesh {
    let mut mesh = panels(&[("paint", [0.0, 0.1])]);
    for index in 1..10 {
        let first = mesh.vertices.len() as u32;
        mesh.vertices.extend([(0.0, 0.0), (0.1, 0.0), (0.0, 1.0)].map(|(u, v)| Vertex {
            position: Point::new(rng.random_range(-1.0..2.0), rng.random_range(0.0..1.5), rng.random_range(-1.0..3.0)),
            normal: Vector::zeros(),
            uv: Uv::new(index as f32 / 10.0 + u, v),
        }));
        mesh.faces.push(Face { corners: [first, first + 1, first + 2], material: 0 });
    }
    mesh.fill_in_normals();
    mesh
}

#[test]
fn the_rasteriser_agrees_with_a_ray_caster_when_faces_cross_each_other_and_the_near_plane() {
    let camera = camera_at([0.7, 0.6, 1.5]);
    let (mut compared, mut differing) = (0, 0);
    for seed in 0..20 {
        let model = Model::new(tangle(&mut rng(seed)), Paint::default()).unwrap();
        let frame = render(&model, &camera, 1).frame;
        let drawn: HashMap<_, _> = frame.samples().iter().map(|sample| (sample.pixel, sample)).collect();
        for pixel in 0..48 * 40 {
            let ray = camera.ray((pixel % 48) as f32 + 0.5, (pixel / 48) as f32 + 0.5);
            match (cast(model.mesh(), camera.eye(), ray), drawn.get(&pixel)) {
                (None, None) => {}
                (Some((depth, face, weights)), Some(sample)) if sample.face == face => {
                    let uvs = model.mesh().faces[face as usize].pick(&model.mesh().vertices).map(|vertex| vertex.uv);
                    assert!((Vector::from(sample.barycentrics) - weights).norm() < 2e-3);
                    assert!((sample.uv - nalgebra::Matrix2x3::from_columns(&uvs) * weights).norm() < 2e-3);
                    assert!((sample.position - (camera.eye() + ray * depth)).norm() < 2e-3);
                    assert!(sample.normal.dot(&ray) < 0.0);
                    compared += 1;
                }
                _ => differing += 1,
            }
        }
    }
    // Rounding may decide a pixel whose centre lies on an edge.
    assert!(compared > 20_000 && differing <= 2, "{differing} of {compared}");
}

#[test]
fn a_surface_nearer_than_the_near_plane_is_clipped() {
    assert!(render(&sign(), &camera_at([0.5, 0.5, 0.04]), 1).silhouette.is_none());
    assert_eq!(render(&sign(), &camera_at([0.5, 0.5, 0.06]), 1).frame.samples().len(), 48 * 40);
}

#[test]
fn the_image_is_upright_unmirrored_and_has_the_stated_field_of_view() {
    let camera = camera_at([0.5, 0.5, 2.0]);
    let at = camera.project(Point::new(0.5 + 2.0 * 30f32.to_radians().tan(), 0.5, 0.0));
    assert!((at / at.z - Vector::new(48.0, 20.0, 1.0)).norm() < 1e-4);
    let frame = render(&sign(), &camera, 1).frame;
    assert!(frame.samples()[0].uv.norm() < 0.1, "the first pixel shows the texture's top-left corner");

    let overhead = Camera::look_at(Point::new(0.0, 3.0, 0.0), Point::origin(), Degrees(60.0), Size::square(10));
    assert!(overhead.ray(5.0, 0.0).z < 0.0 && overhead.ray(10.0, 5.0).x > 0.0);
}

#[test]
fn the_footprint_is_the_step_in_uv_to_the_next_pixel() {
    let frame = render(&sign(), &camera_at([1.6, 1.1, 1.2]), 1).frame;
    let by_pixel: HashMap<_, _> = frame.samples().iter().map(|sample| (sample.pixel, sample)).collect();
    let centre = 20 * 48 + 24;
    for (axis, stride) in [(0, 1), (1, 48)] {
        let step = (by_pixel[&(centre + stride)].uv - by_pixel[&(centre - stride)].uv) / 2.0;
        assert!((by_pixel[&centre].footprint[axis] - step).norm() < 0.01 * step.norm());
    }
}

#[test]
fn supersampling_measures_the_area_and_the_outline() {
    let side = 24.0 / 30f32.to_radians().tan() / 2.0;
    let Rendering { frame, silhouette } = render(&sign(), &camera_at([0.5, 0.5, 2.0]), 8);
    let area: f32 = frame.samples().iter().map(|sample| sample.coverage).sum();
    assert!((area / (side * side) - 1.0).abs() < 0.01, "{area}");
    let expected = [24.0 - side / 2.0, 20.0 - side / 2.0, 24.0 + side / 2.0, 20.0 + side / 2.0];
    assert!(silhouette.unwrap().iter().zip(expected).all(|(edge, exact)| (edge - exact).abs() <= 0.07));
    assert_eq!(frame.painted_rect(), Some(PixelRect { left: 13, top: 9, right: 35, bottom: 31 }));
}

#[test]
fn painted_and_unpainted_surfaces_of_one_colour_look_the_same() {
    let mesh = panels(&[("a", [0.0, 0.5]), ("b", [0.5, 1.0])]);
    let camera = camera_at([1.5, 1.0, 2.0]);
    let [a, b] = ["a", "b"].map(|name| {
        let model = Model::new(mesh.clone(), Paint { materials: vec![name.into()], ..Paint::default() }).unwrap();
        render(&model, &camera, 3).frame
    });
    let own_colour = Picture::filled(Size::square(4), [0.2, 0.4, 0.8]).into_tensor().unwrap();
    assert_ne!(a.backdrop(), b.backdrop());
    assert!(largest_difference(&a.clean_image().unwrap(), &b.clean_image().unwrap()) < 1e-5);
    assert!(largest_difference(&a.clean_image().unwrap(), &paint(&b, &own_colour, Filter::Area)) < 1e-5);
}

#[test]
fn white_paint_stays_in_range_under_any_sun() {
    let (rng, model) = (&mut rng(4), sign());
    let white = Tensor::full(1f32, (2, 2, 3), &Device::Cpu).unwrap();
    for _ in 0..50 {
        let mut direction = || Vector::new(rng.random_range(-1.0..1.0), rng.random(), rng.random()).normalize();
        let lighting = Lighting { sun_direction: direction(), sunlight: Rgb::repeat(3.0), ..Lighting::default() };
        let camera = camera_at((direction() * 2.0).into());
        let frame = model.render(&camera, &lighting, Picture::filled(camera.size(), [1.0; 3]), 2).unwrap().frame;
        assert!(values(&paint(&frame, &white, Filter::Nearest)).iter().all(|value| (0.0..1.0 + 1e-5).contains(value)));
    }
}

#[test]
fn the_shadow_falls_away_from_the_sun_on_the_ground_and_on_the_mesh() {
    let mut mesh = panels(&[("paint", [0.0, 1.0]), ("awning", [0.0, 0.0])]);
    // The second square becomes a level awning over the left half of the first.
    for (vertex, (x, z)) in mesh.vertices[4..].iter_mut().zip([(0.0, 0.0), (0.0, 1.0), (0.5, 1.0), (0.5, 0.0)]) {
        (vertex.position, vertex.normal) = (Point::new(x, 1.0, z), Vector::y());
    }
    let model = Model::new(mesh, Paint::default()).unwrap();
    let lighting = Lighting { sun_direction: Vector::new(0.0, 0.8, 0.6), ..Lighting::default() };
    let brightness = |eye: [f32; 3], spot: [f32; 3]| {
        let camera = Camera::look_at(eye.into(), spot.into(), Degrees(60.0), Size::square(33));
        let rendering = model.render(&camera, &lighting, Picture::filled(camera.size(), BACKGROUND), 1).unwrap();
        Picture::from_tensor(&rendering.frame.clean_image().unwrap()).unwrap()[(16, 16)][1]
    };
    let ground = |z: f32| brightness([3.0, 1.0, z], [0.8, 0.0, z]);
    assert!(ground(-0.4) < 0.8 * ground(0.4) && ground(0.4) < ground(5.0));
    assert_eq!(ground(5.0), BACKGROUND[1]);
    let wall = |x: f32| brightness([x, 0.5, 3.0], [x, 0.5, 0.0]);
    assert!(wall(0.25) < 0.85 * wall(0.8));
}

#[test]
fn impossible_settings_and_meshes_are_refused() {
    let camera = camera_at([0.5, 0.5, 2.0]);
    let attempt =
        |size, samples| sign().render(&camera, &Lighting::default(), Picture::filled(size, BACKGROUND), samples);
    assert_fails_with(attempt(camera.size(), 0), &["1 to 8 samples"]);
    assert_fails_with(attempt(Size::square(5), 1), &["background"]);
    assert_fails_with(sign().paint_mask(Size::square(100_000)), &["8192"]);

    let broken = |damage: fn(&mut Mesh)| {
        let mut mesh = panels(&[("paint", [0.0, 1.0])]);
        damage(&mut mesh);
        Model::new(mesh, Paint::default())
    };
    assert_fails_with(broken(|mesh| mesh.faces[0].corners[0] = 9), &["panels.obj", "does not exist"]);
    assert_fails_with(broken(|mesh| mesh.vertices[0].position.x = f32::NAN), &["not a number"]);
    assert_fails_with(broken(|mesh| mesh.faces.clear()), &["no faces"]);
}

#[test]
fn a_bare_mesh_shows_the_same_points_as_its_model_and_needs_no_uvs() {
    let camera = camera_at([0.7, 0.6, 1.5]);
    let draw = |mesh: &Mesh| mesh.render(&camera, &Lighting::default(), Picture::filled(camera.size(), [0.5; 3]), 2);
    let points = |frame: &Frame| frame.samples().iter().map(|at| (at.pixel, at.face, at.position)).collect::<Vec<_>>();
    let mut mesh = tangle(&mut rng(0));
    let prepared = render(&Model::new(mesh.clone(), Paint::default()).unwrap(), &camera, 2);
    mesh.vertices.iter_mut().for_each(|vertex| vertex.uv = Uv::zeros());
    let bare = draw(&mesh).unwrap();
    assert!(bare.silhouette.is_some() && bare.silhouette == prepared.silhouette);
    assert!(points(&bare.frame) == points(&prepared.frame));
    assert!(draw(&Mesh::default()).is_err());
}

#[test]
fn drawing_by_rows_hands_over_the_same_samples() {
    let (mesh, camera, lighting) = (tangle(&mut rng(0)), camera_at([0.7, 0.6, 1.5]), Lighting::default());
    let (mut picture, mut samples) = (Picture::filled(camera.size(), BACKGROUND), Vec::new());
    let whole = mesh.render(&camera, &lighting, picture.clone(), 2).unwrap();
    let silhouette =
        mesh.render_by_rows(&camera, &lighting, &mut picture, 2, &mut |_, row| samples.extend_from_slice(row));
    assert_eq!(silhouette.unwrap(), whole.silhouette);
    assert!(!samples.is_empty() && samples == whole.frame.samples() && &picture == whole.frame.backdrop());
}

#[test]
fn a_tiled_footprint_is_the_step_to_the_next_sample() {
    let corner = |x: f32, y: f32| Vertex {
        position: Point::new(x, y, 0.4 * x),
        normal: Vector::z(),
        uv: Uv::new(0.3 * y, 0.8 * x + 0.1 * y),
    };
    let mesh = Mesh {
        name: "sign".into(),
        vertices: vec![corner(0.0, 0.0), corner(1.0, 0.0), corner(0.0, 1.0)],
        faces: vec![Face { corners: [0, 1, 2], material: 0 }],
        materials: vec![Material::plain("paint", [0.5; 3], 0.5)],
    };
    let (eye, target) = (Point::new(1.0, 1.0, 3.0), Point::new(0.5, 0.5, 0.0));
    let camera = Camera::look_at(eye, target, Degrees(30.0), Size::square(64));
    let frame = mesh.render(&camera, &Lighting::default(), Picture::filled(camera.size(), [0.0; 3]), 1).unwrap().frame;
    let tiling = Tiling::facing(eye - target, 0.3, Uv::zeros());
    let neighbours: Vec<_> = frame.samples().windows(2).filter(|pair| pair[1].pixel == pair[0].pixel + 1).collect();
    assert!(neighbours.len() > 100);
    for pair in neighbours {
        let [left, right] = [0, 1].map(|side| tiling.map(&mesh, &pair[side]));
        assert!((left.footprint[0] - (right.uv - left.uv)).norm() < 0.02 * left.footprint[0].norm());
        assert!((mesh.surface_point(0, left.barycentrics).0 - left.position).norm() < 1e-5);
    }
}

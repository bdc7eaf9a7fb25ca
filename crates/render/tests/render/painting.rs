//! The paint region, its mask and baking.

use camouflage_render::*;

use crate::fixtures::*;

fn named(materials: &[&str]) -> Paint {
    Paint { materials: materials.iter().map(|&name| name.into()).collect(), ..Paint::default() }
}

fn masked(is_set: impl Fn(usize, usize) -> bool) -> Paint {
    Paint { mask: Some(Mask::from_fn(Size::square(8), is_set)), ..Paint::default() }
}

#[test]
fn the_body_is_found_by_its_name_or_asked_for() {
    let car = panels(&[("Glass", [0.0, 0.4]), ("CarBody", [0.45, 0.95])]);
    let mask = Model::new(car.clone(), Paint::default()).unwrap().paint_mask(Size::square(10)).unwrap();
    assert!((0..10).all(|x| mask[(x, 5)] == (x >= 4)));

    let unclear = panels(&[("red", [0.0, 0.5]), ("grey", [0.5, 1.0])]);
    assert_fails_with(
        Model::new(unclear, Paint::default()),
        &["panels.obj", "`red` (1.00 m²)", "`grey`", "`scene.paint`"],
    );
    assert_fails_with(Model::new(car, named(&["Hood"])), &["`Hood`", "`CarBody`"]);
}

#[test]
fn the_body_may_be_what_is_left_and_a_lone_material_is_painted_whole() {
    let notes = |list| Model::new(panels(list), Paint::default()).unwrap().notes().join("\n");
    let rest = notes(&[("Wheels3", [0.0, 1.0]), ("Hatchback", [0.0, 1.0])]);
    assert_eq!(rest, "painting `Hatchback`: 1.00 m² on 2 of the 4 triangles");
    assert!(notes(&[("glass", [0.0, 1.0])]).contains("painted whole"));
}

#[test]
fn a_face_list_selects_alone_or_within_materials_and_a_mask() {
    let mesh = panels(&[("red", [0.0, 0.5]), ("grey", [0.5, 1.0])]);
    let listed = |faces: &[u32], paint| Model::new(mesh.clone(), Paint { faces: Some(faces.into()), ..paint });
    let first_note = |paint| listed(&[1, 2, 3, 3], paint).unwrap().notes().remove(0);
    assert_eq!(first_note(named(&[])), "painting `red`, `grey` on the listed faces: 1.50 m² on 3 of the 4 triangles");
    assert_eq!(first_note(named(&["red"])), "painting `red` on the listed faces: 0.50 m² on 1 of the 4 triangles");
    assert!(first_note(masked(|x, _| x == 1)).starts_with("painting `red` inside the mask: about 0.15 m²"));
    assert_fails_with(listed(&[4], named(&[])), &["panels.obj", "triangle 5 of 4"]);
    assert_fails_with(listed(&[0], named(&["grey"])), &["no surface"]);
    assert_fails_with(listed(&[], named(&[])), &["no surface"]);
}

#[test]
fn uvs_that_cannot_be_painted_get_a_new_atlas_and_a_note() {
    let notes = |a, b| Model::new(panels(&[("left", a), ("right", b)]), named(&["left", "right"])).unwrap().notes();
    for (a, b, reason) in [
        ([0.0, 1.0], [1.0, 0.0], "overlapping UVs on 100 %"),
        ([0.0, 0.5], [1.0, 1.5], "overlapping"),
        ([0.0, 0.0], [0.0, 0.0], "no UVs on 100 %"),
        ([0.0, 1.0], [0.0, 0.0], "no UVs on 50 %"),
        ([0.0, 1e6], [0.0, 1.0], "repeat"),
    ] {
        assert!(notes(a, b)[1].contains(reason) && notes(a, b)[1].contains("new atlas"), "{:?}", notes(a, b));
    }
    assert_eq!(notes([0.0, 0.5], [-0.5, 0.0]).len(), 1);
    assert!(notes([0.0, 0.52], [0.49, 1.0])[1].contains("kept, although 2.9 %"));
    assert_fails_with(Model::new(panels(&[("paint", [0.0, 0.0])]), masked(|_, _| true)), &["no UVs", "mask"]);
}

#[test]
fn a_mask_limits_the_samples_and_only_overlap_inside_it_counts() {
    let mesh = panels(&[("paint", [0.0, 1.0]), ("paint", [0.5, 1.0])]);
    let paint = |paint: Paint| Model::new(mesh.clone(), Paint { materials: vec!["paint".into()], ..paint });
    assert!(paint(Paint::default()).unwrap().notes()[1].contains("overlapping"));
    assert_eq!(paint(masked(|x, _| x < 3)).unwrap().notes().len(), 1);
    assert_fails_with(paint(masked(|_, _| false)), &["mask leaves nothing"]);

    let frame = render(&paint(masked(|x, y| x < 3 && y < 4)).unwrap(), &camera_at([0.5, 0.5, 2.0]), 3).frame;
    let far_corner = frame.samples().iter().fold(Uv::zeros(), |far, sample| far.sup(&sample.uv));
    assert!((0.35..0.375).contains(&far_corner.x) && (0.48..0.5).contains(&far_corner.y), "{far_corner}");
}

#[test]
fn point_samples_lie_inside_the_paint_mask_at_any_texture_size() {
    let model = Model::new(panels(&[("paint", [0.13, 0.77])]), masked(|x, y| (x + y) % 3 == 0)).unwrap();
    let frame = render(&model, &camera_at([1.0, 0.8, 1.2]), 4).frame;
    for side in [5, 8, 37, 200] {
        let mask = model.paint_mask(Size::square(side)).unwrap();
        let read = Sampling::new(frame.samples(), mask.size(), Filter::Nearest).unwrap().texels();
        assert!(!read.is_empty() && read.iter().all(|&texel| mask.cells()[texel as usize]), "{side}");
        assert!(mask.cells().contains(&false));
    }
}

#[test]
fn texel_density_follows_the_uv_area() {
    let model = Model::new(panels(&[("paint", [0.0, 0.25])]), Paint::default()).unwrap();
    assert!((model.texels_per_metre(Size::square(100)) - 50.0).abs() < 1e-3);
}

#[test]
fn baking_keeps_the_base_texture_outside_the_mask() {
    let rng = &mut rng(1);
    let base = to_rgb8(&random_tensor(&[8, 8, 3], rng)).unwrap();
    let mut mesh = panels(&[("paint", [0.0, 1.0])]);
    mesh.materials[0].texture = Some(base.clone().into());
    let pattern = random_tensor(&[8, 8, 3], rng);
    let baked = Model::new(mesh, masked(|x, _| x < 3)).unwrap().bake(&pattern).unwrap();

    let pattern = to_rgb8(&pattern).unwrap();
    for (x, y, texel) in to_rgb8(&baked).unwrap().enumerate_pixels() {
        assert_eq!(*texel, if x < 3 { pattern[(x, y)] } else { base[(x, y)] });
    }
}

#[test]
fn baking_bleeds_paint_a_little_way_between_the_charts() {
    let model = Model::new(panels(&[("paint", [0.31, 0.49])]), Paint::default()).unwrap();
    let pattern = Picture::from_fn(Size::square(40), |x, _| [x as f32 / 64.0; 3]);
    let baked = Picture::from_tensor(&model.bake(&pattern.clone().into_tensor().unwrap()).unwrap()).unwrap();
    for x in 0..40 {
        let expected = if (8..24).contains(&x) { pattern[(x.clamp(12, 19), 0)] } else { [0.2, 0.4, 0.8] };
        assert_eq!(baked[(x, 20)], expected, "column {x}");
    }
}

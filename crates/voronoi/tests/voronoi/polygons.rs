use camouflage_voronoi::{Edges, MAX_SEEDS, Palette, Pattern};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{BOTH, centres, distance};

fn sides(corners: &[[f64; 2]]) -> impl Iterator<Item = (&[f64; 2], &[f64; 2])> {
    corners.iter().zip(corners.iter().cycle().skip(1))
}

fn area(corners: &[[f64; 2]]) -> f64 {
    sides(corners).map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs() / 2.0
}

/// The even-odd rule, which gives a point on a shared border to exactly one of the polygons.
fn contains(corners: &[[f64; 2]], [x, y]: [f64; 2]) -> bool {
    let downwards = sides(corners).map(|(a, b)| if a[1] < b[1] { (a, b) } else { (b, a) });
    let level = downwards.filter(|(a, b)| (a[1]..b[1]).contains(&y));
    level.filter(|(a, b)| x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])).count() % 2 == 1
}

fn layouts() -> Vec<(&'static str, Vec<[f32; 2]>)> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut within = |count, start: f32, side: f32| -> Vec<_> {
        (0..count).map(|_| random.random::<[f32; 2]>().map(|value| start + side * value)).collect()
    };
    let turn = |i: u8| f32::from(i) * std::f32::consts::TAU / 100.0;
    vec![
        ("one", within(1, 0.0, 1.0)),
        ("two", within(2, 0.0, 1.0)),
        ("uniform", within(300, 0.0, 1.0)),
        ("outside", within(60, -2.0, 5.0)),
        ("far", [within(9, -1000.0, 2000.0), within(9, 0.0, 1.0)].concat()),
        ("cluster", [within(200, 0.3, 1e-6), within(5, 0.0, 1.0)].concat()),
        ("at the origin", [within(50, -1e-8, 2e-8), within(5, 0.0, 1.0)].concat()),
        ("coincident", within(20, 0.0, 1.0).repeat(3)),
        ("corners", vec![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [0.5, 0.5], [-0.0, -1e-30]]),
        ("line", (0..50u8).map(|i| [f32::from(i) / 50.0; 2]).collect()),
        ("grid", (0..100u8).map(|i| [f32::from(i % 10) / 10.0, f32::from(i / 10) / 10.0]).collect()),
        ("circle", (0..100).map(|i| [0.5 + 0.3 * turn(i).cos(), 0.5 + 0.3 * turn(i).sin()]).collect()),
    ]
}

#[test]
fn cells_cover_the_square_once_and_are_nearest_to_their_seeds() {
    for ((name, seeds), edges) in layouts().iter().flat_map(|layout| BOTH.map(|edges| (layout, edges))) {
        let cells =
            Pattern::new(seeds.clone(), vec![0; seeds.len()], Palette::default(), 0.001, edges).unwrap().cells();
        let total: f64 = cells.iter().map(|cell| area(&cell.corners)).sum();
        assert!((total - 1.0).abs() < 1e-9, "{name} {edges:?}: area {total}");
        let is_nearest = |seed: usize, point| {
            let to = |seed: &[f32; 2]| distance(edges, point, seed.map(f64::from));
            seeds.iter().all(|other| to(&seeds[seed]) < to(other) + 1e-8)
        };
        for cell in &cells {
            assert!(cell.corners.as_flattened().iter().all(|value| (0.0..=1.0).contains(value)), "{name} {edges:?}");
            assert!(cell.corners.iter().all(|&corner| is_nearest(cell.seed, corner)), "{name} {edges:?}");
            assert!(!seeds[..cell.seed].contains(&seeds[cell.seed]), "{name} {edges:?}: the first seed gets the cell");
        }
        for point in centres(23, 19) {
            let owners: Vec<_> = cells.iter().filter(|cell| contains(&cell.corners, point)).collect();
            assert!(
                owners.len() == 1 && is_nearest(owners[0].seed, point),
                "{name} {edges:?} at {point:?}: {owners:?}"
            );
        }
    }
}

#[test]
fn the_most_seeds_still_cover_the_square() {
    let cells = Pattern::random(MAX_SEEDS, Palette::default(), 0.001, Edges::Seamless, 0).unwrap().cells();
    assert!((cells.iter().map(|cell| area(&cell.corners)).sum::<f64>() - 1.0).abs() < 1e-9);
}

#[test]
fn the_drawing_has_a_size_a_layer_for_each_ink_and_the_hard_pictures_colours() {
    let pattern = Pattern::random(40, "123,abc,123,fe0".parse().unwrap(), 0.001, Edges::Seamless, 3).unwrap();
    let svg = pattern.to_tiled_svg(125.5, 2).unwrap();
    assert!(svg.contains(r#"width="251mm" height="251mm" viewBox="0 0 251 251""#));
    let layers: Vec<_> = svg.split(" fill=\"#").skip(1).collect();
    assert_eq!(layers.iter().map(|layer| &layer[..6]).collect::<Vec<_>>(), ["112233", "aabbcc", "ffee00"]);

    let polygon = |text: &str| -> Vec<[f64; 2]> {
        let numbers = text.split('"').next().unwrap().split([',', ' ']);
        numbers.map(|number| number.parse::<f64>().unwrap() / 251.0).collect::<Vec<_>>().as_chunks().0.to_vec()
    };
    let polygons: Vec<_> = layers
        .iter()
        .flat_map(|layer| layer.split("points=\"").skip(1).map(|text| (&layer[..6], polygon(text))))
        .collect();
    let hard = pattern.hard_image(20, 20).unwrap();
    for (at, point) in (0..).zip(centres(40, 40)) {
        let inks: Vec<_> =
            polygons.iter().filter(|(_, corners)| contains(corners, point)).map(|(ink, _)| *ink).collect();
        let [red, green, blue] = hard.get_pixel(at % 20, at / 40 % 20).0;
        assert_eq!(inks, [format!("{red:02x}{green:02x}{blue:02x}")]);
    }
    for (side_mm, tiles) in [(0.0, 1), (f64::NAN, 1), (100.0, 0), (100.0, 1000)] {
        assert!(pattern.to_tiled_svg(side_mm, tiles).is_err());
    }
}

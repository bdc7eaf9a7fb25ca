//! NGC against equation 7 by exhaustive search, and the grid against the tree.

use camouflage_gradient::{calibrate_points, calibrate_texels};
use candle_core::{DType, Device::Cpu, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A gradient whose every element is its own index plus one, so a result shows where it came from.
fn numbered(count: usize, channels: usize) -> Tensor {
    let numbers = Tensor::arange(1f32, (count * channels + 1) as f32, &Cpu).unwrap();
    numbers.reshape((count, channels)).unwrap()
}

/// The row of [`numbered`] that each row of `calibrated` is a copy of.
fn sources(calibrated: &Tensor, channels: usize) -> Vec<Option<usize>> {
    let values = calibrated.flatten_all().unwrap().to_vec1::<f32>().unwrap();
    let source = |row: &[f32]| {
        let step = f32::from(row[0] != 0.0);
        assert!(row.windows(2).all(|pair| pair[1] == pair[0] + step), "mixed channels: {row:?}");
        (row[0] as usize).checked_sub(1).map(|index| index / channels)
    };
    values.chunks(channels).map(source).collect()
}

fn indices(values: &[u32]) -> Tensor {
    Tensor::new(values, &Cpu).unwrap()
}

fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum()
}

#[test]
fn points_take_the_nearest_sample_within_the_radius() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for case in 0..40 {
        let (count, axes) = (rng.random_range(1..400), 2 + case % 2);
        let points: Vec<Vec<f32>> = (0..count).map(|_| (0..axes).map(|_| rng.random()).collect()).collect();
        let sampled: Vec<u32> = (0..rng.random_range(0..150)).map(|_| rng.random_range(0..count as u32)).collect();
        let radius: f32 = rng.random_range(0.0..0.3);

        let tensor = Tensor::new(points.clone(), &Cpu).unwrap();
        let found = calibrate_points(&numbered(count, 2), &tensor, &indices(&sampled), radius);
        for (point, found) in points.iter().zip(sources(&found.unwrap(), 2)) {
            let distance = |index: &usize| squared_distance(point, &points[*index]);
            let expected = (sampled.iter().map(|&index| index as usize))
                .min_by(|a, b| distance(a).total_cmp(&distance(b)))
                .filter(|index| distance(index) <= f64::from(radius).powi(2));
            assert_eq!(found, expected, "case {case}");
        }
    }
}

#[test]
fn coincident_samples_keep_their_own_gradients() {
    let points = Tensor::zeros((100, 3), DType::F32, &Cpu).unwrap();
    let sampled: Vec<u32> = (0..99).collect();
    let found = calibrate_points(&numbered(100, 1), &points, &indices(&sampled), 0.0).unwrap();
    let found = sources(&found, 1);
    assert!((0..99).all(|index| found[index] == Some(index)));
    assert!(found[99].is_some_and(|source| source < 99));
}

#[test]
fn the_grid_agrees_with_the_tree() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for case in 0..270 {
        let (height, width) = (rng.random_range(1..110), rng.random_range(1..70));
        let (count, channels) = (height * width, rng.random_range(1..5));
        let radius = [0.0, 1.0, 1.5, 5.0, 8.0, 31.0, 31.1, 40.0, f32::INFINITY][case % 9];
        let density = [0.0, 0.001, 0.02, 0.3, 1.0][case % 5];
        let trainable: Vec<u8> = (0..count).map(|_| rng.random_bool(0.8).into()).collect();
        let mut sampled: Vec<u32> = (0..count as u32).filter(|_| rng.random_bool(density)).collect();
        sampled.reverse();

        let gradient = numbered(count, channels);
        let texture = gradient.reshape((height, width, channels)).unwrap();
        let mask = Tensor::from_slice(&trainable, (height, width), &Cpu).unwrap();
        let grid = calibrate_texels(&texture, &mask, &indices(&sampled), radius).unwrap();

        sampled.retain(|&index| trainable[index as usize] != 0);
        let centres: Vec<_> = (0..count).map(|i| vec![(i % width) as f32, (i / width) as f32]).collect();
        let points = Tensor::new(centres.clone(), &Cpu).unwrap();
        let tree = calibrate_points(&gradient, &points, &indices(&sampled), radius).unwrap();

        let pairs = sources(&grid, channels).into_iter().zip(sources(&tree, channels));
        for (texel, (grid, tree)) in pairs.enumerate() {
            // Ties may go either way, so compare distances.
            let distance = |source: usize| squared_distance(&centres[texel], &centres[source]);
            let expected = tree.filter(|_| trainable[texel] != 0).map(distance);
            assert_eq!(grid.map(distance), expected, "case {case}, texel {texel}");
            let is_sampled = |source| sampled.binary_search_by(|at| (source as u32).cmp(at)).is_ok();
            assert!(grid.is_none_or(is_sampled));
        }
    }
}

#[test]
fn ties_on_the_grid_go_left_and_then_up() {
    let gradient = numbered(9, 1).reshape((3, 3, 1)).unwrap();
    let mask = Tensor::ones((3, 3), DType::U8, &Cpu).unwrap();
    // A narrow and a wide radius are searched in different ways.
    for radius in [1.0, 100.0] {
        let centre = |sampled| sources(&calibrate_texels(&gradient, &mask, &indices(sampled), radius).unwrap(), 1)[4];
        assert_eq!(centre(&[1, 3, 5, 7]), Some(3));
        assert_eq!(centre(&[1, 5, 7]), Some(1));
    }
}

#[test]
fn a_sample_with_zero_gradient_still_claims_its_neighbours() {
    let gradient = Tensor::from_slice(&[0f32, 0.0, 0.0, 7.0], (1, 4, 1), &Cpu).unwrap();
    let mask = Tensor::ones((1, 4), DType::U8, &Cpu).unwrap();
    let found = calibrate_texels(&gradient, &mask, &indices(&[0, 3]), 9.0).unwrap();
    assert_eq!(found.flatten_all().unwrap().to_vec1::<f32>().unwrap(), [0.0, 0.0, 7.0, 7.0]);
}

#[test]
fn wrong_arguments_are_named() {
    let (rows, one) = (numbered(4, 3), indices(&[0]));
    let texture = rows.reshape((2, 2, 3)).unwrap();
    let mask = Tensor::ones((2, 2), DType::U8, &Cpu).unwrap();
    let nan = Tensor::full(f32::NAN, (4, 2), &Cpu).unwrap();
    for (result, name) in [
        (calibrate_texels(&rows, &mask, &one, 1.0), "`gradient`"),
        (calibrate_texels(&texture, &rows, &one, 1.0), "`trainable`"),
        (calibrate_texels(&texture, &mask, &indices(&[4]), 1.0), "`sampled`"),
        (calibrate_texels(&texture, &mask, &one, f32::NAN), "`radius`"),
        (calibrate_points(&rows, &numbered(4, 4), &one, 1.0), "`points`"),
        (calibrate_points(&rows, &nan, &one, 1.0), "`points`"),
        (calibrate_points(&rows, &rows, &one, -1.0), "`radius`"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.starts_with(name), "{message}");
    }
}

//! LPGD against algorithm 2 written out plainly.

use camouflage_gradient::{Packed, RunningMean, decorrelate, decorrelate_packed, mean};
use candle_core::{Device::Cpu, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn tensors(gradients: &[Vec<f32>]) -> Vec<Tensor> {
    gradients.iter().map(|gradient| Tensor::new(&gradient[..], &Cpu).unwrap()).collect()
}

fn lpgd(gradients: &[Vec<f32>], losses: &[f32]) -> Vec<f32> {
    decorrelate(&tensors(gradients), losses).unwrap().to_vec1().unwrap()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Needs linearly independent gradients.
fn gram_schmidt(gradients: &[Vec<f32>], losses: &[f32]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..losses.len()).collect();
    order.sort_by(|&a, &b| losses[b].total_cmp(&losses[a]));
    let mut done: Vec<Vec<f64>> = Vec::new();
    for index in order {
        let mut remainder: Vec<f64> = gradients[index].iter().map(|&value| value.into()).collect();
        for earlier in &done {
            let alpha = dot(&remainder, earlier) / dot(earlier, earlier);
            remainder.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= alpha * earlier);
        }
        done.push(remainder);
    }
    let mean = |i| done.iter().map(|remainder| remainder[i]).sum::<f64>() / done.len() as f64;
    (0..gradients[0].len()).map(mean).collect()
}

fn assert_close(found: &[f32], expected: &[f64], tolerance: f64) {
    let error: Vec<f64> = found.iter().zip(expected).map(|(&a, b)| f64::from(a) - b).collect();
    let relative = (dot(&error, &error) / dot(expected, expected)).sqrt();
    assert!(relative < tolerance, "relative error {relative}");
}

fn noise(rng: &mut ChaCha8Rng, length: usize) -> Vec<f32> {
    (0..length).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn plus(base: &[f32], scale: f32, other: &[f32]) -> Vec<f32> {
    base.iter().zip(other).map(|(base, other)| base + scale * other).collect()
}

#[test]
fn the_hardest_view_keeps_its_whole_gradient() {
    let gradients = [vec![2.0, 0.0], vec![-2.0, 2.0]];
    assert_eq!(lpgd(&gradients, &[1.0, 0.5]), [1.0, 1.0]);
    assert_eq!(lpgd(&gradients, &[0.5, 1.0]), [-0.5, 1.5]);
    assert_eq!(lpgd(&gradients, &[1.0, 1.0]), [1.0, 1.0]);
    assert_eq!(mean(&tensors(&gradients)).unwrap().to_vec1::<f32>().unwrap(), [0.0, 1.0]);
}

#[test]
fn matches_gram_schmidt_on_correlated_partly_empty_gradients_of_any_scale() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (count, length) in [(1, 7), (2, 512), (4, 513), (5, 1_000), (8, 150_001), (40, 3_000)] {
        for scale in [1e-25, 1.0, 1e25] {
            let shared = noise(&mut rng, length);
            let mut gradient = || {
                let mut gradient = plus(&shared, 0.5, &noise(&mut rng, length));
                gradient[rng.random_range(0..length / 2)..][..length / 2].fill(0.0);
                let scale = scale * 10f32.powi(rng.random_range(-2..3));
                gradient.iter().map(|value| value * scale).collect()
            };
            let gradients: Vec<Vec<f32>> = (0..count).map(|_| gradient()).collect();
            let losses = noise(&mut rng, count);
            assert_close(&lpgd(&gradients, &losses), &gram_schmidt(&gradients, &losses), 1e-6);
        }
    }
}

#[test]
fn nearly_parallel_gradients_match_gram_schmidt() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for angle in [1e-1, 1e-2, 1e-3, 1e-4] {
        let [base, aside, other] = std::array::from_fn(|_| noise(&mut rng, 5_000));
        // The last gradient lies largely along the tiny difference of the first two.
        let gradients = [base.clone(), plus(&base, angle, &aside), plus(&aside, 1.0, &other)];
        let losses = [3.0, 2.0, 1.0];
        assert_close(&lpgd(&gradients, &losses), &gram_schmidt(&gradients, &losses), 1e-6);
    }
}

#[test]
fn zero_and_dependent_gradients_add_no_direction() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for length in [3, 50, 5_000] {
        let (a, b, zero) = (noise(&mut rng, length), noise(&mut rng, length), vec![0.0; length]);
        let pair = gram_schmidt(&[a.clone(), b.clone()], &[1.0, 0.0]);
        let expected: Vec<f64> = pair.iter().map(|value| value * 2.0 / 6.0).collect();
        // Rounding to f32 leaves the multiple and the sum a hair outside the span.
        let (multiple, sum) = (plus(&zero, -0.3, &a), plus(&a, 0.7, &b));
        let gradients = [zero, a.clone(), a, multiple, b, sum];
        assert_close(&lpgd(&gradients, &[6.0, 5.0, 4.0, 3.0, 2.0, 1.0]), &expected, 1e-6);
    }
    assert_eq!(lpgd(&[vec![0.0; 2], vec![0.0; 2]], &[1.0, 2.0]), [0.0; 2]);
}

#[test]
fn the_result_does_not_depend_on_the_thread_count() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let shared = noise(&mut rng, 300_000);
    let gradients: Vec<_> = (0..4).map(|_| plus(&shared, 1e-4, &noise(&mut rng, 300_000))).collect();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| lpgd(&gradients, &[1.0, 4.0, 2.0, 3.0]))
    };
    assert!(on(1) == on(5));
}

#[test]
fn strided_and_offset_tensors_are_read_in_their_logical_order() {
    let matrix = Tensor::new(&[[1f32, 2.0], [3.0, 4.0]], &Cpu).unwrap();
    let (row, column) = (matrix.get(1).unwrap(), matrix.t().unwrap().get(0).unwrap());
    assert_eq!(mean(&[row, column]).unwrap().to_vec1::<f32>().unwrap(), [2.0, 3.5]);
}

#[test]
fn wrong_arguments_are_named() {
    for (gradients, losses, name) in [
        (vec![], vec![], "`gradients`"),
        (vec![vec![1.0], vec![1.0, 2.0]], vec![1.0, 2.0], "`gradients`"),
        (vec![vec![1.0], vec![f32::INFINITY]], vec![1.0, 2.0], "`gradients`"),
        (vec![vec![1.0]], vec![1.0, 2.0], "`losses`"),
        (vec![vec![1.0]], vec![f32::NAN], "`losses`"),
    ] {
        let message = decorrelate(&tensors(&gradients), &losses).unwrap_err().to_string();
        assert!(message.starts_with(name), "{message}");
    }
}

/// Gradients with runs of zeros that start and end anywhere, over several tasks and a short last block.
fn patchy() -> Vec<Tensor> {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let mut gradient = |run: usize| {
        let value = |at: usize| if at / run % 3 == 1 { rng.random_range(-1.0..1.0) } else { 0.0 };
        Vec::from_iter((0..140_001).map(value))
    };
    let gradients = tensors(&[1000, 50, 200_000, 777, 70_001].map(&mut gradient));
    gradients.iter().map(|gradient| gradient.reshape(((), 3)).unwrap()).collect()
}

#[test]
fn packed_gradients_are_smaller_and_decorrelate_alike() {
    let (gradients, losses) = (patchy(), [0.3, 0.9, 0.5, 0.1, 0.7]);
    let mut packed = Vec::from_iter(gradients.iter().map(|gradient| Packed::new(gradient).unwrap()));
    let [found, expected] = [decorrelate_packed(&packed, &losses), decorrelate(&gradients, &losses)];
    assert!(found.unwrap().to_vec2::<f32>().unwrap() == expected.unwrap().to_vec2::<f32>().unwrap());
    assert!(packed[0].bytes() < 4 * gradients[0].elem_count() * 2 / 5);

    packed[1] = Packed::new(&gradients[1].flatten_all().unwrap()).unwrap();
    assert!(decorrelate_packed(&packed, &losses).is_err() && decorrelate_packed(&[], &[]).is_err());
}

#[test]
fn a_running_mean_is_the_mean_however_its_gradients_come() {
    let gradients = patchy();
    let expected = mean(&gradients).unwrap().to_vec2::<f32>().unwrap();
    for at_once in [1, 2, 5] {
        let mut running = RunningMean::new(gradients.len());
        gradients.chunks(at_once).for_each(|part| running.add(part).unwrap());
        assert!(running.finish().unwrap().to_vec2::<f32>().unwrap() == expected);
    }
    let mut unfinished = RunningMean::new(2);
    unfinished.add(&gradients[..1]).unwrap();
    assert!(unfinished.add(&[gradients[1].flatten_all().unwrap()]).is_err() && unfinished.finish().is_err());
}

use camouflage_voronoi::{Edges, Softmin};
use candle_core::{DType, Device, Tensor, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{BOTH, centres, distance, offset};

/// The loss is the sum of the picture times `upstream`.
struct Case {
    softmin: Softmin,
    seeds: Vec<[f32; 2]>,
    colours: Vec<[f32; 3]>,
    upstream: Vec<[f32; 3]>,
}

/// The picture, and the gradients to the seeds and to the colours, all flat.
type Outcome = [Vec<f64>; 3];

fn tensor<const N: usize>(rows: &[[f32; N]]) -> Tensor {
    Tensor::from_slice(rows.as_flattened(), (rows.len(), N), &Device::Cpu).unwrap()
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

/// The largest difference, and the largest expected value.
fn error(ours: &[f64], expected: &[f64]) -> (f64, f64) {
    assert_eq!(ours.len(), expected.len());
    assert!(ours.iter().chain(expected).all(|value| value.is_finite()));
    ours.iter().zip(expected).fold((0.0, 0.0), |(error, size), (a, b)| (error.max((a - b).abs()), size.max(b.abs())))
}

impl Case {
    fn random(count: usize, (width, height): (usize, usize), temperature: f32, edges: Edges) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(count as u64 + u64::from(temperature.to_bits()));
        Self {
            softmin: Softmin { width, height, temperature, edges },
            seeds: (0..count).map(|_| random.random()).collect(),
            colours: (0..count).map(|_| random.random()).collect(),
            upstream: (0..width * height).map(|_| random.random::<[f32; 3]>().map(|value| value - 0.5)).collect(),
        }
    }

    fn loss(&self, image: &Tensor) -> Tensor {
        (image * tensor(&self.upstream).reshape(image.shape()).unwrap()).unwrap().sum_all().unwrap()
    }

    fn ours(&self) -> Outcome {
        let [seeds, colours] = [tensor(&self.seeds), tensor(&self.colours)].map(|t| Var::from_tensor(&t).unwrap());
        let image = self.softmin.render(&seeds, &colours).unwrap();
        assert_eq!(image.dims(), [self.softmin.height, self.softmin.width, 3]);
        let gradients = self.loss(&image).backward().unwrap();
        [&image, gradients.get(&seeds).unwrap(), gradients.get(&colours).unwrap()].map(values)
    }

    /// The paper's equations 1 and 2 over every seed, in f64.
    fn dense(&self) -> Outcome {
        let Softmin { width, height, temperature, edges } = self.softmin;
        let (temperature, count) = (f64::from(temperature), self.seeds.len());
        let seeds: Vec<_> = self.seeds.iter().map(|seed| seed.map(f64::from)).collect();
        let [mut image, mut to_seeds, mut to_colours] = [vec![], vec![0.0; 2 * count], vec![0.0; 3 * count]];
        for (point, upstream) in centres(width, height).zip(&self.upstream) {
            let distances: Vec<_> = seeds.iter().map(|&seed| distance(edges, point, seed)).collect();
            let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
            let terms: Vec<_> = distances.iter().map(|distance| ((least - distance) / temperature).exp()).collect();
            let total: f64 = terms.iter().sum();
            let colour = |i: usize, channel: usize| f64::from(self.colours[i][channel]);
            let pixel = [0, 1, 2].map(|c| (0..count).map(|i| terms[i] * colour(i, c)).sum::<f64>() / total);
            image.extend(pixel);
            for i in 0..count {
                let (weight, step) = (terms[i] / total, offset(edges, point, seeds[i]));
                for (channel, upstream) in upstream.map(f64::from).into_iter().enumerate() {
                    to_colours[3 * i + channel] += weight * upstream;
                    let to_distance = upstream * weight * (pixel[channel] - colour(i, channel)) / temperature;
                    for axis in (0..2).filter(|_| distances[i] > 0.0) {
                        to_seeds[2 * i + axis] += to_distance * step[axis] / distances[i];
                    }
                }
            }
        }
        [image, to_seeds, to_colours]
    }

    /// Run with `--nocapture` to see the errors.
    fn check(&self) {
        let (ours, dense) = (self.ours(), self.dense());
        let [(image, _), seeds, colours] = [0, 1, 2].map(|part| error(&ours[part], &dense[part]));
        let [seeds, colours] = [seeds, colours].map(|(error, size)| error / size);
        let report =
            format!("{:?}, {} seeds: errors {image:.1e} {seeds:.1e} {colours:.1e}", self.softmin, self.seeds.len());
        println!("{report}");
        assert!(image < 1e-5 && seeds < 1e-4 && colours < 1e-4, "{report}");
    }
}

#[test]
fn matches_the_dense_formula_at_any_temperature_and_number_of_seeds() {
    for (count, size) in [(2, (131, 97)), (3, (96, 128)), (17, (70, 75)), (256, (51, 43)), (4096, (21, 18))] {
        for temperature in [1e-4, 1e-3, 1e-2, 0.1, 1.0] {
            for edges in BOTH {
                Case::random(count, size, temperature, edges).check();
            }
        }
    }
}

#[test]
fn matches_the_dense_formula_at_the_defaults() {
    let case = Case::random(256, (256, 256), 0.001, Edges::Open);
    assert_eq!(case.softmin, Softmin::default());
    case.check();
}

#[test]
fn seeds_may_lie_outside_the_square_and_pictures_may_be_thin() {
    for edges in BOTH {
        for size in [(1, 1), (1, 70), (70, 1), (9, 33)] {
            let mut case = Case::random(40, size, 0.02, edges);
            case.seeds.as_flattened_mut().iter_mut().for_each(|value| *value = *value * 5.0 - 2.0);
            case.check();
        }
    }
}

#[test]
fn seeds_may_sit_on_a_pixel_and_on_each_other() {
    for edges in BOTH {
        for temperature in [1e-4, 0.01, 1.0] {
            let mut case = Case::random(12, (32, 32), temperature, edges);
            // Twice on a pixel's centre. A torus has a kink half a side from there, which a high temperature reaches.
            case.seeds[..2].fill([4.5 / 32.0, 20.5 / 32.0]);
            case.seeds[2] = case.seeds[3];
            match (edges, temperature) {
                (Edges::Seamless, 1.0) => assert!(error(&case.ours()[0], &case.dense()[0]).0 < 1e-5),
                _ => case.check(),
            }
            assert!(case.ours().concat().iter().all(|value| value.is_finite()));
        }
    }
}

#[test]
fn the_gradient_is_accurate_where_every_pixel_is_nearly_one_colour() {
    // The border runs between two columns, each of which gives the other seed a weight near exp(-12).
    let mut case = Case::random(2, (16, 16), 1.0 / 192.0, Edges::Open);
    case.seeds = vec![[-1.5, 0.5], [2.5, 0.5]];
    case.check();
}

#[test]
fn matches_finite_differences() {
    for edges in BOTH {
        let mut case = Case::random(6, (40, 36), 0.03, edges);
        let [_, expected, _] = case.ours();
        let mut loss_at = |at: usize, step: f32| {
            let before = case.seeds[at / 2][at % 2];
            case.seeds[at / 2][at % 2] += step;
            let image = values(&case.softmin.render(&tensor(&case.seeds), &tensor(&case.colours)).unwrap());
            case.seeds[at / 2][at % 2] = before;
            image.iter().zip(case.upstream.as_flattened()).map(|(a, &b)| a * f64::from(b)).sum::<f64>()
        };
        let slopes: Vec<_> = (0..12).map(|at| (loss_at(at, 2e-4) - loss_at(at, -2e-4)) / 4e-4).collect();
        let (error, size) = error(&slopes, &expected);
        assert!(error < 5e-3 * size, "{edges:?}: {error} of {size}");
    }
}

#[test]
fn gradients_pass_through_computed_arguments_with_two_consumers() {
    let case = Case::random(9, (20, 20), 0.02, Edges::Open);
    let [_, to_seeds, to_colours] = case.ours();
    let (seeds, colours) = (tensor(&case.seeds), tensor(&case.colours));
    for (track_seeds, expected) in [(true, to_seeds), (false, to_colours)] {
        let tracked = if track_seeds { &seeds } else { &colours };
        let transposed = Var::from_tensor(&tracked.t().unwrap().contiguous().unwrap()).unwrap();
        let computed = transposed.t().unwrap();
        let (seeds, colours) = if track_seeds { (&computed, &colours) } else { (&seeds, &computed) };
        let [first, second] = [0, 1].map(|_| case.loss(&case.softmin.render(seeds, colours).unwrap()));
        let gradients = (first + second).unwrap().backward().unwrap();
        let halved = (gradients.get(&transposed).unwrap().t().unwrap() * 0.5).unwrap();
        assert_eq!(values(&halved), expected);
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let case = Case::random(300, (100, 170), 0.004, Edges::Seamless);
    let [one, five] =
        [1, 5].map(|n| rayon::ThreadPoolBuilder::new().num_threads(n).build().unwrap().install(|| case.ours()));
    assert_eq!(one, five);
}

#[test]
fn bad_arguments_are_named() {
    let (seeds, colours, fine) = (tensor(&[[0.5; 2]; 2]), tensor(&[[0.5; 3]; 2]), Softmin::default());
    for (softmin, seeds, colours, message) in [
        (fine, &colours, &colours, "`seeds` must be f32 [n, 2], but is f32 [2, 3]"),
        (fine, &tensor(&[[0.5; 2], [0.5, f32::NAN]]), &colours, "`seeds` must be finite, but is NaN in row 1"),
        (fine, &tensor::<2>(&[]), &tensor::<3>(&[]), "`seeds` must be from 1"),
        (fine, &seeds, &tensor(&[[0.5; 3]]), "`colours` must be 2 long"),
        (Softmin { temperature: 0.0, ..fine }, &seeds, &colours, "`temperature`"),
        (Softmin { width: 0, ..fine }, &seeds, &colours, "`width`"),
        (Softmin { height: usize::MAX, ..fine }, &seeds, &colours, "`height`"),
    ] {
        let error = softmin.render(seeds, colours).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

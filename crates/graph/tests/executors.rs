//! Random graphs: the fast executor against the plain one, windows against whole images, and
//! gradients against finite differences.

use std::cmp::Ordering;

use camouflage_graph::{
    Activation, Executor, Filter, Graph, Network, Region, Result, Sliding, Surroundings, Taps, Value,
};
use candle_core::{DType, Device, Tensor, Var};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use Activation::*;

const SMOOTH: [Activation; 8] = [Sigmoid, Silu, Gelu, Softplus, Tanh, Erf, Sin, Cos];
const OF_POSITIVE: [Activation; 4] = [Exp, Ln, Sqrt, Reciprocal];
const KINKED: [Activation; 3] = [Relu, LeakyRelu(0.1), Clamp(-0.3, 0.4)];

struct Case {
    graph: Graph,
    inputs: Vec<Value>,
    outputs: Vec<Value>,
    rng: ChaCha8Rng,
}

impl Case {
    fn empty(seed: u64) -> Self {
        Self { graph: Graph::new(), inputs: Vec::new(), outputs: Vec::new(), rng: ChaCha8Rng::seed_from_u64(seed) }
    }

    /// Two images through random layers, each of which reads any earlier value, so that many have
    /// several consumers. Finite differences need a graph without `kinks`.
    fn random(seed: u64, kinks: bool) -> Result<Self> {
        let mut case = Self::empty(seed);
        let dims = [case.rng.random_range(5..24), case.rng.random_range(5..24), case.channels()];
        case.inputs = vec![case.graph.input(&dims)?, case.graph.input(&dims)?];
        let mut values = case.inputs.clone();
        values.push(case.graph.mul(values[0], values[1])?);
        for _ in 0..6 {
            let x = values[case.rng.random_range(values.len() - 2..values.len())];
            let twins: Vec<_> = values.iter().copied().filter(|value| value.dims() == x.dims()).collect();
            let twin = *twins.choose(&mut case.rng).unwrap();
            values.push(case.layer(x, twin, kinks)?);
        }
        case.outputs = values.split_off(values.len() - 2);
        Ok(case)
    }

    fn layer(&mut self, x: Value, twin: Value, kinks: bool) -> Result<Value> {
        let ([rows, columns], channels) = (x.grid(), x.channels());
        match self.rng.random_range(0..if kinks { 24 } else { 19 }) {
            0 | 1 => self.conv(x, Sliding::square(3, 1, 1)),
            2 => self.conv(x, Sliding::POINT),
            3 | 4 => {
                let sliding = self.sliding(x);
                self.conv(x, sliding)
            }
            5 => {
                let sliding = self.sliding(x);
                let dims = [channels, sliding.size[0], sliding.size[1]];
                let filter = Filter::depthwise(dims, self.numbers(&dims, 0.5))?;
                self.graph.conv(x, &filter, sliding)
            }
            6 => {
                let taps = x.grid().map(|length| Taps::antialiased(length, self.rng.random_range(3..24)));
                self.graph.resample(x, taps)
            }
            7 => {
                let term = if self.rng.random() { twin } else { self.graph.slice(twin, 2, 0..1)? };
                let sum = self.graph.add(x, term)?;
                self.graph.activate(sum, *SMOOTH.choose(&mut self.rng).unwrap())
            }
            8 => self.graph.standardize(x, 0.1),
            9 => self.graph.softmax(x),
            10 => {
                let axis = self.rng.random_range(0..3);
                let joined = self.graph.concat(&[x, twin], axis)?;
                let start = self.rng.random_range(0..=x.dims()[axis]);
                self.graph.slice(joined, axis, start..start + x.dims()[axis])
            }
            11 => {
                let mut axes = [0, 1, 2];
                axes.shuffle(&mut self.rng);
                self.graph.permute(x, &axes)
            }
            12 => {
                let tokens = self.graph.reshape(x, &[rows * columns, channels])?;
                let keys = self.graph.reshape(twin, tokens.dims())?;
                let mixed = self.graph.attention([tokens, keys, tokens], if channels % 2 == 0 { 2 } else { 1 })?;
                self.graph.reshape(mixed, x.dims())
            }
            13 => {
                let transposed: [bool; 2] = self.rng.random();
                let other = if transposed[0] == transposed[1] { self.graph.permute(twin, &[0, 2, 1])? } else { twin };
                let product = self.graph.matmul(x, other, transposed)?;
                self.graph.scale(product, 0.2)
            }
            14 => {
                let numbers = self.numbers(x.dims(), 1.0);
                let constant = self.graph.constant(x.dims(), numbers)?;
                let folded = self.graph.softmax(constant)?;
                self.graph.add(folded, x)
            }
            15 => {
                let positive = self.graph.activate(x, Sigmoid)?;
                let positive = self.graph.offset(positive, 0.5)?;
                self.graph.activate(positive, *OF_POSITIVE.choose(&mut self.rng).unwrap())
            }
            16 => {
                let axis = self.rng.random_range(0..3);
                let sum = self.graph.sum(x, axis)?;
                let mean = self.graph.scale(sum, 1.0 / x.dims()[axis] as f32)?;
                let repeated = self.graph.broadcast(mean, x.dims())?;
                self.graph.mul(repeated, twin)
            }
            17 => {
                let operand = if self.rng.random() { twin } else { self.graph.slice(twin, 2, 0..1)? };
                let operand = self.graph.activate(operand, Tanh)?;
                let operand = self.graph.offset(operand, 2.0)?;
                if self.rng.random() { self.graph.mul(x, operand) } else { self.graph.div(x, operand) }
            }
            18 => self.at_points(x),
            19 => self.graph.activate(x, *KINKED.choose(&mut self.rng).unwrap()),
            // These choose by an input, since near-ties in a computed value would depend on its rounding.
            20 => {
                let [first, second] = [self.inputs[0], self.inputs[1]];
                let steps = self.graph.scale(first, 2.0)?;
                let steps = self.graph.activate(steps, *[Floor, Round].choose(&mut self.rng).unwrap())?;
                let other = if self.rng.random() { second } else { self.graph.slice(second, 2, 0..1)? };
                let other = self.graph.activate(other, Round)?;
                let ordering = *[Ordering::Less, Ordering::Equal, Ordering::Greater].choose(&mut self.rng).unwrap();
                let condition = self.graph.compare(steps, ordering, other)?;
                self.graph.keep(if x.dims() == first.dims() { x } else { second }, condition)
            }
            21 | 22 => {
                let places = self.graph.rank(self.inputs[0], 3)?;
                let values = self.graph.slice(self.inputs[1], 2, 0..3)?;
                self.graph.mul(values, places)
            }
            _ => {
                let sliding = self.sliding(self.inputs[0]);
                self.graph.max_pool(self.inputs[0], sliding)
            }
        }
    }

    /// Samples `x` at points that follow from it, and may scatter the samples there again. Some lie outside, but none
    /// comes near a whole number, where the gradient jumps.
    fn at_points(&mut self, x: Value) -> Result<Value> {
        let (groups, queries, count) = (self.rng.random_range(1..4), self.rng.random_range(3..12), 3);
        let images = self.conv_to(groups * x.channels(), x, Sliding::POINT)?;
        let images = self.graph.reshape(images, &[groups, x.grid()[0], x.grid()[1], x.channels()])?;
        let moves = self.graph.resample(x, [Taps::linear(x.grid()[0], groups), Taps::linear(x.grid()[1], queries)])?;
        let moves = self.conv_to(3 * count, moves, Sliding::POINT)?;
        let moves = self.graph.activate(moves, Tanh)?;
        let moves = self.graph.scale(moves, 0.4)?;
        let moves = self.graph.reshape(moves, &[groups, queries, count, 3])?;
        let ends = [x.grid()[1] as i32, x.grid()[0] as i32, 0].into_iter().cycle().take(groups * queries * count * 3);
        let centres = Vec::from_iter(ends.map(|end| self.rng.random_range(-2..=end) as f32 + 0.5));
        let centres = self.graph.constant(moves.dims(), centres)?;
        let points = self.graph.add(moves, centres)?;
        let samples = self.graph.sample(images, points)?;
        if self.rng.random() {
            return Ok(samples);
        }
        let scattered = self.graph.scatter(samples, points, x.grid())?;
        self.graph.reshape(scattered, &[groups * x.grid()[0], x.grid()[1], x.channels()])
    }

    fn conv(&mut self, x: Value, sliding: Sliding) -> Result<Value> {
        let outputs = self.channels();
        self.conv_to(outputs, x, sliding)
    }

    fn conv_to(&mut self, outputs: usize, x: Value, sliding: Sliding) -> Result<Value> {
        let dims = [outputs, x.channels(), sliding.size[0], sliding.size[1]];
        let scale = (3.0 / (dims[1] * dims[2] * dims[3]) as f32).sqrt();
        let (weights, bias) = (self.numbers(&dims, scale), self.numbers(&dims[..1], 0.5));
        let y = self.graph.conv(x, &Filter::dense(dims, weights)?, sliding)?;
        let bias = self.graph.constant(&dims[..1], bias)?;
        self.graph.add(y, bias)
    }

    fn channels(&mut self) -> usize {
        *[3, 8, 16, 19, 32].choose(&mut self.rng).unwrap()
    }

    fn sliding(&mut self, x: Value) -> Sliding {
        let size = x.grid().map(|length| self.rng.random_range(1..=length.min(4)));
        let stride = [(); 2].map(|()| *[1, 1, 2, 3].choose(&mut self.rng).unwrap());
        let [before, after] = [(); 2].map(|()| size.map(|size| self.rng.random_range(0..size)));
        Sliding { size, stride, before, after }
    }

    fn numbers(&mut self, dims: &[usize], scale: f32) -> Vec<f32> {
        (0..dims.iter().product()).map(|_| self.rng.random_range(-scale..scale)).collect()
    }

    fn tensors(&mut self, values: &[Value], batch: usize) -> Vec<Tensor> {
        let tensor = |value: &Value| {
            let dims = [&[batch], value.dims()].concat();
            Tensor::from_vec(self.numbers(&dims, 1.0), dims, &Device::Cpu).unwrap()
        };
        values.iter().map(tensor).collect()
    }

    /// Random inputs, and random gradients for the outputs.
    fn data(&mut self, batch: usize) -> (Vec<Tensor>, Vec<Tensor>) {
        (self.tensors(&self.inputs.clone(), batch), self.tensors(&self.outputs.clone(), batch))
    }

    fn region(&mut self, value: Value) -> Region {
        let [rows, columns] = value.grid().map(|length| {
            let start = self.rng.random_range(0..length);
            start..self.rng.random_range(start..=length.min(start + 6))
        });
        Region::new(rows, columns)
    }

    fn network(&self, executor: &Executor) -> Network {
        Network::new(self.graph.clone(), &self.outputs, executor).unwrap()
    }
}

fn plain() -> Executor {
    Executor::candle(Device::Cpu)
}

fn given(gradients: &[Tensor]) -> Vec<Option<Tensor>> {
    gradients.iter().cloned().map(Some).collect()
}

fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

fn dot(a: &[Tensor], b: &[Tensor]) -> f64 {
    a.iter().flat_map(flat).zip(b.iter().flat_map(flat)).map(|(a, b)| f64::from(a) * f64::from(b)).sum()
}

fn masked(tensor: &Tensor, region: Region) -> Tensor {
    let (_, rows, columns, _) = tensor.dims4().unwrap();
    let inside = |index| region.rows().contains(&(index / columns)) && region.columns().contains(&(index % columns));
    let mask = Tensor::from_iter((0..rows * columns).map(|index| f32::from(inside(index))), &Device::Cpu).unwrap();
    tensor.broadcast_mul(&mask.reshape((rows, columns, 1)).unwrap()).unwrap()
}

#[track_caller]
fn assert_close(actual: &[Tensor], expected: &[Tensor], seed: u64) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert_eq!(actual.dims(), expected.dims(), "seed {seed}");
        let scale = flat(expected).iter().fold(0.01, |scale, value| value.abs().max(scale));
        for (actual, expected) in flat(actual).into_iter().zip(flat(expected)) {
            assert!((actual - expected).abs() <= 1e-4 * scale, "seed {seed}: {actual} is not {expected}");
        }
    }
}

#[test]
fn the_fast_executor_agrees_with_the_plain_one() -> Result<()> {
    for seed in 0..200 {
        let mut case = Case::random(seed, true)?;
        let (inputs, gradients) = case.data(1 + seed as usize % 2);
        let [fast, plain] = [Executor::cpu(), plain()].map(|executor| case.network(&executor));
        let (actual, expected) = (fast.record(&inputs, &[Region::ALL; 2])?, plain.record(&inputs, &[Region::ALL; 2])?);
        assert_close(&fast.forward(&inputs, &[Region::ALL; 2])?, &expected.outputs, seed);
        assert_close(&actual.outputs, &expected.outputs, seed);
        assert_close(&actual.backward(&given(&gradients))?, &expected.backward(&given(&gradients))?, seed);
    }
    Ok(())
}

#[test]
fn a_windowed_gradient_is_the_dense_one_inside_its_region_and_zero_outside() -> Result<()> {
    // One executor for all, so that kernels meet buffers with other graphs' leftovers.
    let executor = Executor::cpu();
    for seed in 1000..1400 {
        let mut case = Case::random(seed, true)?;
        let (inputs, mut gradients) = case.data(1);
        for (gradient, output) in gradients.iter_mut().zip(case.outputs.clone()) {
            *gradient = masked(gradient, case.region(output));
        }
        let regions = [case.region(case.inputs[0]), case.region(case.inputs[1])];
        let reference = case.network(&plain());
        let dense = reference.record(&inputs, &[Region::ALL; 2])?.backward(&given(&gradients))?;
        let expected = [masked(&dense[0], regions[0]), masked(&dense[1], regions[1])];
        for network in [&case.network(&executor), &reference] {
            assert_close(&network.record(&inputs, &regions)?.backward(&given(&gradients))?, &expected, seed);
        }
    }
    Ok(())
}

#[test]
fn gradients_match_finite_differences() -> Result<()> {
    const STEP: f64 = 4e-3;
    for seed in 2000..2200 {
        let mut case = Case::random(seed, false)?;
        let ((inputs, weights), network) = (case.data(1), case.network(&Executor::cpu()));
        let gradients = network.record(&inputs, &[Region::ALL; 2])?.backward(&given(&weights))?;
        let (direction, _) = case.data(1);
        let loss = |step: f64| {
            let moved = inputs.iter().zip(&direction).map(|(x, along)| (x + (along * step).unwrap()).unwrap());
            dot(&network.forward(&moved.collect::<Vec<_>>(), &[Region::ALL; 2]).unwrap(), &weights)
        };
        let (measured, claimed) = ((loss(STEP) - loss(-STEP)) / (2.0 * STEP), dot(&gradients, &direction));
        let tolerance = 2e-3 * dot(&gradients, &gradients).sqrt() + 2e-3;
        assert!((measured - claimed).abs() < tolerance, "seed {seed}: {claimed} is not {measured}");
    }
    Ok(())
}

#[test]
fn a_convolution_is_candles_own() -> Result<()> {
    for (size, stride, padding) in [(3, 1, 1), (3, 1, 0), (3, 2, 1), (7, 2, 3), (1, 2, 0)] {
        let mut case = Case::empty(7);
        // Large enough for several blocks, and deep enough for several passes of the GEMM.
        let (x, dims) = (case.graph.input(&[61, 45, 40])?, [24, 40, size, size]);
        let weights = case.numbers(&dims, 1.0);
        let filter = Filter::dense(dims, weights.clone())?;
        case.outputs = vec![case.graph.conv(x, &filter, Sliding::square(size, stride, padding))?];
        let inputs = case.tensors(&[x], 1);
        let kernel = Tensor::from_vec(weights, &dims, &Device::Cpu)?;
        let expected = inputs[0].permute([0, 3, 1, 2])?.contiguous()?.conv2d(&kernel, padding, stride, 1, 1)?;
        let actual = case.network(&Executor::cpu()).forward(&inputs, &[Region::ALL])?;
        assert_close(&actual, &[expected.permute([0, 2, 3, 1])?], size as u64);
    }
    Ok(())
}

#[test]
fn a_pool_ignores_its_padding_and_gives_a_tie_to_the_first() -> Result<()> {
    for executor in [Executor::cpu(), plain()] {
        let mut graph = Graph::new();
        let x = graph.input(&[1, 4, 1])?;
        let pooled = graph.max_pool(x, Sliding::square(3, 1, 1))?;
        let row = Tensor::new(&[[[-2f32], [-1.0], [-1.0], [-3.0]]], &Device::Cpu)?;
        let pass = Network::new(graph, &[pooled], &executor)?.record(std::slice::from_ref(&row), &[Region::ALL])?;
        assert_eq!(flat(&pass.outputs[0]), [-1.0; 4]);
        assert_eq!(flat(&pass.backward(&[Some(row.ones_like()?)])?[0]), [0.0, 3.0, 1.0, 0.0]);
    }
    Ok(())
}

#[test]
fn two_forward_passes_share_one_candle_backward() -> Result<()> {
    for seed in 3000..3010 {
        let mut case = Case::random(seed, true)?;
        let network = case.network(&Executor::cpu());
        let calls = [case.data(1), case.data(1)];
        let variables = calls.each_ref().map(|(inputs, _)| [0, 1].map(|at| Var::from_tensor(&inputs[at]).unwrap()));
        let mut loss = Tensor::zeros((), DType::F32, &Device::Cpu)?;
        for (variables, (_, weights)) in variables.iter().zip(&calls) {
            let inputs = variables.each_ref().map(|variable| variable.as_tensor().clone());
            for (output, weight) in network.forward(&inputs, &[Region::ALL; 2])?.iter().zip(weights) {
                loss = (loss + (output * weight)?.sum_all()?)?;
            }
        }
        let gradients = loss.backward()?;
        for (variables, (inputs, weights)) in variables.iter().zip(&calls) {
            let actual = variables.each_ref().map(|variable| gradients.get(variable).unwrap().clone());
            assert_close(&actual, &network.record(inputs, &[Region::ALL; 2])?.backward(&given(weights))?, seed);
        }
    }
    Ok(())
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() -> Result<()> {
    for seed in 4000..4030 {
        let mut case = Case::random(seed, true)?;
        let (inputs, gradients) = case.data(1);
        let [one, many] = [1, 5].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let pass = case.network(&Executor::cpu()).record(&inputs, &[Region::ALL; 2]).unwrap();
                pass.backward(&given(&gradients))
                    .unwrap()
                    .iter()
                    .chain(&pass.outputs)
                    .flat_map(flat)
                    .collect::<Vec<_>>()
            })
        });
        assert_eq!(one, many, "seed {seed}");
    }
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_named() -> Result<()> {
    let mut graph = Graph::new();
    let (x, y) = (graph.input(&[4, 4, 3])?, graph.input(&[4, 5, 3])?);
    let problem = |result: Result<Value>| result.unwrap_err().to_string();
    assert!(problem(graph.add(x, y)).contains("[4, 5, 3]"));
    assert!(problem(graph.concat(&[x, y], 2)).starts_with("concat"));
    assert!(problem(graph.max_pool(x, Sliding::square(9, 1, 0))).contains("does not fit"));
    assert!(problem(graph.input(&[usize::MAX, 2])).contains("elements"));
    assert!(problem(Graph::new().softmax(x)).contains("another graph"));
    let wrong = Tensor::zeros((4, 4, 3), DType::F32, &Device::Cpu)?;
    let error = Network::new(graph, &[x], &Executor::cpu())?.forward(&[wrong.clone(), wrong], &[Region::ALL; 2]);
    assert!(error.unwrap_err().to_string().contains("expected f32 [4, 5, 3]"));
    Ok(())
}

#[test]
fn sums_and_repeats_are_candles_own() -> Result<()> {
    for axis in 0..4 {
        let mut case = Case::empty(9);
        let x = case.graph.input(&[2, 3, 4, 5])?;
        let sum = case.graph.sum(x, axis)?;
        case.outputs = vec![case.graph.broadcast(sum, &[2, 2, 3, 4, 5])?];
        let inputs = case.tensors(&[x], 1);
        let expected = inputs[0].sum_keepdim(axis + 1)?.broadcast_as((1, 2, 2, 3, 4, 5))?;
        assert_close(&case.network(&Executor::cpu()).forward(&inputs, &[Region::ALL])?, &[expected], axis as u64);
    }
    Ok(())
}

#[test]
fn an_output_that_the_loss_does_not_read_adds_nothing() -> Result<()> {
    let mut graph = Graph::new();
    let x = graph.input(&[2])?;
    let outputs = [graph.scale(x, 2.0)?, graph.scale(x, 3.0)?];
    let x = Var::new(&[1f32, 1.0], &Device::Cpu)?;
    let outputs = Network::new(graph, &outputs, &Executor::cpu())?.forward(std::slice::from_ref(&x), &[Region::ALL])?;
    for (output, slope) in outputs.iter().zip([2.0, 3.0]) {
        assert_eq!(flat(output.sum_all()?.backward()?.get(&x).unwrap()), [slope; 2]);
    }
    Ok(())
}

#[test]
fn ties_survive_the_convolution_before_a_pool() -> Result<()> {
    let mut case = Case::empty(5);
    let (x, dims) = (case.graph.input(&[12, 12, 16])?, [16, 16, 3, 3]);
    let filter = Filter::dense(dims, case.numbers(&dims, 1.0))?;
    let y = case.graph.conv(x, &filter, Sliding::square(3, 1, 0))?;
    let y = case.graph.activate(y, LeakyRelu(0.1))?;
    case.outputs = vec![case.graph.max_pool(y, Sliding::square(2, 2, 0))?];
    let flat_image = [Tensor::full(0.37f32, (1, 12, 12, 16), &Device::Cpu)?];
    let gradients = given(&case.data(1).1);
    let gradient = |executor| case.network(&executor).record(&flat_image, &[Region::ALL])?.backward(&gradients);
    assert_close(&gradient(Executor::cpu())?, &gradient(plain())?, 5);
    Ok(())
}

#[test]
fn a_large_pool_picks_the_first_of_its_largest_values() -> Result<()> {
    let mut case = Case::empty(6);
    let x = case.graph.input(&[9, 8, 1])?;
    case.outputs = vec![case.graph.max_pool(x, Sliding::square(5, 1, 2))?];
    let values: Vec<f32> = (0..72).map(|_| f32::from(case.rng.random_range(-9i8..-1))).collect();
    let mut wins = [0.0; 72];
    for output in 0..72usize {
        let under = (0..72usize).filter(|at| (at / 8).abs_diff(output / 8) <= 2 && (at % 8).abs_diff(output % 8) <= 2);
        wins[under.min_by(|&a, &b| values[b].total_cmp(&values[a])).unwrap()] += 1.0;
    }
    let image = [Tensor::from_vec(values, (9, 8, 1), &Device::Cpu)?];
    let pass = case.network(&Executor::cpu()).record(&image, &[Region::ALL])?;
    assert_eq!(flat(&pass.backward(&[Some(image[0].ones_like()?)])?[0]), wins);
    Ok(())
}

/// Layers that are wide enough for skipping zeros and for Winograd at stride 2, on joined channels.
fn wide(seed: u64) -> Result<Case> {
    let mut case = Case::empty(seed);
    let dims = [case.rng.random_range(6..20), case.rng.random_range(6..20), *[64, 70].choose(&mut case.rng).unwrap()];
    case.inputs = vec![case.graph.input(&dims)?, case.graph.input(&dims)?];
    let rectified = case.graph.activate(case.inputs[0], Relu)?;
    let [strided, other] = [Sliding::square(3, 2, seed as usize % 2), case.sliding(rectified)];
    let joined = case.graph.concat(&[rectified, case.inputs[1]], 2)?;
    for (x, sliding) in
        [(rectified, Sliding::POINT), (rectified, other), (case.inputs[1], strided), (joined, Sliding::POINT)]
    {
        let outputs = *[64, 100, 192].choose(&mut case.rng).unwrap();
        let y = case.conv_to(outputs, x, sliding)?;
        case.outputs.push(case.graph.activate(y, Silu)?);
    }
    // Its gradient has zeros too. The input is far from the kink, wherever rounding puts that.
    let linear = case.conv_to(64, case.inputs[1], Sliding::POINT)?;
    let signs = case.numbers(linear.dims(), 1.0).into_iter().map(|number| 20f32.copysign(number));
    let signs = case.graph.constant(linear.dims(), Vec::from_iter(signs))?;
    let shifted = case.graph.add(linear, signs)?;
    case.outputs.push(case.graph.activate(shifted, Relu)?);
    Ok(case)
}

#[test]
fn wide_layers_agree_with_the_plain_executor_and_skip_work() -> Result<()> {
    for seed in 0..24 {
        let (mut case, executor) = (wide(seed)?, Executor::cpu());
        let (inputs, gradients) = case.data(1);
        let regions = [case.region(case.inputs[0]), case.region(case.inputs[1])];
        let [fast, plain] = [&executor, &plain()].map(|executor| case.network(executor));
        let (actual, expected) = (fast.record(&inputs, &regions)?, plain.record(&inputs, &regions)?);
        let with_zeros = executor.operations();
        assert_close(&actual.outputs, &expected.outputs, seed);
        fast.forward(&[inputs[0].abs()?, inputs[1].clone()], &regions)?;
        assert!(executor.operations() - with_zeros > with_zeros, "seed {seed}");
        assert_close(&actual.backward(&given(&gradients))?, &expected.backward(&given(&gradients))?, seed);
    }
    Ok(())
}

#[test]
fn silu_and_its_slope_are_exact_over_their_whole_range() -> Result<()> {
    let mut x = Vec::from_iter((-999..=999).map(|step| (step as f32 / 200.0).powi(3)));
    x.extend([-1e30, 1e30, f32::NAN]);
    let mut graph = Graph::new();
    let input = graph.input(&[x.len()])?;
    let output = graph.activate(input, Silu)?;
    let network = Network::new(graph, &[output], &Executor::cpu())?;
    let pass = network.record(&[Tensor::new(&x[..], &Device::Cpu)?], &[Region::ALL])?;
    let slopes = flat(&pass.backward(&[Some(pass.outputs[0].ones_like()?)])?[0]);
    for ((x, y), slope) in x.into_iter().map(f64::from).zip(flat(&pass.outputs[0])).zip(slopes) {
        let sigmoid = 1.0 / (1.0 + (-x).exp());
        for (actual, expected) in [(y, x * sigmoid), (slope, sigmoid * (1.0 + x * (1.0 - sigmoid)))] {
            let close = (f64::from(actual) - expected).abs() < 1e-6 * expected.abs().max(1.0);
            assert!(close || (x.is_nan() && actual.is_nan()), "at {x}: {actual} is not {expected}");
        }
    }
    Ok(())
}

#[test]
fn surroundings_give_what_a_whole_pass_does_whichever_pass_filled_them() -> Result<()> {
    let (executor, mut filled) = (Executor::cpu(), 0);
    for seed in 2000..2200 {
        let mut case = if seed % 20 == 0 { wide(seed)? } else { Case::random(seed, seed % 2 == 0)? };
        let ((first, gradients), (paint, _)) = (case.data(1), case.data(1));
        let regions = [case.region(case.inputs[0]), case.region(case.inputs[1])];
        let repaint = |at: usize| (&first[at] - masked(&first[at], regions[at]))? + masked(&paint[at], regions[at]);
        let (second, network) = ([repaint(0)?, repaint(1)?], case.network(&executor));
        let run = |inputs: &[Tensor], surroundings| -> Result<_> {
            let pass = network.record_within(inputs, &regions, surroundings)?;
            Ok([pass.backward(&given(&gradients))?, pass.outputs].concat())
        };
        let [shared, fresh, tiny] = [usize::MAX, usize::MAX, 0].map(|bytes| Surroundings::new(1000, bytes));
        run(&first, Some(&shared))?;
        let (expected, actual) = (run(&second, None)?, run(&second, Some(&shared))?);
        assert_close(&actual, &expected, seed);
        assert!(actual.iter().map(flat).eq(run(&second, Some(&fresh))?.iter().map(flat)), "seed {seed}");
        assert_close(&run(&second, Some(&tiny))?, &expected, seed);
        assert_eq!(tiny.bytes(), 0);
        filled += usize::from(shared.bytes() > 0);

        // Other surroundings, and then another program, must not meet a stale memory.
        assert_close(&run(&paint, Some(&shared))?, &run(&paint, None)?, seed);
        let inferred = network.forward_within(&paint, &regions, Some(&shared))?;
        assert_close(&inferred, &network.forward(&paint, &regions)?, seed);
    }
    assert!(filled > 100, "only {filled} graphs kept anything");
    Ok(())
}

#[test]
fn picked_channels_are_those_of_the_whole_value() -> Result<()> {
    for seed in 3000..3100 {
        let mut case = Case::random(seed, false)?;
        let whole = case.outputs[1];
        let channels = [(); 3].map(|()| case.rng.random_range(0..whole.channels()));
        let slices = channels.map(|channel| case.graph.slice(whole, 2, channel..channel + 1).unwrap());
        let ways = [case.graph.pick_channels(whole, &channels)?, case.graph.concat(&slices, 2)?];
        case.outputs = vec![ways[0]];
        let (inputs, gradients) = case.data(1);
        let [actual, expected] = ways.map(|output| {
            case.outputs = vec![output];
            let pass = case.network(&Executor::cpu()).record(&inputs, &[Region::ALL; 2]).unwrap();
            [pass.backward(&given(&gradients)).unwrap(), pass.outputs].concat()
        });
        assert_close(&actual, &expected, seed);
    }
    Ok(())
}

#[test]
fn branches_give_their_sum_and_become_one_convolution_where_one_kernel_holds_the_other() -> Result<()> {
    let (wide, narrow) = (Sliding::square(5, 2, 2), Sliding::square(1, 2, 0));
    let corner = |before: usize| Sliding { before: [before, 0], after: [2 - before, 2], ..Sliding::square(3, 1, 0) };
    let pairs = [(wide, narrow, true), (Sliding::POINT, corner(2), true), (corner(0), corner(1), false)];
    for (seed, (first, second, fits)) in (0..).zip(pairs) {
        for shares_input in [true, false] {
            let mut case = Case::empty(seed);
            case.inputs = vec![case.graph.input(&[9, 8, 3])?, case.graph.input(&[9, 8, 3])?];
            let joined = case.graph.concat(&case.inputs, 2)?;
            let other = if shares_input { joined } else { case.graph.activate(joined, Tanh)? };
            let (x, y) = (case.conv_to(5, joined, first)?, case.conv_to(5, other, second)?);
            let ways = [case.graph.add_branches(x, y)?, case.graph.add(x, y)?];
            case.outputs = vec![ways[0]];
            let (inputs, gradients) = case.data(1);
            let [actual, expected] = ways.map(|output| {
                case.outputs = vec![output];
                let executor = Executor::cpu();
                let pass = case.network(&executor).record(&inputs, &[Region::ALL; 2]).unwrap();
                ([pass.backward(&given(&gradients)).unwrap(), pass.outputs].concat(), executor.operations())
            });
            assert_close(&actual.0, &expected.0, seed);
            assert_eq!(actual.1 < expected.1, fits && shares_input, "seed {seed}");
        }
    }
    Ok(())
}

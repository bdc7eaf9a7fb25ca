//! Products in reduced precision against the plain executor. Without the instructions, there is nothing to test.
//!
//! The numbers are exact in bfloat16, so that only Winograd rounds, and one wrong product shows.

use camouflage_graph::{Activation, Executor, Filter, Graph, Network, Region, Result, Sliding, Surroundings, Value};
use candle_core::{Device, IndexOp, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The largest error, as a share of the largest value.
const EXACT: f32 = 1e-5;
const WINOGRAD: f32 = 3e-3;

const POINT: Sliding = Sliding::POINT;
const SAME: Sliding = Sliding::square(3, 1, 1);
const HALVING: Sliding = Sliding::square(3, 2, 1);

/// The channels of each input, the outputs, the sliding, whether a ReLU comes first, and the tolerance.
type Layer = (&'static [usize], usize, Sliding, bool, f32);

const LAYERS: [Layer; 17] = [
    (&[1], 1, POINT, false, EXACT),
    (&[19], 37, POINT, false, EXACT),
    (&[64], 80, POINT, false, EXACT),
    (&[5, 32, 40], 255, POINT, false, EXACT),
    (&[3], 16, Sliding::square(7, 2, 3), false, EXACT),
    (&[17], 24, SAME, false, EXACT),
    (&[64], 64, HALVING, false, EXACT),
    (&[9], 50, Sliding { size: [2, 3], stride: [3, 1], before: [1, 0], after: [0, 2] }, false, EXACT),
    (&[256], 256, POINT, true, EXACT),
    (&[64, 256], 512, POINT, true, EXACT),
    (&[256], 256, Sliding::square(1, 2, 0), true, EXACT),
    (&[256], 256, HALVING, true, EXACT),
    (&[32], 32, SAME, false, WINOGRAD),
    (&[33], 47, SAME, false, WINOGRAD),
    (&[64], 100, Sliding::square(3, 1, 0), true, WINOGRAD),
    (&[128], 16, HALVING, false, WINOGRAD),
    (&[131], 70, Sliding::square(3, 2, 0), false, WINOGRAD),
];

fn reduced() -> Option<Executor> {
    Some(Executor::cpu()).filter(Executor::has_reduced_precision).map(|cpu| cpu.with_reduced_precision())
}

/// Odd multiples of 1/64, so none is at a ReLU's kink.
fn numbers(dims: &[usize], rng: &mut ChaCha8Rng) -> Vec<f32> {
    (0..dims.iter().product()).map(|_| (2 * rng.random_range(-32..32) + 1) as f32 / 64.0).collect()
}

fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

struct Case {
    graph: Graph,
    output: Value,
    inputs: Vec<Tensor>,
    gradient: Tensor,
}

impl Case {
    fn new(graph: Graph, inputs: &[Value], output: Value, rng: &mut ChaCha8Rng) -> Self {
        let mut tensor =
            |value: &Value| Tensor::from_vec(numbers(value.dims(), rng), value.dims(), &Device::Cpu).unwrap();
        Self { graph, output, gradient: tensor(&output), inputs: inputs.iter().map(tensor).collect() }
    }

    fn layer((parts, outputs, sliding, rectified, _): Layer, seed: u64) -> Result<Self> {
        let (mut graph, mut rng) = (Graph::new(), ChaCha8Rng::seed_from_u64(seed));
        let [rows, columns] = [(); 2].map(|()| rng.random_range(7..34));
        let inputs = parts.iter().map(|&part| graph.input(&[rows, columns, part])).collect::<Result<Vec<_>>>()?;
        let read = inputs.iter().map(|&x| if rectified { graph.activate(x, Activation::Relu) } else { Ok(x) });
        let read = read.collect::<Result<Vec<_>>>()?;
        let x = if let [lone] = read[..] { lone } else { graph.concat(&read, 2)? };
        let dims = [outputs, x.channels(), sliding.size[0], sliding.size[1]];
        let output = graph.conv(x, &Filter::dense(dims, numbers(&dims, &mut rng))?, sliding)?;
        Ok(Self::new(graph, &inputs, output, &mut rng))
    }

    /// The output, and then the gradients. Inputs and gradient are multiplied by `factor` first.
    fn run(&self, executor: &Executor, region: Region, factor: f64) -> Result<Vec<Tensor>> {
        let inputs = Vec::from_iter(self.inputs.iter().map(|input| (input * factor).unwrap()));
        let pass =
            Network::new(self.graph.clone(), &[self.output], executor)?.record(&inputs, &vec![region; inputs.len()])?;
        Ok([pass.outputs.clone(), pass.backward(&[Some((&self.gradient * factor)?)])?].concat())
    }

    fn error(&self, executor: &Executor, region: Region, factor: f64) -> Result<f32> {
        let (actual, expected) =
            (self.run(executor, region, factor)?, self.run(&Executor::candle(Device::Cpu), region, factor)?);
        let largest = |values: Vec<f32>| values.into_iter().map(f32::abs).max_by(f32::total_cmp).unwrap();
        let error = |(actual, expected): (&Tensor, &Tensor)| {
            largest(flat(&(actual - expected).unwrap())) / largest(flat(expected))
        };
        Ok(largest(actual.iter().zip(&expected).map(error).collect()))
    }
}

#[test]
fn convolutions_and_their_gradients_are_the_plain_ones() -> Result<()> {
    let Some(executor) = reduced() else { return Ok(()) };
    for (seed, layer) in (0..).zip(LAYERS) {
        let case = Case::layer(layer, seed)?;
        // NaN must show. It also stays behind in the spare buffers, where it spoils any sum that reads them.
        assert!(flat(&case.run(&executor, Region::ALL, f64::NAN)?[0]).iter().all(|value| value.is_nan()), "{layer:?}");
        for region in [Region::ALL, Region::new(2..5, 3..7)] {
            let error = case.error(&executor, region, 1.0)?;
            assert!(error <= layer.4, "{layer:?} is off by {error} in {region:?}");
        }
    }
    Ok(())
}

#[test]
fn winograd_keeps_its_precision_at_any_scale() -> Result<()> {
    let Some(executor) = reduced() else { return Ok(()) };
    let case = Case::layer((&[40], 40, SAME, false, WINOGRAD), 0)?;
    for factor in [1e-28, 1e-17, 1e17, 1e28] {
        let error = case.error(&executor, Region::ALL, factor)?;
        assert!(error <= WINOGRAD, "it is off by {error} at {factor}");
    }
    Ok(())
}

#[test]
fn integer_sums_do_not_overflow_when_all_products_agree() -> Result<()> {
    let Some(executor) = reduced() else { return Ok(()) };
    let (mut graph, dims) = (Graph::new(), [8, 8, 2048]);
    let x = graph.input(&dims)?;
    let output = graph.conv(x, &Filter::dense([32, 2048, 3, 3], vec![1.0; 32 * 2048 * 9])?, SAME)?;
    let (inputs, gradient) =
        (vec![Tensor::full(1f32, &dims, &Device::Cpu)?], Tensor::full(1f32, (8, 8, 32), &Device::Cpu)?);
    assert!(Case { graph, output, inputs, gradient }.error(&executor, Region::ALL, 1.0)? <= WINOGRAD);
    Ok(())
}

#[test]
fn matrix_products_and_their_gradients_are_the_plain_ones() -> Result<()> {
    let Some(executor) = reduced() else { return Ok(()) };
    for seed in 0..24 {
        let (mut graph, mut rng) = (Graph::new(), ChaCha8Rng::seed_from_u64(seed));
        let ([rows, inner, columns], transposed) =
            ([(); 3].map(|()| rng.random_range(1..90)), [seed % 2 == 1, seed % 4 > 1]);
        let mut input = |[a, b]: [usize; 2], transposed| graph.input(&if transposed { [3, b, a] } else { [3, a, b] });
        let inputs = [input([rows, inner], transposed[0])?, input([inner, columns], transposed[1])?];
        let output = graph.matmul(inputs[0], inputs[1], transposed)?;
        let case = Case::new(graph, &inputs, output, &mut rng);
        case.run(&executor, Region::ALL, f64::NAN)?;
        assert!(case.error(&executor, Region::ALL, 1.0)? <= EXACT, "seed {seed}");
    }
    Ok(())
}

#[test]
fn zeros_are_skipped() -> Result<()> {
    let Some(executor) = reduced() else { return Ok(()) };
    let case = Case::layer((&[256], 256, POINT, true, EXACT), 0)?;
    Network::new(case.graph, &[case.output], &executor)?.forward(&case.inputs, &[Region::ALL])?;
    assert!((executor.operations() as f32) < 0.6 * (2 * 256 * case.inputs[0].elem_count()) as f32);
    Ok(())
}

#[test]
fn a_mix_of_channels_is_never_rounded() -> Result<()> {
    let Some(executor) = reduced() else { return Ok(()) };
    let (mut graph, mut rng) = (Graph::new(), ChaCha8Rng::seed_from_u64(0));
    let x = graph.input(&[5, 5, 16])?;
    let output = graph.mix_channels(x, numbers(&[4, 16], &mut rng))?;
    assert!(Case::new(graph, &[x], output, &mut rng).error(&executor, Region::ALL, 0.1)? <= EXACT);
    Ok(())
}

#[test]
fn a_product_of_constants_is_never_rounded() -> Result<()> {
    let Some(executor) = reduced() else { return Ok(()) };
    let (mut graph, mut rng) = (Graph::new(), ChaCha8Rng::seed_from_u64(0));
    let (x, places) = (graph.input(&[5, 4])?, graph.constant(&[5, 1], vec![0.1, 1.3, 2.7, 19.1, 77.7])?);
    let angles = graph.conv(places, &Filter::dense([4, 1, 1, 1], vec![0.9, 0.3, 0.1, 0.03])?, POINT)?;
    let output = graph.add(x, angles)?;
    assert!(Case::new(graph, &[x], output, &mut rng).error(&executor, Region::ALL, 1.0)? <= EXACT);
    Ok(())
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() -> Result<()> {
    let Some(executor) = reduced() else { return Ok(()) };
    for (seed, layer) in (100..).zip(LAYERS) {
        let case = Case::layer(layer, seed)?;
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            Vec::from_iter(pool.install(|| case.run(&executor, Region::ALL, 0.1)).unwrap().iter().map(flat))
        });
        assert!(one == three, "{layer:?}");
    }
    Ok(())
}

#[test]
fn neither_surroundings_nor_prepared_weights_mix_precisions() -> Result<()> {
    let (full, case) = (Executor::cpu(), Case::layer((&[17], 24, SAME, false, EXACT), 5)?);
    let (inputs, painted) = ([(&case.inputs[0] * 0.1)?], [Region::new(2..4, 2..4)]);
    let run = |network: &Network, surroundings| -> Result<_> {
        Ok(flat(&network.forward_within(&inputs, &painted, surroundings)?[0].i(6..)?))
    };
    let network = |executor: &Executor| Network::new(case.graph.clone(), &[case.output], executor);
    let networks = [network(&full)?, network(&full.with_reduced_precision())?];
    let expected = [run(&network(&Executor::cpu())?, None)?, run(&networks[1], None)?];
    assert_eq!(expected[0] != expected[1], full.has_reduced_precision());

    let shared = Surroundings::new(100, usize::MAX);
    for turn in [1, 0, 0, 1, 1] {
        assert!(run(&networks[turn], Some(&shared))? == expected[turn] && shared.bytes() > 0);
    }
    Ok(())
}

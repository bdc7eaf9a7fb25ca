//! Choosing a device by name, and the candle executor where it differs most from the CPU's.

use camouflage_graph::{Executor, Filter, Graph, Network, Region, Result, Sliding, Taps, Value};
use candle_core::{Device, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn problem(name: &str) -> String {
    name.parse::<Executor>().unwrap_err().to_string()
}

#[test]
fn only_a_candle_device_asks_for_batches_and_large_images_get_smaller_ones() -> Result<()> {
    assert_eq!(" CPU".parse::<Executor>()?.batch_size(1), None);
    let device: Executor = "candle-cpu".parse()?;
    assert_eq!([0, 320, 640, 2048].map(|side| device.batch_size(side * side)), [16, 16, 4, 1].map(Some));
    Ok(())
}

#[test]
fn a_wrong_name_gets_the_right_ones() {
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:0,1", "cpu:1"] {
        assert!(problem(name).contains("is not cpu, cuda, cuda:N"), "{name}");
    }
}

#[test]
fn a_device_that_is_not_built_in_names_its_feature() {
    let (cuda, metal) = (cfg!(feature = "cuda"), cfg!(feature = "metal"));
    for (name, feature, is_built_in) in [("cuda", "cuda", cuda), ("cuda:1", "cuda", cuda), ("metal", "metal", metal)] {
        assert!(is_built_in || problem(name).contains(&format!("--features {feature}")), "{name}");
    }
}

/// One executor serves all the sizes, so a table that was kept for another would show.
#[test]
fn one_candle_executor_matches_the_cpu_on_many_geometries() -> Result<()> {
    let (executors, mut random) = ([Executor::cpu(), Executor::candle(Device::Cpu)], ChaCha8Rng::seed_from_u64(0));
    for case in 0..120 {
        let size = [(); 2].map(|()| [1, 2, 3, 7][random.random_range(0..4)]);
        let [before, after] = [(); 2].map(|()| size.map(|size| random.random_range(0..size)));
        let sliding = Sliding { size, stride: [(); 2].map(|()| random.random_range(1..4)), before, after };
        let [rows, columns] = [(); 2].map(|()| random.random_range(7..10));
        let mut numbers = |count: usize| (0..count).map(|_| random.random_range(-1f32..1.0)).collect::<Vec<_>>();

        let mut graph = Graph::new();
        let x = graph.input(&[rows, columns, 3])?;
        let dense = Filter::dense([2, 3, size[0], size[1]], numbers(6 * size[0] * size[1]))?;
        let depthwise = Filter::depthwise([3, size[0], size[1]], numbers(3 * size[0] * size[1]))?;
        let taps = [Taps::antialiased(rows, 1 + case % 50), Taps::nearest(columns, 1 + case % 13).padded(case % 2, 0)];
        let outputs = [
            graph.conv(x, &dense, sliding)?,
            graph.conv(x, &depthwise, sliding)?,
            graph.max_pool(x, sliding)?,
            graph.resample(x, taps)?,
        ];
        let mut batch = |value: Value| {
            let dims = [&[2], value.dims()].concat();
            Tensor::from_vec(numbers(dims.iter().product()), dims, &Device::Cpu).unwrap()
        };
        let (inputs, gradients) = ([batch(x)], outputs.map(|output| Some(batch(output))));

        let [expected, actual] = executors.each_ref().map(|executor| -> Result<_> {
            let pass = Network::new(graph.clone(), &outputs, executor)?.record(&inputs, &[Region::ALL])?;
            Ok([pass.backward(&gradients)?, pass.outputs].concat())
        });
        for (place, (expected, actual)) in expected?.iter().zip(actual?).enumerate() {
            let error = (expected - actual)?.abs()?.sum_all()?.to_scalar::<f32>()? / expected.elem_count() as f32;
            assert!(error < 1e-5, "result {place} of {sliding:?} on {rows}x{columns} is off by {error}");
        }
    }
    Ok(())
}

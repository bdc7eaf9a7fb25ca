//! What the operations that choose by computed values do at ties, at edges and with numbers that are not finite.

use camouflage_graph::{Activation, Executor, Graph, Network, Region, Result, Value};
use candle_core::{Device, Tensor};

const INFINITY: f32 = f32::INFINITY;

/// Checks the output on both executors, and the gradient of its sum for the first input.
#[track_caller]
fn check(
    inputs: &[(&[usize], &[f32])],
    operation: impl Fn(&mut Graph, &[Value]) -> Result<Value>,
    expected: [&[f32]; 2],
) -> Result<()> {
    let mut graph = Graph::new();
    let values = inputs.iter().map(|(dims, _)| graph.input(dims)).collect::<Result<Vec<_>>>()?;
    let output = operation(&mut graph, &values)?;
    let tensors = Vec::from_iter(inputs.iter().map(|&(dims, it)| Tensor::from_slice(it, dims, &Device::Cpu).unwrap()));
    for executor in [Executor::cpu(), Executor::candle(Device::Cpu)] {
        let network = Network::new(graph.clone(), &[output], &executor)?;
        let pass = network.record(&tensors, &vec![Region::ALL; inputs.len()])?;
        let gradients = pass.backward(&[Some(pass.outputs[0].ones_like()?)])?;
        let found = [&pass.outputs[0], &gradients[0]].map(|it| it.flatten_all().unwrap().to_vec1::<f32>().unwrap());
        assert_eq!(found, expected, "{executor:?}");
    }
    Ok(())
}

#[test]
fn ranking_gives_a_tie_to_the_first_and_puts_nan_in_front() -> Result<()> {
    let x = [-0.0, 2.0, -INFINITY, 0.0, 2.0, f32::NAN, -1.0];
    check(&[(&[7], &x)], |graph, x| graph.rank(x[0], 6), [&[5.0, 1.0, 4.0, 0.0, 3.0, 6.0], &[0.0; 7]])
}

#[test]
fn rounding_gives_a_tie_to_the_even_number() -> Result<()> {
    let x = [-2.5, -1.5, 0.5, 0.6, 1.5, 1e9];
    let expected = [-2.0, -2.0, 0.0, 1.0, 2.0, 1e9];
    check(&[(&[6], &x)], |graph, x| graph.activate(x[0], Activation::Round), [&expected, &[0.0; 6]])
}

#[test]
fn what_is_not_kept_leaves_no_trace() -> Result<()> {
    let inputs = [(&[4][..], &[INFINITY, f32::NAN, 3.0, -INFINITY][..]), (&[4], &[0.0, 0.0, 1.0, 1.0])];
    check(&inputs, |graph, x| graph.keep(x[0], x[1]), [&[0.0, 0.0, 3.0, -INFINITY], &[0.0, 0.0, 1.0, 1.0]])
}

#[test]
fn a_point_reads_only_the_pixels_that_have_a_share_in_it() -> Result<()> {
    let image = [1.0, 2.0, INFINITY, 4.0, 8.0, INFINITY];
    let inside = [[1.0, 0.0, 1.0], [0.25, 0.5, 2.0], [-0.5, 1.5, 1.0]];
    let outside = [[3.0, 0.0, 1.0], [0.0, -1.0, 1.0], [f32::NAN, 0.0, 1.0], [1e30, -INFINITY, 1.0]];
    let points = [&inside[..], &outside].concat().concat();
    let expected = [&[2.0, 6.25, 1.0, 0.0, 0.0, 0.0, 0.0][..], &[0.75, 1.25, 0.0, 1.0, 0.25, 0.0]];
    check(&[(&[1, 2, 3, 1], &image), (&[1, 7, 1, 3], &points)], |graph, x| graph.sample(x[0], x[1]), expected)
}

#[test]
fn shapes_that_do_not_fit_are_refused() -> Result<()> {
    let mut graph = Graph::new();
    let (images, points) = (graph.input(&[2, 4, 4, 5])?, graph.input(&[3, 6, 1, 3])?);
    assert!(graph.sample(images, points).unwrap_err().to_string().contains("[2, 4, 4, 5] and [3, 6, 1, 3]"));
    assert!(graph.scatter(points, points, [4, 4]).is_err());
    assert!(graph.rank(images, 6).is_err() && graph.rank(images, 0).is_err());
    Ok(())
}

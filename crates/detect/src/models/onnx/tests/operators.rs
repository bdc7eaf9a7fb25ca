//! Single operators, against their definitions.

use camouflage_graph::{Executor, Network, Region};
use candle_core::Device;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rten_onnx::onnx::{AttributeProto, NodeProto};

use super::{edited, evaluated, floats, integers, node, picture};
use crate::models::onnx::Outcome;
use crate::models::onnx::file::File;
use crate::models::onnx::node::Node;
use crate::models::onnx::operators::Operator;
use crate::models::onnx::tensor::Tensor;
use crate::models::onnx::translate::Translator;
use crate::models::onnx::writer::Writer;

#[derive(Clone, Debug, PartialEq)]
struct Array {
    dims: Vec<usize>,
    values: Vec<f32>,
}

impl Array {
    fn new(dims: &[usize], values: &[f32]) -> Self {
        Self { dims: dims.to_vec(), values: values.to_vec() }
    }

    /// Small whole numbers, whose sums are exact in any order.
    fn random(dims: &[usize], random: &mut ChaCha8Rng) -> Self {
        Self::new(dims, &Vec::from_iter((0..dims.iter().product()).map(|_| f32::from(random.random_range(-3i8..4)))))
    }

    fn at(&mut self, index: &[usize]) -> &mut f32 {
        &mut self.values[index.iter().zip(&self.dims).fold(0, |place, (index, length)| place * length + index)]
    }
}

/// Every index of an array of these dimensions.
fn indices(dims: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let stride = |axis: usize| dims[axis + 1..].iter().product::<usize>();
    (0..dims.iter().product())
        .map(move |at: usize| (0..dims.len()).map(|axis| at / stride(axis) % dims[axis]).collect())
}

/// The first result of a node whose first inputs are `computed`. Its backward pass runs too.
fn run(proto: &NodeProto, inputs: &[Array], computed: usize) -> Outcome<Array> {
    let mut writer = Writer::new(0);
    // A graph needs an input even where all are constants.
    writer.graph.input(&[1])?;
    let (mut tensors, mut given) = (Vec::new(), vec![candle_core::Tensor::new(&[0f32], &Device::Cpu)?]);
    for (place, Array { dims, values }) in inputs.iter().enumerate() {
        tensors.push(Some(if place < computed {
            given.push(candle_core::Tensor::new(&values[..], &Device::Cpu)?);
            Tensor::computed(writer.graph.input(&[values.len()])?, dims, &Vec::from_iter(0..dims.len()))?
        } else {
            writer.known(dims, false, |place| values[place].into())?
        }));
    }
    let mut node = Node::new(proto, 21, tensors);
    let result = Operator::named(node.operator).ok_or("no such operator")?.translate(&mut writer, &mut node)?.remove(0);
    let output = writer.value(&result, &Vec::from_iter(0..result.rank()))?;
    let network = Network::new(writer.graph, &[output], &Executor::cpu())?;
    let pass = network.record(&given, &vec![Region::ALL; given.len()])?;
    pass.backward(&[Some(pass.outputs[0].ones_like()?)])?;
    Ok(Array { dims: result.dims, values: pass.outputs[0].flatten_all()?.to_vec1()? })
}

fn with_text(mut proto: NodeProto, name: &str, text: &str) -> NodeProto {
    proto.attribute.push(AttributeProto { name: Some(name.into()), s: Some(text.into()), ..Default::default() });
    proto
}

#[test]
fn dilated_and_transposed_convolutions_follow_their_definitions() -> Outcome<()> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for case in 0..300 {
        let [size, stride, dilation, before, after, extra] =
            [1..4, 1..5, 1..7, 0..4, 0..4, 0..9].map(|range| [(); 2].map(|()| random.random_range(range.clone())));
        let span = [0, 1].map(|axis| (size[axis] - 1) * dilation[axis] + 1);
        let [before, after] = [before, after].map(|padding| [0, 1].map(|axis| padding[axis] % span[axis]));
        let (groups, transposed) = (1 + case % 3, case % 2 == 0);
        // The larger image is a convolution's input, and a transposed one's output.
        let small = [0, 1].map(|axis| 7 + extra[axis]);
        let large = [0, 1].map(|axis| (small[axis] - 1) * stride[axis] + span[axis] - before[axis] - after[axis]);
        let dims = [[1, 2 * groups, large[0], large[1]], [1, 3 * groups, small[0], small[1]]];
        let [from, to] = if transposed { [1, 0] } else { [0, 1] };
        let mut images = dims.map(|dims| Array::random(&dims, &mut random));
        let mut kernel = Array::random(&[3 * groups, 2, size[0], size[1]], &mut random);
        images[to].values.fill(0.0);
        for index in indices(&[3 * groups, 2, size[0], size[1], small[0], small[1]]) {
            let read = [0, 1].map(|axis| index[4 + axis] * stride[axis] + index[2 + axis] * dilation[axis]);
            let [row, column] = [0, 1].map(|axis| read[axis].wrapping_sub(before[axis]));
            let places = [[0, index[0] / 3 * 2 + index[1], row, column], [0, index[0], index[4], index[5]]];
            if row < large[0] && column < large[1] {
                *images[to].at(&places[to]) += *images[from].at(&places[from]) * *kernel.at(&index[..4]);
            }
        }
        let lists = [&stride[..], &dilation, &[before, after].concat(), &[groups]];
        let lists = lists.map(|list| Vec::from_iter(list.iter().map(|&number| number as i64)));
        let attributes = ["strides", "dilations", "pads", "group"].into_iter().zip(lists.iter().map(Vec::as_slice));
        let proto = node(if transposed { "ConvTranspose" } else { "Conv" }, &[], "", &Vec::from_iter(attributes));
        assert!(run(&proto, &[images[from].clone(), kernel], 1)? == images[to], "case {case}: {size:?} {lists:?}");
    }
    Ok(())
}

#[test]
fn einsum_follows_its_definition() -> Outcome<()> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let lengths = [2, 3, 4, 5, 1];
    let axes = |term: &str| Vec::from_iter(term.bytes().map(|letter| usize::from(letter - b'a')));
    let picked = |term: &str, from: &[usize]| Vec::from_iter(axes(term).into_iter().map(|axis| from[axis]));
    for equation in ["abc->ca", "a,b->ba", "abc,dc->adb", "abcd,acd->ba", "eab,ebc,cd,a->de", "ab,ab->", "ab,cb,db->ad"]
    {
        let (left, right) = equation.split_once("->").ok_or("no arrow")?;
        let mut inputs =
            Vec::from_iter(left.split(',').map(|term| Array::random(&picked(term, &lengths), &mut random)));
        let mut expected = Array::random(&picked(right, &lengths), &mut random);
        expected.values.fill(0.0);
        let used =
            [0, 1, 2, 3, 4].map(|axis| if left.contains(char::from(b'a' + axis as u8)) { lengths[axis] } else { 1 });
        for index in indices(&used) {
            let factors = left.split(',').zip(&mut inputs).map(|(term, x)| *x.at(&picked(term, &index)));
            *expected.at(&picked(right, &index)) += factors.product::<f32>();
        }
        for computed in 0..=inputs.len() {
            let proto = with_text(node("Einsum", &[], "", &[]), "equation", equation);
            assert_eq!(run(&proto, &inputs, computed)?, expected, "{equation}");
        }
    }
    Ok(())
}

#[test]
fn an_index_out_of_range_is_refused_as_a_constant_and_else_finds_nothing() -> Outcome<()> {
    let table = Array::new(&[2, 3], &[1.0, 2.0, f32::INFINITY, 4.0, 5.0, 6.0]);
    let places = [[0.0, 1.0], [-1.0, -3.0], [0.0, 3.0], [1.0, -4.0], [f32::NAN, 0.0], [0.0, 1e30]];
    let inputs = [table, Array::new(&[6, 2], places.as_flattened()), Array::new(&[6], &[9.0; 6])];
    let [gather, scatter] = ["GatherND", "ScatterND"].map(|name| node(name, &[], "", &[]));
    assert_eq!(run(&gather, &inputs, 2)?.values, [2.0, 4.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(run(&scatter, &inputs, 2)?.values, [1.0, 9.0, f32::INFINITY, 9.0, 5.0, 6.0]);
    assert!(run(&gather, &inputs, 1).unwrap_err().to_string().contains("the index 3 is not one of 3"));
    Ok(())
}

#[test]
fn where_lets_no_infinity_through_from_the_other_side() -> Outcome<()> {
    let inputs = [[1.0, 0.0], [2.0, f32::INFINITY], [f32::NAN, f32::NEG_INFINITY]].map(|it| Array::new(&[2], &it));
    for computed in 0..=3 {
        assert_eq!(run(&node("Where", &[], "", &[]), &inputs, computed)?.values, [2.0, f32::NEG_INFINITY]);
    }
    Ok(())
}

#[test]
fn groups_of_nodes_become_one_operation_with_the_same_result() -> Outcome<()> {
    // An Identity in the middle of a group keeps it from being recognised.
    let translated = |hidden: &str, output: &str| -> Outcome<_> {
        let (standard, product) = (format!("standard{hidden}"), format!("product{hidden}"));
        let model = edited(|graph| {
            graph.node.extend([
                node("Reshape", &["map", "three groups"], "groups", &[]),
                node("InstanceNormalization", &["groups", "gains", "gains"], "standard", &[]),
                node("Identity", &["standard"], "standard again", &[]),
                node("Reshape", &[&standard, "as before"], "normalised", &[]),
                node("Reshape", &["map", "three heads"], "heads", &[]),
                node("GridSample", &["heads", "fine"], "first", &[]),
                node("GridSample", &["heads", "coarse"], "second", &[("align_corners", &[1])]),
                node("Concat", &["first", "second"], "samples", &[("axis", &[3])]),
                node("Softmax", &["weights"], "portions", &[]),
                node("Mul", &["portions", "samples"], "product", &[]),
                node("Identity", &["product"], "product again", &[]),
                node("ReduceSum", &[&product, "rest"], "attended", &[]),
            ]);
            let waves =
                [("gains", &[3][..]), ("fine", &[3, 5, 3, 2]), ("coarse", &[3, 5, 1, 2]), ("weights", &[3, 1, 5, 4])];
            graph.initializer.extend(waves.map(|(name, dims)| floats(name, dims, |at| 1.2 * (at as f32).cos())));
            let shapes =
                [("three groups", &[1, 3, -1][..]), ("as before", &[1, 6, 9, 9]), ("three heads", &[3, 2, 9, 9])];
            graph.initializer.extend(shapes.map(|(name, dims)| integers(name, dims)));
        });
        let file = File::parse(&model.write_buf()?)?;
        let mut translator = Translator::new(&file, 0);
        let x = translator.run(file.input(None)?, &[output])?.remove(0);
        Ok((x.strides(), evaluated(translator.writer, &x, picture())?))
    };
    // What shows that it was recognised is how the result lies in memory: here, the channels or the heads come late.
    for (output, late) in [("normalised", 1), ("attended", 0)] {
        let ((strides, fused), (plain_strides, plain)) = (translated("", output)?, translated(" again", output)?);
        assert!(strides[late] < strides[2] && plain_strides[late] > plain_strides[2], "{output}");
        assert!(fused.iter().zip(&plain).all(|(fused, plain)| (fused - plain).abs() < 1e-5), "{output}");
    }
    Ok(())
}

#[test]
fn no_shape_or_attribute_makes_these_operators_panic() {
    let operators = "TopK ArgMax Gather GatherElements GatherND ScatterElements ScatterND GridSample Einsum Conv \
        ConvTranspose InstanceNormalization GroupNormalization Where Less Xor Div Ceil ReduceMin";
    let attributes = "axis k batch_dims num_groups group strides dilations pads output_padding output_shape";
    let [operators, attributes] = [operators, attributes].map(|names| Vec::from_iter(names.split_whitespace()));
    let equations =
        ["ab,bc", "...a,a...->...", "a,b->c", "aa", "abcd,efgh->abcdefgh", "é...,->", "ab,ab,ab->b", "...,..."];
    let (mut random, mut ran) = (ChaCha8Rng::seed_from_u64(0), 0);
    for _ in 0..30_000 {
        let usual = random.random_range(0..5);
        let mut array = |_| {
            let rank = if random.random_ratio(2, 3) { usual } else { random.random_range(0..5) };
            let dims = Vec::from_iter((0..rank).map(|_| *[0, 1, 1, 1, 2, 2, 2, 2, 2, 3].choose(&mut random).unwrap()));
            Array::random(&dims, &mut random)
        };
        let inputs = Vec::from_iter((0..3).map(&mut array));
        let numbers = [0, 1, 1, 2, 2, 3, -1, -2, 4096, i64::MAX];
        let list = Vec::from_iter((0..random.random_range(1..5)).map(|_| *numbers.choose(&mut random).unwrap()));
        let (operator, attribute) = (operators.choose(&mut random).unwrap(), attributes.choose(&mut random).unwrap());
        let proto = node(operator, &[], "", &[(attribute, &list)]);
        let proto = with_text(proto, "equation", equations.choose(&mut random).unwrap());
        ran += usize::from(run(&proto, &inputs[..random.random_range(1..4)], random.random_range(0..4)).is_ok());
    }
    assert!(ran > 2000, "only {ran} ran");
}

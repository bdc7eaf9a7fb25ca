mod exports;
mod operators;

use std::cell::RefCell;

use camouflage_graph::{Executor, Network};
use candle_core::Device;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rten_onnx::onnx::*;
use rten_onnx::protobuf::varint::encode_varint;

use super::file::{File, python_strings};
use super::node::Node;
use super::operators::{CHANNELS_LAST, Operator};
use super::tensor::Tensor;
use super::translate::Translator;
use super::writer::Writer;
use super::{Outcome, load};
use crate::models::Recognised;
use crate::mutation::mutations;
use crate::source::Source;
use crate::{Options, saliency};

const SIDE: usize = 32;

fn node(operator: &str, inputs: &[&str], output: &str, attributes: &[(&str, &[i64])]) -> NodeProto {
    let attribute = |&(name, ints): &(&str, &[i64])| AttributeProto {
        name: Some(name.into()),
        i: ints.first().copied(),
        ints: ints.to_vec(),
        ..Default::default()
    };
    NodeProto {
        op_type: Some(operator.into()),
        input: inputs.iter().map(|&name| name.into()).collect(),
        output: vec![output.into()],
        attribute: attributes.iter().map(attribute).collect(),
        ..Default::default()
    }
}

fn floats(name: &str, dims: &[i64], value: impl Fn(i64) -> f32) -> TensorProto {
    let bytes = (0..dims.iter().product()).flat_map(|place| value(place).to_le_bytes()).collect();
    let (name, data_type, raw_data) = (Some(name.into()), Some(DataType::FLOAT), Some(RefCell::new(bytes)));
    TensorProto { name, dims: dims.to_vec(), data_type, raw_data, ..Default::default() }
}

fn integers(name: &str, values: &[i64]) -> TensorProto {
    let (name, data_type, dims) = (Some(name.into()), Some(DataType::INT64), vec![values.len() as i64]);
    TensorProto { name, dims, data_type, int64_data: values.to_vec(), ..Default::default() }
}

/// A tiny detector of two classes as Ultralytics would export it, with this `bias` on every output.
fn detector(bias: f32) -> ModelProto {
    let node = vec![
        node("Slice", &["image", "zero", "end", "two", "two"], "rows", &[]),
        node("Conv", &["rows", "stem"], "features", &[("strides", &[2, 4]), ("pads", &[1; 4]), ("group", &[3])]),
        node("Sigmoid", &["features"], "gate", &[]),
        node("Mul", &["features", "gate"], "gated", &[]),
        node("MaxPool", &["gated"], "pooled", &[("kernel_shape", &[2, 2]), ("strides", &[2, 2])]),
        node("AveragePool", &["pooled"], "blurred", &[("kernel_shape", &[3, 3]), ("pads", &[1; 4])]),
        node("Resize", &["blurred", "", "scales"], "resized", &[]),
        node("Pad", &["resized", "pads"], "padded", &[]),
        node("ReduceMean", &["padded"], "mean", &[("axes", &[2, 3])]),
        node("Sub", &["padded", "mean"], "centred", &[]),
        node("Conv", &["centred", "head", "bias"], "map", &[]),
        node("Shape", &["map"], "shape", &[("end", &[2])]),
        node("Concat", &["shape", "rest"], "flat", &[("axis", &[0])]),
        node("Reshape", &["map", "flat"], "tokens", &[]),
        node("Slice", &["tokens", "zero", "four", "one"], "bins", &[]),
        node("Softmax", &["bins"], "shares", &[("axis", &[1])]),
        node("MatMul", &["mixing", "shares"], "boxes", &[]),
        node("Gather", &["tokens", "classes"], "logits", &[("axis", &[1])]),
        node("Sigmoid", &["logits"], "scores", &[]),
        node("Concat", &["boxes", "scores"], "output", &[("axis", &[1])]),
    ];
    let wave = |place: i64| (place as f32).sin();
    let mut initializer = vec![
        floats("stem", &[3, 1, 3, 3], wave),
        floats("scales", &[4], |axis| if axis < 2 { 1.0 } else { 2.0 }),
        floats("head", &[6, 3, 1, 1], wave),
        floats("bias", &[6], |_| bias),
        floats("mixing", &[4, 4], |place| place as f32),
        integers("pads", &[0, 0, 1, 0, 0, 0, 0, 1]),
        integers("classes", &[5, 4]),
    ];
    let numbers = [("zero", 0), ("one", 1), ("two", 2), ("four", 4), ("end", i64::MAX), ("rest", -1)];
    initializer.extend(numbers.map(|(name, number)| integers(name, &[number])));

    let length = |length| Dimension { dim_value: length, dim_param: None };
    let dim = [None, Some(3), Some(SIDE as i64), Some(SIDE as i64)].map(length).to_vec();
    let image = TypeProtoTensor { elem_type: Some(DataType::FLOAT), shape: Some(TensorShapeProto { dim }) };
    let image = TypeProto { tensor_type: Some(image), sequence: None };
    let input = vec![ValueInfoProto { name: Some("image".into()), r#type: Some(image) }];
    let output = vec![ValueInfoProto { name: Some("output".into()), r#type: None }];
    let entry =
        |(key, value): (&str, &str)| StringStringEntryProto { key: Some(key.into()), value: Some(value.into()) };
    ModelProto {
        ir_version: Some(8),
        graph: Some(GraphProto { node, initializer, input, output, value_info: Vec::new() }),
        opset_import: vec![OperatorSetIdProto { domain: None, version: Some(17) }],
        metadata_props: [("task", "detect"), ("stride", "4"), ("names", "{0: 'cat', 1: 'dog'}")].map(entry).to_vec(),
        ..Default::default()
    }
}

fn edited(edit: impl FnOnce(&mut GraphProto)) -> ModelProto {
    let mut model = detector(0.0);
    edit(model.graph.as_mut().unwrap());
    model
}

fn open(model: &ModelProto, table: &str) -> crate::Result<Recognised> {
    let mut source = Source::default();
    source.description.onnx = Some(table.parse().unwrap());
    load(&source, &model.write_buf().unwrap(), &Options::default())
}

#[track_caller]
fn assert_refused<T>(result: crate::Result<T>, words: &str) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(message.contains(words), "{message}");
}

fn picture() -> candle_core::Tensor {
    let values = (0..SIDE * SIDE * 3).map(|place| (place as f32 * 0.37).sin().abs());
    candle_core::Tensor::from_iter(values, &Device::Cpu).unwrap().reshape((SIDE, SIDE, 3)).unwrap()
}

/// The elements of `x` in the file's order, when the graph's input is `input`.
fn evaluated(mut writer: Writer, x: &Tensor, input: candle_core::Tensor) -> Outcome<Vec<f32>> {
    let output = writer.value(x, &Vec::from_iter(0..x.rank()))?;
    let network = Network::new(writer.graph, &[output], &Executor::cpu())?;
    Ok(network.forward(&[input], &[])?[0].flatten_all()?.to_vec1()?)
}

#[test]
fn any_rearrangement_gives_what_candle_gives() -> Outcome<()> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..300 {
        let (mut writer, dims) = (Writer::new(0), [1, 6, 4, 2]);
        let mut expected = candle_core::Tensor::arange(0f32, 48.0, &Device::Cpu)?.reshape(&dims)?;
        let input = expected.permute(CHANNELS_LAST.to_vec())?.squeeze(0)?.contiguous()?;
        let computed = Tensor::computed(writer.graph.input(input.dims())?, &dims, &CHANNELS_LAST)?;
        let mut both = [computed, writer.known(&dims, false, |place| place as f64)?];
        for _ in 0..5 {
            let axis = random.random_range(0..expected.rank());
            let (length, mut order) = (expected.dim(axis)?, Vec::from_iter(0..expected.rank()));
            order.shuffle(&mut random);
            let (mut left, mut dims) = (expected.elem_count(), Vec::new());
            for _ in 0..random.random_range(0..5) {
                dims.extend([1, 2, 3, 4].choose(&mut random).filter(|&&factor| left.is_multiple_of(factor)));
                left = expected.elem_count() / dims.iter().product::<usize>();
            }
            dims.push(left);
            let start = random.random_range(0..length);
            let picks = [(); 3].map(|()| random.random_range(0..length as u32));
            let step = random.random_range(0..5);
            expected = match step {
                0 => expected.permute(order.clone())?,
                1 => expected.reshape(dims.clone())?,
                2 => expected.narrow(axis, start, length - start)?,
                3 => expected.contiguous()?.index_select(&candle_core::Tensor::new(&picks, &Device::Cpu)?, axis)?,
                _ => candle_core::Tensor::cat(&[&expected, &expected.narrow(axis, start, 1)?], axis)?,
            };
            for x in &mut both {
                *x = match step {
                    0 => writer.transpose(x, &order)?,
                    1 => writer.reshape(x, &dims)?,
                    2 => writer.slice(x, axis, start..length)?,
                    3 => writer.mix(x, axis, 3, |place| vec![(picks[place] as usize, 1.0)])?,
                    _ => {
                        let part = writer.slice(x, axis, start..start + 1)?;
                        writer.concat(&[x.clone(), part], axis)?
                    }
                };
                assert_eq!(x.dims, expected.dims());
            }
        }
        let expected = expected.flatten_all()?.to_vec1::<f32>()?;
        assert_eq!(both[1].floats()?, expected);
        assert_eq!(evaluated(writer, &both[0], input)?, expected);
    }
    Ok(())
}

/// What an `operator` makes of `computed` values and any `constants`, which come first if `swapped`.
fn operated(operator: &str, computed: [f32; 3], constants: &[f32], swapped: bool) -> Outcome<Vec<f32>> {
    let mut writer = Writer::new(0);
    let mut inputs = vec![Some(Tensor::computed(writer.graph.input(&[3])?, &[3], &[0])?)];
    if !constants.is_empty() {
        let known = writer.known(&[constants.len()], false, |place| constants[place].into())?;
        inputs.insert(usize::from(!swapped), Some(known));
    }
    let proto = node(operator, &[], "", &[]);
    let operator = Operator::named(operator).ok_or("no such operator")?;
    let results = operator.translate(&mut writer, &mut Node::new(&proto, 17, inputs))?;
    evaluated(writer, &results[0], candle_core::Tensor::new(&computed, &Device::Cpu)?)
}

#[test]
fn max_and_min_lose_no_value_beside_a_huge_or_a_tiny_bound() -> Outcome<()> {
    let values = [-2.5, 0.25, 300.0];
    let masks = [[f32::MIN, 1.0, f32::NEG_INFINITY], [f32::MAX, -1.0, f32::INFINITY]];
    for swapped in [false, true] {
        assert_eq!(operated("Max", values, &[f32::MIN], swapped)?, values);
        assert_eq!(operated("Min", values, &[f32::INFINITY], swapped)?, values);
        assert_eq!(operated("Min", values, &[1e-6], swapped)?, [-2.5, 1e-6, 1e-6]);
        assert_eq!(operated("Max", values, &masks[0], swapped)?, [-2.5, 1.0, 300.0]);
        assert_eq!(operated("Min", values, &masks[1], swapped)?, [-2.5, -1.0, 300.0]);
    }
    Ok(())
}

#[test]
fn gated_activations_follow_their_definitions() -> Outcome<()> {
    let values = [-4.0f32, 0.5, 3.5];
    for (operator, expected) in [
        ("HardSwish", values.map(|x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0))),
        ("HardSigmoid", values.map(|x| (0.2 * x + 0.5).clamp(0.0, 1.0))),
        ("Mish", values.map(|x| x * x.exp().ln_1p().tanh())),
    ] {
        let found = operated(operator, values, &[], false)?;
        assert!((0..3).all(|place| (found[place] - expected[place]).abs() < 1e-5), "{operator}: {found:?}");
    }
    Ok(())
}

#[test]
fn layers_and_tokens_stay_channels_last() -> Outcome<()> {
    let file = File::parse(&detector(0.0).write_buf()?)?;
    let names = ["rows", "gated", "resized", "centred", "map", "tokens", "shares", "scores"];
    for (name, x) in names.iter().zip(Translator::new(&file, 0).run(file.input(None)?, &names)?) {
        assert_eq!(x.order().last(), Some(&1), "{name}");
    }
    Ok(())
}

#[test]
fn a_score_that_rounds_to_one_keeps_its_log_odds_and_gradient() -> Outcome<()> {
    let run = |bias| -> Outcome<_> {
        let image = candle_core::Var::from_tensor(&picture())?;
        let best = open(&detector(bias), "")?.detector.predict(&image, None)?.log_odds.max_all()?;
        let gradient = best.backward()?.remove(&image).ok_or("no gradient")?;
        Ok([best.to_scalar::<f32>()?, gradient.abs()?.sum_all()?.to_scalar()?])
    };
    let ([plain, plain_gradient], [confident, gradient]) = (run(0.0)?, run(50.0)?);
    assert!((confident - plain - 50.0).abs() < 1e-3);
    assert!(gradient > 0.0 && (gradient / plain_gradient - 1.0).abs() < 1e-3);
    Ok(())
}

#[test]
fn scores_of_unknown_meaning_must_be_declared() -> Outcome<()> {
    let log_odds =
        |model, table| -> Outcome<_> { Ok(open(model, table)?.detector.predict(&picture(), None)?.log_odds) };
    let plain = detector(0.0);
    let logits = edited(|graph| graph.node.last_mut().unwrap().input[1] = "logits".into());
    let clipped = edited(|graph| {
        graph.node.last_mut().unwrap().input[1] = "clipped".into();
        graph.node.insert(graph.node.len() - 1, node("Clip", &["scores"], "clipped", &[]));
    });
    for (model, table) in [(&logits, "scores = 'logits'"), (&clipped, "scores = 'probabilities'")] {
        assert_refused(open(model, ""), "do not come straight from a Sigmoid");
        let difference = (log_odds(model, table)? - log_odds(&plain, "")?)?;
        assert!(difference.abs()?.max_all()?.to_scalar::<f32>()? < 1e-4);
    }
    Ok(())
}

#[test]
fn a_file_without_metadata_is_answered_with_a_description_that_works() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let (weights, description) = (folder.path().join("my model.onnx"), folder.path().join("my model.toml"));
    std::fs::write(&weights, ModelProto { metadata_props: Vec::new(), ..detector(0.0) }.write_buf()?)?;
    let open = |path: &std::path::Path| crate::load(path.to_str().unwrap(), &Options::default(), &mut |_| ());

    let question = open(&weights).err().ok_or("it should ask")?.to_string();
    let template = question.split_once("\n\n").ok_or("it should show a description")?.1;
    assert!(template.contains("layout = \"yolov8\""), "{question}");
    std::fs::write(&description, template)?;
    assert_refused(open(&description), "does not name its 2 classes");
    std::fs::write(&description, template.replace("# classes", "classes"))?;
    assert_eq!(open(&description)?.detector.classes(), ["car", "person"]);
    std::fs::write(&description, template.replace("\nchannels", "\n# channels"))?;
    assert_refused(open(&description), "(channels)");
    Ok(())
}

#[test]
fn what_is_not_supported_is_named() {
    let quantised = edited(|graph| {
        graph.node[2] = node("QuantizeLinear", &["features"], "gate", &[]);
        graph.node[4] = node("Hardmax", &["gated"], "pooled", &[]);
    });
    assert_refused(open(&quantised, ""), "Hardmax, QuantizeLinear. The model is quantised");
    let unknown = open(&edited(|graph| graph.node[4] = node("Hardmax", &["gated"], "pooled", &[])), "");
    assert!(unknown.err().unwrap().to_string().ends_with("these operators are not supported: Hardmax"));

    let odd = edited(|graph| graph.node[2] = node("Sigmoid", &["features"], "gate", &[("gain", &[2]), ("lag", &[1])]));
    assert_refused(open(&odd, ""), "the Sigmoid that computes \"gate\": these attributes are not supported: gain, lag");
    assert_refused(open(&edited(|graph| graph.initializer[0].data_type = Some(DataType::INT8)), ""), "INT8");
    assert_refused(open(&detector(0.0), "layout = 'detr'"), "[[1, 6, 81]]");
    assert_refused(open(&detector(0.0), "colours = 'rgb'"), "colours");
    assert_refused(open(&detector(0.0), "std = [1, 0, 1]"), "must be positive");
    let bytes = detector(0.0).write_buf().unwrap();
    assert_refused(load(&Source::default(), &bytes, &Options::with_size(64)), "exported for 32x32 pixels");
}

#[test]
fn class_names_are_read_as_python_prints_them() {
    assert_eq!(python_strings(r#"{0: 'a, b', 1: "men's", 2: 'é \'"'}"#), ["a, b", "men's", "é '\""]);
    assert_eq!(python_strings("['cat', '', 'dog']"), ["cat", "", "dog"]);
}

#[test]
fn a_small_file_cannot_ask_for_much_memory_or_stack() {
    let field = |tag: u8, length: u64| [&[tag], encode_varint(length, &mut [0; 10])].concat();
    for length in [1 << 40, u64::MAX - 10] {
        assert!(File::parse(&field(0x12, length)).is_err() && File::parse(&field(0x7a, length)).is_err());
    }
    // A graph in an attribute in a node in a graph, and on. The headers are written from the inside.
    let (mut headers, mut length) = (Vec::new(), 0);
    for tag in [0x32, 0x2a, 0x0a].into_iter().cycle().take(90_000).chain([0x3a]) {
        headers.push(field(tag, length));
        length += headers.last().unwrap().len() as u64;
    }
    headers.reverse();
    assert!(File::parse(&headers.concat()).is_err());

    for (dims, words) in [([1 << 14, 1 << 14], "too many constants"), ([1 << 30, 1 << 30], "too large")] {
        let filled = edited(|graph| {
            graph.initializer.push(integers("huge", &dims));
            graph.node.insert(0, node("ConstantOfShape", &["huge"], "mixing", &[]));
        });
        assert_refused(open(&filled, ""), words);
    }
}

/// Whatever loads must also run.
fn try_out(bytes: &[u8]) -> bool {
    let Ok(Recognised { detector, .. }) = load(&Source::default(), bytes, &Options::default()) else { return false };
    let _ = saliency(detector.as_ref(), &picture(), &detector.classes()[0]);
    true
}

#[test]
fn damaged_files_never_panic() {
    let bytes = detector(0.0).write_buf().unwrap();
    let loaded = (0..bytes.len()).filter(|&length| try_out(&bytes[..length])).count();
    assert_eq!(loaded, 0, "a file that is cut short loads");
    assert!(mutations(&bytes, 2000).filter(|bytes| try_out(bytes)).count() > 20);
}

#[test]
fn miswired_graphs_never_panic() {
    let operators = "Split Cast Reshape Flatten Squeeze Unsqueeze Transpose Concat Slice Gather Expand Tile Pad Constant \
        ConstantOfShape Range Shape Size IsNaN Conv MaxPool AveragePool Resize Gemm MatMul BatchNormalization Softmax \
        LayerNormalization ReduceSum ReduceMax ReduceProd GlobalMaxPool CumSum Where Clip PRelu Gelu Abs Div Pow Max Mod \
        TopK GatherElements GatherND ScatterND GridSample ConvTranspose InstanceNormalization Greater Floor";
    let operators = Vec::from_iter(operators.split_whitespace());
    let attributes = ["axis", "axes", "perm", "pads", "strides", "dilations", "kernel_shape", "ceil_mode", "keepdims"];
    let numbers = [0, 1, 1, 2, 2, 3, 4, -1, -2, 9, i64::MAX, i64::MIN];
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let miswire = |graph: &mut GraphProto, random: &mut ChaCha8Rng| {
        let list = Vec::from_iter((0..random.random_range(0..5)).map(|_| *numbers.choose(random).unwrap()));
        let place = random.random_range(0..graph.node.len());
        let weights = graph.initializer.iter().filter_map(|tensor| tensor.name.clone());
        let names = Vec::from_iter(weights.chain(graph.node[..place].iter().map(|node| node.output[0].clone())));
        let (chosen, name) = (&mut graph.node[place], names.choose(random).unwrap());
        match random.random_range(0..5) {
            0 => chosen.op_type = operators.choose(random).map(|&name| name.into()),
            1 => chosen.input.insert(random.random_range(0..=chosen.input.len()), name.clone()),
            2 => chosen.attribute.extend(node("", &[], "", &[(attributes.choose(random).unwrap(), &list)]).attribute),
            3 => graph.initializer.push(integers(name, &list)),
            _ => {
                let inputs = Vec::from_iter(list.iter().map(|_| names.choose(random).unwrap().as_str()));
                *chosen = node(operators.choose(random).unwrap(), &inputs, &chosen.output[0], &[]);
            }
        }
    };
    let models = (0..3000).map(|count| edited(|graph| (0..=count % 3).for_each(|_| miswire(graph, &mut random))));
    assert!(models.filter(|model| try_out(&model.write_buf().unwrap())).count() > 50);
}

//! Operators that work on each element, with NumPy's broadcasting.

use std::cmp::Ordering;

use camouflage_graph::{Activation, Graph, Value};

use crate::layers;
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::{Tensor, common_dims, leader};
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

pub(super) fn is_unary(name: &str) -> bool {
    activation(name).is_some() || of_one_number(name).is_some()
}

pub(super) fn is_binary(name: &str) -> bool {
    of_two_numbers(name).is_some()
}

fn activation(name: &str) -> Option<Activation> {
    Some(match name {
        "Relu" => Activation::Relu,
        "Sigmoid" => Activation::Sigmoid,
        "Softplus" => Activation::Softplus,
        "Tanh" => Activation::Tanh,
        "Erf" => Activation::Erf,
        "Exp" => Activation::Exp,
        "Log" => Activation::Ln,
        "Sqrt" => Activation::Sqrt,
        "Reciprocal" => Activation::Reciprocal,
        "Sin" => Activation::Sin,
        "Cos" => Activation::Cos,
        "Floor" => Activation::Floor,
        "Round" => Activation::Round,
        _ => return None,
    })
}

fn of_one_number(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "Neg" => |x| -x,
        "Abs" => f64::abs,
        "Exp" => f64::exp,
        "Log" => f64::ln,
        "Sqrt" => f64::sqrt,
        "Reciprocal" => f64::recip,
        "Sin" => f64::sin,
        "Cos" => f64::cos,
        "Floor" => f64::floor,
        "Ceil" => f64::ceil,
        "Round" => f64::round_ties_even,
        "Not" => |x| (x == 0.0).into(),
        _ => return None,
    })
}

fn of_two_numbers(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "Add" | "Sum" => |a, b| a + b,
        "Sub" => |a, b| a - b,
        "Mul" => |a, b| a * b,
        "Div" => |a, b| a / b,
        "Mod" => |a, b| a - b * (a / b).floor(),
        "Pow" => f64::powf,
        "Max" | "Or" => f64::max,
        "Min" | "And" => f64::min,
        "Xor" => |a, b| (a != b).into(),
        // Half of a Where: `a`, or zero where the condition `b` fails.
        "Where" => |a, b| if b == 0.0 { 0.0 } else { a },
        "Equal" => |a, b| (a == b).into(),
        "Less" => |a, b| (a < b).into(),
        "LessOrEqual" => |a, b| (a <= b).into(),
        "Greater" => |a, b| (a > b).into(),
        "GreaterOrEqual" => |a, b| (a >= b).into(),
        _ => return None,
    })
}

pub(super) fn unary(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    transform(writer, node.operator, &node.input(0)?)
}

/// The unary operator of this `name`.
pub(super) fn transform(writer: &mut Writer, name: &str, x: &Tensor) -> Outcome<Tensor> {
    match (x.values(), of_one_number(name), activation(name), name) {
        (Ok(values), Some(function), ..) => {
            writer.known(&x.dims, x.whole, |place| rounded(function(values[place]), x.whole))
        }
        (_, _, Some(activation), _) => activate(writer, x, activation),
        (.., "Neg") => with_number(writer, "Mul", x, -1.0),
        (.., "Not") => with_number(writer, "Equal", x, 0.0),
        (.., "Ceil") => ["Neg", "Floor", "Neg"].into_iter().try_fold(x.clone(), |x, name| transform(writer, name, &x)),
        (.., "Abs") => {
            let slope = writer.scalar(-1.0)?;
            sloped(writer, x, &slope)
        }
        _ => Err("it is supported only on constants".into()),
    }
}

/// Rounded towards zero.
pub(super) fn truncated(writer: &mut Writer, x: &Tensor) -> Outcome<Tensor> {
    let (above, below) = (with_number(writer, "Max", x, 0.0)?, with_number(writer, "Min", x, 0.0)?);
    let (above, below) = (transform(writer, "Floor", &above)?, transform(writer, "Ceil", &below)?);
    combine(writer, "Add", &above, &below)
}

pub(super) fn binary(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let inputs = node.inputs()?;
    ensure!(
        node.operator != "Mod" || (inputs[0].whole && !node.flag("fmod")),
        "only integers without fmod are supported"
    );
    let result = inputs[1..].iter().try_fold(inputs[0].clone(), |a, b| combine(writer, node.operator, &a, b))?;
    if node.operator == "Div" && inputs[0].whole { truncated(writer, &result) } else { Ok(result) }
}

/// The binary operator of this `name`.
pub(super) fn combine(writer: &mut Writer, name: &str, a: &Tensor, b: &Tensor) -> Outcome<Tensor> {
    let dims = common_dims(&[&a.dims, &b.dims])?;
    if let (true, Some(function)) = (a.is_known() && b.is_known(), of_two_numbers(name)) {
        let (a, b) = (writer.broadcast(a, &dims)?, writer.broadcast(b, &dims)?);
        let (left, right, whole) = (a.values()?, b.values()?, a.whole);
        return writer.known(&dims, whole, |place| rounded(function(left[place], right[place]), whole));
    }
    match (name, b.uniform()) {
        ("Add" | "Sub", Some(0.0)) | ("Mul" | "Div" | "Pow", Some(1.0)) => writer.broadcast(a, &dims),
        ("Add" | "Sum" | "Mul" | "Max" | "Min" | "Equal", _) if !leads(a, b) => combine(writer, name, b, a),
        ("Add" | "Sum", _) => pair(writer, [a, b], &dims, Graph::add_branches),
        ("Mul", _) => pair(writer, [a, b], &dims, Graph::mul),
        ("Where", _) => pair(writer, [a, b], &dims, Graph::keep),
        ("Less", _) => pair(writer, [a, b], &dims, |graph, a, b| graph.compare(a, Ordering::Less, b)),
        ("Equal", _) => pair(writer, [a, b], &dims, |graph, a, b| graph.compare(a, Ordering::Equal, b)),
        ("Greater", _) => pair(writer, [a, b], &dims, |graph, a, b| graph.compare(a, Ordering::Greater, b)),
        ("LessOrEqual" | "GreaterOrEqual", _) => {
            let (strict, equal) =
                (combine(writer, &name.replace("OrEqual", ""), a, b)?, combine(writer, "Equal", a, b)?);
            combine(writer, "Add", &strict, &equal)
        }
        ("And", _) => combine(writer, "Mul", a, b),
        ("Or", _) => combine(writer, "Max", a, b),
        ("Xor", _) => {
            let equal = combine(writer, "Equal", a, b)?;
            transform(writer, "Not", &equal)
        }
        ("Mod", _) => {
            let quotient = pair(writer, [a, b], &dims, Graph::div)?;
            let quotient = transform(writer, "Floor", &quotient)?;
            let multiple = combine(writer, "Mul", &quotient, b)?;
            combine(writer, "Sub", a, &multiple)
        }
        ("Sub", _) => {
            let negated = with_number(writer, "Mul", b, -1.0)?;
            combine(writer, "Add", a, &negated)
        }
        ("Div", _) => pair(writer, [a, b], &dims, Graph::div),
        ("Pow", Some(exponent)) => {
            let base = writer.broadcast(a, &dims)?;
            power(writer, &base, exponent)
        }
        ("Max" | "Min", Some(bound)) => {
            let (low, high) =
                if name == "Max" { (bound as f32, f32::INFINITY) } else { (f32::NEG_INFINITY, bound as f32) };
            let clamped = activate(writer, a, Activation::Clamp(low, high))?;
            writer.broadcast(&clamped, &dims)
        }
        // As a change to the computed `a`: a constant may be a mask of huge numbers, in which `a` would be lost.
        ("Max" | "Min", _) => {
            let change = combine(writer, "Sub", b, a)?;
            let change = with_number(writer, name, &change, 0.0)?;
            combine(writer, "Add", a, &change)
        }
        _ => Err("it is supported only on constants".into()),
    }
}

pub(super) fn with_number(writer: &mut Writer, name: &str, x: &Tensor, number: f64) -> Outcome<Tensor> {
    let number = writer.scalar(number)?;
    combine(writer, name, x, &number)
}

/// Whether `a` is computed, and at least as large as a computed `b`.
fn leads(a: &Tensor, b: &Tensor) -> bool {
    leader([a, b]).is_some_and(|leader| std::ptr::eq(leader, a))
}

/// An operation of the graph, on two tensors of which at least one is computed.
fn pair(
    writer: &mut Writer,
    [x, other]: [&Tensor; 2],
    dims: &[usize],
    operation: fn(&mut Graph, Value, Value) -> camouflage_graph::Result<Value>,
) -> Outcome<Tensor> {
    let order = writer.with_rank(if leads(x, other) { x } else { other }, dims.len())?.order();
    let (x, other) = (writer.broadcast(x, dims)?, writer.with_rank(other, dims.len())?);
    let value = writer.value(&x, &order)?;
    let channels = order.last().map_or(1, |&axis| other.dims[axis]);
    let operand = if other.is_known() && other.elements() == channels {
        let channels = writer.reshape(&other, &[channels])?;
        let channels = writer.broadcast(&channels, &[value.channels()])?;
        writer.value(&channels, &[0])?
    } else {
        // Reordered while it is still small. The graph itself repeats one number along the channels.
        let small = if other.is_known() { other } else { writer.reordered(&other, &order)? };
        let repeated =
            writer.broadcast(&small, &order.last().map_or(Vec::new(), |&axis| x.dims_with(axis, channels)))?;
        writer.value(&repeated, &order)?
    };
    Tensor::computed(operation(&mut writer.graph, value, operand)?, dims, &order)
}

fn power(writer: &mut Writer, x: &Tensor, exponent: f64) -> Outcome<Tensor> {
    match exponent {
        0.5 => activate(writer, x, Activation::Sqrt),
        2.0 | 3.0 | 4.0 => (1..exponent as usize).try_fold(x.clone(), |product, _| combine(writer, "Mul", &product, x)),
        -0.5 | -1.0 | -2.0 => {
            let positive = with_number(writer, "Pow", x, -exponent)?;
            activate(writer, &positive, Activation::Reciprocal)
        }
        _ => Err(format!("the exponent {exponent} is not supported").into()),
    }
}

pub(super) fn choose(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (condition, yes, no) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let dims = common_dims(&[&condition.dims, &yes.dims, &no.dims])?;
    if let Some(everywhere) = condition.uniform() {
        return writer.broadcast(if everywhere == 0.0 { &no } else { &yes }, &dims);
    }
    let fails = transform(writer, "Not", &condition)?;
    let (yes, no) = (combine(writer, "Where", &yes, &condition)?, combine(writer, "Where", &no, &fails)?);
    combine(writer, "Add", &yes, &no)
}

pub(super) fn clip(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, low, high) = (node.input(0)?, node.number("min", 1, f32::MIN)?, node.number("max", 2, f32::MAX)?);
    match x.values() {
        Ok(values) => writer.known(&x.dims, x.whole, |place| values[place].max(low.into()).min(high.into())),
        Err(_) => activate(writer, &x, Activation::Clamp(low, high)),
    }
}

pub(super) fn leaky_relu(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let slope = node.given(1).map_or_else(|| writer.scalar(node.float("alpha", 0.01).into()), Ok)?;
    sloped(writer, &node.input(0)?, &slope)
}

/// `x` above zero, and `x` times `slope` below.
fn sloped(writer: &mut Writer, x: &Tensor, slope: &Tensor) -> Outcome<Tensor> {
    if let Some(slope @ 0.0..=1.0) = slope.uniform() {
        return activate(writer, x, Activation::LeakyRelu(slope as f32));
    }
    let (above, below) =
        (activate(writer, x, Activation::Relu)?, activate(writer, x, Activation::Clamp(f32::MIN, 0.0))?);
    let below = combine(writer, "Mul", &below, slope)?;
    combine(writer, "Add", &above, &below)
}

pub(super) fn hard_sigmoid(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let line = with_number(writer, "Mul", &node.input(0)?, node.float("alpha", 0.2).into())?;
    let line = with_number(writer, "Add", &line, node.float("beta", 0.5).into())?;
    activate(writer, &line, Activation::Clamp(0.0, 1.0))
}

pub(super) fn hard_swish(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    writer.apply(&x, &x.order(), layers::hard_swish)
}

pub(super) fn gelu(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    if node.text("approximate", "none") != "tanh" {
        return activate(writer, &x, Activation::Gelu);
    }
    let cube = power(writer, &x, 3.0)?;
    let bend = with_number(writer, "Mul", &cube, 0.044715)?;
    let bent = combine(writer, "Add", &bend, &x)?;
    // (1 + tanh(t)) / 2 is sigmoid(2 t).
    let logit = with_number(writer, "Mul", &bent, (8.0 / std::f64::consts::PI).sqrt())?;
    let gate = activate(writer, &logit, Activation::Sigmoid)?;
    combine(writer, "Mul", &gate, &x)
}

pub(super) fn mish(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let x = node.input(0)?;
    writer.apply(&x, &x.order(), layers::mish)
}

fn activate(writer: &mut Writer, x: &Tensor, activation: Activation) -> Outcome<Tensor> {
    writer.apply(x, &x.order(), |graph, x| graph.activate(x, activation))
}

/// To what the file's own types would hold, since sizes are often the floor of a float.
fn rounded(value: f64, whole: bool) -> f64 {
    if whole { value.trunc() } else { f64::from(value as f32) }
}

//! The supported operators, by name.

mod arithmetic;
mod constants;
mod convolution;
mod einsum;
mod images;
mod linear;
mod movement;
mod reductions;
mod sampling;
mod selection;

pub(super) use constants::stored;
pub(super) use images::CHANNELS_LAST;
pub(super) use linear::in_groups;
pub(super) use sampling::weighted_samples;

use super::Outcome;
use super::node::Node;
use super::tensor::Tensor;
use super::writer::Writer;

type Translation<T> = fn(&mut Writer, &mut Node) -> Outcome<T>;

pub(super) enum Operator {
    Single(Translation<Tensor>),
    Several(Translation<Vec<Tensor>>),
}

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        Some(Self::Single(match name {
            "Split" => return Some(Self::Several(movement::split)),
            "Identity" | "Dropout" => movement::identity,
            "Cast" | "CastLike" => movement::cast,
            "Reshape" => movement::reshape,
            "Flatten" => movement::flatten,
            "Squeeze" => movement::squeeze,
            "Unsqueeze" => movement::unsqueeze,
            "Transpose" => movement::transpose,
            "Concat" => movement::concat,
            "Slice" => movement::slice,
            "Expand" => movement::expand,
            "Tile" => movement::tile,
            "Pad" => movement::pad,

            "TopK" => return Some(Self::Several(selection::top_k)),
            "ArgMax" | "ArgMin" => selection::arg_max,
            "Gather" => selection::gather,
            "GatherElements" | "GatherND" => selection::read,
            "ScatterElements" | "ScatterND" => selection::write,
            "GridSample" => sampling::grid_sample,

            "Constant" => constants::constant,
            "ConstantOfShape" => constants::filled,
            "Range" => constants::range,
            "Shape" => constants::shape,
            "Size" => constants::size,
            "IsNaN" => constants::is_nan,

            "Conv" => convolution::conv,
            "ConvTranspose" => convolution::conv_transpose,
            "MaxPool" => images::max_pool,
            "AveragePool" => images::average_pool,
            "Resize" | "Upsample" => images::resize,

            "Gemm" => linear::gemm,
            "MatMul" => linear::matmul,
            "Einsum" => einsum::einsum,
            "BatchNormalization" => linear::batch_norm,
            "LayerNormalization" => linear::layer_norm,
            "InstanceNormalization" | "GroupNormalization" => linear::group_norm,
            "Softmax" => linear::softmax,

            "ReduceSum" | "ReduceMean" | "ReduceMax" | "ReduceMin" | "ReduceProd" | "ReduceL2" => reductions::reduce,
            "GlobalAveragePool" | "GlobalMaxPool" => reductions::global_pool,
            "CumSum" => reductions::cumulative_sum,

            "Where" => arithmetic::choose,
            "Clip" => arithmetic::clip,
            "LeakyRelu" | "PRelu" => arithmetic::leaky_relu,
            "HardSigmoid" => arithmetic::hard_sigmoid,
            "HardSwish" => arithmetic::hard_swish,
            "Gelu" => arithmetic::gelu,
            "Mish" => arithmetic::mish,
            _ if arithmetic::is_unary(name) => arithmetic::unary,
            _ if arithmetic::is_binary(name) => arithmetic::binary,
            _ => return None,
        }))
    }

    pub fn translate(self, writer: &mut Writer, node: &mut Node) -> Outcome<Vec<Tensor>> {
        let mut results = match self {
            Self::Single(translate) => vec![translate(writer, node)?],
            Self::Several(translate) => translate(writer, node)?,
        };
        // A computed result has the type of the operator's data, unless that has said otherwise.
        if !node.operator.starts_with("Cast") {
            let whole = node.given(usize::from(node.operator == "Where")).is_some_and(|data| data.whole);
            results.iter_mut().filter(|result| !result.is_known()).for_each(|result| result.whole |= whole);
        }
        Ok(results)
    }
}

/// How many of an operator's first inputs it passes on unchanged but for their places.
pub(super) fn moved_inputs(name: &str) -> usize {
    match name {
        "Concat" => usize::MAX,
        "Identity" | "Cast" | "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" | "Transpose" => 1,
        "Slice" | "Split" | "Gather" | "GatherElements" | "GatherND" => 1,
        _ => 0,
    }
}

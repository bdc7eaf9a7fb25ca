//! Convolutions. Dilated and transposed ones are rearranged into ordinary ones, and so use the same fast kernels.

use camouflage_graph::Sliding;

use super::arithmetic::combine;
use super::images::{CHANNELS_LAST, image, padding, pair, sliding};
use crate::kernel::Kernel;
use crate::models::onnx::node::Node;
use crate::models::onnx::tensor::{Tensor, lengths};
use crate::models::onnx::writer::Writer;
use crate::models::onnx::{Outcome, ensure};

/// The graph's operations for one group of a convolution take as much memory as this many numbers.
const GROUP_COST: usize = 128;

pub(super) fn conv(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, kernel, dilation) = (image(node)?, filter(node)?, pair(node, "dilations")?);
    let groups = node.integer("group", 1);
    ensure!(kernel.dims[1] as i64 * groups == x.dims[1] as i64, "{:?} does not fit {:?}", kernel.dims, x.dims);
    let sliding = sliding(node, &x, span(&kernel, dilation))?;
    let y = dilated(writer, &x, &kernel, sliding, dilation)?;
    biased(writer, node, y)
}

/// Each tap of the kernel adds to every `stride`th output. Those that add to the same ones form an ordinary
/// convolution, so no zeros are multiplied.
pub(super) fn conv_transpose(writer: &mut Writer, node: &mut Node) -> Outcome<Tensor> {
    let (x, kernel) = (image(node)?, filter(node)?);
    let (stride, dilation) = (pair(node, "strides")?, pair(node, "dilations")?);
    let (groups, channels, size) = (node.integer("group", 1).max(1) as usize, x.dims[1], &kernel.dims[2..]);
    ensure!(kernel.dims[0] == channels && channels % groups == 0, "{:?} does not fit {:?}", kernel.dims, x.dims);
    let [before, outputs] = cropped(node, &x, span(&kernel, dilation), stride)?;

    let grouped = writer.reshape(&kernel, &[groups, channels / groups, kernel.dims[1], size[0], size[1]])?;
    let swapped = writer.transpose(&grouped, &[0, 2, 1, 3, 4])?;
    let swapped = writer.reshape(&swapped, &[groups * kernel.dims[1], channels / groups, size[0], size[1]])?;
    let period = [0, 1].map(|axis| coprime(stride[axis], dilation[axis])[0]);
    let spacing = [0, 1].map(|axis| period[axis] * dilation[axis] / stride[axis]);
    let mut sum = writer.scalar(0.0)?;
    for row in 0..period[0].min(size[0]) {
        for column in 0..period[1].min(size[1]) {
            let (first, mut part) = ([row, column], swapped.clone());
            for axis in 0..2 {
                let taps = Vec::from_iter((first[axis]..size[axis]).step_by(period[axis]).rev());
                part = writer.pick(&part, 2 + axis, taps.len(), |place| Some(taps[place]))?;
            }
            let size = span(&part, spacing);
            let all = size.map(|size| size - 1);
            let mut y = dilated(writer, &x, &part, Sliding { size, stride: [1; 2], before: all, after: all }, spacing)?;
            for axis in 0..2 {
                let (count, stride) = (y.dims[2 + axis], stride[axis]);
                y = writer.pick(&y, 2 + axis, outputs[axis], |output| {
                    let place = (output + before[axis]).checked_sub(first[axis] * dilation[axis])?;
                    Some(place / stride).filter(|&source| place % stride == 0 && source < count)
                })?;
            }
            sum = combine(writer, "Add", &y, &sum)?;
        }
    }
    biased(writer, node, sum)
}

/// The rows and columns that a transposed convolution drops at the start, and those that it gives.
fn cropped(node: &mut Node, x: &Tensor, span: [usize; 2], stride: [usize; 2]) -> Outcome<[[usize; 2]; 2]> {
    let mut two = |name| -> Outcome<Option<[usize; 2]>> {
        let two =
            |list: Vec<i64>| Ok(lengths(&list)?.try_into().map_err(|_| format!("its {name} is not two numbers"))?);
        node.integers(name).map(two).transpose()
    };
    let (extra, asked) = (two("output_padding")?.unwrap_or_default(), two("output_shape")?);
    let full = [0, 1].map(|axis| (x.dims[2 + axis] - 1) * stride[axis] + span[axis] + extra[axis]);
    let (mode, same) = (node.text("auto_pad", "NOTSET"), [0, 1].map(|axis| x.dims[2 + axis] * stride[axis]));
    let mode = if asked.is_some() && mode != "SAME_UPPER" { "SAME_LOWER" } else { mode };
    let surplus = [0, 1].map(|axis| full[axis].saturating_sub(asked.unwrap_or(same)[axis]));
    let [before, after] = padding(node, mode, surplus)?;
    Ok([before, asked.unwrap_or([0, 1].map(|axis| full[axis].saturating_sub(before[axis] + after[axis])))])
}

fn filter(node: &mut Node) -> Outcome<Tensor> {
    let (kernel, _) = (node.input(1)?, node.attribute("kernel_shape"));
    ensure!(kernel.rank() == 4 && kernel.elements() > 0, "{:?} is no shape of a filter", kernel.dims);
    Ok(kernel)
}

/// The rows and columns from a kernel's first tap to its last.
fn span(kernel: &Tensor, dilation: [usize; 2]) -> [usize; 2] {
    [0, 1].map(|axis| (kernel.dims[2 + axis] - 1) * dilation[axis] + 1)
}

fn biased(writer: &mut Writer, node: &Node, y: Tensor) -> Outcome<Tensor> {
    let Some(bias) = node.given(2) else { return Ok(y) };
    let bias = writer.reshape(&bias, &[y.dims[1], 1, 1])?;
    combine(writer, "Add", &y, &bias)
}

/// The size of `sliding` is the kernel's span.
fn dilated(
    writer: &mut Writer,
    x: &Tensor,
    kernel: &Tensor,
    sliding: Sliding,
    dilation: [usize; 2],
) -> Outcome<Tensor> {
    let (mut x, mut plain, mut sorted) = (x.clone(), sliding, Vec::new());
    for axis in (0..2).filter(|&axis| sliding.size[axis] > kernel.dims[2 + axis]) {
        writer.spend(&[sliding.before[axis] + x.dims[2 + axis] + sliding.after[axis], kernel.dims[2 + axis]])?;
        let Phases { inputs, stride, outputs } = Phases::new(x.dims[2 + axis], sliding, axis, dilation[axis]);
        x = writer.reordered(&x, &CHANNELS_LAST)?;
        x = writer.pick(&x, 2 + axis, inputs.len(), |place| inputs[place])?;
        (plain.size[axis], plain.stride[axis]) = (kernel.dims[2 + axis], stride);
        (plain.before[axis], plain.after[axis]) = (0, 0);
        sorted.push((2 + axis, outputs));
    }
    let y = ordinary(writer, &x, kernel, plain)?;
    sorted.iter().try_fold(y, |y, (axis, outputs)| writer.pick(&y, *axis, outputs.len(), |place| Some(outputs[place])))
}

/// One axis of a dilated convolution. An output reads only every `dilation`th input. With those side by side, and
/// one such phase after the other, the kernel's taps are neighbours.
struct Phases {
    /// The input at each place, or padding.
    inputs: Vec<Option<usize>>,
    stride: usize,
    /// Where each output then lies.
    outputs: Vec<usize>,
}

impl Phases {
    fn new(length: usize, sliding: Sliding, axis: usize, dilation: usize) -> Self {
        let (span, step, before) = (sliding.size[axis], sliding.stride[axis], sliding.before[axis]);
        let ([stride, phases], padded) = (coprime(step, dilation), before + length + sliding.after[axis]);
        let (mut inputs, mut outputs) = (Vec::new(), vec![0; (padded - span) / step + 1]);
        for phase in 0..phases.min(outputs.len()) {
            let input = |place: usize| place.checked_sub(before).filter(|&input| input < length);
            let own = Vec::from_iter((phase * step..padded).step_by(dilation).map(input));
            // Two phases share the padding between them.
            let shared = inputs.iter().rev().zip(&own).take_while(|&pair| pair == (&None, &None)).count();
            inputs.resize((inputs.len() - shared).next_multiple_of(stride), None);
            for (output, place) in outputs[phase..].iter_mut().step_by(phases).zip(inputs.len() / stride..) {
                *output = place;
            }
            inputs.extend(own);
        }
        Self { inputs, stride, outputs }
    }
}

/// Both numbers, divided by their greatest common divisor.
fn coprime(a: usize, b: usize) -> [usize; 2] {
    let divisor = (1..=a).rfind(|&divisor| a.is_multiple_of(divisor) && b.is_multiple_of(divisor)).unwrap_or(1);
    [a / divisor, b / divisor]
}

fn ordinary(writer: &mut Writer, x: &Tensor, kernel: &Tensor, sliding: Sliding) -> Outcome<Tensor> {
    let dims @ [outputs, inputs, ..] = [0, 1, 2, 3].map(|axis| kernel.dims[axis]);
    let groups = x.dims[1] / inputs;
    writer.spend(&dims)?;
    writer.spend(&[groups, GROUP_COST])?;
    let convolution = Kernel { dims, values: kernel.floats()?, bias: None }.convolution(x.dims[1]);
    let convolution = convolution.ok_or_else(|| format!("{outputs} channels do not make {groups} groups"))?;

    let pointwise = sliding == Sliding::POINT;
    let order = if pointwise { x.order_ending(&[1]) } else { CHANNELS_LAST.to_vec() };
    let value = writer.value(x, &order)?;
    let value = convolution.apply(&mut writer.graph, value, sliding)?;
    let [rows, columns] = if pointwise { [x.dims[2], x.dims[3]] } else { value.grid() };
    Tensor::computed(value, &[x.dims[0], outputs, rows, columns], &order)
}

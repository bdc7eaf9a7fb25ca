use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use crate::Result;
use crate::error::require;
use crate::shape::Shape;

/// The weights of a convolution or a linear layer.
///
/// Clones share their weights, and an [`Executor`](crate::Executor) prepares them once, however
/// many graphs use them. So a graph for another input size is cheap to build.
#[derive(Clone)]
pub struct Filter {
    weights: Arc<Weights>,
    form: Form,
    /// The first and the end of the form's outputs that it writes, if not all.
    part: Option<[usize; 2]>,
    keeps_ties: bool,
    reads_many_zeros: bool,
}

struct Weights {
    values: Vec<f32>,
    /// Outputs, inputs for each output, rows, columns.
    dims: [usize; 4],
    depthwise: bool,
    /// Whether its products must keep their full precision.
    exact: bool,
}

/// The adjoints read the same weights in another order, so they need no copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Forward,
    Mirrored,
    Columns,
}

impl Filter {
    /// Weights in PyTorch's order: `[outputs, inputs, rows, columns]`.
    pub fn dense(dims: [usize; 4], values: Vec<f32>) -> Result<Self> {
        Self::new(Weights { values, dims, depthwise: false, exact: false })
    }

    /// A dense filter that is never rounded, for arithmetic on such things as coordinates.
    pub(crate) fn exact(dims: [usize; 4], values: Vec<f32>) -> Result<Self> {
        Self::new(Weights { values, dims, depthwise: false, exact: true })
    }

    /// One kernel for each channel: `[channels, rows, columns]`.
    pub fn depthwise([channels, rows, columns]: [usize; 3], values: Vec<f32>) -> Result<Self> {
        Self::new(Weights { values, dims: [channels, 1, rows, columns], depthwise: true, exact: false })
    }

    fn new(weights: Weights) -> Result<Self> {
        let (count, dims) = (weights.values.len(), weights.dims);
        require!(Shape::new(&dims)?.elements() == count, "filter", "{count} weights do not fill {dims:?}");

        Ok(Self::in_form(Arc::new(weights), Form::Forward))
    }

    fn in_form(weights: Arc<Weights>, form: Form) -> Self {
        Self { weights, form, part: None, keeps_ties: false, reads_many_zeros: false }
    }

    /// The kernel's rows and columns.
    pub fn size(&self) -> [usize; 2] {
        match self.form {
            Form::Columns => [1, 1],
            _ => [self.weights.dims[2], self.weights.dims[3]],
        }
    }

    /// The number of channels read.
    pub fn inputs(&self) -> usize {
        match self.form {
            Form::Forward if !self.is_depthwise() => self.weights.dims[1],
            _ => self.weights.dims[0],
        }
    }

    /// The number of channels written.
    pub fn outputs(&self) -> usize {
        self.part.map_or(self.all_outputs(), |[first, end]| end - first)
    }

    fn all_outputs(&self) -> usize {
        let [outputs, inputs, rows, columns] = self.weights.dims;
        match self.form {
            Form::Mirrored if !self.is_depthwise() => inputs,
            Form::Columns => rows * columns * inputs,
            _ => outputs,
        }
    }

    pub(crate) fn is_depthwise(&self) -> bool {
        self.weights.depthwise
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.weights.exact
    }

    /// Whether equal neighbourhoods must give equal outputs, bit for bit.
    pub(crate) fn keeps_ties(&self) -> bool {
        self.keeps_ties
    }

    pub(crate) fn keep_ties(&mut self) {
        self.keeps_ties = true;
    }

    /// Whether most of its input is likely to be zero.
    pub(crate) fn reads_many_zeros(&self) -> bool {
        self.reads_many_zeros
    }

    pub(crate) fn expect_many_zeros(&mut self) {
        self.reads_many_zeros = true;
    }

    /// A dense forward filter with a copy of the weights for these outputs.
    pub(crate) fn picked(&self, outputs: &[usize]) -> Result<Self> {
        let Weights { values, dims: [all, inputs, rows, columns], .. } = &*self.weights;
        let of_output = |&output: &usize| &values[output * (values.len() / all)..][..values.len() / all];
        let values = outputs.iter().flat_map(of_output).copied().collect();
        Self::new(Weights { values, dims: [outputs.len(), *inputs, *rows, *columns], ..*self.weights })
    }

    /// The sum of two dense forward filters, if `inner` fits into this one with its first tap at `corner`.
    pub(crate) fn plus(&self, inner: &Self, [top, left]: [usize; 2]) -> Option<Self> {
        let ([rows, columns], [inner_rows, inner_columns]) = (self.size(), inner.size());
        if top + inner_rows > rows || left + inner_columns > columns {
            return None;
        }
        let mut values = self.weights.values.clone();
        let planes = inner.weights.values.chunks(inner_rows * inner_columns);
        for (plane, inner) in values.chunks_mut(rows * columns).zip(planes) {
            for (tap, weight) in inner.iter().enumerate() {
                plane[(top + tap / inner_columns) * columns + left + tap % inner_columns] += weight;
            }
        }
        Self::new(Weights { values, ..*self.weights }).ok()
    }

    /// The dense filter that writes only these outputs.
    pub(crate) fn part(self, outputs: Range<usize>) -> Self {
        Self { part: Some([outputs.start, outputs.end]), ..self }
    }

    /// The filter of a stride-1 convolution's adjoint: turned by 180 degrees, channels swapped.
    pub(crate) fn mirrored(&self) -> Self {
        Self::in_form(self.weights.clone(), Form::Mirrored)
    }

    /// The linear layer that sends an output's gradient to each `(tap, input)` that it read.
    pub(crate) fn columns(&self) -> Self {
        Self::in_form(self.weights.clone(), Form::Columns)
    }

    /// The weights as a row-major matrix. A dense filter has a row for each `(tap, input)` and a
    /// depthwise one for each tap; both have a column for each output.
    pub(crate) fn matrix(&self) -> Vec<f32> {
        let [outputs, inputs, rows, columns] = self.weights.dims;
        let taps = rows * columns;
        // Where a step along each stored axis leads in the matrix.
        let (per_output, per_input, per_tap) = match self.form {
            Form::Columns => (taps * inputs, 1, inputs),
            Form::Mirrored => (inputs, 1, outputs * inputs),
            Form::Forward => (1, outputs, outputs * inputs),
        };
        let mut matrix = vec![0.0; self.weights.values.len()];
        // A few outputs at a time, so that a transposition fills whole cache lines.
        for first in (0..outputs).step_by(16) {
            for input in 0..inputs {
                for tap in 0..taps {
                    let place = if self.form == Form::Mirrored { taps - 1 - tap } else { tap };
                    for output in first..(first + 16).min(outputs) {
                        matrix[output * per_output + input * per_input + place * per_tap] =
                            self.weights.values[(output * inputs + input) * taps + tap];
                    }
                }
            }
        }
        let Some([first, end]) = self.part else { return matrix };
        matrix.chunks(self.all_outputs()).flat_map(|row| &row[first..end]).copied().collect()
    }
}

/// What an executor has made of each filter, in each of the ways (`Use`) that it is run.
pub(crate) struct Prepared<Use, T>(Mutex<HashMap<(Identity, Use), Slot<T>>>);

/// The weights' address, their form and the part of it.
type Identity = (usize, Form, Option<[usize; 2]>);

/// The weak reference keeps the weights' address, which is the key, from being given out again.
type Slot<T> = (Weak<Weights>, Arc<OnceLock<T>>);

impl<Use: Eq + std::hash::Hash, T: Clone> Prepared<Use, T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// `prepare` must not use rayon: a stolen job could wait for this very slot.
    pub fn get(&self, filter: &Filter, used: Use, prepare: impl FnOnce() -> T) -> T {
        let key = ((Arc::as_ptr(&filter.weights).addr(), filter.form, filter.part), used);
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !slots.contains_key(&key) {
            slots.retain(|_, (weights, _)| weights.strong_count() > 0);
        }
        let slot = slots.entry(key).or_insert_with(|| (Arc::downgrade(&filter.weights), Arc::default())).1.clone();
        drop(slots);
        slot.get_or_init(prepare).clone()
    }
}

//! Unfolding, folding and resampling, each as one `index_select` with a table that stays on the device.
//!
//! They all gather. candle's `index_add` would scatter, but on a GPU it walks through its indices one by one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use candle_core::{Device, Tensor};

use super::{Fallible, check_size, total};
use crate::{Sliding, Taps};

/// The place at which `index_select` reads zeros.
pub(super) const NOWHERE: u32 = u32::MAX;
/// The numbers in all tables together. Photos of ever new sizes would fill the device otherwise.
const KEPT_NUMBERS: usize = 1 << 27;

/// Along one axis: for each output, what each of its equally many taps adds to the place that it reads.
type Reads = Vec<Vec<Option<usize>>>;

pub(super) struct Gatherer {
    device: Device,
    tables: Mutex<HashMap<Key, Table>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// The geometry, and the place of the padding.
    Unfold(Geometry, u32),
    Fold(Geometry),
    /// The address of the taps.
    Resample(usize),
}

/// A [`Sliding`], and the rows and columns that it slides over.
type Geometry = [[usize; 2]; 5];

#[derive(Clone)]
struct Table {
    places: Tensor,
    /// `(places, 1)`, unless they are all 1.
    weights: Option<Tensor>,
    /// Keeps the address in the key from being given out again.
    _taps: Option<Arc<[Taps; 2]>>,
}

impl Gatherer {
    pub fn new(device: Device) -> Self {
        Self { device, tables: Mutex::default() }
    }

    /// From `(batch, rows, columns, channels)`: what the kernel reads, `(batch, outputs, taps, channels)`.
    pub fn unfold(&self, x: &Tensor, sliding: Sliding, padding: f32) -> Fallible {
        let (batch, rows, columns, channels) = x.dims4()?;
        let (mut pixels, mut outside) = (x.reshape((batch, (), channels))?, NOWHERE);
        if padding != 0.0 {
            pixels = Tensor::cat(&[pixels, Tensor::full(padding, (batch, 1, channels), &self.device)?], 1)?;
            outside = (rows * columns) as u32;
        }
        let input = [rows, columns];
        let table = self.table(Key::Unfold(geometry(sliding, input), outside), || {
            let output = sliding.output(input).map_err(candle_core::Error::wrap)?;
            let along = |axis: usize, step: usize| -> Reads {
                let read = |output, tap| Some(source(sliding, axis, output, tap, input[axis])? * step);
                (0..output[axis]).map(|output| (0..sliding.size[axis]).map(|tap| read(output, tap)).collect()).collect()
            };
            self.product(&along(0, columns), &along(1, 1), outside)
        })?;
        gather(&pixels, &table)?.reshape((batch, (), sliding.taps(), channels))
    }

    /// The adjoint of [`Self::unfold`] over `input` rows and columns. Gives `(batch, pixels, channels)`.
    pub fn fold(&self, entries: &Tensor, sliding: Sliding, input: [usize; 2], channels: usize) -> Fallible {
        let table = self.table(Key::Fold(geometry(sliding, input)), || {
            let output = sliding.output(input).map_err(candle_core::Error::wrap)?;
            let along = |axis: usize, per_output: usize, per_tap: usize| {
                let mut readers: Reads = vec![Vec::new(); input[axis]];
                for (output, tap) in (0..output[axis]).flat_map(|at| (0..sliding.size[axis]).map(move |tap| (at, tap)))
                {
                    if let Some(source) = source(sliding, axis, output, tap, input[axis]) {
                        readers[source].push(Some(output * per_output + tap * per_tap));
                    }
                }
                padded(readers, None)
            };
            let taps = sliding.taps();
            self.product(&along(0, output[1] * taps, sliding.size[1]), &along(1, taps, 1), NOWHERE)
        })?;
        let batch = entries.dim(0)?;
        let terms = gather(&entries.reshape((batch, (), channels))?, &table)?;
        total(&terms.reshape((batch, input[0] * input[1], (), channels))?)
    }

    /// Maps the rows (`axis` 0) or the columns of `(batch, rows, columns, channels)`.
    pub fn resample(&self, x: &Tensor, both: &Arc<[Taps; 2]>, axis: usize) -> Fallible {
        let taps = &both[axis];
        if taps.is_identity() {
            return Ok(x.clone());
        }
        let table = self.table(Key::Resample(std::ptr::from_ref(taps).addr()), || {
            let own = |taps: &Vec<(usize, f32)>| taps.iter().map(|&(input, weight)| (input as u32, weight)).collect();
            let outputs = padded(taps.outputs().iter().map(own).collect(), (NOWHERE, 1.0));
            let (places, weights): (Vec<_>, Vec<_>) = outputs.into_iter().flatten().unzip();
            let is_weighted = weights.iter().any(|&weight| weight != 1.0);
            let weights = is_weighted.then(|| Tensor::from_vec(weights, ((), 1), &self.device)).transpose()?;
            Ok(Table { places: Tensor::new(places, &self.device)?, weights, _taps: Some(both.clone()) })
        })?;
        let mut dims = x.dims().to_vec();
        let (before, after) = (dims[..=axis].iter().product(), dims[axis + 2..].iter().product());
        dims[axis + 1] = taps.outputs().len();
        let terms = gather(&x.reshape((before, (), after))?, &table)?;
        total(&terms.reshape((before, dims[axis + 1], (), after))?)?.reshape(dims)
    }

    /// The places for each `(row, column, row's tap, column's tap)`.
    fn product(&self, rows: &Reads, columns: &Reads, outside: u32) -> Fallible<Table> {
        let place =
            |down: Option<usize>, across: &Option<usize>| down.zip(*across).map_or(outside, |(a, b)| (a + b) as u32);
        let mut places = Vec::new();
        for (row, column) in rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column))) {
            places.extend(row.iter().flat_map(|&down| column.iter().map(move |across| place(down, across))));
        }
        Ok(Table { places: Tensor::new(places, &self.device)?, weights: None, _taps: None })
    }

    fn table(&self, key: Key, build: impl FnOnce() -> Fallible<Table>) -> Fallible<Table> {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(table) = tables.get(&key) {
            return Ok(table.clone());
        }
        if tables.values().map(|table| table.places.elem_count()).sum::<usize>() > KEPT_NUMBERS {
            tables.clear();
        }
        Ok(tables.entry(key).insert_entry(build()?).get().clone())
    }
}

/// From `(before, length, after)`: `(before, places, after)`.
fn gather(x: &Tensor, table: &Table) -> Fallible {
    let (before, _, after) = x.dims3()?;
    check_size(&[before, table.places.elem_count(), after])?;
    let picked = x.index_select(&table.places, 1)?;
    table.weights.as_ref().map_or(Ok(picked.clone()), |weights| picked.broadcast_mul(weights))
}

fn geometry(Sliding { size, stride, before, after }: Sliding, input: [usize; 2]) -> Geometry {
    [size, stride, before, after, input]
}

/// The input under one tap of one output, unless that is padding.
fn source(sliding: Sliding, axis: usize, output: usize, tap: usize, inputs: usize) -> Option<usize> {
    (output * sliding.stride[axis] + tap).checked_sub(sliding.before[axis]).filter(|&input| input < inputs)
}

/// Makes all lists as long as the longest, and none empty.
fn padded<T: Clone>(mut lists: Vec<Vec<T>>, filler: T) -> Vec<Vec<T>> {
    let longest = lists.iter().map(Vec::len).fold(1, usize::max);
    lists.iter_mut().for_each(|list| list.resize(longest, filler.clone()));
    lists
}

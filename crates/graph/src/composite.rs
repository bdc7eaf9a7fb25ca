//! Operations that are written in the primitive ones, and so need no kernel or adjoint.

use crate::error::require;
use crate::shape::Shape;
use crate::{Filter, Graph, Result, Sliding, Taps, Value};

impl Graph {
    /// Multiplies every element by `factor`.
    pub fn scale(&mut self, x: Value, factor: f32) -> Result<Value> {
        self.mul_channels(x, vec![factor; x.channels()])
    }

    /// Adds `term` to every element.
    pub fn offset(&mut self, x: Value, term: f32) -> Result<Value> {
        self.add_channels(x, vec![term; x.channels()])
    }

    /// Multiplies each channel by its factor.
    pub fn mul_channels(&mut self, x: Value, factors: impl Into<Vec<f32>>) -> Result<Value> {
        let factors = self.constant(&[x.channels()], factors.into())?;
        self.mul(x, factors)
    }

    /// Adds its term to each channel.
    pub fn add_channels(&mut self, x: Value, terms: impl Into<Vec<f32>>) -> Result<Value> {
        let terms = self.constant(&[x.channels()], terms.into())?;
        self.add(x, terms)
    }

    /// A small linear map on the channels, with a row of `matrix` for each output. It is never done in reduced
    /// precision.
    pub fn mix_channels(&mut self, x: Value, matrix: impl Into<Vec<f32>>) -> Result<Value> {
        let matrix = matrix.into();
        let filter = Filter::exact([matrix.len() / x.channels(), x.channels(), 1, 1], matrix)?;
        self.conv(x, &filter, Sliding::POINT)
    }

    /// Repeats `x` to `dims` by NumPy's rule: along new leading axes, and axes of length 1.
    pub fn broadcast(&mut self, x: Value, dims: &[usize]) -> Result<Value> {
        Shape::new(dims)?;
        let own = [&vec![1; dims.len().saturating_sub(x.dims().len())], x.dims()].concat();
        let fits = own.len() == dims.len() && own.iter().zip(dims).all(|(&from, &to)| from == 1 || from == to);
        require!(fits, "broadcast", "{:?} does not repeat to {dims:?}", x.shape);
        let mut x = self.reshape(x, &own)?;
        for axis in (0..dims.len()).filter(|&axis| own[axis] != dims[axis]) {
            x = self.connect_all(x, axis, dims[axis])?;
        }
        Ok(x)
    }

    /// The sum along `axis`, which is kept with length 1.
    pub fn sum(&mut self, x: Value, axis: usize) -> Result<Value> {
        require!(axis < x.dims().len(), "sum", "{:?} has no axis {axis}", x.shape);
        self.connect_all(x, axis, 1)
    }

    /// Makes each of `length` outputs along `axis` the sum of all inputs there.
    fn connect_all(&mut self, x: Value, axis: usize, length: usize) -> Result<Value> {
        let (inputs, shape) = (x.dims()[axis], x.shape.with(axis, length)?);
        if axis == x.shape.channel_axis() {
            return self.mix_channels(x, vec![1.0; inputs * length]);
        }
        let (outer, inner) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
        let all = Taps::new(inputs, vec![(0..inputs).map(|input| (input, 1.0)).collect(); length])?;
        let grid = self.reshape(x, &[outer, inputs, inner])?;
        let grid = self.resample(grid, [Taps::nearest(outer, outer), all])?;
        self.reshape(grid, &shape)
    }

    /// Scaled dot-product attention on `[tokens, channels]`, the channels split among `heads`.
    pub fn attention(&mut self, [query, key, value]: [Value; 3], heads: usize) -> Result<Value> {
        require!(heads > 0, "attention", "it needs at least one head");
        let query = self.scale(query, ((query.channels() / heads) as f32).sqrt().recip())?;
        let mut split = |x: Value| {
            let x = self.reshape(x, &[x.dims()[0], heads, x.channels() / heads])?;
            self.permute(x, &[1, 0, 2])
        };
        let (queries, keys, values) = (split(query)?, split(key)?, split(value)?);
        let scores = self.matmul(queries, keys, [false, true])?;
        let weights = self.softmax(scores)?;
        let mixed = self.matmul(weights, values, [false, false])?;
        let mixed = self.permute(mixed, &[1, 0, 2])?;
        self.reshape(mixed, &[query.dims()[0], value.channels()])
    }
}

//! A checkpoint's arrays, turned into filters and constants as an architecture asks for them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::checkpoint::{Array, Arrays};
use crate::convolution::Convolution;
use crate::kernel::Kernel;
use crate::{Error, Result};

/// Each array is converted once, so the graphs for all input sizes share their weights.
pub(crate) struct Weights {
    path: PathBuf,
    parameters: usize,
    unused: Arrays,
    constants: HashMap<String, Constant>,
    convolutions: HashMap<String, Convolution>,
}

#[derive(Clone)]
pub(crate) struct Constant {
    pub dims: Vec<usize>,
    pub values: Arc<Vec<f32>>,
}

/// The batch normalisation that follows a convolution.
#[derive(Clone, Copy)]
pub(crate) struct BatchNorm<'a> {
    pub name: &'a str,
    pub epsilon: f32,
}

impl Weights {
    pub fn new(path: &Path, arrays: Arrays) -> Self {
        let parameters = arrays.values().map(|array| array.values.len()).sum();
        Self {
            path: path.to_owned(),
            parameters,
            unused: arrays,
            constants: HashMap::new(),
            convolutions: HashMap::new(),
        }
    }

    /// How many numbers the checkpoint holds.
    pub fn parameters(&self) -> usize {
        self.parameters
    }

    /// Whether there is a layer of this name.
    pub fn has(&self, layer: &str) -> bool {
        let weight = format!("{layer}.weight");
        self.convolutions.contains_key(layer)
            || self.unused.contains_key(&weight)
            || self.constants.contains_key(&weight)
    }

    pub fn constant(&mut self, name: &str) -> Result<Constant> {
        if !self.constants.contains_key(name) {
            let Array { dims, values } = self.take(name)?;
            self.constants.insert(name.to_owned(), Constant { dims, values: Arc::new(values) });
        }
        Ok(self.constants[name].clone())
    }

    /// A convolution or linear layer on this many `channels`, with `norm` folded into it.
    pub fn convolution(&mut self, layer: &str, norm: Option<BatchNorm>, channels: usize) -> Result<Convolution> {
        if !self.convolutions.contains_key(layer) {
            let kernel @ Kernel { dims, .. } = self.kernel(layer, norm)?;
            let misfit = || self.error(format!("{layer}.weight has the shape {dims:?}, but gets {channels} channels"));
            let convolution = kernel.convolution(channels).ok_or_else(misfit)?;
            self.convolutions.insert(layer.to_owned(), convolution);
        }
        Ok(self.convolutions[layer].clone())
    }

    /// Takes a layer's weights, with `norm` folded in, for a caller that keeps what it makes of them.
    pub fn kernel(&mut self, layer: &str, norm: Option<BatchNorm>) -> Result<Kernel> {
        let Array { dims, mut values } = self.take(&format!("{layer}.weight"))?;
        let dims = match dims[..] {
            [outputs @ (1..), inputs @ (1..)] => [outputs, inputs, 1, 1],
            [outputs @ (1..), inputs @ (1..), rows @ (1..), columns @ (1..)] => [outputs, inputs, rows, columns],
            _ => return Err(self.error(format!("{layer}.weight has the shape {dims:?}, which is no layer's"))),
        };
        let (outputs, bias_name) = (dims[0], format!("{layer}.bias"));
        let mut bias = self.unused.contains_key(&bias_name).then(|| self.vector(&bias_name, outputs)).transpose()?;
        if let Some(norm) = norm {
            let [factors, terms] = self.affine(norm, outputs)?;
            let bias = bias.get_or_insert_with(|| vec![0.0; outputs]);
            for (output, kernel) in values.chunks_mut(dims[1] * dims[2] * dims[3]).enumerate() {
                kernel.iter_mut().for_each(|weight| *weight *= factors[output]);
                bias[output] = bias[output] * factors[output] + terms[output];
            }
        }
        if !values.iter().chain(bias.iter().flatten()).all(|value| value.is_finite()) {
            return Err(self.error(format!("the weights of layer {layer} are not finite: give an earlier checkpoint")));
        }
        Ok(Kernel { dims, values, bias })
    }

    /// The factor and then the term for each of the `channels` that `norm` amounts to.
    pub fn affine(&mut self, BatchNorm { name, epsilon }: BatchNorm, channels: usize) -> Result<[Vec<f32>; 2]> {
        let mut part = |part| self.vector(&format!("{name}.{part}"), channels);
        let (mut factors, mut terms, mean, variance) =
            (part("weight")?, part("bias")?, part("running_mean")?, part("running_var")?);
        for channel in 0..channels {
            factors[channel] /= (variance[channel] + epsilon).sqrt();
            terms[channel] -= mean[channel] * factors[channel];
        }
        Ok([factors, terms])
    }

    fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>> {
        match self.take(name)? {
            Array { dims, values } if dims == [length] => Ok(values),
            Array { dims, .. } => Err(self.error(format!("{name} has the shape {dims:?}, not [{length}]"))),
        }
    }

    fn take(&mut self, name: &str) -> Result<Array> {
        self.unused.remove(name).ok_or_else(|| self.error(format!("the weight {name} is missing")))
    }

    /// Drops what has not been read of a module's weights.
    pub fn discard(&mut self, module: &str) {
        let prefix = format!("{module}.");
        self.unused.retain(|name, _| !name.starts_with(&prefix));
    }

    /// A weight that nothing read means that the architecture is not the one that was built.
    pub fn check_all_used(&self) -> Result<()> {
        match self.unused.keys().next() {
            None => Ok(()),
            Some(name) => Err(self.error(format!(
                "this variant of the architecture is not supported: it has no place for the weight {name} ({} in all)",
                self.unused.len()
            ))),
        }
    }

    pub fn error(&self, problem: impl ToString) -> Error {
        Error::checkpoint(&self.path, problem)
    }
}

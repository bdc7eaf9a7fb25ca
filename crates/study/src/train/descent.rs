//! From a batch's gradient to a change of the pattern.

use std::collections::HashMap;

use candle_core::backprop::GradStore;
use candle_core::{Context, Tensor, Var};
use candle_nn::Optimizer;

use crate::Result;
use crate::parallel::map_all;
use crate::parts::{Layer, Pattern};
use crate::train::{Adam, AdamConfig};

/// The name in a saved state of parameters that Adam does not hold.
const PARAMETERS: &str = "parameters";

/// Adam on a pattern's parameters, or on each of its [`Layer`]s.
pub(crate) struct Descent {
    adam: Adam,
    /// Where each layer's step is written. They are blank between steps.
    steps: Vec<Var>,
}

impl Descent {
    pub fn new(pattern: &dyn Pattern, weight_decay: f64) -> Result<Self> {
        let steps = pattern.layers().iter().map(Layer::blank).collect::<Result<Vec<_>>>()?;
        let within = |bounds| AdamConfig { learning_rate: 0.0, bounds };
        let adam = match steps.is_empty() {
            true => {
                Adam::new(vec![pattern.parameters().clone()], within(pattern.bounds()))?.with_weight_decay(weight_decay)
            }
            false => Adam::new(steps.clone(), within(f32::MIN..=f32::MAX))?,
        };
        Ok(Self { adam, steps })
    }

    pub fn step(&mut self, pattern: &dyn Pattern, gradient: Tensor, learning_rate: f64) -> Result<()> {
        let (parameters, mut gradients) = (pattern.parameters(), GradStore::default());
        self.adam.set_learning_rate(learning_rate);
        if self.steps.is_empty() {
            gradients.insert(parameters, gradient);
            return Ok(self.adam.step(&gradients)?);
        }

        let (layers, texels) = (pattern.layers(), gradient.reshape(((), 3))?);
        for (step, gathered) in self.steps.iter().zip(map_all(layers, |layer| layer.gather(&texels))?) {
            gradients.insert(step, gathered);
        }
        self.adam.step(&gradients)?;
        // This is where a large texture needs most memory.
        drop((gradient, texels, gradients));
        let terms = map_all((layers, &self.steps), |(layer, step)| layer.spread(&step.detach()))?;
        let mut texture = parameters.detach().flatten_all()?.to_vec1::<f32>()?;
        for ((layer, step), terms) in layers.iter().zip(&self.steps).zip(terms) {
            layer.add(&terms, &mut texture)?;
            step.zero_set()?;
        }
        let (lowest, highest) = pattern.bounds().into_inner();
        texture.iter_mut().for_each(|value| *value = value.max(lowest).min(highest));
        Ok(parameters.set(&Tensor::from_vec(texture, parameters.shape(), parameters.device())?)?)
    }

    /// Adam's state and the parameters, named for a safetensors file. It must be written before the next step.
    pub fn state(&self, parameters: &Tensor) -> candle_core::Result<HashMap<String, Tensor>> {
        let mut state = self.adam.state()?;
        let name = if self.steps.is_empty() { "0.value" } else { PARAMETERS };
        state.insert(name.into(), parameters.detach());
        Ok(state)
    }

    pub fn restore(&mut self, pattern: &dyn Pattern, state: &HashMap<String, Tensor>) -> candle_core::Result<()> {
        if !self.steps.is_empty() {
            pattern.parameters().set(state.get(PARAMETERS).context("it has no `parameters`")?)?;
        }
        self.adam.restore(state)
    }
}

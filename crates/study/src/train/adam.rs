//! Adam in one pass over memory, with a state that can be saved.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use candle_core::backprop::GradStore;
use candle_core::{Context, CpuStorage, DType, Device, InplaceOp2, Layout, Result, Tensor, Var, bail};
use candle_nn::Optimizer;
use rayon::prelude::*;

const BETA1: f32 = 0.9;
const BETA2: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// Elements in a thread's task.
const TASK: usize = 1 << 14;

/// The settings of [`Adam`].
#[derive(Clone, Debug)]
pub struct AdamConfig {
    /// The step size.
    pub learning_rate: f64,
    /// Every parameter is clamped to this range after each step.
    pub bounds: RangeInclusive<f32>,
}

/// Adam (betas 0.9 and 0.999, epsilon 1e-8) for `f32` variables on the CPU.
#[derive(Debug)]
pub struct Adam {
    config: AdamConfig,
    weight_decay: f64,
    variables: Vec<(Var, Moments)>,
    steps: i64,
}

#[derive(Debug)]
struct Moments {
    first: Vec<f32>,
    second: Vec<f32>,
}

impl Adam {
    /// Makes it AdamW: each step first shrinks the variables by `weight_decay` times the step size.
    pub fn with_weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay, ..self }
    }

    /// The step count, and each variable's value and moments, named for a safetensors file.
    pub fn state(&self) -> Result<HashMap<String, Tensor>> {
        let mut state = HashMap::from([("steps".into(), Tensor::new(self.steps, &Device::Cpu)?)]);
        for (index, (variable, moments)) in self.variables.iter().enumerate() {
            let shaped = |values| Tensor::from_slice(values, variable.shape(), &Device::Cpu);
            state.insert(format!("{index}.value"), variable.detach().copy()?);
            state.insert(format!("{index}.first_moment"), shaped(&moments.first)?);
            state.insert(format!("{index}.second_moment"), shaped(&moments.second)?);
        }
        Ok(state)
    }

    /// Goes back to a saved [`state`](Self::state), variables included.
    pub fn restore(&mut self, state: &HashMap<String, Tensor>) -> Result<()> {
        let get = |name: &str, dims: &[usize]| match state.get(name) {
            Some(tensor) if tensor.dims() == dims => Ok(tensor),
            _ => bail!("the optimiser's state has no `{name}` of shape {dims:?}"),
        };
        self.steps = get("steps", &[])?.to_scalar()?;
        for (index, (variable, moments)) in self.variables.iter_mut().enumerate() {
            let part = |name| get(&format!("{index}.{name}"), variable.dims());
            moments.first = part("first_moment")?.flatten_all()?.to_vec1()?;
            moments.second = part("second_moment")?.flatten_all()?.to_vec1()?;
            variable.set(part("value")?)?;
        }
        Ok(())
    }
}

impl Optimizer for Adam {
    type Config = AdamConfig;

    fn new(variables: Vec<Var>, config: AdamConfig) -> Result<Self> {
        if config.bounds.is_empty() {
            bail!("Adam's bounds {:?} hold no value", config.bounds);
        }
        let with_moments = |variable: Var| {
            if variable.dtype() != DType::F32 || !variable.device().is_cpu() {
                bail!("Adam needs f32 variables on the CPU, but got {variable:?}");
            }
            let zeros = || vec![0.0; variable.elem_count()];
            let moments = Moments { first: zeros(), second: zeros() };
            Ok((variable, moments))
        };
        let variables = variables.into_iter().map(with_moments).collect::<Result<_>>()?;
        Ok(Self { config, weight_decay: 0.0, variables, steps: 0 })
    }

    fn step(&mut self, gradients: &GradStore) -> Result<()> {
        self.steps += 1;
        for (variable, moments) in &mut self.variables {
            if let Some(gradient) = gradients.get(variable) {
                let moments = RefCell::new(moments);
                let step = Step { config: &self.config, weight_decay: self.weight_decay, number: self.steps, moments };
                variable.inplace_op2(&gradient.contiguous()?, &step)?;
            }
        }
        Ok(())
    }

    fn learning_rate(&self) -> f64 {
        self.config.learning_rate
    }

    fn set_learning_rate(&mut self, learning_rate: f64) {
        self.config.learning_rate = learning_rate;
    }
}

/// One update of one variable.
struct Step<'a> {
    config: &'a AdamConfig,
    weight_decay: f64,
    /// Counted from one.
    number: i64,
    moments: RefCell<&'a mut Moments>,
}

impl InplaceOp2 for Step<'_> {
    fn name(&self) -> &'static str {
        "adam"
    }

    fn cpu_fwd(
        &self,
        values: &mut CpuStorage,
        layout: &Layout,
        gradient: &CpuStorage,
        gradient_layout: &Layout,
    ) -> Result<()> {
        let (CpuStorage::F32(values), true) = (values, layout.dims() == gradient_layout.dims()) else {
            bail!("Adam needs an f32 gradient of the variable's shape, {:?}", layout.dims());
        };
        let span = |layout: &Layout| {
            let (start, end) = layout.contiguous_offsets().context("Adam needs contiguous tensors")?;
            Result::Ok(start..end)
        };
        let values = &mut values[span(layout)?];
        let gradient = &gradient.as_slice::<f32>()?[span(gradient_layout)?];

        let unbiased = |beta: f32| 1.0 / (1.0 - f64::from(beta).powf(self.number as f64));
        let rule = Rule {
            kept: (1.0 - self.config.learning_rate * self.weight_decay) as f32,
            step_size: (self.config.learning_rate * unbiased(BETA1)) as f32,
            second_scale: unbiased(BETA2) as f32,
            bounds: self.config.bounds.clone().into_inner(),
        };
        let Moments { first, second } = &mut **self.moments.borrow_mut();
        let moments = first.par_chunks_mut(TASK).zip(second.par_chunks_mut(TASK));
        let tasks = values.par_chunks_mut(TASK).zip(gradient.par_chunks(TASK)).zip(moments);
        tasks.for_each(|((values, gradient), (first, second))| rule.apply(values, gradient, first, second));
        Ok(())
    }
}

/// The constants of a step, with Adam's bias corrections folded in.
#[derive(Clone, Copy)]
struct Rule {
    /// What weight decay leaves of a value.
    kept: f32,
    step_size: f32,
    second_scale: f32,
    bounds: (f32, f32),
}

impl Rule {
    /// As arguments, the slices are known not to overlap, which lets the compiler use SIMD.
    fn apply(self, values: &mut [f32], gradient: &[f32], first: &mut [f32], second: &mut [f32]) {
        let (lowest, highest) = self.bounds;
        for ((value, gradient), (first, second)) in values.iter_mut().zip(gradient).zip(first.iter_mut().zip(second)) {
            *first = flushed(BETA1 * *first + (1.0 - BETA1) * gradient);
            *second = flushed(BETA2 * *second + (1.0 - BETA2) * gradient * gradient);
            let step = self.step_size * *first / ((self.second_scale * *second).sqrt() + EPSILON);
            *value = (self.kept * *value - step).max(lowest).min(highest);
        }
    }
}

/// The moments of a texel that is seldom seen decay into subnormal numbers, on which some processors
/// are many times slower.
fn flushed(moment: f32) -> f32 {
    if moment.abs() < f32::MIN_POSITIVE { 0.0 } else { moment }
}

use std::sync::{Arc, OnceLock};

use candle_core::{Device, Tensor};

use crate::boundary::Boundary;
use crate::candle::Candle;
use crate::cpu::Cpu;
use crate::differentiate::differentiate;
use crate::error::require;
use crate::program::{Backend, Program};
use crate::{Graph, Region, Result, Surroundings, Value};

/// What runs a [`Network`]. It keeps the prepared weights and spare buffers of all the networks
/// made with it or with its clones, until the last of them is dropped.
#[derive(Clone)]
pub struct Executor(Kind);

#[derive(Clone)]
enum Kind {
    Cpu(Arc<Cpu>),
    Candle(Arc<Candle>),
}

impl Executor {
    /// The fast path: packed weights, Winograd, windows and SIMD, on rayon's threads. Its results
    /// do not depend on how many there are.
    pub fn cpu() -> Self {
        Self(Kind::Cpu(Arc::new(Cpu::new())))
    }

    /// The plain path: dense candle operations on `device`. A CUDA device must come from
    /// `Device::new_cuda_with_stream`: the other kind does not order the work of different threads.
    pub fn candle(device: Device) -> Self {
        Self(Kind::Candle(Arc::new(Candle::new(device))))
    }

    pub(crate) fn device(&self) -> Option<&Device> {
        if let Kind::Candle(backend) = &self.0 { Some(&backend.device) } else { None }
    }

    /// Whether [`Self::with_reduced_precision`] changes anything: only for the CPU executor, on an AMD processor
    /// with AVX-512 bfloat16 (Zen 4 or later).
    pub fn has_reduced_precision(&self) -> bool {
        matches!(&self.0, Kind::Cpu(cpu) if cpu.reduced().is_some())
    }

    /// An executor that shares this one's memory, and rounds the factors of products to 16 bits where that is
    /// faster. Its gradients are good enough to train with, but its scores should not be reported.
    #[must_use]
    pub fn with_reduced_precision(&self) -> Self {
        let reduced = if let Kind::Cpu(cpu) = &self.0 { cpu.reduced() } else { None };
        reduced.map_or_else(|| self.clone(), |cpu| Self(Kind::Cpu(Arc::new(cpu))))
    }

    /// The floating-point operations that the CPU executor's convolutions and matrix products have done
    /// so far: what is left after windows, Winograd and skipped zeros. Other executors count none.
    pub fn operations(&self) -> u64 {
        if let Kind::Cpu(cpu) = &self.0 { cpu.operations() } else { 0 }
    }
}

/// A [`Graph`] that is ready to run, from any number of threads at once.
///
/// Inputs are `f32` tensors in the order of [`Graph::input`], either all with a leading batch axis or
/// all without. Outputs and gradients follow suit, on the first input's device.
pub struct Network(Box<dyn Run>);

/// One forward pass, with the activations that its gradients need.
pub struct Pass {
    /// The graph's outputs.
    pub outputs: Vec<Tensor>,
    backward: Backward,
}

type Backward = Box<dyn Fn(&[Option<Tensor>]) -> Result<Vec<Tensor>> + Send + Sync>;

impl Network {
    /// Finishes a graph. Weights are prepared when it first runs.
    pub fn new(graph: Graph, outputs: &[Value], executor: &Executor) -> Result<Self> {
        graph.check(outputs.iter().copied())?;
        require!(!graph.inputs.is_empty() && !outputs.is_empty(), "network", "it needs an input and an output");
        Ok(Self(match &executor.0 {
            Kind::Cpu(backend) => Box::new(Compiled::new(backend, graph, outputs)),
            Kind::Candle(backend) => Box::new(Compiled::new(backend, graph, outputs)),
        }))
    }

    /// Runs the network as a part of candle's autograd.
    ///
    /// `regions` says, for each input, where its gradient is wanted. The gradient is exact there and
    /// zero elsewhere. If no input is tracked, nothing is kept for a backward pass.
    pub fn forward(&self, inputs: &[Tensor], regions: &[Region]) -> Result<Vec<Tensor>> {
        self.forward_within(inputs, regions, None)
    }

    /// Like [`Self::forward`], for callers who chain the backward passes themselves.
    pub fn record(&self, inputs: &[Tensor], regions: &[Region]) -> Result<Pass> {
        self.record_within(inputs, regions, None)
    }

    /// Like [`Self::forward`], and faster where the inputs differ only inside `regions` from those of
    /// the last pass with these `surroundings`.
    pub fn forward_within(
        &self,
        inputs: &[Tensor],
        regions: &[Region],
        surroundings: Option<&Surroundings>,
    ) -> Result<Vec<Tensor>> {
        if inputs.iter().any(Tensor::track_op) {
            return self.record_within(inputs, regions, surroundings)?.attach(inputs);
        }
        let surroundings = surroundings.filter(|_| regions.len() == inputs.len());
        on_pool(|| self.0.infer(Call { inputs, regions, surroundings }))
    }

    /// What [`Self::record`] is to [`Self::forward`], for [`Self::forward_within`].
    pub fn record_within(
        &self,
        inputs: &[Tensor],
        regions: &[Region],
        surroundings: Option<&Surroundings>,
    ) -> Result<Pass> {
        require!(regions.len() == inputs.len(), "network", "it needs one region for each input");
        on_pool(|| self.0.record(Call { inputs, regions, surroundings }))
    }
}

impl Pass {
    /// A pass of the caller's own, such as several networks with host code between them.
    pub fn new(
        outputs: Vec<Tensor>,
        backward: impl Fn(&[Option<Tensor>]) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Self {
        Self { outputs, backward: Box::new(backward) }
    }

    /// The gradient of each input, from the gradient of each output, where `None` stands for zeros.
    /// The fewer pixels of these are nonzero, the less is computed.
    pub fn backward(&self, gradients: &[Option<Tensor>]) -> Result<Vec<Tensor>> {
        on_pool(|| (self.backward)(gradients))
    }
}

/// Moves onto a rayon thread once, rather than waking one for every operation.
fn on_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}

trait Run: Send + Sync {
    fn infer(&self, call: Call) -> Result<Vec<Tensor>>;
    fn record(&self, call: Call) -> Result<Pass>;
}

#[derive(Clone, Copy)]
struct Call<'a> {
    inputs: &'a [Tensor],
    regions: &'a [Region],
    surroundings: Option<&'a Surroundings>,
}

impl Call<'_> {
    fn run<B: Backend>(self, program: &Program<B>, boundary: &Boundary<B>, wanted: &[Region]) -> Result<Vec<B::Array>> {
        let inputs = boundary.import(self.inputs.iter().map(Some), &program.graph.inputs)?;
        match self.surroundings {
            Some(surroundings) => B::run_within(program, inputs, wanted, self.regions, surroundings),
            None => program.run(inputs, 0, wanted),
        }
    }
}

struct Compiled<B: Backend> {
    backend: Arc<B>,
    graph: Graph,
    outputs: Vec<Value>,
    inference: OnceLock<Arc<Program<B>>>,
    /// The forward pass that also returns the saved values, and the backward pass.
    training: OnceLock<Arc<[Program<B>; 2]>>,
}

impl<B: Backend> Compiled<B> {
    fn new(backend: &Arc<B>, graph: Graph, outputs: &[Value]) -> Self {
        let (backend, outputs) = (backend.clone(), outputs.to_vec());
        Self { backend, graph, outputs, inference: OnceLock::new(), training: OnceLock::new() }
    }
}

impl<B: Backend> Run for Compiled<B> {
    fn infer(&self, call: Call) -> Result<Vec<Tensor>> {
        let program = cached(&self.inference, || Program::new(&self.backend, self.graph.clone(), &self.outputs))?;
        let boundary = Boundary::new(&self.backend, call.inputs, &self.graph.inputs)?;
        let all = vec![Region::ALL; self.outputs.len()];
        boundary.export(&call.run(&program, &boundary, &all)?, &self.outputs, &all)
    }

    fn record(&self, call: Call) -> Result<Pass> {
        let programs = cached(&self.training, || {
            let adjoint = differentiate(&self.graph, &self.outputs)?;
            let with_saved = [&self.outputs[..], &adjoint.saved].concat();
            Ok([
                Program::new(&self.backend, self.graph.clone(), &with_saved)?,
                Program::new(&self.backend, adjoint.graph, &adjoint.outputs)?,
            ])
        })?;
        let (sources, results, regions) = (self.graph.inputs.clone(), self.outputs.clone(), call.regions.to_vec());
        let boundary = Boundary::new(&self.backend, call.inputs, &sources)?;

        // Of each saved value, only what the backward pass can read is kept.
        let mut wanted = programs[1].demand(&regions);
        wanted[..results.len()].fill(Region::ALL);
        let mut outputs = call.run(&programs[0], &boundary, &wanted)?;
        let saved = outputs.split_off(results.len());
        let outputs = boundary.export(&outputs, &results, &wanted)?;

        Ok(Pass::new(outputs, move |gradients| {
            let mut arrays = boundary.import(gradients.iter().map(Option::as_ref), &results)?;
            arrays.extend(saved.iter().cloned());
            boundary.export(&programs[1].run(arrays, results.len(), &regions)?, &sources, &regions)
        }))
    }
}

/// Builds outside the cell's lock: `build` uses rayon, and a job stolen meanwhile may come here too.
fn cached<T>(cell: &OnceLock<Arc<T>>, build: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
    if let Some(built) = cell.get() {
        return Ok(built.clone());
    }
    let built = Arc::new(build()?);
    Ok(cell.get_or_init(|| built).clone())
}

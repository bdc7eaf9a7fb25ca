use std::sync::{Arc, OnceLock};

use candle_core::{DType, Device, Tensor};

use crate::candle::Candle;
use crate::cpu::Cpu;
use crate::differentiate::differentiate;
use crate::error::require;
use crate::program::{Backend, Program};
use crate::{Graph, Region, Result, Value};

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
        if inputs.iter().any(Tensor::track_op) {
            self.record(inputs, regions)?.attach(inputs)
        } else {
            on_pool(|| self.0.infer(inputs))
        }
    }

    /// Like [`Self::forward`], for callers who chain the backward passes themselves.
    pub fn record(&self, inputs: &[Tensor], regions: &[Region]) -> Result<Pass> {
        require!(regions.len() == inputs.len(), "network", "it needs one region for each input");
        on_pool(|| self.0.record(inputs, regions))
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
    fn infer(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>>;
    fn record(&self, inputs: &[Tensor], regions: &[Region]) -> Result<Pass>;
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
    fn infer(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let program = cached(&self.inference, || Program::new(&self.backend, self.graph.clone(), &self.outputs))?;
        let boundary = Boundary::new(&self.backend, inputs, &self.graph.inputs)?;
        let all = vec![Region::ALL; self.outputs.len()];
        let outputs = program.run(boundary.import(inputs.iter().map(Some), &self.graph.inputs)?, 0, &all)?;
        boundary.export(&outputs, &self.outputs, &all)
    }

    fn record(&self, inputs: &[Tensor], regions: &[Region]) -> Result<Pass> {
        let programs = cached(&self.training, || {
            let adjoint = differentiate(&self.graph, &self.outputs)?;
            let with_saved = [&self.outputs[..], &adjoint.saved].concat();
            Ok([
                Program::new(&self.backend, self.graph.clone(), &with_saved)?,
                Program::new(&self.backend, adjoint.graph, &adjoint.outputs)?,
            ])
        })?;
        let (sources, results, regions) = (self.graph.inputs.clone(), self.outputs.clone(), regions.to_vec());
        let boundary = Boundary::new(&self.backend, inputs, &sources)?;

        // Of each saved value, only what the backward pass can read is kept.
        let mut wanted = programs[1].demand(&regions);
        wanted[..results.len()].fill(Region::ALL);
        let mut outputs = programs[0].run(boundary.import(inputs.iter().map(Some), &sources)?, 0, &wanted)?;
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

/// Turns one call's tensors into a backend's arrays and back.
struct Boundary<B> {
    backend: Arc<B>,
    batch: Option<usize>,
    device: Device,
}

impl<B: Backend> Boundary<B> {
    fn new(backend: &Arc<B>, tensors: &[Tensor], values: &[Value]) -> Result<Self> {
        require!(!tensors.is_empty(), "network", "it was given no input");
        let batch = (tensors[0].rank() > values[0].dims().len()).then(|| tensors[0].dims()[0]);
        require!(batch != Some(0), "network", "the batch is empty");
        Ok(Self { backend: backend.clone(), batch, device: tensors[0].device().clone() })
    }

    fn dims(&self, value: Value) -> Vec<usize> {
        self.batch.iter().chain(value.dims()).copied().collect()
    }

    fn import<'a>(
        &self,
        tensors: impl ExactSizeIterator<Item = Option<&'a Tensor>>,
        values: &[Value],
    ) -> Result<Vec<B::Array>> {
        require!(tensors.len() == values.len(), "network", "expected {} tensors, got {}", values.len(), tensors.len());
        let import = |(tensor, &value): (Option<&Tensor>, &Value)| {
            let Some(tensor) = tensor else { return self.backend.zeros(value.shape) };
            let dims = self.dims(value);
            require!(
                tensor.dims() == dims && tensor.dtype() == DType::F32,
                "network",
                "expected f32 {dims:?}, got {tensor:?}"
            );
            let batched = tensor.detach().reshape(value.shape.batched(self.batch.unwrap_or(1)))?;
            self.backend.import(&batched, value.shape)
        };
        tensors.zip(values).map(import).collect()
    }

    fn export(&self, arrays: &[B::Array], values: &[Value], regions: &[Region]) -> Result<Vec<Tensor>> {
        let export = |((array, &value), region): ((_, &Value), &Region)| {
            let tensor = self.backend.export(array, value.shape, region.intersect(value.shape.region()))?;
            let tensor = tensor.broadcast_as(value.shape.batched(self.batch.unwrap_or(1)))?;
            Ok(tensor.reshape(self.dims(value))?.to_device(&self.device)?)
        };
        arrays.iter().zip(values).zip(regions).map(export).collect()
    }
}

//! A graph serves one size of image, so a model keeps several.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use camouflage_graph::Graph;

use crate::layers::Layers;
use crate::weights::Weights;
use crate::{Error, Executor, Result};

/// One model's networks, built on demand for each shape of input.
pub(crate) struct Networks<Key, Built> {
    executor: Executor,
    /// For requests in reduced precision, if that makes a difference.
    reduced: Option<Executor>,
    most: usize,
    state: Mutex<State<Key, Built>>,
}

struct State<Key, Built> {
    weights: Weights,
    built: VecDeque<((Key, bool), Arc<Built>)>,
}

impl<Key: PartialEq, Built> Networks<Key, Built> {
    /// It keeps the `most` recent ones. Building one again costs milliseconds.
    pub fn new(weights: Weights, executor: &Executor, most: usize) -> Self {
        let reduced = executor.has_reduced_precision().then(|| executor.with_reduced_precision());
        Self { executor: executor.clone(), reduced, most, state: Mutex::new(State { weights, built: VecDeque::new() }) }
    }

    /// The network for `key`. If it is new, `build` writes its graph and finishes it.
    pub fn get(
        &self,
        key: Key,
        reduced_precision: bool,
        build: impl FnOnce(&mut Layers) -> Result<Built>,
    ) -> Result<Arc<Built>> {
        let reduced = self.reduced.as_ref().filter(|_| reduced_precision);
        let key = (key, reduced.is_some());
        let State { weights, built } = &mut *self.lock();
        if let Some((_, network)) = built.iter().find(|(known, _)| *known == key) {
            return Ok(network.clone());
        }
        let mut layers = Layers { graph: Graph::new(), weights, executor: reduced.unwrap_or(&self.executor) };
        let network = build(&mut layers).map_err(|error| match error {
            Error::Graph(error) => layers.weights.error(format!("its weights do not fit together: {error}")),
            other => other,
        })?;
        let network = Arc::new(network);
        built.truncate(self.most - 1);
        built.push_front((key, network.clone()));
        Ok(network)
    }

    /// See [`Detector::batch_size`](crate::Detector::batch_size). `frame` is the input's largest size.
    pub fn batch_size(&self, frame: [usize; 2]) -> Option<usize> {
        self.executor.batch_size(frame[0] * frame[1])
    }

    /// To be called once each of the model's graphs has been built.
    pub fn check_all_used(&self) -> Result<()> {
        self.lock().weights.check_all_used()
    }

    fn lock(&self) -> MutexGuard<'_, State<Key, Built>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

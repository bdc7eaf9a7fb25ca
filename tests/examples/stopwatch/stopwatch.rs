//! The exchange with the script.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use camouflage_detect::{Detector, Executor, Options, load};
use candle_core::{Device, Tensor, safetensors};

/// Named tensors with which the script checks that both sides did the same work.
pub type Answer = Vec<(String, Tensor)>;

/// Reads `inputs.safetensors` from its folder, writes `answer.safetensors` there, and prints an empty line. For each
/// line on stdin it then does one lap, and prints its `seconds` and floating-point `operations` as JSON.
pub struct Stopwatch {
    folder: PathBuf,
    pub executor: Executor,
}

impl Stopwatch {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, executor: Executor::cpu() }
    }

    pub fn inputs<const N: usize>(&self, names: [&str; N]) -> Result<[Tensor; N]> {
        let mut all = safetensors::load(self.folder.join("inputs.safetensors"), &Device::Cpu)?;
        let found: Option<Vec<_>> = names.iter().map(|&name| all.remove(name)).collect();
        found.and_then(|found| found.try_into().ok()).with_context(|| format!("the inputs must hold {names:?}"))
    }

    /// A detector whose operations are counted.
    pub fn detector(&self, name: &str, size: usize) -> Result<Box<dyn Detector>> {
        let mut options = Options::with_size(size);
        options.executor = self.executor.clone();
        Ok(load(name, &options, &mut |_| ())?.detector)
    }

    /// Serves work that is the same each time. Its first run warms up, and gives the answer.
    pub fn repeat(&self, mut work: impl FnMut() -> Result<Answer>) -> Result<()> {
        safetensors::save(&work()?.into_iter().collect(), self.folder.join("answer.safetensors"))?;
        self.serve(1, || work().map(drop))
    }

    /// Serves work that is warm already. A lap covers several `items`, and the figures are for one.
    pub fn serve(&self, items: usize, mut lap: impl FnMut() -> Result<()>) -> Result<()> {
        println!();
        for line in std::io::stdin().lines() {
            line?;
            let (before, start) = (self.executor.operations(), Instant::now());
            lap()?;
            let seconds = start.elapsed().as_secs_f64() / items as f64;
            let operations = (self.executor.operations() - before) / items as u64;
            println!("{}", serde_json::json!({ "seconds": seconds, "operations": operations }));
        }
        Ok(())
    }
}

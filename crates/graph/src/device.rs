//! Choosing an executor by its device's name.

use std::fmt;
use std::str::FromStr;

use candle_core::Device;

use crate::error::require;
use crate::{Error, Executor, Result};

/// The pixels of a batch on a device. A detector keeps 1 to 3 kB for each, until its backward pass.
const BATCH_PIXELS: usize = 4 * 640 * 640;
const LARGEST_BATCH: usize = 16;

impl Executor {
    /// How many images of this many pixels should share a pass. The CPU executor has no such number:
    /// it is fastest with one image for each thread.
    pub fn batch_size(&self, pixels: usize) -> Option<usize> {
        self.device().map(|_| (BATCH_PIXELS / pixels.max(1)).clamp(1, LARGEST_BATCH))
    }
}

impl Default for Executor {
    fn default() -> Self {
        Self::cpu()
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Executor").field("candle", &self.device()).finish()
    }
}

impl FromStr for Executor {
    type Err = Error;

    /// Opens `cpu`, `cuda`, `cuda:N`, `metal` or `metal:N`. `candle-cpu` runs all that a GPU would, on the CPU.
    fn from_str(name: &str) -> Result<Self> {
        let (kind, number) = parse(name)?;
        let (is_built_in, open): (_, fn(usize) -> _) = match kind {
            "cuda" => (cfg!(feature = "cuda"), Device::new_cuda_with_stream),
            "metal" => (cfg!(feature = "metal"), Device::new_metal),
            "candle-cpu" => return Ok(Self::candle(Device::Cpu)),
            _ => return Ok(Self::cpu()),
        };
        require!(
            is_built_in,
            "device",
            "this build lacks the cargo feature `{kind}`. Add it: cargo install --path examples --features {kind}"
        );
        open(number).map(Self::candle).map_err(|error| invalid(format!("cannot open {name}: {error}")))
    }
}

impl Executor {
    /// Refuses a name that no machine could open. It opens nothing itself.
    pub fn check_name(name: &str) -> Result<()> {
        parse(name).map(drop)
    }
}

/// A device's kind and number.
fn parse(name: &str) -> Result<(&'static str, usize)> {
    let name = name.trim().to_ascii_lowercase();
    let (kind, number) = name.split_once(':').unwrap_or((&name, "0"));
    match (["cpu", "candle-cpu", "cuda", "metal"].into_iter().find(|&known| known == kind), number.parse()) {
        (Some(kind), Ok(number)) if number == 0 || !kind.ends_with("cpu") => Ok((kind, number)),
        _ => Err(invalid(format!("{name:?} is not cpu, cuda, cuda:N, metal or candle-cpu"))),
    }
}

fn invalid(problem: String) -> Error {
    Error::Invalid { operation: "device", problem }
}

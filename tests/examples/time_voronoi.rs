//! Prints, as JSON, the seconds of each forward and backward pass of a Voronoi pattern at the paper's temperature, and
//! the process's peak memory where Linux reports it.
//!
//! Usage: `time_voronoi SIZE SEEDS PASSES`. The loss is the picture's sum, which adds the least work of its own.

use std::time::Instant;

use anyhow::bail;
use camouflage_voronoi::{Palette, Pattern, Softmin};
use candle_core::{Device, Tensor, Var};

fn main() -> anyhow::Result<()> {
    let arguments = std::env::args().skip(1).map(|word| word.parse()).collect::<Result<Vec<usize>, _>>()?;
    let [size, count, passes] = arguments[..] else { bail!("usage: time_voronoi SIZE SEEDS PASSES") };
    let softmin = Softmin { width: size, height: size, ..Softmin::default() };
    let pattern = Pattern::random(count, Palette::default(), softmin.temperature, softmin.edges, 0)?;
    let seeds = Var::from_slice(pattern.seeds().as_flattened(), (count, 2), &Device::Cpu)?;
    let colours = Tensor::from_slice(pattern.seed_colours().as_flattened(), (count, 3), &Device::Cpu)?;

    let pass = |_| {
        let start = Instant::now();
        softmin.render(&seeds, &colours)?.sum_all()?.backward()?;
        Ok(start.elapsed().as_secs_f64())
    };
    let seconds = (0..passes).map(pass).collect::<anyhow::Result<Vec<_>>>()?;
    println!("{}", serde_json::json!({ "seconds": seconds, "peak_bytes": peak_bytes() }));
    Ok(())
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

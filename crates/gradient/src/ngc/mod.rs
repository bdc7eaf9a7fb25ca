//! Nearest gradient calibration (algorithm 1).

mod envelope;
mod grid;
mod tree;
mod window;

use candle_core::{DType, Tensor};

pub use grid::calibrate_texels;
pub use tree::calibrate_points;

use crate::{Error, Result};

fn squared_radius(radius: f32) -> Result<f64> {
    if radius >= 0.0 { Ok(f64::from(radius).powi(2)) } else { Err(Error::argument("radius", "zero or more", radius)) }
}

/// The distinct indices in `sampled`, in rising order, each checked to be under `count`.
fn sampled_indices(sampled: &Tensor, count: usize) -> Result<Vec<u32>> {
    if sampled.dtype() != DType::U32 || sampled.rank() != 1 {
        return Err(Error::tensor("sampled", "u32 [samples]", sampled));
    }
    let mut indices = sampled.to_vec1::<u32>()?;
    indices.sort_unstable();
    indices.dedup();
    match indices.last() {
        Some(&last) if last as usize >= count => {
            Err(Error::argument("sampled", format!("indices under {count}"), format!("up to {last}")))
        }
        _ => Ok(indices),
    }
}

//! NGC on any points, with a KD-tree as in the paper.

use candle_core::{DType, Tensor};
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rayon::prelude::*;

use super::{sampled_indices, squared_radius};
use crate::host::with_slice;
use crate::{Error, Result};

/// NGC (equation 7): each point that was not sampled takes the gradient of the nearest sampled point
/// if that is within `radius`, and zero otherwise. Sampled points keep their own.
///
/// - `gradient`: `f32` (points, channels). The result has this shape.
/// - `points`: `f32` (points, 2) or (points, 3), finite, in the unit of `radius`.
/// - `sampled`: `u32` (samples), the rows that the view read, in any order and with any repeats.
///
/// Which of several equally near points gives its gradient is unspecified, but repeatable.
pub fn calibrate_points(gradient: &Tensor, points: &Tensor, sampled: &Tensor, radius: f32) -> Result<Tensor> {
    let (DType::F32, &[count, channels @ (1..)]) = (gradient.dtype(), gradient.dims()) else {
        return Err(Error::tensor("gradient", "f32 [points, channels]", gradient));
    };
    let sampled = sampled_indices(sampled, count)?;
    let squared_radius = squared_radius(radius)?;
    let sources = match (points.dtype(), points.dims()) {
        (DType::F32, &[rows, 2]) if rows == count => sources::<2>(points, &sampled, squared_radius),
        (DType::F32, &[rows, 3]) if rows == count => sources::<3>(points, &sampled, squared_radius),
        _ => Err(Error::tensor("points", format!("f32 [{count}, 2] or [{count}, 3]"), points)),
    }?;

    let mut calibrated = vec![0f32; count * channels];
    with_slice(gradient, |gradient| {
        calibrated.par_chunks_mut(channels).zip(sources).for_each(|(row, source)| {
            if let Some(source) = source {
                row.copy_from_slice(&gradient[source as usize * channels..][..channels]);
            }
        });
        Ok(())
    })?;
    Ok(Tensor::from_vec(calibrated, gradient.shape(), gradient.device())?)
}

/// For each point, the sampled point whose gradient it takes.
fn sources<const AXES: usize>(points: &Tensor, sampled: &[u32], squared_radius: f64) -> Result<Vec<Option<u32>>> {
    // No squared distance between `f32` points overflows an `f64`.
    let coordinates = points.flatten_all()?.to_dtype(DType::F64)?.to_vec1::<f64>()?;
    if let Some(value) = coordinates.iter().find(|value| !value.is_finite()) {
        return Err(Error::argument("points", "finite", value));
    }
    let (points, _) = coordinates.as_chunks::<AXES>();
    if sampled.is_empty() {
        return Ok(vec![None; points.len()]);
    }

    let sites: Vec<_> = sampled.iter().map(|&index| points[index as usize]).collect();
    let tree = ImmutableKdTree::<f64, AXES>::new_from_slice(&sites)
        .map_err(|error| Error::argument("points", "fit for a KD-tree", error))?;
    let mut sources: Vec<_> = points
        .par_iter()
        .map(|point| {
            let nearest = tree.query(point).nearest_one::<SquaredEuclidean<f64>>().execute();
            (nearest.distance <= squared_radius).then(|| sampled[nearest.item as usize])
        })
        .collect();
    // Two sampled points can coincide, as they do along a UV seam.
    for &index in sampled {
        sources[index as usize] = Some(index);
    }
    Ok(sources)
}

//! Loss-prioritised gradient decorrelation (algorithm 2).
//!
//! Every vector that Gram-Schmidt makes is a weighted sum of the gradients, and the weights follow
//! from the gradients' dot products alone. So the gradients are read twice, not once for each pair.

use candle_core::Tensor;

use crate::batch::{Blocks, first_of, gram_matrix, weighted_sum};
use crate::host::with_slices;
use crate::{Error, Packed, Result};

/// A remainder shorter than this share of the terms that it was summed from has no trustworthy
/// direction: `f32` gradients are rounded at 6e-8 of their length.
const NEGLIGIBLE: f64 = 1e-5;

/// LPGD: orders `gradients` by falling loss, removes from each its components along the earlier
/// ones (equation 8), and averages what remains (equation 9).
///
/// The gradients are finite, `f32`, and share any one shape, which the result has too. `losses` holds
/// one finite loss for each; equal losses keep their order. A gradient that is zero, or that the
/// earlier ones span up to rounding, adds no direction, but still counts in the average.
pub fn decorrelate(gradients: &[Tensor], losses: &[f32]) -> Result<Tensor> {
    let first = first_of(gradients)?;
    let sum = with_slices(gradients, |slices| Ok(decorrelated(slices, losses, first.elem_count())))??;
    Ok(Tensor::from_vec(sum, first.shape(), first.device())?)
}

/// [`decorrelate`] for gradients that were packed to save memory. The result is the same to the last bit.
pub fn decorrelate_packed(gradients: &[Packed], losses: &[f32]) -> Result<Tensor> {
    let Packed { shape, device, .. } = gradients.first().ok_or_else(Error::no_gradients)?;
    if let Some(odd) = gradients.iter().find(|other| other.shape != *shape) {
        return Err(Error::argument("gradients", format!("all {shape:?}"), format!("{:?}", odd.shape)));
    }
    Ok(Tensor::from_vec(decorrelated(gradients, losses, shape.elem_count())?, shape, device)?)
}

fn decorrelated(gradients: &[impl Blocks], losses: &[f32], length: usize) -> Result<Vec<f32>> {
    if losses.len() != gradients.len() || !losses.iter().all(|loss| loss.is_finite()) {
        let expected = format!("{} finite numbers", gradients.len());
        return Err(Error::argument("losses", expected, format!("{losses:?}")));
    }
    let gram = gram_matrix(gradients, length);
    if let Some(i) = (0..gram.len()).find(|&i| !gram[i][i].is_finite()) {
        return Err(Error::argument("gradients", "finite", format!("not finite at index {i}")));
    }
    let mut hardest_first: Vec<usize> = (0..losses.len()).collect();
    hardest_first.sort_by(|&a, &b| losses[b].total_cmp(&losses[a]));
    Ok(weighted_sum(gradients, &mean_remainder_weights(&gram, &hardest_first), length))
}

/// An orthogonalised gradient.
struct Direction {
    /// It is the sum of the gradients with these weights.
    weights: Vec<f64>,
    /// Its dot product with each gradient, over its squared length: equation 8's alphas.
    alphas: Vec<f64>,
}

/// The weight of each gradient in the mean of their Gram-Schmidt remainders.
fn mean_remainder_weights(gram: &[Vec<f64>], order: &[usize]) -> Vec<f64> {
    let count = order.len();
    let lengths: Vec<f64> = (0..count).map(|i| gram[i][i].sqrt()).collect();
    let mut mean = vec![0.0; count];
    let mut directions: Vec<Direction> = Vec::new();
    for &i in order {
        let mut weights = vec![0.0; count];
        weights[i] = 1.0;
        for direction in &directions {
            // Projecting the running remainder (modified Gram-Schmidt) rounds better.
            let alpha = dot(&weights, &direction.alphas);
            add_scaled(&mut weights, -alpha, &direction.weights);
        }
        add_scaled(&mut mean, 1.0 / count as f64, &weights);

        let products: Vec<f64> = gram.iter().map(|row| dot(row, &weights)).collect();
        let squared_length = dot(&weights, &products);
        let terms: f64 = weights.iter().zip(&lengths).map(|(w, length)| w.abs() * length).sum();
        if squared_length > (NEGLIGIBLE * terms).powi(2) {
            let alphas = products.iter().map(|product| product / squared_length).collect();
            directions.push(Direction { weights, alphas });
        }
    }
    mean
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add_scaled(sum: &mut [f64], scale: f64, term: &[f64]) {
    for (sum, term) in sum.iter_mut().zip(term) {
        *sum += scale * term;
    }
}

//! The loss of DAS: scatter a classifier's attention, and stay close to a picture.

use camouflage_detect::Classifier;
use camouflage_render::Rgb;
use candle_core::Tensor;

use super::cubes::{row, squash};
use crate::Result;
use crate::parts::{Objective, Observation};
use crate::train::painted_region;

/// ImageNet's cab, convertible, jeep, sports car, grille, racer and limousine, which the views take in turn.
const CAR_CLASSES: [usize; 7] = [468, 511, 609, 817, 581, 751, 627];
const CONTENT_WEIGHT: f32 = 1e-4;
/// Of a change on the picture's edges, and elsewhere.
const EDGE_WEIGHT: f32 = 0.9;
const FLAT_WEIGHT: f32 = 0.1;
/// The cells that DAS can change: 98 on each of 309 faces. The content term is scaled to as many.
const ORIGINAL_CELLS: f32 = 309.0 * 98.0;

/// `A + 1e-4 C`, for colour cubes. It reads no detector.
pub(super) struct Distraction {
    classifier: Classifier,
    /// Each cell's first colour, and the weight of a change to it, both (1, cells, 3).
    content: Tensor,
    weights: Tensor,
}

impl Distraction {
    pub fn new(classifier: Classifier, content: &[Rgb], edges: &[bool]) -> Result<Self> {
        let scale = CONTENT_WEIGHT * ORIGINAL_CELLS / content.len() as f32;
        let weights = edges.iter().map(|&is_edge| Rgb::repeat(scale * if is_edge { EDGE_WEIGHT } else { FLAT_WEIGHT }));
        Ok(Self { classifier, content: row(content.iter().copied())?, weights: row(weights)? })
    }
}

impl Objective for Distraction {
    fn loss(&self, observation: &Observation) -> Result<Tensor> {
        let class = CAR_CLASSES[observation.index % CAR_CLASSES.len()];
        let attention = self.classifier.grad_cam(observation.image, class, observation.frame.map(painted_region))?;
        let change = ((squash(observation.parameters)? - &self.content)?.sqr()? * &self.weights)?.sum_all()?;
        Ok((concentration(&attention.tanh()?)? + change)?)
    }

    fn reads_predictions(&self) -> bool {
        false
    }
}

/// The mean, over the 4-connected regions of a map's positive cells, of `sum / (all cells + 1 - the region's cells)`.
fn concentration(map: &Tensor) -> candle_core::Result<Tensor> {
    let values = map.flatten_all()?;
    let regions = regions(&values.to_vec1()?, map.dim(1)?);
    let mut shares = vec![0f32; values.elem_count()];
    for region in &regions {
        let share = 1.0 / ((shares.len() + 1 - region.len()) * regions.len()) as f32;
        region.iter().for_each(|&cell| shares[cell] = share);
    }
    (Tensor::new(shares, map.device())? * values)?.sum_all()
}

fn regions(values: &[f32], width: usize) -> Vec<Vec<usize>> {
    let mut free: Vec<usize> = (0..values.len()).filter(|&cell| values[cell] > 0.0).collect();
    let touch = |a: usize, b: usize| (a / width).abs_diff(b / width) + (a % width).abs_diff(b % width) == 1;
    let mut regions = Vec::new();
    while let Some(first) = free.pop() {
        let mut region = vec![first];
        while let Some(next) = free.iter().position(|&cell| region.iter().any(|&member| touch(cell, member))) {
            region.push(free.swap_remove(next));
        }
        regions.push(region);
    }
    regions
}

#[cfg(test)]
mod tests {
    use candle_core::Device::Cpu;

    use super::*;

    #[test]
    fn regions_join_along_sides_only() {
        let of =
            |map: [[f32; 3]; 3]| concentration(&Tensor::new(&map, &Cpu).unwrap()).unwrap().to_scalar::<f32>().unwrap();
        let expected = (0.6 / 7.0 + 0.4 / 9.0 + 0.5 / 9.0) / 3.0;
        assert!((of([[0.0, 0.1, 0.2], [0.4, 0.0, 0.3], [0.0, 0.5, 0.0]]) - expected).abs() < 1e-6);
        assert_eq!((of([[0.5; 3]; 3]), of([[0.0; 3]; 3])), (4.5, 0.0));
    }
}

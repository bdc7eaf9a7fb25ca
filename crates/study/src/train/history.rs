//! What a training has done so far.

use std::collections::HashMap;

use camouflage_metrics::LossPoint;
use candle_core::{Context, Device, Result, Tensor};

use super::batch::Seen;
use crate::parts::is_nonzero;

pub(super) struct History {
    /// The mean of each step.
    pub losses: Vec<LossPoint>,
    /// For each detector, the views in which it gave a gradient. Empty after a checkpoint that did not count them.
    pub gradient_views: Vec<usize>,
}

impl History {
    pub fn views_done(&self) -> usize {
        self.losses.last().map_or(0, |point| point.views)
    }

    /// Adds a step, whose views were each seen by so many detectors.
    pub fn add(&mut self, seen: &[Seen], detectors: usize) -> LossPoint {
        for (number, views) in self.gradient_views.iter_mut().enumerate() {
            *views += seen.iter().skip(number).step_by(detectors).filter(|it| it.is_given).count();
        }
        let loss = seen.iter().map(|it| it.loss).sum::<f32>() / seen.len() as f32;
        let point = LossPoint { views: self.views_done() + seen.len() / detectors, loss };
        self.losses.push(point);
        point
    }

    pub fn save(&self, state: &mut HashMap<String, Tensor>) -> Result<()> {
        let views = self.losses.iter().map(|point| point.views as i64);
        let losses = self.losses.iter().map(|point| point.loss);
        let counts = self.gradient_views.iter().map(|&views| views as i64);
        state.insert("views".into(), Tensor::from_iter(views, &Device::Cpu)?);
        state.insert("losses".into(), Tensor::from_iter(losses, &Device::Cpu)?);
        state.insert("gradient_views".into(), Tensor::from_iter(counts, &Device::Cpu)?);
        Ok(())
    }

    pub fn restored(state: &HashMap<String, Tensor>, detectors: usize) -> Result<Self> {
        let views = state.get("views").context("it has no `views`")?.to_vec1::<i64>()?;
        let losses = state.get("losses").context("it has no `losses`")?.to_vec1()?;
        let point = |(views, loss)| LossPoint { views: views as usize, loss };
        let gradient_views = match state.get("gradient_views") {
            Some(counts) => counts.to_vec1::<i64>()?.into_iter().map(|views| views as usize).collect(),
            // Without a count, Adam's moments still tell whether there was any gradient.
            None if is_nonzero(state.get("0.second_moment").context("it has no `0.second_moment`")?)? => Vec::new(),
            None => vec![0; detectors],
        };
        Ok(Self { losses: views.into_iter().zip(losses).map(point).collect(), gradient_views })
    }
}

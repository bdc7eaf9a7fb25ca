//! One image's way through both stages, and its gradient's way back.
//!
//! The second stage keeps nothing. Going back, it is run again on the few regions that the loss read.

use std::sync::Arc;

use camouflage_metrics::PixelBox;
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::Design;
use super::networks::{Head, LEVELS, MAPS, Stages, TRUNK_OUTPUTS, stride};
use super::proposals::Proposal;
use super::roi_align::{self, Footprint, RoiAlign};
use crate::selection::pixel_boxes;
use crate::{Region, Result};

/// A region with less than twice this side is pooled from the finest map, and each doubling moves it up one.
const FINEST_SIDE: f32 = 56.0;
/// How many tensors [`Proposed::classify`] returns.
pub(super) const OUTPUTS: usize = 3;

/// What the first stage found in one image. Everything is on the CPU.
pub(super) struct Proposed {
    stages: Arc<Stages>,
    roi_align: RoiAlign,
    maps: Vec<Map>,
    /// How many anchors each level has.
    anchors: Vec<usize>,
    proposals: Vec<Proposal>,
    classes: usize,
}

struct Map {
    dims: [usize; 3],
    values: Vec<f32>,
}

impl Proposed {
    /// From the outputs of the trunk.
    pub fn new(design: &Design, stages: Arc<Stages>, outputs: &[Tensor], classes: usize) -> Result<Self> {
        let (maps, levels) = outputs.split_at(MAPS);
        let map = |map: &Tensor| Ok(Map { dims: map.dims3()?.into(), values: values(map)? });
        let level = |level: usize| Ok((values(&levels[level])?, pixel_boxes(&levels[LEVELS + level])?));
        let levels = (0..LEVELS).map(level).collect::<Result<Vec<_>>>()?;
        let (maps, proposals) = rayon::join(|| maps.iter().map(map).collect(), || design.proposing.choose(&levels));
        let (maps, anchors): (Result<_>, _) = (maps, levels.iter().map(|(log_odds, _)| log_odds.len()).collect());
        Ok(Self { stages, roi_align: design.roi_align, maps: maps?, anchors, proposals, classes })
    }

    /// Each proposal's log-odds of the classes, its boxes for the classes, and its own log-odds.
    pub fn classify(&self, device: &Device) -> Result<Vec<Tensor>> {
        let (count, head) = (self.proposals.len(), self.stages.head(self.proposals.len()));
        let run = |proposals: &[Proposal]| {
            let outputs = head.network.forward(&self.inputs(head, proposals.iter())?, &[Region::EMPTY; 2])?;
            Ok((values(&outputs[0])?, values(&outputs[1])?))
        };
        let (log_odds, boxes): (Vec<_>, Vec<_>) =
            self.proposals.par_chunks(head.rows).map(run).collect::<Result<_>>()?;
        Ok(vec![
            Tensor::from_slice(&log_odds.concat()[..count * self.classes], (count, self.classes), device)?,
            Tensor::from_slice(&boxes.concat()[..count * self.classes * 4], (count, self.classes, 4), device)?,
            Tensor::from_iter(self.proposals.iter().map(|proposal| proposal.log_odds), device)?.unsqueeze(1)?,
        ])
    }

    /// From the gradients of what [`Self::classify`] returns, those of the trunk's outputs.
    pub fn backward(&self, gradients: &[Option<Tensor>]) -> Result<Vec<Option<Tensor>>> {
        let gradient = |output: usize| gradients[output].as_ref().map(values).transpose();
        let mut sent = self.to_maps([gradient(0)?, gradient(1)?])?;
        sent.extend(self.to_anchors(&gradient(2)?.unwrap_or_default())?);
        // The proposals' coordinates count as constants, as they do in training.
        sent.resize(TRUNK_OUTPUTS, None);
        Ok(sent)
    }

    fn to_maps(&self, gradients: [Option<Vec<f32>>; 2]) -> Result<Vec<Option<Tensor>>> {
        let widths = [self.classes, 4 * self.classes];
        let row = |output: usize, index: usize| gradients[output].as_ref()?.chunks(widths[output]).nth(index);
        let is_read = |&index: &usize| (0..2).filter_map(|output| row(output, index)).flatten().any(|&dy| dy != 0.0);
        let read: Vec<_> = (0..self.proposals.len()).filter(is_read).collect();

        let head = self.stages.head(read.len());
        let to_pooled = |indices: &[usize]| {
            let inputs = self.inputs(head, indices.iter().map(|&index| &self.proposals[index]))?;
            let pass = head.network.record(&inputs, &[Region::ALL, Region::EMPTY])?;
            let gather = |(output, like): (usize, &Tensor)| {
                let mut rows: Vec<_> =
                    indices.iter().filter_map(|&index| row(output, index)).flatten().copied().collect();
                rows.resize(like.elem_count(), 0.0);
                Ok(Some(Tensor::from_vec(rows, like.shape(), &Device::Cpu)?))
            };
            let gradients = pass.outputs.iter().enumerate().map(gather).collect::<Result<Vec<_>>>()?;
            values(&pass.backward(&gradients)?[0])
        };
        let pooled = read.par_chunks(head.rows).map(to_pooled).collect::<Result<Vec<_>>>()?;

        let mut regions: [Vec<_>; MAPS] = Default::default();
        for (&index, gradient) in read.iter().zip(pooled.iter().flat_map(|rows| rows.chunks(head.width))) {
            let (level, footprint) = self.footprint(self.proposals[index].bounds);
            regions[level].push((footprint, gradient));
        }
        let spread = |(regions, map): (&Vec<_>, &Map)| {
            let gradient = (!regions.is_empty()).then(|| roi_align::spread(regions, map.dims));
            Ok(gradient.map(|gradient| Tensor::from_vec(gradient, &map.dims, &Device::Cpu)).transpose()?)
        };
        regions.iter().zip(&self.maps).map(spread).collect()
    }

    fn to_anchors(&self, gradient: &[f32]) -> Result<Vec<Option<Tensor>>> {
        let mut levels: [Option<Vec<f32>>; LEVELS] = Default::default();
        for (&Proposal { level, anchor, .. }, &dy) in self.proposals.iter().zip(gradient).filter(|(_, dy)| **dy != 0.0)
        {
            levels[level].get_or_insert_with(|| vec![0.0; self.anchors[level]])[anchor] = dy;
        }
        let column = |gradient: Vec<f32>| Tensor::from_vec(gradient, ((), 1), &Device::Cpu);
        levels.into_iter().map(|gradient| Ok(gradient.map(column).transpose()?)).collect()
    }

    /// What `head` takes for these proposals. The rows that they leave are zero.
    fn inputs<'a>(&self, head: &Head, proposals: impl Iterator<Item = &'a Proposal>) -> Result<[Tensor; 2]> {
        let regions: Vec<_> = proposals.map(|proposal| proposal.bounds).collect();
        let mut pooled = vec![0.0; head.rows * head.width];
        pooled.par_chunks_mut(head.width).zip(&regions).for_each(|(pooled, &bounds)| {
            let (level, footprint) = self.footprint(bounds);
            footprint.pool(&self.maps[level].values, pooled);
        });
        let centred = regions.iter().map(|bounds| bounds.to_coco());
        let mut centred: Vec<_> = centred.flat_map(|[x, y, w, h]| [x + w / 2.0, y + h / 2.0, w, h]).collect();
        centred.resize(head.rows * 4, 0.0);
        let rows = |values: Vec<f32>| Tensor::from_vec(values, (head.rows, ()), &Device::Cpu);
        Ok([rows(pooled)?, rows(centred)?])
    }

    /// The map that a region is pooled from, and what it reads there.
    fn footprint(&self, bounds: PixelBox) -> (usize, Footprint) {
        let level = (((bounds.area().sqrt() / FINEST_SIDE).log2() + 1e-6) as usize).min(MAPS - 1);
        let [rows, columns, _] = self.maps[level].dims;
        (level, self.roi_align.footprint(bounds, stride(level), [rows, columns]))
    }
}

fn values(tensor: &Tensor) -> Result<Vec<f32>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}

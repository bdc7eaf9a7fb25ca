//! The last layer, which gives the boxes and scores: with anchors, as in YOLOv5 and YOLOv7, or without.

use camouflage_graph::Value;

use super::block::Block;
use super::module::Module;
use super::repository::Repository;
use super::translate::{each, translate};
use crate::layers::Layers;
use crate::models::one_stage::Heads;
use crate::models::yolo::{self, Coding, DistanceLevel, Level};
use crate::weights::Weights;
use crate::{Head, Result, SIZES};

pub(super) struct Detect {
    pub classes: usize,
    /// The one that reports, if the model has a one-to-one head.
    pub head: Option<Head>,
    strides: Vec<usize>,
    /// How many of its inputs come before those that are read.
    skipped: usize,
    kind: Kind,
}

enum Kind {
    Anchored {
        /// For each level, its convolution and its anchors in pixels.
        levels: Vec<(Block, Vec<[f32; 2]>)>,
        exclusive: bool,
    },
    /// The branches that report, and those of any other head, which training sees too.
    Free(Branches, Option<Branches>),
}

/// For each level, the blocks that give its distances and its classes.
struct Branches(Vec<[Block; 2]>);

impl Detect {
    /// A model that has both heads reports with the `wanted` one.
    pub fn read(module: &Module, repository: Repository, wanted: Head, weights: &mut Weights) -> Result<Self> {
        // YOLOv9 trains auxiliary heads, which come before the one that it predicts with.
        let (auxiliary_heads, is_read_whole) = match module.class() {
            "Detect" | "v10Detect" | "IDetect" | "DDetect" => (0, true),
            "IAuxDetect" | "Segment" | "Segment26" | "DSegment" | "Pose" | "Pose26" => (0, false),
            "DualDetect" | "DualDDetect" | "DualDSegment" => (1, false),
            "TripleDetect" | "TripleDDetect" => (2, false),
            _ => return Err(module.unsupported("as a head")),
        };
        let (classes, strides) = (module.node.at("nc")?.count()?, strides(module)?);
        let (kind, head) = if module.find("m").is_some() {
            let convolutions = convolutions(module, classes, weights)?;
            module.require(convolutions.len() == strides.len(), "without a convolution for each stride")?;
            let levels = convolutions.into_iter().zip(anchors(module, &strides, repository, weights)?).collect();
            // YOLOv7 scores a lone class by its objectness, as a softmax over that one class does.
            (Kind::Anchored { levels, exclusive: repository == Repository::YoloV7 && classes == 1 }, None)
        } else {
            check_bins(module, weights)?;
            let first = 2 + 2 * auxiliary_heads;
            let mut branches = |prefix| Branches::read(module, prefix, first, strides.len(), weights);
            match (branches("one2one_")?, branches("")?) {
                (Some(one), Some(many)) if wanted == Head::OneToMany => (Kind::Free(many, Some(one)), Some(wanted)),
                // Fusing a model removes the head that was not in use.
                (Some(one), many) => (Kind::Free(one, many), Some(Head::OneToOne)),
                (None, Some(many)) => (Kind::Free(many, None), None),
                (None, None) => return Err(module.unsupported(&format!("without a cv{first}"))),
            }
        };
        if !is_read_whole {
            // What is left gives masks, key points or the predictions of auxiliary heads.
            weights.discard(&module.name);
        }
        Ok(Self { classes, head, skipped: auxiliary_heads * strides.len(), strides, kind })
    }

    /// What the sides of the network's input must be a multiple of.
    pub fn multiple(&self) -> usize {
        self.strides.iter().copied().fold(32, usize::max)
    }

    pub fn build(&self, layers: &mut Layers, image: Value, inputs: &[Value]) -> Result<Heads> {
        let levels = Vec::from_iter(inputs.iter().copied().skip(self.skipped).zip(self.strides.iter().copied()));
        let covers = |&(map, stride): &(Value, usize)| map.grid().map(|side| side * stride) == image.grid();
        if levels.len() != self.strides.len() || !levels.iter().all(covers) {
            return Err(layers.weights.error(format!("its head's inputs are not at the strides {:?}", self.strides)));
        }
        match &self.kind {
            Kind::Anchored { levels: convolutions, exclusive } => {
                let mut decoded = Vec::new();
                for ((map, stride), (convolution, anchors)) in levels.into_iter().zip(convolutions) {
                    let (map, anchors) = (convolution.build(layers, map)?, anchors.clone());
                    decoded.push(Level { map, stride: stride as f32, anchors, coding: Coding::YoloV5 });
                }
                yolo::anchored_with(&mut layers.graph, &decoded, *exclusive)
            }
            Kind::Free(branches, None) => branches.build(layers, &levels),
            Kind::Free(reporting, Some(other)) => {
                let Heads { log_odds, boxes, .. } = other.build(layers, &levels)?;
                Ok(Heads { auxiliary: Some([log_odds, boxes]), ..reporting.build(layers, &levels)? })
            }
        }
    }
}

impl Branches {
    /// They are the children that are numbered `first` and one more, such as `cv2` and `cv3`.
    fn read(head: &Module, prefix: &str, first: usize, levels: usize, weights: &mut Weights) -> Result<Option<Self>> {
        let [distances, classes] = [first, first + 1].map(|number| format!("{prefix}cv{number}"));
        let Some(distances) = head.find(&distances) else { return Ok(None) };
        let (distances, classes) = (each(&distances, weights)?, each(&head.child(&classes)?, weights)?);
        head.require([distances.len(), classes.len()] == [levels; 2], "without two branches for each stride")?;
        Ok(Some(Self(distances.into_iter().zip(classes).map(Into::into).collect())))
    }

    fn build(&self, layers: &mut Layers, levels: &[(Value, usize)]) -> Result<Heads> {
        let mut decoded = Vec::new();
        for (&(map, stride), [distances, classes]) in levels.iter().zip(&self.0) {
            let (distances, classes) = (distances.build(layers, map)?, classes.build(layers, map)?);
            decoded.push(DistanceLevel { distances, classes, stride: stride as f32 });
        }
        yolo::distributed(&mut layers.graph, &decoded)
    }
}

fn strides(head: &Module) -> Result<Vec<usize>> {
    let strides = head.node.at("stride")?.array()?.values;
    let whole = |&stride: &f32| stride.fract() == 0.0 && (1..=*SIZES.end()).contains(&(stride as usize));
    head.require(!strides.is_empty() && strides.iter().all(whole), "with these strides")?;
    Ok(strides.into_iter().map(|stride| stride as usize).collect())
}

/// For each level, the block that gives each anchor's box, objectness and `classes`.
fn convolutions(head: &Module, classes: usize, weights: &mut Weights) -> Result<Vec<Block>> {
    let list = head.child("m")?;
    if head.class() == "Segment" {
        // Each anchor's outputs end with the coefficients of its mask.
        let width = head.node.at("no")?.count()?.max(1);
        let is_wanted = |output: usize| output % width < classes.saturating_add(5);
        return list.children().map(|conv| conv.part(&conv.folded(weights)?, is_wanted)).collect();
    }
    let mut blocks = each(&list, weights)?;
    // YOLOv7 has learnt terms before each convolution, and factors after it.
    if let (Some(terms), Some(factors)) = (head.find("ia"), head.find("im")) {
        for (block, (terms, factors)) in blocks.iter_mut().zip(terms.children().zip(factors.children())) {
            let (terms, factors) = (translate(&terms, weights)?, translate(&factors, weights)?);
            // Fusing folds them in and replaces the head's `forward`, but leaves them in the file.
            if head.node.get("forward").is_none() {
                *block = Block::Sequence(vec![terms, block.clone(), factors]);
            }
        }
    }
    Ok(blocks)
}

/// Each level's anchors, in pixels.
fn anchors(
    head: &Module,
    strides: &[usize],
    repository: Repository,
    weights: &mut Weights,
) -> Result<Vec<Vec<[f32; 2]>>> {
    // Later versions of YOLOv5 have only a list of this name, as a cache.
    let in_pixels = weights.constant(&head.member("anchor_grid"));
    let in_cells = weights.constant(&head.member("anchors"))?;
    // YOLOv7 predicts with the former, and refitting the anchors can leave the two in opposite orders.
    let is_v7 = repository == Repository::YoloV7;
    let anchors = if is_v7 { in_pixels? } else { in_cells };
    let (&[rows, count @ (1..), 2] | &[rows, 1, count @ (1..), 1, 1, 2]) = &anchors.dims[..] else {
        return Err(head.misfit());
    };
    head.require(rows == strides.len(), "without anchors for each stride")?;
    let level = |(anchors, &stride): (&[[f32; 2]], &usize)| {
        let unit = if is_v7 { 1.0 } else { stride as f32 };
        anchors.iter().map(|anchor| anchor.map(|side| side * unit)).collect()
    };
    Ok(anchors.values.as_chunks().0.chunks(count).zip(strides).map(level).collect())
}

/// The distance that each bin stands for is stored as a weight, which training leaves alone.
fn check_bins(head: &Module, weights: &mut Weights) -> Result<()> {
    for bins in head.children().filter(|child| child.class() == "DFL").filter_map(|dfl| dfl.find("conv")) {
        let distances = weights.constant(&bins.member("weight"))?.values;
        let counts = distances.iter().zip(0..).all(|(&distance, bin)| distance == bin as f32);
        bins.require(counts, "unless it counts from 0")?;
    }
    Ok(())
}

//! The last layer: with anchors, as in the yolov3 and yolov5 repositories, or without.

use camouflage_graph::Value;

use super::block::Block;
use super::module::Module;
use super::translate::each;
use crate::layers::Layers;
use crate::models::one_stage::Heads;
use crate::models::yolo::{self, Coding, DistanceLevel, Level};
use crate::selection::Selection;
use crate::weights::Weights;
use crate::{Result, SIZES};

pub(super) struct Head {
    pub classes: usize,
    strides: Vec<usize>,
    kind: Kind,
}

enum Kind {
    /// For each level, its convolution and its anchors in cells.
    Anchored(Vec<(Block, Vec<[f32; 2]>)>),
    /// Finds each object many times, and so needs suppression.
    OneToMany(Branches),
    /// Finds each object once. Training also uses a one-to-many head, which fusing removes.
    OneToOne(Branches, Option<Branches>),
}

/// For each level, the blocks that give its distances and its classes.
struct Branches(Vec<[Block; 2]>);

impl Head {
    pub fn read(module: &Module, weights: &mut Weights) -> Result<Self> {
        module.require(matches!(module.class(), "Detect" | "v10Detect"), "as a head")?;
        let strides = module.node.at("stride")?.array()?.values;
        let whole = |&stride: &f32| stride.fract() == 0.0 && (1..=*SIZES.end()).contains(&(stride as usize));
        module.require(!strides.is_empty() && strides.iter().all(whole), "with these strides")?;
        let levels = strides.len();
        let kind = match module.find("m") {
            Some(convolutions) => {
                let convolutions = each(&convolutions, weights)?;
                module.require(convolutions.len() == levels, "without a convolution for each stride")?;
                Kind::Anchored(convolutions.into_iter().zip(anchors(module, levels, weights)?).collect())
            }
            None => {
                check_bins(module, weights)?;
                let mut branches = |prefix| Branches::read(module, prefix, levels, weights);
                match (branches("one2one_")?, branches("")?) {
                    (Some(one_to_one), one_to_many) => Kind::OneToOne(one_to_one, one_to_many),
                    (None, Some(one_to_many)) => Kind::OneToMany(one_to_many),
                    (None, None) => return Err(module.unsupported("without a cv2")),
                }
            }
        };
        let strides = strides.into_iter().map(|stride| stride as usize).collect();
        Ok(Self { classes: module.node.at("nc")?.count()?, strides, kind })
    }

    /// What the sides of the network's input must be a multiple of.
    pub fn multiple(&self) -> usize {
        self.strides.iter().copied().fold(32, usize::max)
    }

    /// The defaults of the repository's own predictor.
    pub fn selection(&self) -> Selection {
        let best_class = Selection { most: 300, clipped: true, ..Selection::PLAIN };
        match self.kind {
            Kind::Anchored(_) => Selection { max_iou: Some(0.45), most: 1000, ..best_class },
            Kind::OneToMany(_) => Selection { max_iou: Some(0.7), ..best_class },
            Kind::OneToOne(..) => Selection { every_class: true, ..best_class },
        }
    }

    pub fn build(&self, layers: &mut Layers, image: Value, maps: &[Value]) -> Result<Heads> {
        let covered = maps.iter().zip(&self.strides).map(|(map, stride)| map.grid().map(|side| side * stride));
        if maps.len() != self.strides.len() || covered.into_iter().any(|grid| grid != image.grid()) {
            return Err(layers.weights.error(format!("its head's inputs are not at the strides {:?}", self.strides)));
        }
        let levels = Vec::from_iter(maps.iter().zip(&self.strides).map(|(&map, &stride)| (map, stride as f32)));
        match &self.kind {
            Kind::Anchored(convolutions) => {
                let mut decoded = Vec::new();
                for ((map, stride), (convolution, anchors)) in levels.into_iter().zip(convolutions) {
                    let anchors = anchors.iter().map(|anchor| anchor.map(|cells| cells * stride)).collect();
                    decoded.push(Level {
                        map: convolution.build(layers, map)?,
                        stride,
                        anchors,
                        coding: Coding::YoloV5,
                    });
                }
                yolo::anchored(&mut layers.graph, &decoded)
            }
            Kind::OneToMany(branches) | Kind::OneToOne(branches, None) => branches.build(layers, &levels),
            Kind::OneToOne(reporting, Some(training)) => {
                let Heads { log_odds, boxes, .. } = training.build(layers, &levels)?;
                Ok(Heads { auxiliary: Some([log_odds, boxes]), ..reporting.build(layers, &levels)? })
            }
        }
    }
}

impl Branches {
    fn read(head: &Module, prefix: &str, levels: usize, weights: &mut Weights) -> Result<Option<Self>> {
        let Some(distances) = head.find(&format!("{prefix}cv2")) else { return Ok(None) };
        let (distances, classes) = (each(&distances, weights)?, each(&head.child(&format!("{prefix}cv3"))?, weights)?);
        head.require([distances.len(), classes.len()] == [levels; 2], "without two branches for each stride")?;
        Ok(Some(Self(distances.into_iter().zip(classes).map(Into::into).collect())))
    }

    fn build(&self, layers: &mut Layers, levels: &[(Value, f32)]) -> Result<Heads> {
        let mut decoded = Vec::new();
        for (&(map, stride), [distances, classes]) in levels.iter().zip(&self.0) {
            let (distances, classes) = (distances.build(layers, map)?, classes.build(layers, map)?);
            decoded.push(DistanceLevel { distances, classes, stride });
        }
        yolo::distributed(&mut layers.graph, &decoded)
    }
}

/// Each level's anchors, in cells.
fn anchors(head: &Module, levels: usize, weights: &mut Weights) -> Result<Vec<Vec<[f32; 2]>>> {
    // Older versions also keep them in pixels. Later ones have only a list of this name, as a cache.
    _ = weights.constant(&head.member("anchor_grid"));
    let anchors = weights.constant(&head.member("anchors"))?;
    match anchors.dims[..] {
        [rows, count @ (1..), 2] if rows == levels => {
            Ok(anchors.values.as_chunks().0.chunks(count).map(<[_]>::to_vec).collect())
        }
        _ => Err(head.misfit()),
    }
}

/// The distance that each bin stands for is stored as a weight, which training leaves alone.
fn check_bins(head: &Module, weights: &mut Weights) -> Result<()> {
    let Some(bins) = head.find("dfl").and_then(|dfl| dfl.find("conv")) else { return Ok(()) };
    let distances = weights.constant(&bins.member("weight"))?.values;
    bins.require(distances.iter().zip(0..).all(|(&distance, bin)| distance == bin as f32), "unless it counts from 0")
}

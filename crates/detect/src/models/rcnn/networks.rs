//! The graphs of the two stages.

use camouflage_graph::{Activation, Network, Sliding, Value};

use super::Design;
use super::roi_align::BINS;
use crate::framing::{Framing, Placement, Shape};
use crate::layers::Layers;
use crate::models::fpn::fpn;
use crate::{Result, decode};

/// The levels that regions are pooled from. Proposals come from one more.
pub(super) const MAPS: usize = 4;
pub(in crate::models) const LEVELS: usize = MAPS + 1;
pub(super) const TRUNK_OUTPUTS: usize = MAPS + 2 * LEVELS;

/// How many regions a head takes at once. Most losses read a few, and the usual 1000 fill eight of the larger.
const HEAD_ROWS: [usize; 2] = [12, 125];

/// The side of a level's cells, in the pixels of the network's input.
pub(in crate::models) fn stride(level: usize) -> usize {
    4 << level
}

/// All networks for one size of image.
pub(super) struct Stages {
    /// From the image: the [`MAPS`], each level's `[anchors, 1]` log-odds, and each level's proposed boxes.
    pub trunk: Network,
    heads: [Head; 2],
}

pub(super) struct Head {
    /// From `[rows, BINS * BINS * channels]` pooled features and `[rows, 4]` regions (centre, then size):
    /// `[rows, classes]` log-odds, and `[rows * classes, 4]` boxes in the image's pixels.
    pub network: Network,
    pub rows: usize,
    /// The pooled features of one region.
    pub width: usize,
}

impl Stages {
    pub fn build(layers: &mut Layers, design: &Design, framing: &Framing, source: Shape) -> Result<Self> {
        let placement = framing.place(source);
        let image = framing.input(&mut layers.graph, placement)?;
        let stages = design.backbone.stages(layers, image)?;
        let mut levels = fpn(layers, &stages, design.pyramid)?;
        let coarsest = levels[MAPS - 1];
        levels.push(layers.graph.max_pool(coarsest, Sliding::square(1, 2, 0))?);

        let propose = |(level, &map)| design.propose(layers, map, level, placement);
        let (log_odds, boxes): (Vec<_>, Vec<_>) = levels.iter().enumerate().map(propose).collect::<Result<_>>()?;
        let trunk = layers.finish(&[&levels[..MAPS], &log_odds, &boxes].concat())?;
        let [few, many] = HEAD_ROWS.map(|rows| design.head(layers, rows, coarsest.channels(), placement));
        Ok(Self { trunk, heads: [few?, many?] })
    }

    /// The head that suits this many regions.
    pub fn head(&self, regions: usize) -> &Head {
        &self.heads[usize::from(regions > self.heads[0].rows)]
    }
}

impl Design {
    /// The log-odds and the box of each of a level's anchors.
    fn propose(&self, layers: &mut Layers, map: Value, level: usize, placement: Placement) -> Result<(Value, Value)> {
        let [hidden, scores, offsets] = self.proposer;
        let x = layers.conv(map, hidden, None, 1)?;
        let x = layers.graph.activate(x, Activation::Relu)?;
        let (scores, offsets) = (layers.linear(x, scores)?, layers.linear(x, offsets)?);
        let spacing = match self.anchors_span_input {
            true => [0, 1].map(|axis| placement.input[axis] / map.grid()[axis]),
            false => [stride(level); 2],
        };
        let graph = &mut layers.graph;
        let boxes = self.proposal_coder.decode_map(graph, offsets, &self.anchors[level], spacing, placement.scaled)?;
        Ok((graph.reshape(scores, &[boxes.dims()[0], 1])?, boxes))
    }

    fn head(&self, layers: &mut Layers, rows: usize, channels: usize, placement: Placement) -> Result<Head> {
        let width = BINS * BINS * channels;
        let (pooled, regions) = (layers.graph.input(&[rows, width])?, layers.graph.input(&[rows, 4])?);
        let [first, second, scores, offsets] = self.classifier;
        let x = layers.perceptron(pooled, &[first.into(), second.into()], Activation::Relu)?;
        let x = layers.graph.activate(x, Activation::Relu)?;
        let (logits, offsets) = (layers.linear(x, scores)?, layers.linear(x, offsets)?);

        let (graph, classes, skipped) = (&mut layers.graph, logits.channels() - 1, usize::from(self.background_first));
        let log_odds = decode::softmax_log_odds(graph, logits)?;
        let log_odds = graph.slice(log_odds, 1, skipped..skipped + classes)?;
        let offsets = graph.slice(offsets, 1, 4 * skipped..offsets.channels())?;
        // A head may fit one box for all classes.
        let mut for_each_class = |x: Value| {
            let x = graph.reshape(x, &[rows, x.channels() / 4, 4])?;
            let x = graph.broadcast(x, &[rows, classes, 4])?;
            graph.reshape(x, &[rows * classes, 4])
        };
        let (offsets, regions) = (for_each_class(offsets)?, for_each_class(regions)?);
        let boxes = self.box_coder.decode(graph, offsets, regions, placement.scaled)?;
        // The image lies at the input's top left corner.
        let boxes = graph.mul_channels(boxes, placement.to_source().1)?;
        Ok(Head { network: layers.finish(&[log_odds, boxes])?, rows, width })
    }
}

//! The few shapes that all of Ultralytics' modules come down to.

use camouflage_graph::{Activation, Sliding, Taps, Value};

use crate::Result;
use crate::convolution::Convolution;
use crate::layers::{Layers, hard_swish, resize};

/// A map from one image to another, with its weights. It does not depend on the image's size.
#[derive(Clone)]
pub(super) enum Block {
    Conv(Convolution, Sliding),
    Activate(Activation),
    HardSwish,
    /// A factor for each channel.
    Scale(Vec<f32>),
    /// A term for each channel.
    Shift(Vec<f32>),
    MaxPool(Sliding),
    /// The mean of each 2x2 pixels, at a stride of 1.
    Smooth,
    /// Repeats each pixel 2x2 times.
    Upsample,
    /// The pixel at this row and column of each 2x2.
    Subsample([usize; 2]),
    /// A column of zeros to the right and a row below.
    Pad,
    /// The first (0) or second (1) half of the channels.
    Half(usize),
    Sequence(Vec<Block>),
    /// Adds the input to the block's result.
    Residual(Box<Block>),
    /// Joins the channels of each of `sides`, run on the input, and of each link of a `chain` from it.
    Join {
        sides: Vec<Block>,
        chain: Vec<Block>,
    },
    Attention(Box<Attention>),
}

/// Self-attention within each of some horizontal bands, plus a convolution of the values.
#[derive(Clone)]
pub(super) struct Attention {
    /// The queries, keys and values.
    pub projections: [Block; 3],
    pub position: Block,
    pub heads: usize,
    pub bands: usize,
}

impl Block {
    pub const IDENTITY: Self = Self::Sequence(Vec::new());

    pub fn then(self, next: Self) -> Self {
        Self::Sequence(vec![self, next])
    }

    pub fn residual(self) -> Self {
        Self::Residual(Box::new(self))
    }

    pub fn beside(self, other: Self) -> Self {
        Self::Join { sides: vec![self, other], chain: Vec::new() }
    }

    pub fn build(&self, layers: &mut Layers, x: Value) -> Result<Value> {
        let graph = &mut layers.graph;
        Ok(match self {
            Self::Conv(convolution, sliding) => convolution.apply(graph, x, *sliding)?,
            Self::Activate(activation) => graph.activate(x, *activation)?,
            Self::HardSwish => hard_swish(graph, x)?,
            Self::Scale(factors) => graph.mul_channels(x, factors.clone())?,
            Self::Shift(terms) => graph.add_channels(x, terms.clone())?,
            Self::MaxPool(sliding) => graph.max_pool(x, *sliding)?,
            Self::Smooth => {
                let pairs = |side| Taps::new(side, (1..side).map(|next| vec![(next - 1, 0.5), (next, 0.5)]).collect());
                let [rows, columns] = x.grid();
                graph.resample(x, [pairs(rows)?, pairs(columns)?])?
            }
            Self::Upsample => resize(graph, x, x.grid().map(|side| 2 * side))?,
            Self::Subsample([row, column]) => {
                let alternate =
                    |side, first| Taps::new(side, (first..side).step_by(2).map(|at| vec![(at, 1.0)]).collect());
                let [rows, columns] = x.grid();
                graph.resample(x, [alternate(rows, *row)?, alternate(columns, *column)?])?
            }
            Self::Pad => graph.resample(x, x.grid().map(|side| Taps::nearest(side, side).padded(0, 1)))?,
            Self::Half(which) => graph.slice(x, 2, which * x.channels() / 2..(which + 1) * x.channels() / 2)?,
            Self::Sequence(blocks) => blocks.iter().try_fold(x, |x, block| block.build(layers, x))?,
            Self::Residual(block) => {
                let update = block.build(layers, x)?;
                layers.graph.add(update, x)?
            }
            Self::Join { sides, chain } => {
                let mut parts = sides.iter().map(|side| side.build(layers, x)).collect::<Result<Vec<_>>>()?;
                let mut last = x;
                for link in chain {
                    last = link.build(layers, last)?;
                    parts.push(last);
                }
                layers.graph.concat(&parts, 2)?
            }
            Self::Attention(attention) => attention.build(layers, x)?,
        })
    }
}

impl Attention {
    fn build(&self, layers: &mut Layers, x: Value) -> Result<Value> {
        let [queries, keys, values] = self.projections.each_ref().map(|projection| projection.build(layers, x));
        let maps @ [.., values] = [queries?, keys?, values?];
        let position = self.position.build(layers, values)?;

        let (graph, [rows, columns]) = (&mut layers.graph, x.grid());
        let [queries, keys, tokens] = maps.map(|map| graph.reshape(map, &[rows * columns, map.channels()]));
        let (sequences, length) = ([queries?, keys?, tokens?], rows * columns / self.bands);
        let attend = |band: usize| {
            let [queries, keys, values] = sequences.map(|all| match self.bands {
                1 => Ok(all),
                _ => graph.slice(all, 0, band * length..(band + 1) * length),
            });
            Ok(graph.attention([queries?, keys?, values?], self.heads)?)
        };
        let bands = (0..self.bands).map(attend).collect::<Result<Vec<_>>>()?;
        let mixed = if let [only] = bands[..] { only } else { graph.concat(&bands, 0)? };
        let mixed = graph.reshape(mixed, values.dims())?;
        Ok(graph.add(position, mixed)?)
    }
}

//! Anchors, and boxes given as offsets from them, as in R-CNN and RetinaNet.

use camouflage_graph::{Activation, Graph, Value};

use crate::{Result, decode};

/// A box's sides grow to at most this multiple of its anchor's.
const MOST_GROWTH: f32 = 1000.0 / 16.0;

/// The width and height of each anchor at one place: every side, for one height-to-width ratio after another.
pub(super) fn shapes(sides: &[f32], ratios: &[f32]) -> Vec<[f32; 2]> {
    ratios.iter().flat_map(|ratio| sides.iter().map(|side| [side / ratio.sqrt(), side * ratio.sqrt()])).collect()
}

/// How a head writes a box: its centre's shift in anchor sizes, then the logarithms of its growth.
#[derive(Clone, Copy, Debug)]
pub(super) struct BoxCoder {
    /// The unit of each of those four numbers.
    pub units: [f32; 4],
    /// Whether shrinking is limited as growth is.
    pub limits_shrinking: bool,
}

impl BoxCoder {
    /// From `[boxes, 4]` offsets and anchors (centre, then size): the corners, cut to the rows and
    /// columns of the `image`.
    pub fn decode(self, graph: &mut Graph, offsets: Value, anchors: Value, image: [usize; 2]) -> Result<Value> {
        let offsets = graph.mul_channels(offsets, self.units)?;
        let mut halves = |x| -> Result<_> { Ok([graph.slice(x, 1, 0..2)?, graph.slice(x, 1, 2..4)?]) };
        let ([shift, growth], [centre, size]) = (halves(offsets)?, halves(anchors)?);
        let shift = graph.mul(shift, size)?;
        let centre = graph.add(shift, centre)?;
        let least = if self.limits_shrinking { -MOST_GROWTH.ln() } else { f32::MIN };
        let growth = graph.activate(growth, Activation::Clamp(least, MOST_GROWTH.ln()))?;
        let growth = graph.activate(growth, Activation::Exp)?;
        let size = graph.mul(growth, size)?;
        let centred = graph.concat(&[centre, size], 1)?;
        let corners = decode::corners(graph, centred)?;

        let limits = [1, 0, 1, 0].map(|axis| image[axis] as f32);
        let fractions = graph.mul_channels(corners, limits.map(f32::recip))?;
        let fractions = graph.activate(fractions, Activation::Clamp(0.0, 1.0))?;
        Ok(graph.mul_channels(fractions, limits)?)
    }

    /// The same for a map of offsets, whose cells lie `stride` apart and have anchors of these `shapes`.
    pub fn decode_map(
        self,
        graph: &mut Graph,
        offsets: Value,
        shapes: &[[f32; 2]],
        stride: [usize; 2],
        image: [usize; 2],
    ) -> Result<Value> {
        let [rows, columns] = offsets.grid();
        let offsets = graph.reshape(offsets, &[rows * columns * shapes.len(), 4])?;
        let anchors = (0..rows * columns).flat_map(|cell| {
            let (x, y) = ((cell % columns * stride[1]) as f32, (cell / columns * stride[0]) as f32);
            shapes.iter().flat_map(move |&[width, height]| [x, y, width, height])
        });
        let anchors = graph.constant(offsets.dims(), anchors.collect::<Vec<_>>())?;
        self.decode(graph, offsets, anchors, image)
    }
}

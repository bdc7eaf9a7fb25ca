//! Computing only some channels of a value.

use crate::error::require;
use crate::graph::{Node, Op, Step};
use crate::{Graph, Result, Value};

/// The operations that are rewritten at most. It bounds the work, however the graph branches.
const MOST_REWRITTEN: usize = 128;

impl Graph {
    /// These channels of `x`, in this order. The pointwise steps and the convolution that lead to them are
    /// rewritten for these alone, so the other channels are not computed unless something else reads them.
    pub fn pick_channels(&mut self, x: Value, channels: &[usize]) -> Result<Value> {
        self.check([x].into_iter())?;
        let known = !channels.is_empty() && channels.iter().all(|&channel| channel < x.channels());
        require!(known, "pick_channels", "{:?} has no channels {channels:?}", x.shape);
        self.pick(x, channels, &mut { MOST_REWRITTEN })
    }

    fn pick(&mut self, x: Value, channels: &[usize], budget: &mut usize) -> Result<Value> {
        let (mut node, last) = (self.node(x).clone(), x.shape.channel_axis());
        *budget = budget.saturating_sub(1);
        match node.op {
            _ if *budget == 0 => return self.gather(x, channels),
            Op::Shift { axis, offset } if axis == last => {
                let shifted: Vec<_> = channels.iter().map(|channel| channel + offset as usize).collect();
                return self.pick(node.inputs[0], &shifted, budget);
            }
            Op::Conv(ref mut filter, _) if !filter.is_depthwise() => *filter = filter.picked(channels)?,
            Op::Concat { axis } if axis == last => return self.gather(x, channels),
            Op::Reshape if node.inputs[0].channels() != x.channels() => return self.gather(x, channels),
            Op::Copy | Op::Reshape | Op::Concat { .. } | Op::Shift { .. } => {
                for operand in node.inputs.iter_mut().chain(node.steps.iter_mut().filter_map(Step::operand_mut)) {
                    if !operand.is_plane_of(x.shape) {
                        *operand = self.pick(*operand, channels, budget)?;
                    }
                }
            }
            _ => return self.gather(x, channels),
        }
        self.push_node(Node { shape: x.shape.with(last, channels.len())?, ..node })
    }

    /// Picks from a value that is computed whole.
    fn gather(&mut self, x: Value, channels: &[usize]) -> Result<Value> {
        let row = |&picked: &usize| (0..x.channels()).map(move |channel| f32::from(channel == picked));
        self.mix_channels(x, Vec::from_iter(channels.iter().flat_map(row)))
    }
}

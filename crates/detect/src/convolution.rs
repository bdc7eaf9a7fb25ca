//! A convolution's weights as the graph takes them, for any number of groups.

use std::sync::Arc;

use camouflage_graph::{Filter, Graph, Sliding, Value};

use crate::Result;

#[derive(Clone)]
pub(crate) struct Convolution {
    /// One filter for each group of channels; a depthwise convolution has one for all.
    pub groups: Vec<Filter>,
    pub bias: Option<Arc<Vec<f32>>>,
}

impl Convolution {
    /// Writes each group's convolution, and the bias.
    pub fn apply(&self, graph: &mut Graph, x: Value, sliding: Sliding) -> Result<Value> {
        let Self { groups, bias } = self;
        let axis = x.dims().len() - 1;
        let y = match &groups[..] {
            [filter] => graph.conv(x, filter, sliding)?,
            _ => {
                let group = |(index, filter): (usize, &Filter)| {
                    let part = graph.slice(x, axis, index * filter.inputs()..(index + 1) * filter.inputs())?;
                    Ok(graph.conv(part, filter, sliding)?)
                };
                let parts = groups.iter().enumerate().map(group).collect::<Result<Vec<_>>>()?;
                graph.concat(&parts, axis)?
            }
        };
        let Some(bias) = bias else { return Ok(y) };
        let bias = graph.constant(&[y.channels()], bias.clone())?;
        Ok(graph.add(y, bias)?)
    }
}

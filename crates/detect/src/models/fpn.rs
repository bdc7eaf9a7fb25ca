//! The feature pyramid network (Lin et al. 2017).

use camouflage_graph::Value;

use crate::Result;
use crate::layers::{Layers, resize};

/// The names of the convolutions into a level and out of it.
pub(super) type Names = fn(usize) -> [String; 2];

/// A level for each of the `stages`, the finest first.
pub(super) fn fpn(layers: &mut Layers, stages: &[Value], names: Names) -> Result<Vec<Value>> {
    let (mut levels, mut above) = (stages.to_vec(), None::<Value>);
    for (index, level) in levels.iter_mut().enumerate().rev() {
        let [lateral, output] = names(index);
        let mut x = layers.conv(*level, &lateral, None, 1)?;
        if let Some(above) = above {
            let enlarged = resize(&mut layers.graph, above, x.grid())?;
            x = layers.graph.add(x, enlarged)?;
        }
        above = Some(x);
        *level = layers.conv(x, &output, None, 1)?;
    }
    Ok(levels)
}

//! The numbered layers before the head, each of which reads any of those before it.

use camouflage_graph::Value;

use super::block::Block;
use super::module::Module;
use super::translate::translate;
use crate::Result;
use crate::layers::{Layers, resize};
use crate::weights::Weights;

/// No map has more rows or columns than the image, times this.
const MOST_GROWTH: usize = 2;

/// The place of a map among those of a [`Body`]. The image is the first.
pub(super) type Place = usize;

pub(super) struct Body {
    /// Each makes the next map.
    steps: Vec<Step>,
    /// The maps that the image and each layer so far give: one, or several for YOLOv9's `CBLinear`.
    outputs: Vec<Vec<Place>>,
}

enum Step {
    Block(Place, Block),
    Concat(Vec<Place>),
    /// Adds the others to the first, at its size.
    Sum(Place, Vec<Place>),
}

impl Body {
    pub fn read(modules: &[Module], weights: &mut Weights) -> Result<Self> {
        let mut body = Self { steps: Vec::new(), outputs: vec![vec![0]] };
        for module in modules {
            let first = body.steps.len() + 1;
            body.steps.extend(body.steps_of(module, weights)?);
            body.outputs.push((first..=body.steps.len()).collect());
        }
        Ok(body)
    }

    fn steps_of(&self, module: &Module, weights: &mut Weights) -> Result<Vec<Step>> {
        let miswired = || module.unsupported("with these inputs");
        if module.class() == "CBFuse" {
            let sources = self.sources(module)?;
            let Some((&&[main], others)) = sources.split_last() else { return Err(miswired()) };
            let picks = module.counts("idx")?;
            let pick = |(index, parts): (usize, &&[Place])| parts.get(*picks.get(index)?).copied();
            let others = others.iter().enumerate().map(pick).collect::<Option<_>>().ok_or_else(miswired)?;
            return Ok(vec![Step::Sum(main, others)]);
        }
        match (module.class(), &self.inputs(module)?[..]) {
            ("Concat", inputs) if module.count("d", 1)? == 1 => Ok(vec![Step::Concat(inputs.to_vec())]),
            ("Shortcut", &[first, second]) => Ok(vec![Step::Sum(first, vec![second])]),
            ("CBLinear", &[input]) => {
                let (whole, mut end) = (module.child("conv")?.folded(weights)?, 0usize);
                let part = |width| {
                    let range = end..end.saturating_add(width);
                    end = range.end;
                    Ok(Step::Block(input, module.part(&whole, |output| range.contains(&output))?))
                };
                module.counts("c2s")?.into_iter().map(part).collect()
            }
            (_, &[input]) => Ok(vec![Step::Block(input, translate(module, weights)?)]),
            _ => Err(miswired()),
        }
    }

    /// The maps that the next layer reads, if each of its sources gives one.
    pub fn inputs(&self, module: &Module) -> Result<Vec<Place>> {
        let only = |parts: &[Place]| if let &[only] = parts { Some(only) } else { None };
        let inputs = self.sources(module)?.into_iter().map(only).collect::<Option<_>>();
        inputs.ok_or_else(|| module.unsupported("after a layer with several outputs"))
    }

    /// A layer's `f` holds the numbers of those that it reads. A negative one counts back from itself.
    fn sources(&self, module: &Module) -> Result<Vec<&[Place]>> {
        let numbers = module.node.at("f")?;
        let source = |number: i64| {
            let index = number.saturating_add(if number < 0 { self.outputs.len() as i64 } else { 1 });
            let parts = usize::try_from(index).ok().and_then(|index| self.outputs.get(index));
            parts.map(Vec::as_slice).ok_or_else(|| module.unsupported(&format!("with layer {number} as an input")))
        };
        numbers.list().unwrap_or_else(|_| vec![numbers]).into_iter().map(|number| source(number.integer()?)).collect()
    }

    /// Every map, by its [`Place`].
    pub fn build(&self, layers: &mut Layers, image: Value) -> Result<Vec<Value>> {
        let mut maps = vec![image];
        for step in &self.steps {
            let map = match step {
                Step::Block(input, block) => block.build(layers, maps[*input])?,
                Step::Concat(inputs) => layers.graph.concat(&Vec::from_iter(inputs.iter().map(|&at| maps[at])), 2)?,
                Step::Sum(main, others) => others.iter().try_fold(maps[*main], |sum, &other| -> Result<_> {
                    let term = resize(&mut layers.graph, maps[other], sum.grid())?;
                    Ok(layers.graph.add(term, sum)?)
                })?,
            };
            if (0..2).any(|axis| map.grid()[axis] > MOST_GROWTH * image.grid()[axis]) {
                return Err(layers.weights.error("one of its layers is far larger than the image"));
            }
            maps.push(map);
        }
        Ok(maps)
    }
}

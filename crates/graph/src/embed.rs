//! Using one graph as a part of another.

use crate::error::require;
use crate::graph::Step;
use crate::{Graph, Result, Value};

impl Graph {
    /// Adds the operations of `part` that lead to its `outputs`, reading `inputs` in place of its own,
    /// and returns those outputs. Both graphs share their weights.
    pub fn embed(&mut self, part: &Graph, inputs: &[Value], outputs: &[Value]) -> Result<Vec<Value>> {
        self.check(inputs.iter().copied())?;
        part.check(outputs.iter().copied())?;
        require!(
            inputs.iter().map(Value::dims).eq(part.inputs.iter().map(Value::dims)),
            "embed",
            "the part takes {:?}",
            Vec::from_iter(part.inputs.iter().map(Value::dims))
        );
        let mut needed = vec![false; part.nodes.len()];
        outputs.iter().for_each(|output| needed[output.node] = true);
        for (index, node) in part.nodes.iter().enumerate().rev() {
            if needed[index] {
                node.operands().for_each(|operand| needed[operand.node] = true);
            }
        }

        let mut places = vec![0; part.nodes.len()];
        for (own, given) in part.inputs.iter().zip(inputs) {
            (places[own.node], needed[own.node]) = (given.node, false);
        }
        for (index, node) in part.nodes.iter().enumerate().filter(|&(index, _)| needed[index]) {
            let mut node = node.clone();
            let operands = node.steps.iter_mut().filter_map(Step::operand_mut);
            node.inputs.iter_mut().chain(operands).for_each(|operand| operand.node = places[operand.node]);
            node.varies = false;
            places[index] = self.push_node(node)?.node;
        }
        Ok(outputs.iter().map(|&output| Value { node: places[output.node], ..output }).collect())
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Tensor};

    use crate::{Activation, Executor, Graph, Network, Result};

    #[test]
    fn a_part_reads_the_given_input_and_leaves_its_dead_ends_behind() -> Result<()> {
        let mut part = Graph::new();
        let x = part.input(&[2])?;
        part.activate(x, Activation::Exp)?;
        let square = part.mul(x, x)?;

        let mut graph = Graph::new();
        let input = graph.input(&[2])?;
        let shifted = graph.offset(input, 1.0)?;
        let before = graph.nodes.len();
        let outputs = graph.embed(&part, &[shifted], &[square])?;
        assert_eq!(graph.nodes.len(), before + 1);
        assert!(graph.embed(&part, &[], &[square]).is_err());

        let network = Network::new(graph, &outputs, &Executor::cpu())?;
        let results = network.forward(&[Tensor::new(&[1f32, 2.0], &Device::Cpu)?], &[])?;
        assert_eq!(results[0].to_vec1::<f32>()?, [4.0, 9.0]);
        Ok(())
    }
}

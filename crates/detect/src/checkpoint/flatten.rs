//! A state dict, or a tree of modules, as arrays by name.

use super::node::MODULE_MEMBERS;
use super::{Arrays, Node};
use crate::Result;

/// Each level adds to a name, so this also ends a cycle.
const LONGEST_NAME: usize = 256;
/// Modules that share their children can spell out far more names than the file has bytes.
const MOST_ENTRIES: usize = 500_000;

impl Node<'_> {
    /// The floating-point tensors of a state dict or of a module and all in it, named as `state_dict()`
    /// would. A `module.` before every name, left by training on several GPUs, is dropped.
    pub fn arrays(self) -> Result<Arrays> {
        let mut walk = Walk { arrays: Arrays::new(), entries: 0 };
        walk.visit(self, "")?;
        let wrapped = walk.arrays.keys().all(|name| name.starts_with("module."));
        let start = if wrapped { "module.".len() } else { 0 };
        Ok(walk.arrays.into_iter().map(|(name, array)| (name[start..].to_owned(), array)).collect())
    }

    /// Whether it is a dict with weights among its own values.
    pub fn is_state_dict(self) -> bool {
        self.named().any(|(_, value)| value.is_weight())
    }

    /// Whether it is a pickled `torch.nn.Module`.
    pub fn is_module(self) -> bool {
        self.class().is_some() && self.get("_modules").is_some()
    }
}

struct Walk {
    arrays: Arrays,
    entries: usize,
}

impl Walk {
    fn visit(&mut self, node: Node, prefix: &str) -> Result<()> {
        let module = node.is_module();
        let dicts = if module { MODULE_MEMBERS.iter().filter_map(|key| node.get(key)).collect() } else { vec![node] };
        self.entries +=
            dicts.iter().chain(&node.state()).chain([&node]).map(|dict| dict.entries().len()).sum::<usize>();
        for (key, member) in dicts.into_iter().flat_map(Node::named) {
            if prefix.len() + key.len() > LONGEST_NAME || self.entries > MOST_ENTRIES {
                return Err(node.error(format!("its modules nest or repeat without end, at {prefix:.80}")));
            }
            let name = format!("{prefix}{key}");
            if member.is_weight() {
                // Averaging the weights over training can turn this counter into a float.
                if !key.ends_with("num_batches_tracked") {
                    self.arrays.insert(name, member.array()?);
                }
            } else if module && member.class().is_some() {
                self.visit(member, &format!("{name}."))?;
            }
        }
        Ok(())
    }
}

//! What each class of module computes. A pickle holds a module's parts and settings, but not that.

use camouflage_graph::{Activation, Sliding};

use super::block::{Attention, Block};
use super::module::{Folded, Module};
use crate::Result;
use crate::kernel::Kernel;
use crate::weights::Weights;

/// The most that a setting may repeat an operation which has no weights. Published models use 3 or 4.
const MOST_REPEATS: usize = 16;

/// Takes the weights of a module that maps one image to another.
pub(super) fn translate(module: &Module, weights: &mut Weights) -> Result<Block> {
    let mut parts = Parts { module, weights };
    let shortcut = |block: Block| Ok::<_, crate::Error>(if module.flag("add")? { block.residual() } else { block });
    Ok(match module.class() {
        "Identity" | "Silence" => Block::IDENTITY,
        "Sequential" => Block::Sequence(each(module, parts.weights)?),
        "Conv2d" => module.conv(module.folded(parts.weights)?)?,
        "Conv" | "DWConv" => module.conv(module.folded(parts.weights)?)?.then(parts.one("act")?),
        "Focus" => parts.focus()?,
        "ReOrg" => {
            let sides = [[0, 0], [1, 0], [0, 1], [1, 1]].map(Block::Subsample).into();
            Block::Join { sides, chain: Vec::new() }
        }
        "RepConv" if module.find("rbr_reparam").is_some() => parts.in_turn(&["rbr_reparam", "act"])?,
        "RepConv" if module.find("rbr_dense").is_some() => parts.merged(["rbr_dense", "rbr_1x1"])?,
        "RepConv" | "RepConvN" if module.find("conv").is_some() => parts.in_turn(&["conv", "act"])?,
        "RepConv" | "RepConvN" => parts.merged(["conv1", "conv2"])?,
        "RepVGGDW" if module.find("conv1").is_none() => parts.in_turn(&["conv", "act"])?,
        "RepVGGDW" => parts.merged(["conv", "conv1"])?,
        "ImplicitA" => Block::Shift(parts.vector("implicit")?),
        "ImplicitM" => Block::Scale(parts.vector("implicit")?),

        "Bottleneck" | "RepBottleneck" | "RepNBottleneck" => shortcut(parts.in_turn(&["cv1", "cv2"])?)?,
        "CIB" => shortcut(parts.one("cv1")?)?,
        "BottleneckCSP" => {
            let joined = parts.in_turn(&["cv1", "m", "cv3"])?.beside(parts.one("cv2")?);
            joined.then(parts.in_turn(&["bn", "act", "cv4"])?)
        }
        "C3" | "C3k" | "RepCSP" | "RepNCSP" => {
            parts.in_turn(&["cv1", "m"])?.beside(parts.one("cv2")?).then(parts.one("cv3")?)
        }
        "C2" => {
            let [first, second] = parts.halves("cv1")?;
            first.then(parts.one("m")?).beside(second).then(parts.one("cv2")?)
        }
        "C2f" | "C2fCIB" | "C3k2" => {
            let [first, second] = parts.halves("cv1")?;
            Block::Join { sides: vec![first], chain: chain(second, parts.list("m")?) }.then(parts.one("cv2")?)
        }
        "RepNCSPELAN4" | "ELAN1" => {
            let [first, second] = parts.halves("cv1")?;
            let chain = chain(second, parts.all(&["cv2", "cv3"])?);
            Block::Join { sides: vec![first], chain }.then(parts.one("cv4")?)
        }

        "MP" | "SP" => parts.one("m")?,
        "SPP" => Block::Sequence(vec![parts.one("cv1")?, parts.pyramid()?, parts.one("cv2")?]),
        "SPPCSPC" => {
            let pooled =
                vec![parts.in_turn(&["cv1", "cv3", "cv4"])?, parts.pyramid()?, parts.in_turn(&["cv5", "cv6"])?];
            Block::Sequence(pooled).beside(parts.one("cv2")?).then(parts.one("cv7")?)
        }
        "SPPF" => {
            let pools = vec![parts.one("m")?; parts.repeats("n", 3)?];
            module.require(matches!(pools[0], Block::MaxPool(_)), "without a max pool")?;
            let chain = chain(parts.one("cv1")?, pools);
            shortcut(Block::Join { sides: Vec::new(), chain }.then(parts.one("cv2")?))?
        }
        "SPPELAN" => {
            let chain = parts.all(&["cv1", "cv2", "cv3", "cv4"])?;
            Block::Join { sides: Vec::new(), chain }.then(parts.one("cv5")?)
        }
        "SCDown" => parts.in_turn(&["cv1", "cv2"])?,
        "DownC" => parts.in_turn(&["cv1", "cv2"])?.beside(parts.in_turn(&["mp", "cv3"])?),
        "AConv" => Block::Smooth.then(parts.one("cv1")?),
        "ADown" => {
            let pool = Block::MaxPool(Sliding::square(3, 2, 1));
            let strided = Block::Sequence(vec![Block::Half(0), Block::Smooth, parts.one("cv1")?]);
            strided.beside(Block::Sequence(vec![Block::Half(1), Block::Smooth, pool, parts.one("cv2")?]))
        }

        "Attention" => parts.attention("key_dim")?,
        "AAttn" => parts.attention("head_dim")?,
        "PSABlock" => shortcut(parts.one("attn")?)?.then(shortcut(parts.one("ffn")?)?),
        "ABlock" => parts.one("attn")?.residual().then(parts.one("mlp")?.residual()),
        "PSA" => {
            let [first, second] = parts.halves("cv1")?;
            let attended = Block::Sequence(vec![second, parts.one("attn")?.residual(), parts.one("ffn")?.residual()]);
            first.beside(attended).then(parts.one("cv2")?)
        }
        "C2PSA" => {
            let [first, second] = parts.halves("cv1")?;
            first.beside(second.then(parts.one("m")?)).then(parts.one("cv2")?)
        }
        "A2C2f" => {
            let chain = chain(parts.one("cv1")?, parts.list("m")?);
            let block = Block::Join { sides: Vec::new(), chain }.then(parts.one("cv2")?);
            match module.node.get("gamma") {
                Some(_) => block.then(Block::Scale(parts.vector("gamma")?)).residual(),
                None => block,
            }
        }
        _ => simple(module, weights)?,
    })
}

/// PyTorch's own layers, besides convolutions and containers.
fn simple(module: &Module, weights: &mut Weights) -> Result<Block> {
    let node = module.node;
    Ok(match module.class() {
        "SiLU" => Block::Activate(Activation::Silu),
        "ReLU" => Block::Activate(Activation::Relu),
        "LeakyReLU" => Block::Activate(Activation::LeakyRelu(node.at("negative_slope")?.number()? as f32)),
        "Hardswish" => Block::HardSwish,
        "BatchNorm2d" | "SyncBatchNorm" => {
            let [factors, terms] = weights.affine(module.norm()?, node.at("num_features")?.count()?)?;
            Block::Scale(factors).then(Block::Shift(terms))
        }
        "MaxPool2d" => Block::MaxPool(module.sliding()?),
        "ZeroPad2d" => {
            module.require(module.counts("padding")? == [0, 1, 0, 1], "with this padding")?;
            Block::Pad
        }
        "Upsample" => {
            let doubles = node.at("mode")?.text()? == "nearest" && node.at("scale_factor")?.number()? == 2.0;
            module.require(doubles, "unless it doubles to the nearest pixel")?;
            Block::Upsample
        }
        _ => return Err(module.unsupported("here")),
    })
}

/// The blocks of a `Sequential` or a `ModuleList`.
pub(super) fn each(container: &Module, weights: &mut Weights) -> Result<Vec<Block>> {
    container.children().map(|child| translate(&child, weights)).collect()
}

fn chain(first: Block, rest: Vec<Block>) -> Vec<Block> {
    std::iter::once(first).chain(rest).collect()
}

/// Translates a module's children, by their names.
struct Parts<'a> {
    module: &'a Module<'a>,
    weights: &'a mut Weights,
}

impl Parts<'_> {
    fn one(&mut self, key: &str) -> Result<Block> {
        translate(&self.module.child(key)?, self.weights)
    }

    fn all(&mut self, keys: &[&str]) -> Result<Vec<Block>> {
        keys.iter().map(|key| self.one(key)).collect()
    }

    fn in_turn(&mut self, keys: &[&str]) -> Result<Block> {
        self.all(keys).map(Block::Sequence)
    }

    fn list(&mut self, key: &str) -> Result<Vec<Block>> {
        each(&self.module.child(key)?, self.weights)
    }

    fn vector(&mut self, key: &str) -> Result<Vec<f32>> {
        Ok(self.weights.constant(&self.module.member(key))?.values.to_vec())
    }

    /// The input, and beside it the result of each of the module's pools.
    fn pyramid(&mut self) -> Result<Block> {
        Ok(Block::Join { sides: chain(Block::IDENTITY, self.list("m")?), chain: Vec::new() })
    }

    fn repeats(&self, key: &str, usual: usize) -> Result<usize> {
        let count = self.module.count(key, usual)?;
        self.module.require((1..=MOST_REPEATS).contains(&count), &format!("with {key} = {count}"))?;
        Ok(count)
    }

    /// A `Conv`, and apart from it its activation.
    fn unit(&mut self, key: &str) -> Result<(Folded, Block)> {
        let unit = self.module.child(key)?;
        Ok((unit.folded(self.weights)?, translate(&unit.child("act")?, self.weights)?))
    }

    /// A `Conv` whose result is cut in two, as two blocks.
    fn halves(&mut self, key: &str) -> Result<[Block; 2]> {
        let (whole, activation) = self.unit(key)?;
        let middle = whole.kernel.dims[0].div_ceil(2);
        let first = self.module.part(&whole, |output| output < middle)?.then(activation.clone());
        Ok([first, self.module.part(&whole, |output| output >= middle)?.then(activation)])
    }

    /// Two parallel convolutions and any batch norm beside them as one, and the activation of their sum.
    fn merged(&mut self, [large, small]: [&str; 2]) -> Result<Block> {
        let (module, mut folded) = (self.module, |key| self.module.child(key)?.folded(self.weights));
        let (large, small) = (folded(large)?, folded(small)?);
        let [outputs, inputs, ..] = large.kernel.dims;
        let mut kernel = large.kernel.plus(&small.kernel);
        if let Some(norm) = module.find("rbr_identity").or_else(|| module.find("bn")) {
            let identity = Kernel::affine(self.weights.affine(norm.norm()?, outputs)?, inputs);
            kernel = kernel.and_then(|kernel| kernel.plus(&identity));
        }
        let kernel = kernel.ok_or_else(|| module.misfit())?;
        Ok(module.conv(Folded { kernel, ..large })?.then(self.one("act")?))
    }

    fn focus(&mut self) -> Result<Block> {
        let (Folded { kernel, sliding, groups }, activation) = self.unit("conv")?;
        let kernel = kernel.unfocused().filter(|_| groups == 1).ok_or_else(|| self.module.misfit())?;
        let pairs = [sliding.size, sliding.stride, sliding.before, sliding.after];
        let [size, stride, before, after] = pairs.map(|pair| pair.map(|length| length.saturating_mul(2)));
        let sliding = Sliding { size, stride, before, after };
        Ok(self.module.conv(Folded { kernel, sliding, groups })?.then(activation))
    }

    /// One convolution gives each head's query, key and value in turn. `key_width` names a setting.
    fn attention(&mut self, key_width: &str) -> Result<Block> {
        let (module, (whole, activation)) = (self.module, self.unit("qkv")?);
        let (heads, key_width) = (module.node.at("num_heads")?.count()?, module.node.at(key_width)?.count()?);
        let outputs = whole.kernel.dims[0];
        if !outputs.is_multiple_of(heads) || key_width == 0 {
            return Err(module.misfit());
        }
        let [queries, keys, values] = [0, 1, 2].map(|role| {
            let part = module.part(&whole, |output| (output % (outputs / heads) / key_width).min(2) == role);
            part.map(|part| part.then(activation.clone()))
        });
        let (projections, bands) = ([queries?, keys?, values?], self.repeats("area", 1)?);
        let attention = Attention { projections, position: self.one("pe")?, heads, bands };
        Ok(Block::Attention(Box::new(attention)).then(self.one("proj")?))
    }
}

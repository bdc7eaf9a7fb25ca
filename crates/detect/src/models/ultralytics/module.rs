//! A pickled module, and the settings of PyTorch's own layers.

use camouflage_graph::Sliding;

use super::block::Block;
use crate::checkpoint::Node;
use crate::kernel::Kernel;
use crate::weights::{BatchNorm, Weights};
use crate::{Error, Result};

/// A module of a tree that [`Node::arrays`] has walked, and so found to be finite.
pub(super) struct Module<'a> {
    pub node: Node<'a>,
    /// What its weights' names start with.
    pub name: String,
}

/// A convolution with its batch norm folded in.
pub(super) struct Folded {
    pub kernel: Kernel,
    pub sliding: Sliding,
    pub groups: usize,
}

impl<'a> Module<'a> {
    pub fn class(&self) -> &'a str {
        self.node.class().unwrap_or("plain data")
    }

    pub fn children(&self) -> impl Iterator<Item = Self> {
        self.node.children().map(|(key, node)| Self { node, name: self.member(key) })
    }

    pub fn find(&self, key: &str) -> Option<Self> {
        let (_, node) = self.node.children().find(|&(own, _)| own == key)?;
        Some(Self { node, name: self.member(key) })
    }

    pub fn child(&self, key: &str) -> Result<Self> {
        self.find(key).ok_or_else(|| self.unsupported(&format!("without a {key}")))
    }

    /// The full name of one of its children or weights.
    pub fn member(&self, key: &str) -> String {
        if self.name.is_empty() { key.to_owned() } else { format!("{}.{key}", self.name) }
    }

    /// A setting that is `usual` where older versions did not have it.
    pub fn count(&self, key: &str, usual: usize) -> Result<usize> {
        self.node.get(key).map_or(Ok(usual), Node::count)
    }

    /// A setting that is off where older versions did not have it.
    pub fn flag(&self, key: &str) -> Result<bool> {
        self.node.get(key).map_or(Ok(false), Node::flag)
    }

    /// A setting that is a list of counts.
    pub fn counts(&self, key: &str) -> Result<Vec<usize>> {
        self.node.at(key)?.list()?.into_iter().map(Node::count).collect()
    }

    /// A setting for rows and columns, which may be one number for both.
    fn pair(&self, key: &str) -> Result<[usize; 2]> {
        match self.counts(key).as_deref() {
            Ok(&[rows, columns]) => Ok([rows, columns]),
            _ => Ok([self.node.at(key)?.count()?; 2]),
        }
    }

    /// How a `Conv2d` or a `MaxPool2d` slides.
    pub fn sliding(&self) -> Result<Sliding> {
        let padding_mode = self.node.get("padding_mode").map_or(Ok("zeros"), Node::text)?;
        let plain = self.pair("dilation")? == [1; 2] && !self.flag("ceil_mode")? && padding_mode == "zeros";
        self.require(plain, "with a dilation, a ceil_mode or a padding_mode")?;
        let padding = self.pair("padding")?;
        Ok(Sliding { size: self.pair("kernel_size")?, stride: self.pair("stride")?, before: padding, after: padding })
    }

    /// A `BatchNorm2d`.
    pub fn norm(&self) -> Result<BatchNorm<'_>> {
        self.require(matches!(self.class(), "BatchNorm2d" | "SyncBatchNorm"), "as a normalisation")?;
        Ok(BatchNorm { name: &self.name, epsilon: self.node.at("eps")?.number()? as f32 })
    }

    /// A `Conv2d`, a `Conv` before its activation, or a `Conv2d` and its batch norm in a `Sequential`.
    /// A fused one has no batch norm left.
    pub fn folded(&self, weights: &mut Weights) -> Result<Folded> {
        let (inner, norm) = match self.class() {
            "Conv" | "DWConv" => (Some(self.child("conv")?), self.find("bn")),
            "Sequential" if self.children().count() == 2 => (Some(self.child("0")?), Some(self.child("1")?)),
            _ => (None, None),
        };
        let conv = inner.as_ref().unwrap_or(self);
        conv.require(conv.class() == "Conv2d", "as a convolution")?;
        let kernel = weights.kernel(&conv.name, norm.as_ref().map(Module::norm).transpose()?)?;
        Ok(Folded { kernel, sliding: conv.sliding()?, groups: conv.count("groups", 1)? })
    }

    /// The block for a convolution of this module.
    pub fn conv(&self, Folded { kernel, sliding, groups }: Folded) -> Result<Block> {
        let channels = kernel.dims[1].saturating_mul(groups);
        let convolution = kernel.convolution(channels).ok_or_else(|| self.misfit())?;
        Ok(Block::Conv(convolution, sliding))
    }

    /// The block for only some outputs of a convolution. It spares a slice of its result.
    pub fn part(&self, whole: &Folded, wanted: impl Fn(usize) -> bool) -> Result<Block> {
        self.require(whole.groups == 1, "with a grouped convolution")?;
        self.conv(Folded { kernel: whole.kernel.outputs(wanted).ok_or_else(|| self.misfit())?, ..*whole })
    }

    pub fn require(&self, met: bool, how: &str) -> Result<()> {
        if met { Ok(()) } else { Err(self.unsupported(how)) }
    }

    pub fn misfit(&self) -> Error {
        self.unsupported("with weights of these shapes")
    }

    /// Says that this module is not supported, and `how` it would have to be.
    pub fn unsupported(&self, how: &str) -> Error {
        let place = if self.name.is_empty() { "the top" } else { &self.name };
        self.node.error(format!(
            "the module {:.80} at {place} is not supported {how}: give a stock YOLOv3, v5, v7, v8, v9, v10, 11, 12 \
             or 26 that predicts upright boxes, or an ONNX export",
            self.class()
        ))
    }
}

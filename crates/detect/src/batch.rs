//! Several images in one pass of a network.

use std::collections::BTreeMap;

use camouflage_graph::{Network, Pass};
use candle_core::Tensor;

use crate::detector::image_size;
use crate::framing::Shape;
use crate::{Error, Predictions, Region, Request, Result, SIZES, Surroundings};

/// All that decides which graph an image needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub shape: Shape,
    /// How many of the first classes will be read, if not all.
    pub classes: Option<usize>,
    pub only_reported: bool,
    pub reduced_precision: bool,
}

/// Images of one kind.
pub(crate) struct Batch<'a> {
    pub kind: Kind,
    pub images: Vec<Tensor>,
    /// Holds the painted region of each.
    painted: Region,
    /// Those of the first image. They serve only if it stays alone.
    surroundings: Option<&'a Surroundings>,
}

impl<'a> Batch<'a> {
    /// Gives `predict` the requests of each kind together, and returns its results in their order.
    pub fn by_kind(
        requests: &[Request<'a>],
        predict: impl Fn(&Self) -> Result<Vec<Predictions>>,
    ) -> Result<Vec<Predictions>> {
        let mut batches = BTreeMap::new();
        for (place, &Request { ref image, painted, classes, only_reported, surroundings, reduced_precision, part }) in
            requests.iter().enumerate()
        {
            let classes = classes.and_then(|read| read.iter().max()?.checked_add(1));
            if let Some(side) =
                part.into_iter().flat_map(|part| part.size).find(|side| !(1..=*SIZES.end()).contains(side))
            {
                return Err(Error::Size(side));
            }
            let kind =
                Kind { shape: Shape { source: image_size(image)?, part }, classes, only_reported, reduced_precision };
            let empty = Self { kind, images: Vec::new(), painted: Region::EMPTY, surroundings };
            let (places, batch) = batches.entry(kind).or_insert((Vec::new(), empty));
            places.push(place);
            batch.images.push(image.clone());
            batch.painted = batch.painted.union(painted.unwrap_or(Region::ALL));
        }
        let mut placed = BTreeMap::new();
        for (places, batch) in batches.into_values() {
            placed.extend(places.into_iter().zip(predict(&batch)?));
        }
        Ok(placed.into_values().collect())
    }

    pub fn is_tracked(&self) -> bool {
        self.images.iter().any(Tensor::track_op)
    }

    /// All outputs for the first image, then all for the second, and so on. They are tracked if any image is.
    pub fn forward(&self, network: &Network) -> Result<Vec<Tensor>> {
        match &self.images[..] {
            [_] => Ok(network.forward_within(&self.images, &[self.painted], self.surroundings)?),
            _ if self.is_tracked() => Ok(self.record(network)?.attach(&self.images)?),
            _ => Ok(unstack(&network.forward(&[self.stacked()?], &[self.painted])?)?),
        }
    }

    /// A pass from the images to the outputs of [`Self::forward`].
    ///
    /// Autograd would not do for the stacking: it pads each image's gradient to the size of the whole batch.
    pub fn record(&self, network: &Network) -> Result<Pass> {
        if self.images.len() == 1 {
            return Ok(network.record_within(&self.images, &[self.painted], self.surroundings)?);
        }
        let mut pass = network.record(&[self.stacked()?], &[self.painted])?;
        let outputs = std::mem::take(&mut pass.outputs);
        let count = outputs.len();
        Ok(Pass::new(unstack(&outputs)?, move |gradients| {
            let of_output =
                |output: usize| stack(&Vec::from_iter(gradients.chunks(count).map(|own| own[output].as_ref())));
            Ok(unstack(&pass.backward(&(0..count).map(of_output).collect::<candle_core::Result<Vec<_>>>()?)?)?)
        }))
    }

    fn stacked(&self) -> Result<Tensor> {
        Ok(Tensor::stack(&Vec::from_iter(self.images.iter().map(Tensor::detach)), 0)?)
    }
}

/// The first row of each tensor, then the second of each, and so on.
fn unstack(tensors: &[Tensor]) -> candle_core::Result<Vec<Tensor>> {
    (0..tensors[0].dim(0)?).flat_map(|row| tensors.iter().map(move |tensor| tensor.get(row))).collect()
}

/// `None` stands for zeros.
fn stack(rows: &[Option<&Tensor>]) -> candle_core::Result<Option<Tensor>> {
    let Some(like) = rows.iter().flatten().next() else { return Ok(None) };
    let zeros = like.zeros_like()?;
    Tensor::stack(&Vec::from_iter(rows.iter().map(|row| row.unwrap_or(&zeros))), 0).map(Some)
}

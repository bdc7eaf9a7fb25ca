//! An ImageNet classifier, for methods that work on its attention instead of on a detector.

use camouflage_graph::Network;
use candle_core::{Device, Tensor};

use super::resnet::{ResNet, with_usual_names};
use crate::checkpoint::safetensors;
use crate::detector::image_size;
use crate::framing::{Fit, Framing};
use crate::hub::{Hub, Pinned};
use crate::networks::Networks;
use crate::source::sha256;
use crate::weights::{Constant, Weights};
use crate::{Download, Error, Executor, Region, Result};

const WEIGHTS: (&str, &str) = ("model.safetensors", "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e");
const RESNET_50: Pinned =
    Pinned { repository: "microsoft/resnet-50", commit: "34c2154c194f829b11125337b98c8f5f9965ff19", files: &[WEIGHTS] };
const BODY: ResNet = ResNet::at("resnet");
const SIZE: usize = 224;

/// `microsoft/resnet-50`, which sees each image stretched to 224x224 pixels.
pub struct Classifier {
    /// From an image to the last stage's features.
    networks: Networks<[usize; 2], Network>,
    /// The last layer's weights, (classes, channels), less their mean over the classes.
    head: Tensor,
}

impl Classifier {
    /// Loads the weights from Hugging Face's shared cache, into which it first downloads them (100 MB) if need be.
    pub fn resnet_50(executor: &Executor, on_download: &mut dyn FnMut(Download)) -> Result<Self> {
        let path = Hub::from_env().pinned(&RESNET_50, on_download)?.join(WEIGHTS.0);
        let bytes = std::fs::read(&path).map_err(Error::io(&path))?;
        if sha256(&bytes) != WEIGHTS.1 {
            return Err(Error::damaged_cache(&path));
        }
        let mut weights = Weights::new(&path, with_usual_names(safetensors::read(&path, &bytes)?, BODY.prefix));
        let Constant { dims, values } = weights.constant("classifier.1.weight")?;
        let head = Tensor::from_slice(&values, dims, &Device::Cpu)?;
        // These weights put the mean logit near -10, which the softmax ignores but which would leave most maps empty.
        let head = head.broadcast_sub(&head.mean_keepdim(0)?)?;
        Ok(Self { networks: Networks::new(weights, executor, 8), head })
    }

    /// The (7, 7) Grad-CAM (Selvaraju et al. 2017) at the last stage, of an ImageNet class's logit less the mean
    /// logit. It is differentiable back to the (height, width, 3) image, in the `painted` region if one is given.
    pub fn grad_cam(&self, image: &Tensor, class: usize, painted: Option<Region>) -> Result<Tensor> {
        let source = image_size(image)?;
        let network = self.networks.get(source, false, |layers| {
            let framing = Framing { antialias: true, ..Framing::imagenet(SIZE, Fit::Stretch) };
            let image = framing.input(&mut layers.graph, framing.place(source))?;
            let [.., features] = BODY.stages(layers, image)?;
            layers.finish(&[features])
        })?;
        let features = network.forward(std::slice::from_ref(image), &[painted.unwrap_or(Region::ALL)])?.remove(0);
        let (rows, columns, _) = features.dims3()?;

        // A logit is linear in the features' mean, so its gradient is the class's weights over the number of cells.
        let slopes = (self.head.get(class)?.to_device(features.device())? / (rows * columns) as f64)?;
        Ok(features.broadcast_mul(&slopes)?.sum(2)?.relu()?)
    }
}

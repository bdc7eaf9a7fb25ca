//! Single functions, on inputs that the script made.

use anyhow::{Context, Result};
use camouflage_graph::{Filter, Graph, Network, Region, Sliding};
use camouflage_metrics::{CocoAp, Detection, LabelledImage, PixelBox, Target, coco_ap};
use camouflage_voronoi::Softmin;
use candle_core::{Device, Tensor, Var};

use crate::stopwatch::Stopwatch;

/// `x` times the transpose of `weights`, as a network's linear layer.
pub fn gemm(watch: &Stopwatch) -> Result<()> {
    let [x, weights] = watch.inputs(["x", "weights"])?;
    let (outputs, inputs) = weights.dims2()?;
    let filter = Filter::dense([outputs, inputs, 1, 1], weights.flatten_all()?.to_vec1()?)?;
    let mut graph = Graph::new();
    let input = graph.input(x.dims())?;
    let product = graph.conv(input, &filter, Sliding::POINT)?;
    let network = Network::new(graph, &[product], &watch.executor)?;
    watch.repeat(|| Ok(vec![("product".into(), network.forward(std::slice::from_ref(&x), &[Region::ALL])?.remove(0))]))
}

/// The picture at the paper's temperature, and the gradient of its sum, the loss that adds the least work of its own.
pub fn voronoi(watch: &Stopwatch, side: usize) -> Result<()> {
    let [seeds, colours] = watch.inputs(["seeds", "colours"])?;
    let (seeds, softmin) = (Var::from_tensor(&seeds)?, Softmin { width: side, height: side, ..Softmin::default() });
    watch.repeat(|| {
        let picture = softmin.render(&seeds, &colours)?;
        let gradient = picture.sum_all()?.backward()?.remove(&seeds).context("the seeds have no gradient")?;
        Ok(vec![("picture".into(), picture), ("gradient".into(), gradient)])
    })
}

/// Each input's rows are an image, a class, COCO's box, and a target's `iscrowd` or a detection's score.
pub fn average_precision(watch: &Stopwatch, images: usize) -> Result<()> {
    let [targets, detections] = watch.inputs(["targets", "detections"])?;
    let targets = by_image(&targets, images, |class, bounds, crowd| Target { class, bounds, crowd: crowd > 0.0 })?;
    let detections = by_image(&detections, images, |class, bounds, score| Detection { class, score, bounds })?;
    let pairs = targets.iter().zip(&detections);
    let images: Vec<_> = pairs.map(|(targets, detections)| LabelledImage { targets, detections }).collect();
    watch.repeat(|| {
        let CocoAp { ap, ap50 } = coco_ap(&images).context("no image holds an object")?;
        Ok(vec![("ap".into(), Tensor::new(&[ap, ap50], &Device::Cpu)?)])
    })
}

fn by_image<T: Clone>(rows: &Tensor, images: usize, item: impl Fn(usize, PixelBox, f32) -> T) -> Result<Vec<Vec<T>>> {
    let mut lists = vec![Vec::new(); images];
    for &[image, class, x, y, width, height, last] in rows.flatten_all()?.to_vec1::<f32>()?.as_chunks().0 {
        lists[image as usize].push(item(class as usize, PixelBox::from_coco([x, y, width, height]), last));
    }
    Ok(lists)
}

use std::collections::HashMap;

use candle_core::{Device, IndexOp, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::checkpoint::Array;
use crate::models::torchvision;

const WIDTH: usize = 4;
const CLASSES: usize = 91;

/// A tiny model whose proposals are its anchors, so that they stand still as the gradient takes them to.
/// Large biases keep every ReLU open, which leaves finite differences few kinks to cross.
fn weights() -> Arrays {
    let (mut random, mut arrays) = (ChaCha8Rng::seed_from_u64(0), Arrays::new());
    let mut layer = |name: &str, dims: &[usize], gain: f32, bias: f32| {
        let reach = gain / (dims[1..].iter().product::<usize>() as f32).sqrt();
        let values = (0..dims.iter().product()).map(|_| reach * random.random_range(-1.0..1.0)).collect();
        arrays.insert(format!("{name}.weight"), Array { dims: dims.to_vec(), values });
        arrays.insert(format!("{name}.bias"), Array { dims: vec![dims[0]], values: vec![bias; dims[0]] });
    };
    let mut norms = vec!["backbone.body.bn1".to_owned()];
    layer("backbone.body.conv1", &[WIDTH, 3, 3, 3], 1.0, 2.0);
    for stage in 0..4 {
        let block = format!("backbone.body.layer{}.0", stage + 1);
        for [conv, norm] in [["conv1", "bn1"], ["conv2", "bn2"], ["conv3", "bn3"], ["downsample.0", "downsample.1"]] {
            layer(&format!("{block}.{conv}"), &[WIDTH, WIDTH], 1.0, 2.0);
            norms.push(format!("{block}.{norm}"));
        }
        layer(&format!("backbone.fpn.inner_blocks.{stage}"), &[WIDTH, WIDTH], 1.0, 0.0);
        layer(&format!("backbone.fpn.layer_blocks.{stage}"), &[WIDTH, WIDTH, 3, 3], 2.0, 0.0);
    }
    layer("rpn.head.conv", &[WIDTH, WIDTH, 3, 3], 2.0, 4.0);
    layer("rpn.head.cls_logits", &[3, WIDTH], 2.0, 0.0);
    layer("rpn.head.bbox_pred", &[12, WIDTH], 0.0, 0.0);
    layer("roi_heads.box_head.fc6", &[8, WIDTH * BINS * BINS], 2.0, 4.0);
    layer("roi_heads.box_head.fc7", &[8, 8], 1.0, 4.0);
    layer("roi_heads.box_predictor.cls_score", &[CLASSES, 8], 1.0, 0.0);
    layer("roi_heads.box_predictor.bbox_pred", &[4 * CLASSES, 8], 2.0, 0.0);
    for norm in norms {
        for (part, value) in [("weight", 1.0), ("bias", 0.0), ("running_mean", 0.0), ("running_var", 1.0)] {
            arrays.insert(format!("{norm}.{part}"), Array { dims: vec![WIDTH], values: vec![value; WIDTH] });
        }
    }
    arrays
}

fn detector(arrays: Arrays) -> Result<Box<dyn Detector>> {
    Ok(torchvision::load(&Source::default(), arrays, &Options::with_size(160))?.detector)
}

/// Noise at the network's own size: enlarged, it would be smooth, and the max pool full of near ties.
fn picture() -> Tensor {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    Tensor::from_iter((0..120 * 160 * 3).map(|_| random.random::<f32>()), &Device::Cpu)
        .unwrap()
        .reshape((120, 160, 3))
        .unwrap()
}

fn total(tensor: &Tensor) -> f32 {
    tensor.sum_all().unwrap().to_scalar().unwrap()
}

/// The gradient is linear in the loss, however many regions that reads and so whichever head runs.
#[test]
fn many_regions_send_back_the_sum_of_what_each_does() -> Result<()> {
    let (detector, image) = (detector(weights())?, Var::from_tensor(&picture())?);
    let predictions = detector.predict(&image, None)?;
    let losses = predictions.log_odds.i((.., 3))?.add(&predictions.boxes.sum(1)?)?.narrow(0, 0, 140)?;
    let gradient = |loss: Tensor| Ok(loss.sum_all()?.backward()?.remove(&image).unwrap());
    let parts = losses.chunk(14, 0)?.into_iter().map(gradient).collect::<Result<Vec<_>>>()?;
    let (whole, summed) = (gradient(losses)?, Tensor::stack(&parts, 0)?.sum(0)?);
    assert!(total(&(&whole - summed)?.sqr()?) < 1e-8 * total(&whole.sqr()?));
    Ok(())
}

#[test]
fn each_output_has_the_gradient_of_finite_differences() -> Result<()> {
    // A step changes the proposals' order, so each is known by its box without the head's offsets.
    let mut plain = weights();
    plain.get_mut("roi_heads.box_predictor.bbox_pred.weight").unwrap().values.fill(0.0);
    let (plain, detector) = (detector(plain)?, detector(weights())?);
    let rows = |image: &Tensor| -> Result<HashMap<_, _>> {
        let boxes = plain.predict(image, None)?.pixel_boxes()?;
        Ok(boxes.iter().map(|bounds| bounds.to_coco().map(f32::to_bits)).zip(0..).collect())
    };
    let outputs = |image: &Tensor, row: usize| -> Result<[Tensor; 4]> {
        let Predictions { log_odds, boxes, class_boxes, objectness, .. } = detector.predict(image, None)?;
        let weigh = |corners: Tensor| corners.mul(&Tensor::new(&[1f32, -2.0, 3.0, 4.0], &Device::Cpu)?)?.sum_all();
        let (class_box, objectness) = (class_boxes.unwrap().i((row, 7))?, objectness.unwrap().i((row, 0))?);
        Ok([log_odds.i((row, 5))?, weigh(boxes.i(row)?)?, weigh(class_box)?, objectness])
    };

    let image = Var::from_tensor(&picture())?;
    let mut by_size = Vec::from_iter(rows(&image)?);
    by_size.retain(|&(_, row)| row < 100);
    by_size.sort_by_key(|&([_, _, width, height], row)| (width.min(height), row));
    for (proposal, row) in [by_size[0], by_size[by_size.len() - 1]] {
        for (index, output) in outputs(&image, row)?.iter().enumerate() {
            let gradient = output.backward()?.remove(&image).unwrap().detach();
            let length = f64::from(total(&gradient.sqr()?).sqrt());
            let at = |step: f64| -> Result<f64> {
                let moved = (image.detach() + (&gradient * (step / length))?)?;
                Ok(total(&outputs(&moved, rows(&moved)?[&proposal])?[index]).into())
            };
            let slope = (at(0.05)? - at(-0.05)?) / 0.1;
            assert!((slope - length).abs() < 0.03 * length, "output {index} of row {row}: {slope}, not {length}");
        }
    }
    Ok(())
}

#[test]
fn a_prediction_has_the_box_of_its_best_class() -> Result<()> {
    let Predictions { log_odds, boxes, class_boxes, .. } = detector(weights())?.predict(&picture(), None)?;
    let (boxes, class_boxes) = (boxes.to_vec2::<f32>()?, class_boxes.unwrap().to_vec3::<f32>()?);
    for (row, best) in log_odds.argmax(1)?.to_vec1::<u32>()?.into_iter().enumerate() {
        assert_eq!(boxes[row], class_boxes[row][best as usize]);
    }
    Ok(())
}

#[test]
fn an_image_without_proposals_has_no_detections() -> Result<()> {
    let mut arrays = weights();
    // Every proposal lies far outside the image.
    arrays.get_mut("rpn.head.bbox_pred.bias").unwrap().values.chunks_mut(4).for_each(|offsets| offsets[0] = 100.0);
    assert_eq!(detector(arrays)?.detect(&picture(), 0.0)?, []);
    Ok(())
}

#[test]
fn a_strange_weight_is_an_error_that_names_it() {
    let strange = Array { dims: vec![1, 1], values: vec![1.0] };
    for name in ["roi_heads.box_head.fc6", "rpn.head.conv", "roi_heads.box_head.fc8"] {
        let mut arrays = weights();
        arrays.insert(format!("{name}.weight"), strange.clone());
        let message = detector(arrays).err().unwrap().to_string();
        assert!(message.contains(name), "{message}");
    }
    let mut second_version = weights();
    second_version.insert("rpn.head.conv.1.0.weight".into(), strange);
    assert!(detector(second_version).err().unwrap().to_string().contains("fasterrcnn_resnet50_fpn_v2"));
}

//! Files as exporters write them. Each must give what the plain file gives.

use super::*;

const USAGE: &str = "resize = 'letterbox'\nchannels = 'rgb'\nwhite = 1\nmean = [0, 0, 0]\nstd = [1, 1, 1]\n";
/// The predictions of [`detector`].
const ROWS: i64 = 81;

fn outputs(loaded: crate::Result<Recognised>) -> Outcome<Vec<f32>> {
    let predictions = loaded?.detector.predict(&picture(), None)?;
    Ok(candle_core::Tensor::cat(&[predictions.log_odds, predictions.boxes], 1)?.flatten_all()?.to_vec1()?)
}

#[track_caller]
fn assert_like(loaded: crate::Result<Recognised>, plain: crate::Result<Recognised>) {
    let (found, expected) = (outputs(loaded).unwrap(), outputs(plain).unwrap());
    assert!(found.len() == expected.len() && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-3));
}

/// Adds nodes, and makes these values the outputs.
fn ending(mut model: ModelProto, nodes: Vec<NodeProto>, outputs: &[&str]) -> ModelProto {
    let graph = model.graph.as_mut().unwrap();
    graph.node.extend(nodes);
    graph.output = outputs.iter().map(|&name| ValueInfoProto { name: Some(name.into()), r#type: None }).collect();
    model
}

/// With `corners` as `[rows, 4]` and `by_row` as `[rows, 2]`, on a grid that covers the image.
fn with_tables() -> ModelProto {
    edited(|graph| {
        let edge =
            |place: i64| [place / 4 % 9, place / 36][place as usize % 2] as f32 * 3.0 + (place % 4 / 2 * 6) as f32;
        graph.initializer.extend([
            floats("anchors", &[ROWS, 4], edge),
            floats("side", &[], |_| SIDE as f32),
            floats("half", &[], |_| 0.5),
            floats("iou", &[1], |_| 0.3),
        ]);
        graph.node.extend([
            node("Transpose", &["shares"], "turned", &[("perm", &[0, 2, 1])]),
            node("Squeeze", &["turned", "zero"], "offsets", &[]),
            node("Add", &["offsets", "anchors"], "corners", &[]),
            node("Transpose", &["scores"], "turned_scores", &[("perm", &[0, 2, 1])]),
            node("Squeeze", &["turned_scores", "zero"], "by_row", &[]),
        ]);
    })
}

fn general(model: ModelProto, keys: &str) -> crate::Result<Recognised> {
    let metadata_props = model.metadata_props[2..].to_vec();
    open(&ModelProto { metadata_props, ..model }, &format!("{USAGE}{keys}"))
}

fn plain_general() -> crate::Result<Recognised> {
    let keys =
        "layout = 'general'\nboxes = 'xyxy'\nunits = 'pixels'\nbackground = 'none'\nmax_iou = 0.3\nevery_class = false";
    general(ending(with_tables(), Vec::new(), &["by_row", "corners"]), keys)
}

#[test]
fn nodes_may_come_in_any_order_but_not_in_a_circle() {
    let shuffled = edited(|graph| graph.node.shuffle(&mut ChaCha8Rng::seed_from_u64(0)));
    assert_like(open(&shuffled, ""), open(&detector(0.0), ""));
    assert_refused(open(&edited(|graph| graph.node[1].input[0] = "gated".into()), ""), "in a circle");
}

#[test]
fn weights_may_lie_in_a_second_file_beside_it() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let save = |location: &str| -> Outcome<_> {
        let mut bytes = vec![7; 5];
        let model = edited(|graph| {
            for tensor in graph.initializer.iter_mut().filter(|tensor| tensor.raw_data.is_some()) {
                let own = tensor.raw_data.take().unwrap().into_inner();
                let keys = [
                    ("location", location.into()),
                    ("offset", bytes.len().to_string()),
                    ("length", own.len().to_string()),
                ];
                let entry =
                    |(key, value): (&str, String)| StringStringEntryProto { key: Some(key.into()), value: Some(value) };
                (tensor.external_data, tensor.data_location) = (keys.map(entry).into(), Some(DataLocation::EXTERNAL));
                bytes.extend(own);
            }
        });
        std::fs::write(folder.path().join("model.onnx"), model.write_buf()?)?;
        Ok(bytes)
    };
    let (path, data) = (folder.path().join("model.onnx"), folder.path().join("model.onnx.data"));
    let load = || crate::load(path.to_str().unwrap(), &Options::default(), &mut |_| ());

    let bytes = save("model.onnx.data")?;
    assert_refused(load(), "\"model.onnx.data\", which is missing");
    std::fs::write(&data, &bytes[..bytes.len() - 1])?;
    assert_refused(load(), "too short");
    std::fs::write(&data, &bytes)?;
    let loaded = load()?;
    assert_eq!(loaded.companions[0].path, data);
    let plain = open(&detector(0.0), "")?.detector.predict(&picture(), None)?;
    assert_eq!(loaded.detector.predict(&picture(), None)?.pixel_boxes()?, plain.pixel_boxes()?);
    for outside in ["../model.onnx.data", data.to_str().unwrap()] {
        save(outside)?;
        assert_refused(load(), "outside its folder");
    }
    Ok(())
}

#[test]
fn an_image_may_come_without_a_batch() {
    let bare = edited(|graph| {
        graph.input[0].r#type.as_mut().and_then(|it| it.tensor_type.as_mut()?.shape.as_mut()).unwrap().dim.remove(0);
        graph.input[0].name = Some("bare".into());
        graph.node.push(node("Unsqueeze", &["bare", "zero"], "image", &[]));
    });
    assert_like(open(&bare, ""), open(&detector(0.0), ""));
}

#[test]
fn a_file_for_a_batch_runs_on_one_image() {
    let for_three = |edit: fn(&mut GraphProto)| {
        edited(|graph| {
            let image = graph.input[0].r#type.as_mut().and_then(|it| it.tensor_type.as_mut()?.shape.as_mut());
            image.unwrap().dim[0].dim_value = Some(3);
            edit(graph);
        })
    };
    let baked = |graph: &mut GraphProto| {
        graph.initializer.extend([integers("fixed", &[3, 6, -1]), floats("zeros", &[3, 6, 1], |_| 0.0)]);
        graph.node[13] = node("Reshape", &["map", "fixed"], "bare", &[]);
        graph.node.push(node("Add", &["bare", "zeros"], "shifted", &[]));
        graph.node.push(node("Identity", &["shifted"], "tokens", &[]));
    };
    assert_like(open(&for_three(|_| ()), ""), open(&detector(0.0), ""));
    assert_like(open(&for_three(baked), ""), open(&detector(0.0), ""));
    let over_images =
        |graph: &mut GraphProto| graph.node[8] = node("ReduceMean", &["padded"], "mean", &[("axes", &[0])]);
    assert_refused(open(&for_three(over_images), ""), "mixes the 3 images of its batch");
}

#[test]
fn the_predictions_are_found_before_an_nms_even_if_it_decodes_them() -> Outcome<()> {
    let nodes = vec![
        node("ReduceMax", &["by_row"], "best", &[("axes", &[1]), ("keepdims", &[0])]),
        node("Greater", &["best", "half"], "passes", &[]),
        node("NonZero", &["passes"], "places", &[]),
        node("Squeeze", &["places", "zero"], "kept", &[]),
        node("Gather", &["offsets", "kept"], "some_offsets", &[]),
        node("Gather", &["anchors", "kept"], "some_anchors", &[]),
        node("Add", &["some_offsets", "some_anchors"], "some_boxes", &[]),
        node("Gather", &["best", "kept"], "some_scores", &[]),
        node("NonMaxSuppression", &["some_boxes", "some_scores", "end", "iou"], "last", &[]),
        node("Gather", &["some_boxes", "last"], "final_boxes", &[]),
        node("Gather", &["some_scores", "last"], "final_scores", &[]),
    ];
    let model = || ending(with_tables(), nodes.clone(), &["final_scores", "final_boxes"]);
    assert_like(general(model(), ""), plain_general());
    // Ultralytics' metadata says all the rest.
    let [found, expected] =
        [open(&model(), "")?, plain_general()?].map(|it| it.detector.detect(&picture(), 0.01).unwrap());
    assert!(found.len() == expected.len() && (2..ROWS as usize).contains(&found.len()));
    assert_refused(
        open(&model(), "layout = 'yolov8'"),
        "NonMaxSuppression, NonZero. They select among the predictions",
    );
    Ok(())
}

#[test]
fn the_scores_are_those_that_a_selection_gives_out() -> Outcome<()> {
    let top = |key: &str, last: NodeProto| {
        let nodes = vec![
            node("Transpose", &["logits"], "turned_logits", &[("perm", &[0, 2, 1])]),
            node("ReduceMax", &[key], "best", &[("axes", &[-1]), ("keepdims", &[0])]),
            node("Reshape", &["best", "rest"], "flat_best", &[]),
            NodeProto { output: vec!["some".into(), "kept".into()], ..node("TopK", &["flat_best", "four"], "", &[]) },
            node("Gather", &["corners", "kept"], "final_boxes", &[]),
            last,
        ];
        general(ending(with_tables(), nodes, &["final_boxes", "final_scores"]), "")
    };
    let squashed = || top("turned_logits", node("Sigmoid", &["some"], "final_scores", &[]));
    assert_like(squashed(), plain_general());
    assert_eq!(squashed()?.detector.detect(&picture(), 0.0)?.len(), ROWS as usize, "each has only its best class");
    assert_refused(
        top("by_row", node("Mul", &["some", "half"], "final_scores", &[])),
        "changes their scores after that",
    );
    Ok(())
}

#[test]
fn scores_that_contradict_their_description_are_refused() {
    let with = |bias, scores: &str, declared: &str| {
        let mut model = detector(bias);
        model.graph.as_mut().unwrap().node.last_mut().unwrap().input[1] = scores.into();
        open(&model, &format!("layout = 'yolov8'\nscores = '{declared}'"))
    };
    assert!(with(-5.0, "logits", "logits").is_ok() && with(-5.0, "scores", "probabilities").is_ok());
    assert_refused(with(-5.0, "logits", "probabilities"), "are not between 0 and 1");
    assert_refused(with(-5.0, "scores", "logits"), "all between 0 and 1");
}

#[test]
fn the_general_layout_takes_each_coding_and_refuses_one_that_its_boxes_contradict() {
    let coded = |matrix: [[f32; 4]; 4], units: &str| {
        let mut model = with_tables();
        model
            .graph
            .as_mut()
            .unwrap()
            .initializer
            .push(floats("coding", &[4, 4], |at| matrix[at as usize % 4][at as usize / 4]));
        let nodes = vec![
            node("MatMul", &["corners", "coding"], "pixels", &[]),
            node("Div", &["pixels", "side"], "fractions", &[]),
            node("Concat", &["by_row", "by_row"], "twice", &[("axis", &[1])]),
            node("Slice", &["twice", "one", "four", "one"], "padded_scores", &[]),
        ];
        ending(model, nodes, &[units, "padded_scores"])
    };
    let keys = |boxes, units| {
        format!("layout = 'general'\nboxes = '{boxes}'\nunits = '{units}'\nbackground = 'first'\nmax_iou = 1")
    };
    let [left, top, right, bottom] = [0, 1, 2, 3].map(|own| [0, 1, 2, 3].map(|place| f32::from(place == own)));
    let (width, height) = ([-1.0, 0.0, 1.0, 0.0], [0.0, -1.0, 0.0, 1.0]);
    let (corners, centred) = ([left, top, right, bottom], [[0.5, 0.0, 0.5, 0.0], [0.0, 0.5, 0.0, 0.5], width, height]);
    let formats = [
        ("xyxy", corners),
        ("yxyx", [top, left, bottom, right]),
        ("cxcywh", centred),
        ("xywh", [left, top, width, height]),
    ];
    for (boxes, matrix) in formats {
        for (units, other) in [("pixels", "fractions"), ("fractions", "pixels")] {
            assert_like(general(coded(matrix, units), &keys(boxes, units)), plain_general());
            assert_refused(general(coded(matrix, units), &keys(boxes, other)), &format!("give units = \"{units}\""));
        }
    }
    assert_refused(general(coded(centred, "pixels"), &keys("xyxy", "pixels")), "end before they begin");
    assert_refused(general(coded(corners, "pixels"), &keys("cxcywh", "pixels")), "its boxes are corners");
    let twice_squashed = keys("xyxy", "pixels") + "\nscores = 'logits'";
    assert_refused(general(coded(corners, "pixels"), &twice_squashed), "comes from a Sigmoid");
    assert_refused(general(coded(corners, "pixels"), "layout = 'general'"), "(boxes, units, background, max_iou)");
}

#[test]
fn an_open_size_is_taken_from_the_metadata_and_need_not_be_square() -> Outcome<()> {
    let mut model = edited(|graph| {
        let image = graph.input[0].r#type.as_mut().and_then(|it| it.tensor_type.as_mut()?.shape.as_mut());
        image.unwrap().dim[2..].iter_mut().for_each(|side| side.dim_value = None);
    });
    assert_refused(open(&model, ""), "does not fix the size");
    model.metadata_props.push(StringStringEntryProto { key: Some("imgsz".into()), value: Some("[32, 64]".into()) });
    let loaded = open(&model, "")?;
    assert_eq!(loaded.framing.frame, [32, 64]);
    assert_eq!(loaded.detector.predict(&picture(), None)?.boxes.dims(), [9 * 17, 4]);
    Ok(())
}

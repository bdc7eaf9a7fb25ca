use std::fs;

use candle_core::{DType, Device, Tensor};

use crate::mutation::mutations;
use crate::{Loaded, Options, Result, load, saliency};

const CFG: &str = "[net]\nwidth=64\nheight=32\nchannels=3\nmomentum=0.9\n
[convolutional]\nbatch_normalize=1\nfilters=4\nsize=3\nstride=2\npad=1\nactivation=mish\n
[maxpool]\nsize=2\nstride=16\n[upsample]\nstride=1\n[shortcut]\nfrom=-2\n[route]\nlayers=-1, 1\ngroups=2\ngroup_id=1\n
[convolutional]\nfilters=85\nactivation=linear\n
[yolo]\nmask=1\nanchors=10,14, 20,8\nclasses=80\nnum=2\njitter=.3\n";
const NUMBERS: usize = 4 * (4 + 27) + 85 * (1 + 4);

/// Zeros, after the header of version 0.2.
fn weights(numbers: usize) -> Vec<u8> {
    [&[0, 0, 0, 0, 2][..], &vec![0; 15 + 4 * numbers]].concat()
}

fn open(name: &str, cfg: impl AsRef<[u8]>, weights: &[u8], options: &Options) -> Result<Loaded> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("m.cfg"), cfg).unwrap();
    fs::write(folder.path().join("m.weights"), weights).unwrap();
    load(folder.path().join(name).to_str().unwrap(), options, &mut |_| ())
}

fn refusal(cfg: &str, weights: &[u8]) -> String {
    open("m.cfg", cfg, weights, &Options::default()).err().expect("it was accepted").to_string()
}

#[test]
fn zero_weights_give_the_anchor_in_the_middle_of_each_cell() {
    let windows = format!("\u{feff}# A comment\r\n{}", CFG.replace('=', " = ").replace('\n', " # more\r\n"));
    let old = [&[0, 0, 0, 0, 1][..], &vec![0; 11 + 4 * NUMBERS]].concat();
    for (name, cfg, weights) in [("m.cfg", CFG, weights(NUMBERS)), ("m.weights", &windows, old)] {
        let loaded = open(name, cfg, &weights, &Options::default()).unwrap();
        assert_eq!((loaded.parameters, &*loaded.input), (NUMBERS, "stretched to 64x32; RGB from 0 to 1"));
        assert_eq!(loaded.detector.class_index("airplane").unwrap(), 4);
        let image = Tensor::zeros((64, 64, 3), DType::F32, &Device::Cpu).unwrap();
        let boxes = loaded.detector.predict(&image, None).unwrap().boxes.to_vec2::<f32>().unwrap();
        assert_eq!(boxes, [[6.0, 24.0, 26.0, 40.0], [38.0, 24.0, 58.0, 40.0]]);
    }
}

#[test]
fn a_size_keeps_the_proportions_and_whole_cells() {
    let loaded = open("m.cfg", CFG, &weights(NUMBERS), &Options::with_size(300)).unwrap();
    assert!(loaded.input.starts_with("stretched to 320x160"), "{}", loaded.input);
}

#[test]
fn what_would_change_the_result_is_named() {
    for (old, new, expected) in [
        ("[maxpool]", "[region]", "[region] on line 15: this layer is not supported"),
        ("pad=1", "pad=1\ndilation=2", "[convolutional] on line 7: the option dilation=2 is not supported"),
        ("num=2", "num=2\nnew_coords=1", "new_coords=1"),
        ("num=2", "num=2\nnms_kind=diounms", "nms_kind=diounms"),
        ("mish", "selu", "activation=selu"),
        ("size=3", "size=3\nsize=5", "size is given twice"),
        ("size=3", "size=three", "size must be one number from 1 to 64"),
        ("size=3", "size 3", "line 10 is neither"),
        ("from=-2", "from=3", "from must name some of the 3 layers before it"),
        ("from=-2", "from=0", "[shortcut] on line 20"),
        ("mask=1", "mask=2", "anchors must give"),
        ("classes=80", "classes=3", "need 8 filters, not 85"),
        ("channels=3", "channels=1", "channels=3"),
        ("stride=1\n", "stride=64\n", "far larger than the 64x32 input"),
        ("width=64", "width=80", "has other proportions"),
        ("jitter=.3", "[maxpool]", "reading the output of a [yolo]"),
        ("[net]", "[metadata]", "does not start with [net]"),
    ] {
        let message = refusal(&CFG.replace(old, new), &weights(NUMBERS));
        assert!(message.contains("m.cfg: ") && message.contains(expected), "{new}: {message}");
    }
}

#[test]
fn the_weights_must_fill_the_layers_exactly() {
    assert!(refusal(CFG, &weights(NUMBERS - 1)).contains("it is cut short"));
    assert!(refusal(CFG, &weights(NUMBERS + 1)).contains("it is another cfg's"));
    assert!(refusal(&CFG.replace("filters=4", "filters=16384"), &weights(NUMBERS)).contains("it is cut short"));
    let mut diverged = weights(NUMBERS);
    diverged[100..104].copy_from_slice(&f32::NAN.to_le_bytes());
    assert!(refusal(CFG, &diverged).contains("not finite"));
}

#[test]
fn damage_never_panics() {
    let image = Tensor::ones((9, 9, 3), DType::F32, &Device::Cpu).unwrap();
    let opened = mutations(CFG.as_bytes(), 3000).map(|cfg| open("m.cfg", cfg, &weights(NUMBERS), &Options::default()));
    let ran = opened.flatten().filter(|loaded| saliency(loaded.detector.as_ref(), &image, "car").is_ok()).count();
    assert!(ran > 20, "only {ran} were readable");
}

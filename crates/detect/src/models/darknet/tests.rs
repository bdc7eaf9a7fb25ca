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

/// Zeros, after the header of AlexeyAB's version 0.2.5.
fn weights(numbers: usize) -> Vec<u8> {
    [&[0, 0, 0, 0, 2, 0, 0, 0, 5][..], &vec![0; 11 + 4 * numbers]].concat()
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
    let windows = format!(
        "\u{feff}# A comment\r\n{}",
        CFG.replace("momentum=0.9", "letter_box=0").replace('=', " = ").replace('\n', " # more\r\n")
    );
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
fn the_darknet_that_saved_the_weights_decides_the_fit_unless_the_cfg_does() {
    let legacy = Options { legacy: true, ..Options::default() };
    for (revision, setting, options, is_letterboxed) in [
        (0, "", &Options::default(), true),
        (0, "", &legacy, false),
        (0, "letter_box=0", &Options::default(), false),
        (5, "", &Options::default(), false),
        (5, "letter_box=1", &Options::default(), true),
    ] {
        let mut weights = weights(NUMBERS);
        weights[8] = revision;
        let input = open("m.cfg", CFG.replace("momentum=0.9", setting), &weights, options).unwrap().input;
        assert_eq!(input.contains("padded all round"), is_letterboxed, "{revision} {setting}: {input}");
    }
}

#[test]
fn the_distance_between_centres_saves_a_box_from_suppression() {
    // Two boxes of 104x8 lie 32 apart. Their IoU is 0.53, and the penalty is 0.055 to the power of beta.
    let (cfg, image) = (CFG.replace("20,8", "104,8"), Tensor::zeros((32, 64, 3), DType::F32, &Device::Cpu).unwrap());
    let legacy = Options { legacy: true, ..Options::default() };
    for (setting, options, boxes) in [
        ("", &Options::default(), 1),
        ("nms_kind=greedynms\nbeta_nms=1", &Options::default(), 2),
        ("nms_kind=greedynms", &legacy, 1),
        ("nms_kind=diounms\nbeta_nms=0.8", &Options::default(), 2),
        ("nms_kind=diounms\nbeta_nms=1", &Options::default(), 1),
    ] {
        let detector = open("m.cfg", cfg.clone() + setting, &weights(NUMBERS), options).unwrap().detector;
        assert_eq!(detector.detect(&image, 0.2).unwrap().len(), 80 * boxes, "{setting}");
    }
}

#[test]
fn a_region_has_its_anchors_in_cells_and_a_lone_class_needs_no_name() {
    let cfg = "[net]\nwidth=32\nheight=32\n[conv]\nfilters=6\nstride=32\nactivation=linear
        [region]\nanchors=0.5,0.25\nclasses=1\nsoftmax=1\nthresh=.6";
    let detector = open("m.cfg", cfg, &weights(6 * 4), &Options::default()).unwrap().detector;
    let found = detector.detect(&Tensor::zeros((32, 32, 3), DType::F32, &Device::Cpu).unwrap(), 0.1).unwrap();
    assert_eq!((detector.classes(), found[0].bounds.to_coco()), (&["object".into()][..], [8.0, 12.0, 16.0, 8.0]));
    assert!((found[0].score - 0.5).abs() < 1e-6);
}

#[test]
fn what_would_change_the_result_is_named() {
    for (old, new, expected) in [
        ("[maxpool]", "[avgpool]", "[avgpool] on line 15: this layer is not supported"),
        ("[upsample]\nstride=1", "[reorg]\nstride=4", "4 channels are too many, or no multiple of 16"),
        ("[upsample]\nstride=1", "[reorg]\nreverse=1", "reverse=1"),
        ("[yolo]", "[region]\ntree=9k.tree", "tree of classes"),
        ("pad=1", "pad=1\ndilation=2", "[convolutional] on line 7: the option dilation=2 is not supported"),
        ("num=2", "num=2\nnew_coords=1", "new_coords=1"),
        ("num=2", "num=2\nnms_kind=cornersnms", "nms_kind=cornersnms"),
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

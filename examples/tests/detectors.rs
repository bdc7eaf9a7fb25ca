//! `camouflage detect`, `saliency` and `inspect`, as a user runs them, on a small golden model.

mod common;

use std::fs;

use candle_core::{DType, Device, Tensor};
use serde_json::Value;

use crate::common::Folder;

impl Folder {
    /// Like `run`, and the other stream must be empty.
    fn run_quietly(&self, arguments: &str, code: i32) -> String {
        let (stdout, stderr) = self.output(arguments, code);
        assert_eq!(if code == 0 { &stderr } else { &stdout }, "", "{arguments}");
        stdout + &stderr
    }

    /// What the reference framework gave.
    fn expected(&self, name: &str) -> Tensor {
        candle_core::safetensors::load(self.path("expected.safetensors"), &Device::Cpu).unwrap()[name].clone()
    }
}

const CLASSES: [&str; 3] = ["person", "car", "truck"];

#[test]
fn detect_lists_labels_scores_and_boxes_in_source_pixels() {
    let folder = Folder::new();
    let printed = folder.run_quietly("detect --detector darknet.toml --min-score 0.01 --json picture.png", 0);
    let found: Vec<Value> = serde_json::from_str(&printed).unwrap();
    let expected = folder.expected("detections").to_vec2::<f32>().unwrap();
    assert!(!expected.is_empty() && found.len() >= expected.len());
    for (found, expected) in found.iter().zip(expected) {
        let [class, score, left, top, right, bottom] = expected.try_into().unwrap();
        assert_eq!(found.as_object().unwrap().len(), 4);
        assert!(found["image"] == "picture.png" && found["label"] == CLASSES[class as usize], "{found}");
        let near = |value: &Value, expected: f32, within| (value.as_f64().unwrap() as f32 - expected).abs() < within;
        let bbox = [left, top, right - left, bottom - top];
        assert!(near(&found["score"], score, 1e-4) && (0..4).all(|side| near(&found["bbox"][side], bbox[side], 0.05)));
    }

    let text = folder.run_quietly("detect --detector darknet.toml --min-score 0.01 picture.png", 0);
    assert!(text.starts_with(&format!("picture.png: {} found\n", found.len())), "{text}");
    assert_eq!(folder.run_quietly("detect --detector darknet.toml --min-score 1 --json picture.png", 0), "[]\n");
}

#[test]
fn saliency_writes_the_gradient_at_the_images_size() {
    let folder = Folder::new();
    let best = folder.expected("scores").max(0).unwrap().argmax(0).unwrap().to_scalar::<u32>().unwrap();
    for out in ["out.npy", "out.png"] {
        let class = CLASSES[best as usize];
        folder.run_quietly(&format!("saliency --detector darknet.toml --class {class} picture.png --out {out}"), 0);
    }
    let (gradient, expected) = (Tensor::read_npy(folder.path("out.npy")).unwrap(), folder.expected("gradient"));
    let (width, height) = image::image_dimensions(folder.path("picture.png")).unwrap();
    assert_eq!((gradient.dtype(), gradient.dims()), (DType::F32, &[height as usize, width as usize, 3][..]));
    let norm = |tensor: &Tensor| tensor.norm().unwrap().to_scalar::<f32>().unwrap();
    assert!(norm(&(gradient - &expected).unwrap()) < 0.02 * norm(&expected));
    assert_eq!(image::image_dimensions(folder.path("out.png")).unwrap(), (width, height));
}

#[test]
fn inspect_shows_the_model_and_a_hash_of_each_of_its_files() {
    let folder = Folder::new();
    fs::create_dir(folder.path("mine")).unwrap();
    fs::rename(folder.path("darknet.cfg"), folder.path("mine/layers.cfg")).unwrap();
    folder.write("mine/m.toml", "weights = '../darknet.weights'\ncfg = 'layers.cfg'\nclasses = 'm.names'");
    folder.write("mine/m.names", "a\r\nb c\r\nd\r\n\r\n");
    let printed = folder.run_quietly("inspect mine/m.toml", 0);
    let parameters = (fs::metadata(folder.path("darknet.weights")).unwrap().len() - 20) / 4;
    for expected in [
        "family      Darknet YOLO\n",
        &format!("parameters  {parameters}\n"),
        "input       stretched to 96x96; RGB from 0 to 1\n",
        "classes     3: a, b c, d\n",
        "m.names\n  sha256    f4fd754079bbe71c79daf004d382e6c0803b4d9c5e62b10bd8a62f90ebe3badf\n",
    ] {
        assert!(printed.contains(expected), "{printed}");
    }
    assert_eq!(printed.matches("sha256").count(), 4);
}

#[test]
fn a_wrong_call_exits_with_2_and_a_failed_run_with_1() {
    let folder = Folder::new();
    fs::write(folder.path("cut.png"), &fs::read(folder.path("picture.png")).unwrap()[..100]).unwrap();
    folder.write("text.jpg", "no picture");
    folder.write("page.pt", "<html>Not found</html>");
    fs::copy(folder.path("darknet.weights"), folder.path("alone.weights")).unwrap();
    folder.write("typo.toml", "weights = 'darknet.weights'\nclases = ['a']");
    folder.write("few.toml", "weights = 'darknet.weights'\nclasses = ['a']");
    folder.write("count.toml", "weights = 'darknet.weights'\nclasses = 3");
    folder.write("onnx.toml", "weights = 'darknet.weights'\n[onnx]");
    folder.write("lost.toml", "weights = 'lost.pt'");

    for (arguments, code, expected) in [
        ("detect --detector darknet.toml", 2, "<IMAGE>"),
        ("detect --detector darknet.toml --size 8 picture.png", 2, "size must be from"),
        ("detect --detector darknet.toml --min-score 25 picture.png", 2, "from 0 to 1"),
        ("detect --detector none.pt picture.png", 2, "no detector \"none.pt\""),
        ("detect --detector darknet.toml --json picture.png none.png", 1, "none.png"),
        ("detect --detector darknet.toml cut.png", 1, "cut.png"),
        ("detect --detector darknet.toml text.jpg", 1, "text.jpg"),
        ("saliency --detector darknet.toml --class van picture.png --out out.npy", 2, "person, car, truck"),
        ("saliency --detector darknet.toml picture.png --out out.txt", 2, ".npy or .png"),
        ("saliency --detector darknet.toml picture.png --out picture.png", 1, "the image itself"),
        ("saliency --detector darknet.toml picture.png --out none/out.npy", 1, "out.npy"),
        ("saliency --detector darknet.toml cut.png --out out.npy", 1, "cut.png"),
        ("inspect none.pt", 2, "no detector"),
        ("inspect page.pt", 1, "page.pt: it is a web page"),
        ("inspect alone.weights", 1, "alone.cfg"),
        ("inspect darknet.weights", 1, "does not name its 3 classes"),
        ("inspect typo.toml", 1, "unknown field `clases`"),
        ("inspect few.toml", 1, "3 classes, but its list of names has 1"),
        ("inspect count.toml", 1, "classes must be a list of names"),
        ("inspect onnx.toml", 1, "it is no ONNX file"),
        ("inspect lost.toml", 1, "lost.toml: there is no file \"lost.pt\""),
    ] {
        let message = folder.run_quietly(arguments, code);
        assert!(message.contains(expected), "{arguments}: {message}");
    }
    assert!(!folder.path("out.npy").exists());
}

/// As Windows PowerShell's `>` writes it.
fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_detector_takes_the_class_lists_of_data_sets_in_any_marked_encoding() {
    let folder = Folder::new();
    fs::write(folder.path("darknet.cfg"), utf_16(&folder.text("darknet.cfg"))).unwrap();
    let inspect = |file: &str, bytes: &[u8], code| {
        fs::write(folder.path("m.toml"), utf_16(&format!("weights = 'darknet.weights'\nclasses = '{file}'"))).unwrap();
        fs::write(folder.path(file), bytes).unwrap();
        folder.run_quietly("inspect m.toml", code)
    };
    for (file, text, expected) in [
        ("classes.txt", "# Mine\nvélo\n\nb c\nd\n", "vélo, b c, d"),
        ("old.names", "a\rb\rc\r", "a, b, c"),
        ("unused.names", "a\n\nc\n", "a, , c"),
        ("data.yaml", "nc: 3\ntrain: images\nnames: [a, b, c]\n", "a, b, c"),
        ("data.YML", "names:\n  2: c\n  0: a\n  1: 7\n", "a, 7, c"),
    ] {
        for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf_16(text)] {
            let printed = inspect(file, &bytes, 0);
            assert!(printed.contains(&format!("classes     3: {expected}\n")), "{file}: {printed}");
        }
    }
    for (file, bytes, expected) in [
        ("latin.txt", &b"v\xe9lo\nb\nc"[..], "latin.txt: it is not UTF-8"),
        ("unmarked.txt", &utf_16("a\nb\nc")[2..], "unmarked.txt: it is not UTF-8"),
        ("short.txt", b"# Mine\na\nb", "3 classes, but its list of names has 2"),
        ("gap.yaml", b"names: {0: a, 1: b, 3: c}", "gap.yaml: `names` lacks class 2"),
        ("args.yaml", b"a: 1\nb: 2\nc: 3", "args.yaml: it has no `names`"),
    ] {
        let message = inspect(file, bytes, 1);
        assert!(message.contains(expected), "{message}");
    }
    fs::write(folder.path("darknet.cfg"), b"# \xe9").unwrap();
    assert!(folder.run_quietly("inspect darknet.toml", 1).starts_with("error: darknet.cfg: it is not UTF-8"));
}

#[cfg(feature = "download")]
#[test]
fn a_download_brings_the_files_that_belong_beside_the_weights() {
    use std::io::{BufRead, BufReader, Write};

    let (folder, commit) = (Folder::new(), "1".repeat(40));
    folder.write("hub/api/models/me/model", format!(r#"{{"sha": "{commit}"}}"#));
    let served = format!("hub/me/model/resolve/{commit}");
    folder.copy_in("tests/golden/transformers-detr", format!("{served}/detr"));
    folder.copy_in("tests/golden/mmdet-narrow-yolox", &served);
    for (from, to) in [("detr/model.safetensors", "detr/pytorch_model.bin"), ("model.pth", "alone.bin")] {
        fs::rename(folder.path(&served).join(from), folder.path(&served).join(to)).unwrap();
    }
    folder.write(&format!("{served}/detr/preprocessor_config.json"), r#"{"size": {"height": 64, "width": 96}}"#);
    let (listener, root) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), folder.path("hub"));
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let file = fs::read(root.join(&request[0].split(' ').nth(1).unwrap()[1..]));
            let (status, body) = file.map_or((404, Vec::new()), |body| (200, body));
            write!(stream, "HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    let inspect_at = |endpoint: &str, file: &str, code| {
        let mut command = folder.command(&format!("inspect hf:me/model/{file}"));
        let variables = [("HF_ENDPOINT", endpoint), ("HF_HOME", "~/hf"), ("HOME", "home"), ("USERPROFILE", "home")];
        common::output(command.env_clear().envs(variables), code)
    };
    let inspect = |file, code| inspect_at(&endpoint, file, code);
    let shown = inspect("detr/pytorch_model.bin", 0).0;
    assert!(shown.contains("preprocessor_config.json") && shown.contains("stretched to 96x64"), "{shown}");
    assert!(inspect("alone.bin", 0).0.contains("YOLOX"));
    inspect_at("no hub", "alone.bin", 0);
    let cached = format!("home/hf/hub/models--me--model/snapshots/{commit}/detr");
    folder.run(&format!("detect --detector {cached} picture.png"), 0);

    // Version 0.1.0 could cache the start of a file.
    let weights = folder.path(&cached).join("pytorch_model.bin");
    fs::write(&weights, &fs::read(&weights).unwrap()[..1000]).unwrap();
    let message = inspect("detr/pytorch_model.bin", 1).1.replace('\\', "/");
    assert!(message.contains(&format!("delete {cached}, and it is downloaded again")), "{message}");
    fs::remove_dir_all(folder.path(&cached)).unwrap();
    inspect("detr/pytorch_model.bin", 0);
}

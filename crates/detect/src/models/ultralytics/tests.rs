//! Pickles that are changed from those of the golden cases, which check the numbers themselves.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::models::{Recognised, recognise};
use crate::mutation::mutations;
use crate::source::Source;
use crate::{Head, Options, Result};

const CASES: [&str; 4] = ["anchored", "v7", "v8-v9", "v10-to-12"];

/// A checkpoint's pickle, and an archive of all else.
struct Opened {
    pickle: Vec<u8>,
    rest: Vec<u8>,
}

impl Opened {
    fn new(case: &str) -> Self {
        let path = format!("{}/tests/formats/ultralytics-{case}.pt", env!("CARGO_MANIFEST_DIR"));
        let mut archive = ZipArchive::new(Cursor::new(std::fs::read(path).unwrap())).unwrap();
        let (mut pickle, mut rest) = (Vec::new(), ZipWriter::new(Cursor::new(Vec::new())));
        for index in 0..archive.len() {
            match archive.by_index(index).unwrap() {
                mut entry if entry.name_raw().ends_with(b"data.pkl") => _ = entry.read_to_end(&mut pickle).unwrap(),
                entry => rest.raw_copy_file(entry).unwrap(),
            }
        }
        Self { pickle, rest: rest.finish().unwrap().into_inner() }
    }

    fn load(&self, pickle: &[u8], size: usize) -> Result<Recognised> {
        self.load_with(pickle, &Options::with_size(size))
    }

    fn load_with(&self, pickle: &[u8], options: &Options) -> Result<Recognised> {
        let mut archive = ZipWriter::new_append(Cursor::new(self.rest.clone())).unwrap();
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        archive.start_file("model/data.pkl", stored).unwrap();
        archive.write_all(pickle).unwrap();
        let bytes = archive.finish().unwrap().into_inner();
        recognise(&Source::open(Path::new("model.pt"))?, &bytes, options)
    }

    /// The pickle with `new` in place of the first `old`.
    fn changed(&self, old: &str, new: &str) -> Vec<u8> {
        let start = self.pickle.windows(old.len()).position(|bytes| bytes == old.as_bytes()).unwrap();
        [&self.pickle[..start], new.as_bytes(), &self.pickle[start + old.len()..]].concat()
    }

    fn refusal(&self, old: &str, new: &str) -> String {
        self.load(&self.changed(old, new), 64).err().expect("it must be refused").to_string()
    }
}

#[test]
fn an_unsupported_module_is_named() {
    let opened = Opened::new("v8-v9");
    for (old, new, expected) in [
        ("\nDetect\n", "\nOBB\n", "OBB at model.9 is not supported as a head"),
        ("\nC2f\n", "\nC3Ghost\n", "C3Ghost at model.2 is not supported"),
        ("\nSiLU\n", "\nGELU\n", "GELU at model.9.cv2.0.0.act is not supported"),
        ("zeros", "other", "conv is not supported with a dilation, a ceil_mode or a padding_mode"),
    ] {
        let refusal = opened.refusal(old, new);
        assert!(refusal.contains("model.pt") && refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_weight_that_is_missing_or_left_over_is_named() {
    let opened = Opened::new("v8-v9");
    let missing = opened.refusal("running_var", "running_bar");
    assert!(missing.contains(".bn.running_var is missing"), "{missing}");
    let left_over = opened.refusal("\nC2f\n", "\nIdentity\n");
    assert!(left_over.contains("no place for the weight model.2."), "{left_over}");
}

#[test]
fn the_head_is_that_of_the_framework_that_saved_the_file_unless_one_is_asked_for() {
    let (opened, [many, one]) = (Opened::new("v10-to-12"), [Head::OneToMany, Head::OneToOne].map(Some));
    let of_fork = opened.changed("\nDetectionModel\n", "\nYOLOv10DetectionModel\n");
    for (pickle, head, legacy, expected) in [
        (&opened.pickle, None, false, many),
        (&opened.pickle, one, false, one),
        (&opened.pickle, None, true, one),
        (&opened.pickle, many, true, many),
        (&of_fork, None, false, one),
        (&of_fork, many, false, many),
    ] {
        let options = Options { head, legacy, ..Options::with_size(64) };
        assert_eq!(opened.load_with(pickle, &options).unwrap().head, expected, "{head:?} {legacy}");
    }
    let plain = Opened::new("v8-v9");
    assert_eq!(plain.load_with(&plain.pickle, &Options { head: one, ..Options::with_size(64) }).unwrap().head, None);
}

#[test]
fn the_number_of_a_trial_is_no_part_of_the_family() {
    let versions = ["v5n1", "v5s6", "v3", "11", "v8n-p2"];
    assert_eq!(versions.map(super::without_trial), ["v5n", "v5s6", "v3", "11", "v8n-p2"]);
}

#[test]
fn the_size_is_rounded_up_to_the_stride() {
    let opened = Opened::new("v8-v9");
    assert_eq!(opened.load(&opened.pickle, 100).unwrap().framing.frame, [128; 2]);
}

#[test]
fn a_half_pixel_of_the_letterbox_is_rounded_as_python_does() {
    let opened = Opened::new("v8-v9");
    let framing = opened.load(&opened.pickle, 320).unwrap().framing;
    assert_eq!([425, 427].map(|rows| framing.place([rows, 640]).scaled), [[212, 320], [214, 320]]);
}

#[test]
fn a_damaged_tree_of_modules_never_panics() {
    for opened in CASES.map(Opened::new) {
        opened.load(&opened.pickle, 64).unwrap();
        // Small settings are the two bytes `K` and their value. Changing one leaves the pickle whole.
        let settings = (1..opened.pickle.len()).filter(|&at| opened.pickle[at - 1] == b'K').step_by(23);
        let changed = settings.zip([0, 1, 2, 3, 255].into_iter().cycle()).map(|(at, value)| {
            let mut pickle = opened.pickle.clone();
            pickle[at] = value;
            pickle
        });
        let refused = changed.chain(mutations(&opened.pickle, 50)).filter(|pickle| opened.load(pickle, 64).is_err());
        assert!(refused.count() > 25);
    }
}

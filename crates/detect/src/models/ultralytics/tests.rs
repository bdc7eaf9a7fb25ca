//! Pickles that are changed from those of the golden cases, which check the numbers themselves.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::models::{Recognised, recognise};
use crate::mutation::mutations;
use crate::source::Source;
use crate::{Options, Result};

const CASES: [&str; 3] = ["anchored", "v8-v9", "v10-to-12"];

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
        let mut archive = ZipWriter::new_append(Cursor::new(self.rest.clone())).unwrap();
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        archive.start_file("model/data.pkl", stored).unwrap();
        archive.write_all(pickle).unwrap();
        let bytes = archive.finish().unwrap().into_inner();
        recognise(&Source::open(Path::new("model.pt"))?, &bytes, &Options::with_size(size))
    }

    /// The error once the first `old` in the pickle is `new`.
    fn refusal(&self, old: &str, new: &str) -> String {
        let start = self.pickle.windows(old.len()).position(|bytes| bytes == old.as_bytes()).unwrap();
        let changed = [&self.pickle[..start], new.as_bytes(), &self.pickle[start + old.len()..]].concat();
        self.load(&changed, 64).err().expect("it must be refused").to_string()
    }
}

#[test]
fn an_unsupported_module_is_named() {
    let opened = Opened::new("v8-v9");
    for (old, new, expected) in [
        ("\nDetect\n", "\nSegment\n", "Segment at model.9 is not supported as a head"),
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

//! The files in tests/formats are written by tests/peers/formats.py, with PyTorch itself.

use std::io::{Cursor, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Array, Checkpoint, Format, Node};
use crate::Result;
use crate::mutation::mutations;

const FILES: [&[u8]; 5] = [
    include_bytes!("../../tests/formats/zip-2.pt"),
    include_bytes!("../../tests/formats/zip-3.pt"),
    include_bytes!("../../tests/formats/zip-5.pt"),
    include_bytes!("../../tests/formats/stream-2.pt"),
    include_bytes!("../../tests/formats/stream-4.pt"),
];

fn read(bytes: &[u8]) -> Result<Checkpoint> {
    let path = Path::new("model.pt");
    Format::of(path, bytes)?;
    Checkpoint::read(path, bytes)
}

fn for_each_file(check: impl Fn(Node) -> Result<()>) {
    for bytes in FILES {
        assert_eq!(Format::of(Path::new(""), bytes).unwrap(), Format::PyTorch);
        check(read(bytes).unwrap().root()).unwrap();
    }
}

fn array(dims: &[usize], values: &[f32]) -> Array {
    Array { dims: dims.into(), values: values.into() }
}

fn arrays(list: Node) -> Result<Vec<Array>> {
    list.list()?.into_iter().map(Node::array).collect()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, expected: &str) {
    let message = outcome.err().expect("it was accepted").to_string();
    assert!(message.starts_with("model.pt: ") && message.contains(expected), "{message}");
}

fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
    for (name, content) in entries {
        archive.start_file(format!("archive/{name}"), options).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A file in the stream format that has no storages, and these instructions for its pickle.
fn streamed(instructions: &[&[u8]]) -> Vec<u8> {
    let magic = &FILES[3][..15];
    [magic, b"N.N.", &instructions.concat(), b".]."].concat()
}

/// The instructions for a view of the storage "0", with one axis.
fn view(offset: i32, length: i32, stride: i32) -> Vec<u8> {
    let start = b"ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x010NNtQ";
    let [offset, length, stride] = [offset, length, stride].map(i32::to_le_bytes);
    [&start[..], b"J", &offset, b"J", &length, b"\x85J", &stride, b"\x85tR"].concat()
}

#[test]
fn tensors_of_each_type_and_layout_are_read() {
    for_each_file(|root| {
        assert_eq!(arrays(root.at("types")?)?, vec![array(&[4], &[4.0, 5.0, 6.0, 7.0]); 5]);
        let views = [
            array(&[2, 2], &[5.0, 6.0, 9.0, 10.0]),
            array(&[2, 3], &[0.0, 4.0, 8.0, 1.0, 5.0, 9.0]),
            array(&[], &[11.0]),
            array(&[2, 2], &[1.0, 2.0, 1.0, 2.0]),
            array(&[0, 4], &[]),
        ];
        assert_eq!(arrays(root.at("views")?)?, views);
        let numpy = [[0.0, 100.0, 200.0, 300.0, 400.0, 500.0], [0.0, 2.0, 4.0, 1.0, 3.0, 5.0]];
        assert_eq!(arrays(root.at("numpy")?)?, numpy.map(|values| array(&[2, 3], &values)));
        Ok(())
    });
}

#[test]
fn plain_data_is_read() {
    for_each_file(|root| {
        let numbers: Result<Vec<_>> = root.at("numbers")?.list()?.into_iter().map(Node::number).collect();
        assert_eq!(numbers?, [255.0, 65535.0, -3.0, 2f64.powi(40), -2f64.powi(40), 0.25, 1.0, 1.5, -9.0, 8.0]);
        for set in root.at("sets")?.list()? {
            assert_eq!(set.list()?[0].count()?, 4);
        }
        let (number, name) = root.at("meta")?.at("names")?.entries().next().unwrap();
        assert_eq!((number.count()?, name.text()?), (0, "café"));
        assert_refused(root.at("meta")?.at("seed")?.number(), "seed is not a number");
        assert_refused(root.at("model")?.at("names"), "model (Tree) has no names");
        Ok(())
    });
}

#[test]
fn a_module_is_its_class_and_its_state() {
    for_each_file(|root| {
        let tree = root.at("model")?;
        assert!(tree.is_module() && !root.is_module() && !root.is_state_dict());
        let (names, leaves): (Vec<_>, Vec<_>) = tree.children().unzip();
        assert_eq!(names, ["first", "again", "other"]);
        assert!(leaves[0] == leaves[1] && leaves[0] != leaves[2]);
        assert_eq!(leaves[0].class(), Some("Leaf"));
        assert_eq!(leaves[0].at("stride")?.list()?[0].count()?, 2);
        assert!(leaves[0].at("inplace")?.flag()? && leaves[0].get("bias").is_none());

        let all = tree.arrays()?;
        assert_eq!((all.len(), &all["again.weight"]), (6, &array(&[1, 2], &[0.5, -1.5])));
        assert!(root.at("state_dict")?.is_state_dict());
        assert_eq!(root.at("state_dict")?.arrays()?, leaves[0].arrays()?);
        assert_eq!(Vec::from_iter(leaves[0].arrays()?.into_keys()), ["mean", "weight"]);
        Ok(())
    });
}

#[test]
fn other_files_are_named_for_what_they_are() {
    for (bytes, expected) in [
        (&b""[..], "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><title>404</title>", "web page"),
        (b"\x80\x02}.", "torch.save did not write"),
        (b"Entry not found", "no PyTorch, safetensors, ONNX or Darknet file"),
        (&zipped(&[("data.pkl", b"N."), ("constants.pkl", b").")]), "TorchScript"),
        (&zipped(&[("data.pkl", b"N."), ("byteorder", b"big")]), "big-endian"),
        (&zipped(&[("best.pt", FILES[0])]), "unpack it"),
    ] {
        assert_refused(read(bytes), expected);
    }
}

#[test]
fn every_truncation_is_refused() {
    for bytes in [FILES[0], FILES[3]] {
        for length in 0..bytes.len() {
            assert_refused(read(&bytes[..length]), "");
        }
    }
}

/// Asks every object to be everything.
fn exercise(checkpoint: &Checkpoint) {
    for node in (0..checkpoint.objects.len()).map(|id| Node::new(checkpoint, id)) {
        let _ = (node.list(), node.count(), node.at("weight"), node.arrays());
        if let Ok(Array { dims, values }) = node.array() {
            assert_eq!(dims.iter().product::<usize>(), values.len());
        }
    }
}

#[test]
fn damage_never_panics() {
    for bytes in [FILES[0], FILES[3], FILES[4]] {
        let readable = mutations(bytes, 600).filter_map(|bytes| read(&bytes).ok()).inspect(exercise).count();
        assert!((30..570).contains(&readable), "{readable} were readable, so one side is hardly tested");
    }
}

#[test]
fn deep_nesting_and_shared_references_cost_no_more_than_their_bytes() {
    let deep = streamed(&[b"N", &[0x85; 300_000]]);
    assert_eq!(read(&deep).unwrap().root().list().unwrap().len(), 1);
    // Each tuple holds the one before it twice.
    let doubling = streamed(&[b"N", &b"q\x00h\x00\x86".repeat(200)]);
    exercise(&read(&doubling).unwrap());
    exercise(&read(&streamed(&[b"Nr\xff\xff\xff\xff"])).unwrap());
    assert_refused(read(&streamed(&[b"\x8e\xff\xff\xff\xff\xff\xff\xff\x7f"])), "ends too early");
    assert_refused(read(&streamed(&[&b"(1".repeat(1_000_000)])), "more than 2000000 instructions");
}

#[test]
fn modules_that_hold_themselves_or_repeat_without_end_are_refused() {
    let module = |children: &[u8]| [b"cm\nM\n)\x81q\x01}U\x08_modules}(", children, b"usb"].concat();
    let cycle = streamed(&[&module(b"U\x00h\x01")]);
    assert_refused(read(&cycle).unwrap().root().arrays(), "without end");
    let doubling = [&module(b"U\x01ah\x00U\x01bh\x00")[..], b"q\x00"].concat().repeat(60);
    let doubling = streamed(&[&module(b""), b"q\x00", &doubling]);
    assert_refused(read(&doubling).unwrap().root().arrays(), "without end");
}

#[test]
fn tensors_cannot_outgrow_the_file() {
    let with_storage = |pickle: &[&[u8]]| {
        read(&zipped(&[("data.pkl", &[&pickle.concat()[..], b"."].concat()), ("data/0", &[0; 400_000])])).unwrap()
    };
    let alone = |view: &[u8]| with_storage(&[view]).root().array();
    assert_eq!(alone(&view(1, 99_999, 1)).unwrap().dims, [99_999]);
    assert_refused(alone(&view(2, 99_999, 1)), "not within its storage");
    assert_refused(alone(&view(0, 2, i32::MAX)), "not within its storage");
    assert_refused(alone(&view(0, 2, -1)), "not a whole, dense tensor");
    assert_refused(alone(&view(0, i32::MAX, 0)), "far more values than it holds");
    let repeated = with_storage(&[b"}", &view(0, 100_000, 1), b"q\x000", &b"U\x01wh\x00s".repeat(1000)]);
    assert_refused(repeated.root().arrays(), "far more values than it holds");
    assert_refused(read(&zipped(&[("data.pkl", b"N."), ("data/0", &vec![0; 1 << 22])])), "inflates");
}

//! Running the command as a user does, beside a small golden model.
#![allow(dead_code, reason = "each test program uses a part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use camouflage_metrics::Results;
use image::RgbImage;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

/// A roof and a side, 4 m long.
pub const CAR_WITHOUT_UVS: &str =
    "v 0 0 0\nv 4 0 0\nv 4 1 0\nv 0 1 0\nv 4 1 -2\nv 0 1 -2\nusemtl side\nf 1 2 3 4\nusemtl roof\nf 4 3 5 6\n";

/// The command with these arguments, to be run in `folder`.
pub fn command(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_camouflage"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// Runs it, checks its exit code, and returns its stdout and stderr.
#[track_caller]
pub fn output(command: &mut Command, code: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{command:?}: {stderr}");
    (stdout, stderr)
}

/// A folder that holds the golden case's files.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempdir().unwrap());
        folder.copy_in("tests/golden/darknet-narrow", "");
        folder
    }

    /// Copies all that is in a folder of the repository.
    pub fn copy_in(&self, source: impl AsRef<Path>, name: impl AsRef<Path>) {
        let target = self.0.path().join(name);
        fs::create_dir_all(&target).unwrap();
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(source)).unwrap() {
            let entry = entry.unwrap();
            let (from, to) = (entry.path(), target.join(entry.file_name()));
            if from.is_dir() { self.copy_in(from, to) } else { fs::copy(from, to).map(drop).unwrap() }
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names in one of its folders, sorted.
    pub fn list(&self, name: &str) -> Vec<String> {
        let names =
            fs::read_dir(self.path(name)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        std::collections::BTreeSet::from_iter(names).into_iter().collect()
    }

    pub fn files_below(&self, name: &str) -> Vec<PathBuf> {
        match self.path(name) {
            file if file.is_file() => vec![file],
            _ => self.list(name).iter().flat_map(|inner| self.files_below(&format!("./{name}/{inner}"))).collect(),
        }
    }

    pub fn new_file(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.path(name)
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.new_file(name), text.to_string()).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    pub fn results(&self, folder: &str) -> Results {
        Results::from_json(&self.text(&format!("{folder}/results.json"))).unwrap()
    }

    pub fn image(&self, name: &str) -> RgbImage {
        image::open(self.path(name)).unwrap().into_rgb8()
    }

    pub fn command(&self, arguments: &str) -> Command {
        command(&self.0, arguments)
    }

    pub fn output(&self, arguments: &str, code: i32) -> (String, String) {
        output(&mut self.command(arguments), code)
    }

    /// Runs the command here, checks its exit code, and returns its stdout, or its stderr if it failed.
    pub fn run(&self, arguments: &str, code: i32) -> String {
        let (stdout, stderr) = self.output(arguments, code);
        if code == 0 { stdout } else { stderr }
    }

    pub fn refuses(&self, arguments: &str, code: i32, expected: &str) {
        let message = self.run(arguments, code);
        assert!(message.contains(expected), "{arguments}: {message}");
        assert!(!self.path("runs").exists(), "{arguments} left a folder behind");
    }
}

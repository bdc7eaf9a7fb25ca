//! A run that is stopped, killed and then short of disk still ends with an unbroken run's texture.
#![cfg(unix)]

mod common;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::common::Folder;

/// An evaluation that never ends, so that a signal always finds the program running.
const ENDLESS: &str = "--eval-views 1000000";

/// Sends the signal once the program reports progress. Returns its exit code and its later messages.
fn interrupt(folder: &Folder, arguments: &str, signal: &str) -> (Option<i32>, String) {
    let mut child = folder.command(arguments).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    messages.find(|line| line.starts_with("Training")).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
    let rest = messages.collect();
    (child.wait().unwrap().code(), rest)
}

fn survives(command: &str, settings: &str) {
    let folder = Folder::new();
    let start = format!("{command} --detector darknet.toml --size 64 --texture-size 48 {settings}");
    let (resume, hint) = (format!("{command} --resume broken"), format!("camouflage {command} --resume \"broken\""));
    let bytes = |name: &str| fs::read(folder.path(name)).unwrap();
    folder.run(&format!("{start} --views 202 --eval-views 1 --out whole"), 0);

    let (code, messages) = interrupt(&folder, &format!("{start} --views 200 {ENDLESS} --out broken"), "INT");
    assert!(code == Some(1) && messages.contains(&hint), "{messages}");
    assert!(folder.path("broken/checkpoint.safetensors").exists());

    assert_eq!(interrupt(&folder, &format!("{resume} --views 202"), "KILL").0, None);
    folder.write("broken/.camouflage-a1b2c3.partial", "what a kill leaves in the middle of a write");
    folder.write("broken/notes.partial", "the user's");

    // The limit, in blocks of 512 or 1,024 bytes, leaves room for the settings alone.
    let saved = bytes("broken/checkpoint.safetensors");
    let full = Command::new("sh")
        .args(["-c", &format!("trap '' XFSZ; ulimit -f 2; exec \"$0\" {resume} --eval-views 1")])
        .arg(env!("CARGO_BIN_EXE_camouflage"))
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    let messages = String::from_utf8(full.stderr).unwrap();
    assert!(
        full.status.code() == Some(1) && messages.contains("cannot write") && messages.contains(&hint),
        "{messages}"
    );
    assert!(bytes("broken/checkpoint.safetensors") == saved);

    folder.run(&format!("{resume} --eval-views 1"), 0);
    for file in ["texture.png", "results.json"] {
        assert!(bytes(&format!("broken/{file}")) == bytes(&format!("whole/{file}")), "{file}");
    }
    let count = |run: &str| fs::read_dir(folder.path(run)).unwrap().count();
    assert!(count("broken") == count("whole") + 1 && folder.path("broken/notes.partial").exists());
}

const SMALL: &str = "vehicle --detector darknet.toml --size 64 --texture-size 48 --kin truck";

#[test]
#[cfg(target_os = "linux")]
fn a_closing_terminal_saves_the_run_unless_it_is_under_nohup() {
    let folder = Folder::new();
    for (wrapper, out, views, code) in
        [("--default-signal=HUP", "saved", 2000, 1), ("--ignore-signal=HUP", "on", 200, 0)]
    {
        let mut command = Command::new("env");
        command.args([wrapper, env!("CARGO_BIN_EXE_camouflage")]).current_dir(folder.path(""));
        command.args(format!("{SMALL} --views {views} --eval-views 1 --out {out}").split(' '));
        let mut child = command.stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        messages.find(|line| line.starts_with("Training")).unwrap();
        // The terminal is gone before the signals come.
        drop(messages);
        Command::new("sh").args(["-c", &format!("kill -HUP {0}; kill -HUP {0}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert!(folder.path(&format!("{out}/checkpoint.safetensors")).exists());
        assert_eq!(folder.path(&format!("{out}/results.json")).exists(), code == 0);
    }
}

#[test]
fn commands_finish_their_work_when_nobody_reads_their_output() {
    let folder = Folder::new();
    folder.write("car.obj", common::CAR_WITHOUT_UVS);
    let cases = [
        (&*format!("{SMALL} --views 4 --eval-views 1 --out run"), "run/report.html"),
        ("evaluate run --out scored", "scored/darknet/results.json"),
        ("inspect car.obj --paint side --up y --out car.png", "car.png"),
        ("saliency --detector darknet.toml --size 64 run/texture.png --out heat.png", "heat.png"),
    ];
    for (arguments, file) in cases {
        let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
        let status = folder.command(arguments).stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap();
        assert!(status.success() && folder.path(file).exists(), "{arguments}: {status}");
    }
}

#[test]
fn a_car_loses_nothing() {
    survives("vehicle", "--kin truck --start noise");
}

#[test]
fn a_pattern_loses_nothing() {
    survives("voronoi", "--seeds 64");
}

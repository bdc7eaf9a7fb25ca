//! Large textures and batches under a limit on memory.
#![cfg(target_os = "linux")]

mod common;

use std::process::Command;

use crate::common::{Folder, output};

/// Trains under `ulimit -v`, on two threads, and returns stderr.
fn train_within(folder: &Folder, megabytes: u64, arguments: &str, code: i32) -> String {
    let call = format!("vehicle --detector darknet.toml --kin truck --eval-views 0 --out run {arguments}");
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("ulimit -v {} && exec \"$0\" {call}", megabytes * 1_000_000 / 1024));
    command.arg(env!("CARGO_BIN_EXE_camouflage")).current_dir(folder.path(""));
    output(command.env("RAYON_NUM_THREADS", "2").env_remove("CAMOUFLAGE_IGNORE_MEMORY"), code).1
}

#[test]
fn a_batch_needs_less_memory_than_its_gradients() {
    // Those take 3.2 GB.
    for method in ["layered", "paper"] {
        let folder = Folder::new();
        train_within(&folder, 3000, &format!("--method {method} --texture-size 1024 --batch 256 --views 256"), 0);
        assert!(folder.results("run").gradient_views > Some(0));
    }
}

#[test]
fn what_cannot_fit_is_refused_before_anything_is_written() {
    for arguments in ["--texture-size 8192", "--method paper --texture-size 4096 --batch 256"] {
        let folder = Folder::new();
        let message = train_within(&folder, 3000, arguments, 1);
        assert!(message.contains("this run needs about") && message.contains("--texture-size"), "{message}");
        assert!(!folder.path("run").exists());
    }
}

//! The files and folders that commands read and write.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use camouflage_render::{encode_png, write_new};
use camouflage_study::RunFolder;
use image::RgbImage;

use crate::streams::say;

/// Whatever its letter case.
pub fn has_extension(path: &Path, any_of: &[&str]) -> bool {
    path.extension().is_some_and(|own| any_of.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

/// The first name, counted from 1, that nothing has yet.
pub fn first_free(name: impl Fn(usize) -> String) -> PathBuf {
    (1..).map(|number| name(number).into()).find(|path: &PathBuf| is_free(path)).expect("some number is free")
}

/// Refuses an `--out` that exists, before the work is done.
pub fn check_free(out: &Path) -> anyhow::Result<()> {
    ensure!(is_free(out), "{} exists already; remove it or choose another --out", out.display());
    Ok(())
}

fn is_free(path: &Path) -> bool {
    path.symlink_metadata().is_err()
}

/// Makes the folder `out`, or else a numbered one for the command under `runs/`.
pub fn new_folder(out: Option<PathBuf>, command: &str) -> camouflage_study::Result<RunFolder> {
    out.map_or_else(|| RunFolder::create_numbered("runs".as_ref(), command), |path| RunFolder::create(&path))
        .map(announced)
}

pub fn announced(folder: RunFolder) -> RunFolder {
    say(format!("Run folder: {}", folder.path().display()));
    folder
}

pub fn announce_report(folder: &Path) {
    say(format!("Report: {}", folder.join(RunFolder::REPORT).display()));
}

pub fn write_picture(path: &Path, picture: &RgbImage) -> anyhow::Result<()> {
    let png = encode_png(picture)?;
    Ok(write_new(path, |file| file.write_all(&png))?)
}

/// Writes the picture into the current folder, under the first name that is free.
pub fn save_overlay(overlay: &RgbImage) -> anyhow::Result<String> {
    let path = first_free(|number| format!("overlay-{number:03}.png"));
    write_picture(&path, overlay).map(|()| path.display().to_string())
}

//! The names of the files that commands read and write.

use std::path::{Path, PathBuf};

use anyhow::ensure;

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

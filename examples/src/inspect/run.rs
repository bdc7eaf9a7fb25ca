//! What a run's folder holds.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, anyhow};
use camouflage_metrics::Results;
use camouflage_report::text_table;
use camouflage_study::{DefenseResults, RunFolder};

use crate::run::defense;

/// A data set may have a `config.toml` too, but none that this program wrote.
pub fn recognises(path: &Path) -> bool {
    settings(path).is_ok_and(|text| text.lines().any(|line| line.starts_with("program_version")))
}

pub fn show(folder: &Path) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "{}", settings(folder)?)?;
    let path = folder.join(RunFolder::RESULTS);
    if !path.exists() {
        return Ok(writeln!(stdout, "There is no {}: the run is unfinished, or scored photos.", RunFolder::RESULTS)?);
    }
    let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let results = Results::from_json(&text).map_err(|error| anyhow!("{}: {error}", path.display()))?;
    writeln!(stdout, "{}", text_table(&results))?;
    let path = folder.join(RunFolder::DEFENSE);
    if path.exists() {
        let note = "Judge the defence by the texture that does best against it.".into();
        writeln!(stdout, "\n{}", defense::scores(&DefenseResults::read(&path)?, note).text_table())?;
    }
    Ok(())
}

fn settings(folder: &Path) -> std::io::Result<String> {
    std::fs::read_to_string(folder.join(RunFolder::CONFIG))
}

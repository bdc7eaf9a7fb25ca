//! `camouflage inspect`.

use std::io::Write;

use camouflage_detect::{Companion, Loaded};

/// Show what was read from a checkpoint
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage inspect yolov8n.pt")]
pub struct Arguments {
    /// Anything that --detector takes: a checkpoint, a model's description, a built-in name, or hf:owner/repo/file
    file: String,
}

pub fn run(Arguments { file }: Arguments) -> anyhow::Result<()> {
    let Loaded { detector, path, sha256, companions, family, parameters, input, .. } =
        crate::loading::load(&file, None)?;
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "family      {family}")?;
    writeln!(stdout, "parameters  {parameters}")?;
    writeln!(stdout, "input       {input}")?;
    writeln!(stdout, "classes     {}: {}", detector.classes().len(), detector.classes().join(", "))?;
    writeln!(stdout, "weights     {}", path.display())?;
    writeln!(stdout, "  sha256    {sha256}")?;
    for Companion { path, sha256, .. } in companions {
        writeln!(stdout, "also read   {}", path.display())?;
        writeln!(stdout, "  sha256    {sha256}")?;
    }
    Ok(())
}

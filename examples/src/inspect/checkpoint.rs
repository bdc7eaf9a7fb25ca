//! What was read from a detector's files.

use std::io::Write;

use camouflage_detect::{Companion, Loaded};

pub fn show(file: &str) -> anyhow::Result<()> {
    let Loaded { detector, path, sha256, companions, family, parameters, input, .. } =
        crate::loading::load(file, &Default::default())?;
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

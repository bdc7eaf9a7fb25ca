//! Judging a defence: the second training, and the words that go with its table.

use camouflage_report::DefenseScores;
use camouflage_study::{
    Defense, DefenseResults, Error, Evaluation, Kind, OnProgress, Outcome, RunConfig, RunFolder, Worn,
};

use super::{Prepared, write_report};

/// The sub-folder of the run that does not know of the defence.
const UNDEFENDED: &str = "undefended";

pub const HELP: &str = "Put the detector behind a defence: jpeg[:QUALITY], blur[:SIGMA] or bits[:N]";

/// Repeats a finished run without its defence, and writes `defense.json`.
pub fn compare(
    defense: Defense,
    (aware, defended): (&Outcome, Evaluation),
    (unaware, recipe): Prepared<impl RunConfig>,
    folder: &RunFolder,
    on_progress: OnProgress,
) -> anyhow::Result<Option<DefenseScores>> {
    eprintln!("Now the same run without the defence, to stand beside it");
    let path = folder.path().join(UNDEFENDED);
    let its_folder = if path.exists() { RunFolder::resume(&path) } else { RunFolder::create(&path)? };
    let unaware = unaware.run(recipe, &its_folder, on_progress)?;
    write_report(&unaware, Some(super::texture_png(&its_folder)?), None, &its_folder)?;

    let results =
        DefenseResults::of_runs(defense, &aware.results, (&unaware.results, &its_folder), defended, on_progress)?;
    let note = "The clean rows give the defence's cost. The unaware texture was trained without the defence, and so \
        flatters it. The aware one was trained against it: judge the defence by the lower of the two.";
    Ok(results.map(|results| record(&results, note.into(), folder)).transpose()?)
}

/// Writes `defense.json`, and gives its table.
pub fn record(results: &DefenseResults, note: String, folder: &RunFolder) -> Result<DefenseScores, Error> {
    results.record(folder)?;
    Ok(scores(results, note))
}

pub fn scores(results: &DefenseResults, note: String) -> DefenseScores {
    let name = |texture| match texture {
        Worn::Clean => "clean",
        Worn::Control => "control",
        Worn::Unaware => "unaware",
        Worn::Aware => "aware",
    };
    let rows = results.rows.iter().map(|row| (name(row.texture), row.defended, row.summary)).collect();
    DefenseScores { defense: results.defense.to_string(), rows, note }
}

/// What to say under the figures of a texture that was scored, and not trained, behind a defence.
pub fn caveat(defense: Defense, texture: Worn, command: Kind) -> String {
    let command = command.name();
    match texture {
        Worn::Aware => format!(
            "The clean rows give the defence's cost. This texture was trained against {defense}; \
             the one that was not is in the run's folder {UNDEFENDED}."
        ),
        _ => format!(
            "These figures flatter the defence: nothing here was trained against it. \
             For a fair test, run `camouflage {command} --defense {defense}`, which trains a texture that knows of it."
        ),
    }
}

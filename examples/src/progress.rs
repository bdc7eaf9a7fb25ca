//! A run's progress on stderr: a bar in a terminal, and a line for each tenth in a log.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use camouflage_detect::Download;
use camouflage_study::{Progress, Stage};
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::streams::say;

pub struct Display {
    style: ProgressStyle,
    current: Mutex<Option<(Stage, ProgressBar)>>,
    asked_to_stop: Arc<AtomicBool>,
}

impl Display {
    pub fn new() -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("{prefix:10} {wide_bar} {pos}/{len} views{msg}, {eta} left")?;
        Ok(Self { style, current: Mutex::new(None), asked_to_stop: crate::signals::listen()? })
    }

    pub fn show(&self, progress: Progress) -> ControlFlow<()> {
        let name = match progress.stage {
            Stage::Training => "Training",
            Stage::Evaluation => "Evaluating",
        };
        self.show_as(name, progress)
    }

    pub fn show_as(&self, name: &'static str, progress: Progress) -> ControlFlow<()> {
        let (done, total) = (progress.done as u64, progress.total as u64);
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(stage, bar)| *stage != progress.stage || done < bar.position());
        let (_, bar) = current.get_or_insert_with(|| {
            let bar = ProgressBar::new(total).with_style(self.style.clone()).with_prefix(name).with_position(done);
            // The views of an earlier sitting say nothing about the speed of this one.
            bar.reset_eta();
            (progress.stage, bar)
        });

        let tenths = |views: u64| views.saturating_mul(10) / total.max(1);
        let new_tenth = tenths(done) > tenths(bar.position());
        let loss = progress.loss.map_or(String::new(), |loss| format!(", loss {loss:.2}"));
        bar.set_position(done);
        bar.set_message(loss.clone());
        if done == total {
            bar.finish_and_clear();
            if new_tenth {
                say(format!("{name}: {total} views{loss}, done in {:#}", HumanDuration(bar.elapsed())));
            }
        } else if new_tenth && bar.is_hidden() {
            say(format!("{name}: {done}/{total} views{loss}, {:#} left", HumanDuration(bar.eta())));
        }
        if self.asked_to_stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Shows a bar for each file that is downloaded.
pub fn show_downloads() -> anyhow::Result<impl FnMut(Download)> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let mut current: Option<(String, ProgressBar)> = None;
    Ok(move |download: Download| {
        current.take_if(|(file, _)| file != download.file);
        let (_, bar) = current.get_or_insert_with(|| {
            say(format!("Downloading {}", download.file));
            let bar = ProgressBar::new(download.total.unwrap_or(0)).with_style(style.clone());
            (download.file.to_owned(), bar.with_finish(ProgressFinish::AndClear))
        });
        bar.set_position(download.received);
    })
}

pub fn show_notes(notes: &[String]) {
    notes.iter().for_each(|note| say(format!("Note: {}", crate::flags::with_flags(note))));
}

//! Finding the work that is left, and doing it.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use camouflage_metrics::LabelledImage;
use camouflage_render::from_rgb8;

use super::identity::Setup;
use super::paint::{Paint, Training};
use super::plan::Tuning;
use super::shard::Need;
use super::store::{Seen, Sitting};
use super::{Grid, Share, StudyStage};
use crate::export::RunFolder;
use crate::progress::{OnProgress, Progress, Stage};
use crate::score::Shown;
use crate::{Error, Result};

/// The most textures in memory at once. Each view is rendered once for so many.
pub(super) const TEXTURES_AT_ONCE: usize = 32;
/// Scores are saved after each tenth of the views, but not more often than this.
const LEAST_VIEWS_A_SAVE: usize = 20;

/// A paint, and the views that it lacks.
type Unscored = (Paint, Range<usize>);

/// The work that is left.
#[derive(Default)]
pub(super) struct Backlog<'a> {
    /// Each with the views that it lacks. Shorter ones come before those that continue them.
    pub trainings: Vec<(Training, usize)>,
    /// Each set of views, and the paints that lack some of them.
    pub scorings: Vec<(&'a Setup, Vec<Unscored>)>,
}

impl Backlog<'_> {
    pub fn training_views(&self) -> usize {
        self.trainings.iter().map(|(_, views)| views).sum()
    }

    pub fn images(&self) -> usize {
        self.scorings.iter().flat_map(|(_, paints)| paints).map(|(_, views)| views.len()).sum()
    }
}

impl Grid {
    /// Does what is left of a share: it tunes, trains and scores. A progress report counts the views of
    /// all its trainings, or the images of all its scores, in one stage.
    ///
    /// # Errors
    /// [`Error::Stopped`] if the callback asks to stop. Another call then continues.
    pub fn run(
        &self,
        share: &Share,
        on_progress: &(dyn Fn(StudyStage, Progress) -> ControlFlow<()> + Sync),
    ) -> Result<()> {
        let needs = self.plan.needs_of(share)?;
        let _claim = self.store.claim(share)?;
        for stage in [StudyStage::Tuning, StudyStage::Training] {
            let left = || self.backlog(needs.iter().filter(|need| need.stage == stage));
            let backlog = left()?;
            if backlog.trainings.iter().any(|(training, _)| training.tuning.is_some()) {
                return Err(Error::setting("stage", "tuning, until all its shards have finished", "training"));
            }
            let (mut done, total) = (0, backlog.training_views());
            for (training, views) in &backlog.trainings {
                self.train(training, share, &|progress| {
                    let done = done + views.saturating_sub(progress.total - progress.done);
                    on_progress(stage, Progress { done, total, loss: None, ..progress })
                })?;
                done += views;
                self.record_cells(&needs, Some(&training.name()))?;
            }

            // Only now is it known which textures the stored scores are about.
            let backlog = left()?;
            let images =
                Mutex::new(Progress { stage: Stage::Evaluation, done: 0, total: backlog.images(), loss: None });
            for (test, paints) in &backlog.scorings {
                for paints in paints.chunks(TEXTURES_AT_ONCE) {
                    self.score(test, paints, &|count| {
                        let mut progress = images.lock().unwrap_or_else(PoisonError::into_inner);
                        progress.done += count;
                        progress.report(&|progress| on_progress(stage, progress))
                    })?;
                }
            }
        }
        self.record_cells(&needs, None)
    }

    /// The mean score of the targets with each candidate. Unlike a rate, it tells short trainings apart.
    pub(super) fn candidate_scores(&self, tuning: &Tuning) -> Result<Option<Vec<f64>>> {
        let rules = &tuning.test.rules;
        let mean = |seen: Vec<Seen>| {
            let sightings: Vec<_> = seen.iter().flat_map(|view| rules.sightings(view.image())).collect();
            sightings.iter().map(|sighting| f64::from(sighting.as_any)).sum::<f64>() / sightings.len().max(1) as f64
        };
        tuning.candidates.iter().map(|paint| Ok(self.store.finished_scores(&tuning.test, paint)?.map(mean))).collect()
    }

    /// The rate with the lowest score in each tuning, or the first of several.
    pub(super) fn rates(&self) -> Result<Vec<Option<f64>>> {
        let best = |tuning: &Tuning| {
            let scored = self.candidate_scores(tuning)?.into_iter().flatten().zip(&tuning.rates);
            Ok(scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, &rate)| rate))
        };
        self.plan.tunings.iter().map(best).collect()
    }

    pub(super) fn backlog<'a>(&self, needs: impl Iterator<Item = &'a Need<'a>>) -> Result<Backlog<'a>> {
        let rates = self.rates()?;
        let (mut trainings, mut tests) = (BTreeMap::new(), BTreeMap::new());
        for need in needs {
            let paint = need.paint.tuned(&rates);
            trainings.extend(paint.training().map(|it| ((it.setup.config.seed, it.lineage(), it.views()), it.clone())));
            if let Some(test) = need.test {
                let (_, paints) = tests.entry(test.views_hash()).or_insert((test, BTreeMap::new()));
                let (_, views) = paints.entry(paint.name()).or_insert((paint, 0));
                *views = test.views().max(*views);
            }
        }

        let mut backlog = Backlog::default();
        let mut planned = BTreeMap::new();
        for ((_, lineage, views), training) in trainings.into_iter().filter(|(_, it)| !self.store.is_trained(it)) {
            let stopped_at = self.store.sittings(&training)?.last().map(|sitting| sitting.to_view);
            let forerunner = self.store.forerunner(&training).map(|(views, _)| views);
            let reached = stopped_at.or(forerunner.max(planned.insert(lineage, views)));
            backlog.trainings.push((training, views.saturating_sub(reached.unwrap_or(0))));
        }
        for (test, paints) in tests.into_values() {
            let lacking = |(paint, views)| Ok((self.store.scores(test, &paint)?.len()..views, paint));
            let paints: Vec<_> = paints.into_values().map(lacking).collect::<Result<_>>()?;
            let paints = Vec::from_iter(paints.into_iter().filter(|it| !it.0.is_empty()).map(|it| (it.1, it.0)));
            backlog.scorings.extend((!paints.is_empty()).then_some((test, paints)));
        }
        Ok(backlog)
    }

    /// Trains to the end or until stopped, and records the time from the first step to the last.
    fn train(&self, training: &Training, share: &Share, on_progress: OnProgress) -> Result<()> {
        let folder = self.store.prepare(training)?;
        let resumed = folder.path().join(RunFolder::CONFIG).exists();
        let span = Mutex::new(None);
        let outcome = training.setup.run(training.setup.recipe()?, &folder, &|progress| {
            if progress.stage != Stage::Training {
                return ControlFlow::Continue(());
            }
            let now = (Instant::now(), progress.done);
            span.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert((now, now)).1 = now;
            on_progress(progress)
        });
        if let Some(((start, from_view), (end, to_view))) = span.into_inner().unwrap_or_else(PoisonError::into_inner) {
            let (machine, shard) = (share.machine.clone(), format!("{}/{}", share.shard, share.shards));
            let seconds = (end - start).as_secs_f64();
            self.store.add_sitting(training, Sitting { machine, shard, resumed, from_view, to_view, seconds })?;
        }
        outcome.map(drop).map_err(|error| match error {
            Error::NoGradient { .. } => Error::input(folder.path(), error),
            other => other,
        })
    }

    /// Scores each paint on its range of views. `on_images` hears how many images each view took.
    fn score(&self, test: &Setup, paints: &[Unscored], on_images: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        let texture = |paint: &Paint| Ok(paint.texture(test, &self.store)?.as_ref().map(from_rgb8).transpose()?);
        let textures: Vec<_> = paints.iter().map(|(paint, _)| texture(paint)).collect::<Result<_>>()?;
        let mut scores: Vec<_> =
            paints.iter().map(|(paint, _)| self.store.scores(test, paint)).collect::<Result<_>>()?;
        let first = paints.iter().map(|(_, views)| views.start).min().unwrap_or(0);
        let end = paints.iter().map(|(_, views)| views.end).max().unwrap_or(0);
        let stretch = (end / 10).max(LEAST_VIEWS_A_SAVE);

        let keep = |Shown { pose, targets, detections, .. }| {
            on_images(detections.len())?;
            let kept =
                detections.iter().map(|detections| test.rules.kept(LabelledImage { targets: &targets, detections }));
            let seen = |detections| Seen { pose, targets: targets.clone(), detections, has_false_alarms: true };
            Ok(Vec::from_iter(kept.map(seen)))
        };

        on_images(0)?;
        for start in (first..end).step_by(stretch) {
            let due = |index: usize| (0..paints.len()).filter(move |&it| paints[it].1.contains(&index));
            let indices = start..end.min(start + stretch);
            let paints_of = |index| due(index).map(|it| textures[it].as_ref());
            let views = test.evaluation().score(indices.clone(), paints_of, &|_| ControlFlow::Continue(()), keep)?;
            let numbered = indices.zip(views).flat_map(|(index, seen)| due(index).zip(seen));
            numbered.for_each(|(number, seen)| scores[number].push(seen));
            for ((paint, views), seen) in paints.iter().zip(&scores) {
                if views.start < start + stretch && start < views.end {
                    self.store.save_scores(test, paint, seen)?;
                }
            }
        }
        Ok(())
    }
}

//! Filling a study's tables with what is finished.

use std::collections::{BTreeMap, BTreeSet};

use camouflage_metrics::{Estimate, Labelling, Measure, OverSeeds, StudyCell, StudyResults, StudyRow, StudyTable};
use camouflage_report::defense_note;
use rayon::prelude::*;

use super::Grid;
use super::file::RATES_TABLE;
use super::paint::{Paint, Rates};
use super::plan::{Cell, Row, Sheet, TIME};
use super::store::{Seen, Sitting};
use crate::Result;
use crate::run::{PROGRAM_VERSION, as_text, without_folders};

impl Grid {
    /// The tables, from all that any call or shard has finished in the folder. It runs nothing.
    ///
    /// While nothing is finished, a report that an earlier version left there is given, marked with that version.
    pub fn results(&self) -> Result<StudyResults> {
        let rates = self.rates()?;
        let mut not_run = Vec::from_iter(self.plan.not_run.iter().cloned());
        let mut tables = Vec::new();
        for sheet in &self.plan.sheets {
            let (table, unfinished) = self.table(sheet, &rates)?;
            tables.push(table);
            not_run.extend((unfinished > 0).then(|| format!("{}: {unfinished} cells are unfinished", sheet.name)));
        }
        tables.extend(self.rates_table(&rates)?);

        let is_empty = tables.iter().flat_map(|it| &it.rows).all(|row| row.cells.iter().all(Option::is_none));
        if let Some((version, mut earlier)) = self.store.earlier().filter(|_| is_empty) {
            let mark = format!(" (measured by version {version})");
            let titles = earlier.tables.iter_mut().map(|table| &mut table.title).chain([&mut earlier.title]);
            titles.filter(|title| !title.ends_with(&mark)).for_each(|title| *title += &mark);
            earlier.settings.values_mut().for_each(|value| *value = without_folders(value));
            let line = format!(
                "this call's settings. The figures are those of version {version}, under the settings of its own report"
            );
            earlier.not_run.retain(|it| *it != line);
            earlier.not_run.push(line);
            return Ok(earlier);
        }
        let shards = self.store.earlier_shards().into_iter().filter(|_| is_empty);
        not_run.extend(
            shards.map(|name| format!("another version measured `{name}`, whose own report.html has its figures")),
        );

        let mut settings = BTreeMap::from_iter(
            self.plan.base.iter().map(|(key, value)| (key.clone(), without_folders(&as_text(value)))),
        );
        settings.insert("program_version".into(), PROGRAM_VERSION.into());
        let mut cells = self.plan.sheets.iter().flat_map(|it| &it.rows).flat_map(|row| row.cells.iter().flatten());
        if let Some(cell) = cells.next() {
            let of_cell = cell.test.config.shown()?.into_iter();
            let is_wanted = |key: &str| {
                ["detector.name", "detector.sha256", "detector.also"].contains(&key) || key.starts_with("custom.")
            };
            settings.extend(of_cell.filter(|(key, _)| is_wanted(key)));
        }
        let (title, differences) = (self.plan.title.clone(), self.plan.differences.trim().to_owned());
        let (format_version, notes) = (StudyResults::FORMAT_VERSION, self.plan.notes.clone());
        Ok(StudyResults { format_version, title, differences, settings, not_run, notes, tables })
    }

    /// The table, and the number of its cells that lack a seed or more.
    fn table(&self, sheet: &Sheet, rates: &Rates) -> Result<(StudyTable, usize)> {
        let Sheet { name, spec, columns, .. } = sheet;
        let is_time = spec.across == TIME;
        let measures = match &spec.measures[..] {
            _ if is_time => vec![Measure::Seconds],
            [] => vec![Measure::Ap50, Measure::FoundAny],
            chosen => chosen.to_vec(),
        };
        let measure = |cell: &Option<Cell>| match cell {
            Some(cell) if is_time => self.timed(cell, rates),
            Some(cell) => self.scored(cell, rates, measures.contains(&Measure::ApDrop)),
            None => Ok((None, true)),
        };
        let row = |Row { label, run, cells }: &Row| -> Result<_> {
            let (cells, finished): (_, Vec<_>) = cells.par_iter().map(measure).collect::<Result<_>>()?;
            let unfinished = finished.into_iter().filter(|finished: &bool| !finished).count();
            Ok((StudyRow { label: label.clone(), run: run.clone(), cells }, unfinished))
        };
        let (rows, unfinished): (_, Vec<usize>) = sheet.rows.par_iter().map(row).collect::<Result<_>>()?;
        let input = |column: usize| {
            let cell = sheet.rows.iter().find_map(|row| row.cells[column].as_ref());
            cell.map(|cell| cell.test.config.input(&cell.test.detectors[0]))
        };
        let mut table = StudyTable {
            name: name.clone(),
            title: if spec.title.is_empty() { name.clone() } else { spec.title.clone() },
            across: spec.across.clone(),
            columns: columns.clone(),
            inputs: (0..columns.len()).map(input).collect(),
            measures,
            rows,
            plot: spec.plot,
            notes: if is_time { self.timing_notes(sheet, rates)? } else { Vec::new() },
            reported: spec.reported.clone(),
        };
        table.notes.extend(sheet.is_defended.then(|| defense_note(true, true).into()));
        table.notes.extend(table.caveats());
        Ok((table, unfinished.into_iter().sum()))
    }

    /// The measures over the seeds that are finished, and whether all are.
    fn scored(&self, cell: &Cell, rates: &Rates, with_drop: bool) -> Result<(Option<StudyCell>, bool)> {
        let read = |paints: &[Paint]| -> Result<Vec<_>> {
            paints.iter().map(|paint| self.store.finished_scores(&cell.test, &paint.tuned(rates))).collect()
        };
        let lists = [read(&cell.paints)?, read(if with_drop { &cell.controls } else { &[] })?, read(&cell.originals)?];
        let is_finished = |&seed: &usize| lists.iter().all(|list| list.get(seed).is_none_or(Option::is_some));
        let seeds: Vec<_> = (0..cell.paints.len()).filter(is_finished).collect();

        let counts = |view: &&Seen| {
            cell.poses.as_ref().is_none_or(|(of, range)| view.pose.is_some_and(|pose| range.contains(&of(pose))))
        };
        let images = lists.each_ref().map(|list| {
            let finished = seeds.iter().filter_map(|&seed| list.get(seed)?.as_ref());
            Vec::from_iter(finished.map(|views| Vec::from_iter(views.iter().filter(counts).map(Seen::image))))
        });
        let views = images[0].first().map_or(0, Vec::len);
        let clean = self.store.finished_scores(&cell.test, &Paint::Clean)?.unwrap_or_default();
        let clean = Vec::from_iter(clean.iter().filter(counts).map(Seen::image));
        let rules = &cell.test.rules;
        let [own, control, original] =
            images.map(|images| OverSeeds::beside(images, &clean, rules, cell.test.config.seed));
        let has_false_alarms = rules.labelling == Labelling::Complete
            || lists[0].iter().flatten().flatten().all(|view| view.has_false_alarms);
        let measured = own.filter(|_| views > 0).map(|own| {
            let values = [
                (Measure::Ap50, own.estimate(|all| all.ap50)),
                (Measure::Ap, own.estimate(|all| all.ap)),
                (Measure::Found, own.estimate(|all| all.found)),
                (Measure::FoundAny, own.estimate(|all| all.found_any)),
                (Measure::Partial, own.estimate(|all| Some(all.fate?.outcomes.partial))),
                (Measure::Mislabelled, own.estimate(|all| Some(all.fate?.outcomes.mislabelled))),
                (Measure::Unseen, own.estimate(|all| Some(all.fate?.outcomes.unseen))),
                (Measure::SuccessRate, own.estimate(|all| all.fate?.success_rate)),
                (Measure::FalseAlarms, own.estimate(|all| all.fate?.false_alarms).filter(|_| has_false_alarms)),
                (Measure::ApDrop, control.and_then(|control| control.ap_above(&own))),
                (Measure::ApRise, original.and_then(|original| own.ap_above(&original))),
            ];
            study_cell(views, values)
        });
        Ok((measured, seeds.len() == cell.paints.len()))
    }

    /// The sittings of each finished training.
    fn sittings(&self, cell: &Cell, rates: &Rates) -> Result<Vec<Vec<Sitting>>> {
        let trainings = cell.paints.iter().filter_map(Paint::training).map(|training| training.tuned(rates));
        trainings.filter(|it| self.store.is_trained(it)).map(|it| self.store.sittings(&it)).collect()
    }

    fn timed(&self, cell: &Cell, rates: &Rates) -> Result<(Option<StudyCell>, bool)> {
        let runs = self.sittings(cell, rates)?;
        let views = |run: &Vec<Sitting>| run.iter().map(|it| it.to_view.saturating_sub(it.from_view)).sum::<usize>();
        let a_view = |run: &Vec<Sitting>| run.iter().map(|sitting| sitting.seconds).sum::<f64>() / views(run) as f64;
        let seconds = Estimate::of(runs.iter().filter(|run| views(run) > 0).map(a_view).collect());
        let measured = seconds.map(|it| study_cell(runs.iter().map(views).sum(), [(Measure::Seconds, Some(it))]));
        Ok((measured, runs.len() == cell.paints.iter().filter_map(Paint::training).count()))
    }

    fn timing_notes(&self, sheet: &Sheet, rates: &Rates) -> Result<Vec<String>> {
        let (mut shards, mut resumed) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeSet::new());
        for row in self.plan.sheets.iter().flat_map(|sheet| &sheet.rows) {
            let is_listed = sheet.rows.iter().any(|listed| std::ptr::eq(listed, row));
            for cell in row.cells.iter().flatten() {
                for sitting in self.sittings(cell, rates)?.into_iter().flatten() {
                    resumed.extend((sitting.resumed && is_listed).then_some(row.label.as_str()));
                    shards.entry(sitting.machine).or_default().insert(sitting.shard);
                }
            }
        }
        let shared = shards.values().any(|shards| shards.iter().filter(|shard| *shard != "1/1").count() > 1);
        let notes = [
            Some("Wall-clock time of each run's own training steps, over the views that were timed.".into()),
            shared.then(|| "Shards shared a machine. If they ran at the same time, they slowed each other.".into()),
            (shards.len() > 1).then(|| "The runs were timed on different machines.".into()),
            (!resumed.is_empty()).then(|| format!("Stopped and resumed: {}.", Vec::from_iter(resumed).join(", "))),
        ];
        Ok(notes.into_iter().flatten().collect())
    }

    fn rates_table(&self, rates: &Rates) -> Result<Option<StudyTable>> {
        let Some(first) = self.plan.tunings.first() else { return Ok(None) };
        let (mut rows, mut at_an_end) = (Vec::new(), Vec::new());
        for (tuning, &chosen) in self.plan.tunings.iter().zip(rates) {
            let (scores, views) = (self.candidate_scores(tuning)?.unwrap_or_default(), tuning.test.views());
            let cell = |number: Option<usize>| {
                let (&rate, &score) = tuning.rates.get(number?).zip(scores.get(number?))?;
                let values = [(Measure::Rate, rate), (Measure::Score, score)];
                Some(study_cell(views, values.map(|(measure, value)| (measure, Estimate::of(vec![value])))))
            };
            let best = tuning.rates.iter().position(|&rate| Some(rate) == chosen);
            let cells = [best].into_iter().chain((0..tuning.rates.len()).map(Some)).map(cell).collect();
            rows.push(StudyRow { label: tuning.label.clone(), run: Some(tuning.run.clone()), cells });
            let is_end =
                |rate: f64| tuning.rates.iter().all(|&it| it <= rate) || tuning.rates.iter().all(|&it| it >= rate);
            at_an_end.extend(chosen.is_some_and(is_end).then_some(tuning.label.as_str()));
        }
        let views = first.candidates.first().and_then(Paint::training).map_or(0, |training| training.views());
        let method =
            format!("Each candidate was trained on {views} views. The lowest mean score on validation views wins.");
        let ends = format!(
            "The least or the greatest candidate won, so a better rate may lie beyond it: {}.",
            at_an_end.join(", ")
        );
        Ok(Some(StudyTable {
            name: RATES_TABLE.into(),
            title: "Learning rates".into(),
            across: "candidate".into(),
            columns: ["chosen".into()].into_iter().chain((1..=first.rates.len()).map(|it| it.to_string())).collect(),
            measures: vec![Measure::Rate, Measure::Score],
            rows,
            notes: [method].into_iter().chain((!at_an_end.is_empty()).then_some(ends)).collect(),
            ..StudyTable::default()
        }))
    }
}

fn study_cell<const N: usize>(views: usize, values: [(Measure, Option<Estimate>); N]) -> StudyCell {
    StudyCell { views, values: values.into_iter().filter_map(|(measure, value)| Some((measure, value?))).collect() }
}

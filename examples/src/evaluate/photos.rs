//! Scores without a scene: photos, and the results files of other detectors.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use camouflage_metrics::{LabelledImage, Labelling};
use camouflage_render::encode_png;
use camouflage_report::{PhotoSample, PhotoScores, photo_page, photo_table};
use camouflage_study::{
    CocoSet, Kind, PhotoOutcome, PhotoResults, PhotoSet, PhotosConfig, ResultFiles, RunFolder, Worn,
};

use super::Arguments;
use super::detectors::folder_for;
use crate::exit::wrong_call;
use crate::run::{self, Display, defense, new_folder};

pub fn score_photos(photos: PathBuf, arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { detectors, labelling, seed, out, .. } = arguments;
    let settings = detectors.without_scene(|_| true);
    let labelling = labelling.unwrap_or(Labelling::TargetsOnly);
    let set = PhotoSet::open(PhotosConfig::new(photos, labelling, settings.clone(), seed.unwrap_or(0))?)?;
    set.notes().iter().for_each(|note| eprintln!("Note: {note}"));
    let judges = detectors.load(&settings, detectors.defense)?;

    let (display, out, mut scored) = (Display::new()?, new_folder(out, "evaluate")?, Vec::new());
    for judge in judges {
        let outcome = set.score(&judge.settings, judge.detector.first(), &|progress| display.show(progress))?;
        let (name, folder) = judge.folder(&out)?;
        record(&outcome, &folder)?;
        scored.push((name, outcome.results));
    }
    let tables = Vec::from_iter(scored.iter().map(|(name, results)| (name.as_str(), scores(results))));
    writeln!(stdout(), "{}", photo_table(&tables))?;
    if let Some(defense) = detectors.defense {
        let command = if settings.class.eq_ignore_ascii_case("person") { Kind::Voronoi } else { Kind::Vehicle };
        let caveat = defense::caveat(defense, Worn::Unaware, command);
        writeln!(stdout(), "If the object in the photos was made without the defence in mind: {caveat}")?;
    }
    Ok(())
}

pub fn score_results(labels: &Path, arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { results, detectors, labelling, seed, out, .. } = arguments;
    let (set, first) = (CocoSet::read(labels)?, results[0].clone());
    let results = ResultFiles(results);
    if let Some(mut config) = set.exported_with()? {
        if labelling.is_some() || seed.is_some() {
            return Err(wrong_call("an exported set has its own labelling and seed; leave out --labelling and --seed"));
        }
        detectors.apply(&mut config.detector);
        let views = set.views(config, &results)?;
        let (texture_png, (_, folder)) = (views.texture_png(), folder_for(&first, "", &new_folder(out, "evaluate")?)?);
        return run::report(&views.record(&folder)?, texture_png, None, &folder);
    }

    let settings = detectors.without_scene(|name| set.has_category(name));
    let labelling = labelling.unwrap_or(Labelling::Complete);
    let results = set.score(PhotosConfig::new(labels.into(), labelling, settings, seed.unwrap_or(0))?, &results)?;
    let outcome = PhotoOutcome { results, pictures: Default::default() };
    let (name, folder) = folder_for(&first, "", &new_folder(out, "evaluate")?)?;
    record(&outcome, &folder)?;
    writeln!(stdout(), "{}", photo_table(&[(&name, scores(&outcome.results))]))?;
    if let Some(all) = outcome.results.all_classes {
        writeln!(stdout(), "Over all classes: AP@0.5 {:.1}, AP@[.5:.95] {:.1}.", 100.0 * all.ap50, 100.0 * all.ap)?;
    }
    Ok(())
}

fn scores(results: &PhotoResults) -> PhotoScores<'_> {
    let groups = results.groups.iter().map(|group| (group.name.as_str(), group.summary)).collect();
    PhotoScores { run: &results.run, rules: &results.rules, groups, all: results.summary }
}

fn record(PhotoOutcome { results, pictures }: &PhotoOutcome, folder: &RunFolder) -> anyhow::Result<()> {
    results.record(folder)?;
    let mut samples = Vec::new();
    for (&index, (image, size_px)) in pictures {
        let photo = &results.photos[index];
        let boxes = LabelledImage { targets: &photo.targets, detections: &photo.detections };
        samples.push(PhotoSample { path: &photo.path, boxes, size_px: *size_px, png: encode_png(image)? });
    }
    run::write_page(photo_page(&scores(results), samples)?, folder)
}

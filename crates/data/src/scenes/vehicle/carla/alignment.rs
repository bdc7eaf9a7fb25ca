//! Holding the render against all masks, and explaining a mismatch.

use camouflage_render::Mesh;

use super::overlap::{Overlap, Verdict, overlay};
use super::rig::Rig;
use crate::error::Mismatch;
use crate::readers::carla::{Frame, FrameFiles};
use crate::readers::listing::{read_each, spread};
use crate::{Error, Result};

/// How many frames the heading is found from, and other settings are tried on.
const SAMPLES: usize = 64;
/// How many of those the other settings are found from.
const PROBES: usize = 4;
/// One frame in so many may have a mask that lies elsewhere, as a slip of the simulator's.
const SLIPS: usize = 20;
/// The search for better settings ends at this step, in metres of height and in parts of the scale.
const FINEST_STEP: f64 = 0.004;
const MOST_ROUNDS: usize = 30;

/// Turns the rig the way that the masks show, and gives each frame's overlap. It fails if the frames that do not fit
/// point to a wrong mesh or rig, since the rest would then be a biased part of the data.
pub(super) fn align(mesh: &Mesh, rig: Rig, frames: &[&FrameFiles]) -> Result<(Rig, Vec<Overlap>)> {
    let mut samples = read_each(&spread(frames.len(), SAMPLES), |&index| frames[index].read())?;
    samples.retain(|frame| frame.mask.cells().contains(&true));
    let samples = Vec::from_iter(&samples);
    let overlaps = |frames: &[&Frame], rig: &Rig| read_each(frames, |frame| Overlap::of(frame, mesh, rig));
    let total = |frames: &[&Frame], rig: &Rig| Ok(overlaps(frames, rig)?.iter().map(|it| it.iou).sum());
    let failures = |rig: &Rig| Ok::<_, Error>(overlaps(&samples, rig)?.iter().filter(|it| !it.fits()).count());

    let headings = [rig, Rig { reversed: true, ..rig }];
    let (rig, _) = best(headings, &|rig| total(&samples, rig))?;
    let found = read_each(frames, |files| Overlap::of(&files.read()?, mesh, &rig))?;
    let count = |verdict| found.iter().filter(|it| it.verdict == verdict).count();

    let probes = Vec::from_iter(spread(samples.len(), PROBES).into_iter().map(|index| samples[index]));
    let (score, failed) = (|rig: &Rig| total(&probes, rig), failures(&rig)?);
    let fitted =
        if failed == 0 { rig } else { best([fit(headings[0], &score)?, fit(headings[1], &score)?], &score)?.0 };
    let cure = if 2 * failures(&fitted)? < failed {
        let Rig { scale, height_m, .. } = fitted;
        format!(
            "Set `scene.camera_scale` to {scale:.3} and `scene.camera_height` to {height_m:.3}, which fit the masks"
        )
    } else if 2 * count(Verdict::Fits) < frames.len() {
        "No `scene.camera_scale` and `scene.camera_height` were found to fit; \
         check that `scene.mesh` is the data set's car, and `scene.up`"
            .into()
    } else if count(Verdict::Elsewhere) > frames.len().div_ceil(SLIPS) {
        let (failed, all) = (count(Verdict::Elsewhere), frames.len());
        format!("In {failed} of {all} frames the mask lies elsewhere; check that each mask belongs to its frame")
    } else {
        return Ok((rig, found));
    };
    // An empty mask shows nothing of what is wrong.
    let badness = |it: &Overlap| (it.fits(), it.verdict == Verdict::Hidden && it.iou == 0.0, it.iou.to_bits());
    let worst = frames.iter().zip(&found).min_by_key(|(_, it)| badness(it));
    let Some((files, &Overlap { iou, needed, .. })) = worst else { return Ok((rig, found)) };
    let (frame, overlay) = (files.archive.clone(), overlay(files, mesh, &rig)?);
    Err(Error::Mismatch(Box::new(Mismatch { frame, iou, needed, cure, overlay })))
}

/// The first of the rigs with the highest score, and that score.
fn best<const N: usize>(rigs: [Rig; N], score: &impl Fn(&Rig) -> Result<f32>) -> Result<(Rig, f32)> {
    rigs.into_iter().try_fold((rigs[0], f32::NEG_INFINITY), |best, rig| {
        score(&rig).map(|value| if value > best.1 { (rig, value) } else { best })
    })
}

/// A compass search over the scale and the height.
fn fit(start: Rig, score: &impl Fn(&Rig) -> Result<f32>) -> Result<Rig> {
    let (mut rig, mut highest, mut step) = (start, score(&start)?, 0.25);
    for _ in 0..MOST_ROUNDS {
        let around = [(step, 0.0), (-step, 0.0), (0.0, step), (0.0, -step)];
        let moved =
            |(zoom, rise): (f64, f64)| Rig { scale: rig.scale * zoom.exp(), height_m: rig.height_m + rise, ..rig };
        match best(around.map(moved), score)? {
            (better, value) if value > highest => (rig, highest) = (better, value),
            _ if step < 2.0 * FINEST_STEP => break,
            _ => step /= 2.0,
        }
    }
    Ok(rig)
}

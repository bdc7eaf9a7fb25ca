//! Our side of `tests/peers/speed.py`.
//!
//! Usage: `stopwatch FOLDER JOB`, where JOB is a [`Job`] in JSON. It loads what the job needs, warms up, and then does
//! the work once for each line on stdin, so that it can take turns with a peer. [`Stopwatch`] describes its replies.

mod detection;
mod gradients;
mod kernels;
mod objective;
mod stand_in;
mod stopwatch;
mod training;
mod views;

use anyhow::bail;
use serde::Deserialize;

use crate::stopwatch::Stopwatch;

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "kebab-case")]
enum Job {
    Train(training::Train),
    Evaluate(detection::Evaluate),
    Gradient(detection::Gradient),
    Detect(detection::Detect),
    Ngc(gradients::Ngc),
    Lpgd(gradients::Lpgd),
    Gemm,
    Voronoi { side: usize },
    CocoAp { images: usize },
}

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, job] = &arguments[..] else { bail!("usage: stopwatch FOLDER JOB") };
    let watch = &Stopwatch::new(folder.into());
    match serde_json::from_str(job)? {
        Job::Train(job) => job.run(watch),
        Job::Evaluate(job) => job.run(watch),
        Job::Gradient(job) => job.run(watch),
        Job::Detect(job) => job.run(watch),
        Job::Ngc(job) => job.run(watch),
        Job::Lpgd(job) => job.run(watch),
        Job::Gemm => kernels::gemm(watch),
        Job::Voronoi { side } => kernels::voronoi(watch, side),
        Job::CocoAp { images } => kernels::average_precision(watch, images),
    }
}

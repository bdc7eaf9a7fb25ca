//! The flags that choose a detector, and its download's progress bar.

use camouflage_detect::{DEFAULT_DETECTOR, Download, Loaded, Options};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

#[derive(clap::Args)]
pub struct DetectorFlags {
    /// A built-in name, the path of a checkpoint, or hf:owner/repo/file
    #[arg(long, default_value = DEFAULT_DETECTOR)]
    detector: String,
    /// The longer side of the network's input, in pixels [default: the model's usual size]
    #[arg(long)]
    size: Option<usize>,
}

impl DetectorFlags {
    pub fn load(&self) -> anyhow::Result<Loaded> {
        load(&self.detector, self.size)
    }
}

pub fn load(name: &str, size: Option<usize>) -> anyhow::Result<Loaded> {
    let options = size.map_or_else(Options::default, Options::with_size);
    Ok(camouflage_detect::load(name, &options, &mut show_downloads(name)?)?)
}

/// Shows a bar for each file that is downloaded for the model of this name.
pub fn show_downloads(name: &str) -> anyhow::Result<impl FnMut(Download)> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let mut current: Option<(String, ProgressBar)> = None;
    Ok(move |download: Download| {
        current.take_if(|(file, _)| file != download.file);
        let (_, bar) = current.get_or_insert_with(|| {
            eprintln!("Downloading {} for {name}", download.file);
            let bar = ProgressBar::new(download.total.unwrap_or(0)).with_style(style.clone());
            (download.file.to_owned(), bar.with_finish(ProgressFinish::AndClear))
        });
        bar.set_position(download.received);
    })
}

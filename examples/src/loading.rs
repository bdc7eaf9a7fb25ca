//! The flags that choose a detector, and its download's progress bar.

use camouflage_detect::{DEFAULT_DETECTOR, Download, Executor, Loaded, Options};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

#[derive(clap::Args)]
pub struct DetectorFlags {
    /// A built-in name, the path of a checkpoint, or hf:owner/repo/file
    #[arg(long, default_value = DEFAULT_DETECTOR)]
    detector: String,
    /// The longer side of the network's input, in pixels [default: the model's usual size]
    #[arg(long)]
    size: Option<usize>,
    #[command(flatten)]
    device: Device,
}

/// It is opened as the arguments are read, so before anything is downloaded or written.
#[derive(clap::Args)]
pub struct Device {
    /// Where the detector runs: cpu, cuda, cuda:N or metal. A GPU needs the cargo feature of its name
    #[arg(long = "device", value_name = "DEVICE", default_value = "cpu")]
    pub executor: Executor,
}

impl DetectorFlags {
    pub fn load(&self) -> anyhow::Result<Loaded> {
        load(&self.detector, &Options::on(&self.device.executor, self.size))
    }
}

pub fn load(name: &str, options: &Options) -> anyhow::Result<Loaded> {
    Ok(camouflage_detect::load(name, options, &mut show_downloads(name)?)?)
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

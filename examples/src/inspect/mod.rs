//! `camouflage inspect`.

mod checkpoint;

/// Show what was read from a checkpoint
#[derive(clap::Args)]
#[command(after_help = "Example: camouflage inspect yolov8n.pt")]
pub struct Arguments {
    /// Anything that --detector takes: a checkpoint, a model's description, a built-in name, or hf:owner/repo/file
    file: String,
}

pub fn run(Arguments { file }: Arguments) -> anyhow::Result<()> {
    checkpoint::show(&file)
}

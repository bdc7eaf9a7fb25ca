//! What was read from a data set, in words and as a contact sheet.

use std::io::Write;
use std::path::{Path, PathBuf};

use camouflage_data::{Dataset, DatasetOptions, LabelledPhoto, Part};
use camouflage_metrics::{Labelling, PixelBox};
use camouflage_render::{encode_png, write_new};
use image::{Rgb, RgbImage, imageops};

use super::SPLITS;
use crate::files::has_extension;

const COLUMNS: usize = 6;
const CELL: usize = 256;
const GAP: usize = 4;
const OBJECT: [f32; 3] = [0.0, 1.0, 0.0];
const CROWD: [f32; 3] = [1.0, 0.85, 0.0];
const GARMENT: [f32; 3] = [1.0, 0.0, 0.8];
const BODY: [f32; 3] = [0.0, 0.7, 1.0];

#[derive(clap::Args)]
pub struct Flags {
    /// The class whose boxes are read from a data set
    #[arg(long, value_name = "NAME", default_value_t = DatasetOptions::default().class)]
    class: String,
    /// The labels of a data set that take the pattern: names, or hex colours for 3DPeople [default: cloth garments]
    #[arg(long, value_name = "LABEL,...", value_delimiter = ',')]
    garments: Vec<String>,
}

/// Whether a path is a data set's rather than a detector's.
pub fn recognises(path: &Path) -> bool {
    if path.is_dir() { !path.join("model.safetensors").exists() } else { has_extension(path, &["json", "yaml", "yml"]) }
}

pub fn show(path: &Path, Flags { class, garments }: Flags, out: Option<PathBuf>) -> anyhow::Result<()> {
    let out = super::picture_path(out, path)?;
    let dataset = Dataset::open(path, &DatasetOptions { class: class.clone(), garments })?;
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "layout      {dataset}")?;
    writeln!(stdout, "photos      {}", dataset.entries().len())?;
    for split in SPLITS {
        writeln!(stdout, "  {split:<12}{}", dataset.len(split))?;
    }
    match dataset.labelling() {
        Labelling::Complete => {
            writeln!(stdout, "labelling   every {class} is labelled; training skips photos without one")?
        }
        Labelling::TargetsOnly => writeln!(stdout, "labelling   targets only; detections elsewhere are not scored")?,
    }
    for (part, title) in [(Part::Garment, "garments"), (Part::Body, "unpainted")] {
        let labels = dataset.mask_labels().iter().filter(|label| label.found && label.part == part);
        let names: Vec<_> = labels.map(|label| label.name.as_str()).collect();
        if !names.is_empty() {
            writeln!(stdout, "{title:<12}{}", names.join(", "))?;
        }
    }
    for note in dataset.notes() {
        writeln!(stdout, "note        {note}")?;
    }
    let sheet = encode_png(&contact_sheet(&dataset)?)?;
    write_new(&out, |file| file.write_all(&sheet))?;
    writeln!(stdout, "picture     {}", out.display())?;
    writeln!(stdout, "            a row for each split; objects green, crowds yellow, garments pink, bodies blue")?;
    Ok(())
}

/// A row for each split, of photos that are spread over it.
fn contact_sheet(dataset: &Dataset) -> anyhow::Result<RgbImage> {
    let extent = |cells: usize| (GAP + cells * (CELL + GAP)) as u32;
    let mut sheet = RgbImage::from_pixel(extent(COLUMNS), extent(SPLITS.len()), Rgb([32; 3]));
    for (row, split) in SPLITS.into_iter().enumerate() {
        let count = dataset.len(split).min(COLUMNS);
        for column in 0..count {
            let tile = tile(&dataset.photo(split, column * dataset.len(split) / count, CELL)?);
            let centred = |cell: usize, side: u32| i64::from(extent(cell) + (CELL as u32 - side) / 2);
            imageops::replace(&mut sheet, &tile, centred(column, tile.width()), centred(row, tile.height()));
        }
    }
    Ok(sheet)
}

fn tile(photo: &LabelledPhoto) -> RgbImage {
    let size = photo.picture.size();
    RgbImage::from_fn(size.width as u32, size.height as u32, |x, y| {
        let at = (x as usize, y as usize);
        let (body, garment) = photo.masks.as_ref().map_or((0.0, 0.0), |masks| (masks.body[at], masks.garments[at]));
        let on_edge = |boxes: &[PixelBox]| {
            f32::from(boxes.iter().any(|&bounds| is_on_edge(bounds, x as f32 + 0.5, y as f32 + 0.5)))
        };
        let layers = [
            (BODY, 0.5 * (body - garment)),
            (GARMENT, 0.5 * garment),
            (CROWD, on_edge(&photo.crowds)),
            (OBJECT, on_edge(&photo.objects)),
        ];
        Rgb([0, 1, 2].map(|channel| {
            let mix = |below: f32, (colour, share): &([f32; 3], f32)| below + (colour[channel] - below) * share;
            (layers.iter().fold(photo.picture[at][channel], mix) * 255.0).round() as u8
        }))
    })
}

fn is_on_edge(bounds: PixelBox, x: f32, y: f32) -> bool {
    let depth = (x - bounds.left).min(bounds.right - x).min(y - bounds.top).min(bounds.bottom - y);
    (-0.5..1.5).contains(&depth)
}

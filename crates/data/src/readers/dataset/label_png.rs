//! Photos of one person each in `photos/`, a label number for each pixel in `labels/`, and the names in `classes.txt`.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use camouflage_render::{Grid, Size, check_image};
use png::ColorType;

use super::folder::Folder;
use super::legend::{Coding, Legend};
use super::options::same_name;
use super::text::read_names;
use super::{Contents, Entry, Layout};
use crate::readers::listing::read_each;
use crate::{Error, Result};

const PHOTO_FOLDERS: [&str; 2] = ["photos", "images"];
const LABEL_FOLDERS: [&str; 2] = ["labels", "masks"];
const BACKGROUNDS: [&str; 7] = ["background", "null", "none", "bg", "unlabelled", "unlabeled", "void"];
/// Garments of cloth, as clothes-parsing data sets name them. Underwear and hosiery are not printed.
#[rustfmt::skip]
const CLOTH: [&str; 36] = [
    "blazer", "blouse", "bodysuit", "bottom", "cape", "cardigan", "clothes", "clothing", "coat", "dress", "garment",
    "hoodie", "jacket", "jeans", "jumper", "jumpsuit", "leggings", "lower clothes", "lower clothing", "outer",
    "outerwear", "overalls", "pants", "romper", "shirt", "shorts", "skirt", "suit", "sweater", "sweatshirt",
    "t-shirt", "top", "trousers", "upper clothes", "upper clothing", "vest",
];
/// By custom, this marks pixels that were left unlabelled.
const VOID: u16 = 255;

/// Reads the folder, if it has this layout.
pub(super) fn read(folder: &Folder, garments: &[String]) -> Result<Option<Contents>> {
    let labels_of = |photo: &Path, name: &str| folder.swap_folder(photo, &PHOTO_FOLDERS, name);
    let photos: Vec<_> = folder.photos().filter(|photo| labels_of(photo, "").is_some()).collect();
    let paired = |&photo| {
        let labels = |name: &&str| folder.find(&labels_of(photo, name)?.with_extension("png"));
        Some((photo, LABEL_FOLDERS.iter().find_map(labels)?))
    };
    let pairs: Vec<_> = photos.iter().filter_map(paired).collect();
    if pairs.is_empty() {
        return Ok(None);
    }
    let names = names_file(folder)?;
    let legend = legend(names, garments)?;
    let entries = read_each(&pairs, |(photo, labels)| Entry::with_image(folder.root, photo, labels))?;
    let contents = legend.survey(Layout::LabelPngs, entries)?.sharing([names]);
    Ok(Some(contents.noting(photos.len() - pairs.len(), "photos left out because they have no label PNG")))
}

fn names_file<'a>(folder: &'a Folder) -> Result<&'a Path> {
    let usual = folder.root.join("classes.txt");
    let missing = || Error::file(&usual, "label PNGs need this file of their names, one a line, `background` first");
    folder.find(&usual).ok_or_else(missing)
}

fn legend(file: &Path, garments: &[String]) -> Result<Legend> {
    let names = read_names(file)?;
    let is_among = |name: &str, list: &[&str]| list.iter().any(|listed| same_name(name, listed));
    // A list that leaves the background out, or has a title, would shift every label by one.
    if !names.first().is_some_and(|first| is_among(first, &BACKGROUNDS)) {
        return Err(Error::file(file, "its first line names label 0, and must be `background`"));
    }
    if let Some(unknown) = garments.iter().find(|garment| !names.iter().any(|name| same_name(name, garment))) {
        return Err(Error::Setting(format!(
            "{} has no label `{unknown}`; it has: {}",
            file.display(),
            names.join(", ")
        )));
    }
    let chosen = if garments.is_empty() { CLOTH.to_vec() } else { garments.iter().map(String::as_str).collect() };
    let is_garment = |label: usize| is_among(&names[label], &chosen);
    Ok(Legend::new(names.clone(), Coding::Numbers, is_garment))
}

/// Reads the numbers that a PNG stores, which must be below `count`. A palette only colours them for viewing.
pub(super) fn read_numbers(file: &Path, count: usize) -> Result<Grid<u16>> {
    check_image(file)?;
    let decode = || {
        let mut reader = png::Decoder::new(BufReader::new(File::open(file)?)).read_info()?;
        let mut bytes = vec![0; reader.output_buffer_size().unwrap_or(0)];
        reader.next_frame(&mut bytes).map(|frame| (frame, bytes))
    };
    let (frame, bytes) = decode().map_err(|error| Error::file(file, error))?;
    let (bits, channels) = (frame.bit_depth as usize, frame.color_type.samples());
    let sample = |row: &[u8], at: usize| match bits {
        8 => u16::from(row[at]),
        16 => u16::from_be_bytes([row[2 * at], row[2 * at + 1]]),
        _ => u16::from(row[at * bits / 8] >> (8 - bits - at * bits % 8)) & ((1 << bits) - 1),
    };
    let has_colour = matches!(frame.color_type, ColorType::Rgb | ColorType::Rgba);

    let size = Size { width: frame.width as usize, height: frame.height as usize };
    let mut labels = Grid::filled(size, 0);
    for (labels, row) in labels.cells_mut().chunks_mut(size.width).zip(bytes.chunks(frame.line_size)) {
        if (bits, channels) == (8, 1) {
            labels.iter_mut().zip(row).for_each(|(label, &byte)| *label = byte.into());
            continue;
        }
        for (x, label) in labels.iter_mut().enumerate() {
            *label = sample(row, x * channels);
            if has_colour && (1..3).any(|channel| sample(row, x * channels + channel) != *label) {
                return Err(Error::file(file, "it holds colours; save the label numbers as a grey or indexed PNG"));
            }
        }
    }
    if count <= usize::from(VOID) {
        labels.cells_mut().iter_mut().for_each(|label| *label = if *label == VOID { 0 } else { *label });
    }
    match labels.cells().iter().copied().fold(0, u16::max) {
        highest if usize::from(highest) < count => Ok(labels),
        highest => Err(Error::file(file, format!("it holds label {highest}, but classes.txt has only {count} names"))),
    }
}

//! 3DPeople: `rgb/<subject>/<action>/<camera>/<outfit>/<frame>.jpg`, with a colour for each garment in
//! `segmentation_clothes/<subject>/<action>/<camera>/<frame>.png`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use camouflage_render::{Grid, Size, read_rgb8};

use super::legend::{Coding, Legend, surveyed};
use super::options::same_name;
use super::{Contents, Entry, Layout};
use crate::readers::listing::{distinct_photos, list_files, read_each};
use crate::view_id::Split;
use crate::{Error, Result};

type Colour = [u8; 3];

const FRAMES: &str = "rgb";
const MASKS: &str = "segmentation_clothes";
const LAST_TRAINING_SUBJECT: u32 = 33;
/// The colours of the public sample's outfit. The data set publishes no table.
const KNOWN: [(&str, Colour); 6] = [
    ("background", [153, 153, 153]),
    ("top", [150, 26, 181]),
    ("trousers", [98, 129, 229]),
    ("skin", [100, 210, 149]),
    ("shoes", [213, 129, 231]),
    ("hair", [244, 188, 99]),
];
const DEFAULT_GARMENTS: [&str; 2] = ["top", "trousers"];
/// Colours this close, as a squared distance, are one label.
const SAME_COLOUR: u32 = 8 * 8;
/// A label fills at least this many 3x3 squares of one image. The blends along edges fill none.
const FEWEST_SQUARES: usize = 8;
const MOST_COLOURS: usize = 64;

/// Reads the folder, if it or its `train` and `test` have this layout. Depth, normals and flow are never listed.
pub(super) fn read(root: &Path, garments: &[String]) -> Result<Option<Contents>> {
    let has_layout = |part: &PathBuf| part.join(FRAMES).is_dir() && part.join(MASKS).is_dir();
    let (mut entries, mut unlabelled) = (Vec::new(), 0);
    for part in ["", "train", "test"].map(|name| root.join(name)).into_iter().filter(has_layout) {
        let (frames, _) = distinct_photos(&list_files(&part.join(FRAMES), 6)?);
        let found: Vec<_> = read_each(&frames, |frame| {
            let Some((mask, subject)) = mask_and_subject(&part, frame) else { return Ok(None) };
            let mut entry = Entry::with_image(root, frame, &mask)?;
            entry.subject = subject;
            entry.split =
                subject.map(|number| if number <= LAST_TRAINING_SUBJECT { Split::Train } else { Split::Test });
            Ok(Some(entry))
        })?;
        unlabelled += found.iter().filter(|entry| entry.is_none()).count();
        entries.extend(found.into_iter().flatten());
    }
    if entries.is_empty() {
        return Ok(None);
    }
    let colours = find_colours(root, &entries)?;
    let unknown = if garments.is_empty() { colours.len() - KNOWN.len() } else { 0 };
    let contents = legend(colours, garments)?.survey(Layout::People3d, entries)?;
    Ok(Some(
        contents
            .noting(unlabelled, "frames left out because they have no clothes mask")
            .noting(unknown, "mask colours of unknown meaning, left unpainted unless `scene.garments` names them"),
    ))
}

fn mask_and_subject(part: &Path, frame: &Path) -> Option<(PathBuf, Option<u32>)> {
    let below = frame.strip_prefix(part.join(FRAMES)).ok()?;
    let camera = below.ancestors().nth(2)?;
    let mask = part.join(MASKS).join(camera).join(frame.file_name()?).with_extension("png");
    let subject = camera.ancestors().nth(2)?.file_name()?.to_string_lossy();
    mask.is_file().then(|| (mask, subject.trim_start_matches(char::is_alphabetic).parse().ok()))
}

/// The known colours, then the others that fill areas of the surveyed masks.
fn find_colours(root: &Path, entries: &[Entry]) -> Result<Vec<Colour>> {
    let filled = read_each(&surveyed(entries), |&(_, file)| {
        let mask = read_rgb8(file)?;
        let rows: Vec<_> = mask.as_chunks::<3>().0.chunks(mask.width() as usize).collect();
        let mut squares = BTreeMap::new();
        for rows in rows.windows(3) {
            for (x, &colour) in rows[0].iter().enumerate().filter(|(_, colour)| **colour != KNOWN[0].1) {
                if rows.iter().all(|row| row.get(x..x + 3) == Some(&[colour; 3])) {
                    *squares.entry(colour).or_insert(0) += 1;
                }
            }
        }
        Ok(squares
            .into_iter()
            .filter(|&(_, count)| count >= FEWEST_SQUARES)
            .map(|(colour, _)| colour)
            .collect::<Vec<_>>())
    })?;
    let mut colours = KNOWN.map(|(_, colour)| colour).to_vec();
    for colour in filled.concat() {
        if colours.iter().all(|&other| distance(colour, other) > SAME_COLOUR) {
            colours.push(colour);
        }
        if colours.len() > MOST_COLOURS {
            return Err(Error::file(root.join(MASKS), format!("masks may hold at most {MOST_COLOURS} colours")));
        }
    }
    Ok(colours)
}

fn legend(colours: Vec<Colour>, garments: &[String]) -> Result<Legend> {
    let hex = |[red, green, blue]: Colour| format!("{red:02x}{green:02x}{blue:02x}");
    let known_as = |label: usize| KNOWN.get(label).map(|&(name, _)| name);
    let name = |label: usize| match known_as(label) {
        Some(known) => format!("{} ({known})", hex(colours[label])),
        None => hex(colours[label]),
    };
    let names: Vec<_> = (0..colours.len()).map(name).collect();
    let label_of = |garment: &str| {
        let is_named = |&label: &usize| {
            same_name(garment.trim_start_matches('#'), &hex(colours[label]))
                || known_as(label).is_some_and(|known| same_name(garment, known))
        };
        let unknown = || format!("the masks have no colour `{garment}`; they have: {}", names[1..].join(", "));
        (1..colours.len()).find(is_named).ok_or_else(|| Error::Setting(unknown()))
    };
    let garments = if garments.is_empty() { &DEFAULT_GARMENTS.map(String::from) } else { garments };
    let chosen = garments.iter().map(|garment| label_of(garment)).collect::<Result<Vec<_>>>()?;
    Ok(Legend::new(names, Coding::Colours(colours), |label| chosen.contains(&label)))
}

fn distance(a: Colour, b: Colour) -> u32 {
    (0..3).map(|channel| u32::from(a[channel].abs_diff(b[channel])).pow(2)).sum()
}

/// Each pixel's place among the `colours`.
///
/// Edges are anti-aliased, and a blend of two colours may be nearest to a third: that of top and skin is nearly the
/// background's. So a blend chooses among the pure colours around it, if there are any.
pub(super) fn read_colours(file: &Path, colours: &[Colour]) -> Result<Grid<u16>> {
    const REACH: usize = 2;
    let mask = read_rgb8(file)?;
    let size = Size { width: mask.width() as usize, height: mask.height() as usize };
    let pixel = |x: usize, y: usize| mask.as_chunks::<3>().0[y * size.width + x];
    let pure = |x, y| colours.iter().position(|&colour| colour == pixel(x, y));
    let around = |at: usize, length: usize| at.saturating_sub(REACH)..length.min(at + REACH + 1);
    Ok(Grid::from_fn(size, |x, y| {
        let gap = |&label: &usize| distance(colours[label], pixel(x, y));
        let neighbours = || around(y, size.height).flat_map(|y| around(x, size.width).filter_map(move |x| pure(x, y)));
        let label = pure(x, y).or_else(|| neighbours().min_by_key(gap)).or_else(|| (0..colours.len()).min_by_key(gap));
        label.unwrap_or(0) as u16
    }))
}

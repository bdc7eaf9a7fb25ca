//! INRIA Person, and Penn-Fudan, which copies its format: a PASCAL 1.00 text file for each photo.

use std::path::Path;

use camouflage_metrics::PixelBox;
use camouflage_render::Size;
use encoding_rs::WINDOWS_1252;

use super::folder::Folder;
use super::text::{read_text_in, rows};
use super::{Contents, Entry, Layout};
use crate::readers::listing::read_each;
use crate::{Error, Result};

/// The folder of photos, and the folder of their labels beside it.
const FOLDERS: [(&str, &str); 2] = [("pos", "annotations"), ("PNGImages", "Annotation")];

/// Reads the folder, if it has this layout.
pub(super) fn read(folder: &Folder) -> Result<Option<Contents>> {
    let paired = |photo| {
        let labels = |&(from, to)| folder.find(&folder.swap_folder(photo, &[from], to)?.with_extension("txt"));
        Some((photo, FOLDERS.iter().find_map(labels)?))
    };
    let pairs: Vec<_> = folder.photos().filter_map(paired).collect();
    let entries = read_each(&pairs, |&(photo, labels)| {
        let (frame, objects) = read_labels(labels)?;
        Ok(Entry::with_boxes(folder.root, photo, frame, [&objects, &[]])?.labelled_by(Some(labels)))
    })?;
    Ok((!entries.is_empty()).then(|| Contents::new(Layout::Inria, entries)))
}

/// The size of the image that was labelled, and the boxes in its pixels.
fn read_labels(file: &Path) -> Result<(Option<Size>, Vec<PixelBox>)> {
    // INRIA's own files are Latin-1.
    let text = read_text_in(file, WINDOWS_1252)?.to_lowercase();
    // A comment says whether the top-left pixel is (0, 0) or (1, 1).
    let says_one = |line: &str| line.contains("top left pixel") && numbers(line) == [1.0, 1.0];
    let origin = f32::from(text.split(['\n', '\r']).any(says_one));
    let (mut frame, mut boxes) = (None, Vec::new());
    for (line, row) in rows(&text) {
        if let (true, &[width, height, ..]) = (row.starts_with("image size"), &numbers(row)[..]) {
            frame = Some(Size { width: width as usize, height: height as usize });
        } else if row.starts_with("bounding box") {
            // The corners are pixels inside the box.
            let bounds = <[f32; 4]>::try_from(numbers(row)).ok().map(|[left, top, right, bottom]| PixelBox {
                left: left - origin,
                top: top - origin,
                right: right + 1.0 - origin,
                bottom: bottom + 1.0 - origin,
            });
            let malformed = || Error::file(file, format!("line {line} must end in `: (Xmin, Ymin) - (Xmax, Ymax)`"));
            boxes.push(bounds.filter(|bounds| bounds.is_finite() && bounds.area() > 0.0).ok_or_else(malformed)?);
        }
    }
    if frame.is_none() && boxes.is_empty() {
        return Err(Error::file(file, "it is not PASCAL 1.00 text: no line gives an `Image size` or a `Bounding box`"));
    }
    Ok((frame, boxes))
}

/// The numbers after a line's last colon.
fn numbers(line: &str) -> Vec<f32> {
    let value = line.rsplit(':').next().unwrap_or_default();
    value.split(|letter: char| !letter.is_ascii_digit() && !"-.".contains(letter)).flat_map(str::parse).collect()
}

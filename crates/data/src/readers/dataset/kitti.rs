//! KITTI's object labels: a text file for each photo, with a row for each object.

use std::path::Path;

use super::folder::{Folder, is_one_of};
use super::named::{self, NamedBox, Sheet, corners};
use super::text::{read_text, rows};
use super::{Contents, DatasetOptions, Layout};
use crate::readers::listing::read_each;
use crate::{Error, Result};

const PHOTO_FOLDERS: [&str; 2] = ["image_2", "images"];
const LABEL_FOLDERS: [&str; 2] = ["label_2", "labels"];
const FORM: &str = "a KITTI row is a class and 14 numbers with spaces between, of which the fourth to the seventh \
                    are the box's left, top, right and bottom";

/// Reads the folder, if it has this layout. Tools also put such files where YOLO's lie, and there the first row tells.
pub(super) fn read(folder: &Folder, options: &DatasetOptions) -> Result<Option<Contents>> {
    let pairs = folder.pairs(&PHOTO_FOLDERS, &LABEL_FOLDERS, "txt");
    let is_kitti = |&(_, file): &(_, &Path)| match file.parent().and_then(Path::file_name) {
        name if is_one_of(name, &LABEL_FOLDERS[..1]) => Some(Ok(true)),
        _ => read_text(file).map(|text| rows(&text).next().map(|(_, row)| parse(row).is_some())).transpose(),
    };
    if pairs.iter().find_map(is_kitti).transpose()? != Some(true) {
        return Ok(None);
    }
    let sheets = read_each(&pairs, |&(photo, file)| {
        let named = |(line, row)| parse(row).ok_or_else(|| Error::file(file, format!("line {line}: {FORM}")));
        let boxes = rows(&read_text(file)?).map(named).collect::<Result<_>>()?;
        Ok(Sheet { photo, label_file: Some(file), frame: None, boxes })
    })?;
    let orphans = folder.unpaired(&pairs, "txt")?;
    Ok(Some(named::contents(Layout::Kitti, folder, &sheets, options)?.noting(orphans, "text files without a photo")))
}

/// A name may have several words, and a score may follow the 14 numbers.
fn parse(row: &str) -> Option<NamedBox> {
    let words = Vec::from_iter(row.split_whitespace());
    let (name, numbers) = words.split_at(words.iter().position(|word| word.parse::<f32>().is_ok())?);
    let numbers = numbers.iter().map(|word| word.parse().ok()).collect::<Option<Vec<f32>>>()?;
    if name.is_empty() || !matches!(numbers.len(), 14 | 15) {
        return None;
    }
    Some(NamedBox { name: name.join(" "), bounds: corners(*numbers[3..].first_chunk()?)?, is_ignored: false })
}

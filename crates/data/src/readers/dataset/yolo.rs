//! YOLO's text labels: a file for each photo, with a row for each object.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use camouflage_metrics::{PixelBox, Target};

use super::folder::{Folder, is_one_of};
use super::text::{read_text, rows};
use super::yolo_names::{Names, NamesByFolder};
use super::{Contents, DatasetOptions, Entry, Layout, splits, voc};
use crate::readers::listing::{is_image, is_photo, read_each};
use crate::{Error, Result};

/// Tools let a box spill a little over the photo's edge. Coordinates in pixels lie far outside.
const FRACTIONS: std::ops::RangeInclusive<f32> = -0.5..=1.5;

/// Reads the folder, if it has this layout. The user `named` either the folder or a YAML file in it.
pub(super) fn read(folder: &Folder, named: &Path, options: &DatasetOptions) -> Result<Option<Contents>> {
    let mirror_of = |photo: &Path| folder.swap_folder(photo, &["images"], "labels");
    let labels_of = |photo: &Path| {
        let below = |name| Some(photo.parent()?.join(name).join(photo.file_name()?));
        let places = [mirror_of(photo), Some(photo.into()), below("labels"), below("yolo-labels")];
        places.into_iter().flatten().find_map(|place| folder.find(&place.with_extension("txt")))
    };
    let mut photos: Vec<_> = folder.photos().map(|photo| (photo, labels_of(photo))).collect();
    let used: HashSet<_> = photos.iter().filter_map(|&(_, labels)| labels).collect();
    if used.is_empty() {
        return Ok(None);
    }
    // LabelImg saves in either format. A conversion to YOLO may leave out the photos without objects.
    let has_objects = |xml: &Path| read_text(xml).is_ok_and(|text| text.contains("<object"));
    if let Some((_, xml)) =
        voc::pairs(folder).into_iter().find(|&(photo, xml)| labels_of(photo).is_none() && has_objects(xml))
    {
        let problem = "its photo has these Pascal VOC labels, and others have YOLO's text files; keep one kind for all";
        return Err(Error::file(xml, problem));
    }
    let unread = photos.extract_if(.., |(photo, labels)| labels.is_none() && !is_image(photo)).count();
    // Where photos are kept in `images`, a picture elsewhere is a plot or a preview.
    let has_images = photos.iter().any(|(photo, labels)| labels.is_some() && mirror_of(photo).is_some());
    let is_stray = |photo: &Path| has_images && mirror_of(photo).is_none();
    let strays = photos.extract_if(.., |(photo, labels)| labels.is_none() && is_stray(photo)).count();
    // A test split whose labels are withheld is not a set of empty photos.
    let split_of = |photo: &Path| folder.relative(photo).parent().and_then(splits::named_by);
    let labelled: HashSet<_> =
        photos.iter().filter(|(_, labels)| labels.is_some()).map(|(photo, _)| split_of(photo)).collect();
    let withheld = photos
        .extract_if(.., |(photo, _)| split_of(photo).is_some_and(|split| !labelled.contains(&Some(split))))
        .count();

    let names = NamesByFolder::read(folder, named, options)?;
    let mut entries = read_each(&photos, |&(photo, labels)| match labels {
        Some(file) => read_entry(folder.root, photo, file, names.of(file), options),
        None => Entry::with_fractions(folder.root, photo, Vec::new()),
    })?;
    let has_splits = entries.iter().any(|entry| entry.split.is_some());
    let split_lists = if has_splits { Vec::new() } else { apply_split_lists(folder, &mut entries)? };

    let label_folders: HashSet<_> = used.iter().map(|file| file.parent()).collect();
    // A whole folder may have lost its photos, and only the rows tell its files from other text.
    let has_rows = |file: &Path| {
        read_text(file).is_ok_and(|text| rows(&text).next().is_some_and(|(_, row)| parse(row, names.of(file)).is_ok()))
    };
    let is_orphan = |file: &&Path| {
        !used.contains(file)
            && !is_one_of(file.file_stem(), &["classes"])
            && !split_lists.contains(file)
            && (label_folders.contains(&file.parent()) || has_rows(file))
    };
    let orphans = folder.count_orphans(folder.with_extension(&["txt"]).into_iter().filter(is_orphan))?;
    let mut contents = Contents::new(Layout::Yolo, entries)
        .sharing(names.files_for(used.iter().copied()))
        .sharing(split_lists)
        .noting(
            photos.iter().filter(|(_, labels)| labels.is_none()).count(),
            "photos without a label file, taken to be empty",
        )
        .noting(orphans, "text files without a photo")
        .noting(unread, "photos without labels, left out because their format is not read")
        .noting(strays, "pictures outside `images`, left out")
        .noting(withheld, "photos left out because their split has no labels");
    contents.notes.extend(names.assumptions(options));
    contents.numbered_classes = names.common_to(used.iter().copied());
    Ok(Some(contents))
}

fn read_entry(root: &Path, photo: &Path, file: &Path, names: &Names, options: &DatasetOptions) -> Result<Entry> {
    let text = read_text(file)?;
    let (mut numbered, mut objects, mut remarks, mut seen) = (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
    for (line, row) in rows(&text) {
        let (class, bounds) =
            parse(row, names).map_err(|reason| Error::file(file, format!("line {line}: {reason}")))?;
        let (words, is_wanted) = (Vec::from_iter(row.split_whitespace()), options.wants(&names.by_number[&class]));
        let has_score = words.len() == 6;
        // A repeated row would be an object that no detector can find.
        if !seen.insert(words) {
            remarks.extend(is_wanted.then_some("repeated rows, left out"));
            continue;
        }
        remarks
            .extend((is_wanted && has_score).then_some("boxes that end in a score, as a model's do, taken as labels"));
        objects.extend(is_wanted.then_some(bounds));
        numbered.push(Target::new(class, bounds));
    }
    let mut entry = Entry::with_fractions(root, photo, objects)?.labelled_by(Some(file));
    entry.remarks.extend(remarks);
    entry.numbered = numbered;
    Ok(entry)
}

fn parse(row: &str, names: &Names) -> std::result::Result<(usize, PixelBox), String> {
    const FORM: &str = "a row is `class x y width height`, or a class and a polygon's corners, with spaces between";
    let number = |word: &str| word.parse().map_err(|_| format!("`{word:.40}` is not a number; {FORM}"));
    let numbers: Vec<f32> = row.split_whitespace().map(number).collect::<std::result::Result<_, _>>()?;
    let (&class, values) = numbers.split_first().ok_or(FORM)?;
    if class.fract() != 0.0 || !names.by_number.contains_key(&(class as usize)) || class < 0.0 {
        return Err(format!("class {class} is not in {}; list the class names in classes.txt", names.source));
    }
    // A score or keypoints may follow a box.
    let values = if values.len() == 5 || (names.keypoints && values.len() > 4) { &values[..4] } else { values };
    if let Some(value) = values.iter().find(|value| !FRACTIONS.contains(value)) {
        return Err(format!("{value} is not a fraction; divide coordinates by the photo's width and height"));
    }
    let ([left, top], [right, bottom]) = match (values, values.as_chunks::<2>()) {
        (&[x, y, width, height], _) if width.min(height) >= 0.0 => {
            ([x - width / 2.0, y - height / 2.0], [x + width / 2.0, y + height / 2.0])
        }
        (_, (corners @ [first, _, _, ..], [])) => {
            let extreme =
                |pick: fn(f32, f32) -> f32| corners.iter().fold(*first, |a, b| [pick(a[0], b[0]), pick(a[1], b[1])]);
            (extreme(f32::min), extreme(f32::max))
        }
        _ => return Err(FORM.into()),
    };
    Ok((class as usize, PixelBox { left, top, right, bottom }))
}

/// Takes the split from lists of photos such as `train.txt`. Their folders are often another machine's, so names decide.
/// Returns the lists.
fn apply_split_lists<'a>(folder: &'a Folder, entries: &mut [Entry]) -> Result<Vec<&'a Path>> {
    let (mut listed, mut lists) = (HashMap::new(), Vec::new());
    for list in folder.with_extension(&["txt"]).into_iter().take_while(|list| folder.relative(list).iter().count() <= 2)
    {
        let Some(split) = list.file_stem().and_then(|stem| splits::named_by(stem.as_ref())) else { continue };
        let text = read_text(list)?;
        let mut photos = rows(&text).filter(|(_, row)| is_photo(row.as_ref())).peekable();
        lists.extend(photos.peek().map(|_| list));
        for (_, row) in photos {
            let parts: Vec<_> = row.rsplit(['/', '\\']).take(2).collect();
            // The name with its folder, for names that recur; and the name alone. Training wins, so no test photo is seen.
            for key in [parts.join("/"), parts[0].to_owned()] {
                let known = listed.entry(key).or_insert(split);
                *known = std::cmp::min_by_key(*known, split, |&split| split as usize);
            }
        }
    }
    for entry in entries {
        let parts: Vec<_> = entry.path.iter().rev().take(2).map(|part| part.to_string_lossy()).collect();
        entry.split = listed.get(&parts.join("/")).or(listed.get(&*parts[0])).copied();
    }
    Ok(lists)
}

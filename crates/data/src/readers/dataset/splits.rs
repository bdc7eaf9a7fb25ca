//! Which photos train a pattern, which choose settings, and which give the results.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::Entry;
use super::folder::{Folder, is_one_of};
use super::text::{read_text, rows};
use crate::view_id::Split;
use crate::{Error, Result};

/// The split that a word in the path names, as in `images/train2017` or `instances_val.json`.
pub(super) fn named_by(path: &Path) -> Option<Split> {
    path.to_string_lossy().to_lowercase().split(|letter: char| !letter.is_alphabetic()).find_map(|word| match word {
        "train" | "training" => Some(Split::Train),
        "val" | "valid" | "validation" => Some(Split::Validation),
        "test" | "testing" => Some(Split::Test),
        _ => None,
    })
}

/// Takes the splits from the lists of names that VOC keeps in `ImageSets/Main`, and KITTI's users in `ImageSets`.
/// Returns the lists, each with its split.
pub(super) fn apply_image_sets<'a>(folder: &'a Folder, entries: &mut [Entry]) -> Result<Vec<(&'a Path, Split)>> {
    // The first list that has a name decides, so no test photo is trained on.
    let order =
        [("train", Split::Train), ("val", Split::Validation), ("trainval", Split::Train), ("test", Split::Test)];
    let (mut listed, mut lists, files) = (HashMap::new(), Vec::new(), folder.with_extension(&["txt"]));
    for (name, split) in order {
        for &list in files.iter().filter(|file| is_one_of(file.file_stem(), &[name])) {
            let above = folder.relative(list).ancestors().skip(1).find(|it| !is_one_of(it.file_name(), &["Main"]));
            let Some(set) = above.filter(|it| is_one_of(it.file_name(), &["ImageSets"])).and_then(Path::parent) else {
                continue;
            };
            for (_, row) in rows(&read_text(list)?) {
                listed.entry((set, row.to_owned())).or_insert(split);
            }
            lists.push((list, split));
        }
    }
    let split_of = |entry: &Entry| {
        let stem = entry.path.file_stem()?.to_string_lossy();
        entry.path.ancestors().find_map(|set| listed.get(&(set, stem.to_string())).copied())
    };
    let splits = Vec::from_iter(entries.iter().map(split_of));
    if let Some((list, _)) = lists.first().filter(|_| splits.iter().all(Option::is_none)) {
        return Err(Error::file(
            list,
            "it names none of the labelled photos; list them one a line, without an extension",
        ));
    }
    entries.iter_mut().zip(splits).for_each(|(entry, split)| entry.split = split.or(entry.split));
    Ok(lists)
}

/// The indices of the train, validation and test entries. It depends on their paths alone, not on their labels.
pub(super) fn assign(entries: &[Entry]) -> [Vec<usize>; 3] {
    let [mut train, validation, test] = Split::ALL
        .map(|split| (0..entries.len()).filter(|&index| entries[index].split == Some(split)).collect::<Vec<_>>());
    match (train.is_empty(), validation.is_empty(), test.is_empty()) {
        (false, false, false) => [train, validation, test],
        // Published results are on the set's one held-out part, whatever it is called.
        (false, true, false) | (false, false, true) => {
            let [carved] = carve(entries, &mut train, [2]);
            [train, carved, [validation, test].concat()]
        }
        _ => {
            let mut all = (0..entries.len()).collect();
            let [test, validation] = carve(entries, &mut all, [3, 2]);
            [all, validation, test]
        }
    }
}

/// Takes so many tenths off the end of `indices` for each new split, leaving at least one photo.
///
/// Runs of names stay together, since neighbours are often frames of one video. So does each subject, if there are enough.
fn carve<const N: usize>(entries: &[Entry], indices: &mut Vec<usize>, tenths: [usize; N]) -> [Vec<usize>; N] {
    let subjects: BTreeSet<_> = indices.iter().filter_map(|&index| entries[index].subject).collect();
    let unit = |index: usize| entries[index].subject.filter(|_| subjects.len() > N).map_or(index, |id| id as usize);
    let mut units = Vec::from_iter(indices.iter().map(|&index| unit(index)).collect::<BTreeSet<_>>());
    let total = units.len();
    tenths.map(|tenths| {
        let count = ((total * tenths + 5) / 10).max(1).min(units.len() - 1);
        let taken = units.split_off(units.len() - count);
        indices.extract_if(.., |index| taken.binary_search(&unit(*index)).is_ok()).collect()
    })
}

//! Which photos train a pattern, which choose settings, and which give the results.

use std::collections::BTreeSet;
use std::path::Path;

use super::Entry;
use crate::view_id::Split;

/// The split that a word in the path names, as in `images/train2017` or `instances_val.json`.
pub(super) fn named_by(path: &Path) -> Option<Split> {
    path.to_string_lossy().to_lowercase().split(|letter: char| !letter.is_alphabetic()).find_map(|word| match word {
        "train" | "training" => Some(Split::Train),
        "val" | "valid" | "validation" => Some(Split::Validation),
        "test" | "testing" => Some(Split::Test),
        _ => None,
    })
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

//! The names of a detector's classes. COCO's are spelt one way, so that detectors can be compared by name.

use std::path::Path;

use camouflage_metrics::{COCO_CATEGORIES, ClassList, coco_classes};

use crate::{Error, Result};

/// The name of a class whose category number COCO does not use.
const UNUSED: &str = "N/A";

/// Darknet names some of COCO's classes as PASCAL VOC does.
const VOC_SPELLINGS: [(&str, &str); 6] = [
    ("motorbike", "motorcycle"),
    ("aeroplane", "airplane"),
    ("sofa", "couch"),
    ("pottedplant", "potted plant"),
    ("diningtable", "dining table"),
    ("tvmonitor", "tv"),
];

/// The names in the `text` of a data set's list, for a model with `count` classes.
pub(crate) fn listed(path: &Path, text: &str, count: usize) -> Result<Vec<String>> {
    if !path.extension().is_some_and(|own| ["yaml", "yml"].iter().any(|ending| own.eq_ignore_ascii_case(ending))) {
        let names = ClassList::of_lines(text).by_number;
        // A list may keep a line blank for a number that is not used, or name a class `#`.
        let lines = Vec::from_iter(text.trim().lines().filter(|line| !line.starts_with("# ")));
        let takes_every_line = names.len() != count && lines.len() == count;
        return Ok(match takes_every_line {
            true => lines.iter().map(|line| line.trim().to_owned()).collect(),
            false => names.into_values().collect(),
        });
    }
    let list = ClassList::of_yaml(text).map_err(|error| Error::checkpoint(path, error))?;
    let names = list.ok_or_else(|| Error::checkpoint(path, "it has no `names`: give the data set's data.yaml"))?;
    match (0..names.by_number.len()).find(|number| !names.by_number.contains_key(number)) {
        Some(gap) => Err(Error::checkpoint(path, format!("`names` lacks class {gap}: name each class, from 0 on"))),
        None => Ok(names.by_number.into_values().collect()),
    }
}

/// COCO's names, for a detector with 80 classes, or 91, or 90 that start at category 1.
pub(crate) fn coco(count: usize) -> Option<Vec<String>> {
    let names = COCO_CATEGORIES.iter().map(|&name| if name.is_empty() { UNUSED } else { name }.to_owned());
    match count {
        80 => Some(coco_classes().map(str::to_owned).collect()),
        90 | 91 => Some(names.skip(COCO_CATEGORIES.len() - count).collect()),
        _ => None,
    }
}

/// Respells a list that is COCO's in all but spelling. Any other list is its author's, and stays.
pub(crate) fn respelt(names: Vec<String>) -> Vec<String> {
    let same = |(name, usual): (&String, &String)| {
        name.replace('_', " ") == *usual || VOC_SPELLINGS.contains(&(name.as_str(), usual.as_str()))
    };
    coco(names.len()).filter(|usual| names.iter().zip(usual).all(same)).unwrap_or(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_agree_with_cocos_numbers() {
        let place = |count, name: &str| coco(count).unwrap().iter().position(|known| known == name);
        assert_eq!([80, 90, 91].map(|count| coco(count).unwrap().len()), [80, 90, 91]);
        assert_eq!([80, 90, 91].map(|count| place(count, "car")), [Some(2), Some(2), Some(3)]);
        assert_eq!([80, 90, 91].map(|count| place(count, "tv")), [Some(62), Some(71), Some(72)]);
        assert_eq!(coco(20), None);
    }

    #[test]
    fn only_cocos_list_is_respelt() {
        let mut names = coco(80).unwrap();
        (names[3], names[9], names[62]) = ("motorbike".into(), "traffic_light".into(), "tvmonitor".into());
        assert_eq!(respelt(names.clone()), coco(80).unwrap());
        names[0] = "pedestrian".into();
        assert_eq!(respelt(names.clone()), names);
    }
}

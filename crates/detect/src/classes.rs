//! The names of COCO's classes, spelt one way, so that detectors can be compared by name.

use camouflage_metrics::{COCO_CATEGORIES, coco_classes};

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

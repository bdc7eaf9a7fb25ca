//! The names of COCO's classes, spelt one way, so that detectors can be compared by name.

/// By category number. Most detectors leave out the unused numbers, and have 80 classes.
#[rustfmt::skip]
const COCO: [&str; 91] = [
    UNUSED, "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", UNUSED, "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow",
    "elephant", "bear", "zebra", "giraffe", UNUSED, "backpack", "umbrella", UNUSED, UNUSED, "handbag", "tie",
    "suitcase", "frisbee", "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard",
    "surfboard", "tennis racket", "bottle", UNUSED, "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana",
    "apple", "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch",
    "potted plant", "bed", UNUSED, "dining table", UNUSED, UNUSED, "toilet", UNUSED, "tv", "laptop", "mouse", "remote",
    "keyboard", "cell phone", "microwave", "oven", "toaster", "sink", "refrigerator", UNUSED, "book", "clock", "vase",
    "scissors", "teddy bear", "hair drier", "toothbrush",
];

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
    let names = COCO.iter().map(|&name| name.to_owned());
    match count {
        80 => Some(names.filter(|name| name != UNUSED).collect()),
        90 | 91 => Some(names.skip(COCO.len() - count).collect()),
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

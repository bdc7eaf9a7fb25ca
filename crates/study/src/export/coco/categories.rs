//! Category ids. They are COCO's own, so that a detector that was trained on it needs no mapping.

use camouflage_data::coco_json::{Category, Id};
use camouflage_metrics::COCO_CATEGORIES;

use crate::{Error, Result};

/// COCO's 80 categories, then those of `names` that are not among them, from id 91.
pub(super) fn including<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<Category> {
    let mut all = COCO_CATEGORIES.to_vec();
    for name in names {
        if !all.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            all.push(name);
        }
    }
    let used = all.into_iter().enumerate().filter(|(_, name)| !name.is_empty());
    used.map(|(id, name)| Category { id: Id::of(id), name: name.into() }).collect()
}

/// Those that a set of this class and its kin needs, and the class's place among them.
pub(super) fn of_class(class: &String, kin: &[String]) -> Result<(Vec<Category>, usize)> {
    let categories = including([class].into_iter().chain(kin));
    let place = place(&categories, class).ok_or(Error::setting("detector.class", "a name", "empty"))?;
    Ok((categories, place))
}

/// The place of a name among the categories, whatever its letter case.
pub(super) fn place(categories: &[Category], name: &str) -> Option<usize> {
    categories.iter().position(|category| category.name.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_cocos_and_other_names_follow() {
        let categories = including(&["Car", "tank", "TANK"].map(String::from));
        let id = |name| categories[place(&categories, name).unwrap()].id.clone();
        let names = ["person", "car", "truck", "stop sign", "toilet", "toothbrush", "tank"];
        assert_eq!(names.map(id), [1, 3, 8, 13, 70, 90, 91].map(Id::of));
        assert_eq!(categories.len(), 81);
    }
}

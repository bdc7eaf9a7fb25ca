//! Which of a data set's labels are read, by their names.

use std::fmt::Display;

use crate::{Error, Result};

pub(super) const PERSON: &str = "person";

/// Which of a data set's labels to use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatasetOptions {
    /// The class whose boxes are read. Letter case does not matter.
    pub class: String,
    /// The data set's names for that class, such as `pedestrian` and `rider`. Empty means the class's own name.
    pub labels: Vec<String>,
    /// The labels that take the pattern: names, or hex colours for 3DPeople. Empty means all cloth garments.
    pub garments: Vec<String>,
}

impl Default for DatasetOptions {
    fn default() -> Self {
        Self { class: PERSON.into(), labels: Vec::new(), garments: Vec::new() }
    }
}

impl DatasetOptions {
    /// The names of the labels whose boxes are read.
    pub fn names(&self) -> &[String] {
        if self.labels.is_empty() { std::slice::from_ref(&self.class) } else { &self.labels }
    }

    /// Whether the boxes of this label are read. Names match in any letter case, and however they join words.
    pub fn wants(&self, label: &str) -> bool {
        self.names().iter().any(|name| same_name(name, label))
    }

    /// Refuses a name that is not among the labels that `source` has.
    pub fn check_among(&self, labels: &[&str], source: &dyn Display) -> Result<()> {
        let lacking = self.names().iter().find(|name| !labels.iter().any(|label| same_name(name, label)));
        lacking.map_or(Ok(()), |name| {
            let (labels, class) = (labels.join(", "), &self.class);
            Err(Error::Setting(format!(
                "{source} has no label `{name}`; it has: {labels}. Name those that stand for `{class}` in `detector.labels`"
            )))
        })
    }
}

/// Whether two names differ only in letter case and in how they join words.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| !" _-".contains(*letter)).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

//! What the class numbers of YOLO labels stand for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use camouflage_metrics::{ClassList, coco_classes};

use super::folder::{Folder, is_one_of, places_of, read_names, read_text, same_name};
use crate::{Error, Result};

/// One list of class names.
pub(super) struct Names {
    /// Where it is from, for messages.
    pub source: String,
    /// The numbers of the class that is read.
    pub wanted: Vec<usize>,
    /// Whether rows end in keypoints.
    pub keypoints: bool,
    by_number: BTreeMap<usize, String>,
}

impl Names {
    fn new(source: String, by_number: BTreeMap<usize, String>, class: &str) -> Self {
        let wanted = by_number.iter().filter(|(_, name)| same_name(name, class)).map(|(&number, _)| number).collect();
        Self { source, wanted, keypoints: false, by_number }
    }

    pub fn has(&self, number: usize) -> bool {
        self.by_number.contains_key(&number)
    }

    /// Reads Ultralytics' description of a data set. Other YAML files give nothing.
    fn from_yaml(file: &Path, class: &str) -> Result<Option<Self>> {
        let list = ClassList::of_yaml(&read_text(file)?).map_err(|error| Error::file(file, error))?;
        let Some(ClassList { by_number, keypoints, .. }) = list else { return Ok(None) };
        Ok(Some(Self { keypoints, ..Self::new(file.display().to_string(), by_number, class) }))
    }
}

/// Labelling tools write a list into each folder, in the order that the classes were first used there.
pub(super) struct NamesByFolder<'a> {
    /// The least deep first.
    lists: Vec<Names>,
    /// The file of each list, unless COCO's is assumed.
    files: Vec<&'a Path>,
    by_folder: HashMap<&'a Path, usize>,
}

impl<'a> NamesByFolder<'a> {
    /// Reads every list of names, and checks that one of them has the class.
    pub fn read(folder: &'a Folder, class: &str) -> Result<Self> {
        let (mut lists, mut files, mut by_folder) = (Vec::new(), Vec::new(), HashMap::new());
        for file in [folder.with_extension(&["yaml", "yml"]), folder.with_extension(&["names", "txt"])].concat() {
            let names = if is_one_of(file.extension(), &["yaml", "yml"]) {
                Names::from_yaml(file, class)?
            } else if is_one_of(file.extension(), &["names"]) || is_one_of(file.file_stem(), &["classes"]) {
                Some(Names::new(file.display().to_string(), (0..).zip(read_names(file)?).collect(), class))
            } else {
                None
            };
            if let Some(names) = names {
                by_folder.entry(file.parent().unwrap_or(file)).or_insert(lists.len());
                lists.push(names);
                files.push(file);
            }
        }
        if lists.is_empty() {
            let source = "COCO's list of 80 (assumed without a data.yaml or classes.txt)";
            lists.push(Names::new(source.into(), coco_classes().map(str::to_owned).enumerate().collect(), class));
        }
        if lists.iter().all(|names| names.wanted.is_empty()) {
            places_of(class, &Vec::from_iter(lists[0].by_number.values().cloned()), &lists[0].source)?;
        }
        Ok(Self { lists, files, by_folder })
    }

    /// The nearest list above a label file, or else the first.
    pub fn of(&self, labels: &Path) -> &Names {
        &self.lists[self.place_for(labels)]
    }

    /// The files of the lists that apply to any of these label files.
    pub fn files_for<'l>(&self, labels: impl Iterator<Item = &'l Path>) -> Vec<&'a Path> {
        let places: BTreeSet<_> = labels.map(|file| self.place_for(file)).collect();
        places.into_iter().filter_map(|place| self.files.get(place).copied()).collect()
    }

    fn place_for(&self, labels: &Path) -> usize {
        labels.ancestors().find_map(|folder| self.by_folder.get(folder).copied()).unwrap_or(0)
    }

    /// A note for the user, if no file names the classes.
    pub fn assumption(&self) -> Option<String> {
        let number = self.lists[0].wanted.first().filter(|_| self.by_folder.is_empty())?;
        Some(format!("no data.yaml or classes.txt names the classes, so class {number} is read, as in COCO's 80"))
    }
}

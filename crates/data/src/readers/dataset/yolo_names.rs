//! What the class numbers of YOLO labels stand for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use camouflage_metrics::{ClassList, coco_classes};

use super::DatasetOptions;
use super::folder::{Folder, is_one_of};
use super::text::{read_names, read_text};
use crate::{Error, Result};

/// One list of class names.
pub(super) struct Names {
    /// Where it is from, for messages.
    pub source: String,
    /// Whether rows end in keypoints.
    pub keypoints: bool,
    pub by_number: BTreeMap<usize, String>,
}

impl Names {
    fn new(source: String, by_number: BTreeMap<usize, String>) -> Self {
        Self { source, keypoints: false, by_number }
    }

    /// Reads Ultralytics' description of a data set. Other YAML files give nothing.
    fn from_yaml(file: &Path) -> Result<Option<Self>> {
        let list = ClassList::of_yaml(&read_text(file)?).map_err(|error| Error::file(file, error))?;
        let Some(ClassList { by_number, keypoints, .. }) = list else { return Ok(None) };
        Ok(Some(Self { keypoints, ..Self::new(file.display().to_string(), by_number) }))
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
    /// Reads every list of names, and checks that they have the class. The file that was `named` leads its folder.
    pub fn read(folder: &'a Folder, named: &Path, options: &DatasetOptions) -> Result<Self> {
        let (mut lists, mut files, mut by_folder) = (Vec::new(), Vec::new(), HashMap::new());
        let mut all = [folder.with_extension(&["yaml", "yml"]), folder.with_extension(&["names", "txt"])].concat();
        all.sort_by_key(|file| folder.relative(file) != folder.relative(named));
        for file in all {
            let names = if is_one_of(file.extension(), &["yaml", "yml"]) {
                Names::from_yaml(file)?
            } else if is_one_of(file.extension(), &["names"]) || is_one_of(file.file_stem(), &["classes"]) {
                Some(Names::new(file.display().to_string(), (0..).zip(read_names(file)?).collect()))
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
            lists.push(Names::new(source.into(), coco_classes().map(str::to_owned).enumerate().collect()));
        }
        let mut known = BTreeSet::new();
        let names = lists.iter().flat_map(|list| list.by_number.values()).filter(|&name| known.insert(name));
        options.check_among(&Vec::from_iter(names.map(String::as_str)), &lists[0].source)?;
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

    /// The one list that applies to all these label files. It is empty if they number their classes differently.
    pub fn common_to<'l>(&self, labels: impl Iterator<Item = &'l Path>) -> BTreeMap<usize, String> {
        let places: BTreeSet<_> = labels.map(|file| self.place_for(file)).collect();
        let mut lists: BTreeSet<_> = places.into_iter().map(|place| &self.lists[place].by_number).collect();
        lists.pop_first().filter(|_| lists.is_empty()).cloned().unwrap_or_default()
    }

    /// Notes for the user, if no file names the classes, or two in one folder disagree.
    pub fn assumptions(&self, options: &DatasetOptions) -> Vec<String> {
        if self.files.is_empty() {
            let wanted = self.lists[0].by_number.iter().filter(|(_, name)| options.wants(name));
            let numbers = Vec::from_iter(wanted.map(|(number, _)| number.to_string())).join(" and ");
            return vec![format!(
                "no data.yaml or classes.txt names the classes, so class {numbers} is read, as in COCO's 80"
            )];
        }
        let name = |place: usize| self.files[place].file_name().unwrap_or_default().display();
        let places = (0..self.files.len()).map(|place| (self.place_for(self.files[place]), place));
        let differing = places.filter(|&(used, other)| self.lists[used].by_number != self.lists[other].by_number);
        let note = |(used, other)| {
            format!("the classes are named by {}, and not by {}, which differs", name(used), name(other))
        };
        differing.map(note).collect()
    }
}

//! COCO's files: views and training sets go out, and the results of other detectors come in.

mod categories;
mod format;
mod found;
mod numbering;
mod results;
mod set;
mod training;
mod views;
mod yolo;

pub(crate) use found::ResultsFile;
pub(crate) use results::write_results;
pub(crate) use set::CocoSet;
pub(crate) use training::write_training_set;
pub(crate) use views::write_views;

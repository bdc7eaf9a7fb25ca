//! COCO's files: views and training sets go out, and the results of other detectors come in.

mod categories;
mod format;
mod results;
mod training;
mod views;

pub use self::results::{CocoSet, ResultFiles, write_coco_results};
pub use self::training::TrainingSet;
pub use self::views::ScoredViews;

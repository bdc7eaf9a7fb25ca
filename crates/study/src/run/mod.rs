//! One run: from its settings and parts to a filled folder, and the evaluations of what exists already.

mod conditions;
mod config;
mod detectors;
mod exhibit;
mod foreign;
mod inputs;
mod judge;
mod loader;
mod memory;
mod model_labels;
mod notes;
mod own;
mod paths;
mod photos;
mod resume;
mod settings;
mod size;
mod stored;
mod study;
mod training_set;

pub use config::{Config, EvaluationConfig, PROGRAM_VERSION, PhotosConfig};
pub use detectors::{DetectorConfig, Detectors, OtherDetector};
pub use exhibit::Exhibit;
pub use foreign::ForeignResults;
pub(crate) use inputs::Inputs;
pub use judge::Scores;
pub use loader::Loader;
pub use own::Parts;
pub(crate) use paths::{shown, without_folders};
pub use photos::PhotoExhibit;
pub use settings::{Changes, Settings};
pub use size::Camera;
pub(crate) use stored::{as_text, flattened};
pub use study::{Study, VehicleStudy};
pub use training_set::TrainingSet;

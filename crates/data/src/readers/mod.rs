//! The user's files: data sets, folders of photos and CARLA frames.

pub(crate) mod carla;
mod dataset;
pub(crate) mod listing;
pub(crate) mod order;
mod photo;
mod photos;
pub(crate) mod resize;
mod source;

pub use carla::CarlaFolder;
pub use dataset::{Dataset, DatasetOptions, Entry, Layout, MaskLabel, ModelLabels, Part, coco_json};
pub use photo::{LabelledPhoto, PersonMasks};
pub use photos::{Photos, sample_pixels};
pub use source::Source;

//! The files that leave a run: its folder, its paints, its report and COCO's formats.

pub(crate) mod coco;
mod folder;
mod outcome;
mod paints;
mod picture;

pub use folder::RunFolder;
pub(crate) use folder::inside;
pub use outcome::Outcome;
pub(crate) use outcome::write_photo_results;
pub use paints::PaintFiles;
pub(crate) use paints::{controls_of, exported, write_paints, write_pattern};
pub use picture::PatternPicture;

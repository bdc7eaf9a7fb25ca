//! A run's [`Results`](camouflage_metrics::Results), for people to read.
//!
//! [`text_table`] is the summary for a terminal. [`html_page`] is one self-contained page, with no scripts and
//! no outside resources: the same table, sample views with their boxes, the texture, and the plots.
//! [`study_text`] and [`study_files`] do the same for a study's tables, and [`photo_table`] and [`photo_page`] for photos.
//! The crate decodes no images and touches no files: the caller hands in PNG bytes as [`Pictures`].
//!
//! ```
//! use camouflage_metrics::{Labelling, LossPoint, Results, Rules, Run};
//! use camouflage_report::{Pictures, html_page, text_table};
//!
//! let run = Run { title: "Vehicle camouflage".into(), ..Run::default() };
//! let rules = Rules { class_names: vec!["car".into()], class: 0, kin: vec![], labelling: Labelling::TargetsOnly };
//! let losses = vec![LossPoint { views: 4, loss: 5.1 }, LossPoint { views: 8, loss: 3.7 }];
//! let results = Results::new(run, rules, losses, vec![])?;
//!
//! assert!(text_table(&results).starts_with("No evaluation"));
//! assert!(html_page(&results, &Pictures::default())?.contains("<h1>Vehicle camouflage</h1>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod comparison;
mod conditions;
mod defense;
mod outcomes;
mod page;
mod photos;
mod pictures;
mod plot;
mod study;
mod table;
mod words;

pub use camouflage_metrics;
pub use comparison::detector_table;
pub use conditions::condition_table;
pub use defense::{defense_note, defense_table};
pub use page::{html_page, html_page_with_defense};
pub use photos::{PhotoSample, photo_page, photo_table};
pub use pictures::{Pictures, Sample};
pub use study::{study_files, study_text};
pub use table::text_table;

/// Why a page could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A [`Sample`] names a view that the results do not hold.
    #[error("a sample shows view {view}, but the results hold only {views} views")]
    UnknownView {
        /// The sample's view.
        view: usize,
        /// The number of views in the results.
        views: usize,
    },
    /// The results do not fit together.
    #[error(transparent)]
    Metrics(#[from] camouflage_metrics::Error),
    /// The plotting library failed.
    #[error("could not draw a plot")]
    Plot(#[from] plotters::drawing::DrawingAreaErrorKind<std::io::Error>),
    /// The template engine failed.
    #[error("could not fill in the page")]
    Template(#[from] minijinja::Error),
}

//! How well a detector finds an object: boxes, average precision, detection rates and intervals.
//!
//! The crate has two layers.
//!
//! - **For any detections:** [`PixelBox`], [`Detection`] and [`Target`], [`non_maximum_suppression`],
//!   [`coco_ap`] and [`voc_ap50`], and the bootstrap ([`resamples`], [`Interval`]).
//! - **For a camouflage study:** record a [`View`] for each evaluation image, with the detections for each
//!   [`Texture`], and say in [`Rules`] what to look for. [`Results::new`] applies the measuring rules and gives
//!   the [`Summary`], the [`Breakdowns`] by pose and the rates against the score threshold.
//!   Each target has an [`Outcome`], and a summary's [`Fate`] gives their shares.
//!   [`Results`] is also the format of `results.json`. [`PhotoResults`], [`DefenseResults`] and [`StudyResults`] are
//!   those of labelled photos, of a defence and of a whole study.
//!
//! ```
//! use camouflage_metrics::{ByTexture, Detection, Labelling, PixelBox, Results, Rules, Run, Target, View};
//!
//! let (car, truck) = (0, 1);
//! let rules = Rules {
//!     class_names: vec!["car".into(), "truck".into()],
//!     class: car,
//!     kin: vec![truck],
//!     labelling: Labelling::TargetsOnly,
//! };
//! let bounds = PixelBox::from_coco([40.0, 60.0, 200.0, 90.0]);
//! let seen_as = |class, score| vec![Detection { class, score, bounds }];
//! let view = View {
//!     targets: vec![Target::new(car, bounds)],
//!     detections: ByTexture { clean: seen_as(car, 0.9), control: seen_as(truck, 0.8), optimized: vec![] },
//!     ..View::default()
//! };
//!
//! let results = Results::new(Run::default(), rules, vec![], vec![view])?;
//! let summary = results.summary.expect("the view holds a target");
//! assert_eq!(summary.clean.measures.ap, 1.0);
//! // A car taken for a truck is not hidden.
//! assert_eq!((summary.control.measures.found, summary.control.measures.found_any), (0.0, 1.0));
//! assert_eq!(summary.optimized.measures.found_any, 0.0);
//! assert_eq!(summary.optimized.measures.fate.map(|fate| fate.outcomes.unseen), Some(1.0));
//! # Ok::<(), camouflage_metrics::Error>(())
//! ```

mod average_precision;
mod bootstrap;
mod boxes;
mod breakdown;
mod caveats;
mod class_list;
mod coco_names;
mod defense;
mod error;
mod matching;
mod nms;
mod outcome;
mod photos;
mod ranking;
mod results;
mod rules;
mod stored;
mod study;
mod summary;
mod view;

pub use average_precision::{CocoAp, LabelledImage, coco_ap, voc_ap50};
pub use bootstrap::{Interval, resamples};
pub use boxes::{Detection, PixelBox, Target};
pub use breakdown::{Breakdowns, Group};
pub use class_list::{ClassList, ClassListError};
pub use coco_names::{COCO_CATEGORIES, coco_classes};
pub use defense::{DefenseResults, DefenseRow, Worn};
pub use error::Error;
pub use nms::{non_maximum_suppression, suppress_by};
pub use outcome::{ByOutcome, ClassShare, Fate, Outcome, PARTIAL_IOU, TakenFor};
pub use photos::{AllClasses, Photo, PhotoGroup, PhotoResults};
pub use results::{HardEdged, LossPoint, Results, Run};
pub use rules::{FOUND_IOU, FOUND_SCORE, Labelling, Rules, SCORE_FLOOR, Sighting};
pub use stored::FORMAT_VERSION;
pub use study::{Estimate, Measure, OverSeeds, Reported, ReportedRow, StudyCell, StudyResults, StudyRow, StudyTable};
pub use summary::{ApDrop, Measures, RatesAtThreshold, Summary};
pub use view::{ByTexture, Pose, Texture, View};

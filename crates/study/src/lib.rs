//! The training loop, evaluation and run folders of camouflage studies.
//!
//! There is one loop, the [`Trainer`]. A method is a [`Recipe`], which chooses its four parts:
//!
//! ```text
//! Scene -> view -> Pattern colours it -> image -> Detector -> Objective -> loss
//! loss -> the view's gradient -> Calibration -> Combination of a batch -> Adam
//! ```
//!
//! | part | built in |
//! |---|---|
//! | [`Pattern`] | [`FreeTexels`], alone or in [`Layer`]s, and [`VoronoiCells`] |
//! | [`Objective`] | [`Hide`], [`TopLogit`], [`PrintablePatch`] |
//! | [`Calibration`] | [`Uncalibrated`], [`Ngc`], [`SurfaceNgc`] |
//! | [`Combination`] | [`Mean`], [`Lpgd`], and [`Normalized`] before either |
//!
//! An [`Evaluation`] then shows the detector the same unseen views of the clean object, the pattern's controls and
//! the result. A [`Study`] does both and fills a [`RunFolder`]. One [`Config`] describes it:
//!
//! ```text
//! flags | config.toml | a study's row -> Settings -> Config -> Loader -> Study::complete -> the run folder
//! ```
//!
//! | to | use |
//! |---|---|
//! | make a whole run from settings | [`Loader::study`], then [`Study::complete`] |
//! | train with a scene and a detector that are at hand | [`Study::new`], or a bare [`Trainer`] |
//! | score a paint, photos, or another program's detections | [`Loader::exhibit`], [`Loader::photos`], [`ForeignResults`] |
//! | compare many runs in tables | [`Grid`] |
//! | bring your own scene, detector or [`Defense`] into any of these | [`Parts`] |
//! | bring your own parts of a method | [`Variant`] |
//!
//! ```
//! use camouflage_data::VehicleScene;
//! use camouflage_detect::{Detector, Predictions, Region};
//! use camouflage_study::{Config, Mean, Recipe, VehicleStudy};
//! use candle_core::Tensor;
//!
//! /// Sees a car in any bright image. `camouflage_detect::load` gives real detectors.
//! struct Brightness(Vec<String>);
//!
//! impl Detector for Brightness {
//!     fn classes(&self) -> &[String] {
//!         &self.0
//!     }
//!
//!     fn predict(&self, image: &Tensor, _: Option<Region>) -> camouflage_detect::Result<Predictions> {
//!         let boxes = Tensor::new(&[[0f32, 0.0, 48.0, 48.0]], image.device())?;
//!         Ok(Predictions::new(image.mean_all()?.reshape((1, 1))?, boxes))
//!     }
//! }
//!
//! let mut config = Config::default();
//! (config.detector.size, config.detector.kin) = (48, vec![]);
//! (config.training.views, config.training.texture_size, config.training.min_iou) = (8, 32, 0.0);
//! let scene = VehicleScene::new(&config.scene, config.detector.size)?;
//! let detector = Brightness(vec!["car".into()]);
//! let study = VehicleStudy::new(&config, &scene, &detector)?;
//!
//! let mut trainer = study.trainer(Recipe { combination: Box::new(Mean), ..study.recipe()? })?;
//! while let Some(step) = trainer.step()? {
//!     println!("loss {} after {} views", step.loss, step.views);
//! }
//! assert!(trainer.pattern().bake()?.mean_all()?.to_scalar::<f32>()? < 0.45);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each folder depends only on those after it: compare, run, export, score, methods, train, parts.
mod compare;
mod error;
mod export;
mod hashes;
mod methods;
mod parallel;
mod parts;
mod progress;
mod run;
mod score;
mod text;
mod train;

pub use camouflage_metrics::{AllClasses, DefenseResults, DefenseRow, Photo, PhotoGroup, PhotoResults, Worn};
pub use compare::{Forecast, Grid, Share, StudyFile, StudyOptions, StudyStage};
pub use error::{Error, Result};
pub use export::{Outcome, PaintFiles, PatternPicture, RunFolder};
pub use methods::{Basis, Kind, Method, PatternConfig, TrainingConfig, Variant, VariantRecord};
pub use parts::*;
pub use progress::{OnProgress, Progress, Stage};
pub use run::{
    Camera, Changes, Config, DetectorConfig, Detectors, EvaluationConfig, Exhibit, ForeignResults, Loader,
    OtherDetector, PROGRAM_VERSION, Parts, PhotoExhibit, PhotosConfig, Scores, Settings, Study, TrainingSet,
    VehicleStudy,
};
pub use score::{Evaluated, Evaluation, Textures};
pub use text::read_text;
pub use train::{Adam, AdamConfig, Precision, Schedule, Trainer};
pub use {
    camouflage_data, camouflage_detect, camouflage_gradient, camouflage_metrics, camouflage_render, camouflage_report,
    camouflage_voronoi, candle_core, candle_nn, image, toml,
};

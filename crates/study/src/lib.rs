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
//! An [`Evaluation`] then shows the detector the same unseen views of the clean object, an untrained
//! control and the result. A [`Study`] does both as its settings say, and fills a [`RunFolder`]: a [`VehicleStudy`]
//! for a car, and a [`VoronoiStudy`] for a pattern on people. An [`Exhibit`] scores or exports a texture
//! that exists already, a [`PhotoSet`] scores photos, and a [`CocoSet`] the results of a detector that ran elsewhere.
//! A [`Grid`] compares many runs in tables. A [`Variant`] brings parts of your own into a run or a grid.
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

mod adam;
mod backprop;
mod baselines;
mod checkpoint;
mod coco;
mod config;
mod defense;
mod descent;
mod ensemble;
mod error;
mod evaluation;
mod exhibit;
mod finite;
mod folder;
mod gradients;
mod grid;
mod hashes;
mod layers;
mod objective;
mod parallel;
mod pattern;
mod penalties;
mod photos;
mod progress;
mod reuse;
mod run;
mod settings;
mod shot;
mod surface;
mod texels;
mod trainer;
mod variant;
mod vehicle;
mod voronoi;

pub use adam::{Adam, AdamConfig};
pub use coco::{CocoSet, ResultFiles, ScoredViews, TrainingSet, write_coco_results};
pub use config::{DetectorConfig, EvaluationConfig, OtherDetector};
pub use defense::{Defended, Defense, DefenseResults, DefenseRow, Worn};
pub use ensemble::Detectors;
pub use error::{Error, Result};
pub use evaluation::{Evaluated, Evaluation, Textures};
pub use exhibit::{AnyScene, Exhibit, ExhibitConfig, PaintFiles, SceneOptions};
pub use folder::RunFolder;
pub use gradients::{Calibration, Combination, Lpgd, Mean, Ngc, Normalized, Uncalibrated, ViewGradient};
pub use grid::{Forecast, Grid, Share, StudyFile, StudyOptions, StudyStage};
pub use layers::Layer;
pub use objective::{Hide, Loss, Objective, Observation};
pub use pattern::{Colouring, Pattern};
pub use photos::{AllClasses, Photo, PhotoGroup, PhotoOutcome, PhotoResults, PhotoSet, PhotosConfig};
pub use progress::{OnProgress, Progress, Stage};
pub use run::{Outcome, RunConfig, Study};
pub use settings::{Kind, PROGRAM_VERSION};
pub use surface::SurfaceNgc;
pub use texels::{FreeTexels, Start};
pub use trainer::{Recipe, Schedule, Trainer};
pub use variant::{Basis, Variant};
pub use vehicle::{Config, Method, TrainingConfig, VehicleStudy};
pub use voronoi::{
    PatternConfig, PrintablePatch, TopLogit, VoronoiCells, VoronoiConfig, VoronoiMethod, VoronoiStudy, VoronoiTraining,
};

//! Scenes: the views on which a pattern is trained and measured.
//!
//! A [`Scene`] turns a [`ViewId`] (seed, split and index) into a [`View`]: a frame that lacks only
//! its paint, the boxes of the objects to hide, and the camera's pose. Nothing is stored between
//! views, so they can be made in any order and on any thread.
//!
//! - [`VehicleScene`] shows a car on a road, for the NGC and LPGD paper. The car and the street are generated, unless
//!   [`VehicleOptions`] names a mesh, a folder of [`Photos`] or a [CARLA data set](CarlaFolder) to take their place.
//! - [`PeopleScene`] shows people who wear the pattern or carry it as a patch, for the Voronoi paper. They are the
//!   generated [`Figures`], unless [`PeopleOptions`] names a [`Dataset`] of labelled photos.
//!
//! ```
//! use camouflage_data::{Scene, Split, VehicleOptions, VehicleScene, ViewId};
//! use camouflage_render::{Filter, Sampling, Size};
//! use candle_core::{Device, Tensor};
//!
//! let scene = VehicleScene::new(&VehicleOptions::default(), 96)?;
//! let view = scene.view(ViewId { seed: 0, split: Split::Train, index: 7 }, 1)?;
//!
//! let texture = Tensor::full(0.5f32, (256, 256, 3), &Device::Cpu)?;
//! let sampling = Sampling::new(view.frame.samples(), Size::of(&texture)?, Filter::Nearest)?;
//! let image = view.frame.composite(&sampling.sample(&texture)?)?;
//! assert_eq!(image.dims(), [96, 96, 3]);
//! assert_eq!(view.targets.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod generated;
mod readers;
mod scenes;
mod view_id;

pub use camouflage_render::{Weather, Weathers};
pub use {camouflage_metrics, camouflage_render, image, rand, rand_chacha};

pub use error::{Error, Mismatch, Result};
pub use generated::{DISTANCES_M, ELEVATIONS, Figures, Pose};
pub use readers::{
    CarlaFolder, Dataset, DatasetOptions, Entry, LabelledPhoto, Layout, MaskLabel, ModelLabels, Part, PersonMasks,
    Photos, Source, coco_json, sample_pixels,
};
pub use scenes::{
    Axis, Epochs, Fit, Origin, PeopleOptions, PeopleScene, Placement, Scene, SceneOptions, VehicleOptions,
    VehicleScene, View,
};
pub use view_id::{Split, ViewId};

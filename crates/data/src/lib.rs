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

mod car;
mod carla;
mod dataset;
mod epochs;
mod error;
mod figures;
mod listing;
mod order;
mod origin;
mod people;
mod photo;
mod photos;
mod placement;
mod poses;
mod resize;
mod scene;
mod source;
mod street;
mod vehicle;
mod weather;

pub use camouflage_render::{Weather, Weathers};
pub use carla::{CarlaFolder, Mismatch};
pub use dataset::{Dataset, DatasetOptions, Entry, Layout, MaskLabel, Part, coco_json};
pub use epochs::Epochs;
pub use error::{Error, Result};
pub use figures::Figures;
pub use origin::{Origin, SceneOptions};
pub use people::{PeopleOptions, PeopleScene, Placement};
pub use photo::{LabelledPhoto, PersonMasks};
pub use photos::{Photos, sample_pixels};
pub use placement::Axis;
pub use poses::{DISTANCES_M, ELEVATIONS, Pose};
pub use scene::{Scene, Split, View, ViewId};
pub use source::Source;
pub use vehicle::{VehicleOptions, VehicleScene};

//! The options that open the built-in scenes.

mod people;
mod vehicle;

use camouflage_render::Size;

pub use people::{Fit, PeopleOptions, Placement};
pub use vehicle::VehicleOptions;

/// The arguments from which a built-in scene was made.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    /// The kind of scene, and its options.
    pub options: SceneOptions,
    /// The size of each view. Photos and CARLA frames keep their shape, and fit inside it.
    pub camera: Size,
    /// The data set's names for the class whose boxes are read, with commas between, if the scene is one of photos.
    pub class: Option<String>,
}

/// The options of one of the built-in scenes.
#[derive(Clone, Debug, PartialEq)]
pub enum SceneOptions {
    /// Those of a [`VehicleScene`](crate::VehicleScene).
    Car(VehicleOptions),
    /// Those of a [`PeopleScene`](crate::PeopleScene), with the placement that was decided.
    People(PeopleOptions),
}

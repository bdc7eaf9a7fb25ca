//! The options that open the built-in scenes.

mod people;
mod vehicle;

pub use people::{PeopleOptions, Placement};
pub use vehicle::VehicleOptions;

/// The arguments from which a built-in scene was made.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    /// The kind of scene, and its options.
    pub options: SceneOptions,
    /// The longer side of each view, in pixels.
    pub side: usize,
}

/// The options of one of the built-in scenes.
#[derive(Clone, Debug, PartialEq)]
pub enum SceneOptions {
    /// Those of a [`VehicleScene`](crate::VehicleScene).
    Car(VehicleOptions),
    /// Those of a [`PeopleScene`](crate::PeopleScene), with the placement that was decided.
    People(PeopleOptions),
}

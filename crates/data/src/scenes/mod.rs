//! The scenes, which put an object, its surroundings and a camera together for each view.

mod epochs;
mod options;
mod people;
mod placement;
mod scene;
mod vehicle;

pub use epochs::Epochs;
pub use options::{Fit, Origin, PeopleOptions, Placement, SceneOptions, VehicleOptions};
pub use people::PeopleScene;
pub use placement::Axis;
pub use scene::{Scene, View};
pub use vehicle::VehicleScene;

//! The renderer through its public interface.

mod drawing;
mod files;
mod fixtures;
mod gradients;
mod overlays;
mod painting;
mod printing;
mod unwrapping;

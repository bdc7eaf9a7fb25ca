//! The renderer through its public interface.

mod downloaded;
mod drawing;
mod files;
mod fixtures;
mod gltf;
mod gradients;
mod obj;
mod overlays;
mod painting;
mod printing;
mod unwrapping;

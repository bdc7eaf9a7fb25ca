//! Meshes and their textures in files: OBJ, glTF, and the exports of a painted model.

mod assets;
mod cubes;
mod cutouts;
mod export;
mod face_list;
mod gltf;
mod import;
mod load;
mod npy;
mod obj;
mod reading;
mod stamp;
mod tile;
mod tree;

pub use face_list::read_face_list;
pub use load::{MeshFile, MeshReader, read_mesh, read_obj};
pub use tile::{read_tile, write_tile};

//! Differentiable rendering of a textured mesh: equations 1-3 of the NGC and LPGD paper.
//!
//! Only the texture is ever optimised, so everything else is computed once for each view:
//!
//! 1. A [`Model`] is a [`Mesh`] with a [`Paint`] region, standing on the ground.
//! 2. [`Model::render`] rasterises and lights it through a [`Camera`] (equation 1). The [`Frame`]
//!    holds a finished backdrop and a sparse list of [`PaintedSample`]s that still lack a colour.
//! 3. A [`Sampling`] reads the samples' colours from a texture (equation 2).
//! 4. [`Frame::composite`] adds the lit colours to the backdrop (equation 3).
//!
//! A flat picture takes the place of steps 1 and 2 with [`Frame::with_patches`] or [`Frame::with_cloth`], and
//! [`Frame::cut_out`] changes its background. These are the scenes of the Voronoi paper. Where the shape of the
//! clothes is known, [`Frame::with_swatches`] lays the cloth on it.
//!
//! Steps 3 and 4 join candle's autograd, and can be repeated with any number of textures. Where no gradient is
//! needed, a [`Painter`] does both at once and gives 8-bit images.
//!
//! Around these, [`Conditions`] adds weather, and two default features deal with files:
//!
//! - `formats`: `read_mesh` reads OBJ and glTF files, `Model::import_texture` reads a finished texture, and
//!   `Model::export` writes the painted model.
//! - `print`: `Model::print_sheet` lays the paint out on the pages of a PDF file.
//!
//! Images and textures are f32 RGB in [0, 1], shaped (height, width, 3). The world is in metres,
//! right-handed, with y up and the ground at y = 0. UV (0, 0) is a texture's top-left corner.
//!
//! ```
//! use camouflage_render::*;
//! use candle_core::{DType, Device, Var};
//!
//! let corner = |x: f32, y: f32| Vertex {
//!     position: Point::new(x, y, 0.0),
//!     normal: Vector::z(),
//!     uv: Uv::new(x, 1.0 - y),
//! };
//! let mesh = Mesh {
//!     name: "sign".into(),
//!     vertices: vec![corner(0.0, 0.0), corner(1.0, 0.0), corner(0.0, 1.0)],
//!     faces: vec![Face { corners: [0, 1, 2], material: 0 }],
//!     materials: vec![Material::plain("paint", [0.8, 0.1, 0.1], 0.5)],
//! };
//! let model = Model::new(mesh, Paint::default())?;
//!
//! let (eye, target) = (Point::new(0.5, 0.5, 2.0), Point::new(0.5, 0.5, 0.0));
//! let camera = Camera::look_at(eye, target, Degrees(60.0), Size::square(32));
//! let background = Picture::filled(camera.size(), [0.5; 3]);
//! let frame = model.render(&camera, &Lighting::default(), background, 1)?.frame;
//!
//! let texture = Var::zeros((64, 64, 3), DType::F32, &Device::Cpu)?;
//! let sampling = Sampling::new(frame.samples(), Size::square(64), Filter::Nearest)?;
//! let image = frame.composite(&sampling.sample(&texture)?)?;
//! let gradients = image.sum_all()?.backward()?;
//! assert_eq!(gradients.get(&texture).unwrap().dims(), [64, 64, 3]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod draw;
mod error;
mod flat;
#[cfg(feature = "formats")]
mod formats;
mod geometry;
// The name `image` is taken by the crate that is re-exported.
#[path = "image/mod.rs"]
mod imaging;
#[cfg(feature = "print")]
mod print;
mod texture;
mod whole;

pub use {candle_core, image, nalgebra, wide};

pub use draw::{Conditions, Lighting, Rendering, Weather, Weathers};
pub use error::{Error, Result};
pub use flat::{Cloth, Drape, Frame, Painter, Patch, Swatch};
#[cfg(feature = "formats")]
pub use formats::{MeshFile, MeshReader, read_face_list, read_mesh, read_obj, read_tile, write_tile};
pub use geometry::{Camera, Degrees, Face, Material, Mesh, Vertex};
pub use imaging::{
    Grid, ImageHeader, MAX_SIDE, Mask, Picture, PixelRect, Size, check_image, encode_png, from_rgb8, lanes, read_image,
    read_mask, read_rgb8, to_rgb8, write_png,
};
#[cfg(feature = "print")]
pub use print::{Distortion, Paper, PrintSheet, Scale};
pub use texture::{Filter, MAX_SAMPLES_PER_AXIS, Model, Paint, PaintedSample, Sampling, Tiling, cube_taps};
pub use whole::{remove_drafts, write_new, write_whole};

/// A position in the world, in metres.
pub type Point = nalgebra::Point3<f32>;
/// A direction or an offset in the world.
pub type Vector = nalgebra::Vector3<f32>;
/// Red, green and blue.
pub type Rgb = nalgebra::Vector3<f32>;
/// A texture coordinate: (0, 0) is the top-left corner, (1, 1) the bottom-right. Textures repeat.
pub type Uv = nalgebra::Vector2<f32>;

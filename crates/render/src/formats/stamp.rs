//! The text in an exported PNG that says which atlas it belongs to.
//!
//! A texture in a new atlas looks no different from one in the mesh's own UVs, and taking one for
//! the other would scramble the paint without a word.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;

use image::RgbImage;

use crate::Uv;
use crate::texture::Model;

const KEYWORD: &str = "camouflage atlas";
const VERSION: u32 = 1;

impl Model {
    /// The stamp of a texture in this model's atlas.
    pub(crate) fn atlas_stamp(&self) -> String {
        checksum(self.mesh.faces.iter().map(|face| self.mesh.uvs(face)))
    }

    /// The stamp of a texture in the UVs of the mesh's file.
    pub(crate) fn own_stamp(&self) -> String {
        checksum(self.mesh.faces.iter().map(|face| self.own_uvs(face)))
    }
}

fn checksum(faces: impl Iterator<Item = [Uv; 3]>) -> String {
    let mut sum = crc32fast::Hasher::new();
    for corners in faces {
        sum.update(corners.map(|uv| [uv.x, uv.y].map(f32::to_le_bytes)).as_flattened().as_flattened());
    }
    format!("{VERSION}:{:08x}", sum.finalize())
}

pub(crate) fn write(out: impl Write, image: &RgbImage, stamp: &str) -> Result<(), png::EncodingError> {
    let mut encoder = png::Encoder::new(out, image.width(), image.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.add_text_chunk(KEYWORD.into(), stamp.into())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image)?;
    writer.finish()
}

/// `None` for an image without a stamp, or of another format.
pub(crate) fn read(path: &Path) -> Option<String> {
    let reader = png::Decoder::new(BufReader::new(File::open(path).ok()?)).read_info().ok()?;
    let stamp = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == KEYWORD)?;
    Some(stamp.text.clone())
}

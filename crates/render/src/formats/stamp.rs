//! The text in an exported PNG that says which mesh and atlas it belongs to.
//!
//! A texture for one atlas looks no different from one for another, or from a tile, and taking one for
//! the other would scramble the paint without a word.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use image::RgbImage;

use crate::geometry::Mesh;
use crate::texture::Model;
use crate::whole::write_whole;
use crate::{Result, Uv};

const ATLAS: &str = "camouflage atlas";
const MESH: &str = "camouflage mesh";
const TILE: &str = "tile";
/// How far the sums of one atlas may differ, since UVs are rounded by files and by each machine's arithmetic.
const TOLERANCE: f64 = 1e-5;

/// What a texture was made for.
pub(crate) struct Stamp {
    atlas: String,
    /// The mesh's name, for messages.
    pub mesh: Option<String>,
}

/// The UVs of a mesh's triangles, in their order.
pub(crate) struct Atlas(Vec<[Uv; 3]>);

impl Model {
    /// The atlas of the mesh's file.
    pub(crate) fn own_atlas(&self) -> Atlas {
        Atlas(self.mesh.faces.iter().map(|face| self.own_uvs(face)).collect())
    }
}

impl Atlas {
    pub fn of(mesh: &Mesh) -> Self {
        Self(mesh.faces.iter().map(|face| mesh.uvs(face)).collect())
    }

    fn values(&self) -> impl Iterator<Item = f32> {
        self.0.as_flattened().iter().flat_map(|uv| [uv.x, uv.y])
    }

    /// Three sums with scattered signs. Unlike a checksum, they change little when the UVs do.
    fn sums(&self) -> [f64; 3] {
        let mut sums = [0.0; 3];
        for (index, value) in (0u32..).zip(self.values()) {
            let bits = crc32fast::hash(&index.to_le_bytes()).wrapping_mul(0x9e37_79b9) >> 29;
            (0..3).for_each(|at| sums[at] += f64::from(if bits >> at & 1 == 0 { value } else { -value }));
        }
        sums.map(|sum| sum / (6.0 * self.0.len() as f64).sqrt())
    }

    /// The stamp of version 1, which only new atlases got.
    fn checksum(&self) -> String {
        format!("1:{:08x}", crc32fast::hash(&Vec::from_iter(self.values().flat_map(f32::to_le_bytes))))
    }
}

impl Stamp {
    pub fn of(mesh: &Mesh) -> Self {
        let (name, [a, b, c]) = (Path::new(&mesh.name).file_name(), Atlas::of(mesh).sums());
        let atlas = format!("2:{} {a:.7} {b:.7} {c:.7}", mesh.faces.len());
        Self { atlas, mesh: name.map(|name| name.display().to_string()) }
    }

    /// That of a flat pattern, which belongs to no mesh.
    pub fn tile() -> Self {
        Self { atlas: TILE.into(), mesh: None }
    }

    pub fn is_tile(&self) -> bool {
        self.atlas == TILE
    }

    pub fn fits(&self, atlas: &Atlas) -> bool {
        let Some(numbers) = self.atlas.strip_prefix("2:") else { return self.atlas == atlas.checksum() };
        let given = Vec::from_iter(numbers.split(' ').map_while(|number| number.parse::<f64>().ok()));
        let expected = [atlas.0.len() as f64].into_iter().chain(atlas.sums());
        given.len() == 4 && expected.zip(given).all(|(expected, given)| (expected - given).abs() <= TOLERANCE)
    }

    /// Writes a PNG file that bears it.
    pub fn save(&self, path: &Path, image: &RgbImage) -> Result<()> {
        write_whole(path, |out| self.encode(out, image).map_err(io::Error::other))
    }

    fn encode(&self, out: impl Write, image: &RgbImage) -> std::result::Result<(), png::EncodingError> {
        let mut encoder = png::Encoder::new(out, image.width(), image.height());
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.add_text_chunk(ATLAS.into(), self.atlas.clone())?;
        self.mesh.iter().try_for_each(|name| encoder.add_itxt_chunk(MESH.into(), name.clone()))?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(image)?;
        writer.finish()
    }

    /// `None` for an image without a stamp, or of another format.
    pub fn read(path: &Path) -> Option<Self> {
        let reader = png::Decoder::new(BufReader::new(File::open(path).ok()?)).read_info().ok()?;
        let atlas = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == ATLAS)?.text.clone();
        let mesh = reader.info().utf8_text.iter().find(|chunk| chunk.keyword == MESH);
        Some(Self { atlas, mesh: mesh.and_then(|chunk| chunk.get_text().ok()) })
    }
}

//! A glTF file's JSON and the bytes that it refers to.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use gltf_json::buffer::View;
use gltf_json::mesh::{Mode, Semantic};
use gltf_json::root::Get;
use gltf_json::validation::Checked;
use gltf_json::{Index, Root};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{draco, json};
use crate::formats::assets::Assets;
use crate::formats::reading::{MAX_FILE_BYTES, decode, ignored, read_bytes};
use crate::{Error, Result};

/// The beginnings of the names of extensions that are understood, or that change neither shapes nor base colours.
const HARMLESS_EXTENSIONS: [&str; 9] = [
    "KHR_materials_",
    "KHR_lights_",
    "EXT_lights_",
    "KHR_animation_",
    "KHR_xmp",
    "KHR_texture_transform",
    "KHR_mesh_quantization",
    "EXT_texture_webp",
    draco::EXTENSION,
];

/// A parsed file. No index or length in it is trusted.
pub(super) struct Document<'a> {
    pub path: &'a Path,
    pub root: Root,
    /// For the extensions that `root` lacks.
    pub json: Value,
    buffers: Vec<Vec<u8>>,
}

/// What a URI leads to.
pub(super) enum Source {
    Embedded(Vec<u8>),
    File(String),
}

impl<'a> Document<'a> {
    pub fn open(path: &'a Path, assets: &mut Assets) -> Result<Self> {
        let bytes = read_bytes(path)?;
        let (json, mut binary) = if bytes.starts_with(b"glTF") {
            split_glb(&bytes).ok_or_else(|| Error::read(path, "it is cut short, or not a GLB file of version 2"))?
        } else {
            (&bytes[..], None)
        };
        let mut json =
            serde_json::from_str(decode(json).trim_end_matches('\0')).map_err(|error| invalid(path, error))?;
        let root = json::parse(&mut json).map_err(|error| invalid(path, error))?;
        let harmless = |name: &&String| HARMLESS_EXTENSIONS.iter().any(|known| name.starts_with(known));
        if let Some(name) = root.extensions_required.iter().find(|name| !harmless(name)) {
            let cure = match name.ends_with("meshopt_compression") {
                true => "unpack it with `gltf-transform copy`, or export it again without meshopt",
                false => "export it again without that, and with PNG or JPEG textures",
            };
            return Err(Error::read(path, format!("it needs the extension {name}, which is not supported; {cure}")));
        }

        let mut document = Self { path, root, json, buffers: Vec::new() };
        let mut total = 0;
        for buffer in &document.root.buffers {
            let bytes = match buffer.uri.as_deref().map(|uri| document.source(uri)).transpose()? {
                // A GLB file's own buffer, or a stand-in that only an extension fills.
                None => binary.take().unwrap_or_default().to_vec(),
                Some(Source::Embedded(bytes)) => bytes,
                Some(Source::File(name)) => {
                    let file = assets.find(path, &name)?.ok_or_else(|| {
                        let cure = "put it beside this file, since URLs are never fetched";
                        Error::read(path, format!("its buffer `{name:.200}` was not found; {cure}"))
                    })?;
                    assets.record(&file);
                    read_bytes(&file)?
                }
            };
            total += bytes.len() as u64;
            if total > MAX_FILE_BYTES {
                return Err(Error::read(path, format!("its buffers exceed the limit of {} MiB", MAX_FILE_BYTES >> 20)));
            }
            document.buffers.push(bytes);
        }
        Ok(document)
    }

    pub fn source(&self, uri: &str) -> Result<Source> {
        if !uri.starts_with("data:") {
            return Ok(Source::File(percent_decode_str(uri).decode_utf8_lossy().into_owned()));
        }
        let bytes = uri.split_once(";base64,").and_then(|(_, text)| STANDARD_PAD_INDIFFERENT.decode(text).ok());
        bytes.map(Source::Embedded).ok_or_else(|| self.invalid("a data URI is not valid base64"))
    }

    pub fn get<T>(&self, index: Index<T>) -> Result<&T>
    where
        Root: Get<T>,
    {
        self.root.get(index).ok_or_else(|| {
            let kind = std::any::type_name::<T>().rsplit(':').next().unwrap_or_default().to_lowercase();
            self.invalid(format!("{kind} {index} does not exist"))
        })
    }

    pub fn bytes(&self, index: Index<View>) -> Result<&[u8]> {
        let view = self.get(index)?;
        let start = view.byte_offset.unwrap_or_default().0 as usize;
        let rest = self.buffers.get(view.buffer.value()).and_then(|buffer| buffer.get(start..));
        rest.and_then(|rest| rest.get(..view.byte_length.0 as usize))
            .ok_or_else(|| self.invalid(format!("buffer view {index} lies outside its buffer, which may be cut short")))
    }

    /// Notes on what changes the look in other viewers, but not here.
    pub fn ignored_features(&self) -> impl Iterator<Item = String> {
        let parts = self.root.meshes.iter().flat_map(|mesh| &mesh.primitives);
        let coloured = parts.clone().filter(|part| part.attributes.contains_key(&Checked::Valid(Semantic::Colors(0))));
        let surfaces = [Mode::Triangles, Mode::TriangleStrip, Mode::TriangleFan].map(Checked::Valid);
        let nodes = self.json["nodes"].as_array().into_iter().flatten();
        let instanced = nodes.filter(|node| node["extensions"]["EXT_mesh_gpu_instancing"].is_object());
        let features = [
            (coloured.count(), "the vertex colours of primitives"),
            (parts.clone().filter(|part| !surfaces.contains(&part.mode)).count(), "primitives of points or lines"),
            (parts.filter(|part| part.targets.is_some()).count(), "the morph targets of primitives"),
            (self.root.skins.len(), "skins"),
            (instanced.count(), "the GPU instances of nodes"),
        ];
        features.into_iter().filter_map(|(count, what)| ignored(count, what))
    }

    pub fn invalid(&self, problem: impl std::fmt::Display) -> Error {
        invalid(self.path, problem)
    }
}

fn invalid(path: &Path, problem: impl std::fmt::Display) -> Error {
    Error::read(path, format!("it is not a valid glTF 2.0 file ({problem})"))
}

/// The JSON chunk of a GLB file, and its binary chunk if it has one.
fn split_glb(file: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    /// A chunk's contents, and all that follows.
    fn chunk(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
        bytes.get(8..)?.split_at_checked(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
    }
    let (json, rest) = chunk(file.strip_prefix(b"glTF\x02\0\0\0")?.get(4..)?)?;
    Some((json, if rest.get(4..8) == Some(b"BIN\0") { Some(chunk(rest)?.0) } else { None }))
}

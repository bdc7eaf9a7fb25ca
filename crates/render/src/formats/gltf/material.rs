//! glTF's physically based materials as colours, textures and gloss.

use std::collections::HashMap;
use std::sync::Arc;

use gltf_json::material::AlphaMode;
use gltf_json::texture::Info;
use gltf_json::validation::Checked::{Invalid, Valid};
use gltf_json::{Image, Index};
use image::RgbImage;
use nalgebra::{Matrix2x3, Vector2};

use super::document::{Document, Source};
use crate::Result;
use crate::formats::assets::{Assets, Texture};
use crate::formats::cutouts::{CLEAR, Opacity};
use crate::formats::reading::{grey, to_linear, to_srgb, unit};
use crate::geometry::Material;

/// The linear colour of what shows through glass. The renderer is opaque, and a car's cabin is dark.
const CABIN: f32 = 0.015;
/// The gloss of a polished surface that is not glass.
const POLISHED: f32 = 0.6;

/// What a primitive needs to know of its material.
#[derive(Clone, Copy)]
pub(super) struct Look {
    /// An index into the list of materials.
    pub material: u32,
    /// Which of the primitive's UV sets the texture reads.
    pub uv_set: u32,
    /// From (u, v, 1) in that set to the texture.
    pub uv_transform: Matrix2x3<f32>,
}

/// The materials in use, each converted when it is first met.
#[derive(Default)]
pub(super) struct Materials {
    list: Vec<Material>,
    looks: HashMap<Option<Index<gltf_json::Material>>, Look>,
    images: HashMap<Index<Image>, Option<Texture>>,
}

impl Materials {
    pub fn look(
        &mut self,
        document: &Document,
        index: Option<Index<gltf_json::Material>>,
        assets: &mut Assets,
    ) -> Result<Look> {
        if let Some(&look) = self.looks.get(&index) {
            return Ok(look);
        }
        let (material, texture) = match index {
            Some(index) => self.convert(document, index, assets)?,
            None => (grey("default"), None),
        };
        let (uv_set, uv_transform) = texture.map_or((0, Matrix2x3::identity()), mapping);
        let look = Look { material: self.list.len() as u32, uv_set, uv_transform };
        self.list.push(material);
        self.looks.insert(index, look);
        Ok(look)
    }

    pub fn into_list(self) -> Vec<Material> {
        self.list
    }

    fn convert<'a>(
        &mut self,
        document: &'a Document,
        index: Index<gltf_json::Material>,
        assets: &mut Assets,
    ) -> Result<(Material, Option<&'a Info>)> {
        let entry = document.get(index)?;
        let name = entry.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| format!("material-{index}"));
        let extensions = entry.extensions.as_ref();
        let (factor, info, smoothness) = match extensions.and_then(|all| all.pbr_specular_glossiness.as_ref()) {
            Some(model) => (model.diffuse_factor.0, &model.diffuse_texture, model.glossiness_factor.0),
            None => {
                let model = &entry.pbr_metallic_roughness;
                (model.base_color_factor.0, &model.base_color_texture, 1.0 - model.roughness_factor.0)
            }
        };
        let [red, green, blue, alpha] = factor.map(unit);
        let transmission = extensions.and_then(|all| all.transmission.as_ref()).map(|it| it.transmission_factor.0);
        if entry.alpha_mode == Invalid {
            assets
                .remarks
                .push(format!("`{name}` is drawn opaque, since its `alphaMode` is not OPAQUE, MASK or BLEND"));
        }
        let (is_blended, is_masked) =
            (entry.alpha_mode == Valid(AlphaMode::Blend), entry.alpha_mode == Valid(AlphaMode::Mask));
        let opacity = if is_blended { alpha } else { 1.0 } * (1.0 - unit(transmission.unwrap_or_default()));

        // Factors are linear, and textures and our colours are sRGB.
        let tint =
            |linear: f32, factor: f32, opacity: f32| to_srgb(opacity * factor * linear + (1.0 - opacity) * CABIN);
        let factors = [red, green, blue];
        let gloss = opacity * POLISHED * unit(smoothness) + (1.0 - opacity);
        let mut material = Material::plain(&name, factors.map(|factor| tint(1.0, factor, opacity)), gloss);
        let mut texel_alpha = None;
        if let Some(info) = info
            && let Some(texture) = self.image(document, document.get(info.index)?.source, &name, assets)?
        {
            (material.texture, texel_alpha) = (Some(texture.colours), texture.alpha);
        }

        let (number, cutoff) = (self.list.len(), entry.alpha_cutoff.map_or(0.5, |cutoff| cutoff.0));
        match (&texel_alpha, Opacity::uniform(&name, alpha)) {
            (_, Some(nowhere)) if is_blended => assets.opacities.extend([(number as u32, nowhere)]),
            _ if is_masked && alpha < cutoff => assets.opacities.extend([(number as u32, Opacity::Nowhere)]),
            (Some(levels), _) if is_blended => assets.cut_below(number, levels, CLEAR)?,
            (Some(levels), _) if is_masked && cutoff > 0.0 => assets.cut_below(number, levels, cutoff / alpha)?,
            _ => {}
        }

        let glass = texel_alpha.filter(|_| is_blended);
        if let Some(texture) =
            material.texture.as_mut().filter(|_| factors != [1.0; 3] || opacity < 1.0 || glass.is_some())
        {
            assets.count(texture.len())?;
            let table = |texel_alpha: u8| -> [[u8; 256]; 3] {
                let opacity = opacity * (f32::from(texel_alpha) / 255.0);
                let tinted = |level: usize, factor| 255.0 * tint(to_linear(level as f32 / 255.0), factor, opacity);
                factors.map(|factor| std::array::from_fn(|level| tinted(level, factor).round() as u8))
            };
            let (mut tables, mut tinted) = (vec![None; 256], RgbImage::clone(texture));
            for (texel, pixel) in tinted.pixels_mut().enumerate() {
                let level = glass.as_ref().map_or(u8::MAX, |levels| levels.as_raw()[texel]);
                let tables = tables[usize::from(level)].get_or_insert_with(|| table(level));
                pixel.0 = [0, 1, 2].map(|channel| tables[channel][usize::from(pixel[channel])]);
            }
            *texture = Arc::new(tinted);
        }
        Ok((material, info.as_ref()))
    }

    fn image(
        &mut self,
        document: &Document,
        index: Index<Image>,
        material: &str,
        assets: &mut Assets,
    ) -> Result<Option<Texture>> {
        if let Some(image) = self.images.get(&index) {
            return Ok(image.clone());
        }
        let source = match document.root.get(index) {
            Some(Image { uri: Some(uri), .. }) => document.source(uri)?,
            Some(Image { buffer_view: Some(view), .. }) => Source::Embedded(document.bytes(*view)?.to_vec()),
            // Only an extension, such as the one for Basis, holds the picture.
            _ => Source::Embedded(Vec::new()),
        };
        let image = match source {
            Source::File(name) => assets.texture(document.path, &name, material)?,
            Source::Embedded(bytes) => assets.embedded(bytes, material)?,
        };
        self.images.insert(index, image.clone());
        Ok(image)
    }
}

/// A texture's UV set and transform. glTF's v axis points down, as ours does.
fn mapping(info: &Info) -> (u32, Matrix2x3<f32>) {
    let Some(transform) = info.extensions.as_ref().and_then(|all| all.texture_transform.as_ref()) else {
        return (info.tex_coord, Matrix2x3::identity());
    };
    let ((sin, cos), [across, down]) = (transform.rotation.0.sin_cos(), transform.scale.0);
    let columns = [Vector2::new(cos, -sin) * across, Vector2::new(sin, cos) * down, transform.offset.0.into()];
    (transform.tex_coord.unwrap_or(info.tex_coord), Matrix2x3::from_columns(&columns))
}

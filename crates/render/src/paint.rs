//! Which part of a mesh is painted, and whether its UVs allow that.

use crate::atlas::{self, Texels};
use crate::{Face, Mask, Mesh, Result, Size, Uv};

/// The texture size at which overlap and density are measured.
const SURVEY: Size = Size::square(1024);
/// The share of the paint region that may lack UVs or share them: slivers, which real meshes have.
const TOLERATED_FAULTS: f32 = 0.05;
/// Words by which a material's name marks it as the body, the most telling first.
const BODY_WORDS: [&str; 3] = ["paint", "body", "exterior"];

/// The part of a mesh that takes the texture. The default is the material that is clearly the body.
#[derive(Clone, Debug, Default)]
pub struct Paint {
    /// The painted materials. If empty: the only material, or the only one whose name contains
    /// "paint", or else "body", or else "exterior".
    pub materials: Vec<String>,
    /// Limits those materials to the texels that are set.
    pub mask: Option<Mask>,
    /// Limits the paint to these indices into [`Mesh::faces`], counted from 0.
    pub faces: Option<Vec<u32>>,
}

/// A [`Paint`] that was found to work on a mesh.
#[derive(Debug)]
pub(crate) struct Region {
    /// For each face, whether any of it is painted.
    pub faces: Vec<bool>,
    mask: Option<Mask>,
    /// The UV length of a metre on the surface, on average.
    pub uv_per_metre: f32,
}

impl Region {
    pub fn new(mesh: &Mesh, paint: Paint) -> Result<Self> {
        let chosen = choose_materials(mesh, &paint.materials)?;
        let names = chosen.iter().map(|&index| format!("`{}`", mesh.materials[index].name));
        let names = names.collect::<Vec<_>>().join(", ");
        let unusable = |problem: String| {
            mesh.error(format!(
                "the paint region ({names}) {problem}. Unwrap it so that every face has its own part of the \
                 texture (in Blender: UV > Smart UV Project), or choose another region with --paint or --paint-mask"
            ))
        };
        if let Some(mask) = &paint.mask {
            mask.size().check("the paint mask")?;
        }

        let listed: Option<std::collections::HashSet<u32>> = paint.faces.map(|faces| faces.into_iter().collect());
        let is_painted = |(index, face): (u32, &Face)| {
            chosen.contains(&(face.material as usize)) && listed.as_ref().is_none_or(|listed| listed.contains(&index))
        };
        let faces = (0..).zip(&mesh.faces).map(is_painted).collect();
        let mut region = Self { faces, mask: paint.mask, uv_per_metre: 0.0 };
        if region.painted(mesh).any(|face| atlas::repeats(mesh, face)) {
            return Err(unusable("has UVs that repeat the texture across a face".into()));
        }
        if region.painted(mesh).all(|face| atlas::uv_area(mesh, face) == 0.0) {
            return Err(unusable("has no UVs".into()));
        }
        region.drop_faces_outside_mask(mesh);
        if !region.faces.contains(&true) {
            return Err(mesh.error(format!(
                "the paint mask leaves nothing of {names}; it must be white where the texture is painted"
            )));
        }

        let area = |face: &Face| mesh.area_vector(face).norm();
        let surface: f32 = region.painted(mesh).map(area).sum();
        let unmapped: f32 = region.painted(mesh).filter(|face| atlas::uv_area(mesh, face) == 0.0).map(area).sum();
        if unmapped > TOLERATED_FAULTS * surface {
            return Err(unusable(format!("has no UVs on {:.0} % of its surface", 100.0 * unmapped / surface)));
        }
        let overlap = region.overlap(mesh);
        if overlap > TOLERATED_FAULTS {
            return Err(unusable(format!(
                "has overlapping UVs on {:.0} % of its texels, so one texel would paint several places",
                100.0 * overlap
            )));
        }
        let uv_area: f32 = region.painted(mesh).map(|face| atlas::uv_area(mesh, face)).sum();
        region.uv_per_metre = (uv_area / surface).sqrt();
        Ok(region)
    }

    /// Whether a point of a face is painted.
    #[inline]
    pub fn contains(&self, face: usize, uv: Uv) -> bool {
        self.faces[face] && self.mask.as_ref().is_none_or(|mask| mask.cells()[mask.size().nearest(uv)])
    }

    /// The texels that hold any painted point.
    pub fn texels(&self, mesh: &Mesh, size: Size) -> Mask {
        let allowed = self.allowed(size);
        let mut texels = Mask::filled(size, false);
        for face in self.painted(mesh) {
            atlas::for_each_texel(mesh, face, size, Texels::Touched, |texel| {
                texels.cells_mut()[texel] = allowed.cells()[texel];
            });
        }
        texels
    }

    pub fn painted<'a>(&'a self, mesh: &'a Mesh) -> impl Iterator<Item = &'a Face> {
        mesh.faces.iter().zip(&self.faces).filter_map(|(face, &painted)| painted.then_some(face))
    }

    fn allowed(&self, size: Size) -> Mask {
        self.mask.as_ref().map_or_else(|| Mask::filled(size, true), |mask| atlas::resize(mask, size))
    }

    fn drop_faces_outside_mask(&mut self, mesh: &Mesh) {
        let Some(mask) = &self.mask else { return };
        for (face, painted) in mesh.faces.iter().zip(&mut self.faces).filter(|(_, painted)| **painted) {
            // A face without UVs touches no texel, and reads the one at its corner.
            *painted = mask.cells()[mask.size().nearest(face.pick(&mesh.vertices)[0].uv)];
            atlas::for_each_texel(mesh, face, mask.size(), Texels::Touched, |texel| *painted |= mask.cells()[texel]);
        }
    }

    /// The share of the painted texels that more than one face uses.
    fn overlap(&self, mesh: &Mesh) -> f32 {
        let allowed = self.allowed(SURVEY);
        let mut uses = vec![0u8; SURVEY.area()];
        for face in self.painted(mesh) {
            atlas::for_each_texel(mesh, face, SURVEY, Texels::Centred, |texel| {
                uses[texel] = uses[texel].saturating_add(u8::from(allowed.cells()[texel]));
            });
        }
        let used_by = |faces: u8| uses.iter().filter(|&&count| count >= faces).count();
        used_by(2) as f32 / used_by(1).max(1) as f32
    }
}

/// The indices of the named materials, or of the body if none is named.
fn choose_materials(mesh: &Mesh, names: &[String]) -> Result<Vec<usize>> {
    let mut areas = vec![0.0; mesh.materials.len()];
    for face in &mesh.faces {
        areas[face.material as usize] += mesh.area_vector(face).norm();
    }
    let mut used: Vec<usize> = (0..areas.len()).filter(|&index| areas[index] > 0.0).collect();
    used.sort_by(|&a, &b| areas[b].total_cmp(&areas[a]));
    let name = |index: usize| &mesh.materials[index].name;
    let matching = |test: &dyn Fn(&String) -> bool| -> Vec<usize> {
        used.iter().copied().filter(|&index| test(name(index))).collect()
    };
    let ask = |problem: &str| {
        let list = used.iter().map(|&index| format!("`{}` ({:.2} m²)", name(index), areas[index]));
        mesh.error(format!("{problem}. Choose with --paint from: {}", list.collect::<Vec<_>>().join(", ")))
    };

    if let Some(unknown) = names.iter().find(|&wanted| matching(&|name| name == wanted).is_empty()) {
        return Err(ask(&format!("no face has the material `{unknown}`")));
    }
    if !names.is_empty() {
        return Ok(matching(&|name| names.contains(name)));
    }
    let by_word = BODY_WORDS.iter().map(|word| matching(&|name| name.to_lowercase().contains(word)));
    match by_word.chain([used.clone()]).find(|candidates| !candidates.is_empty()) {
        Some(body) if body.len() == 1 => Ok(body),
        _ => Err(ask("it is not clear which material is the body")),
    }
}

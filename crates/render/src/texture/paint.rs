//! Which part of a mesh is painted.

use std::collections::BTreeSet;

use crate::geometry::atlas::{self, Texels};
use crate::geometry::{Face, Mesh};
use crate::imaging::{Mask, Size};
use crate::{Result, Uv, Vector};

/// What the names of an export's painted materials start with, and no others.
pub(crate) const PAINTED_PREFIX: &str = "painted_";
/// Words by which a material's name marks it as the body, the most telling first.
const BODY_WORDS: [&str; 3] = ["paint", "body", "exterior"];
/// Words by which a material's name marks it as something else.
const FITTING_WORDS: [&str; 10] =
    ["wheel", "tyre", "tire", "rubber", "glass", "window", "interior", "lamp", "plate", "chrome"];

/// The part of a mesh that takes the texture: what all of the given fields allow.
/// The default is the material that is clearly the body.
#[derive(Clone, Debug, Default)]
pub struct Paint {
    /// The painted materials. If empty, and there is a list of faces: all. Without such a list: those
    /// that an export calls `painted_…`, or else the only one whose name contains "paint", or else "body",
    /// or else "exterior", or else the only one that is not named after wheels, glass and the like.
    pub materials: Vec<String>,
    /// Limits the paint to the texels that are set, in the mesh's own UV space.
    pub mask: Option<Mask>,
    /// Limits the paint to these indices into [`Mesh::faces`], counted from 0.
    pub faces: Option<Vec<u32>>,
}

/// The surface that a [`Paint`] selects on a mesh.
#[derive(Debug)]
pub(crate) struct Region {
    /// For each face, whether any of it is painted.
    pub faces: Vec<bool>,
    pub mask: Option<Mask>,
}

impl Region {
    pub fn new(mesh: &Mesh, paint: Paint) -> Result<Self> {
        let mut faces = match &paint.faces {
            Some(list) => listed_faces(mesh, list)?,
            None => vec![true; mesh.faces.len()],
        };
        if paint.faces.is_none() || !paint.materials.is_empty() {
            let chosen = choose_materials(mesh, &paint.materials)?;
            for (painted, face) in faces.iter_mut().zip(&mesh.faces) {
                *painted &= chosen.contains(&(face.material as usize));
            }
        }
        let mut region = Self { faces, mask: paint.mask };
        if region.painted(mesh).all(|face| mesh.area_vector(face) == Vector::zeros()) {
            return Err(mesh.error("the face list holds no surface of the painted materials"));
        }
        region.drop_faces_outside_mask(mesh)?;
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
            atlas::for_each_texel(mesh.uvs(face), size, Texels::Touched, |texel| {
                texels.cells_mut()[texel] = allowed.cells()[texel];
            });
        }
        texels
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.faces.len()).filter(|&index| self.faces[index])
    }

    pub fn painted<'a>(&'a self, mesh: &'a Mesh) -> impl Iterator<Item = &'a Face> {
        self.indices().map(|index| &mesh.faces[index])
    }

    /// The materials that have any paint on them.
    pub fn materials(&self, mesh: &Mesh) -> BTreeSet<u32> {
        self.painted(mesh).fold(BTreeSet::new(), |mut materials, face| {
            materials.insert(face.material);
            materials
        })
    }

    /// The texels that the mask allows.
    pub fn allowed(&self, size: Size) -> Mask {
        self.mask.as_ref().map_or_else(|| Mask::filled(size, true), |mask| atlas::resize(mask, size))
    }

    /// The painted area in square metres. The mask is probed at ten points of each face.
    pub fn area(&self, mesh: &Mesh) -> f64 {
        let lattice = (0..4).flat_map(|i| (0..4 - i).map(move |j| Vector::new(i as f32, j as f32, (3 - i - j) as f32)));
        let probes: Vec<_> = lattice.map(|steps| steps.add_scalar(1.0 / 3.0) / 4.0).collect();
        let painted_area = |index: usize| {
            let (face, uvs) = (&mesh.faces[index], mesh.uvs(&mesh.faces[index]));
            let hits = probes.iter().filter(|&&weights| self.contains(index, atlas::blend(uvs, weights))).count();
            mesh.area(face) * hits as f64 / probes.len() as f64
        };
        self.indices().map(painted_area).sum()
    }

    /// What is painted, in lines for the user.
    pub fn describe(&self, mesh: &Mesh) -> Vec<String> {
        let materials = self.materials(mesh);
        let names: Vec<_> =
            materials.iter().map(|&index| format!("`{}`", mesh.materials[index as usize].name)).collect();
        let is_partial =
            (mesh.faces.iter().zip(&self.faces)).any(|(face, &painted)| !painted && materials.contains(&face.material));
        let limit = match (&self.mask, is_partial) {
            (Some(_), _) => " inside the mask",
            (None, true) => " on the listed faces",
            (None, false) => "",
        };
        let mut lines = vec![format!(
            "painting {}{limit}: {}{:.2} m² on {} of the {} triangles",
            names.join(", "),
            if self.mask.is_some() { "about " } else { "" },
            self.area(mesh),
            self.indices().count(),
            mesh.present_faces().count()
        )];
        if limit.is_empty() && mesh.material_areas().len() == 1 {
            lines.push(
                "the mesh has one material, so it is painted whole, with any windows and wheels; \
                 `scene.paint_mask` or `scene.paint_faces` limits the paint"
                    .into(),
            );
        }
        lines
    }

    fn drop_faces_outside_mask(&mut self, mesh: &Mesh) -> Result<()> {
        let Some(mask) = &self.mask else { return Ok(()) };
        mask.size().check("the paint mask")?;
        if self.painted(mesh).all(|face| atlas::area(mesh.uvs(face)) == 0.0) {
            let cure = "use `scene.paint` or `scene.paint_faces` alone";
            return Err(mesh.error(format!("the paint region has no UVs to lay a mask on; {cure}")));
        }
        for (face, painted) in mesh.faces.iter().zip(&mut self.faces).filter(|(_, painted)| **painted) {
            let uvs = mesh.uvs(face);
            // A face without UVs touches no texel, and reads the one at its corner.
            *painted = mask.cells()[mask.size().nearest(uvs[0])] || atlas::repeats(uvs);
            if !*painted {
                atlas::for_each_texel(uvs, mask.size(), Texels::Touched, |texel| *painted |= mask.cells()[texel]);
            }
        }
        if !self.faces.contains(&true) {
            return Err(mesh.error("the paint mask leaves nothing to paint; it must be white where the paint goes"));
        }
        Ok(())
    }
}

fn listed_faces(mesh: &Mesh, list: &[u32]) -> Result<Vec<bool>> {
    let mut faces = vec![false; mesh.faces.len()];
    for &index in list {
        *faces.get_mut(index as usize).ok_or_else(|| {
            let (number, count) = (u64::from(index) + 1, mesh.faces.len());
            mesh.error(format!("the face list names triangle {number} of {count}; it belongs to another mesh"))
        })? = true;
    }
    Ok(faces)
}

/// The indices of the named materials, or of the body if none is named.
fn choose_materials(mesh: &Mesh, names: &[String]) -> Result<BTreeSet<usize>> {
    let areas = mesh.material_areas();
    let name = |index: usize| &mesh.materials[index].name;
    let matching = |test: &dyn Fn(&String) -> bool| -> BTreeSet<usize> {
        areas.iter().map(|&(index, _)| index).filter(|&index| test(name(index))).collect()
    };
    let ask = |problem: &str| {
        let list = areas.iter().map(|&(index, area)| format!("`{}` ({area:.2} m²)", name(index)));
        mesh.error(format!("{problem}. Choose with `scene.paint` from: {}", list.collect::<Vec<_>>().join(", ")))
    };

    if let Some(unknown) = names.iter().find(|&wanted| matching(&|name| name == wanted).is_empty()) {
        return Err(ask(&format!("no face has the material `{unknown}`")));
    }
    if !names.is_empty() {
        return Ok(matching(&|name| names.contains(name)));
    }
    let exported = matching(&|name| name.starts_with(PAINTED_PREFIX));
    if !exported.is_empty() {
        return Ok(exported);
    }
    let has = |name: &String, word: &str| name.to_lowercase().contains(word);
    let by_word = BODY_WORDS.iter().map(|word| matching(&|name| has(name, word)));
    let no_fittings = matching(&|name| !FITTING_WORDS.iter().any(|word| has(name, word)));
    match by_word.chain([no_fittings, matching(&|_| true)]).find(|candidates| !candidates.is_empty()) {
        Some(body) if body.len() == 1 => Ok(body),
        _ => Err(ask("it is not clear which material is the body")),
    }
}

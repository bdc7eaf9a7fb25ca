//! A mesh that is ready to be painted, drawn and exported.

use std::collections::HashMap;
use std::path::PathBuf;

use super::paint::{Paint, Region};
use super::survey::{self, Verdict};
use crate::geometry::shadow::SkyOcclusion;
use crate::geometry::twins::Twins;
use crate::geometry::unwrap::{Layout, Seams, unwrap};
use crate::geometry::{Face, Mesh, Vertex, atlas};
use crate::imaging::{Mask, Size};
use crate::{Point, Result, Rgb, Uv, Vector};

/// The size at which a paint mask is carried over into a new atlas.
const CARRIED_MASK: Size = Size::square(2048);

/// A mesh with a paint region, each point of which has its own place in the texture: the paper's M and K.
#[derive(Debug)]
pub struct Model {
    pub(crate) mesh: Mesh,
    pub(crate) region: Region,
    pub(crate) sky: SkyOcclusion,
    pub(crate) twins: Twins,
    pub(crate) origin: AtlasOrigin,
    /// For an export with a mask, the same faces as they were before the run. They show outside the mask.
    pub(crate) unpainted: Option<Mesh>,
    pub(crate) files: Vec<PathBuf>,
    bounds: (Point, Point),
    /// The UV length of a metre on the painted surface, on average.
    uv_per_metre: f32,
    notes: Vec<String>,
}

/// Where the UVs of the painted faces come from.
#[derive(Debug)]
pub(crate) enum AtlasOrigin {
    /// They are the mesh's own.
    Mesh,
    /// They are those of the run that exported the mesh.
    #[cfg_attr(not(feature = "formats"), expect(dead_code))]
    Export,
    /// They are new. The materials' textures are read through `own_uvs`, which has an entry for each vertex.
    Unwrapped { own_uvs: Vec<Uv> },
}

impl Model {
    /// Prepares a mesh that is in metres, has y up, and stands on the ground.
    ///
    /// If the UVs of the paint region are missing, repeat or overlap, it gets a new atlas, which is
    /// the same for every texture size. Fails if the region is unclear or empty.
    pub fn new(mut mesh: Mesh, paint: Paint) -> Result<Self> {
        mesh.check()?;
        let mut region = Region::new(&mesh, paint)?;
        let mut notes = region.describe(&mesh);
        let origin = match survey::judge(&mesh, &region) {
            Verdict::Usable(faults) => {
                notes.extend(faults);
                AtlasOrigin::Mesh
            }
            Verdict::Unusable(reason) => {
                let layout = unwrap(&mesh, &region.indices().collect::<Vec<_>>(), Seams::None)?;
                notes.extend(describe_atlas(&layout, &reason));
                AtlasOrigin::Unwrapped { own_uvs: move_into_atlas(&mut mesh, &mut region, &layout) }
            }
        };
        let surface: f32 = region.painted(&mesh).map(|face| mesh.area_vector(face).norm()).sum();
        let uv_area: f32 = region.painted(&mesh).map(|face| atlas::area(mesh.uvs(face))).sum();
        let bounds = mesh.bounds();
        let sky = SkyOcclusion::new(&mesh, bounds);
        let uv_per_metre = (uv_area / surface).sqrt();
        let twins = Twins::of(&mesh);
        if let doubled @ 1.. = twins.count() {
            notes.push(format!("{doubled} triangles lie back to back, so each view shows those that face it"));
        }
        Ok(Self { mesh, region, sky, twins, origin, unpainted: None, files: Vec::new(), bounds, uv_per_metre, notes })
    }

    /// The mesh, with its faces in their first order. The painted ones have the UVs of the paint's
    /// texture, which after unwrapping are no longer those of their materials' textures.
    pub fn mesh(&self) -> &Mesh {
        &self.mesh
    }

    /// Lines for the user: what is painted, and whether it got a new atlas.
    pub fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }

    /// Every file that was read to open an exported model, once each. Empty for one made by [`Model::new`].
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The lowest and the highest corner of the bounding box.
    pub fn bounds(&self) -> (Point, Point) {
        self.bounds
    }

    /// The texels that hold any painted point in a texture of this size: K of equation 5.
    pub fn paint_mask(&self, texture: Size) -> Result<Mask> {
        texture.check("the texture")?;
        Ok(self.region.texels(&self.mesh, texture))
    }

    /// How many texels span a metre of the painted surface, on average.
    pub fn texels_per_metre(&self, texture: Size) -> f32 {
        self.uv_per_metre * (texture.area() as f32).sqrt()
    }

    /// The UVs that a face had in the mesh's file.
    #[inline]
    pub(crate) fn own_uvs(&self, face: &Face) -> [Uv; 3] {
        match &self.origin {
            AtlasOrigin::Unwrapped { own_uvs } => face.pick(own_uvs),
            AtlasOrigin::Mesh | AtlasOrigin::Export => self.mesh.uvs(face),
        }
    }

    /// The colour of the clean object at the point of a face that has these weights of its corners.
    pub fn own_colour(&self, face: usize, weights: Vector) -> Rgb {
        let face = &self.mesh.faces[face];
        self.mesh.materials[face.material as usize].colour_at(atlas::blend(self.own_uvs(face), weights))
    }

    /// Where a point of a face lies in the paint's texture, if it is painted.
    pub(crate) fn painted_uv(&self, face: usize, weights: Vector) -> Option<Uv> {
        let uv = atlas::blend(self.mesh.uvs(&self.mesh.faces[face]), weights);
        self.region.contains(face, uv).then_some(uv)
    }

    /// Each painted face's index, and its corners in the paint's texture.
    pub fn painted_triangles(&self) -> impl Iterator<Item = (usize, [Uv; 3])> + Clone {
        self.region.indices().map(|index| (index, self.mesh.uvs(&self.mesh.faces[index])))
    }
}

fn describe_atlas(layout: &Layout, reason: &str) -> Vec<String> {
    let used: f64 = layout.faces.iter().map(|face| f64::from(atlas::area(face.corners))).sum();
    let mut lines = vec![format!(
        "the paint region {reason}, so it got a new atlas: {} charts that fill {:.0} % of the texture",
        layout.charts,
        100.0 * used
    )];
    if layout.is_crowded() {
        lines.push(format!("so many charts run together in a texture of less than {} texels", layout.side_texels));
    }
    lines
}

/// Gives the painted faces and the mask their places in the layout, and returns each vertex's former UV.
fn move_into_atlas(mesh: &mut Mesh, region: &mut Region, layout: &Layout) -> Vec<Uv> {
    region.mask = region.mask.is_some().then(|| {
        let placed = region.indices().zip(layout.faces.iter().map(|face| face.corners));
        let mut mask = Mask::filled(CARRIED_MASK, false);
        atlas::fill(&mut mask, placed, |index, weights| {
            region.contains(index, atlas::blend(mesh.uvs(&mesh.faces[index]), weights))
        });
        mask
    });

    let (mut vertices, mut own_uvs, mut copies) = (Vec::new(), Vec::new(), HashMap::new());
    let mut flat_faces = layout.faces.iter();
    for (face, &painted) in mesh.faces.iter_mut().zip(&region.faces) {
        let flat = painted.then(|| flat_faces.next()).flatten();
        for (place, corner) in face.corners.iter_mut().enumerate() {
            let vertex = mesh.vertices[*corner as usize];
            let uv = flat.map_or(vertex.uv, |flat| flat.corners[place]);
            *corner = *copies.entry((*corner, uv.map(f32::to_bits))).or_insert_with(|| {
                own_uvs.push(vertex.uv);
                vertices.push(Vertex { uv, ..vertex });
                vertices.len() as u32 - 1
            });
        }
    }
    mesh.vertices = vertices;
    own_uvs
}

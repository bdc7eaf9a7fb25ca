//! Cutting a surface into charts, flattening them and packing them into one texture.
//!
//! `uvunwrap` does the work. Without its direct solver it gives the same bits on every machine,
//! which a resumed run relies on.

mod projection;

use std::collections::{HashMap, HashSet};

use uvunwrap::{Density, MeshInput, Options, Packing};

use super::mesh::Mesh;
use crate::{Result, Uv, Vector};

/// The textures that the gutters are sized for. The first that has room for all charts is taken.
const SIDES: [u32; 2] = [512, 2048];
/// Half the gutter, in texels of that texture. The gutter is wider than NGC's default radius.
const PADDING_TEXELS: u32 = 2;
/// The side of the smallest chart that is worth having, with its gutter.
const LEAST_CHART_TEXELS: u32 = 8;
/// A chart is split if flattening changes the area of one of its triangles by more than this factor.
const MAX_AREA_DISTORTION: f32 = 1.5;
/// The solver's time grows faster than the mesh, so larger surfaces are flattened by projection.
const MAX_SOLVED_FACES: usize = 50_000;

/// Where a surface is cut besides where flattening needs it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Seams {
    None,
    /// Along the seams of the mesh's UVs.
    OfUvs,
}

/// Faces that lie flat in a square texture, unmirrored, without overlap and all at one scale.
pub(crate) struct Layout {
    /// An entry for each face that was asked for, in that order.
    pub faces: Vec<FlatFace>,
    pub charts: usize,
    /// The length of surface that the texture's side spans.
    #[cfg_attr(not(feature = "print"), expect(dead_code))]
    pub side_m: f32,
    /// The smallest texture in which the gutters have their full width.
    pub side_texels: u32,
}

impl Layout {
    /// Whether the charts needed more than a texture of the default size.
    pub fn is_crowded(&self) -> bool {
        self.side_texels > SIDES[0]
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct FlatFace {
    pub corners: [Uv; 3],
    pub chart: usize,
}

/// Triangles that share their corners wherever they may stay joined.
#[derive(Default)]
struct Sheet {
    positions: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
    /// For each triangle, its place in the layout and which of the face's corners its own are.
    origins: Vec<(usize, [usize; 3])>,
    /// A place in the plane for each position, if the charts are chosen already.
    flat: Option<Vec<[f32; 2]>>,
}

impl Sheet {
    /// The number of connected pieces, each of which makes at least one chart.
    fn count_pieces(&self) -> usize {
        let mut parents: Vec<usize> = (0..self.positions.len()).collect();
        let root = |parents: &mut [usize], mut at: usize| {
            while parents[at] != at {
                parents[at] = parents[parents[at]];
                at = parents[at];
            }
            at
        };
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|corner| root(&mut parents, corner as usize));
            (parents[b], parents[c]) = (a, a);
        }
        self.triangles.iter().map(|triangle| root(&mut parents, triangle[0] as usize)).collect::<HashSet<_>>().len()
    }
}

/// Lays out the faces with these indices. The result depends on nothing else.
pub(crate) fn unwrap(mesh: &Mesh, faces: &[usize], seams: Seams) -> Result<Layout> {
    let mut sheets = weld(mesh, faces, seams);
    if faces.len() > MAX_SOLVED_FACES {
        sheets.iter_mut().for_each(projection::flatten);
    }
    let inputs: Vec<_> = (sheets.iter())
        .map(|sheet| MeshInput {
            existing_uvs: sheet.flat.as_deref(),
            ..MeshInput::new(&sheet.positions, sheet.triangles.as_flattened())
        })
        .collect();
    // The packer's time grows faster than the number of charts, most of all when they do not fit.
    let pieces: usize = sheets.iter().map(Sheet::count_pieces).sum();
    for side in SIDES.into_iter().filter(|side| pieces <= (side / LEAST_CHART_TEXELS).pow(2) as usize) {
        let options = Options {
            max_area_distortion: MAX_AREA_DISTORTION,
            density: Density::Auto { page_size: side },
            padding: PADDING_TEXELS,
            packing: if side == SIDES[0] { Packing::Shape } else { Packing::Fast },
            ..Options::default()
        };
        let atlas = uvunwrap::generate(&inputs, &options)
            .map_err(|error| mesh.error(format!("the paint region cannot be unwrapped: {error}")))?;
        if atlas.page_count == 1 && atlas.chart_count > 0 {
            return Ok(read_layout(&atlas, &sheets, side));
        }
    }
    Err(mesh.error(format!(
        "the paint region cannot be unwrapped: it is a mere line, or its {pieces} pieces need more than {} charts. \
         Merge its vertices, smooth it, or paint less of the mesh",
        (SIDES[1] / LEAST_CHART_TEXELS).pow(2)
    )))
}

/// Joins the faces where their corners coincide, and winds them as their normals say.
///
/// A face that doubles an earlier one, as in a two-sided mesh, goes to a second sheet. In the first
/// it would make every edge a cut.
fn weld(mesh: &Mesh, faces: &[usize], seams: Seams) -> Vec<Sheet> {
    let bits = |value: f32| (value + 0.0).to_bits();
    let mut sheets = vec![Sheet::default(), Sheet::default()];
    let (mut numbers, mut positions, mut seen) = (HashMap::new(), Vec::new(), HashSet::new());
    let mut welded = vec![None; mesh.vertices.len()];
    for (place, face) in faces.iter().map(|&index| &mesh.faces[index]).enumerate() {
        let mut corners = face.corners.map(|corner| {
            *welded[corner as usize].get_or_insert_with(|| {
                let vertex = &mesh.vertices[corner as usize];
                let uv = if seams == Seams::OfUvs { vertex.uv } else { Uv::zeros() };
                *numbers.entry((vertex.position.map(bits), uv.map(bits))).or_insert_with(|| {
                    positions.push(vertex.position.into());
                    positions.len() as u32 - 1
                })
            })
        });
        let normals: Vector = face.pick(&mesh.vertices).iter().map(|vertex| vertex.normal).sum();
        let order = if mesh.area_vector(face).dot(&normals) < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
        let triangle = order.map(|corner| corners[corner]);
        corners.sort_unstable();
        let sheet = &mut sheets[usize::from(!seen.insert(corners))];
        sheet.triangles.push(triangle);
        sheet.origins.push((place, order));
    }
    sheets.retain(|sheet| !sheet.triangles.is_empty());
    sheets.iter_mut().for_each(|sheet| sheet.positions.clone_from(&positions));
    sheets
}

fn read_layout(atlas: &uvunwrap::Atlas, sheets: &[Sheet], side: u32) -> Layout {
    // The page was cropped. Its v is flipped, since with v pointing down its charts are mirrored.
    let used = Uv::new(atlas.width as f32, atlas.height as f32) / side as f32;
    let mut faces = vec![FlatFace::default(); sheets.iter().map(|sheet| sheet.origins.len()).sum()];
    for (sheet, flat) in sheets.iter().zip(&atlas.meshes) {
        for (&(place, order), triangle) in sheet.origins.iter().zip(flat.indices.as_chunks::<3>().0) {
            for (corner, vertex) in order.into_iter().zip(triangle.map(|index| flat.vertices[index as usize])) {
                faces[place].corners[corner] = Uv::new(vertex.uv[0], 1.0 - vertex.uv[1]).component_mul(&used);
                faces[place].chart = vertex.chart.unwrap_or_default() as usize;
            }
        }
    }
    Layout { faces, charts: atlas.chart_count as usize, side_m: side as f32 / atlas.texels_per_unit, side_texels: side }
}

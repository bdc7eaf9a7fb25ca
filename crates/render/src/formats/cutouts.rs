//! Cutting away what a file makes transparent. The renderer is opaque, so the holes become geometry, and the shadow,
//! the box, the export and the print all have them.

use std::collections::{BTreeMap, HashMap};

use super::reading::check_triangles;
use crate::geometry::atlas::{self, Texels};
use crate::geometry::{Face, Mesh, Vertex};
use crate::imaging::Mask;
use crate::{Result, Vector};

/// A blended texel of less opacity is a hole. One of more is glass.
pub(crate) const CLEAR: f32 = 0.1;
/// Exporters often give glass no opacity at all, and leave its look to reflections.
const GLASS_WORDS: [&str; 6] = ["glas", "window", "windscreen", "windshield", "lens", "vitre"];
/// The longest edge along the border of a hole, as a share of the mesh's diagonal: about 2 cm on a car.
const FINEST: f32 = 1.0 / 256.0;
/// The most pieces of all faces together. Beyond it, the borders are made coarser.
const MAX_PIECES: usize = 200_000;

/// The vertex in the middle of each edge that was split, by its ends in ascending order.
type Middles = HashMap<[u32; 2], u32>;

/// Where a material can be seen.
pub(crate) enum Opacity {
    Nowhere,
    /// At the texels that are set.
    Texels(Mask),
}

impl Opacity {
    /// That of a material with one opacity throughout, unless it is drawn whole.
    pub fn uniform(name: &str, opacity: f32) -> Option<Self> {
        let is_glass = GLASS_WORDS.iter().any(|word| name.to_lowercase().contains(word));
        (opacity <= 0.0 && !is_glass).then_some(Self::Nowhere)
    }

    /// Whether a face has any opaque point, and whether it has any clear one.
    fn survey(&self, mesh: &Mesh, face: &Face) -> [bool; 2] {
        let Self::Texels(mask) = self else { return [false, true] };
        let (uvs, is_opaque) = (mesh.uvs(face), is_opaque_at_centre(mask, mesh, face));
        let mut found = [is_opaque, !is_opaque];
        atlas::for_each_row(uvs, mask.size(), Texels::Centred, |_, row, columns| {
            for column in if found == [true; 2] { 0..0 } else { columns } {
                found[usize::from(!mask.cells()[mask.size().wrapped_index(column as i32, row as i32)])] = true;
            }
        });
        found
    }
}

fn is_opaque_at_centre(mask: &Mask, mesh: &Mesh, face: &Face) -> bool {
    mask.cells()[mask.size().nearest(atlas::blend(mesh.uvs(face), Vector::repeat(1.0 / 3.0)))]
}

/// Removes the faces that are clear in whole or in part, and appends the opaque pieces of the latter. `opacities` go
/// by the materials' indices. Returns the face that each piece was cut from.
pub(crate) fn cut(mesh: &mut Mesh, opacities: &BTreeMap<u32, Opacity>, notes: &mut Vec<String>) -> Result<Vec<u32>> {
    let survey = |face: &Face| opacities.get(&face.material).map_or([true, false], |it| it.survey(mesh, face));
    let mut found = Vec::from_iter(mesh.faces.iter().map(survey));
    for &material in opacities.keys() {
        let of_material = mesh.faces.iter().zip(&found).filter(|(face, _)| face.material == material);
        let [clear, mixed] =
            [[false, true], [true; 2]].map(|kind| of_material.clone().filter(|it| *it.1 == kind).count());
        let name = &mesh.materials[material as usize].name;
        notes.extend((clear > 0).then(|| format!("{clear} triangles of `{name}` are transparent, and are left out")));
        notes.extend((mixed > 0).then(|| format!("{mixed} triangles of `{name}` are cut along its texture's holes")));
    }

    let mixed =
        (0..).zip(mesh.faces.iter().copied()).filter(|&(index, _)| found[index as usize] == [true; 2]).collect();
    let mut middles = Middles::new();
    let mut open = opaque_pieces(mesh, mixed, opacities, &mut middles)?;

    // A corner in the middle of a neighbour's edge would part the two in a new atlas, so neighbours are split too.
    for (index, &face) in mesh.faces.iter().enumerate() {
        if found[index] == [true, false] && halves_at(face, &middles).is_some() {
            found[index] = [true; 2];
            open.push((index as u32, face));
        }
    }
    let mut cut_from = Vec::new();
    while let Some((source, face)) = open.pop() {
        if let Some(halves) = halves_at(face, &middles) {
            open.extend(halves.map(|half| (source, half)));
        } else {
            cut_from.push(source);
            mesh.faces.push(face);
            check_triangles(mesh.name.as_ref(), mesh.faces.len() as u64)?;
        }
    }
    mesh.remove_faces(|_, index| found.get(index).is_some_and(|&[_, is_clear]| is_clear))?;
    Ok(cut_from)
}

/// Halves faces until each piece is opaque, clear or small, and gives the opaque ones with their faces' indices.
fn opaque_pieces(
    mesh: &mut Mesh,
    mut pending: Vec<(u32, Face)>,
    opacities: &BTreeMap<u32, Opacity>,
    middles: &mut Middles,
) -> Result<Vec<(u32, Face)>> {
    let ((low, high), mut pieces) = (mesh.bounds(), Vec::new());
    // Halving the size of all pieces in step keeps them even when the limit is reached.
    let mut longest = (high - low).norm();
    while !pending.is_empty() {
        longest /= 2.0;
        let is_last = longest <= FINEST * (high - low).norm() || pieces.len() + 4 * pending.len() > MAX_PIECES;
        let mut open = std::mem::take(&mut pending);
        while let Some((source, face)) = open.pop() {
            let opacity = &opacities[&face.material];
            match (opacity.survey(mesh, &face), opacity) {
                ([true, false], _) => pieces.push((source, face)),
                ([true, true], Opacity::Texels(mask)) => match halves(mesh, face, longest, middles) {
                    Some(halves) => open.extend(halves.map(|half| (source, half))),
                    None if is_last => pieces.extend(is_opaque_at_centre(mask, mesh, &face).then_some((source, face))),
                    None => pending.push((source, face)),
                },
                _ => {}
            }
            check_triangles(mesh.name.as_ref(), (mesh.faces.len() + pieces.len() + pending.len()) as u64)?;
        }
    }
    Ok(pieces)
}

/// Splits a face at the middle of its longest edge, if that is longer than `longest`.
fn halves(mesh: &mut Mesh, face: Face, longest: f32, middles: &mut Middles) -> Option<[Face; 2]> {
    let length =
        |&[a, b, _]: &[u32; 3]| (mesh.vertices[a as usize].position - mesh.vertices[b as usize].position).norm();
    let [a, b, c] =
        turns(face).into_iter().filter(|it| length(it) > longest).max_by(|p, q| length(p).total_cmp(&length(q)))?;
    let (from, to) = (mesh.vertices[a as usize], mesh.vertices[b as usize]);
    let position = nalgebra::center(&from.position, &to.position);
    // Far from the origin, an edge may have no number in its middle.
    if position == from.position || position == to.position {
        return None;
    }
    let middle = *middles.entry([a.min(b), a.max(b)]).or_insert_with(|| {
        let normal = (from.normal + to.normal).try_normalize(0.0).unwrap_or(from.normal);
        mesh.vertices.push(Vertex { position, normal, uv: (from.uv + to.uv) / 2.0 });
        mesh.vertices.len() as u32 - 1
    });
    Some([[a, middle, c], [middle, b, c]].map(|corners| Face { corners, ..face }))
}

/// Splits a face where a neighbour has split an edge of it.
fn halves_at(face: Face, middles: &Middles) -> Option<[Face; 2]> {
    let split =
        |[a, b, c]: [u32; 3]| middles.get(&[a.min(b), a.max(b)]).map(|&middle| [[a, middle, c], [middle, b, c]]);
    Some(turns(face).into_iter().find_map(split)?.map(|corners| Face { corners, ..face }))
}

/// A face's corners, starting from each.
fn turns(face: Face) -> [[u32; 3]; 3] {
    [0, 1, 2].map(|first| [0, 1, 2].map(|step| face.corners[(first + step) % 3]))
}

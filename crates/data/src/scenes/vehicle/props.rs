//! What a downloaded file holds besides the car: floors, backdrops and props, which would set its scale.

use std::collections::BTreeSet;

use camouflage_render::{Mesh, Model, Point};

use crate::Result;

/// A floor is thinner than this share of its width. A podium is thicker, and has materials of its own.
const THIN: f32 = 0.05;
/// They are lower than these shares of the height of all.
const LOW: [f32; 2] = [0.2, 0.3];
/// A podium covers this share of its bounding box, as a disc does and four wheels do not.
const SOLID: f32 = 0.7;
/// What makes the box this much larger sets the scale.
const LARGER: f32 = 1.1;
/// A gap of this share of a side parts two objects.
const GAP: f32 = 0.03;
/// A car is at most this many times as long, as high and as wide as its body.
const AROUND_BODY: [f32; 3] = [1.3, 2.5, 1.5];

/// Removes the faces of these materials, and says so.
pub(super) fn drop_materials(mesh: &mut Mesh, names: &[String]) -> Result<Option<String>> {
    if let Some(unknown) = names.iter().find(|&name| mesh.materials.iter().all(|material| material.name != *name)) {
        let all = materials_of(mesh, mesh.present_faces());
        let reason = format!("it has no material `{unknown}`. Choose `scene.drop` from: {all}");
        return Err(camouflage_render::Error::Mesh { name: mesh.name.clone(), reason }.into());
    }
    let is_named = |mesh: &Mesh, face: usize| names.contains(&mesh.materials[mesh.faces[face].material as usize].name);
    let (dropped, count) =
        (materials_of(mesh, mesh.present_faces().filter(|&face| is_named(mesh, face))), mesh.remove_faces(is_named)?);
    Ok((count > 0).then(|| format!("{count} triangles of {dropped} are dropped, as asked")))
}

/// Removes a sheet under the car that reaches beyond it, and says so. Any axis may be up.
pub(super) fn remove_floor(mesh: &mut Mesh) -> Result<Option<String>> {
    let Some(floor) = [false, true].into_iter().find_map(|is_podium| (0..3).find_map(|up| floor(mesh, up, is_podium)))
    else {
        return Ok(None);
    };
    let names = materials_of(mesh, floor.iter().copied());
    let count = mesh.remove_faces(|_, face| floor.binary_search(&face).is_ok())?;
    Ok(Some(format!("{count} triangles of {names} are a floor that is larger than the car, and are left out")))
}

fn floor(mesh: &Mesh, up: usize, is_podium: bool) -> Option<Vec<usize>> {
    let ((low, high), level) = (mesh.bounds(), [(up + 1) % 3, (up + 2) % 3]);
    let (size, top) = (high - low, |face: usize| bounds(mesh, [face]).1[up]);
    let thickness = (LOW[usize::from(is_podium)] * size[up])
        .min(if is_podium { 1.0 } else { THIN } * size[level[0]].min(size[level[1]]));
    let (sheet, rest): (Vec<_>, Vec<_>) = mesh.present_faces().partition(|&face| top(face) <= low[up] + thickness);
    let (from, to) = bounds(mesh, rest.iter().copied());
    // The tyres reach into the sheet too. The floor's own height shows where it sticks out.
    let sticks_out = |&face: &usize| {
        let (low, high) = bounds(mesh, [face]);
        let beyond = |axis: usize| (from[axis] - low[axis]).max(high[axis] - to[axis]) / (to - from)[axis];
        level.iter().any(|&axis| beyond(axis) > (LARGER - 1.0) / 2.0)
    };
    let outer = Vec::from_iter(sheet.iter().copied().filter(sticks_out));
    let height = outer.iter().copied().map(top).reduce(f32::max)? + 1e-3 * thickness;
    let materials = BTreeSet::from_iter(outer.iter().map(|&face| mesh.faces[face].material));
    if is_podium && rest.iter().any(|&face| materials.contains(&mesh.faces[face].material)) {
        return None;
    }
    let is_floor = |&face: &usize| top(face) <= height && materials.contains(&mesh.faces[face].material);
    let floor = Vec::from_iter(sheet.into_iter().filter(is_floor));
    let (near, far) = bounds(mesh, floor.iter().copied());
    let [one, other] = level.map(|axis| (far - near)[axis] / (to - from)[axis]);
    let cover: f32 = floor.iter().map(|&face| mesh.area_vector(&mesh.faces[face])[up].abs()).sum();
    let is_solid = !is_podium || cover >= SOLID * (far - near)[level[0]] * (far - near)[level[1]];
    (!rest.is_empty() && is_solid && one.max(other) > LARGER && one.min(other) * LARGER >= 1.0).then_some(floor)
}

/// Says which parts stand apart from the rest and enlarge its box.
pub(super) fn apart(mesh: &Mesh) -> Option<String> {
    (0..3).find_map(|axis| {
        let span = |face: usize| (bounds(mesh, [face]).0[axis], bounds(mesh, [face]).1[axis], face);
        let mut spans = Vec::from_iter(mesh.present_faces().map(span));
        spans.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (start, end, mut reach) = (spans.first()?.0, mesh.bounds().1[axis], spans.first()?.1);
        let gap = spans.iter().position(|&(from, to, _)| {
            let is_gap = from - reach > GAP * (end - start) && LARGER * (reach - start).max(end - from) < end - start;
            reach = reach.max(to);
            is_gap
        })?;
        let [first, second] = [&spans[..gap], &spans[gap..]]
            .map(|part| format!("{} triangles of {}", part.len(), materials_of(mesh, part.iter().map(|span| span.2))));
        Some(format!("{first} stand apart from {second}, and all are measured as one car"))
    })
}

/// Says which materials reach so far beyond the painted ones that those cannot be the body of it all.
pub(super) fn beyond_paint(model: &Model) -> Option<String> {
    let mesh = model.mesh();
    let of_materials = |materials: BTreeSet<u32>| {
        mesh.present_faces().filter(move |&face| materials.contains(&mesh.faces[face].material))
    };
    let body = bounds(mesh, of_materials(model.painted_triangles().map(|it| mesh.faces[it.0].material).collect()));
    let enlarges = |(low, high): (Point, Point)| {
        let both = high.sup(&body.1) - low.inf(&body.0);
        (0..3).any(|axis| both[axis] > AROUND_BODY[axis] * (body.1 - body.0)[axis])
    };
    // A lone panel is no body.
    let size = body.1 - body.0;
    if size.min() < 0.1 * size.max() {
        return None;
    }
    let mut boxes = vec![bounds(mesh, []); mesh.materials.len()];
    for face in mesh.present_faces() {
        let ((low, high), (from, to)) = (&mut boxes[mesh.faces[face].material as usize], bounds(mesh, [face]));
        (*low, *high) = (low.inf(&from), high.sup(&to));
    }
    let far = of_materials((0..).zip(boxes).filter(|it| enlarges(it.1)).map(|it| it.0).collect());
    let (count, names) = (far.clone().count(), materials_of(mesh, far));
    (count > 0).then(|| format!("{count} triangles of {names} reach far beyond the paint, and are measured as the car"))
}

fn bounds(mesh: &Mesh, faces: impl IntoIterator<Item = usize>) -> (Point, Point) {
    let corners = faces.into_iter().flat_map(|face| mesh.faces[face].pick(&mesh.vertices));
    let empty = (Point::from([f32::INFINITY; 3]), Point::from([f32::NEG_INFINITY; 3]));
    corners.fold(empty, |(low, high), corner| (low.inf(&corner.position), high.sup(&corner.position)))
}

fn materials_of(mesh: &Mesh, faces: impl Iterator<Item = usize>) -> String {
    let materials = BTreeSet::from_iter(faces.map(|face| mesh.faces[face].material as usize));
    Vec::from_iter(materials.into_iter().map(|index| format!("`{}`", mesh.materials[index].name))).join(", ")
}

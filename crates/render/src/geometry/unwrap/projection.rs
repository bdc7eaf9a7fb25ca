//! Charts for very large surfaces, in linear time: each is a connected patch seen from one direction.

use super::Sheet;
use crate::Vector;

/// The cosine of the most that a face may be turned away from its chart's direction: 35 degrees.
const LEAST_FACING: f32 = 0.82;

/// Grows charts over a sheet, gives each its own corners, and projects those.
pub(super) fn flatten(sheet: &mut Sheet) {
    let normal = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|corner| Vector::from(sheet.positions[corner as usize]));
        (b - a).cross(&(c - a)).try_normalize(0.0)
    };
    let normals: Vec<_> = sheet.triangles.iter().map(normal).collect();
    let mut around = vec![Vec::new(); sheet.positions.len()];
    for (index, triangle) in (0u32..).zip(&sheet.triangles) {
        triangle.iter().for_each(|&corner| around[corner as usize].push(index));
    }
    // The large panels of an object tend to face along its axes, so they are seeded first.
    let mut seeds: Vec<_> = normals.iter().map(|normal| normal.unwrap_or_default().amax()).zip(0..).collect();
    seeds.sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut positions, mut flat) = (Vec::new(), Vec::new());
    let mut is_taken = vec![false; normals.len()];
    // For each old corner, its newest copy. That belongs to the growing chart if it is at least `first`.
    let mut copies: Vec<Option<u32>> = vec![None; around.len()];
    for (_, seed) in seeds {
        if std::mem::replace(&mut is_taken[seed], true) {
            continue;
        }
        let direction = normals[seed].unwrap_or_else(Vector::y);
        let across = direction.cross(&Vector::ith(direction.iamin(), 1.0)).normalize();
        let (up, first) = (direction.cross(&across), positions.len() as u32);
        let mut frontier = vec![seed];
        while let Some(face) = frontier.pop() {
            sheet.triangles[face] = sheet.triangles[face].map(|corner| corner as usize).map(|corner| {
                if let Some(copy) = copies[corner].filter(|&copy| copy >= first) {
                    return copy;
                }
                around[corner].retain(|&next| {
                    let fits = normals[next as usize].is_none_or(|normal| normal.dot(&direction) >= LEAST_FACING);
                    if fits && !std::mem::replace(&mut is_taken[next as usize], true) {
                        frontier.push(next as usize);
                    }
                    !is_taken[next as usize]
                });
                let position = Vector::from(sheet.positions[corner]);
                positions.push(position.into());
                flat.push([position.dot(&across), position.dot(&up)]);
                *copies[corner].insert(positions.len() as u32 - 1)
            });
        }
    }
    (sheet.positions, sheet.flat) = (positions, Some(flat));
}

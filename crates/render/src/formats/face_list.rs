//! Lists of faces, such as FCA's `exterior_face.txt`.

use std::path::Path;

use super::reading::read_text;
use crate::geometry::Mesh;
use crate::{Error, Result};

/// Reads the numbers of triangles, counted from 1 in the mesh file's order, as indices into [`Mesh::faces`].
///
/// Line ends, spaces, commas and semicolons separate the numbers, and `#` starts a comment.
pub fn read_face_list(path: &Path, mesh: &Mesh) -> Result<Vec<u32>> {
    read_numbers(path, &mesh.name, mesh.faces.len())
}

/// The ascending indices that a list gives of a mesh's `count` triangles.
pub(super) fn read_numbers(path: &Path, mesh: &str, count: usize) -> Result<Vec<u32>> {
    let text = read_text(path)?;
    let mut listed = vec![false; count];
    for (line, row) in (1..).zip(text.lines()) {
        let numbers = row.split('#').next().unwrap_or_default();
        let words = numbers.split(|letter: char| letter.is_whitespace() || ",;\"[]".contains(letter));
        for word in words.filter(|word| !word.is_empty()) {
            // NumPy writes whole numbers as 1.2e+01.
            let number = word.parse::<f64>().ok().filter(|number| number.fract() == 0.0);
            let problem = match number {
                Some(number) if (1.0..=count as f64).contains(&number) => {
                    listed[number as usize - 1] = true;
                    continue;
                }
                Some(number) if number < 1.0 => {
                    "faces are counted from 1; if the list counts from 0, add 1 to each".into()
                }
                Some(_) => format!("{mesh} has {count} triangles; was the list made for another mesh?"),
                None => "that is not a whole number; start a title or a comment with #".into(),
            };
            return Err(Error::read(path, format!("line {line} has `{word:.40}`, but {problem}")));
        }
    }
    let faces: Vec<u32> = (0..).zip(listed).filter_map(|(face, listed)| listed.then_some(face)).collect();
    if faces.is_empty() {
        return Err(Error::read(path, "it lists no faces; give one number a line, counting triangles from 1"));
    }
    Ok(faces)
}

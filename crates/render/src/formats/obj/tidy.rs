//! Reduces an OBJ file, as exporters write it, to the plain geometry that tobj reads correctly.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use crate::formats::reading::check_triangles;
use crate::{Error, Result};

/// Splitting a concave polygon can take time that grows with the square of this.
const MAX_CORNERS: usize = 10_000;
/// The material of faces that name none.
pub(super) const DEFAULT_MATERIAL: &str = "default";

/// An OBJ file's geometry, apart from the names in it.
#[derive(Default)]
pub(super) struct Tidy {
    /// `v`, `vt`, `vn` and `f` lines. Each part is named after its index in `materials`, and its corners
    /// all have the same attributes. The `o` lines are additions; every other line keeps its place.
    pub geometry: String,
    /// The names that `usemtl` gives.
    pub materials: Vec<String>,
    /// What follows each `mtllib`.
    pub libraries: Vec<String>,
    /// The number of points, lines and free-form surfaces, and that of vertices with a colour.
    pub unused: [usize; 2],
}

/// Whether corners have a UV, and whether they have a normal.
type Attributes = [bool; 2];

impl Tidy {
    pub fn new(path: &Path, text: &str) -> Result<Self> {
        let mut tidy = Self { geometry: String::with_capacity(text.len()), ..Self::default() };
        let mut indices = HashMap::new();
        let mut material = tidy.index_of(DEFAULT_MATERIAL, &mut indices);
        // What the faces of the open part share.
        let mut part = None;
        let mut triangles = 0;
        for (statement, lines) in statements(text) {
            let (keyword, rest) = split_keyword(&statement);
            let values = rest.split_ascii_whitespace().take_while(|word| !word.starts_with('#'));
            match keyword {
                // Colours may follow a position, and a single fourth number is its weight.
                "v" => {
                    let count = values.clone().count();
                    tidy.unused[1] += usize::from(count >= 6);
                    tidy.push(keyword, values.take(if count == 4 { 4 } else { 3 }));
                }
                "vt" => tidy.push(keyword, values.chain(["0"]).take(2)),
                // A degenerate face gets a normal such as `nan` or `-1.#IND`. Zero has it computed.
                "vn" if rest.contains("nan") || rest.contains(".#") => tidy.push(keyword, ["0"; 3]),
                "vn" => tidy.push(keyword, values),
                "f" => {
                    let (corners, shared) = survey(values.clone());
                    if corners > MAX_CORNERS {
                        let problem = format!("a polygon has {corners} corners, and the limit is {MAX_CORNERS}");
                        return Err(Error::read(path, format!("{problem}; triangulate it")));
                    }
                    if corners >= 3 {
                        triangles += corners as u64 - 2;
                        check_triangles(path, triangles)?;
                        if part.replace((material, shared)) != Some((material, shared)) {
                            let _ = writeln!(tidy.geometry, "o {material}");
                        }
                        tidy.push(keyword, values.map(|corner| reduce(corner, shared)));
                    } else {
                        tidy.unused[0] += 1;
                    }
                }
                "p" | "l" | "curv" | "surf" => tidy.unused[0] += 1,
                "o" | "g" => part = None,
                "usemtl" => material = tidy.index_of(material_name(rest), &mut indices),
                "mtllib" => tidy.libraries.push(rest.into()),
                _ => {}
            }
            tidy.geometry.extend(std::iter::repeat_n('\n', lines));
        }
        Ok(tidy)
    }

    /// The file's line, counted from 1, that ends `unread` bytes before the end of the geometry.
    pub fn line_before(&self, unread: usize) -> usize {
        self.geometry[..self.geometry.len() - unread].lines().filter(|line| !line.starts_with('o')).count()
    }

    fn push(&mut self, keyword: &str, values: impl IntoIterator<Item: AsRef<str>>) {
        self.geometry.push_str(keyword);
        for value in values {
            self.geometry.push(' ');
            self.geometry.push_str(value.as_ref());
        }
    }

    fn index_of(&mut self, material: &str, indices: &mut HashMap<String, usize>) -> usize {
        *indices.entry(material.into()).or_insert_with(|| {
            self.materials.push(material.into());
            self.materials.len() - 1
        })
    }
}

/// Each statement and the number of its lines: a backslash at the end of one continues it.
pub(super) fn statements(text: &str) -> impl Iterator<Item = (Cow<'_, str>, usize)> {
    let mut lines = text.lines().map(str::trim);
    std::iter::from_fn(move || {
        let (mut statement, mut count) = (Cow::from(lines.next()?), 1);
        while statement.ends_with('\\') && !statement.starts_with('#') {
            statement.to_mut().pop();
            statement.to_mut().extend([" ", lines.next().unwrap_or_default()]);
            count += 1;
        }
        Some((statement, count))
    })
}

pub(super) fn split_keyword(statement: &str) -> (&str, &str) {
    statement.split_once([' ', '\t']).map_or((statement, ""), |(keyword, rest)| (keyword, rest.trim()))
}

/// A name runs to the end of its line, as in 3ds Max's `Material #25`.
pub(super) fn material_name(rest: &str) -> &str {
    if rest.is_empty() { DEFAULT_MATERIAL } else { rest }
}

/// The indices of a corner's position, UV and normal. Those that it lacks are empty.
fn fields(corner: &str) -> [&str; 3] {
    let mut fields = corner.split(['/']);
    let [position, uv, normal] = [(); 3].map(|()| fields.next().unwrap_or_default());
    // Some exporters write 0 for "none".
    let given = |index| if index == "0" { "" } else { index };
    [position, given(uv), given(normal)]
}

/// The number of a face's corners, and the attributes that all of them have.
fn survey<'a>(corners: impl Iterator<Item = &'a str>) -> (usize, Attributes) {
    corners.map(fields).fold((0, [true; 2]), |(count, [uvs, normals]), [_, uv, normal]| {
        (count + 1, [uvs && !uv.is_empty(), normals && !normal.is_empty()])
    })
}

/// A corner with no attributes but the shared ones.
fn reduce(corner: &str, shared: Attributes) -> Cow<'_, str> {
    if shared == [true; 2] {
        return corner.into();
    }
    match (fields(corner), shared) {
        ([position, uv, _], [true, _]) => corner[..position.len() + 1 + uv.len()].into(),
        ([position, _, normal], [_, true]) => format!("{position}//{normal}").into(),
        ([position, ..], _) => position.into(),
    }
}

//! Whether the UVs of a paint region give each of its points a texel of its own.

use super::paint::Region;
use crate::Vector;
use crate::geometry::atlas::{self, Texels};
use crate::geometry::{Face, Mesh};
use crate::imaging::{Grid, Size};

/// The texture size at which overlap is measured.
const SURVEY: Size = Size::square(1024);
/// The share of the paint region that may lack UVs or share them: slivers, which real meshes have.
const TOLERATED: f32 = 0.05;
/// Smaller shares are not worth a word.
const NEGLIGIBLE: f32 = 0.0005;

pub(crate) enum Verdict {
    /// The UVs will do. The lines tell the user of the faults that were tolerated.
    Usable(Vec<String>),
    /// They will not, for a reason that completes "the paint region ...".
    Unusable(String),
}

pub(crate) fn judge(mesh: &Mesh, region: &Region) -> Verdict {
    if region.painted(mesh).any(|face| atlas::repeats(mesh.uvs(face))) {
        return Verdict::Unusable("has UVs that repeat the texture across a face".into());
    }
    let surface = |test: &dyn Fn(&Face) -> bool| -> f64 {
        region.painted(mesh).filter(|face| test(face)).map(|face| mesh.area(face)).sum()
    };
    let share_of_surface = |test: &dyn Fn(&Face) -> bool| (surface(test) / surface(&|_| true)) as f32;
    let unmapped = share_of_surface(&|face| atlas::area(mesh.uvs(face)) == 0.0);
    if unmapped > TOLERATED {
        return Verdict::Unusable(format!("has no UVs on {:.0} % of its surface", 100.0 * unmapped));
    }
    let uses = count_uses(mesh, region);
    let used_by = |faces: i32| uses.cells().iter().filter(|&&count| count >= faces).count();
    let overlap = used_by(2) as f32 / used_by(1).max(1) as f32;
    if overlap > TOLERATED {
        return Verdict::Unusable(format!("has overlapping UVs on {:.0} % of its texels", 100.0 * overlap));
    }

    let mut lines = Vec::new();
    if unmapped > NEGLIGIBLE {
        lines.push(format!("{:.1} % of the painted surface has no UVs, and takes no pattern", 100.0 * unmapped));
    }
    if overlap > NEGLIGIBLE {
        let centre = |face: &Face| SURVEY.nearest(atlas::blend(mesh.uvs(face), Vector::repeat(1.0 / 3.0)));
        lines.push(format!(
            "the mesh's own UVs are kept, although {:.1} % of the painted texels serve several places \
             ({:.1} % of the surface)",
            100.0 * overlap,
            100.0 * share_of_surface(&|face| uses.cells()[centre(face)] > 1)
        ));
    }
    Verdict::Usable(lines)
}

/// How many faces cover each texel that the mask allows.
///
/// Only the ends of a face's rows are marked, since each of a million faces may span the whole texture.
fn count_uses(mesh: &Mesh, region: &Region) -> Grid<i32> {
    let mut steps = Grid::filled(Size { width: 2 * SURVEY.width + 1, ..SURVEY }, 0);
    for face in region.painted(mesh) {
        atlas::for_each_row(mesh.uvs(face), SURVEY, Texels::Centred, |_, row, columns| {
            steps[(columns.start, row % SURVEY.height)] += 1;
            steps[(columns.end, row % SURVEY.height)] -= 1;
        });
    }
    let (allowed, mut uses) = (region.allowed(SURVEY), Grid::filled(SURVEY, 0));
    for row in 0..SURVEY.height {
        let mut count = 0;
        for column in 0..2 * SURVEY.width {
            count += steps[(column, row)];
            let texel = (column % SURVEY.width, row);
            uses[texel] += count * i32::from(allowed[texel]);
        }
    }
    uses
}

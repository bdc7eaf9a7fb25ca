//! Where faces lie in a texture.

use crate::raster::Triangle;
use crate::{Face, Mask, Mesh, Picture, Size, Uv};

/// How far paint spreads beyond the edge of a chart.
const BLEED_TEXELS: usize = 4;

/// Which texels belong to a face.
#[derive(Clone, Copy)]
pub(crate) enum Texels {
    /// Those whose centre it covers. Neighbouring faces share none.
    Centred,
    /// All that it touches.
    Touched,
}

fn uvs(mesh: &Mesh, face: &Face) -> [Uv; 3] {
    face.pick(&mesh.vertices).map(|vertex| vertex.uv)
}

/// The share of the texture that a face covers.
pub(crate) fn uv_area(mesh: &Mesh, face: &Face) -> f32 {
    let [a, b, c] = uvs(mesh, face);
    (b - a).perp(&(c - a)).abs() / 2.0
}

/// Whether a face is wider or taller than the texture, which then repeats on it.
pub(crate) fn repeats(mesh: &Mesh, face: &Face) -> bool {
    let [a, b, c] = uvs(mesh, face);
    (a.sup(&b).sup(&c) - a.inf(&b).inf(&c)).max() > 1.001
}

/// Calls `visit` with the index of each of a face's texels.
pub(crate) fn for_each_texel(mesh: &Mesh, face: &Face, size: Size, texels: Texels, mut visit: impl FnMut(usize)) {
    let [a, b, c] = uvs(mesh, face);
    // Textures repeat: a face that starts in the first tile ends in the second at the latest.
    let tile = a.inf(&b).inf(&c).map(f32::floor);
    let corners = [a, b, c].map(|uv| size.in_texels(uv - tile).push(1.0));
    let reach = match texels {
        Texels::Centred => 0.0,
        Texels::Touched => 0.5,
    };
    Triangle::scan(corners, size.times(2), reach, |_, row, columns| {
        columns.for_each(|column| visit(size.wrapped_index(column as i32, row as i32)));
    });
}

/// A mask at another size. A texel is set if any part of it was.
pub(crate) fn resize(mask: &Mask, size: Size) -> Mask {
    let sources = |at: usize, length: usize, source: usize| at * source / length..((at + 1) * source).div_ceil(length);
    Mask::from_fn(size, |x, y| {
        sources(y, size.height, mask.size().height)
            .any(|row| sources(x, size.width, mask.size().width).any(|column| mask[(column, row)]))
    })
}

/// Spreads the colours of the `painted` texels into the `unused` ones near them.
pub(crate) fn bleed(texture: &mut Picture, painted: &Mask, mut unused: Mask) {
    let size = texture.size();
    let mut frontier: Vec<usize> = (0..size.area()).filter(|&texel| painted.cells()[texel]).collect();
    for _ in 0..BLEED_TEXELS {
        for source in std::mem::take(&mut frontier) {
            let (x, y) = ((source % size.width) as i32, (source / size.width) as i32);
            for (right, down) in [(-1, 0), (1, 0), (0, -1), (0, 1)] {
                let texel = size.wrapped_index(x + right, y + down);
                if std::mem::take(&mut unused.cells_mut()[texel]) {
                    texture.cells_mut()[texel] = texture.cells()[source];
                    frontier.push(texel);
                }
            }
        }
    }
}

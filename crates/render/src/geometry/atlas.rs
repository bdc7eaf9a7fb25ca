//! Where triangles lie in a texture.

use std::ops::Range;

use super::scan::Triangle;
use crate::imaging::{Grid, Mask, Picture, Size};
use crate::{Uv, Vector};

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

/// The share of the texture that a triangle covers.
pub(crate) fn area([a, b, c]: [Uv; 3]) -> f32 {
    (b - a).perp(&(c - a)).abs() / 2.0
}

/// Whether a triangle is wider or taller than the texture, which then repeats on it.
pub(crate) fn repeats([a, b, c]: [Uv; 3]) -> bool {
    (a.sup(&b).sup(&c) - a.inf(&b).inf(&c)).max() > 1.001
}

/// The point of a triangle that has these weights of its corners.
#[inline]
pub(crate) fn blend(corners: [Uv; 3], weights: Vector) -> Uv {
    corners[0] + step(corners, weights)
}

/// The change in UV when the weights of the second and third corner grow by `weights`.
#[inline]
pub(crate) fn step([a, b, c]: [Uv; 3], weights: Vector) -> Uv {
    (b - a) * weights.y + (c - a) * weights.z
}

/// Calls `visit(triangle, row, columns)` for each row of a triangle's texels, in a block of 2x2 textures.
#[inline]
pub(crate) fn for_each_row(
    [a, b, c]: [Uv; 3],
    size: Size,
    texels: Texels,
    visit: impl FnMut(&Triangle, usize, Range<usize>),
) {
    // Textures repeat: a face that starts in the first tile ends in the second at the latest.
    let tile = a.inf(&b).inf(&c).map(f32::floor);
    let corners = [a, b, c].map(|uv| size.in_texels(uv - tile).push(1.0));
    let reach = match texels {
        Texels::Centred => 0.0,
        Texels::Touched => 0.5,
    };
    Triangle::scan(corners, size.times(2), reach, visit);
}

/// Calls `visit` with the index of each of a triangle's texels.
pub(crate) fn for_each_texel(corners: [Uv; 3], size: Size, texels: Texels, mut visit: impl FnMut(usize)) {
    for_each_row(corners, size, texels, |_, row, columns| {
        columns.for_each(|column| visit(size.wrapped_index(column as i32, row as i32)));
    });
}

/// Gives each texel that the numbered triangles touch `value(number, weights of the corners)`.
///
/// The value is that at the texel's centre, or on a chart's border that of a point close by.
pub(crate) fn fill<T>(
    texture: &mut Grid<T>,
    triangles: impl Iterator<Item = (usize, [Uv; 3])> + Clone,
    value: impl Fn(usize, Vector) -> T,
) {
    let size = texture.size();
    let mut is_filled = vec![false; size.area()];
    for texels in [Texels::Centred, Texels::Touched] {
        for (number, corners) in triangles.clone() {
            for_each_row(corners, size, texels, |triangle, row, columns| {
                for column in columns {
                    let texel = size.wrapped_index(column as i32, row as i32);
                    if !std::mem::replace(&mut is_filled[texel], true) {
                        let weights = triangle.barycentrics(column, row).map(|weight| weight.max(0.0));
                        texture.cells_mut()[texel] = value(number, weights / weights.sum());
                    }
                }
            });
        }
    }
}

/// The cells of the block that stands for cell (x, y) of a grid that is `factor` times coarser.
pub(crate) fn block(x: usize, y: usize, factor: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..factor * factor).map(move |cell| (x * factor + cell % factor, y * factor + cell / factor))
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

//! Rectangles of pixels or texels in ordinary memory.

use std::ops::{Index, IndexMut};

use candle_core::{Device, Tensor};

use super::affine;
use crate::{Error, Result, Uv};

/// The longest side of a texture or a rendered image.
pub const MAX_SIDE: usize = 8192;

/// The extent of an image in pixels, or of a texture in texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

/// A single length stands for a square.
impl From<usize> for Size {
    fn from(side: usize) -> Self {
        Self::square(side)
    }
}

impl Size {
    /// As many rows as columns.
    pub const fn square(side: usize) -> Self {
        Self { width: side, height: side }
    }

    /// The size of a (height, width, 3) tensor.
    pub fn of(image: &Tensor) -> Result<Self> {
        match *image.dims() {
            [height, width, 3] => Ok(Self { width, height }),
            ref dims => Err(Error::Argument(format!("an image must be shaped (height, width, 3), not {dims:?}"))),
        }
    }

    /// The number of cells.
    pub const fn area(self) -> usize {
        self.width * self.height
    }

    /// The largest size of this shape that fits inside `frame`, to the nearest cell.
    pub fn fitted_into(self, frame: Self) -> Self {
        let scale = (frame.width as f64 / self.width as f64).min(frame.height as f64 / self.height as f64);
        let scaled = |side: usize| ((side as f64 * scale).round() as usize).max(1);
        Self { width: scaled(self.width), height: scaled(self.height) }
    }

    pub(crate) const fn times(self, factor: usize) -> Self {
        Self { width: self.width * factor, height: self.height * factor }
    }

    /// Refuses a side of 0 or above [`MAX_SIDE`], calling the thing measured `what`.
    pub fn check(self, what: &str) -> Result<()> {
        let Self { width, height } = self;
        if width.min(height) == 0 || width.max(height) > MAX_SIDE {
            return Err(Error::Argument(format!(
                "{what} is {width}x{height}, but each side must be from 1 to {MAX_SIDE}"
            )));
        }
        Ok(())
    }

    /// A UV coordinate, or a step in UV, in texels.
    #[inline]
    pub(crate) fn in_texels(self, uv: Uv) -> Uv {
        Uv::new(uv.x * self.width as f32, uv.y * self.height as f32)
    }

    /// The row-major index of a texel in a repeating texture.
    #[inline]
    pub(crate) fn wrapped_index(self, x: i32, y: i32) -> usize {
        wrap(y, self.height) * self.width + wrap(x, self.width)
    }

    /// The index of the texel that holds `uv`.
    #[inline]
    pub fn nearest(self, uv: Uv) -> usize {
        let at = self.in_texels(uv);
        self.wrapped_index(floor(at.x), floor(at.y))
    }

    /// The indices and weights of the four texels around `uv`.
    #[inline(always)]
    pub(crate) fn bilinear(self, uv: Uv) -> [(usize, f32); 4] {
        let at = self.in_texels(uv).add_scalar(-0.5);
        let (left, top) = (floor(at.x), floor(at.y));
        self.around(left, top, bilinear_weights(at.x - left as f32, at.y - top as f32, 1.0))
    }

    /// The indices of a texel and of those to its right, below it, and both, each with its weight.
    #[inline(always)]
    pub(crate) fn around(self, left: i32, top: i32, weights: [f32; 4]) -> [(usize, f32); 4] {
        let and_next = |first: i32, length: usize| match first as u32 as usize {
            inside if inside + 1 < length => (inside, inside + 1),
            _ => (wrap(first, length), wrap(first.saturating_add(1), length)),
        };
        let ((left, right), (top, bottom)) = (and_next(left, self.width), and_next(top, self.height));
        [
            (top * self.width + left, weights[0]),
            (top * self.width + right, weights[1]),
            (bottom * self.width + left, weights[2]),
            (bottom * self.width + right, weights[3]),
        ]
    }
}

/// How a square's texels divide `share`, for a point that lies `across` and `down` of the way between their centres.
#[inline(always)]
pub(crate) fn bilinear_weights(across: f32, down: f32, share: f32) -> [f32; 4] {
    let (upper, lower) = ((1.0 - down) * share, down * share);
    [(1.0 - across) * upper, across * upper, (1.0 - across) * lower, across * lower]
}

/// `at` modulo `length`, without a division in the usual case.
#[inline]
pub(crate) fn wrap(at: i32, length: usize) -> usize {
    match usize::try_from(at) {
        Ok(inside) if inside < length => inside,
        _ => at.rem_euclid(length as i32) as usize,
    }
}

/// `f32::floor` is a library call on baseline x86-64, and this runs several times a sample.
#[inline]
pub(crate) fn floor(value: f32) -> i32 {
    let truncated = value as i32;
    truncated.saturating_sub(i32::from(value < truncated as f32))
}

/// Whole pixels: the columns `left..right` of the rows `top..bottom`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelRect {
    /// The first column.
    pub left: usize,
    /// The first row.
    pub top: usize,
    /// One past the last column.
    pub right: usize,
    /// One past the last row.
    pub bottom: usize,
}

impl PixelRect {
    /// The smallest rectangle around (column, row) cells, if there are any.
    pub fn around(cells: impl Iterator<Item = (usize, usize)>) -> Option<Self> {
        cells.map(|(x, y)| Self { left: x, top: y, right: x + 1, bottom: y + 1 }).reduce(|a, b| Self {
            left: a.left.min(b.left),
            top: a.top.min(b.top),
            right: a.right.max(b.right),
            bottom: a.bottom.max(b.bottom),
        })
    }

    /// The rectangle's width and height.
    pub fn size(self) -> Size {
        Size { width: self.right - self.left, height: self.bottom - self.top }
    }
}

/// A rectangle of values, stored row by row from the top and indexed by (column, row).
#[derive(Clone, Debug, PartialEq)]
pub struct Grid<T> {
    size: Size,
    cells: Vec<T>,
}

/// An RGB image that needs no gradient, with values in [0, 1].
pub type Picture = Grid<[f32; 3]>;
/// A set of texels, such as the paper's trainable region K.
pub type Mask = Grid<bool>;

impl<T: Clone> Grid<T> {
    /// The same value everywhere.
    pub fn filled(size: Size, value: T) -> Self {
        Self { size, cells: vec![value; size.area()] }
    }

    /// Lets `draw(y, values)` fill each row, which starts as `blank`. Unlike filling and then drawing, it
    /// passes over the memory once.
    pub fn from_rows(size: Size, blank: T, mut draw: impl FnMut(usize, &mut [T])) -> Self {
        let mut cells = Vec::with_capacity(size.area());
        for y in 0..size.height {
            cells.resize((y + 1) * size.width, blank.clone());
            draw(y, &mut cells[y * size.width..]);
        }
        Self { size, cells }
    }
}

impl<T> Grid<T> {
    /// The value of `cell(column, row)` everywhere.
    pub fn from_fn(size: Size, mut cell: impl FnMut(usize, usize) -> T) -> Self {
        let mut cells = Vec::with_capacity(size.area());
        for y in 0..size.height {
            cells.extend((0..size.width).map(|x| cell(x, y)));
        }
        Self { size, cells }
    }

    /// The width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// All values, row by row.
    pub fn cells(&self) -> &[T] {
        &self.cells
    }

    /// All values, row by row.
    pub fn cells_mut(&mut self) -> &mut [T] {
        &mut self.cells
    }

    /// The values of one row.
    #[inline]
    pub fn row(&self, y: usize) -> &[T] {
        &self.cells[y * self.size.width..][..self.size.width]
    }

    /// The values of one row.
    #[inline]
    pub fn row_mut(&mut self, y: usize) -> &mut [T] {
        &mut self.cells[y * self.size.width..][..self.size.width]
    }

    /// The smallest rectangle around the cells that pass a test, if there are any.
    pub fn rect_around(&self, test: impl Fn(&T) -> bool) -> Option<PixelRect> {
        let ends = |y: usize| {
            Some([self.row(y).iter().position(&test)?, self.row(y).iter().rposition(&test)?].map(|x| (x, y)))
        };
        PixelRect::around((0..self.size.height).filter_map(ends).flatten())
    }

    /// The first values of `cells`, which has at least as many as the grid.
    pub(crate) fn from_cells(size: Size, mut cells: Vec<T>) -> Self {
        cells.truncate(size.area());
        Self { size, cells }
    }

    /// Refuses another size than the picture's, calling this grid `what`.
    pub(crate) fn check_fits(&self, picture: &Picture, what: &str) -> Result<()> {
        if self.size != picture.size {
            return Err(Error::Argument(format!("{what} has {:?}, but the picture has {:?}", self.size, picture.size)));
        }
        Ok(())
    }

    pub(crate) fn into_cells(self) -> Vec<T> {
        self.cells
    }
}

impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    #[inline]
    fn index(&self, (x, y): (usize, usize)) -> &T {
        &self.cells[y * self.size.width + x]
    }
}

impl<T> IndexMut<(usize, usize)> for Grid<T> {
    #[inline]
    fn index_mut(&mut self, (x, y): (usize, usize)) -> &mut T {
        &mut self.cells[y * self.size.width + x]
    }
}

impl Picture {
    /// Copies a (height, width, 3) tensor.
    pub fn from_tensor(image: &Tensor) -> Result<Self> {
        Ok(Self { size: Size::of(image)?, cells: affine::with_colours(image, <[_]>::to_vec)? })
    }

    /// The picture as a (height, width, 3) tensor on the CPU.
    pub fn into_tensor(self) -> Result<Tensor> {
        let shape = (self.size.height, self.size.width, 3);
        Ok(Tensor::from_vec(self.cells.into_flattened(), shape, &Device::Cpu)?)
    }
}

impl Mask {
    /// The mask as a (height, width) u8 tensor of zeros and ones on the CPU.
    pub fn to_tensor(&self) -> Result<Tensor> {
        let values = self.cells.iter().map(|&set| u8::from(set)).collect();
        Ok(Tensor::from_vec(values, (self.size.height, self.size.width), &Device::Cpu)?)
    }
}

//! Rectangles of pixels or texels in ordinary memory.

use std::ops::{Index, IndexMut};

use candle_core::{DType, Device, Tensor};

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
        let around = |at: f32, length: usize| {
            let first = floor(at);
            let before = wrap(first, length);
            (before, if before + 1 == length { 0 } else { before + 1 }, at - first as f32)
        };
        let at = self.in_texels(uv);
        let (left, right, across) = around(at.x - 0.5, self.width);
        let (top, bottom, down) = around(at.y - 0.5, self.height);
        [
            (top * self.width + left, (1.0 - across) * (1.0 - down)),
            (top * self.width + right, across * (1.0 - down)),
            (bottom * self.width + left, (1.0 - across) * down),
            (bottom * self.width + right, across * down),
        ]
    }
}

/// `at` modulo `length`, without a division in the usual case.
#[inline]
fn wrap(at: i32, length: usize) -> usize {
    match usize::try_from(at) {
        Ok(inside) if inside < length => inside,
        _ => at.rem_euclid(length as i32) as usize,
    }
}

/// `f32::floor` is a library call on baseline x86-64, and this runs several times a sample.
#[inline]
fn floor(value: f32) -> i32 {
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
        let size = Size::of(image)?;
        let values = image.to_dtype(DType::F32)?.flatten_all()?.to_vec1::<f32>()?;
        Ok(Self { size, cells: values.as_chunks().0.to_vec() })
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

use std::ops::Range;

/// A rectangle of pixels: rows `top..bottom` and columns `left..right`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    top: usize,
    bottom: usize,
    left: usize,
    right: usize,
}

impl Region {
    /// No pixel at all.
    pub const EMPTY: Self = Self { top: 0, bottom: 0, left: 0, right: 0 };

    /// Every pixel, whatever the size.
    pub const ALL: Self = Self { top: 0, bottom: usize::MAX, left: 0, right: usize::MAX };

    /// The pixels in these rows and columns.
    pub fn new(rows: Range<usize>, columns: Range<usize>) -> Self {
        if rows.is_empty() || columns.is_empty() {
            return Self::EMPTY;
        }
        Self { top: rows.start, bottom: rows.end, left: columns.start, right: columns.end }
    }

    /// The rows covered.
    pub fn rows(self) -> Range<usize> {
        self.top..self.bottom
    }

    /// The columns covered.
    pub fn columns(self) -> Range<usize> {
        self.left..self.right
    }

    /// Whether it covers no pixel.
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// The pixels in both.
    pub fn intersect(self, other: Self) -> Self {
        Self::new(
            self.top.max(other.top)..self.bottom.min(other.bottom),
            self.left.max(other.left)..self.right.min(other.right),
        )
    }

    /// The smallest rectangle around both.
    pub fn union(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(
                self.top.min(other.top)..self.bottom.max(other.bottom),
                self.left.min(other.left)..self.right.max(other.right),
            ),
        }
    }

    pub(crate) fn width(self) -> usize {
        self.right - self.left
    }

    pub(crate) fn area(self) -> usize {
        self.rows().len() * self.width()
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.intersect(other) == other
    }

    /// The rectangles that are left when `inner`, which lies within it, is taken out.
    pub(crate) fn without(self, inner: Self) -> Vec<Self> {
        let Self { top, bottom, left, right } =
            if inner.is_empty() { Self { bottom: self.top, ..self } } else { inner };
        let parts = [
            Self::new(self.top..top, self.columns()),
            Self::new(top..bottom, self.left..left),
            Self::new(top..bottom, right..self.right),
            Self::new(bottom..self.bottom, self.columns()),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect()
    }

    /// Maps the rows (axis 0) and the columns (axis 1) independently.
    pub(crate) fn map(self, along: impl Fn(usize, Range<usize>) -> Range<usize>) -> Self {
        if self.is_empty() {
            return self;
        }
        Self::new(along(0, self.rows()), along(1, self.columns()))
    }

    /// Moved down and to the right, less what falls above or left of the grid.
    pub(crate) fn moved(self, by: [isize; 2]) -> Self {
        self.map(|axis, range| range.start.saturating_add_signed(by[axis])..range.end.saturating_add_signed(by[axis]))
    }

    /// The row and column of the pixel at `index`, counting row by row.
    pub(crate) fn pixel(self, index: usize) -> (usize, usize) {
        (self.top + index / self.width(), self.left + index % self.width())
    }

    /// The inverse of [`Self::pixel`].
    pub(crate) fn index(self, row: usize, column: usize) -> usize {
        (row - self.top) * self.width() + column - self.left
    }
}

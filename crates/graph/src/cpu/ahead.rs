//! Memory that is fetched while a kernel computes, so that what follows the kernel does not wait for it.

/// Bytes that will soon be used. They are only ever prefetched, so they need not exist.
#[derive(Clone, Copy, Default)]
pub(super) struct Ahead {
    pub address: usize,
    pub bytes: usize,
}

impl Ahead {
    pub fn of<T>(values: &[T]) -> Self {
        Self { address: values.as_ptr().addr(), bytes: size_of_val(values) }
    }

    /// As many bytes again, after these.
    #[inline(always)]
    pub fn next(self) -> Self {
        Self { address: self.address + self.bytes, ..self }
    }

    /// One of `count` equal shares.
    #[inline(always)]
    pub fn share(self, index: usize, count: usize) -> Self {
        let bytes = self.bytes.div_ceil(count);
        Self { address: self.address + index * bytes, bytes }
    }
}

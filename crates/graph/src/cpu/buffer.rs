//! Recycled memory: fresh pages cost more than many a layer's arithmetic.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Floats in a cache line. Buffers start on one, so that no vector straddles two.
pub(super) const LINE: usize = 16;
/// A spare buffer serves requests down to this fraction of its size.
const SLACK: usize = 2;

/// The spare buffers, the most recently used last.
#[derive(Clone, Default)]
pub(super) struct Pool(Arc<Mutex<Vec<Vec<f32>>>>);

/// Floats with arbitrary contents, which return to their pool when dropped.
pub(super) struct Buffer {
    storage: Vec<f32>,
    start: usize,
    len: usize,
    pool: Option<Pool>,
}

impl Pool {
    pub fn take(&self, len: usize) -> Buffer {
        if len == 0 {
            return Buffer { storage: Vec::new(), start: 0, len, pool: None };
        }
        let needed = len + LINE;
        let storage = self.spare(needed).unwrap_or_else(|| vec![0.0; needed]);
        let start = storage.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        Buffer { storage, start, len, pool: Some(self.clone()) }
    }

    fn spare(&self, needed: usize) -> Option<Vec<f32>> {
        let mut spares = self.lock();
        if let Some(fit) = spares.iter().rposition(|spare| (needed..=needed * SLACK).contains(&spare.len())) {
            return Some(spares.remove(fit));
        }
        // Windows differ from view to view. A new buffer replaces one that was nearly large enough,
        // so that the pool does not collect every size.
        if let Some(outgrown) = spares.iter().position(|spare| (needed / SLACK..needed).contains(&spare.len())) {
            spares.remove(outgrown);
        }
        None
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Vec<f32>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Buffer {
    /// Fresh memory, for what is kept long.
    pub fn zeros(len: usize) -> Self {
        Pool::default().take(len)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            pool.lock().push(std::mem::take(&mut self.storage));
        }
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.storage[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..][..self.len]
    }
}

impl AsRef<[f32]> for Buffer {
    fn as_ref(&self) -> &[f32] {
        self
    }
}

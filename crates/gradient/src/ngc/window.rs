//! The search for a narrow radius: every column within it is tried, for many texels at once.
//!
//! A key holds a squared distance above a column's place in the window, so the least key names the nearest sample, and
//! of equally near ones the leftmost.

use super::grid::RowSearch;

/// The bits of a key that hold the place.
const PLACE_BITS: u32 = 6;
/// The widest reach whose places fit those bits, and whose square fits the others.
const MAX_REACH: usize = 31;
/// Texels that are searched together.
const RUN: usize = 32;

pub(super) struct Window {
    reach: usize,
    /// The greatest key of a sample within the radius.
    limit: u16,
    /// The key of each column's nearest sample for the texel in that column, with `reach` empty columns before them
    /// and enough after them for the last run.
    keys: Vec<u16>,
}

impl Window {
    /// For rows of this width, or `None` if the radius is too wide.
    pub(super) fn new(squared_radius: u64, width: usize) -> Option<Self> {
        (squared_radius <= MAX_REACH.pow(2) as u64).then(|| {
            let (reach, limit) = (squared_radius.isqrt() as usize, ((squared_radius as u16 + 1) << PLACE_BITS) - 1);
            Self { reach, limit, keys: vec![u16::MAX; width.next_multiple_of(RUN) + 2 * reach] }
        })
    }
}

impl RowSearch for Window {
    #[inline(always)]
    fn search(&mut self, rows_away: &[i32], mut found: impl FnMut(usize, usize)) {
        let (reach, limit) = (self.reach, self.limit);
        for (key, rows_away) in self.keys[reach..].iter_mut().zip(rows_away) {
            let rows = rows_away.unsigned_abs().min(MAX_REACH as u32 + 1) as u16;
            *key = (rows * rows).min(u16::MAX >> PLACE_BITS) << PLACE_BITS;
        }
        for start in (0..rows_away.len()).step_by(RUN) {
            let mut least = [u16::MAX; RUN];
            for (place, keys) in self.keys[start..][..RUN + 2 * reach].array_windows::<RUN>().enumerate() {
                let sideways = (place.abs_diff(reach).pow(2) << PLACE_BITS | place) as u16;
                for (least, key) in least.iter_mut().zip(keys) {
                    *least = key.saturating_add(sideways).min(*least);
                }
            }
            if least.iter().fold(u16::MAX, |a, &b| a.min(b)) > limit {
                continue;
            }
            for (column, &key) in (start..rows_away.len()).zip(&least) {
                if key <= limit {
                    found(column, column + usize::from(key % (1 << PLACE_BITS)) - reach);
                }
            }
        }
    }
}

//! The order in which views visit a split's photos, with no list to shuffle or keep.

use rand::Rng;

use crate::view_id::{Split, ViewId};

/// The photo that a view shows, or `None` if there are none. Each pass of `photos` views shows each once.
///
/// Steps of the golden ratio spread any run of views over the whole list, where neighbours are often frames
/// of one video. Each pass of training starts at a random place. Evaluation sees the same photos for any seed.
pub(crate) fn photo_index(id: ViewId, photos: usize) -> Option<usize> {
    let pass = id.index.checked_div(photos)?;
    let start = if id.split == Split::Train { ViewId { index: pass, ..id }.rng().random_range(0..photos) } else { 0 };
    let step = ((photos as f64 * 0.618) as usize..).find(|&step| share_no_factor(step, photos))?;
    Some((start + id.index % photos * step) % photos)
}

/// The same, if an earlier pass has shown it.
pub(crate) fn repeated_photo(id: ViewId, photos: usize) -> Option<usize> {
    photo_index(id, photos).filter(|_| id.index >= photos)
}

fn share_no_factor(a: usize, b: usize) -> bool {
    if b == 0 { a == 1 } else { share_no_factor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(seed: u64, split: Split, views: std::ops::Range<usize>, photos: usize) -> Vec<usize> {
        views.map(|index| photo_index(ViewId { seed, split, index }, photos).unwrap()).collect()
    }

    #[test]
    fn each_pass_shows_each_photo_once() {
        for photos in 1..70 {
            for (split, pass) in [(Split::Train, 0), (Split::Train, 3), (Split::Test, 0)] {
                let mut seen = order(1, split, pass * photos..(pass + 1) * photos, photos);
                seen.sort_unstable();
                assert_eq!(seen, Vec::from_iter(0..photos));
            }
        }
        assert_eq!(photo_index(ViewId { seed: 0, split: Split::Test, index: 0 }, 0), None);
    }

    #[test]
    fn a_short_evaluation_is_spread_out_and_the_same_for_any_seed() {
        let seen = order(0, Split::Test, 0..20, 10_000);
        assert!((0..10).all(|tenth| seen.iter().any(|photo| photo / 1000 == tenth)), "{seen:?}");
        assert_eq!(seen, order(1, Split::Test, 0..20, 10_000));
        assert_ne!(order(0, Split::Train, 0..20, 10_000), order(1, Split::Train, 0..20, 10_000));
    }
}

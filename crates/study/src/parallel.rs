//! Working on several views at once without holding more than the threads, or a device, can use.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

/// The groups of views that are under way at once for a device: it works on one while the threads
/// prepare or finish the other.
const GROUPS_AT_ONCE: usize = 2;

/// Maps the views `0..count` in groups of neighbours, for a detector with this
/// [`batch_size`](camouflage_detect::Detector::batch_size). With none, each view is a group.
/// Returns the results in order, or the earliest group's error. The groups do not depend on the threads.
pub(crate) fn map_groups<T: Send, E: Send>(
    count: usize,
    batch_size: Option<usize>,
    work: impl Fn(Range<usize>) -> Result<Vec<T>, E> + Sync,
) -> Result<Vec<T>, E> {
    let (size, at_once) = match batch_size {
        Some(size) => (size.min(count.div_ceil(GROUPS_AT_ONCE)).max(1), GROUPS_AT_ONCE),
        None => (1, usize::MAX),
    };
    let groups = in_turn(count.div_ceil(size), at_once, |group| work(group * size..count.min((group + 1) * size)))?;
    Ok(groups.into_iter().flatten().collect())
}

/// Maps `0..count` on up to `threads` of rayon's threads.
///
/// A parallel iterator would not do: a thread that waits inside one view's detector would steal
/// another whole view, and keep the activations of both. Here each thread gets one job, which takes
/// items in turn, so only parts of views can be stolen, as they are once the items run out.
fn in_turn<T: Send, E: Send>(
    count: usize,
    threads: usize,
    work: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let next = AtomicUsize::new(0);
    let by_thread = rayon::broadcast(|thread| {
        let mut results = Vec::new();
        while thread.index() < threads
            && let index = next.fetch_add(1, Ordering::Relaxed)
            && index < count
        {
            let result = work(index);
            if result.is_err() {
                next.store(count, Ordering::Relaxed);
            }
            results.push((index, result));
        }
        results
    });
    let mut results: Vec<_> = by_thread.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Maps a group's items in parallel. Returns the results in order, or the earliest item's error.
pub(crate) fn map_all<I: IntoParallelIterator, T: Send, E: Send>(
    items: I,
    work: impl Fn(I::Item) -> Result<T, E> + Send + Sync,
) -> Result<Vec<T>, E> {
    items.into_par_iter().map(work).collect::<Vec<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::hint::black_box;

    use super::*;

    fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
    }

    #[test]
    fn results_keep_their_order_and_no_thread_holds_two_items() {
        thread_local!(static BUSY: Cell<bool> = const { Cell::new(false) });
        let work = |index| {
            assert!(!BUSY.replace(true));
            (0..64).into_par_iter().for_each(|_| black_box(std::thread::yield_now)());
            BUSY.set(false);
            Ok::<_, ()>(index)
        };
        assert_eq!(on_threads(4, || in_turn(30, usize::MAX, work)), Ok((0..30).collect()));
    }

    #[test]
    fn a_device_gets_two_groups_at_once_whatever_the_threads() {
        let under_way = AtomicUsize::new(0);
        let work = |group: Range<usize>| {
            assert!(under_way.fetch_add(1, Ordering::SeqCst) < 2);
            (0..64).for_each(|_| std::thread::yield_now());
            under_way.fetch_sub(1, Ordering::SeqCst);
            Ok::<_, ()>(vec![group])
        };
        for threads in [1, 6] {
            let groups = |count, size| on_threads(threads, || map_groups(count, Some(size), work)).unwrap();
            assert_eq!(groups(14, 4), [0..4, 4..8, 8..12, 12..14]);
            assert_eq!(groups(5, 16), [0..3, 3..5]);
            assert!(groups(0, 4).is_empty());
        }
    }

    #[test]
    fn an_error_stops_the_work() {
        let started = AtomicUsize::new(0);
        let work = |index| {
            started.fetch_add(1, Ordering::Relaxed);
            if index < 5 { Ok(()) } else { Err(index) }
        };
        assert_eq!(on_threads(3, || in_turn(1000, usize::MAX, work)), Err(5));
        assert!(started.into_inner() <= 5 + 3);
    }
}

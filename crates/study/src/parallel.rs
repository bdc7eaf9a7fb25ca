//! Working on several views at once without holding more than one for each thread.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Maps `0..count` on rayon's threads. Returns the results in order, or the earliest item's error.
///
/// A parallel iterator would not do: a thread that waits inside one view's detector would steal
/// another whole view, and keep the activations of both. Here each thread gets one job, which takes
/// items in turn, so only parts of views can be stolen, as they are once the items run out.
pub(crate) fn map_views<T: Send, E: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let next = AtomicUsize::new(0);
    let by_thread = rayon::broadcast(|_| {
        let mut results = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                return results;
            }
            let result = work(index);
            if result.is_err() {
                next.store(count, Ordering::Relaxed);
            }
            results.push((index, result));
        }
    });
    let mut results: Vec<_> = by_thread.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::hint::black_box;

    use rayon::prelude::*;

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
        assert_eq!(on_threads(4, || map_views(30, work)), Ok((0..30).collect()));
    }

    #[test]
    fn an_error_stops_the_work() {
        let started = AtomicUsize::new(0);
        let work = |index| {
            started.fetch_add(1, Ordering::Relaxed);
            if index < 5 { Ok(()) } else { Err(index) }
        };
        assert_eq!(on_threads(3, || map_views(1000, work)), Err(5));
        assert!(started.into_inner() <= 5 + 3);
    }
}

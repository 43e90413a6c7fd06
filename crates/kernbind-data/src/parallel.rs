//! Sharing work among the cores.
//!
//! The threads end with each call. A pool would not survive the `fork` of a Python worker.

use std::sync::{Mutex, PoisonError};
use std::thread;

/// What `work` makes of each item, in the items' order.
pub(crate) fn map<Item, Output: Send>(
    items: impl ExactSizeIterator<Item = Item> + Send,
    work: impl Fn(Item) -> Output + Sync,
) -> Vec<Output> {
    if items.len() <= 1 {
        return items.map(work).collect();
    }
    let threads = thread::available_parallelism()
        .map_or(1, usize::from)
        .min(items.len());
    let queue = Mutex::new(items.enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || {
        let done = std::iter::from_fn(next).map(|(index, item)| (index, work(item)));
        done.collect::<Vec<_>>()
    };
    let mut outputs = thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let others: Vec<_> = (1..threads)
            .flat_map(|_| thread::Builder::new().spawn_scoped(scope, drain))
            .collect();
        let mut outputs = drain();
        for other in others {
            outputs.extend(
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        outputs
    });
    outputs.sort_unstable_by_key(|&(index, _)| index);
    outputs.into_iter().map(|(_, output)| output).collect()
}

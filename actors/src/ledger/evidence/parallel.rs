//! Works on several threads, and hands the results over in order.

use std::num::NonZero;
use std::sync::mpsc::sync_channel;
use std::thread;

use super::Flaw;

/// Each thread holds one result, so this bounds the memory.
const MAX_THREADS: usize = 3;

/// Gives `take` what `work` makes of each item, until either finds a flaw.
pub(super) fn in_order<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T, Flaw> + Sync,
    mut take: impl FnMut(T) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let work = &work;
    thread::scope(|scope| {
        let start = |first| {
            let (results, receiver) = sync_channel(0);
            let mut mine = items.iter().skip(first).step_by(threads);
            scope.spawn(move || mine.try_for_each(|item| results.send(work(item)).ok()));
            receiver
        };
        let receivers: Vec<_> = (0..threads).map(start).collect();
        let mut in_turn = receivers.iter().cycle().take(items.len());
        in_turn.try_for_each(|receiver| take(receiver.recv().map_err(Flaw::new)??))
    })
}

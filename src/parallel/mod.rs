//! Parallel work whose results are used in order, in bounded memory.

mod cores;
mod spares;

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

pub use spares::Spares;

/// Runs `work` on every task, and `fold` on the results in the order of the tasks. An error from `fold` stops both.
///
/// Each thread has its own `L`, for buffers. A thread folds its own results, which are in its cache, and those of
/// others only when it would otherwise idle.
pub fn ordered<T: Send, L: Default, D: Send, E: Send>(
    tasks: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(&mut L, T) -> D + Sync,
    fold: impl FnMut(&mut L, D) -> Result<(), E> + Send,
) -> Result<(), E> {
    run(tasks, threads, usize::MAX, |_| usize::MAX, work, fold)
}

/// As [`ordered`], where results may be large. `bytes_in` tells how large, and fewer tasks are then under way at once.
pub fn ordered_by_size<T: Send, L: Default, D: Send, E: Send>(
    tasks: impl Iterator<Item = T> + Send,
    threads: usize,
    bytes_in: impl Fn(&D) -> usize + Sync,
    work: impl Fn(&mut L, T) -> D + Sync,
    fold: impl FnMut(&mut L, D) -> Result<(), E> + Send,
) -> Result<(), E> {
    const HELD_BYTES: usize = 32 << 20;
    const FEWEST: usize = 4;
    let room_after = |result: &D| (HELD_BYTES / bytes_in(result).max(1)).max(FEWEST);
    run(tasks, threads, FEWEST, room_after, work, fold)
}

/// `room` is how many tasks may be started and not yet folded, until the latest result says otherwise.
fn run<T: Send, L: Default, D: Send, E: Send>(
    tasks: impl Iterator<Item = T> + Send,
    threads: usize,
    room: usize,
    room_after: impl Fn(&D) -> usize + Sync,
    work: impl Fn(&mut L, T) -> D + Sync,
    fold: impl FnMut(&mut L, D) -> Result<(), E> + Send,
) -> Result<(), E> {
    let helpers = threads
        .min(tasks.size_hint().1.unwrap_or(usize::MAX))
        .saturating_sub(1);
    let queue = Queue {
        tasks,
        started: 0,
        folded: 0,
        room,
        waiting: 0,
        done: BTreeMap::new(),
        fold: Some(fold),
        outcome: None,
    };
    let (queue, progress) = (Mutex::new(queue), Condvar::new());
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let worker = || {
        let _unblock = OnDrop(|| {
            if thread::panicking() {
                lock().outcome.get_or_insert(Ok(()));
            }
            progress.notify_all();
        });
        let mut local = L::default();
        let me = thread::current().id();
        let mut queue = lock();
        let mut has_tasks = true;
        while queue.outcome.is_none() {
            let under_way = queue.started - queue.folded;
            let may_start = has_tasks && under_way < queue.room && under_way <= 3 * threads;
            if let Some((mut fold, result)) = queue.next_to_fold(|maker| maker == me || !may_start)
            {
                drop(queue);
                let folded = fold(&mut local, result);
                queue = lock();
                queue.folded += 1;
                match folded {
                    Ok(()) => queue.fold = Some(fold),
                    Err(error) => queue.outcome = Some(Err(error)),
                }
                if queue.waiting > 0 {
                    progress.notify_all();
                }
            } else if !has_tasks {
                return;
            } else if !may_start {
                queue.waiting += 1;
                queue = progress.wait(queue).unwrap_or_else(PoisonError::into_inner);
                queue.waiting -= 1;
            } else if let Some(task) = queue.tasks.next() {
                let index = queue.started;
                queue.started += 1;
                drop(queue);
                let result = work(&mut local, task);
                let room = room_after(&result);
                queue = lock();
                queue.room = room;
                queue.done.insert(index, (me, result));
            } else {
                has_tasks = false;
            }
        }
    };
    thread::scope(|scope| {
        let first_core = cores::current();
        for _ in 0..helpers {
            let help = move || {
                cores::leave(first_core);
                worker();
            };
            // Under a tight limit on threads or memory, the work is only slower.
            _ = thread::Builder::new().spawn_scoped(scope, help);
        }
        if helpers > 0 {
            // A helper that waits for this core has to run in order to leave it.
            thread::yield_now();
        }
        worker();
    });
    lock().outcome.take().unwrap_or(Ok(()))
}

/// The results of `work`, in the order of `items`.
pub fn map<T: Send, D: Send>(
    items: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> D + Sync,
) -> Vec<D> {
    // Many items are mostly small ones, for which the threads should not meet each time.
    let size = (items.len() / (4 * threads)).clamp(1, 64);
    let (groups, mut results) = (items.len().div_ceil(size), Vec::with_capacity(items.len()));
    let mut items = items.into_iter();
    let tasks = (0..groups).map(|_| items.by_ref().take(size).collect::<Vec<_>>());
    let work = |(): &mut (), group: Vec<T>| group.into_iter().map(&work).collect::<Vec<_>>();
    let Ok(()) = ordered(tasks, threads, work, |(), group| {
        results.extend(group);
        Ok::<_, std::convert::Infallible>(())
    });
    results
}

/// Gathers items in order until they weigh `enough`, so that threads do not meet for each small one.
pub fn in_groups<T>(
    mut items: impl Iterator<Item = T>,
    enough: u64,
    weight_of: impl Fn(&T) -> u64,
) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let (mut group, mut weight) = (Vec::new(), 0);
        for item in items.by_ref() {
            weight += weight_of(&item);
            group.push(item);
            if weight >= enough {
                break;
            }
        }
        (!group.is_empty()).then_some(group)
    })
}

/// Runs two different things at once, the first on this thread.
pub fn both<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let second = scope.spawn(second);
        let first = first();
        let second = second
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        (first, second)
    })
}

/// Drops something on a thread of its own. The system takes long to free a large file.
pub fn discard(garbage: impl Send + 'static) {
    _ = thread::Builder::new().spawn(move || drop(garbage));
}

struct Queue<I, D, F, E> {
    tasks: I,
    started: usize,
    folded: usize,
    room: usize,
    /// To wake threads costs a system call, even if there are none.
    waiting: usize,
    /// Each with the thread that made it.
    done: BTreeMap<usize, (ThreadId, D)>,
    /// Taken by the thread that is folding.
    fold: Option<F>,
    /// Set to stop early.
    outcome: Option<Result<(), E>>,
}

impl<I, D, F, E> Queue<I, D, F, E> {
    fn next_to_fold(&mut self, takes_from: impl Fn(ThreadId) -> bool) -> Option<(F, D)> {
        let next = self.done.first_entry()?;
        if *next.key() != self.folded || !takes_from(next.get().0) {
            return None;
        }
        Some((self.fold.take()?, next.remove().1))
    }
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn folds_in_order_and_stops_at_an_error() {
        let mut seen = Vec::new();
        let work = |(): &mut (), task: u64| {
            (0..task % 7).fold(task, |task, _| (std::thread::yield_now(), task).1)
        };
        let result = super::ordered(0..5000, 4, work, |(), task| {
            seen.push(task);
            if task == 999 { Err(task) } else { Ok(()) }
        });
        assert_eq!((result, seen), (Err(999), (0..1000).collect()));
    }

    #[test]
    fn few_large_results_are_held_however_many_threads_there_are() {
        use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
        let (held, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |(): &mut (), _| _ = most.fetch_max(held.fetch_add(1, SeqCst) + 1, SeqCst);
        let fold = |(): &mut (), ()| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            held.fetch_sub(1, SeqCst);
            Ok::<_, ()>(())
        };
        super::ordered_by_size(0..100, 16, |()| 4 << 20, work, fold).unwrap();
        assert!(most.into_inner() <= 8);
    }
}

//! Reads the parts of a stream in parallel, and hands the results back in log order.

use std::fmt;
use std::ops::Range;

use anyhow::Result;

use crate::parallel;
use crate::source::{Part, Reader, Stream};
use crate::spill::Budget;

/// How a scan uses the machine. None of it changes a result.
pub struct Settings {
    pub threads: usize,
    pub chunk_bytes: u64,
    pub spill: Budget,
    /// Called with how much is done, and the total.
    pub progress: Box<dyn Fn(u64, u64) + Send + Sync>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, Into::into),
            chunk_bytes: 2 << 20,
            spill: Budget {
                directory: std::env::temp_dir(),
                bytes: 48 << 20,
            },
            progress: Box::new(|_, _| ()),
        }
    }
}

/// Calls `extract` on parts in any order, and `fold` on its results in order. By then the part's
/// `bytes` are exactly those that were read. The larger `bytes_in` says that results are, the fewer are held.
///
/// A part in mid-segment starts at a guess, so that no thread waits for another to find the
/// boundary. If the part before it ends elsewhere, it is extracted again. So `extract` must read to
/// the end, and have no effect but its result.
pub fn walk<'s, L: Default, D: Send>(
    stream: Stream<'s>,
    settings: &Settings,
    bytes_in: impl Fn(&D) -> usize + Sync,
    extract: impl Fn(&mut L, &Part<'s>, &mut Reader<'_>) -> D + Sync,
    mut fold: impl FnMut(&mut L, &Part<'s>, D) -> Result<()> + Send,
) -> Result<()> {
    let read = |local: &mut L, part: &Part<'s>| -> (Range<u64>, D) {
        loop {
            let mut reader = part.reader();
            let start = reader.position();
            let digest = extract(local, part, &mut reader);
            if !reader.is_stale() {
                return (start..reader.position(), digest);
            }
        }
    };
    let read_task = |local: &mut L, task: Result<Vec<Part<'s>>>| -> Result<Vec<_>> {
        let read_part = |mut part: Part<'s>| {
            let result = read(local, &part);
            // Otherwise it would fall to the fold to undo the map.
            part.map = None;
            (result, part)
        };
        Ok(task?.into_iter().map(read_part).collect())
    };
    let mut done = 0;
    let mut next_position = 0;
    let total = stream.weight;
    let bytes_in_task = |task: &Result<Vec<Done<'s, D>>>| {
        let parts = task.iter().flatten();
        parts.map(|((_, digest), _)| bytes_in(digest)).sum()
    };
    let fold_task = |local: &mut L, task: Result<Vec<Done<'s, D>>>| {
        for ((mut covered, mut digest), mut part) in task? {
            done += part.weight;
            let is_misguessed = !part.starts_at_batch && covered.start != next_position;
            part.starts_at_batch = true;
            if is_misguessed {
                if next_position >= part.bytes.end {
                    continue;
                }
                part.bytes.start = next_position;
                (covered, digest) = read(local, &part);
            }
            next_position = covered.end;
            part.bytes = covered;
            fold(local, &part, digest)?;
        }
        (settings.progress)(done, total);
        Ok(())
    };
    let threads = settings.threads;
    parallel::ordered_by_size(stream.tasks, threads, bytes_in_task, read_task, fold_task)
}

/// The bytes that were read of a part and what came of them, and the part.
type Done<'s, D> = ((Range<u64>, D), Part<'s>);

/// The error with which a fold ends a walk early.
#[derive(Debug)]
pub struct Enough;

impl fmt::Display for Enough {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("enough was read")
    }
}

impl std::error::Error for Enough {}

pub fn unless_enough(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if error.is::<Enough>() => Ok(()),
        other => other,
    }
}

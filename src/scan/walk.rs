//! Reads segments in parallel chunks, and hands the results back in log order.

use std::ops::{ControlFlow, Range};

use anyhow::Result;

use crate::format::{Decompressor, Header, Record};
use crate::logdir::{Item, Reader, Segment};
use crate::parallel;
use crate::spill::Budget;

/// How a scan uses the machine. None of it changes a result.
pub struct Settings {
    pub threads: usize,
    pub chunk_bytes: u64,
    pub spill: Budget,
    /// Called with the bytes done and their total.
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

/// The batches of a segment that start in `bytes`. One starts at `bytes.start`.
pub struct Span<'s> {
    pub segment: &'s Segment,
    pub bytes: Range<u64>,
}

impl<'s> Span<'s> {
    pub fn whole(segment: &'s Segment) -> Self {
        Self {
            segment,
            bytes: 0..segment.size,
        }
    }
}

/// Calls `extract` on chunks in any order, and `fold` on its results in order; both get the index of the span.
///
/// A chunk in mid-segment starts at a guess, so that no thread waits for another to find the boundary. If the chunk before
/// it ends elsewhere, it is extracted again: `extract` must read to the end and have no effect but its result.
pub fn walk<L: Default, D: Send>(
    spans: &[Span<'_>],
    settings: &Settings,
    extract: impl Fn(&mut L, usize, &mut Reader<'_>) -> D + Sync,
    mut fold: impl FnMut(usize, D) -> Result<()> + Send,
) -> Result<()> {
    let read = |local: &mut L, span: usize, bytes: Range<u64>, is_guess: bool| loop {
        let mut reader = Reader::new(spans[span].segment, bytes.clone());
        if is_guess {
            reader.synchronize();
        }
        let start = reader.position();
        let digest = extract(local, span, &mut reader);
        if !reader.is_stale() {
            break (start..reader.position(), digest);
        }
    };
    let total = spans
        .iter()
        .map(|span| span.bytes.end.saturating_sub(span.bytes.start))
        .sum();
    let (mut done, mut expected) = (0, 0);
    let is_first = |span: usize, bytes: &Range<u64>| bytes.start == spans[span].bytes.start;
    parallel::ordered(
        tasks(spans, settings.chunk_bytes).into_iter(),
        settings.threads,
        |local, chunks| {
            let chunks = chunks.into_iter().map(|(span, bytes)| {
                (
                    read(local, span, bytes.clone(), !is_first(span, &bytes)),
                    span,
                    bytes,
                )
            });
            chunks.collect::<Vec<_>>()
        },
        |local, chunks| {
            for ((mut covered, mut digest), span, bytes) in chunks {
                done += bytes.end - bytes.start;
                if !is_first(span, &bytes) && covered.start != expected {
                    if expected >= bytes.end {
                        continue;
                    }
                    (covered, digest) = read(local, span, expected..bytes.end, false);
                }
                expected = covered.end;
                fold(span, digest)?;
            }
            (settings.progress)(done, total);
            Ok(())
        },
    )
}

/// Cuts large spans into chunks, and bundles small ones, so that threads meet about once for each `chunk_bytes`.
fn tasks(spans: &[Span<'_>], chunk_bytes: u64) -> Vec<Vec<(usize, Range<u64>)>> {
    const COST_OF_OPENING: u64 = 16 << 10;
    let (mut tasks, mut filled) = (Vec::<Vec<_>>::new(), u64::MAX);
    for (index, span) in spans.iter().enumerate() {
        for start in span.bytes.clone().step_by(chunk_bytes as usize) {
            if filled >= chunk_bytes / 4 {
                tasks.push(Vec::new());
                filled = 0;
            }
            let end = span.bytes.end.min(start + chunk_bytes);
            filled += end - start + COST_OF_OPENING;
            tasks
                .last_mut()
                .expect("one was just pushed")
                .push((index, start..end));
        }
    }
    tasks
}

/// Visits records on one thread, from a position in the first of `segments`, until `visit` breaks.
///
/// This is for looking things up. Damage is skipped, since the pass reports it.
pub fn read_records(
    segments: &[Segment],
    mut position: u64,
    mut visit: impl FnMut(&Header, &Record<'_>) -> ControlFlow<()>,
) {
    let mut decompressor = Decompressor::default();
    for segment in segments {
        let mut reader = Reader::new(segment, std::mem::take(&mut position)..segment.size);
        while let Some(item) = reader.read() {
            if let Item::Batch(_, batch) = item
                && let Ok(mut records) = batch.records(&mut decompressor)
                && records
                    .try_for_each(|record| visit(&batch.header, &record))
                    .is_break()
            {
                return;
            }
        }
    }
}

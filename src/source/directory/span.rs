//! Cuts segment files into parts.

use std::borrow::Cow;
use std::ops::Range;

use crate::source::{Part, Segment, Stream};

/// Opening a file takes about as long as reading this many bytes.
const COST_OF_OPENING: u64 = 16 << 10;

/// The batches of a segment that start in `bytes`. One starts at `bytes.start`.
pub struct Span<'s> {
    pub wanted: usize,
    pub segment_number: usize,
    pub segment: &'s Segment,
    pub bytes: Range<u64>,
}

/// Cuts large spans up and bundles small ones, so that threads meet about once per `part_bytes`.
pub fn stream_spans<'s>(spans: &[Span<'s>], part_bytes: u64) -> Stream<'s> {
    let mut tasks = Vec::new();
    let mut task = Vec::new();
    let mut filled = 0;
    let mut weight = 0;
    for span in spans {
        for start in span.bytes.clone().step_by(part_bytes as usize) {
            let end = span.bytes.end.min(start + part_bytes);
            task.push(Part {
                wanted: span.wanted,
                segment_number: span.segment_number,
                segment: Cow::Borrowed(span.segment),
                bytes: start..end,
                starts_at_batch: start == span.bytes.start,
                weight: end - start,
                failure: None,
            });
            weight += end - start;
            filled += end - start + COST_OF_OPENING;
            if filled >= part_bytes / 4 {
                tasks.push(std::mem::take(&mut task));
                filled = 0;
            }
        }
    }
    if !task.is_empty() {
        tasks.push(task);
    }
    Stream {
        tasks: Box::new(tasks.into_iter().map(Ok)),
        weight,
    }
}

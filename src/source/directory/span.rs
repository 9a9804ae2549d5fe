//! Cuts segment files into parts.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::parallel;
use crate::source::{Part, Segment, SharedMap, Stream};

/// Opening a file takes about as long as reading this many bytes.
const COST_OF_OPENING: u64 = 16 << 10;
/// More would save little time, and all that a map has touched counts as the process's memory.
const PARTS_IN_A_MAP: u64 = 4;

/// The batches of a segment that start in `bytes`. One starts at `bytes.start`.
pub struct Span<'s> {
    pub wanted: usize,
    pub segment_number: usize,
    pub segment: &'s Segment,
    pub bytes: Range<u64>,
}

impl<'s> Span<'s> {
    fn parts(&self, part_bytes: u64) -> impl Iterator<Item = Part<'s>> {
        cut(self.bytes.clone(), PARTS_IN_A_MAP * part_bytes).flat_map(move |neighbours| {
            // The last batch may reach into the next part.
            let mapped_end = self.segment.size.min(neighbours.end + part_bytes);
            let map = (neighbours.end - neighbours.start > part_bytes)
                .then(|| Arc::new(SharedMap::new(neighbours.start..mapped_end)));
            cut(neighbours, part_bytes).map(move |bytes| Part {
                wanted: self.wanted,
                segment_number: self.segment_number,
                segment: Cow::Borrowed(self.segment),
                starts_at_batch: bytes.start == self.bytes.start,
                weight: bytes.end - bytes.start,
                bytes,
                failure: None,
                map: map.clone(),
            })
        })
    }
}

fn cut(bytes: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let end = bytes.end;
    let starts = bytes.step_by(size as usize);
    starts.map(move |start| start..end.min(start + size))
}

/// Cuts large spans up and bundles small ones, so that threads meet about once per `part_bytes`.
pub fn stream_spans<'s>(spans: &[Span<'s>], part_bytes: u64) -> Stream<'s> {
    let parts = spans.iter().flat_map(|span| span.parts(part_bytes));
    let cost = |part: &Part<'_>| part.weight + COST_OF_OPENING;
    let tasks: Vec<_> = parallel::in_groups(parts, part_bytes / 4, cost).collect();
    let weight = tasks.iter().flatten().map(|part| part.weight).sum();
    Stream {
        tasks: Box::new(tasks.into_iter().map(Ok)),
        weight,
    }
}

//! Finds offsets and times in a segment. Whatever an index claims is checked against the segment first.

use std::ops::{Range, RangeInclusive};

use super::Span;
use crate::format::Header;
use crate::format::index::{Entry, OffsetEntry, TimeEntry};
use crate::source::{Item, Reader, Segment};

/// Reading this much is as quick as searching it.
const NEAR: u64 = 64 << 10;
/// A payload may hold batches of its own, but by default none is as large as this.
const LARGER_THAN_A_PAYLOAD: u64 = 2 << 20;

/// The parts of `segments` that may hold these offsets.
pub fn spans<'s>(segments: &'s [Segment], offsets: &RangeInclusive<i64>) -> Vec<Span<'s>> {
    let (from, to) = (*offsets.start(), *offsets.end());
    let first = segments
        .partition_point(|segment| segment.base_offset <= from)
        .saturating_sub(1);
    let wanted = &segments[first
        ..segments
            .partition_point(|segment| segment.base_offset <= to)
            .max(first)];
    let mut spans: Vec<_> = wanted
        .iter()
        .zip(first..)
        .map(|(segment, segment_number)| Span {
            wanted: 0,
            segment_number,
            segment,
            bytes: segment.start..segment.size,
        })
        .collect();
    if let Some(span) = spans.first_mut() {
        span.bytes.start = before(span.segment, from);
    }
    if let Some(span) = spans.last_mut().filter(|_| to < i64::MAX) {
        span.bytes.end = after(span.segment, to);
    }
    spans
}

/// The position of a batch, with only lower offsets before it.
fn before(segment: &Segment, offset: i64) -> u64 {
    if offset <= segment.base_offset || segment.size <= NEAR {
        return segment.start;
    }
    by_index(segment, offset)
        .or_else(|| by_bisection(segment, offset))
        .unwrap_or(0)
        .max(segment.start)
}

/// A position with only higher offsets from there on.
fn after(segment: &Segment, offset: i64) -> u64 {
    let (mut reader, mut higher_from) = (
        Reader::new(segment, before(segment, offset)..segment.size),
        None,
    );
    while let Some(item) = reader.read() {
        match (item, higher_from) {
            // A compressed message of magic 0 or 1 states only its last offset.
            (Item::Batch(position, batch), Some(first)) if batch.header.base_offset > offset => {
                return if batch.header.magic < 2 {
                    position
                } else {
                    first
                };
            }
            (Item::Batch(position, batch), _) => {
                higher_from = (batch.header.base_offset > offset).then_some(position)
            }
            (Item::Damage(..), _) => {}
        }
    }
    segment.size
}

fn by_index(segment: &Segment, offset: i64) -> Option<u64> {
    let (entries, below) = bisect_index(segment, "index", |entry: &OffsetEntry| {
        entry.offset < offset
    })?;
    let position = |index: usize| u64::try_from(entries(index)?.position).ok();
    let (start, end) = (
        position(below.checked_sub(2)?)?,
        position(below).unwrap_or(segment.size),
    );
    let is_near = end.checked_sub(start)? < 4 * LARGER_THAN_A_PAYLOAD;
    (is_near && is_before(segment, start, offset)).then_some(start)
}

fn by_bisection(segment: &Segment, offset: i64) -> Option<u64> {
    let (mut low, mut high) = (segment.start, segment.size);
    while high.saturating_sub(low) > NEAR {
        let middle = low.midpoint(high);
        let mut reader = Reader::new(segment, middle..high);
        reader.synchronize();
        if reader.position() < high && is_before(segment, reader.position(), offset) {
            low = reader.position();
        } else {
            high = middle;
        }
    }
    let end = segment.size.min(low + LARGER_THAN_A_PAYLOAD);
    let mut reader = Reader::new(segment, low..end);
    while let Some(item) = reader.read() {
        if matches!(item, Item::Damage(damage, None) if damage.bytes.end < segment.size) {
            return None;
        }
    }
    Some(low)
}

/// It takes two batches to tell, since no CRC covers an offset.
fn is_before(segment: &Segment, position: u64, offset: i64) -> bool {
    let Some(first) = header_at(segment, position) else {
        return false;
    };
    let second = header_at(segment, position + u64::from(first.size));
    second.is_some_and(|second| {
        first.last_offset < second.base_offset && second.base_offset <= offset
    })
}

fn header_at(segment: &Segment, position: u64) -> Option<Header> {
    match Reader::new(segment, position..position + 1).read()? {
        Item::Batch(_, batch) => Some(batch.header),
        Item::Damage(..) => None,
    }
}

/// The position and header of a batch before which all records are older than `time`.
pub fn before_time(segment: &Segment, time: i64) -> Option<(u64, Header)> {
    let is_older = |entry: &TimeEntry| entry.timestamp < time;
    let (entries, below) = bisect_index(segment, "timeindex", is_older)?;
    let TimeEntry { timestamp, offset } = entries(below.checked_sub(1)?)?;
    let (position, header) = batch_with(segment, offset)?;
    (header.max_timestamp == timestamp && timestamp < time).then_some((position, header))
}

/// The position and header of the first batch that reaches `offset`.
pub fn batch_with(segment: &Segment, offset: i64) -> Option<(u64, Header)> {
    let start = before(segment, offset);
    // Mostly it is the first, and then a small read is enough.
    if let Some(first) = header_at(segment, start).filter(|first| first.last_offset >= offset) {
        return Some((start, first));
    }
    let mut reader = Reader::new(segment, start..segment.size);
    loop {
        if let Item::Batch(position, batch) = reader.read()?
            && batch.header.last_offset >= offset
        {
            return Some((position, batch.header));
        }
    }
}

/// The entries of an index by their number, and how many of them are `is_below`.
fn bisect_index<E: Entry>(
    segment: &Segment,
    suffix: &str,
    is_below: impl Fn(&E) -> bool,
) -> Option<(impl Fn(usize) -> Option<E>, usize)> {
    let bytes = segment.sibling(suffix).ok()?;
    let (count, base_offset) = (
        E::without_padding(&bytes).len() / E::SIZE,
        segment.base_offset,
    );
    let entry = move |index: usize| {
        E::all(bytes.get(index * E::SIZE..count * E::SIZE)?, base_offset)
            .next()?
            .ok()
    };
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if is_below(&entry(middle)?) {
            low = middle + 1
        } else {
            high = middle
        }
    }
    Some((entry, low))
}

/// The header of the first batch that reaches `offset`.
pub fn header_with(segments: &[Segment], offset: i64) -> Option<Header> {
    let begun = segments.partition_point(|segment| segment.base_offset <= offset);
    Some(batch_with(segments.get(begun.saturating_sub(1))?, offset)?.1)
}

/// The pieces of `segments` that hold just these offsets, unless a batch reaches across an end.
pub fn clip(segments: &[Segment], offsets: &Range<i64>) -> Option<Vec<Segment>> {
    let mut pieces = Vec::new();
    for span in spans(segments, &(offsets.start..=offsets.end - 1)) {
        let mut piece = span.segment.clone();
        if piece.base_offset < offsets.start {
            let (position, header) = batch_with(&piece, offsets.start)?;
            if header.base_offset < offsets.start {
                return None;
            }
            piece.start = position;
            piece.base_offset = offsets.start;
        }
        piece.size = span.bytes.end;
        if piece
            .last_header()
            .is_some_and(|last| last.last_offset >= offsets.end)
        {
            return None;
        }
        pieces.push(piece);
    }
    Some(pieces)
}

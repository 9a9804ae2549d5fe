//! Finds where to start reading for a time, from indexes and snapshots.

use super::seek;
use crate::format::index::{Entry, TimeEntry};
use crate::format::snapshot;
use crate::source::{Replica, Segment};

/// The first segment that reaches `since`, or the one where a transaction began that is still open
/// in it.
pub fn first_needed_segment(replica: &Replica, since: i64) -> usize {
    let segments = &replica.files.segments;
    let Some(first) = segments.get(first_reaching(segments, since)) else {
        return 0;
    };
    let from = oldest_open(replica, first.base_offset);
    segment_with(segments, from)
}

/// Leaves out the batches that are older than `since`, as far as the time indexes tell.
///
/// With `keeps_open`, the reading still starts early enough to see every open transaction. Kafka's
/// own topics stay whole, since their oldest record may still be in force.
pub fn skip_older(replica: &mut Replica, since: i64, keeps_open: bool) {
    let segments = &replica.files.segments;
    let explains_others =
        crate::format::is_internal(&replica.topic) || replica.topic == crate::format::SCHEMAS;
    let Some(segment) = segments.get(first_reaching(segments, since)) else {
        return;
    };
    if explains_others {
        return;
    }
    let older = seek::before_time(segment, since);
    let mut from = older.map_or(segment.base_offset, |(_, header)| header.base_offset);
    if keeps_open {
        from = from.min(oldest_open(replica, i64::MAX));
    }
    start_at(replica, from);
}

/// Leaves out the batches below the one that holds `offset`.
fn start_at(replica: &mut Replica, offset: i64) {
    let segments = &mut replica.files.segments;
    segments.drain(..segment_with(segments, offset));
    let first = &mut segments[0];
    // A compressed message of magic 0 or 1 does not state where it begins.
    if let Some((position @ 1.., header)) = seek::batch_with(first, offset)
        && header.magic == 2
    {
        first.start = position;
        first.base_offset = header.base_offset;
    }
    replica.skips_older = first.base_offset > replica.first_offset;
    replica.first_offset = first.base_offset;
}

fn segment_with(segments: &[Segment], offset: i64) -> usize {
    segments
        .partition_point(|segment| segment.base_offset <= offset)
        .saturating_sub(1)
}

fn first_reaching(segments: &[Segment], since: i64) -> usize {
    let closed = &segments[..segments.len().saturating_sub(1)];
    let is_older = |segment: &&Segment| latest_time(segment).is_some_and(|time| time < since);
    closed.iter().take_while(is_older).count()
}

/// A broker puts a segment's highest timestamp last in its time index when it closes it.
fn latest_time(segment: &Segment) -> Option<i64> {
    if segment.size == 0 {
        return Some(i64::MIN);
    }
    let index = segment.sibling("timeindex").ok()?;
    let entries = TimeEntry::all(TimeEntry::without_padding(&index), segment.base_offset);
    Some(
        entries
            .last()?
            .ok()?
            .timestamp
            .max(segment.last_header()?.max_timestamp),
    )
}

/// No transaction that is open at `offset` began before this. A broker takes a snapshot where each
/// segment begins.
fn oldest_open(replica: &Replica, offset: i64) -> i64 {
    let files = &replica.files;
    let snapshots = files.numbered_files(".snapshot").rev();
    let oldest = snapshots
        .filter(|(taken_at, _)| *taken_at <= offset)
        .find_map(|(taken_at, path)| {
            let bytes = files.tree.read(&path).ok()?;
            let open = snapshot::parse(&bytes)
                .ok()?
                .filter_map(|entry| entry.open_transaction());
            Some(open.fold(taken_at, i64::min))
        });
    oldest.unwrap_or(0)
}

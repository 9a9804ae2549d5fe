//! Finds where to start reading for a time, from indexes and snapshots.

use super::seek;
use crate::format::index::{Entry, TimeEntry};
use crate::format::{SCHEMAS, is_internal, snapshot};
use crate::parallel;
use crate::source::{Reader, Replica, Segment};
use crate::state::OngoingTransactions;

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

/// Leaves out the batches that are older than `since`.
///
/// With `keeps_open`, the reading still starts early enough to see every open transaction. Kafka's
/// own topics and the schemas stay whole, since their oldest record may still be in force.
pub fn skip_older(replicas: &mut [Replica], since: i64, keeps_open: bool, threads: usize) {
    let holds_events = |it: &&mut Replica| !is_internal(&it.topic) && it.topic != SCHEMAS;
    parallel::map(
        replicas.iter_mut().filter(holds_events).collect(),
        threads,
        |replica| {
            let segments = &replica.files.segments;
            let Some(segment) = segments.get(first_reaching(segments, since)) else {
                return;
            };
            let older = seek::before_time(segment, since);
            let mut from = older.map_or(segment.base_offset, |(_, header)| header.base_offset);
            if keeps_open {
                from = from.min(oldest_open(replica, i64::MAX));
            }
            let start = skim(segments, from, since, keeps_open);
            start_at(replica, start);
        },
    );
}

/// Goes from header to header where no index helps, up to a batch that reaches `since`, is out of
/// order or does not frame. Returns the base offset of the batch before it or, with `keeps_open`, of
/// an earlier one whose transaction has had no marker by then.
fn skim(segments: &[Segment], from: i64, since: i64, keeps_open: bool) -> i64 {
    let mut skipped_to = from;
    let mut first_offsets = OngoingTransactions::default();
    for segment in &segments[segment_with(segments, from)..] {
        let Some((position, first)) = seek::batch_with(segment, from) else {
            continue;
        };
        let mut due = first.base_offset;
        let mut reader = Reader::new(segment, position..segment.size);
        while let Some(header) = reader.skip_if(|header| {
            header.magic == 2 && header.base_offset == due && header.max_timestamp < since
        }) {
            if keeps_open {
                first_offsets.apply(&header, || due);
            }
            skipped_to = due;
            due = header.next_offset();
        }
        if reader.position() < segment.size {
            break;
        }
    }
    first_offsets.into_values().fold(skipped_to, i64::min)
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
    let first_offset = first.base_offset;
    if first_offset > replica.first_offset {
        // What was skipped must not pass for deleted.
        replica.checkpointed.log_start = replica.stated_start().or(Some(replica.first_offset));
        replica.skips_older = true;
        replica.first_offset = first_offset;
    }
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

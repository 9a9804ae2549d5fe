//! Makes a partition of its copies, and ranks them.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::format::{CONSUMER_OFFSETS, Header, SCHEMAS, TRANSACTION_STATE};
use crate::log::Partition;
use crate::source::{Item, Metadata, Reader, Replica, Scope, Segment};

pub(super) fn partition(
    mut replicas: Vec<Replica>,
    metadata: &Metadata,
    scope: &Scope,
) -> Partition {
    let topic = replicas[0].topic.clone();
    let index = replicas[0].partition_number;
    let policy = metadata.config(&topic, "cleanup.policy");
    let is_compacted = [CONSUMER_OFFSETS, TRANSACTION_STATE, SCHEMAS].contains(&topic.as_str())
        || policy.is_some_and(|policy| policy.contains("compact"))
        || replicas
            .iter()
            .any(|replica| replica.checkpointed.cleaner_offset.is_some());
    if is_compacted {
        for replica in &mut replicas {
            drop_replaced_segments(&mut replica.files.segments);
        }
    }
    rank(&mut replicas);
    Partition {
        log_start: log_start(&replicas),
        is_selected: scope.has(&topic, index),
        topic,
        index,
        replicas: replicas.into_iter().map(Arc::new).collect(),
        is_compacted,
    }
}

/// The highest start that a broker states. A copy that merely begins later may lack its older
/// segments, so that counts only where no copy has them.
fn log_start(replicas: &[Replica]) -> i64 {
    let stated = replicas.iter().filter_map(Replica::stated_start).max();
    let first_held = replicas.iter().map(|replica| replica.first_offset).min();
    stated.or(first_held).unwrap_or(0)
}

/// Puts the best copy first.
fn rank(replicas: &mut [Replica]) {
    // The epoch counts first, since the longest log may be a deposed leader's. Of copies that end
    // alike, the larger has lost less to retention and compaction.
    replicas.sort_by_cached_key(|replica| {
        let ending = (replica.last_leader_epoch(), replica.end_offset());
        Reverse((
            ending,
            replica.files.size(),
            replica.checkpointed.high_watermark,
        ))
    });
}

/// A copy taken during a cleaning may hold the merged segment beside those that it replaces.
fn drop_replaced_segments(segments: &mut Vec<Segment>) {
    let mut next = 1;
    while next < segments.len() {
        let (segment, later) = (&segments[next - 1], &segments[next..]);
        if let Some(last) = segment.last_header() {
            let covered = later.partition_point(|other| other.base_offset <= last.last_offset);
            if covered > 0 && is_merged(segment, &last, &later[..covered]) {
                segments.drain(next..next + covered);
            }
        }
        next += 1;
    }
}

/// The last batch alone may reach into later segments by a damaged base offset, unless they have
/// that batch too.
fn is_merged(segment: &Segment, last: &Header, covered: &[Segment]) -> bool {
    let write = |header: &Header| (header.last_offset, header.producer_id, header.base_sequence);
    let is_last = |other: &Header| {
        write(other) == write(last) && (other.crc == last.crc || last.shows_cleaning())
    };
    count_batches(segment, |header| {
        header.last_offset >= covered[0].base_offset
    }) > 1
        || count_batches(&covered[covered.len() - 1], is_last) > 0
}

fn count_batches(segment: &Segment, counts: impl Fn(&Header) -> bool) -> usize {
    let mut reader = Reader::whole(segment);
    let mut count = 0;
    while let Some(item) = reader.read() {
        if matches!(item, Item::Batch(_, batch) if counts(&batch.header)) {
            count += 1;
        }
    }
    count
}

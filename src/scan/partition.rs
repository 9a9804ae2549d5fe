//! A partition's copies: which of them count, and which one leads.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Metadata, Scope};
use crate::format::{CLUSTER_METADATA, CONSUMER_OFFSETS, Header, SCHEMAS, TRANSACTION_STATE};
use crate::logdir::{Item, Reader, Replica, Segment};

#[derive(Debug)]
pub struct Partition {
    pub topic: String,
    pub index: i32,
    /// The leading copy first.
    pub replicas: Vec<Replica>,
    /// The highest among the copies.
    pub log_start: i64,
    pub is_compacted: bool,
    /// Whether the user asked about it. The others are here to explain it.
    pub is_selected: bool,
    /// How many of the first replicas end alike, and so could lead.
    pub(super) equals: usize,
}

impl Partition {
    /// Kafka's own topics hold no business records.
    pub fn is_internal(&self) -> bool {
        crate::format::message::Family::of_topic(&self.topic).is_some()
    }

    /// KRaft's log looks like a partition, but no client can read it.
    pub fn is_metadata(&self) -> bool {
        self.topic == CLUSTER_METADATA
    }
}

impl std::fmt::Display for Partition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", self.topic, self.index)
    }
}

/// One copy of one partition.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// An index into the catalog's partitions.
    pub id: usize,
    /// An index into the partition's replicas.
    pub copy: usize,
    pub partition: &'a Partition,
    pub replica: &'a Replica,
}

impl Source<'_> {
    pub fn is_leading(self) -> bool {
        self.copy == 0
    }

    pub fn is(self, topic: &str) -> bool {
        self.partition.topic == topic
    }
}

/// The leader epoch of the last batch, and the log end. The longest log may be a deposed leader's.
pub(super) fn ending(replica: &Replica) -> (i32, i64) {
    let (epoch, end) = replica
        .last_header()
        .map_or((-1, 0), |last| (last.leader_epoch, last.next_offset()));
    (epoch, end.max(replica.active_base_offset()))
}

/// Splits a topic's replicas into those of its current id, and those of an earlier topic with that name.
pub(super) fn split_off_old_topic_ids(
    replicas: Vec<Replica>,
    metadata: &Metadata,
) -> (Vec<Replica>, Vec<Replica>) {
    let ids: BTreeSet<_> = replicas
        .iter()
        .filter_map(|replica| replica.topic_id.clone())
        .collect();
    let listed = metadata
        .topics
        .get(&replicas[0].topic)
        .map(|topic| &topic.id);
    let last_write = |id: &String| {
        let copies = replicas
            .iter()
            .filter(|replica| replica.topic_id.as_ref() == Some(id));
        copies
            .filter_map(|replica| Some(replica.last_header()?.max_timestamp))
            .max()
    };
    // An id that the metadata never saw may be of a topic that was created after the metadata was copied.
    let mut unknown: Vec<_> = ids
        .iter()
        .filter(|id| !metadata.names.contains_key(*id))
        .collect();
    if listed.is_some() {
        unknown.retain(|id| {
            !listed.is_some_and(|listed| ids.contains(listed)) && last_write(id) > metadata.time
        });
    }
    let current = if let [only] = unknown[..] {
        Some(only)
    } else {
        unknown
            .into_iter()
            .max_by_key(|id| last_write(id))
            .or(listed)
    };
    let current = current.cloned();
    replicas
        .into_iter()
        .partition(|replica| replica.topic_id.is_none() || replica.topic_id == current)
}

pub(super) fn assemble(
    mut replicas: Vec<Replica>,
    metadata: &Metadata,
    scope: &Scope,
) -> Partition {
    let (topic, index) = (replicas[0].topic.clone(), replicas[0].partition);
    let is_compacted = [CONSUMER_OFFSETS, TRANSACTION_STATE, SCHEMAS].contains(&topic.as_str())
        || metadata
            .config(&topic, "cleanup.policy")
            .is_some_and(|policy| policy.contains("compact"))
        || replicas
            .iter()
            .any(|replica| replica.checkpointed.cleaner_offset.is_some());
    if is_compacted {
        replicas.iter_mut().for_each(drop_replaced_segments);
    }
    let mut equals = 1;
    if replicas.len() > 1 {
        // Of copies that end alike, the larger has lost less to retention and compaction.
        let mut ranked: Vec<_> = replicas
            .into_iter()
            .map(|replica| (ending(&replica), replica))
            .collect();
        ranked.sort_by_key(|(ending, replica)| {
            Reverse((*ending, replica.size(), replica.checkpointed.high_watermark))
        });
        equals = ranked
            .iter()
            .take_while(|(ending, _)| *ending == ranked[0].0)
            .count();
        replicas = ranked.into_iter().map(|(_, replica)| replica).collect();
    }
    let starts = replicas.iter().map(|replica| {
        replica
            .first_base_offset()
            .max(replica.checkpointed.log_start.unwrap_or(0))
    });
    let (log_start, is_selected) = (starts.max().unwrap_or(0), scope.has(&topic, index));
    Partition {
        topic,
        index,
        replicas,
        log_start,
        is_compacted,
        is_selected,
        equals,
    }
}

/// A copy taken during a cleaning may hold the merged segment beside those that it replaces.
fn drop_replaced_segments(replica: &mut Replica) {
    let mut index = 0;
    while let Some([segment, later @ ..]) =
        replica.segments.get(index..).filter(|rest| rest.len() > 1)
    {
        index += 1;
        let Some(last) = segment.last_header() else {
            continue;
        };
        let covered =
            &later[..later.partition_point(|segment| segment.base_offset <= last.last_offset)];
        if !covered.is_empty() && is_merged(segment, &last, covered) {
            replica.segments.drain(index..index + covered.len());
        }
    }
}

/// The last batch alone may reach into later segments by a damaged base offset, unless they have that batch too.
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
    let (mut reader, mut count) = (Reader::whole(segment), 0);
    while let Some(item) = reader.read() {
        count += usize::from(matches!(item, Item::Batch(_, batch) if counts(&batch.header)));
    }
    count
}

//! One copy of a partition, as any source describes it.

use std::ops::Range;

use super::Live;
use super::directory::ReplicaFiles;
use crate::format::checkpoint::EpochStart;
use crate::format::{Header, NodeId};

/// Where a source finds a batch of a replica again. Addresses rise in log order.
///
/// In files it is a segment and a byte position. Elsewhere the segment is 0, and the position is
/// how far the batch's last offset lies above [`Replica::first_offset`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BatchAddress {
    pub segment: usize,
    pub position: u64,
}

/// What the broker last noted about a partition. Any of it may be stale.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checkpointed {
    pub high_watermark: Option<i64>,
    pub recovery_point: Option<i64>,
    pub log_start: Option<i64>,
    /// The first offset that is not yet compacted.
    pub cleaner_offset: Option<i64>,
}

/// An offset that the broker's log had reached, whatever the batches at hand show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KnownEnd {
    pub offset: i64,
    pub witness: Witness,
}

/// What shows that records exist. Of several that agree, the last in this list is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Witness {
    Index,
    LeaderEpochs,
    Snapshot,
    RecoveryPoint,
    HighWatermark,
}

#[derive(Clone, Debug, Default)]
pub struct Replica {
    pub topic: String,
    pub partition_number: i32,
    pub topic_id: Option<String>,
    /// What people call this copy: `broker 2`, or its path where that would be ambiguous.
    pub label: String,
    pub node_id: Option<NodeId>,
    pub cluster_id: Option<String>,
    /// The broker had stopped, so its partitions are all of one moment.
    pub is_shut_down: bool,
    /// Only some segments were named, so gaps between them mean nothing.
    pub is_partial: bool,
    /// Made of the segments of several copies, where no single one has all the records.
    pub is_composite: bool,
    /// The records are as a consumer printed them. Their producers, batches and transactions are
    /// unknown, and offsets are left out where it skipped markers.
    pub is_consumer_output: bool,
    /// Where the batches at hand begin.
    pub first_offset: i64,
    /// Whether older batches were left out on purpose, because of `--since`.
    pub skips_older: bool,
    pub known_end: Option<KnownEnd>,
    pub checkpointed: Checkpointed,
    /// As the broker lists them, which includes elections that no batch shows yet.
    pub leader_epochs: Vec<EpochStart>,
    /// The offsets of the producer snapshots, ascending.
    pub snapshots: Vec<i64>,
    /// Set if the batches were fetched from the partition's leader, now or by `eos fetch`.
    pub live: Option<Live>,
    /// Empty unless the source is a directory. Only the checks of files may look here.
    pub files: ReplicaFiles,
}

impl Replica {
    pub fn has_files(&self) -> bool {
        !self.files.directory.as_os_str().is_empty()
    }

    /// Where the batches at hand end, without reading them all.
    pub fn end_offset(&self) -> i64 {
        if !self.has_files() {
            return self.known_end.map_or(self.first_offset, |end| end.offset);
        }
        let last = self.files.last_header();
        last.map_or(0, |last| last.next_offset())
            .max(self.files.active_base_offset())
    }

    /// The leader epoch at the end of the log, or -1. A new leader notes its election before it has
    /// written any batch.
    pub fn last_leader_epoch(&self) -> i32 {
        let written = self
            .files
            .last_header()
            .map_or(-1, |last| last.leader_epoch);
        let end = self.end_offset();
        let elected = self
            .leader_epochs
            .iter()
            .rfind(|epoch| epoch.start_offset == end);
        elected.map_or(written, |epoch| epoch.leader_epoch.max(written))
    }

    /// For each segment, a bound on the positions of its [`BatchAddress`]es.
    pub fn address_spaces(&self) -> Vec<u64> {
        if self.has_files() {
            return self
                .files
                .segments
                .iter()
                .map(|segment| segment.size)
                .collect();
        }
        vec![self.end_offset().abs_diff(self.first_offset)]
    }

    /// The position in the address of a batch that does not lie in a file.
    pub fn position_by_offset(&self, header: &Header) -> u64 {
        header.last_offset.saturating_sub(self.first_offset).max(0) as u64
    }

    /// The last offset of the batch at an address that is not in a file.
    pub fn offset_at(&self, address: BatchAddress) -> i64 {
        self.first_offset + address.position as i64
    }

    /// The log start offset, if the broker wrote it down. Retention trims the leader epochs along
    /// with the log, so their first entry tells too.
    pub fn stated_start(&self) -> Option<i64> {
        let first_epoch = self.leader_epochs.first();
        let by_epochs = first_epoch.map(|first| first.start_offset.min(self.first_offset));
        by_epochs.max(self.checkpointed.log_start)
    }

    /// The offsets that the broker still had, and that this copy leaves out.
    pub fn uncopied(&self) -> Range<i64> {
        self.stated_start().unwrap_or(self.first_offset)..self.first_offset
    }
}

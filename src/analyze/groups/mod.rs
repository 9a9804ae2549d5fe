//! Where is each group, what is really left to read, and did it go back?
//!
//! The pass sees `__consumer_offsets` first. Its [`records`] are replayed by the [`coordinator`] into
//! [`offsets`] and [`membership`]. Each data partition then gives every commit its [`backlog`], and
//! [`faults`] holds the commits against the logs.

mod backlog;
mod coordinator;
mod faults;
mod membership;
mod offsets;
mod poison;
mod records;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use anyhow::Result;
pub use backlog::Backlog;
use backlog::BacklogCounter;
use coordinator::GroupCoordinator;
pub use coordinator::{Event, EventKind, MAX_EVENTS};
pub use faults::{BelowStart, BeyondEnd, Fault, Flood, GroupFault, Likelihood, faults};
pub use membership::{Group, Member, Rebalance};
pub use offsets::{Commit, GroupOffsets, PendingCommit, Rewind};
pub use poison::{Encoding, PoisonRecord};
use records::Digest;
pub use records::{CommittedOffset, committed_offset};

use super::undecoded::Undecoded;
use crate::format::CONSUMER_OFFSETS;
use crate::log::{Catalog, Chunk, Coverage, DecodedBatch, History, PartitionIdx, ReplicaRef};
use crate::parallel::Spares;
use crate::scan::{Analyzer, Running};

pub struct GroupAnalyzer {
    counts_backlogs: bool,
    /// Otherwise each thread's heap would keep the room of one.
    spare: Spares<Digest>,
}

pub struct GroupState {
    coordinator: GroupCoordinator,
    /// Of the data partition at hand.
    counter: Option<BacklogCounter>,
}

/// What `__consumer_offsets` says, held against the data.
#[derive(Default)]
pub struct Groups {
    /// By group, topic and partition. Tables share it, since there may be millions.
    pub offsets: Arc<Vec<GroupOffsets>>,
    /// The groups that have had members. One that only commits is not here.
    pub groups: BTreeMap<Arc<str>, Group>,
    /// What the watched group did, in the order in which it took effect.
    pub events: VecDeque<Event>,
    pub has_dropped_events: bool,
    /// Some of the groups that are not watched, to suggest for a misspelt name.
    other_groups: BTreeSet<String>,
    pub undecoded: Undecoded,
    /// Indexes into `offsets`, by topic, partition and group.
    by_partition: Vec<u32>,
    /// How far each partition of `__consumer_offsets` has been replayed.
    replayed_to: BTreeMap<PartitionIdx, i64>,
}

/// The copy does not have the watched group.
#[derive(Debug)]
pub struct UnknownGroup {
    pub name: String,
    pub others: BTreeSet<String>,
    /// The partition of `__consumer_offsets` that would hold it, if the copy lacks that.
    pub absent_partition: Option<i32>,
}

impl GroupAnalyzer {
    /// With a `watched` group, keeps its history and leaves the others out.
    pub fn start(catalog: &Catalog, watched: Option<&str>) -> Running<Self> {
        Self::running(GroupCoordinator::new(&catalog.scope, watched), true)
    }

    /// Reads `__consumer_offsets` alone.
    pub fn without_backlogs(catalog: &Catalog, watched: Option<&str>) -> Running<Self> {
        Self::running(GroupCoordinator::new(&catalog.scope, watched), false)
    }

    /// Goes on from an earlier pass over the same partitions, and counts rewinds and commits anew.
    ///
    /// Each partition of `__consumer_offsets` must be read from that pass's last stable offset, so
    /// that the commits that were pending are seen again. No record takes effect twice.
    pub fn resume(catalog: &Catalog, earlier: Groups) -> Running<Self> {
        Self::running(GroupCoordinator::resume(&catalog.scope, earlier), true)
    }

    fn running(coordinator: GroupCoordinator, counts_backlogs: bool) -> Running<Self> {
        let state = GroupState {
            coordinator,
            counter: None,
        };
        let analyzer = Self {
            counts_backlogs,
            spare: Spares::default(),
        };
        Running::new(analyzer, state)
    }
}

impl Analyzer for GroupAnalyzer {
    type Digest<'a> = Digest;
    type State = GroupState;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        let partition = replica.partition;
        let has_backlog = self.counts_backlogs && partition.is_selected && !partition.is_internal();
        replica.is_chosen() && (replica.is(CONSUMER_OFFSETS) || has_backlog)
    }

    fn digest(&self, replica: ReplicaRef<'_>) -> Option<Digest> {
        let empty = || self.spare.take().unwrap_or_default();
        replica.is(CONSUMER_OFFSETS).then(empty)
    }

    fn extract(&self, digest: &mut Digest, batch: &DecodedBatch<'_>) {
        digest.add(batch);
    }

    fn bytes_in(digest: &Digest) -> usize {
        digest.names.capacity() + digest.changes.capacity() * size_of::<records::Change>()
    }

    fn fold(
        &self,
        state: &mut GroupState,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest>,
    ) -> Result<()> {
        if let Some(mut digest) = digest {
            state.coordinator.replay(replica.idx(), chunk, &mut digest);
            self.spare.put(digest);
        } else {
            let new = || BacklogCounter::new(state.coordinator.finished(), replica);
            state.counter.get_or_insert_with(new).fold(replica, chunk);
        }
        Ok(())
    }

    fn close(&self, state: &mut GroupState, replica: ReplicaRef<'_>, history: &History) {
        if replica.is(CONSUMER_OFFSETS) {
            state.coordinator.close(replica.idx(), history);
        } else {
            let groups = state.coordinator.finished();
            let counter = state.counter.take();
            let counter = counter.unwrap_or_else(|| BacklogCounter::new(groups, replica));
            counter.close(groups, replica, history);
        }
    }
}

pub fn conclude(mut state: GroupState, coverage: &Coverage<'_>) -> Groups {
    let mut groups = std::mem::take(state.coordinator.finished());
    for (replica, history) in coverage.histories.selected(coverage.catalog) {
        backlog::square_with_coverage(&mut groups, coverage, replica, history);
    }
    groups
}

impl Groups {
    /// The groups that have a commit in a partition, by name.
    pub fn on(&self, topic: &str, partition: i32) -> impl Iterator<Item = &GroupOffsets> {
        let indexes = &self.by_partition[self.range_of(topic, partition)];
        indexes.iter().map(|index| &self.offsets[*index as usize])
    }

    /// Fails unless the copy knows the watched group.
    pub fn ensure_found(&self, catalog: &Catalog, watched: &str) -> Result<(), UnknownGroup> {
        if !self.offsets.is_empty() || !self.groups.is_empty() || !self.events.is_empty() {
            return Ok(());
        }
        let number = catalog.coordinator_partition(CONSUMER_OFFSETS, watched);
        let is_absent = catalog.find(CONSUMER_OFFSETS, number).is_none();
        Err(UnknownGroup {
            name: watched.into(),
            others: self.other_groups.clone(),
            absent_partition: is_absent.then_some(number),
        })
    }

    fn update_on(&mut self, replica: ReplicaRef<'_>, mut update: impl FnMut(&mut GroupOffsets)) {
        let range = self.range_of(&replica.partition.topic, replica.partition.index);
        let offsets = Arc::make_mut(&mut self.offsets);
        for index in &self.by_partition[range] {
            update(&mut offsets[*index as usize]);
        }
    }

    fn range_of(&self, topic: &str, partition: i32) -> std::ops::Range<usize> {
        let place = |index: &u32| self.offsets[*index as usize].topic_partition();
        let all = &self.by_partition;
        let start = all.partition_point(|index| place(index) < (topic, partition));
        start..all.partition_point(|index| place(index) <= (topic, partition))
    }
}

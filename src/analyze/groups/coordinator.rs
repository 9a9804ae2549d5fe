//! Replays `__consumer_offsets` as the group coordinator does. Memory follows the live groups, not
//! their history.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::membership::MemberChange;
use super::offsets::Effect;
use super::records::{Change, ChangeKind, Digest, GroupChange};
use super::{Commit, GroupOffsets, Groups, PendingCommit, Rebalance};
use crate::dense_map::{DenseMap, Keyed};
use crate::format::ProducerId;
use crate::log::{BatchMeta, Chunk, History, Outcome, PartitionIdx, Pending};
use crate::source::Scope;

/// The watched group keeps this many of its latest events.
pub const MAX_EVENTS: usize = 1_000_000;
/// Any group keeps this many of its latest rewinds in a partition, as examples.
const KEPT_REWINDS: usize = 3;
/// The watched group keeps more, since an audit explains its duplicates by them.
const KEPT_REWINDS_IF_WATCHED: usize = 1000;
/// This many expired commits are remembered, and as many names of groups that are not watched.
const MAX_REMEMBERED: usize = 50_000;

/// A step in the watched group's history.
#[derive(Clone, Debug)]
pub struct Event {
    pub time: i64,
    pub kind: EventKind,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    /// A commit took effect and changed the offset.
    Commit {
        topic: Arc<str>,
        partition: i32,
        commit: Commit,
        /// The offset before it, if the commit is a rewind.
        rewound_from: Option<i64>,
    },
    Expiry {
        topic: Arc<str>,
        partition: i32,
    },
    Rebalance(Rebalance),
}

/// A commit that waits for the outcome of its transaction.
struct WaitingCommit {
    /// An index into the coordinator's offsets.
    index: usize,
    producer_id: ProducerId,
    commit: Commit,
    bytes: u32,
}

#[derive(Default)]
pub(super) struct GroupCoordinator {
    scope: Scope,
    watched: Option<String>,
    offsets: DenseMap<GroupOffsets>,
    topics: HashSet<Arc<str>>,
    pending: Pending<Vec<WaitingCommit>>,
    /// How many commits wait in `pending`. While any does, the indexes of `offsets` must stay.
    waiting: usize,
    /// By index into `offsets`, the last tombstone while commits were waiting. It cancels them.
    tombstones: HashMap<usize, i64>,
    /// How many entries of `offsets` have expired since it was last swept.
    expiries: usize,
    groups: Groups,
    is_finished: bool,
}

impl GroupCoordinator {
    pub fn new(scope: &Scope, watched: Option<&str>) -> Self {
        Self {
            scope: scope.clone(),
            watched: watched.map(Into::into),
            ..Self::default()
        }
    }

    pub fn resume(scope: &Scope, earlier: Groups) -> Self {
        let mut coordinator = Self::new(scope, None);
        coordinator.groups.groups = earlier.groups;
        coordinator.groups.replayed_to = earlier.replayed_to;
        coordinator.offsets.rebuild(|offsets| {
            *offsets = Arc::unwrap_or_clone(earlier.offsets);
            offsets.iter_mut().for_each(GroupOffsets::forget_history);
        });
        coordinator
    }

    /// Leaves the digest empty.
    pub fn replay(&mut self, partition: PartitionIdx, chunk: &Chunk, digest: &mut Digest) {
        let replayed_to = self.groups.replayed_to.get(&partition).copied();
        let mut changes = digest.changes.drain(..).peekable();
        for batch in &chunk.batches {
            if batch.marker.is_some() {
                let mut pending = std::mem::take(&mut self.pending);
                pending.settle(chunk, batch, |outcome, commits| {
                    self.decide(outcome, commits)
                });
                self.pending = pending;
            }
            while let Some(change) = changes.next_if(|next| next.position <= batch.position) {
                if batch.header.is_transactional() || Some(change.record_offset) >= replayed_to {
                    self.apply(partition, batch, &digest.names, change);
                }
            }
        }
        digest.names.clear();
        self.sweep();
    }

    fn apply(&mut self, partition: PartitionIdx, batch: &BatchMeta, names: &str, change: Change) {
        match change.kind {
            ChangeKind::Commit { key, commit, bytes } => {
                let Some(index) = self.index_of(partition, key.resolve(names)) else {
                    return;
                };
                let Some(waiting) = self.pending.of(batch) else {
                    return self.commit(index, commit, bytes);
                };
                waiting.push(WaitingCommit {
                    index,
                    producer_id: batch.header.producer_id,
                    commit,
                    bytes,
                });
                self.waiting += 1;
            }
            ChangeKind::Expiry(key) => {
                if let Some(index) = self.offsets.find(key.resolve(names)) {
                    self.expire(index, change.time, change.record_offset);
                }
            }
            ChangeKind::Members(members) => {
                self.change_members(*members, change.time, change.record_offset);
            }
            ChangeKind::Undecoded(record) => self.groups.undecoded.add(partition, record),
        }
    }

    /// Whether a group is left out, because another is watched.
    fn passes_over(&mut self, group: &str) -> bool {
        let is_other = self.watched.as_ref().is_some_and(|name| name != group);
        let others = &mut self.groups.other_groups;
        if is_other && others.len() < MAX_REMEMBERED && !others.contains(group) {
            others.insert(group.into());
        }
        is_other
    }

    fn index_of(&mut self, coordinator: PartitionIdx, key: (&str, &str, i32)) -> Option<usize> {
        let (group, topic, partition) = key;
        if self.passes_over(group) {
            return None;
        }
        // One commit has many partitions, which share the group's name.
        let last = self.offsets.last().map(|last| &last.group);
        let shared_name = last.filter(|name| ***name == *group).cloned();
        Some(self.offsets.find_or_insert(key, || {
            let group = shared_name.unwrap_or_else(|| group.into());
            let topic = self.topics.get_or_insert_with(topic, |topic| topic.into());
            GroupOffsets::new(group, topic.clone(), partition, coordinator)
        }))
    }

    fn decide(&mut self, outcome: Outcome, commits: Vec<WaitingCommit>) {
        self.waiting -= commits.len();
        for waiting in commits {
            let commit = waiting.commit;
            if self.tombstones.get(&waiting.index) > Some(&commit.record_offset) {
                continue;
            }
            if outcome.is_delivered() {
                self.commit(waiting.index, commit, waiting.bytes);
            } else if outcome == Outcome::Open {
                self.offsets[waiting.index].add_pending(PendingCommit {
                    producer_id: waiting.producer_id,
                    commit,
                });
            }
        }
    }

    fn commit(&mut self, index: usize, commit: Commit, bytes: u32) {
        let offsets = &mut self.offsets[index];
        let is_watched = self.watched.is_some();
        let rewound_from = match offsets.apply(commit, bytes) {
            Effect::Unchanged => return,
            Effect::Moved => None,
            Effect::WentBack(rewind) => {
                let is_in_range = self.scope.overlaps(commit.time, commit.time);
                if is_in_range {
                    offsets.count_rewind();
                }
                if is_watched {
                    offsets.keep_rewind(rewind, KEPT_REWINDS_IF_WATCHED);
                } else if is_in_range {
                    offsets.keep_rewind(rewind, KEPT_REWINDS);
                }
                Some(rewind.from)
            }
        };
        if is_watched {
            let kind = EventKind::Commit {
                topic: offsets.topic.clone(),
                partition: offsets.partition,
                commit,
                rewound_from,
            };
            self.note(commit.time, kind);
        }
    }

    fn expire(&mut self, index: usize, time: i64, record_offset: i64) {
        if self.waiting > 0 {
            self.tombstones.insert(index, record_offset);
        }
        let offsets = &mut self.offsets[index];
        if offsets.committed.is_none() {
            return;
        }
        offsets.expire();
        self.expiries += 1;
        if self.watched.is_some() {
            let kind = EventKind::Expiry {
                topic: offsets.topic.clone(),
                partition: offsets.partition,
            };
            self.note(time, kind);
        }
    }

    /// Forgets the expired commits once they are too many to remember, and half of all.
    fn sweep(&mut self) {
        if self.waiting > 0 {
            return;
        }
        self.tombstones.clear();
        if self.expiries > MAX_REMEMBERED.max(self.offsets.len() / 2) {
            self.offsets.rebuild(|offsets| offsets.retain(is_live));
            self.expiries = 0;
        }
    }

    fn change_members(&mut self, members: GroupChange, time: i64, record_offset: i64) {
        if self.passes_over(&members.group) {
            return;
        }
        if let MemberChange::Deleted = members.change {
            self.groups.groups.remove(&*members.group);
            return;
        }
        let group = self.groups.groups.entry(members.group.into()).or_default();
        group.is_share_group = members.is_share_group;
        if let Some(rebalance) = group.apply(members.change, time, record_offset)
            && self.watched.is_some()
        {
            self.note(time, EventKind::Rebalance(rebalance));
        }
    }

    fn note(&mut self, time: i64, kind: EventKind) {
        if self.groups.events.len() == MAX_EVENTS {
            self.groups.events.pop_front();
            self.groups.has_dropped_events = true;
        }
        self.groups.events.push_back(Event { time, kind });
    }

    pub fn close(&mut self, partition: PartitionIdx, history: &History) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.close(history, |outcome, commits| self.decide(outcome, commits));
        self.groups.replayed_to.insert(partition, history.log_end);
        self.sweep();
    }

    /// The result. It may be asked for once all of `__consumer_offsets` has been replayed.
    pub fn finished(&mut self) -> &mut Groups {
        if !self.is_finished {
            self.is_finished = true;
            let mut offsets = std::mem::take(&mut self.offsets).into_vec();
            offsets.retain(is_live);
            offsets.sort_unstable_by(|a, b| a.key().cmp(&b.key()));
            let mut by_partition: Vec<_> = (0..offsets.len() as u32).collect();
            by_partition.sort_by_key(|index| offsets[*index as usize].topic_partition());
            self.groups.offsets = Arc::new(offsets);
            self.groups.by_partition = by_partition;
        }
        &mut self.groups
    }
}

fn is_live(offsets: &GroupOffsets) -> bool {
    offsets.committed.is_some() || !offsets.pending().is_empty()
}

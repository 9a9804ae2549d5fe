//! One group's commits in one partition. Rewinds are derived here and nowhere else.

use std::sync::Arc;

use super::Backlog;
use crate::dense_map::Keyed;
use crate::format::ProducerId;
use crate::log::PartitionIdx;
use crate::source::BatchAddress;

#[derive(Clone, Copy, Debug)]
pub struct Commit {
    /// A negative offset tells the next consumer that there is no commit.
    pub offset: i64,
    /// The epoch of the last record that was read, or -1 if the consumer did not say.
    pub leader_epoch: i32,
    pub time: i64,
    pub is_transactional: bool,
    /// Where the commit itself lies in `__consumer_offsets`.
    pub record_offset: i64,
    pub address: BatchAddress,
}

/// A commit in a transaction that is still open.
#[derive(Clone, Copy, Debug)]
pub struct PendingCommit {
    pub producer_id: ProducerId,
    pub commit: Commit,
}

#[derive(Clone, Copy, Debug)]
pub struct Rewind {
    pub from: i64,
    pub to: Commit,
    /// The highest offset that the group committed between this rewind and the next.
    pub reached: i64,
    /// The earlier commit had expired or been deleted, as also happens when a topic is created anew.
    pub after_expiry: bool,
}

impl Rewind {
    /// The offsets that the group has committed past a second time.
    pub fn reread(&self) -> std::ops::Range<i64> {
        self.to.offset..self.reached.min(self.from)
    }
}

/// How much a group has written to `__consumer_offsets` about one partition.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub commits: u32,
    /// The commits that repeated the offset before them.
    pub idle_commits: u32,
    pub bytes: u64,
    pub first_time: i64,
}

#[derive(Clone, Debug)]
pub struct GroupOffsets {
    pub group: Arc<str>,
    pub topic: Arc<str>,
    pub partition: i32,
    /// The partition of `__consumer_offsets` that holds the group.
    pub coordinator_partition: PartitionIdx,
    pub committed: Option<Commit>,
    /// The offset in `__consumer_offsets` of the first commit of the committed offset.
    pub resting_since: i64,
    pub activity: Activity,
    /// This is absent unless the partition was read and the group has a commit in it.
    pub backlog: Option<Backlog>,
    rare: Option<Box<Rare>>,
}

/// What few of a million have.
#[derive(Clone, Debug, Default)]
struct Rare {
    pending: Vec<PendingCommit>,
    rewinds: Vec<Rewind>,
    rewind_count: u64,
    /// The offset that the group had when its commit expired, was deleted or became negative.
    withdrawn: Option<i64>,
}

/// What a commit did to the group's offset.
pub(super) enum Effect {
    Unchanged,
    Moved,
    WentBack(Rewind),
}

impl Keyed for GroupOffsets {
    type Key<'a> = (&'a str, &'a str, i32);

    fn key(&self) -> Self::Key<'_> {
        (&self.group, &self.topic, self.partition)
    }

    fn has_key(&self, (group, topic, partition): Self::Key<'_>) -> bool {
        self.partition == partition && *self.group == *group && *self.topic == *topic
    }
}

impl GroupOffsets {
    pub(super) fn new(
        group: Arc<str>,
        topic: Arc<str>,
        partition: i32,
        coordinator_partition: PartitionIdx,
    ) -> Self {
        Self {
            group,
            topic,
            partition,
            coordinator_partition,
            committed: None,
            resting_since: -1,
            activity: Activity::default(),
            backlog: None,
            rare: None,
        }
    }

    pub fn topic_partition(&self) -> (&str, i32) {
        (&self.topic, self.partition)
    }

    /// The commit that a consumer would start from.
    pub fn position(&self) -> Option<Commit> {
        self.committed.filter(|commit| commit.offset >= 0)
    }

    /// In log order.
    pub fn pending(&self) -> &[PendingCommit] {
        self.rare.as_ref().map_or(&[], |rare| &rare.pending)
    }

    /// The latest rewinds, in log order. Only the watched group's may lie outside the time range.
    pub fn rewinds(&self) -> &[Rewind] {
        self.rare.as_ref().map_or(&[], |rare| &rare.rewinds)
    }

    /// How many rewinds lie in the time range.
    pub fn rewind_count(&self) -> u64 {
        self.rare.as_ref().map_or(0, |rare| rare.rewind_count)
    }

    fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    pub(super) fn apply(&mut self, commit: Commit, bytes: u32) -> Effect {
        // A transactional commit takes effect at its marker, unless a later one has done so.
        let stored = self.committed;
        if stored.is_some_and(|stored| stored.record_offset >= commit.record_offset) {
            return Effect::Unchanged;
        }
        let previous = self.position().map(|previous| previous.offset);
        self.committed = Some(commit);
        if self.activity.commits == 0 {
            self.activity.first_time = commit.time;
        }
        self.activity.commits = self.activity.commits.saturating_add(1);
        self.activity.bytes += u64::from(bytes);
        if stored.is_some_and(|stored| stored.offset == commit.offset) {
            self.activity.idle_commits = self.activity.idle_commits.saturating_add(1);
            return Effect::Unchanged;
        }
        self.resting_since = commit.record_offset;
        if commit.offset < 0 {
            self.withdraw(previous);
            return Effect::Moved;
        }

        let withdrawn = self.rare.as_mut().and_then(|rare| rare.withdrawn.take());
        if let Some(from) = previous.or(withdrawn)
            && commit.offset < from
        {
            return Effect::WentBack(Rewind {
                from,
                to: commit,
                reached: commit.offset,
                after_expiry: previous.is_none(),
            });
        }
        if let Some(last) = self.rare.as_mut().and_then(|rare| rare.rewinds.last_mut()) {
            last.reached = last.reached.max(commit.offset);
        }
        Effect::Moved
    }

    /// Keeps at most the latest `limit` rewinds.
    pub(super) fn keep_rewind(&mut self, rewind: Rewind, limit: usize) {
        let rewinds = &mut self.rare().rewinds;
        if rewinds.len() == limit {
            rewinds.remove(0);
        }
        rewinds.push(rewind);
    }

    pub(super) fn count_rewind(&mut self) {
        self.rare().rewind_count += 1;
    }

    pub(super) fn add_pending(&mut self, pending: PendingCommit) {
        let all = &mut self.rare().pending;
        match all.last_mut() {
            Some(last) if last.producer_id == pending.producer_id => *last = pending,
            _ => all.push(pending),
        }
    }

    /// Applies a tombstone. Only the last offset is remembered, to see whether the next is lower.
    pub(super) fn expire(&mut self) {
        let withdrawn = self.rare.as_ref().and_then(|rare| rare.withdrawn);
        let last = self.position().map(|commit| commit.offset).or(withdrawn);
        self.committed = None;
        self.forget_history();
        self.withdraw(last);
    }

    fn withdraw(&mut self, offset: Option<i64>) {
        if offset.is_some() {
            self.rare().withdrawn = offset;
        }
    }

    pub(super) fn forget_history(&mut self) {
        self.activity = Activity::default();
        self.backlog = None;
        self.rare = None;
    }
}

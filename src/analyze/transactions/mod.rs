//! Why is my read_committed consumer stuck?
//!
//! The pass sees the data first and `__transaction_state` last. Each data partition leaves the
//! markers of its transactional [`producers`]. The [`coordinator`]'s log is then replayed against
//! them, which gives the [`verdict`] on each open transaction and the [`endings`] that went wrong.
//! [`resent`] then looks for the records of those that timed out.

mod coordinator;
mod endings;
mod producers;
mod records;
mod resent;
mod verdict;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
pub use coordinator::TransactionalId;
use coordinator::TxnCoordinator;
pub use endings::{Clock, LateWrite, Split, SplitMarker, Writer};
use hashbrown::HashMap;
use producers::TxnProducers;
pub use records::{Digest, Transition};
pub use resent::{LostRecord, NeverResent, Resends, TimedOut, resends};
use verdict::Judge;
pub use verdict::{AbortForm, Judgement, Reason, Verdict};

use super::groups::Groups;
use super::undecoded::Undecoded;
use crate::format::{CONSUMER_OFFSETS, ProducerId, TRANSACTION_STATE};
use crate::log::{
    Catalog, Chunk, Coverage, DecodedBatch, History, OpenTransaction, PartitionIdx, ReplicaRef,
};
use crate::scan::{Analyzer, Running};

pub struct TxnAnalyzer {
    /// Without a coordinator, nothing can be held against the data.
    has_coordinator: bool,
}

pub struct TxnState {
    producers: TxnProducers,
    coordinator: TxnCoordinator,
}

/// What the data and the coordinator's log say together, within the scope.
pub struct Transactions {
    /// By partition and first offset.
    pub open: Vec<JudgedTransaction>,
    /// By partition, producer id and offset, as are the splits.
    pub late_writes: Vec<LateWrite>,
    pub splits: Vec<Split>,
    pub unmarked: Vec<Unmarked>,
    /// In the order of time. [`resends`] follows them up.
    pub timed_out: Vec<TimedOut>,
    /// By name. This is empty unless the analyzer was started [`TxnAnalyzer::with_ids`].
    pub ids: Vec<TransactionalId>,
    /// The partitions where a transaction may be open that only an absent snapshot would show.
    pub without_snapshot: Vec<PartitionIdx>,
    /// Whether there are transactions, and some of `__transaction_state` is absent.
    pub lacks_coordinator: bool,
    pub undecoded: Undecoded,
}

/// An open transaction in one partition.
pub struct JudgedTransaction {
    pub partition: PartitionIdx,
    pub transaction: OpenTransaction,
    pub transactional_id: Option<Box<str>>,
    pub judgement: Judgement,
    /// The groups that stop at it, or whose commit waits in it.
    pub blocked_groups: BTreeSet<Arc<str>>,
}

/// A partition's data that has no marker, and that the broker does not hold open.
pub struct Unmarked {
    pub partition: PartitionIdx,
    pub transactions: Vec<OpenTransaction>,
}

impl TxnAnalyzer {
    pub fn start(catalog: &Catalog) -> Running<Self> {
        Self::running(catalog, false)
    }

    /// Also keeps the state and the totals of every transactional id.
    pub fn with_ids(catalog: &Catalog) -> Running<Self> {
        Self::running(catalog, true)
    }

    fn running(catalog: &Catalog, keeps_ids: bool) -> Running<Self> {
        let state = TxnState {
            producers: TxnProducers::default(),
            coordinator: TxnCoordinator::new(catalog.clock_skew(), keeps_ids),
        };
        let has_coordinator = catalog.has_topic(TRANSACTION_STATE);
        Running::new(Self { has_coordinator }, state)
    }
}

impl Analyzer for TxnAnalyzer {
    type Digest<'a> = Digest;
    type State = TxnState;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        let is_selected = replica.partition.is_selected && !replica.partition.is_metadata();
        let explains = replica.is(TRANSACTION_STATE) || replica.is(CONSUMER_OFFSETS);
        replica.is_chosen() && (is_selected || explains)
    }

    fn digest(&self, replica: ReplicaRef<'_>) -> Option<Digest> {
        replica.is(TRANSACTION_STATE).then(Digest::default)
    }

    fn extract(&self, digest: &mut Digest, batch: &DecodedBatch<'_>) {
        for record in batch.records() {
            digest.add(&record, batch.address());
        }
    }

    fn bytes_in(digest: &Digest) -> usize {
        digest.size_in_bytes()
    }

    fn fold(
        &self,
        state: &mut TxnState,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest>,
    ) -> Result<()> {
        if let Some(digest) = digest {
            let producers = &mut state.producers;
            state.coordinator.replay(replica.idx(), &digest, producers);
        } else if self.has_coordinator {
            state.producers.fold(replica.idx(), chunk);
        }
        Ok(())
    }

    fn close(&self, state: &mut TxnState, replica: ReplicaRef<'_>, history: &History) {
        if self.has_coordinator && history.has_transactions() {
            state.producers.close(replica, history);
            for open in &history.open {
                state.coordinator.look_for_owner(open.producer_id);
            }
        }
    }
}

pub fn conclude(state: TxnState, coverage: &Coverage<'_>, groups: &Groups) -> Transactions {
    let TxnState {
        producers,
        mut coordinator,
    } = state;
    let catalog = coverage.catalog;
    let selected = || coverage.histories.selected(catalog);
    let open = judge_open(&Judge::new(coverage, &coordinator, &producers), groups);
    drop(producers);

    let without_snapshot = selected()
        .map(|(replica, _)| replica)
        .filter(|replica| !replica.is(TRANSACTION_STATE) && coverage.lacks_snapshot(*replica));
    let has_all_coordinators = catalog.has_topic(TRANSACTION_STATE)
        && catalog.absent_partitions(TRANSACTION_STATE).is_empty();
    let has_transactions = selected().any(|(_, history)| history.has_transactions());
    let endings = std::mem::take(&mut coordinator.endings).confirmed(coverage);
    Transactions {
        open,
        late_writes: endings.late_writes,
        splits: endings.splits,
        timed_out: endings.timed_out,
        unmarked: selected()
            .filter_map(|(replica, history)| unmarked(coverage, replica, history))
            .collect(),
        without_snapshot: without_snapshot.map(ReplicaRef::idx).collect(),
        lacks_coordinator: has_transactions && !has_all_coordinators,
        undecoded: std::mem::take(&mut coordinator.undecoded),
        ids: coordinator.into_ids(),
    }
}

fn judge_open(judge: &Judge<'_>, groups: &Groups) -> Vec<JudgedTransaction> {
    let coverage = judge.coverage;
    let mut blocked = blocked_groups(coverage, groups);
    let mut all = Vec::new();
    for (replica, history) in coverage.histories.chosen(coverage.catalog) {
        for open in &history.open {
            let blocked_groups = blocked.remove(&(replica.idx(), open.producer_id));
            // A pending commit stops a group in the topic that was asked about.
            if replica.partition.is_selected || blocked_groups.is_some() {
                let owner = judge.coordinator.owner(open.producer_id);
                all.push(JudgedTransaction {
                    partition: replica.idx(),
                    transaction: open.clone(),
                    transactional_id: owner.map(|owner| owner.transactional_id.clone()),
                    judgement: judge.judge(replica, history, open),
                    blocked_groups: blocked_groups.unwrap_or_default(),
                });
            }
        }
    }
    all
}

/// By the partition and the producer id of the transaction that blocks them.
fn blocked_groups(
    coverage: &Coverage<'_>,
    groups: &Groups,
) -> HashMap<(PartitionIdx, ProducerId), BTreeSet<Arc<str>>> {
    let catalog = coverage.catalog;
    let mut blocked = HashMap::<_, BTreeSet<_>>::new();
    for offsets in groups.offsets.iter() {
        let mut block = |partition, producer_id| {
            let groups = blocked.entry((partition, producer_id)).or_default();
            groups.insert(offsets.group.clone());
        };
        for pending in offsets.pending() {
            let coordinator = offsets.coordinator_partition;
            if catalog[coordinator].is_selected
                || catalog.scope.has(&offsets.topic, offsets.partition)
            {
                block(coordinator, pending.producer_id);
            }
        }
        if offsets.backlog.is_some_and(|backlog| backlog.is_blocked)
            && let Some(commit) = offsets.committed
            && let Some(replica) = catalog.find(&offsets.topic, offsets.partition)
            && let Some(history) = coverage.histories.get(replica)
            && let Some(open) = history.next_open(commit.offset)
        {
            block(replica.idx(), open.producer_id);
        }
    }
    blocked
}

/// Where the marker may lie in what was not read, the damage or "Not covered" says so.
fn unmarked(
    coverage: &Coverage<'_>,
    replica: ReplicaRef<'_>,
    history: &History,
) -> Option<Unmarked> {
    let is_certain =
        |data: &&OpenTransaction| coverage.has_read(replica, data.first_offset..history.log_end);
    let transactions: Vec<_> = history
        .unmarked
        .iter()
        .filter(is_certain)
        .cloned()
        .collect();
    (!transactions.is_empty()).then(|| Unmarked {
        partition: replica.idx(),
        transactions,
    })
}

impl Transactions {
    /// Leaves out all that is not about one transactional id.
    pub fn keep_to(&mut self, wanted: &str) {
        self.open
            .retain(|open| open.transactional_id.as_deref() == Some(wanted));
        self.late_writes
            .retain(|late| *late.writer.transactional_id == *wanted);
        self.splits
            .retain(|split| *split.writer.transactional_id == *wanted);
        self.ids.retain(|id| *id.name == *wanted);
        self.timed_out
            .retain(|it| *it.writer.transactional_id == *wanted);
        self.unmarked.clear();
    }
}

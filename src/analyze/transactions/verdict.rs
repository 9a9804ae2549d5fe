//! Whether an open transaction hangs.
//!
//! The partition shows it open from one time to another, and the coordinator's log shows that it
//! did not hold the partition from one time to another. Only if these overlap will the marker never
//! come. Each directory was copied at its own time, so each is judged by the broker timestamps in it.
//! A running cluster needs no clock: its leaders are asked before and after its coordinators.

use super::Transition;
use super::coordinator::{Owner, TxnCoordinator};
use super::producers::{Hold, Trouble, TxnProducer, TxnProducers};
use crate::format::TRANSACTION_STATE;
use crate::log::{Coverage, History, LONG_WAIT_MS, OpenTransaction, PartitionIdx, ReplicaRef};
use crate::source::HeldOpen;
use crate::state::Status;

/// The coordinator sweeps for timeouts every 10 s; this allows for a failover too.
const GRACE_MS: i64 = 60_000;
/// A marker is stamped before it waits for the log's lock, so the batch before it may be this much
/// younger than its stamp.
const APPEND_DELAY_MS: i64 = 500;
/// The default `transactional.id.expiration.ms`.
const ID_EXPIRY_MS: i64 = 7 * 86_400_000;
/// The timeout of a two-phase transaction (KIP-939), which has none.
const NO_TIMEOUT: i32 = i32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Hanging,
    Open,
    Unconfirmed,
}

#[derive(Clone, Copy, Debug)]
pub enum Reason {
    /// The coordinator let go of the partition with this record, or never held it since.
    Released(Transition),
    /// No transactional id has the producer id.
    NoOwner,

    TwoPhase,
    WithinTimeout {
        deadline: i64,
        timeout_ms: i64,
    },
    PastTimeout {
        deadline: i64,
    },
    /// The coordinator has decided, and is in this state.
    MarkerOwed(Status),
    /// It began or ended while eos read a running cluster.
    InFlight,

    /// The marker may lie in a range of the partition that was not read.
    MarkerMayBeUnread,
    /// The partition may have been copied before the marker came.
    DataMayBeOlder {
        released_at: i64,
    },
    /// The data has a later epoch than any that this partition of the coordinator shows.
    CoordinatorIsOlder {
        partition: PartitionIdx,
        epoch: i16,
    },
    CoordinatorMayBeOlder(PartitionIdx),
    CoordinatorUnread(PartitionIdx),
    /// No partition shows the producer id, but any of them may have been copied before it began.
    OwnerMayBeNewer,
    CoordinatorAbsent,
    /// The user may not see every transactional id of a running cluster.
    OwnerMayBeHidden,
}

/// How the broker that wrote the partition wants to be told which transaction to abort.
#[derive(Clone, Copy, Debug)]
pub enum AbortForm {
    /// This form cannot hit a later transaction.
    StartOffset,
    /// A broker before 2.8 cannot describe its producers, so it must be given their epochs.
    ProducerId { coordinator_epoch: i32 },
}

#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    pub reason: Reason,
    /// Whether the verdict would stand whatever the unread records hold.
    pub is_proven: bool,
    /// By a broker's clock, it was open by then.
    pub began_by: Option<i64>,
    /// A lower bound, in broker time.
    pub age_ms: Option<i64>,
    /// The coordinator's record that the verdict rests on, and its partition.
    pub witness: Option<(PartitionIdx, Transition)>,
    /// Only a transaction that is proven to hang has one.
    pub abort: Option<AbortForm>,
    /// Whether its data cannot belong to a transaction that committed and lost its marker.
    pub is_aborted_work: bool,
}

impl Reason {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Released(_) | Self::NoOwner => Verdict::Hanging,
            Self::TwoPhase
            | Self::WithinTimeout { .. }
            | Self::PastTimeout { .. }
            | Self::MarkerOwed(_)
            | Self::InFlight => Verdict::Open,
            _ => Verdict::Unconfirmed,
        }
    }
}

impl Judgement {
    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }
}

pub(super) struct Judge<'a> {
    pub coverage: &'a Coverage<'a>,
    pub coordinator: &'a TxnCoordinator,
    producers: &'a TxnProducers,
    has_all_coordinators: bool,
}

impl<'a> Judge<'a> {
    pub fn new(
        coverage: &'a Coverage<'a>,
        coordinator: &'a TxnCoordinator,
        producers: &'a TxnProducers,
    ) -> Self {
        let catalog = coverage.catalog;
        Self {
            coverage,
            coordinator,
            producers,
            has_all_coordinators: catalog.has_topic(TRANSACTION_STATE)
                && catalog.absent_partitions(TRANSACTION_STATE).is_empty(),
        }
    }

    pub fn judge(
        &self,
        replica: ReplicaRef<'_>,
        history: &History,
        open: &OpenTransaction,
    ) -> Judgement {
        let case = Case {
            judge: self,
            replica,
            history,
            open,
            producer: self.producers.get(replica.idx(), open.producer_id),
        };
        case.judgement()
    }

    /// A partition of `__transaction_state`.
    fn log(&self, partition: PartitionIdx) -> CoordinatorLog<'a> {
        let replica = self.coverage.catalog.chosen(partition);
        let history = self.coverage.histories.get(replica);
        CoordinatorLog {
            replica,
            history: history.expect("the pass reads every partition of the coordinator"),
        }
    }

    /// Whether the log is known to go on where the copy ends.
    fn is_cut(&self, replica: ReplicaRef<'_>, history: &History) -> bool {
        !self.coverage.has_read(replica, history.log_end..i64::MAX)
    }

    /// Whether every record was read and understood, from an offset to where the copy ends.
    fn has_read_from(&self, log: CoordinatorLog<'_>, offset: i64) -> bool {
        // Damage in the last batch counts as one offset past the end.
        let has_loss = log
            .history
            .losses()
            .any(|gap| gap.least_offsets().end > offset);
        !has_loss
            && self
                .coverage
                .has_read(log.replica, offset..log.history.log_end)
            && !self
                .coordinator
                .undecoded
                .has_any_from(log.replica.idx(), offset)
    }
}

#[derive(Clone, Copy)]
struct CoordinatorLog<'a> {
    replica: ReplicaRef<'a>,
    history: &'a History,
}

struct Case<'a> {
    judge: &'a Judge<'a>,
    replica: ReplicaRef<'a>,
    history: &'a History,
    open: &'a OpenTransaction,
    producer: Option<&'a TxnProducer>,
}

impl Case<'_> {
    fn trouble(&self) -> Option<&Trouble> {
        self.producer?.trouble.as_deref()
    }

    fn judgement(&self) -> Judgement {
        let mut judgement = Judgement {
            reason: Reason::CoordinatorAbsent,
            is_proven: false,
            began_by: self.open.open_by,
            age_ms: self.seen_open(),
            witness: None,
            abort: None,
            is_aborted_work: self.is_aborted_work(),
        };
        match self.judge.coordinator.owner(self.open.producer_id) {
            Some(owner) => self.judge_by_owner(owner, &mut judgement),
            None => judgement.reason = self.without_owner(),
        }
        if let (Some(now), Some(began)) = (self.asked_at(), judgement.began_by) {
            judgement.age_ms = judgement.age_ms.max(Some(now.saturating_sub(began)));
        }
        if judgement.verdict() != Verdict::Open && self.is_in_flight() {
            judgement.reason = Reason::InFlight;
            judgement.is_proven = true;
        }
        if judgement.verdict() == Verdict::Hanging {
            if self.may_miss_marker() {
                judgement.reason = Reason::MarkerMayBeUnread;
            } else {
                judgement.is_proven = true;
                judgement.abort = Some(self.abort_form());
            }
        }
        judgement
    }

    fn judge_by_owner(&self, owner: &Owner, judgement: &mut Judgement) {
        let partition = owner.coordinator_partition;
        let log = self.judge.log(partition);
        let hold = self
            .trouble()
            .map(|trouble| trouble.hold)
            .unwrap_or_default();
        let mut witness = match hold {
            Hold::Held(_) => owner.last,
            Hold::Released(released) => released,
            Hold::NeverSeen => owner.first,
        };
        judgement.reason = if !self.judge.has_read_from(log, witness.offset) {
            Reason::CoordinatorUnread(partition)
        } else if self.open.producer_epoch > owner.last.producer_epoch {
            // The coordinator logs an epoch before any producer can use it.
            witness = owner.last;
            let epoch = owner.last.producer_epoch;
            Reason::CoordinatorIsOlder { partition, epoch }
        } else if let Hold::Held(added) = hold {
            let now = self.history.broker_time.max(log.history.broker_time);
            let now = now.unwrap_or(added.time);
            let held_for = now.saturating_sub(added.time).max(0);
            judgement.age_ms = judgement.age_ms.max(Some(held_for));
            judgement.began_by = Some(added.time.min(judgement.began_by.unwrap_or(i64::MAX)));
            let is_cut = self.judge.is_cut(self.replica, self.history)
                || self.judge.is_cut(log.replica, log.history);
            judgement.is_proven = !self.may_miss_marker() && !is_cut;
            held(&owner.last, now)
        } else {
            self.released(owner, log, witness)
        };
        judgement.witness = Some((partition, witness));
    }

    fn released(&self, owner: &Owner, log: CoordinatorLog<'_>, released: Transition) -> Reason {
        if self.is_of_one_moment_with(log) || self.was_open_around(log) {
            return Reason::Released(released);
        }
        let outlasts_release = self.is_clearly_after(self.history.broker_time, released.time);
        if self.open.open_by.is_none() || !outlasts_release {
            let released_at = released.time;
            return Reason::DataMayBeOlder { released_at };
        }
        // The timeout changes only with the epoch, so even an older copy of the coordinator has it
        // right. A copy that is known to be cut short could have shown more, though.
        let is_overdue = self.seen_open() > Some(i64::from(owner.last.timeout_ms) + GRACE_MS);
        if self.is_current(log) || is_overdue && !self.judge.is_cut(log.replica, log.history) {
            Reason::Released(released)
        } else {
            Reason::CoordinatorMayBeOlder(log.replica.idx())
        }
    }

    /// The coordinator's records are keyed by transactional id, so any of its partitions may hold
    /// the producer id.
    fn without_owner(&self) -> Reason {
        if !self.judge.has_all_coordinators {
            return Reason::CoordinatorAbsent;
        }
        let partitions = self.judge.coverage.catalog.partitions_of(TRANSACTION_STATE);
        let logs = || partitions.clone().map(|it| self.judge.log(it.idx()));
        let is_unread = |log: &CoordinatorLog<'_>| {
            let is_cut = self.judge.is_cut(log.replica, log.history) && !self.is_current(*log);
            // Kafka never deletes the head of this topic, so a late start means a partial copy.
            let lacks_head = log.replica.first_offset > 0 && log.replica.live.is_none();
            is_cut || lacks_head || !self.judge.has_read_from(*log, 0)
        };
        if let Some(log) = logs().find(is_unread) {
            return Reason::CoordinatorUnread(log.replica.idx());
        }
        if logs().all(|log| self.was_open_around(log)) {
            let may_be_hidden = self.held_by_leader().is_some_and(|it| it.may_be_hidden);
            return if may_be_hidden {
                Reason::OwnerMayBeHidden
            } else {
                Reason::NoOwner
            };
        }
        // The admin API's answers stand in for the log, and may leave ids out.
        if logs()
            .any(|log| log.replica.live.is_some() && !self.judge.coverage.is_whole(log.replica))
        {
            return Reason::OwnerMayBeHidden;
        }
        // A compacted log that was copied much later may have forgotten an id that did end this
        // transaction.
        let is_complete =
            logs().all(|log| self.is_current(log) && log.history.last_hole_end.is_none());
        let longest_timeout =
            i64::from(self.judge.coordinator.longest_timeout_ms).max(LONG_WAIT_MS);
        let is_overdue = self.seen_open() > Some(longest_timeout + GRACE_MS);
        let is_any_current = logs().any(|log| self.is_current(log));
        if is_complete || is_overdue && is_any_current || self.seen_open() > Some(ID_EXPIRY_MS) {
            Reason::NoOwner
        } else {
            Reason::OwnerMayBeNewer
        }
    }

    /// Whether the marker may lie in the part of the partition that the copy spans, and be unread.
    fn may_miss_marker(&self) -> bool {
        let from = self.open.open_up_to;
        let has_hole = from < self.replica.first_offset || self.history.has_loss_from(from);
        has_hole && self.held_by_leader().is_none()
    }

    /// What a running leader said of this transaction, if it held it open throughout.
    fn held_by_leader(&self) -> Option<&HeldOpen> {
        let all = self.replica.live.as_ref()?.open.as_ref()?;
        let held = all
            .iter()
            .find(|it| it.producer_id == self.open.producer_id)?;
        // If the batches show a later beginning, the one that was held has ended meanwhile.
        let between = held.first_offset..self.open.first_offset;
        let may_be_same = || {
            between.start < self.history.first_read
                || !self.judge.coverage.has_read(self.replica, between.clone())
        };
        (between.start == between.end || !between.is_empty() && may_be_same()).then_some(held)
    }

    fn is_in_flight(&self) -> bool {
        let live = self.replica.live.as_ref();
        live.is_some_and(|live| live.open.is_some()) && self.held_by_leader().is_none()
    }

    /// Whether a running leader held it open both before and after the coordinator was read.
    fn was_open_around(&self, log: CoordinatorLog<'_>) -> bool {
        self.held_by_leader().is_some() && log.replica.live.is_some()
    }

    /// For how long the partition shows it open.
    fn seen_open(&self) -> Option<i64> {
        Some(self.history.broker_time?.saturating_sub(self.open.open_by?))
    }

    /// When a running leader was asked. This is no broker's clock, so it decides no verdict.
    fn asked_at(&self) -> Option<i64> {
        self.held_by_leader()
            .and(self.replica.live.as_ref())
            .map(|live| live.time)
    }

    fn is_clearly_after(&self, later: Option<i64>, earlier: i64) -> bool {
        later > Some(earlier.saturating_add(self.judge.coverage.catalog.clock_skew()))
    }

    /// Whether a coordinator's copy was taken after the open data was written, and so knows of its
    /// transaction.
    fn is_current(&self, log: CoordinatorLog<'_>) -> bool {
        self.open.open_by.is_some_and(|time| {
            self.is_clearly_after(
                log.history.broker_time,
                time.saturating_add(APPEND_DELAY_MS),
            )
        })
    }

    /// In a larger cluster, another broker may have gone on.
    fn is_of_one_moment_with(&self, log: CoordinatorLog<'_>) -> bool {
        let coverage = self.judge.coverage;
        coverage.catalog.metadata.has_one_broker()
            && coverage
                .histories
                .are_of_one_moment(self.replica, log.replica)
    }

    fn is_aborted_work(&self) -> bool {
        let has_only_aborted = |it: &Trouble| it.last_decision.is_some() && !it.has_committed;
        self.open.follows_abort || self.trouble().is_some_and(has_only_aborted)
    }

    /// Topic ids came with Kafka 2.8, as did the request that the other form needs.
    fn abort_form(&self) -> AbortForm {
        let is_old_broker = self.replica.has_files()
            && self.replica.node_id.is_some()
            && self.replica.topic_id.is_none()
            && self.judge.coverage.catalog.metadata.topics.is_empty();
        if !is_old_broker {
            return AbortForm::StartOffset;
        }
        // The broker refuses a lower epoch than it has seen, and a higher one would fence the
        // real coordinator.
        let mut coordinator_epoch = self.producer.map_or(0, |it| it.coordinator_epoch.max(0));
        self.replica
            .producer_snapshot(self.history.log_end, |entry| {
                if entry.producer_id == self.open.producer_id {
                    coordinator_epoch = coordinator_epoch.max(entry.coordinator_epoch);
                }
            });
        AbortForm::ProducerId { coordinator_epoch }
    }
}

/// Why the coordinator still holds a transaction whose last record is `last`.
fn held(last: &Transition, now: i64) -> Reason {
    let timeout_ms = i64::from(last.timeout_ms);
    let deadline = last.start_time.saturating_add(timeout_ms);
    match last.state {
        Status::Ongoing if last.timeout_ms == NO_TIMEOUT => Reason::TwoPhase,
        Status::Ongoing if now <= deadline => Reason::WithinTimeout {
            deadline,
            timeout_ms,
        },
        Status::Ongoing => Reason::PastTimeout { deadline },
        state => Reason::MarkerOwed(state),
    }
}

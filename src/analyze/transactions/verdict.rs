//! Whether an open transaction hangs.
//!
//! The partition shows it open from one time to another, and the coordinator's log shows that it did not hold the partition
//! from one time to another. Only if these overlap will the marker never come. Each directory was copied at its own time, so
//! each is judged by the broker timestamps in it.

use super::Transition;
use super::coordinator::{Coordinator, Owner};
use super::watch::{Hold, Watch};
use crate::format::TRANSACTION_STATE;
use crate::log::{Catalog, Histories, History, LONG_WAIT_MS, OpenTransaction, ReplicaRef};
use crate::report::words;
use crate::state::Status;

/// The coordinator sweeps for timeouts every 10 s; this allows for a failover too.
const GRACE_MS: i64 = 60_000;
/// A marker is stamped before it waits for the log's lock, so the batch before it may be this much younger than its stamp.
const APPEND_DELAY_MS: i64 = 500;
/// The default `transactional.id.expiration.ms`.
const ID_EXPIRY_MS: i64 = 7 * 86_400_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Hanging,
    Open,
    Unconfirmed,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["hanging", "open", "unconfirmed"][self as usize]
    }
}

pub struct Judgement {
    pub verdict: Verdict,
    pub reason: String,
    /// What would settle or end it, unless it hangs.
    pub next_step: String,
    /// A lower bound, in broker time.
    pub age: Option<i64>,
    /// The coordinator's record that the verdict rests on.
    pub witness: Option<Transition>,
}

pub struct Case<'a> {
    pub catalog: &'a Catalog,
    pub histories: &'a Histories,
    pub coordinator: &'a Coordinator,
    pub source: ReplicaRef<'a>,
    pub history: &'a History,
    pub open: &'a OpenTransaction,
}

impl Case<'_> {
    pub fn owner(&self) -> Option<&Owner> {
        self.coordinator.owner(self.open.producer_id)
    }

    pub fn watch(&self) -> Option<&Watch> {
        self.coordinator
            .watch_of(self.open.producer_id, self.source.id)
    }

    pub fn judge(&self) -> Judgement {
        let judgement = match (self.owner(), self.watch().map(|watch| watch.hold)) {
            (Some(owner), Some(Hold::Held(added))) => self.held(owner, &added),
            (Some(owner), Some(Hold::Released(released))) => self.released(owner, &released),
            (Some(owner), _) => self.released(owner, &owner.first),
            (None, _) => self.unknown(),
        };
        if judgement.verdict == Verdict::Hanging && self.history.has_loss_from(self.open.open_up_to)
        {
            let reason = "its marker may lie in a range of this copy that is damaged or missing.";
            return self.unconfirmed(
                reason.into(),
                format!(
                    "copy {} again, or from another replica.",
                    self.source.partition
                ),
            );
        }
        judgement
    }

    /// For how long the partition shows it open.
    fn seen_open(&self) -> Option<i64> {
        Some(self.history.broker_time?.saturating_sub(self.open.open_by?))
    }

    fn is_clearly_after(&self, later: Option<i64>, earlier: Option<i64>) -> bool {
        later.zip(earlier).is_some_and(|(later, earlier)| {
            later > earlier.saturating_add(self.catalog.clock_skew())
        })
    }

    /// Whether a coordinator's copy was taken after the open data was written, and so knows of its transaction.
    fn is_current(&self, log: &History) -> bool {
        self.is_clearly_after(
            log.broker_time,
            self.open
                .open_by
                .map(|time| time.saturating_add(APPEND_DELAY_MS)),
        )
    }

    fn coordinator_log(&self, id: usize) -> &History {
        self.histories
            .get(self.catalog.chosen(id))
            .expect("the pass reads every coordinator partition")
    }

    /// Whether a record after `offset` may be unread, because of damage or a version that eos does not know.
    fn is_unread_after(&self, id: usize, offset: i64) -> bool {
        self.coordinator.undecoded.last_offset(id) > Some(offset)
            || self
                .coordinator_log(id)
                .losses()
                .any(|gap| gap.least_offsets().end > offset)
    }

    /// In a larger cluster, another broker may have gone on.
    fn is_one_moment(&self, home: usize) -> bool {
        self.catalog.metadata.has_one_broker()
            && self
                .histories
                .are_of_one_moment(self.source, self.catalog.chosen(home))
    }

    fn judgement(&self, verdict: Verdict, reason: String, next_step: String) -> Judgement {
        Judgement {
            verdict,
            reason,
            next_step,
            age: self.seen_open(),
            witness: None,
        }
    }

    fn unconfirmed(&self, reason: String, next_step: String) -> Judgement {
        self.judgement(Verdict::Unconfirmed, reason, next_step)
    }

    fn held(&self, owner: &Owner, added: &Transition) -> Judgement {
        let (id, last) = (&owner.transactional_id, &owner.last);
        if self.is_unread_after(owner.home, last.offset) {
            return self.unread(owner.home);
        }
        let now = self
            .history
            .broker_time
            .max(self.coordinator_log(owner.home).broker_time)
            .unwrap_or(added.time);
        let deadline = last.start_time.saturating_add(last.timeout_ms);
        let (reason, next_step) = match last.state {
            Status::Ongoing if last.timeout_ms == i64::from(i32::MAX) => (
                format!("{id} is in a two-phase transaction, which has no timeout."),
                "have the transaction manager that prepared it commit or abort it.".into(),
            ),
            Status::Ongoing if now <= deadline => (
                format!("the coordinator holds it for {id}, and aborts it at {} (timeout {}).", words::time(deadline), words::duration(last.timeout_ms)),
                "wait, or start a producer under that transactional.id, which ends it at once. Do not abort it by hand.".into(),
            ),
            Status::Ongoing => (
                format!("the coordinator holds it for {id}, past its timeout at {}.", words::time(deadline)),
                "the coordinator owes the abort. If readers are still stuck, check that it is running; do not abort by hand.".into(),
            ),
            state => (
                format!("{id} is in {state:?}: the coordinator has decided, and still owes the marker."),
                "check that the coordinator can reach this partition's leader. An abort by hand could split the transaction.".into(),
            ),
        };
        let age = self
            .seen_open()
            .max(Some(now.saturating_sub(added.time).max(0)));
        Judgement {
            age,
            witness: Some(*last),
            ..self.judgement(Verdict::Open, reason, next_step)
        }
    }

    fn released(&self, owner: &Owner, released: &Transition) -> Judgement {
        let (id, partition, home) = (
            &owner.transactional_id,
            self.source.partition,
            self.catalog.chosen(owner.home).partition,
        );
        let is_overdue = self.seen_open() > Some(owner.last.timeout_ms.saturating_add(GRACE_MS));
        let (when, is_one_moment) = (words::time(released.time), self.is_one_moment(owner.home));
        let judgement = if self.is_unread_after(owner.home, released.offset) {
            self.unread(owner.home)
        } else if !is_one_moment
            && (self.open.open_by.is_none()
                || !self.is_clearly_after(self.history.broker_time, Some(released.time)))
        {
            self.unconfirmed(
                format!("the coordinator has not held {partition} for {id} since {when}, but no broker timestamp in this copy of the partition is late enough to show that the marker never came."),
                format!("copy {partition} again, or ask the live cluster with kafka-transactions.sh find-hanging."),
            )
        } else if is_one_moment || is_overdue || self.is_current(self.coordinator_log(owner.home)) {
            let reason = format!(
                "{id} was {:?} at {when} and has not held {partition} since, so the coordinator will never write this marker.",
                released.state
            );
            self.judgement(Verdict::Hanging, reason, String::new())
        } else {
            self.unconfirmed(
                format!(
                    "the copy of {home} may be older than this data, so the coordinator may know more than it shows."
                ),
                format!("copy {home} again, after the data."),
            )
        };
        Judgement {
            witness: Some(*released),
            ..judgement
        }
    }

    fn unread(&self, home: usize) -> Judgement {
        let home = self.catalog.chosen(home).partition;
        self.unconfirmed(
            format!("{home} has records that eos could not read, and they may concern it."),
            format!("copy {home} again, or from another replica."),
        )
    }

    /// The coordinator's records are keyed by transactional id, so any of its partitions may hold the producer id.
    fn unknown(&self) -> Judgement {
        let (present, absent) = (
            self.catalog.topic(TRANSACTION_STATE),
            self.catalog.absent_partitions(TRANSACTION_STATE),
        );
        if present.is_empty() || !absent.is_empty() {
            let names = if present.is_empty() {
                format!("{TRANSACTION_STATE}-*")
            } else {
                words::list(
                    absent
                        .iter()
                        .map(|index| format!("{TRANSACTION_STATE}-{index}")),
                    8,
                )
            };
            return self.unconfirmed(
                "its coordinator's log is not in this copy.".into(),
                format!("fetch {names} from the brokers that hold them, and run eos on all the copies together."),
            );
        } else if let Some(home) = present.clone().find(|&id| self.is_unread_after(id, -1)) {
            return self.unread(home);
        }
        let logs = || present.clone().map(|id| self.coordinator_log(id));
        let is_current = |log: &History| self.is_current(log);
        let is_overdue =
            self.seen_open() > Some(self.coordinator.longest_timeout.max(LONG_WAIT_MS) + GRACE_MS);
        // A compacted log that was copied much later may have forgotten an id that did end this transaction.
        let is_complete =
            logs().all(|log| is_current(log) && log.log_start == 0 && log.last_hole_end.is_none());
        if is_complete
            || is_overdue && logs().any(is_current)
            || self.seen_open() > Some(ID_EXPIRY_MS)
        {
            return self.judgement(
                Verdict::Hanging,
                "no transactional id has this producer id, so no coordinator will ever write its marker.".into(),
                String::new(),
            );
        }
        self.unconfirmed(
            format!("no transactional id in this copy has that producer id, but {TRANSACTION_STATE} may have been copied before it began."),
            format!("copy {TRANSACTION_STATE}-* again, after the data."),
        )
    }
}

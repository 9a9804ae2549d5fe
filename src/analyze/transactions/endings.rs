//! Transactions that have ended, but not as they should: late writes, splits and timeouts.
//!
//! All are found while the coordinator's log is replayed, by comparing when it took and let go of
//! a partition with the markers there.

use std::ops::Range;

use hashbrown::HashMap;

use super::producers::{BatchAfterAbort, Hold, TxnProducer};
use super::{TimedOut, Transition};
use crate::format::{CONSUMER_OFFSETS, ProducerId};
use crate::log::{Coverage, PartitionIdx};
use crate::source::BatchAddress;
use crate::state::Status;

/// A batch must be this much older than its transaction to count as late. It is twice the skew
/// that brokers' clocks may have, and far above the time that a marker takes to arrive.
const LATE_MS: i64 = 1000;
/// Where the epoch identifies a transaction, times only need to narrow the search.
const EPOCH_SEARCH_MS: i64 = 60_000;

/// Whose transaction it was, and where.
#[derive(Clone)]
pub struct Writer {
    pub partition: PartitionIdx,
    pub producer_id: ProducerId,
    pub transactional_id: Box<str>,
    coordinator_partition: PartitionIdx,
}

/// Whose clock shows that a batch was late.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Broker,
    Producer,
}

/// A batch that lay in the partition before the coordinator added the partition to the
/// transaction that took it.
pub struct LateWrite {
    pub writer: Writer,
    pub offset: i64,
    pub address: BatchAddress,
    pub records: u64,
    pub abort_offset: i64,
    /// This is absent while the transaction that took it is open.
    pub commit_offset: Option<i64>,
    /// By how long it preceded that transaction.
    pub lead_ms: i64,
    pub clock: Clock,
    times: Range<i64>,
    /// The coordinator's records that it rests on.
    records_used: Range<i64>,
}

/// A marker that contradicts what the coordinator decided.
pub struct Split {
    pub writer: Writer,
    pub marker: SplitMarker,
    pub decision: Transition,
    pub is_proven: bool,
    /// The data's offsets, and the coordinator's, that it rests on.
    offsets_used: Range<i64>,
    records_used: Range<i64>,
}

#[derive(Clone, Copy)]
pub enum SplitMarker {
    Abort {
        offset: i64,
        address: BatchAddress,
    },
    /// There are only COMMITs from this offset on, where an ABORT should be among them.
    Commits {
        first_offset: i64,
    },
}

#[derive(Default)]
pub(super) struct Endings {
    pub late_writes: Vec<LateWrite>,
    pub splits: Vec<Split>,
    pub timed_out: Vec<TimedOut>,
    /// By transactional id, the timeouts after which it has not committed yet.
    unnoticed: HashMap<String, Vec<TimedOut>>,
}

/// The coordinator's record at hand.
pub(super) struct Step<'a> {
    pub transactional_id: &'a str,
    pub coordinator_partition: PartitionIdx,
    pub transition: &'a Transition,
    /// How far the coordinator's clock may be from that of a partition's leader.
    pub skew: i64,
}

impl Step<'_> {
    pub fn writer(&self, producer: &TxnProducer) -> Writer {
        Writer {
            partition: producer.partition,
            producer_id: producer.producer_id,
            transactional_id: self.transactional_id.into(),
            coordinator_partition: self.coordinator_partition,
        }
    }
}

impl BatchAfterAbort {
    fn lead_by_broker(&self, time: i64) -> Option<i64> {
        let lead = time.saturating_sub(self.written_by?);
        (lead > LATE_MS).then_some(lead)
    }

    fn lead_by_producer(&self, time: i64, clock_lag: Option<u16>) -> Option<i64> {
        let lead = time.saturating_sub(self.created?);
        (lead > i64::from(clock_lag?) + LATE_MS).then_some(lead)
    }

    /// Whether the batch is clearly older than `time`, by either clock.
    pub(super) fn may_precede(&self, time: i64, clock_lag: Option<u16>) -> bool {
        self.lead_by_broker(time).is_some() || self.lead_by_producer(time, clock_lag).is_some()
    }

    /// By how long the batch preceded a transaction that added the partition at `added`.
    fn lead(&self, added: i64, clock_lag: Option<u16>) -> Option<(i64, Clock)> {
        if let Some(lead) = self.lead_by_broker(added) {
            return Some((lead, Clock::Broker));
        }
        // A producer adds a partition in order to write to it. If no batch is as new as that, this
        // one is that write, and its timestamps are those of older events.
        let own_write_lead = added.saturating_sub(self.last_created);
        if own_write_lead > i64::from(clock_lag?) + LATE_MS {
            return None;
        }
        Some((self.lead_by_producer(added, clock_lag)?, Clock::Producer))
    }
}

impl Endings {
    /// The coordinator adds the producer's partition to a transaction.
    pub fn add(&mut self, producer: &mut TxnProducer, step: &Step<'_>) {
        self.late_writes.extend(late_write(producer, step));
        if let Some(trouble) = &mut producer.trouble {
            trouble.hold = Hold::Held(*step.transition);
        }
    }

    /// The coordinator lets go of a partition that it has held since `added`, after `decision`.
    pub fn release(
        &mut self,
        producer: &mut TxnProducer,
        has_every_marker: bool,
        [added, decision]: [&Transition; 2],
        step: &Step<'_>,
    ) {
        let released = step.transition;
        let contradiction = match (decision.state, released.state) {
            (Status::PrepareCommit, Status::CompleteCommit) => {
                abort_within(producer, added, decision, step)
            }
            (Status::PrepareAbort, Status::CompleteAbort) if has_every_marker => {
                commits_instead(producer, added, decision, step)
            }
            _ => None,
        };
        if let Some((marker, offsets_used)) = contradiction {
            // Two brokers' clocks identify a transaction less surely than its own epoch does.
            let has_own_epoch = decision.bumps_epoch && matches!(marker, SplitMarker::Abort { .. });
            self.splits.push(Split {
                writer: step.writer(producer),
                marker,
                decision: *decision,
                is_proven: step.skew == 0 || has_own_epoch,
                offsets_used,
                records_used: added.offset..released.offset,
            });
        }
        if let Some(trouble) = &mut producer.trouble {
            trouble.hold = Hold::Released(*released);
            trouble.last_decision = Some(decision.state);
            trouble.has_committed |= decision.state == Status::PrepareCommit;
        }
    }

    /// The coordinator has completed the abort of a transaction that timed out with `decision`.
    pub fn time_out(&mut self, producer: &TxnProducer, decision: &Transition, step: &Step<'_>) {
        let from = decision.time.saturating_sub(step.skew);
        let to = step.transition.time.saturating_add(step.skew);
        let aborts = producer.aborts_between(from, to);
        let mut aborted = aborts.filter_map(|abort| Some((abort, abort.data?)));
        // The partition may have been copied before the id went on.
        if let Some((abort, data)) = aborted.find(|(_, data)| data.epoch < decision.producer_epoch)
            && producer.has_committed_after(abort)
        {
            let timeouts = self.unnoticed.entry_ref(step.transactional_id).or_default();
            timeouts.push(TimedOut {
                writer: step.writer(producer),
                offsets: data.first_offset..abort.offset,
                time: decision.time,
                timeout_ms: decision.timeout_ms,
            });
        }
    }

    /// An id commits. One that commits offsets too has read its aborted input again.
    pub fn commit(&mut self, transactional_id: &str, partitions: &str) {
        if let Some(timeouts) = self.unnoticed.remove(transactional_id)
            && !partitions.contains(CONSUMER_OFFSETS)
        {
            self.timed_out.extend(timeouts);
        }
    }

    /// Keeps those in scope that no unread record could explain.
    pub fn confirmed(mut self, coverage: &Coverage<'_>) -> Self {
        let catalog = coverage.catalog;
        let holds = |writer: &Writer, offsets: &Range<i64>, records: &Range<i64>| {
            let coordinator = catalog.chosen(writer.coordinator_partition);
            catalog[writer.partition].is_selected
                && coverage.has_read(catalog.chosen(writer.partition), offsets.clone())
                && coverage.has_read(coordinator, records.clone())
        };
        self.late_writes.retain(|late| {
            let offsets = late.abort_offset..late.commit_offset.unwrap_or(late.offset);
            catalog.scope.overlaps(late.times.start, late.times.end)
                && holds(&late.writer, &offsets, &late.records_used)
        });
        self.timed_out.retain(|timed_out| {
            let partition = &catalog[timed_out.writer.partition];
            partition.is_selected && catalog.scope.overlaps(timed_out.time, timed_out.time)
        });
        self.timed_out.sort_by_key(|timed_out| timed_out.time);
        self.splits.retain(|split| {
            catalog
                .scope
                .overlaps(split.decision.start_time, split.decision.time)
                && holds(&split.writer, &split.offsets_used, &split.records_used)
        });
        self.late_writes
            .sort_by_key(|late| (late.writer.partition, late.writer.producer_id));
        self.splits
            .sort_by_key(|split| (split.writer.partition, split.writer.producer_id));
        self
    }
}

fn late_write(producer: &mut TxnProducer, step: &Step<'_>) -> Option<LateWrite> {
    let added = step.transition;
    let trouble = producer.trouble.as_mut()?;
    let (Some(Status::PrepareAbort), Hold::Released(released)) =
        (trouble.last_decision, trouble.hold)
    else {
        return None;
    };
    let earlier = trouble
        .after_aborts
        .partition_point(|batch| batch.abort_time <= added.time);
    let batch = trouble.after_aborts[..earlier].last_mut()?;
    // Only the first transaction after its own abort can have taken the batch.
    let was_judged = std::mem::replace(&mut batch.is_judged, true);
    let is_its_abort = released.time.abs_diff(batch.abort_time) < LATE_MS as u64;
    let commit_time = batch.commit.map_or(i64::MAX, |commit| commit.time);
    if was_judged || !is_its_abort || commit_time < added.time {
        return None;
    }
    let batch = *batch;
    let (lead_ms, clock) = batch.lead(added.time, producer.clock_lag)?;
    Some(LateWrite {
        writer: step.writer(producer),
        offset: batch.offset,
        address: batch.address,
        records: batch.records,
        abort_offset: batch.abort_offset,
        commit_offset: batch.commit.map(|commit| commit.offset),
        lead_ms,
        clock,
        times: batch.abort_time..commit_time,
        records_used: released.offset..added.offset,
    })
}

/// An ABORT that closed the data of a transaction that the coordinator committed.
fn abort_within(
    producer: &TxnProducer,
    added: &Transition,
    decision: &Transition,
    step: &Step<'_>,
) -> Option<(SplitMarker, Range<i64>)> {
    if added.state != Status::Ongoing {
        return None;
    }
    // Without an epoch of its own, the marker must lie strictly within the transaction's time.
    let margin = if decision.bumps_epoch {
        -EPOCH_SEARCH_MS
    } else {
        step.skew + 1
    };
    let from = added.time.saturating_add(margin);
    let to = step.transition.time.saturating_sub(margin);
    producer.aborts_between(from, to).find_map(|abort| {
        let data = abort
            .data
            .filter(|data| data.epoch == added.producer_epoch)?;
        let marker = SplitMarker::Abort {
            offset: abort.offset,
            address: abort.address,
        };
        Some((marker, data.first_offset..abort.offset))
    })
}

/// COMMITs where the coordinator's ABORT should be.
fn commits_instead(
    producer: &TxnProducer,
    added: &Transition,
    decision: &Transition,
    step: &Step<'_>,
) -> Option<(SplitMarker, Range<i64>)> {
    let released = step.transition;
    let from = added.time.saturating_sub(step.skew + LATE_MS);
    let to = released.time.saturating_add(step.skew + LATE_MS);
    if producer.aborts_between(from, to).next().is_some() {
        return None;
    }
    let commits = producer.commits_around(decision.time)?;
    let spans_it = commits.first_time <= released.time.saturating_sub(step.skew)
        && commits.last_time >= decision.time.saturating_add(step.skew)
        && commits.last_time > added.time;
    let first_offset = commits.first_offset;
    spans_it.then_some((
        SplitMarker::Commits { first_offset },
        first_offset..first_offset,
    ))
}

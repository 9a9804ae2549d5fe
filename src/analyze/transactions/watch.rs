//! One transactional producer in one partition: what the data shows, and what the coordinator says about it.

use super::Transition;
use crate::log::{BatchMeta, History};
use crate::source::BatchAddress;
use crate::state::Status;

/// A batch must be this much older than its transaction to count as late.
const LATE_MS: i64 = 1000;

/// A transaction's data in the partition.
#[derive(Clone, Copy, Debug, Default)]
pub struct Data {
    pub first_offset: i64,
    pub place: BatchAddress,
    pub epoch: i16,
    /// In its first batch.
    pub first_records: u64,
    /// By the producer's clock: the newest record of its first batch, and of its last.
    created: (i64, i64),
    /// By the broker's: the first batch was there by then.
    written_by: Option<i64>,
    /// The offset and time of the ABORT that it directly follows, in the same epoch.
    pub after_abort: Option<(i64, i64)>,
}

/// An ABORT marker, or COMMIT markers in a row. So memory grows with aborts only.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub committed: bool,
    first_time: i64,
    last_time: i64,
    /// Of the first marker.
    pub offset: i64,
    pub place: BatchAddress,
    epoch: i16,
    /// The epoch of the data that an ABORT closed.
    data_epoch: Option<i16>,
}

/// Data that lay in the partition before the coordinator added the partition to the transaction that took it.
#[derive(Clone, Copy, Debug)]
pub struct LateWrite {
    pub data: Data,
    /// The offset and time of the COMMIT, unless the transaction is still open.
    pub commit: Option<(i64, i64)>,
    /// Set once the coordinator's history bears it out: by how long it was early, and whether broker time shows that.
    pub lead: Option<(i64, bool)>,
    /// Whether the coordinator has added the partition since the ABORT.
    is_judged: bool,
}

/// The coordinator's hold on the partition.
#[derive(Clone, Copy, Debug, Default)]
pub enum Hold {
    #[default]
    NeverSeen,
    /// Since this record added it.
    Held(Transition),
    /// By this record.
    Released(Transition),
}

#[derive(Debug, Default)]
pub struct Watch {
    pub partition_id: usize,
    current: Option<Data>,
    /// The oldest record that was aborted last. A late write is newer; the same work sent again is not.
    aborted_created: i64,
    endings: Vec<Ending>,
    /// The least time between a transaction's last record and its marker: the producer's clock is no further behind.
    clock_lag: Option<i64>,
    /// Whether every marker that was written is still here.
    is_whole: bool,
    pub late_writes: Vec<LateWrite>,
    /// Endings that contradict the coordinator's decision.
    pub contradictions: Vec<(Ending, Transition)>,
    pub hold: Hold,
    pub last_decision: Option<Status>,
    pub has_committed: bool,
}

impl Watch {
    /// Takes a transactional batch or marker. Returns whether it may be a late write, and wants [`Watch::stamp`].
    pub fn observe(
        &mut self,
        segment: usize,
        BatchMeta {
            position,
            header,
            marker,
            ..
        }: &BatchMeta,
    ) -> bool {
        let (place, time) = (
            BatchAddress {
                segment,
                position: *position,
            },
            header.max_timestamp,
        );
        match (marker, &mut self.current) {
            (Some(marker), _) => {
                let (offset, epoch, committed) =
                    (header.base_offset, header.producer_epoch, marker.committed);
                self.end(Ending {
                    committed,
                    first_time: time,
                    last_time: time,
                    offset,
                    place,
                    epoch,
                    data_epoch: None,
                });
            }
            (None, _) if header.is_control() => {}
            (None, Some(data)) => data.created.1 = time,
            (None, None) => {
                let abort = self
                    .endings
                    .last()
                    .filter(|last| !last.committed && last.epoch == header.producer_epoch);
                let after_abort = abort
                    .filter(|_| time > self.aborted_created)
                    .map(|abort| (abort.offset, abort.first_time));
                let (first_offset, epoch, first_records) = (
                    header.base_offset,
                    header.producer_epoch,
                    header.count as u64,
                );
                self.current = Some(Data {
                    first_offset,
                    place,
                    epoch,
                    first_records,
                    created: (time, time),
                    written_by: None,
                    after_abort,
                });
                return after_abort.is_some();
            }
        }
        false
    }

    pub fn stamp(&mut self, broker_time: i64) {
        self.current
            .iter_mut()
            .for_each(|data| data.written_by = Some(broker_time));
    }

    fn end(&mut self, mut ending: Ending) {
        if let Some(data) = self.current.take() {
            let lag = ending.first_time.saturating_sub(data.created.1).max(0);
            self.clock_lag = Some(self.clock_lag.map_or(lag, |least| least.min(lag)));
            if !ending.committed {
                (self.aborted_created, ending.data_epoch) = (data.created.0, Some(data.epoch));
            } else if data.after_abort.is_some() && self.lead(&data, ending.first_time).is_some() {
                self.late_writes.push(LateWrite {
                    data,
                    commit: Some((ending.offset, ending.first_time)),
                    lead: None,
                    is_judged: false,
                });
            }
        }
        match self.endings.last_mut() {
            Some(last) if last.committed && ending.committed => last.last_time = ending.last_time,
            Some(_) => self.endings.push(ending),
            // Most producers never abort, and need no room for a second.
            None => self.endings = vec![ending],
        }
    }

    /// By how long the data precedes `time`, if that is clearly more than clocks explain, and whether broker time shows it.
    fn lead(&self, data: &Data, time: i64) -> Option<(i64, bool)> {
        let by_broker = data
            .written_by
            .map(|written_by| time.saturating_sub(written_by))
            .filter(|lead| *lead > LATE_MS);
        let by_producer = time.saturating_sub(data.created.0);
        let is_clear = self
            .clock_lag
            .is_some_and(|lag| lag < 60_000 && by_producer > lag + LATE_MS);
        by_broker
            .map(|lead| (lead, true))
            .or(is_clear.then_some((by_producer, false)))
    }

    pub fn close(&mut self, partition_id: usize, history: &History) {
        self.partition_id = partition_id;
        self.is_whole = !history.has_loss_from(0);
        self.late_writes
            .extend(
                self.current
                    .filter(|data| data.after_abort.is_some())
                    .map(|data| LateWrite {
                        data,
                        commit: None,
                        lead: None,
                        is_judged: false,
                    }),
            );
    }

    /// The coordinator adds the partition to a transaction.
    pub fn add(&mut self, added: &Transition) {
        let after_abort = self.late_writes.partition_point(|late| {
            late.data
                .after_abort
                .is_some_and(|(_, time)| time <= added.time)
        });
        if let Some(index) = after_abort
            .checked_sub(1)
            .filter(|_| self.last_decision == Some(Status::PrepareAbort))
        {
            let late = self.late_writes[index];
            // Only the first transaction after the abort can have taken it.
            let is_first = !std::mem::replace(&mut self.late_writes[index].is_judged, true)
                && self.released_at().zip(late.data.after_abort).is_some_and(
                    |(released, (_, aborted))| released.abs_diff(aborted) < LATE_MS as u64,
                );
            if is_first && late.commit.is_none_or(|(_, time)| added.time <= time) {
                self.late_writes[index].lead = self.lead(&late.data, added.time);
            }
        }
        self.hold = Hold::Held(*added);
    }

    fn released_at(&self) -> Option<i64> {
        if let Hold::Released(released) = self.hold {
            Some(released.time)
        } else {
            None
        }
    }

    /// The coordinator lets go of the partition with `released`, after `decision`.
    pub fn release(&mut self, decision: &Transition, released: &Transition, skew: i64) {
        if let Hold::Held(added) = std::mem::replace(&mut self.hold, Hold::Released(*released)) {
            let contradiction = match (decision.state, released.state) {
                (Status::PrepareCommit, Status::CompleteCommit) => {
                    self.abort_of(&added, decision, released, skew)
                }
                (Status::PrepareAbort, Status::CompleteAbort) => {
                    self.commit_in_place_of(&added, decision, released, skew)
                }
                _ => None,
            };
            self.contradictions
                .extend(contradiction.map(|ending| (ending, *decision)));
        }
        self.last_decision = Some(decision.state);
        self.has_committed |= decision.state == Status::PrepareCommit;
    }

    fn between(&self, from: i64, to: i64) -> impl Iterator<Item = &Ending> {
        self.endings[self
            .endings
            .partition_point(|ending| ending.last_time < from)..]
            .iter()
            .take_while(move |ending| ending.first_time <= to)
    }

    /// An ABORT that closed the data of a transaction that the coordinator committed.
    fn abort_of(
        &self,
        added: &Transition,
        decision: &Transition,
        released: &Transition,
        skew: i64,
    ) -> Option<Ending> {
        // Where each transaction has its own epoch, that identifies it. Otherwise it must lie strictly within the transaction's time.
        let margin = if decision.bumps_epoch && added.state == Status::Ongoing {
            -60_000
        } else {
            skew + 1
        };
        let mut during = self.between(
            added.time.saturating_add(margin),
            released.time.saturating_sub(margin),
        );
        during
            .find(|ending| {
                added.state == Status::Ongoing && ending.data_epoch == Some(added.producer_epoch)
            })
            .copied()
    }

    /// COMMITs where the coordinator's ABORT should be.
    fn commit_in_place_of(
        &self,
        added: &Transition,
        decision: &Transition,
        released: &Transition,
        skew: i64,
    ) -> Option<Ending> {
        let has_abort = self
            .between(
                added.time.saturating_sub(skew + LATE_MS),
                released.time.saturating_add(skew + LATE_MS),
            )
            .any(|ending| !ending.committed);
        let during = self
            .between(
                decision.time.saturating_add(skew),
                released.time.saturating_sub(skew),
            )
            .next();
        during
            .filter(|ending| self.is_whole && !has_abort && ending.last_time > added.time)
            .copied()
    }
}

//! The one place that pairs transactional batches with their markers.
//!
//! In a whole log, a producer's next marker ends all its data. Where offsets are lost, a marker may
//! be lost too, and then the broker's index of aborts decides, as it does for consumers. What is
//! open at the end is squared with the newest producer snapshot, which a broker starts from.
//!
//! A transaction is followed as stretches. A new one begins after each loss and each snapshot, since
//! those are the only places where its batches can turn out to have different outcomes.

use std::cell::OnceCell;

use hashbrown::HashMap;

use super::{Aborted, BatchMeta, History, OpenTransaction, Outcome, ReplicaRef};
use crate::dense_map::{DenseMap, Keyed};
use crate::format::index::AbortedTxn;
use crate::format::{Header, Marker, ProducerId};
use crate::source::BatchAddress;

/// Names a stretch until it is decided. Then it is used again.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot(u32);

impl Slot {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a batch does to the undecided stretches.
#[derive(Clone, Copy, Debug)]
pub(super) enum Link {
    None,
    Joins(Slot),
    /// A range of the chunk's endings.
    Ends {
        first: u32,
        count: u32,
    },
}

pub(super) struct Ending {
    pub slot: Slot,
    pub outcome: Outcome,
}

/// How much the log held before some batch.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub records: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
struct Stretch {
    first_offset: i64,
    address: BatchAddress,
    records: u64,
    before: Totals,
    open_by: Option<i64>,
    follows_abort: bool,
    /// The stretch before it in the same transaction.
    earlier: Option<Slot>,
}

/// There may be millions, so this holds only what an idle producer needs.
struct Producer {
    id: ProducerId,
    /// The offset of its last marker, or -1.
    last_marker: i64,
    epoch: i16,
    last_aborted: bool,
    /// The latest stretch of its open transaction.
    open: Option<Slot>,
}

impl Keyed for Producer {
    type Key<'a> = ProducerId;

    fn key(&self) -> ProducerId {
        self.id
    }

    fn has_key(&self, id: ProducerId) -> bool {
        self.id == id
    }
}

/// The newest producer snapshot.
struct Snapshot {
    offset: Option<i64>,
    /// By producer id.
    open: HashMap<ProducerId, HeldOpen>,
}

#[derive(Clone, Copy)]
struct HeldOpen {
    first_offset: i64,
    epoch: i16,
}

pub(super) struct TransactionTracker<'a> {
    replica: ReplicaRef<'a>,
    producers: DenseMap<Producer>,
    stretches: Vec<Stretch>,
    free_slots: Vec<Slot>,
    /// The stretches that have seen no broker time yet.
    unstamped: Vec<Slot>,
    first_stamp: Option<i64>,
    /// The snapshots that the batches have not reached.
    snapshots_ahead: &'a [i64],
    /// No stretch reaches across this offset.
    last_cut: i64,
    /// A marker below this offset may be lost.
    last_loss: i64,
    /// By producer id and offset.
    indexed_aborts: OnceCell<Vec<AbortedTxn>>,
    aborted: Vec<Aborted>,
    aborted_records: u64,
    /// The first offset of the oldest transaction whose marker is above the high watermark.
    first_unreplicated: Option<i64>,
}

impl<'a> TransactionTracker<'a> {
    pub fn new(replica: ReplicaRef<'a>) -> Self {
        Self {
            replica,
            producers: DenseMap::default(),
            stretches: Vec::new(),
            free_slots: Vec::new(),
            unstamped: Vec::new(),
            first_stamp: None,
            snapshots_ahead: &replica.replica.snapshots,
            last_cut: i64::MIN,
            last_loss: i64::MIN,
            indexed_aborts: OnceCell::new(),
            aborted: Vec::new(),
            aborted_records: 0,
            first_unreplicated: None,
        }
    }

    /// The log goes on at `offset`, after batches that could not be read.
    pub fn note_loss(&mut self, offset: i64) {
        self.last_loss = self.last_loss.max(offset);
        self.last_cut = self.last_cut.max(offset);
    }

    /// Takes a transactional batch or a marker.
    #[inline(always)]
    pub fn apply(
        &mut self,
        segment: usize,
        batch: &BatchMeta,
        before: Totals,
        endings: &mut Vec<Ending>,
    ) -> Link {
        let header = &batch.header;
        while let [snapshot, later @ ..] = self.snapshots_ahead
            && *snapshot <= header.base_offset
        {
            self.last_cut = self.last_cut.max(*snapshot);
            self.snapshots_ahead = later;
        }
        let producer = self.find(header.producer_id);
        if let Some(marker) = batch.marker {
            let first = endings.len();
            self.end(producer, header, marker, endings);
            Link::Ends {
                first: first as u32,
                count: (endings.len() - first) as u32,
            }
        } else if !header.is_control() {
            let address = BatchAddress {
                segment,
                position: batch.position,
            };
            Link::Joins(self.append(producer, header, address, before))
        } else {
            Link::None
        }
    }

    /// Takes a time that a broker wrote into the log: whatever is open was open by then.
    #[inline]
    pub fn stamp(&mut self, broker_time: i64) {
        self.first_stamp.get_or_insert(broker_time);
        while let Some(slot) = self.unstamped.pop() {
            self.stretches[slot.index()].open_by = Some(broker_time);
        }
    }

    /// Whether every transaction that began at or before `offset` has met its marker.
    pub fn has_decided(&self, offset: i64) -> bool {
        let mut open = self
            .producers
            .iter()
            .flat_map(|producer| self.stretches_of(producer));
        open.all(|stretch| stretch.first_offset > offset)
    }

    #[inline(always)]
    fn find(&mut self, id: ProducerId) -> usize {
        self.producers.find_or_insert(id, || Producer {
            id,
            last_marker: -1,
            epoch: -1,
            last_aborted: false,
            open: None,
        })
    }

    #[inline]
    fn append(
        &mut self,
        producer: usize,
        header: &Header,
        address: BatchAddress,
        before: Totals,
    ) -> Slot {
        let state = &self.producers[producer];
        let slot = match state.open {
            Some(slot) if self.stretches[slot.index()].first_offset >= self.last_cut => slot,
            earlier => self.begin(Stretch {
                first_offset: header.base_offset,
                address,
                records: 0,
                before,
                open_by: None,
                follows_abort: earlier.is_none()
                    && state.last_aborted
                    && state.epoch == header.producer_epoch,
                earlier,
            }),
        };
        self.stretches[slot.index()].records += header.count as u64;
        self.producers[producer].open = Some(slot);
        self.producers[producer].epoch = header.producer_epoch;
        slot
    }

    #[inline(always)]
    fn begin(&mut self, stretch: Stretch) -> Slot {
        let slot = self
            .free_slots
            .pop()
            .unwrap_or(Slot(self.stretches.len() as u32));
        match self.stretches.get_mut(slot.index()) {
            Some(reused) => *reused = stretch,
            None => self.stretches.push(stretch),
        }
        self.unstamped.push(slot);
        slot
    }

    /// As in Kafka, epochs play no part in the pairing.
    #[inline]
    fn end(&mut self, producer: usize, header: &Header, marker: Marker, endings: &mut Vec<Ending>) {
        let state = &mut self.producers[producer];
        state.last_marker = header.base_offset;
        state.last_aborted = !marker.committed;
        state.epoch = header.producer_epoch;
        let mut next = state.open.take();
        let first_ending = endings.len();
        let high_watermark = self.replica.checkpointed.high_watermark;
        while let Some(slot) = next {
            let Stretch {
                first_offset,
                earlier,
                ..
            } = self.stretches[slot.index()];
            let aborted_at = if first_offset < self.last_loss {
                self.abort_across_loss(header, marker, first_offset)
            } else {
                (!marker.committed).then_some(header.base_offset)
            };
            let outcome = match aborted_at {
                Some(abort) => {
                    let stretch = self.stretches[slot.index()];
                    self.record_abort(header.producer_id, &stretch, abort);
                    Outcome::Aborted
                }
                None => Outcome::Committed,
            };
            if high_watermark.is_some_and(|watermark| header.base_offset >= watermark) {
                let oldest = self.first_unreplicated.get_or_insert(first_offset);
                *oldest = first_offset.min(*oldest);
            }
            endings.push(Ending { slot, outcome });
            self.free_slots.push(slot);
            next = earlier;
        }
        endings[first_ending..].reverse();
    }

    /// The offset of the ABORT that ended the data at `offset`, whose own marker may be lost.
    #[cold]
    fn abort_across_loss(&self, header: &Header, marker: Marker, offset: i64) -> Option<i64> {
        if let Some(abort) = self.indexed_abort(header.producer_id, offset) {
            return Some(abort);
        }
        // The index knows this ABORT and lets it begin later, so the lost marker was a COMMIT.
        let began_later = self
            .indexed_abort(header.producer_id, header.base_offset)
            .is_some();
        (!marker.committed && !began_later).then_some(header.base_offset)
    }

    /// The offset of the ABORT that the broker's index gives for a producer's data at `offset`.
    fn indexed_abort(&self, producer_id: ProducerId, offset: i64) -> Option<i64> {
        let order = |abort: &AbortedTxn| (abort.producer_id, abort.last_offset);
        let aborts = self.indexed_aborts.get_or_init(|| {
            let mut aborts = self.replica.source.aborted_transactions(&self.replica);
            aborts.sort_unstable_by_key(order);
            aborts
        });
        let next = aborts.partition_point(|abort| order(abort) < (producer_id, offset));
        let abort = aborts.get(next)?;
        (abort.producer_id == producer_id && abort.first_offset <= offset)
            .then_some(abort.last_offset)
    }

    /// The stretches of one transaction come latest first, and share one entry.
    fn record_abort(&mut self, producer_id: ProducerId, stretch: &Stretch, abort: i64) {
        self.aborted_records += stretch.records;
        match self.aborted.last_mut() {
            Some(last) if last.producer_id == producer_id && last.offsets.end == abort => {
                last.offsets.start = stretch.first_offset;
            }
            _ => self.aborted.push(Aborted {
                producer_id,
                offsets: stretch.first_offset..abort,
            }),
        }
    }

    /// The latest first.
    fn stretches_of(&self, producer: &Producer) -> impl Iterator<Item = &Stretch> {
        let at = |slot: Option<Slot>| Some(&self.stretches[slot?.index()]);
        std::iter::successors(at(producer.open), move |stretch| at(stretch.earlier))
    }

    /// Fills in the transactions of `history`, and returns the first unreplicated offset.
    pub fn finish(mut self, history: &mut History) -> Option<i64> {
        let snapshot = self.snapshot(history.log_end);
        history.snapshot = snapshot.offset;
        for &id in snapshot.open.keys() {
            self.find(id);
        }
        for producer in 0..self.producers.len() {
            self.leave(producer, &snapshot, history);
        }
        self.aborted
            .sort_unstable_by_key(|aborted| (aborted.producer_id, aborted.offsets.end));
        history.set_transactions(self.aborted, self.aborted_records);
        self.first_unreplicated
    }

    fn snapshot(&self, log_end: i64) -> Snapshot {
        let mut open = HashMap::new();
        let offset = self.replica.producer_snapshot(log_end, |entry| {
            if let Some(first_offset) = entry.open_transaction() {
                let epoch = entry.producer_epoch;
                open.insert(
                    entry.producer_id,
                    HeldOpen {
                        first_offset,
                        epoch,
                    },
                );
            }
        });
        Snapshot { offset, open }
    }

    /// Decides about a producer's data that no marker follows.
    fn leave(&mut self, producer: usize, snapshot: &Snapshot, history: &mut History) {
        let state = &self.producers[producer];
        let (id, epoch) = (state.id, state.epoch);
        let taken_at = snapshot.offset.unwrap_or(0);
        // The broker believes the snapshot, and replays what follows it.
        let mut held = snapshot.open.get(&id).copied();
        held.take_if(|_| state.last_marker >= taken_at);
        let mut undecided: Vec<_> = self.stretches_of(state).copied().collect();
        if held.is_none() && undecided.is_empty() {
            return;
        }

        let has_loss = history.has_losses() || history.unread_end().is_some();
        if has_loss {
            held.take_if(|held| self.indexed_abort(id, held.first_offset) >= Some(taken_at));
        }
        let open_from = held.map_or(taken_at, |held| held.first_offset);
        undecided.retain(|stretch| {
            let is_open = stretch.first_offset >= open_from;
            // In a whole log the absence of a marker is a fact, whatever an index claims.
            if is_open && (held.is_some() || !has_loss) {
                return true;
            }
            let Some(abort) = self.indexed_abort(id, stretch.first_offset) else {
                return true;
            };
            self.record_abort(id, stretch, abort);
            false
        });

        let (open, unmarked): (Vec<_>, Vec<_>) = undecided
            .into_iter()
            .partition(|stretch| stretch.first_offset >= open_from);
        if let Some(first) = unmarked.last() {
            history
                .unmarked
                .push(describe(id, epoch, first.first_offset, &unmarked, history));
        }
        let first_seen = open.last().map(|first| first.first_offset);
        if let Some(first_offset) = held.map(|held| held.first_offset).or(first_seen) {
            let epoch = held.map_or(epoch, |held| held.epoch.max(epoch));
            let mut transaction = describe(id, epoch, first_offset, &open, history);
            transaction.open_up_to = first_offset.max(taken_at);
            if open.is_empty() && first_offset < history.first_read {
                transaction.open_by = self.first_stamp;
            }
            history.open.push(transaction);
        }
    }
}

/// Without any stretch, retention took all its data, and it holds back all that is left.
fn describe(
    producer_id: ProducerId,
    producer_epoch: i16,
    first_offset: i64,
    latest_first: &[Stretch],
    history: &History,
) -> OpenTransaction {
    let first = latest_first.last();
    let before = first.map(|first| first.before).unwrap_or_default();
    OpenTransaction {
        producer_id,
        producer_epoch,
        first_offset,
        address: first.map(|first| first.address),
        records: latest_first.iter().map(|stretch| stretch.records).sum(),
        records_held: history.records - before.records.max(history.deleted_records),
        bytes_held: history.bytes - before.bytes,
        open_by: first.and_then(|first| first.open_by),
        open_up_to: 0,
        follows_abort: first.is_some_and(|first| first.follows_abort),
    }
}

//! What the pass learns about each replica: its bounds, its gaps, and how its transactions ended.

use std::ops::Range;

use hashbrown::HashMap;

use super::{Catalog, Correction, ReplicaRef};
use crate::format::checkpoint::EpochStart;
use crate::format::{Header, ProducerId};
use crate::source::{BatchAddress, Flaw, KnownEnd};

/// What became of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Outcome {
    /// Data outside any transaction.
    Plain,
    /// Its transaction committed.
    Committed,
    /// Its transaction aborted.
    Aborted,
    /// Its transaction has not ended.
    Open,
    /// There is no marker, but the broker does not hold the transaction open.
    Unmarked,
    /// The batch is a commit or abort marker, and no data.
    Marker,
}

impl Outcome {
    pub(crate) const ALL: [Self; 6] = [
        Self::Plain,
        Self::Committed,
        Self::Aborted,
        Self::Open,
        Self::Unmarked,
        Self::Marker,
    ];

    /// As reports spell it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a read_committed consumer gets the record, once the last stable offset has passed it.
    pub fn is_delivered(self) -> bool {
        matches!(self, Self::Plain | Self::Committed | Self::Unmarked)
    }
}

#[derive(Clone, Debug)]
pub struct Aborted {
    pub producer_id: ProducerId,
    /// From the first batch that was read to the marker.
    pub offsets: Range<i64>,
}

/// A transaction with data in a partition, and no marker there.
#[derive(Clone, Debug)]
pub struct OpenTransaction {
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub first_offset: i64,
    /// Of its first surviving batch.
    pub address: Option<BatchAddress>,
    pub records: u64,
    /// The records of every producer, from its first batch to the end of the log.
    pub records_held: u64,
    pub bytes_held: u64,
    /// The first time that a broker stamped at or after its first batch: it was open by then.
    pub open_by: Option<i64>,
    /// A snapshot shows that no marker for it lies below this offset.
    pub open_up_to: i64,
    /// Whether its first batch came after an ABORT of the same epoch, as a late write does.
    pub follows_abort: bool,
}

/// Bytes that could not be read, or offsets that are absent although compaction does not explain it.
#[derive(Clone, Debug)]
pub struct Gap {
    pub segment: usize,
    pub bytes: Range<u64>,
    /// Between the sound batches on either side. At the end of the log nothing bounds it, and it is
    /// empty.
    pub offsets: Range<i64>,
    pub flaw: Option<Flaw>,
}

impl Gap {
    pub fn address(&self) -> BatchAddress {
        BatchAddress {
            segment: self.segment,
            position: self.bytes.start,
        }
    }

    /// Damage at the end of a log has no known length, and counts as one offset.
    pub fn least_offsets(&self) -> Range<i64> {
        self.offsets.start..self.offsets.end.max(self.offsets.start.saturating_add(1))
    }

    /// A batch with a wrong offset or leader epoch is still read.
    pub fn loses_records(&self) -> bool {
        !matches!(
            self.flaw,
            Some(Flaw::Offset { .. } | Flaw::LeaderEpoch { .. })
        )
    }
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Kafka's log start offset, as far as any copy tells.
    pub log_start: i64,
    /// Where the reading began. Above `log_start` if the head is tiered, not copied or skipped.
    pub first_read: i64,
    /// Where the batches that were read end.
    pub log_end: i64,
    pub known_end: Option<KnownEnd>,
    /// As checkpointed.
    pub high_watermark: Option<i64>,
    /// This takes the whole log as replicated.
    pub last_stable_offset: i64,
    /// The last stable offset at the checkpointed high watermark.
    pub last_stable_offset_min: Option<i64>,
    /// The records of data, without markers.
    pub records: u64,
    /// The records of the batches that reach into the scope's time range.
    pub records_in_range: u64,
    /// Those of `records` that lie below the log start, and only wait for their segment to go.
    pub deleted_records: u64,
    pub aborted_records: u64,
    pub markers: u64,
    pub batches: u64,
    pub bytes: u64,
    /// The latest time that a broker stamped here, so the copy is no older. CreateTime is the
    /// client's, and does not count.
    pub broker_time: Option<i64>,
    /// The broker had stopped and the log ends where it flushed it, so nothing came after this copy.
    pub is_final: bool,
    /// Of the last batch, by any clock.
    pub last_timestamp: Option<i64>,
    /// As the batches show them.
    pub leader_epochs: Vec<EpochStart>,
    /// The offset of the producer snapshot that `open` was squared with.
    pub snapshot: Option<i64>,
    /// By first offset, as the broker holds them.
    pub open: Vec<OpenTransaction>,
    /// Data with no marker, which the newest snapshot does not hold open.
    pub unmarked: Vec<OpenTransaction>,
    /// By producer id and offset.
    pub aborted: Vec<Aborted>,
    /// In log order. The holes that compaction left are not listed.
    pub gaps: Vec<Gap>,
    /// Where the last hole in the offsets ends, whatever made it.
    pub last_hole_end: Option<i64>,
    /// Holes of compaction that may have held the marker of data that was read. In a broker's own
    /// log there are none, since a marker outlives its data.
    pub marker_holes: Vec<Range<i64>>,
    /// Where the last hole ends that compaction left.
    pub compacted_below: Option<i64>,
    /// The batches whose base offset is damaged, in log order.
    pub corrections: Vec<Correction>,
    /// By producer id, where its data without a marker begins.
    undecided: HashMap<ProducerId, Undecided>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Undecided {
    open_from: Option<i64>,
    unmarked_from: Option<i64>,
}

impl History {
    #[inline]
    pub fn outcome(&self, header: &Header) -> Outcome {
        if header.is_control() {
            Outcome::Marker
        } else if header.is_transactional() {
            self.transaction_outcome(header.producer_id, header.base_offset)
        } else {
            Outcome::Plain
        }
    }

    /// The outcome of a producer's transactional data at an offset.
    pub fn transaction_outcome(&self, producer_id: ProducerId, offset: i64) -> Outcome {
        let is_earlier =
            |aborted: &Aborted| (aborted.producer_id, aborted.offsets.end) < (producer_id, offset);
        if let Some(aborted) = self.aborted.get(self.aborted.partition_point(is_earlier))
            && aborted.producer_id == producer_id
            && aborted.offsets.start <= offset
        {
            return Outcome::Aborted;
        }
        let has_begun = |first: Option<i64>| first.is_some_and(|first| first <= offset);
        match self.undecided.get(&producer_id) {
            Some(undecided) if has_begun(undecided.open_from) => Outcome::Open,
            Some(undecided) if has_begun(undecided.unmarked_from) => Outcome::Unmarked,
            _ => Outcome::Committed,
        }
    }

    /// Whether an open transaction keeps a read_committed consumer from this offset.
    pub fn is_held_back(&self, offset: i64) -> bool {
        offset >= self.last_stable_offset
    }

    /// Completes the transactions, once `open` and `unmarked` are filled in.
    pub(super) fn set_transactions(&mut self, aborted: Vec<Aborted>, aborted_records: u64) {
        self.aborted = aborted;
        self.aborted_records = aborted_records;
        self.open.sort_by_key(|open| open.first_offset);
        self.unmarked.sort_by_key(|unmarked| unmarked.first_offset);
        for open in &self.open {
            self.undecided
                .entry(open.producer_id)
                .or_default()
                .open_from = Some(open.first_offset);
        }
        for unmarked in &self.unmarked {
            let undecided = self.undecided.entry(unmarked.producer_id).or_default();
            undecided.unmarked_from = Some(unmarked.first_offset);
        }
    }

    /// The gaps that are more than the unfinished last write of a live or crashed broker.
    pub fn losses(&self) -> impl Iterator<Item = &Gap> {
        let is_torn_tail =
            |gap: &Gap| gap.flaw == Some(Flaw::Torn) && gap.offsets.start >= self.log_end;
        self.gaps.iter().filter(move |gap| !is_torn_tail(gap))
    }

    pub fn has_losses(&self) -> bool {
        self.losses().next().is_some()
    }

    /// How far the broker's log had come, if that is beyond what was read.
    pub fn unread_end(&self) -> Option<KnownEnd> {
        self.known_end.filter(|end| end.offset > self.log_end)
    }

    pub fn has_transactions(&self) -> bool {
        self.markers > 0 || !self.open.is_empty()
    }

    /// Whether something at or after `offset` may be missing between the batches that were read.
    pub fn has_loss_from(&self, offset: i64) -> bool {
        self.last_hole_end > Some(offset)
            || self.losses().any(|gap| gap.least_offsets().end > offset)
    }

    /// The offset after the last that was written under `leader_epoch`, if a later epoch has begun.
    pub fn end_of_epoch(&self, leader_epoch: i32) -> Option<i64> {
        let next = self
            .leader_epochs
            .iter()
            .find(|start| start.leader_epoch > leader_epoch);
        next.map(|start| start.start_offset)
    }
}

/// The history of each replica that a pass read.
pub struct Histories(Vec<Vec<Option<Box<History>>>>);

impl Histories {
    pub fn new(catalog: &Catalog) -> Self {
        let partitions = catalog.partitions.iter();
        Self(
            partitions
                .map(|partition| vec![None; partition.replicas.len()])
                .collect(),
        )
    }

    pub fn insert(&mut self, replica: ReplicaRef<'_>, history: History) {
        self.0[replica.idx.get()][replica.rank] = Some(Box::new(history));
    }

    pub fn get(&self, replica: ReplicaRef<'_>) -> Option<&History> {
        self.0[replica.idx.get()][replica.rank].as_deref()
    }

    /// Whether one broker stopped cleanly with both. Then no timestamp is needed to order them.
    pub fn are_of_one_moment(&self, a: ReplicaRef<'_>, b: ReplicaRef<'_>) -> bool {
        let is_final = |replica| self.get(replica).is_some_and(|history| history.is_final);
        a.files.log_dir.is_of_one_stop_with(&b.files.log_dir) && is_final(a) && is_final(b)
    }

    /// Every replica that was read. A composite counts only where its copies were not read too.
    pub fn all<'a>(
        &'a self,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = (ReplicaRef<'a>, &'a History)> {
        let is_redundant = |replica: &ReplicaRef<'_>| {
            replica.is_composite && self.0[replica.idx.get()][1..].iter().any(Option::is_some)
        };
        let replicas = catalog
            .all_replicas()
            .filter(move |replica| !is_redundant(replica));
        replicas.filter_map(|replica| Some((replica, self.get(replica)?)))
    }

    /// Of each partition that was read, the best copy that was.
    pub fn chosen<'a>(
        &'a self,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = (ReplicaRef<'a>, &'a History)> {
        let is_best = |replica: &ReplicaRef<'_>| {
            self.0[replica.idx.get()][..replica.rank]
                .iter()
                .all(Option::is_none)
        };
        let replicas = catalog.all_replicas().filter(is_best);
        replicas.filter_map(|replica| Some((replica, self.get(replica)?)))
    }

    /// The chosen copy of each partition in scope.
    pub fn selected<'a>(
        &'a self,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = (ReplicaRef<'a>, &'a History)> {
        self.chosen(catalog).filter(|(replica, _)| {
            replica.partition.is_selected && !replica.partition.is_metadata()
        })
    }
}

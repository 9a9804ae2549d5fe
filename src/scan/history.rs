//! What the pass learns about each replica: its bounds, its gaps, and how its transactions ended.

use std::ops::Range;

use super::transactions::{Ledger, Totals};
use super::{Aborted, Catalog, Chunk, Entry, OpenTransaction, Source};
use crate::format::checkpoint::EpochStart;
use crate::format::{CONSUMER_OFFSETS, Header, TRANSACTION_STATE};
use crate::logdir::{Damage, Flaw};
use crate::state;

/// Gaps past this many are merged into the last.
const MAX_GAPS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Plain,
    Committed,
    Aborted,
    Open,
    /// No marker, but the broker does not hold the transaction open.
    Unmarked,
    Marker,
}

impl Outcome {
    pub const ALL: [Self; 6] = [
        Self::Plain,
        Self::Committed,
        Self::Aborted,
        Self::Open,
        Self::Unmarked,
        Self::Marker,
    ];

    pub fn name(self) -> &'static str {
        [
            "plain",
            "committed",
            "aborted",
            "open",
            "unmarked",
            "marker",
        ][self as usize]
    }

    /// Whether a read_committed consumer gets the record, once the LSO has passed it.
    pub fn is_delivered(self) -> bool {
        matches!(self, Self::Plain | Self::Committed | Self::Unmarked)
    }
}

/// Bytes that could not be read, or offsets that are absent with no damage to explain it.
#[derive(Clone, Debug)]
pub struct Gap {
    /// An index into the replica's segments.
    pub segment: usize,
    pub bytes: Range<u64>,
    /// Between the sound batches on either side; empty at the end of the log, where nothing bounds it.
    pub offsets: Range<i64>,
    pub flaw: Option<Flaw>,
}

impl Gap {
    /// Damage at the end of a log has no known length, and counts as one offset.
    pub fn least_offsets(&self) -> Range<i64> {
        self.offsets.start..self.offsets.end.max(self.offsets.start.saturating_add(1))
    }
}

#[derive(Clone, Debug, Default)]
pub struct History {
    pub log_start: i64,
    pub log_end: i64,
    /// As checkpointed.
    pub high_watermark: Option<i64>,
    /// Taking the whole log as replicated.
    pub last_stable_offset: i64,
    /// At the checkpointed high watermark.
    pub last_stable_offset_min: Option<i64>,
    /// Of data, markers aside.
    pub records: u64,
    pub aborted_records: u64,
    pub markers: u64,
    pub batches: u64,
    pub bytes: u64,
    /// The latest time that a broker stamped here: the copy is no older. CreateTime is the client's, and does not count.
    pub broker_time: Option<i64>,
    /// The broker had stopped and the log ends where it flushed it, so nothing came after this copy.
    pub is_final: bool,
    /// Of the last batch, by any clock.
    pub last_timestamp: Option<i64>,
    /// As the batches show them.
    pub leader_epochs: Vec<EpochStart>,
    /// By first offset, as the broker holds them.
    pub open: Vec<OpenTransaction>,
    /// Data with no marker, which the newest snapshot does not hold open.
    pub forgotten: Vec<OpenTransaction>,
    /// By producer id and offset.
    pub aborted: Vec<Aborted>,
    /// In log order. A compacted partition's holes are not listed.
    pub gaps: Vec<Gap>,
    /// Where the last hole in the offsets ends, whatever made it.
    pub last_hole_end: Option<i64>,
}

impl History {
    pub fn outcome(&self, header: &Header) -> Outcome {
        if header.is_control() {
            return Outcome::Marker;
        } else if !header.is_transactional() {
            return Outcome::Plain;
        }
        let batch = (header.producer_id, header.base_offset);
        let ending = self
            .aborted
            .partition_point(|aborted| (aborted.producer_id, aborted.offsets.end) < batch);
        let holds = |producer_id, first_offset| producer_id == batch.0 && first_offset <= batch.1;
        if self
            .aborted
            .get(ending)
            .is_some_and(|aborted| holds(aborted.producer_id, aborted.offsets.start))
        {
            Outcome::Aborted
        } else if batch.1
            >= self
                .last_stable_offset
                .min(self.open.first().map_or(i64::MAX, |open| open.first_offset))
            && self
                .open
                .iter()
                .any(|open| holds(open.producer_id, open.first_offset))
        {
            Outcome::Open
        } else if self
            .forgotten
            .iter()
            .any(|open| holds(open.producer_id, open.first_offset))
        {
            Outcome::Unmarked
        } else {
            Outcome::Committed
        }
    }

    /// The gaps that are more than the unfinished last write of a live or crashed broker.
    pub fn losses(&self) -> impl Iterator<Item = &Gap> {
        self.gaps
            .iter()
            .filter(|gap| gap.flaw != Some(Flaw::Torn) || gap.offsets.start < self.log_end)
    }

    pub fn has_losses(&self) -> bool {
        self.losses().next().is_some()
    }

    pub fn has_transactions(&self) -> bool {
        self.markers > 0 || !self.open.is_empty()
    }

    /// Whether something at or after `offset` may be missing from this copy.
    pub fn has_loss_from(&self, offset: i64) -> bool {
        self.last_hole_end > Some(offset)
            || self
                .losses()
                .any(|gap| gap.offsets.end > offset || gap.offsets.start >= offset)
    }

    /// The offset after the last that was written under `leader_epoch`, if a later epoch has begun.
    pub fn end_of_epoch(&self, leader_epoch: i32) -> Option<i64> {
        self.leader_epochs
            .iter()
            .find(|start| start.leader_epoch > leader_epoch)
            .map(|start| start.start_offset)
    }
}

/// The history of each replica that a pass read.
pub struct Histories(Vec<Vec<Option<History>>>);

impl Histories {
    pub(super) fn new(catalog: &Catalog) -> Self {
        Self(
            catalog
                .partitions
                .iter()
                .map(|partition| vec![None; partition.replicas.len()])
                .collect(),
        )
    }

    pub(super) fn insert(&mut self, source: Source<'_>, history: History) {
        self.0[source.id][source.copy] = Some(history);
    }

    pub fn get(&self, source: Source<'_>) -> Option<&History> {
        self.0[source.id][source.copy].as_ref()
    }

    /// Whether one broker stopped cleanly with both: then no timestamp is needed to order their copies.
    pub fn are_of_one_moment(&self, a: Source<'_>, b: Source<'_>) -> bool {
        let is_final = |source| self.get(source).is_some_and(|history| history.is_final);
        a.replica.log_dir.path == b.replica.log_dir.path && is_final(a) && is_final(b)
    }

    /// Every replica that was read.
    pub fn all<'a>(
        &'a self,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = (Source<'a>, &'a History)> {
        catalog
            .sources()
            .filter_map(|source| Some((source, self.get(source)?)))
    }

    /// The leading copy of each partition in scope.
    pub fn selected<'a>(
        &'a self,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = (Source<'a>, &'a History)> {
        self.all(catalog).filter(|(source, _)| {
            source.is_leading() && source.partition.is_selected && !source.partition.is_metadata()
        })
    }
}

/// Builds a [`History`] from a replica's chunks.
pub(super) struct Replay<'a> {
    source: Source<'a>,
    history: History,
    ledger: Ledger,
    /// A coordinator writes every record of its topic.
    is_all_broker_time: bool,
    next_offset: i64,
    /// How many gaps already know where they end.
    bounded_gaps: usize,
}

impl<'a> Replay<'a> {
    pub(super) fn new(source: Source<'a>) -> Self {
        Self {
            source,
            history: History::default(),
            ledger: Ledger::new(source.replica),
            is_all_broker_time: source.is(CONSUMER_OFFSETS) || source.is(TRANSACTION_STATE),
            next_offset: source.replica.first_base_offset(),
            bounded_gaps: 0,
        }
    }

    pub(super) fn fold(&mut self, chunk: &Chunk) {
        let mut entries = &chunk.entries[..];
        for damage in &chunk.damage {
            let before = entries
                .split_off(..entries.partition_point(|entry| entry.position < damage.bytes.start));
            before
                .into_iter()
                .flatten()
                .for_each(|entry| self.batch(chunk.segment, entry));
            self.damage(chunk.segment, damage);
        }
        entries
            .iter()
            .for_each(|entry| self.batch(chunk.segment, entry));
        if let Some(last) = chunk.entries.last() {
            self.history.last_timestamp =
                Some(last.header.max_timestamp).filter(|timestamp| *timestamp >= 0);
        }
    }

    #[inline]
    fn batch(&mut self, segment: usize, entry: &Entry) {
        let header = &entry.header;
        if header.base_offset != self.next_offset || self.bounded_gaps < self.history.gaps.len() {
            self.resume_at(segment, entry.position, header.base_offset);
        }
        self.next_offset = header.next_offset();
        let history = &mut self.history;
        if history
            .leader_epochs
            .last()
            .map_or(-1, |last| last.leader_epoch)
            < header.leader_epoch
        {
            history.leader_epochs.push(EpochStart {
                leader_epoch: header.leader_epoch,
                start_offset: header.base_offset,
            });
        }
        if header.is_transactional() {
            self.ledger.apply(
                segment,
                entry,
                Totals {
                    records: history.records,
                    bytes: history.bytes,
                },
            );
        }
        if (header.is_control() || header.is_log_append_time() || self.is_all_broker_time)
            && header.max_timestamp >= 0
        {
            history.broker_time = history.broker_time.max(Some(header.max_timestamp));
            self.ledger.stamp(header.max_timestamp);
        }
        *if header.is_control() {
            &mut history.markers
        } else {
            &mut history.records
        } += header.count as u64;
        history.batches += 1;
        history.bytes += u64::from(header.size);
    }

    fn damage(&mut self, segment: usize, damage: &Damage) {
        if damage.flaw != Flaw::Padding {
            let offsets = self.next_offset..self.next_offset;
            self.push(Gap {
                segment,
                bytes: damage.bytes.clone(),
                offsets,
                flaw: Some(damage.flaw),
            });
        }
    }

    /// The log goes on at `offset`, after damage, a hole or a step back.
    #[cold]
    fn resume_at(&mut self, segment: usize, position: u64, offset: i64) {
        let is_hole = offset > self.next_offset
            && (self.history.batches > 0 || !self.source.replica.is_partial);
        if is_hole {
            self.history.last_hole_end = self.history.last_hole_end.max(Some(offset));
        }
        let is_expected = self.source.partition.is_compacted || self.source.replica.is_partial;
        if is_hole && !is_expected && self.bounded_gaps == self.history.gaps.len() {
            self.push(Gap {
                segment,
                bytes: position..position,
                offsets: self.next_offset..offset,
                flaw: None,
            });
        }
        for gap in &mut self.history.gaps[self.bounded_gaps..] {
            gap.offsets.end = gap.offsets.end.max(offset);
        }
        self.bounded_gaps = self.history.gaps.len();
    }

    fn push(&mut self, gap: Gap) {
        if self.history.gaps.len() < MAX_GAPS {
            self.history.gaps.push(gap);
        }
        self.bounded_gaps = self.bounded_gaps.min(self.history.gaps.len() - 1);
    }

    pub(super) fn finish(mut self) -> History {
        let (partition, replica) = (self.source.partition, self.source.replica);
        // An empty active segment still says where the log ends.
        if replica.active_base_offset() > self.next_offset {
            self.resume_at(replica.segments.len() - 1, 0, replica.active_base_offset());
            self.next_offset = replica.active_base_offset();
        }
        let mut history = self.history;
        history.log_end = self.next_offset;
        history.log_start = partition.log_start.min(history.log_end);
        history.is_final = replica.log_dir.is_shut_down
            && replica.checkpointed.recovery_point == Some(history.log_end);
        history.high_watermark = replica.checkpointed.high_watermark;
        let first_unreplicated = self.ledger.finish(replica, &mut history);
        let first_open = history.open.first().map(|open| open.first_offset);
        history.last_stable_offset =
            state::last_stable_offset(first_open, history.log_start, history.log_end);
        history.last_stable_offset_min = (history.high_watermark).map(|watermark| {
            state::last_stable_offset(
                first_unreplicated,
                history.log_start,
                watermark.min(history.last_stable_offset),
            )
        });
        history
    }
}

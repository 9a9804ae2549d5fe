//! Builds a [`History`] from a replica's chunks.

use super::order::Order;
use super::transactions::{Ending, Totals, TransactionTracker};
use super::{BatchMeta, Chunk, Correction, Gap, History, ReplicaRef};
use crate::format::checkpoint::EpochStart;
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use crate::source::{BatchAddress, Damage, Flaw, Scope};
use crate::state;

/// Gaps past this many are merged into the last.
const MAX_GAPS: usize = 10_000;

pub struct Replay<'a> {
    replica: ReplicaRef<'a>,
    scope: &'a Scope,
    history: History,
    order: Order<'a>,
    transactions: TransactionTracker<'a>,
    /// A coordinator writes every record of its topic.
    is_all_broker_time: bool,
    /// Unknown before the first batch, where the reading starts in the middle of the log.
    next_offset: Option<i64>,
    /// How many gaps already know where they end.
    bounded_gaps: usize,
    /// The last segment that holds signs of the cleaner's work.
    last_cleaned_segment: Option<usize>,
    /// Those of [`Live::seams`](crate::source::Live::seams) that no hole has followed yet.
    seams: &'a [i64],
}

impl<'a> Replay<'a> {
    /// `is_from_start` says whether the chunks will begin with the replica's first batch.
    pub fn new(replica: ReplicaRef<'a>, scope: &'a Scope, is_from_start: bool) -> Self {
        Self {
            replica,
            scope,
            history: History::default(),
            order: Order::new(replica, is_from_start),
            transactions: TransactionTracker::new(replica),
            is_all_broker_time: replica.is(CONSUMER_OFFSETS) || replica.is(TRANSACTION_STATE),
            next_offset: is_from_start.then_some(replica.first_offset),
            bounded_gaps: 0,
            last_cleaned_segment: None,
            seams: (replica.replica.live.as_ref()).map_or(&[], |live| &live.seams),
        }
    }

    /// Mends the offsets and leader epochs of the next chunk where their neighbours show how.
    /// Returns the batches that got other offsets than their records were read with.
    pub fn put_in_order(&mut self, chunk: &mut Chunk) -> &[Correction] {
        let known = self.history.corrections.len();
        if self.replica.has_files() {
            self.order.check(chunk, &mut self.history.corrections);
        }
        &self.history.corrections[known..]
    }

    /// Takes the next chunk, and tells each of its batches which transaction it belongs to.
    pub fn fold(&mut self, chunk: &mut Chunk) {
        let Chunk {
            segment,
            batches,
            damage,
            endings,
        } = chunk;
        let mut rest = &mut batches[..];
        for damage in &*damage {
            let sound = rest.partition_point(|batch| batch.position < damage.bytes.start);
            let (before, after) = rest.split_at_mut(sound);
            self.batches(*segment, before, endings);
            self.damage(*segment, damage);
            rest = after;
        }
        self.batches(*segment, rest, endings);
        if let Some(last) = batches.last() {
            let timestamp = last.header.max_timestamp;
            self.history.last_timestamp = (timestamp >= 0).then_some(timestamp);
        }
    }

    /// Whether the outcome of every batch up to `offset` is known by now.
    pub fn has_decided(&self, offset: i64) -> bool {
        self.next_offset > Some(offset) && self.transactions.has_decided(offset)
    }

    fn batches(&mut self, segment: usize, batches: &mut [BatchMeta], endings: &mut Vec<Ending>) {
        for batch in batches {
            self.batch(segment, batch, endings);
        }
    }

    #[inline(always)]
    fn batch(&mut self, segment: usize, batch: &mut BatchMeta, endings: &mut Vec<Ending>) {
        let header = &batch.header;
        if Some(header.base_offset) != self.next_offset
            || self.bounded_gaps < self.history.gaps.len()
        {
            self.resume_at(
                BatchAddress {
                    segment,
                    position: batch.position,
                },
                header.base_offset,
            );
        }
        self.next_offset = Some(header.next_offset());
        if self.replica.partition.is_compacted && header.shows_cleaning() {
            self.last_cleaned_segment = Some(segment);
        }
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
            let before = Totals {
                records: history.records,
                bytes: history.bytes,
            };
            batch.link = self.transactions.apply(segment, batch, before, endings);
        }
        let has_broker_time =
            header.is_control() || header.is_log_append_time() || self.is_all_broker_time;
        if has_broker_time && header.max_timestamp >= 0 {
            history.broker_time = history.broker_time.max(Some(header.max_timestamp));
            self.transactions.stamp(header.max_timestamp);
        }
        if header.is_control() {
            history.markers += header.count as u64;
        } else {
            history.records += header.count as u64;
            let below_start = self
                .replica
                .partition
                .log_start
                .saturating_sub(header.base_offset);
            history.deleted_records += below_start.clamp(0, header.count.max(0).into()) as u64;
            if self.scope.overlaps_batch(header) {
                history.records_in_range += header.count as u64;
            }
        }
        history.batches += 1;
        history.bytes += u64::from(header.size);
    }

    fn damage(&mut self, segment: usize, damage: &Damage) {
        if damage.flaw != Flaw::Padding {
            let offset = self.next_offset.unwrap_or(self.replica.first_offset);
            self.push(Gap {
                segment,
                bytes: damage.bytes.clone(),
                offsets: offset..offset,
                flaw: Some(damage.flaw),
            });
        }
    }

    /// The log goes on at `offset`, after damage, a hole or a step back.
    #[cold]
    fn resume_at(&mut self, address: BatchAddress, offset: i64) {
        let is_after_damage = self.bounded_gaps < self.history.gaps.len();
        let begins_excerpt = self.replica.is_partial && self.history.batches == 0;
        if let Some(start) = self
            .next_offset
            .filter(|&due| due < offset && !begins_excerpt)
        {
            self.history.last_hole_end = self.history.last_hole_end.max(Some(offset));
            if !is_after_damage && !self.replica.is_partial && !self.replica.is_consumer_output {
                self.hole(address, start, offset);
            }
        }
        for gap in &mut self.history.gaps[self.bounded_gaps..] {
            gap.offsets.end = gap.offsets.end.max(offset);
            if gap.loses_records() {
                self.transactions.note_loss(offset);
            }
        }
        self.bounded_gaps = self.history.gaps.len();
    }

    /// In a compacted partition a hole is the cleaner's work, unless a segment may be lost there.
    fn hole(&mut self, address: BatchAddress, start: i64, end: i64) {
        let mut lost_end = end;
        let live = self.replica.live.as_ref();
        if self.replica.partition.is_compacted || live.is_some_and(|live| live.may_be_compacted) {
            let segment = self.replica.files.segments.get(address.segment);
            let segment_start = segment.map_or(start, |segment| segment.base_offset);
            if end > segment_start {
                self.last_cleaned_segment = Some(address.segment);
                self.history.compacted_below = Some(end);
            }
            lost_end = end.min(segment_start);
            let (passed, ahead) = self
                .seams
                .split_at(self.seams.partition_point(|seam| *seam < end));
            self.seams = ahead;
            if let Some(seam) = passed.last()
                && !self.transactions.has_decided(seam.saturating_sub(1))
            {
                self.history.marker_holes.push(start..end);
            }
        }
        if start < lost_end {
            self.push(Gap {
                segment: address.segment,
                bytes: address.position..address.position,
                offsets: start..lost_end,
                flaw: None,
            });
        }
    }

    fn push(&mut self, gap: Gap) {
        if self.history.gaps.len() < MAX_GAPS {
            self.history.gaps.push(gap);
        }
        self.bounded_gaps = self.bounded_gaps.min(self.history.gaps.len() - 1);
    }

    /// Takes back the holes between segments that the cleaner turns out to have reached.
    ///
    /// It works from the oldest segment on, so its checkpoint or its traces in a later segment
    /// explain every earlier hole. Only an index without its segment proves a loss below that.
    fn excuse_compaction(&mut self) {
        let cleaner_offset = self.replica.checkpointed.cleaner_offset;
        let last_cleaned = self.last_cleaned_segment;
        let files = &self.replica.files;
        let is_compaction = |gap: &mut Gap| {
            let is_reached = match cleaner_offset {
                Some(offset) => gap.offsets.start < offset || last_cleaned >= Some(gap.segment),
                None => last_cleaned >= Some(gap.segment.saturating_sub(1)),
            };
            gap.flaw.is_none() && is_reached && !files.has_lost_segment_in(&gap.offsets)
        };
        if let Some(last) = self.history.gaps.extract_if(.., is_compaction).last() {
            self.history.compacted_below = self.history.compacted_below.max(Some(last.offsets.end));
        }
    }

    /// `is_at_end` says whether the chunks have reached the replica's last batch.
    pub fn finish(mut self, is_at_end: bool) -> History {
        let replica = self.replica;
        let mut log_end = self.next_offset.unwrap_or(replica.first_offset);
        // An empty active segment still says where the log ends.
        let active_base_offset = replica.files.active_base_offset();
        if is_at_end && active_base_offset > log_end {
            let segment = replica.files.segments.len() - 1;
            self.resume_at(
                BatchAddress {
                    segment,
                    position: 0,
                },
                active_base_offset,
            );
            log_end = active_base_offset;
        }
        if replica.partition.is_compacted {
            self.excuse_compaction();
        }
        let mut history = self.history;
        history.log_end = log_end;
        history.log_start = replica.partition.log_start.min(log_end);
        history.first_read = replica.first_offset.max(history.log_start);
        history.known_end = if is_at_end { replica.known_end } else { None };
        history.high_watermark = replica.checkpointed.high_watermark;
        history.is_final =
            replica.is_shut_down && replica.checkpointed.recovery_point == Some(log_end);

        let first_unreplicated = self.transactions.finish(&mut history);
        let first_open = history.open.first().map(|open| open.first_offset);
        let stable = state::last_stable_offset(first_open, history.log_start, log_end);
        history.last_stable_offset = stable;
        history.last_stable_offset_min = history.high_watermark.map(|watermark| {
            state::last_stable_offset(first_unreplicated, history.log_start, watermark.min(stable))
        });
        history
    }
}

//! Finds the first record in which two copies differ.

use std::ops::{ControlFlow, RangeInclusive};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::blocks::Block;
use crate::log::{History, Outcome, ReplicaRef};
use crate::source::BatchAddress;

/// One of two copies that are compared.
#[derive(Clone, Copy)]
pub(super) struct Side<'a, 'b> {
    pub replica: ReplicaRef<'a>,
    pub history: &'a History,
    pub blocks: &'b [Block],
}

/// What replicas must agree on. The cleaner rewrites batches, so their bytes may differ.
#[derive(Clone, Copy)]
pub(super) struct RecordDigest {
    pub offset: i64,
    pub leader_epoch: i32,
    pub timestamp: i64,
    content: u64,
    pub outcome: Outcome,
}

/// What the two copies hold at one offset.
pub(super) struct RecordPair {
    pub best: RecordDigest,
    pub other: RecordDigest,
}

#[derive(Default)]
pub(super) struct Comparison {
    /// Whether the copies agree on any record before they differ.
    pub has_common_record: bool,
    pub different_record: Option<RecordPair>,
    /// The first record that is the same, and whose transaction ended differently.
    pub different_outcome: Option<RecordPair>,
}

impl Side<'_, '_> {
    /// Visits the records of the batches that end within `offsets`, until `visit` breaks.
    fn visit(
        &self,
        offsets: RangeInclusive<i64>,
        mut visit: impl FnMut(RecordDigest) -> ControlFlow<()>,
    ) {
        self.replica
            .read_from(*offsets.start(), Some(self.history), |header, record| {
                if header.last_offset > *offsets.end() {
                    return ControlFlow::Break(());
                }
                let parts = [
                    record.key.unwrap_or(b"\0"),
                    record.value.unwrap_or(b"\0"),
                    record.headers.0,
                ];
                let seed = header.producer_id.0 as u64;
                visit(RecordDigest {
                    offset: record.offset,
                    leader_epoch: header.leader_epoch,
                    timestamp: record.timestamp,
                    content: parts
                        .iter()
                        .fold(seed, |hash, part| xxh3_64_with_seed(part, hash)),
                    outcome: self.history.outcome(header),
                })
            });
    }

    fn records_of(&self, block: &Block) -> Vec<RecordDigest> {
        let mut records = Vec::new();
        self.visit(block.first_offset..=block.last_offset(), |record| {
            records.push(record);
            ControlFlow::Continue(())
        });
        records
    }

    pub fn first_record_from(&self, offset: i64) -> Option<RecordDigest> {
        let mut first = None;
        self.visit(offset..=i64::MAX, |record| {
            first = Some(record);
            ControlFlow::Break(())
        });
        first
    }

    /// How many records of data it holds from an offset on.
    pub fn count_from(&self, offset: i64) -> u64 {
        let mut count = 0;
        self.replica
            .read_from(offset, Some(self.history), |header, _| {
                count += u64::from(!header.is_control());
                ControlFlow::Continue(())
            });
        count
    }

    /// The start of the block from which reading reaches `offset`.
    pub fn address_before(&self, offset: i64) -> BatchAddress {
        let number = Block::number_of(offset);
        let found = self.blocks.partition_point(|block| block.number < number);
        self.blocks
            .get(found)
            .map(|block| block.address)
            .unwrap_or_default()
    }

    /// Whether both have batches, and yet no offset in common.
    pub fn is_disjoint_from(&self, other: Self) -> bool {
        let start = self.replica.first_offset.max(other.replica.first_offset);
        let end = self.history.log_end.min(other.history.log_end);
        start >= end && self.history.batches > 0 && other.history.batches > 0
    }

    /// The block of the first transaction that is open in this copy alone.
    fn block_only_open_here(&self, other: Self) -> Option<i64> {
        let is_open_there = |offset: &i64| {
            other
                .history
                .open
                .binary_search_by_key(offset, |open| open.first_offset)
                .is_ok()
        };
        let mut open = self.history.open.iter().map(|open| open.first_offset);
        open.find(|offset| !is_open_there(offset))
            .map(Block::number_of)
    }
}

/// An offset that only one side holds is lag, retention or compaction, and no disagreement.
pub(super) fn compare<'a, 'b>(best: Side<'a, 'b>, other: Side<'a, 'b>) -> Comparison {
    let are_whole = !best.history.has_losses() && !other.history.has_losses();
    // A copy as long as the best one has seen every marker, so what is open in one is open in both.
    let has_all_markers = are_whole && other.history.log_end >= best.history.log_end;
    let mut suspect_blocks = Vec::new();
    if has_all_markers {
        suspect_blocks.extend(best.block_only_open_here(other));
        suspect_blocks.extend(other.block_only_open_here(best));
    }
    let ended_differently = |a: Outcome, b: Outcome| {
        let is_settled = has_all_markers || a != Outcome::Open && b != Outcome::Open;
        are_whole && is_settled && a != b && !(a.is_delivered() && b.is_delivered())
    };
    let mut comparison = Comparison::default();
    let first_block = Block::number_of(best.replica.first_offset);
    for block in other
        .blocks
        .iter()
        .skip_while(|block| block.number < first_block)
    {
        if block.first_offset >= best.history.log_end {
            break;
        }
        let twin = best
            .blocks
            .partition_point(|twin| twin.number < block.number);
        if best.blocks.get(twin) == Some(block) && !suspect_blocks.contains(&block.number) {
            comparison.has_common_record = true;
            continue;
        }
        // A batch belongs to the block of its last offset, so where the batches differ, one offset
        // may lie in neighbouring blocks.
        let neighbours = best.blocks[twin.saturating_sub(1)..].iter().take(3);
        let in_best: Vec<_> = neighbours
            .flat_map(|block| best.records_of(block))
            .collect();
        for record in other.records_of(block) {
            let Ok(found) = in_best.binary_search_by_key(&record.offset, |it| it.offset) else {
                continue;
            };
            let pair = RecordPair {
                best: in_best[found],
                other: record,
            };
            // The leader epoch alone does not count: no CRC covers it, and the record is not lost.
            if pair.best.timestamp != record.timestamp || pair.best.content != record.content {
                comparison.different_record = Some(pair);
                return comparison;
            }
            comparison.has_common_record = true;
            if ended_differently(pair.best.outcome, record.outcome) {
                comparison.different_outcome.get_or_insert(pair);
            }
        }
    }
    comparison
}

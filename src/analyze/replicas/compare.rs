//! Finds where a copy parts from the leading one.

use std::ops::{ControlFlow, RangeInclusive};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{BLOCK_BITS, Block};
use crate::log::{History, Outcome, ReplicaRef};
use crate::source::BatchAddress;

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub source: ReplicaRef<'a>,
    pub history: &'a History,
    pub blocks: &'a [Block],
}

/// What replicas must agree on. The cleaner rewrites batches, so their bytes may differ.
#[derive(Clone, Copy)]
pub struct Essence {
    pub offset: i64,
    pub leader_epoch: i32,
    pub timestamp: i64,
    content: u64,
    pub outcome: Outcome,
}

pub struct Divergence {
    pub leading: Essence,
    pub losing: Essence,
    /// The start of the losing copy's block.
    pub place: BatchAddress,
    /// Whether only the transaction's outcome differs, and not the record.
    pub is_outcome_only: bool,
}

impl Side<'_> {
    fn records(&self, block: &Block, offsets: RangeInclusive<i64>, mut visit: impl FnMut(Essence)) {
        let mut outcome = (-1, Outcome::Plain);
        self.source
            .read_from(block.first_offset, Some(self.history), |header, record| {
                if header.last_offset > *offsets.end() {
                    return ControlFlow::Break(());
                } else if outcome.0 != header.last_offset {
                    outcome = (header.last_offset, self.history.outcome(header));
                }
                let parts = [
                    record.key.unwrap_or(b"\0"),
                    record.value.unwrap_or(b"\0"),
                    record.headers.0,
                ];
                let content = parts.iter().fold(header.producer_id as u64, |hash, part| {
                    xxh3_64_with_seed(part, hash)
                });
                if record.offset >= *offsets.start() {
                    visit(Essence {
                        offset: record.offset,
                        leader_epoch: header.leader_epoch,
                        timestamp: record.timestamp,
                        content,
                        outcome: outcome.1,
                    });
                }
                ControlFlow::Continue(())
            });
    }

    fn block(&self, block: &Block) -> Vec<Essence> {
        let mut records = Vec::new();
        self.records(
            block,
            0..=block.index << BLOCK_BITS | ((1 << BLOCK_BITS) - 1),
            |record| records.push(record),
        );
        records
    }

    /// The block from which reading reaches `offset`.
    pub fn block_of(&self, offset: i64) -> Option<&Block> {
        self.blocks.get(
            self.blocks
                .partition_point(|block| block.index < offset >> BLOCK_BITS),
        )
    }

    /// How many data records it holds from an offset on.
    pub fn records_from(&self, offset: i64) -> u64 {
        let mut count = 0;
        if let Some(block) = self.block_of(offset) {
            self.records(block, offset..=i64::MAX, |record| {
                count += u64::from(record.outcome != Outcome::Marker)
            });
        }
        count
    }
}

/// An offset that only one side holds is lag, retention or compaction, and no disagreement.
pub fn first_divergence(leading: Side<'_>, other: Side<'_>) -> Option<Divergence> {
    let are_whole = !leading.history.has_losses() && !other.history.has_losses();
    // A copy that is as long as the leading one has seen every marker, so what is open in it must be open in both.
    let has_all_markers = other.history.log_end >= leading.history.log_end && are_whole;
    let only_open_in = |side: Side<'_>, not: Side<'_>| {
        let mut open = side.history.open.iter().map(|open| open.first_offset);
        open.find(|&first| {
            has_all_markers
                && !not
                    .history
                    .open
                    .iter()
                    .any(|open| open.first_offset == first)
        })
        .map(|first| first >> BLOCK_BITS)
    };
    let suspects = [only_open_in(leading, other), only_open_in(other, leading)];
    let mut by_outcome = None;
    // What the leading copy has deleted is on one side only.
    let first_block = leading.source.replica.first_offset >> BLOCK_BITS;
    for block in other
        .blocks
        .iter()
        .skip_while(|block| block.index < first_block)
    {
        // A batch belongs to the block of its last offset, so batches that differ may put one offset in neighbouring blocks.
        let start = leading
            .blocks
            .partition_point(|twin| twin.index < block.index);
        let is_equal = leading.blocks.get(start) == Some(block);
        if is_equal && !suspects.contains(&Some(block.index)) {
            continue;
        }
        let theirs: Vec<_> = leading.blocks[start.saturating_sub(1)..]
            .iter()
            .take(3)
            .flat_map(|block| leading.block(block))
            .collect();
        let ours = other.block(block);
        if ours
            .first()
            .is_some_and(|first| first.offset >= leading.history.log_end)
        {
            break;
        }
        for losing in ours {
            let Ok(found) = theirs.binary_search_by_key(&losing.offset, |record| record.offset)
            else {
                continue;
            };
            let divergence = |is_outcome_only| Divergence {
                leading: theirs[found],
                losing,
                place: block.place,
                is_outcome_only,
            };
            let essence =
                |record: &Essence| (record.leader_epoch, record.timestamp, record.content);
            let is_settled = has_all_markers
                || losing.outcome != Outcome::Open && theirs[found].outcome != Outcome::Open;
            if essence(&theirs[found]) != essence(&losing) {
                return Some(divergence(false));
            } else if is_settled
                && theirs[found].outcome != losing.outcome
                && !(theirs[found].outcome.is_delivered() && losing.outcome.is_delivered())
                && are_whole
            {
                by_outcome.get_or_insert(divergence(true));
            }
        }
    }
    by_outcome
}

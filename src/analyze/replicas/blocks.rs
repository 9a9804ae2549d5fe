//! Sums up the batch headers of each block of offsets, during the pass.

use std::collections::BTreeMap;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::log::{Chunk, History, PartitionIdx, ReplicaRef};
use crate::scan::{Analyzer, Running};
use crate::source::BatchAddress;

/// A block is small enough to compare in memory, and large enough that the sums take little.
const OFFSETS_PER_BLOCK: i64 = 4096;

pub struct ReplicaAnalyzer;

/// The batches whose last offsets lie in one block.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub number: i64,
    sum: u64,
    pub first_offset: i64,
    /// Of its first batch.
    pub address: BatchAddress,
}

impl Block {
    pub fn number_of(offset: i64) -> i64 {
        offset.div_euclid(OFFSETS_PER_BLOCK)
    }

    pub fn last_offset(&self) -> i64 {
        self.number * OFFSETS_PER_BLOCK + (OFFSETS_PER_BLOCK - 1)
    }
}

/// Replicas roll on their own, so the address does not count.
impl PartialEq for Block {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number && self.sum == other.sum
    }
}

#[derive(Default)]
pub struct BlockSums {
    current: Vec<Block>,
    /// By partition and the rank of the copy.
    closed: BTreeMap<(PartitionIdx, usize), Vec<Block>>,
}

impl BlockSums {
    pub(super) fn of(&self, replica: ReplicaRef<'_>) -> Option<&[Block]> {
        self.closed
            .get(&(replica.idx(), replica.rank))
            .map(Vec::as_slice)
    }
}

impl ReplicaAnalyzer {
    pub fn start() -> Running<Self> {
        Running::new(Self, BlockSums::default())
    }
}

impl Analyzer for ReplicaAnalyzer {
    type Digest<'a> = ();
    type State = BlockSums;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        replica.partition.is_selected && replica.partition.copy_count() > 1 && !replica.is_composite
    }

    fn fold(
        &self,
        sums: &mut BlockSums,
        _: ReplicaRef<'_>,
        chunk: &Chunk,
        _: Option<()>,
    ) -> Result<()> {
        for batch in &chunk.batches {
            let header = &batch.header;
            let number = Block::number_of(header.last_offset);
            let identity = u64::from(header.crc) << 32 | u64::from(header.leader_epoch as u32);
            let sum = xxh3_64_with_seed(&identity.to_le_bytes(), header.last_offset as u64);
            match sums.current.last_mut() {
                Some(last) if last.number >= number => last.sum = last.sum.wrapping_add(sum),
                _ => sums.current.push(Block {
                    number,
                    sum,
                    first_offset: header.base_offset,
                    address: chunk.address(batch),
                }),
            }
        }
        Ok(())
    }

    fn close(&self, sums: &mut BlockSums, replica: ReplicaRef<'_>, _: &History) {
        let blocks = std::mem::take(&mut sums.current);
        sums.closed.insert((replica.idx(), replica.rank), blocks);
    }
}

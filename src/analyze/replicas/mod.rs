//! Do the replicas agree?
//!
//! Replicas roll and compact on their own, so they are compared by offset and never by file. The pass sums up the batch headers
//! of each block of offsets, and only the blocks whose sums differ are compared record by record.

mod compare;
mod deletions;
mod report;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
pub use report::{KINDS, REPLICA_DIVERGENCE, report};

use super::{Inspection, groups};
use crate::log::{Chunk, ReplicaRef};
use crate::report::Report;
use crate::scan::{Analyzer, Running, pass};
use crate::source::BatchAddress;

const BLOCK_BITS: u32 = 12;

pub struct Comparer;

/// The batches whose last offsets lie in one block.
#[derive(Clone, Copy)]
pub struct Block {
    index: i64,
    sum: u64,
    first_offset: i64,
    /// Of the first.
    place: BatchAddress,
}

/// Replicas roll on their own, so the place does not count.
impl PartialEq for Block {
    fn eq(&self, other: &Self) -> bool {
        (self.index, self.sum) == (other.index, other.sum)
    }
}

/// By partition id and copy.
pub type Blocks = BTreeMap<(usize, usize), Vec<Block>>;

impl Comparer {
    pub fn start() -> Running<Self> {
        Running::new(Self, Blocks::new())
    }
}

impl Analyzer for Comparer {
    type Digest<'a> = ();
    type State = Blocks;

    fn wants(&self, source: ReplicaRef<'_>) -> bool {
        source.partition.is_selected && source.partition.replicas.len() > 1
    }

    fn fold(
        &self,
        state: &mut Blocks,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
        _: Option<()>,
    ) -> Result<()> {
        let blocks = state.entry((source.id, source.rank)).or_default();
        for entry in &chunk.batches {
            let (header, index) = (&entry.header, entry.header.last_offset >> BLOCK_BITS);
            let identity =
                (u64::from(header.crc) << 32 | u64::from(header.leader_epoch as u32)).to_le_bytes();
            let sum = xxhash_rust::xxh3::xxh3_64_with_seed(&identity, header.last_offset as u64);
            match blocks.last_mut().filter(|last| last.index >= index) {
                Some(last) => last.sum = last.sum.wrapping_add(sum),
                None => blocks.push(Block {
                    index,
                    sum,
                    first_offset: header.base_offset,
                    place: BatchAddress {
                        segment: chunk.segment,
                        position: entry.position,
                    },
                }),
            }
        }
        Ok(())
    }
}

/// `eos diff`.
pub fn check(inspection: &mut Inspection) -> Result<Report> {
    let has_copies = inspection
        .catalog
        .all_replicas()
        .any(|source| Comparer.wants(source));
    ensure!(
        has_copies,
        "there is nothing to compare: no partition has two copies here. Name the log directories of several brokers"
    );
    let ((blocks, groups), histories) = inspection.survey(|catalog, settings| {
        let (comparer, tracker) = (Comparer::start(), groups::Tracker::start(catalog, None));
        let histories = pass(catalog, settings, &[&comparer, &tracker], |_| false)?;
        Ok(((comparer.finish(), tracker.finish()), histories))
    })?;
    let mut report = report(inspection, &histories, &blocks, &groups)?;
    let single = inspection
        .catalog
        .partitions
        .iter()
        .filter(|partition| partition.is_selected && partition.replicas.len() == 1);
    let message = |partition| format!("{partition}, of which there is only one copy");
    report.not_covered.extend(single.map(|partition| {
        crate::report::NotCovered::new(message(partition)).at(&partition.topic, partition.index)
    }));
    report
        .tables
        .push(report::copies_table(&inspection.catalog, &histories));
    Ok(inspection.conclude(&histories, report))
}

//! Do the replicas agree?
//!
//! Replicas roll and compact on their own, so they are compared by offset and never by file. The
//! pass sums up the batch headers of each block of offsets, and only the blocks whose sums differ
//! are compared record by record.

mod blocks;
mod compare;
mod deletions;
mod divergence;

use std::cmp::Reverse;

use anyhow::Result;
pub use blocks::{BlockSums, ReplicaAnalyzer};
pub use deletions::MissedDeletion;
pub use divergence::{Difference, Divergence, Loss, LossCause};

use super::groups::Groups;
use crate::log::{Coverage, PartitionIdx, ReplicaRef};
use crate::parallel;
use crate::scan::Settings;
use compare::Side;

#[derive(Default)]
pub struct ReplicaResult<'a> {
    /// The partitions of which at least two copies could be compared, ascending.
    pub compared: Vec<PartitionIdx>,
    /// The copies that share no offset with the best copy of their partition.
    pub disjoint: Vec<ReplicaRef<'a>>,
    /// The earliest of each partition.
    pub divergences: Vec<Divergence<'a>>,
    pub missed_deletions: Vec<MissedDeletion<'a>>,
}

/// Compares the best copy of each partition with each of the others.
pub fn conclude<'a>(
    sums: &BlockSums,
    coverage: &Coverage<'a>,
    groups: &Groups,
    settings: &Settings,
) -> Result<ReplicaResult<'a>> {
    let catalog = coverage.catalog;
    let side = |replica| {
        Some(Side {
            replica,
            history: coverage.histories.get(replica)?,
            blocks: sums.of(replica)?,
        })
    };
    let mut partitions = Vec::new();
    for chosen in catalog.all_replicas().filter(|replica| replica.is_chosen()) {
        let sides: Vec<_> = catalog.copies(chosen.idx()).filter_map(side).collect();
        if sides.len() > 1 {
            partitions.push(sides);
        }
    }
    let judged = parallel::map(partitions, settings.threads, |sides| {
        let each = sides[1..]
            .iter()
            .filter_map(|other| Divergence::find(sides[0], *other));
        let earliest = each.min_by_key(|found| {
            let is_unrelated = matches!(found.difference, Difference::Unrelated);
            (is_unrelated, found.offset, Reverse(found.lost_records()))
        });
        (sides, earliest)
    });

    let mut result = ReplicaResult::default();
    for (sides, divergence) in judged {
        let best = sides[0];
        if let Some(mut divergence) = divergence {
            divergence.find_readers(groups);
            result.divergences.push(divergence);
            result.compared.push(best.replica.idx());
            continue;
        }
        let mut is_compared = false;
        for &other in &sides[1..] {
            if best.is_disjoint_from(other) {
                result.disjoint.push(other.replica);
            } else {
                is_compared = true;
                result
                    .missed_deletions
                    .extend(deletions::find([best, other], settings)?);
            }
        }
        if is_compared {
            result.compared.push(best.replica.idx());
        }
    }
    Ok(result)
}

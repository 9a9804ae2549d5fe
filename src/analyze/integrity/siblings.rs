//! What the other copies of a partition can supply.

use crate::format::checkpoint::EpochStart;
use crate::log::{Coverage, Gap, History, ReplicaRef};

pub(super) fn others<'a>(
    coverage: &Coverage<'a>,
    replica: ReplicaRef<'a>,
) -> impl Iterator<Item = ReplicaRef<'a>> + use<'a> {
    let copies = coverage.catalog.copies(replica.idx());
    copies.filter(move |other| other.rank != replica.rank)
}

/// The other copies that have what the gaps took, and from the same leader.
pub fn intact_copies<'a>(
    coverage: &Coverage<'a>,
    replica: ReplicaRef<'a>,
    gaps: &[Gap],
) -> Vec<ReplicaRef<'a>> {
    let Some(damaged) = coverage.histories.get(replica) else {
        return Vec::new();
    };
    let is_intact = |other: &ReplicaRef<'_>| {
        let history = coverage.histories.get(*other);
        history.is_some_and(|history| gaps.iter().all(|gap| holds(*other, history, damaged, gap)))
    };
    others(coverage, replica).filter(is_intact).collect()
}

/// Whether another broker has this partition without damage, the offsets of the gaps included.
pub(super) fn has_sound_replica<'a>(
    coverage: &Coverage<'a>,
    replica: ReplicaRef<'a>,
    gaps: &[Gap],
) -> bool {
    intact_copies(coverage, replica, gaps)
        .into_iter()
        .any(|other| {
            let is_other_broker = other.node_id.is_none() || other.node_id != replica.node_id;
            let history = coverage.histories.get(other);
            is_other_broker && !other.is_partial && history.is_some_and(|it| !it.has_losses())
        })
}

pub(super) fn epoch_at(epochs: &[EpochStart], offset: i64) -> Option<i32> {
    let epoch = epochs.iter().rfind(|epoch| epoch.start_offset <= offset);
    epoch.map(|epoch| epoch.leader_epoch)
}

fn holds(other: ReplicaRef<'_>, history: &History, damaged: &History, gap: &Gap) -> bool {
    let wanted = gap.least_offsets();
    // The damaged copy knows its leader epochs only outside the gap.
    let beside = if gap.offsets.end < damaged.log_end {
        gap.offsets.end
    } else {
        wanted.start.saturating_sub(1)
    };
    let is_of_same_leader = beside >= history.log_end
        || damaged.batches == 0
        || epoch_at(&history.leader_epochs, beside) == epoch_at(&damaged.leader_epochs, beside);
    let earlier = history
        .gaps
        .partition_point(|it| it.least_offsets().end <= wanted.start);
    let next_gap = history.gaps.get(earlier);
    other.first_offset <= wanted.start
        && wanted.end <= history.log_end
        && next_gap.is_none_or(|it| it.offsets.start >= wanted.end)
        && is_of_same_leader
}

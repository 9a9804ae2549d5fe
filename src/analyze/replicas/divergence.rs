//! Judges a difference between two copies: what is lost, and how surely.

use super::compare::{RecordDigest, RecordPair, Side, compare};
use crate::analyze::groups::Groups;
use crate::log::{Outcome, ReplicaRef};
use crate::source::{BatchAddress, Flaw};

/// Where a copy parts from the best one of its partition.
pub struct Divergence<'a> {
    pub winner: ReplicaRef<'a>,
    pub loser: ReplicaRef<'a>,
    pub offset: i64,
    /// A batch of the loser at or shortly before `offset`.
    pub address: BatchAddress,
    pub winning_epoch: i32,
    pub losing_epoch: i32,
    pub difference: Difference,
}

pub enum Difference {
    Records(Loss),
    /// The record is the same, but its transaction ended differently.
    Outcome {
        winning: Outcome,
        losing: Outcome,
    },
    /// Nothing shows that these are copies of one log.
    Unrelated,
}

pub struct Loss {
    pub records: u64,
    pub cause: LossCause,
    /// Whether the copies agree on some earlier record. If not, they may be of two logs.
    pub has_common_record: bool,
    pub is_proven: bool,
    /// Whether the records lay below the loser's high watermark, or a group had read them.
    pub was_visible: bool,
    /// The groups whose commits show that they had read some of the records.
    pub readers: Vec<String>,
    /// When the winner wrote something else there, if it has.
    overwritten_at: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LossCause {
    /// A later leader gave the offsets to other records.
    Overwritten,
    /// A later leader was elected with a log that ends before them.
    ElectedWithout,
    /// Both copies claim one leader epoch, so neither is known to be right.
    SameEpoch,
}

impl<'a> Divergence<'a> {
    pub(super) fn find<'b>(best: Side<'a, 'b>, other: Side<'a, 'b>) -> Option<Self> {
        let comparison = compare(best, other);
        let at = |losing: RecordDigest, winning_epoch, difference| Self {
            winner: best.replica,
            loser: other.replica,
            offset: losing.offset,
            address: other.address_before(losing.offset),
            winning_epoch,
            losing_epoch: losing.leader_epoch,
            difference,
        };
        let has_common_record = comparison.has_common_record;
        if let Some(pair) = comparison.different_record {
            let cause = if pair.best.leader_epoch == pair.other.leader_epoch {
                LossCause::SameEpoch
            } else {
                LossCause::Overwritten
            };
            let mut difference = judge(best, other, pair.other.offset, cause, has_common_record);
            if let Difference::Records(loss) = &mut difference {
                loss.overwritten_at = Some(pair.best.timestamp);
            }
            return Some(at(pair.other, pair.best.leader_epoch, difference));
        }
        if let Some(epoch) = last_elected_epoch(best)
            && other.history.log_end > best.history.log_end
            && let Some(beyond) = other.first_record_from(best.history.log_end)
            && (0..epoch).contains(&beyond.leader_epoch)
        {
            let cause = LossCause::ElectedWithout;
            let difference = judge(best, other, beyond.offset, cause, has_common_record);
            let found = at(beyond, epoch, difference);
            if found.lost_records() > 0 {
                return Some(found);
            }
        }
        let RecordPair { best, other } = comparison.different_outcome?;
        let difference = Difference::Outcome {
            winning: best.outcome,
            losing: other.outcome,
        };
        Some(at(other, best.leader_epoch, difference))
    }

    pub fn lost_records(&self) -> u64 {
        match &self.difference {
            Difference::Records(loss) => loss.records,
            Difference::Outcome { .. } | Difference::Unrelated => 0,
        }
    }

    pub(super) fn find_readers(&mut self, groups: &Groups) {
        let Difference::Records(loss) = &mut self.difference else {
            return;
        };
        for position in groups.on(&self.loser.topic, self.loser.partition_number) {
            let Some(commit) = position.committed else {
                continue;
            };
            let is_before_election = if commit.leader_epoch >= 0 {
                commit.leader_epoch < self.winning_epoch
            } else {
                loss.overwritten_at.is_none_or(|time| commit.time < time)
            };
            if loss.records > 0 && commit.offset > self.offset && is_before_election {
                loss.readers.push(position.group.to_string());
                loss.was_visible = true;
            }
        }
    }
}

/// The epoch under which the log goes on, by `leader-epoch-checkpoint`. A new leader notes its
/// election there before it has written any batch.
fn last_elected_epoch(side: Side<'_, '_>) -> Option<i32> {
    let log_end = side.history.log_end;
    let listed = side
        .replica
        .leader_epochs
        .iter()
        .rfind(|it| it.start_offset <= log_end)?;
    let written = side
        .history
        .leader_epochs
        .last()
        .map(|last| last.leader_epoch);
    let fits_log = listed.start_offset == log_end || written == Some(listed.leader_epoch);
    fits_log.then_some(listed.leader_epoch)
}

fn judge(
    best: Side<'_, '_>,
    other: Side<'_, '_>,
    offset: i64,
    cause: LossCause,
    has_common_record: bool,
) -> Difference {
    let partition = best.replica.partition;
    // KRaft's log has the same topic id after every formatting.
    let is_same_topic = best.replica.topic_id.is_some()
        && best.replica.topic_id == other.replica.topic_id
        && !partition.is_metadata();
    if !has_common_record && (!is_same_topic || cause == LossCause::SameEpoch) {
        return Difference::Unrelated;
    }
    let has_sure_offsets = |side: Side<'_, '_>| {
        let is_misplaced = |flaw| matches!(flaw, Some(Flaw::Offset { .. }));
        !side.history.gaps.iter().any(|gap| is_misplaced(gap.flaw))
    };
    let is_sure = match cause {
        LossCause::Overwritten => true,
        // The other copy's checkpoint would show if its broker was elected later still.
        LossCause::ElectedWithout => !other.replica.leader_epochs.is_empty(),
        // Among holes, a damaged base offset goes unnoticed and looks like another record.
        LossCause::SameEpoch => best
            .history
            .last_hole_end
            .or(other.history.last_hole_end)
            .is_none(),
    };
    // KRaft acts only on what a majority holds, and no leader loses that.
    let was_visible = !partition.is_metadata()
        && other
            .history
            .high_watermark
            .is_none_or(|watermark| watermark > offset);
    Difference::Records(Loss {
        records: other.count_from(offset),
        cause,
        has_common_record,
        is_proven: has_common_record
            && is_sure
            && has_sure_offsets(best)
            && has_sure_offsets(other),
        was_visible,
        readers: Vec::new(),
        overwritten_at: None,
    })
}

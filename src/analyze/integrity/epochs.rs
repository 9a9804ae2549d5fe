//! Compares `leader-epoch-checkpoint` with the leader epochs of the batches.

use super::faults::Faults;
use super::{Detail, Fault, FaultyFile};
use crate::format::checkpoint::{self, EpochStart};
use crate::log::{BatchMeta, History, ReplicaRef};
use crate::source::BatchAddress;

/// The version and the entry count come before it.
const FIRST_ENTRY_LINE: usize = 3;

/// Consecutive batches of one leader epoch.
struct EpochRun {
    leader_epoch: i32,
    address: BatchAddress,
    first_offset: i64,
    /// Where its last batch begins.
    last_base_offset: i64,
}

/// An entry of the checkpoint that gives an offset another epoch than its batch has.
struct Contradiction {
    entry: usize,
    offset: i64,
}

#[derive(Default)]
pub(super) struct EpochCheck {
    runs: Vec<EpochRun>,
}

impl EpochCheck {
    #[inline]
    pub fn note(&mut self, segment: usize, batch: &BatchMeta) {
        let leader_epoch = batch.header.leader_epoch;
        let offset = batch.header.base_offset;
        match self.runs.last_mut() {
            Some(run) if run.leader_epoch == leader_epoch => run.last_base_offset = offset,
            _ if leader_epoch < 0 => {}
            _ => self.runs.push(EpochRun {
                leader_epoch,
                address: BatchAddress {
                    segment,
                    position: batch.position,
                },
                first_offset: offset,
                last_base_offset: offset,
            }),
        }
    }

    pub fn check(self, replica: ReplicaRef<'_>, history: &History, faults: &mut Faults) {
        let files = &replica.files;
        let Some(path) = files.side_file(checkpoint::LEADER_EPOCHS) else {
            return;
        };
        let parse = checkpoint::parse_leader_epochs;
        let Some(epochs) = faults.parse(&files.tree, &path, Fault::LeaderEpochs, parse) else {
            return;
        };
        if history.has_losses() {
            return;
        }
        for (number, run) in self.runs.iter().enumerate() {
            let Some(Contradiction { entry, offset }) = run.contradiction(&epochs) else {
                continue;
            };
            let in_log = run.leader_epoch;
            let listed = epochs[entry].leader_epoch;
            let is_checkpoint_older = entry + 1 == epochs.len() && listed < in_log;
            let is_truncated_since = number + 1 == self.runs.len() && listed > in_log && entry > 0;
            if !replica.is_shut_down && (is_checkpoint_older || is_truncated_since) {
                continue;
            }
            let detail = |line| Detail::OtherEpoch {
                offset,
                in_log,
                listed,
                line,
            };
            let is_unlisted = epochs.iter().all(|epoch| epoch.leader_epoch != in_log);
            if is_unlisted && run.first_offset == run.last_base_offset {
                let segment = &files.segments[run.address.segment];
                let file = FaultyFile::new(&segment.path, detail(None));
                faults.add(Fault::OddLeaderEpoch, file.at(run.address.position));
            } else {
                let file = FaultyFile::new(&path, detail(Some(FIRST_ENTRY_LINE + entry)));
                faults.add(Fault::LeaderEpochsContradicted, file);
            }
            return;
        }
    }
}

impl EpochRun {
    fn contradiction(&self, epochs: &[EpochStart]) -> Option<Contradiction> {
        [self.first_offset, self.last_base_offset]
            .into_iter()
            .find_map(|offset| {
                let begun = epochs.partition_point(|epoch| epoch.start_offset <= offset);
                let entry = begun.checked_sub(1)?;
                let differs = epochs[entry].leader_epoch != self.leader_epoch;
                differs.then_some(Contradiction { entry, offset })
            })
    }
}

//! `leader-epoch-checkpoint`, against the leader epochs of the batches.

use super::faults::{Fault, Faults};
use super::kinds::{CORRUPT_BATCH, CORRUPT_CHECKPOINT};
use super::side_files::parse_text;
use crate::format::checkpoint::{self, EpochStart};
use crate::log::{BatchMeta, History, ReplicaRef};
use crate::report::{Evidence, Severity};
use crate::source::BatchAddress;

const CONTRADICTED: Fault = Fault::new(
    &CORRUPT_CHECKPOINT,
    "leader-epoch-checkpoint contradicts the log, so a follower may truncate at the wrong offset",
)
.suspected(Severity::Warning);
const ODD_BATCH: Fault = Fault::new(
    &CORRUPT_BATCH,
    "the leader epoch of one batch, which its CRC does not cover, is not the checkpointed one",
)
.suspected(Severity::Warning);

/// Consecutive batches of one leader epoch.
struct Run {
    leader_epoch: i32,
    place: BatchAddress,
    first_offset: i64,
    /// Where its last batch begins.
    last_base_offset: i64,
}

#[derive(Default)]
pub struct Runs(Vec<Run>);

impl Runs {
    #[inline]
    pub fn note(
        &mut self,
        segment: usize,
        BatchMeta {
            position, header, ..
        }: &BatchMeta,
    ) {
        let (leader_epoch, offset) = (header.leader_epoch, header.base_offset);
        match self.0.last_mut() {
            Some(run) if run.leader_epoch == leader_epoch => run.last_base_offset = offset,
            _ if leader_epoch < 0 => {}
            _ => self.0.push(Run {
                leader_epoch,
                place: BatchAddress {
                    segment,
                    position: *position,
                },
                first_offset: offset,
                last_base_offset: offset,
            }),
        }
    }

    pub fn check(self, source: ReplicaRef<'_>, history: &History, faults: &mut Faults) {
        let Some(path) = source.replica.files.side_file(checkpoint::LEADER_EPOCHS) else {
            return;
        };
        let Some(epochs) = parse_text(
            &source.files.tree,
            &path,
            checkpoint::parse_leader_epochs,
            faults,
        ) else {
            return;
        };
        if history.has_losses() {
            return;
        }
        let is_live = !source.replica.is_shut_down;
        for (index, run) in self.0.iter().enumerate() {
            let Some((entry, offset)) = run.contradiction(&epochs) else {
                continue;
            };
            let EpochStart {
                leader_epoch: listed,
                ..
            } = epochs[entry];
            let is_checkpoint_older = entry + 1 == epochs.len() && listed < run.leader_epoch;
            let is_truncated_since =
                index + 1 == self.0.len() && listed > run.leader_epoch && entry > 0;
            if is_live && (is_checkpoint_older || is_truncated_since) {
                continue;
            }
            let text = format!(
                "offset {offset} has leader epoch {} in the log, and {listed} in the checkpoint",
                run.leader_epoch
            );
            let is_unlisted = epochs
                .iter()
                .all(|epoch| epoch.leader_epoch != run.leader_epoch);
            return if run.first_offset == run.last_base_offset && is_unlisted {
                faults.add(ODD_BATCH, source.evidence(run.place, offset, text))
            } else {
                faults.add(
                    CONTRADICTED,
                    Evidence::new(text)
                        .file(&path)
                        .line(entry + 3)
                        .offset(offset),
                )
            };
        }
    }
}

impl Run {
    /// The entry that gives one of the run's offsets another epoch, and that offset.
    fn contradiction(&self, epochs: &[EpochStart]) -> Option<(usize, i64)> {
        [self.first_offset, self.last_base_offset]
            .into_iter()
            .find_map(|offset| {
                let entry = epochs
                    .partition_point(|epoch| epoch.start_offset <= offset)
                    .checked_sub(1)?;
                (epochs[entry].leader_epoch != self.leader_epoch).then_some((entry, offset))
            })
    }
}

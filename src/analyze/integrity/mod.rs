//! Are the files sound, and will Kafka start on them?
//!
//! Every pass checks the batches, and [`damage`] judges the gaps that it met. [`IntegrityAnalyzer`]
//! compares the indexes and leader epochs with the batches, and [`conclude`] adds the files that
//! can be judged alone. Each fault comes with the one [`Remedy`] that is safe for it.

mod aborts;
mod compaction;
mod damage;
mod diagnosis;
mod epochs;
mod faults;
mod indexes;
mod log_dirs;
mod partition_files;
mod remedy;
mod restart;
mod retention;
mod rewrite;
mod siblings;

use anyhow::Result;
pub use damage::{DamageGroup, damage};
pub use diagnosis::{Confidence, DamageKind, Doubt, is_between_segments};
pub use faults::{Detail, Fault, FaultGroup, FaultyFile, IndexClaim, Owner};
pub use remedy::{Obstacle, Remedy};
pub use restart::Restart;
pub use retention::{StalledCleaner, TimestampUnit, WrongUnit};
pub use rewrite::{Piece, SegmentRewrite};
pub use siblings::intact_copies;

use crate::format::checkpoint::LEADER_EPOCHS;
use crate::log::{Chunk, Coverage, History, PartitionIdx, ReplicaRef};
use crate::parallel;
use crate::scan::{Analyzer, Running};
use faults::Faults;
use retention::SegmentTimes;

/// Compares each replica's indexes and leader epochs with its batches.
pub struct IntegrityAnalyzer;

#[derive(Default)]
pub struct IntegrityState {
    current: RunningChecks,
    closed: Vec<ClosedReplica>,
}

/// What is kept of the replica that is being read.
#[derive(Default)]
struct RunningChecks {
    indexes: indexes::IndexCheck,
    aborts: aborts::AbortCheck,
    epochs: epochs::EpochCheck,
    times: SegmentTimes,
}

struct ClosedReplica {
    partition: PartitionIdx,
    rank: usize,
    faults: Faults,
    times: SegmentTimes,
}

#[derive(Default)]
pub struct IntegrityResult<'a> {
    pub damage: Vec<DamageGroup<'a>>,
    pub faults: Vec<FaultGroup<'a>>,
    pub wrong_units: Vec<WrongUnit<'a>>,
    pub stalled_cleaners: Vec<StalledCleaner<'a>>,
    pub checked: Checked,
}

/// What there was to check.
#[derive(Default)]
pub struct Checked {
    pub batches: u64,
    pub segments: u64,
    pub bytes: u64,
    pub active_bytes: u64,
    pub has_indexes: bool,
    pub has_snapshots: bool,
    pub has_checkpoints: bool,
}

impl IntegrityAnalyzer {
    pub fn start() -> Running<Self> {
        Running::new(Self, IntegrityState::default())
    }
}

impl Analyzer for IntegrityAnalyzer {
    type Digest<'a> = ();
    type State = IntegrityState;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        replica.partition.is_selected && replica.has_files() && !replica.is_composite
    }

    /// Asking for the records is what makes the pass check that they decode.
    fn digest(&self, _: ReplicaRef<'_>) -> Option<()> {
        Some(())
    }

    fn fold(
        &self,
        state: &mut IntegrityState,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        _: Option<()>,
    ) -> Result<()> {
        let checks = &mut state.current;
        // An index is compared from its first entry on, which takes the whole segment.
        if !replica.skips_older {
            checks.indexes.fold(replica, chunk);
        }
        for batch in &chunk.batches {
            checks.aborts.note(batch);
            checks.epochs.note(chunk.segment, batch);
            checks.times.note(chunk.segment, batch);
        }
        Ok(())
    }

    fn close(&self, state: &mut IntegrityState, replica: ReplicaRef<'_>, history: &History) {
        let checks = std::mem::take(&mut state.current);
        let mut faults = checks.indexes.finish(replica, history);
        checks.aborts.check(replica, history, &mut faults);
        checks.epochs.check(replica, history, &mut faults);
        state.closed.push(ClosedReplica {
            partition: replica.idx(),
            rank: replica.rank,
            faults,
            times: checks.times,
        });
    }
}

pub fn conclude<'a>(
    state: IntegrityState,
    coverage: &Coverage<'a>,
    threads: usize,
) -> IntegrityResult<'a> {
    let catalog = coverage.catalog;
    let mut result = IntegrityResult {
        damage: damage(coverage),
        ..IntegrityResult::default()
    };
    let mut unfinished = Vec::new();
    for closed in state.closed {
        let replica = catalog.chosen(closed.partition).sibling(closed.rank);
        let Some(history) = coverage.histories.get(replica) else {
            continue;
        };
        result.checked.add(replica, history);
        let times = &closed.times;
        result
            .wrong_units
            .extend(times.wrong_units(catalog, replica));
        result
            .stalled_cleaners
            .extend(times.stalled_cleaner(catalog, replica, history));
        unfinished.push((replica, history, closed.faults));
    }
    let by_replica = parallel::map(unfinished, threads, |(replica, history, mut faults)| {
        partition_files::check(catalog, replica, history, &mut faults);
        remedy::for_partition_files(coverage, replica, history, faults)
    });
    result.faults.extend(by_replica.into_iter().flatten());
    result.faults.extend(log_dirs::check(coverage));
    result
}

impl Checked {
    fn add(&mut self, replica: ReplicaRef<'_>, history: &History) {
        let files = &replica.files;
        self.batches += history.batches;
        self.segments += files.segments.len() as u64;
        self.bytes += files.size();
        self.active_bytes += files.segments.last().map_or(0, |active| active.size);
        self.has_indexes |= !replica.skips_older && files.numbered_files("index").next().is_some();
        self.has_snapshots |= files.numbered_files(".snapshot").next().is_some();
        self.has_checkpoints |= files.side_file(LEADER_EPOCHS).is_some()
            || replica.live.is_none() && replica.checkpointed.high_watermark.is_some();
    }
}

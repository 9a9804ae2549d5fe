//! One producer's or one transactional id's steps, across data, offset commits and the coordinator.

use std::collections::{BTreeSet, VecDeque};
use std::ops::ControlFlow;

use anyhow::Result;
use hashbrown::HashMap;

use super::groups::{CommittedOffset, committed_offset};
use super::transactions;
use crate::format::message::{self, Family};
use crate::format::{
    CONSUMER_OFFSETS, Header, Marker, ProducerId, Record, TRANSACTION_STATE, add_sequence,
};
use crate::log::{Catalog, Chunk, DecodedBatch, History, PartitionIdx, ReplicaRef};
use crate::scan::{Analyzer, Running};
use crate::source::{BatchAddress, Scope};
use crate::state::Status;

/// Of each partition, the latest this many steps are kept.
pub const MAX_STEPS: usize = 100_000;
/// This many other transactional ids are kept, to suggest for a misspelt one.
const MAX_OTHER_IDS: usize = 100_000;

#[derive(Clone)]
pub struct Step {
    pub partition: PartitionIdx,
    pub time: i64,
    pub offset: i64,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub kind: StepKind,
    /// Its time, but never before the partition's previous step, whatever the producer's clock says.
    order: i64,
}

#[derive(Clone)]
pub enum StepKind {
    Data(Run),
    Offsets(Vec<CommittedOffset>),
    Marker(Marker),
    /// A record of the coordinator. Only `Ongoing` lists its partitions here.
    Transition {
        state: Status,
        partitions: Vec<String>,
    },
}

/// Batches of one epoch and one leader epoch whose sequences continue one another.
#[derive(Clone, Copy)]
pub struct Run {
    pub last_offset: i64,
    pub first_sequence: i32,
    pub last_sequence: i32,
    pub leader_epoch: i32,
}

impl Step {
    /// Extends a run of data by a batch, if that continues it.
    fn take_up(&mut self, header: &Header) -> bool {
        let StepKind::Data(run) = &mut self.kind else {
            return false;
        };
        let continues = self.producer_id == header.producer_id
            && self.producer_epoch == header.producer_epoch
            && run.leader_epoch == header.leader_epoch
            && add_sequence(run.last_sequence, 1) == header.base_sequence;
        if continues {
            run.last_offset = header.last_offset;
            run.last_sequence = header.last_sequence();
        }
        continues
    }

    /// Within one millisecond, the coordinator's decision comes before the markers, and its
    /// completion after them.
    fn rank(&self) -> u8 {
        match self.kind {
            StepKind::Transition { state, .. } if state.owes_markers() => 0,
            StepKind::Transition {
                state: Status::CompleteCommit | Status::CompleteAbort,
                ..
            } => 2,
            _ => 1,
        }
    }
}

/// The latest steps of one partition.
#[derive(Clone, Default)]
struct Steps {
    kept: VecDeque<Step>,
    is_cut: bool,
}

impl Steps {
    fn push(&mut self, mut step: Step) {
        step.order = self
            .kept
            .back()
            .map_or(step.time, |last| last.order.max(step.time));
        if self.kept.len() == MAX_STEPS {
            self.kept.pop_front();
            self.is_cut = true;
        }
        self.kept.push_back(step);
    }
}

/// Whose steps to record. The default is nobody's.
#[derive(Clone, Default)]
pub struct Subject {
    producer_ids: BTreeSet<ProducerId>,
    transitions: Steps,
}

/// The copy does not have the transactional id, but these.
pub struct UnknownId {
    pub others: BTreeSet<String>,
}

impl Subject {
    pub fn of_producer_id(producer_id: ProducerId) -> Self {
        Self {
            producer_ids: [producer_id].into(),
            transitions: Steps::default(),
        }
    }

    /// Reads the coordinator's log ahead of the pass, since only that knows the producer ids.
    pub fn of_transactional_id(catalog: &Catalog, wanted: &str) -> Result<Self, UnknownId> {
        let mut subject = None::<Self>;
        let mut others = BTreeSet::new();
        for replica in catalog.partitions_of(TRANSACTION_STATE) {
            replica.read_from(0, None, |_, record| {
                let decoded = message::decode(Family::TransactionState, record.key, None).ok();
                match decoded.and_then(|decoded| decoded.key.text("transactionalId")) {
                    Some(id) if id == wanted => {
                        let subject = subject.get_or_insert_default();
                        subject.add_transition(&catalog.scope, replica.idx(), record);
                    }
                    Some(id) if others.len() < MAX_OTHER_IDS && !others.contains(id) => {
                        others.insert(id.to_owned());
                    }
                    _ => {}
                }
                ControlFlow::Continue(())
            });
        }
        subject.ok_or(UnknownId { others })
    }

    fn add_transition(&mut self, scope: &Scope, partition: PartitionIdx, record: &Record<'_>) {
        let mut digest = transactions::Digest::default();
        digest.add(record, BatchAddress::default());
        let Some(named) = digest.iter().next() else {
            return;
        };
        let transition = named.transition;
        let state = transition.state;
        if state != Status::Dead {
            self.producer_ids.insert(transition.producer_id);
        }
        if !scope.overlaps(transition.time, transition.time) {
            return;
        }
        let mut partitions = Vec::new();
        if state == Status::Ongoing {
            partitions.extend(named.partitions.split_terminator(' ').map(String::from));
        }
        self.transitions.push(Step {
            partition,
            time: transition.time,
            offset: transition.offset,
            producer_id: transition.producer_id,
            producer_epoch: transition.producer_epoch,
            kind: StepKind::Transition { state, partitions },
            order: transition.time,
        });
    }
}

pub struct TimelineAnalyzer {
    producer_ids: BTreeSet<ProducerId>,
    scope: Scope,
}

#[derive(Default)]
pub struct TimelineState {
    timeline: Timeline,
    /// Of the partition at hand.
    current: Steps,
}

#[derive(Default)]
pub struct Timeline {
    /// In the order of time.
    pub steps: Vec<Step>,
    /// Whether a partition had more than [`MAX_STEPS`].
    pub is_cut: bool,
}

impl Timeline {
    fn add(&mut self, steps: Steps) {
        self.steps.extend(steps.kept);
        self.is_cut |= steps.is_cut;
    }
}

pub fn conclude(state: TimelineState) -> Timeline {
    let mut timeline = state.timeline;
    timeline.steps.sort_by_key(|step| (step.order, step.rank()));
    timeline
}

impl TimelineAnalyzer {
    pub fn start(catalog: &Catalog, subject: Subject) -> Running<Self> {
        let mut state = TimelineState::default();
        state.timeline.add(subject.transitions);
        let analyzer = Self {
            producer_ids: subject.producer_ids,
            scope: catalog.scope.clone(),
        };
        Running::new(analyzer, state)
    }
}

impl Analyzer for TimelineAnalyzer {
    /// What each batch of offset commits says, by position.
    type Digest<'a> = HashMap<u64, Vec<CommittedOffset>>;
    type State = TimelineState;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        let is_data = replica.partition.is_selected && !replica.partition.is_internal();
        let is_asked = is_data || replica.is(CONSUMER_OFFSETS);
        !self.producer_ids.is_empty() && replica.is_chosen() && is_asked
    }

    fn digest(&self, replica: ReplicaRef<'_>) -> Option<Self::Digest<'_>> {
        replica.is(CONSUMER_OFFSETS).then(HashMap::new)
    }

    fn extract(&self, commits: &mut Self::Digest<'_>, batch: &DecodedBatch<'_>) {
        let header = &batch.meta.header;
        if self.producer_ids.contains(&header.producer_id) {
            let offsets = batch.records().filter_map(|it| committed_offset(&it));
            commits.insert(batch.meta.position, offsets.collect());
        }
    }

    fn fold(
        &self,
        state: &mut TimelineState,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        commits: Option<Self::Digest<'_>>,
    ) -> Result<()> {
        let mut commits = commits.unwrap_or_default();
        for batch in &chunk.batches {
            let header = &batch.header;
            let time = header.max_timestamp;
            if !self.producer_ids.contains(&header.producer_id) || !self.scope.overlaps(time, time)
            {
                continue;
            }
            let kind = if let Some(marker) = batch.marker {
                StepKind::Marker(marker)
            } else if let Some(offsets) = commits.remove(&batch.position) {
                StepKind::Offsets(offsets)
            } else if header.is_control()
                || state
                    .current
                    .kept
                    .back_mut()
                    .is_some_and(|last| last.take_up(header))
            {
                continue;
            } else {
                StepKind::Data(Run {
                    last_offset: header.last_offset,
                    first_sequence: header.base_sequence,
                    last_sequence: header.last_sequence(),
                    leader_epoch: header.leader_epoch,
                })
            };
            state.current.push(Step {
                partition: replica.idx(),
                time,
                offset: header.base_offset,
                producer_id: header.producer_id,
                producer_epoch: header.producer_epoch,
                kind,
                order: time,
            });
        }
        Ok(())
    }

    fn close(&self, state: &mut TimelineState, _replica: ReplicaRef<'_>, _history: &History) {
        state.timeline.add(std::mem::take(&mut state.current));
    }
}

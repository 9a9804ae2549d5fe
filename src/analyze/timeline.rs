//! One producer's or one transactional id's steps, across data, offset commits and the coordinator.

use std::collections::{BTreeSet, VecDeque};
use std::ops::ControlFlow;

use anyhow::{Result, bail};

use super::transactions;
use crate::format::message::{self, Family};
use crate::format::{CONSUMER_OFFSETS, Header, TRANSACTION_STATE, add_sequence};
use crate::log::{Catalog, Chunk, DecodedBatch, History, ReplicaRef};
use crate::report::{NotCovered, Report, Table, Value, words};
use crate::row;
use crate::scan::{Analyzer, Running};
use crate::source::Scope;
use crate::state::Status;

/// Of each partition, the latest this many are kept.
const MAX_STEPS: usize = 100_000;

#[derive(Clone)]
struct Step {
    /// Never before the partition's previous step, whatever the producer's clock says.
    order: i64,
    partition_id: usize,
    event: String,
    /// Of a run of batches, the first one's with the last one's end.
    header: Option<Header>,
    time: i64,
    offset: i64,
    producer: (i64, i16),
    detail: Option<String>,
}

/// Whose steps to record. The default is nobody's.
#[derive(Clone, Default)]
pub struct Subject {
    producer_ids: BTreeSet<i64>,
    steps: VecDeque<Step>,
}

impl Subject {
    pub fn of_producer_id(producer_id: i64) -> Self {
        Self {
            producer_ids: [producer_id].into(),
            steps: VecDeque::new(),
        }
    }

    /// Reads the coordinator's log ahead of the pass, since only that knows the producer ids.
    pub fn of_transactional_id(catalog: &Catalog, wanted: &str) -> Result<Self> {
        let (mut subject, mut others) = (Self::default(), BTreeSet::new());
        for partition_id in catalog.topic(TRANSACTION_STATE) {
            catalog
                .chosen(partition_id)
                .read_from(0, None, |_, record| {
                    let key = message::decode(Family::TransactionState, record.key, None).ok();
                    match key.and_then(|decoded| decoded.key.text("transactionalId")) {
                        Some(id) if id == wanted => subject.add_transition(partition_id, record),
                        Some(id) if others.len() < MAX_STEPS && !others.contains(id) => {
                            others.extend([id.to_owned()])
                        }
                        _ => {}
                    }
                    ControlFlow::Continue(())
                });
        }
        if subject.steps.is_empty() {
            let home = catalog.coordinator_partition(TRANSACTION_STATE, wanted);
            match &words::near_misses(wanted, others.iter().map(String::as_str))[..] {
                [] => bail!(
                    "no transactional id {wanted} in this copy; it would be in {TRANSACTION_STATE}-{home}"
                ),
                near => bail!(
                    "no transactional id {wanted} in this copy; did you mean {}?",
                    near.join(" or ")
                ),
            }
        }
        Ok(subject)
    }

    fn add_transition(&mut self, partition_id: usize, record: &crate::format::Record<'_>) {
        let mut digest = transactions::Digest::default();
        digest.add_all([*record].into_iter(), Default::default());
        for (_, partitions, transition) in digest.iter() {
            self.producer_ids
                .extend((transition.state != Status::Dead).then_some(transition.producer_id));
            let (time, offset, producer) = (
                transition.time,
                transition.offset,
                (transition.producer_id, transition.producer_epoch),
            );
            let detail = (transition.state == Status::Ongoing)
                .then(|| words::list(partitions.split_terminator(' '), 3));
            let event = format!("{:?}", transition.state);
            push(
                &mut self.steps,
                Step {
                    order: time,
                    partition_id,
                    event,
                    header: None,
                    time,
                    offset,
                    producer,
                    detail,
                },
            );
        }
    }
}

fn push(steps: &mut VecDeque<Step>, mut step: Step) {
    step.order = steps
        .back()
        .map_or(step.time, |last| last.order.max(step.time));
    steps.push_back(step);
    if steps.len() > MAX_STEPS {
        steps.pop_front();
    }
}

pub struct Recorder {
    producer_ids: BTreeSet<i64>,
    scope: Scope,
}

pub struct Timeline {
    closed: Vec<Step>,
    current: VecDeque<Step>,
    is_cut: bool,
}

impl Recorder {
    pub fn start(
        catalog: &Catalog,
        Subject {
            producer_ids,
            mut steps,
        }: Subject,
    ) -> Running<Self> {
        let (scope, is_cut) = (catalog.scope.clone(), steps.len() == MAX_STEPS);
        steps.retain(|step| scope.overlaps(step.time, step.time));
        Running::new(
            Self {
                producer_ids,
                scope,
            },
            Timeline {
                closed: steps.into(),
                current: VecDeque::new(),
                is_cut,
            },
        )
    }
}

impl Analyzer for Recorder {
    /// What each batch of offset commits says, by position.
    type Digest<'a> = hashbrown::HashMap<u64, String>;
    type State = Timeline;

    fn wants(&self, source: ReplicaRef<'_>) -> bool {
        let is_asked = source.is(CONSUMER_OFFSETS)
            || source.partition.is_selected && !source.partition.is_internal();
        !self.producer_ids.is_empty() && source.is_chosen() && is_asked
    }

    fn digest(&self, source: ReplicaRef<'_>) -> Option<Self::Digest<'_>> {
        source.is(CONSUMER_OFFSETS).then(Default::default)
    }

    fn extract(&self, commits: &mut Self::Digest<'_>, batch: &DecodedBatch<'_>) {
        if batch.meta.marker.is_none() && self.producer_ids.contains(&batch.meta.header.producer_id)
        {
            let described = batch.records.clone().filter_map(|record| {
                let message::Decoded { key, value, .. } =
                    message::decode(Family::ConsumerOffsets, record.key, record.value)
                        .ok()
                        .filter(|decoded| decoded.id <= 1)?;
                Some(format!(
                    "{}: {}-{} at {}",
                    key.text("group")?,
                    key.text("topic")?,
                    key.int("partition")?,
                    value?.int("offset")?
                ))
            });
            commits.insert(batch.meta.position, words::list(described, 2));
        }
    }

    fn fold(
        &self,
        timeline: &mut Timeline,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
        mut commits: Option<Self::Digest<'_>>,
    ) -> Result<()> {
        let is_asked = |header: &Header| {
            self.producer_ids.contains(&header.producer_id)
                && self
                    .scope
                    .overlaps(header.max_timestamp, header.max_timestamp)
        };
        for entry in chunk.batches.iter().filter(|entry| is_asked(&entry.header)) {
            let (header, detail) = (
                entry.header,
                commits
                    .as_mut()
                    .and_then(|commits| commits.remove(&entry.position)),
            );
            let event = entry.marker.map_or(
                if detail.is_some() { "offsets" } else { "data" },
                |marker| marker.name(),
            );
            let continues = |run: &&mut Header| {
                (run.producer_id, run.producer_epoch, run.leader_epoch)
                    == (
                        header.producer_id,
                        header.producer_epoch,
                        header.leader_epoch,
                    )
                    && add_sequence(run.base_sequence, run.count) == header.base_sequence
            };
            match timeline
                .current
                .back_mut()
                .and_then(|last| last.header.as_mut())
                .filter(|_| event == "data")
                .filter(continues)
            {
                Some(run) => {
                    (run.count, run.last_offset) = (
                        run.count
                            .wrapping_add(header.last_offset_delta())
                            .wrapping_add(1),
                        header.last_offset,
                    )
                }
                None => {
                    let (time, offset, producer) = (
                        header.max_timestamp,
                        header.base_offset,
                        (header.producer_id, header.producer_epoch),
                    );
                    let header = (event == "data").then_some(Header {
                        count: header.last_offset_delta().wrapping_add(1),
                        ..header
                    });
                    push(
                        &mut timeline.current,
                        Step {
                            order: time,
                            partition_id: source.id,
                            event: event.into(),
                            header,
                            time,
                            offset,
                            producer,
                            detail,
                        },
                    );
                }
            }
        }
        Ok(())
    }

    fn close(&self, timeline: &mut Timeline, _source: ReplicaRef<'_>, _history: &History) {
        timeline.is_cut |= timeline.current.len() == MAX_STEPS;
        timeline.closed.extend(timeline.current.drain(..));
    }
}

impl Timeline {
    pub fn into_report(mut self, catalog: &Catalog) -> Report {
        const COLUMNS: [&str; 12] = [
            "time",
            "event",
            "topic",
            "partition",
            "offset",
            "last_offset",
            "producer_id",
            "producer_epoch",
            "first_sequence",
            "last_sequence",
            "leader_epoch",
            "detail",
        ];
        // Within one millisecond, the coordinator's decision comes before the markers, and its completion after.
        self.closed.sort_by_key(|step| {
            (
                step.order,
                !step.event.starts_with("Prepare") && step.event != "Ongoing",
                step.event.starts_with("Complete"),
            )
        });
        let named = self.closed.into_iter().map(|step| {
            (
                catalog.partitions[step.partition_id].topic.clone(),
                catalog.partitions[step.partition_id].index,
                step,
            )
        });
        let table = Table::of(
            "timeline",
            &COLUMNS,
            named.collect(),
            |(topic, partition, step)| {
                let run = step.header.map(|run| {
                    (
                        run,
                        add_sequence(run.base_sequence, run.count.wrapping_sub(1)),
                    )
                });
                let detail = match run {
                    Some((run, last)) => format!(
                        "{topic}-{partition} offsets {} to {}, sequences {} to {last}",
                        step.offset, run.last_offset, run.base_sequence
                    ),
                    None if topic == TRANSACTION_STATE || step.detail.is_some() => {
                        step.detail.clone().unwrap_or_default()
                    }
                    None => format!("{topic}-{partition} offset {}", step.offset),
                };
                row![
                    Value::time(step.time),
                    &step.event,
                    topic,
                    *partition,
                    step.offset,
                    run.map_or(step.offset, |(run, _)| run.last_offset),
                    Value::unless_negative(step.producer.0),
                    step.producer.1,
                    run.map(|(run, _)| run.base_sequence),
                    run.map(|(_, last)| last),
                    run.map(|(run, _)| run.leader_epoch),
                    detail,
                ]
            },
        );
        let cut = self.is_cut.then(|| {
            NotCovered::new("all but the latest 100,000 steps in each partition; narrow it with --since and --until")
        });
        let table = table
            .showing(&["time", "producer_epoch:epoch", "event", "detail"])
            .in_full();
        Report {
            tables: vec![table],
            not_covered: cut.into_iter().collect(),
            ..Report::default()
        }
    }
}

//! Who wrote here, under which ids, epochs and sequences?

mod churn;
mod report;
mod sessions;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use churn::Churn;
pub use report::{KINDS, report};
use sessions::{Session, Sessions};

use super::{Inspection, timeline};
use crate::format::CONSUMER_OFFSETS;
use crate::log::{BatchMeta, Catalog, Chunk, History, ReplicaRef};
use crate::report::{EXAMPLES, Evidence, Report};
use crate::scan::{Analyzer, Running, pass};
use crate::source::BatchAddress;
use crate::source::Scope;

/// Follows each producer id's epochs and sequences, from the batch headers alone.
pub struct Census {
    scope: Scope,
    /// Whether every id is kept for the table. Otherwise idle one-batch ids are let go, which bounds memory under churn.
    keeps_all: bool,
}

/// A total, and the first few.
#[derive(Default)]
pub struct Examples {
    pub count: u64,
    pub evidence: Vec<Evidence>,
}

impl Examples {
    fn add(&mut self, evidence: impl FnOnce() -> Evidence) {
        self.count += 1;
        if self.evidence.len() < EXAMPLES {
            self.evidence.push(evidence());
        }
    }
}

#[derive(Default)]
pub struct Topic {
    /// Batches without a producer id.
    pub plain: Examples,
    plain_records: u64,
    gaps: Examples,
    repeats: Examples,
    churn: Churn,
    has_let_go: bool,
}

#[derive(Default)]
pub struct Producers {
    pub topics: BTreeMap<String, Topic>,
    /// By partition id.
    kept: Vec<(usize, Vec<Session>)>,
    /// By partition id: the batches and records without a producer id.
    plain: BTreeMap<usize, (u64, u64)>,
    sessions: Sessions,
    next_offset: i64,
    /// Offsets are missing below this, so a sequence may be too.
    hole_end: i64,
}

impl Census {
    pub fn start(catalog: &Catalog, keeps_all: bool) -> Running<Self> {
        Running::new(
            Self {
                scope: catalog.scope.clone(),
                keeps_all,
            },
            Producers::default(),
        )
    }
}

impl Analyzer for Census {
    type Digest<'a> = ();
    type State = Producers;

    fn wants(&self, source: ReplicaRef<'_>) -> bool {
        let has_clients =
            !source.partition.is_internal() || source.is(CONSUMER_OFFSETS) && self.keeps_all;
        source.is_chosen() && source.partition.is_selected && has_clients
    }

    fn fold(
        &self,
        state: &mut Producers,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
        _: Option<()>,
    ) -> Result<()> {
        let topic = state
            .topics
            .entry(source.partition.topic.clone())
            .or_default();
        // The coordinator writes sequence 0 on every commit.
        let (has_clients, mut plain) = (!source.partition.is_internal(), (0, 0));
        for entry @ BatchMeta {
            header, position, ..
        } in &chunk.batches
        {
            if std::mem::replace(&mut state.next_offset, header.next_offset()) != header.base_offset
            {
                state.hole_end = header.base_offset;
            }
            let evidence = |text: String| {
                source.evidence(
                    BatchAddress {
                        segment: chunk.segment,
                        position: *position,
                    },
                    header.base_offset,
                    format!("{} offset {}: {text}", source.partition, header.base_offset),
                )
            };
            let is_reported = has_clients
                && self
                    .scope
                    .overlaps(header.max_timestamp, header.max_timestamp);
            if header.has_producer_id() {
                let session = state.sessions.of(header);
                if let Some(expected) = session
                    .expects_other_than(header, state.hole_end)
                    .filter(|_| is_reported)
                {
                    let is_repeat =
                        expected.wrapping_sub(header.base_sequence) & i32::MAX < 1 << 30;
                    let (id, epoch, sequence) = (
                        header.producer_id,
                        header.producer_epoch,
                        header.base_sequence,
                    );
                    let text = || {
                        evidence(format!(
                            "producer {id}, epoch {epoch}, has sequence {sequence} where {expected} was due"
                        ))
                    };
                    if is_repeat {
                        &mut topic.repeats
                    } else {
                        &mut topic.gaps
                    }
                    .add(text);
                }
                session.apply(entry);
            } else if is_reported && !header.is_control() && header.count > 0 {
                topic
                    .plain
                    .add(|| evidence("a batch with no producer id".into()));
                plain = (plain.0 + 1, plain.1 + header.count as u64);
            }
        }
        if plain.0 > 0 {
            let total = state.plain.entry(source.id).or_default();
            (*total, topic.plain_records) = (
                (total.0 + plain.0, total.1 + plain.1),
                topic.plain_records + plain.1,
            );
        }
        if !self.keeps_all {
            topic.has_let_go |= state
                .sessions
                .let_go_of_idle(|session| topic.churn.add(source, session, &self.scope));
        }
        Ok(())
    }

    fn close(&self, state: &mut Producers, source: ReplicaRef<'_>, history: &History) {
        if let Some(topic) = state
            .topics
            .get_mut(&source.partition.topic)
            .filter(|_| !source.partition.is_internal())
        {
            state
                .sessions
                .iter()
                .for_each(|session| topic.churn.add(source, session, &self.scope));
        }
        let mut sessions = std::mem::take(&mut state.sessions);
        if self.keeps_all {
            sessions.adopt_snapshot(source, history.log_end);
            state.kept.push((source.id, sessions.into_sorted()));
        }
    }
}

/// `eos producers`. With a producer id, keeps to it and adds its timeline.
pub fn check(inspection: &mut Inspection, producer_id: Option<i64>) -> Result<Report> {
    let ((mut producers, steps), histories) = inspection.survey(|catalog, settings| {
        let census = Census::start(catalog, true);
        let recorder = timeline::Recorder::start(
            catalog,
            producer_id
                .map(timeline::Subject::of_producer_id)
                .unwrap_or_default(),
        );
        let histories = pass(catalog, settings, &[&census, &recorder], |_| false)?;
        Ok(((census.finish(), recorder.finish()), histories))
    })?;
    let catalog = &inspection.catalog;
    let mut report = report(&producers);
    if report
        .worst()
        .is_none_or(|worst| worst == crate::report::Severity::Note)
        && producers
            .kept
            .iter()
            .any(|(_, sessions)| !sessions.is_empty())
    {
        report
            .all_clear
            .push("every producer's sequences are in order.".into());
    }
    report.summary.push(
        "A batch that the broker refused, or a retry that it dropped, leaves no trace in the log."
            .into(),
    );
    for (_, sessions) in &mut producers.kept {
        sessions.retain(|session| {
            producer_id.is_none_or(|id| id == session.entry.producer_id)
                && session.overlaps(&catalog.scope)
        });
    }
    report.tables.push(report::table(catalog, producers.kept));
    match producer_id {
        Some(id) => {
            ensure!(
                report.tables[0].len > 0,
                "no producer {id} in scope; `eos producers` lists those there are"
            );
            report.merge(steps.into_report(catalog));
        }
        None => report
            .tables
            .push(report::plain_table(catalog, &producers.plain)),
    }
    Ok(inspection.conclude(&histories, report))
}

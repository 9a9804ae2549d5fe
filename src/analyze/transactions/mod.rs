//! Why is my read_committed consumer stuck?
//!
//! The pass sees the data first and `__transaction_state` last. Each data partition leaves a [`Watch`](watch::Watch) for each
//! of its transactional producers, and the coordinator's history is then held against those.

mod coordinator;
mod endings;
mod kinds;
mod open;
mod records;
mod report;
mod verdict;
mod watch;

use std::cell::LazyCell;

use anyhow::Result;
use coordinator::Coordinator;
use hashbrown::HashMap;
pub use kinds::{HANGING_TRANSACTION, KINDS, LATE_WRITE};
pub use records::{Digest, Transition};
pub use report::report;
use watch::Watch;

use super::{Inspection, groups, partitions, picture, timeline};
use crate::format::TRANSACTION_STATE;
use crate::log::{Catalog, Chunk, DecodedBatch, History, ReplicaRef};
use crate::report::Report;
use crate::scan::{Analyzer, Running, pass};

pub struct Matcher {
    /// Without a coordinator, nothing can be held against the data.
    has_coordinator: bool,
}

pub struct Transactions {
    coordinator: Coordinator,
    /// Of the partition at hand, by producer id.
    watches: HashMap<i64, Box<Watch>>,
    /// Those of them whose first batch has seen no broker time yet.
    unstamped: Vec<i64>,
}

impl Matcher {
    pub fn start(catalog: &Catalog) -> Running<Self> {
        let state = Transactions {
            coordinator: Coordinator::new(catalog.clock_skew()),
            watches: HashMap::new(),
            unstamped: Vec::new(),
        };
        Running::new(
            Self {
                has_coordinator: !catalog.topic(TRANSACTION_STATE).is_empty(),
            },
            state,
        )
    }
}

impl Analyzer for Matcher {
    type Digest<'a> = Digest;
    type State = Transactions;

    fn wants(&self, source: ReplicaRef<'_>) -> bool {
        source.is_chosen()
            && (source.is(TRANSACTION_STATE)
                || source.is(crate::format::CONSUMER_OFFSETS)
                || source.partition.is_selected && !source.partition.is_metadata())
    }

    fn digest(&self, source: ReplicaRef<'_>) -> Option<Digest> {
        source.is(TRANSACTION_STATE).then(Digest::default)
    }

    fn extract(&self, digest: &mut Digest, batch: &DecodedBatch<'_>) {
        digest.add(batch);
    }

    fn fold(
        &self,
        state: &mut Transactions,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest>,
    ) -> Result<()> {
        if let Some(digest) = digest {
            state.coordinator.replay(source.id, &digest);
            return Ok(());
        }
        for entry in chunk.batches.iter().filter(|_| self.has_coordinator) {
            let header = &entry.header;
            if header.is_transactional()
                && state
                    .watches
                    .entry(header.producer_id)
                    .or_default()
                    .observe(chunk.segment, entry)
            {
                state.unstamped.push(header.producer_id);
            }
            if header.is_control() || header.is_log_append_time() {
                for producer_id in state.unstamped.drain(..) {
                    state
                        .watches
                        .entry(producer_id)
                        .or_default()
                        .stamp(header.max_timestamp);
                }
            }
        }
        Ok(())
    }

    fn close(&self, state: &mut Transactions, source: ReplicaRef<'_>, history: &History) {
        state.unstamped.clear();
        for open in &history.open {
            state.watches.entry(open.producer_id).or_default();
        }
        let name = LazyCell::new(|| source.partition.to_string());
        for (producer_id, mut watch) in std::mem::take(&mut state.watches) {
            watch.close(source.id, history);
            state.coordinator.watch(&name, producer_id, watch);
        }
    }
}

/// `eos txns`. With a transactional id, adds its timeline.
pub fn check(inspection: &mut Inspection, transactional_id: Option<&str>) -> Result<Report> {
    let subject = transactional_id
        .map(|id| timeline::Subject::of_transactional_id(&inspection.catalog, id))
        .transpose()?;
    let ((transactions, groups, steps), histories) = inspection.survey(|catalog, settings| {
        let (matcher, tracker) = (
            Matcher::start(catalog),
            groups::Tracker::start(catalog, None),
        );
        let recorder = timeline::Recorder::start(catalog, subject.clone().unwrap_or_default());
        let histories = pass(catalog, settings, &[&matcher, &tracker, &recorder], |_| {
            false
        })?;
        Ok((
            (matcher.finish(), tracker.finish(), recorder.finish()),
            histories,
        ))
    })?;
    let mut report = report(
        inspection,
        &histories,
        &transactions,
        &groups,
        transactional_id,
    );
    picture::outline_stuck(
        &inspection.catalog,
        &histories,
        &groups.coordinator,
        &mut report,
    );
    let shown: &[_] = &[
        "topic",
        "partition:part",
        "log_start_offset:start",
        "last_stable_offset:lso",
        "log_end_offset:end",
        "aborted_share:aborted",
    ];
    let table = partitions::table(&inspection.catalog, &histories);
    report.tables.push(if subject.is_some() {
        table
    } else {
        table.showing(shown)
    });
    report
        .tables
        .push(transactions.coordinator.into_table(transactional_id));
    if subject.is_some() {
        report.merge(steps.into_report(&inspection.catalog));
    }
    Ok(inspection.conclude(&histories, report))
}

//! What an outside program needs: open a copy of Kafka's logs, read it, and run the checks.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

use crate::analyze::Inspection;
use crate::analyze::duplicates::Query;
use crate::checks::triage;
use crate::cli::Selection;
use crate::log::{Coverage, Outcome};
use crate::present;
use crate::report::{Finding, NotCovered, Redaction, Report};
use crate::scan::pass;

/// A copy of Kafka's logs. Nothing in it is ever written or locked.
pub struct Logs {
    inspection: Inspection,
}

/// One record of data, with what became of it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    /// The number of its partition.
    pub partition: i32,
    /// Its offset in that partition.
    pub offset: i64,
    /// Milliseconds since 1970, or -1 in the oldest message format.
    pub timestamp: i64,
    /// Its key, as written.
    pub key: Option<&'a [u8]>,
    /// Its value, as written. A tombstone has none.
    pub value: Option<&'a [u8]>,
    /// The id of its producer, if that was idempotent.
    pub producer_id: Option<i64>,
    /// How its transaction ended, if it has one.
    pub outcome: Outcome,
    /// Whether an open transaction keeps it from read_committed consumers for now.
    pub is_held_back: bool,
}

/// What is wrong, what is sound, and what was not looked at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// The gravest and surest first.
    pub findings: Vec<Finding>,
    /// What was checked and found sound, in plain words.
    pub confirmed: Vec<String>,
    /// What the verdict does not speak for.
    pub not_covered: Vec<NotCovered>,
}

impl Logs {
    /// Opens whatever the command line takes as `PATH`: directories, segments, archives or saved text.
    pub fn open(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<Self> {
        let selection = Selection {
            paths: paths.into_iter().map(Into::into).collect(),
            ..Selection::default()
        };
        ensure!(!selection.paths.is_empty(), "no path was given");
        let inspection = selection.inspection(Redaction::default())?;
        Ok(Self { inspection })
    }

    /// Runs every check, as `eos triage` does. `key` is what `--key` takes, such as `order_id`.
    pub fn triage(&mut self, key: Option<&str>) -> Result<Verdict> {
        let key = key.map(str::parse).transpose();
        let query = Query {
            key: key.map_err(|error| anyhow!("{error}"))?,
            falls_back: true,
            ..Query::default()
        };
        Ok(verdict(triage::check(&mut self.inspection, query)?.report))
    }

    /// Visits a topic's records by partition and offset, until `visit` breaks.
    ///
    /// Damaged batches are skipped. The verdict names them, and whatever else could not be read.
    pub fn read(
        &mut self,
        topic: &str,
        mut visit: impl FnMut(Record<'_>) -> ControlFlow<()>,
    ) -> Result<Verdict> {
        ensure!(
            self.inspection.catalog.has_topic(topic),
            "there is no topic {topic}"
        );
        // A record's outcome lies after it, so a first pass learns the outcomes.
        let ((), histories) = self.inspection.survey(|catalog, settings| {
            let histories = pass(catalog, settings, &[], |it| it.is_chosen() && it.is(topic))?;
            Ok(((), histories))
        })?;
        let catalog = &self.inspection.catalog;
        let mut flow = ControlFlow::Continue(());
        for replica in catalog.partitions_of(topic) {
            let Some(history) = histories.get(replica).filter(|_| flow.is_continue()) else {
                continue;
            };
            replica.read_from(history.log_start, Some(history), |header, record| {
                if !header.is_control() {
                    flow = visit(Record {
                        partition: replica.partition.index,
                        offset: record.offset,
                        timestamp: record.timestamp,
                        key: record.key,
                        value: record.value,
                        producer_id: header.has_producer_id().then_some(header.producer_id.0),
                        outcome: history.outcome(header),
                        is_held_back: history.is_held_back(record.offset),
                    });
                }
                flow
            });
        }
        let coverage = Coverage::new(catalog, &histories);
        Ok(verdict(present::conclude(&coverage, Report::default())?))
    }
}

fn verdict(mut report: Report) -> Verdict {
    report.rank();
    Verdict {
        findings: report.findings,
        confirmed: report.all_clear,
        not_covered: report.not_covered,
    }
}

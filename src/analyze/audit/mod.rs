//! Did every event of a source take effect exactly once in a sink?
//!
//! The pass hashes the keys of both sides ([`collect`]). Hashes that pair off are done with ([`matching`]). The other
//! records are read again and judged key by key ([`judge`]), then summed up in log order ([`ledger`]), where runs of
//! them are held against the group's commits ([`timeline`], [`crash`]).

mod collect;
mod crash;
mod doubts;
mod findings;
mod judge;
mod kinds;
mod ledger;
mod matching;
mod report;
mod sides;
mod table;
mod timeline;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
pub use kinds::KINDS;

use self::collect::{Collected, Collector};
use self::sides::Sides;
use self::timeline::Timeline;
use super::Inspection;
use super::groups::{Groups, Tracker};
use crate::export::Export;
use crate::log::Histories;
use crate::payload::{Schemas, Selector};
use crate::report::Report;
use crate::scan::{Participant, Running, pass};
use crate::spill::Budget;

pub struct Query {
    /// The source, and the sink.
    pub inputs: [Input; 2],
    /// The consumer group that reads the source topic.
    pub group: Option<String>,
    pub schemas: Schemas,
}

pub enum Input {
    Topic { name: String, key: Selector },
    File { path: PathBuf, key: String },
}

impl Input {
    fn export(&self, budget: &Budget) -> Result<Option<Export>> {
        let Self::File { path, key } = self else {
            return Ok(None);
        };
        Export::read(path, key, budget).map(Some)
    }
}

/// `eos audit`.
pub fn check(inspection: &mut Inspection, mut query: Query) -> Result<Report> {
    super::keys::learn_schemas(&inspection.catalog, &mut query.schemas);
    let (exports, ((collected, groups), histories)) = read_sides(inspection, &query)?;
    let watched = groups
        .zip(query.group.as_deref())
        .zip(query.topic(sides::SOURCE));
    let timeline = watched.map(|((groups, group), topic)| {
        Timeline::new(&inspection.catalog, &histories, groups, group, topic)
    });
    let sides = Sides::new(
        inspection,
        &histories,
        &query,
        exports,
        collected.seen,
        timeline.transpose()?,
    )?;
    let mut matched = matching::pair_off(&sides, collected.fingerprints)?;
    let verdicts = judge::judge(&sides, &mut matched)?;
    let ledger = ledger::Ledger::sum_up(&sides, &matched.totals, verdicts)?;
    let report = report::report(&sides, &matched.totals, ledger);
    Ok(if inspection.catalog.partitions.is_empty() {
        report
    } else {
        inspection.conclude(&histories, report)
    })
}

type Surveyed = ((Collected, Option<Groups>), Histories);

/// Reads the files while the pass reads the topics.
fn read_sides(
    inspection: &mut Inspection,
    query: &Query,
) -> Result<([Option<Export>; 2], Surveyed)> {
    let (budget, has_failed) = (inspection.settings.spill.clone(), AtomicBool::new(false));
    let read_files = || {
        anyhow::Ok([
            query.inputs[0].export(&budget)?,
            query.inputs[1].export(&budget)?,
        ])
    };
    std::thread::scope(|scope| {
        let files = scope.spawn(|| read_files().inspect_err(|_| has_failed.store(true, Relaxed)));
        let surveyed = inspection.survey(|catalog, settings| {
            let collector = Collector::start(catalog, settings, query, &has_failed);
            let tracker = query
                .group
                .as_deref()
                .map(|group| Tracker::without_backlogs(catalog, Some(group)));
            let mut analyzers: Vec<&dyn Participant> = vec![&collector];
            analyzers.extend(tracker.as_ref().map(|tracker| tracker as &dyn Participant));
            let histories = pass(catalog, settings, &analyzers, |_| false)?;
            Ok((
                (collector.finish(), tracker.map(Running::finish)),
                histories,
            ))
        });
        let exports = files
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok((exports, surveyed?))
    })
}

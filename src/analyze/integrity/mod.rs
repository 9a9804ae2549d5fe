//! Are the files sound?
//!
//! Every pass checks the batches, and [`damage`] reports what it found. [`Integrity`] adds the files beside them.

mod aborts;
pub mod damage;
mod diagnosis;
mod epochs;
mod faults;
mod indexes;
mod kinds;
mod recovery;
mod retention;
mod side_files;

use anyhow::Result;
pub use kinds::KINDS;

use super::{Inspection, partitions};
use crate::log::{Chunk, Histories, History, ReplicaRef};
use crate::parallel;
use crate::report::{Finding, Report, Severity, words};
use crate::scan::{self, Analyzer, Running};
use faults::Faults;

/// Compares each replica's indexes and leader epochs with its batches.
pub struct Integrity;

#[derive(Default)]
pub struct State {
    current: Checks,
    findings: Vec<Finding>,
    /// For each replica, in the order of the pass.
    timelines: Vec<retention::Timeline>,
}

/// What is kept of the replica that is being read.
#[derive(Default)]
struct Checks {
    indexes: indexes::Indexes,
    aborts: aborts::Markers,
    epochs: epochs::Runs,
    timeline: retention::Timeline,
}

impl Analyzer for Integrity {
    type Digest<'a> = ();
    type State = State;

    fn wants(&self, source: ReplicaRef<'_>) -> bool {
        source.partition.is_selected && source.has_files() && !source.is_composite
    }

    /// Asking for the records is what makes the pass check that they decode.
    fn digest(&self, _: ReplicaRef<'_>) -> Option<()> {
        Some(())
    }

    fn fold(
        &self,
        state: &mut State,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
        _: Option<()>,
    ) -> Result<()> {
        let checks = &mut state.current;
        checks.indexes.fold(source, chunk);
        for entry in &chunk.batches {
            checks.aborts.note(entry);
            checks.epochs.note(chunk.segment, entry);
            checks.timeline.note(chunk.segment, entry);
        }
        Ok(())
    }

    fn close(&self, state: &mut State, source: ReplicaRef<'_>, history: &History) {
        let (checks, mut faults) = (std::mem::take(&mut state.current), Faults::default());
        checks.indexes.check(source, history, &mut faults);
        checks.aborts.check(source, history, &mut faults);
        checks.epochs.check(source, history, &mut faults);
        state.findings.extend(faults.of_replica(source));
        state.timelines.push(checks.timeline);
    }
}

/// Runs the pass for this check alone.
pub fn verify(inspection: &mut Inspection) -> Result<Report> {
    let (state, histories) = inspection.survey(|catalog, settings| {
        let integrity = Running::new(Integrity, State::default());
        let histories = scan::pass(catalog, settings, &[&integrity], |_| false)?;
        Ok((integrity.finish(), histories))
    })?;
    let mut report = report(inspection, &histories, state);
    report.tables = vec![
        partitions::table(&inspection.catalog, &histories),
        damage::table(&inspection.catalog, &histories),
    ];
    Ok(inspection.conclude(&histories, report))
}

/// The damage in the segments themselves is left to [`Inspection::conclude`].
pub fn report(inspection: &Inspection, histories: &Histories, state: State) -> Report {
    let catalog = &inspection.catalog;
    let replicas: Vec<_> = histories
        .all(catalog)
        .filter(|(source, _)| Integrity.wants(*source))
        .collect();
    let mut report = Report {
        findings: state.findings,
        ..Report::default()
    };
    let work = replicas.iter().zip(state.timelines).collect();
    let found = parallel::map(
        work,
        inspection.settings.threads,
        |(&(source, history), timeline)| {
            let mut findings = side_files::of_replica(source);
            findings.extend(damage::lost_end(source, history));
            findings.extend(timeline.findings(catalog, source, history));
            findings
        },
    );
    report.findings.extend(
        found
            .into_iter()
            .flatten()
            .chain(side_files::of_log_dirs(catalog)),
    );

    let segments = || {
        replicas
            .iter()
            .flat_map(|(source, _)| &source.replica.files.segments)
    };
    let bytes = segments().map(|segment| segment.size).sum();
    let active = replicas
        .iter()
        .filter_map(|(source, _)| Some(source.replica.files.segments.last()?.size))
        .sum();
    report.summary.push(format!(
        "Checked {} in {} of {}; {} is in active segments, which the cleaner never touches.",
        words::count(
            replicas.iter().map(|(_, history)| history.batches).sum(),
            "batch"
        ),
        words::count(segments().count() as u64, "segment"),
        words::bytes(bytes),
        words::bytes(active),
    ));
    let damage = damage::findings(catalog, histories);
    if report
        .findings
        .iter()
        .chain(&damage)
        .all(|finding| finding.severity == Severity::Note)
    {
        report
            .all_clear
            .push("no damage in the segments, indexes, snapshots or checkpoints.".into());
    }
    report
}

//! Findings for transactions that have ended, but not as they should.

use super::coordinator::Coordinator;
use super::kinds::{LATE_WRITE, MARKER_MISSING, SPLIT_TRANSACTION};
use super::watch::Watch;
use crate::log::{Catalog, History, ReplicaRef};
use crate::report::{EXAMPLES, Finding, Severity, words};

pub fn late_writes(
    catalog: &Catalog,
    coordinator: &Coordinator,
    producer_id: i64,
    watch: &Watch,
) -> Option<Finding> {
    let source = catalog.chosen(watch.partition_id);
    let in_range = watch.late_writes.iter().filter(|late| {
        late.data.after_abort.is_some_and(|(_, time)| {
            catalog
                .scope
                .overlaps(time, late.commit.map_or(i64::MAX, |commit| commit.1))
        })
    });
    let late: Vec<_> = in_range
        .filter_map(|late| Some((late, late.lead?, late.data.after_abort?.0)))
        .collect();
    let evidence = late.iter().take(EXAMPLES).map(|(late, (lead, _), abort)| {
        let ending = late.commit.map_or("that transaction is still open".into(), |(offset, _)| format!("the COMMIT at offset {offset} delivered it"));
        let text = format!(
            "offset {} ({}) follows the ABORT at offset {abort}, {} before the next transaction added the partition; {ending}",
            late.data.first_offset, words::count(late.data.first_records, "record"), words::duration(*lead)
        );
        source.evidence(late.data.place, late.data.first_offset, text)
    });
    let is_proven = late.iter().any(|(_, (_, is_proven), _)| *is_proven);
    let message = format!(
        "{} has a write of {} that was meant to be aborted, and that its next transaction took over",
        source.partition,
        coordinator.name(producer_id)
    );
    let finding = LATE_WRITE
        .finding(message)
        .at(&source.partition.topic, source.partition.index)
        .count(late.len() as u64)
        .evidence(evidence);
    (!late.is_empty()).then(|| {
        finding.suspected_if(!is_proven).severity(if is_proven {
            Severity::Error
        } else {
            Severity::Warning
        })
    })
}

pub fn contradictions(
    catalog: &Catalog,
    coordinator: &Coordinator,
    producer_id: i64,
    watch: &Watch,
) -> Option<Finding> {
    let source = catalog.chosen(watch.partition_id);
    let split: Vec<_> = watch
        .contradictions
        .iter()
        .filter(|(_, decision)| catalog.scope.overlaps(decision.start_time, decision.time))
        .collect();
    let evidence = split.iter().take(EXAMPLES).map(|(ending, decision)| {
        let marker = if ending.committed {
            "only COMMITs from"
        } else {
            "an ABORT at"
        };
        let text = format!(
            "{marker} offset {}, but the coordinator decided {:?} at {}",
            ending.offset,
            decision.state,
            words::time(decision.time)
        );
        source.evidence(ending.place, ending.offset, text)
    });
    let message = format!(
        "a transaction of {} ended differently in {} than everywhere else",
        coordinator.name(producer_id),
        source.partition
    );
    // Times from two brokers' clocks identify a transaction less surely than its own epoch does.
    let is_proven = catalog.clock_skew() == 0
        || split
            .iter()
            .any(|(ending, decision)| decision.bumps_epoch && !ending.committed);
    let finding = SPLIT_TRANSACTION
        .finding(message)
        .at(&source.partition.topic, source.partition.index)
        .count(split.len() as u64);
    (!split.is_empty()).then(|| finding.evidence(evidence).suspected_if(!is_proven))
}

pub fn missing_markers(source: ReplicaRef<'_>, history: &History) -> Option<Finding> {
    // Damage that took the marker is a finding of its own.
    let unmarked: Vec<_> = history
        .unmarked
        .iter()
        .filter(|open| {
            !history
                .losses()
                .any(|gap| gap.offsets.end > open.first_offset)
        })
        .collect();
    let evidence = unmarked.iter().take(EXAMPLES).filter_map(|open| {
        let text = format!(
            "producer {}: {} from offset {}",
            open.producer_id,
            words::count(open.records, "record"),
            open.first_offset
        );
        Some(source.evidence(open.address?, open.first_offset, text))
    });
    let message = format!(
        "{} has transactional data with no marker, which its producer snapshot does not hold open",
        source.partition
    );
    let finding = MARKER_MISSING
        .finding(message)
        .at(&source.partition.topic, source.partition.index)
        .count(unmarked.len() as u64);
    (!unmarked.is_empty()).then(|| finding.evidence(evidence))
}

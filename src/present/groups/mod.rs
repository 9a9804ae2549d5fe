//! What a report says about consumer groups.

mod findings;
mod kinds;
mod tables;

use std::collections::BTreeSet;
use std::fmt;

pub use kinds::KINDS;
pub use tables::table;

use super::coverage::vouch;
use super::undecoded;
use crate::analyze::Inspection;
use crate::analyze::groups::{GroupFault, Groups, MAX_EVENTS, UnknownGroup};
use crate::format::CONSUMER_OFFSETS;
use crate::log::{Catalog, Coverage, Partition};
use crate::report::{EXAMPLES, NotCovered, Report, Severity, words};

/// The findings, and what is not covered.
pub fn report(
    inspection: &Inspection,
    coverage: &Coverage<'_>,
    groups: &Groups,
    faults: &[GroupFault<'_>],
) -> Report {
    let findings = faults.iter().map(|it| findings::finding(inspection, it));
    Report {
        findings: findings.collect(),
        not_covered: not_covered(coverage.catalog, groups),
        ..Report::default()
    }
}

/// Adds what only `eos groups` shows: the verdict, the tables, and the watched group's history.
pub fn add_details(report: &mut Report, coverage: &Coverage<'_>, groups: Groups, is_watched: bool) {
    let scope = &coverage.catalog.scope;
    let table = tables::shown(coverage.catalog, &groups);
    let has_moved_back = groups
        .offsets
        .iter()
        .any(|offsets| offsets.rewind_count() > 0 && scope.has(&offsets.topic, offsets.partition));
    let is_outside_log = |id| id == kinds::COMMIT_BEYOND_LOG_END.id;
    let has_doubt = has_moved_back || report.findings.iter().any(|it| is_outside_log(it.id));
    if table.len == 0 {
        let sentence = if is_watched {
            "This group has committed no offset here."
        } else {
            "No group has committed an offset here."
        };
        report.summary.push(sentence.into());
    } else if !has_doubt && report.worst() <= Some(Severity::Note) {
        let is_about = |partition: &Partition| {
            let mut readers = groups.on(&partition.topic, partition.index);
            partition.topic == CONSUMER_OFFSETS || readers.next().is_some()
        };
        let claim = "no group went back or has a commit outside a log that it reads";
        vouch(report, coverage, is_about, claim);
    }
    report.summary.push(
        "LAG is Kafka's figure, which counts markers and aborted records; BEHIND counts what a \
         read_committed consumer has yet to get. Lag 0 does not prove that the work was done: \
         only that it was committed. `eos audit` compares with the consumer's results."
            .into(),
    );
    report.tables.push(table);
    report.tables.push(tables::members(&groups));
    report.tables.push(tables::share_groups(&groups));
    if groups.has_dropped_events {
        let kept = words::count(MAX_EVENTS as u64, "event");
        let line = format!("the group's oldest history, since eos keeps {kept}");
        report.not_covered.push(NotCovered::new(line));
    }
    if is_watched {
        super::timeline::add_table(report, tables::history(scope, groups.events));
    }
}

pub fn not_covered(catalog: &Catalog, groups: &Groups) -> Vec<NotCovered> {
    let mut lines = undecoded::not_covered(catalog, &groups.undecoded);
    let absent = catalog.absent_partitions(CONSUMER_OFFSETS).len() as u64;
    // A cluster has no such topic until its first group, but only its metadata can tell.
    let is_unknown = !catalog.has_topic(CONSUMER_OFFSETS) && catalog.metadata.topics.is_empty();
    if absent > 0 {
        let line = format!(
            "the groups in {} of {CONSUMER_OFFSETS} (on other brokers, or not copied)",
            words::count(absent, "partition")
        );
        lines.push(NotCovered::new(line).at(CONSUMER_OFFSETS, None));
    } else if is_unknown {
        let line = format!("consumer groups, since this copy has no {CONSUMER_OFFSETS}");
        lines.push(NotCovered::new(line).at(CONSUMER_OFFSETS, None));
    }
    lines.extend(unknown_partitions(catalog, groups));
    lines.extend(share_groups(catalog, groups));
    lines
}

/// The partitions that nothing but a commit shows to exist.
fn unknown_partitions(catalog: &Catalog, groups: &Groups) -> Option<NotCovered> {
    let all = groups.offsets.iter().map(|it| it.topic_partition());
    let mut absent = BTreeSet::new();
    for (topic, partition) in all {
        if catalog.scope.has(topic, partition) && catalog.find(topic, partition).is_none() {
            absent.insert((topic, partition));
        }
    }
    absent.retain(|(topic, partition)| *partition >= catalog.partition_count(topic));
    let names = absent
        .iter()
        .map(|(topic, number)| format!("{topic}-{number}"));
    let line = format!(
        "{}, where groups have commits (on other brokers, or not copied)",
        words::list(names, EXAMPLES)
    );
    (!absent.is_empty()).then(|| NotCovered::new(line))
}

fn share_groups(catalog: &Catalog, groups: &Groups) -> Option<NotCovered> {
    let mut names = Vec::new();
    for (name, group) in &groups.groups {
        let is_in_scope = group.topics.iter().any(|it| catalog.scope.has_topic(it));
        if group.is_share_group && (is_in_scope || catalog.scope.topics.is_empty()) {
            names.push(name);
        }
    }
    let line = format!(
        "which records the share {} {} acknowledged or got twice; a share group commits no offsets",
        words::verb(names.len() as u64, "group", "groups"),
        words::list(&names, EXAMPLES)
    );
    (!names.is_empty()).then(|| NotCovered::new(line))
}

impl fmt::Display for UnknownGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no group {} in this copy", self.name)?;
        let near = words::near_misses(&self.name, self.others.iter().map(String::as_str));
        if !near.is_empty() {
            write!(f, "; did you mean {}?", near.join(" or "))?;
        } else if self.others.is_empty() {
            write!(f, ".")?;
        } else {
            write!(f, ", which has {}.", words::list(&self.others, 10))?;
        }
        if let Some(number) = self.absent_partition {
            write!(
                f,
                " It would be in {CONSUMER_OFFSETS}-{number}, which the copy lacks."
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for UnknownGroup {}

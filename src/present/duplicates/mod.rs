//! Tells of duplicates, repeated snapshots and records out of order.

mod absent_key;
mod evidence;
mod kinds;
mod order;
mod repeats;
mod story;
mod tables;
mod verdict;

pub use absent_key::{absent_key, absent_key_in};
pub use kinds::KINDS;
pub use tables::tables;

use crate::analyze::Inspection;
use crate::analyze::duplicates::{Cause, Duplicates, Pattern, Query, TopicResult};
use crate::log::Coverage;
use crate::payload::identity::Identity;
use crate::payload::redact_path;
use crate::report::{Finding, Redaction, Report};

/// All that the sentences about one topic are made from.
struct Topic<'a> {
    inspection: &'a Inspection,
    query: &'a Query,
    duplicates: &'a Duplicates,
    result: &'a TopicResult,
}

/// The findings, what is ok, and what was not covered.
pub fn report(
    inspection: &Inspection,
    coverage: &Coverage<'_>,
    query: &Query,
    duplicates: &Duplicates,
) -> Report {
    let mut report = Report::default();
    let topics: Vec<_> = topics(inspection, query, duplicates).collect();
    for topic in &topics {
        let repeats = topic.result.repeats.iter();
        report
            .findings
            .extend(repeats.map(|repeats| topic.repeats(repeats)));
        report.findings.extend(topic.repeated_snapshot());
        report.findings.extend(topic.out_of_order());
        report.findings.extend(topic.aborted_copies());
    }
    verdict::add(&mut report, coverage, query, duplicates, &topics);
    report
}

/// The findings that a producer's config may explain, because idempotence would have prevented them.
pub fn without_idempotence(
    inspection: &Inspection,
    query: &Query,
    duplicates: &Duplicates,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for topic in topics(inspection, query, duplicates) {
        for repeats in &topic.result.repeats {
            let may_be_retry = match repeats.cause {
                Cause::Retry => true,
                Cause::NoProducerId => {
                    topic.result.sender.is_none() && repeats.pattern != Pattern::Loop
                }
                _ => false,
            };
            findings.extend(may_be_retry.then(|| topic.repeats(repeats)));
        }
    }
    findings
}

fn topics<'a>(
    inspection: &'a Inspection,
    query: &'a Query,
    duplicates: &'a Duplicates,
) -> impl Iterator<Item = Topic<'a>> {
    duplicates.topics.iter().map(move |result| Topic {
        inspection,
        query,
        duplicates,
        result,
    })
}

impl Topic<'_> {
    /// The `eos dupes` for this topic.
    fn command(&self, key: Option<&str>, more: &[&str]) -> String {
        let mut arguments = vec!["--topic", &self.result.name];
        arguments.extend(key.iter().flat_map(|key| ["--key", key]));
        arguments.extend(more);
        self.inspection.command("dupes", &arguments)
    }

    fn field(&self, path: &str) -> String {
        field_name(path, &self.result.identity, &self.inspection.redaction)
    }

    fn label(&self, label: &[u8]) -> String {
        self.inspection
            .redaction
            .text(String::from_utf8_lossy(label))
            .into_owned()
    }
}

/// Under `--redact`, hides the names that are data: the keys of maps, and any that few records have.
fn field_name(path: &str, identity: &Identity, redaction: &Redaction) -> String {
    let is_layout =
        identity.is_usual_field(path) || path.starts_with("header:") || path.contains('[');
    if !redaction.is_on() {
        path.into()
    } else if is_layout {
        redact_path(path, |name| redaction.text(name).into_owned())
    } else {
        redaction.text(path).into_owned()
    }
}

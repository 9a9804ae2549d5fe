//! What a report says about producers.

mod kinds;
mod tables;

pub use kinds::KINDS;
use kinds::{NON_IDEMPOTENT_PRODUCER, PRODUCER_ID_CHURN, SEQUENCE_GAP, SEQUENCE_REPEAT};
pub use tables::{sessions_table, without_idempotence_table};

use super::coverage::vouch;
use crate::analyze::Inspection;
use crate::analyze::producers::{Churn, Examples, HOUR_MS, Producers, WrongSequence};
use crate::log::{Catalog, Coverage, Partition};
use crate::report::{EXAMPLES, Evidence, Finding, Kind, NotCovered, Report, Severity, words};

/// The findings, and what is not covered.
pub fn report(inspection: &Inspection, producers: &Producers) -> Report {
    let catalog = &inspection.catalog;
    let mut report = Report::default();
    for (name, topic) in &producers.topics {
        let skipped = "skipped sequence numbers";
        let gaps = sequences(catalog, &SEQUENCE_GAP, name, &topic.gaps, skipped);
        report
            .findings
            .extend(gaps.map(|gaps| gaps.suspected_if(true)));
        let stored = "sequence numbers that were stored before";
        report.findings.extend(sequences(
            catalog,
            &SEQUENCE_REPEAT,
            name,
            &topic.repeats,
            stored,
        ));
        if let Some(found) = &topic.churn {
            report
                .findings
                .push(churn(catalog, name, found).suspected_if(!topic.is_whole));
        }
        if topic.has_let_go {
            let line = format!(
                "the sequences of producers in {name} that came back after one batch and a long \
                 pause; `eos producers` checks those"
            );
            report
                .not_covered
                .push(NotCovered::new(line).at(name, None));
        }
    }
    let topics = without_idempotence(catalog, producers);
    report.findings.extend(non_idempotent(inspection, topics));
    report
}

/// Adds the verdict of `eos producers`.
pub fn add_verdict(report: &mut Report, coverage: &Coverage<'_>, producers: &Producers) {
    let has_ids = producers.sessions.values().any(|all| !all.is_empty());
    if has_ids && report.worst() <= Some(Severity::Note) {
        let is_about = |partition: &Partition| partition.is_selected && !partition.is_internal();
        vouch(
            report,
            coverage,
            is_about,
            "every producer's sequences are in order",
        );
    }
    let caveat =
        "A batch that the broker refused, or a retry that it dropped, leaves no trace in the log.";
    report.summary.push(caveat.into());
}

fn sequences(
    catalog: &Catalog,
    kind: &'static Kind,
    topic: &str,
    batches: &Examples<WrongSequence>,
    what: &str,
) -> Option<Finding> {
    if batches.count == 0 {
        return None;
    }
    let evidence = batches.first.iter().map(|wrong| {
        let replica = catalog.chosen(wrong.partition);
        let text = format!(
            "{} offset {}: producer {}, epoch {}, has sequence {} where {} was due",
            replica.partition,
            wrong.offset,
            wrong.producer_id,
            wrong.producer_epoch,
            wrong.sequence,
            wrong.due
        );
        replica.evidence(wrong.address, wrong.offset, text)
    });
    let counted = words::count(batches.count, "batch");
    let have = words::verb(batches.count, "has", "have");
    let finding = kind.finding(format!("{counted} in {topic} {have} {what}"));
    Some(
        finding
            .at(topic, None)
            .count(batches.count)
            .evidence(evidence),
    )
}

fn churn(catalog: &Catalog, topic: &str, churn: &Churn) -> Finding {
    let mut ids = format!(
        "{} from {}",
        words::count(churn.ids, "producer id"),
        words::duration(churn.span_ms)
    );
    if churn.span_ms.unsigned_abs() >= HOUR_MS {
        ids += &format!(", {} an hour", words::number(churn.ids_an_hour()));
    }
    let single = words::number(churn.single_batch_ids);
    let evidence = churn.examples.iter().map(|only| {
        let replica = catalog.chosen(only.partition);
        let text = format!(
            "{} offset {}: the only batch of producer {}",
            replica.partition, only.offset, only.producer_id
        );
        replica.evidence_at_offset(only.offset, text)
    });
    PRODUCER_ID_CHURN
        .finding(format!("{topic} has {ids}; {single} wrote a single batch"))
        .at(topic, None)
        .count(churn.ids)
        .evidence(evidence)
        .severity(if churn.is_harmful() {
            Severity::Warning
        } else {
            Severity::Note
        })
}

/// A topic's batches that have no producer id.
pub struct WithoutIdempotence {
    pub topic: String,
    pub batches: u64,
    pub records: u64,
    /// The first of them.
    pub evidence: Evidence,
}

/// Leaves out the topics that frameworks write for themselves, since nobody can change how they do.
pub fn without_idempotence(catalog: &Catalog, producers: &Producers) -> Vec<WithoutIdempotence> {
    let mut topics = Vec::<WithoutIdempotence>::new();
    for (idx, writes) in &producers.without_idempotence {
        let replica = catalog.chosen(*idx);
        let partition = replica.partition;
        if producers.topics[&partition.topic].is_bookkeeping {
            continue;
        }
        if let Some(last) = topics
            .last_mut()
            .filter(|last| last.topic == partition.topic)
        {
            last.batches += writes.batches;
            last.records += writes.records;
            continue;
        }
        let offset = writes.first_offset;
        let text = format!("{partition} offset {offset}: a batch with no producer id");
        topics.push(WithoutIdempotence {
            topic: partition.topic.clone(),
            batches: writes.batches,
            records: writes.records,
            evidence: replica.evidence(writes.first_address, offset, text),
        });
    }
    topics
}

/// One note for all topics, since a healthy cluster may have hundreds.
fn non_idempotent(inspection: &Inspection, mut topics: Vec<WithoutIdempotence>) -> Option<Finding> {
    topics.sort_by_key(|topic| std::cmp::Reverse(topic.records));
    let largest = topics.first()?;
    let records = topics.iter().map(|topic| topic.records).sum();
    let message = format!(
        "{} in {} {} written without idempotence",
        words::count(records, "record"),
        words::list(topics.iter().map(|it| &it.topic), EXAMPLES),
        words::verb(records, "was", "were")
    );
    let mut finding = NON_IDEMPOTENT_PRODUCER
        .finding(message)
        .count(topics.iter().map(|topic| topic.batches).sum())
        .evidence([largest.evidence.clone()]);
    if topics.len() == 1 {
        finding = finding.at(&largest.topic, None);
    } else if topics.len() > EXAMPLES {
        let command = inspection.command("producers", &[]);
        finding.more = Some(format!("all {} topics: {command}", topics.len()));
    }
    Some(finding)
}

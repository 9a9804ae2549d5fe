//! Findings about producers, and their tables.

use std::collections::BTreeMap;

use super::{Examples, Producers, Session, Topic};
use crate::log::Catalog;
use crate::report::{Emit, Finding, Kind, NotCovered, Report, Severity, Table, Value, words};
use crate::row;

pub static KINDS: &[&Kind] = &[
    &SEQUENCE_GAP,
    &SEQUENCE_REPEAT,
    &NON_IDEMPOTENT_PRODUCER,
    &PRODUCER_ID_CHURN,
];

static SEQUENCE_GAP: Kind = Kind {
    id: "sequence-gap",
    severity: Severity::Warning,
    title: "A producer's sequence numbers skip",
    explanation: "Within one epoch, a batch does not continue the one before it, and no offsets are missing between them. A broker \
        refuses that unless it has lost the producer's state: after a day's silence, or with a truncated log. So records were \
        probably sent and not stored, though the log cannot prove it. Compaction, wrap-around and epoch bumps are not reported.",
    remedy: "look for leader changes at that offset with `eos diff`, and compare what was sent with the topic using `eos audit`.",
};

static SEQUENCE_REPEAT: Kind = Kind {
    id: "sequence-repeat",
    severity: Severity::Warning,
    title: "A producer's sequence numbers repeat within one epoch",
    explanation: "The broker took sequences that it had stored before, so it had lost the producer's state and could not deduplicate. \
        State expires after producer.id.expiration.ms, counted from the batch's own timestamp, so back-dated records expire early.",
    remedy: "see whether the records repeat too with `eos dupes`, and keep producer.id.expiration.ms above delivery.timeout.ms.",
};

static NON_IDEMPOTENT_PRODUCER: Kind = Kind {
    id: "non-idempotent-producer",
    severity: Severity::Note,
    title: "Records were written without idempotence",
    explanation: "These batches have no producer id, so the broker cannot tell a retry from a new write: each lost answer leaves a \
        duplicate. It is the default of librdkafka, Connect and older Java clients, and acks=1 silently causes it in newer ones.",
    remedy: "if duplicates matter here, run `eos lint` on the producer's config or start-up log.",
};

static PRODUCER_ID_CHURN: Kind = Kind {
    id: "producer-id-churn",
    severity: Severity::Warning,
    title: "A new producer is created for each send",
    explanation: "At least 200 producer ids, and most of the topic's, wrote one batch each. The broker keeps each id's state for a day, in \
        its heap and in every snapshot, which has taken clusters down. Idempotence also protects nothing across ids. Below 10 new ids \
        an hour it is a note.",
    remedy: "create one producer for the life of the process, and share it.",
};

pub fn report(producers: &Producers) -> Report {
    let mut report = Report::default();
    for (name, topic) in &producers.topics {
        let finding = |kind: &'static Kind, examples: &Examples, what: &str| {
            let message = format!(
                "{} in {name} {} {what}",
                words::count(examples.count, "batch"),
                words::verb(examples.count, "has", "have")
            );
            (examples.count > 0).then(|| {
                kind.finding(message)
                    .at(name, None)
                    .count(examples.count)
                    .evidence(examples.evidence.clone())
            })
        };
        report.findings.extend(
            finding(&SEQUENCE_GAP, &topic.gaps, "skipped sequence numbers")
                .map(|gap| gap.suspected_if(true)),
        );
        report.findings.extend(finding(
            &SEQUENCE_REPEAT,
            &topic.repeats,
            "sequence numbers that were stored before",
        ));
        report.findings.extend(churn(name, topic));
        // Schema Registry and Confluent's components write their own topics so, and nobody can change it.
        if let Some(mut plain) = finding(&NON_IDEMPOTENT_PRODUCER, &topic.plain, "no producer id")
            .filter(|_| !name.starts_with('_'))
        {
            plain.message = format!(
                "{} in {name} {} written without idempotence",
                words::count(topic.plain_records, "record"),
                words::verb(topic.plain_records, "was", "were")
            );
            plain.evidence.truncate(1);
            report.findings.push(plain);
        }
        let let_go = format!(
            "the sequences of producers in {name} that came back after one batch and a long pause; `eos producers` checks those"
        );
        report.not_covered.extend(
            topic
                .has_let_go
                .then(|| NotCovered::new(let_go).at(name, None)),
        );
    }
    report
}

fn churn(name: &str, topic: &Topic) -> Option<Finding> {
    const HOUR_MS: u64 = 3_600_000;
    let (single, all, span) = topic.churn.measure()?;
    let hourly = all.saturating_mul(HOUR_MS) / span.unsigned_abs().max(1);
    let rate = if span as u64 >= HOUR_MS {
        format!(", {} an hour", words::number(hourly))
    } else {
        String::new()
    };
    let message = format!(
        "{name} has {} from {}{rate}; {} wrote a single batch",
        words::count(all, "producer id"),
        words::duration(span),
        words::number(single)
    );
    Some(
        PRODUCER_ID_CHURN
            .finding(message)
            .evidence(topic.churn.evidence.clone())
            .at(name, None)
            .count(all)
            .severity(if hourly >= 10 {
                Severity::Warning
            } else {
                Severity::Note
            }),
    )
}

pub(super) fn table(catalog: &Catalog, mut kept: Vec<(usize, Vec<Session>)>) -> Table {
    const COLUMNS: &[&str] = &[
        "topic",
        "partition",
        "producer_id",
        "kind",
        "first_epoch",
        "producer_epoch",
        "first_sequence",
        "last_sequence",
        "first_offset",
        "last_offset",
        "first_time",
        "last_time",
        "batches",
        "records",
    ];
    kept.sort_by_key(|(id, _)| catalog.partitions[*id].is_internal());
    let len = kept.iter().map(|(_, sessions)| sessions.len() as u64).sum();
    let named: Vec<_> = kept
        .into_iter()
        .map(|(id, sessions)| {
            (
                catalog.partitions[id].topic.clone(),
                catalog.partitions[id].index,
                sessions,
            )
        })
        .collect();
    let rows = move |emit: Emit<'_>| {
        named.iter().try_for_each(|(topic, partition, sessions)| {
            sessions.iter().try_for_each(|session| {
                emit(&row![
                    topic,
                    *partition,
                    session.entry.producer_id,
                    if session.is_transactional {
                        "transactional"
                    } else {
                        "idempotent"
                    },
                    session.first_epoch,
                    session.entry.producer_epoch,
                    Value::unless_negative(session.first_sequence),
                    session.entry.last_sequence,
                    Value::unless_negative(session.first_offset),
                    Value::unless_negative(session.last_offset),
                    Value::time(session.first_time),
                    Value::time(session.entry.timestamp),
                    u64::from(session.batches),
                    session.records,
                ])
            })
        })
    };
    let shown = &[
        "topic",
        "partition:part",
        "producer_id:pid",
        "kind",
        "producer_epoch:epoch",
        "last_sequence:seq",
        "first_offset:from",
        "last_offset:to",
        "records",
    ];
    Table::streamed("producers", COLUMNS, len, rows).showing(shown)
}

/// Writers without idempotence cannot be told apart, so they are one row for each partition.
pub(super) fn plain_table(catalog: &Catalog, plain: &BTreeMap<usize, (u64, u64)>) -> Table {
    let rows = plain.iter().map(|(&id, &(batches, records))| {
        row![
            catalog.partitions[id].topic.clone(),
            catalog.partitions[id].index,
            "plain",
            batches,
            records
        ]
    });
    Table::listed(
        "plain_writes",
        &["topic", "partition", "kind", "batches", "records"],
        rows,
    )
    .showing(&["topic", "partition:part", "kind", "records"])
}

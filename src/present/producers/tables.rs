//! The `producers` and `plain_writes` tables.

use std::collections::BTreeMap;

use crate::analyze::producers::{Producers, Session};
use crate::log::{Catalog, PartitionIdx};
use crate::report::{Emit, Table, Value};
use crate::row;

const COLUMNS: [&str; 14] = [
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
const SHOWN: &[&str] = &[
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

struct PartitionSessions {
    topic: String,
    number: i32,
    sessions: Vec<Session>,
}

pub fn sessions_table(catalog: &Catalog, sessions: BTreeMap<PartitionIdx, Vec<Session>>) -> Table {
    let len = sessions.values().map(|all| all.len() as u64).sum();
    let mut sessions = Vec::from_iter(sessions);
    // A terminal shows the first rows, so users' topics come first.
    sessions.sort_by_key(|(idx, _)| catalog[*idx].is_internal());
    let named = sessions
        .into_iter()
        .map(|(idx, sessions)| PartitionSessions {
            topic: catalog[idx].topic.clone(),
            number: catalog[idx].index,
            sessions,
        });
    let partitions: Vec<_> = named.collect();
    let rows = move |emit: Emit<'_>| {
        for partition in &partitions {
            for session in &partition.sessions {
                emit(&session_row(partition, session))?;
            }
        }
        Ok(())
    };
    Table::streamed("producers", &COLUMNS, len, rows).showing(SHOWN)
}

fn session_row<'a>(partition: &'a PartitionSessions, session: &Session) -> [Value<'a>; 14] {
    let kind = if session.is_transactional {
        "transactional"
    } else {
        "idempotent"
    };
    row![
        &partition.topic,
        partition.number,
        session.state.producer_id,
        kind,
        session.first_epoch,
        session.state.producer_epoch,
        Value::unless_negative(session.first_sequence),
        session.state.last_sequence,
        Value::unless_negative(session.first_offset),
        Value::unless_negative(session.last_offset),
        Value::time(session.first_time),
        Value::time(session.state.timestamp),
        u64::from(session.batches),
        session.records,
    ]
}

/// Writers without idempotence cannot be told apart, so they are one row for each partition.
///
/// People are not shown its `kind`, since elsewhere "plain" means outside a transaction.
pub fn without_idempotence_table(catalog: &Catalog, producers: &Producers) -> Table {
    const COLUMNS: [&str; 5] = ["topic", "partition", "kind", "batches", "records"];
    const SHOWN: &[&str] = &[
        "topic",
        "partition:part",
        "records:records without idempotence",
    ];
    let rows = producers.without_idempotence.iter().map(|(idx, writes)| {
        let partition = &catalog[*idx];
        let topic = partition.topic.clone();
        row![
            topic,
            partition.index,
            "plain",
            writes.batches,
            writes.records
        ]
    });
    Table::listed("plain_writes", &COLUMNS, rows).showing(SHOWN)
}

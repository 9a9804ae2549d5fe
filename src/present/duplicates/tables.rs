//! The tables `duplicates` and `topics`.

use std::io;
use std::rc::Rc;
use std::sync::Arc;

use super::field_name;
use crate::analyze::Inspection;
use crate::analyze::duplicates::{Duplicates, Listed, Query, RecordCopy, Store, TopicResult};
use crate::payload::identity::Identity;
use crate::report::{Emit, Redaction, Table, Value};
use crate::row;

const COLUMNS: &[&str] = &[
    "topic",
    "key",
    "cause",
    "pattern",
    "sender",
    "identical",
    "differs_in",
    "copies",
];
const SHOWN: &[&str] = &[
    "topic",
    "key",
    "cause",
    "pattern",
    "copies:partition@offset",
];
const COPY_COLUMNS: &[&str] = &[
    "partition",
    "offset",
    "producer_id",
    "producer_epoch",
    "sequence",
    "timestamp",
    "outcome",
];
const TOPIC_COLUMNS: &[&str; 9] = &[
    "topic",
    "records",
    "tombstones",
    "unreadable",
    "verdict",
    "sender",
    "key",
    "compared",
    "ignored",
];
/// The copies of this many rows are read again together, since on a cluster each read is a round trip.
const ROWS_AT_ONCE: usize = 64;

pub struct Tables {
    pub duplicates: Table,
    pub topics: Table,
}

pub fn tables(inspection: &Inspection, query: &Query, duplicates: &Duplicates) -> Tables {
    let topic = |topic: &TopicResult| RowTopic {
        name: topic.name.clone(),
        sender: topic.sender.map(Into::into),
        identity: topic.identity.clone(),
    };
    let rows = Rows {
        store: duplicates.store.clone(),
        topics: duplicates.topics.iter().map(topic).collect(),
        partition_numbers: inspection
            .catalog
            .partitions
            .iter()
            .map(|partition| partition.index)
            .collect(),
        redaction: inspection.redaction.clone(),
    };
    let repeats = duplicates.topics.iter().flat_map(|topic| &topic.repeats);
    let len = repeats.map(|repeats| repeats.totals.events).sum();
    let topics = duplicates
        .topics
        .iter()
        .map(|topic| topic_row(topic, &inspection.redaction));
    let topics = Table::listed("topics", TOPIC_COLUMNS, topics);
    Tables {
        duplicates: Table::streamed("duplicates", COLUMNS, len, move |emit| rows.emit_all(emit))
            .showing(SHOWN),
        topics: match query.key.is_none() && duplicates.topics.len() > 1 {
            true => topics.showing(&["topic", "records", "verdict", "key", "ignored"]),
            false => topics,
        },
    }
}

fn topic_row(topic: &TopicResult, redaction: &Redaction) -> [Value<'static>; 9] {
    let name = |field: &str| field_name(field, &topic.identity, redaction);
    let names = |fields: &[String]| Value::from_iter(fields.iter().map(|field| name(field)));
    let method = topic.method.as_ref();
    let key = method.and_then(|method| method.key.as_ref());
    let verdict = match &topic.undecided {
        _ if !topic.repeats.is_empty() || topic.snapshot.rows.count > 0 => "repeats",
        Some(_) => "undecided",
        None if method.is_none() && !topic.has_keys => "undecided",
        None => "none",
    };
    row![
        topic.name.clone(),
        topic.counts.records,
        topic.counts.tombstones,
        topic.counts.unreadable,
        verdict,
        topic.sender.map(<&str>::from),
        key.map(|key| Vec::from_iter(key.split(',').map(name)).join(",")),
        names(method.map_or(&[], |method| &method.compared)),
        names(method.map_or(&[], |method| &method.ignored)),
    ]
}

struct RowTopic {
    name: String,
    sender: Option<&'static str>,
    identity: Arc<Identity>,
}

/// Makes the rows of `duplicates` while the report is written.
struct Rows {
    store: Rc<Store>,
    topics: Vec<RowTopic>,
    partition_numbers: Vec<i32>,
    redaction: Redaction,
}

impl Rows {
    fn emit_all(&self, emit: Emit<'_>) -> io::Result<()> {
        let mut events = Vec::new();
        for event in self.store.events()? {
            events.push(event?);
            if events.len() == ROWS_AT_ONCE {
                self.emit_some(&events, emit)?;
                events.clear();
            }
        }
        self.emit_some(&events, emit)
    }

    fn emit_some(&self, events: &[Listed], emit: Emit<'_>) -> io::Result<()> {
        let compared: Vec<_> = events.iter().map(Listed::to_compare).collect();
        for (event, differs_in) in events.iter().zip(self.store.differs_in(&compared)) {
            let topic = &self.topics[event.topic];
            let differs_in = differs_in
                .iter()
                .map(|field| field_name(field, &topic.identity, &self.redaction));
            let copies = |emit: Emit<'_>| {
                self.store
                    .each_copy(event, |copy| emit(&self.copy_row(copy)))
            };
            emit(&row![
                &topic.name,
                self.redaction.text(String::from_utf8_lossy(&event.label)),
                <&str>::from(event.cause),
                <&str>::from(event.pattern),
                topic.sender,
                event.is_identical,
                Value::from_iter(differs_in),
                Value::Rows(COPY_COLUMNS, &copies),
            ])?;
        }
        Ok(())
    }

    fn copy_row(&self, copy: &RecordCopy) -> [Value<'static>; 7] {
        row![
            self.partition_numbers[copy.partition().get()],
            copy.offset,
            copy.producer_id(),
            copy.producer().map(|producer| producer.epoch),
            Value::unless_negative(copy.producer().map_or(-1, |producer| producer.sequence)),
            Value::time(copy.timestamp),
            copy.outcome().name(),
        ]
    }
}

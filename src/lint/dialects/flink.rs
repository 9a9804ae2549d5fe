//! The options of Flink's Kafka connector, in SQL or as keys.

use super::{Reading, java};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::document::{Document, Entry, under};
use crate::lint::key::*;
use crate::lint::setting::Setting;
use crate::lint::verdict::{self, Judgement, Refusal, Verdict};

const DIALECT: &str = "flink";
const DELIVERY: &str = "sink.delivery-guarantee";
/// The older name for the guarantee. It wins over the newer one, and Flink does not check it for a prefix.
const SEMANTIC: &str = "sink.semantic";
const PREFIX: &str = "sink.transactional-id-prefix";

pub fn read(reading: &mut Reading<'_>) {
    let recognises = |document: &Document| {
        let is_kafka = document
            .get("connector")
            .is_some_and(|connector| connector.is("kafka") || connector.is("upsert-kafka"));
        is_kafka || document.has_any(&[DELIVERY, PREFIX])
    };
    let tables = reading.take(DIALECT, recognises);
    reading
        .clients
        .extend(tables.iter().map(|table| client(table, reading.options)));
}

/// A setting of the `KafkaSink` builder, as the option of a table.
pub fn as_table_option(entry: &Entry) -> Entry {
    match entry.path.as_str() {
        DELIVERY => entry.with_value(entry.value.replace('_', "-")),
        PREFIX => entry.clone(),
        key => entry.at(&format!("properties.{key}")),
    }
}

pub fn client(table: &Document, options: &Options) -> Client {
    let is_source = (table.has_prefix("scan.") || table.has_any(&["properties.group.id"]))
        && !table.has_prefix("sink.");
    let name = table.get("topic").map_or(table.stem(), Entry::name);
    let mut client = java(
        if is_source {
            Role::Consumer
        } else {
            Role::Producer
        },
        DIALECT,
        name,
        table,
        options,
    );
    client.prefix = "properties.".into();
    client.doubt =
        Some("a job can set these options in code, and a table can be read as well as written");
    client.preset(
        "Flink",
        &[if is_source {
            (AUTO_COMMIT, "false")
        } else {
            (TRANSACTION_TIMEOUT, "3600000")
        }],
    );
    client.apply(&under(&table.entries, "properties."));
    for entry in table
        .entries
        .iter()
        .filter(|entry| !entry.path.starts_with("properties."))
    {
        client.stray(entry, "Flink passes only properties.* to the client");
    }
    let guarantee = table
        .get(SEMANTIC)
        .or(table.get(DELIVERY))
        .map(|entry| Setting::written(DELIVERY, entry));
    client.ruling = guarantee.and_then(|guarantee| rule(&mut client, &guarantee, table));
    client
}

fn rule(client: &mut Client, guarantee: &Setting, table: &Document) -> Option<Judgement> {
    let judgement = match (guarantee.value.to_lowercase().as_str(), table.get(PREFIX)) {
        ("none" | "at-least-once", _) => return None,
        _ if guarantee.is_unresolved() => {
            Judgement::new(Verdict::Unknown, format!("it depends on {guarantee}"))
        }
        ("exactly-once", prefix)
            if prefix.is_some()
                || !table
                    .get(DELIVERY)
                    .is_some_and(|entry| entry.is("exactly-once")) =>
        {
            match prefix {
                Some(prefix) => client.set(TRANSACTIONAL_ID, prefix),
                None => client.preset("Flink", &[(TRANSACTIONAL_ID, "kafka-sink")]),
            }
            let judgement = verdict::judge(client);
            if !judgement.verdict.is_on() {
                return Some(judgement);
            }
            Judgement::new(judgement.verdict, "")
        }
        ("exactly-once", _) => Judgement::refusal(
            Refusal::Incomplete,
            format!("Flink needs {PREFIX} for this guarantee"),
        )
        .fix(format!(
            "Set {PREFIX} to a name that no other job on the cluster uses."
        )),
        _ => Judgement::refusal(Refusal::Invalid, format!("Flink rejects {guarantee}"))
            .fix("Write exactly-once, at-least-once or none."),
    };
    Some(judgement.because(guarantee, "the guarantee asked for"))
}

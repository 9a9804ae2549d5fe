//! Kafka Connect: the envelope of its JSON converter, and the topics in which its workers keep their state.

use std::collections::BTreeMap;

use super::{Sender, mirror_maker};
use crate::format::Record;
use crate::payload::identity::sample::{OwnedRecord, Sample};

const STATUS_KEYS: [&str; 3] = ["status-connector-", "status-task-", "status-topic-"];
const CONFIG_KEYS: [&str; 8] = [
    "session-key",
    "connector-",
    "task-",
    "tasks-fencing-",
    "commit-",
    "target-state-",
    "restart-connector-",
    "logger-cluster-",
];
const HEARTBEAT_VALUE_BYTES: usize = 10;

/// Whether the values are `{"schema": ..., "payload": ...}`.
pub fn has_envelope(sample: &Sample<'_>) -> bool {
    let is_envelope = |record: &&OwnedRecord| {
        let value = record.record().value.unwrap_or_default();
        value.starts_with(br#"{"schema":"#)
            && memchr::memmem::find(value, br#""payload":"#).is_some()
    };
    !sample.records.is_empty() && sample.records.iter().all(is_envelope)
}

/// Users name these topics as they like, so they are known by their keys.
pub fn has_bookkeeping_keys(records: &[OwnedRecord]) -> bool {
    let all = |is_known: &dyn Fn(&[u8], &[u8]) -> bool| {
        let mut records = records.iter().map(OwnedRecord::record);
        records.all(|record| {
            is_known(
                record.key.unwrap_or_default(),
                record.value.unwrap_or_default(),
            )
        })
    };
    let starts_with_any = |key: &[u8], prefixes: &[&str]| {
        prefixes
            .iter()
            .any(|prefix| key.starts_with(prefix.as_bytes()))
    };
    let is_config = |key: &[u8], _: &[u8]| starts_with_any(key, &CONFIG_KEYS);
    // An application may well key its records `task-17`, but it writes no session key or connector beside them.
    let has_connector = !all(&|key, _| !starts_with_any(key, &CONFIG_KEYS[..2]));
    !records.is_empty()
        && (all(&|key, _| starts_with_any(key, &STATUS_KEYS))
            || all(&is_config) && has_connector
            || all(&|key, _| is_offset_key(key))
            || all(&|key, value| {
                mirror_maker::is_heartbeat_key(key) && value.len() == HEARTBEAT_VALUE_BYTES
            }))
}

/// A connector's name and a source partition.
fn is_offset_key(key: &[u8]) -> bool {
    type SourcePartition = serde_json::Map<String, serde_json::Value>;
    serde_json::from_slice::<(String, SourcePartition)>(key).is_ok()
}

/// Whether a record may be from the topic of statuses or of configs, which [`Connectors`] reads.
pub fn is_connect_status(record: &Record<'_>) -> bool {
    let key = record.key.unwrap_or_default();
    let mut prefixes = STATUS_KEYS.iter().chain(&CONFIG_KEYS);
    prefixes.any(|prefix| key.starts_with(prefix.as_bytes()))
}

/// Which connector uses which topic, from the workers' own topics.
#[derive(Default)]
pub struct Connectors {
    /// The names of the connectors that use each topic.
    by_topic: BTreeMap<String, Vec<String>>,
    classes: BTreeMap<String, String>,
}

impl Connectors {
    pub fn learn(&mut self, record: &Record<'_>) {
        let key = String::from_utf8_lossy(record.key.unwrap_or_default());
        let usage = key.strip_prefix("status-topic-");
        if let Some((topic, connector)) = usage.and_then(|rest| rest.split_once(":connector-")) {
            let connectors = self.by_topic.entry(topic.into()).or_default();
            if !connectors.iter().any(|known| known == connector) {
                connectors.push(connector.into());
            }
        } else if let Some(connector) = key.strip_prefix("connector-")
            && let Ok(config) =
                serde_json::from_slice::<serde_json::Value>(record.value.unwrap_or_default())
            && let Some(class) = config["properties"]["connector.class"].as_str()
        {
            self.classes.insert(connector.into(), class.into());
        }
    }

    /// A sink uses a topic too, so a connector counts only if it is known to be a source.
    pub fn sender_of(&self, topic: &str) -> Option<Sender> {
        self.by_topic.get(topic)?.iter().find_map(|connector| {
            match self.classes.get(connector).unwrap_or(connector) {
                class if class.ends_with(mirror_maker::SOURCE_CONNECTOR) => {
                    Some(Sender::MirrorMaker)
                }
                class if class.contains("Sink") => None,
                class if class.starts_with("io.debezium.") => Some(Sender::Debezium),
                class if class.contains("Source") => Some(Sender::Connect),
                _ => None,
            }
        })
    }
}

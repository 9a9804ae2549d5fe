//! A broker or a topic, as its files configure it.

use std::collections::BTreeMap;

use super::document::Entry;
use super::key::{MIN_ISR, REPLICATION};
use super::setting::Setting;

pub const UNCLEAN_ELECTION: &str = "unclean.leader.election.enable";
pub const REPLICA_LAG: &str = "replica.lag.time.max.ms";
pub const MAX_TRANSACTION_TIMEOUT: &str = "transaction.max.timeout.ms";
pub const PRODUCER_ID_EXPIRY: &str = "producer.id.expiration.ms";
pub const VERIFICATION: &str = "transaction.partition.verification.enable";
pub const OFFSETS_REPLICATION: &str = "offsets.topic.replication.factor";
pub const TRANSACTIONS_REPLICATION: &str = "transaction.state.log.replication.factor";

pub const DEFAULTS: &[(&str, &str)] = &[
    (MIN_ISR, "1"),
    (REPLICATION, "1"),
    (UNCLEAN_ELECTION, "false"),
    (REPLICA_LAG, "30000"),
    (MAX_TRANSACTION_TIMEOUT, "900000"),
    (PRODUCER_ID_EXPIRY, "86400000"),
    (VERIFICATION, "true"),
    (OFFSETS_REPLICATION, "3"),
    (TRANSACTIONS_REPLICATION, "3"),
];

/// What a broker has if nothing sets `key`.
pub fn default(key: &'static str) -> Option<Setting> {
    DEFAULTS
        .iter()
        .find(|(known, _)| *known == key)
        .map(|(_, value)| Setting::default(key, value))
}

#[derive(Clone)]
pub struct Server {
    pub is_topic: bool,
    pub name: String,
    /// A topic has only its own.
    pub settings: BTreeMap<&'static str, Setting>,
}

impl Server {
    pub fn new(is_topic: bool, name: &str, entries: &[Entry]) -> Self {
        let setting = |&(key, default): &(&'static str, &str)| {
            let is_it = |entry: &&Entry| {
                entry.path == key
                    || (is_topic && key == REPLICATION && entry.path == "replication.factor")
            };
            let written = entries.iter().rfind(is_it).map(|entry| Setting {
                key: shown(key, is_topic),
                ..Setting::written(key, entry)
            });
            Some((
                key,
                written.or((!is_topic).then(|| Setting::default(key, default)))?,
            ))
        };
        Self {
            is_topic,
            name: name.into(),
            settings: DEFAULTS.iter().filter_map(setting).collect(),
        }
    }

    pub fn label(&self) -> String {
        format!(
            "{} {}",
            if self.is_topic { "topic" } else { "broker" },
            self.name
        )
    }
}

fn shown(key: &'static str, is_topic: bool) -> &'static str {
    if is_topic && key == REPLICATION {
        "replication.factor"
    } else {
        key
    }
}

//! The config of a broker or a topic: `server.properties`, a container's variables, or a topic's own keys.

use super::{Reading, from_image};
use crate::lint::document::{Document, Entry, Syntax};
use crate::lint::key::{self, MIN_ISR};
use crate::lint::server::{self, Server, UNCLEAN_ELECTION};

pub const BROKER: &str = "broker";
pub const TOPIC: &str = "topic";

const BROKER_KEYS: &[&str] = &[
    "broker.id",
    "node.id",
    "process.roles",
    "log.dirs",
    "advertised.listeners",
    "zookeeper.connect",
];
const TOPIC_KEYS: &[&str] = &[
    MIN_ISR,
    UNCLEAN_ELECTION,
    "replication.factor",
    "cleanup.policy",
    "retention.ms",
];

pub fn read(reading: &mut Reading<'_>) {
    let in_image = |document: &Document| from_image(document, &["kafka.cfg.", "kafka."]);
    let is_client = |document: &Document| {
        document.has_any(&[
            "bootstrap.servers",
            "application.id",
            key::ACKS,
            key::IDEMPOTENCE,
        ])
    };
    let own_keys: Vec<_> = server::DEFAULTS
        .iter()
        .map(|(key, _)| *key)
        .filter(|key| !TOPIC_KEYS.contains(key))
        .collect();
    let is_broker = |document: &Document| {
        let unwrapped = (document.syntax == Syntax::Variables).then(|| in_image(document));
        let document = unwrapped.as_ref().unwrap_or(document);
        let is_named = document.name.starts_with("server") || document.name.starts_with("broker");
        !is_client(document)
            && (document.has_any(BROKER_KEYS)
                || document.has_any(&own_keys)
                || (is_named && document.has_any(TOPIC_KEYS)))
    };
    for document in reading.take(BROKER, is_broker) {
        reading.servers.push(Server::new(
            false,
            document.stem(),
            &in_image(&document).entries,
        ));
    }
    for document in reading.take(TOPIC, |document| {
        !is_client(document) && document.has_any(TOPIC_KEYS)
    }) {
        let name = document
            .get("topic")
            .or(document.get("name"))
            .map_or(document.stem(), Entry::name);
        reading
            .servers
            .push(Server::new(true, name, &document.entries));
    }
}

//! Keys that go to a client as they are: `producer.properties`, or a librdkafka `.conf`.

use super::Reading;
use crate::lint::client::{Client, Role};
use crate::lint::document::{BOM, Document, Entry, Syntax};
use crate::lint::key::{self, REQUEST_TIMEOUT};
use crate::lint::libraries::{JAVA, LIBRDKAFKA, Library};
use crate::lint::setting::Setting;
use crate::lint::verdict::{Judgement, Refusal};

const SERVERS: &str = "bootstrap.servers";
const COMMON_KEYS: &[&str] = &[
    key::RETRIES,
    REQUEST_TIMEOUT,
    key::GROUP_ID,
    key::ISOLATION,
    key::TRANSACTION_TIMEOUT,
];
const TELLING_NAMES: &[&str] = &["kafka", "producer", "consumer"];
const REGISTRY_KEYS: [&str; 2] = ["schema.registry.", "basic.auth."];
const JAVA_ONLY: &[&str] = &[
    "key.serializer",
    "value.serializer",
    "key.deserializer",
    "value.deserializer",
    "sasl.jaas.config",
    "buffer.memory",
    "max.block.ms",
    "max.request.size",
    "config.providers",
    "ssl.truststore.location",
];
const LIBRDKAFKA_ONLY: &[&str] = &[
    "metadata.broker.list",
    "request.required.acks",
    "message.send.max.retries",
    "message.timeout.ms",
    "max.in.flight",
    "queue.buffering.max.ms",
    "queue.buffering.max.messages",
    "queue.buffering.max.kbytes",
    "batch.num.messages",
    "compression.codec",
    "enable.auto.offset.store",
    "enable.partition.eof",
    "sasl.mechanisms",
    "sasl.username",
    "ssl.ca.location",
    "socket.keepalive.enable",
    "statistics.interval.ms",
];

pub fn read(reading: &mut Reading<'_>) {
    let given = reading.options.library;
    let recognises = |document: &Document| {
        let is_option = |entry: &Entry| match given {
            Some(library) if library.is_java() => key::meant(&entry.path, key::PRODUCER).is_some(),
            Some(library) => {
                (library.key)(&entry.path, Role::Producer).is_some()
                    || library.opts_out(&entry.path)
            }
            None => false,
        };
        // Many tools have keys such as `retries`, so in a file that nobody named they need a telling neighbour or name.
        let is_telling = |key: &&str| {
            document.is_named
                || !COMMON_KEYS.contains(key)
                || TELLING_NAMES
                    .iter()
                    .any(|word| document.name.to_lowercase().contains(word))
        };
        let has_client_key = key::PRODUCER
            .iter()
            .chain(key::CONSUMER)
            .copied()
            .filter(is_telling)
            .any(|key| document.has_any(&[key]));
        document.syntax != Syntax::Variables
            && (document.has_any(&[SERVERS, "metadata.broker.list", key::IDEMPOTENCE, key::ACKS])
                || (document.syntax == Syntax::Properties && has_client_key)
                || (document.entries.iter().any(is_option) && !document.has_prefix("kafka.")))
    };
    for document in reading.take("plain", recognises) {
        let library = match given {
            Some(given) if document.dialect.is_none() => given,
            _ => library(&document),
        };
        let is_guess = !document.is_named
            && document.dialect.is_none()
            && !document.has_any(&[SERVERS, "metadata.broker.list"])
            && document.syntax != Syntax::Properties;
        if is_prose(&document) {
            continue;
        }
        for role in roles(&document.name, &document.entries) {
            let dialect = if library.is_java() {
                "properties"
            } else {
                library.name
            };
            let mut client = Client::new(
                role,
                dialect,
                document.stem(),
                &document.entries[0],
                library,
            )
            .released(&document, reading.options);
            client.is_guess = is_guess;
            client.apply(&document.entries);
            if client.unknown.as_ref().is_some_and(|entry| {
                REGISTRY_KEYS
                    .iter()
                    .any(|prefix| entry.path.starts_with(prefix))
            }) {
                client.doubt = Some("applications often take the schema registry's keys out first");
            }
            if library.is_java() {
                client.ruling = spoiled(&document, &[SERVERS]);
            }
            reading.clients.push(client);
        }
    }
}

/// Whether a file that eos came upon has words for values, as a translation or a schema does.
pub fn is_prose(document: &Document) -> bool {
    let is_words = |entry: &Entry| {
        let is_checked = key::named(
            &entry.path,
            &[key::ACKS, key::IDEMPOTENCE, key::RETRIES, key::IN_FLIGHT],
        )
        .is_some();
        let value = entry
            .value
            .split('#')
            .next()
            .unwrap_or_default()
            .trim()
            .trim_matches(['"', '\'']);
        let setting = Setting::default(key::ACKS, value);
        is_checked
            && !value.is_empty()
            && setting.flag().is_none()
            && setting.number().is_none()
            && !setting.is_unresolved()
    };
    let has_address = document.entries.iter().any(|entry| {
        entry.path == SERVERS && entry.value.contains(':') && !entry.value.contains(": ")
    });
    !document.is_named && !has_address && document.entries.iter().any(is_words)
}

/// The library that reads a file: its project's, or else the one whose keys it has.
pub fn library(document: &Document) -> &'static Library {
    if let Some(library) = document
        .project
        .as_ref()
        .and_then(|project| project.library())
        && !document.has_any(JAVA_ONLY)
    {
        return library;
    }
    let is_named = ["rdkafka", "kcat", "kafkacat"]
        .iter()
        .any(|word| document.name.contains(word));
    if (is_named || document.has_any(LIBRDKAFKA_ONLY)) && !document.has_any(JAVA_ONLY) {
        &LIBRDKAFKA
    } else {
        &JAVA
    }
}

/// A producer, unless only a consumer shows.
pub fn roles(name: &str, entries: &[Entry]) -> Vec<Role> {
    let shows = |role: Role, suffix: &str| {
        let is_own = |entry: &Entry| {
            key::named(&entry.path, role.keys()).is_some_and(|key| key != REQUEST_TIMEOUT)
        };
        entries
            .iter()
            .any(|entry| is_own(entry) || entry.path.ends_with(suffix))
            || name.to_lowercase().contains(role.name())
    };
    match (
        shows(Role::Producer, ".serializer"),
        shows(Role::Consumer, ".deserializer"),
    ) {
        (true, true) => vec![Role::Producer, Role::Consumer],
        (false, true) => vec![Role::Consumer],
        _ => vec![Role::Producer],
    }
}

/// Java reads a byte order mark as part of the first key. If that key is `required`, the client does not start.
pub fn spoiled(document: &Document, required: &[&str]) -> Option<Judgement> {
    let first = &document.entries[0];
    let key = first
        .path
        .strip_prefix(BOM)
        .filter(|key| required.contains(key) && document.get(key).is_none())?;
    let refusal = Judgement::refusal(
        Refusal::Invalid,
        format!("a byte order mark hides {key} from Java"),
    );
    let evidence = vec![
        first.place("the file starts with a byte order mark, which Java takes as part of this key"),
    ];
    Some(Judgement {
        cause: vec![key.into()],
        evidence,
        ..refusal.fix("Save the file as UTF-8 without a byte order mark.")
    })
}

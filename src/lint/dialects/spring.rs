//! Spring Boot's `spring.kafka.*`, with what Spring Kafka adds.

use super::application::{self, Application, after, below, file_profile, find, names, resolved};
use super::{Reading, cloud_stream, java, streams};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::document::{Document, Entry};
use crate::lint::key::{self, *};

const DIALECT: &str = "spring-boot";
const TRANSACTION_PREFIX: &str = "producer.transaction-id-prefix";
/// The delivery keys that Boot has a name of its own for.
const NAMED: &[(&str, &str)] = &[
    ("producer.acks", ACKS),
    ("producer.retries", RETRIES),
    ("consumer.group-id", GROUP_ID),
    ("consumer.enable-auto-commit", AUTO_COMMIT),
    ("consumer.isolation-level", ISOLATION),
    ("consumer.auto-offset-reset", OFFSET_RESET),
    ("consumer.max-poll-records", POLL_RECORDS),
];
const UNKNOWN_TO_BOOT: &str = "Spring Boot has no such property, and drops it without a word";

pub fn read(reading: &mut Reading<'_>) {
    let is_kafka =
        |entry: &Entry| after(entry, "spring.kafka").is_some() || cloud_stream::is_kafka(entry);
    let belongs = |document: &Document| {
        application::is_application_file(document) || document.has_prefix("spring.")
    };
    for mut application in application::take(
        reading,
        DIALECT,
        |document| document.entries.iter().any(is_kafka),
        belongs,
    ) {
        for entry in application
            .documents
            .iter_mut()
            .flat_map(|document| &mut document.entries)
        {
            entry.path = entry
                .path
                .replace(".[", ".")
                .replace('[', ".")
                .replace(']', "");
        }
        let profiles = application.documents.iter().flat_map(|document| {
            conditions(document)
                .into_iter()
                .chain(file_profile(document).map(String::from))
        });
        let profiles = profiles
            .flat_map(|condition| names(&condition.replace(['!', '&', '|', '(', ')'], ",")))
            .collect();
        let base = entries(&application, &[]);
        let import = base
            .iter()
            .find(|entry| after(entry, "spring.config.import").is_some());
        reading.gaps.extend(import.map(|import| {
            format!(
                "{}:{}: what spring.config.import brings in",
                import.file.display(),
                import.line
            )
        }));
        let default = list(&base, "spring.profiles.active")
            .into_iter()
            .filter(|name| !name.contains('$'))
            .collect();
        application::for_each_profile(reading, profiles, default, |reading, active| {
            let groups = active.iter().flat_map(|name| {
                [
                    vec![name.clone()],
                    list(&base, &format!("spring.profiles.group.{name}")),
                ]
                .concat()
            });
            let active: Vec<_> = list(&base, "spring.profiles.include")
                .into_iter()
                .chain(groups)
                .collect();
            clients(
                &application,
                &entries(&application, &active),
                reading.options,
            )
        });
    }
}

/// A value with commas, or a YAML list.
fn list(entries: &[Entry], name: &str) -> Vec<String> {
    let items = below(entries, name)
        .into_iter()
        .filter(|item| item.path.parse::<u32>().is_ok());
    find(entries, name).map_or_else(
        || items.map(|item| item.value).collect(),
        |entry| names(&entry.value),
    )
}

fn conditions(document: &Document) -> Vec<String> {
    ["spring.config.activate.on-profile", "spring.profiles"]
        .iter()
        .flat_map(|name| list(&document.entries, name))
        .collect()
}

fn entries(application: &Application, active: &[String]) -> Vec<Entry> {
    let position = |name: &str| {
        active
            .iter()
            .position(|on| on == name)
            .or((active.is_empty() && name == "default").then_some(0))
    };
    let holds = |term: &str| {
        let name = term.trim_matches(['(', ')', ' ']);
        name.strip_prefix('!').map_or_else(
            || position(name).is_some(),
            |name| position(name.trim()).is_none(),
        )
    };
    let is_active = |document: &&Document| {
        let conditions = conditions(document);
        let is_met = conditions
            .iter()
            .flat_map(|condition| condition.split('|'))
            .any(|terms| terms.split('&').all(holds));
        (conditions.is_empty() || is_met) && file_profile(document).is_none_or(holds)
    };
    resolved(&application.layered(is_active, |document| position(file_profile(document)?)))
}

fn clients(application: &Application, entries: &[Entry], options: &Options) -> Vec<Client> {
    let (kafka, name) = (below(entries, "spring.kafka"), application.name());
    let uses = |section: &str| kafka.iter().find(|entry| after(entry, section).is_some());
    let relevant = entries.iter().filter(|entry| {
        after(entry, "spring.kafka").is_some() || after(entry, "spring.cloud.stream").is_some()
    });
    let Some(document) = application.documents[0].part(name, relevant.cloned().collect()) else {
        return Vec::new();
    };
    let mut clients = cloud_stream::clients(&document, options);
    let is_plain = clients.is_empty();
    if uses("streams").is_some() {
        let given = [
            below(&kafka, "properties"),
            below(&kafka, "streams.properties"),
        ]
        .concat();
        let mut streams = streams::clients(
            &document,
            &given,
            "spring.kafka.streams.properties.",
            options,
        );
        for entry in below(&kafka, "streams")
            .iter()
            .filter(|entry| after(entry, "properties").is_none())
        {
            streams::stray(&mut streams[0], entry, UNKNOWN_TO_BOOT);
        }
        clients.extend(streams);
    }
    if is_plain && (uses("producer").is_some() || clients.is_empty()) {
        let mut producer = java(Role::Producer, DIALECT, name, &document, options);
        producer.is_evident = uses("producer").is_some() || uses("consumer").is_none();
        layer(&mut producer, &kafka);
        find(&kafka, TRANSACTION_PREFIX)
            .into_iter()
            .for_each(|prefix| producer.set(TRANSACTIONAL_ID, prefix));
        make_transactional(&mut producer);
        clients.insert(0, producer);
    }
    if is_plain && uses("consumer").or(uses("listener")).is_some() {
        let mut consumer = java(Role::Consumer, DIALECT, name, &document, options);
        consumer.preset("Spring Kafka", &[(AUTO_COMMIT, "false")]);
        layer(&mut consumer, &kafka);
        find(&kafka, ACK_MODE)
            .into_iter()
            .for_each(|mode| consumer.set(ACK_MODE, mode));
        clients.push(consumer);
    }
    clients
}

/// Applies the entries below `spring.kafka` in Boot's order, and notes those that it drops.
pub fn layer(client: &mut Client, kafka: &[Entry]) {
    let role = client.role.name();
    client.prefix = format!("spring.kafka.{role}.properties.");
    client.apply(&below(kafka, "properties"));
    if client.role == Role::Consumer
        && let Some(entry) = client
            .settings
            .remove(ISOLATION)
            .as_ref()
            .and_then(|level| level.entry())
    {
        client.ignore(
            entry,
            ISOLATION,
            "Spring Boot's own isolation-level always replaces it",
            None,
        );
    }
    for (name, key) in NAMED.iter().filter(|(name, _)| name.starts_with(role)) {
        // An empty number or enum binds as null.
        if let Some(entry) =
            find(kafka, name).filter(|entry| *key == ACKS || !entry.value.is_empty())
        {
            client.set(key, &entry.with_value(bound(key, &entry.value)));
        }
    }
    client.apply(&below(kafka, &format!("{role}.properties")));
    for entry in kafka {
        let is_named = NAMED
            .iter()
            .map(|(name, _)| *name)
            .chain([TRANSACTION_PREFIX])
            .any(|name| after(entry, name) == Some(""));
        let is_map = ["properties", "producer.properties", "consumer.properties"]
            .iter()
            .any(|map| after(entry, map).is_some());
        let other = ["consumer.properties", "producer.properties"][client.role as usize];
        match after(entry, other) {
            Some(key) if key != REQUEST_TIMEOUT => client.stray(
                &entry.at(key),
                "it is among the properties of the other kind of client",
            ),
            None if !is_named && !is_map => client.stray(
                &entry.at(entry.path.trim_start_matches('\u{feff}')),
                UNKNOWN_TO_BOOT,
            ),
            _ => {}
        }
    }
}

/// A named value as Boot converts it.
fn bound<'a>(key: &str, value: &'a str) -> &'a str {
    match (key, key::fold(value).as_str()) {
        (ISOLATION, "readcommitted") => "read_committed",
        (ISOLATION, "readuncommitted") => "read_uncommitted",
        (AUTO_COMMIT, "yes" | "on" | "1") => "true",
        (AUTO_COMMIT, "no" | "off" | "0") => "false",
        _ => value,
    }
}

/// Spring Kafka numbers a prefix, even an empty one, and asks for idempotence beside it.
pub fn make_transactional(producer: &mut Client) {
    let Some(id) = producer.settings.get_mut(TRANSACTIONAL_ID) else {
        return;
    };
    id.value.push('0');
    if !producer.settings.contains_key(IDEMPOTENCE) {
        producer.preset("Spring Kafka", &[(IDEMPOTENCE, "true")]);
    }
}

/// Notes the prefix of Boot's own producer, which another producer never sees.
pub fn ignore_transaction_prefix(producer: &mut Client, kafka: &[Entry], fix: &'static str) {
    if let Some(prefix) = find(kafka, TRANSACTION_PREFIX) {
        producer.ignore(
            prefix,
            TRANSACTIONAL_ID,
            "the binder builds its own producer",
            Some(fix),
        );
    }
}

//! Spring Cloud Stream's Kafka binder: a client for each binding.

use hashbrown::HashMap;

use super::application::{after, below, find};
use super::{java, spring, streams};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::document::{Document, Entry, sections};
use crate::lint::key::*;
use crate::lint::setting::Setting;
use crate::lint::version::Version;

const DIALECT: &str = "spring-cloud-stream";
const BINDER: &str = "the Kafka binder";
const UNKNOWN_TO_BINDER: &str = "the binder has no such property";
const ROOT: &str = "spring.cloud.stream";

pub fn is_kafka(entry: &Entry) -> bool {
    after(entry, ROOT).is_some_and(|rest| rest.contains("kafka") || entry.is("kafka"))
}

pub fn clients(document: &Document, options: &Options) -> Vec<Client> {
    let stream = below(&document.entries, ROOT);
    let processor = below(&stream, "kafka.streams.binder");
    if !processor.is_empty() {
        let given = [
            below(&document.entries, "spring.kafka.streams.properties"),
            below(&processor, "configuration"),
        ]
        .concat();
        return streams::clients(
            document,
            &given,
            "spring.cloud.stream.kafka.streams.binder.configuration.",
            options,
        );
    }
    let by_name = |name| sections(&below(&stream, name), split_binding);
    let (mut bindings, mut extended) = (by_name("bindings"), by_name("kafka.bindings"));
    for name in extended.keys() {
        bindings.entry(name.clone()).or_default();
    }
    if bindings.is_empty() && !stream.is_empty() {
        bindings.insert("output".into(), Vec::new());
    }
    let is_binding = |entry: &&Entry| {
        ["bindings", "kafka.bindings"]
            .iter()
            .any(|name| after(entry, &format!("{ROOT}.{name}")).is_some())
    };
    let shared: Vec<_> = document
        .entries
        .iter()
        .filter(|entry| !is_binding(entry))
        .cloned()
        .collect();
    let default_binder =
        find(&shared, "spring.cloud.stream.default-binder").map(|entry| entry.value.clone());
    let mut binders = HashMap::new();
    let client = |(name, binding): (String, Vec<Entry>)| {
        let extended = extended.remove(&name).unwrap_or_default();
        let (role, binder) = (
            role(&name, &binding, &extended),
            find(&binding, "binder")
                .map(|entry| entry.value.clone())
                .or(default_binder.clone()),
        );
        let base = binders
            .entry((role, binder))
            .or_insert_with_key(|(_, binder)| {
                Some(of_binder(
                    java(role, DIALECT, "", document, options),
                    &with_binder(&shared, binder.as_ref())?,
                ))
            });
        let mut client = Client {
            name,
            ..base.clone()?
        };
        client.anchor = binding
            .iter()
            .chain(&extended)
            .next()
            .unwrap_or(&client.anchor)
            .clone();
        bind(&mut client, &binding, &below(&extended, role.name()));
        spring::make_transactional(&mut client);
        Some(client)
    };
    bindings.into_iter().filter_map(client).collect()
}

/// A variable has dots where a binding's name has dashes.
fn split_binding(path: &str) -> Option<(&str, &str)> {
    let functional = [".in.", ".out."]
        .iter()
        .find_map(|direction| path.find(direction).map(|at| at + direction.len()));
    let end = functional.unwrap_or(0) + path[functional.unwrap_or(0)..].find('.')?;
    Some((&path[..end], &path[end + 1..]))
}

fn role(name: &str, binding: &[Entry], extended: &[Entry]) -> Role {
    let has = |section| {
        binding
            .iter()
            .chain(extended)
            .any(|entry| after(entry, section).is_some())
    };
    let says = |words: [&str; 2]| {
        name.to_lowercase()
            .split(['-', '.', '_'])
            .any(|word| word == words[0] || word.contains(words[1]))
    };
    let reads = says(["in", "input"]) || has("group") || has("consumer");
    if reads && !says(["out", "output"]) && !has("producer") {
        Role::Consumer
    } else {
        Role::Producer
    }
}

/// The shared entries with the environment of a named binder on top, unless that is no Kafka binder.
fn with_binder(shared: &[Entry], name: Option<&String>) -> Option<Vec<Entry>> {
    let binders = sections(&below(shared, "spring.cloud.stream.binders"), |path| {
        path.split_once('.')
    });
    let Some(name) = name.or(binders.keys().next()) else {
        return Some(shared.to_vec());
    };
    let binder = binders.get(name).map_or(&[][..], Vec::as_slice);
    let kind = find(binder, "type").map_or(name, |kind| &kind.value);
    kind.contains("kafka")
        .then(|| [shared, &below(binder, "environment")].concat())
}

/// Gives a client what all bindings of its binder share.
fn of_binder(mut client: Client, entries: &[Entry]) -> Client {
    let (role, is_producer) = (client.role.name(), client.role == Role::Producer);
    let (boot, kafka) = (
        below(entries, "spring.kafka"),
        below(entries, "spring.cloud.stream.kafka"),
    );
    let binder = below(&kafka, "binder");
    match find(&binder, "required-acks") {
        Some(acks) if is_producer => client.set(ACKS, acks),
        None if is_producer => client.preset(BINDER, &[(ACKS, required_acks(client.version()))]),
        _ => client.preset(BINDER, &[(AUTO_COMMIT, "false")]),
    }
    spring::layer(&mut client, &boot);
    client.prefix = format!("{ROOT}.kafka.binder.{role}-properties.");
    client.apply(
        &[
            below(&binder, "configuration"),
            below(&binder, &format!("{role}-properties")),
        ]
        .concat(),
    );
    match find(&binder, "transaction.transaction-id-prefix")
        .filter(|prefix| !prefix.value.is_empty())
    {
        _ if !is_producer => {}
        Some(prefix) => {
            client.set(TRANSACTIONAL_ID, prefix);
            client.apply(&below(&binder, "transaction.producer.configuration"));
        }
        None => spring::ignore_transaction_prefix(
            &mut client,
            &boot,
            "Write spring.cloud.stream.kafka.binder.transaction.transaction-id-prefix.",
        ),
    }
    let read = [
        "configuration",
        "required-acks",
        "consumer-properties",
        "producer-properties",
    ];
    for entry in binder
        .iter()
        .filter(|entry| read.iter().all(|name| after(entry, name).is_none()))
    {
        client.stray(entry, UNKNOWN_TO_BINDER);
    }
    configure(&mut client, &below(&kafka, &format!("default.{role}")));
    client
}

fn bind(client: &mut Client, binding: &[Entry], own: &[Entry]) {
    if client.role == Role::Consumer && !client.settings.contains_key(OFFSET_RESET) {
        client.preset(
            BINDER,
            &[(
                OFFSET_RESET,
                find(binding, "group").map_or("latest", |_| "earliest"),
            )],
        );
    }
    configure(client, own);
    below(binding, client.role.name())
        .iter()
        .for_each(|entry| client.stray(entry, UNKNOWN_TO_BINDER));
}

/// Applies the Kafka properties of a binding, of which only `configuration` reaches the client.
fn configure(client: &mut Client, own: &[Entry]) {
    let is_shared = client
        .settings
        .get(TRANSACTIONAL_ID)
        .and_then(Setting::entry)
        .is_some_and(|id| id.path.starts_with("transaction."));
    for entry in own {
        match after(entry, "configuration").map(|key| (key, meant(key, PRODUCER))) {
            Some((_, Some(meant))) if is_shared => {
                let fix = "Move it to spring.cloud.stream.kafka.binder.transaction.producer.configuration.";
                client.ignore(
                    entry,
                    meant,
                    "with transactions, all bindings share one producer",
                    Some(fix),
                );
            }
            Some((key, _)) => client.apply(&[entry.at(key)]),
            None => client.stray(entry, UNKNOWN_TO_BINDER),
        }
    }
}

/// The binder's default changed in 5.0.2, and client 4.1 ships with releases from both sides.
fn required_acks(client: Version) -> &'static str {
    match client {
        Version(4, 1, _) => "${1-until-binder-5.0.2}",
        Version(..4, ..) | Version(4, 0, _) => "1",
        _ => "all",
    }
}

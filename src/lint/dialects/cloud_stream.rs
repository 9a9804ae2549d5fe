//! Spring Cloud Stream's Kafka binder: a client for each binding.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::{java, spring, streams};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::code::{FileIdx, SourceFile};
use crate::lint::document::{Document, Entry, sections};
use crate::lint::key::*;
use crate::lint::relaxed::{after, below, find};
use crate::lint::setting::Setting;
use crate::lint::version::Version;

const DIALECT: &str = "spring-cloud-stream";
const BINDER: &str = "the Kafka binder";
const UNKNOWN_TO_BINDER: &str = "the binder has no such property";
const ROOT: &str = "spring.cloud.stream";

pub fn is_kafka(entry: &Entry) -> bool {
    after(entry, ROOT).is_some_and(|rest| rest.contains("kafka") || entry.is("kafka"))
}

pub fn clients(
    document: &Document,
    sources: &[(FileIdx, &SourceFile)],
    options: &Options,
) -> Vec<Client> {
    let stream = below(&document.entries, ROOT);
    let by_name = |name| sections(&below(&stream, name), split_binding);
    let mut bindings = by_name("bindings");
    let extended = by_name("kafka.bindings");
    for name in extended.keys() {
        bindings.entry(name.clone()).or_default();
    }
    let project = document.project.as_deref();
    let has_streams_binder = !below(&stream, "kafka.streams").is_empty()
        || project
            .is_some_and(|project| project.uses(|name| name.ends_with("binder-kafka-streams")));
    let has_plain_binder = project.is_some_and(|project| {
        project
            .uses(|name| name.ends_with("binder-kafka") || name.ends_with("starter-stream-kafka"))
    });
    let of_streams = by_name("kafka.streams.bindings");
    let is_processor = |name: &str, binding: &[Entry]| match find(binding, "binder") {
        Some(binder) => {
            let kind = find(&stream, &format!("binders.{}.type", binder.value)).unwrap_or(binder);
            kind.value.contains("kstream") || kind.value.contains("ktable")
        }
        None if extended.contains_key(name) => false,
        None => {
            has_streams_binder
                && (!has_plain_binder
                    || of_streams.contains_key(name)
                    || !is_plain_function(name, sources))
        }
    };
    let count = bindings.len();
    bindings.retain(|name, binding| !is_processor(name, binding));
    let mut clients = Vec::new();
    if bindings.len() < count || !below(&stream, "kafka.streams").is_empty() {
        clients = processors(document, &below(&stream, "kafka.streams.binder"), options);
    } else if bindings.is_empty()
        && !stream.is_empty()
        && (sources.is_empty()
            || sources
                .iter()
                .any(|(_, file)| file.has_word("StreamBridge")))
    {
        bindings.insert("output".into(), Vec::new());
    }
    clients.extend(of_bindings(document, bindings, extended, options));
    clients
}

/// Whether the code declares the function behind a binding with other types than those of Kafka Streams.
fn is_plain_function(binding: &str, sources: &[(FileIdx, &SourceFile)]) -> bool {
    let function = format!(" {}(", binding.split('-').next().unwrap_or(binding));
    let is_processor = |line: &str| {
        line.contains(&function) && (line.contains("KStream") || line.contains("KTable"))
    };
    let mut lines = sources
        .iter()
        .filter(|(_, file)| file.has_word("KStream") || file.has_word("KTable"))
        .flat_map(|(_, file)| file.text().lines());
    binding.contains("-out-") && !sources.is_empty() && !lines.any(is_processor)
}

/// The clients of the Streams binder: one pair for each function that has settings of its own, or else one in all.
fn processors(document: &Document, binder: &[Entry], options: &Options) -> Vec<Client> {
    let boot = below(&document.entries, "spring.kafka");
    let acks_and_retries = ["acks", "retries"]
        .map(|key| find(&boot, &format!("producer.{key}")).map(|entry| entry.at(key)));
    let of_producer = acks_and_retries
        .into_iter()
        .flatten()
        .chain(below(&boot, "producer.properties"))
        .chain(below(binder, "producer-properties"));
    let shared = [
        below(&boot, "streams.properties"),
        below(binder, "configuration"),
        of_producer
            .map(|entry| entry.at(&format!("producer.{}", entry.path)))
            .collect(),
    ]
    .concat();
    let prefix = format!("{ROOT}.kafka.streams.binder.configuration.");
    let mut clients = Vec::new();
    for (name, function) in sections(&below(binder, "functions"), |path| path.split_once('.')) {
        let given = [shared.clone(), below(&function, "configuration")].concat();
        let pair = streams::clients(document, &given, &prefix, options);
        clients.extend(pair.into_iter().map(|client| Client {
            name: name.clone(),
            ..client
        }));
    }
    if clients.is_empty() {
        return streams::clients(document, &shared, &prefix, options);
    }
    clients
}

type Bindings = BTreeMap<String, Vec<Entry>>;

/// The clients of the ordinary binder. `extended` has each binding's Kafka properties.
fn of_bindings(
    document: &Document,
    bindings: Bindings,
    mut extended: Bindings,
    options: &Options,
) -> Vec<Client> {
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
        let role = role(&name, &binding, &extended);
        let binder = find(&binding, "binder")
            .map(|entry| entry.value.clone())
            .or(default_binder.clone());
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
    let role = client.role.name();
    let is_producer = client.role == Role::Producer;
    let boot = below(entries, "spring.kafka");
    let kafka = below(entries, "spring.cloud.stream.kafka");
    if is_producer {
        client.preset(BINDER, &[(LINGER, "0")]);
    }
    let binder = below(&kafka, "binder");
    match find(&binder, "required-acks") {
        Some(acks) if is_producer => client.set(ACKS, acks),
        None if is_producer => client.preset(BINDER, &[(ACKS, required_acks(&client))]),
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

/// The binder's default changed in 5.0.2. Without its version the client's tells, but 4.1 ships with both defaults.
fn required_acks(client: &Client) -> &'static str {
    match (
        client
            .project
            .as_ref()
            .and_then(|project| project.has_safe_binder()),
        client.version(),
    ) {
        (Some(false), _) | (None, Version(..4, ..) | Version(4, 0, _)) => "1",
        (None, Version(4, 1, _)) => "${unknown}",
        _ => "all",
    }
}

//! Quarkus and SmallRye Reactive Messaging: a client for each channel.

use super::application::{self, Application, file_profile, names};
use super::{Reading, code, java, streams};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::code::{Channel, Usage};
use crate::lint::document::{Document, Entry, last, sections, under};
use crate::lint::key::*;
use crate::lint::relaxed::resolved;

const DIALECT: &str = "quarkus";
/// These never run in production, so they are judged only on request.
const LOCAL_PROFILES: [&str; 2] = ["dev", "test"];

const OTHER_BROKERS: [&str; 5] = ["amqp", "rabbitmq", "pulsar", "mqtt", "jms"];

pub fn read(reading: &mut Reading<'_>) {
    add_channels_in_code(reading);
    let recognises = |document: &Document| {
        let has = |prefix| {
            document
                .entries
                .iter()
                .any(|entry| profiled(&entry.path).1.starts_with(prefix))
        };
        has("mp.messaging.")
            || has("kafka-streams.")
            || has("quarkus.kafka-streams.")
            || (has("quarkus.") && has("kafka."))
    };
    for application in application::take(
        reading,
        DIALECT,
        recognises,
        application::is_application_file,
    ) {
        let of_keys = application
            .documents
            .iter()
            .flat_map(|document| &document.entries)
            .flat_map(|entry| profiled(&entry.path).0);
        let of_files = application
            .documents
            .iter()
            .filter_map(file_profile)
            .map(String::from);
        let (local, profiles): (Vec<_>, Vec<_>) = of_keys
            .chain(of_files)
            .partition(|name| LOCAL_PROFILES.contains(&name.as_str()));
        reading
            .profiles
            .extend(local.into_iter().chain(["prod".into()]));
        // Source code would show a channel, and a container's variables alone show nothing.
        let may_hide_channel = application.has_files()
            && reading
                .code
                .files_of(application.documents[0].project.as_deref())
                .is_empty();
        let base = entries(&application, &[]);
        if under(&base, "mp.messaging.outgoing.")
            .iter()
            .any(|entry| entry.path.split('.').skip(1).eq(["enabled"]) && entry.is("false"))
        {
            reading
                .switched_off
                .extend(application.documents[0].project.clone());
        }
        let default = last(&base, "quarkus.profile")
            .map(|entry| names(&entry.value))
            .unwrap_or_default();
        application::for_each_profile(
            reading,
            profiles.into_iter().collect(),
            default,
            |reading, active| {
                let document = application.documents[0]
                    .part(application.name(), entries(&application, active));
                document
                    .map(|document| clients(&document, may_hide_channel, reading.options))
                    .unwrap_or_default()
            },
        );
    }
}

/// Quarkus attaches to Kafka each channel that leaves the application. What it supplies is the weakest layer.
fn add_channels_in_code(reading: &mut Reading<'_>) {
    let mut projects: Vec<_> = reading
        .code
        .program
        .files()
        .filter_map(|(_, file)| file.project.as_ref())
        .collect();
    projects.sort_by_key(|project| &project.folder);
    projects.dedup_by_key(|project| &project.folder);
    for project in projects.into_iter().filter(|project| {
        project.uses(|name| name.starts_with("quarkus-") && name.ends_with("messaging-kafka"))
    }) {
        let has_other_broker = project.uses(|name| {
            name.contains("messaging") && OTHER_BROKERS.iter().any(|broker| name.ends_with(broker))
        });
        let channels = reading.code.channels(&reading.code.files_of(Some(project)));
        let is_in_memory = |sender: &Channel| {
            channels
                .iter()
                .any(|other| other.name == sender.name && other.usage == Usage::Receives)
        };
        let mut entries = Vec::new();
        for channel in channels
            .iter()
            .filter(|channel| channel.usage != Usage::Receives)
        {
            let mut supplied = Vec::new();
            if !has_other_broker && !is_in_memory(channel) {
                supplied.push(("connector", "smallrye-kafka"));
            }
            if channel.usage == Usage::SendsInTransactions {
                supplied.extend([
                    (TRANSACTIONAL_ID, "${quarkus.application.name}"),
                    (IDEMPOTENCE, "true"),
                    (ACKS, "all"),
                ]);
            }
            for (key, value) in supplied {
                let key = format!("mp.messaging.outgoing.{}.{key}", channel.name);
                entries.push(Entry::new(
                    &key,
                    value,
                    &format!("{key}="),
                    &channel.file,
                    channel.line,
                ));
            }
        }
        if let Some(first) = entries.first() {
            let document = code::document("application", &first.file, first.line, Some(project));
            reading.documents.insert(
                0,
                Document {
                    entries,
                    ..document
                },
            );
        }
    }
}

/// Parts `%dev,test.key` into its profiles and its key.
fn profiled(path: &str) -> (Vec<String>, &str) {
    path.strip_prefix('%')
        .and_then(|rest| rest.split_once('.'))
        .map_or((Vec::new(), path), |(list, key)| (names(list), key))
}

fn entries(application: &Application, active: &[String]) -> Vec<Entry> {
    let position = |name: &str| {
        active
            .iter()
            .position(|on| on == name)
            .or((active.is_empty() && name == "prod").then_some(0))
    };
    let is_active =
        |document: &&Document| file_profile(document).is_none_or(|name| position(name).is_some());
    let ranked = |entry: Entry| {
        let (profiles, key) = profiled(&entry.path);
        let rank = profiles.iter().filter_map(|name| position(name)).max();
        (profiles.is_empty() || rank.is_some()).then(|| ((entry.is_variable, rank), entry.at(key)))
    };
    let mut entries: Vec<_> = application
        .layered(is_active, |document| position(file_profile(document)?))
        .into_iter()
        .filter_map(ranked)
        .collect();
    entries.sort_by_key(|(rank, _)| *rank);
    let entries = resolved(
        &entries
            .into_iter()
            .map(|(_, entry)| entry)
            .collect::<Vec<_>>(),
    );
    // To MicroProfile Config, an empty value is no value.
    entries
        .into_iter()
        .filter(|entry| !entry.value.is_empty())
        .collect()
}

fn clients(document: &Document, may_hide_channel: bool, options: &Options) -> Vec<Client> {
    let entries = &document.entries;
    let shared = [
        under(entries, "kafka."),
        under(entries, "mp.messaging.connector.smallrye-kafka."),
    ]
    .concat();
    let mentions = |word: &str| {
        entries
            .iter()
            .any(|entry| entry.path.contains(word) || entry.value.contains(word))
    };
    let is_kafka = mentions("kafka")
        || document
            .project
            .as_ref()
            .is_some_and(|project| project.uses(|name| name.ends_with("messaging-kafka")));
    let mut clients = Vec::new();
    let is_default_connector = is_kafka || !OTHER_BROKERS.into_iter().any(mentions);
    for (role, direction) in [(Role::Producer, "outgoing"), (Role::Consumer, "incoming")] {
        let mut base = java(role, DIALECT, &document.name, document, options);
        base.doubt = (!is_kafka).then_some("nothing in the files says that the channels use Kafka");
        base.preset(
            "SmallRye",
            &[if role == Role::Producer {
                (ACKS, "1")
            } else {
                (AUTO_COMMIT, "false")
            }],
        );
        base.apply(&shared);
        for (name, own) in channels(&under(entries, &format!("mp.messaging.{direction}."))) {
            let uses_kafka = last(&own, "connector").map_or(is_default_connector, |connector| {
                connector.value.to_lowercase().contains("smallrye-kafka")
            });
            let is_disabled = last(&own, "enabled").is_some_and(|enabled| enabled.is("false"));
            if uses_kafka && !is_disabled {
                let prefix = format!("mp.messaging.{direction}.{name}.");
                let mut client = Client {
                    name,
                    anchor: own[0].clone(),
                    prefix,
                    ..base.clone()
                };
                client.apply(&own);
                clients.push(client);
            }
        }
    }
    let processor = [
        under(entries, "quarkus.kafka-streams."),
        under(entries, "kafka-streams."),
    ]
    .concat();
    if !processor.is_empty() {
        clients.extend(streams::clients(
            document,
            &processor,
            "kafka-streams.",
            options,
        ));
    }
    if clients.is_empty() && !shared.is_empty() && !document.has_prefix("mp.messaging.outgoing.") {
        let mut client = java(Role::Producer, DIALECT, &document.name, document, options);
        client.prefix = "kafka.".into();
        client.is_evident = may_hide_channel;
        client.is_guess = true;
        client.doubt =
            Some("the files name no channel, so the application may build its producers itself");
        client.preset("SmallRye", &[(ACKS, "1")]);
        client.apply(&shared);
        clients.push(client);
    }
    clients
}

/// The channels by name. A variable, which cannot spell dashes, joins the channel of the files that it fits.
fn channels(entries: &[Entry]) -> impl Iterator<Item = (String, Vec<Entry>)> + use<> {
    let split: fn(&str) -> Option<(&str, &str)> = |path| {
        path.strip_prefix('"')
            .map_or(path.split_once('.'), |quoted| quoted.split_once("\"."))
    };
    let (variables, written): (Vec<_>, Vec<_>) =
        entries.iter().cloned().partition(|entry| entry.is_variable);
    let mut channels = sections(&written, split);
    for variable in variables {
        let fits = |name: &String| {
            Some((
                name.clone(),
                variable
                    .path
                    .strip_prefix(&format!("{}.", name.to_lowercase().replace('-', ".")))?,
            ))
        };
        let found = channels
            .keys()
            .rev()
            .find_map(fits)
            .or_else(|| split(&variable.path).map(|(name, key)| (name.into(), key)));
        found
            .into_iter()
            .for_each(|(name, key)| channels.entry(name).or_default().push(variable.at(key)));
    }
    channels.into_iter()
}

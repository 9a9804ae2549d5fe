//! Client settings in a section of an application's own config: .NET's `appsettings.json`, `kafka.producer.*`, `KAFKA_ACKS`.

use std::collections::BTreeMap;

use super::application::{self, Application};
use super::{Reading, plain};
use crate::lint::client::{Client, Role};
use crate::lint::document::{Document, Entry, Syntax};
use crate::lint::key;
use crate::lint::libraries::DOTNET;
use crate::lint::project::Ecosystem;
use crate::lint::relaxed::resolved;
use crate::lint::verdict::{self, Verdict};

const SERVERS: [&str; 3] = ["bootstrapservers", "bootstrapserver", "brokers"];
/// The longest key has six words.
const MOST_WORDS: usize = 6;

pub fn read(reading: &mut Reading<'_>) {
    let is_settings = |document: &Document| document.name.to_lowercase().starts_with("appsettings");
    let has_client = |document: &Document| !sections(&document.entries).is_empty();
    for application in application::take(
        reading,
        "appsettings",
        |document| is_settings(document) && has_client(document),
        is_settings,
    ) {
        let profiles = application
            .documents
            .iter()
            .filter_map(environment)
            .collect();
        application::for_each_profile(reading, profiles, Vec::new(), |reading, active| {
            let is_active = |document: &&Document| {
                environment(document)
                    .is_none_or(|name| active.iter().any(|on| on.eq_ignore_ascii_case(&name)))
            };
            clients(
                reading,
                &application,
                &application.layered(is_active, |document| environment(document).map(|_| 0)),
            )
        });
    }
    for document in reading.take("sections", has_client) {
        if !document.is_named && is_judged_in_code(reading, &document) {
            continue;
        }
        // Outside the JVM, `${NAME:-1}` is the shell's way to give the default 1.
        let is_jvm = document
            .project
            .as_ref()
            .is_none_or(|project| project.ecosystem == Ecosystem::Jvm);
        let entries = if is_jvm {
            resolved(&document.entries)
        } else {
            document.entries.clone()
        };
        let clients = clients(
            reading,
            &Application {
                documents: vec![document],
            },
            &entries,
        );
        reading.clients.extend(clients);
    }
}

/// Whether the code that would read this section has given its own rows, which are no guess.
fn is_judged_in_code(reading: &Reading<'_>, document: &Document) -> bool {
    let in_code = reading.clients.iter().filter(|client| client.is_in_code);
    in_code.into_iter().any(|client| {
        let is_its_container = document.syntax == Syntax::Variables
            && client
                .anchor
                .file
                .iter()
                .any(|folder| folder == document.name.as_str());
        let is_beside = client.home.starts_with(&document.home)
            || document
                .project
                .as_ref()
                .is_some_and(|project| project.folder == client.home);
        let is_read = client
            .settings
            .values()
            .filter_map(|setting| setting.entry())
            .any(|entry| entry.file == document.file);
        is_its_container
            || is_read
            || (is_beside && verdict::judge(client).verdict != Verdict::Unknown)
    })
}

/// `Production` of `appsettings.Production.json`.
fn environment(document: &Document) -> Option<String> {
    document
        .stem()
        .split_once('.')
        .filter(|(stem, _)| stem.eq_ignore_ascii_case("appsettings"))
        .map(|(_, name)| name.into())
}

fn clients(reading: &Reading<'_>, application: &Application, entries: &[Entry]) -> Vec<Client> {
    let sections = sections(entries);
    let mut clients = Vec::new();
    for (name, own) in &sections {
        let is_parent = sections
            .range(format!("{name}.")..)
            .next()
            .is_some_and(|(other, _)| other.starts_with(&format!("{name}.")));
        let only_connects = own
            .iter()
            .all(|entry| SERVERS.contains(&key::fold(&entry.path).as_str()));
        let Some(document) = application.documents[0].part(name, own.clone()) else {
            continue;
        };
        if (is_parent && only_connects) || plain::is_prose(&document) {
            continue;
        }
        let is_dotnet = own.iter().any(|entry| {
            entry.key.contains("__")
                || (!entry.is_variable && entry.path.starts_with(char::is_uppercase))
        });
        let library = match reading.options.library {
            Some(given) if given.name != DOTNET.name || !is_dotnet => given,
            _ if is_dotnet => &DOTNET,
            _ => plain::library(&document),
        };
        for role in plain::roles(name, own) {
            let dialect = if is_dotnet { "dotnet" } else { "section" };
            let mut client = Client::new(role, dialect, name, &own[0], library)
                .released(&document, reading.options);
            client.prefix = format!("{name}.");
            client.is_guess = !is_dotnet;
            client.is_evident = !only_connects || name.contains(role.name());
            client.doubt = client
                .doubt
                .or(Some("the application must pass this section to its client"));
            for entry in own.iter().filter(|entry| !entry.value.is_empty()) {
                match key::named(&entry.path, role.keys()) {
                    // An application that reads its own section may spell keys as it likes.
                    Some(key) if !is_dotnet => client.set(key, entry),
                    _ if is_dotnet => client.apply(std::slice::from_ref(entry)),
                    _ => {}
                }
            }
            clients.push(client);
        }
    }
    clients
}

/// The sections that speak of Kafka, each with its client keys.
fn sections(entries: &[Entry]) -> BTreeMap<String, Vec<Entry>> {
    let mut sections = BTreeMap::<String, Vec<Entry>>::new();
    for (name, entry) in entries.iter().filter_map(split) {
        sections.entry(name).or_default().push(entry);
    }
    // node-rdkafka takes a producer's topic settings as a second section.
    let is_of_topic = |name: &String| {
        name.rsplit('.')
            .next()
            .is_some_and(|last| last.starts_with("topicconf"))
    };
    for name in sections
        .keys()
        .filter(|name| is_of_topic(name))
        .cloned()
        .collect::<Vec<_>>()
    {
        let parent = &name[..name.rfind('.').map_or(0, |dot| dot + 1)];
        let sibling = sections
            .keys()
            .find(|other| other.starts_with(parent) && !is_of_topic(other))
            .cloned();
        if let Some(sibling) = sibling {
            let own = sections.remove(&name).unwrap_or_default();
            sections.entry(sibling).or_default().extend(own);
        }
    }
    sections.retain(|name, own| {
        let has = |wanted: &[&str]| {
            own.iter()
                .any(|entry| wanted.contains(&key::fold(&entry.path).as_str()))
        };
        let is_client = own.iter().any(|entry| {
            !SERVERS.contains(&key::fold(&entry.path).as_str())
                || entry.path.starts_with(char::is_uppercase)
        });
        let is_named = [Role::Producer, Role::Consumer]
            .iter()
            .any(|role| name.contains(role.name()));
        has(&["enableidempotence"])
            || (is_client && (name.contains("kafka") || has(&SERVERS[..1])))
            || (is_named && has(&["acks"]))
    });
    sections
}

/// Parts a path into a section and a client key.
fn split(entry: &Entry) -> Option<(String, Entry)> {
    let path = entry.path.replace("..", ".").replace(':', ".");
    let mut starts: Vec<_> = path
        .rmatch_indices('.')
        .map(|(dot, _)| dot + 1)
        .chain([0])
        .take(MOST_WORDS)
        .collect();
    starts.reverse();
    let is_key = |name: &str| {
        SERVERS.contains(&key::fold(name).as_str())
            || [key::PRODUCER, key::CONSUMER]
                .iter()
                .any(|keys| key::named(name, keys).is_some())
    };
    let start = starts.into_iter().find(|start| is_key(&path[*start..]))?;
    let name = path[..start].trim_end_matches('.').to_lowercase();
    Some((
        if name.is_empty() {
            "client".into()
        } else {
            name
        },
        entry.at(&path[start..]),
    ))
}

//! Spring Boot's `spring.kafka.*`, with what Spring Kafka adds.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::application::{self, Application, file_profile, names};
use super::{Reading, cloud_stream, code, imports, java, streams};
use crate::lint::code::{Api, Built, FileIdx, SourceFile};
use crate::lint::project::{Ecosystem, Project};
use crate::lint::relaxed::{after, below, find, resolved};

use crate::lint::client::{Client, Role};
use crate::lint::document::{Document, Entry, Syntax, is_placeholder};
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
    let missing_imports = imports::follow(reading);
    let with_code = modules_with_producers(reading);
    let recognises = |document: &Document| {
        let is_own_file =
            application::is_application_file(document) && document.syntax != Syntax::Variables;
        document.entries.iter().any(is_kafka) || (is_own_file && with_code.contains(&document.home))
    };
    for mut application in application::take(reading, DIALECT, recognises, belongs) {
        let first = &application.documents[0];
        let is_module = application.has_files()
            && (first.is_named
                || first
                    .project
                    .as_ref()
                    .is_some_and(|project| project.folder == first.home));
        let mut sources = if is_module {
            reading.code.files_of(first.project.as_deref())
        } else {
            Vec::new()
        };
        sources.retain(|(_, file)| file.ecosystem() == Ecosystem::Jvm);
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
        let lacks_import = missing_imports.contains(&application.documents[0].home);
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
            let mut clients = clients(
                &application,
                &entries(&application, &active),
                &sources,
                reading,
            );
            for client in clients
                .iter_mut()
                .filter(|client| lacks_import && !client.is_in_code)
            {
                client.doubt =
                    Some("the application imports settings that are not among these files");
            }
            clients
        });
    }
}

/// The folders of the Spring modules whose code sends. A Boot application without any config file gets an empty one.
fn modules_with_producers(reading: &mut Reading<'_>) -> BTreeSet<PathBuf> {
    let mut modules = BTreeSet::new();
    let mut seen = BTreeSet::new();
    let of_documents = reading
        .documents
        .iter()
        .filter(|document| application::is_application_file(document));
    let configured: Vec<_> = of_documents
        .filter_map(|document| document.project.clone())
        .collect();
    let of_mains = reading
        .code
        .program
        .files()
        .filter(|(_, file)| file.is_boot_application)
        .filter_map(|(_, file)| file.project.clone());
    for (index, project) in configured.iter().cloned().chain(of_mains).enumerate() {
        if !project.is_spring() || !seen.insert(project.folder.clone()) {
            continue;
        }
        let sources = reading.code.files_of(Some(&project));
        let Some((_, sender)) = sources
            .iter()
            .find(|(_, file)| file.may_build || file.template_line.is_some())
        else {
            continue;
        };
        modules.insert(project.folder.clone());
        if index >= configured.len() {
            reading.documents.push(code::document(
                "application",
                &sender.path,
                sender.template_line.unwrap_or(1),
                Some(&project),
            ));
        }
    }
    modules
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

fn clients(
    application: &Application,
    entries: &[Entry],
    sources: &[(FileIdx, &SourceFile)],
    reading: &Reading<'_>,
) -> Vec<Client> {
    let options = reading.options;
    let name = application.name();
    let kafka = below(entries, "spring.kafka");
    let uses = |section: &str| kafka.iter().any(|entry| after(entry, section).is_some());
    let built = reading.code.built(sources, entries);
    let builds = |api: Api| built.iter().any(|built| built.api == api);
    let own = built
        .iter()
        .filter(|built| built.api != Api::FactoryCustomizer);
    let mut clients: Vec<_> = own.map(|built| code::client(built, options)).collect();

    let template = template(sources, application.documents[0].project.as_deref());
    let relevant = entries.iter().filter(|entry| {
        after(entry, "spring.kafka").is_some() || after(entry, "spring.cloud.stream").is_some()
    });
    let Some(document) =
        application.documents[0].part(name, relevant.cloned().chain(template.clone()).collect())
    else {
        return clients;
    };
    let bound = cloud_stream::clients(&document, sources, options);
    let has_binder = !bound.is_empty();
    // Several services often share one file, so where there is code, only the annotation shows Kafka Streams in use.
    let enables_streams = sources
        .iter()
        .any(|(_, file)| file.has_word("EnableKafkaStreams"));
    let has_streams = enables_streams || (sources.is_empty() && uses("streams"));

    let mut producer = java(Role::Producer, DIALECT, name, &document, options);
    layer(&mut producer, &kafka);
    if let Some(prefix) = find(&kafka, TRANSACTION_PREFIX) {
        producer.set(TRANSACTIONAL_ID, prefix);
    }
    if builds(Api::SpringFactory) {
        note_bypassed(&producer, &built, &mut clients);
    } else if template.is_some()
        || (!has_binder && (uses("producer") || !has_streams) && clients.is_empty())
    {
        // Boot offers a producer to every application. Only code, or keys meant for it, show that it is used.
        let has_keys_for_it = uses("producer") || (application.has_files() && !uses("consumer"));
        producer.is_evident = template.is_some() || (sources.is_empty() && has_keys_for_it);
        make_transactional(&mut producer);
        for customizer in built
            .iter()
            .filter(|built| built.api == Api::FactoryCustomizer)
        {
            customize(&mut producer, customizer);
        }
        clients.insert(0, producer);
    }
    if has_streams
        && !builds(Api::Streams)
        && !bound
            .iter()
            .any(|client| client.dialect == streams::DIALECT)
    {
        let given = [
            below(&kafka, "properties"),
            below(&kafka, "streams.properties"),
        ]
        .concat();
        let mut pair = streams::clients(
            &document,
            &given,
            "spring.kafka.streams.properties.",
            options,
        );
        for entry in below(&kafka, "streams")
            .iter()
            .filter(|entry| after(entry, "properties").is_none())
        {
            streams::stray(&mut pair[0], entry, UNKNOWN_TO_BOOT);
        }
        clients.extend(pair);
    }
    clients.extend(bound);
    if !has_binder && (uses("consumer") || uses("listener")) {
        let mut consumer = java(Role::Consumer, DIALECT, name, &document, options);
        consumer.preset("Spring Kafka", &[(AUTO_COMMIT, "false")]);
        layer(&mut consumer, &kafka);
        if let Some(mode) = find(&kafka, ACK_MODE) {
            consumer.set(ACK_MODE, mode);
        }
        clients.push(consumer);
    }
    clients
}

/// The line that sends through Spring's template. An annotation, or a class of a shared module that is no bean, counts
/// only if the application names it.
fn template(sources: &[(FileIdx, &SourceFile)], project: Option<&Project>) -> Option<Entry> {
    let files = || sources.iter().map(|(_, file)| *file);
    let is_own = |file: &SourceFile| {
        file.project.as_ref().map(|owner| &owner.folder) == project.map(|project| &project.folder)
    };
    let is_used = |file: &&SourceFile| {
        let class = file.path.file_stem().unwrap_or_default().to_string_lossy();
        let has = |word| file.text().contains(word);
        (is_own(file) && !has("@interface"))
            || has("@Component")
            || has("@Service")
            || files().any(|user| is_own(user) && user.path != file.path && user.has_word(&class))
    };
    let senders = files()
        .filter(|file| file.template_line.is_some())
        .filter(is_used);
    let sender = senders.min_by_key(|file| !is_own(file))?;
    Some(Entry::new(
        "KafkaTemplate",
        "",
        "",
        &sender.path,
        sender.template_line?,
    ))
}

fn customize(producer: &mut Client, customizer: &Built) {
    if customizer.entries.is_empty() && customizer.lost_at.is_none() {
        return;
    }
    producer.anchor = Entry::new(&producer.name, "", "", &customizer.file, customizer.line);
    code::apply(producer, customizer);
    if let Some(place) = &customizer.lost_at {
        producer
            .settings
            .retain(|key, _| customizer.entries.iter().any(|entry| entry.path == *key));
        code::lose(producer, customizer, place);
    }
}

/// Notes the keys for Boot's producer that the application's own factories never read.
fn note_bypassed(boots: &Client, built: &[Built], clients: &mut [Client]) {
    let is_read = |entry: &Entry| {
        built
            .iter()
            .flat_map(|built| &built.entries)
            .any(|read| read.file == entry.file && read.line == entry.line)
    };
    let factory = built.iter().find(|built| built.api == Api::SpringFactory);
    let Some(client) = clients.iter_mut().find(|client| {
        factory.is_some_and(|factory| {
            factory.line == client.anchor.line && factory.file == client.anchor.file
        })
    }) else {
        return;
    };
    if built.iter().any(|built| {
        built.lost_at.is_some()
            || built
                .entries
                .iter()
                .any(|entry| is_placeholder(&entry.value))
    }) {
        return;
    }
    for setting in boots.settings.values() {
        let is_repeated = client
            .settings
            .get(setting.key)
            .is_some_and(|own| own.is(&setting.value));
        if let Some(entry) = setting
            .entry()
            .filter(|entry| !is_read(entry) && !is_repeated)
        {
            let why = "the application builds its own ProducerFactory, which does not use it";
            client.ignore(
                entry,
                setting.key,
                why,
                Some("Set the key where the factory is built, or remove it here."),
            );
        }
    }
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
        let other = match client.role {
            Role::Producer => "consumer.properties",
            Role::Consumer => "producer.properties",
        };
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

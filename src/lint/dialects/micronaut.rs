//! Micronaut Kafka: a client for each `kafka.producers.<id>` and `kafka.consumers.<group>`.

use super::application::{self, file_profile};
use super::{Reading, java, streams};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::document::{Document, sections, under};
use crate::lint::relaxed::resolved;

const DIALECT: &str = "micronaut";

pub fn read(reading: &mut Reading<'_>) {
    let recognises = |document: &Document| {
        document.has_prefix("kafka.producers.default.")
            || (document.has_prefix("micronaut.") && document.has_prefix("kafka."))
    };
    for application in application::take(
        reading,
        DIALECT,
        recognises,
        application::is_application_file,
    ) {
        let sources = reading
            .code
            .files_of(application.documents[0].project.as_deref());
        let may_send = sources.is_empty()
            || sources
                .iter()
                .any(|(_, file)| file.has_word("KafkaClient") || file.has_word("SendTo"));
        let profiles = application
            .documents
            .iter()
            .filter_map(file_profile)
            .map(String::from)
            .collect();
        application::for_each_profile(reading, profiles, Vec::new(), |reading, active| {
            let rank = |document: &Document| {
                active
                    .iter()
                    .position(|name| Some(name.as_str()) == file_profile(document))
            };
            let entries = application.layered(
                |document| file_profile(document).is_none() || rank(document).is_some(),
                rank,
            );
            let document = application.documents[0]
                .part(application.name(), under(&resolved(&entries), "kafka."));
            document
                .map(|document| clients(&document, may_send, reading.options))
                .unwrap_or_default()
        });
    }
}

fn clients(document: &Document, may_send: bool, options: &Options) -> Vec<Client> {
    let named = |section: &str| {
        sections(&under(&document.entries, &format!("{section}.")), |path| {
            path.split_once('.')
        })
    };
    let is_shared = |path: &str| {
        !["producers.", "consumers.", "streams."]
            .iter()
            .any(|section| path.starts_with(section))
    };
    let shared: Vec<_> = document
        .entries
        .iter()
        .filter(|entry| is_shared(&entry.path))
        .cloned()
        .collect();
    let mut clients = Vec::new();
    for (role, section) in [(Role::Producer, "producers"), (Role::Consumer, "consumers")] {
        let mut sections = named(section);
        if role == Role::Producer && sections.is_empty() && may_send {
            sections.insert("default".into(), Vec::new());
        }
        let mut base = java(role, DIALECT, "", document, options);
        base.apply(&shared);
        for (name, own) in sections {
            let mut client = Client {
                prefix: format!("kafka.{section}.{name}."),
                name,
                ..base.clone()
            };
            client.apply(&own);
            clients.push(client);
        }
    }
    for (name, own) in named("streams") {
        clients.extend(streams::clients(
            document,
            &[&shared[..], &own].concat(),
            &format!("kafka.streams.{name}."),
            options,
        ));
    }
    let doubt = Some("Micronaut's annotations beat its files");
    clients
        .into_iter()
        .map(|client| Client { doubt, ..client })
        .collect()
}

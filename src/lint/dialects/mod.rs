//! Where each framework takes its clients' settings from. One file for each, and one line in [`DIALECTS`].

mod application;
mod broker;
mod cloud_stream;
mod code;
mod connect;
mod connect_support;
mod flink;
mod imports;
mod micronaut;
mod mirror_maker;
mod plain;
mod quarkus;
mod rest_proxy;
mod sections;
mod spring;
mod streams;
mod strimzi;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

pub use application::MOST_PROFILES;
pub use connect::OFF_BY_DEFAULT as CONNECT_DEFAULT;

use self::code::Code;
use super::Options;
use super::client::{Client, Role};
use super::code::Program;
use super::document::Document;
use super::libraries::JAVA;
use super::project::Project;
use super::server::Server;

/// Each takes the documents that it recognises, so the most particular come first.
const DIALECTS: &[fn(&mut Reading<'_>)] = &[
    strimzi::read,
    mirror_maker::read,
    rest_proxy::read,
    connect::read,
    broker::read,
    flink::read,
    spring::read,
    quarkus::read,
    micronaut::read,
    code::read,
    streams::read,
    plain::read,
    sections::read,
];

pub struct Reading<'a> {
    options: &'a Options,
    code: Code<'a>,
    /// Those that no dialect has taken yet.
    documents: Vec<Document>,
    pub clients: Vec<Client>,
    pub servers: Vec<Server>,
    /// The files that gave something.
    pub understood: BTreeSet<Arc<Path>>,
    /// The profiles that the files define.
    pub profiles: BTreeSet<String>,
    /// What the verdicts do not speak for.
    pub gaps: Vec<String>,
    /// The projects whose files turn a producer off, which explains why none is seen.
    pub switched_off: Vec<Arc<Project>>,
}

pub fn read<'a>(
    documents: &'a [Document],
    program: &'a Program,
    options: &'a Options,
) -> Reading<'a> {
    let mut reading = Reading {
        options,
        code: Code::new(program, documents),
        documents: documents.to_vec(),
        clients: Vec::new(),
        servers: Vec::new(),
        understood: BTreeSet::new(),
        profiles: BTreeSet::new(),
        gaps: Vec::new(),
        switched_off: Vec::new(),
    };
    for dialect in DIALECTS {
        dialect(&mut reading);
    }
    // A producer that a framework merely offers counts once somebody has tried to configure it.
    reading.clients.retain(|client| {
        client.is_evident
            || !client.ignored.is_empty()
            || client
                .settings
                .values()
                .any(|setting| setting.entry().is_some())
    });
    reading.gaps.extend(reading.code.reach.take().gaps);
    reading
}

impl Reading<'_> {
    /// Takes the documents that are marked as `dialect`, or that `recognises` accepts.
    fn take(&mut self, dialect: &str, recognises: impl Fn(&Document) -> bool) -> Vec<Document> {
        let is_taken = |document: &mut Document| {
            document
                .dialect
                .map_or_else(|| recognises(document), |marked| marked == dialect)
        };
        let taken: Vec<_> = self.documents.extract_if(.., is_taken).collect();
        self.understood
            .extend(taken.iter().map(|document| document.file.clone()));
        taken
    }
}

/// A Java client with no settings yet.
fn java(
    role: Role,
    dialect: &'static str,
    name: &str,
    document: &Document,
    options: &Options,
) -> Client {
    Client::new(role, dialect, name, &document.entries[0], &JAVA).released(document, options)
}

/// The variables of a container image that start with one of `prefixes`, as the keys they stand for.
fn from_image(document: &Document, prefixes: &[&str]) -> Document {
    let key = |path: &str| {
        prefixes
            .iter()
            .find_map(|prefix| path.strip_prefix(prefix))
            .map(str::to_owned)
    };
    let entries = document.entries.iter().filter(|entry| entry.is_variable);
    let entries = entries
        .filter_map(|entry| Some(entry.at(&key(&entry.path)?)))
        .collect();
    document
        .part(&document.name, entries)
        .unwrap_or_else(|| document.clone())
}

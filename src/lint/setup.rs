//! Everything that the input shows, judged: what the rules look at.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use hashbrown::HashMap;

use super::client::{Client, Role};
use super::document::Document;
use super::input::Input;
use super::rules::no_kafka_client;
use super::server::Server;
use super::setting::Setting;
use super::verdict::{self, Judgement, Verdict};
use super::version::{ANY, Version};
use super::{Options, dialects};
use crate::report::{Finding, NotCovered, Severity, words};

pub struct Judged {
    pub client: Client,
    pub judgement: Judgement,
    /// For a Java client: the judgement on 3.x if its version is only assumed, or on 4.x if it is older.
    pub on_other_major: Option<Judgement>,
}

pub struct Setup {
    pub clients: Vec<Judged>,
    pub servers: Vec<Server>,
    /// About the input itself.
    pub problems: Vec<Finding>,
    pub not_covered: Vec<NotCovered>,
    /// The first transactional producer of each file, and of all.
    transactional: HashMap<Option<PathBuf>, usize>,
}

impl Setup {
    pub fn new(input: Input, paths: &[PathBuf], options: &Options) -> Self {
        let Input {
            documents,
            logged,
            named,
            mut problems,
            mut not_covered,
            ..
        } = input;
        let [on_3, on_4] = [3, 4].map(|major| {
            let documents = &documents;
            LazyCell::new(move || judgements(documents.clone(), Version(major, ANY, ANY), options))
        });
        let reading = dialects::read(documents.clone(), options);
        let judged = |client: Client| {
            let other = if client.release.source.is_none() {
                Some(&on_3)
            } else {
                Some(&on_4).filter(|_| client.version().0 < 4)
            };
            let on_other_major = other
                .filter(|_| client.library.is_java())
                .and_then(|other| other.get(&identity(&client)).cloned());
            Judged {
                judgement: verdict::judge(&client),
                client,
                on_other_major,
            }
        };
        let clients: Vec<_> = reading
            .clients
            .into_iter()
            .chain(logged)
            .map(judged)
            .collect();
        let is_empty = clients.is_empty() && reading.servers.is_empty();
        let why = "it has no key that eos knows from a client, a framework, a broker or a topic";
        let unknown = named
            .iter()
            .filter(|file| is_empty || !reading.understood.contains(*file));
        problems.extend(unknown.map(|file| no_kafka_client::finding(file, why)));
        if is_empty && problems.is_empty() {
            problems.extend(
                paths
                    .iter()
                    .map(|path| no_kafka_client::finding(path, "no file in it configures one")),
            );
        }
        problems
            .iter_mut()
            .filter(|_| is_empty)
            .for_each(|problem| problem.severity = Severity::Error);
        not_covered.extend(
            reading
                .gaps
                .into_iter()
                .chain(profile_gaps(&reading.profiles, options))
                .map(NotCovered::new),
        );
        let mut transactional = HashMap::new();
        for (index, judged) in clients
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, judged)| judged.judgement.verdict == Verdict::Transactional)
        {
            transactional.extend([
                (None, index),
                (Some(judged.client.anchor.file.to_path_buf()), index),
            ]);
        }
        Self {
            clients,
            servers: reading.servers,
            problems,
            not_covered,
            transactional,
        }
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Judged> {
        self.clients
            .iter()
            .filter(move |judged| judged.client.role == role)
    }

    /// A transactional producer: among all the input, or only from the file of `beside`.
    pub fn transactional(&self, beside: Option<&Client>) -> Option<&Judged> {
        self.transactional
            .get(&beside.map(|client| client.anchor.file.to_path_buf()))
            .map(|index| &self.clients[*index])
    }

    /// A setting of the first broker, if the input has one.
    pub fn broker(&self, key: &str) -> Option<&Setting> {
        self.servers
            .iter()
            .find(|server| !server.is_topic)?
            .settings
            .get(key)
    }

    /// A server's own setting, or the one it inherits from the broker.
    pub fn inherited<'a>(&'a self, server: &'a Server, key: &str) -> Option<&'a Setting> {
        server.settings.get(key).or_else(|| self.broker(key))
    }
}

type Identity = (Role, String, Option<String>, PathBuf, usize);

fn identity(client: &Client) -> Identity {
    (
        client.role,
        client.name.clone(),
        client.profile.clone(),
        client.anchor.file.to_path_buf(),
        client.anchor.line,
    )
}

/// Frameworks' defaults follow the version too, so the files are read anew.
fn judgements(
    documents: Vec<Document>,
    version: Version,
    options: &Options,
) -> HashMap<Identity, Judgement> {
    let options = Options {
        version: Some(version),
        library: options.library.filter(|library| library.is_java()),
        ..options.clone()
    };
    dialects::read(documents, &options)
        .clients
        .iter()
        .map(|client| (identity(client), verdict::judge(client)))
        .collect()
}

fn profile_gaps(defined: &BTreeSet<String>, options: &Options) -> Vec<String> {
    let known = if defined.is_empty() {
        "none".into()
    } else {
        words::list(defined, 8)
    };
    let unknown = options
        .profiles
        .iter()
        .filter(|asked| !defined.iter().any(|name| name.eq_ignore_ascii_case(asked)));
    let mut gaps: Vec<_> = unknown
        .map(|name| format!("Profile {name} is in none of these files; they define {known}"))
        .collect();
    if options.profiles.is_empty() && defined.len() > dialects::MOST_PROFILES {
        gaps.push(format!(
            "Only {} profiles of an application are judged; pass --profile",
            dialects::MOST_PROFILES
        ));
    }
    gaps
}

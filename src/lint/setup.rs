//! Everything that the input shows, judged: what the rules look at.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashMap;

use super::allowances::Allowances;
use super::client::{Client, Role};
use super::code::Program;
use super::document::{Document, Syntax};
use super::input::Input;
use super::key::IDEMPOTENCE;
use super::rules::no_kafka_client;
use super::server::Server;
use super::setting::Setting;
use super::verdict::{self, Judgement, Verdict};
use super::version::{ANY, Version};
use super::{Options, dialects, unseen};
use crate::report::{Finding, Severity, words};

/// How many profiles a message lists.
const PROFILES_SHOWN: usize = 8;

pub struct Judged {
    pub client: Client,
    pub judgement: Judgement,
    /// For a Java client: the judgement on 3.x if its version is only assumed, or on 4.x if it is older.
    pub on_other_major: Option<Judgement>,
}

pub struct Setup {
    pub clients: Vec<Judged>,
    pub servers: Vec<Server>,
    /// Findings about the input itself.
    pub problems: Vec<Finding>,
    pub gaps: Vec<String>,
    pub allowances: Allowances,
    /// Where in `clients` the first transactional producer of each file is.
    transactional: HashMap<Arc<Path>, usize>,
}

/// What finds a client again when the input is read for another version.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    role: Role,
    name: String,
    profile: Option<String>,
    file: Arc<Path>,
    line: usize,
    /// Code can build several producers at one line, each with its own settings.
    written: Vec<Setting>,
}

impl Setup {
    pub fn new(input: Input, paths: &[PathBuf], options: &Options) -> Self {
        let program = Program::new(input.sources, input.resources);
        let documents = input.documents;
        let reading = dialects::read(&documents, &program, options);
        // Most documents hold no client, and need no second reading.
        let used = LazyCell::new(|| {
            let is_used = |document: &&Document| {
                reading.understood.contains(&document.file)
                    || document.syntax == Syntax::Variables
                    || document.name.starts_with("application")
            };
            Vec::from_iter(documents.iter().filter(is_used).cloned())
        });
        let on_3 = LazyCell::new(|| judgements(&used, &program, 3, options));
        let on_4 = LazyCell::new(|| judgements(&used, &program, 4, options));
        let judge = |mut client: Client| {
            let relies_on_default = client.role == Role::Producer
                && !client.settings.contains_key(IDEMPOTENCE)
                && client.doubt.is_none();
            if relies_on_default
                && client.library.is_java()
                && client.project.is_some()
                && client.release.source.is_none()
                && verdict::judge(&client).verdict == Verdict::Idempotent
            {
                client.doubt = Some(
                    "eos found no client version in the build, and the default was off before 3.0.1",
                );
            }
            let other_major = match client.release.source {
                _ if !client.library.is_java() || client.role == Role::Consumer => None,
                None => Some(&*on_3),
                Some(_) if client.version().0 < 4 => Some(&*on_4),
                Some(_) => None,
            };
            Judged {
                judgement: verdict::judge(&client),
                on_other_major: other_major
                    .and_then(|judgements| judgements.get(&Identity::of(&client)).cloned()),
                client,
            }
        };
        let clients: Vec<_> = reading
            .clients
            .into_iter()
            .chain(input.logged)
            .map(judge)
            .collect();

        let seen: Vec<_> = clients.iter().map(|judged| &judged.client).collect();
        let mut manifests = input.manifests;
        manifests.retain(|manifest| {
            !reading
                .switched_off
                .iter()
                .any(|project| Arc::ptr_eq(project, &manifest.project))
        });
        let unseen = unseen::findings(&manifests, &input.unread, &program, &seen);
        let is_empty = clients.is_empty()
            && reading.servers.is_empty()
            && reading.switched_off.is_empty()
            && unseen.is_empty()
            && !program.files().any(|(_, file)| file.consumes);
        let mut problems = input.problems;
        for file in input
            .named
            .iter()
            .filter(|file| is_empty || !reading.understood.contains(*file))
        {
            problems.push(no_kafka_client::finding(
                file,
                "it has no key that eos knows from a client, a framework, a broker or a topic",
            ));
        }
        if is_empty {
            if problems.is_empty() {
                problems.extend(paths.iter().map(|path| {
                    no_kafka_client::finding(path, "nothing in it builds or configures one")
                }));
            }
            for problem in &mut problems {
                problem.severity = Severity::Error;
            }
        }
        problems.extend(unseen);

        let mut gaps = input.gaps;
        gaps.extend(reading.gaps);
        gaps.extend(profile_gaps(&reading.profiles, options));
        gaps.extend(unseen::gaps(&program));
        gaps.extend(input.allowances.mistakes());

        let mut transactional = HashMap::new();
        for (index, judged) in clients.iter().enumerate() {
            if judged.judgement.verdict == Verdict::Transactional {
                transactional
                    .entry(judged.client.anchor.file.clone())
                    .or_insert(index);
            }
        }
        let allowances = Allowances {
            everywhere: options.allowed.clone(),
            ..input.allowances
        };
        Self {
            clients,
            servers: reading.servers,
            problems,
            gaps,
            allowances,
            transactional,
        }
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Judged> {
        self.clients
            .iter()
            .filter(move |judged| judged.client.role == role)
    }

    /// A transactional producer in the same file as `client`.
    pub fn transactional_beside(&self, client: &Client) -> Option<&Judged> {
        Some(&self.clients[*self.transactional.get(&client.anchor.file)?])
    }

    pub fn first_transactional(&self) -> Option<&Judged> {
        Some(&self.clients[*self.transactional.values().min()?])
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

impl Identity {
    fn of(client: &Client) -> Self {
        let written = client
            .settings
            .values()
            .filter(|setting| client.is_in_code && setting.entry().is_some());
        Self {
            role: client.role,
            name: client.name.clone(),
            profile: client.profile.clone(),
            file: client.anchor.file.clone(),
            line: client.anchor.line,
            written: written.cloned().collect(),
        }
    }
}

/// Frameworks' defaults follow the version too, so the input is read anew.
fn judgements(
    documents: &[Document],
    program: &Program,
    major: u16,
    options: &Options,
) -> HashMap<Identity, Judgement> {
    let options = Options {
        version: Some(Version(major, ANY, ANY)),
        library: options.library.filter(|library| library.is_java()),
        ..options.clone()
    };
    let reading = dialects::read(documents, program, &options);
    reading
        .clients
        .iter()
        .map(|client| (Identity::of(client), verdict::judge(client)))
        .collect()
}

fn profile_gaps(defined: &BTreeSet<String>, options: &Options) -> Vec<String> {
    let known = if defined.is_empty() {
        "none".into()
    } else {
        words::list(defined, PROFILES_SHOWN)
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

//! What frameworks share: files that layer into one application, and their profiles.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;

use super::Reading;
use super::code::Code;
use crate::lint::client::Client;
use crate::lint::code::SourceFile;
use crate::lint::document::{Document, Entry, Syntax};
use crate::lint::text;

/// How many profiles are judged when none is asked for.
pub const MOST_PROFILES: usize = 64;
/// What teams add to an application's name to name its ConfigMap.
const CONFIG_SUFFIXES: &[&str] = &["config", "configmap", "cm", "settings", "env", "properties"];

pub struct Application {
    pub documents: Vec<Document>,
}

/// Takes the documents that `recognises` accepts, with the `belongs` files and the variables that go with them.
pub fn take(
    reading: &mut Reading<'_>,
    dialect: &str,
    recognises: impl Fn(&Document) -> bool,
    belongs: impl Fn(&Document) -> bool,
) -> Vec<Application> {
    let is_file = |document: &Document| document.syntax != Syntax::Variables;
    separate_other_applications(&mut reading.documents, &recognises, &reading.code);
    let recognised = reading
        .documents
        .iter()
        .filter(|document| is_file(document) && recognises(document));
    let homes: BTreeSet<_> = recognised.map(|document| document.home.clone()).collect();
    let mut files = BTreeMap::<_, Vec<_>>::new();
    let is_member = |document: &Document| {
        homes.contains(&document.home) && (belongs(document) || recognises(document))
    };
    for document in reading.take(dialect, |document| is_file(document) && is_member(document)) {
        files
            .entry(document.home.clone())
            .or_default()
            .push(document);
    }
    let mut applications = Vec::new();
    for documents in files.into_values() {
        let application = Application { documents };
        let home = &application.documents[0].home;
        let name = application.name();
        let wanted = application.placeholders();
        // Variables are this application's by name, or if it would read them and no other is nearer.
        let runs_in = |variables: &Document| {
            let is_read = || {
                variables.entries.iter().any(|entry| {
                    wanted.contains(&*entry.key) || entry.path.ends_with("profiles.active")
                })
            };
            let is_near = homes.len() == 1 || variables.home == *home;
            let owner = match variables.name.rsplit_once('-') {
                Some((owner, suffix)) if CONFIG_SUFFIXES.contains(&suffix) => owner,
                _ => &variables.name,
            };
            let is_named_after_it = [owner, &variables.name]
                .iter()
                .any(|owner| home.ends_with(owner) || name == *owner);
            is_named_after_it || (is_near && (is_read() || recognises(variables)))
        };
        let environments =
            reading.take(dialect, |document| !is_file(document) && runs_in(document));
        applications.extend(application.in_each(environments));
    }
    let others = reading.take(dialect, &recognises);
    applications.extend(others.into_iter().map(|document| Application {
        documents: vec![document],
    }));
    applications
}

/// Gives a home of its own to each file that its module's application would not load, such as those that a config
/// server hands out. `billing-prod.yml` beside `billing.yml` becomes a profile of that application. A file that
/// `spring.config.name` names becomes the module's own.
fn separate_other_applications(
    documents: &mut [Document],
    recognises: impl Fn(&Document) -> bool,
    code: &Code<'_>,
) {
    let is_foreign = |document: &Document| {
        !document.is_named
            && document.syntax != Syntax::Variables
            && document.dialect.is_none()
            && document.file.ends_with(&document.name)
            && !is_application_file(document)
    };
    for document in documents
        .iter_mut()
        .filter(|document| is_foreign(document) && document.has_prefix("spring."))
    {
        let quoted = format!("{}\"", document.stem());
        let renames = |file: &SourceFile| {
            file.is_boot_application
                && file.text().contains("spring.config.name")
                && file.text().contains(&quoted)
        };
        if code
            .files_of(document.project.as_deref())
            .iter()
            .any(|(_, file)| renames(file))
        {
            document.name = "application.yml".into();
        }
    }
    let is_imported = |document: &Document| {
        let sources = code.files_of(document.project.as_deref());
        sources.iter().any(|(_, file)| {
            file.has_word("PropertySource") && file.text().contains(&document.name)
        })
    };
    let is_of_framework =
        |document: &Document| recognises(document) || document.has_prefix("spring.");
    let separate: Vec<_> = (0..documents.len())
        .filter(|index| {
            let document = &documents[*index];
            is_foreign(document) && is_of_framework(document) && !is_imported(document)
        })
        .collect();
    let stems: BTreeSet<_> = separate
        .iter()
        .map(|index| documents[*index].file.with_extension(""))
        .collect();
    for index in separate {
        let document = &mut documents[index];
        let stem = document.stem().to_owned();
        let (application, name) = match stem.rsplit_once('-') {
            Some((base, profile)) if stems.contains(&document.file.with_file_name(base)) => {
                (base, format!("application-{profile}.yml"))
            }
            _ => (stem.as_str(), "application.yml".into()),
        };
        document.home = text::absolute(&document.file.with_file_name(application));
        document.name = name;
        // The module that holds the file is not the one that runs with it.
        if recognises(document) {
            document.project = None;
        }
    }
}

impl Application {
    /// Whether eos has the application's own files, and not only the variables of a container.
    pub fn has_files(&self) -> bool {
        self.documents[0].syntax != Syntax::Variables
    }

    fn placeholders(&self) -> BTreeSet<&str> {
        let entries = self.documents.iter().flat_map(|document| &document.entries);
        entries
            .flat_map(|entry| entry.value.split("${").skip(1))
            .filter_map(|rest| rest.split([':', '}']).next())
            .collect()
    }

    /// `.env` files add up; each container is a deployment of its own.
    fn in_each(mut self, environments: Vec<Document>) -> Vec<Self> {
        let (files, containers): (Vec<_>, Vec<_>) =
            environments.into_iter().partition(Document::is_env_file);
        self.documents.extend(files);
        let deployed = |container: Document| Self {
            documents: [&self.documents[..], &[container]].concat(),
        };
        if containers.is_empty() {
            vec![self]
        } else {
            containers.into_iter().map(deployed).collect()
        }
    }

    pub fn name(&self) -> &str {
        let mut entries = self.documents.iter().flat_map(|document| &document.entries);
        let stated = entries
            .find(|entry| entry.path.ends_with(".application.name") && !entry.value.contains('$'));
        let first = &self.documents[0];
        let container = (!self.has_files() && !first.is_env_file()).then_some(first.name.as_str());
        let folder = || first.home.file_name()?.to_str();
        container
            .or(stated.map(Entry::name))
            .or_else(folder)
            .unwrap_or("application")
    }

    /// The entries of the active documents, the strongest last. `rank` orders those of profiles.
    pub fn layered(
        &self,
        is_active: impl Fn(&&Document) -> bool,
        rank: impl Fn(&Document) -> Option<usize>,
    ) -> Vec<Entry> {
        let mut active: Vec<_> = self.documents.iter().filter(is_active).collect();
        active.sort_by_key(|document| {
            let is_in_config = document
                .file
                .parent()
                .is_some_and(|folder| folder.ends_with("config"));
            (
                document.syntax == Syntax::Variables,
                !document.name.starts_with("bootstrap"),
                rank(document),
                is_in_config,
                document.syntax,
            )
        });
        active
            .into_iter()
            .flat_map(|document| document.entries.iter().cloned())
            .collect()
    }
}

/// `prod` of `application-prod.yml`.
pub fn file_profile(document: &Document) -> Option<&str> {
    if document.syntax == Syntax::Variables {
        return None;
    }
    ["application-", "bootstrap-"]
        .iter()
        .find_map(|stem| document.stem().strip_prefix(stem))
}

pub fn is_application_file(document: &Document) -> bool {
    document.name.starts_with("application") || document.name.starts_with("bootstrap")
}

/// Judges the profiles that were asked for; or else `default`, and each of `profiles` that changes a client.
pub fn for_each_profile(
    reading: &mut Reading<'_>,
    profiles: BTreeSet<String>,
    default: Vec<String>,
    clients: impl Fn(&Reading<'_>, &[String]) -> Vec<Client>,
) {
    let asked = &reading.options.profiles;
    let mut selections = vec![if asked.is_empty() {
        default
    } else {
        asked.clone()
    }];
    if asked.is_empty() {
        selections.extend(
            profiles
                .iter()
                .take(MOST_PROFILES)
                .map(|profile| vec![profile.clone()]),
        );
    }
    let mut seen = HashMap::<_, Vec<usize>>::new();
    for active in selections {
        for client in clients(reading, &active) {
            let site = client.is_in_code.then(|| client.anchor.clone());
            let variants = seen
                .entry((client.role, client.name.clone(), site))
                .or_default();
            if variants
                .iter()
                .all(|index| !reading.clients[*index].behaves_as(&client))
            {
                variants.push(reading.clients.len());
                reading.clients.push(Client {
                    profile: (!active.is_empty()).then(|| active.join(",")),
                    is_deployed: true,
                    ..client
                });
            }
        }
    }
    reading.profiles.extend(profiles);
}

pub fn names(list: &str) -> Vec<String> {
    list.split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect()
}

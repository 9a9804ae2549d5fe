//! What frameworks share: files that layer into one application, profiles, relaxed names and placeholders.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;

use super::Reading;
use crate::lint::client::Client;
use crate::lint::document::{BOM, Document, Entry, Syntax};
use crate::lint::key;

/// How many profiles are judged when none is asked for.
pub const MOST_PROFILES: usize = 64;
/// Placeholders in one value, however nested.
const MOST_LOOKUPS: usize = 32;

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
        let (home, name, wanted) = (
            &application.documents[0].home,
            application.name(),
            application.placeholders(),
        );
        // Variables are this application's by name, or if it would read them and no other is nearer.
        let runs_in = |variables: &Document| {
            let is_read = || {
                variables.entries.iter().any(|entry| {
                    wanted.contains(&*entry.key) || entry.path.ends_with("profiles.active")
                })
            };
            let is_near = homes.len() == 1 || variables.home == *home;
            home.ends_with(&variables.name)
                || name == variables.name
                || (is_near && (is_read() || recognises(variables)))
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

impl Application {
    fn placeholders(&self) -> BTreeSet<&str> {
        let entries = self.documents.iter().flat_map(|document| &document.entries);
        entries
            .flat_map(|entry| entry.value.split("${").skip(1))
            .filter_map(|rest| rest.split([':', '}']).next())
            .collect()
    }

    /// `.env` files add up; each container is a deployment of its own.
    fn in_each(mut self, environments: Vec<Document>) -> Vec<Self> {
        let (files, containers): (Vec<_>, Vec<_>) = environments
            .into_iter()
            .partition(|document| document.file.ends_with(&document.name));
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
        let is_container = |document: &&Document| {
            document.syntax == Syntax::Variables && !document.file.ends_with(&document.name)
        };
        let container = self
            .documents
            .iter()
            .find(is_container)
            .map(|document| document.name.as_str());
        let mut entries = self.documents.iter().flat_map(|document| &document.entries);
        let stated = entries
            .find(|entry| entry.path.ends_with(".application.name") && !entry.value.contains('$'));
        let folder = || self.documents[0].home.file_name()?.to_str();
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
    ["application-", "bootstrap-"]
        .iter()
        .find_map(|stem| document.stem().strip_prefix(stem))
        .filter(|_| document.syntax != Syntax::Variables)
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
            let variants = seen.entry((client.role, client.name.clone())).or_default();
            if variants
                .iter()
                .all(|index| !reading.clients[*index].behaves_as(&client))
            {
                variants.push(reading.clients.len());
                reading.clients.push(Client {
                    profile: (!active.is_empty()).then(|| active.join(",")),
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

/// What follows `name` in the entry's path, matched as Spring does: whatever the letter case, dashes and underscores.
pub fn after<'a>(entry: &'a Entry, name: &str) -> Option<&'a str> {
    let mut rest = entry.path.trim_start_matches(BOM);
    for wanted in name.chars() {
        rest = rest.trim_start_matches(['-', '_']);
        rest = match wanted {
            '-' if entry.is_variable => rest.strip_prefix('.').unwrap_or(rest),
            '-' | '_' => rest,
            _ => rest.strip_prefix(|c: char| c.eq_ignore_ascii_case(&wanted))?,
        };
    }
    rest.strip_prefix('.').or(rest.is_empty().then_some(""))
}

/// The entries below `name`, without it.
pub fn below(entries: &[Entry], name: &str) -> Vec<Entry> {
    entries
        .iter()
        .filter_map(|entry| Some(entry.at(after(entry, name).filter(|rest| !rest.is_empty())?)))
        .collect()
}

/// The entry for `name` that wins.
pub fn find<'a>(entries: &'a [Entry], name: &str) -> Option<&'a Entry> {
    entries.iter().rfind(|entry| after(entry, name) == Some(""))
}

/// Replaces `${name}` and `${name:default}` where the entries allow it.
pub fn resolved(entries: &[Entry]) -> Vec<Entry> {
    let values: HashMap<_, _> = entries
        .iter()
        .map(|entry| (key::fold(&entry.path), entry.value.as_str()))
        .collect();
    let resolve = |entry: &Entry| {
        substitute(&entry.value, &values, &mut MOST_LOOKUPS.clone())
            .map(|value| entry.with_value(value))
    };
    entries
        .iter()
        .map(|entry| resolve(entry).unwrap_or_else(|| entry.clone()))
        .collect()
}

fn substitute(text: &str, values: &HashMap<String, &str>, lookups: &mut usize) -> Option<String> {
    // No delivery setting is this long, and copying long values could fill the memory.
    if text.len() > 1000 {
        return None;
    }
    let Some((before, rest)) = text.split_once("${") else {
        return Some(text.into());
    };
    *lookups = lookups.checked_sub(1)?;
    let mut depth = 1;
    let (inside, after) = rest.split_once(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })?;
    let (name, default) = inside
        .split_once(':')
        .map_or((inside, None), |(name, default)| (name, Some(default)));
    let value = substitute(
        values.get(&key::fold(name)).copied().or(default)?,
        values,
        lookups,
    )?;
    Some(format!(
        "{before}{value}{}",
        substitute(after, values, lookups)?
    ))
    .filter(|value| value.len() <= 1000)
}

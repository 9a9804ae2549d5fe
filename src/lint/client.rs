//! A producer or consumer, as its files configure it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::document::{BOM, Document, Entry, SWALLOWED, is_placeholder};
use super::libraries::Library;
use super::project::Project;
use super::setting::Setting;
use super::verdict::Judgement;
use super::version::{Release, Version};
use super::{Options, key};
use crate::report::{Finding, Severity};

/// How many ignored keys of one client are kept. A file with more is no client's config.
const MOST_IGNORED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Producer,
    Consumer,
}

impl Role {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Producer => key::PRODUCER,
            Self::Consumer => key::CONSUMER,
        }
    }
}

/// A delivery key that cannot reach the client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ignored {
    pub entry: Entry,
    pub meant: &'static str,
    pub why: &'static str,
    /// Where no other spelling would work.
    pub fix: Option<&'static str>,
}

#[derive(Clone)]
pub struct Client {
    pub role: Role,
    pub name: String,
    pub dialect: &'static str,
    pub library: &'static Library,
    pub release: Release,
    pub profile: Option<String>,
    /// The line that shows the client to exist.
    pub anchor: Entry,
    /// What goes before a Kafka key in this dialect for it to reach the client.
    pub prefix: String,
    /// What the client is given. Defaults are the library's.
    pub settings: BTreeMap<&'static str, Setting>,
    pub ignored: Vec<Ignored>,
    /// The first key that the library has never heard of, if it minds.
    pub unknown: Option<Entry>,
    /// A verdict that the framework or a log reaches without asking the library.
    pub ruling: Option<Judgement>,
    /// Why the framework leaves idempotence off, if it does.
    pub off_by_default: Option<&'static str>,
    /// A prerequisite that a request for exactly-once lacks, though the client starts.
    pub missing: Option<Missing>,
    /// False if the framework offers this client, and nothing shows that it is used.
    pub is_evident: bool,
    /// Why findings about it are only suspected.
    pub doubt: Option<&'static str>,
    /// Whether eos only guesses that these keys are meant for a client. Its findings are then never errors.
    pub is_guess: bool,
    /// Whether `anchor` is the line of source code that builds it.
    pub is_in_code: bool,
    /// Whether it is a framework's client, which several profiles and deployments in `home` may each configure.
    pub is_deployed: bool,
    pub home: PathBuf,
    pub project: Option<Arc<Project>>,
}

#[derive(Clone)]
pub struct Missing {
    pub request: Entry,
    pub what: String,
    pub fix: String,
}

impl Client {
    pub fn new(
        role: Role,
        dialect: &'static str,
        name: &str,
        anchor: &Entry,
        library: &'static Library,
    ) -> Self {
        Self {
            role,
            name: name.into(),
            dialect,
            library,
            release: Release {
                version: library.current,
                source: None,
            },
            profile: None,
            anchor: anchor.clone(),
            prefix: String::new(),
            settings: BTreeMap::new(),
            ignored: Vec::new(),
            unknown: None,
            ruling: None,
            off_by_default: None,
            missing: None,
            is_evident: true,
            doubt: library.doubt,
            is_guess: false,
            is_in_code: false,
            is_deployed: false,
            home: PathBuf::new(),
            project: None,
        }
    }

    /// Takes the version from the command line, or else from what surrounds `document`.
    pub fn released(mut self, document: &Document, options: &Options) -> Self {
        let is_meant = options
            .library
            .is_none_or(|library| library.name == self.library.name);
        let release = match (options.version, &document.release) {
            (Some(version), _) if is_meant => Some(Release::stated(version, "--client-version")),
            (_, Some(release)) if self.library.is_java() => Some(release.clone()),
            _ => document
                .project
                .as_ref()
                .and_then(|project| project.release(self.library)),
        };
        self.release = release.unwrap_or(self.release);
        self.home.clone_from(&document.home);
        self.project.clone_from(&document.project);
        if self.library.is_java() {
            self.release.version = self.release.version.apache();
        }
        self
    }

    pub fn version(&self) -> Version {
        self.release.version
    }

    /// Hands entries to the client, each under its path. Later ones win.
    pub fn apply(&mut self, entries: &[Entry]) {
        for entry in entries {
            // A library that checks each option as it comes never sees a later one mend an earlier one.
            if self.library.knows.is_some() && (self.library.refuse)(self).is_some() {
                return;
            } else if let Some(key) = (self.library.key)(&entry.path, self.role) {
                self.set(key, entry);
            } else if self.role == Role::Producer && self.library.opts_out(&entry.path) {
                let opposite = if is_placeholder(&entry.value) {
                    entry.value.clone()
                } else {
                    (!entry.is("true")).to_string()
                };
                self.set(key::IDEMPOTENCE, &entry.with_value(opposite));
            } else if let Some(knows) = self.library.knows {
                self.unknown = (!knows(&entry.path)).then(|| entry.clone());
            } else {
                self.stray(entry, "the client has no key of this name");
            }
        }
    }

    pub fn set(&mut self, key: &'static str, entry: &Entry) {
        self.settings.insert(key, Setting::written(key, entry));
    }

    pub fn preset(&mut self, framework: &'static str, settings: &[(&'static str, &str)]) {
        for &(key, value) in settings {
            self.settings
                .insert(key, Setting::preset(key, value, framework));
        }
    }

    /// Notes an entry that does not reach the client, if it looks like a delivery key.
    pub fn stray(&mut self, entry: &Entry, why: &'static str) {
        let keys: &[_] = match self.role {
            Role::Producer => key::PRODUCER,
            Role::Consumer => &[key::AUTO_COMMIT, key::ISOLATION, key::OFFSET_RESET],
        };
        let Some(meant) = key::meant(&entry.path, keys) else {
            return;
        };
        if entry.path.starts_with(BOM) {
            let why =
                "the file starts with a byte order mark, which Java takes as part of the first key";
            self.ignore(
                entry,
                meant,
                why,
                Some("Save the file as UTF-8 without a byte order mark."),
            );
        } else if entry.path.starts_with(SWALLOWED) {
            let why = "the line above ends in a backslash, so this one is part of its value";
            self.ignore(entry, meant, why, Some("Remove the backslash."));
        } else {
            self.ignore(entry, meant, why, None);
        }
    }

    pub fn ignore(
        &mut self,
        entry: &Entry,
        meant: &'static str,
        why: &'static str,
        fix: Option<&'static str>,
    ) {
        if self.ignored.len() < MOST_IGNORED
            && self
                .ignored
                .iter()
                .all(|known| known.entry.key != entry.key)
        {
            self.ignored.push(Ignored {
                entry: entry.clone(),
                meant,
                why,
                fix,
            });
        }
    }

    /// Drops what the user wrote for a key that the framework keeps to itself.
    pub fn discard(&mut self, key: &'static str, why: &'static str) {
        if let Some(entry) = self.settings.remove(key).as_ref().and_then(Setting::entry) {
            self.ignore(entry, key, why, Some("Remove the key."));
        }
    }

    /// The effective setting.
    pub fn get(&self, key: &'static str) -> Option<Setting> {
        let default =
            || (self.library.default)(key, self).map(|value| Setting::default(key, value));
        self.settings.get(key).cloned().or_else(default)
    }

    pub fn number(&self, key: &'static str) -> Option<i64> {
        self.get(key)?.number()
    }

    /// How to write `key` so that it reaches this client.
    pub fn spell(&self, key: &'static str) -> String {
        let written = self.settings.get(key).and_then(Setting::entry);
        written.map_or_else(|| self.spell_anew(key), |entry| entry.key.to_string())
    }

    pub fn spell_anew(&self, key: &'static str) -> String {
        let spelled = format!("{}{}", self.prefix, self.library.spell(key));
        if self.anchor.is_variable {
            spelled.to_uppercase().replace('-', "").replace('.', "_")
        } else {
            spelled
        }
    }

    /// Gives a finding this client's certainty and identity, and the client's own line.
    pub fn own(&self, mut finding: Finding) -> Finding {
        let anchor = self.anchor.place(&self.label());
        if finding
            .evidence
            .iter()
            .all(|evidence| evidence.file.is_none())
        {
            finding.evidence.insert(0, anchor);
        } else if self.is_in_code
            && finding
                .evidence
                .iter()
                .all(|evidence| (&evidence.file, evidence.line) != (&anchor.file, anchor.line))
        {
            finding.evidence.push(anchor);
        }
        if self.is_guess {
            finding.severity = finding.severity.min(Severity::Warning);
        }
        let subject = format!("{} {}", self.label(), finding.subject);
        finding
            .about(subject.trim_end())
            .suspected_if(self.doubt.is_some())
    }

    /// Whether the two differ in nothing but their names and places.
    pub fn behaves_as(&self, other: &Self) -> bool {
        let verdict = |client: &Self| client.ruling.as_ref().map(|ruling| ruling.verdict);
        (&self.settings, &self.ignored, verdict(self))
            == (&other.settings, &other.ignored, verdict(other))
    }

    pub fn label(&self) -> String {
        let profile = self
            .profile
            .as_ref()
            .map(|profile| format!(" (profile {profile})"))
            .unwrap_or_default();
        let role = self.role.name();
        if self.name == role {
            format!("the {role}{profile}")
        } else {
            format!("{role} {}{profile}", self.name)
        }
    }
}

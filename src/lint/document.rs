//! A config file as a flat list of keys, whatever its syntax.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::project::Project;
use super::secret;
use super::version::Release;
use crate::report::{Evidence, Excerpt};

pub const BOM: char = '\u{feff}';
/// Starts the path of a line that a backslash joined to the one above.
pub const SWALLOWED: char = '\\';
/// Follows a number that Java code passes where the client wants a string.
pub const NOT_A_STRING: &str = " (a number)";
/// The placeholder for a transactional id that code may or may not set.
pub const MAYBE_UNSET: &str = "${maybe-unset}";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// As the file spells it, with YAML levels joined by dots.
    pub key: Arc<str>,
    /// What is left of the key to match: dialects strip their prefixes from it.
    pub path: String,
    pub value: String,
    pub file: Arc<Path>,
    pub line: usize,
    /// The line, rebuilt from this key and value alone, so that a neighbour's secret cannot show.
    pub source: Arc<str>,
    pub is_variable: bool,
}

impl Entry {
    /// `lead` is the line up to the value.
    pub fn new(key: &str, value: &str, lead: &str, file: &Arc<Path>, line: usize) -> Self {
        let value = if secret::is_secret(key.rsplit('.').next().unwrap_or(key)) {
            secret::HIDDEN
        } else {
            value
        };
        Self {
            key: key.trim_start_matches(BOM).into(),
            path: key.into(),
            value: value.into(),
            file: file.clone(),
            line,
            source: format!(
                "{}{}",
                lead.trim_start_matches(BOM),
                secret::first_word(value)
            )
            .into(),
            is_variable: false,
        }
    }

    /// The same value as the environment variable `name`: `A_B` has the path `a.b`.
    pub fn variable(&self, name: &str) -> Self {
        let value = if secret::is_secret(name) {
            secret::HIDDEN
        } else {
            &self.value
        };
        let path = name.to_lowercase().replace('_', ".");
        Self {
            key: name.into(),
            path,
            value: value.into(),
            is_variable: true,
            ..self.clone()
        }
    }

    pub fn at(&self, path: &str) -> Self {
        Self {
            path: path.into(),
            ..self.clone()
        }
    }

    pub fn with_value(&self, value: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            ..self.clone()
        }
    }

    /// The value as the name of something, which reports show.
    pub fn name(&self) -> &str {
        self.value
            .split(|c: char| c.is_whitespace() || "=:;".contains(c))
            .next()
            .unwrap_or_default()
    }

    pub fn is(&self, value: &str) -> bool {
        self.value.trim().eq_ignore_ascii_case(value)
    }

    /// Points at the line without showing it, since it may hold anything.
    pub fn place(&self, text: &str) -> Evidence {
        Evidence::new(text).file(&self.file).line(self.line)
    }

    pub fn evidence(&self, label: &str) -> Evidence {
        let excerpt = Excerpt {
            source: self.source.to_string(),
            label: label.into(),
        };
        let text = format!("{}={}: {label}", self.key, secret::first_word(&self.value));
        Evidence {
            excerpt: Some(excerpt.into()),
            ..self.place(&text)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Syntax {
    Yaml,
    Properties,
    Variables,
}

/// One file, one document of a file, or one section of a deployment.
#[derive(Clone, Debug)]
pub struct Document {
    pub file: Arc<Path>,
    /// The file's name, or that of the service, resource or table.
    pub name: String,
    pub syntax: Syntax,
    /// Never empty.
    pub entries: Vec<Entry>,
    /// Documents with one home belong to one application.
    pub home: PathBuf,
    /// The Java client that a resource or an image comes with.
    pub release: Option<Release>,
    pub project: Option<Arc<Project>>,
    /// Whether the user named its file, so that it is surely meant for a client.
    pub is_named: bool,
    /// The dialect, where the surroundings leave no doubt.
    pub dialect: Option<&'static str>,
}

impl Document {
    pub fn new(file: &Arc<Path>, name: &str, syntax: Syntax, entries: Vec<Entry>) -> Self {
        Self {
            file: file.clone(),
            name: name.into(),
            syntax,
            entries,
            home: PathBuf::new(),
            release: None,
            project: None,
            is_named: false,
            dialect: None,
        }
    }

    /// A part of this document, unless it is empty.
    pub fn part(&self, name: &str, entries: Vec<Entry>) -> Option<Self> {
        if entries.is_empty() {
            return None;
        }
        Some(Self {
            file: self.file.clone(),
            name: name.into(),
            entries,
            home: self.home.clone(),
            release: self.release.clone(),
            project: self.project.clone(),
            ..*self
        })
    }

    /// Whether these are the variables of a whole file, and not of one container in it.
    pub fn is_env_file(&self) -> bool {
        self.syntax == Syntax::Variables && self.file.ends_with(&self.name)
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        last(&self.entries, path)
    }

    /// Whether any of these keys is there, even if a byte order mark spoils it.
    pub fn has_any(&self, paths: &[&str]) -> bool {
        self.entries
            .iter()
            .any(|entry| paths.contains(&entry.path.trim_start_matches(BOM)))
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.path.starts_with(prefix))
    }

    /// The name without its extension.
    pub fn stem(&self) -> &str {
        let is_file = self.file.ends_with(&self.name)
            || self.name.ends_with(".properties")
            || self.name.contains(".y");
        match self.name.rsplit_once('.') {
            Some((stem, _)) if is_file && !stem.is_empty() => stem,
            _ => &self.name,
        }
    }
}

/// The entry that wins.
pub fn last<'a>(entries: &'a [Entry], path: &str) -> Option<&'a Entry> {
    entries.iter().rfind(|entry| entry.path == path)
}

/// The entries whose path starts with `prefix`, without it.
pub fn under(entries: &[Entry], prefix: &str) -> Vec<Entry> {
    entries
        .iter()
        .filter_map(|entry| Some(entry.at(entry.path.strip_prefix(prefix)?)))
        .collect()
}

/// Sorts entries into sections; `split` parts a path into the section's name and the rest.
pub fn sections(
    entries: &[Entry],
    split: impl Fn(&str) -> Option<(&str, &str)>,
) -> BTreeMap<String, Vec<Entry>> {
    let mut sections = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        if let Some((name, rest)) = split(&entry.path) {
            sections
                .entry(name.to_owned())
                .or_default()
                .push(entry.at(rest));
        }
    }
    sections
}

/// Whether something other than this file supplies the value: a provider, a shell, a template or a build.
pub fn is_placeholder(value: &str) -> bool {
    let value = value.trim();
    let is_fenced =
        |fence: char| value.len() > 2 && value.starts_with(fence) && value.ends_with(fence);
    ["${", "{{", "$(", "#{", "<%"]
        .iter()
        .any(|opening| value.contains(opening))
        || value.starts_with('$')
        || is_fenced('@')
        || is_fenced('%')
}

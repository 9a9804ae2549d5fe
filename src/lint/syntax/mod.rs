//! Turns text into [`Document`]s. What the keys mean is for the dialects.

mod deployment;
mod describe;
mod hocon;
mod leniency;
mod properties;
mod sql;
mod variables;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use super::document::{BOM, Document, Entry, Syntax};
use crate::properties::lines;

/// Real configs stay far below this. A larger file that the user names is read as a log.
pub const LARGEST_CONFIG: usize = 4 << 20;
/// The keys of one file, which bounds the memory that it can take.
const MOST_ENTRIES: usize = 100_000;

#[derive(Debug)]
pub struct SyntaxError {
    pub line: usize,
    /// Never quotes the file.
    pub message: String,
}

/// The entries of each document of a file.
type Parsed = Result<Vec<Vec<Entry>>, SyntaxError>;

/// Reads a file, and whatever files and environments it holds.
pub fn parse(file: &Arc<Path>, text: &str) -> Result<Vec<Document>, SyntaxError> {
    let refusal = |message: String| Err(SyntaxError { line: 1, message });
    if text.len() > LARGEST_CONFIG {
        return refusal(format!("it is larger than {} MiB", LARGEST_CONFIG >> 20));
    } else if text.contains('\0') {
        return refusal("it is UTF-16 or binary, and eos reads configs as UTF-8".into());
    }
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let documents = documents(file, &name, text)?
        .into_iter()
        .map(deployment::unpack);
    let mut documents: Vec<_> = documents
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten()
        .collect();
    for document in documents
        .iter_mut()
        .filter(|document| document.syntax == Syntax::Variables)
    {
        variables::expand(&mut document.entries);
    }
    Ok(documents)
}

/// The keys of a file that code loads. The sections of an INI or TOML file become prefixes.
pub fn load(file: &Arc<Path>) -> Option<Vec<Entry>> {
    let text = super::text::read(file, LARGEST_CONFIG)
        .ok()
        .filter(|text| text.len() <= LARGEST_CONFIG)?;
    let name = file.file_name()?.to_string_lossy();
    let is_section = |line: &str| line.starts_with('[') && line.ends_with(']');
    if name.ends_with(".json")
        || !lines(&text).map(str::trim).any(is_section) && !name.ends_with(".toml")
    {
        return Some(
            documents(file, &name, &text)
                .ok()?
                .into_iter()
                .next()?
                .entries,
        );
    }
    let mut prefix = String::new();
    let mut entries = Vec::new();
    for entry in properties::parse(file, &text).ok()?.concat() {
        if is_section(&entry.path) {
            prefix = format!("{}.", entry.path.trim_matches(['[', ']']));
        } else if !entry.path.starts_with(';') {
            let key = entry.path.trim_matches('"');
            // Python's ConfigParser puts the keys of an INI file into lower case.
            let key = if name.ends_with(".toml") {
                key.into()
            } else {
                key.to_lowercase()
            };
            let path = format!("{prefix}{key}");
            entries.push(
                entry
                    .at(&path)
                    .with_value(variables::unquoted(&entry.value)),
            );
        }
    }
    Some(entries)
}

fn documents(file: &Arc<Path>, name: &str, text: &str) -> Result<Vec<Document>, SyntaxError> {
    let lines = || {
        lines(text.trim_start_matches(BOM))
            .map(str::trim)
            .filter(|line| is_content(line))
    };
    let (syntax, parsed) = match name.to_lowercase().rsplit('.').next() {
        Some("yml" | "yaml" | "json") => (Syntax::Yaml, yaml::parse(file, text)),
        Some("sql") => (Syntax::Properties, sql::parse(file, text)),
        _ if lines().any(describe::is_topic) => (Syntax::Properties, describe::parse(file, text)),
        _ if lines().any(sql::is_table) => (Syntax::Properties, sql::parse(file, text)),
        _ if variables::is_mostly(lines()) => (Syntax::Variables, variables::parse(file, text)),
        Some("properties") => (Syntax::Properties, properties::parse(file, text)),
        _ if lines()
            .next()
            .is_some_and(|line| line.starts_with('{') || line == "[" || line.starts_with("[{"))
            || (lines().any(|line| line.ends_with(':') || line == "---")
                && !lines().next().is_some_and(|line| line.contains('='))) =>
        {
            (Syntax::Yaml, yaml::parse(file, text))
        }
        _ if lines().any(hocon::opens_block) => (Syntax::Yaml, hocon::parse(file, text)),
        _ => (Syntax::Properties, properties::parse(file, text)),
    };
    let whole = Document::new(file, name, syntax, Vec::new());
    Ok(parsed?
        .into_iter()
        .filter_map(|entries| whole.part(&whole.name, entries))
        .collect())
}

fn is_content(line: &str) -> bool {
    !line.is_empty() && !line.starts_with(['#', '!']) && !line.starts_with("//")
}

/// Collects the documents of a file, within [`MOST_ENTRIES`].
#[derive(Default)]
struct Collector {
    documents: Vec<Vec<Entry>>,
    current: Vec<Entry>,
    count: usize,
}

impl Collector {
    fn push(&mut self, entry: Entry) -> Result<(), SyntaxError> {
        self.count += 1;
        if self.count > MOST_ENTRIES {
            return Err(SyntaxError {
                line: entry.line,
                message: format!("it has more than {MOST_ENTRIES} keys"),
            });
        }
        self.current.push(entry);
        Ok(())
    }

    fn end_document(&mut self) {
        if !self.current.is_empty() {
            self.documents.push(std::mem::take(&mut self.current));
        }
    }

    fn finish(mut self) -> Parsed {
        self.end_document();
        Ok(self.documents)
    }
}

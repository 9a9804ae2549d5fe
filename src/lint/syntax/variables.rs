//! `.env` files, as a shell reads them.

use std::path::Path;
use std::sync::Arc;

use super::{Collector, MOST_ENTRIES, Parsed, lines, yaml};
use crate::lint::document::{BOM, Entry};

pub fn is_mostly<'a>(lines: impl Iterator<Item = &'a str>) -> bool {
    lines
        .filter(|line| line.contains('='))
        .map(|line| if assignment(line).is_some() { 1 } else { -1 })
        .sum::<i64>()
        > 0
}

pub fn parse(file: &Arc<Path>, text: &str) -> Parsed {
    let mut collector = Collector::default();
    for (number, line) in (1..).zip(lines(text.trim_start_matches(BOM))) {
        if let Some((name, value)) = assignment(line) {
            let entry = Entry::new(name, unquoted(value), &format!("{name}="), file, number);
            collector.push(variable(&entry, name))?;
        }
    }
    collector.finish()
}

/// A variable as the process sees it, taking the fallback of `${NAME:-fallback}`.
pub fn variable(entry: &Entry, name: &str) -> Entry {
    let fallback = entry
        .value
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}')?.split_once(":-"));
    fallback
        .map_or_else(|| entry.clone(), |(_, value)| entry.with_value(value))
        .variable(name)
}

/// Adds the settings inside `JAVA_OPTS` and `SPRING_APPLICATION_JSON`, which beat the other variables.
pub fn expand(entries: &mut Vec<Entry>) {
    let inside = |entry: &Entry| -> Vec<Entry> {
        let new = |key: &str, value: &str| {
            Entry::new(key, value, &format!("{key}="), &entry.file, entry.line)
        };
        if &*entry.key == "SPRING_APPLICATION_JSON" {
            yaml::parse(&entry.file, &entry.value)
                .unwrap_or_default()
                .concat()
                .iter()
                .map(|inner| new(&inner.key, &inner.value))
                .collect()
        } else if entry.key.starts_with("JAVA_") || entry.key.starts_with("JDK_") {
            entry
                .value
                .split_whitespace()
                .filter_map(|word| word.strip_prefix("-D")?.split_once('='))
                .map(|(key, value)| new(key, value))
                .collect()
        } else {
            Vec::new()
        }
    };
    entries.extend(
        entries
            .iter()
            .flat_map(inside)
            .take(MOST_ENTRIES)
            .collect::<Vec<_>>(),
    );
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (name, value) = ["export ", "ENV "]
        .iter()
        .find_map(|word| line.strip_prefix(word))
        .unwrap_or(line)
        .split_once('=')?;
    let name = name.trim();
    let is_name = name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
        && name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.contains('_');
    is_name.then_some((name, value.trim()))
}

pub fn unquoted(value: &str) -> &str {
    let quoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.split_once(quote));
    quoted
        .or_else(|| value.split_once(" #"))
        .map_or(value, |(value, _)| value.trim_end())
}

//! Property names and placeholders, as Spring and the frameworks like it read them.

use hashbrown::HashMap;

use super::document::{BOM, Entry};
use super::key;

/// Placeholders in one value, however nested. They can form a cycle.
const MOST_LOOKUPS: usize = 32;
/// No delivery setting is this long, and copying long values could fill the memory.
const LONGEST_VALUE: usize = 1000;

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
    if text.len() > LONGEST_VALUE {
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
    .filter(|value| value.len() <= LONGEST_VALUE)
}

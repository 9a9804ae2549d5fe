//! Takes one line of a log apart, whatever its layout.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use crate::lint::document::Entry;

/// A line that holds a clue.
pub struct Line<'a> {
    pub text: &'a str,
    /// Where the clue is.
    pub start: usize,
    pub thread: Option<&'a str>,
    pub file: &'a Arc<Path>,
    pub number: usize,
}

impl Line<'_> {
    pub fn message(&self) -> &str {
        &self.text[self.start..]
    }

    pub fn entry(&self, key: &str, value: &str, lead: &str) -> Entry {
        Entry::new(key, value, lead, self.file, self.number)
    }
}

/// Undoes what JSON and syslog do to line breaks, tabs and signs, even twice over.
pub fn unescaped(line: &str) -> Cow<'_, str> {
    const ESCAPES: [(&str, &str); 9] = [
        (r"\\", r"\"),
        (r"\n", "\n"),
        (r"\r", ""),
        (r"\t", "\t"),
        (r"\u0009", "\t"),
        (r"\u003d", "="),
        ("#012", "\n"),
        ("#011", "\t"),
        (super::NO_BREAK, " "),
    ];
    if !line.contains(['\\', '#', '\u{a0}']) {
        return line.into();
    }
    ESCAPES
        .iter()
        .fold(line.to_owned(), |line, (escape, plain)| {
            line.replace(escape, plain)
        })
        .into()
}

/// The container that wrote the line, where Compose or kubectl mixes several.
pub fn process(line: &str) -> Option<&str> {
    let compose = line.split_once('|').map(|(name, _)| name.trim_end());
    let kubectl = || line.strip_prefix("[pod/")?.split(']').next();
    let is_name = |name: &&str| {
        !name.contains([' ', '='])
            && name.contains(char::is_lowercase)
            && !name.starts_with(|c: char| c.is_ascii_digit() || "{[\t".contains(c))
    };
    compose.filter(is_name).or_else(kubectl)
}

/// The thread that wrote the message at `start`, if the layout names it.
pub fn thread(line: &str, start: usize) -> Option<&str> {
    let field = [
        "\"thread_name\":\"",
        "\"thread\":\"",
        "\"thread\":{\"name\":\"",
        "\"process.thread.name\":\"",
        "\"threadName\":\"",
    ];
    let in_json = field
        .iter()
        .find_map(|field| line.split_once(field)?.1.split('"').next());
    let bracketed = line[..start]
        .rsplit(['[', '('])
        .filter_map(|part| Some(part.split_once([']', ')'])?.0.trim()));
    let is_thread = |name: &&str| {
        let is_logger = ["Config", "Parser"]
            .iter()
            .any(|class| name.ends_with(class));
        !is_logger && !name.contains(['.', '=', ':']) && name.contains(char::is_lowercase)
    };
    in_json.or_else(|| bracketed.into_iter().find(is_thread))
}

/// Each `key = value` of a block in this line.
pub fn rows(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.match_indices(" = ").filter_map(|(at, sign)| {
        let key = line[..at]
            .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '.')
            .next()?;
        Some((key, word(&line[at + sign.len()..])))
    })
}

/// The word that `text` starts with, without the punctuation of a sentence or of JSON after it.
pub fn word(text: &str) -> &str {
    let end = text.find(|c: char| c.is_whitespace() || c.is_control() || "\",]\\".contains(c));
    text[..end.unwrap_or(text.len())].trim_end_matches(['.', ':'])
}

/// The word that follows `marker`.
pub fn after<'a>(line: &'a str, marker: &str) -> Option<&'a str> {
    line.split_once(marker).map(|(_, rest)| word(rest))
}

//! The `--key` syntax.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use regex::bytes::Regex;

use super::MAX_DEPTH;

const EXAMPLES: &str =
    "order_id, payload.after.id, items[0].sku, data[*].id, header:NAME, @key or re:PATTERN";
/// A field whose name holds one of these is written `["name"]`.
const PUNCTUATION: [char; 4] = ['.', ',', '[', ']'];
/// A name with more digits, such as `ORD-123`, is taken for data. `address2` and `sha256` are names.
const MAX_DIGITS_AT_END_OF_NAME: usize = 3;

/// Where a record's business key lies. Several parts form one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Value(Vec<Step>),
    Key(Vec<Step>),
    Header(String),
    Partition,
    Offset,
    Pattern(Pattern),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Field(String),
    Index(usize),
    /// Every item of a list.
    Each,
}

#[derive(Clone, Debug)]
pub(super) struct Pattern(pub Regex);

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Pattern {}

impl Selector {
    /// The canonical key for a value that someone typed, as [`Self::text`] shows it.
    pub fn literal(&self, typed: &str) -> Vec<u8> {
        typed.into()
    }

    /// Whether records with equal bytes can have different keys.
    pub fn has_place(&self) -> bool {
        self.parts.contains(&Part::Offset) || self.parts.contains(&Part::Partition)
    }

    /// Whether a record can have several keys.
    pub fn has_list(&self) -> bool {
        self.parts.iter().any(|part| part.list().is_some())
    }
}

impl Part {
    pub fn path(&self) -> &[Step] {
        match self {
            Self::Value(path) | Self::Key(path) => path,
            _ => &[],
        }
    }

    /// The innermost list whose items this part reads.
    fn list(&self) -> Option<Self> {
        let end = self.path().iter().rposition(|step| *step == Step::Each)?;
        let path = self.path()[..end].to_vec();
        Some(match self {
            Self::Key(_) => Self::Key(path),
            _ => Self::Value(path),
        })
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).map_err(|error| format!("{error}. A key looks like {EXAMPLES}"))
    }
}

fn parse(mut rest: &str) -> Result<Selector> {
    let mut parts = vec![part(&mut rest)?];
    while let Some(after) = rest.strip_prefix(',') {
        rest = after;
        parts.push(part(&mut rest)?);
    }
    let lists: Vec<_> = parts.iter().filter_map(Part::list).collect();
    ensure!(
        lists.windows(2).all(|pair| pair[0] == pair[1]),
        "the parts with [*] must go through the same list"
    );
    Ok(Selector { parts })
}

/// Reads up to the next comma between parts. A pattern takes all that is left.
fn part(rest: &mut &str) -> Result<Part> {
    if let Some(pattern) = rest.trim_start().strip_prefix("re:") {
        ensure!(!pattern.is_empty(), "the pattern is missing");
        *rest = "";
        return Ok(Part::Pattern(Pattern(Regex::new(pattern)?)));
    }
    *rest = rest.trim_start();
    if let Some(after) = rest.strip_prefix("header:") {
        *rest = after;
        return name(rest, &[',']).map(Part::Header);
    }
    // `$.id` and `.id` are how JSONPath and jq spell `id`.
    let root = if rest.starts_with(['.', '[']) {
        "$".to_owned()
    } else {
        name(rest, &PUNCTUATION)?
    };
    let mut path = Vec::new();
    while !rest.is_empty() && !rest.starts_with(',') {
        path.push(step(rest)?);
        *rest = rest.trim_start();
    }
    let part = match &*root {
        "@partition" | "@offset" if !path.is_empty() => bail!("{root} has no fields"),
        "@partition" => Part::Partition,
        "@offset" => Part::Offset,
        "@key" => Part::Key(path),
        "@value" | "$" => Part::Value(path),
        _ => Part::Value([vec![Step::Field(root)], path].concat()),
    };
    ensure!(
        part.path().len() < MAX_DEPTH,
        "the path has {MAX_DEPTH} steps or more"
    );
    Ok(part)
}

fn step(rest: &mut &str) -> Result<Step> {
    if let Some(after) = rest.strip_prefix('.') {
        *rest = after;
        return name(rest, &PUNCTUATION).map(Step::Field);
    }
    let Some(inside) = rest.strip_prefix('[') else {
        bail!("{rest:?} does not continue the path")
    };
    let mut quoted = serde_json::Deserializer::from_str(inside).into_iter();
    let step = if let Some(Ok(name)) = quoted.next() {
        *rest = &inside[quoted.byte_offset()..];
        Step::Field(name)
    } else {
        let end = inside.find(']').unwrap_or(inside.len());
        *rest = &inside[end..];
        match &inside[..end] {
            // `[]` is jq's spelling.
            "*" | "" => Step::Each,
            digits => {
                let index = digits.parse().ok();
                Step::Index(index.context("brackets hold a position, * or a quoted name")?)
            }
        }
    };
    *rest = rest.strip_prefix(']').context("a bracket is not closed")?;
    Ok(step)
}

fn name(rest: &mut &str, ends: &[char]) -> Result<String> {
    let (name, after) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
    *rest = after;
    ensure!(!name.trim().is_empty(), "a name is missing");
    Ok(name.trim().into())
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.parts.iter().map(Part::to_string).collect();
        f.write_str(&parts.join(","))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = match self {
            Self::Header(name) => format!("header:{name}"),
            Self::Pattern(pattern) => format!("re:{}", pattern.0),
            Self::Partition => "@partition".into(),
            Self::Offset => "@offset".into(),
            Self::Key(_) => "@key".into(),
            Self::Value(path) if path.is_empty() => "@value".into(),
            Self::Value(_) => String::new(),
        };
        for step in self.path() {
            match step {
                Step::Field(name) => push_name(&mut text, name),
                Step::Index(index) => push_index(&mut text, *index),
                Step::Each => text.push_str("[*]"),
            }
        }
        f.write_str(&text)
    }
}

#[inline]
pub(super) fn push_name(path: &mut String, name: &str) {
    if needs_quotes(name) {
        return push_quoted(path, name);
    }
    if !path.is_empty() {
        path.push('.');
    }
    path.push_str(name);
}

pub(super) fn push_quoted(path: &mut String, name: &str) {
    path.extend(["[", &serde_json::Value::from(name).to_string(), "]"]);
}

pub(super) fn push_index(path: &mut String, index: usize) {
    path.extend(["[", itoa::Buffer::new().format(index), "]"]);
}

#[inline]
fn needs_quotes(name: &str) -> bool {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if name.bytes().all(is_word) {
        return name.is_empty();
    }
    matches!(name, "$" | "@key" | "@value" | "@partition" | "@offset")
        || name.starts_with("header:")
        || name.starts_with("re:")
        || name.contains(PUNCTUATION)
        || name.trim() != name
}

/// A field's path, or several joined by commas, with the names that may be data replaced by what `hide` makes of them.
///
/// Those are the keys of a map, which a path always has in brackets, and the names that no programmer would choose.
pub fn redact_path(path: &str, hide: impl Fn(&str) -> String) -> String {
    let Ok(mut selector) = parse(path) else {
        return hide(path);
    };
    let mut is_changed = false;
    for part in &mut selector.parts {
        let (Part::Value(steps) | Part::Key(steps)) = part else {
            continue;
        };
        for (depth, step) in steps.iter_mut().enumerate() {
            let Step::Field(name) = step else { continue };
            let mut quoted = String::new();
            push_quoted(&mut quoted, name);
            let is_column = depth == 0 && name.parse::<u8>().is_ok();
            if path.contains(&quoted) || !(is_column || looks_like_a_name(name)) {
                let hidden = hide(name);
                is_changed |= hidden != *name;
                *name = hidden;
            }
        }
    }
    if is_changed {
        selector.to_string()
    } else {
        path.into()
    }
}

fn looks_like_a_name(name: &str) -> bool {
    let word = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let has_number = word.len() < name.len();
    let letters = word.trim_start_matches(['@', '$', '#']);
    name.len() - word.len() <= MAX_DIGITS_AT_END_OF_NAME
        && (!has_number || word.ends_with(char::is_alphabetic))
        && letters
            .chars()
            .all(|c| c.is_alphabetic() || "_-".contains(c))
}

//! The `--key` syntax.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use super::MAX_DEPTH;

/// Where a record's business key lies. Several parts form one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub source: Source,
    pub path: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Value,
    Key,
    Header(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Field(String),
    Index(usize),
}

/// A field whose name holds one of these is written `["name"]`.
const PUNCTUATION: [char; 4] = ['.', ',', '[', ']'];

impl Selector {
    /// The canonical key for a value that someone typed, as [`Self::text`] shows it.
    pub fn literal(&self, typed: &str) -> Vec<u8> {
        typed.into()
    }

    pub fn text<'a>(&self, canonical: &'a [u8]) -> Cow<'a, str> {
        String::from_utf8_lossy(canonical)
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(mut rest: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        loop {
            parts.push(part(&mut rest).map_err(|error| {
                format!("{error}. A key looks like order_id, payload.after.id, items[0].sku, header:NAME or @key")
            })?);
            match rest.strip_prefix(',') {
                Some(after) => rest = after,
                None => return Ok(Self { parts }),
            }
        }
    }
}

/// Reads up to the next comma between parts.
fn part(rest: &mut &str) -> Result<Part> {
    *rest = rest.trim();
    if let Some(after) = rest.strip_prefix("header:") {
        *rest = after;
        return Ok(Part {
            source: Source::Header(name(rest, &[','])?),
            path: Vec::new(),
        });
    }
    let root = rest.split(PUNCTUATION).next().unwrap_or_default();
    let source = if root.trim() == "@key" {
        Source::Key
    } else {
        Source::Value
    };
    let mut path = Vec::new();
    // `$.id` and `.id` are how JSONPath and jq spell `id`.
    if matches!(root.trim(), "@key" | "@value" | "$") || rest.starts_with(['.', '[']) {
        *rest = &rest[root.len()..];
    } else {
        path.push(Step::Field(name(rest, &PUNCTUATION)?));
    }
    while !rest.is_empty() && !rest.starts_with(',') {
        path.push(step(rest)?);
    }
    ensure!(
        path.len() < MAX_DEPTH,
        "the path has {MAX_DEPTH} steps or more"
    );
    Ok(Part { source, path })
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
    let (step, after) = match quoted.next() {
        Some(Ok(name)) => (Step::Field(name), &inside[quoted.byte_offset()..]),
        _ => {
            let (digits, after) = inside.split_at(inside.find(']').unwrap_or(inside.len()));
            (
                Step::Index(
                    digits
                        .parse()
                        .ok()
                        .context("brackets hold one position, or a name in double quotes")?,
                ),
                after,
            )
        }
    };
    *rest = after.strip_prefix(']').context("a bracket is not closed")?;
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
        f.write_str(
            &self
                .parts
                .iter()
                .map(Part::to_string)
                .collect::<Vec<_>>()
                .join(","),
        )
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::Header(name) => write!(f, "header:{name}")?,
            Source::Key => f.write_str("@key")?,
            Source::Value if self.path.is_empty() => f.write_str("@value")?,
            Source::Value => {}
        }
        for (depth, step) in self.path.iter().enumerate() {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Field(name) if needs_quotes(name) => {
                    write!(f, "[{}]", serde_json::Value::from(&**name))?
                }
                Step::Field(name) if depth == 0 && self.source == Source::Value => {
                    f.write_str(name)?
                }
                Step::Field(name) => write!(f, ".{name}")?,
            }
        }
        Ok(())
    }
}

fn needs_quotes(name: &str) -> bool {
    matches!(name, "" | "$" | "@key" | "@value")
        || name.starts_with("header:")
        || name.contains(PUNCTUATION)
        || name.trim() != name
}

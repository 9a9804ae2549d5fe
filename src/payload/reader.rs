//! Takes the selected key out of each record.

use std::fmt;

use super::schemas::unframe;
use super::selector::{Part, Source};
use super::{Schemas, Selector, canonical, json};
use crate::format::Record;

/// Why a record gives no key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unreadable {
    Tombstone,
    Missing,
    Null,
    Malformed,
    MissingSchema(u32),
}

/// Completes "3 records: ...".
impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tombstone => f.write_str("a tombstone has no value"),
            Self::Missing => f.write_str("the field is absent"),
            Self::Null => f.write_str("the field is null"),
            Self::Malformed => f.write_str(
                "not well-formed JSON, Avro or Protobuf (without a schema id, those need --avro-schema or --proto)",
            ),
            Self::MissingSchema(id) => write!(
                f,
                "schema id {id} is not in this copy (add _schemas-0 to it, or give --schemas, --avro-schema or --proto)"
            ),
        }
    }
}

/// One for each thread.
pub struct KeyReader<'a> {
    parts: Vec<PartReader<'a>>,
    joined: Vec<u8>,
}

impl<'a> KeyReader<'a> {
    pub fn new(selector: &'a Selector, _schemas: &'a Schemas) -> Self {
        let parts = selector.parts.iter().map(|part| PartReader { part, text: Vec::new() });
        Self { parts: parts.collect(), joined: Vec::new() }
    }

    /// The record's canonical key.
    #[inline]
    pub fn read<'r>(&'r mut self, record: &Record<'r>) -> Result<&'r [u8], Unreadable> {
        let parts = match &mut self.parts[..] {
            [only] => return only.read(record),
            parts => parts,
        };
        self.joined.clear();
        for (position, part) in parts.iter_mut().enumerate() {
            canonical::join(&mut self.joined, position, part.read(record)?);
        }
        Ok(&self.joined)
    }
}

struct PartReader<'a> {
    part: &'a Part,
    text: Vec<u8>,
}

impl PartReader<'_> {
    fn read<'r>(&'r mut self, record: &Record<'r>) -> Result<&'r [u8], Unreadable> {
        // A tombstone deletes what an earlier record wrote under its key, and does not repeat it.
        let value = record.value.ok_or(Unreadable::Tombstone)?;
        let bytes = match &self.part.source {
            Source::Value => value,
            Source::Key => record.key.ok_or(Unreadable::Null)?,
            Source::Header(wanted) => {
                let header = record.headers.iter().filter(|(name, _)| *name == wanted.as_bytes()).last();
                header.ok_or(Unreadable::Missing)?.1.ok_or(Unreadable::Null)?
            }
        };
        if self.part.path.is_empty() {
            return Ok(canonical::bytes(bytes, &mut self.text));
        }
        let found = match unframe(bytes) {
            Some((id, body)) if !body.starts_with(b"{") => Err(Unreadable::MissingSchema(id)),
            Some((_, body)) => json::find(body, &self.part.path),
            None => json::find(bytes, &self.part.path),
        };
        json::text(found?, &mut self.text)
    }
}

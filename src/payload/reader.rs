//! Takes the selected key out of each record.

use super::leaf::Leaf;
use super::schemas::Body;
use super::selector::{Part, Source};
use super::{Schemas, Selector, Unreadable, canonical, json};
use crate::format::Record;

/// Learns the layout of the records it reads, so keep one for each thread.
pub struct KeyReader<'a> {
    parts: Vec<PartReader<'a>>,
    joined: Vec<u8>,
}

impl<'a> KeyReader<'a> {
    pub fn new(selector: &'a Selector, schemas: &'a Schemas) -> Self {
        let parts = selector.parts.iter().map(|part| PartReader {
            part,
            schemas,
            is_alone: selector.parts.len() == 1,
            finder: json::Finder::new(&part.path),
            text: Vec::new(),
        });
        Self {
            parts: parts.collect(),
            joined: Vec::new(),
        }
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
    schemas: &'a Schemas,
    is_alone: bool,
    finder: json::Finder<'a>,
    text: Vec<u8>,
}

enum Found<'a> {
    Json(&'a [u8]),
    Binary(Leaf<'a>),
}

impl PartReader<'_> {
    fn read<'r>(&'r mut self, record: &Record<'r>) -> Result<&'r [u8], Unreadable> {
        let (bytes, path) = (self.source(record)?, &self.part.path[..]);
        // Most topics are plain JSON, and need no more thought.
        if let ([b'{', ..], [_, ..]) = (bytes, path)
            && let Ok(value) = self.finder.find(bytes)
        {
            return json::text(value, &mut self.text);
        }
        let find = |body| match body {
            Body::Json(json) => self.finder.find(json).map(Found::Json),
            Body::Avro(schema, bytes) => schema.find(bytes, path).map(Found::Binary),
            // Protobuf does not write a zero. As a whole key, it would make all records that lack the field equal.
            Body::Protobuf(message, bytes) => {
                message.find(bytes, path, !self.is_alone).map(Found::Binary)
            }
        };
        let found = match path {
            [] => self
                .schemas
                .read_registered(bytes, find)
                .unwrap_or(Found::Binary(Leaf::Bytes(bytes))),
            _ => self.schemas.read(bytes, find)?,
        };
        match found {
            Found::Json(value) => json::text(value, &mut self.text),
            Found::Binary(leaf) => leaf.text(&mut self.text),
        }
    }

    #[inline(always)]
    fn source<'r>(&self, record: &Record<'r>) -> Result<&'r [u8], Unreadable> {
        // A tombstone deletes what an earlier record wrote under its key, and does not repeat it.
        let value = record.value.ok_or(Unreadable::Tombstone)?;
        match &self.part.source {
            Source::Value => Ok(value),
            Source::Key => record.key.ok_or(Unreadable::Null),
            Source::Header(wanted) => {
                let header = record
                    .headers
                    .iter()
                    .filter(|(name, _)| *name == wanted.as_bytes())
                    .last();
                header.ok_or(Unreadable::Missing)?.1.ok_or(Unreadable::Null)
            }
        }
    }
}

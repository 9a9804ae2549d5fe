//! The schemas that binary payloads need, and which of them a payload was written with.

use std::collections::HashSet;
use std::sync::OnceLock;

use anyhow::{Result, bail};
use hashbrown::HashMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Unreadable, avro, json, protobuf};
use crate::format::{Cursor, Record};

/// Registries count up from 1, or from 100,001.
pub(super) const LIKELY_MAX_ID: u32 = 1 << 20;

#[derive(Default)]
pub struct Schemas {
    by_id: HashMap<u32, Entry>,
    ids: HashMap<Reference, u32>,
    /// For payloads that the registry does not explain.
    pub(super) given: Vec<Given>,
}

struct Entry {
    registration: Registration,
    is_exported: bool,
    /// On first use, since a registry may hold thousands of schemas for other topics.
    compiled: OnceLock<Option<Compiled>>,
}

impl Entry {
    /// Each of a registry's contexts counts ids for itself, and a payload does not name its context. So of two schemas
    /// with one id, an exported one wins, and then that of the default context.
    fn precedence(&self) -> impl Ord {
        let subject = self.registration.subject.as_deref().unwrap_or_default();
        (self.is_exported, !subject.starts_with(":."))
    }
}

/// A schema as a registry stores and serves it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Registration {
    pub id: Option<u32>,
    pub subject: Option<String>,
    pub version: Option<i64>,
    pub schema_type: Option<String>,
    pub references: Option<Vec<Reference>>,
    pub schema: String,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
pub(super) struct Reference {
    subject: String,
    version: i64,
}

enum Compiled {
    Json,
    Avro(avro::Schema),
    Protobuf(protobuf::Schema),
}

pub(super) enum Given {
    Avro(avro::Schema),
    Protobuf(protobuf::Schema, Option<protobuf::MessageId>),
}

/// A payload without its framing, and how to read it.
#[derive(Clone, Copy)]
pub(super) enum Body<'a> {
    Json(&'a [u8]),
    Avro(&'a avro::Schema, &'a [u8]),
    Protobuf(protobuf::Message<'a>, &'a [u8]),
}

impl Schemas {
    /// Takes note of a record of `_schemas`. A deleted schema stays, since old records still use it.
    pub fn learn(&mut self, record: &Record) {
        self.learn_json(record.value.unwrap_or_default());
    }

    /// The same for a registry's answer about one schema.
    pub fn learn_json(&mut self, json: &[u8]) {
        if let Ok(registration) = serde_json::from_slice(json) {
            self.register(registration, false);
        }
    }

    pub(super) fn register(&mut self, registration: Registration, is_exported: bool) {
        let Some(id) = registration.id else { return };
        if let (Some(subject), Some(version)) = (&registration.subject, registration.version) {
            let subject = subject.clone();
            self.ids.insert(Reference { subject, version }, id);
        }
        let entry = Entry {
            registration,
            is_exported,
            compiled: OnceLock::new(),
        };
        if self
            .by_id
            .get(&id)
            .is_none_or(|known| known.precedence() <= entry.precedence())
        {
            self.by_id.insert(id, entry);
        }
    }

    /// Offers `read` each schema that may explain a bare payload or one in Confluent's framing, until one does.
    #[inline]
    pub(super) fn read<'a, T>(
        &'a self,
        bytes: &'a [u8],
        mut read: impl FnMut(Body<'a>) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        let framed = unframe(bytes);
        let mut failure = Unreadable::Malformed;
        let first = match framed {
            None => Body::json(bytes),
            Some((id, body)) => self
                .registered(id, body)
                .inspect_err(|reason| failure = *reason)
                .ok()
                .or_else(|| Body::json(body)),
        };
        match first.map(&mut read) {
            None | Some(Err(Unreadable::Malformed)) => {}
            Some(result) => return result,
        }
        for given in &self.given {
            let mut bodies = [
                framed.and_then(|(_, body)| given.framed(body)),
                given.bare(bytes),
            ];
            // Bare Avro may start with a zero too, and now and then is well formed both ways.
            if framed.is_some_and(|(id, _)| id > LIKELY_MAX_ID) {
                bodies.reverse();
            }
            for body in bodies.into_iter().flatten() {
                match read(body) {
                    Err(Unreadable::Malformed) => {}
                    result => return result,
                }
            }
        }
        Err(failure)
    }

    /// The same for the body in another registry's framing, whose ids mean nothing in `_schemas`.
    pub(super) fn read_foreign<'a, T>(
        &'a self,
        id: Option<u32>,
        body: &'a [u8],
        read: impl FnMut(Body<'a>) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        let exported = id
            .filter(|id| self.by_id.get(id).is_some_and(|entry| entry.is_exported))
            .and_then(|id| self.registered(id, body).ok());
        let given = self.given.iter().filter_map(|given| given.bare(body));
        // These registries name a Protobuf message in ways of their own, which would be misread as its fields.
        exported
            .into_iter()
            .chain(Body::json(body))
            .chain(given)
            .filter(|body| !matches!(body, Body::Protobuf(..)))
            .map(read)
            .find(|result| !matches!(result, Err(Unreadable::Malformed)))
            .unwrap_or(Err(Unreadable::Malformed))
    }

    /// Reads a payload only if it names a known schema.
    #[inline]
    pub(super) fn read_registered<'a, T>(
        &'a self,
        bytes: &'a [u8],
        read: impl FnOnce(Body<'a>) -> Result<T, Unreadable>,
    ) -> Option<T> {
        let (id, body) = unframe(bytes)?;
        self.registered(id, body).and_then(read).ok()
    }

    #[inline]
    fn registered<'a>(&'a self, id: u32, body: &'a [u8]) -> Result<Body<'a>, Unreadable> {
        let entry = self.by_id.get(&id).ok_or(Unreadable::MissingSchema(id))?;
        match entry
            .compiled
            .get_or_init(|| self.compile(&entry.registration).ok())
        {
            None => Err(Unreadable::InvalidSchema(id)),
            Some(Compiled::Json) => Ok(Body::Json(body)),
            Some(Compiled::Avro(schema)) => Ok(Body::Avro(schema, body)),
            Some(Compiled::Protobuf(schema)) => {
                let mut body = Cursor(body);
                Ok(Body::Protobuf(
                    schema.indexed(&mut body)?.ok_or(Unreadable::Malformed)?,
                    body.0,
                ))
            }
        }
    }

    fn compile(&self, registration: &Registration) -> Result<Compiled> {
        let sources = self.with_references(registration);
        match registration.schema_type.as_deref() {
            None | Some("AVRO") => avro::Schema::parse(&sources).map(Compiled::Avro),
            Some("PROTOBUF") => {
                let files = sources
                    .iter()
                    .map(|source| protobuf::parse("schema.proto", source));
                Ok(Compiled::Protobuf(protobuf::Schema::link(
                    files.collect::<Result<_>>()?,
                )))
            }
            Some("JSON") => Ok(Compiled::Json),
            Some(other) => bail!("{other} is an unknown type of schema"),
        }
    }

    /// The text of a schema, then of each known one that it refers to, directly or not.
    fn with_references<'a>(&'a self, registration: &'a Registration) -> Vec<&'a str> {
        let mut pending = vec![registration];
        let mut seen = HashSet::new();
        let mut sources = Vec::new();
        while let Some(registration) = pending.pop() {
            sources.push(&*registration.schema);
            let references = registration.references.iter().flatten();
            let ids = references.filter_map(|reference| self.ids.get(reference));
            pending.extend(
                ids.filter(|id| seen.insert(**id))
                    .map(|id| &self.by_id[id].registration),
            );
        }
        sources
    }
}

impl Given {
    fn framed<'a>(&'a self, body: &'a [u8]) -> Option<Body<'a>> {
        let Self::Protobuf(schema, _) = self else {
            return self.bare(body);
        };
        let mut body = Cursor(body);
        let indexed = schema.indexed(&mut body).ok()?;
        self.bare(body.0)
            .or(indexed.map(|message| Body::Protobuf(message, body.0)))
    }

    fn bare<'a>(&'a self, bytes: &'a [u8]) -> Option<Body<'a>> {
        match self {
            Self::Avro(schema) => Some(Body::Avro(schema, bytes)),
            Self::Protobuf(schema, message) => {
                Some(Body::Protobuf(schema.message((*message)?), bytes))
            }
        }
    }
}

impl<'a> Body<'a> {
    #[inline]
    fn json(bytes: &'a [u8]) -> Option<Self> {
        json::starts_like_document(bytes).then_some(Self::Json(bytes))
    }

    pub fn bytes(self) -> &'a [u8] {
        let (Self::Json(bytes) | Self::Avro(_, bytes) | Self::Protobuf(_, bytes)) = self;
        bytes
    }

    pub fn decode(self) -> Result<Value, Unreadable> {
        let whole = match self {
            Self::Json(json) => return json::tree(json).ok_or(Unreadable::Malformed),
            Self::Avro(schema, bytes) => schema.find(bytes, &[])?,
            Self::Protobuf(message, bytes) => message.find(bytes, &[], true)?,
        };
        Ok(whole.leaf.into())
    }
}

/// The schema id and the body of a payload in Confluent's framing. Ids start at 1.
#[inline]
pub(super) fn unframe(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (id, body) = bytes.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), body)).filter(|(id, _)| *id > 0)
}

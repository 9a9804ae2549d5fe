//! Every field of a record, named as `--key` would name it.

use std::collections::{HashMap, HashSet};

use super::field_list::{Field, FieldKind, FieldList};
use super::leaf::Leaf;
use super::schemas::Body;
use super::{MAX_DECODED_BYTES, Schemas, Unreadable, document, json};
use crate::format::Record;

const VALUE: [&str; 2] = ["", ""];
const KEY: [&str; 2] = ["@key", ""];

/// Lists the fields of one record after another. It reuses its buffers, so keep one for each thread.
pub struct FieldReader<'a> {
    schemas: &'a Schemas,
    fields: FieldList,
    values: json::Walker,
}

impl<'a> FieldReader<'a> {
    pub fn new(schemas: &'a Schemas) -> Self {
        Self {
            schemas,
            fields: FieldList::default(),
            values: json::Walker::default(),
        }
    }

    /// The scalars of the value, the key and the headers, in the order in which they are written.
    ///
    /// A value or key that has no fields, or is past a limit, is the one field `@value` or `@key`.
    pub fn read<'r>(
        &'r mut self,
        record: &Record<'_>,
    ) -> impl ExactSizeIterator<Item = Field<'r>> + Clone + use<'r> {
        self.fields.truncate(0);
        if let Some(value) = record.value {
            self.add_value(value);
        }
        if let Some(key) = record.key {
            self.add_key(key);
        }
        for (name, value) in record.headers.iter() {
            self.fields
                .start_at(["header:", &String::from_utf8_lossy(name)]);
            match value {
                Some(value) => self.fields.push_as(FieldKind::Bytes, Leaf::Bytes(value)),
                None => self.fields.push(FieldKind::Null, b""),
            }
        }
        self.fields.iter()
    }

    fn add_value(&mut self, value: &[u8]) {
        let fields = &mut self.fields;
        fields.start_at(VALUE);
        let add =
            |body: Body<'_>| add_body(fields, body, |json, fields| self.values.walk(json, fields));
        if document::open(self.schemas, value, add).is_err() {
            let value = document::gunzip(value).unwrap_or(value.into());
            fields.push_as(FieldKind::Bytes, Leaf::Bytes(&value));
        }
    }

    /// A key is often a few raw bytes, which would now and then pass for a format that has no framing.
    fn add_key(&mut self, key: &[u8]) {
        let fields = &mut self.fields;
        fields.start_at(KEY);
        let decoded = self
            .schemas
            .read_registered(key, |body| add_body(fields, body, json::walk));
        if decoded.is_none() && !(key.len() <= MAX_DECODED_BYTES && fields.push_json_in(key)) {
            fields.push_as(FieldKind::Bytes, Leaf::Bytes(key));
        }
    }
}

/// Either adds at least one field, or fails and adds none.
fn add_body(
    fields: &mut FieldList,
    body: Body<'_>,
    walk_json: impl FnOnce(&[u8], &mut FieldList) -> Result<(), Unreadable>,
) -> Result<(), Unreadable> {
    let count = fields.len();
    let walked = match body {
        _ if body.bytes().len() > MAX_DECODED_BYTES => Err(Unreadable::TooLarge),
        Body::Json(json) => walk_json(json, fields),
        Body::Avro(schema, bytes) => schema.walk(bytes, fields),
        Body::Protobuf(message, bytes) => message.walk(bytes, fields),
    };
    if walked.is_ok() && fields.len() == count {
        return Err(Unreadable::Missing);
    }
    walked.inspect_err(|_| fields.truncate(count))
}

/// The selector and the canonical text of each scalar in the record's value, key and headers, except the nulls.
pub fn fields(schemas: &Schemas, record: &Record) -> Vec<(String, String)> {
    FieldReader::new(schemas)
        .read(record)
        .filter(|field| field.kind != FieldKind::Null)
        .map(|field| {
            (
                field.path.into(),
                String::from_utf8_lossy(field.text).into(),
            )
        })
        .collect()
}

/// The selectors of the fields that only one of two records has, or whose values differ.
pub fn differs_in(schemas: &Schemas, first: &Record, second: &Record) -> Vec<String> {
    if first.value == second.value && first.key == second.key && first.headers == second.headers {
        return Vec::new();
    }
    let mut first_reader = FieldReader::new(schemas);
    let mut second_reader = FieldReader::new(schemas);
    let first = first_reader.read(first);
    let second = second_reader.read(second);
    let first_texts = texts_by_path(first.clone());
    let second_texts = texts_by_path(second.clone());
    let mut seen = HashSet::new();
    first
        .chain(second)
        .map(|field| field.path)
        .filter(|path| first_texts.get(path) != second_texts.get(path) && seen.insert(*path))
        .map(String::from)
        .collect()
}

/// A null has no text.
fn texts_by_path<'a>(
    fields: impl Iterator<Item = Field<'a>>,
) -> HashMap<&'a str, Option<&'a [u8]>> {
    let text = |field: Field<'a>| (field.kind != FieldKind::Null).then_some(field.text);
    fields.map(|field| (field.path, text(field))).collect()
}

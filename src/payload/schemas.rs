//! The schemas that binary payloads need.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::json;
use crate::format::Record;

#[derive(Default)]
pub struct Schemas {
    by_id: HashMap<u32, String>,
}

#[derive(Deserialize)]
struct Registration {
    id: u32,
    schema: String,
}

impl Schemas {
    /// Takes note of a record of `_schemas`. They must come in log order.
    pub fn learn(&mut self, record: &Record) {
        if let Ok(Registration { id, schema }) = serde_json::from_slice(record.value.unwrap_or_default()) {
            self.by_id.insert(id, schema);
        }
    }

    /// A framed or binary payload as JSON.
    pub fn decode(&self, bytes: &[u8]) -> Option<Value> {
        json::tree(unframe(bytes)?.1)
    }
}

/// The schema id and the body of a payload in Confluent's framing.
pub(super) fn unframe(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (id, body) = bytes.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), body))
}

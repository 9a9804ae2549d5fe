//! What makes two records the same.

use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use super::Query;
use crate::format::Record;
use crate::payload::{KeyReader, Unreadable};

/// Tracing gives each `send()` new values for these, so they would hide a re-send.
const TRACING_HEADERS: [&str; 9] =
    ["traceparent", "tracestate", "b3", "x-b3-", "uber-trace-id", "x-datadog-", "sw8", "newrelic", "elasticapm"];

/// Set in the hash of a whole record.
pub const WHOLE_RECORD: u64 = 1 << 55;

pub enum Identity<'r> {
    Key(&'r [u8]),
    /// Its key, value and headers, and why, if a business key was asked for.
    Whole(Option<Unreadable>),
    None(Unreadable),
}

pub struct Identifier<'a> {
    reader: Option<KeyReader<'a>>,
    falls_back: bool,
}

impl<'a> Identifier<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self { reader: query.key.as_ref().map(|key| KeyReader::new(key, &query.schemas)), falls_back: query.falls_back }
    }

    #[inline]
    pub fn identify<'r>(&'r mut self, record: &Record<'r>) -> Identity<'r> {
        match self.reader.as_mut().map(|reader| reader.read(record)) {
            Some(Ok(key)) => Identity::Key(key),
            _ if record.value.is_none() => Identity::None(Unreadable::Tombstone),
            Some(Err(reason)) if !self.falls_back => Identity::None(reason),
            Some(Err(reason)) => Identity::Whole(Some(reason)),
            None => Identity::Whole(None),
        }
    }
}

#[inline]
pub fn key_hash(key: &[u8], topic: u64) -> u64 {
    xxh3_64_with_seed(key, topic) & !WHOLE_RECORD
}

#[inline]
pub fn whole_hash(record: &Record<'_>, topic: u64) -> u64 {
    (xxhash_rust::xxh3::xxh3_64(record.value.unwrap_or_default()) ^ envelope_hash(record, topic)) | WHOLE_RECORD
}

/// Wide enough to stand for the record's bytes, and independent of [`whole_hash`].
pub fn content_hash(record: &Record<'_>) -> u128 {
    xxh3_128_with_seed(record.value.unwrap_or_default(), envelope_hash(record, u64::MAX))
}

#[inline]
fn envelope_hash(record: &Record<'_>, seed: u64) -> u64 {
    let is_tracing = |name: &[u8]| {
        TRACING_HEADERS
            .iter()
            .any(|prefix| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes())))
    };
    let headers = record.headers.iter().filter(|(name, _)| !is_tracing(name));
    headers.fold(xxh3_64_with_seed(record.key.unwrap_or_default(), seed), |hash, (name, value)| {
        xxh3_64_with_seed(value.unwrap_or_default(), xxh3_64_with_seed(name, hash))
    })
}

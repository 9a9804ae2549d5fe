//! What makes two records the same.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use super::Query;
use crate::format::Record;
use crate::payload::{KeyReader, Unreadable};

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
        Self {
            reader: query
                .key
                .as_ref()
                .map(|key| KeyReader::new(key, &query.schemas)),
            falls_back: query.falls_back,
        }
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
    (xxh3_64(record.value.unwrap_or_default()) ^ envelope_hash(record, topic, is_lasting))
        | WHOLE_RECORD
}

/// Wide enough to confirm a match of [`whole_hash`], and independent of it.
pub fn whole_key(record: &Record<'_>) -> u128 {
    xxh3_128_with_seed(
        record.value.unwrap_or_default(),
        envelope_hash(record, u64::MAX, is_lasting),
    )
}

/// Appends the record's key, if that is a short text to show, and its [`whole_key`].
pub fn put_whole_key(out: &mut Vec<u8>, record: &Record<'_>) {
    let is_label = |key: &&[u8]| {
        key.len() <= 100 && str::from_utf8(key).is_ok_and(|text| !text.contains(char::is_control))
    };
    out.extend_from_slice(record.key.filter(is_label).unwrap_or_default());
    out.extend(whole_key(record).to_be_bytes());
}

/// Stands for every byte of the key, the value and the headers.
pub fn content_hash(record: &Record<'_>) -> u128 {
    xxh3_128_with_seed(
        record.value.unwrap_or_default(),
        envelope_hash(record, u64::MAX, |_| true),
    )
}

#[inline]
fn envelope_hash(record: &Record<'_>, seed: u64, counts: impl Fn(&[u8]) -> bool) -> u64 {
    let headers = record.headers.iter().filter(|(name, _)| counts(name));
    headers.fold(
        xxh3_64_with_seed(record.key.unwrap_or_default(), seed),
        |hash, (name, value)| {
            xxh3_64_with_seed(value.unwrap_or_default(), xxh3_64_with_seed(name, hash))
        },
    )
}

/// Tracing and clocks give each `send()` new headers, which would hide a re-send.
fn is_lasting(header: &[u8]) -> bool {
    const TRACING: [&str; 8] = [
        "trace",
        "b3",
        "x-b3-",
        "uber-trace",
        "x-datadog-",
        "sw8",
        "newrelic",
        "elasticapm",
    ];
    const CLOCKS: [&str; 5] = ["time", "timestamp", "date", "_at", "-at"];
    let is = |part: Option<&[u8]>, word: &str| {
        part.is_some_and(|part| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    !TRACING
        .iter()
        .any(|start| is(header.get(..start.len()), start))
        && !CLOCKS
            .iter()
            .any(|end| is(header.get(header.len().wrapping_sub(end.len())..), end))
}

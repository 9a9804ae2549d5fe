//! Tells whether the key names a row that the topic updates and deletes.

use std::ops::ControlFlow;

use crate::format::Record;
use crate::log::Catalog;
use crate::payload::{self, KeyReader, Schemas, Selector};

/// A topic keeps its layout, so its first records are enough to learn it.
const SAMPLE_RECORDS: usize = 64;

/// The fields in which a change event says that it is a delete, each with a field that must be
/// there too, and the values that say so.
const DELETE_FLAGS: &[DeleteFlag] = &[
    // Debezium's envelope.
    DeleteFlag::new("op", "source.", &["d"]),
    // Debezium after ExtractNewRecordState.
    DeleteFlag::new("__deleted", "__deleted", &["true"]),
    DeleteFlag::new("__op", "__op", &["d"]),
    // Maxwell and Canal.
    DeleteFlag::new("type", "database", &["delete", "DELETE"]),
    // GoldenGate.
    DeleteFlag::new("op_type", "op_ts", &["D"]),
];

struct DeleteFlag {
    field: &'static str,
    companion: &'static str,
    values: &'static [&'static str],
}

impl DeleteFlag {
    const fn new(
        field: &'static str,
        companion: &'static str,
        values: &'static [&'static str],
    ) -> Self {
        Self {
            field,
            companion,
            values,
        }
    }
}

/// How to read the deletes of a topic.
#[derive(Clone)]
pub struct Deletes {
    /// Gives the audit's key from a tombstone or a delete event.
    pub key: Selector,
    /// The field that marks a delete event, and the values that do.
    pub flag: Option<(Selector, &'static [&'static str])>,
    /// Whether the topic is compacted or holds change events. Otherwise only a tombstone shows that
    /// its keys name rows.
    pub is_change_stream: bool,
}

/// Whether the key is a record's place, which no other record has.
pub fn is_place(key: &Selector) -> bool {
    key.to_string().split(',').any(|part| part == "@offset")
}

impl Deletes {
    /// There are none to read unless `key` is the record's key or a part of the changed row.
    pub fn learn(
        catalog: &Catalog,
        topic: &str,
        key: &Selector,
        schemas: &Schemas,
    ) -> Option<Self> {
        if is_place(key) {
            // A warehouse may keep a row for a tombstone or not, and both are right.
            return Some(Self {
                key: key.clone(),
                flag: None,
                is_change_stream: false,
            });
        }
        let sample = Sample::take(catalog, topic, key, schemas);
        let flag = sample.delete_flag();
        let is_compacted = |replica: crate::log::ReplicaRef<'_>| replica.partition.is_compacted;
        let is_change_stream = flag.is_some()
            || sample.has_field("header:__debezium.")
            || catalog.partitions_of(topic).any(is_compacted);
        let key = match sample.record_keys.into_iter().next() {
            Some(record_key) => record_key,
            None if flag.is_some() => in_deleted_row(key)?,
            None => return None,
        };
        Some(Self {
            key,
            flag,
            is_change_stream,
        })
    }
}

/// A delete event shows the row as it was: under `before` in place of `after`, or still in `data`.
fn in_deleted_row(key: &Selector) -> Option<Selector> {
    let key = key.to_string();
    let is_in_row = |part: &str| {
        let part = part.strip_prefix("payload.").unwrap_or(part);
        ["after.", "data.", "data["]
            .iter()
            .any(|row| part.starts_with(row))
    };
    if !key.split(',').all(is_in_row) {
        return None;
    }
    key.replace("after.", "before.").parse().ok()
}

#[derive(Default)]
struct Sample {
    /// Those of the first record.
    fields: Vec<String>,
    /// The selectors into the record's key that have given the audit's key in every record.
    record_keys: Vec<Selector>,
}

impl Sample {
    fn take(catalog: &Catalog, topic: &str, key: &Selector, schemas: &Schemas) -> Self {
        let mut sample: Option<Self> = None;
        let mut records = 0;
        for replica in catalog.partitions_of(topic) {
            replica.read_from(0, None, |header, record| {
                if !header.is_control()
                    && let Some(expected) = first_key(key, schemas, record)
                {
                    let sample = sample.get_or_insert_with(|| Self::of(key, schemas, record));
                    let agrees = |other: &Selector| {
                        first_key(other, schemas, record).as_ref() == Some(&expected)
                    };
                    sample.record_keys.retain(agrees);
                }
                records += 1;
                if records < SAMPLE_RECORDS {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
            if records >= SAMPLE_RECORDS {
                break;
            }
        }
        sample.unwrap_or_default()
    }

    /// The candidates are the key itself, each field of the record's key, and all of those.
    fn of(key: &Selector, schemas: &Schemas, record: &Record<'_>) -> Self {
        let fields = payload::fields(schemas, record).into_iter();
        let fields: Vec<_> = fields.map(|(path, _)| path).collect();
        let is_in_key = |path: &str| path.starts_with("@key");
        let mut candidates = fields.clone();
        candidates.retain(|path| is_in_key(path));
        candidates.push(candidates.join(","));
        if key.to_string().split(',').all(is_in_key) {
            candidates.insert(0, key.to_string());
        }
        Self {
            record_keys: candidates.iter().filter_map(|it| it.parse().ok()).collect(),
            fields,
        }
    }

    fn has_field(&self, start: &str) -> bool {
        self.fields.iter().any(|field| field.starts_with(start))
    }

    fn delete_flag(&self) -> Option<(Selector, &'static [&'static str])> {
        // Connect's JSON converter puts the event under `payload`, beside its schema.
        for envelope in ["", "payload."] {
            for flag in DELETE_FLAGS {
                let field = format!("{envelope}{}", flag.field);
                if self.fields.contains(&field)
                    && self.has_field(&format!("{envelope}{}", flag.companion))
                {
                    return Some((field.parse().ok()?, flag.values));
                }
            }
        }
        None
    }
}

fn first_key(key: &Selector, schemas: &Schemas, record: &Record<'_>) -> Option<Vec<u8>> {
    let mut reader = KeyReader::new(key, schemas);
    let first = reader.keys(0, record).next()?;
    first.ok().map(Vec::from)
}

//! Looks at a topic's first records for the fields that could be its business key.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::collect::TopicId;
use super::identity::whole_key;
use crate::log::Catalog;
use crate::payload::{self, Schemas};

const SAMPLE_RECORDS: usize = 200;
const SAMPLE_BYTES: usize = 256 << 10;

/// The values of each field, over records that differ from one another.
pub struct Sample {
    records: usize,
    fields: BTreeMap<String, BTreeSet<String>>,
}

impl Sample {
    pub fn take(catalog: &Catalog, topic: TopicId, schemas: &Schemas) -> Self {
        let (mut fields, mut contents, mut read, mut bytes) =
            (BTreeMap::<_, BTreeSet<_>>::new(), BTreeSet::new(), 0, 0);
        for id in catalog.topic(&catalog.partitions[topic].topic) {
            catalog.chosen(id).read_from(0, None, |header, record| {
                if let Some(value) = record
                    .value
                    .filter(|_| !header.is_control() && contents.insert(whole_key(record)))
                {
                    for (path, text) in payload::fields(schemas, record) {
                        fields.entry(path).or_default().insert(text);
                    }
                    bytes += value.len();
                }
                read += 1;
                if read < SAMPLE_RECORDS && bytes < SAMPLE_BYTES {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
            if read >= SAMPLE_RECORDS || bytes >= SAMPLE_BYTES {
                break;
            }
        }
        Self {
            records: contents.len(),
            fields,
        }
    }

    pub fn selectors(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    /// The fields that are named like an id and differ in at least `percent` of the records, the most distinct first.
    pub fn identifiers(&self, percent: usize) -> Vec<&str> {
        let is_distinct = |values: &BTreeSet<String>| {
            values.len() >= 3 && values.len() * 100 >= self.records * percent
        };
        let mut found: Vec<_> = self
            .fields
            .iter()
            .filter(|(path, values)| is_named_like_id(path) && is_distinct(values))
            .collect();
        found.sort_by_key(|(path, values)| (*path == "@key", std::cmp::Reverse(values.len())));
        found.into_iter().map(|(path, _)| path.as_str()).collect()
    }

    /// Whether each record carries an id of its own, so that an equal record is the same event.
    pub fn has_unique_id(&self) -> bool {
        self.records >= 8 && self.identifiers(100).iter().any(|path| *path != "@key")
    }
}

fn is_named_like_id(path: &str) -> bool {
    let name = path
        .rsplit(['.', ':', '_', '-', '@'])
        .next()
        .unwrap_or(path);
    let last_word = name
        .rfind(|c: char| c.is_ascii_uppercase())
        .filter(|&at| at + 1 < name.len())
        .map_or(name, |at| &name[at..]);
    [
        "id",
        "uuid",
        "guid",
        "key",
        "no",
        "number",
        "ref",
        "reference",
    ]
    .iter()
    .any(|word| last_word.eq_ignore_ascii_case(word))
        || ["ID", "orderid", "eventid", "messageid"]
            .iter()
            .any(|ending| name.ends_with(ending))
}

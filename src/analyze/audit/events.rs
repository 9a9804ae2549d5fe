//! Which topics an audit reads, and what a record of each means.

use super::changes::{self, Deletes};
use super::dead_letters::{self, Consumer, DeadLetterTopic};
use super::{Input, Query};
use crate::format::Record;
use crate::log::Catalog;
use crate::payload::{KeyReader, Selector, Unreadable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    Sink,
    DeadLetters,
    Retries,
}

pub struct Topic {
    pub name: String,
    pub role: Role,
    pub is_in_sink_cluster: bool,
    pub key: Selector,
    pub deletes: Option<Deletes>,
    /// Of dead letters: whether a record counts although its headers name no origin.
    is_dedicated: bool,
}

pub struct Topics {
    pub all: Vec<Topic>,
    /// Whether the sink is a copy of the source in another cluster, which no group writes.
    pub is_mirror: bool,
}

impl Topics {
    pub fn new(catalog: &Catalog, query: &Query, has_sink_cluster: bool) -> Self {
        let is_mirror = has_sink_cluster && query.group.is_none() && query.source.topic().is_some();
        let mut all = Vec::new();
        if let Input::Topic { name, key } = &query.source {
            all.push(Topic {
                deletes: Deletes::learn(catalog, name, key, &query.schemas),
                ..Topic::new(name, Role::Source, key)
            });
        }
        if let Input::Topic { name, key } = &query.sink {
            let original = all.first().filter(|source| is_mirror && source.key == *key);
            all.push(Topic {
                is_in_sink_cluster: has_sink_cluster,
                deletes: original.and_then(|source| source.deletes.clone()),
                ..Topic::new(name, Role::Sink, key)
            });
        }
        if let Input::Topic { name, key } = &query.source {
            let named = |name: &String| DeadLetterTopic {
                name: name.clone(),
                is_for_retries: false,
                is_dedicated: true,
            };
            let mut topics: Vec<_> = query.dead_letter_topics.iter().map(named).collect();
            if !is_mirror {
                topics.extend(query.consumer_of(name).find_topics(catalog));
            }
            for topic in topics {
                let role = if topic.is_for_retries {
                    Role::Retries
                } else {
                    Role::DeadLetters
                };
                let is_known =
                    |other: &Topic| other.name == topic.name && !other.is_in_sink_cluster;
                if !all.iter().any(is_known) {
                    all.push(Topic {
                        is_dedicated: topic.is_dedicated,
                        ..Topic::new(&topic.name, role, key)
                    });
                }
            }
        }
        Self { all, is_mirror }
    }

    pub fn find(&self, name: &str, is_in_sink_cluster: bool) -> Option<&Topic> {
        let mut all = self.all.iter();
        all.find(|topic| topic.name == name && topic.is_in_sink_cluster == is_in_sink_cluster)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Topic> {
        self.all.iter().filter(move |topic| topic.role == role)
    }
}

impl Topic {
    fn new(name: &str, role: Role, key: &Selector) -> Self {
        Self {
            name: name.into(),
            role,
            is_in_sink_cluster: false,
            key: key.clone(),
            deletes: None,
            is_dedicated: false,
        }
    }
}

impl Query {
    fn consumer_of<'a>(&'a self, topic: &'a str) -> Consumer<'a> {
        Consumer {
            topic,
            group: self.group.as_deref(),
        }
    }
}

/// One key of a record.
pub struct Event<'r> {
    pub key: &'r [u8],
    pub is_delete: bool,
}

/// Takes the events out of the records of one topic. The pass and the second read both use it.
pub struct EventReader<'a> {
    key: KeyReader<'a>,
    deleted_key: Option<KeyReader<'a>>,
    delete_flag: Option<(KeyReader<'a>, &'static [&'static str])>,
    dead_letters: Option<DeadLetterFilter<'a>>,
}

struct DeadLetterFilter<'a> {
    consumer: Consumer<'a>,
    is_dedicated: bool,
    is_keyed_by_place: bool,
}

impl<'a> EventReader<'a> {
    pub fn new(topic: &'a Topic, query: &'a Query) -> Self {
        let reader = |selector| KeyReader::new(selector, &query.schemas);
        let deletes = topic.deletes.as_ref();
        let flag = deletes.and_then(|deletes| deletes.flag.as_ref());
        let dead_letters = match (topic.role, query.source.topic()) {
            (Role::DeadLetters | Role::Retries, Some(source)) => Some(DeadLetterFilter {
                consumer: query.consumer_of(source),
                is_dedicated: topic.is_dedicated,
                is_keyed_by_place: changes::is_place(&topic.key),
            }),
            _ => None,
        };
        Self {
            key: reader(&topic.key),
            deleted_key: deletes.map(|deletes| reader(&deletes.key)),
            delete_flag: flag.map(|(field, values)| (reader(field), *values)),
            dead_letters,
        }
    }

    /// Visits each event of a record, or the reason why it has none. Another consumer's dead letter
    /// has neither.
    #[inline]
    pub fn read(
        &mut self,
        mut partition: i32,
        mut record: Record<'_>,
        mut visit: impl FnMut(Result<Event<'_>, Unreadable>),
    ) {
        if let Some(filter) = &self.dead_letters {
            let has_parked = filter.consumer.has_parked(&record);
            if !has_parked.unwrap_or(filter.is_dedicated) {
                return;
            }
            if filter.is_keyed_by_place {
                let Some(place) = dead_letters::original_place(&record) else {
                    return;
                };
                (partition, record.offset) = place;
            }
        }
        let is_tombstone = record.value.is_none();
        let is_delete = is_tombstone || self.has_delete_flag(&record);
        let reader = match &mut self.deleted_key {
            Some(deleted_key) if is_delete => {
                // A key reader gives a tombstone no key, since it repeats no event.
                record.value.get_or_insert(&[]);
                deleted_key
            }
            _ => &mut self.key,
        };
        for key in reader.keys(partition, &record) {
            visit(match key {
                Ok(key) => Ok(Event { key, is_delete }),
                Err(_) if is_tombstone => Err(Unreadable::Tombstone),
                Err(reason) => Err(reason),
            });
        }
    }

    #[inline]
    fn has_delete_flag(&mut self, record: &Record<'_>) -> bool {
        let Some((reader, values)) = &mut self.delete_flag else {
            return false;
        };
        let mut flags = reader.keys(0, record).flatten();
        flags.any(|flag| values.iter().any(|value| value.as_bytes() == flag))
    }
}

//! Finds the topics where a consumer parks the events that it cannot process.

use std::ops::ControlFlow;

use crate::format::Record;
use crate::log::Catalog;

/// A topic with one of these in its name is worth a look, even where that costs a request.
pub const NAME_HINTS: &[&str] = &[
    "dlt",
    "dlq",
    "dead",
    "error",
    "fail",
    "park",
    "poison",
    "quarantine",
    "reject",
    "retry",
];

/// One of these words says that a topic holds dead letters. `failed` and `errors` do not: they also
/// name business events.
const DEAD_LETTER_WORDS: &[&str] = &["dlt", "dlq", "dead", "deadletter", "deadletters", "parking"];
/// These may stand beside it.
const FILLER_WORDS: &[&str] = &["", "letter", "letters", "queue", "topic", "lot"];

/// The headers in which a framework says where a record came from.
struct OriginHeaders {
    topic: &'static str,
    partition: &'static str,
    offset: &'static str,
    /// Whether the numbers are decimal text. Otherwise they are big-endian.
    is_text: bool,
}

const ORIGIN_HEADERS: &[OriginHeaders] = &[
    // Spring for Apache Kafka.
    OriginHeaders {
        topic: "kafka_dlt-original-topic",
        partition: "kafka_dlt-original-partition",
        offset: "kafka_dlt-original-offset",
        is_text: false,
    },
    // Its retry topics, and the dead-letter topic after them.
    OriginHeaders {
        topic: "kafka_original-topic",
        partition: "kafka_original-partition",
        offset: "kafka_original-offset",
        is_text: false,
    },
    // Spring Cloud Stream.
    OriginHeaders {
        topic: "x-original-topic",
        partition: "x-original-partition",
        offset: "x-original-offset",
        is_text: false,
    },
    // Kafka Connect.
    OriginHeaders {
        topic: "__connect.errors.topic",
        partition: "__connect.errors.partition",
        offset: "__connect.errors.offset",
        is_text: true,
    },
    // Kafka Streams.
    OriginHeaders {
        topic: "__streams.errors.topic",
        partition: "__streams.errors.partition",
        offset: "__streams.errors.offset",
        is_text: true,
    },
    // SmallRye Reactive Messaging, in Quarkus.
    OriginHeaders {
        topic: "dead-letter-topic",
        partition: "dead-letter-partition",
        offset: "dead-letter-offset",
        is_text: true,
    },
];

/// The consumer whose dead letters are wanted.
#[derive(Clone, Copy)]
pub struct Consumer<'a> {
    pub topic: &'a str,
    pub group: Option<&'a str>,
}

pub struct DeadLetterTopic {
    pub name: String,
    /// Whether the consumer reads it again by itself, so that an event there may yet take effect.
    pub is_for_retries: bool,
    /// Whether its name ties it to the consumer. Otherwise each record's headers must.
    pub is_dedicated: bool,
}

impl Consumer<'_> {
    /// The topics of the catalog that may hold this consumer's dead letters.
    pub fn find_topics(self, catalog: &Catalog) -> Vec<DeadLetterTopic> {
        let mut found = Vec::new();
        for partitions in catalog.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let name = &partitions[0].topic;
            if name == self.topic || partitions[0].is_internal() {
                continue;
            }
            let is_dedicated = self.is_named_for_dead_letters(name);
            if is_dedicated || starts_with_dead_letter(catalog, name) {
                found.push(DeadLetterTopic {
                    name: name.clone(),
                    is_for_retries: !is_dedicated && name.to_lowercase().contains("retry"),
                    is_dedicated,
                });
            }
        }
        found
    }

    /// `orders.DLT`, `dlq-billing` and `error.orders.billing` are. `orders-eu-dlt` is another
    /// topic's.
    fn is_named_for_dead_letters(self, name: &str) -> bool {
        if let Some(group) = self.group
            && name == format!("error.{}.{group}", self.topic)
        {
            return true;
        }
        let group = self.group.map(|group| group.trim_start_matches("connect-"));
        let mut owners: Vec<_> = group.into_iter().chain([self.topic]).collect();
        owners.sort_by_key(|owner| std::cmp::Reverse(owner.len()));
        let without = |name: String, owner: &str| name.replacen(owner, "-", 1);
        let rest = owners.into_iter().fold(name.to_owned(), without);
        let lowercase = rest.to_lowercase();
        let mut words = lowercase.split(['-', '_', '.']);
        rest != name
            && words.clone().any(|word| DEAD_LETTER_WORDS.contains(&word))
            && words.all(|word| DEAD_LETTER_WORDS.contains(&word) || FILLER_WORDS.contains(&word))
    }

    /// Whether the headers say that this consumer parked the record, if they say anything.
    pub(super) fn has_parked(self, record: &Record<'_>) -> Option<bool> {
        let topics = ORIGIN_HEADERS
            .iter()
            .filter_map(|names| header(record, names.topic));
        let is_topic = topics
            .map(|topic| is_or_retries(topic, self.topic))
            .reduce(|either, other| either || other)?;
        let Some(group) = self.group else {
            return Some(is_topic);
        };
        let is_spring_group = header(record, "kafka_dlt-original-consumer-group")
            .is_none_or(|named| is_or_retries(named, group));
        let is_connector = header(record, "__connect.errors.connector.name")
            .is_none_or(|named| group.trim_start_matches("connect-").as_bytes() == named);
        Some(is_topic && is_spring_group && is_connector)
    }
}

/// Spring names a retry topic and its group after the first, as in `orders-retry-0`.
fn is_or_retries(name: &[u8], first: &str) -> bool {
    let rest = name.strip_prefix(first.as_bytes());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"-retry"))
}

fn starts_with_dead_letter(catalog: &Catalog, topic: &str) -> bool {
    let has_origin = |record: &Record<'_>| {
        let mut names = ORIGIN_HEADERS.iter();
        names.any(|names| header(record, names.topic).is_some())
    };
    let first = catalog.partitions_of(topic).find_map(|replica| {
        let mut first = None;
        replica.read_from(0, None, |header, record| {
            if header.is_control() {
                return ControlFlow::Continue(());
            }
            first = Some(has_origin(record));
            ControlFlow::Break(())
        });
        first
    });
    first == Some(true)
}

/// The partition and the offset that a dead letter had in its first topic.
pub(super) fn original_place(record: &Record<'_>) -> Option<(i32, i64)> {
    ORIGIN_HEADERS.iter().find_map(|names| {
        let partition = header(record, names.partition)?;
        let offset = header(record, names.offset)?;
        if names.is_text {
            let partition = str::from_utf8(partition).ok()?.parse().ok()?;
            Some((partition, str::from_utf8(offset).ok()?.parse().ok()?))
        } else {
            let partition = i32::from_be_bytes(partition.try_into().ok()?);
            Some((partition, i64::from_be_bytes(offset.try_into().ok()?)))
        }
    })
}

/// Spring adds its headers again at each hop, so the first of a name is the original.
fn header<'r>(record: &Record<'r>, wanted: &str) -> Option<&'r [u8]> {
    let mut headers = record.headers.iter();
    headers.find(|(name, _)| *name == wanted.as_bytes())?.1
}

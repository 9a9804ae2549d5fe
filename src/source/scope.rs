//! What the user asked about. It narrows what is reported, and never changes a verdict.

use globset::GlobMatcher;

use crate::format::{CLUSTER_METADATA, CONSUMER_OFFSETS, Header, SCHEMAS, TRANSACTION_STATE};

/// An empty list admits everything.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub topics: Vec<GlobMatcher>,
    pub partitions: Vec<i32>,
    pub since: Option<i64>,
    pub until: Option<i64>,
}

impl Scope {
    pub fn has_topic(&self, topic: &str) -> bool {
        self.topics.is_empty() || self.topics.iter().any(|pattern| pattern.is_match(topic))
    }

    pub fn has(&self, topic: &str, partition: i32) -> bool {
        self.has_topic(topic)
            && (self.partitions.is_empty() || self.partitions.contains(&partition))
    }

    /// Whether no partition and no time of a topic is left out.
    pub fn has_whole_topics(&self) -> bool {
        self.partitions.is_empty() && self.has_all_times()
    }

    #[inline]
    pub fn has_all_times(&self) -> bool {
        self.since.is_none() && self.until.is_none()
    }

    /// Whether any of the time from `first` to `last` is in range.
    pub fn overlaps(&self, first: i64, last: i64) -> bool {
        self.since.is_none_or(|since| last >= since)
            && self.until.is_none_or(|until| first <= until)
    }

    /// Whether a batch may hold a record of the time range.
    #[inline]
    pub fn overlaps_batch(&self, header: &Header) -> bool {
        self.overlaps(
            header.base_timestamp.min(header.max_timestamp),
            header.max_timestamp,
        )
    }

    /// Whether the topic is in scope, or explains those that are.
    pub fn needs(&self, topic: &str) -> bool {
        self.has_topic(topic) || Self::explains_others(topic)
    }

    pub fn explains_others(topic: &str) -> bool {
        [
            CLUSTER_METADATA,
            CONSUMER_OFFSETS,
            TRANSACTION_STATE,
            SCHEMAS,
        ]
        .contains(&topic)
            || is_connect_status(topic)
    }
}

/// Connect and MirrorMaker note in such a topic which connector writes to which topic.
fn is_connect_status(topic: &str) -> bool {
    topic.contains("status") && (topic.contains("connect") || topic.starts_with("mm2-"))
}

//! The numbers that a monitor alerts on. No label holds a business key.

use std::collections::BTreeMap;

/// A metric with more series keeps those with the highest values. This many make a scrape of about a megabyte.
pub const MAX_SERIES: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicCause {
    pub topic: String,
    pub cause: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicPartition {
    pub topic: String,
    pub partition: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupTopic {
    pub group: String,
    pub topic: String,
}

#[derive(Clone, Debug, Default)]
pub struct Metrics {
    /// The copies after the first.
    pub duplicate_records: BTreeMap<TopicCause, u64>,
    /// The age of each partition's oldest open transaction.
    pub open_transaction_ms: BTreeMap<TopicPartition, u64>,
    pub hanging_transactions: BTreeMap<TopicPartition, u64>,
    pub records_behind: BTreeMap<GroupTopic, u64>,
    pub rewinds: BTreeMap<GroupTopic, u64>,
    /// The series that were left out before they got here.
    pub dropped_series: usize,
    /// When the last run began that read everything, in milliseconds since 1970.
    pub last_success: Option<i64>,
}

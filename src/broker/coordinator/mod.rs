//! The transaction and group coordinators. Both keep their state in Kafka's internal topics, and
//! load it from there.

mod classic;
mod consumer;
mod group;
mod offsets;
mod transaction;
mod transactions;

pub use classic::{ClassicGroup, ClassicMember, ClassicState, Join};
pub use consumer::{
    Assignor, ConsumerGroup, ConsumerMember, Heartbeat, JOIN_EPOCH, LEAVE_EPOCH, Partitions,
    STATIC_LEAVE_EPOCH, TopicIdPartition, TopicRegex, by_topic_id,
};
pub use group::{Group, Membership, Sender};
pub use offsets::{Commit, Committed, Offsets};
pub use transaction::Transaction;
pub use transactions::{ProducerIdAndEpoch, Protocol, Writer};

use std::collections::BTreeMap;

use super::TopicPartition;

/// Kafka stores most names behind a 16-bit length; a member id adds a UUID to one.
const MAX_NAME_BYTES: usize = 32_000;

pub fn is_valid_id(id: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&id.len())
}

/// Each topic with its partition numbers.
pub fn by_topic<'a>(
    partitions: impl Iterator<Item = &'a TopicPartition>,
) -> BTreeMap<&'a str, Vec<i32>> {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    for TopicPartition { topic, partition } in partitions {
        topics.entry(topic.as_str()).or_default().push(*partition);
    }
    topics
}

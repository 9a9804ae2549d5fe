//! The transaction and group coordinators. Both keep their state in Kafka's internal topics, and load it from there.

mod group;
mod membership;
mod offsets;
mod transaction;
mod transactions;

pub use group::{Group, GroupState, Member};
pub use membership::{Claim, Join};
pub use offsets::{Committed, Offsets};
pub use transaction::Transaction;
pub use transactions::{Protocol, Writer};

use super::TopicPartition;

/// Kafka stores most names behind a 16-bit length; a member id adds a UUID to one.
const MAX_NAME_BYTES: usize = 32_000;

fn is_valid_id(id: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&id.len())
}

/// Each topic with its partition numbers, from partitions in order.
pub fn by_topic<'a>(
    partitions: impl Iterator<Item = &'a TopicPartition>,
) -> Vec<(&'a str, Vec<i32>)> {
    let partitions: Vec<_> = partitions.collect();
    let topics = partitions.chunk_by(|a, b| a.topic == b.topic);
    topics
        .map(|same| {
            (
                same[0].topic.as_str(),
                same.iter().map(|each| each.partition).collect(),
            )
        })
        .collect()
}

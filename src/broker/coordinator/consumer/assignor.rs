//! Kafka's two assignors: which member is to have which partition.

use std::collections::BTreeMap;

use super::{ConsumerGroup, ConsumerMember, Partitions, TopicIdPartition};
use crate::broker::store::Topic;

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Assignor {
    /// Even shares over all topics, with few moves.
    Uniform,
    /// Each topic in runs, so that topics of one size are split alike.
    Range,
}

type Topics = BTreeMap<String, Topic>;

impl ConsumerGroup {
    pub(super) fn assign_targets(&mut self, topics: &Topics) {
        let assignor = self.assignor();
        let mut members: Vec<_> = self.members.values_mut().collect();
        // A static member that comes back under a new member id keeps its place.
        members.sort_by_key(|member| member.instance_id.clone());
        match assignor {
            Assignor::Uniform => assign_uniformly(&mut members, topics),
            Assignor::Range => assign_ranges(&mut members, topics),
        }
        self.assignment_epoch = self.epoch;
    }
}

fn partitions_of(topic: &Topic) -> impl Iterator<Item = TopicIdPartition> {
    (0..topic.partitions).map(|partition| TopicIdPartition {
        topic_id: topic.id,
        partition,
    })
}

/// Their positions among the members.
fn subscribers(members: &[&mut ConsumerMember], topic: &str) -> Vec<usize> {
    (0..members.len())
        .filter(|&position| members[position].is_subscribed(topic))
        .collect()
}

fn assign_ranges(members: &mut [&mut ConsumerMember], topics: &Topics) {
    for member in members.iter_mut() {
        member.target.clear();
    }
    for (name, topic) in topics {
        let subscribers = subscribers(members, name);
        let mut partitions = partitions_of(topic);
        let mut left = topic.partitions as usize;
        for (served, &position) in subscribers.iter().enumerate() {
            let share = left.div_ceil(subscribers.len() - served);
            members[position]
                .target
                .extend(partitions.by_ref().take(share));
            left -= share;
        }
    }
}

/// A partition goes to the subscriber with the fewest, if it has no owner or that evens the shares.
fn assign_uniformly(members: &mut [&mut ConsumerMember], topics: &Topics) {
    for member in members.iter_mut() {
        let subscribed = topics.iter().filter(|(name, _)| member.is_subscribed(name));
        let allowed: Partitions = subscribed
            .flat_map(|(_, topic)| partitions_of(topic))
            .collect();
        member
            .target
            .retain(|partition| allowed.contains(partition));
    }
    let mut has_moved = true;
    while has_moved {
        has_moved = false;
        for (name, topic) in topics {
            let subscribers = subscribers(members, name);
            for partition in partitions_of(topic) {
                has_moved |= move_to_fewest(members, &subscribers, partition);
            }
        }
    }
}

fn move_to_fewest(
    members: &mut [&mut ConsumerMember],
    subscribers: &[usize],
    partition: TopicIdPartition,
) -> bool {
    let share = |position: usize| members[position].target.len();
    let Some(fewest) = subscribers
        .iter()
        .copied()
        .min_by_key(|&position| share(position))
    else {
        return false;
    };
    let owner = members
        .iter()
        .position(|member| member.target.contains(&partition));
    if let Some(owner) = owner {
        if share(owner) <= share(fewest) + 1 {
            return false;
        }
        members[owner].target.remove(&partition);
    }
    members[fewest].target.insert(partition)
}

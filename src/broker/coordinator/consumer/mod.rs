//! A group under the consumer protocol of KIP-848, in which the broker assigns the partitions.
//!
//! A change of members, subscriptions or topics raises the group's epoch. The next heartbeat has
//! the [`assignor`] give each member a target. Each member then moves to its target by its own
//! [`heartbeat`]s: it first gives up what it must, and takes a partition once its last owner has
//! let go.

mod assignor;
mod heartbeat;
mod records;

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError::{self, *};
use regex::Regex;

use crate::broker::store::Id;
pub use assignor::Assignor;
pub use heartbeat::Heartbeat;

pub const JOIN_EPOCH: i32 = 0;
pub const LEAVE_EPOCH: i32 = -1;
/// A static member that leaves with this epoch keeps its partitions for its successor.
pub const STATIC_LEAVE_EPOCH: i32 = -2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicIdPartition {
    pub topic_id: Id,
    pub partition: i32,
}

pub type Partitions = BTreeSet<TopicIdPartition>;
/// Partitions, each with the member epoch at which the member was given it.
type Assigned = BTreeMap<TopicIdPartition, i32>;

/// Each topic with its partition numbers.
pub fn by_topic_id<'a>(
    partitions: impl IntoIterator<Item = &'a TopicIdPartition>,
) -> BTreeMap<&'a Id, Vec<i32>> {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    for each in partitions {
        topics
            .entry(&each.topic_id)
            .or_default()
            .push(each.partition);
    }
    topics
}

pub struct ConsumerGroup {
    pub epoch: i32,
    /// The group epoch for which the members' targets were worked out.
    pub assignment_epoch: i32,
    /// Changes when a subscribed topic appears, grows or goes.
    metadata_hash: i64,
    pub members: BTreeMap<String, ConsumerMember>,
}

/// As in Kafka 4.3, the first member brings a group to epoch 2.
impl Default for ConsumerGroup {
    fn default() -> Self {
        Self {
            epoch: 1,
            assignment_epoch: 1,
            metadata_hash: 0,
            members: BTreeMap::new(),
        }
    }
}

#[derive(Default)]
pub struct ConsumerMember {
    pub instance_id: Option<String>,
    pub rack_id: Option<String>,
    pub client_id: String,
    pub client_host: String,
    pub topic_names: BTreeSet<String>,
    pub topic_regex: TopicRegex,
    assignor: Option<Assignor>,
    rebalance_timeout_ms: i32,
    pub epoch: i32,
    previous_epoch: i32,
    state: MemberState,
    pub target: Partitions,
    assigned: Assigned,
    /// What it was told to give up, and still holds.
    revoking: Assigned,
    /// When it was told to give them up.
    revoking_since: i64,
    last_heard: i64,
}

/// The numbers are those in `__consumer_offsets`.
#[derive(Clone, Copy, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(i8)]
enum MemberState {
    #[default]
    Stable = 0,
    UnrevokedPartitions = 1,
    /// Another member still holds a part of its target.
    UnreleasedPartitions = 2,
}

/// A subscription by pattern. The empty pattern matches no topic.
#[derive(Default)]
pub struct TopicRegex {
    pub pattern: String,
    whole_name: Option<Regex>,
}

impl TopicRegex {
    pub fn new(pattern: &str) -> Result<Self, ResponseError> {
        let compile = |pattern: &str| Regex::new(pattern).map_err(|_| InvalidRegularExpression);
        compile(pattern)?;
        Ok(Self {
            pattern: pattern.into(),
            whole_name: Some(compile(&format!("^(?:{pattern})$"))?),
        })
    }
}

impl ConsumerMember {
    fn is_subscribed(&self, topic: &str) -> bool {
        let regex = self.topic_regex.whole_name.as_ref();
        self.topic_names.contains(topic) || regex.is_some_and(|regex| regex.is_match(topic))
    }

    /// The partitions that it holds, those that it is giving up included.
    pub fn held(&self) -> impl Iterator<Item = &TopicIdPartition> {
        self.assigned.keys().chain(self.revoking.keys())
    }

    /// KIP-1251: an older epoch is good for a partition that the member has held ever since.
    pub(super) fn may_commit(&self, epoch: i32, partition: &TopicIdPartition) -> bool {
        let given_at = self
            .assigned
            .get(partition)
            .or(self.revoking.get(partition));
        epoch == self.epoch || given_at.is_some_and(|&at| (at..self.epoch).contains(&epoch))
    }
}

impl ConsumerGroup {
    pub fn member(&self, member_id: &str) -> Result<&ConsumerMember, ResponseError> {
        self.members.get(member_id).ok_or(UnknownMemberId)
    }

    pub fn is_subscribed(&self, topic: &str) -> bool {
        self.members
            .values()
            .any(|member| member.is_subscribed(topic))
    }

    /// In Kafka's spelling.
    pub fn state(&self) -> &'static str {
        let is_reconciled = |member: &ConsumerMember| {
            member.state == MemberState::Stable && member.epoch == self.assignment_epoch
        };
        if self.members.is_empty() {
            "Empty"
        } else if self.epoch > self.assignment_epoch {
            "Assigning"
        } else if self.members.values().all(is_reconciled) {
            "Stable"
        } else {
            "Reconciling"
        }
    }

    /// The assignor that most members ask for.
    pub fn assignor(&self) -> Assignor {
        let votes = |assignor| {
            let members = self.members.values();
            members
                .filter(|member| member.assignor == Some(assignor))
                .count()
        };
        if votes(Assignor::Range) > votes(Assignor::Uniform) {
            Assignor::Range
        } else {
            Assignor::Uniform
        }
    }
}

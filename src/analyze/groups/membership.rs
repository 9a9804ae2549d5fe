//! Who is in a group, what they subscribe to, and when that last changed.

use std::collections::VecDeque;

/// A group keeps this many of its latest rebalances.
const KEPT_REBALANCES: usize = 16;

#[derive(Clone, Debug)]
pub struct Member {
    pub id: String,
    pub client_id: String,
    pub host: String,
    /// This is absent where the record does not name them, as with a pattern.
    pub topics: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Rebalance {
    pub generation: i32,
    pub members: u32,
    pub time: i64,
    /// Where it lies in `__consumer_offsets`.
    pub record_offset: i64,
}

/// What one record of the coordinator says about a group's members.
pub(super) enum MemberChange {
    /// A classic group has a new generation, with all its members.
    Generation {
        number: i32,
        members: Vec<Member>,
    },
    /// A group of the newer protocols has a new epoch. Its members come and go one by one.
    Epoch {
        number: i32,
    },
    Joined(Member),
    Left {
        member_id: String,
    },
    /// A share group keeps state for these topics.
    SharedTopics(Vec<String>),
    Deleted,
}

#[derive(Debug, Default)]
pub struct Group {
    /// A share group acknowledges single records, and commits no offsets.
    pub is_share_group: bool,
    pub members: Vec<Member>,
    /// The latest few, in log order.
    pub rebalances: VecDeque<Rebalance>,
    /// What the group has subscribed to since it was last empty, or in its last generation.
    pub topics: Vec<String>,
    /// The offset in `__consumer_offsets` of the last subscription, if `topics` is complete.
    subscribed_at: Option<i64>,
}

impl Group {
    /// Returns the rebalance, if the change is one.
    pub(super) fn apply(
        &mut self,
        change: MemberChange,
        time: i64,
        record_offset: i64,
    ) -> Option<Rebalance> {
        let generation = match change {
            MemberChange::Generation { number, members } => {
                self.members = Vec::with_capacity(members.len());
                for member in members {
                    self.subscribe(&member, record_offset);
                    self.members.push(member);
                }
                number
            }
            MemberChange::Epoch { number } => number,
            MemberChange::Joined(member) => {
                self.members.retain(|known| known.id != member.id);
                self.subscribe(&member, record_offset);
                self.members.push(member);
                return None;
            }
            MemberChange::Left { member_id } => {
                self.members.retain(|member| member.id != member_id);
                return None;
            }
            MemberChange::SharedTopics(topics) => {
                self.topics = topics;
                self.topics.sort_unstable();
                return None;
            }
            MemberChange::Deleted => return None,
        };
        let rebalance = Rebalance {
            generation,
            members: self.members.len() as u32,
            time,
            record_offset,
        };
        if self.rebalances.len() == KEPT_REBALANCES {
            self.rebalances.pop_front();
        }
        self.rebalances.push_back(rebalance);
        Some(rebalance)
    }

    fn subscribe(&mut self, joining: &Member, record_offset: i64) {
        let is_first = self.members.is_empty();
        if is_first {
            self.topics.clear();
        }
        let is_complete = joining.topics.is_some() && (is_first || self.subscribed_at.is_some());
        self.subscribed_at = is_complete.then_some(record_offset);
        for topic in joining.topics.iter().flatten() {
            if let Err(index) = self.topics.binary_search(topic) {
                self.topics.insert(index, topic.clone());
            }
        }
    }

    /// Whether the members that came after the commit at `record_offset` do without its topic.
    pub fn has_left(&self, topic: &str, record_offset: i64) -> bool {
        let lacks = |topics: &Vec<String>| topics.iter().all(|other| other != topic);
        if self.subscribed_at <= Some(record_offset) {
            return false;
        }
        if self.members.is_empty() {
            return lacks(&self.topics);
        }
        let mut subscriptions = self.members.iter().map(|member| member.topics.as_ref());
        subscriptions.all(|topics| topics.is_some_and(lacks))
    }
}

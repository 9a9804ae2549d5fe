//! The group coordinator's state, replayed as the broker replays it. Memory follows the live groups, not their history.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use hashbrown::HashMap;

use super::records::{Change, Digest, Member, Membership, parse_key};
use crate::analyze::undecoded::Undecoded;
use crate::log::History;
use crate::report::EXAMPLES;
use crate::source::BatchAddress;
use crate::source::Scope;

/// A group, topic and partition, as Kafka encodes them.
type Key = Box<[u8]>;

const MAX_EVENTS: usize = 1_000_000;
/// How many expired commits, and names of groups that are not watched, are remembered.
const MAX_REMEMBERED: usize = 50_000;

#[derive(Clone, Copy, Debug)]
pub struct Commit {
    pub offset: i64,
    /// Of the last record that was read; -1 if the consumer did not say.
    pub leader_epoch: i32,
    pub time: i64,
    /// Where the commit itself lies in `__consumer_offsets`.
    pub record_offset: i64,
    pub place: BatchAddress,
}

#[derive(Clone, Copy, Debug)]
pub struct Rewind {
    pub from: i64,
    pub to: Commit,
    /// How far the group has come since.
    pub reached: i64,
    /// The earlier commit had expired or been deleted, as also happens when a topic is created anew.
    pub after_expiry: bool,
}

/// One group in one partition.
#[derive(Debug, Default)]
pub struct Position {
    pub group: Arc<str>,
    pub topic: Arc<str>,
    pub partition: i32,
    /// The id of the partition of `__consumer_offsets` that holds it.
    pub home: usize,
    pub committed: Option<Commit>,
    /// With the producer id of its transaction, which has no marker.
    pub pending: Option<(i64, Commit)>,
    pub rewind_count: u64,
    /// The latest few.
    pub rewinds: Vec<Rewind>,
    pub commits: u64,
    /// Commits that changed nothing.
    pub idle_commits: u64,
    pub bytes: u64,
    pub first_time: i64,
    is_watched: bool,
    expired_at: Option<i64>,
}

/// A step in the watched group's history.
#[derive(Clone, Debug)]
pub struct Event {
    pub time: i64,
    pub what: Happening,
}

#[derive(Clone, Debug)]
pub enum Happening {
    /// One that took effect and moved the position, from `previous`.
    Commit {
        topic: Arc<str>,
        partition: i32,
        previous: Option<i64>,
        commit: Commit,
        home: usize,
    },
    Expiry {
        topic: Arc<str>,
        partition: i32,
    },
    Rebalance {
        generation: i64,
        members: usize,
    },
}

#[derive(Default)]
pub struct Coordinator {
    /// By topic, partition and group, once `__consumer_offsets` is read. Boxed, since there may be millions to sort.
    pub positions: Vec<Box<Position>>,
    pub members: BTreeMap<String, Vec<Member>>,
    pub events: VecDeque<Event>,
    pub has_dropped_events: bool,
    pub other_groups: BTreeSet<String>,
    pub undecoded: Undecoded,
    scope: Scope,
    watched: Option<String>,
    by_key: HashMap<Key, Box<Position>>,
    /// The last new position's group and topic. A commit has many partitions, which share them.
    names: [Arc<str>; 2],
    expired: HashMap<Key, i64>,
    /// By producer id.
    pending: HashMap<i64, Vec<(Key, Commit)>>,
}

impl Coordinator {
    pub(super) fn new(scope: &Scope, watched: Option<&str>) -> Self {
        Self {
            scope: scope.clone(),
            watched: watched.map(Into::into),
            ..Self::default()
        }
    }

    /// The groups that have a position in a partition.
    pub fn on(&self, topic: &str, partition: i32) -> impl Iterator<Item = &Position> {
        let start = self.positions.partition_point(|position| {
            (&*position.topic, position.partition) < (topic, partition)
        });
        self.positions[start..]
            .iter()
            .map(Box::as_ref)
            .take_while(move |position| {
                (&*position.topic, position.partition) == (topic, partition)
            })
    }

    pub(super) fn replay(&mut self, home: usize, digest: Digest) {
        for change in digest.changes {
            match change {
                Change::Commit {
                    key,
                    producer_id: ..0,
                    size,
                    commit,
                } => self.commit(home, &digest.keys[key], size, commit),
                Change::Commit {
                    key,
                    producer_id,
                    commit,
                    ..
                } => self
                    .pending
                    .entry(producer_id)
                    .or_default()
                    .push((digest.keys[key].into(), commit)),
                Change::Marker {
                    producer_id,
                    committed,
                } => {
                    let pending = self
                        .pending
                        .remove(&producer_id)
                        .filter(|_| committed)
                        .unwrap_or_default();
                    pending
                        .into_iter()
                        .for_each(|(key, commit)| self.commit(home, &key, 0, commit));
                }
                Change::Expiry { key, time } => self.expire(&digest.keys[key], time),
                Change::Membership(change) => self.change_members(*change),
                Change::Undecoded(offset, error) => self.undecoded.add(home, offset, error),
            }
        }
    }

    fn create(&mut self, home: usize, key: &[u8], first_time: i64) -> &mut Position {
        let (group, topic, partition) = parse_key(key);
        let (is_watched, expired_at) = (
            self.watched.as_ref() == Some(&group),
            self.expired.remove(key),
        );
        for (shared, name) in self.names.iter_mut().zip([group, topic]) {
            if **shared != name {
                *shared = name.into();
            }
        }
        let [group, topic] = self.names.clone();
        let position = Position {
            group,
            topic,
            partition,
            home,
            first_time,
            is_watched,
            expired_at,
            ..Position::default()
        };
        self.by_key.entry(key.into()).or_insert(Box::new(position))
    }

    fn commit(&mut self, home: usize, key: &[u8], size: u32, commit: Commit) {
        let is_in_range = self.scope.overlaps(commit.time, commit.time);
        let position = match self.by_key.get_mut(key) {
            Some(position) => position,
            None => self.create(home, key, commit.time),
        };
        // A transactional commit takes effect at its marker, unless a later record has done so meanwhile.
        if position
            .committed
            .is_some_and(|stored| stored.record_offset > commit.record_offset)
        {
            return;
        }
        let previous = position
            .committed
            .replace(commit)
            .map(|previous| previous.offset);
        (position.commits, position.bytes) =
            (position.commits + 1, position.bytes + u64::from(size));
        if previous == Some(commit.offset) {
            return position.idle_commits += 1;
        }
        match previous
            .or(position.expired_at)
            .filter(|&from| (0..from).contains(&commit.offset))
        {
            Some(from) if is_in_range => position.rewind(Rewind {
                from,
                to: commit,
                reached: commit.offset,
                after_expiry: previous.is_none(),
            }),
            _ => position
                .rewinds
                .last_mut()
                .into_iter()
                .for_each(|last| last.reached = last.reached.max(commit.offset)),
        }
        if position.is_watched {
            let what = Happening::Commit {
                topic: position.topic.clone(),
                partition: position.partition,
                previous,
                commit,
                home,
            };
            self.note(commit.time, what);
        }
    }

    fn expire(&mut self, key: &[u8], time: i64) {
        self.pending
            .values_mut()
            .for_each(|pending| pending.retain(|(other, _)| **other != *key));
        let Some((key, position)) = self.by_key.remove_entry(key) else {
            return;
        };
        if self.expired.len() < MAX_REMEMBERED {
            self.expired
                .extend(position.committed.map(|commit| (key, commit.offset)));
        }
        if position.is_watched {
            self.note(
                time,
                Happening::Expiry {
                    topic: position.topic,
                    partition: position.partition,
                },
            );
        }
    }

    fn change_members(&mut self, (group, time, change): (String, i64, Membership)) {
        if self
            .watched
            .as_ref()
            .is_some_and(|watched| *watched != group)
        {
            return self
                .other_groups
                .extend((self.other_groups.len() < MAX_REMEMBERED).then_some(group));
        }
        let members = self.members.entry(group.clone()).or_default();
        let mut generation = None;
        match change {
            Membership::Generation(number, all) => (generation, *members) = (Some(number), all),
            Membership::Epoch(number) => generation = Some(number),
            Membership::Joined(member) => {
                match members.iter_mut().find(|known| known.id == member.id) {
                    Some(known) => *known = member,
                    None => members.push(member),
                }
            }
            Membership::Left(id) => members.retain(|member| member.id != id),
            Membership::Deleted => members.clear(),
        }
        let members = members.len();
        if members == 0 {
            self.members.remove(&group);
        }
        if let Some(generation) = generation.filter(|_| self.watched.is_some()) {
            self.note(
                time,
                Happening::Rebalance {
                    generation,
                    members,
                },
            );
        }
    }

    fn note(&mut self, time: i64, what: Happening) {
        if self.events.len() == MAX_EVENTS {
            self.has_dropped_events = self.events.pop_front().is_some();
        }
        self.events.push_back(Event { time, what });
    }

    pub(super) fn close(&mut self, home: usize, history: &History) {
        for open in &history.open {
            for (key, commit) in self.pending.remove(&open.producer_id).unwrap_or_default() {
                self.create(home, &key, commit.time).pending = Some((open.producer_id, commit));
            }
        }
        self.pending.clear();
        for (_, position) in std::mem::take(&mut self.by_key) {
            if self.watched.is_none() || position.is_watched {
                self.positions.push(position);
            } else if self.other_groups.len() < MAX_REMEMBERED {
                self.other_groups.insert(position.group.to_string());
            }
        }
    }

    pub(super) fn sort(&mut self) {
        self.positions.sort_by_cached_key(|position| {
            (
                position.topic.clone(),
                position.partition,
                position.group.clone(),
            )
        });
    }
}

impl Position {
    fn rewind(&mut self, rewind: Rewind) {
        self.rewind_count += 1;
        if self.rewinds.len() == EXAMPLES {
            self.rewinds.remove(0);
        }
        self.rewinds.push(rewind);
    }
}

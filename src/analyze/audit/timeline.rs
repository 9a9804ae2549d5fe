//! One group's commits on the source topic, and its rebalances.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};

use anyhow::{Result, bail};

use crate::format::message::{self, Decoded, Family};
use crate::format::{CONSUMER_OFFSETS, coordinator_partition};
use crate::report::{Evidence, words};
use crate::scan::{Catalog, Histories, read_records};

/// Of more commits and rebalances than this, the older half is forgotten.
const MAX_EVENTS: usize = 1 << 19;

#[derive(Default)]
pub struct Timeline {
    pub group: String,
    /// By the partition's id.
    partitions: BTreeMap<usize, Commits>,
    rebalances: Vec<Rebalance>,
    events: usize,
}

/// Where and when the coordinator wrote something.
#[derive(Clone, Copy)]
pub struct Mark {
    partition: usize,
    segment: usize,
    offset: i64,
    pub time: i64,
}

#[derive(Clone, Copy)]
pub struct Commit {
    pub offset: i64,
    pub mark: Mark,
}

#[derive(Clone, Copy)]
pub struct Rebalance {
    pub generation: i64,
    pub mark: Mark,
}

/// A commit that went back, and how far the group has come since.
pub struct Rewind {
    pub commit: Commit,
    pub from: i64,
    reached: i64,
}

#[derive(Default)]
pub struct Commits {
    /// In log order, without those that repeat the one before.
    all: Vec<Commit>,
    /// Positions in `all`, by offset.
    by_offset: Vec<u32>,
    pub rewinds: Vec<Rewind>,
    /// Whether commits before the first may be gone.
    is_cut: bool,
}

impl Timeline {
    pub fn read(catalog: &Catalog, histories: &Histories, group: &str, topic: &str) -> Result<Self> {
        let mut timeline = Self { group: group.into(), ..Self::default() };
        let (mut groups, mut topics) = (BTreeSet::new(), BTreeSet::new());
        for source in catalog.topic(CONSUMER_OFFSETS).map(|id| catalog.leading(id)) {
            let Some(history) = histories.get(source) else { continue };
            for (segment, file) in source.replica.segments.iter().enumerate() {
                read_records(std::slice::from_ref(file), 0, |header, record| {
                    let Ok(Decoded { name, key, value, .. }) =
                        message::decode(Family::ConsumerOffsets, record.key, record.value)
                    else {
                        return ControlFlow::Continue(());
                    };
                    let Some(owner) =
                        key.text("group").or(key.text("groupId")).filter(|_| history.outcome(header).is_delivered())
                    else {
                        return ControlFlow::Continue(());
                    };
                    groups.insert(owner.to_owned());
                    let mark = Mark { partition: source.id, segment, offset: record.offset, time: record.timestamp };
                    if owner == group && name.ends_with("OffsetCommit") {
                        topics.extend(key.text("topic").map(String::from));
                        if let Some(partition) = catalog
                            .find(topic, key.int("partition").unwrap_or(-1) as i32)
                            .filter(|_| key.text("topic") == Some(topic))
                        {
                            let is_cut = history.log_start > 0 || history.last_hole_end.is_some();
                            timeline.commit(partition.id, value.and_then(|value| value.int("offset")), mark, is_cut);
                        }
                    } else if owner == group
                        && name.ends_with("GroupMetadata")
                        && let Some(generation) = value.and_then(|value| value.int("generation").or(value.int("epoch")))
                    {
                        timeline.rebalances.push(Rebalance { generation, mark });
                    }
                    ControlFlow::Continue(())
                });
            }
        }
        if !groups.contains(group) {
            bail!("the copy has no trace of the group {group}. {}", advice(catalog, group, &groups));
        } else if !topics.is_empty() && !topics.contains(topic) {
            bail!("the group {group} has no commit on {topic}, only on {}", words::list(topics, 10));
        }
        timeline.partitions.values_mut().for_each(Commits::index);
        Ok(timeline)
    }

    /// With no offset, the commit was deleted or has expired.
    fn commit(&mut self, partition: usize, offset: Option<i64>, mark: Mark, is_cut: bool) {
        let Some(offset) = offset else { return drop(self.partitions.remove(&partition)) };
        let commits = self.partitions.entry(partition).or_insert(Commits { is_cut, ..Commits::default() });
        self.events += usize::from(commits.push(Commit { offset, mark }));
        if self.events + self.rebalances.len() > MAX_EVENTS {
            self.rebalances.drain(..self.rebalances.len() / 2);
            self.partitions.values_mut().for_each(Commits::forget_older_half);
            self.events = self.partitions.values().map(|commits| commits.all.len()).sum();
        }
    }

    pub fn commits(&self, partition: usize) -> Option<&Commits> {
        self.partitions.get(&partition)
    }

    pub fn committed(&self, partition: usize) -> Option<i64> {
        Some(self.commits(partition)?.all.last()?.offset)
    }

    /// The partition's id and the offsets of each range that the group committed past a second time.
    pub fn rereads(&self) -> impl Iterator<Item = (usize, Range<i64>)> {
        self.partitions.iter().flat_map(|(id, commits)| commits.rewinds.iter().map(|rewind| (*id, rewind.reread())))
    }

    /// The first rebalance after a commit, or after the start, and before the partition's next commit.
    pub fn rebalance_after(&self, partition: usize, commit: Option<Commit>) -> Option<Rebalance> {
        let (all, after) = (&self.commits(partition)?.all, commit.map_or(-1, |commit| commit.mark.offset));
        let next = all.get(all.partition_point(|commit| commit.mark.offset <= after));
        let start = self.rebalances.partition_point(|rebalance| rebalance.mark.offset <= after);
        // A group's first rebalance is its birth.
        let first = self.rebalances.get(start.max(1))?;
        next.is_none_or(|next| first.mark.offset < next.mark.offset).then_some(*first)
    }
}

fn advice(catalog: &Catalog, group: &str, groups: &BTreeSet<String>) -> String {
    let count = catalog.metadata.topics.get(CONSUMER_OFFSETS).map_or(50, |topic| topic.partitions.max(1));
    let index = coordinator_partition(group, count);
    match &words::near_misses(group, groups.iter().map(String::as_str))[..] {
        [] if catalog.find(CONSUMER_OFFSETS, index).is_none() => {
            format!("Its commits would be in {CONSUMER_OFFSETS}-{index}: copy that too, or leave out --group")
        }
        [] => format!("It has {}", if groups.is_empty() { "no groups".into() } else { words::list(groups, 20) }),
        near => format!("Did you mean {}?", near.join(" or ")),
    }
}

impl Commits {
    /// Returns whether the commit is news.
    fn push(&mut self, commit: Commit) -> bool {
        match self.all.last().map(|last| last.offset) {
            Some(last) if commit.offset == last => return false,
            Some(from) if commit.offset < from && self.rewinds.len() < 1000 => {
                self.rewinds.push(Rewind { commit, from, reached: commit.offset });
            }
            _ => {}
        }
        if let Some(rewind) = self.rewinds.last_mut() {
            rewind.reached = rewind.reached.max(commit.offset);
        }
        self.all.push(commit);
        true
    }

    fn forget_older_half(&mut self) {
        self.is_cut |= self.all.drain(..self.all.len() / 2).count() > 0;
    }

    fn index(&mut self) {
        self.by_offset = (0..self.all.len() as u32).collect();
        self.by_offset.sort_by_key(|position| self.all[*position as usize].offset);
    }

    /// The commit with the highest offset up to this one; of equals, the first.
    pub fn at_or_below(&self, offset: i64) -> Option<Commit> {
        let commit = |position: &u32| self.all[*position as usize];
        let below = &self.by_offset[..self.by_offset.partition_point(|position| commit(position).offset <= offset)];
        let highest = commit(below.last()?).offset;
        below.get(below.partition_point(|position| commit(position).offset < highest)).map(commit)
    }

    /// Whether the commits around an offset may be gone.
    pub fn may_lack(&self, offset: i64) -> bool {
        self.is_cut && self.all.first().is_none_or(|first| offset < first.offset)
    }
}

impl Rewind {
    pub fn reread(&self) -> Range<i64> {
        self.commit.offset..self.reached.min(self.from)
    }
}

impl Mark {
    pub fn evidence(self, catalog: &Catalog, text: String) -> Evidence {
        Evidence::new(text)
            .file(&catalog.leading(self.partition).replica.segments[self.segment].path)
            .offset(self.offset)
    }
}

//! One group's commits on the source topic and its rebalances, arranged for looking up.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Result, ensure};

use crate::analyze::groups::{self, Event, Groups, Happening};
use crate::log::{Catalog, Histories, History};
use crate::report::words;

/// In one partition; each unsettled key is held against all of them.
const MAX_REWINDS: usize = 1000;

pub struct Timeline {
    pub group: String,
    /// By the partition's id.
    partitions: BTreeMap<usize, Commits>,
    rebalances: Vec<Rebalance>,
}

#[derive(Clone, Copy)]
pub struct Commit {
    pub record: groups::Commit,
    /// The id of its partition of `__consumer_offsets`.
    pub home: usize,
    /// Its position among the group's events, and that of the partition's next commit.
    orders: (usize, usize),
}

#[derive(Clone, Copy)]
pub struct Rebalance {
    pub generation: i64,
    pub time: i64,
    order: usize,
}

/// A commit that went back, and how far the group has come since.
pub struct Rewind {
    pub commit: Commit,
    pub from: i64,
    reached: i64,
}

#[derive(Default)]
pub struct Commits {
    committed: Option<i64>,
    /// By offset, and then by age.
    all: Vec<Commit>,
    pub rewinds: Vec<Rewind>,
    /// Whether commits before the oldest may be gone.
    is_cut: bool,
}

impl Timeline {
    pub fn new(
        catalog: &Catalog,
        histories: &Histories,
        groups: Groups,
        group: &str,
        topic: &str,
    ) -> Result<Self> {
        groups.ensure_found(catalog, group)?;
        let coordinator = groups.coordinator;
        let topics: BTreeSet<_> = coordinator
            .positions
            .iter()
            .map(|position| &*position.topic)
            .collect();
        ensure!(
            topics.is_empty() || topics.contains(topic),
            "the group {group} has no commit on {topic}, only on {}",
            words::list(topics, 10)
        );
        let mut timeline = Self {
            group: group.into(),
            partitions: BTreeMap::new(),
            rebalances: Vec::new(),
        };
        let id = |name: &str, index| {
            catalog
                .find(topic, index)
                .filter(|_| name == topic)
                .map(|source| source.id)
        };
        for (order, Event { time, what }) in coordinator.events.into_iter().enumerate() {
            match what {
                Happening::Commit {
                    topic,
                    partition,
                    commit: record,
                    home,
                    ..
                } => {
                    let Some(id) = id(&topic, partition) else {
                        continue;
                    };
                    timeline.partitions.entry(id).or_default().push(Commit {
                        record,
                        home,
                        orders: (order, usize::MAX),
                    });
                }
                Happening::Rebalance { generation, .. } => timeline.rebalances.push(Rebalance {
                    generation,
                    time,
                    order,
                }),
                Happening::Expiry { .. } => {}
            }
        }
        let has_lost_records =
            |history: &History| history.log_start > 0 || history.last_hole_end.is_some();
        for position in &coordinator.positions {
            let Some(id) = id(&position.topic, position.partition) else {
                continue;
            };
            let commits = timeline.partitions.entry(id).or_default();
            commits.committed = position.committed.map(|commit| commit.offset);
            commits.is_cut = coordinator.has_dropped_events
                || histories
                    .get(catalog.chosen(position.home))
                    .is_none_or(has_lost_records);
        }
        timeline
            .partitions
            .values_mut()
            .for_each(|commits| commits.all.sort_by_key(|commit| commit.record.offset));
        Ok(timeline)
    }

    pub fn commits(&self, partition: usize) -> Option<&Commits> {
        self.partitions.get(&partition)
    }

    pub fn committed(&self, partition: usize) -> Option<i64> {
        self.commits(partition)?.committed
    }

    /// The partition's id and the offsets of each range that the group committed past a second time.
    pub fn rereads(&self) -> impl Iterator<Item = (usize, Range<i64>)> {
        self.partitions
            .iter()
            .flat_map(|(id, commits)| commits.rewinds.iter().map(|rewind| (*id, rewind.reread())))
    }

    /// The first rebalance between a commit and the next in its partition.
    pub fn rebalance_after(&self, commit: Commit) -> Option<Rebalance> {
        let (order, next) = commit.orders;
        let first = self.rebalances.get(
            self.rebalances
                .partition_point(|rebalance| rebalance.order < order),
        )?;
        (first.order < next).then_some(*first)
    }
}

impl Commits {
    fn push(&mut self, commit: Commit) {
        let offset = commit.record.offset;
        if let Some(last) = self.all.last_mut() {
            last.orders.1 = commit.orders.0;
            if offset < last.record.offset && self.rewinds.len() < MAX_REWINDS {
                self.rewinds.push(Rewind {
                    commit,
                    from: last.record.offset,
                    reached: offset,
                });
            }
        }
        if let Some(rewind) = self.rewinds.last_mut() {
            rewind.reached = rewind.reached.max(offset);
        }
        self.all.push(commit);
    }

    /// The latest commit of the highest offset up to this one.
    pub fn at_or_below(&self, offset: i64) -> Option<Commit> {
        self.all[..self
            .all
            .partition_point(|commit| commit.record.offset <= offset)]
            .last()
            .copied()
    }

    /// Whether the commits around an offset may be gone.
    pub fn may_lack(&self, offset: i64) -> bool {
        self.is_cut && self.at_or_below(offset).is_none()
    }
}

impl Rewind {
    pub fn reread(&self) -> Range<i64> {
        self.commit.record.offset..self.reached.min(self.from)
    }
}

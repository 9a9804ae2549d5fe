//! One group's commits on the source topic, as ordinals, so that runs of keys can be held against
//! them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::collect::KeyFacts;
use super::events::Role;
use super::ordinals::Ordinal;
use crate::analyze::groups::{self, EventKind, Groups};
use crate::log::{Coverage, History, PartitionIdx};
use crate::report::words;

/// A commit at the edge of a run, and what the group did next.
#[derive(Clone, Copy)]
pub struct CrashPoint {
    pub commit: groups::Commit,
    /// The partition of `__consumer_offsets` that holds the commit.
    pub coordinator_partition: PartitionIdx,
    /// The first one before the group committed in that partition again.
    pub rebalance: Option<Rebalance>,
}

#[derive(Clone, Copy)]
pub struct Rebalance {
    pub generation: i64,
    pub time: i64,
}

pub struct Commits {
    pub coordinator_partition: Option<PartitionIdx>,
    by_lane: Vec<Option<LaneCommits>>,
}

pub struct LaneCommits {
    /// By offset, and then by age.
    all: Vec<Commit>,
    pub rewinds: Vec<Rewind>,
    /// Whether commits before the oldest may be gone.
    is_cut: bool,
}

pub struct Commit {
    /// The first event that a consumer gets when it starts at this commit.
    pub resumes_at: Ordinal,
    pub point: CrashPoint,
}

pub struct Rewind {
    pub point: CrashPoint,
    /// What the group went back over.
    pub undone: Range<Ordinal>,
    /// The part of that which it has committed past again.
    pub reread: Range<Ordinal>,
}

impl Commits {
    /// Also tells each lane of the source how far it is consumed.
    pub fn new(
        coverage: &Coverage<'_>,
        groups: &Groups,
        group: &str,
        topic: &str,
        keys: &mut KeyFacts,
    ) -> Result<Self> {
        let catalog = coverage.catalog;
        groups.ensure_found(catalog, group)?;
        let positions = &groups.offsets;
        let topics: BTreeSet<_> = positions.iter().map(|position| &*position.topic).collect();
        ensure!(
            topics.is_empty() || topics.contains(topic),
            "the group {group} has no commit on {topic}, only on {}",
            words::list(topics, 10)
        );
        let mut points = crash_points(groups, topic);
        let mut locator = keys.positions.locator();
        let mut by_lane = Vec::new();
        for lane in &mut keys.lanes {
            let (Role::Source, Some(partition)) = (lane.role, lane.partition) else {
                by_lane.push(None);
                continue;
            };
            lane.consumed_below = lane.ordinals.start;
            let number = catalog[partition].index;
            let Some(position) = groups.on(topic, number).next() else {
                by_lane.push(None);
                continue;
            };
            let mut points = points.remove(&number).unwrap_or_default();
            points.sort_by_key(|point| point.commit.offset);

            let mut offsets: BTreeSet<_> = points.iter().map(|it| it.commit.offset).collect();
            offsets.extend(position.committed.map(|commit| commit.offset));
            for rewind in position.rewinds() {
                offsets.extend([rewind.to.offset, rewind.from, rewind.reached]);
            }
            let ordinals = offsets.into_iter().map(|offset| {
                let ordinal = locator.first_from(&lane.ordinals, offset)?;
                let delivered = keys.undelivered.skip_members(ordinal);
                Ok((offset, delivered.min(lane.ordinals.end)))
            });
            let ordinals = ordinals.collect::<io::Result<BTreeMap<_, _>>>()?;

            if let Some(committed) = position.committed {
                lane.consumed_below = ordinals[&committed.offset];
            }
            let commit = |point: CrashPoint| Commit {
                resumes_at: ordinals[&point.commit.offset],
                point,
            };
            let rewinds = position.rewinds().iter().map(|rewind| {
                let start = ordinals[&rewind.to.offset];
                Rewind {
                    point: CrashPoint {
                        commit: rewind.to,
                        coordinator_partition: position.coordinator_partition,
                        rebalance: None,
                    },
                    undone: start..ordinals[&rewind.from],
                    reread: start..ordinals[&rewind.reached.min(rewind.from)].max(start),
                }
            });
            let has_lost_commits =
                |history: &History| history.first_read > 0 || history.last_hole_end.is_some();
            let history = coverage
                .histories
                .get(catalog.chosen(position.coordinator_partition));
            by_lane.push(Some(LaneCommits {
                all: points.into_iter().map(commit).collect(),
                rewinds: rewinds.collect(),
                is_cut: groups.has_dropped_events || history.is_none_or(has_lost_commits),
            }));
        }
        Ok(Self {
            coordinator_partition: positions
                .first()
                .map(|position| position.coordinator_partition),
            by_lane,
        })
    }

    #[inline]
    pub fn of_lane(&self, lane: usize) -> Option<&LaneCommits> {
        self.by_lane[lane].as_ref()
    }

    /// Each range that the group committed past a second time.
    pub fn rereads(&self) -> impl Iterator<Item = &Range<Ordinal>> {
        let lanes = self.by_lane.iter().flatten();
        lanes.flat_map(|commits| commits.rewinds.iter().map(|rewind| &rewind.reread))
    }
}

/// By partition number, the group's commits on a topic, oldest first.
fn crash_points(groups: &Groups, wanted: &str) -> BTreeMap<i32, Vec<CrashPoint>> {
    let mut points = BTreeMap::<_, Vec<_>>::new();
    let mut since_rebalance = BTreeSet::new();
    let Some(first) = groups.offsets.first() else {
        return points;
    };
    for event in &groups.events {
        match &event.kind {
            EventKind::Commit {
                topic,
                partition,
                commit,
                ..
            } if **topic == *wanted => {
                since_rebalance.insert(*partition);
                points.entry(*partition).or_default().push(CrashPoint {
                    commit: *commit,
                    coordinator_partition: first.coordinator_partition,
                    rebalance: None,
                });
            }
            EventKind::Rebalance(rebalance) => {
                for partition in std::mem::take(&mut since_rebalance) {
                    if let Some(last) = points.get_mut(&partition).and_then(|it| it.last_mut()) {
                        last.rebalance = Some(Rebalance {
                            generation: rebalance.generation.into(),
                            time: event.time,
                        });
                    }
                }
            }
            _ => {}
        }
    }
    points
}

impl LaneCommits {
    /// The latest of the commits that resume furthest on, but not after this event.
    pub fn at_or_below(&self, event: Ordinal) -> Option<&Commit> {
        let end = self.all.partition_point(|it| it.resumes_at <= event);
        self.all[..end].last()
    }

    /// A commit that resumes at this event. Several do where markers lie before the event, and then
    /// the one that a rebalance followed tells most.
    pub fn resuming_at(&self, event: Ordinal) -> Option<&Commit> {
        let start = self.all.partition_point(|it| it.resumes_at < event);
        let equals = self.all[start..].iter();
        let equals = equals.take_while(|commit| commit.resumes_at == event);
        equals.max_by_key(|commit| commit.point.rebalance.is_some())
    }

    /// Whether the commits around an event may be gone.
    pub fn may_lack(&self, event: Ordinal) -> bool {
        self.is_cut && self.at_or_below(event).is_none()
    }
}

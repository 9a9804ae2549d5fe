//! Holds each group's commits in each topic against the logs.
//!
//! Directories are copied one after another, so the commits may be older or newer than the data. A
//! fault is proven only where no such difference, and nothing unread, could explain it.

use hashbrown::HashMap;

use super::poison::{self, OddRecord};
use super::{Commit, Group, GroupOffsets, Groups, PendingCommit, PoisonRecord, Rewind};
use crate::log::{CLOCK_SKEW_MS, Coverage, History, LONG_WAIT_MS, PartitionIdx, ReplicaRef};

/// A producer's clock may be much further off than a broker's.
const CLIENT_SKEW_MS: i64 = 10 * CLOCK_SKEW_MS;
/// Fewer commits in the log are no burden for the coordinator.
const FLOOD_COMMITS: u64 = 5000;
/// A flood repeats its offsets in at least this share of its commits, in percent...
const FLOOD_IDLE_PERCENT: u64 = 90;
/// ...or commits in one partition this often. Kafka's default is once in 5 s.
const FLOOD_INTERVAL_MS: u64 = 100;
/// From one default segment of `__consumer_offsets` on, a flood slows the coordinator's start.
const HEAVY_FLOOD_BYTES: u64 = 100_000_000;
/// By chance, a busy group is one record behind in a partition or two, but hardly in more.
const OFF_BY_ONE_PARTITIONS: usize = 3;

/// One fault of one group in one topic.
pub struct GroupFault<'a> {
    pub group: &'a str,
    pub topic: &'a str,
    pub coordinator_partition: PartitionIdx,
    pub is_proven: bool,
    pub fault: Fault<'a>,
}

/// Each list has at least one entry, and each entry names its partition.
pub enum Fault<'a> {
    Rewound {
        count: u64,
        /// The latest rewinds of each partition, latest first.
        rewinds: Vec<(i32, Rewind)>,
    },
    BeyondEnd(Vec<BeyondEnd>),
    BelowStart(Vec<BelowStart>),
    Pending {
        commits: Vec<(i32, PendingCommit)>,
        /// Whether it has kept successors from starting for longer than any transaction may last.
        is_old: bool,
    },
    Flood(Flood<'a>),
    Poison {
        partition: PartitionIdx,
        commit: Commit,
        poison: PoisonRecord,
    },
    OffByOne(Vec<(i32, Commit)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// The partition may just have been copied before the commit.
    Possible,
    Likely,
    Proven,
}

pub struct BeyondEnd {
    pub partition: i32,
    pub commit: Commit,
    /// Where the log ends, or the commit's leader epoch.
    pub end: i64,
    pub is_end_of_epoch: bool,
    pub likelihood: Likelihood,
}

pub struct BelowStart {
    pub partition: i32,
    pub commit: Commit,
    pub log_start: i64,
}

pub struct Flood<'a> {
    pub commits: u64,
    pub idle_commits: u64,
    pub bytes: u64,
    pub is_heavy: bool,
    /// The partition with the most commits, its last commit, and the time that they span.
    pub busiest: &'a GroupOffsets,
    pub last: Commit,
    pub span_ms: i64,
}

/// The faults in scope, by group and topic.
pub fn faults<'a>(groups: &'a Groups, coverage: &Coverage<'_>) -> Vec<GroupFault<'a>> {
    let mut faults = Vec::new();
    let mut odd_records = HashMap::new();
    let is_one_subject =
        |a: &GroupOffsets, b: &GroupOffsets| a.group == b.group && a.topic == b.topic;
    for offsets in groups.offsets.chunk_by(is_one_subject) {
        let first = &offsets[0];
        if !coverage.catalog.scope.has_topic(&first.topic) {
            continue;
        }
        let commits = TopicCommits {
            coverage,
            groups,
            group: groups.groups.get(&first.group),
            coordinator: coverage.catalog.chosen(first.coordinator_partition),
            offsets,
        };
        faults.extend(commits.rewound());
        faults.extend(commits.beyond_end());
        faults.extend(commits.below_start());
        faults.extend(commits.pending());
        faults.extend(commits.flood());
        let poisoned = commits.poison_records(&mut odd_records);
        if poisoned.is_empty() {
            faults.extend(commits.off_by_one());
        }
        faults.extend(poisoned);
    }
    faults
}

/// One group's commits in one topic.
struct TopicCommits<'a, 'c> {
    coverage: &'c Coverage<'c>,
    groups: &'a Groups,
    group: Option<&'a Group>,
    coordinator: ReplicaRef<'c>,
    offsets: &'a [GroupOffsets],
}

/// A commit whose partition was read.
struct CommitInLog<'a, 'c> {
    offsets: &'a GroupOffsets,
    commit: Commit,
    replica: ReplicaRef<'c>,
    history: &'c History,
}

impl<'a, 'c> TopicCommits<'a, 'c> {
    fn fault(&self, fault: Fault<'a>, is_proven: bool) -> GroupFault<'a> {
        let first = &self.offsets[0];
        GroupFault {
            group: &first.group,
            topic: &first.topic,
            coordinator_partition: first.coordinator_partition,
            is_proven,
            fault,
        }
    }

    fn in_scope(&self) -> impl Iterator<Item = &'a GroupOffsets> {
        let scope = &self.coverage.catalog.scope;
        let all = self.offsets.iter();
        all.filter(|offsets| scope.has(&offsets.topic, offsets.partition))
    }

    fn with_logs(&self) -> impl Iterator<Item = CommitInLog<'a, 'c>> {
        self.in_scope().filter_map(|offsets| {
            let replica = self
                .coverage
                .catalog
                .find(&offsets.topic, offsets.partition)?;
            if replica.is_partial {
                return None;
            }
            Some(CommitInLog {
                offsets,
                commit: offsets.position()?,
                replica,
                history: self.coverage.histories.get(replica)?,
            })
        })
    }

    /// Whether eos read all that the coordinator wrote after a commit, so that it is the last.
    fn is_last(&self, commit: Commit) -> bool {
        let from = commit.record_offset;
        self.coverage.has_read(self.coordinator, from..i64::MAX)
            && !self
                .groups
                .undecoded
                .has_any_from(self.coordinator.idx(), from)
    }

    /// Whether a commit did take effect. It may not have where the marker of an abort is lost.
    fn is_sure(&self, commit: Commit) -> bool {
        !commit.is_transactional || self.coverage.has_sure_outcomes(self.coordinator)
    }

    fn is_of_one_moment(&self, replica: ReplicaRef<'_>) -> bool {
        let histories = self.coverage.histories;
        histories.are_of_one_moment(replica, self.coordinator)
    }

    fn has_left(&self, found: &CommitInLog<'_, '_>) -> bool {
        let has_left =
            |group: &Group| group.has_left(&found.offsets.topic, found.commit.record_offset);
        self.group.is_some_and(has_left)
    }

    fn rewound(&self) -> Option<GroupFault<'a>> {
        let scope = &self.coverage.catalog.scope;
        let mut rewinds = Vec::new();
        for offsets in self.in_scope() {
            let latest_first = offsets.rewinds().iter().rev();
            let in_range = latest_first.filter(|it| scope.overlaps(it.to.time, it.to.time));
            rewinds.extend(in_range.map(|rewind| (offsets.partition, *rewind)));
        }
        if rewinds.is_empty() {
            return None;
        }
        // A lost range may hold a tombstone, or the ABORT of the higher commit.
        let is_proven = rewinds.iter().any(|(_, rewind)| !rewind.after_expiry)
            && self.coverage.has_sure_outcomes(self.coordinator)
            && !self.coordinator.is_partial;
        let count = self.in_scope().map(GroupOffsets::rewind_count).sum();
        Some(self.fault(Fault::Rewound { count, rewinds }, is_proven))
    }

    fn beyond_end(&self) -> Option<GroupFault<'a>> {
        let mut all = Vec::new();
        for found in self.with_logs() {
            let Some(mut beyond) = past_epoch(&found).or_else(|| self.past_log(&found)) else {
                continue;
            };
            if !self.is_last(found.commit) || !self.is_sure(found.commit) {
                beyond.likelihood = beyond.likelihood.min(Likelihood::Likely);
            }
            all.push(beyond);
        }
        let likelihood = all.iter().map(|beyond| beyond.likelihood).max()?;
        Some(self.fault(Fault::BeyondEnd(all), likelihood == Likelihood::Proven))
    }

    fn past_log(&self, found: &CommitInLog<'_, '_>) -> Option<BeyondEnd> {
        let CommitInLog {
            commit, history, ..
        } = *found;
        // Where the copy is known to end early, "Not covered" says so.
        let is_cut = !self
            .coverage
            .has_read(found.replica, history.log_end..i64::MAX);
        if commit.offset <= history.log_end || is_cut {
            return None;
        }
        let is_later = |time: Option<i64>, margin| {
            commit.time >= 0 && time > Some(commit.time.saturating_add(margin))
        };
        let is_whole_cluster =
            self.is_of_one_moment(found.replica) && self.coverage.catalog.metadata.has_one_broker();
        let likelihood = if is_whole_cluster || is_later(history.broker_time, CLOCK_SKEW_MS) {
            Likelihood::Proven
        } else if found.replica.is_shut_down || is_later(history.last_timestamp, CLIENT_SKEW_MS) {
            Likelihood::Likely
        } else {
            Likelihood::Possible
        };
        Some(BeyondEnd {
            partition: found.offsets.partition,
            commit,
            end: history.log_end,
            is_end_of_epoch: false,
            likelihood,
        })
    }

    fn below_start(&self) -> Option<GroupFault<'a>> {
        let mut all = Vec::new();
        let mut is_proven = false;
        for found in self.with_logs() {
            let CommitInLog {
                commit, replica, ..
            } = found;
            if commit.offset >= found.history.log_start || self.has_left(&found) {
                continue;
            }
            let topic = &replica.partition.topic;
            let copies = &replica.partition.replicas;
            // Without the broker's word, the first segments may just be elsewhere.
            let is_stated = copies
                .iter()
                .any(|copy| copy.stated_start() > Some(commit.offset));
            let may_be_tiered = !is_stated && self.coverage.catalog.metadata.is_tiered(topic);
            let is_uncopied = copies
                .iter()
                .any(|copy| copy.uncopied().contains(&commit.offset));
            // Streams deletes from its repartition topics right behind its own commits.
            let is_of_one_moment = self.is_of_one_moment(replica);
            let is_purged = topic.ends_with("-repartition") && !is_of_one_moment;
            if may_be_tiered || is_uncopied || is_purged {
                continue;
            }
            is_proven |= is_stated && is_of_one_moment && self.is_last(commit);
            all.push(BelowStart {
                partition: found.offsets.partition,
                commit,
                log_start: found.history.log_start,
            });
        }
        (!all.is_empty()).then(|| self.fault(Fault::BelowStart(all), is_proven))
    }

    fn pending(&self) -> Option<GroupFault<'a>> {
        let latest = |offsets: &GroupOffsets| Some((offsets.partition, *offsets.pending().last()?));
        let commits: Vec<_> = self.in_scope().filter_map(latest).collect();
        let all = commits.iter().map(|(_, pending)| pending.commit);
        let oldest = all.min_by_key(|commit| commit.time)?;
        let now = self.coverage.histories.get(self.coordinator)?.broker_time;
        let is_old = now >= Some(oldest.time.saturating_add(LONG_WAIT_MS));
        Some(self.fault(Fault::Pending { commits, is_old }, self.is_last(oldest)))
    }

    fn flood(&self) -> Option<GroupFault<'a>> {
        let activities = || self.in_scope().map(|offsets| offsets.activity);
        let commits: u64 = activities().map(|it| u64::from(it.commits)).sum();
        if commits < FLOOD_COMMITS {
            return None;
        }
        let idle_commits: u64 = activities().map(|it| u64::from(it.idle_commits)).sum();
        let bytes = activities().map(|it| it.bytes).sum();
        let busiest = self.in_scope().max_by_key(|it| it.activity.commits)?;
        let last = busiest.committed?;
        let span_ms = last.time.saturating_sub(busiest.activity.first_time).max(1);
        let is_idle = idle_commits * 100 >= commits * FLOOD_IDLE_PERCENT;
        let is_hasty = u64::from(busiest.activity.commits) * FLOOD_INTERVAL_MS >= span_ms as u64;
        let flood = Flood {
            commits,
            idle_commits,
            bytes,
            is_heavy: bytes >= HEAVY_FLOOD_BYTES,
            busiest,
            last,
            span_ms,
        };
        (is_idle || is_hasty).then(|| self.fault(Fault::Flood(flood), true))
    }

    /// `odd_records` remembers what was found after each committed offset, for other groups there.
    fn poison_records(
        &self,
        odd_records: &mut HashMap<(PartitionIdx, i64), Option<OddRecord>>,
    ) -> Vec<GroupFault<'a>> {
        let Some(group) = self.group else {
            return Vec::new();
        };
        let stuck_at = |found: CommitInLog<'_, '_>| {
            let CommitInLog {
                commit, replica, ..
            } = found;
            let backlog = found.offsets.backlog?;
            let restarts = poison::restarts(group, found.offsets);
            let is_stuck = backlog.records > 0 && !backlog.is_blocked && poison::is_loop(&restarts);
            if !is_stuck || self.has_left(&found) || !self.is_last(commit) {
                return None;
            }
            let partition = replica.idx();
            let odd = odd_records
                .entry((partition, commit.offset))
                .or_insert_with(|| OddRecord::after(replica, found.history, commit.offset));
            let fault = Fault::Poison {
                partition,
                commit,
                poison: (*odd)?.explains(&restarts)?,
            };
            Some(self.fault(fault, false))
        };
        self.with_logs().filter_map(stuck_at).collect()
    }

    /// Every partition rests on its last record, although that was there before the commit.
    fn off_by_one(&self) -> Option<GroupFault<'a>> {
        let mut commits = Vec::new();
        let mut has_repeated_it = false;
        for found in self.with_logs().filter(|found| found.history.records > 0) {
            let CommitInLog {
                commit, offsets, ..
            } = found;
            let backlog = offsets.backlog?;
            let was_there = found.history.last_timestamp? <= commit.time;
            if !backlog.is_exact || backlog.records != 1 || !was_there || !self.is_last(commit) {
                return None;
            }
            // A member that joined later has read the record again, and committed the same offset.
            let restarts = self.group.map(|group| poison::restarts(group, offsets));
            let is_between = |time: &i64| {
                (found.history.last_timestamp..=Some(commit.time)).contains(&Some(*time))
            };
            has_repeated_it |= commit.record_offset > offsets.resting_since
                && restarts.is_some_and(|restarts| restarts.iter().any(is_between));
            commits.push((offsets.partition, commit));
        }
        let is_pattern = commits.len() >= OFF_BY_ONE_PARTITIONS || has_repeated_it;
        is_pattern.then(|| self.fault(Fault::OffByOne(commits), false))
    }
}

/// The commit names a leader epoch, and an offset that this epoch no longer reaches.
fn past_epoch(found: &CommitInLog<'_, '_>) -> Option<BeyondEnd> {
    let CommitInLog {
        commit, history, ..
    } = *found;
    // Compaction may have taken the first records of the next epoch, but that only moves its start up.
    let end = history.end_of_epoch(commit.leader_epoch)?;
    if commit.leader_epoch < 0 || commit.offset <= end {
        return None;
    }
    // No checksum covers a batch's offset and leader epoch.
    let is_sound = !history.has_losses() && history.corrections.is_empty();
    Some(BeyondEnd {
        partition: found.offsets.partition,
        commit,
        end,
        is_end_of_epoch: true,
        likelihood: if is_sound {
            Likelihood::Proven
        } else {
            Likelihood::Likely
        },
    })
}

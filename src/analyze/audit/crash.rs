//! Where a run of lost or repeated events lies among the group's commits, and what that suggests.

use super::sides::Sides;
use super::timeline::Commit;
use crate::report::{Evidence, words};

/// Events of one partition with none between them. The offsets are inclusive.
#[derive(Clone, Copy)]
pub struct Run {
    pub partition: usize,
    pub first: i64,
    pub last: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    /// Lost up to a commit.
    CommittedFirst,
    /// Lost across several commits.
    KeptCommitting,
    /// Lost from the start of the partition.
    StartedLate,
    /// Lost, while later events under the same commit arrived.
    Skipped,
    /// Repeated from a commit on.
    CrashedBeforeCommit,
    /// Repeated after a commit that went back.
    Rewound,
    /// Repeated, while earlier events under the same commit were not.
    WroteTwice,
    /// The commits of that time are gone.
    Forgotten,
}

#[derive(Clone, Copy)]
pub struct Diagnosis {
    pub pattern: Pattern,
    commit: Option<Commit>,
}

impl Run {
    /// A consumer commits the offset after its last record, or after the markers that follow that.
    pub fn diagnose_loss(self, sides: &Sides<'_>) -> Option<Diagnosis> {
        let commits = sides.timeline.as_ref()?.commits(self.partition)?;
        let next_event = sides
            .seen
            .eventless
            .skip(self.partition, self.last.saturating_add(1));
        let closing = commits
            .at_or_below(next_event)
            .filter(|commit| commit.record.offset > self.last);
        let inner = commits
            .at_or_below(self.last)
            .filter(|commit| commit.record.offset > self.first);
        let (pattern, commit) = match (closing, inner) {
            _ if self.starts_at(sides, sides.history(self.partition)?.log_start) => {
                (Pattern::StartedLate, closing)
            }
            (_, Some(_)) => (Pattern::KeptCommitting, closing.or(inner)),
            (Some(_), None) => (Pattern::CommittedFirst, closing),
            _ if commits.may_lack(self.first) => (Pattern::Forgotten, None),
            _ => (Pattern::Skipped, None),
        };
        Some(Diagnosis { pattern, commit })
    }

    pub fn diagnose_repeat(self, sides: &Sides<'_>) -> Option<Diagnosis> {
        let Some(commits) = sides.timeline.as_ref()?.commits(self.partition) else {
            return Some(Diagnosis {
                pattern: Pattern::CrashedBeforeCommit,
                commit: None,
            });
        };
        let rewind = commits
            .rewinds
            .iter()
            .find(|rewind| (rewind.commit.record.offset..rewind.from).contains(&self.first));
        let before = commits.at_or_below(self.first);
        let resumed_at = before
            .map_or(0, |commit| commit.record.offset)
            .max(sides.history(self.partition)?.log_start);
        let (pattern, commit) = match rewind {
            Some(rewind) => (Pattern::Rewound, Some(rewind.commit)),
            None if commits.may_lack(self.first) => (Pattern::Forgotten, None),
            None if self.starts_at(sides, resumed_at) => (Pattern::CrashedBeforeCommit, before),
            None => (Pattern::WroteTwice, None),
        };
        Some(Diagnosis { pattern, commit })
    }

    pub fn starts_at(self, sides: &Sides<'_>, offset: i64) -> bool {
        sides.seen.eventless.skip(self.partition, offset) == self.first
    }
}

impl Diagnosis {
    /// The commit at the run's edge, and the rebalance that followed it.
    pub fn evidence(self, sides: &Sides<'_>, run: Run) -> Vec<Evidence> {
        let (Some(timeline), Some(commit)) = (&sides.timeline, self.commit) else {
            return Vec::new();
        };
        let (catalog, record) = (&sides.inspection.catalog, commit.record);
        let verb = if self.pattern == Pattern::Rewound {
            "went back to"
        } else {
            "committed"
        };
        let (partition, time) = (&catalog.partitions[run.partition], words::time(record.time));
        let text = format!(
            "{} {verb} offset {} of {partition} at {time}",
            timeline.group, record.offset
        );
        let is_crash = matches!(
            self.pattern,
            Pattern::CommittedFirst | Pattern::CrashedBeforeCommit
        );
        let rebalance = timeline.rebalance_after(commit).filter(|_| is_crash).map(|rebalance| {
            let (delay, generation) =
                (words::duration(rebalance.time.saturating_sub(record.time)), rebalance.generation);
            Evidence::new(format!("it rebalanced {delay} later (generation {generation}), before it committed more"))
        });
        [catalog
            .chosen(commit.home)
            .evidence(record.place, record.record_offset, text)]
        .into_iter()
        .chain(rebalance)
        .collect()
    }
}

impl Pattern {
    pub fn cause(self) -> &'static str {
        match self {
            Self::CommittedFirst => {
                "the lost run ends at a commit, so the consumer likely committed before processing, and stopped in between."
            }
            Self::KeptCommitting => {
                "the group went on committing while nothing reached the sink. It likely committed before processing, or \
                 swallowed the errors of a sink that was down."
            }
            Self::StartedLate => {
                "the lost run starts with the log. The group began further on (auto.offset.reset=latest), or committed \
                 before processing its first poll, or the sink's side covers only a later time."
            }
            Self::Skipped => {
                "later events under the same commit did arrive, so this is no crash. The consumer likely swallowed an error, \
                 filters these events, or processes in parallel."
            }
            Self::CrashedBeforeCommit => {
                "the repeated run starts where the group resumed, so the consumer likely crashed before committing, or lost \
                 the partition, and processed these again."
            }
            Self::Rewound => {
                "the group's offset was moved back, and the consumer processed these again."
            }
            Self::WroteTwice => {
                "the repeated run does not start at a commit. The consumer likely retried a write that had succeeded."
            }
            Self::Forgotten => {
                "the group's commits from that time have been compacted away, so the crash point is unknown."
            }
        }
    }
}

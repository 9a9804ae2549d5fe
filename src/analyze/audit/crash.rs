//! Where a run of lost or repeated events lies among the group's commits, and what that suggests.

use super::commits::{Commit, CrashPoint};
use super::ordinals::Ordinal;
use super::sides::Sides;

/// Events of one lane with none between them.
#[derive(Clone, Copy)]
pub struct Run {
    pub lane: usize,
    pub first: Ordinal,
    pub last: Ordinal,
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
    CommitsGone,
}

#[derive(Clone, Copy)]
pub struct Diagnosis {
    pub pattern: Pattern,
    pub crash_point: Option<CrashPoint>,
}

impl Diagnosis {
    fn new(pattern: Pattern, commit: Option<&Commit>) -> Self {
        Self {
            pattern,
            crash_point: commit.map(|commit| commit.point),
        }
    }

    /// The generation that took over from the consumer that stopped here.
    pub fn next_generation(self) -> Option<i64> {
        Some(self.crash_point?.rebalance?.generation)
    }
}

impl Run {
    pub fn diagnose_loss(self, sides: &Sides<'_>) -> Option<Diagnosis> {
        let commits = sides.commits.as_ref()?.of_lane(self.lane)?;
        let ordinals = &sides.keys.lanes[self.lane].ordinals;
        let next_event = |from| sides.keys.undelivered.skip_members(from).min(ordinals.end);
        let closing = commits.resuming_at(next_event(self.last.plus(1)));
        let inner = commits
            .at_or_below(self.last)
            .filter(|commit| commit.resumes_at > self.first);
        let has_crashed = closing.is_some_and(|commit| commit.point.rebalance.is_some());
        // A consumer that loses its first poll leaves the same gap as one that starts at the
        // latest offset. Only the first is replaced right after its commit.
        let is_first_poll = has_crashed && inner.is_none();
        Some(
            if self.first == next_event(ordinals.start) && !is_first_poll {
                Diagnosis::new(Pattern::StartedLate, closing)
            } else if inner.is_some() {
                Diagnosis::new(Pattern::KeptCommitting, closing.or(inner))
            } else if closing.is_some() {
                Diagnosis::new(Pattern::CommittedFirst, closing)
            } else if commits.may_lack(self.first) {
                Diagnosis::new(Pattern::CommitsGone, None)
            } else {
                Diagnosis::new(Pattern::Skipped, None)
            },
        )
    }

    pub fn diagnose_repeat(self, sides: &Sides<'_>) -> Option<Diagnosis> {
        let Some(commits) = sides.commits.as_ref()?.of_lane(self.lane) else {
            return Some(Diagnosis::new(Pattern::CrashedBeforeCommit, None));
        };
        let mut rewinds = commits.rewinds.iter();
        if let Some(rewind) = rewinds.find(|rewind| rewind.undone.contains(&self.first)) {
            return Some(Diagnosis {
                pattern: Pattern::Rewound,
                crash_point: Some(rewind.point),
            });
        }
        let start = sides.keys.lanes[self.lane].ordinals.start;
        let resumed_at = match commits.at_or_below(self.first) {
            Some(commit) => commit.resumes_at,
            None => sides.keys.undelivered.skip_members(start),
        };
        Some(if commits.may_lack(self.first) {
            Diagnosis::new(Pattern::CommitsGone, None)
        } else if resumed_at == self.first {
            Diagnosis::new(
                Pattern::CrashedBeforeCommit,
                commits.resuming_at(resumed_at),
            )
        } else {
            Diagnosis::new(Pattern::WroteTwice, None)
        })
    }
}

//! What is counted about each topic's repeats.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Pattern;
use super::copies::{RecordCopy, Sort, View};
use super::runs::Run;
use crate::analyze::keys::Place;
use crate::log::Outcome;
use crate::report::EXAMPLES;

/// So many runs of each kind are kept, for evidence and pictures. The table has all copies.
const MOST_RUNS: usize = 64;

/// Of the events that came more than once.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub events: u64,
    /// The copies after each event's first.
    pub surplus: u64,
    /// The rest count events too.
    pub identical: u64,
    pub same_timestamp: u64,
    /// The second copy came soon after the first.
    pub soon: u64,
    pub in_equal_batches: u64,
    /// Of those, the ones whose timestamps no application would give twice.
    pub in_retried_batches: u64,
    /// The second copy is the very first record of its producer session.
    pub opens_session: u64,
    pub transactional: u64,
    /// Either copy is in a transaction, so a lost marker may undo the repeat.
    pub resting_on_markers: u64,
    /// At most one copy is committed.
    pub uncommitted: u64,
    /// They lie in a run that is long, or follows its originals directly.
    pub in_telling_runs: u64,
    /// They come at a steady beat, under an id like the others.
    pub periodic: u64,
}

/// What an event's [`Totals`] need to know beyond its first two copies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EventFacts {
    pub copies: u64,
    pub is_identical: bool,
    pub is_uncommitted: bool,
    pub is_in_scope: bool,
}

impl Totals {
    #[inline]
    pub fn of_event(
        first: &RecordCopy,
        again: &RecordCopy,
        facts: EventFacts,
        soon_ms: i64,
    ) -> Self {
        let in_equal_batches = first.is_in_batch_equal_to(again);
        // Whole seconds are what an application sets, and not a client's clock.
        let has_client_time = first.batch_has_several_times() || first.timestamp % 1000 != 0;
        let opens_session = again
            .producer()
            .is_some_and(|producer| producer.sequence == 0)
            && (first.producer_id() != again.producer_id() || again.outcome() == Outcome::Plain);
        Self {
            events: 1,
            surplus: facts.copies - 1,
            identical: facts.is_identical.into(),
            same_timestamp: (first.timestamp == again.timestamp).into(),
            soon: (again.timestamp.abs_diff(first.timestamp) <= soon_ms as u64).into(),
            in_equal_batches: in_equal_batches.into(),
            in_retried_batches: (in_equal_batches && has_client_time).into(),
            opens_session: opens_session.into(),
            transactional: (again.outcome() != Outcome::Plain).into(),
            resting_on_markers: ([first.outcome(), again.outcome()] != [Outcome::Plain; 2]).into(),
            uncommitted: facts.is_uncommitted.into(),
            in_telling_runs: 0,
            periodic: 0,
        }
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.events += other.events;
        self.surplus += other.surplus;
        self.identical += other.identical;
        self.same_timestamp += other.same_timestamp;
        self.soon += other.soon;
        self.in_equal_batches += other.in_equal_batches;
        self.in_retried_batches += other.in_retried_batches;
        self.opens_session += other.opens_session;
        self.transactional += other.transactional;
        self.resting_on_markers += other.resting_on_markers;
        self.uncommitted += other.uncommitted;
        self.in_telling_runs += other.in_telling_runs;
        self.periodic += other.periodic;
    }
}

/// The earliest and the latest of some times.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Times {
    pub first: i64,
    pub last: i64,
}

impl Times {
    pub fn widen(times: &mut Option<Self>, first: i64, last: i64) {
        let times = times.get_or_insert(Self { first, last });
        times.first = times.first.min(first);
        times.last = times.last.max(last);
    }
}

/// Repeats of one sort and pattern are judged together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub sort: Sort,
    pub pattern: Pattern,
}

#[derive(Clone, Default)]
pub struct ClassTally {
    /// The verdict rests on these, whatever the filters.
    pub all: Totals,
    pub in_scope: Totals,
    /// Of the surplus copies in scope.
    pub times: Option<Times>,
    /// The first in log order.
    pub runs: Vec<Run>,
    pub run_count: u64,
}

impl ClassTally {
    pub fn wants_run_at(&self, place: Place) -> bool {
        self.runs.len() < MOST_RUNS
            || self
                .runs
                .last()
                .is_some_and(|last| place < last.first.place())
    }

    pub fn add_run(&mut self, run: Run) {
        let index = self
            .runs
            .partition_point(|other| other.first.place() < run.first.place());
        self.runs.insert(index, run);
        self.runs.truncate(MOST_RUNS);
    }

    pub fn merge(&mut self, other: Self) {
        self.all.add(&other.all);
        self.in_scope.add(&other.in_scope);
        if let Some(times) = other.times {
            Times::widen(&mut self.times, times.first, times.last);
        }
        self.run_count += other.run_count;
        for run in other.runs {
            self.add_run(run);
        }
    }
}

/// The repeats of one topic in one view.
#[derive(Default)]
pub struct ViewTally {
    pub classes: BTreeMap<Class, ClassTally>,
    /// In log order, the places of the runs that are no single records.
    pub patterns: Vec<(Range<Place>, Pattern)>,
}

impl ViewTally {
    pub fn totals(&self, counts: impl Fn(&Class) -> bool) -> Totals {
        let mut totals = Totals::default();
        for (_, tally) in self.classes.iter().filter(|(class, _)| counts(class)) {
            totals.add(&tally.all);
        }
        totals
    }
}

/// One or two copies of an event, to show as evidence.
#[derive(Clone)]
pub struct Example {
    pub label: Vec<u8>,
    pub first: RecordCopy,
    pub again: Option<RecordCopy>,
}

/// A count, and the first examples in log order.
#[derive(Clone, Default)]
pub struct Examples {
    pub count: u64,
    pub examples: Vec<Example>,
}

impl Examples {
    pub fn add(&mut self, label: &[u8], first: RecordCopy, again: RecordCopy) {
        self.count += 1;
        if self
            .examples
            .get(EXAMPLES - 1)
            .is_none_or(|last| again.place() < Self::place(last))
        {
            self.keep([Example {
                label: label.into(),
                first,
                again: Some(again),
            }]);
        }
    }

    fn place(example: &Example) -> Place {
        example.again.unwrap_or(example.first).place()
    }

    fn keep(&mut self, examples: impl IntoIterator<Item = Example>) {
        self.examples.extend(examples);
        self.examples.sort_by_key(Self::place);
        self.examples.truncate(EXAMPLES);
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.keep(other.examples);
    }
}

/// The rows that a snapshot read after they had been delivered.
#[derive(Clone, Default)]
pub struct RepeatedSnapshot {
    pub rows: Examples,
    /// The rows that only an incremental snapshot read again.
    pub incremental: u64,
    pub times: Option<Times>,
}

/// What came of trying the telling fields beside a key or an anchor.
#[derive(Clone, Copy, Default)]
pub struct Trial {
    /// The values of the wider key that repeat, although they are different events or not known to be one.
    pub repeated: u64,
    /// The repeats that lack the telling fields.
    pub unreadable: u64,
}

#[derive(Default)]
pub struct TopicTally {
    pub views: BTreeMap<View, ViewTally>,
    /// The events that only read_uncommitted gets again.
    pub hidden: Examples,
    /// Whether one of those lies in a transaction that may yet commit.
    pub has_open_copy: bool,
    pub snapshot: RepeatedSnapshot,
    /// The key of `--equals`, where it is no duplicate.
    pub single: Option<Example>,
    /// The events that share their anchor with another.
    pub sharing_anchor: u64,
    /// The repeated events that lack the chosen anchor.
    pub without_anchor: u64,
    pub key_trial: Trial,
    pub anchor_trial: Trial,
}

impl TopicTally {
    pub fn class(&mut self, view: View, class: Class) -> &mut ClassTally {
        self.views
            .entry(view)
            .or_default()
            .classes
            .entry(class)
            .or_default()
    }

    pub fn merge(&mut self, other: Self) {
        for (view, tally) in other.views {
            for (class, tally) in tally.classes {
                self.class(view, class).merge(tally);
            }
        }
        self.hidden.merge(other.hidden);
        self.has_open_copy |= other.has_open_copy;
        self.snapshot.rows.merge(other.snapshot.rows);
        self.snapshot.incremental += other.snapshot.incremental;
        if let Some(times) = other.snapshot.times {
            Times::widen(&mut self.snapshot.times, times.first, times.last);
        }
        self.single = self.single.take().or(other.single);
        self.sharing_anchor += other.sharing_anchor;
        self.without_anchor += other.without_anchor;
        for (trial, other) in [
            (&mut self.key_trial, other.key_trial),
            (&mut self.anchor_trial, other.anchor_trial),
        ] {
            trial.repeated += other.repeated;
            trial.unreadable += other.unreadable;
        }
    }
}

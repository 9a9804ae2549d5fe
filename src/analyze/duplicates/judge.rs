//! Decides which repeats of a learned identity are faults.
//!
//! Healthy topics are full of equal records: heartbeats, readings, pages that are opened twice. A repeat is a fault
//! only where something says that the two records are one event, and such repeats are the exception in their topic.

use std::collections::BTreeSet;

use super::copies::{Sign, View};
use super::plan::PlannedTopic;
use super::tally::{Class, TopicTally, Totals, ViewTally};
use super::{Cause, Pattern, Run, Undecided};
use crate::payload::identity::{Basis, Comparison, Leniency};

/// Where more than this share of the events comes again, repeats are what the topic is for.
const MOST: f64 = 0.5;
/// Up to this share, scattered repeats of an id are the exception.
const RARE: f64 = 0.05;
/// Up to this share of scattered repeats, content does not recur by chance either.
const ALL_BUT_UNIQUE: f64 = 0.01;
/// Where more than this share of the records shares its id with another event, the id names a thing and no event.
const SHARED_ID: f64 = 0.1;
/// A small topic has room for this many exceptions, whatever their share.
const FEW: u64 = 2;
/// Fewer records that all come twice may be somebody's test.
const FEWEST_IN_WHOLE_REPLAY: u64 = 10;
/// A sender gets stuck on a few rows. More events at a steady beat are a list on a schedule.
const MOST_IN_LOOP: u64 = 10;

/// The repeats of a topic that are faults.
pub struct Faults {
    pub view: View,
    pub classes: BTreeSet<Class>,
}

pub struct Judge<'a> {
    pub topic: &'a PlannedTopic,
    pub comparison: &'a Comparison,
    pub tally: &'a TopicTally,
    /// The records that were searched by learned identity.
    pub records: u64,
}

impl Judge<'_> {
    /// The view with the most surplus copies that are faults, and of equals the strictest.
    pub fn faults(&self) -> Option<Faults> {
        let learned = self
            .tally
            .views
            .iter()
            .filter(|(view, _)| **view != View::Key);
        let each = learned.map(|(&view, tally)| {
            let classes = match view {
                View::Learned(leniency) => self.view(tally, leniency).faults(),
                _ if self.topic.is_compacted && self.topic.sender.is_none() => BTreeSet::new(),
                _ => tally.classes.keys().copied().collect(),
            };
            let surplus = tally.totals(|class| classes.contains(class)).surplus;
            (surplus, view != View::Tandem, Faults { view, classes })
        });
        let (surplus, _, faults) =
            each.max_by_key(|(surplus, is_learned, _)| (*surplus, *is_learned))?;
        (surplus > 0).then_some(faults)
    }

    /// Why eos cannot call the topic sound, although it found no fault.
    pub fn undecided(&self) -> Option<Undecided> {
        let identity = &self.topic.identity;
        let may_be_resend = |class: &Class| match class.sort.sign {
            Sign::Harmless => false,
            Sign::None | Sign::Twins => class.sort.basis != Basis::Time,
            Sign::FrozenTime | Sign::SameTimestamp => true,
        };
        let lenient = self.tally.views.get(&View::Learned(Leniency::Stamps));
        let events = lenient.map_or(0, |tally| tally.totals(may_be_resend).events);
        let is_weak = |anchor: &crate::payload::identity::Anchor| anchor.basis == Basis::Time;
        if self.records < 2 {
            None
        } else if events > 0 {
            Some(Undecided::Repeats { events })
        } else if let Some(id) = &self.comparison.unexplained_id {
            Some(Undecided::IdRepeats { id: id.clone() })
        } else if identity.has_id() {
            None
        } else if identity.is_opaque {
            Some(Undecided::Opaque)
        } else {
            identity
                .anchors
                .iter()
                .all(is_weak)
                .then_some(Undecided::NoId)
        }
    }

    fn view<'v>(&'v self, tally: &'v ViewTally, leniency: Leniency) -> ViewJudge<'v> {
        let all = tally.totals(|_| true);
        let is_suspect = |class: &Class| class.sort.sign != Sign::Harmless;
        let singles = tally.totals(|class| is_suspect(class) && class.pattern == Pattern::Single);
        let events = self.records.saturating_sub(all.surplus).max(1) as f64;
        ViewJudge {
            judge: self,
            tally,
            leniency,
            repeated_share: tally.totals(is_suspect).events as f64 / events,
            singles: singles.events,
            singles_share: singles.events as f64 / events,
            has_twins: tally
                .classes
                .keys()
                .any(|class| class.sort.sign == Sign::Twins),
            is_id_shared: self.tally.sharing_anchor as f64 > SHARED_ID * self.records as f64,
        }
    }
}

/// Whether the originals were written in one short go, long before their repeat, as an export is.
fn is_burst_after_rest(run: &Run) -> bool {
    const SHORTEST_REST_MS: i64 = 60_000;
    const REST_TO_BURST: i64 = 10;
    let burst_ms = run
        .last_original
        .timestamp
        .saturating_sub(run.first_original.timestamp);
    let rest_ms = run
        .first
        .timestamp
        .saturating_sub(run.last_original.timestamp);
    rest_ms >= SHORTEST_REST_MS.max(burst_ms.saturating_mul(REST_TO_BURST))
}

struct ViewJudge<'a> {
    judge: &'a Judge<'a>,
    tally: &'a ViewTally,
    leniency: Leniency,
    /// Of the topic's events, the share that comes again.
    repeated_share: f64,
    singles: u64,
    singles_share: f64,
    has_twins: bool,
    is_id_shared: bool,
}

impl ViewJudge<'_> {
    fn faults(&self) -> BTreeSet<Class> {
        let classes = self.tally.classes.iter();
        let mut faults: BTreeSet<_> = classes
            .filter(|(class, tally)| self.is_fault(class, &tally.all))
            .map(|(class, _)| *class)
            .collect();
        // A replay leaves a single record in some partitions, and a copy may come too soon for its time to count as frozen.
        let is_straggler = |class: &&Class| {
            let is_alike = |fault: &Class| {
                fault.sort.cause == class.sort.cause && fault.sort.basis == class.sort.basis
            };
            let alike = self
                .tally
                .totals(|other| faults.contains(other) && is_alike(other));
            !matches!(class.sort.sign, Sign::Harmless | Sign::Twins)
                && (class.sort.basis != Basis::Time || class.sort.sign != Sign::None)
                && self.tally.classes[*class].all.events <= alike.events
        };
        let stragglers: Vec<_> = self
            .tally
            .classes
            .keys()
            .filter(is_straggler)
            .copied()
            .collect();
        faults.extend(stragglers);
        faults
    }

    fn is_fault(&self, class: &Class, totals: &Totals) -> bool {
        let basis = match class.sort.basis {
            Basis::Id if self.is_id_shared => Basis::Content,
            basis => basis,
        };
        let is_frozen = class.sort.sign == Sign::FrozenTime;
        match class.sort.sign {
            _ if basis == Basis::Position => true,
            _ if class.sort.cause == Cause::Retry
                && totals.in_retried_batches > 0
                && !self.has_twins =>
            {
                true
            }
            Sign::Harmless | Sign::Twins => false,
            Sign::SameTimestamp => self.is_same_record(basis, class, totals),
            // Writing a compacted key's value again changes nothing.
            Sign::None if self.judge.topic.is_compacted && self.judge.topic.sender.is_none() => {
                false
            }
            Sign::None if basis == Basis::Time => false,
            _ if self.repeated_share > MOST => self.is_whole_replay(basis, class, totals),
            _ => match class.pattern {
                Pattern::Replay | Pattern::Concurrent => {
                    self.is_telling_run(basis, is_frozen, totals)
                }
                Pattern::Loop if is_frozen => totals.events <= MOST_IN_LOOP || basis == Basis::Id,
                Pattern::Loop => self.is_stuck(basis, totals),
                Pattern::Single if is_frozen => basis == Basis::Id || self.are_singles_within(RARE),
                Pattern::Single => basis == Basis::Id && self.is_resend_of_id(class, totals),
            },
        }
    }

    fn are_singles_within(&self, share: f64) -> bool {
        self.singles <= FEW || self.singles_share <= share
    }

    /// Equal bytes with equal timestamps come from a retry or a mirror, unless such records are usual in the topic.
    fn is_same_record(&self, basis: Basis, class: &Class, totals: &Totals) -> bool {
        let identity = &self.judge.topic.identity;
        let is_rare = self.repeated_share <= MOST || totals.events <= FEW;
        match basis {
            _ if totals.in_retried_batches > 0 && class.sort.cause == Cause::Retry => {
                self.tally.classes[class]
                    .runs
                    .iter()
                    .any(|run| run.first.batch_has_several_times())
            }
            Basis::Position | Basis::Id => true,
            _ if self.has_twins => false,
            _ if identity.has_distinct_content => is_rare || totals.in_telling_runs > 0,
            _ => {
                is_rare
                    && totals.in_telling_runs * 2 > totals.events
                    && totals.events >= FEWEST_IN_WHOLE_REPLAY
            }
        }
    }

    /// Most of the topic came exactly twice and in order, from a sender that had started again.
    fn is_whole_replay(&self, basis: Basis, class: &Class, totals: &Totals) -> bool {
        let Judge {
            topic, comparison, ..
        } = self.judge;
        let all = self.tally.totals(|_| true);
        let has_id = basis == Basis::Id && topic.identity.is_in_value(comparison.anchor);
        let is_new_send = match class.sort.sign {
            Sign::FrozenTime => has_id || totals.opens_session > 0,
            _ if self.ignores_more_than_times(class) || class.sort.cause == Cause::SameSession => {
                false
            }
            _ if totals.identical == 0
                && self.tally.classes[class]
                    .runs
                    .iter()
                    .all(is_burst_after_rest) =>
            {
                false
            }
            _ => has_id || totals.opens_session > 0,
        };
        matches!(class.pattern, Pattern::Replay | Pattern::Concurrent)
            && all.surplus == all.events
            && all.events >= FEWEST_IN_WHOLE_REPLAY
            // In a second snapshot some things have changed, and in a replay none has.
            && (class.sort.basis != Basis::Id || self.judge.tally.sharing_anchor == 0)
            && is_new_send
    }

    /// Whether a stricter view lacks some of these repeats.
    fn ignores_more_than_times(&self, class: &Class) -> bool {
        let stricter = self.judge.tally.views.get(&View::Learned(Leniency::Times));
        let same = stricter.and_then(|tally| tally.classes.get(class));
        self.leniency == Leniency::Stamps
            && same.is_none_or(|same| same.all.events * 2 < self.tally.classes[class].all.events)
    }

    fn is_telling_run(&self, basis: Basis, is_frozen: bool, totals: &Totals) -> bool {
        // Where many records repeat singly, some of them are neighbours by chance.
        let is_no_chance = self.are_singles_within(ALL_BUT_UNIQUE) || totals.events >= self.singles;
        let follows_schedule =
            totals.surplus >= 2 * totals.events && totals.soon * 2 < totals.events;
        match basis {
            _ if follows_schedule => false,
            _ if is_frozen => is_no_chance || basis == Basis::Id,
            Basis::Id => {
                is_no_chance
                    && (totals.events > FEW || totals.opens_session > 0 || totals.identical > 0)
            }
            _ => {
                self.are_singles_within(ALL_BUT_UNIQUE)
                    && totals.in_telling_runs * 2 > totals.events
                    && (totals.events > FEW || totals.opens_session > 0)
            }
        }
    }

    /// A few ids come again at the beat of a poll.
    fn is_stuck(&self, basis: Basis, totals: &Totals) -> bool {
        basis == Basis::Id
            && totals.events <= MOST_IN_LOOP
            && totals.periodic * 2 > totals.events
            && self.are_singles_within(RARE)
    }

    /// An id that is otherwise unique comes again by itself. A thing's id, such as a user's, does so at any time.
    fn is_resend_of_id(&self, class: &Class, totals: &Totals) -> bool {
        let Judge {
            topic, comparison, ..
        } = self.judge;
        let is_rare = self.are_singles_within(RARE);
        let is_soon = totals.soon * 4 >= totals.events * 3;
        if totals.identical * 2 > totals.events {
            return is_soon || is_rare && topic.identity.has_varied_content();
        }
        // One producer that writes two records with ids of their own may be listing the items of one order.
        let may_be_items = comparison.has_doubtful_id
            && self.ignores_more_than_times(class)
            && matches!(
                class.sort.cause,
                Cause::SameSession | Cause::NoProducerId | Cause::Unknown
            );
        is_rare && is_soon && topic.identity.has_varied_content() && !may_be_items
    }
}

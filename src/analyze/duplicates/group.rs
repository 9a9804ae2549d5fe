//! Sorts a bucket of candidates into the copies of each event.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Mutex;

use hashbrown::HashMap;

use super::confirm::{Candidate, Confirmer, Detail, Entry, Lane, SortKey};
use super::copies::{Copies, LaterCopy, RecordCopy, Sign, Sort, View, Views};
use super::plan::TopicIdx;
use super::runs::{Run, Surplus};
use super::tally::{Class, EventFacts, Example, Times, TopicTally, Totals};
use super::{Cause, Pattern};
use crate::analyze::keys::{PlaceRanges, RealKeys};
use crate::log::{Outcome, PartitionIdx};

use crate::payload::identity::{Basis, ChangeKind, Leniency};
use crate::spill::{self, Buckets, Outbox, Sorted, Sorter, Spool};

/// An event keeps this many copies in memory. Only these are split further by a stricter leniency.
const HEAD: usize = 256;
/// So many events under one anchor are looked at together.
const NEIGHBOURS: usize = 32;
/// Copies that one producer writes to different partitions within this time are fan-out.
const FAN_OUT_MS: u64 = 1000;
/// A wider key is tried on this many different values under one key.
const MOST_TRIAL_VALUES: usize = 1 << 20;
/// What a thread gathers before it hands it over.
const HELD_BYTES: usize = 1 << 20;

pub struct Grouped {
    /// The [`Copies`] of each repeated event, by sort key.
    pub events: Sorter,
    /// What did not fit in their heads.
    pub rest: Spool,
    /// The [`Surplus`] copies outside loops, by range of places.
    pub surplus: Buckets,
    pub tallies: Vec<TopicTally>,
}

pub struct Grouper<'a> {
    pub confirmer: &'a Confirmer<'a>,
    pub ranges: &'a PlaceRanges,
    /// By topic.
    pub soon_ms: &'a [i64],
}

/// What the threads add to at any time.
struct Shared {
    rest: Mutex<Spool>,
    surplus: Mutex<Buckets>,
}

impl Grouper<'_> {
    pub fn group(&self, candidates: RealKeys) -> io::Result<Grouped> {
        let Confirmer { settings, plan, .. } = self.confirmer;
        let shared = Shared {
            rest: Mutex::new(Spool::new(settings.spill.share(16))),
            surplus: Mutex::new(Buckets::new(self.ranges.count(), &settings.spill)),
        };
        let mut events = Sorter::new(settings.spill.clone());
        let mut tallies: Vec<_> = plan.indexes().map(|_| TopicTally::default()).collect();
        let work = |sorted: Sorted<'_>| self.group_bucket(sorted, &shared);
        candidates.each_bucket(settings, work, |mut output| {
            output.hand_over()?;
            for (topic, tally) in output.tallies {
                tallies[topic.get()].merge(tally);
            }
            events.absorb(&output.events)
        })?;
        Ok(Grouped {
            events,
            rest: shared.rest.into_inner().expect("a panic has ended the run"),
            surplus: shared
                .surplus
                .into_inner()
                .expect("a panic has ended the run"),
            tallies,
        })
    }

    fn group_bucket<'s>(
        &'s self,
        mut sorted: Sorted<'_>,
        shared: &'s Shared,
    ) -> io::Result<Output<'s>> {
        let settings = self.confirmer.settings;
        let budget = settings.spill.share(settings.threads);
        let mut output = Output {
            grouper: self,
            shared,
            events: Sorter::new(budget),
            listed_by_key: 0,
            spare_head: Vec::new(),
            surplus: Outbox::default(),
            tallies: BTreeMap::new(),
        };
        let mut under_anchor = UnderAnchor::default();

        while let Some((key, entry)) = sorted.next_item::<Entry<'_>>()? {
            under_anchor.add(SortKey(key), &entry, &mut output)?;
        }
        under_anchor.end(&mut output)?;
        output.events.sort()?;
        Ok(output)
    }
}

/// The candidates that are one event under the greatest leniency.
#[derive(Default)]
struct Event {
    key: Vec<u8>,
    /// The first of the copies that consumers get.
    head: Vec<Candidate>,
    count: u64,
    cause: Cause,
    is_identical: bool,
    is_in_scope: bool,
    /// The strictest leniency under which the copies beyond the head are still this event.
    rest_agrees_under: Option<Leniency>,
    last: Option<RecordCopy>,
    last_seen: Option<(PartitionIdx, i64)>,
    /// The first copy that only read_uncommitted gets.
    hidden: Option<RecordCopy>,
    rest: Vec<Range<u64>>,
    unwritten_rest: Vec<u8>,
}

impl Event {
    fn reset(&mut self, key: SortKey<'_>) {
        key.0.clone_into(&mut self.key);
        self.head.clear();
        self.count = 0;
        self.cause = Cause::default();
        self.is_identical = true;
        self.is_in_scope = false;
        self.rest_agrees_under = Some(Leniency::Exact);
        self.last = None;
        self.last_seen = None;
        self.hidden = None;
        self.rest.clear();
    }

    fn add(&mut self, entry: &Entry<'_>, output: &Output<'_>) -> io::Result<()> {
        let Candidate { copy, detail, .. } = entry.candidate;
        // Overlapping segments hold one record twice, and a list may hold one key twice. A consumer gets the offset once.
        let seen = Some((copy.partition(), copy.offset));
        if std::mem::replace(&mut self.last_seen, seen) == seen {
            return Ok(());
        }
        self.is_in_scope |= entry.candidate.is_in_scope;
        if !copy.outcome().is_delivered() && !output.grouper.confirmer.query.reads_uncommitted {
            self.hidden.get_or_insert(copy);
            return Ok(());
        }
        let is_head_open = self.count == self.head.len() as u64 && self.head.len() < HEAD;
        self.count += 1 + u64::from(entry.abridged_count);
        self.last = Some(copy);
        if is_head_open && entry.abridged.is_empty() {
            self.head.push(entry.candidate);
            return Ok(());
        }
        // An abridged stretch follows copies in full, so the head is never empty here.
        let first = &self.head[0];
        let topic = &output.grouper.confirmer.plan[SortKey(&self.key).topic()];
        self.cause = self.cause.max(Cause::between(&first.copy, &copy, topic));
        self.is_identical &= first.copy.content == copy.content;
        let agrees = |leniency: &Leniency| first.detail.event(*leniency) == detail.event(*leniency);
        let strictest = Leniency::ALL.into_iter().rfind(agrees);
        self.rest_agrees_under = self.rest_agrees_under.min(strictest);
        let abridged = entry.abridged;
        spill::append(&mut self.unwritten_rest, &LaterCopy { abridged, copy });
        if self.unwritten_rest.len() > HELD_BYTES {
            self.write_rest(output.shared)?;
        }
        Ok(())
    }

    fn write_rest(&mut self, shared: &Shared) -> io::Result<()> {
        if !self.unwritten_rest.is_empty() {
            let mut spool = shared.rest.lock().expect("a panic has ended the run");
            self.rest.push(spool.append(&self.unwritten_rest)?);
            self.unwritten_rest = Vec::new();
        }
        Ok(())
    }

    /// Offsets order the copies within a partition. Across partitions only time can.
    fn order_head(&mut self) {
        let partition = |candidate: &Candidate| candidate.copy.partition();
        if self.head.first().map(partition) != self.head.last().map(partition) {
            self.head.sort_by_key(|candidate| candidate.copy.timestamp);
        }
    }

    /// Whether an event that came only once lies between this one's first two copies, so that a state has flipped back.
    fn flips_back(&self, neighbours: &[Self]) -> bool {
        let [first, again, ..] = &self.head[..] else {
            return false;
        };
        let time = |candidate: &Candidate| (candidate.copy.timestamp, candidate.copy.place());
        let mut once = neighbours.iter().filter(|other| other.count == 1);
        once.any(|other| (time(first)..time(again)).contains(&time(&other.head[0])))
    }
}

impl Detail {
    fn event(&self, leniency: Leniency) -> Option<u64> {
        match self {
            Self::Event { hashes, .. } => Some(hashes.under(leniency)),
            _ => None,
        }
    }
}

/// The events that share one anchor or key.
#[derive(Default)]
struct UnderAnchor {
    /// The first `count` are in use. The others keep their memory.
    events: Vec<Event>,
    count: usize,
    /// How often each value of the telling fields has come: for each copy under a key, for each event under an anchor.
    trials: HashMap<Option<u64>, u32>,
}

impl UnderAnchor {
    fn add(
        &mut self,
        key: SortKey<'_>,
        entry: &Entry<'_>,
        output: &mut Output<'_>,
    ) -> io::Result<()> {
        let last = self.events[..self.count]
            .last()
            .map(|event| SortKey(&event.key));
        if last != Some(key) {
            let is_same_anchor =
                last.is_some_and(|last| last.without_event() == key.without_event());
            if !is_same_anchor {
                self.end(output)?;
            } else if self.count == NEIGHBOURS {
                self.end_events(output)?;
            }
            if self.count == self.events.len() {
                self.events.push(Event::default());
            }
            self.events[self.count].reset(key);
            self.count += 1;
        }
        let event = &mut self.events[self.count - 1];
        let before = event.count;
        event.add(entry, output)?;
        let added = (event.count - before) as u32;
        let approach = &output.grouper.confirmer.approaches[key.topic().get()];
        let uses = match key.lane() {
            Lane::Key if approach.telling_key.is_some() => added,
            Lane::Anchor if before == 0 => added,
            _ => 0,
        };
        if uses > 0 && self.trials.len() < MOST_TRIAL_VALUES {
            let count = self.trials.entry(entry.candidate.trial).or_default();
            *count = count.saturating_add(uses);
        }
        Ok(())
    }

    fn end(&mut self, output: &mut Output<'_>) -> io::Result<()> {
        if let Some(event) = self.events[..self.count].first()
            && !self.trials.is_empty()
        {
            let key = SortKey(&event.key);
            let uses: u64 = self.trials.values().map(|count| u64::from(*count)).sum();
            let has_telling = output.grouper.confirmer.approaches[key.topic().get()]
                .telling_anchor
                .is_some();
            let is_repeated = uses > 1 || event.count > 1;
            let tally = output.tally(key.topic());
            let trial = match key.lane() {
                Lane::Key => &mut tally.key_trial,
                _ => &mut tally.anchor_trial,
            };
            for (value, count) in self.trials.drain() {
                match value {
                    None if key.lane() == Lane::Key || has_telling => {
                        trial.unreadable += u64::from(is_repeated)
                    }
                    _ => trial.repeated += u64::from(count > 1),
                }
            }
            // A table that one large group has grown would be slow to drain for every small one.
            self.trials.shrink_to(NEIGHBOURS);
            if key.lane() == Lane::Anchor {
                tally.sharing_anchor += uses - 1;
            }
        }
        self.end_events(output)
    }

    fn end_events(&mut self, output: &mut Output<'_>) -> io::Result<()> {
        let events = &mut self.events[..std::mem::take(&mut self.count)];
        for event in &mut *events {
            event.order_head();
            event.write_rest(output.shared)?;
        }
        for event in &*events {
            output.add(event, event.flips_back(events))?;
        }
        Ok(())
    }
}

/// What one bucket gives.
struct Output<'a> {
    grouper: &'a Grouper<'a>,
    shared: &'a Shared,
    events: Sorter,
    /// How many of them are repeats of the `--key`.
    listed_by_key: u64,
    spare_head: Vec<RecordCopy>,
    surplus: Outbox,
    tallies: BTreeMap<TopicIdx, TopicTally>,
}

impl Output<'_> {
    fn tally(&mut self, topic: TopicIdx) -> &mut TopicTally {
        self.tallies.entry(topic).or_default()
    }

    fn hand_over(&mut self) -> io::Result<()> {
        let mut buckets = self
            .shared
            .surplus
            .lock()
            .expect("a panic has ended the run");
        self.surplus.move_to(&mut buckets)
    }

    fn add(&mut self, event: &Event, flips_back: bool) -> io::Result<()> {
        let key = SortKey(&event.key);
        let only = Views::default();
        match key.lane() {
            Lane::Row => self.add_row(event),
            _ if event.count < 2 => self.add_unrepeated(event),
            Lane::Key => self.add_copies(event, only.with(View::Key), false)?,
            Lane::Tandem => self.add_copies(event, only.with(View::Tandem), false)?,
            Lane::Anchor => self.add_under_each_leniency(event, flips_back)?,
        }
        if self.surplus.size_in_bytes() > HELD_BYTES {
            self.hand_over()?;
        }
        Ok(())
    }

    fn add_unrepeated(&mut self, event: &Event) {
        let key = SortKey(&event.key);
        let delivered = event.head.first().map(|candidate| candidate.copy);
        if key.lane() == Lane::Tandem || !event.is_in_scope {
            return;
        }
        if let (Some(delivered), Some(hidden)) = (delivered, event.hidden) {
            self.tally(key.topic()).has_open_copy |= hidden.outcome() == Outcome::Open;
            let mut copies = [hidden, delivered];
            copies.sort_by_key(|copy| (copy.timestamp, copy.offset));
            self.tally(key.topic())
                .hidden
                .add(key.label(), copies[0], copies[1]);
        }
        if self.grouper.confirmer.query.equals.is_some() {
            self.tally(key.topic()).single = delivered.or(event.hidden).map(|first| Example {
                label: key.label().into(),
                first,
                again: None,
            });
        }
    }

    fn add_row(&mut self, event: &Event) {
        let key = SortKey(&event.key);
        let is_read = |later: &&Candidate| {
            later.is_in_scope && later.detail != Detail::Row(ChangeKind::Change)
        };
        let mut reads = event.head.iter().skip(1).filter(is_read);
        let Some(read) = reads.clone().next() else {
            return;
        };
        let snapshot = &mut self.tally(key.topic()).snapshot;
        snapshot
            .rows
            .add(key.label(), event.head[0].copy, read.copy);
        snapshot.incremental +=
            u64::from(reads.all(|read| read.detail == Detail::Row(ChangeKind::IncrementalRead)));
        Times::widen(
            &mut snapshot.times,
            read.copy.timestamp,
            read.copy.timestamp,
        );
    }

    /// Adds the event once for all the leniencies under which it stays whole, and then its parts under the others.
    fn add_under_each_leniency(&mut self, event: &Event, flips_back: bool) -> io::Result<()> {
        let mut whole = Views::default();
        for leniency in Leniency::ALL {
            let hash = |candidate: &Candidate| candidate.detail.event(leniency);
            let is_whole = event
                .head
                .iter()
                .all(|candidate| hash(candidate) == hash(&event.head[0]));
            if is_whole && event.rest_agrees_under >= Some(leniency) {
                whole = whole.with(View::Learned(leniency));
                continue;
            }
            let mut sorted = event.head.clone();
            sorted.sort_by_key(hash);
            let view = Views::default().with(View::Learned(leniency));
            for part in sorted
                .chunk_by(|a, b| hash(a) == hash(b))
                .filter(|part| part.len() > 1)
            {
                let part = Event {
                    key: event.key.clone(),
                    count: part.len() as u64,
                    is_identical: true,
                    is_in_scope: part.iter().any(|candidate| candidate.is_in_scope),
                    last: part.last().map(|candidate| candidate.copy),
                    head: part.into(),
                    ..Event::default()
                };
                self.add_copies(&part, view, flips_back)?;
            }
        }
        self.add_copies(event, whole, flips_back)
    }

    fn add_copies(&mut self, event: &Event, views: Views, flips_back: bool) -> io::Result<()> {
        let head = &event.head[..];
        let key = SortKey(&event.key);
        let topic = key.topic();
        let first = &head[0].copy;
        let later = || head[1..].iter().map(|candidate| &candidate.copy);
        let planned = &self.grouper.confirmer.plan[topic];
        let causes = later().map(|copy| Cause::between(first, copy, planned));
        let mut head_copies = std::mem::take(&mut self.spare_head);
        head_copies.clear();
        head_copies.extend(head.iter().map(|candidate| candidate.copy));
        let copies = Copies {
            topic,
            views,
            sort: Sort {
                basis: self.basis(key, &head[0]),
                cause: causes.fold(event.cause, Cause::max),
                sign: self.sign(key, head, flips_back),
            },
            count: event.count,
            is_identical: event.is_identical && later().all(|copy| copy.content == first.content),
            is_in_scope: event.is_in_scope,
            head: head_copies,
            rest: event.rest.clone(),
        };
        if let Detail::Event { anchor, .. } = head[0].detail
            && anchor.map(usize::from)
                != Some(
                    self.grouper.confirmer.approaches[topic.get()]
                        .comparison
                        .anchor,
                )
        {
            self.tally(topic).without_anchor += 1;
        }
        let delivered = copies
            .head
            .iter()
            .filter(|copy| copy.outcome().is_delivered());
        let facts = EventFacts {
            copies: copies.count,
            is_identical: copies.is_identical,
            is_uncommitted: delivered.take(2).count() < 2,
            is_in_scope: copies.is_in_scope,
        };
        if copies.is_loop() {
            self.add_loop(event, &copies, facts);
        } else {
            for (index, pair) in copies.head.windows(2).enumerate() {
                let surplus = Surplus {
                    topic,
                    views,
                    sort: copies.sort,
                    facts,
                    is_second: index == 0,
                    original: pair[0],
                    copy: pair[1],
                    label: key.label(),
                };
                let place = pair[1].place();
                let range = self.grouper.ranges.index_of(place.address());
                self.surplus.push(range, &place.to_key(), &surplus);
            }
        }
        if copies.is_in_scope && self.may_be_listed(key.lane()) {
            self.listed_by_key += u64::from(key.lane() == Lane::Key);
            self.events.push_item(key.0, &copies)?;
        }
        self.spare_head = copies.head;
        Ok(())
    }

    /// Every repeat of a `--key` is listed, so the first of all are among the first of each bucket. Which of the
    /// other events are faults is not known yet.
    fn may_be_listed(&self, lane: Lane) -> bool {
        match self.grouper.confirmer.query.most_listed {
            None => true,
            Some(most) if lane == Lane::Key => self.listed_by_key < most,
            Some(most) => most > 0,
        }
    }

    fn add_loop(&mut self, event: &Event, copies: &Copies, facts: EventFacts) {
        let key = SortKey(&event.key);
        let first = copies.head[0];
        let again = copies.head.get(1).copied().or(event.last).unwrap_or(first);
        let last = match event.rest.is_empty() {
            true => copies.head[copies.head.len() - 1],
            false => event.last.unwrap_or(again),
        };
        let mut totals = Totals::of_event(
            &first,
            &again,
            facts,
            self.grouper.soon_ms[copies.topic.get()],
        );
        if let Detail::Event {
            anchor: Some(anchor),
            ..
        } = event.head[0].detail
        {
            let identity = &self.grouper.confirmer.plan[copies.topic].identity;
            totals.periodic = u64::from(
                is_periodic(&copies.head) && identity.is_usual_id(anchor.into(), key.label()),
            );
        }
        for view in copies.views.iter() {
            let class = Class {
                sort: copies.sort,
                pattern: Pattern::Loop,
            };
            let tally = self.tally(copies.topic).class(view, class);
            tally.all.add(&totals);
            if !copies.is_in_scope {
                continue;
            }
            tally.in_scope.add(&totals);
            Times::widen(&mut tally.times, again.timestamp, last.timestamp);
            tally.run_count += 1;
            if tally.wants_run_at(again.place()) {
                tally.add_run(Run {
                    pattern: Pattern::Loop,
                    records: copies.count - 1,
                    first: again,
                    last,
                    first_original: first,
                    last_original: first,
                    has_ordered_originals: true,
                    label: key.label().into(),
                    copies: copies.count,
                });
            }
        }
    }

    fn basis(&self, key: SortKey<'_>, first: &Candidate) -> Basis {
        let anchors = &self.grouper.confirmer.plan[key.topic()].identity.anchors;
        match first.detail {
            _ if key.lane() == Lane::Tandem => Basis::Content,
            Detail::Event { anchor, .. } => {
                anchor.map_or(Basis::Time, |index| anchors[usize::from(index)].basis)
            }
            _ => Basis::Id,
        }
    }

    fn sign(&self, key: SortKey<'_>, head: &[Candidate], flips_back: bool) -> Sign {
        let (Lane::Anchor, [first, again, ..]) = (key.lane(), head) else {
            return Sign::None;
        };
        let topic = &self.grouper.confirmer.plan[key.topic()];
        let event_time = |candidate: &Candidate| match candidate.detail {
            Detail::Event { hashes, .. } => hashes.event_time,
            _ => None,
        };
        let moved_ms = head[head.len() - 1]
            .copy
            .timestamp
            .saturating_sub(first.copy.timestamp);
        let is_frozen = event_time(first).is_some()
            && head
                .iter()
                .all(|candidate| event_time(candidate) == event_time(first))
            && topic
                .identity
                .frozen_after_ms()
                .is_some_and(|slack_ms| moved_ms > slack_ms);
        let are_twins = |pair: &[Candidate]| {
            pair[0].copy.shares_batch_with(&pair[1].copy)
                && pair[0].copy.is_equal_with_time(&pair[1].copy)
        };
        if is_fan_out(head, topic.partitions.len()) {
            Sign::Harmless
        } else if first.copy.producer().is_none()
            && self.basis(key, first) > Basis::Id
            && head.windows(2).any(are_twins)
        {
            Sign::Twins
        } else if is_frozen {
            Sign::FrozenTime
        } else if first.copy.is_equal_with_time(&again.copy)
            && !first.copy.shares_batch_with(&again.copy)
        {
            Sign::SameTimestamp
        } else if flips_back {
            Sign::Harmless
        } else {
            Sign::None
        }
    }
}

/// Whether one producer wrote the record to every partition, or to several, at once.
fn is_fan_out(copies: &[Candidate], partitions: usize) -> bool {
    const SEVERAL: usize = 3;
    let first = &copies[0].copy;
    let is_alike = |(index, Candidate { copy, .. }): (usize, &Candidate)| {
        copies[..index]
            .iter()
            .all(|other| other.copy.partition() != copy.partition())
            && copy.producer_id() == first.producer_id()
            && copy.timestamp.abs_diff(first.timestamp) <= FAN_OUT_MS
    };
    copies.len() >= partitions.min(SEVERAL) && copies.iter().enumerate().all(is_alike)
}

/// Whether most pauses between the copies are within a quarter of the usual one, as a poll's are.
fn is_periodic(copies: &[RecordCopy]) -> bool {
    let pauses = copies
        .windows(2)
        .map(|pair| pair[1].timestamp.abs_diff(pair[0].timestamp));
    let mut pauses: Vec<_> = pauses.collect();
    pauses.sort_unstable();
    let usual = pauses.get(pauses.len() / 2).copied().unwrap_or(0);
    let regular = pauses
        .iter()
        .filter(|pause| pause.abs_diff(usual) <= usual / 4);
    regular.count() * 4 >= pauses.len() * 3
}

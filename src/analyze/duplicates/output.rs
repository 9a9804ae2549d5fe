//! What comes of each event: its counts, its surplus copies, and its row in the table.

use std::collections::{BTreeMap, BinaryHeap};
use std::io;

use super::candidate::{Candidate, Detail, Lane, SortKey};
use super::copies::{Copies, RecordCopy, Sign, Sort, View, Views};
use super::event::Event;
use super::group::{Grouper, HELD_BYTES};
use super::plan::TopicIdx;
use super::runs::{Run, Surplus};
use super::tally::{Class, EventFacts, Example, Times, TopicTally, Totals};
use super::{Cause, Pattern};
use crate::log::Outcome;
use crate::payload::identity::{Basis, ChangeKind, Leniency};
use crate::spill::{Outbox, Sorter};

/// Copies that one producer writes to different partitions within this time are fan-out.
const FAN_OUT_MS: u64 = 1000;

/// What one task gives.
pub struct Output<'a> {
    pub grouper: &'a Grouper<'a>,
    pub events: Sorter,
    pub tallies: BTreeMap<TopicIdx, TopicTally>,
    /// How many candidates a running broker has deleted meanwhile.
    pub gone: u64,
    /// The first keys among the repeats of the `--key` so far.
    listed_keys: BinaryHeap<Vec<u8>>,
    spare_head: Vec<RecordCopy>,
    surplus: Outbox,
    joins_runs: bool,
    /// The last surplus copy and its label, for as long as the next ones may join it.
    open_surplus: Option<Surplus<'static>>,
    open_label: Vec<u8>,
}

impl<'a> Output<'a> {
    pub fn new(grouper: &'a Grouper<'a>) -> Self {
        let settings = grouper.confirmer.settings;
        Self {
            grouper,
            events: Sorter::new(settings.spill.share(settings.threads)),
            tallies: BTreeMap::new(),
            gone: 0,
            listed_keys: BinaryHeap::new(),
            spare_head: Vec::new(),
            surplus: Outbox::default(),
            joins_runs: false,
            open_surplus: None,
            open_label: Vec::new(),
        }
    }

    /// For events of two copies, which come in log order and share no record with another.
    pub fn joining_runs(grouper: &'a Grouper<'a>) -> Self {
        Self {
            joins_runs: true,
            ..Self::new(grouper)
        }
    }

    pub fn finish(mut self) -> io::Result<Self> {
        self.close_surplus();
        self.hand_over()?;
        self.events.sort()?;
        Ok(self)
    }

    pub fn tally(&mut self, topic: TopicIdx) -> &mut TopicTally {
        self.tallies.entry(topic).or_default()
    }

    fn hand_over(&mut self) -> io::Result<()> {
        let buckets = self.grouper.surplus.lock();
        self.surplus
            .move_to(&mut buckets.expect("a panic has ended the run"))
    }

    #[inline]
    fn add_surplus(&mut self, surplus: Surplus<'static>, label: &[u8]) {
        let soon_ms = self.grouper.soon_ms[surplus.topic.get()];
        if self.joins_runs
            && let Some(open) = &mut self.open_surplus
            && open.is_joined_by(&surplus, soon_ms)
        {
            return;
        }
        self.close_surplus();
        self.open_surplus = Some(surplus);
        label.clone_into(&mut self.open_label);
    }

    fn close_surplus(&mut self) {
        if let Some(open) = self.open_surplus.take() {
            let place = open.copy.place();
            let range = self.grouper.ranges.index_of(place.address());
            let label = &self.open_label;
            self.surplus
                .push(range, &place.to_key(), &Surplus { label, ..open });
        }
    }

    pub fn add(&mut self, event: &Event, flips_back: bool) -> io::Result<()> {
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
                self.add_copies(&event.part(part), view, flips_back)?;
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
                    label: &[],
                    following: None,
                };
                self.add_surplus(surplus, key.label());
            }
        }
        if copies.is_in_scope && self.may_be_listed(key) {
            self.events.push_item(key.0, &copies)?;
        }
        self.spare_head = copies.head;
        Ok(())
    }

    /// Every repeat of a `--key` is listed, so the first of all are among the first of each task. Which of the
    /// other events are faults is not known yet.
    #[inline]
    fn may_be_listed(&mut self, key: SortKey<'_>) -> bool {
        let most = match self.grouper.confirmer.query.most_listed {
            Some(most @ 1..) if key.lane() == Lane::Key => most,
            most => return most != Some(0),
        };
        if self.listed_keys.len() as u64 == most {
            if self.listed_keys.peek().is_some_and(|last| **last < *key.0) {
                return false;
            }
            self.listed_keys.pop();
        }
        self.listed_keys.push(key.0.into());
        true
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

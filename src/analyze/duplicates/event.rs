//! Sorts the candidates under one anchor or key into events.

use std::io;
use std::ops::Range;

use hashbrown::HashMap;

use super::Cause;
use super::candidate::{Candidate, Detail, Entry, Lane, SortKey};
use super::copies::{LaterCopy, RecordCopy};
use super::group::{Grouper, HELD_BYTES};
use super::output::Output;
use crate::log::PartitionIdx;
use crate::payload::identity::Leniency;
use crate::spill;

/// An event keeps this many copies in memory. Only these are split further by a stricter leniency.
const HEAD: usize = 256;
/// So many events under one anchor are looked at together.
const NEIGHBOURS: usize = 32;
/// A wider key is tried on this many different values under one key.
const MOST_TRIAL_VALUES: usize = 1 << 20;

/// The candidates that are one event under the greatest leniency.
#[derive(Default)]
pub struct Event {
    pub key: Vec<u8>,
    /// The first of the copies that consumers get.
    pub head: Vec<Candidate>,
    pub count: u64,
    pub cause: Cause,
    pub is_identical: bool,
    pub is_in_scope: bool,
    /// The strictest leniency under which the copies beyond the head are still this event.
    pub rest_agrees_under: Option<Leniency>,
    pub last: Option<RecordCopy>,
    last_seen: Option<(PartitionIdx, i64)>,
    /// The first copy that only read_uncommitted gets.
    pub hidden: Option<RecordCopy>,
    pub rest: Vec<Range<u64>>,
    unwritten_rest: Vec<u8>,
}

impl Event {
    /// Some of its copies, which are one event under a stricter leniency.
    pub fn part(&self, copies: &[Candidate]) -> Self {
        Self {
            key: self.key.clone(),
            count: copies.len() as u64,
            is_identical: true,
            is_in_scope: copies.iter().any(|candidate| candidate.is_in_scope),
            last: copies.last().map(|candidate| candidate.copy),
            head: copies.into(),
            ..Self::default()
        }
    }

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
            self.write_rest(output.grouper)?;
        }
        Ok(())
    }

    fn write_rest(&mut self, grouper: &Grouper<'_>) -> io::Result<()> {
        if !self.unwritten_rest.is_empty() {
            let mut spool = grouper.rest.lock().expect("a panic has ended the run");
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
    pub fn event(&self, leniency: Leniency) -> Option<u64> {
        match self {
            Self::Event { hashes, .. } => Some(hashes.under(leniency)),
            _ => None,
        }
    }
}

/// The events that share one anchor or key.
#[derive(Default)]
pub struct UnderAnchor {
    /// The first `count` are in use. The others keep their memory.
    events: Vec<Event>,
    count: usize,
    /// How often each value of the telling fields has come: for each copy under a key, for each event under an anchor.
    trials: HashMap<Option<u64>, u32>,
}

impl UnderAnchor {
    /// Entries come by sort key, and equal keys in log order.
    #[inline]
    pub fn add(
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

    pub fn end(&mut self, output: &mut Output<'_>) -> io::Result<()> {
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
            event.write_rest(output.grouper)?;
        }
        for event in &*events {
            output.add(event, event.flips_back(events))?;
        }
        Ok(())
    }
}

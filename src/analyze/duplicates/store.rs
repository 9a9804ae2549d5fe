//! Keeps the copies of the events that are faults, on disk if they are many.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::candidate::SortKey;
use super::copies::{Abridged, Copies, LaterCopy, RecordCopy, View};
use super::judge::Faults;
use super::lookup::records_at;
use super::tally::Class;
use super::{Cause, Pattern, Query};
use crate::analyze::keys::{Place, Places};
use crate::log::PartitionIdx;
use crate::payload;
use crate::source::{Replica, Source};
use crate::spill::{self, Sorter, Spool};

/// How many of an event's copies are compared with its first.
const COMPARED: usize = 8;

/// Which events of a topic are listed.
#[derive(Default)]
pub struct Listing {
    pub faults: Option<Faults>,
    /// In log order, the first and the last place of each run.
    pub patterns: BTreeMap<View, Vec<(Range<Place>, Pattern)>>,
}

impl Listing {
    /// None unless the event is listed.
    fn pattern(&self, copies: &Copies) -> Option<Pattern> {
        let faults = self
            .faults
            .as_ref()
            .filter(|_| !copies.views.has(View::Key));
        let view = faults.map_or(View::Key, |faults| faults.view);
        if !copies.views.has(view) {
            return None;
        }
        let pattern = match (copies.head.get(1), self.patterns.get(&view)) {
            _ if copies.is_loop() => Pattern::Loop,
            (Some(again), Some(runs)) => {
                let run = runs.get(runs.partition_point(|(places, _)| places.end < again.place()));
                let run = run.filter(|(places, _)| places.start <= again.place());
                run.map_or(Pattern::Single, |(_, pattern)| *pattern)
            }
            _ => Pattern::Single,
        };
        let class = Class {
            sort: copies.sort,
            pattern,
        };
        faults
            .is_none_or(|faults| faults.classes.contains(&class))
            .then_some(pattern)
    }
}

/// It outlives the catalog, since a table's rows are made while the report is written.
pub struct Store {
    pub(super) events: Sorter,
    pub(super) rest: Spool,
    /// By topic.
    pub(super) listings: Vec<Listing>,
    pub(super) query: Rc<Query>,
    pub(super) places: Places,
    pub(super) source: Arc<dyn Source>,
    /// The chosen copies in the topics that have repeats. Payloads are not kept, but read again to be compared.
    pub(super) replicas: BTreeMap<PartitionIdx, Arc<Replica>>,
}

/// An event that came more than once.
pub struct Listed {
    /// An index into the result's topics.
    pub topic: usize,
    /// The business key, or what a person can know the event by.
    pub label: Vec<u8>,
    pub cause: Cause,
    pub pattern: Pattern,
    pub is_identical: bool,
    copies: Copies,
}

impl Listed {
    pub fn original(&self) -> &RecordCopy {
        &self.copies.head[0]
    }

    /// The first copy, and some of those that differ from it.
    pub fn to_compare(&self) -> Vec<RecordCopy> {
        let first = self.original();
        let others = self
            .copies
            .head
            .iter()
            .filter(|copy| copy.content != first.content);
        [first]
            .into_iter()
            .chain(others.take(COMPARED))
            .copied()
            .collect()
    }
}

impl Store {
    /// The events by topic and key.
    pub fn events(&self) -> io::Result<impl Iterator<Item = io::Result<Listed>>> {
        let mut events = self.events.merged()?;
        let mut next = move || {
            while let Some((key, copies)) = events.next_item::<Copies>()? {
                if let Some(pattern) = self.listings[copies.topic.get()].pattern(&copies) {
                    return Ok(Some(Listed {
                        topic: copies.topic.get(),
                        label: SortKey(key).label().into(),
                        cause: copies.sort.cause,
                        pattern,
                        is_identical: copies.is_identical,
                        copies,
                    }));
                }
            }
            Ok(None)
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }

    /// The partitions that hold a copy of any event.
    pub fn partitions(&self) -> io::Result<BTreeSet<PartitionIdx>> {
        let mut partitions = BTreeSet::new();
        for event in self.events()? {
            self.each_copy(&event?, |copy| {
                partitions.insert(copy.partition());
                Ok(())
            })?;
            // A large replay soon shows in every partition.
            if partitions.len() == self.replicas.len() {
                break;
            }
        }
        Ok(partitions)
    }

    /// Visits the copies of an event, the original first.
    pub fn each_copy(
        &self,
        event: &Listed,
        mut visit: impl FnMut(&RecordCopy) -> io::Result<()>,
    ) -> io::Result<()> {
        event.copies.head.iter().try_for_each(&mut visit)?;
        let mut block = Vec::new();
        for range in &event.copies.rest {
            block.clear();
            self.rest.read(range.clone(), &mut block)?;
            for later in spill::items::<LaterCopy<'_>>(&block) {
                expand(&later?)?.iter().rev().try_for_each(&mut visit)?;
            }
        }
        Ok(())
    }

    /// Visits each copy that a finding counts, with its event.
    pub fn each_surplus(&self, mut visit: impl FnMut(&Listed, &RecordCopy)) -> io::Result<()> {
        for event in self.events()? {
            let event = event?;
            let mut is_original = true;
            self.each_copy(&event, |copy| {
                if !std::mem::take(&mut is_original) {
                    visit(&event, copy);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Where a copy's batch lies in its partition's chosen replica.
    pub fn address(&self, copy: &RecordCopy) -> crate::source::BatchAddress {
        self.places.locate(copy.place().address()).1
    }

    /// For each list of copies, the selectors of the fields in which the others differ from the first.
    pub fn differs_in(&self, lists: &[Vec<RecordCopy>]) -> Vec<BTreeSet<String>> {
        let compared = lists.iter().filter(|copies| copies.len() > 1).flatten();
        let wanted = compared.map(|copy| copy.place()).collect();
        let replica_of = |partition| &*self.replicas[&partition];
        let records = records_at(&*self.source, replica_of, &self.places, wanted);
        let compare = |copies: &Vec<RecordCopy>| {
            let mut found = copies
                .iter()
                .filter_map(|copy| Some(records.get(&copy.place())?.record()));
            let Some(first) = found.next() else {
                return BTreeSet::new();
            };
            let each =
                found.flat_map(|other| payload::differs_in(&self.query.schemas, &first, &other));
            each.collect()
        };
        lists.iter().map(compare).collect()
    }
}

/// A copy and the abridged ones before it, the newest first.
fn expand(later: &LaterCopy<'_>) -> io::Result<Vec<RecordCopy>> {
    let steps: Vec<_> = spill::items::<Abridged>(later.abridged).collect::<io::Result<_>>()?;
    let mut copy = later.copy;
    let mut copies = vec![copy];
    for step in steps.iter().rev() {
        copy.offset = copy.offset.wrapping_sub(step.offset);
        copy.timestamp = copy.timestamp.wrapping_sub(step.timestamp);
        copy.sequence_or_crc = copy.sequence_or_crc.wrapping_sub(step.sequence);
        copies.push(copy);
    }
    Ok(copies)
}

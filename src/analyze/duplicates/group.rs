//! Sorts the candidates into the copies of each event, in parallel.

use std::io;
use std::sync::Mutex;

use super::candidate::{Entry, SortKey};
use super::confirm::Confirmer;
use super::event::UnderAnchor;
use super::output::Output;
use super::tally::TopicTally;
use crate::analyze::keys::{PlaceRanges, RealKeys};
use crate::spill::{Buckets, Sorted, Sorter, Spool};

/// What a thread gathers before it hands it over.
pub const HELD_BYTES: usize = 1 << 20;

/// What the tasks have given so far.
pub struct Grouped {
    /// The [`Copies`](super::copies::Copies) of each repeated event, by sort key.
    pub events: Sorter,
    pub tallies: Vec<TopicTally>,
    pub gone: u64,
}

impl Grouped {
    pub fn new(Confirmer { settings, plan, .. }: &Confirmer<'_>) -> Self {
        Self {
            events: Sorter::new(settings.spill.clone()),
            tallies: plan.indexes().map(|_| TopicTally::default()).collect(),
            gone: 0,
        }
    }

    pub fn add(&mut self, output: Output<'_>) -> io::Result<()> {
        for (topic, tally) in output.tallies {
            self.tallies[topic.get()].merge(tally);
        }
        self.gone += output.gone;
        self.events.absorb(&output.events)
    }
}

/// What the threads share.
pub struct Grouper<'a> {
    pub confirmer: &'a Confirmer<'a>,
    pub ranges: &'a PlaceRanges,
    /// By topic.
    pub soon_ms: &'a [i64],
    /// The copies that did not fit in the heads of their events.
    pub rest: Mutex<Spool>,
    /// The [`Surplus`](super::runs::Surplus) copies outside loops, by range of places.
    pub surplus: Mutex<Buckets>,
}

impl<'a> Grouper<'a> {
    pub fn new(confirmer: &'a Confirmer<'a>, ranges: &'a PlaceRanges, soon_ms: &'a [i64]) -> Self {
        let budget = &confirmer.settings.spill;
        Self {
            confirmer,
            ranges,
            soon_ms,
            rest: Mutex::new(Spool::new(budget.share(16))),
            surplus: Mutex::new(Buckets::new(ranges.count(), budget)),
        }
    }

    pub fn group(&self, candidates: RealKeys, grouped: &mut Grouped) -> io::Result<()> {
        let work = |mut sorted: Sorted<'_>| {
            let mut output = Output::new(self);
            let mut under_anchor = UnderAnchor::default();
            while let Some((key, entry)) = sorted.next_item::<Entry<'_>>()? {
                under_anchor.add(SortKey(key), &entry, &mut output)?;
            }
            under_anchor.end(&mut output)?;
            output.finish()
        };
        candidates.each_bucket(self.confirmer.settings, work, |output| grouped.add(output))
    }

    /// Returns [`Self::rest`] and [`Self::surplus`].
    pub fn finish(self) -> (Spool, Buckets) {
        const POISONED: &str = "a panic has ended the run";
        (
            self.rest.into_inner().expect(POISONED),
            self.surplus.into_inner().expect(POISONED),
        )
    }
}

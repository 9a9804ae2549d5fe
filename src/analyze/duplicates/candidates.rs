//! Finds the fingerprints that repeat, and keeps a few of their places as a sample.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use hashbrown::hash_table::{Entry, HashTable};

use super::echoes::{Echo, Echoes};
use super::plan::{Plan, TopicIdx};
use crate::analyze::keys::{Fingerprints, Picked, Picks, Place, Places, Share, Sieve, Tag};
use crate::scan::Settings;

/// So many repeats of each anchor are looked at closely. Those with the lowest hashes are a fair choice.
const SAMPLED_REPEATS: usize = 24;
const SAMPLED_PLACES: usize = 4;

/// The repeats of one anchor or key in one topic.
#[derive(Default)]
pub struct Repeated {
    pub count: u64,
    /// The fingerprints after the first of each, up to a few.
    pub surplus: u64,
    /// By hash, the first places of some of them.
    pub sample: BTreeMap<u64, Vec<Place>>,
}

#[derive(Default)]
pub struct Candidates {
    pub repeated: BTreeMap<(TopicIdx, Tag), Repeated>,
}

impl Candidates {
    /// Returns the hashes that come twice as [`Echoes`], and adds the places of those that come more often to `picked`.
    /// With `picks_all`, every place is picked.
    pub fn find(
        fingerprints: Fingerprints,
        topics: TopicFinder<'_>,
        settings: &Settings,
        picked: &Picked,
        picks_all: bool,
    ) -> io::Result<(Self, Echoes)> {
        let mut all = Self::default();
        let ranges = picked.ranges();
        let mut echoes = Echoes::new(ranges, &settings.spill.share(2));
        let work = |(sieve, table): &mut (Sieve, HashTable<Seen>), share: &Share<'_>| {
            let mut picks = picked.picks();
            let mut found = Self::default();
            if picks_all {
                share.for_each(|hash, place| picks.add(place, Tag::of(hash)))?;
            } else {
                let mut finder = RepeatFinder {
                    topics: topics.clone(),
                    picks: &mut picks,
                    found: &mut found,
                };
                sieve.for_each_repeat(share, |hash, place| finder.add(table, hash, place))?;
            }
            picks.finish()?;
            let twice = table.drain().filter(|seen| seen.count == 2).map(|seen| {
                let echo = Echo::new(seen.first(), seen.second(), Tag::of(seen.hash));
                (ranges.index_of(seen.second().address()), echo)
            });
            Ok((found, twice.collect::<Vec<_>>()))
        };
        fingerprints.each_share(settings, work, |(found, twice)| {
            all.merge(found);
            twice
                .iter()
                .try_for_each(|(range, echo)| echoes.push(*range, echo))
        })?;
        Ok((all, echoes))
    }

    fn merge(&mut self, other: Self) {
        for (key, repeated) in other.repeated {
            let all = self.repeated.entry(key).or_default();
            all.count += repeated.count;
            all.surplus += repeated.surplus;
            all.sample.extend(repeated.sample);
            while all.sample.len() > SAMPLED_REPEATS {
                all.sample.pop_last();
            }
        }
    }
}

/// A hash that has come at least once.
struct Seen {
    hash: u64,
    /// Its first two places, each in two parts so that the entry stays small.
    addresses: [u64; 2],
    indexes: [u32; 2],
    count: u32,
}

impl Seen {
    fn first(&self) -> Place {
        Place::new(self.addresses[0], self.indexes[0] as usize)
    }

    fn second(&self) -> Place {
        Place::new(self.addresses[1], self.indexes[1] as usize)
    }
}

struct RepeatFinder<'a, 'p> {
    topics: TopicFinder<'a>,
    picks: &'a mut Picks<'p>,
    found: &'a mut Candidates,
}

impl RepeatFinder<'_, '_> {
    #[inline]
    fn add(&mut self, table: &mut HashTable<Seen>, hash: u64, place: Place) {
        // The table wants a hash's highest bits and its lowest. A share's hashes lack the first, and agree in the second.
        let spread = |hash: u64| (hash >> Tag::BITS).rotate_right(16) ^ hash << 8 & !0xff_ffff;
        let tag = Tag::of(hash);
        let hash = hash - u64::from(tag == Tag::ROW_READ);
        match table.entry(
            spread(hash),
            |seen| seen.hash == hash,
            |seen| spread(seen.hash),
        ) {
            Entry::Vacant(vacant) => {
                vacant.insert(Seen {
                    hash,
                    addresses: [place.address(), 0],
                    indexes: [place.index() as u32, 0],
                    count: 1,
                });
            }
            // A row changes many times. Only a snapshot's read of it is a repeat.
            Entry::Occupied(_) if tag == Tag::ROW => {}
            Entry::Occupied(seen) => self.add_repeat(seen.into_mut(), tag, place),
        }
    }

    fn add_repeat(&mut self, seen: &mut Seen, tag: Tag, place: Place) {
        let first = seen.first();
        seen.count = seen.count.saturating_add(1);
        match seen.count {
            2 => {
                seen.addresses[1] = place.address();
                seen.indexes[1] = place.index() as u32;
            }
            3 => {
                for place in [first, seen.second(), place] {
                    self.picks.add(place, tag);
                }
            }
            _ => self.picks.add(place, tag),
        }
        if seen.count as usize > SAMPLED_PLACES {
            return;
        }
        let topic = self.topics.of(place.address());
        let Repeated {
            count,
            surplus,
            sample,
        } = self.found.repeated.entry((topic, tag)).or_default();
        *surplus += 1;
        if seen.count > 2 {
            sample
                .entry(seen.hash)
                .and_modify(|places| places.push(place));
            return;
        }
        *count += 1;
        if sample.len() < SAMPLED_REPEATS
            || sample
                .last_key_value()
                .is_some_and(|(last, _)| seen.hash < *last)
        {
            sample.insert(seen.hash, vec![first, place]);
            if sample.len() > SAMPLED_REPEATS {
                sample.pop_last();
            }
        }
    }
}

/// Tells the topic of a place. Places mostly ascend, so it remembers the last segment.
#[derive(Clone)]
pub struct TopicFinder<'a> {
    plan: &'a Plan,
    places: &'a Places,
    segment: Range<u64>,
    topic: TopicIdx,
}

impl<'a> TopicFinder<'a> {
    pub fn new(plan: &'a Plan, places: &'a Places) -> Self {
        Self {
            plan,
            places,
            segment: 0..0,
            topic: TopicIdx::default(),
        }
    }

    #[inline]
    pub fn of(&mut self, address: u64) -> TopicIdx {
        if !self.segment.contains(&address) {
            self.segment = self.places.segment_around(address);
            let partition = self.places.locate(address).0;
            self.topic = self.plan.topic_of(partition).unwrap_or_default();
        }
        self.topic
    }
}

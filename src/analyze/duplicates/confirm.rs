//! From repeated hashes to groups of records whose keys really are equal.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use anyhow::Result;
use hashbrown::HashTable;

use super::Query;
use super::collect::TopicId;
use super::group::{Group, Written};
use super::identity::{Identifier, Identity, WHOLE_RECORD, content_hash, put_whole_key};
use super::store::Store;
use crate::analyze::Inspection;
use crate::analyze::keys::{Fingerprints, Found, Place, Share};
use crate::format::Cursor;
use crate::log::{Catalog, Histories, Outcome};
use crate::spill::Sorter;

/// A whole record that comes more often is a heartbeat or a reading, and is not read again.
const RECURRING: u32 = 32;

pub struct Confirmer<'a> {
    pub inspection: &'a Inspection,
    pub histories: &'a Histories,
    pub query: &'a Query,
}

#[derive(Default)]
pub struct Confirmed {
    /// For each topic, how many of its records recur too often to be duplicates.
    pub recurring: BTreeMap<TopicId, u64>,
    /// Candidates that a running broker deleted before they were read again.
    pub gone: u64,
}

/// The candidates of one chunk.
struct Digest<'a> {
    identifier: Identifier<'a>,
    topic: Option<TopicId>,
    /// Each with the end of its sort key in `keys`.
    copies: Vec<([u8; Written::SIZE], usize)>,
    keys: Vec<u8>,
}

/// Each repeated hash, and how often it came.
type Tallies = HashTable<(u64, u32)>;

impl Confirmer<'_> {
    /// Offers each group to `judge`, by topic and key. It says whether the group is to be listed.
    pub fn confirm(
        &self,
        fingerprints: Fingerprints,
        store: &mut Store,
        mut judge: impl FnMut(&Group) -> bool,
    ) -> Result<Confirmed> {
        let Inspection {
            catalog, settings, ..
        } = self.inspection;
        let (places, histories, query, recurring) =
            (&store.places, self.histories, self.query, Mutex::default());
        let at_least = if query.equals.is_some() { 1 } else { 2 };
        let mut picked = fingerprints.select(settings, |tallies, share, pick| {
            let mut skipped = BTreeMap::<_, u64>::new();
            pick_repeats(
                tallies,
                share,
                at_least,
                |place, is_recurring| match is_recurring {
                    true => *skipped.entry(places.locate(place.address()).0).or_default() += 1,
                    false => pick(place),
                },
            )?;
            let mut recurring = recurring.lock().expect("a panic has ended the run");
            let recurring: &mut BTreeMap<_, _> = &mut recurring;
            skipped.into_iter().for_each(|(id, count)| {
                *recurring.entry(topic_of(catalog, id)).or_default() += count
            });
            Ok(())
        })?;

        let mut copies = Sorter::new(settings.spill.clone());
        let gone = places.read(
            (catalog, histories, settings),
            &mut picked,
            || Digest {
                identifier: Identifier::new(query),
                topic: None,
                copies: Vec::new(),
                keys: Vec::new(),
            },
            |digest, found| digest.add(catalog, histories, &found),
            |digest| digest.move_to(&mut copies),
        )?;
        drop(picked);
        self.group(&mut copies, store, &mut judge)?;
        Ok(Confirmed {
            recurring: recurring.into_inner().expect("a panic has ended the run"),
            gone,
        })
    }

    fn group(
        &self,
        copies: &mut Sorter,
        store: &mut Store,
        judge: &mut impl FnMut(&Group) -> bool,
    ) -> io::Result<()> {
        let catalog = &self.inspection.catalog;
        let mut end = |group: &mut Group, store: &mut Store| {
            group.order_head();
            store.end(group, group.is_in_scope && judge(group))
        };
        let (mut sorted, mut group, mut last) = (copies.sorted()?, Group::default(), None);
        while let Some((sort_key, copy)) = sorted.next_pair()? {
            let (mut key, copy) = (Cursor(sort_key), Written::decode(copy));
            let prefix = key.u32().map_err(io::Error::other)? as usize;
            let (topic, is_whole) = (prefix >> 1, prefix & 1 == 1);
            if last.is_none()
                || (topic, is_whole, key.0) != (group.topic, group.is_whole, &group.key)
            {
                end(&mut group, store)?;
                group.reset(topic, is_whole, key.0);
            } else if last == Some((copy.partition_id, copy.offset)) {
                // Overlapping segments hold one record twice; a consumer gets each offset once.
                continue;
            }
            last = Some((copy.partition_id, copy.offset));
            group.is_in_scope |= catalog.partitions[copy.partition_id].is_selected
                && catalog.scope.overlaps(copy.timestamp, copy.timestamp);
            if !copy.outcome.is_delivered() && !self.query.reads_uncommitted {
                group.hidden.get_or_insert(copy);
            } else if let Some(copy) = group.add(copy) {
                store.overflow(&copy)?;
            }
        }
        end(&mut group, store)
    }
}

fn topic_of(catalog: &Catalog, partition_id: usize) -> TopicId {
    catalog.topic(&catalog.partitions[partition_id].topic).start
}

/// Names each place whose hash comes `at_least` times, and says whether it is of a record that merely recurs.
fn pick_repeats(
    (seen, repeated): &mut (HashTable<u64>, Tallies),
    share: &Share<'_>,
    at_least: u32,
    mut pick: impl FnMut(Place, bool),
) -> io::Result<()> {
    // The hash has 56 bits, and the table wants its highest ones.
    let spread = |hash: u64| hash.rotate_right(16) ^ hash << 8;
    seen.clear();
    repeated.clear();
    share.for_each(|hash, _| {
        match seen.entry(spread(hash), |other| *other == hash, |other| spread(*other)) {
            hashbrown::hash_table::Entry::Vacant(vacant) if at_least > 1 => {
                drop(vacant.insert(hash))
            }
            _ => {
                let mut tally = repeated
                    .entry(
                        spread(hash),
                        |other| other.0 == hash,
                        |other| spread(other.0),
                    )
                    .or_insert((hash, 1));
                tally.get_mut().1 = tally.get().1.saturating_add(1);
            }
        }
    })?;
    if repeated.is_empty() {
        return Ok(());
    }
    share.for_each(|hash, place| {
        if let Some((_, count)) = repeated.find(spread(hash), |other| other.0 == hash) {
            pick(place, hash & WHOLE_RECORD != 0 && *count > RECURRING);
        }
    })
}

impl Digest<'_> {
    fn add(&mut self, catalog: &Catalog, histories: &Histories, found: &Found<'_>) {
        let (record, topic) = (
            &found.record,
            2 * *self
                .topic
                .get_or_insert_with(|| topic_of(catalog, found.source.id)) as u32,
        );
        match self.identifier.identify(record) {
            Identity::Key(key) => [&topic.to_be_bytes(), key]
                .iter()
                .for_each(|part| self.keys.extend_from_slice(part)),
            Identity::Whole(_) => {
                self.keys.extend((topic + 1).to_be_bytes());
                put_whole_key(&mut self.keys, record);
            }
            Identity::None(_) => return,
        }
        let outcome = histories
            .get(found.source)
            .map_or(Outcome::Plain, |history| history.outcome(found.header));
        self.copies.push((
            Written::new(found, outcome, content_hash(record)).encode(),
            self.keys.len(),
        ));
    }

    fn move_to(self, sorter: &mut Sorter) -> io::Result<()> {
        let mut start = 0;
        self.copies.iter().try_for_each(|(copy, end)| {
            sorter.push(&self.keys[std::mem::replace(&mut start, *end)..*end], copy)
        })
    }
}

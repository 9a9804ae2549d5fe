//! Finds keys that one copy of a compacted partition still serves, and another has deleted without
//! trace.

use std::io;
use std::ops::ControlFlow;

use hashbrown::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::compare::Side;
use crate::analyze::keys::{Fingerprint, Fingerprints, Place};
use crate::log::ReplicaRef;
use crate::report::EXAMPLES;
use crate::scan::Settings;
use crate::source::BatchAddress;

// A `Place` holds a record's offset as its address, and these two flags as its index.
const SECOND_SIDE: usize = 1;
const TOMBSTONE: usize = 2;

pub struct MissedDeletion<'a> {
    pub serving: ReplicaRef<'a>,
    pub cleaned: ReplicaRef<'a>,
    pub keys: u64,
    /// The offsets of the first few such records, each with a batch at or shortly before it.
    pub examples: Vec<(i64, BatchAddress)>,
}

/// What a consumer that reads one copy to its end is left with, for a key.
#[derive(Clone, Copy, Default, PartialEq)]
enum Latest {
    #[default]
    Nothing,
    Tombstone,
    Value(Place),
}

/// There is at most one for each side.
pub(super) fn find<'a>(
    sides: [Side<'a, '_>; 2],
    settings: &Settings,
) -> io::Result<Vec<MissedDeletion<'a>>> {
    if !are_comparable(sides) {
        return Ok(Vec::new());
    }
    let mut fingerprints = Fingerprints::new(&settings.spill);
    for (number, side) in sides.iter().enumerate() {
        collect_keys(*side, number, &mut fingerprints)?;
    }
    let mut picked = fingerprints.select(
        settings,
        |keys: &mut HashMap<u64, [Latest; 2]>, share, pick| {
            share.for_each(|hash, place| {
                let is_tombstone = place.index() & TOMBSTONE != 0;
                let latest = if is_tombstone {
                    Latest::Tombstone
                } else {
                    Latest::Value(place)
                };
                keys.entry(hash).or_default()[side_of(place)] = latest;
            })?;
            for (_, latest) in keys.drain() {
                if let [Latest::Value(place), Latest::Nothing]
                | [Latest::Nothing, Latest::Value(place)] = latest
                {
                    // Outside this range the other copy lags, or retention took the key.
                    let other = sides[1 - side_of(place)].history;
                    if (other.first_read..other.last_stable_offset).contains(&offset_of(place)) {
                        pick(place);
                    }
                }
            }
            Ok(())
        },
    )?;

    let mut found = [0, 1].map(|number| MissedDeletion {
        serving: sides[number].replica,
        cleaned: sides[1 - number].replica,
        keys: 0,
        examples: Vec::new(),
    });
    let mut sorted = picked.sorted()?;
    while let Some((key, _)) = sorted.next_pair()? {
        let place = Place::from_key(key);
        let missed = &mut found[side_of(place)];
        missed.keys += 1;
        if missed.examples.len() < EXAMPLES {
            let offset = offset_of(place);
            missed
                .examples
                .push((offset, sides[side_of(place)].address_before(offset)));
        }
    }
    Ok(found.into_iter().filter(|missed| missed.keys > 0).collect())
}

/// Two copies of one broker show that broker at two times, and never serve side by side.
fn are_comparable([a, b]: [Side<'_, '_>; 2]) -> bool {
    let is_whole = |side: Side<'_, '_>| !side.replica.is_partial && !side.history.has_losses();
    let is_cleaned = |Side {
                          replica, history, ..
                      }: Side<'_, '_>| {
        history.records + history.markers < history.log_end.abs_diff(replica.first_offset)
    };
    let is_one_broker = a.replica.node_id.is_some() && a.replica.node_id == b.replica.node_id;
    a.replica.partition.is_compacted
        && !is_one_broker
        && is_whole(a)
        && is_whole(b)
        && (is_cleaned(a) || is_cleaned(b))
        && a.blocks != b.blocks
}

fn collect_keys(
    side: Side<'_, '_>,
    number: usize,
    fingerprints: &mut Fingerprints,
) -> io::Result<()> {
    let mut stored = Ok(());
    side.replica
        .read_from(0, Some(side.history), |header, record| {
            if let Some(key) = record.key
                && side.history.outcome(header).is_delivered()
            {
                let flags = if record.value.is_none() {
                    number | TOMBSTONE
                } else {
                    number
                };
                let place = Place::new(record.offset as u64, flags);
                stored = fingerprints.extend(&[Fingerprint::new(xxh3_64(key), place)]);
            }
            if stored.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
    stored
}

fn side_of(place: Place) -> usize {
    place.index() & SECOND_SIDE
}

fn offset_of(place: Place) -> i64 {
    place.address() as i64
}

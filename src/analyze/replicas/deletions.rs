//! Finds keys that one copy of a compacted partition still serves, and another has deleted without trace.

use std::io;
use std::ops::ControlFlow;

use hashbrown::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::compare::Side;
use crate::analyze::keys::{Fingerprint, Fingerprints, Place};
use crate::report::{EXAMPLES, Finding, Kind, Severity, words};
use crate::scan::Settings;

pub static MISSED_DELETION: Kind = Kind {
    id: "missed-deletion",
    severity: Severity::Warning,
    title: "One replica still serves keys that another has deleted",
    explanation: "The cleaner always keeps a key's latest record, unless that is a tombstone older than delete.retention.ms. So a copy with \
        no record of a key has deleted it, and has no tombstone left for the other copy to fetch. That happens to a replica that is away \
        for longer than delete.retention.ms; when it leads, the deleted keys are back. It is only suspected, since copies taken that far \
        apart, or one that lacks a segment, look the same.",
    remedy: "write a tombstone for each of these keys again, or rebuild the replica that still serves them.",
};

/// What a consumer that reads one copy to its end is left with, for a key.
#[derive(Clone, Copy, Default, PartialEq)]
enum Latest {
    #[default]
    Nothing,
    Tombstone,
    Value(Place),
}

/// At most one finding for each side.
pub fn missed_deletions(sides: [Side<'_>; 2], settings: &Settings) -> io::Result<Vec<Finding>> {
    let is_whole = |side: &Side<'_>| !side.source.replica.is_partial && !side.history.has_losses();
    let is_comparable = sides[0].source.partition.is_compacted && sides.iter().all(is_whole);
    if !is_comparable || !sides.iter().any(is_cleaned) || sides[0].blocks == sides[1].blocks {
        return Ok(Vec::new());
    }
    // A place holds the record's offset, and in its index the side and whether it is a tombstone.
    let side_of = |place: Place| place.index() & 1;
    let mut fingerprints = Fingerprints::new(&settings.spill);
    for (index, side) in sides.iter().enumerate() {
        let mut stored = Ok(());
        side.source
            .read_from(0, Some(side.history), |header, record| {
                if let Some(key) = record
                    .key
                    .filter(|_| side.history.outcome(header).is_delivered())
                {
                    let place = Place::new(
                        record.offset as u64,
                        index | usize::from(record.value.is_none()) << 1,
                    );
                    stored = fingerprints.extend(&[Fingerprint::new(xxh3_64(key), place)]);
                }
                if stored.is_ok() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
        stored?;
    }
    let mut picked = fingerprints.select(
        settings,
        |keys: &mut HashMap<u64, [Latest; 2]>, share, pick| {
            share.for_each(|hash, place| {
                let latest = if place.index() & 2 == 0 {
                    Latest::Value(place)
                } else {
                    Latest::Tombstone
                };
                keys.entry(hash).or_default()[side_of(place)] = latest;
            })?;
            for (_, latest) in keys.drain() {
                if let [Latest::Value(place), Latest::Nothing]
                | [Latest::Nothing, Latest::Value(place)] = latest
                {
                    // Outside this range the other copy lags, or retention took the key.
                    let other = sides[1 - side_of(place)].history;
                    if (other.first_read..other.last_stable_offset)
                        .contains(&(place.address() as i64))
                    {
                        pick(place);
                    }
                }
            }
            Ok(())
        },
    )?;

    let (mut sorted, mut served) = (picked.sorted()?, <[(u64, Vec<i64>); 2]>::default());
    while let Some((key, _)) = sorted.next_pair()? {
        let place = Place::from_key(key);
        let (count, examples) = &mut served[side_of(place)];
        *count += 1;
        examples.extend((examples.len() < EXAMPLES).then_some(place.address() as i64));
    }
    let each = served
        .into_iter()
        .enumerate()
        .filter(|(_, (count, _))| *count > 0);
    Ok(each
        .map(|(index, (count, examples))| finding(sides[index], sides[1 - index], count, &examples))
        .collect())
}

fn is_cleaned(
    Side {
        source, history, ..
    }: &Side<'_>,
) -> bool {
    history.records + history.markers < history.log_end.abs_diff(source.replica.first_offset)
}

fn finding(serving: Side<'_>, cleaned: Side<'_>, count: u64, examples: &[i64]) -> Finding {
    let (source, partition) = (serving.source, serving.source.partition);
    let (here, there) = (
        source.replica.label.clone(),
        cleaned.source.replica.label.clone(),
    );
    let evidence = examples.iter().filter_map(|&offset| {
        let text = format!(
            "offset {offset} is its key's latest record on {here}; {there} has none with that key"
        );
        Some(source.evidence(serving.block_of(offset)?.place, offset, text))
    });
    let directory = source.replica.files.directory.to_string_lossy();
    MISSED_DELETION
        .finding(format!(
            "{here} still serves {} of {partition} that {there} has deleted",
            words::count(count, "key")
        ))
        .at(&partition.topic, partition.index)
        .count(count)
        .suspected_if(true)
        .evidence(evidence)
        .cause(format!(
            "{there} cleaned the tombstones away before {here} had fetched them."
        ))
        .commands([format!(
            "eos dump {} --records --offset {}",
            words::quoted(&directory),
            examples[0]
        )])
}
